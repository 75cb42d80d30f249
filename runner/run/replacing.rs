//! `output-mode: replace`: telling the text that the runner wrote from the owner's.
//!
//! The runner's text stays its own when the Linter restyles it, and when a link in it is repaired
//! after a move or a rename.

use crate::catalog::{LinkName, Stamps};
use crate::changes::{Edit, View};
use crate::markdown::plugins::{CREATION_STAMPS, Wording, without_title};
use crate::markdown::{self, Link, PropertyEdit, properties_of};
use crate::passes::{Delivery, OwnOutputs};
use crate::store::StoreError;
use crate::vault::Hash;

/// An answer that ends in more footnotes than this leaves them behind when it is replaced.
const MAX_OWN_CLOSERS: usize = 100;

/// The section or note that an answer replaces.
pub(super) struct ReplacedPlace<'a> {
    pub delivery: &'a Delivery,
    /// Shows private notes too.
    pub view: &'a View,
    pub outputs: &'a OwnOutputs,
}

pub(super) struct OutputReplacement {
    pub edit: Edit,
    pub takes_owners_text: bool,
    /// The note without the closers that came with the runner's last text.
    pub base: String,
}

/// A text is remembered with each kind of name for its links, since either can change by itself.
#[derive(Clone, Copy)]
enum LinkNaming {
    AsWritten,
    /// The first name that the linked file had.
    Original,
}

impl ReplacedPlace<'_> {
    /// What it takes to put `answer` into `note`.
    pub(super) fn replacement(
        &self,
        note: &str,
        answer: String,
    ) -> Result<OutputReplacement, StoreError> {
        let heading = self.delivery.heading.clone();
        let (head, body) = match heading {
            None if !properties_of(&answer).is_empty() => split(&answer),
            _ => ("", answer.as_str()),
        };
        let (mut text, mut base) = (body.to_owned(), note.to_owned());
        let mut takes_owners_text = !head.is_empty() && !self.has_own_properties(note)?;
        if let Ok(section) = markdown::section_text(note, heading.as_deref()) {
            let old = &note[section.range.clone()];
            let text_end = section.range.start + old.trim_end().len();
            let ends = [text_end]
                .into_iter()
                .chain(section.closers().map(|closer| closer.end));
            let mut own_end = None;
            for end in ends.take(MAX_OWN_CLOSERS + 1) {
                if self.is_own(&note[section.range.start..end])? {
                    own_end = Some(end);
                }
            }
            takes_owners_text |= own_end.is_none();
            base.replace_range(text_end..own_end.unwrap_or(text_end), "");
            let untitled = self.untitled(old).trim_start();
            let title = old[..old.len() - untitled.len()].trim_start();
            if !title.is_empty() && !body.trim_start().starts_with("# ") {
                let ending = if title.ends_with('\n') { "" } else { "\n" };
                text = format!("{title}{ending}{body}");
            }
        }
        let edit = match markdown::replace_section(&base, heading.as_deref(), &text) {
            Ok(after) if !head.is_empty() => {
                Edit::Rewrite(self.with_properties(&after, head).into())
            }
            Ok(after) if base != note => Edit::Rewrite(after.into()),
            _ => Edit::ReplaceSection { heading, text },
        };
        Ok(OutputReplacement {
            edit,
            takes_owners_text,
            base,
        })
    }

    /// Records what the answer has made of the note `base`.
    pub(super) fn remember(&self, base: &str, after: &str) -> Result<(), StoreError> {
        let heading = self.delivery.heading.as_deref();
        let Ok(section) = markdown::section_text(after, heading) else {
            return Ok(());
        };
        // The closers that any answer would have been given are not this one's.
        let given = markdown::replace_section(base, heading, "text")
            .and_then(|note| markdown::section_text(&note, heading))
            .map_or(0, |section| section.closers().len());
        let own_end = section.closers().rev().nth(given).map(|closer| closer.end);
        let mut hashes = Vec::new();
        for naming in [LinkNaming::AsWritten, LinkNaming::Original] {
            for end in own_end.into_iter().chain([section.range.end]) {
                hashes.push(self.wording(&after[section.range.start..end], naming));
            }
            if heading.is_none() && !properties_of(&self.delivery.text).is_empty() {
                hashes.push(self.properties_hash(after, naming));
            }
        }
        hashes.sort();
        hashes.dedup();
        let target = self.delivery.place(&self.delivery.path);
        (hashes.into_iter()).try_for_each(|hash| self.outputs.remember((target.clone(), hash)))
    }

    fn is_own(&self, text: &str) -> Result<bool, StoreError> {
        if self.untitled(text).trim().is_empty() {
            return Ok(true);
        }
        self.knows(text, |naming| self.wording(text, naming))
    }

    fn has_own_properties(&self, note: &str) -> Result<bool, StoreError> {
        let stamps = self.stamps();
        if stamps.content_hash(split(note).0) == stamps.content_hash("") {
            return Ok(true);
        }
        self.knows(note, |naming| self.properties_hash(note, naming))
    }

    fn knows(&self, text: &str, hash: impl Fn(LinkNaming) -> Hash) -> Result<bool, StoreError> {
        // 0.1.0 remembered the bytes.
        let exact = Hash::of(markdown::with_line_ending(text.trim(), "\n"));
        let hashes = [
            hash(LinkNaming::AsWritten),
            hash(LinkNaming::Original),
            exact,
        ];
        let path = &self.delivery.path;
        let former = self
            .view
            .entry(path)
            .into_iter()
            .flat_map(|entry| entry.paths());
        for path in [path].into_iter().chain(former) {
            for hash in hashes {
                if self.outputs.has((self.delivery.place(path), hash))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn untitled<'t>(&self, text: &'t str) -> &'t str {
        match self.delivery.heading {
            Some(_) => text,
            None => without_title(text, self.delivery.path.stem()),
        }
    }

    fn wording(&self, text: &str, naming: LinkNaming) -> Hash {
        // On a line of its own, a rule at the start is not taken for frontmatter.
        let text = format!("\n{}", self.untitled(text));
        let wording = Wording::of(&text, |link| self.name(link, naming));
        // A rule says nothing, but one at the end may be the owner's.
        let closers = markdown::section_text(&text, None).map_or(0, |text| text.closers().len());
        Hash::of(format!(
            "{closers}\n{}",
            wording.filled().collect::<Vec<_>>().join("\n")
        ))
    }

    fn properties_hash(&self, note: &str, naming: LinkNaming) -> Hash {
        let head = split(note).0;
        let links = markdown::parse(head).links.into_iter();
        let named = links.map(|link| {
            (
                link.range.clone(),
                Hash::of(self.name(&link, naming)).to_string(),
            )
        });
        self.stamps()
            .content_hash(&markdown::splice(head, named.collect()))
    }

    /// A label that only repeats the file's name is rewritten with it, so it does not count.
    fn name(&self, link: &Link, naming: LinkNaming) -> String {
        let file = self.view.resolve(link.path(), &self.delivery.path);
        let paths = file
            .iter()
            .filter_map(|file| self.view.entry(file))
            .flat_map(|entry| entry.paths());
        let mut names: Vec<LinkName> = paths.map(|path| LinkName::of(path.as_str())).collect();
        names.push(LinkName::of(link.path()));
        let name = match naming {
            LinkNaming::AsWritten => &names[names.len() - 1],
            LinkNaming::Original => &names[0],
        };
        let label = link
            .label
            .as_deref()
            .filter(|label| !names.contains(&LinkName::of(label)));
        format!("{}|{}", name.as_str(), label.unwrap_or_default())
    }

    /// The properties that plugins keep, and that the answer leaves to them.
    fn stamps(&self) -> Stamps {
        let answered: Stamps = properties_of(&self.delivery.text).keys().collect();
        let mut stamps = self.view.snapshot().stamps().clone();
        stamps.extend(CREATION_STAMPS.iter().filter(|name| !answered.covers(name)));
        stamps
    }

    /// `note` under the frontmatter `head`, with its stamps carried over.
    fn with_properties(&self, note: &str, head: &str) -> String {
        let (stamps, answered) = (self.stamps(), properties_of(head));
        let mut set = properties_of(note);
        set.retain(|name, _| stamps.covers(name) && markdown::property(&answered, name).is_none());
        let head = markdown::with_line_ending(
            &format!("{}\n", head.trim_end()),
            markdown::line_ending(note),
        );
        let text = head + split(note).1;
        let edit = PropertyEdit {
            set,
            ..PropertyEdit::default()
        };
        markdown::edit_properties(&text, &edit).unwrap_or(text)
    }
}

/// The frontmatter and the body.
fn split(text: &str) -> (&str, &str) {
    markdown::split_frontmatter(text.trim_start_matches('\u{feff}'))
}
