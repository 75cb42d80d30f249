//! Objects whose fields are worked out when they are asked for. A page is a [`Datum::File`].

use std::sync::Arc;

use super::interpreter::{Computed, Interpreter};
use super::item::NoteItem;
use super::links;
use super::page::{FILE_FIELDS, distinct};
use super::syntax::Lambda;
use crate::query::limits::{check_depth, check_size, weigh};
use crate::query::{Datum, QueryError};
use crate::vault::VaultPath;

/// A value that exists only while a Dataview query runs.
#[derive(Debug)]
pub enum Deferred {
    /// A page's `file`.
    FileFacts(VaultPath),
    Item(Arc<NoteItem>),
    /// A row of a TASK query, which also has its page's fields.
    Task(Arc<NoteItem>),
    /// `base` with one more field, from FLATTEN or a function's parameter.
    Extended {
        base: Datum,
        name: Arc<str>,
        value: Datum,
    },
    Function {
        lambda: Arc<Lambda>,
        scope: Datum,
        /// How many functions are held one within the other.
        depth: usize,
        /// Of the values in its scope.
        bytes: usize,
    },
}

impl Deferred {
    /// What it keeps alive besides what was read from notes.
    pub(crate) fn held_bytes(&self) -> usize {
        match self {
            Self::Function { bytes, .. } => *bytes,
            _ => 0,
        }
    }
}

impl From<Deferred> for Datum {
    fn from(deferred: Deferred) -> Self {
        Self::Deferred(deferred.into())
    }
}

pub(crate) fn object<'a, T: Into<Datum>>(entries: impl IntoIterator<Item = (&'a str, T)>) -> Datum {
    let mut kept: Vec<(String, Datum)> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for (key, value) in entries {
        let place = *places.entry(key).or_insert(kept.len());
        match kept.get_mut(place) {
            Some((_, earlier)) => *earlier = value.into(),
            None => kept.push((key.to_owned(), value.into())),
        }
    }
    Datum::Object(kept.into())
}

pub(crate) fn extended(base: Datum, name: &Arc<str>, value: Datum) -> Datum {
    let name = name.clone();
    Deferred::Extended { base, name, value }.into()
}

/// The values that were added to a row, the latest first, and then the row itself.
pub(crate) fn layers(row: &Datum) -> impl Iterator<Item = &Datum> {
    let mut next = Some(row);
    std::iter::from_fn(move || {
        let row = next.take()?;
        let Some(Deferred::Extended { base, value, .. }) = deferred(row) else {
            return Some(row);
        };
        next = Some(base);
        Some(value)
    })
}

pub(crate) fn deferred(value: &Datum) -> Option<&Deferred> {
    match value {
        Datum::Deferred(deferred) => Some(deferred),
        _ => None,
    }
}

pub(crate) fn type_name(value: &Datum) -> &'static str {
    match value {
        Datum::Null => "null",
        Datum::Bool(_) => "boolean",
        Datum::Number(_) => "number",
        Datum::Text(_) => "string",
        Datum::Date(_) => "date",
        Datum::Duration(_) => "duration",
        Datum::Link(_) => "link",
        Datum::List(_) => "array",
        Datum::Address { .. } => "widget",
        _ if matches!(deferred(value), Some(Deferred::Function { .. })) => "function",
        _ => "object",
    }
}

pub(crate) fn is_object(value: &Datum) -> bool {
    type_name(value) == "object"
}

impl Interpreter<'_> {
    /// `None` if it has no such field, or is no object.
    pub(crate) fn field(&self, object: &Datum, name: &str) -> Option<Datum> {
        match object {
            Datum::Object(entries) => Some(entries.iter().find(|(key, _)| key == name)?.1.clone()),
            Datum::File(path) => self.page_field(path, name),
            _ => match deferred(object)? {
                Deferred::FileFacts(path) => self.file_field(path, name),
                Deferred::Item(item) => item.field(name, self),
                Deferred::Task(task) => {
                    (task.field(name, self)).or_else(|| self.page_field(&task.path, name))
                }
                Deferred::Extended {
                    name: own, value, ..
                } if **own == *name => Some(value.clone()),
                Deferred::Extended { base, .. } => self.field(base, name),
                Deferred::Function { .. } => None,
            },
        }
    }

    /// Some may be repeated, or have no value.
    fn field_names(&self, object: &Datum) -> Vec<String> {
        let of_item = |item: &NoteItem| item.field_names().map(str::to_owned).collect::<Vec<_>>();
        match (object, deferred(object)) {
            (Datum::Object(entries), _) => entries.iter().map(|(key, _)| key.clone()).collect(),
            (Datum::File(path), _) => self.page_field_names(path),
            (_, Some(Deferred::FileFacts(_))) => {
                FILE_FIELDS.split(' ').map(str::to_owned).collect()
            }
            (_, Some(Deferred::Item(item))) => of_item(item),
            (_, Some(Deferred::Task(it))) => {
                [of_item(it), self.page_field_names(&it.path)].concat()
            }
            (_, Some(Deferred::Extended { base, name, .. })) => {
                [self.field_names(base), vec![name.to_string()]].concat()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn entries(&self, object: &Datum) -> Result<Arc<[(String, Datum)]>, QueryError> {
        if let Datum::Object(entries) = object {
            return Ok(entries.clone());
        }
        let mut entries = Vec::new();
        for name in distinct(self.field_names(object)) {
            self.inquiry.step()?;
            entries.extend(self.field(object, &name).map(|value| (name, value)));
        }
        Ok(entries.into())
    }

    /// The value with nothing in it deferred, for a result.
    pub(crate) fn shown(&self, value: &Datum) -> Computed {
        self.shown_within(value, 0, &mut 0)
    }

    fn shown_within(&self, value: &Datum, depth: usize, bytes: &mut usize) -> Computed {
        check_depth(depth)?;
        *bytes += match value {
            Datum::List(_) | Datum::Object(_) => size_of::<Datum>(),
            leaf => weigh(leaf)?,
        };
        check_size(*bytes)?;
        let inner = |value| self.shown_within(value, depth + 1, bytes);
        Ok(match value {
            Datum::Link(link) => links::for_reader(link).into(),
            Datum::List(items) => items.iter().map(inner).collect::<Computed>()?,
            _ if type_name(value) == "function" => "<function>".into(),
            _ if is_object(value) => {
                let entries = self.entries(value)?;
                let mut shown = Vec::new();
                for (key, value) in entries.iter() {
                    shown.push((key.clone(), self.shown_within(value, depth + 1, bytes)?));
                }
                Datum::Object(shown.into())
            }
            other => other.clone(),
        })
    }
}
