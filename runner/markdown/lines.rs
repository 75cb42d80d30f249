//! Lines and line endings, by byte offset.

use std::ops::Range;

pub(super) const BOM: &str = "\u{feff}";

/// The offset at which text begins, after any byte order mark.
pub(super) fn text_start(text: &str) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

/// The ending of the first line, which new lines copy.
pub(crate) fn line_ending(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// `text` with every line ending turned into `ending`.
pub(crate) fn with_line_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

/// One line of a text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Line<'a> {
    pub start: usize,
    /// Without its ending.
    pub text: &'a str,
    /// Where the following line starts.
    pub next: usize,
}

impl Line<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start_matches(' ').len()
    }
}

/// The lines of `text[range]`, with offsets into `text`.
pub(super) fn lines_in(text: &str, range: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut next = range.start;
    std::iter::from_fn(move || {
        let (start, rest) = (next, &text[next..range.end]);
        let length = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1);
        let whole = Some(&rest[..length]).filter(|whole| !whole.is_empty())?;
        next += length;
        let text = whole
            .strip_suffix('\n')
            .map_or(whole, |line| line.strip_suffix('\r').unwrap_or(line));
        Some(Line { start, text, next })
    })
}

/// Turns byte offsets into line numbers.
#[derive(Debug)]
pub struct LineIndex {
    breaks: Vec<usize>,
    length: usize,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        Self {
            breaks: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
            length: text.len(),
        }
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.breaks.partition_point(|&at| at < offset) + 1
    }

    /// The line that holds `offset`, up to its `\n`.
    pub(crate) fn bounds(&self, offset: usize) -> Range<usize> {
        let index = self.line(offset) - 1;
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| self.breaks[previous] + 1);
        start..self.breaks.get(index).copied().unwrap_or(self.length)
    }
}
