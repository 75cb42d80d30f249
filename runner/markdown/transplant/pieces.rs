//! What goes along with a line: its section, its list item with all below it, or its block.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::markdown::blocks::{OPTIONS, without_deep_nesting};
use crate::markdown::{EditError, LineIndex, Parsed, plugins};

/// Whole lines, counted from 0.
pub(super) struct Cutting {
    pub lines: Range<usize>,
    /// What stands before a list item's marker, and is taken off all its lines.
    pub margin: String,
    pub is_item: bool,
}

/// The definition of a footnote or of a link's address.
pub(super) struct Definition {
    /// In lower case. That of a footnote starts with `^`.
    pub label: String,
    pub lines: Range<usize>,
}

pub(super) struct Structure {
    /// Those that lie in no other, each with its level if it is a heading.
    blocks: Vec<(Range<usize>, Option<u8>)>,
    items: Vec<Cutting>,
    code: Vec<Range<usize>>,
    pub definitions: Vec<Definition>,
    /// The lines between the frontmatter and any plugin's tail.
    pub body: Range<usize>,
}

impl Structure {
    pub(super) fn of(text: &str, parsed: &Parsed) -> Self {
        let index = LineIndex::new(text);
        let (start, end) = (
            parsed.body_start,
            plugins::tail(text).map_or(text.len(), |it| it.start),
        );
        let body = without_deep_nesting(&text[start..end.max(start)]);
        let lines_of = |range: Range<usize>| {
            let written = body[range.clone()].trim_end();
            let first = start + range.start + written.len() - written.trim_start().len();
            index.line(first) - 1..index.line(start + range.start + written.len())
        };
        let parser = Parser::new_ext(&body, OPTIONS);
        let definition = |label: &str, range| Definition {
            label: label.to_lowercase(),
            lines: lines_of(range),
        };
        let links = parser.reference_definitions().iter();
        let mut structure = Self {
            blocks: Vec::new(),
            items: Vec::new(),
            code: Vec::new(),
            definitions: links
                .map(|(label, it)| definition(label, it.span.clone()))
                .collect(),
            body: if body.trim().is_empty() {
                0..0
            } else {
                lines_of(0..body.len())
            },
        };
        let mut reached = 0;
        for (event, range) in parser.into_offset_iter() {
            if range.start >= reached && !matches!(event, Event::End(_)) {
                reached = range.end;
                let lines = lines_of(range.clone());
                let heading =
                    (parsed.headings).binary_search_by_key(&(lines.start + 1), |it| it.line);
                let heading = heading
                    .ok()
                    .filter(|_| matches!(event, Event::Start(Tag::Heading { .. })));
                structure
                    .blocks
                    .push((lines, heading.map(|at| parsed.headings[at].level)));
            }
            match event {
                Event::Start(Tag::FootnoteDefinition(label)) => {
                    structure
                        .definitions
                        .push(definition(&format!("^{label}"), range));
                }
                Event::Start(Tag::CodeBlock(_)) => structure.code.push(lines_of(range)),
                Event::Start(Tag::Item) => {
                    // The parser counts the margins of the lines around an item to it.
                    let written = body[range.clone()].trim_end_matches(is_margin);
                    let marker =
                        range.start + written.len() - written.trim_start_matches(is_margin).len();
                    let margin = &body[body[..marker].rfind('\n').map_or(0, |at| at + 1)..marker];
                    structure
                        .items
                        .extend(margin.chars().all(is_margin).then(|| Cutting {
                            lines: lines_of(marker..range.start + written.len()),
                            margin: margin.to_owned(),
                            is_item: true,
                        }));
                }
                _ => {}
            }
        }
        structure
            .definitions
            .sort_by_key(|definition| definition.lines.start);
        structure
    }

    /// In order, and without those that lie in another. `numbers` count from 1.
    pub(super) fn pieces(
        &self,
        numbers: &[usize],
        lines: &[&str],
    ) -> Result<Vec<Cutting>, EditError> {
        let piece = |&number: &usize| {
            (self.piece(number.wrapping_sub(1), lines)).ok_or(EditError::NothingToMove(number))
        };
        let mut pieces = numbers.iter().map(piece).collect::<Result<Vec<_>, _>>()?;
        pieces.sort_by_key(|piece| (piece.lines.start, usize::MAX - piece.lines.end));
        pieces.dedup_by(|next, kept| next.lines.start < kept.lines.end);
        Ok(pieces)
    }

    fn piece(&self, line: usize, lines: &[&str]) -> Option<Cutting> {
        let above = &self.items[..self.items.partition_point(|item| item.lines.start <= line)];
        if let Some(item) = above.iter().rfind(|item| item.lines.contains(&line)) {
            return Some(Cutting {
                lines: item.lines.clone(),
                margin: item.margin.clone(),
                is_item: true,
            });
        }
        let is_id = |index: usize| {
            let written = self
                .blocks
                .get(index)
                .map(|(block, _)| lines[block.start].trim());
            written.is_some_and(|it| it.starts_with('^') && !it.contains(' '))
        };
        let found = self
            .blocks
            .iter()
            .position(|(block, _)| block.contains(&line))?;
        // An id on a line of its own belongs to the block above it.
        let first = found - usize::from(found > 0 && is_id(found));
        let last = match self.blocks[first].1 {
            Some(level) => {
                let below = self.blocks[first + 1..].iter();
                first
                    + below
                        .take_while(|(_, other)| other.is_none_or(|it| it > level))
                        .count()
            }
            None => first + usize::from(is_id(first + 1)),
        };
        Some(Cutting {
            lines: self.blocks[first].0.start..self.blocks[last].0.end,
            margin: String::new(),
            is_item: false,
        })
    }

    pub(super) fn is_code(&self, line: usize) -> bool {
        let block = self
            .code
            .get(self.code.partition_point(|block| block.end <= line));
        block.is_some_and(|block| block.contains(&line))
    }

    /// Whether this line, counted from 0, is the last of a list item.
    pub(super) fn ends_item(&self, line: usize) -> bool {
        (self.items.iter()).any(|item| item.lines.end == line + 1 && !item.margin.contains('>'))
    }
}

fn is_margin(next: char) -> bool {
    matches!(next, ' ' | '\t' | '\r' | '\n' | '>')
}

/// `line` without as many columns of indentation and quote marks as `margin` has.
pub(super) fn without_margin(line: &str, margin: &str) -> String {
    let advance = |column: usize, next| {
        if next == '\t' {
            column / 4 * 4 + 4
        } else {
            column + 1
        }
    };
    let width = margin.chars().fold(0, advance);
    let (mut quotes, mut column, mut rest) = (margin.matches('>').count(), 0, line);
    while column < width || quotes > 0 {
        match rest.chars().next() {
            Some('>') if quotes > 0 => quotes -= 1,
            Some(' ' | '\t') => {}
            _ => break,
        }
        column = advance(column, char::from(rest.as_bytes()[0]));
        rest = &rest[1..];
    }
    " ".repeat(column.saturating_sub(width)) + rest
}
