//! Dataview's inline fields: `key:: value` on a line, `[key:: value]` and `(key:: value)`.

mod value;

use std::ops::Range;

use super::tasks::{CREATED, DONE};
use crate::markdown::blocks::Spans;
use crate::markdown::lines::LineIndex;
use crate::markdown::parse::Field;

pub(in crate::markdown) fn fields(
    text: &str,
    body_start: usize,
    verbatim: &Spans,
    lines: &LineIndex,
) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut next_line = body_start;
    for separator in memchr::memmem::find_iter(text.as_bytes(), "::") {
        if separator < next_line || verbatim.contains(separator) {
            continue;
        }
        let bounds = lines.bounds(separator);
        let line = bounds.start.max(body_start)..bounds.end;
        next_line = line.end;
        let mut ranges = bracketed(text, line.clone(), verbatim);
        if ranges.is_empty() {
            ranges.push(line.end - without_markers(&text[line.clone()]).len()..line.end);
        }
        fields.extend(
            ranges
                .into_iter()
                .filter_map(|range| field(text, range, lines.line(separator))),
        );
    }
    fields
}

/// Letters, digits, `_`, `-` and emoji.
pub(crate) fn is_name_char(c: char) -> bool {
    let is_emoji =
        matches!(c, '\u{2300}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}' | '\u{fe0f}' | '\u{200d}');
    c.is_alphabetic() || c.is_ascii_digit() || matches!(c, '_' | '-') || is_emoji
}

/// The second name by which queries know a key: `Total Paid` is `total-paid`.
pub(crate) fn canonical_name(key: &str) -> impl Iterator<Item = char> {
    let kept = key
        .split_whitespace()
        .enumerate()
        .flat_map(|(index, word)| {
            let hyphen = (index > 0).then_some('-');
            hyphen
                .into_iter()
                .chain(word.chars().filter(|c| is_name_char(*c)))
        });
    kept.flat_map(char::to_lowercase)
}

/// The [`canonical_name`] of a key of several words.
pub(crate) fn dataview_name(key: &str) -> Option<String> {
    (key.contains(char::is_whitespace)).then(|| canonical_name(key).collect())
}

/// The Tasks plugin's emoji dates, which Dataview takes for fields wherever they stand in an item.
pub(crate) fn shorthand_dates(text: &str) -> impl Iterator<Item = (String, String)> {
    const SIGNS: [(&str, &str); 5] = [
        ("created", CREATED),
        ("start", "🛫"),
        ("scheduled", "⏳⌛"),
        ("due", "📅📆🗓"),
        ("completion", DONE),
    ];
    SIGNS
        .into_iter()
        .filter(|_| !text.is_ascii())
        .filter_map(|(key, signs)| {
            let date = text
                .split(|c| signs.contains(c))
                .skip(1)
                .find_map(|after| {
                    let date = after
                        .trim_start_matches('\u{fe0f}')
                        .trim_start()
                        .get(..10)?;
                    let shape = date
                        .bytes()
                        .map(|it| if it.is_ascii_digit() { b'0' } else { it });
                    shape.eq(*b"0000-00-00").then_some(date)
                })?;
            Some((key.to_owned(), date.to_owned()))
        })
}

/// The insides of the outermost brackets and parentheses that open with a key.
fn bracketed(text: &str, line: Range<usize>, verbatim: &Spans) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let (mut squares, mut rounds) = (Vec::new(), Vec::new());
    for (offset, byte) in text[line.clone()].bytes().enumerate() {
        let at = line.start + offset;
        let opened = match byte {
            b'[' | b'(' => {
                if byte == b'[' {
                    &mut squares
                } else {
                    &mut rounds
                }
                .push(at);
                continue;
            }
            b']' => squares.pop(),
            b')' => rounds.pop(),
            _ => continue,
        };
        let Some(opened) = opened else { continue };
        let is_wikilink = text[..opened].ends_with('[');
        if !is_wikilink && !verbatim.contains(opened) && split(&text[opened + 1..at]).is_some() {
            ranges.truncate(ranges.partition_point(|inner| inner.end < opened));
            ranges.push(opened + 1..at);
        }
    }
    ranges
}

/// A line without its quote marks, list marker and checkbox.
fn without_markers(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let after_number = line.trim_start_matches(|next: char| next.is_ascii_digit());
    let item = ["- ", "* ", "+ ", ". ", ") "]
        .iter()
        .find_map(|marker| after_number.strip_prefix(marker));
    match item {
        Some(item) if item.starts_with('[') && item.get(2..4) == Some("] ") => &item[4..],
        Some(item) => item,
        None => line,
    }
}

fn split(written: &str) -> Option<(&str, &str)> {
    let key_end =
        written.find(|next: char| next.is_ascii_punctuation() && !"_-/*~".contains(next))?;
    let value = written[key_end..].strip_prefix("::")?;
    let key = written[..key_end].trim().trim_matches(['*', '_', '~']);
    (!key.is_empty()).then_some((key, value))
}

fn field(text: &str, range: Range<usize>, line: usize) -> Option<Field> {
    let written = text[range.clone()].trim_end();
    let (key, value) = split(written)?;
    Some(Field {
        key: key.to_owned(),
        value: value.trim().to_owned(),
        range: range.start..range.start + written.len(),
        line,
    })
}
