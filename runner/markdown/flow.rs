//! Edits a list or mapping in brackets, in YAML or JSON, leaving its other items as they are written.

use std::ops::Range;

use super::lines::line_ending;
use super::scalar::double_quoted;
use super::yaml_layout::{key_at, tokens};

#[derive(Debug)]
pub(super) struct Flow<'a> {
    source: &'a str,
    /// Between the brackets.
    pub inside: Range<usize>,
    pub items: Vec<Range<usize>>,
}

/// One item of a new list.
#[derive(Clone, Copy)]
pub(super) enum FlowItem<T> {
    /// The old item at this index.
    Keep(usize),
    /// New text in place of the old item at this index.
    Replace(usize, T),
    Add(T),
}

impl<T> FlowItem<T> {
    pub(super) fn map<U>(self, convert: impl FnOnce(T) -> U) -> FlowItem<U> {
        match self {
            Self::Keep(index) => FlowItem::Keep(index),
            Self::Replace(index, item) => FlowItem::Replace(index, convert(item)),
            Self::Add(item) => FlowItem::Add(convert(item)),
        }
    }
}

impl<'a> Flow<'a> {
    /// Reads the collection whose opening bracket is the first token of `range`.
    pub(super) fn read(source: &'a str, range: Range<usize>) -> Option<Self> {
        let is_comment =
            |token: &Range<usize>| source[token.clone()].starts_with('#') && token.len() > 1;
        let mut tokens = tokens(source, range).filter(|token| !is_comment(token));
        let opening = tokens
            .next()
            .filter(|token| matches!(&source[token.clone()], "[" | "{"))?;
        let (mut items, mut item, mut depth) = (Vec::new(), None::<Range<usize>>, 0);
        for token in tokens {
            match &source[token.clone()] {
                "]" | "}" if depth == 0 => {
                    items.extend(item);
                    return Some(Self {
                        source,
                        inside: opening.end..token.start,
                        items,
                    });
                }
                "," if depth == 0 => items.extend(item.take()),
                other => {
                    depth += i32::from(matches!(other, "[" | "{"))
                        - i32::from(matches!(other, "]" | "}"));
                    item = Some(item.map_or(token.start, |open| open.start)..token.end);
                }
            }
        }
        None
    }

    /// The index of a mapping's member, and the range of its value.
    pub(super) fn member(&self, name: &str) -> Option<(usize, Range<usize>)> {
        self.items.iter().enumerate().find_map(|(index, item)| {
            let (key, colon_end) = key_at(self.source, item.clone())?;
            (key == name).then(|| {
                (
                    index,
                    item.end - self.source[colon_end..item.end].trim_start().len()..item.end,
                )
            })
        })
    }

    /// The edit that gives a mapping's member this written value, or with none removes it.
    pub(super) fn set(&self, name: &str, written: Option<String>) -> (Range<usize>, String) {
        let (gone, written) = match (self.member(name), written) {
            (Some((_, value)), Some(written)) => return (value, written),
            (found, written) => (found.map(|(index, _)| index), written),
        };
        let first_colon = self
            .items
            .first()
            .and_then(|first| key_at(self.source, first.clone()));
        let space = if first_colon.is_none_or(|(_, end)| self.source[end..].starts_with(' ')) {
            " "
        } else {
            ""
        };
        let kept = (0..self.items.len())
            .filter(|&index| Some(index) != gone)
            .map(FlowItem::Keep);
        self.rewrite(
            kept.chain(
                written.map(|written| {
                    FlowItem::Add(format!("{}:{space}{written}", double_quoted(name)))
                }),
            ),
        )
    }

    /// The edit that leaves these items. Each one that stays keeps the gap before it.
    pub(super) fn rewrite(
        &self,
        steps: impl Iterator<Item = FlowItem<String>>,
    ) -> (Range<usize>, String) {
        let Self {
            source,
            items,
            inside,
        } = self;
        let gap_before = |index: usize| &source[items[index - 1].end..items[index].start];
        let opening = items
            .first()
            .map_or("", |first| &source[inside.start..first.start]);
        let usual_gap = match opening.rsplit_once('\n') {
            Some((_, indent)) => format!(",{}{indent}", line_ending(opening)),
            None if items.len() > 1 && gap_before(1) == "," => ",".to_owned(),
            None => ", ".to_owned(),
        };
        let mut written = String::new();
        for step in steps {
            let (index, item) = match &step {
                FlowItem::Keep(index) => (*index, &source[items[*index].clone()]),
                FlowItem::Replace(index, item) => (*index, item.as_str()),
                FlowItem::Add(item) => (0, item.as_str()),
            };
            if !written.is_empty() {
                written.push_str(if index > 0 {
                    gap_before(index)
                } else {
                    &usual_gap
                });
            }
            written.push_str(item);
        }
        match items.first().zip(items.last()) {
            Some(_) if written.is_empty() => (inside.clone(), written),
            Some((first, last)) => (first.start..last.end, written),
            None => (inside.start..inside.start, written),
        }
    }
}
