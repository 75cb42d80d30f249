//! Sections by heading, and adding text at either end of a section or a note.

use std::collections::HashSet;
use std::ops::Range;

use super::closers::{Closer, CloserKind, closers};
use super::edit::{check_frontmatter, splice};
use super::error::EditError;
use super::heading::{find_heading, level_and_title, without_heading};
use super::lines::{line_ending, lines_in, with_line_ending};
use super::parse::parse;
use super::plugins;

/// The heading's line and everything under it. `heading` is `Title`, `## Title`, `Parent#Title`,
/// or `^id` for a block.
pub fn section(text: &str, heading: &str) -> Result<Range<usize>, EditError> {
    let parsed = parse(text);
    let id = heading.trim_start_matches('#').strip_prefix('^');
    match parsed
        .blocks
        .iter()
        .find(|block| id.is_some_and(|id| block.id.eq_ignore_ascii_case(id)))
    {
        Some(block) => Ok(block.range.clone()),
        None => Ok(parsed.section_range(find_heading(&parsed, heading)?, text.len())),
    }
}

/// What lies under a heading, or with no heading, all that follows the frontmatter.
pub(crate) fn section_body(text: &str, heading: Option<&str>) -> Result<Range<usize>, EditError> {
    let parsed = parse(text);
    let Some(heading) = heading else {
        return Ok(parsed.body_start..text.len());
    };
    let index = find_heading(&parsed, heading)?;
    let end = parsed.section_range(index, text.len()).end;
    Ok(parsed.headings[index].range.end.min(end)..end)
}

/// A section's body, parted into its text and what closes it.
pub(crate) struct SectionText {
    /// With the blank lines around it.
    pub range: Range<usize>,
    closers: Vec<Closer>,
}

impl SectionText {
    /// The rules, comments and definitions that follow the text, in order. A plugin's tail comes after them.
    pub(crate) fn closers(
        &self,
    ) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
        self.closers.iter().map(|closer| closer.range.clone())
    }
}

/// The part of [`section_body`] that text is added to, and that a replacement takes the place of.
pub(crate) fn section_text(text: &str, heading: Option<&str>) -> Result<SectionText, EditError> {
    let mut range = section_body(text, heading)?;
    if let Some(tail) = plugins::tail(text).filter(|tail| range.contains(&tail.start)) {
        range.end = tail.start;
    }
    range.start = plugins::after_lane_marker(text, range.clone());
    let closers = closers(text, range.clone());
    range.end = closers.first().map_or(range.end, |first| first.range.start);
    Ok(SectionText { range, closers })
}

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Start,
    End,
    Instead,
}

/// Adds lines after the last line of text in a section or note, above whatever closes it. A missing
/// heading is added at the end.
pub fn append(text: &str, heading: Option<&str>, new: &str) -> Result<String, EditError> {
    place(text, heading, new, Placement::End)
}

/// Adds lines before the first line of text under a heading, or after the frontmatter.
pub fn prepend(text: &str, heading: Option<&str>, new: &str) -> Result<String, EditError> {
    place(text, heading, new, Placement::Start)
}

/// Replaces the text under a heading, or the whole body, keeping the blank lines around it and
/// whatever closes it.
pub fn replace_section(text: &str, heading: Option<&str>, new: &str) -> Result<String, EditError> {
    place(text, heading, new, Placement::Instead)
}

fn place(
    text: &str,
    heading: Option<&str>,
    new: &str,
    placement: Placement,
) -> Result<String, EditError> {
    let new = new.trim_end_matches(['\r', '\n']);
    if new.is_empty() && !matches!(placement, Placement::Instead) {
        return Ok(text.to_owned());
    }
    let mut new = heading.map_or(new, |heading| without_heading(new, heading));
    let section = match section_text(text, heading) {
        Err(EditError::NoHeading { heading, .. })
            if !heading.trim_start_matches('#').starts_with('^') =>
        {
            return add_section(text, &heading, new);
        }
        other => other?,
    };
    let mut body = section.range.clone();
    let brought = closers(new, 0..new.len());
    let is_rule = |closer: &&Closer| closer.kind == CloserKind::Rule;
    match placement {
        Placement::Start | Placement::End if new.is_empty() => return Ok(text.to_owned()),
        // Where each entry ends in a rule, the last one parts two entries.
        Placement::End if brought.last().filter(is_rule).is_some() => {
            let parting = section.closers.first().filter(is_rule);
            body.end = parting.map_or(body.end, |rule| rule.range.end);
        }
        Placement::Instead => {
            let staying: HashSet<&str> = section.closers().map(|range| &text[range]).collect();
            let repeated = brought.iter().rev();
            let repeated =
                repeated.take_while(|closer| staying.contains(&new[closer.range.clone()]));
            if let Some(first) = repeated.last() {
                new = new[..first.range.start].trim_end();
            }
        }
        Placement::Start | Placement::End => {}
    }
    let mut filled = lines_in(text, body.clone()).filter(|line| !line.text.trim().is_empty());
    let first = filled.next();
    let last = filled.last().or(first);
    let (range, mut lines) = match (first.zip(last), placement) {
        (Some((first, _)), Placement::Start) => (
            first.start..first.start,
            format!("{new}{}", gap(new, first.text)),
        ),
        (Some((_, last)), Placement::End) => (
            last.end()..last.end(),
            format!("{}{new}", gap(last.text, new)),
        ),
        (Some((first, last)), Placement::Instead) => (first.start..last.end(), new.to_owned()),
        (None, _) if new.is_empty() => return Ok(text.to_owned()),
        (None, _) => {
            let before = text[..body.start].trim_start_matches('\u{feff}');
            let on_new_line = before.is_empty() || before.ends_with('\n');
            (
                body.start..body.start,
                if on_new_line {
                    format!("{new}\n")
                } else {
                    format!("\n{new}")
                },
            )
        }
    };
    // Right below other text, a rule would make it a heading, and a definition would be part of it.
    let below = last.map_or(body.start, |last| last.next);
    let is_closed_at_once = section
        .closers()
        .next()
        .is_some_and(|first| first.start == below);
    let ends_alike = last.is_some_and(|last| {
        placement == Placement::Start
            || kind(last.text) == kind(new.lines().next_back().unwrap_or_default())
    });
    if is_closed_at_once && !ends_alike && !new.is_empty() {
        lines.push('\n');
    }
    let edited = splice(
        text,
        vec![(range, with_line_ending(&lines, line_ending(text)))],
    );
    check_frontmatter(text, &edited)?;
    Ok(edited)
}

/// Adds a heading that is missing, under its parent if it was given as `Parent#Title`.
pub(super) fn add_section(text: &str, heading: &str, new: &str) -> Result<String, EditError> {
    let (level, title) = level_and_title(heading);
    let parsed = parse(text);
    let under = title
        .rsplit_once('#')
        .and_then(|(parent, title)| Some((parent, find_heading(&parsed, parent).ok()?, title)));
    let (parent, level, title) = match under {
        Some((parent, index, title)) if !title.trim().is_empty() => (
            Some(parent),
            usize::from(parsed.headings[index].level) + 1,
            title,
        ),
        _ => (None, level.unwrap_or(2), title),
    };
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    append(
        text,
        parent,
        &format!("{} {title}\n{new}", "#".repeat(level.min(6))),
    )
}

#[derive(PartialEq)]
enum LineKind {
    Blank,
    Heading,
    Item,
    Row,
    Quote,
    Rule,
    Indented,
    Text,
}

fn kind(line: &str) -> LineKind {
    let trimmed = line.trim_start();
    let after_number = trimmed.trim_start_matches(|next: char| next.is_ascii_digit());
    let markers: &[&str] = if after_number.len() < trimmed.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "+ "]
    };
    match trimmed.chars().next() {
        None => LineKind::Blank,
        _ if markers
            .iter()
            .any(|marker| after_number.starts_with(marker)) =>
        {
            LineKind::Item
        }
        Some('#') if trimmed.trim_start_matches('#').starts_with(' ') => LineKind::Heading,
        Some('|') => LineKind::Row,
        Some('>') => LineKind::Quote,
        Some('-' | '=') if trimmed.trim_end().trim_matches(['-', '=']).is_empty() => LineKind::Rule,
        _ if trimmed.len() < line.len() => LineKind::Indented,
        _ => LineKind::Text,
    }
}

/// A line break, or a blank line where markdown would otherwise run two different blocks together.
fn gap(upper: &str, lower: &str) -> &'static str {
    let lower = lower.lines().next().unwrap_or_default();
    let upper = upper.lines().next_back().unwrap_or_default();
    match (kind(upper), kind(lower)) {
        (LineKind::Blank, _) | (_, LineKind::Blank) => "\n",
        (LineKind::Item | LineKind::Indented, LineKind::Item) => "\n",
        _ if must_end_its_block(upper) => "\n\n",
        (_, LineKind::Heading | LineKind::Rule) => "\n\n",
        (LineKind::Quote, LineKind::Quote) if lower.contains("[!") => "\n\n",
        (LineKind::Heading, _) | (LineKind::Text, LineKind::Item) | (_, LineKind::Indented) => "\n",
        (above, below) if above == below => "\n",
        _ => "\n\n",
    }
}

/// A `^id` counts only at the end of its block, and a footnote or HTML takes in the line below it.
fn must_end_its_block(line: &str) -> bool {
    let line = line.trim_end();
    let before_id = line.trim_end_matches(|next: char| next.is_ascii_alphanumeric() || next == '-');
    (before_id.len() < line.len() && before_id.ends_with('^'))
        || (line.starts_with("[^") && line.contains("]:"))
        || (line.starts_with('<') && line.ends_with('>'))
}
