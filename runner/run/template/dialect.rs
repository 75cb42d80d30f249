//! Turns Obsidian's own notations in a job's body into minijinja, keeping every line number.

use std::collections::HashMap;

use crate::markdown;
use crate::query::EmbeddedQuery;

const PLACEHOLDERS: [&str; 5] = ["date", "time", "title", "yesterday", "tomorrow"];

/// `None` if the text has nothing to render, and so is its own result.
pub(super) fn translate(source: &str) -> Option<String> {
    let starts_line = |at: usize| at == 0 || source[..at].ends_with('\n');
    let blocks: HashMap<usize, usize> = (EmbeddedQuery::all_in(source).into_iter())
        .filter(|query| query.is_block() && starts_line(query.range.start))
        .map(|query| (query.range.start, query.range.len()))
        .collect();
    if blocks.is_empty()
        && !["{{", "{%", "{#", "![[", "%%"]
            .iter()
            .any(|opening| source.contains(opening))
    {
        return None;
    }
    // The parser knows which embeds are real, and which are examples in code.
    let embeds: HashMap<usize, usize> = (markdown::parse(source).links.iter())
        .filter(|link| link.embed && source[link.range.clone()].starts_with("![["))
        .map(|link| (link.range.start, link.range.len()))
        .collect();
    let mut translated = String::with_capacity(source.len());
    let (mut at, mut block_end) = (0, None);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        if let Some(length) = blocks.get(&at) {
            translated.push_str("{{ '' }}{% filter query_block %}");
            block_end = Some(at + length);
        }
        let (length, replacement) = match embeds.get(&at) {
            Some(&length) => (length, Some(embed(&rest[3..length - 2]))),
            None => token(rest).unwrap_or((first.len_utf8(), None)),
        };
        translated.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        at += length;
        if block_end.take_if(|end| at >= *end).is_some() {
            translated.push_str("{% endfilter %}{{ '' }}");
        }
    }
    Some(translated)
}

/// The target may itself be a template, as in `![[Reviews/{{date:YYYY}}]]`. The empty values keep
/// the space and the line break around the block tags from being trimmed.
fn embed(target: &str) -> String {
    let target = translate(target).unwrap_or_else(|| target.to_owned());
    format!("{{{{ '' }}}}{{% filter embed %}}{target}{{% endfilter %}}{{{{ '' }}}}")
}

/// The length of the tag or comment that `rest` starts with, and what to put in its place.
fn token(rest: &str) -> Option<(usize, Option<String>)> {
    let through = |closing: &str| rest[2..].find(closing).map(|end| 2 + end + closing.len());
    match rest.get(..2)? {
        "{{" => {
            let length = through("}}")?;
            let inside = rest[2..length - 2].trim();
            Some((
                length,
                is_placeholder(inside)
                    .then(|| format!("{{{{ placeholder({}) }}}}", quoted(inside))),
            ))
        }
        "{%" => {
            let length = through("%}")?;
            let is_raw = rest[2..length - 2].trim_matches([' ', '-', '+']) == "raw";
            Some((
                if is_raw {
                    through("endraw").unwrap_or(length)
                } else {
                    length
                },
                None,
            ))
        }
        "{#" => match rest[2..].find(|c: char| !c.is_alphanumeric() && !"-_:.".contains(c)) {
            // A heading's id, as in `## Title {#id}`.
            Some(end) if rest[2 + end..].starts_with('}') => {
                Some((2, Some("{{ '{#' }}".to_owned())))
            }
            _ => Some((through("#}")?, None)),
        },
        // What Obsidian hides from the reader is the owner's own remark.
        "%%" => {
            let length = through("%%")?;
            Some((
                length,
                Some(format!(
                    "{{# {} #}}",
                    "\n".repeat(rest[..length].matches('\n').count())
                )),
            ))
        }
        _ => None,
    }
}

/// A bare `{{date}}` or `{{title}}` is left to be an ordinary variable.
fn is_placeholder(inside: &str) -> bool {
    let (name, rest) = inside.split_at(
        inside
            .find(|c: char| !c.is_ascii_alphabetic())
            .unwrap_or(inside.len()),
    );
    let is_shift = |rest: &str| {
        let shift = rest
            .strip_prefix(['+', '-'])
            .and_then(|shift| shift.split(':').next())
            .unwrap_or_default();
        shift.starts_with(|c: char| c.is_ascii_digit())
            && shift.ends_with(|c: char| c.is_ascii_alphabetic())
    };
    PLACEHOLDERS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name))
        && match rest.trim_start() {
            "" => !PLACEHOLDERS.contains(&name),
            rest => rest.starts_with(':') || is_shift(rest),
        }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
