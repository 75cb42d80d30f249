//! The frontmatter of the runner's notes.

use serde_json::{Map, Value};

use crate::markdown::{self, inert_line};

/// Properties in the order in which they are added.
#[derive(Default)]
pub(super) struct Frontmatter(String);

impl Frontmatter {
    /// A number, boolean or date, which needs no quoting.
    pub fn plain(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.0.push_str(&format!("{key}: {value}\n"));
        self
    }

    pub fn text(self, key: &str, value: &str) -> Self {
        let value = inert_line(value).replace("\\|", "|");
        let is_plain = matches!(markdown::yaml::parse(&value), Ok(serde_yaml::Value::String(read)) if read == value);
        if is_plain {
            self.plain(key, value)
        } else {
            self.plain(key, Value::String(value))
        }
    }

    pub fn above(self, body: &str) -> String {
        format!("---\n{}---\n{body}", self.0)
    }
}

/// A note as it came back from Obsidian, which rewrites the whole block for any one property.
pub(super) struct ReadBack<'a> {
    properties: Map<String, Value>,
    yaml: &'a str,
    pub body: &'a str,
}

impl<'a> ReadBack<'a> {
    pub fn of(text: &'a str) -> Self {
        let parsed = markdown::parse(text);
        Self {
            body: &text[parsed.body_start..],
            yaml: parsed.frontmatter.map_or("", |block| &text[block.yaml]),
            properties: parsed.properties,
        }
    }

    /// A property that Obsidian has typed as text holds the word rather than the boolean.
    pub fn is_ticked(&self, key: &str) -> bool {
        self.text(key).is_some_and(|value| {
            ["true", "yes"]
                .iter()
                .any(|word| value.eq_ignore_ascii_case(word))
        })
    }

    /// The lines of the frontmatter that are not the runner's, as the owner wrote them.
    pub fn owners_properties(&self) -> String {
        let mut is_ours = false;
        let theirs = self.yaml.lines().filter(|line| {
            if !line.starts_with([' ', '\t', '-']) {
                is_ours = line.trim_start_matches(['"', '\'']).starts_with("run_");
            }
            !is_ours
        });
        theirs.flat_map(|line| [line, "\n"]).collect()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        match self.properties.get(key)? {
            Value::String(text) => Some(text.trim().to_owned()),
            Value::Null => None,
            other => Some(other.to_string()),
        }
    }
}
