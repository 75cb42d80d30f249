//! Dataview's inline fields: `key:: value` on a line, `[key:: value]` and `(key:: value)`.

mod value;

use std::ops::Range;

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

/// The name by which queries know a key of several words, apart from case: `Total Paid` is `total-paid`.
pub fn dataview_name(key: &str) -> Option<String> {
    key.contains(char::is_whitespace).then(|| {
        let mut name = key.split_whitespace().collect::<Vec<_>>().join("-");
        name.retain(|next| !next.is_ascii_punctuation() || matches!(next, '-' | '_'));
        name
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
