//! What stands for a link to a private note, and turning it into that link again.
//!
//! `[[private-N]]` is the plain link to the note with the catalogue number N. Any other spelling has
//! a second number, made from that spelling, so a placeholder means the same in every text and process.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{DraftError, Edit, View};
use crate::catalog::{LazyPattern, NoteId, NoteMeta, bracketed, linked_name, mentions, resolve};
use crate::markdown;
use crate::vault::{Hash, VaultPath};

/// The number of a private note that does not exist yet.
pub(super) const UNWRITTEN: NoteId = NoteId(0);
/// What a reader gets for a placeholder that is not to be, or cannot be, turned back.
const UNNAMED: &str = "(a note)";

/// A placeholder's name, in any letter case and with any hyphen.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:\b)(?i-u:private)(?:[-‐‑–][0-9]+){1,2}(?-u:\b)")
        .expect("the pattern is valid")
});

/// A placeholder as a model wrote it.
struct WrittenPlaceholder {
    range: Range<usize>,
    name: String,
    /// The heading and the label, as they would end a wikilink.
    tail: String,
    /// Whether it stands outside any link, where it could be a word like any other.
    is_bare: bool,
}

/// What each placeholder that a run has been shown stands for, by its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Placeholders(BTreeMap<String, Original>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Original {
    pub text: String,
    /// Whether it is a part of a string in a canvas, escapes and all.
    pub is_json: bool,
}

/// Whether a link's target is one of the placeholders, and so neither a note nor a broken link.
pub(crate) fn is_placeholder(target: &str) -> bool {
    let label = target.trim_matches(['[', ']']).strip_prefix("private-");
    label.is_some_and(|label| label.split('-').all(|number| number.parse::<u64>().is_ok()))
}

/// For a text that is searched or shown, where a placeholder would pass for words or for a link.
pub(crate) fn without_placeholders(text: &str) -> Cow<'_, str> {
    let found: Vec<_> = (wikilinks(text).map(|it| (it.range, UNNAMED.to_owned()))).collect();
    match found.is_empty() {
        true => text.into(),
        false => markdown::splice(text, found).into(),
    }
}

/// Each placeholder, in order. A model may have made another kind of link of it, or none.
fn placeholders(text: &str) -> Vec<WrittenPlaceholder> {
    let mut found: Vec<_> = (wikilinks(text).chain(markdown_links(text)))
        .chain(bare_names(text))
        .collect();
    found.sort_by_key(|it| it.range.start);
    found.dedup_by(|next, kept| next.range.start < kept.range.end);
    found
}

/// A model may have given one a folder, a label, a heading or `.md`.
fn wikilinks(text: &str) -> impl Iterator<Item = WrittenPlaceholder> {
    bracketed(text).filter_map(|range| {
        let inner = &text[range.start + 2..range.end - 2];
        let tail = &inner[inner.find(['|', '#']).unwrap_or(inner.len())..];
        link(range, linked_name(inner), tail.to_owned())
    })
}

fn markdown_links(text: &str) -> impl Iterator<Item = WrittenPlaceholder> {
    static LINK: LazyPattern = LazyPattern::new(
        &["]("],
        r"\[([^\[\]\n]*)\]\(<?([^()<>:#\n]+)(#[^()<>\n]*)?>?\)",
    );
    LINK.captures_iter(text).filter_map(|groups| {
        let heading = groups.get(3).map_or("", |it| it.as_str());
        let tail = format!("{}|{}", heading.replace("%20", " "), &groups[1]);
        link(
            groups.get(0)?.range(),
            &groups[2],
            tail.trim_end_matches('|').to_owned(),
        )
    })
}

fn link(range: Range<usize>, target: &str, tail: String) -> Option<WrittenPlaceholder> {
    let name = plain_name(target.rsplit('/').next()?.trim().trim_end_matches(".md"));
    is_placeholder(&name).then(|| WrittenPlaceholder {
        range,
        name,
        tail: if NAME.is_match(&tail) {
            String::new()
        } else {
            tail
        },
        is_bare: false,
    })
}

/// Not those in a tag, an address or a longer word.
fn bare_names(text: &str) -> impl Iterator<Item = WrittenPlaceholder> {
    // Most texts can spare the pattern its compiling.
    let has_word = text.to_ascii_lowercase().contains("private");
    let names = has_word.then(|| NAME.find_iter(text)).into_iter().flatten();
    let alone = names.filter(|it| !text[..it.start()].ends_with(['#', '/', '-', '.', '=']));
    alone.map(|it| {
        let extension = if text[it.end()..].starts_with(".md") {
            3
        } else {
            0
        };
        WrittenPlaceholder {
            range: it.start()..it.end() + extension,
            name: plain_name(it.as_str()),
            tail: String::new(),
            is_bare: true,
        }
    })
}

fn plain_name(written: &str) -> String {
    written.to_ascii_lowercase().replace(['‐', '‑', '–'], "-")
}

impl Original {
    fn spelled(&self, as_json: bool) -> String {
        match (self.is_json, as_json) {
            (false, true) => {
                let quoted = Value::from(&*self.text).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            (true, false) => match serde_json::from_str::<String>(&format!("\"{}\"", self.text)) {
                Ok(text) if text.contains(['[', ':']) => text,
                Ok(path) => format!("[[{path}]]"),
                Err(_) => self.text.clone(),
            },
            _ => self.text.clone(),
        }
    }

    /// A bare path, or a label without its definition, is a link only in the text that it came from.
    fn fits(&self, before: &str) -> bool {
        let text = self.spelled(false);
        let is_whole = |range: &Range<usize>| range.end == text.len() && range.start <= 1;
        before.contains(&self.text) || mentions(&text).iter().any(|it| is_whole(&it.range))
    }

    /// The line breaks inside it, which follow its placeholder.
    fn padding(&self) -> String {
        "\n".repeat(self.text.matches('\n').count())
    }
}

impl View {
    pub(crate) fn placeholders(&self) -> Placeholders {
        self.log().placeholders.clone()
    }

    /// For a run that goes on after a pause.
    pub(crate) fn recall(&self, placeholders: Placeholders) {
        self.log().placeholders.0.extend(placeholders.0);
    }

    /// A model's text as its owner should read it.
    pub fn unmask(&self, text: &str) -> String {
        // A trace shortens long arguments.
        static CUT_OFF: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[\[private-[0-9-]*\]?…").expect("the pattern is valid"));
        let whole = self.restore(text, "", false, |_| Ok(UNNAMED.to_owned()));
        match whole.as_deref().unwrap_or(text) {
            whole if whole.contains('…') => CUT_OFF.replace_all(whole, "…").into_owned(),
            whole => whole.to_owned(),
        }
    }

    /// Text on its way into the file at `path`, which holds `before`.
    pub(super) fn unmask_into(
        &self,
        path: &VaultPath,
        before: &str,
        text: &str,
    ) -> Result<String, DraftError> {
        let is_canvas = NoteMeta::applies_to(path) && !path.is_note();
        self.restore(text, before, is_canvas, |name| {
            Err(DraftError::UnknownPlaceholder(name.to_owned()))
        })
    }

    pub(super) fn unmask_edit(
        &self,
        path: &VaultPath,
        before: &str,
        mut edit: Edit,
    ) -> Result<Edit, DraftError> {
        let mut texts = edit.texts_mut();
        texts.retain(|text| NAME.is_match(text));
        if !texts.is_empty() {
            // Another process may have shown the note.
            self.masked(path, before.into());
        }
        for text in texts {
            *text = self.unmask_into(path, before, text)?;
        }
        Ok(edit)
    }

    /// A file's name cannot hold a link, and would give the private name away if it could.
    pub(super) fn check_new_name(&self, path: &VaultPath) -> Result<(), DraftError> {
        let names = NAME
            .find_iter(path.name())
            .map(|it| plain_name(it.as_str()));
        let mut shown = names.filter(|name| self.log().placeholders.0.contains_key(name));
        shown
            .next()
            .map_or(Ok(()), |name| Err(DraftError::PlaceholderInName(name)))
    }

    /// What is shown in place of `original`, which stands in `text`.
    pub(super) fn placeholder(&self, target: NoteId, original: Original, text: &str) -> String {
        let is_plain = (self.private_path(target))
            .is_some_and(|path| original.text == format!("[[{}]]", path.stem()));
        let plain = format!("private-{target}");
        let is_free = |name: &String| !text.contains(&format!("[[{name}]]"));
        let padding = original.padding();
        // Salted, or the number would confirm a guess at the name.
        let spelling = Hash::of(format!("{}{original:?}", self.snapshot().salt())).to_bytes();
        let number = u128::from_be_bytes(spelling) % 1_000_000_000;
        let numbered = (number..).map(|number| format!("{plain}-{number}"));
        let mut names = (is_plain.then(|| plain.clone()).into_iter()).chain(numbered);
        let issued = &mut self.log().placeholders.0;
        let name = names.find(|name| {
            issued
                .get(name)
                .map_or_else(|| is_free(name), |it| *it == original)
        });
        let name = name.unwrap_or_default();
        issued.insert(name.clone(), original);
        format!("[[{name}]]{padding}")
    }

    fn restore(
        &self,
        text: &str,
        before: &str,
        as_json: bool,
        unknown: impl Fn(&str) -> Result<String, DraftError>,
    ) -> Result<String, DraftError> {
        let mut links = Vec::new();
        for found in placeholders(text) {
            let WrittenPlaceholder {
                range, name, tail, ..
            } = &found;
            let written = &text[range.clone()];
            let is_real = !self.hides_anything()
                || before.contains(written)
                || resolve(name, None, &*self.tree).is_some();
            let issued = self.log().placeholders.0.get(name).cloned();
            let link = match (issued, self.private_link_text(name)) {
                (None, _) if is_real || found.is_bare => continue,
                (Some(_), _) if is_real && found.is_bare => continue,
                (Some(_), _) if !found.is_bare && before.contains(written) => continue,
                (Some(original), None) => original,
                (Some(original), _) if tail.is_empty() && original.fits(before) => original,
                (_, Some(link)) => Original {
                    text: format!("[[{link}{tail}]]"),
                    is_json: false,
                },
                (_, None) => Original {
                    text: unknown(name)?,
                    is_json: false,
                },
            };
            let padding = link.padding();
            let is_padded = text[range.end..].starts_with(&padding);
            let end = range.end + if is_padded { padding.len() } else { 0 };
            links.push((range.start..end, link.spelled(as_json)));
        }
        Ok(markdown::splice(text, links))
    }

    /// The shortest text by which a link finds the note that the placeholder `name` is numbered for.
    fn private_link_text(&self, name: &str) -> Option<String> {
        let path = self.private_path(NoteId(name.split('-').nth(1)?.parse().ok()?))?;
        let short = path.link_text().rsplit('/').next()?;
        let is_taken = resolve(short, None, &*self.tree).is_some_and(|found| found != *path);
        Some(if is_taken { path.link_text() } else { short }.to_owned())
    }

    fn private_path(&self, id: NoteId) -> Option<&VaultPath> {
        match self.snapshot().by_id(id) {
            Some(entry) => self.hides(entry).then_some(&entry.path),
            None => self.privacy().deleted(id),
        }
    }
}

impl Edit {
    /// All that its author wrote.
    pub(super) fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = Vec::new();
        match self {
            Self::Rewrite(text) => texts.push(std::sync::Arc::make_mut(text)),
            Self::Answer { text, .. } => texts.push(text),
            Self::ReplaceSection { heading, text }
            | Self::Append { heading, text }
            | Self::Prepend { heading, text } => texts.extend(heading.iter_mut().chain([text])),
            Self::Properties(edit) => {
                texts.extend(edit.set.values_mut().flat_map(crate::markdown::texts_in))
            }
            // It is made from the note's own text.
            Self::ReplaceLine { .. } => {}
        }
        texts
    }
}
