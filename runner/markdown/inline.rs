//! Obsidian's additions to inline markdown: wikilinks, tags and `%%` comments.

use super::blocks::{Layout, Spans};
use super::lines::LineIndex;
use super::link::Link;
use super::parse::Tag;

#[derive(Debug, Default)]
pub(super) struct InlineFinds {
    pub wikilinks: Vec<Link>,
    pub tags: Vec<Tag>,
    /// Comments of several lines. They hide tasks and headings, but not links or tags.
    pub comments: Spans,
}

fn is_tag_char(next: char) -> bool {
    match next {
        '_' | '-' | '/' => true,
        '\u{2000}'..='\u{206f}' | '\u{2e00}'..='\u{2e7f}' => false,
        _ if next.is_ascii() => next.is_ascii_alphanumeric(),
        _ => !next.is_whitespace(),
    }
}

/// Whether `name`, given without `#`, is a valid tag.
pub(crate) fn is_tag(name: &str) -> bool {
    name.chars().all(is_tag_char) && !name.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn scan(
    text: &str,
    body_start: usize,
    layout: &Layout,
    lines: &LineIndex,
) -> InlineFinds {
    let bytes = text.as_bytes();
    let mut found = InlineFinds::default();
    let mut open_comment = None;
    let mut token_end = body_start;
    let mut at = body_start;
    while let Some(gap) = memchr::memchr3(b'[', b'#', b'%', &bytes[at..]) {
        let start = at + gap;
        at = start + 1;
        if let Some(end) = layout.verbatim.end_of(start) {
            at = end;
        } else if is_escaped(bytes, start) {
        } else if bytes[start..].starts_with(b"[[") {
            let Some(end) = wikilink_end(bytes, start) else {
                continue;
            };
            let embed =
                start > token_end && bytes[start - 1] == b'!' && !is_escaped(bytes, start - 1);
            found
                .wikilinks
                .extend(Link::wiki(text, start - usize::from(embed)..end));
            (at, token_end) = (end, end);
        } else if bytes[start] == b'#' {
            let starts_word = start == token_end
                || text[..start].ends_with(char::is_whitespace)
                || is_escaped(bytes, start - 1)
                || layout.leading_hashes.binary_search(&start).is_ok();
            let name = text[at..]
                .split(|next| !is_tag_char(next))
                .next()
                .unwrap_or_default();
            if starts_word && is_tag(name) {
                at += name.len();
                token_end = at;
                found.tags.push(Tag {
                    name: name.to_owned(),
                    range: start..at,
                    line: lines.line(start),
                });
            }
        } else if bytes[start..].starts_with(b"%%") {
            at += 1;
            if let Some(opened) = open_comment.take() {
                found.comments.push(opened..at);
            } else if opens_block_comment(text, start, lines) {
                open_comment = Some(start);
            }
        }
    }
    if let Some(opened) = open_comment {
        found.comments.push(opened..text.len());
    }
    found
}

fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at]
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'\\')
        .count()
        % 2
        == 1
}

/// The offset after the `]]` that closes the `[[` at `start`. Another `[[` or a line break comes
/// first in text that is no link, so no byte is looked at twice.
fn wikilink_end(bytes: &[u8], start: usize) -> Option<usize> {
    for (offset, pair) in bytes[start + 1..].windows(2).enumerate() {
        match pair {
            b"]]" => return Some(start + offset + 3),
            b"[[" | [b'\n', _] => return None,
            _ => {}
        }
    }
    None
}

fn opens_block_comment(text: &str, start: usize, lines: &LineIndex) -> bool {
    let line = lines.bounds(start);
    text[line.start..start]
        .trim_end_matches([' ', '\t', '>', '\u{feff}'])
        .is_empty()
        && !text[start + 2..line.end].contains("%%")
}
