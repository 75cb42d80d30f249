//! Applies a patch's hunks to one note. A hunk must fit in exactly one place.

use std::cell::OnceCell;
use std::ops::Range;

use super::edit::{check_frontmatter, splice};
use super::error::EditError;
use super::lines::{Line, LineIndex, line_ending, lines_in, text_start};
use super::locate::{MAX_CANDIDATES, NormalisedLines, Quotation, Tolerance, describe};
use super::parse::{Parsed, parse};

/// One run of changed lines in a patch, with what locates it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// The lines after `@@`. Each narrows the search to what follows it; a heading, to its section.
    pub(crate) anchors: Vec<&'a str>,
    pub(crate) lines: Vec<HunkLine<'a>>,
    /// Whether it must end where the note does.
    pub(crate) at_end: bool,
}

/// A line of a hunk, by its leading space, `-` or `+`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HunkLine<'a> {
    Context(&'a str),
    Remove(&'a str),
    Add(&'a str),
}

/// Hunks are numbered from 1.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HunkError {
    #[error(
        "hunk {hunk} does not fit: the lines from \"{first:.60}\" were not found; read the note and copy them exactly"
    )]
    NotFound { hunk: usize, first: String },
    #[error("hunk {hunk} fits in more than one place ({}); add context lines, or `@@ ## Heading`", .candidates.join("; "))]
    Ambiguous {
        hunk: usize,
        candidates: Vec<String>,
    },
    #[error("hunk {0} changes lines that another hunk changes; join the two")]
    Overlaps(usize),
    #[error(transparent)]
    Edit(#[from] EditError),
}

impl<'a> Hunk<'a> {
    pub(super) fn changes(&self) -> bool {
        self.lines
            .iter()
            .any(|line| !matches!(line, HunkLine::Context(_)))
    }

    fn old_lines(&self) -> Vec<&'a str> {
        let old = |line: &HunkLine<'a>| match *line {
            HunkLine::Context(text) | HunkLine::Remove(text) => Some(text),
            HunkLine::Add(_) => None,
        };
        self.lines.iter().filter_map(old).collect()
    }
}

struct PatchedNote<'a> {
    text: &'a str,
    lines: Vec<Line<'a>>,
    haystacks: [OnceCell<NormalisedLines>; Tolerance::ALL.len()],
    outline: OnceCell<(Parsed, LineIndex)>,
}

/// Context lines keep their own bytes, however loosely they matched.
pub fn apply_hunks(text: &str, hunks: &[Hunk]) -> Result<String, HunkError> {
    let ending = line_ending(text);
    let start = text_start(text);
    // With every line closed, the last needs no special care. The ending comes off again below.
    let is_unclosed = text.len() > start && !text.ends_with('\n');
    let last_ending = if text.ends_with('\r') { "\r\n" } else { ending };
    let closed = format!("{text}{}", if is_unclosed { last_ending } else { "" });
    let note = PatchedNote {
        text: &closed,
        lines: lines_in(&closed, start..closed.len()).collect(),
        haystacks: Default::default(),
        outline: OnceCell::new(),
    };

    let mut edits = Vec::new();
    let mut changed: Vec<Range<usize>> = Vec::new();
    let mut cursor = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let mut at = note.place(hunk, number, cursor)?;
        let first = at;
        let quotation = Quotation::new(&hunk.old_lines(), &note.lines[first..]);
        let mut span: Option<Range<usize>> = None;
        for line in &hunk.lines {
            let offset = note.lines.get(at).map_or(closed.len(), |line| line.start);
            let (range, new) = match line {
                HunkLine::Context(_) => {
                    at += 1;
                    continue;
                }
                HunkLine::Add(added) => {
                    let added = quotation.respell(added, (at - first).saturating_sub(1));
                    // In a note of mixed endings, it ends as the line that it replaces or follows.
                    let above = note.lines.get(at.saturating_sub(1));
                    let ending = above.map_or(ending, |line| line_ending(&closed[line.start..]));
                    (offset..offset, added + ending)
                }
                HunkLine::Remove(_) => {
                    at += 1;
                    (offset..note.lines[at - 1].next, String::new())
                }
            };
            span = Some(span.map_or(range.start, |span| span.start)..range.end);
            edits.push((range, new));
        }
        if let Some(span) = span {
            if changed
                .iter()
                .any(|other| other.start < span.end && span.start < other.end)
            {
                return Err(HunkError::Overlaps(number));
            }
            changed.push(span);
        }
        cursor = at;
    }
    // An insertion goes before a removal that starts at the same place.
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut edited = splice(&closed, edits);
    if is_unclosed && edited.ends_with('\n') {
        edited.truncate(edited.len() - if edited.ends_with("\r\n") { 2 } else { 1 });
    }
    check_frontmatter(text, &edited)?;
    Ok(edited)
}

impl PatchedNote<'_> {
    /// The index of the line at which the hunk begins.
    fn place(&self, hunk: &Hunk, number: usize, cursor: usize) -> Result<usize, HunkError> {
        let mut scope = 0..self.lines.len();
        let mut anchored = None;
        for anchor in &hunk.anchors {
            let found = match self.only(&[anchor], scope.clone(), cursor, number) {
                Err(missing @ HunkError::NotFound { .. }) => {
                    self.heading_titled(anchor, &scope).ok_or(missing)?
                }
                found => found?,
            };
            scope = found..self.section_end(found).unwrap_or(scope.end);
            anchored = Some(found);
        }
        let old = hunk.old_lines();
        if old.is_empty() {
            return Ok(anchored
                .filter(|_| !hunk.at_end)
                .map_or(self.lines.len(), |anchor| anchor + 1));
        }
        if hunk.at_end {
            let filled = self
                .lines
                .iter()
                .rposition(|line| !line.text.trim().is_empty())
                .map_or(0, |last| last + 1);
            scope = filled.saturating_sub(old.len())..self.lines.len();
        }
        self.only(&old, scope, cursor, number)
    }

    /// The one line in `scope` at which `wanted` begins, at the strictest tolerance that finds any.
    /// Hunks come in order, so places before `cursor` count only when there is none after it.
    fn only(
        &self,
        wanted: &[&str],
        scope: Range<usize>,
        cursor: usize,
        hunk: usize,
    ) -> Result<usize, HunkError> {
        for (tolerance, haystack) in Tolerance::ALL.into_iter().zip(&self.haystacks) {
            let haystack = haystack.get_or_init(|| NormalisedLines::new(&self.lines, tolerance));
            for first in [scope.start.max(cursor), scope.start] {
                let found: Vec<usize> = haystack
                    .find(wanted, first)
                    .take_while(|&at| at < scope.end)
                    .take(MAX_CANDIDATES)
                    .collect();
                match found.as_slice() {
                    [] => {}
                    [only] => return Ok(*only),
                    several => {
                        let candidates = several
                            .iter()
                            .map(|&at| describe(at + 1, self.lines[at].text))
                            .collect();
                        return Err(HunkError::Ambiguous { hunk, candidates });
                    }
                }
            }
        }
        let first = wanted
            .iter()
            .find(|line| !line.trim().is_empty())
            .copied()
            .unwrap_or_default();
        Err(HunkError::NotFound {
            hunk,
            first: first.to_owned(),
        })
    }

    fn outline(&self) -> &(Parsed, LineIndex) {
        self.outline
            .get_or_init(|| (parse(self.text), LineIndex::new(self.text)))
    }

    /// An anchor may give a heading without its `#` marks.
    fn heading_titled(&self, title: &str, scope: &Range<usize>) -> Option<usize> {
        let headings = self
            .outline()
            .0
            .headings
            .iter()
            .filter(|heading| heading.text == title);
        let mut lines = headings
            .map(|heading| heading.line - 1)
            .filter(|line| scope.contains(line));
        lines.next().filter(|_| lines.next().is_none())
    }

    /// The line after the section, if `line` is a heading.
    fn section_end(&self, line: usize) -> Option<usize> {
        let (parsed, index) = self.outline();
        let heading = parsed
            .headings
            .binary_search_by_key(&(line + 1), |heading| heading.line)
            .ok()?;
        Some(index.line(parsed.section_range(heading, self.text.len()).end) - 1)
    }
}
