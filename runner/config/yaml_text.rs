//! What YAML's parser does not tell: where a key stands, and where it would misread a value.

use serde_yaml::Value;

use super::Problem;
use super::spelling::fold;
use crate::markdown::{wikilink_inside, yaml};

/// How much of a line a key's value takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Ordinary YAML, in which a `#` after the value starts a comment.
    Yaml,
    /// Paths and rules, in which a `#` may be meant.
    Names,
    /// A search, in which brackets and quotes are meant too.
    Query,
}

pub(crate) fn parse(text: &str) -> Result<Value, Problem> {
    yaml::parse(text).map_err(|error| {
        Problem::new(
            error.line,
            format!("this is not valid YAML ({})", error.message),
            if text.len() > yaml::MAX_BYTES {
                "Shorten it"
            } else {
                "Indent with spaces, and put straight quotes round a value that holds `:` or `#`"
            },
        )
    })
}

/// Quotes the values that YAML would refuse or misread, line for line, so that they work as
/// meant. A value that YAML takes for a comment is refused instead: Obsidian's property editor
/// would drop it at the next edit.
pub(crate) fn mend(
    text: &str,
    shape_of: impl Fn(&str) -> Option<Shape>,
) -> Result<String, Vec<Problem>> {
    if let Some(problem) = bare_carriage_return(text) {
        return Err(vec![problem]);
    }
    // Text copied from a web page or typed on a phone has these where YAML needs a space.
    let text = text.replace(":\u{a0}", ": ");
    let lines: Vec<_> = text.lines().collect();
    let margin = lines
        .get(first_content_line(&text) - 1)
        .map_or(0, |line| indent(line));
    let mut mended = String::with_capacity(text.len());
    let mut problems = Vec::new();
    let mut current = None;
    for (index, line) in lines.iter().enumerate() {
        let (depth, content) = (indent(line), line.trim_start());
        let item = content
            .strip_prefix("- ")
            .filter(|item| !item.trim_start().starts_with("- "));
        let parts = match (item, content.split_once(':')) {
            _ if content.starts_with('#') => None,
            (Some(value), _) => Some(("-".to_owned(), value.trim())),
            (None, Some((key, value))) if depth == margin => {
                // YAML would take such a key for an anchor or a tag, and drop it.
                let is_marked = key.starts_with(['&', '!']);
                current = shape_of(key).or(is_marked.then_some(Shape::Yaml));
                let key = if is_marked {
                    quoted(key)
                } else {
                    key.to_owned()
                };
                Some((format!("{key}:"), value.trim()))
            }
            (None, Some((key, value))) if value.trim().starts_with(['#', '&', '!']) => {
                Some((format!("{key}:"), value.trim()))
            }
            _ => None,
        };
        mended.push_str(&line[..line.len() - content.len()].replace('\u{a0}', " "));
        let Some(((head, value), shape)) = parts.zip(current) else {
            mended.push_str(content);
            mended.push('\n');
            continue;
        };
        if value.starts_with(['|', '>']) {
            current = None;
        }
        if loses_to_comment(value, shape) {
            problems.push(Problem::new(
                index + 1,
                "YAML and Obsidian read everything from `#` on as a comment",
                format!("Write `{head} {}`", quoted(value)),
            ));
        }
        let goes_on = lines.get(index + 1).is_some_and(|next| {
            indent(next) > depth && !next.trim().is_empty() && !next.trim_start().starts_with('#')
        });
        let is_alias = || {
            let name = without_comment(value).strip_prefix('*');
            name.is_some_and(|name| {
                name.starts_with(char::is_alphanumeric) && text.contains(&format!("&{name}"))
            })
        };
        if !goes_on && is_misread(value, shape) && !is_alias() {
            mended.push_str(&format!("{head} {}\n", quoted(without_comment(value))));
        } else {
            mended.push_str(&format!("{head} {value}\n"));
        }
    }
    if problems.is_empty() {
        Ok(mended)
    } else {
        Err(problems)
    }
}

/// YAML takes a lone CR for the end of a line, and nothing else here does.
pub(crate) fn bare_carriage_return(text: &str) -> Option<Problem> {
    let line = text
        .lines()
        .position(|line| line.trim_end_matches('\r').contains('\r'))?;
    Some(Problem::new(
        line + 1,
        "its line ends are a bare CR, as on an old Mac",
        "Save it with LF or CRLF line ends",
    ))
}

/// A comment that is meant has a space after its `#`.
fn loses_to_comment(value: &str, shape: Shape) -> bool {
    let value = without_comment(value);
    let starts = value.starts_with('#') && !value.trim_start_matches('#').is_empty();
    let plain = !value.starts_with(['"', '\'', '[']);
    starts || (shape != Shape::Yaml && plain && value.contains(" #"))
}

fn without_comment(value: &str) -> &str {
    if value.starts_with("# ") {
        return "";
    }
    value.split(" # ").next().unwrap_or_default().trim_end()
}

fn is_misread(value: &str, shape: Shape) -> bool {
    if value.starts_with(['|', '>']) || without_comment(value).is_empty() {
        return false;
    }
    let read = yaml::parse(&format!("key: {value}")).ok();
    let read = read.as_ref().and_then(|document| document.get("key"));
    match (shape, read) {
        // `["a", "b"]` is a list, where `[status:done]` is a search.
        (Shape::Query, Some(Value::Sequence(items))) => {
            !items.is_empty() && !value.starts_with("[\"") && !value.starts_with("['")
        }
        (Shape::Query, None) => !value.starts_with('\''),
        (_, None) => {
            !value.starts_with(['"', '\'', '[', '{'])
                || value.starts_with("{{")
                || value.starts_with("[[")
        }
        // An anchor or a tag would swallow the word that it is written against.
        (_, Some(Value::Null | Value::Tagged(_))) => value.starts_with(['!', '&']),
        (Shape::Names, Some(_)) => value.starts_with("{{") || is_link(value),
        _ => false,
    }
}

fn is_link(value: &str) -> bool {
    wikilink_inside(value).is_some_and(|inner| !inner.contains(['[', ']']))
}

fn quoted(value: &str) -> String {
    serde_json::Value::from(value).to_string()
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).count()
}

pub(super) fn first_content_line(text: &str) -> usize {
    let is_content =
        |line: &str| !matches!(line.trim(), "" | "---") && !line.trim().starts_with('#');
    text.lines()
        .position(is_content)
        .map_or(1, |index| index + 1)
}

/// The line of the deepest key of `path` that begins a line.
pub(super) fn line_of(text: &str, path: &[&str]) -> usize {
    let lines: Vec<_> = text.lines().collect();
    let mut found = first_content_line(text) - 1;
    for key in path {
        let has_key = |line: &str, matches: &dyn Fn(&str) -> bool| {
            !line.trim_start().starts_with('#')
                && line
                    .match_indices(':')
                    .any(|(at, _)| matches(line[..at].trim().trim_matches(['"', '\''])))
        };
        let rest = || lines.iter().enumerate().skip(found);
        let shallowest = |matches: &dyn Fn(&str) -> bool| {
            let candidates = rest().filter(|(_, line)| has_key(line, matches));
            candidates
                .min_by_key(|(_, line)| indent(line))
                .map(|(index, _)| index)
        };
        let exact = shallowest(&|written| written == *key);
        match exact.or_else(|| shallowest(&|written| fold(written) == fold(key))) {
            Some(index) => found = index,
            None => break,
        }
    }
    found + 1
}
