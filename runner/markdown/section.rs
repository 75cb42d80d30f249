//! Sections by heading, and adding text at either end of a section or a note.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::edit::{check_frontmatter, splice};
use super::error::EditError;
use super::lines::{line_ending, lines_in, with_line_ending};
use super::locate::{MAX_CANDIDATES, describe};
use super::parse::{Heading, Parsed, parse};

const MAX_LISTED_HEADINGS: usize = 30;

/// A heading as links compare it: in lower case, with most punctuation read as spaces.
pub fn heading_key(heading: &str) -> String {
    let lower: String = heading.nfc().flat_map(char::to_lowercase).collect();
    let is_gap =
        |next: char| next.is_whitespace() || (next.is_ascii_punctuation() && !"-_'".contains(next));
    lower
        .split(is_gap)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Splits `## Title` into its level and title.
fn level_and_title(wanted: &str) -> (Option<usize>, &str) {
    let wanted = wanted.trim();
    let title = wanted.trim_start_matches('#');
    let level = wanted.len() - title.len();
    (
        (level > 0 && title.starts_with(' ')).then_some(level),
        title.trim(),
    )
}

fn find_heading(parsed: &Parsed, wanted: &str) -> Result<usize, EditError> {
    let headings = &parsed.headings;
    let (level, title) = level_and_title(wanted);
    let select = |keep: &dyn Fn(&Heading) -> bool| {
        (0..headings.len())
            .filter(|&index| keep(&headings[index]))
            .collect::<Vec<_>>()
    };
    let key = heading_key(title);
    let mut found = select(&|heading| heading.text == title);
    if found.is_empty() && title.contains('#') {
        found = nested(
            headings,
            &title.split('#').map(heading_key).collect::<Vec<_>>(),
        );
    }
    if found.is_empty() && !key.is_empty() {
        found = select(&|heading| heading_key(&heading.text) == key);
    }
    let has_level = |index: &usize| Some(usize::from(headings[*index].level)) == level;
    if found.iter().any(has_level) {
        found.retain(has_level);
    }
    let heading = wanted.to_owned();
    match found.as_slice() {
        [only] => Ok(*only),
        [] => {
            let known = headings
                .iter()
                .take(MAX_LISTED_HEADINGS)
                .map(|known| known.text.clone())
                .collect();
            Err(EditError::NoHeading { heading, known })
        }
        several => {
            let show = |&index: &usize| describe(headings[index].line, &headings[index].text);
            Err(EditError::AmbiguousHeading {
                heading,
                candidates: several.iter().take(MAX_CANDIDATES).map(show).collect(),
            })
        }
    }
}

/// The headings named by the last key that lie under headings named by the others, in order.
fn nested(headings: &[Heading], keys: &[String]) -> Vec<usize> {
    let Some((last, outer)) = keys.split_last() else {
        return Vec::new();
    };
    let mut ancestors: Vec<(u8, String)> = Vec::new();
    let mut found = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        ancestors.retain(|(level, _)| *level < heading.level);
        let key = heading_key(&heading.text);
        let mut above = ancestors.iter();
        if key == *last
            && outer
                .iter()
                .all(|wanted| above.any(|(_, key)| key == wanted))
        {
            found.push(index);
        }
        ancestors.push((heading.level, key));
    }
    found
}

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
pub fn section_body(text: &str, heading: Option<&str>) -> Result<Range<usize>, EditError> {
    let parsed = parse(text);
    let Some(heading) = heading else {
        return Ok(parsed.body_start..text.len());
    };
    let index = find_heading(&parsed, heading)?;
    let end = parsed.section_range(index, text.len()).end;
    Ok(parsed.headings[index].range.end.min(end)..end)
}

#[derive(Clone, Copy)]
enum Placement {
    Start,
    End,
    Instead,
}

/// Adds lines after the last line of text in a section or note. A missing heading is added at the end.
pub fn append(text: &str, heading: Option<&str>, new: &str) -> Result<String, EditError> {
    place(text, heading, new, Placement::End)
}

/// Adds lines before the first line of text under a heading, or after the frontmatter.
pub fn prepend(text: &str, heading: Option<&str>, new: &str) -> Result<String, EditError> {
    place(text, heading, new, Placement::Start)
}

/// Replaces the text under a heading, or the whole body, keeping the blank lines around it.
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
    let body = match section_body(text, heading) {
        Err(EditError::NoHeading { heading, .. })
            if !heading.trim_start_matches('#').starts_with('^') =>
        {
            return add_section(text, &heading, new);
        }
        other => other?,
    };
    let mut filled = lines_in(text, body.clone()).filter(|line| !line.text.trim().is_empty());
    let first = filled.next();
    let (range, lines) = match (first.zip(filled.last().or(first)), placement) {
        (Some((first, _)), Placement::Start) => (
            first.start..first.start,
            format!("{new}{}", gap(new, first.text)),
        ),
        (Some((_, last)), Placement::End) => (
            last.end()..last.end(),
            format!("{}{new}", gap(last.text, new)),
        ),
        (Some((first, last)), Placement::Instead) => (first.start..last.end(), new.to_owned()),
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
    let edited = splice(
        text,
        vec![(range, with_line_ending(&lines, line_ending(text)))],
    );
    check_frontmatter(text, &edited)?;
    Ok(edited)
}

/// Adds a heading that is missing, under its parent if it was given as `Parent#Title`.
fn add_section(text: &str, heading: &str, new: &str) -> Result<String, EditError> {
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
