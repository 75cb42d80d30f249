//! The value of a property or an inline field, with its type.
//!
//! Types follow from the written form alone, as in Obsidian and Dataview. How two values compare is
//! left to each language that asks.

mod time;

use std::collections::HashMap;
use std::fmt;

use jiff::civil::Date;
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use super::frontmatter::Properties;
use super::link::Link;
pub(crate) use time::WrittenTime;

/// Dates and links print and serialise as they were written.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum TypedValue {
    #[default]
    Empty,
    Bool(bool),
    Number(Number),
    Text(String),
    Date(Date),
    DateTime {
        time: WrittenTime,
        written: String,
    },
    Link {
        /// Such as `dir/Note#Heading`.
        target: String,
        written: String,
    },
    List(Vec<TypedValue>),
    Map(Vec<(String, TypedValue)>),
}

impl TypedValue {
    pub(crate) fn of_property(value: &Value) -> Self {
        match value {
            Value::Null => Self::Empty,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.clone()),
            Value::String(text) => Self::of_text(text),
            Value::Array(items) => Self::List(items.iter().map(Self::of_property).collect()),
            Value::Object(entries) => Self::Map(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), Self::of_property(value)))
                    .collect(),
            ),
        }
    }

    /// A note's properties and inline fields as one map. The values of a name that is given several
    /// times, in any letter case, make one list.
    pub(crate) fn of_note(properties: &Properties, fields: &[(String, String)]) -> Self {
        let properties = properties
            .iter()
            .map(|(name, value)| (name, Self::of_property(value)));
        let fields = fields
            .iter()
            .map(|(name, written)| (name, Self::of_field(written)));
        let mut entries: Vec<(String, Self)> = Vec::new();
        let mut places = HashMap::new();
        for (name, value) in properties.chain(fields) {
            let place = *places.entry(name.to_lowercase()).or_insert(entries.len());
            match entries.get_mut(place) {
                Some((_, earlier)) => *earlier = std::mem::take(earlier).joined(value),
                None => entries.push((name.clone(), value)),
            }
        }
        Self::Map(entries)
    }

    pub(super) fn of_text(text: &str) -> Self {
        let written = text.to_owned();
        if let Some(Link { target, .. }) = Link::whole(text, 0..text.len()) {
            return Self::Link { target, written };
        }
        match WrittenTime::iso(text) {
            Some(time) if text.len() == time::DATE_LENGTH => Self::Date(time.date()),
            Some(time) => Self::DateTime { time, written },
            None => Self::Text(written),
        }
    }

    fn joined(self, later: Self) -> Self {
        match (self, later) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::List(mut items), Self::List(more)) => {
                items.extend(more);
                Self::List(items)
            }
            (Self::List(items), one) => Self::List(items).joined(Self::List(vec![one])),
            (one, later) => Self::List(vec![one]).joined(later),
        }
    }

    /// The value under a name in any letter case, or under nested names such as `mood.morning`.
    /// In a list, the name is looked up in each item.
    pub(crate) fn get(&self, name: &str) -> Option<Self> {
        match self {
            Self::Map(entries) => {
                let name = name.to_lowercase();
                let keyed = || (entries.iter()).map(|(key, value)| (key.to_lowercase(), value));
                let own = keyed().find_map(|(key, value)| (key == name).then(|| value.clone()));
                own.or_else(|| {
                    keyed().find_map(|(key, value)| {
                        value.get(name.strip_prefix(&key)?.strip_prefix('.')?)
                    })
                })
            }
            Self::List(items) => (items.iter())
                .filter_map(|item| item.get(name))
                .reduce(Self::joined),
            _ => None,
        }
    }

    /// The items of a list, at any depth; any other value is its own only item.
    pub(crate) fn into_items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items.into_iter().flat_map(Self::into_items).collect(),
            single => vec![single],
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Empty => true,
            Self::Text(text) => text.trim().is_empty(),
            Self::List(items) => items.is_empty(),
            _ => false,
        }
    }

    /// A number, or text that is one, such as `"10"` or `007`.
    pub(crate) fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            Self::Text(text) => (text.trim().replace('−', "-").parse().ok())
                .filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    /// A date or date-time, text that can only be one such, or a link to a note named by one.
    pub(crate) fn as_time(&self) -> Option<WrittenTime> {
        match self {
            Self::Date(date) => Some(WrittenTime::day(*date)),
            Self::DateTime { time, .. } => Some(*time),
            Self::Text(text) => WrittenTime::read(text),
            Self::Link { target, .. } => WrittenTime::read(target.rsplit('/').next()?),
            _ => None,
        }
    }
}

/// A list is its items with commas between them.
impl fmt::Display for TypedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::Text(written) | Self::DateTime { written, .. } | Self::Link { written, .. } => {
                written.fmt(f)
            }
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                items.join(", ").fmt(f)
            }
            Self::Map(_) => serde_json::json!(self).fmt(f),
        }
    }
}

impl Serialize for TypedValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_none(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, value)))
            }
            written => serializer.collect_str(written),
        }
    }
}
