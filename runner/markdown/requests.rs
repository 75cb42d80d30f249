//! Requests that the owner types into a note, as lines that start with `@agent`, and the answers below them.
//!
//! A request is open until a callout follows it. Nothing in a quote is one, so no answer can ask anything.

use super::edit::splice;
use super::error::EditError;
use super::frontmatter::frontmatter;
use super::lines::{Line, LineIndex, line_ending, lines_in, text_start, with_line_ending};
use super::{blocks, inline};

const MARK: &str = "@agent";
const CALLOUT: &str = "> [!answer]";

/// What follows the mark in each open request, in order.
pub fn open_requests(text: &str) -> Vec<&str> {
    open_lines(text)
        .into_iter()
        .map(|(_, asked)| asked)
        .collect()
}

/// `text` with `answer` below the first open request that reads `request`.
pub(crate) fn answer_request(text: &str, request: &str, answer: &str) -> Result<String, EditError> {
    let found = open_lines(text)
        .into_iter()
        .find(|(_, asked)| *asked == request);
    let (line, _) = found.ok_or(EditError::NoMatch)?;
    // Within a list item, the answer stands where the item's text starts.
    let marker = &line.text[..line.text.find(['@', '[']).unwrap_or(0)];
    let indent = marker.replace(|c: char| !c.is_whitespace(), " ");
    let mut callout = format!("\n{indent}{CALLOUT}");
    for line in answer.trim().lines() {
        callout += format!("\n{indent}> {line}").trim_end();
    }
    // Text right below a quote would become part of it.
    let next = text[line.next..].lines().next().unwrap_or_default().trim();
    if !next.is_empty() && !next.starts_with("- ") {
        callout.push('\n');
    }
    let callout = with_line_ending(&callout, line_ending(text));
    Ok(splice(text, vec![(line.end()..line.end(), callout)]))
}

/// Whether the mark starts `rest`, with nothing but a list's signs in the `before` of its line.
pub(super) fn is_mark(before: &str, rest: &str) -> bool {
    let is_sign = |c: char| c.is_ascii_digit() || " \t-*+.)[]".contains(c);
    let opens_line = || {
        matches!(
            before.trim_end_matches(is_sign).chars().next_back(),
            None | Some('\n')
        )
    };
    (rest.get(..MARK.len())).is_some_and(|word| word.eq_ignore_ascii_case(MARK)) && opens_line()
}

fn asked_in(line: &str) -> Option<&str> {
    let (before, rest) = line.split_at(line.find('@')?);
    let is_item = before.is_empty()
        || (before.ends_with([' ', '\t']) && !before.replace("[ ]", "").contains('['));
    if !is_item || !is_mark(before, rest) {
        return None;
    }
    let asked =
        rest[MARK.len()..].strip_prefix(|c: char| c.is_whitespace() || ":,：，".contains(c))?;
    Some(asked.trim()).filter(|asked| !asked.is_empty())
}

fn open_lines(text: &str) -> Vec<(Line<'_>, &str)> {
    let body_start = frontmatter(text).map_or_else(|| text_start(text), |block| block.range.end);
    let is_open = |line: &Line| {
        let next = text[line.next..].trim_start();
        !(next.get(..CALLOUT.len())).is_some_and(|start| start.eq_ignore_ascii_case(CALLOUT))
    };
    let mut open: Vec<_> = lines_in(text, body_start..text.len())
        .filter_map(|line| Some((line, asked_in(line.text)?)))
        .filter(|(line, _)| is_open(line))
        .collect();
    if !open.is_empty() {
        let index = LineIndex::new(text);
        let layout = blocks::layout(text, body_start, &index);
        let comments = inline::scan(text, body_start, &layout, &index).comments;
        open.retain(|(line, _)| {
            let mark = line.start + line.text.find('@').unwrap_or(0);
            !layout.verbatim.contains(mark) && !comments.contains(mark)
        });
    }
    open
}
