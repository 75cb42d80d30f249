//! The `where` language: Obsidian's search operators, inline fields and `modified:`.

mod bound;
mod parse;
mod pattern;
mod property;
mod truth;

use std::cell::OnceCell;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::NoteMeta;
use crate::markdown::{self, Parsed};
use crate::vault::VaultPath;
use bound::{Bound, Comparison};
use pattern::{Haystack, Pattern, TextKind};
use property::NamedValue;
pub(crate) use property::UnclearValue;
use truth::Truth;

const MAX_BYTES: usize = 4096;

/// A parsed `where` expression, to test notes against.
#[derive(Clone, Debug)]
pub struct Selector {
    written: String,
    expr: Expr,
}

/// A `where` expression that cannot be parsed, with the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the search `{text:.200}`: {cause}")]
pub struct SelectorError {
    pub(crate) text: String,
    pub(crate) cause: String,
}

/// One note or attachment, as a selector sees it.
pub struct SearchedFile<'a> {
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
    In(SearchUnit, Box<Expr>),
    Property {
        name: Box<Expr>,
        value: Option<Box<Expr>>,
    },
    /// Only within a property's value.
    Compare(Comparison, Bound),
    Modified(Age),
}

#[derive(Clone, Copy, Debug)]
enum SearchUnit {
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
    Dated(Comparison, Bound),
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

    /// An error if the answer rests on a value that has no one reading.
    pub fn matches(
        &self,
        subject: &SearchedFile,
        now: &ZonedDateTime,
    ) -> Result<bool, UnclearValue> {
        Examined::new(subject).matches(self, now)
    }

    /// Whether the answer for an untouched note can change as time passes.
    pub(crate) fn follows_clock(&self) -> bool {
        let moves = |term: &Expr| matches!(term, Expr::Compare(_, bound) if bound.moves());
        let ages = |term: &Expr| match term {
            Expr::Modified(Age::Dated(_, bound)) => bound.moves(),
            other => matches!(other, Expr::Modified(_)),
        };
        self.expr.contains(ages) || self.has_value_term(moves)
    }

    /// Whether an answer can be an [`UnclearValue`].
    pub(crate) fn compares(&self) -> bool {
        self.has_value_term(|term| matches!(term, Expr::Compare(..)))
    }

    fn has_value_term(&self, wanted: impl Fn(&Expr) -> bool) -> bool {
        self.expr.contains(
            |expr| matches!(expr, Expr::Property { value: Some(value), .. } if value.contains(&wanted)),
        )
    }

    /// False if `Subject::meta` is never looked at, so that it need not be loaded.
    pub(crate) fn needs_meta(&self) -> bool {
        self.expr
            .contains(|expr| matches!(expr, Expr::Property { .. } | Expr::In(SearchUnit::Tag, _)))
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
                Self::In(scope, _) => {
                    !matches!(scope, SearchUnit::File | SearchUnit::Path | SearchUnit::Tag)
                }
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

    fn evaluate(&self, term: &impl Fn(&Self) -> Truth) -> Truth {
        match self {
            Self::All(terms) => Truth::all(terms.iter().map(|expr| expr.evaluate(term))),
            Self::Any(terms) => Truth::any(terms.iter().map(|expr| expr.evaluate(term))),
            Self::Not(inner) => !inner.evaluate(term),
            other => term(other),
        }
    }

    /// Each pattern may be found in any of the texts.
    fn is_found_in<'a>(&self, texts: impl IntoIterator<Item = &'a str>, kind: TextKind) -> bool {
        let texts: Vec<_> = texts
            .into_iter()
            .map(|text| Haystack::new(text, kind))
            .collect();
        self.is_found_among(&texts)
    }

    fn is_found_among(&self, texts: &[Haystack]) -> bool {
        let is_found = |term: &Self| matches!(term, Self::Text(pattern) if texts.iter().any(|text| pattern.matches(text)));
        self.evaluate(&|term| is_found(term).into()) == Truth::Yes
    }
}

/// A subject with what has been read and folded of it so far, for holding many selectors against.
pub struct Examined<'a> {
    subject: &'a SearchedFile<'a>,
    text: OnceCell<Option<Arc<str>>>,
    parsed: OnceCell<Parsed>,
    tags: OnceCell<Vec<Haystack<'a>>>,
    properties: OnceCell<Vec<NamedValue<'a>>>,
}

impl<'a> Examined<'a> {
    pub fn new(subject: &'a SearchedFile<'a>) -> Self {
        Self {
            subject,
            text: OnceCell::new(),
            parsed: OnceCell::new(),
            tags: OnceCell::new(),
            properties: OnceCell::new(),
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

    /// As [`Selector::matches`].
    pub fn matches(&self, selector: &Selector, now: &ZonedDateTime) -> Result<bool, UnclearValue> {
        let truth = selector.expr.evaluate(&|term| match term {
            Expr::In(scope, inner) => self.holds(*scope, inner).into(),
            Expr::Property { name, value } => match (self.named(name), value) {
                (values, Some(value)) if !values.is_empty() => property::holds(&values, value, now),
                (values, _) => (!values.is_empty()).into(),
            },
            Expr::Modified(age) => self.has_age(*age, now).into(),
            text => (text.is_found_in([self.subject.path.stem()], TextKind::Prose)
                || self.holds(SearchUnit::Content, text))
            .into(),
        });
        match truth {
            Truth::Unclear(value) => Err(value),
            truth => Ok(truth == Truth::Yes),
        }
    }

    /// The instants at which the answer may change while the note is untouched, in no order.
    pub fn turning_points(&self, selector: &Selector, zone: &TimeZone) -> Vec<Timestamp> {
        let modified = self.subject.modified;
        let mut points = Vec::new();
        selector.expr.visit(&mut |expr| match expr {
            Expr::Modified(Age::Older(age) | Age::Newer(age)) => {
                points.extend(modified.checked_add(*age).ok());
            }
            Expr::Modified(Age::Dated(_, bound)) => {
                points.extend(bound.turning_points(bound::instant(modified), zone));
            }
            Expr::Property {
                name,
                value: Some(value),
            } => value.visit(&mut |term| match term {
                Expr::Compare(_, bound) if bound.moves() => {
                    let items = self.named(name).into_iter().flat_map(NamedValue::items);
                    for time in items.filter_map(|item| item.as_time()) {
                        points.extend(bound.turning_points(time.range(zone), zone));
                    }
                }
                _ => {}
            }),
            _ => {}
        });
        points
    }

    fn has_age(&self, age: Age, now: &ZonedDateTime) -> bool {
        let modified = self.subject.modified;
        match age {
            Age::Older(age) => now.timestamp().duration_since(modified) >= age,
            Age::Newer(age) => now.timestamp().duration_since(modified) < age,
            Age::Dated(comparison, bound) => (bound.place_range(bound::instant(modified), now))
                .is_some_and(|order| comparison.admits(order)),
        }
    }

    fn named(&self, name: &Expr) -> Vec<&NamedValue<'a>> {
        let all = (self.properties).get_or_init(|| NamedValue::all(self.subject.meta));
        all.iter().filter(|value| value.is_called(name)).collect()
    }

    fn holds(&self, scope: SearchUnit, expr: &Expr) -> bool {
        let within = |text: &str| expr.is_found_in([text], TextKind::Prose);
        match scope {
            SearchUnit::File => expr.is_found_in([self.subject.path.name()], TextKind::Path),
            SearchUnit::Path => expr.is_found_in([self.subject.path.as_str()], TextKind::Path),
            SearchUnit::Content => within(self.text()),
            SearchUnit::Tag => expr.is_found_among(self.tags.get_or_init(|| {
                let tags = self.subject.meta.tags.iter();
                tags.map(|tag| Haystack::new(format!("#{tag}"), TextKind::Tag))
                    .collect()
            })),
            SearchUnit::Line => self.text().lines().any(within),
            SearchUnit::Block => self.text().replace("\r\n", "\n").split("\n\n").any(within),
            SearchUnit::Section => {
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
            SearchUnit::Task(done) => self.parsed().tasks.iter().any(|task| {
                done.is_none_or(|done| done == (task.status != ' ')) && within(&task.text)
            }),
        }
    }
}
