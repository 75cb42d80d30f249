//! The top-level keys of a job note or config file, read as people type them.
//!
//! Every mistake is collected with its line. A value that is present is never read as absent.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_yaml::Value;

use super::spelling::{fold, unquote};
use super::{Problem, duration, lenient, yaml_text};
use crate::policy::Rule;

const MAX_KEYS: usize = 300;

/// Hands out a file's keys one by one, and gathers the problems with their values.
pub(crate) struct Fields {
    text: String,
    fields: Vec<ConfigField>,
    problems: Vec<Problem>,
}

struct ConfigField {
    key: String,
    folded: String,
    line: usize,
    value: Value,
    taken: bool,
}

impl Fields {
    /// `document` is the parsed form of `text`, whose lines the problems name.
    pub(crate) fn new(text: &str, document: Value) -> Result<Self, Problem> {
        let mapping = match document {
            Value::Null => serde_yaml::Mapping::new(),
            Value::Mapping(mapping) => mapping,
            _ => {
                return Err(Problem::new(
                    yaml_text::first_content_line(text),
                    "this is not a list of keys and values",
                    "Write each on its own line as `key: value`, with a space after the colon",
                ));
            }
        };
        if mapping.len() > MAX_KEYS {
            return Err(Problem::new(
                1,
                format!("there are more than {MAX_KEYS} keys"),
                "Remove some",
            ));
        }
        let fields = mapping.into_iter().map(|(key, value)| {
            let written = scalar(&key).unwrap_or_default();
            ConfigField {
                line: yaml_text::line_of(text, &[&written]),
                key: unquote(&written).to_owned(),
                folded: fold(unquote(&written)),
                value,
                taken: false,
            }
        });
        Ok(Self {
            text: text.to_owned(),
            fields: fields.collect(),
            problems: Vec::new(),
        })
    }

    pub(crate) fn line(&self, key: &str) -> usize {
        self.named(key).next().map_or(1, |field| field.line)
    }

    pub(crate) fn complain(&mut self, key: &str, cause: impl Display, fix: impl Display) {
        self.problems.push(Problem::new(self.line(key), cause, fix));
    }

    pub(crate) fn report(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    /// The keys that nothing has asked for, with their lines and values.
    pub(crate) fn untaken(&self) -> impl Iterator<Item = (&str, usize, &Value)> {
        let left = self.fields.iter().filter(|field| !field.taken);
        left.map(|field| (field.key.as_str(), field.line, &field.value))
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.problems.is_empty()
    }

    pub(crate) fn finish(mut self) -> Result<(), Vec<Problem>> {
        self.problems.sort_by_key(|problem| problem.line);
        if self.problems.is_empty() {
            Ok(())
        } else {
            Err(self.problems)
        }
    }

    /// The key's value, unless it is missing or blank.
    pub(crate) fn value(&mut self, key: &str) -> Option<Value> {
        let second_line = self.named(key).nth(1).map(|field| field.line);
        if let Some(line) = second_line {
            let cause = format!("`{key}` is given twice");
            self.report(Problem::new(line, cause, "Keep one of them"));
        }
        let wanted = fold(key);
        let mut found = None;
        for field in self
            .fields
            .iter_mut()
            .filter(|field| field.folded == wanted)
        {
            field.taken = true;
            found.get_or_insert(field.value.clone());
        }
        found.filter(|value| !is_blank(value))
    }

    pub(crate) fn text(&mut self, key: &str) -> Option<String> {
        let value = self.value(key)?;
        let text = match &value {
            // Obsidian writes a one-item list where the property's type is a list.
            Value::Sequence(items) if items.iter().all(is_blank) => return None,
            Value::Sequence(items) if items.len() == 1 => item_text(&items[0]),
            other => scalar(other),
        };
        if text.is_none() {
            let fix = "Write it on one line, in quotes if it holds `:`, `#`, `[` or `{`";
            self.complain(key, format!("`{key}` takes a single value"), fix);
        }
        Some(unquote(&text?).to_owned()).filter(|text| !text.is_empty())
    }

    /// The items of a list. A lone value is one item.
    pub(crate) fn items(&mut self, key: &str) -> Option<Vec<String>> {
        let items: Option<Vec<_>> = match self.value(key)? {
            Value::Sequence(items) => items
                .iter()
                .filter(|item| !is_blank(item))
                .map(item_text)
                .collect(),
            other => scalar(&other).map(|text| vec![text]),
        };
        if items.is_none() {
            let fix = format!("Write `{key}: [\"first\", \"second\"]`, each item in quotes");
            self.complain(key, format!("`{key}` takes a list of plain values"), fix);
        }
        Some(items?.iter().map(|item| unquote(item).to_owned()).collect())
    }

    /// The items of a list, or of a comma-separated string.
    pub(crate) fn list(&mut self, key: &str) -> Option<Vec<String>> {
        let is_string = self.is_string(key);
        let items = self.items(key)?;
        Some(match &items[..] {
            [text] if is_string => split_commas(text),
            _ => items,
        })
    }

    pub(crate) fn is_string(&self, key: &str) -> bool {
        self.named(key).any(|field| field.value.is_string())
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(&mut self, key: &str) -> Option<T> {
        self.read(key, str::parse)
    }

    pub(crate) fn parsed_list<T: FromStr<Err: Display>>(&mut self, key: &str) -> Option<Vec<T>> {
        let items = self.list(key)?;
        Some(
            items
                .iter()
                .filter_map(|item| self.accept(key, item.parse()))
                .collect(),
        )
    }

    /// One item of a list may hold several rules, as when a line is pasted into Obsidian's editor.
    pub(crate) fn rules(&mut self, key: &str) -> Vec<Rule> {
        let items = self.items(key).unwrap_or_default();
        let rules = items.iter().flat_map(|item| split_commas(item));
        rules
            .filter_map(|rule| self.accept(key, rule.parse()))
            .collect()
    }

    pub(crate) fn read<T, E: Display>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let text = self.text(key)?;
        self.accept(key, parse(&text))
    }

    /// Notes the error, whose own words are expected to give the fix.
    pub(crate) fn accept<T>(&mut self, key: &str, result: Result<T, impl Display>) -> Option<T> {
        result
            .map_err(|error| self.complain(key, format!("`{key}`: {error}"), ""))
            .ok()
    }

    pub(crate) fn flag(&mut self, key: &str) -> Option<bool> {
        self.read(key, |text| {
            parse_flag(text).ok_or_else(|| format!("`{text}` is neither true nor false"))
        })
    }

    pub(crate) fn count(&mut self, key: &str, least: u32) -> Option<u32> {
        self.read(key, |text| {
            let number = text.parse().ok().filter(|number| *number >= least);
            number.ok_or_else(|| format!("`{text}` is not a whole number of {least} or more"))
        })
    }

    /// A number with no unit counts in `unit`s.
    pub(crate) fn duration(&mut self, key: &str, unit: Duration) -> Option<Duration> {
        self.read(key, |text| duration::parse(text, Some(unit)))
    }

    pub(crate) fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        self.read(key, |text| {
            let chosen = choices.iter().find(|(name, _)| fold(name) == fold(text));
            chosen.map(|(_, value)| *value).ok_or_else(|| {
                let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
                format!("`{text}` is not one of {}", names.join(", "))
            })
        })
    }

    /// A nested table, whose keys are as forgiving, and as strict, as the top-level ones.
    pub(crate) fn table<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        let value = self.value(key)?;
        let refusal = match lenient::deserialize(&value) {
            Ok(table) => return Some(table),
            Err(refusal) => refusal,
        };
        let mut path = vec![key];
        path.extend(refusal.path.iter().map(String::as_str));
        let cause = format!("`{}`: {}", path.join("."), refusal.cause);
        self.report(Problem::new(
            yaml_text::line_of(&self.text, &path),
            cause,
            "",
        ));
        None
    }

    fn named(&self, key: &str) -> impl Iterator<Item = &ConfigField> {
        let wanted = fold(key);
        self.fields
            .iter()
            .filter(move |field| field.folded == wanted)
    }
}

pub(crate) fn parse_flag(text: &str) -> Option<bool> {
    match fold(text).as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// YAML reads an unquoted `[[Link]]` as lists within lists.
fn item_text(item: &Value) -> Option<String> {
    match item {
        Value::Sequence(inner) if inner.len() == 1 => item_text(&inner[0]),
        other => scalar(other),
    }
}

/// Commas inside brackets belong to a rule or a glob.
fn split_commas(text: &str) -> Vec<String> {
    let mut depth = 0usize;
    let parts = text.split(|c| {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(c, ',' | '\n')
    });
    let parts = parts.map(unquote).filter(|part| !part.is_empty());
    parts.map(str::to_owned).collect()
}
