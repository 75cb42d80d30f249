//! `[name:value]`: the properties, nested keys and inline fields of one name count as one list.

use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};

use jiff::ZonedDateTime;
use serde_json::Value;

use super::bound::Comparison;
use super::pattern::{Haystack, TextKind};
use super::{Expr, Truth};
use crate::catalog::NoteMeta;
use crate::markdown::TypedValue;
use crate::markdown::plugins::dataview_name;

/// A longer path of nested keys names nothing.
const MAX_NAME_BYTES: usize = 256;

/// A value that has digits in it, but that is not clearly the number or date which a search needs.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{property:.40}` is \"{value:.40}\"")]
pub struct UnclearValue {
    property: String,
    value: String,
}

impl UnclearValue {
    pub(crate) const ADVICE: &str = "Write dates as 2027-01-31 and numbers as 1234.5";
}

pub(super) struct NamedValue<'a> {
    name: Haystack<'a>,
    /// Dataview's name for it, if that is another.
    alias: Option<Haystack<'a>>,
    written: RawValue<'a>,
    items: OnceCell<Vec<TypedValue>>,
}

enum RawValue<'a> {
    Property(&'a Value),
    Field(&'a str),
}

impl<'a> NamedValue<'a> {
    pub(super) fn all(meta: &'a NoteMeta) -> Vec<Self> {
        let mut all = Vec::new();
        for (name, value) in &meta.properties {
            Self::add_nested(name, value, &mut all);
            all.push(Self::new(name.as_str(), RawValue::Property(value)));
        }
        let fields = meta.fields.iter();
        all.extend(fields.map(|(name, value)| Self::new(name.as_str(), RawValue::Field(value))));
        all
    }

    fn new(name: impl Into<Cow<'a, str>>, written: RawValue<'a>) -> Self {
        let name = name.into();
        Self {
            alias: dataview_name(&name).map(|alias| Haystack::new(alias, TextKind::PropertyName)),
            name: Haystack::new(name, TextKind::PropertyName),
            written,
            items: OnceCell::new(),
        }
    }

    fn add_nested(parent: &str, value: &'a Value, all: &mut Vec<Self>) {
        match value {
            Value::Array(items) => (items.iter()).for_each(|v| Self::add_nested(parent, v, all)),
            Value::Object(entries) if parent.len() < MAX_NAME_BYTES => {
                for (key, value) in entries {
                    let name = format!("{parent}.{key}");
                    Self::add_nested(&name, value, all);
                    all.push(Self::new(name, RawValue::Property(value)));
                }
            }
            _ => {}
        }
    }

    pub(super) fn is_called(&self, name: &Expr) -> bool {
        let mut names = [&self.name].into_iter().chain(&self.alias);
        names.any(|own| name.is_found_among(std::slice::from_ref(own)))
    }

    pub(super) fn items(&self) -> &[TypedValue] {
        self.items.get_or_init(|| match self.written {
            RawValue::Property(value) => TypedValue::of_property(value).into_items(),
            RawValue::Field(written) => TypedValue::of_field(written).into_items(),
        })
    }

    /// Each item, and also a field as it is written, so that `12.50` is found in it.
    fn texts(&self) -> impl Iterator<Item = String> {
        let items = self.items();
        let whole = match self.written {
            RawValue::Field(written) => Some(written.to_owned()),
            RawValue::Property(_) => items.is_empty().then(String::new),
        };
        (items.iter().map(|item| item.to_string().trim().to_owned())).chain(whole)
    }
}

/// Each term of `wanted` may be met by any of the values.
pub(super) fn holds(values: &[&NamedValue], wanted: &Expr, now: &ZonedDateTime) -> Truth {
    let texts: LazyCell<Vec<_>, _> = LazyCell::new(|| {
        let texts = values.iter().flat_map(|value| value.texts());
        (texts.map(|text| Haystack::new(text, TextKind::PropertyValue))).collect()
    });
    wanted.evaluate(&|term| match term {
        Expr::Compare(comparison, bound) => Truth::any(values.iter().flat_map(|value| {
            value.items().iter().map(|item| {
                bound.place(item, now).map_or_else(
                    || doubt(value, item, *comparison),
                    |order| comparison.admits(order).into(),
                )
            })
        })),
        text => text.is_found_among(&texts).into(),
    })
}

/// `someday` is plainly no date, and a date is no number. `01/02/2027`, `20270102` and `12,50` may
/// lie on either side.
fn doubt(value: &NamedValue, item: &TypedValue, comparison: Comparison) -> Truth {
    let text = item.to_string();
    let may_be_meant = match item {
        // A bare `today` is also a word to look for, in values that are not dates at all.
        TypedValue::Text(_) if comparison == Comparison::Same => {
            !text.contains(char::is_alphabetic) && item.as_number().is_none()
        }
        TypedValue::Text(_) => true,
        TypedValue::Number(_) => comparison != Comparison::Same,
        _ => false,
    };
    if may_be_meant && text.contains(|c: char| c.is_ascii_digit()) && item.as_time().is_none() {
        Truth::Unclear(UnclearValue {
            property: value.name.text().to_owned(),
            value: text,
        })
    } else {
        Truth::No
    }
}
