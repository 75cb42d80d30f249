//! Replaces one unambiguous piece of a note, and keeps its frontmatter valid.

use std::ops::Range;

use super::error::EditError;
use super::frontmatter::{Frontmatter, frontmatter};
use super::lines::{Line, LineIndex, line_ending, lines_in, text_start, with_line_ending};
use super::locate::{MAX_CANDIDATES, NormalisedLines, Quotation, Tolerance, describe, occurrences};
use super::section::section;

/// One piece of text to replace.
#[derive(Debug, Clone, Copy, Default)]
pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Look only in this section.
    pub heading: Option<&'a str>,
    /// Among several matches, take the one that begins on this line.
    pub line: Option<usize>,
}

/// `text` with each range replaced. A range that overlaps an earlier one is skipped.
pub(crate) fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, new) in edits {
        if range.start >= copied {
            result.push_str(&text[copied..range.start]);
            result.push_str(&new);
            copied = range.end;
        }
    }
    result + &text[copied..]
}

/// Replaces the one place that matches: exact text if there is any, else whole lines that differ
/// only in spacing or typography. Line endings in `old` and `new` follow the note's.
pub fn replace_unique(text: &str, replacement: &Replacement) -> Result<String, EditError> {
    let old = with_line_ending(replacement.old.trim_start_matches('\u{feff}'), "\n");
    if old.is_empty() {
        return Err(EditError::EmptyMatch);
    }
    let scope = match replacement.heading {
        Some(heading) => section(text, heading)?,
        None => text_start(text)..text.len(),
    };
    let lines: Vec<Line> = lines_in(text, scope).collect();
    let index = LineIndex::new(text);
    let mut matches = matches_from(&lines, &old);
    if matches.len() > 1
        && let Some(wanted) = replacement.line
    {
        let first = lines.partition_point(|line| index.line(line.start) < wanted);
        let mut on_line = matches_from(&lines[first..], &old);
        on_line.retain(|range| index.line(range.start) == wanted);
        if !on_line.is_empty() {
            matches = on_line;
        }
    }
    let range = match matches.as_slice() {
        [] => return Err(EditError::NoMatch),
        [only] => only.clone(),
        several => {
            let show = |range: &Range<usize>| {
                describe(index.line(range.start), &text[index.bounds(range.start)])
            };
            return Err(EditError::AmbiguousMatch {
                candidates: several.iter().map(show).collect(),
            });
        }
    };
    let mut new = replacement.new.trim_start_matches('\u{feff}');
    if old.ends_with('\n') && !text[..range.end].ends_with('\n') {
        // The quoted last line has no line ending in the note.
        new = new.trim_end_matches(['\r', '\n']);
    }
    let mut new = with_line_ending(new, "\n");
    if text[range.clone()].replace("\r\n", "\n") != old {
        let found: Vec<Line> = lines_in(text, range.clone()).collect();
        let quotation = Quotation::new(&old.lines().collect::<Vec<_>>(), &found);
        let respell = |(near, line)| match line {
            "" => String::new(),
            _ => quotation.respell(line, near),
        };
        let respelled: Vec<String> = new.split('\n').enumerate().map(respell).collect();
        new = respelled.join("\n");
    }
    let from_line = &text[index.bounds(range.start).start..];
    let ending = line_ending(if from_line.contains('\n') {
        from_line
    } else {
        text
    });
    let edited = splice(text, vec![(range, with_line_ending(&new, ending))]);
    check_frontmatter(text, &edited)?;
    Ok(edited)
}

/// The first few matches at the strictest tolerance that gives any.
fn matches_from(lines: &[Line], old: &str) -> Vec<Range<usize>> {
    let exact = exact_matches(lines, old);
    if !exact.is_empty() || old.trim().is_empty() {
        return exact;
    }
    let wanted: Vec<&str> = old.lines().collect();
    let range_at = |first: usize| {
        let last = &lines[first + wanted.len() - 1];
        lines[first].start..if old.ends_with('\n') {
            last.next
        } else {
            last.end()
        }
    };
    let loosely = |tolerance| {
        NormalisedLines::new(lines, tolerance)
            .find(&wanted, 0)
            .take(MAX_CANDIDATES)
            .map(range_at)
            .collect()
    };
    Tolerance::ALL
        .into_iter()
        .map(loosely)
        .find(|found: &Vec<_>| !found.is_empty())
        .unwrap_or_default()
}

/// Searches a copy that has only `\n` endings, and maps the matches back.
fn exact_matches(lines: &[Line], old: &str) -> Vec<Range<usize>> {
    let mut unified = String::new();
    let mut starts = Vec::with_capacity(lines.len());
    for line in lines {
        starts.push(unified.len());
        unified.push_str(line.text);
        if line.next > line.end() {
            unified.push('\n');
        }
    }
    let original = |offset: usize| {
        let index = starts.partition_point(|&start| start <= offset) - 1;
        let (line, column) = (&lines[index], offset - starts[index]);
        if column > line.text.len() {
            line.next
        } else {
            line.start + column
        }
    };
    let found = occurrences(&unified, old.to_owned(), 0).take(MAX_CANDIDATES);
    found
        .map(|at| original(at)..original(at + old.len()))
        .collect()
}

/// Refuses a change that turns valid or absent frontmatter into invalid frontmatter. A note whose
/// frontmatter is already broken can still be edited, or it could never be repaired.
pub(crate) fn check_frontmatter(before: &str, after: &str) -> Result<(), EditError> {
    let old = frontmatter(before);
    if old
        .as_ref()
        .is_some_and(|block| block.properties(before).is_err())
    {
        return Ok(());
    }
    match (old, frontmatter(after)) {
        (Some(old), Some(new)) if swallows_body(before, &old, after, &new) => {
            Err(EditError::WouldUnfenceFrontmatter)
        }
        (_, Some(new)) => new
            .properties(after)
            .map(drop)
            .map_err(EditError::WouldBreakFrontmatter),
        // Taking the whole block out is fine; leaving its YAML behind as body text is not.
        (Some(old), None) if !old.yaml.is_empty() && after.contains(&before[old.yaml.clone()]) => {
            Err(EditError::WouldUnfenceFrontmatter)
        }
        (Some(_), None) if after[text_start(after)..].lines().next() == Some("---") => {
            Err(EditError::WouldUnfenceFrontmatter)
        }
        _ => Ok(()),
    }
}

/// Whether a rule in the body has become the closing fence. The headings and `key: value` lines
/// above it are valid YAML, and would vanish from the note's text.
fn swallows_body(before: &str, old: &Frontmatter, after: &str, new: &Frontmatter) -> bool {
    before[old.range.end..]
        .strip_suffix(&after[new.yaml.end..])
        .is_some_and(|above| !above.trim().is_empty() && after[new.yaml.clone()].ends_with(above))
}
