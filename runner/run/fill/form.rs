//! How the vault writes a field, and a value made to look the same.

use jiff::civil::{Date, DateTime};
use serde_json::Value;

use crate::markdown::wikilink_inside;
use crate::providers::{Schema, on_one_line};

/// In characters. A property is no place for an essay.
const LONGEST_TEXT: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FieldForm {
    pub kind: ValueKind,
    pub is_list: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueKind {
    Text,
    Link,
    Number,
    Checkbox,
    Date,
    DateTime,
}

impl FieldForm {
    pub(super) const TEXT: Self = Self {
        kind: ValueKind::Text,
        is_list: false,
    };

    /// `declared` is its type in `types.json`, which cannot tell links from text.
    pub(super) fn of(declared: Option<&str>, samples: &[String], is_list: bool) -> Self {
        let is_usual = |kind: &ValueKind| {
            2 * samples.iter().filter(|value| kind.is_of(value)).count() > samples.len()
        };
        let usual = |kinds: &[ValueKind]| kinds.iter().copied().find(is_usual);
        use ValueKind::*;
        let (kind, is_list) = match declared {
            Some("number") => (Some(Number), false),
            Some("checkbox") => (Some(Checkbox), false),
            Some("date") => (Some(Date), false),
            Some("datetime") => (Some(DateTime), false),
            Some("text") => (usual(&[Link]), is_list),
            Some("multitext" | "aliases" | "tags") => (usual(&[Link]), true),
            _ => (usual(&[Link, Number, Checkbox, Date, DateTime]), is_list),
        };
        Self {
            kind: kind.unwrap_or(Text),
            is_list,
        }
    }

    pub(super) fn to_property(self, values: &[String]) -> Value {
        let mut values = values.iter().map(|value| match self.kind {
            ValueKind::Number | ValueKind::Checkbox if self.kind.is_of(value) => {
                serde_json::from_str(value).unwrap_or_default()
            }
            _ => Value::from(value.as_str()),
        });
        match self.is_list {
            true => values.collect(),
            false => values.next().unwrap_or_default(),
        }
    }
}

impl ValueKind {
    fn is_of(self, value: &str) -> bool {
        match self {
            Self::Text => true,
            Self::Link => wikilink_inside(value).is_some(),
            Self::Number => value.parse::<serde_json::Number>().is_ok(),
            Self::Checkbox => value.parse::<bool>().is_ok(),
            Self::Date => value.len() == 10 && value.parse::<Date>().is_ok(),
            Self::DateTime => value.len() > 10 && value.parse::<DateTime>().is_ok(),
        }
    }

    /// Another note's date is no guide to this one's, however often it repeats.
    pub(super) fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::DateTime)
    }

    pub(super) fn schema(self) -> Schema {
        match self {
            Self::Number => Schema::Number,
            Self::Checkbox => Schema::Boolean,
            _ => Schema::Text,
        }
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Link => "a name",
            Self::Number => "a number",
            Self::Checkbox => "true or false",
            Self::Date => "a date as YYYY-MM-DD",
            Self::DateTime => "a time as YYYY-MM-DDTHH:MM",
        }
    }

    /// `None` if `written` is no value of this kind.
    pub(super) fn spell(self, written: &str) -> Option<String> {
        let text = on_one_line(written, LONGEST_TEXT);
        match self {
            Self::Text => Some(text),
            Self::Link => {
                let name = plain(&text).replace(['[', ']', '|', '#', '^'], "");
                let name = on_one_line(&name, LONGEST_TEXT);
                (!name.is_empty()).then(|| format!("[[{name}]]"))
            }
            Self::Number | Self::Checkbox => {
                let whole = text.strip_suffix(".0").unwrap_or(&text);
                self.is_of(whole).then(|| whole.to_owned())
            }
            Self::Date => Some(text.get(..10)?.parse::<Date>().ok()?.to_string()),
            Self::DateTime => {
                let time: DateTime = text.trim_end_matches('Z').parse().ok()?;
                Some(time.strftime("%Y-%m-%dT%H:%M:%S").to_string())
            }
        }
    }
}

/// A value as it is named to a model or the owner: a link without its brackets and label.
pub(super) fn plain(value: &str) -> &str {
    let target = wikilink_inside(value).and_then(|link| link.split('|').next());
    target.unwrap_or(value)
}
