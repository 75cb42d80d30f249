//! The frontmatter of the runner's notes.

use serde_json::{Map, Value};

use crate::catalog::Stamps;
use crate::markdown::plugins::{CREATION_STAMPS, LINTER_OFF};
use crate::markdown::{self, inert_line};

/// The runner's properties that come and go. Any other that it no longer writes stays as the owner's.
const PASSING: [&str; 5] = [
    UNDO,
    "run_dismiss",
    "run_take_over",
    "run_notes_removed",
    "cost_forecast",
];
/// A box whose tick stays until the runner has acted on it and taken the box away.
pub(super) const UNDO: &str = "run_undo";

/// Where the owner names the runs of a log to undo. That too stays until it is acted on.
pub(super) const UNDO_ID: &str = "run_undo_id";
pub(super) const APPROVE: &str = "run_approve";

/// Properties in the order in which they are added.
#[derive(Default)]
pub(super) struct OwnProperties(String);

impl OwnProperties {
    /// A number, boolean or date, which needs no quoting.
    pub(super) fn plain(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.0.extend([format!("{key}: {value}").trim_end(), "\n"]);
        self
    }

    pub(super) fn text(self, key: &str, value: &str) -> Self {
        let value = inert_line(value).replace("\\|", "|");
        let is_plain = matches!(markdown::yaml::parse(&value), Ok(serde_yaml::Value::String(read)) if read == value);
        if is_plain {
            self.plain(key, value)
        } else {
            self.plain(key, Value::String(value))
        }
    }

    pub(super) fn above(self, body: &str) -> String {
        format!(
            "---\n{}---\n{body}",
            self.plain(LINTER_OFF.0, LINTER_OFF.1).0
        )
    }
}

/// A note as it came back from Obsidian, which rewrites the whole block for any one property.
pub(super) struct ReadBack<'a> {
    properties: Map<String, Value>,
    yaml: &'a str,
    /// All that is above the body.
    pub head: &'a str,
    pub body: &'a str,
}

impl<'a> ReadBack<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let block = markdown::frontmatter(text);
        let bom = text.len() - text.trim_start_matches('\u{FEFF}').len();
        let (head, body) = text.split_at(block.as_ref().map_or(bom, |block| block.range.end));
        let properties = block.as_ref().and_then(|block| block.properties(text).ok());
        Self {
            properties: properties.unwrap_or_default(),
            yaml: block.map_or("", |block| &text[block.yaml]),
            head,
            body,
        }
    }

    /// A property that Obsidian has typed as text holds the word rather than the boolean.
    pub(super) fn is_ticked(&self, key: &str) -> bool {
        self.text(key).is_some_and(|value| {
            ["true", "yes"]
                .iter()
                .any(|word| value.eq_ignore_ascii_case(word))
        })
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.properties.contains_key(key)
    }

    pub(super) fn foreign_properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        let is_ours =
            |key: &str| key.starts_with("run_") || key.starts_with("cost_") || key == LINTER_OFF.0;
        self.properties.iter().filter(move |(key, _)| !is_ours(key))
    }

    /// Whether all that was added to its properties is empty, or known to be a plugin's.
    pub(super) fn has_only_stamps(&self, stamps: &Stamps) -> bool {
        let is_read = self.yaml.trim().is_empty() || !self.properties.is_empty();
        is_read
            && self.foreign_properties().all(|(key, value)| {
                stamps.covers(key)
                    || CREATION_STAMPS.contains(&key.as_str())
                    || !value.to_string().contains(char::is_alphanumeric)
                    || value.is_null()
            })
    }

    /// What plugins add by themselves is empty, or has a digit: a time, a count, an id, the file's name.
    pub(super) fn has_owners_property(&self) -> bool {
        self.foreign_properties().any(|(key, value)| {
            let written = value.to_string();
            let is_stamp = key != "tags" && written.contains(|next: char| next.is_ascii_digit());
            !is_stamp && !value.is_null() && written.contains(char::is_alphanumeric)
        })
    }

    /// Whether the runner's properties have the `wanted` values, in whatever form and order.
    pub(super) fn has_properties_of(&self, wanted: &Self) -> bool {
        let is_current = |key: &str| {
            let (found, value) = (self.text(key), wanted.text(key));
            let number = |text: &Option<String>| text.as_ref()?.parse::<f64>().ok();
            let is_number = wanted.properties.get(key).is_some_and(Value::is_number);
            found == value
                || (is_number && number(&found) == number(&value))
                || self.keeps_own_value(key, wanted)
        };
        let keys = wanted.properties.keys().map(String::as_str).chain(PASSING);
        keys.filter(|key| *key != LINTER_OFF.0).all(is_current)
    }

    fn keeps_own_value(&self, key: &str, wanted: &Self) -> bool {
        wanted.has(key)
            && ((key == UNDO && self.is_ticked(key))
                || (key == UNDO_ID && self.text(key).is_some())
                || (key == LINTER_OFF.0 && self.has(key)))
    }

    /// The `wanted` frontmatter, followed by the other properties as they were written. If those are
    /// not valid there, the runner could not read its own, so they come second, to go in the body.
    pub(super) fn head_with_properties_of(&self, wanted: &Self) -> (String, String) {
        let is_ours = |key: &str| {
            (wanted.has(key) || PASSING.contains(&key)) && !self.keeps_own_value(key, wanted)
        };
        let ours = wanted.lines_of(is_ours);
        let theirs = self.lines_of(|key| !is_ours(key));
        let bom = if self.head.starts_with('\u{FEFF}') {
            "\u{FEFF}"
        } else {
            ""
        };
        let head = format!("{bom}---\n{ours}{theirs}---\n");
        if ReadBack::of(&head).properties.is_empty() {
            (format!("{bom}{}", wanted.head), theirs)
        } else {
            (head, String::new())
        }
    }

    /// The lines of the properties with these names.
    fn lines_of(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let mut key = "";
        let lines = self.yaml.lines().filter(|line| {
            if !line.starts_with([' ', '\t', '-']) {
                key = line
                    .split(':')
                    .next()
                    .unwrap_or(line)
                    .trim_matches(['"', '\'', ' ']);
            }
            is_wanted(key)
        });
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        match self.properties.get(key)? {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Null => None,
            other => Some(other.to_string()),
        }
    }
}
