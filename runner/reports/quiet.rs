//! Keeps what the runner's notes quote out of the owner's tag pane, queries and graph.

use std::collections::HashSet;

use crate::catalog::LinkName;
use crate::markdown::{Link, LinkSyntax, Parsed, inert_line, parse, splice};

const BREAK: &str = "\u{200B}";

/// Splits Dataview's `::`, which it reads even in code.
pub(super) fn without_fields(text: &str) -> String {
    let split = format!(":{BREAK}:");
    text.replace("::", &split).replace("::", &split)
}

/// The same to the eye, but with no tag or field.
pub(super) fn without_labels(text: &str) -> String {
    if !text.contains('#') {
        return without_fields(text);
    }
    edited(&without_fields(text), |_, parsed| {
        let after_hashes = parsed.tags.iter().map(|tag| tag.range.start + 1);
        after_hashes.map(|at| (at..at, BREAK.to_owned())).collect()
    })
}

/// With plain words for the links that are not `kept`.
pub(super) fn with_links(text: &str, kept: impl Fn(&Link) -> bool) -> String {
    edited(text, |text, parsed| {
        let mut end = 0;
        // A picture can stand inside another link.
        let dropped = parsed
            .links
            .iter()
            .filter(|link| !kept(link))
            .filter(|link| {
                let is_outermost = link.range.start >= end;
                end = end.max(link.range.end);
                is_outermost
            });
        dropped
            .map(|link| (link.range.clone(), inert_words(text, link)))
            .collect()
    })
}

/// Each link once, under its note's name. A repeat becomes plain words, or goes if it follows at once.
pub(super) fn with_short_links(text: &str) -> String {
    edited(text, |text, parsed| {
        let mut seen = HashSet::new();
        let mut last: Option<(LinkName, usize)> = None;
        let mut edits = Vec::new();
        for link in parsed.links.iter().filter(|link| !link.embed) {
            if last
                .as_ref()
                .is_some_and(|(_, end)| link.range.start < *end)
            {
                continue;
            }
            let (note, range) = (LinkName::of(link.path()), link.range.clone());
            let repeated = last
                .replace((note.clone(), range.end))
                .filter(|(earlier, end)| {
                    *earlier == note && text.get(*end..range.start).is_some_and(is_spacing)
                });
            let is_in_table = (text[..range.start].lines().next_back())
                .is_some_and(|line| line.trim_start().starts_with('|'));
            if let Some((_, end)) = repeated {
                edits.push((end..range.end, String::new()));
            } else if !seen.insert(note) {
                edits.push((range, words(link)));
            } else if link.syntax == LinkSyntax::Wiki
                && link.label.is_none()
                && words(link) != link.target
            {
                let bar = if is_in_table { "\\|" } else { "|" };
                edits.push((range, format!("[[{}{bar}{}]]", link.target, words(link))));
            }
        }
        edits
    })
}

fn is_spacing(text: &str) -> bool {
    text.bytes().all(|byte| byte == b' ')
}

/// What a link shows.
fn words(link: &Link) -> String {
    let name = match link.path().rsplit('/').next().unwrap_or_default() {
        "" => link.subpath().unwrap_or_default(),
        name => name.trim_end_matches(".md"),
    };
    let label = link.label.as_deref().filter(|label| !label.is_empty());
    label.unwrap_or(name).replace(['[', ']', '|'], " ")
}

/// A link in inert `text` as words that cannot join what stands beside them into markup.
fn inert_words(text: &str, link: &Link) -> String {
    let words = without_labels(&inert_line(&words(link)));
    let guard = |is_plain: bool| if is_plain { "" } else { BREAK };
    let starts_word = text[..link.range.start].ends_with(char::is_whitespace);
    let before = guard(starts_word && words.starts_with(char::is_alphanumeric));
    format!(
        "{before}{words}{}",
        guard(words.ends_with(char::is_alphanumeric))
    )
}

type Edits = Vec<(std::ops::Range<usize>, String)>;

fn edited(text: &str, edits: impl FnOnce(&str, &Parsed) -> Edits) -> String {
    // On a line of its own, a rule at the start is not taken for frontmatter.
    let text = format!("\n{text}");
    splice(&text, edits(&text, &parse(&text))).split_off(1)
}
