//! Where the keys, values and list items of valid YAML lie in its text.
//!
//! This reads layout only. Callers parse the result of an edit to confirm its meaning.

use std::ops::Range;

use super::lines::{Line, lines_in};
use super::yaml;

/// A top-level `key: value` with its continuation lines.
#[derive(Debug)]
pub(super) struct YamlEntry {
    pub key: String,
    /// Whole lines, without the comments and blank lines that follow.
    pub lines: Range<usize>,
    pub indent: usize,
    /// The offset after the colon.
    pub colon_end: usize,
    /// The value's part of the first line, without a trailing comment. Empty for a block list.
    pub head: Range<usize>,
    pub first_line_end: usize,
    /// The end of the last line, before its line ending.
    pub end: usize,
}

pub(super) fn is_content(line: &Line) -> bool {
    !matches!(line.text.trim_start().chars().next(), None | Some('#'))
}

pub(super) fn is_item(line: &Line) -> bool {
    line.text
        .trim_start()
        .strip_prefix('-')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

pub(super) fn entries(source: &str) -> Vec<YamlEntry> {
    let mut entries: Vec<YamlEntry> = Vec::new();
    for line in lines_in(source, 0..source.len()) {
        let top = entries.first().map_or(line.indent(), |first| first.indent);
        let in_block_scalar = line.indent() > top
            && !line.text.trim().is_empty()
            && entries
                .last()
                .is_some_and(|entry| source[entry.head.clone()].starts_with(['|', '>']));
        if !is_content(&line) && !in_block_scalar {
            continue;
        }
        let starts_entry = line.indent() == top && !is_item(&line);
        if let Some(entry) = starts_entry.then(|| entry_at(source, &line)).flatten() {
            entries.push(entry);
        } else if let Some(entry) = entries.last_mut() {
            (entry.lines.end, entry.end) = (line.next, line.end());
        }
    }
    entries
}

fn entry_at(source: &str, line: &Line) -> Option<YamlEntry> {
    let (key, colon_end) = key_at(source, line.start + line.indent()..line.end())?;
    let start = line.end()
        - source[colon_end..line.end()]
            .trim_start_matches([' ', '\t'])
            .len();
    let comment =
        tokens(source, colon_end..line.end()).find(|token| source[token.clone()].starts_with('#'));
    let written = source[start..comment.map_or(line.end(), |comment| comment.start)]
        .trim_end_matches([' ', '\t']);
    let head = if written.is_empty() {
        colon_end..colon_end
    } else {
        start..start + written.len()
    };
    Some(YamlEntry {
        key,
        lines: line.start..line.next,
        indent: line.indent(),
        colon_end,
        head,
        first_line_end: line.end(),
        end: line.end(),
    })
}

/// The key that opens `range`, and the offset after its colon.
pub(super) fn key_at(source: &str, range: Range<usize>) -> Option<(String, usize)> {
    let quoted = source[range.clone()].starts_with(['"', '\'']);
    let from = if quoted {
        quote_end(source, range.clone())
    } else {
        range.start
    };
    let ends_key = |at: &usize| {
        quoted
            || source[at + 1..range.end]
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
    };
    let colon = source[from..range.end]
        .match_indices(':')
        .map(|(offset, _)| from + offset)
        .find(ends_key)?;
    let key = match yaml::to_json(yaml::parse(&source[range.start..colon]).ok()?) {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    Some((key, colon + 1))
}

/// The offset after the quote that closes the one at the start of `range`.
fn quote_end(source: &str, range: Range<usize>) -> usize {
    let bytes = &source.as_bytes()[..range.end];
    let quote = bytes[range.start];
    let mut at = range.start + 1;
    while let Some(&byte) = bytes.get(at) {
        let is_escape = if quote == b'"' {
            byte == b'\\'
        } else {
            bytes[at..].starts_with(b"''")
        };
        if !is_escape && byte == quote {
            return at + 1;
        }
        at += 1 + usize::from(is_escape);
    }
    range.end
}

/// Quoted strings and comments as one token each, and every other visible character by itself.
pub(super) fn tokens(source: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut at = range.start;
    let mut starts_value = true;
    std::iter::from_fn(move || {
        let rest = source[at..range.end].trim_start_matches([' ', '\t', '\r', '\n']);
        let start = range.end - rest.len();
        let first = rest.chars().next()?;
        starts_value |= source[at..start].contains('\n');
        let end = match first {
            '"' | '\'' if starts_value => quote_end(source, start..range.end),
            '#' if start > at || start == range.start => {
                start + rest.find(['\r', '\n']).unwrap_or(rest.len())
            }
            _ => start + first.len_utf8(),
        };
        starts_value = matches!(first, ':' | ',' | '[' | '{') || (first == '-' && starts_value);
        at = end;
        Some(start..end)
    })
}

/// The strings in quotes that begin with a bracket, quotes included.
pub(super) fn quoted_scalars(source: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut next = range.start;
    // Each line starts afresh, so that a stray quote in a block of text hides nothing below it.
    for line in lines_in(source, range.clone()) {
        for token in tokens(source, next.clamp(line.start, line.end())..line.end()) {
            let written = &source[token.clone()];
            if written.starts_with("\"[") || written.starts_with("'[") {
                next = quote_end(source, token.start..range.end);
                if source[token.start + 1..next].ends_with(&written[..1]) {
                    found.push(token.start..next);
                }
            }
        }
    }
    found
}

/// The whole lines of each `- item` in `range`, without the comment lines between them.
pub(super) fn block_items(source: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut items: Vec<Range<usize>> = Vec::new();
    let mut indent = None;
    for line in lines_in(source, range).filter(is_content) {
        if is_item(&line) && *indent.get_or_insert(line.indent()) == line.indent() {
            items.push(line.start..line.next);
        } else if let Some(item) = items.last_mut() {
            item.end = line.next;
        } else {
            break;
        }
    }
    items
}
