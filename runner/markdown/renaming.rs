//! Renames a tag or a property within one note. Code, maths, HTML and addresses hold neither.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::canvas::{CanvasStringKind, canvas_strings};
use super::combine::united;
use super::edit::splice;
use super::error::EditError;
use super::frontmatter::{Properties, frontmatter, property};
use super::inline::is_tag;
use super::parse::{Field, parse};
use super::plugins::dataview_name;
use super::properties::{PropertyEdit, edit_properties, rename_key};

/// An old and a new name for a tag or a property, to apply to notes and canvases.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renaming {
    kind: NameKind,
    from: String,
    to: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum NameKind {
    Tag,
    Property,
}

impl Renaming {
    /// The tags below `from` go along. Either may be given with its `#`.
    pub fn of_tag(from: &str, to: &str) -> Result<Self, EditError> {
        let bare = |written: &str| {
            let name = written.trim().trim_start_matches('#').trim_end_matches('/');
            match is_tag(name) {
                true => Ok(name.nfc().collect()),
                false => Err(EditError::InvalidTag(written.to_owned())),
            }
        };
        Ok(Self {
            kind: NameKind::Tag,
            from: bare(from)?,
            to: bare(to)?,
        })
    }

    pub fn of_property(from: &str, to: &str) -> Result<Self, EditError> {
        let name = |written: &str| match written.trim() {
            name if name.is_empty() || name.contains(char::is_control) => {
                Err(EditError::InvalidName)
            }
            name => Ok(name.nfc().collect()),
        };
        Ok(Self {
            kind: NameKind::Property,
            from: name(from)?,
            to: name(to)?,
        })
    }

    /// Whether the order of the two could matter.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        let nest = |left: &str, right: &str| below(left, right).or(below(right, left)).is_some();
        self.kind == other.kind
            && (nest(&self.from, &other.to)
                || nest(&self.to, &other.from)
                || nest(&self.from, &other.from))
    }

    /// Whether the old name is anywhere in `text` as a word, in any letter case.
    pub(crate) fn is_named_in(&self, text: &str) -> bool {
        let (text, from) = (fold(text), fold(&self.from));
        let is_word = |next: char| next.is_ascii_alphanumeric();
        let mut names = dataview_name(&from).into_iter().chain([from]);
        names.any(|name| {
            text.match_indices(&name).any(|(at, _)| {
                !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
            })
        })
    }

    pub fn in_note(&self, text: &str) -> Result<String, EditError> {
        let renamed = self.in_body(text)?;
        let Some(block) = frontmatter(text).filter(|it| self.is_named_in(&text[it.yaml.clone()]))
        else {
            return Ok(renamed);
        };
        let properties = (block.properties(text)).map_err(EditError::BrokenFrontmatter)?;
        match self.kind {
            NameKind::Tag => self.in_tags_property(&renamed, &properties),
            NameKind::Property => self.in_keys(renamed, &properties),
        }
    }

    /// In the text of its cards.
    pub(crate) fn in_canvas(&self, text: &str) -> Result<String, EditError> {
        let mut edits = Vec::new();
        for card in canvas_strings(text) {
            if card.kind == CanvasStringKind::Markdown {
                let renamed = self.in_body(&card.value)?;
                edits.extend(
                    (renamed != card.value).then(|| (card.range, Value::from(renamed).to_string())),
                );
            }
        }
        Ok(splice(text, edits))
    }

    fn in_body(&self, text: &str) -> Result<String, EditError> {
        let parsed = parse(text);
        if self.kind == NameKind::Tag {
            let edits = (parsed.tags.iter())
                .filter_map(|tag| Some((tag.range.start + 1..tag.range.end, self.tag(&tag.name)?)));
            return Ok(splice(text, edits.collect()));
        }
        let key_of = |field: &Field| {
            let start = field.range.start + text[field.range.clone()].find(&field.key)?;
            Some((start..start + field.key.len(), self.to.clone()))
        };
        let is_old = |field: &&Field| {
            let key = fold(&field.key);
            let mut names = dataview_name(&key).into_iter().chain([key]);
            names.any(|name| name == fold(&self.from))
        };
        let edits: Vec<_> = parsed
            .fields
            .iter()
            .filter(is_old)
            .filter_map(key_of)
            .collect();
        let is_key = || {
            (parse(&format!("{}:: 1", self.to)).fields.first()).is_some_and(|it| it.key == self.to)
        };
        match edits.is_empty() || is_key() {
            true => Ok(splice(text, edits)),
            false => Err(EditError::InvalidField(self.to.clone())),
        }
    }

    /// The new name of a tag that has one.
    fn tag(&self, name: &str) -> Option<String> {
        // When `a` becomes `a/b`, what is there already stays.
        let deepens = below(&self.to, &self.from).is_some_and(|rest| !rest.is_empty());
        let rest =
            below(name, &self.from).filter(|_| !deepens || below(name, &self.to).is_none())?;
        Some(format!("{}{rest}", self.to))
    }

    fn in_tags_property(&self, text: &str, properties: &Properties) -> Result<String, EditError> {
        let Some((key, value)) = property(properties, "tags") else {
            return Ok(text.to_owned());
        };
        // Obsidian no longer reads `tags: a, b`, but its author meant two tags.
        let in_text = |value: &Value| match value {
            Value::String(tags) => (tags.split_inclusive([',', ' ']))
                .map(|word| {
                    let name = word.trim_matches([',', ' ', '#']);
                    (self.tag(name)).map_or(word.to_owned(), |new| word.replacen(name, &new, 1))
                })
                .collect::<String>()
                .into(),
            other => other.clone(),
        };
        let renamed = match value {
            Value::Array(items) => {
                let name = |item: &Value| item.as_str().map(|it| fold(it.trim_start_matches('#')));
                let mut kept: Vec<Value> = Vec::new();
                for item in items {
                    let new = in_text(item);
                    let staying = items.iter().filter(|other| in_text(other) == **other);
                    if new == *item || !staying.chain(&kept).any(|it| name(it) == name(&new)) {
                        kept.push(new);
                    }
                }
                kept.into()
            }
            single => in_text(single),
        };
        let edit = PropertyEdit {
            set: Properties::from_iter([(key.to_owned(), renamed)]),
            ..PropertyEdit::default()
        };
        edit_properties(text, &edit)
    }

    fn in_keys(&self, mut text: String, properties: &Properties) -> Result<String, EditError> {
        let is_old = |key: &str| fold(key) == fold(&self.from) && key != self.to;
        let mut present = (properties.iter())
            .find(|(key, _)| !is_old(key) && fold(key) == fold(&self.to))
            .map(|(key, value)| (key.clone(), value.clone()));
        for (key, value) in properties.iter().filter(|(key, _)| is_old(key)) {
            let Some((name, all)) = &mut present else {
                text = rename_key(&text, key, &self.to)?;
                present = Some((self.to.clone(), value.clone()));
                continue;
            };
            *all = united(all, value);
            let edit = PropertyEdit {
                set: Properties::from_iter([(name.clone(), all.clone())]),
                remove: vec![key.clone()],
                ..PropertyEdit::default()
            };
            text = edit_properties(&text, &edit)?;
        }
        Ok(text)
    }
}

/// Such as "the tag diary to journal". With its `#`, it would tag the note that shows it.
impl fmt::Display for Renaming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            NameKind::Tag => "tag",
            NameKind::Property => "property",
        };
        write!(f, "the {kind} “{}” to “{}”", self.from, self.to)
    }
}

fn fold(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfc().flat_map(char::to_lowercase).collect(),
    }
}

/// What follows `parent` in `tag`, if it is that tag or one below it.
fn below<'a>(tag: &'a str, parent: &str) -> Option<&'a str> {
    let depth = parent.matches('/').count();
    let end = tag
        .match_indices('/')
        .nth(depth)
        .map_or(tag.len(), |(at, _)| at);
    (fold(&tag[..end]) == fold(parent)).then_some(&tag[end..])
}
