//! The values that queries compute with, in every language.

use std::fmt;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Serialize, Serializer};

use super::dataview::Deferred;
use super::{Lapse, NoteLink, ScriptRegex};
use crate::vault::VaultPath;

/// Cheap to clone.
#[derive(Debug, Clone, Default)]
pub enum Datum {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    Date(Moment),
    Duration(Arc<Lapse>),
    Link(Arc<NoteLink>),
    /// A visible file, whose facts are fetched when they are asked for.
    File(VaultPath),
    List(Arc<[Datum]>),
    Object(Arc<[(String, Datum)]>),
    Regex(Arc<ScriptRegex>),
    /// A link to the web.
    Address {
        url: Arc<str>,
        label: Arc<str>,
    },
    /// Never part of a result.
    Deferred(Arc<Deferred>),
}

/// A date or a time, in the query's zone.
#[derive(Debug, Clone)]
pub struct Moment {
    pub time: ZonedDateTime,
    /// False for a whole day, which stands for its first instant.
    pub(crate) has_time: bool,
}

impl Moment {
    pub(crate) fn at(instant: Timestamp, zone: &TimeZone) -> Self {
        Self {
            time: instant.to_zoned_datetime(zone.clone()),
            has_time: true,
        }
    }

    pub(crate) fn day(date: Date, zone: &TimeZone) -> Self {
        // Only the last days of the year 9999 are out of range.
        let start = zone.to_timestamp(date.into()).unwrap_or(Timestamp::MAX);
        Self {
            has_time: false,
            ..Self::at(start, zone)
        }
    }

    /// Since 1970.
    pub(crate) fn millis(&self) -> f64 {
        self.time.timestamp().as_millisecond() as f64
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.has_time {
            true => self.time.strftime("%Y-%m-%dT%H:%M:%S").fmt(f),
            false => self.time.date().fmt(f),
        }
    }
}

impl Datum {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list. Any other value is its own only item.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }
}

/// A number as JavaScript prints it.
pub fn number_text(number: f64) -> String {
    match number {
        0.0 => "0".to_owned(),
        f64::INFINITY => "Infinity".to_owned(),
        f64::NEG_INFINITY => "-Infinity".to_owned(),
        _ if number.abs() >= 1e21 => format!("{number:e}").replace('e', "e+"),
        _ if number.abs() < 1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

/// Plain text, with links as wikilinks and commas between items.
impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null | Self::Deferred(_) => Ok(()),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number_text(*number).fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Date(moment) => moment.fmt(f),
            Self::Duration(lapse) => lapse.fmt(f),
            Self::Link(link) => link.fmt(f),
            Self::File(path) => NoteLink::labelled(path).fmt(f),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                items.join(", ").fmt(f)
            }
            Self::Object(entries) => {
                let entry = |(key, value): &(String, Self)| format!("{key}: {value}");
                let entries: Vec<String> = entries.iter().map(entry).collect();
                write!(f, "{{ {} }}", entries.join(", "))
            }
            Self::Regex(regex) => regex.fmt(f),
            Self::Address { url, label } => write!(f, "[{label}]({url})"),
        }
    }
}

/// What JSON has no type for becomes text.
impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(whole) if whole.fract() == 0.0 && whole.abs() <= LARGEST_EXACT => {
                serializer.serialize_i64(*whole as i64)
            }
            Self::Number(number) if number.is_finite() => number.serialize(serializer),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Object(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, value)))
            }
            other => serializer.collect_str(other),
        }
    }
}

impl From<bool> for Datum {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<f64> for Datum {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Datum {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Moment> for Datum {
    fn from(moment: Moment) -> Self {
        Self::Date(moment)
    }
}

impl From<Lapse> for Datum {
    fn from(lapse: Lapse) -> Self {
        Self::Duration(lapse.into())
    }
}

impl From<NoteLink> for Datum {
    fn from(link: NoteLink) -> Self {
        Self::Link(link.into())
    }
}

impl From<Vec<Datum>> for Datum {
    fn from(items: Vec<Datum>) -> Self {
        Self::List(items.into())
    }
}

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Datum>> FromIterator<T> for Datum {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
