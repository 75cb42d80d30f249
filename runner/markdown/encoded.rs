//! Finds data that is written as text and that nobody can read: drawings, `data:` addresses, base64,
//! hex and PEM blocks.

use std::borrow::Cow;
use std::ops::Range;

use super::lines::{Line, lines_in};
use super::{plugins, splice};

/// No word, hash or id is this long.
pub const SHORTEST_BLOB: usize = 256;
/// Data that says what it is need not be as long.
const SHORTEST_LABELLED: usize = 64;
/// Encoders wrap at 60 characters or more, and a list of commits is narrower.
const NARROWEST_WRAP: usize = 60;
/// Sixteen bytes of hex, in groups of two.
const NARROWEST_DUMP: usize = 39;
/// Up to here an address is left whole, since it must work when it is followed.
const LONGEST_ADDRESS: usize = 2_000;

/// In order, and not overlapping. Data with no label counts from `shortest` bytes on.
pub fn encoded_data(text: &str, shortest: usize) -> Vec<Range<usize>> {
    let scenes = plugins::drawing_data(text).into_iter();
    let mut ranges: Vec<_> = scenes
        .map(|scene| scene.start..text[..scene.end].trim_end().len())
        .chain(data_addresses(text))
        .chain(armoured(text))
        .chain(wrapped(text, shortest))
        .chain(unbroken(text, shortest))
        .collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// `text` with each piece of [`encoded_data`] replaced by its `mark`.
pub fn without_encoded_data(
    text: &str,
    shortest: usize,
    mut mark: impl FnMut(Range<usize>) -> String,
) -> Cow<'_, str> {
    let ranges = encoded_data(text, shortest).into_iter();
    let marks: Vec<_> = ranges.map(|range| (range.clone(), mark(range))).collect();
    if marks.is_empty() {
        text.into()
    } else {
        splice(text, marks).into()
    }
}

/// What follows the comma in `data:image/png;base64,`.
fn data_addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    memchr::memmem::find_iter(text.as_bytes(), b"data:").filter_map(move |at| {
        let rest = &text[at + "data:".len()..];
        let is_of_type = |byte: u8| byte.is_ascii_alphanumeric() || b"/+-.;=".contains(&byte);
        let kind = &rest[..length_of(rest, is_of_type)];
        let data = rest[kind.len()..]
            .strip_prefix(',')
            .filter(|_| at >= searched)?;
        let length = if kind.ends_with(";base64") {
            length_of(data, |byte| is_base64(byte) || byte == b'%')
        } else if kind.contains('/') {
            length_of(data, |byte| {
                byte.is_ascii_graphic() && !b"\")\\".contains(&byte)
            })
        } else {
            0
        };
        let start = text.len() - data.len();
        searched = start + length;
        (length >= SHORTEST_LABELLED).then_some(start..searched)
    })
}

/// What lies between `-----BEGIN` and `-----END`, but for headers and a signed message's own words.
fn armoured(text: &str) -> Vec<Range<usize>> {
    let Some(first) = memchr::memmem::find(text.as_bytes(), b"-----BEGIN ") else {
        return Vec::new();
    };
    let (mut blocks, mut data) = (Vec::new(), None::<Range<usize>>);
    for line in lines_in(text, first..text.len()) {
        let content = content_of(&line);
        let written = &text[content.clone()];
        if written.starts_with("-----END ") {
            blocks.extend(data.take().filter(|data| data.len() >= SHORTEST_LABELLED));
        } else if !written.is_empty() && written.bytes().all(is_base64) {
            data = Some(data.map_or(content.start, |data| data.start)..content.end);
        } else {
            data = None;
        }
    }
    blocks
}

/// Lines that hold nothing but data, with the shorter one that ends them.
fn wrapped(text: &str, shortest: usize) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    // The block so far, and the width of its last line if data may follow right below.
    let mut open: Option<(Range<usize>, usize)> = None;
    for line in lines_in(text, 0..text.len()) {
        if open.is_none() && line.text.len() < NARROWEST_DUMP {
            continue;
        }
        let content = content_of(&line);
        let written = &text[content.clone()];
        let is_full =
            is_dump_line(written) || (written.len() >= NARROWEST_WRAP && is_blob(written));
        open = match open {
            _ if is_full => {
                let start = open.map_or(content.start, |(block, _)| block.start);
                let width = if written.ends_with('=') {
                    0
                } else {
                    written.len()
                };
                Some((start..content.end, width))
            }
            Some((block, _)) if written.is_empty() => Some((block, 0)),
            Some((block, width)) => {
                let is_last = written.len() < width && is_remainder(written);
                blocks.push(block.start..if is_last { content.end } else { block.end });
                None
            }
            None => None,
        };
    }
    blocks.extend(open.map(|(block, _)| block));
    blocks.retain(|block| block.len() >= shortest);
    blocks
}

/// Long runs of data within a line.
fn unbroken(text: &str, shortest: usize) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    for place in long_words(text.as_bytes(), shortest) {
        let (mut start, word) = (place.start, &text.as_bytes()[place]);
        if word.len() <= LONGEST_ADDRESS && memchr::memmem::find(word, b"://").is_some() {
            continue;
        }
        for run in word.split(|byte| !is_base64(*byte)) {
            let range = start..start + run.len();
            runs.extend(
                Some(range)
                    .filter(|range| range.len() >= shortest && is_blob(&text[range.clone()])),
            );
            start += run.len() + 1;
        }
    }
    runs
}

/// Skips ahead by nearly `shortest` bytes at a time, where the words are short.
fn long_words(text: &[u8], shortest: usize) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0_usize;
    std::iter::from_fn(move || {
        let last_blank = |window: &[u8]| window.iter().rposition(u8::is_ascii_whitespace);
        while let Some(blank) = last_blank(text.get(at..)?.get(..shortest)?) {
            at += blank + 1;
        }
        let letters = text[at..].iter().take_while(|it| !it.is_ascii_whitespace());
        let word = at..at + letters.count();
        at = word.end + 1;
        Some(word)
    })
}

/// The line without its indentation and quote marks.
fn content_of(line: &Line) -> Range<usize> {
    let content = line.text.trim_start_matches([' ', '\t', '>']);
    let start = line.start + line.text.len() - content.len();
    start..start + content.trim_end().len()
}

fn length_of(text: &str, holds: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| holds(byte)).count()
}

/// In either alphabet, which both include hex.
fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte)
}

/// Paths, slugs and rules have far more punctuation than data has, and a long scream has one letter.
fn is_blob(text: &str) -> bool {
    let signs = || text.bytes().filter(|byte| !byte.is_ascii_alphanumeric());
    let has_mixed_case = || text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    text.bytes().all(is_base64)
        && text.as_bytes().array_windows().any(|[a, b]| a != b)
        && signs().count() * if has_mixed_case() { 5 } else { 20 } <= text.len()
}

/// Sixteen or more bytes of hex, set apart by spaces or colons.
fn is_dump_line(line: &str) -> bool {
    line.len() >= NARROWEST_DUMP
        && (line.bytes()).all(|byte| byte.is_ascii_hexdigit() || matches!(byte, b' ' | b':'))
        && line
            .split([' ', ':'])
            .all(|group| matches!(group.len(), 0 | 2 | 4 | 8))
        && line.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether a short line can be the end of wrapped data, and is not just a word.
fn is_remainder(line: &str) -> bool {
    let is_word = line.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    line.bytes().all(is_base64)
        && line.len().is_multiple_of(2)
        && !is_word
        && !line.starts_with(['-', '='])
}
