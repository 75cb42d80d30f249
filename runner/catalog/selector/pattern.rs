//! One word, phrase, link or regex, held against one piece of text.

use std::borrow::Cow;
use std::cell::OnceCell;

use regex::Regex;

use crate::markdown::TypedValue;
use crate::vault::PathKey;

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    Literal {
        text: String,
        quoted: bool,
        match_case: bool,
    },
    /// The folded name or path that a wikilink points to.
    Link(String),
    Regex(Regex),
    Empty,
}

/// What a piece of text is, which decides how much of it a literal must cover.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextKind {
    Prose,
    Path,
    Tag,
    PropertyName,
    PropertyValue,
}

pub(super) struct Haystack<'a> {
    text: Cow<'a, str>,
    kind: TextKind,
    folded: OnceCell<PathKey>,
}

impl<'a> Haystack<'a> {
    pub(super) fn new(text: impl Into<Cow<'a, str>>, kind: TextKind) -> Self {
        Self {
            text: text.into(),
            kind,
            folded: OnceCell::new(),
        }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    fn folded(&self) -> &str {
        self.folded.get_or_init(|| PathKey::of(&self.text)).as_str()
    }
}

impl Pattern {
    pub(super) fn word(text: &str, match_case: bool) -> Self {
        Self::literal(text, false, match_case)
    }

    pub(super) fn phrase(text: &str, match_case: bool) -> Self {
        Self::literal(text, true, match_case)
    }

    pub(super) fn link(text: &str) -> Self {
        Self::Link(link_target(PathKey::of(text).as_str()).to_owned())
    }

    fn literal(text: &str, quoted: bool, match_case: bool) -> Self {
        let text = if match_case {
            text.to_owned()
        } else {
            PathKey::of(text).as_str().to_owned()
        };
        Self::Literal {
            text,
            quoted,
            match_case,
        }
    }

    pub(super) fn matches(&self, haystack: &Haystack) -> bool {
        match self {
            Self::Literal {
                text,
                quoted,
                match_case,
            } => {
                let found = if *match_case {
                    &*haystack.text
                } else {
                    haystack.folded()
                };
                match (haystack.kind, quoted) {
                    (TextKind::Prose, false) | (TextKind::Path, _) => found.contains(text),
                    (TextKind::Tag, _) => is_tag_within(found, text),
                    (TextKind::PropertyName, _) => found == text,
                    (TextKind::PropertyValue, true) => found == text || is_link_to(found, text),
                    (TextKind::Prose, true) => contains_word(found, text),
                    (TextKind::PropertyValue, false) => {
                        has_number(found, text).unwrap_or_else(|| contains_word(found, text))
                    }
                }
            }
            Self::Link(target) => {
                let mut links = haystack.folded().split("[[").skip(1);
                links.any(|link| same_note(link_target(link), target))
            }
            Self::Regex(regex) => regex.is_match(&haystack.text),
            Self::Empty => haystack.text.is_empty(),
        }
    }
}

/// A tag matches its children, but not longer names.
fn is_tag_within(tag: &str, wanted: &str) -> bool {
    let rest = tag
        .trim_start_matches('#')
        .strip_prefix(wanted.trim_matches(['#', '/']));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `3` is not found in `-3` or `3.5`. `None` unless `wanted` is a number, and `value` one or several.
fn has_number(value: &str, wanted: &str) -> Option<bool> {
    let number = |text: &str| TypedValue::Text(text.trim().to_owned()).as_number();
    let wanted = number(wanted)?;
    (value.split(',')).try_fold(false, |found, item| Some(number(item)? == wanted || found))
}

/// `read` is not found in `unread`. Scripts without spaces have no such boundary.
fn contains_word(text: &str, word: &str) -> bool {
    let spaced = |c: char| c.is_alphanumeric() && c < '\u{e00}';
    text.match_indices(word).any(|(at, _)| {
        let joins_before = word.starts_with(spaced) && text[..at].ends_with(spaced);
        let joins_after = word.ends_with(spaced) && text[at + word.len()..].starts_with(spaced);
        !joins_before && !joins_after
    })
}

fn is_link_to(value: &str, name: &str) -> bool {
    let name = link_target(name.trim_start_matches("[["));
    value
        .strip_prefix("[[")
        .is_some_and(|link| same_note(link_target(link), name))
}

fn link_target(link: &str) -> &str {
    let target = link
        .split(['|', '#', ']', '\\'])
        .next()
        .unwrap_or_default()
        .trim();
    target.strip_suffix(".md").unwrap_or(target)
}

/// Either side may leave its folders out.
fn same_note(left: &str, right: &str) -> bool {
    left.rsplit('/')
        .zip(right.rsplit('/'))
        .all(|(left, right)| left == right)
}
