//! The `where` language: Obsidian's search operators, inline fields and `modified:`.

mod parse;
mod pattern;

use std::cell::OnceCell;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::NoteMeta;
use crate::markdown::{self, Parsed};
use crate::vault::VaultPath;
use pattern::{Haystack, Kind, Pattern};

const MAX_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Selector {
    written: String,
    expr: Expr,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the search `{text:.200}`: {cause}")]
pub struct SelectorError {
    pub text: String,
    pub cause: String,
}

/// One note or attachment, as a selector sees it.
pub struct Subject<'a> {
    pub path: &'a VaultPath,
    pub modified: Timestamp,
    pub meta: &'a NoteMeta,
    /// Called at most once, and only if the cheaper terms leave the answer open.
    pub text: &'a dyn Fn() -> Option<Arc<str>>,
}

#[derive(Clone, Debug)]
enum Expr {
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Not(Box<Expr>),
    Text(Pattern),
    In(Scope, Box<Expr>),
    Property {
        name: Box<Expr>,
        value: Option<Box<Expr>>,
    },
    Modified(Age),
}

#[derive(Clone, Copy, Debug)]
enum Scope {
    File,
    Path,
    Content,
    Tag,
    Line,
    Block,
    Section,
    /// Whether it must be done, if that matters.
    Task(Option<bool>),
}

#[derive(Clone, Copy, Debug)]
enum Age {
    Older(SignedDuration),
    Newer(SignedDuration),
    Since(Timestamp),
    Before(Timestamp),
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let expr = match text.len() {
            ..=MAX_BYTES => parse::parse(text),
            _ => Err(format!("it is longer than {MAX_BYTES} bytes")),
        };
        let expr = expr.map_err(|cause| SelectorError {
            text: text.chars().take(120).collect(),
            cause,
        })?;
        Ok(Self {
            written: text.trim().to_owned(),
            expr,
        })
    }

    pub fn matches(&self, subject: &Subject, now: Timestamp) -> bool {
        Examined::new(subject).matches(self, now)
    }

    /// The instants at which the answer for an untouched note may change, in no order.
    pub fn turning_points(&self, modified: Timestamp) -> Vec<Timestamp> {
        let mut points = Vec::new();
        self.expr.visit(&mut |expr| {
            if let Expr::Modified(Age::Older(age) | Age::Newer(age)) = expr {
                points.extend(modified.checked_add(*age).ok());
            }
        });
        points
    }

    /// False if `Subject::meta` is never looked at, so that it need not be loaded.
    pub fn needs_meta(&self) -> bool {
        self.expr
            .contains(|expr| matches!(expr, Expr::Property { .. } | Expr::In(Scope::Tag, _)))
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        Self::parse(text)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl Expr {
    fn all(terms: Vec<Self>) -> Self {
        Self::All(Self::cheapest_first(terms))
    }

    fn any(terms: Vec<Self>) -> Self {
        Self::Any(Self::cheapest_first(terms))
    }

    fn cheapest_first(mut terms: Vec<Self>) -> Vec<Self> {
        terms.sort_by_cached_key(|term| {
            term.contains(|expr| match expr {
                Self::In(scope, _) => !matches!(scope, Scope::File | Scope::Path | Scope::Tag),
                other => matches!(other, Self::Text(_)),
            })
        });
        terms
    }

    /// Visits the terms that are about the whole note.
    fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().for_each(|t| t.visit(visitor)),
            Self::Not(inner) => inner.visit(visitor),
            term => visitor(term),
        }
    }

    fn contains(&self, wanted: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.visit(&mut |expr| found |= wanted(expr));
        found
    }

    fn evaluate(&self, term: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::All(terms) => terms.iter().all(|expr| expr.evaluate(term)),
            Self::Any(terms) => terms.iter().any(|expr| expr.evaluate(term)),
            Self::Not(inner) => !inner.evaluate(term),
            other => term(other),
        }
    }

    /// Each pattern may be found in any of the texts.
    fn is_found_in<'a>(&self, texts: impl IntoIterator<Item = &'a str>, kind: Kind) -> bool {
        let texts: Vec<_> = texts
            .into_iter()
            .map(|text| Haystack::new(text, kind))
            .collect();
        self.is_found_among(&texts)
    }

    fn is_found_among(&self, texts: &[Haystack]) -> bool {
        self.evaluate(&|term| {
            matches!(term, Self::Text(pattern) if texts.iter().any(|text| pattern.matches(text)))
        })
    }
}

/// A subject with what has been read and folded of it so far, for holding many selectors against.
pub struct Examined<'a> {
    subject: &'a Subject<'a>,
    text: OnceCell<Option<Arc<str>>>,
    parsed: OnceCell<Parsed>,
    tags: OnceCell<Vec<Haystack<'a>>>,
    property_names: OnceCell<Vec<Haystack<'a>>>,
}

impl<'a> Examined<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self {
            subject,
            text: OnceCell::new(),
            parsed: OnceCell::new(),
            tags: OnceCell::new(),
            property_names: OnceCell::new(),
        }
    }

    fn text(&self) -> &str {
        self.text
            .get_or_init(self.subject.text)
            .as_deref()
            .unwrap_or_default()
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| markdown::parse(self.text()))
    }

    pub fn matches(&self, selector: &Selector, now: Timestamp) -> bool {
        selector.expr.evaluate(&|term| match term {
            Expr::In(scope, inner) => self.holds(*scope, inner),
            Expr::Property { name, value } => self.has_property(name, value.as_deref()),
            Expr::Modified(age) => {
                let modified = self.subject.modified;
                match *age {
                    Age::Older(age) => now.duration_since(modified) >= age,
                    Age::Newer(age) => now.duration_since(modified) < age,
                    Age::Since(start) => modified >= start,
                    Age::Before(start) => modified < start,
                }
            }
            text => {
                text.is_found_in([self.subject.path.stem()], Kind::Prose)
                    || self.holds(Scope::Content, text)
            }
        })
    }

    fn holds(&self, scope: Scope, expr: &Expr) -> bool {
        let within = |text: &str| expr.is_found_in([text], Kind::Prose);
        match scope {
            Scope::File => within(self.subject.path.name()),
            Scope::Path => within(self.subject.path.as_str()),
            Scope::Content => within(self.text()),
            Scope::Tag => expr.is_found_among(self.tags.get_or_init(|| {
                let tags = self.subject.meta.tags.iter();
                tags.map(|tag| Haystack::new(format!("#{tag}"), Kind::Tag))
                    .collect()
            })),
            Scope::Line => self.text().lines().any(within),
            Scope::Block => self.text().replace("\r\n", "\n").split("\n\n").any(within),
            Scope::Section => {
                let mut bounds = vec![0];
                bounds.extend(
                    self.parsed()
                        .headings
                        .iter()
                        .map(|heading| heading.range.start),
                );
                bounds.push(self.text().len());
                bounds
                    .windows(2)
                    .any(|pair| within(&self.text()[pair[0]..pair[1]]))
            }
            Scope::Task(done) => self.parsed().tasks.iter().any(|task| {
                done.is_none_or(|done| done == (task.status != ' ')) && within(&task.text)
            }),
        }
    }

    /// Frontmatter and inline fields of one name count as one list.
    fn has_property(&self, name: &Expr, value: Option<&Expr>) -> bool {
        let meta = self.subject.meta;
        let names = self.property_names.get_or_init(|| {
            let keys = meta
                .properties
                .iter()
                .map(|(key, _)| key)
                .chain(meta.fields.iter().map(|(key, _)| key));
            keys.map(|key| Haystack::new(key.as_str(), Kind::PropertyName))
                .collect()
        });
        let mut named = names.chunks(1).map(|key| name.is_found_among(key));
        let mut values = Vec::new();
        for ((_, value), _) in meta
            .properties
            .iter()
            .zip(&mut named)
            .filter(|(_, named)| *named)
        {
            flatten(value, &mut values);
        }
        let fields = meta.fields.iter().zip(named).filter(|(_, named)| *named);
        values.extend(fields.map(|((_, value), _)| value.clone()));
        let texts = values.iter().map(|text| text.trim());
        !values.is_empty()
            && value.is_none_or(|value| value.is_found_in(texts, Kind::PropertyValue))
    }
}

fn flatten(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().for_each(|v| flatten(v, texts)),
        Value::Null | Value::Array(_) => texts.push(String::new()),
        Value::String(text) => texts.push(text.clone()),
        other => texts.push(other.to_string()),
    }
}
