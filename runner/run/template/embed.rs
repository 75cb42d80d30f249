//! `![[…]]` in a job: a note, a section or a view of a base, with the results of its queries. Also
//! the query blocks in the job itself.

use std::ops::Range;
use std::sync::Arc;

use minijinja::Error;

use super::functions::failure;
use super::{Audience, Rendering};
use crate::markdown;
use crate::query::{BaseAddress, EmbeddedQuery, set_apart};
use crate::vault::VaultPath;

/// An embed with queries, in a job with no model. Only the answer gets the results, so that a
/// template which hands the same text to `create` still copies the queries.
pub(super) struct EmbedToAnswer {
    written: String,
    source: EmbedSource,
}

enum EmbedSource {
    Base(BaseAddress),
    Block(EmbeddedQuery),
    Note(VaultPath, Arc<str>, Range<usize>),
}

impl Rendering {
    /// Embeds of notes within an embedded note are left as they are.
    pub(super) fn embed(&self, written: &str) -> Result<String, Error> {
        let target = written.split('|').next().unwrap_or_default();
        let target = target.trim_end_matches('\\').trim();
        if let Some(address) = BaseAddress::parse(target) {
            if self.audience == Audience::Owner {
                return Ok(self.answer_later(format!("![[{written}]]"), EmbedSource::Base(address)));
            }
            let rows = self.scope.toolbox.blocking_lock().base_view(address);
            return Ok(self.as_data(Some(target), &rows.map_err(failure)?));
        }
        let (name, heading) = markdown::split_subpath(target);
        let view = self.scope.toolbox.blocking_lock().draft().view();
        let path = view.find(name).ok_or_else(|| {
            failure(match view.resolve_from(name, None).filter(|path| view.contains(path)) {
                Some(_) => format!("![[{target}]] could be several notes. Write the whole path of one"),
                None => format!("![[{target}]] is missing, private or in the runner's folder. Correct the link, or remove it"),
            })
        })?;
        if !path.is_note() {
            if self.audience == Audience::Model {
                self.result().attachments.push(path);
            }
            return Ok(format!("![[{written}]]"));
        }
        let text = self.read(&path)?;
        let range = match heading {
            Some(heading) => markdown::section(&text, heading),
            None => markdown::section_body(&text, None),
        };
        let range = range.map_err(|error| failure(format!("![[{target}]]: {error}")))?;
        let part = text[range.clone()].trim().to_owned();
        Ok(match self.audience {
            Audience::Model => {
                self.as_data(Some(path.as_str()), &part) + &self.results_below(&path, &text, range)
            }
            Audience::Owner if EmbeddedQuery::all_in(&part).is_empty() => part,
            Audience::Owner => self.answer_later(part, EmbedSource::Note(path, text, range)),
        })
    }

    /// A model gets the block too, and no failure, since it may be an example for the model to follow.
    pub(super) fn query_block(&self, written: &str) -> String {
        let Some(block) = EmbeddedQuery::all_in(written).pop() else {
            return written.to_owned();
        };
        if self.audience == Audience::Owner {
            return self.answer_later(written.to_owned(), EmbedSource::Block(block));
        }
        let result = self.scope.toolbox.blocking_lock().block_result(&block);
        let result = result.unwrap_or_else(|cause| format!("(Not run: {cause}.)"));
        format!("{written}\n{}", self.as_data(Some("this query"), &result))
    }

    /// What only a model gets after a note's text.
    pub(super) fn results_below(&self, note: &VaultPath, text: &str, part: Range<usize>) -> String {
        if self.audience == Audience::Owner {
            return String::new();
        }
        let mut toolbox = self.scope.toolbox.blocking_lock();
        let results = toolbox.results_below(note, text, part);
        toolbox.quote(&results);
        results
    }

    fn answer_later(&self, written: String, source: EmbedSource) -> String {
        self.result().unanswered.push(EmbedToAnswer {
            written: written.clone(),
            source,
        });
        written
    }

    /// `text` with results in the place of the queries that its embeds brought.
    pub(super) fn answered(&self, text: &str) -> Result<String, Error> {
        let embeds = std::mem::take(&mut self.result().unanswered);
        let (mut answered, mut rest) = (String::new(), text);
        for EmbedToAnswer { written, source } in embeds {
            let Some((before, after)) = rest.split_once(&written) else {
                continue;
            };
            self.may_go_on()?;
            let toolbox = self.scope.toolbox.blocking_lock();
            answered.push_str(before);
            let apart = |result: String| set_apart(&answered, &result, after);
            let result = match source {
                EmbedSource::Base(address) => apart(toolbox.base_view(address).map_err(failure)?),
                EmbedSource::Block(block) => {
                    let in_block = |cause| failure(format!("in its {}, {cause}", block.label));
                    apart(toolbox.block_result(&block).map_err(in_block)?)
                }
                EmbedSource::Note(path, text, part) => toolbox
                    .with_results(&path, &text, part)
                    .map_err(failure)?
                    .trim()
                    .to_owned(),
            };
            answered.push_str(&result);
            rest = after;
        }
        Ok(answered + rest)
    }
}
