//! What closes a section: the rules, comments and definitions below its last line of text.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::blocks::{self, OPTIONS, without_deep_nesting};
use super::lines::LineIndex;
use super::{inline, plugins};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CloserKind {
    Rule,
    Comment,
    /// Of a footnote or of a link's address.
    Definition,
}

#[derive(Clone, Debug)]
pub(super) struct Closer {
    pub kind: CloserKind,
    /// From the start of a line, without the last line ending.
    pub range: Range<usize>,
}

/// The closers at the end of `text[body]`, in order.
pub(super) fn closers(text: &str, body: Range<usize>) -> Vec<Closer> {
    let (offset, text) = (body.start, &text[body]);
    let lines = LineIndex::new(text);
    let layout = blocks::layout(text, 0, &lines);
    let comments = inline::scan(text, 0, &layout, &lines).comments;
    let mut blocks = top_level_blocks(text);
    let mut found = Vec::new();
    let mut end = text.trim_end().len();
    while end > 0 {
        blocks.truncate(blocks.partition_point(|(_, block)| block.start < end));
        let line = lines.bounds(end - 1).start;
        let is_comment = |line: &str| {
            let inside = line
                .strip_prefix("%%")
                .and_then(|rest| rest.strip_suffix("%%"));
            inside.is_some_and(|inside| !inside.contains("%%"))
        };
        let (kind, start) = match (comments.around(end - 1), blocks.last()) {
            (Some(comment), _) if comment.start == lines.bounds(comment.start).start => {
                (CloserKind::Comment, comment.start)
            }
            (Some(_), _) => break,
            _ if is_comment(&text[line..end]) && !layout.verbatim.contains(line) => {
                (CloserKind::Comment, line)
            }
            (_, Some((kind, block))) if block.end >= end => match kind {
                Some(kind) => (*kind, lines.bounds(block.start).start),
                None => break,
            },
            // The parser reports every line but those that define a link.
            _ => (CloserKind::Definition, line),
        };
        if kind == CloserKind::Comment
            && plugins::marks_text_above(&text[start..end], &text[..start])
        {
            break;
        }
        found.push(Closer {
            kind,
            range: offset + start..offset + end,
        });
        end = text[..start].trim_end().len();
    }
    found.reverse();
    found
}

fn top_level_blocks(text: &str) -> Vec<(Option<CloserKind>, Range<usize>)> {
    let mut blocks: Vec<(_, Range<usize>)> = Vec::new();
    for (event, range) in Parser::new_ext(&without_deep_nesting(text), OPTIONS).into_offset_iter() {
        if blocks
            .last()
            .is_some_and(|(_, last)| range.start < last.end)
        {
            continue;
        }
        let written = text[range.clone()].trim();
        let kind = match event {
            Event::Rule => Some(CloserKind::Rule),
            Event::Start(Tag::FootnoteDefinition(_)) => Some(CloserKind::Definition),
            Event::Start(Tag::HtmlBlock) if written.starts_with("<!--") => {
                let after = written.split_once("-->").map_or("", |(_, after)| after);
                after.is_empty().then_some(CloserKind::Comment)
            }
            _ => None,
        };
        blocks.push((kind, range));
    }
    blocks
}
