//! Keeps what the runner's notes quote out of the owner's tag pane, queries and graph.

use std::collections::HashSet;

use crate::catalog::LinkName;
use crate::markdown::{Link, LinkSyntax, Parsed, parse, splice};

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

/// Each link once, under its note's name. A repeat becomes plain words, or goes if it follows at once.
pub(super) fn with_short_links(text: &str) -> String {
    edited(text, |text, parsed| {
        let mut seen = HashSet::new();
        let mut last: Option<(LinkName, usize)> = None;
        let mut edits = Vec::new();
        for link in parsed.links.iter().filter(|link| !link.embed) {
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
    without_labels(&label.unwrap_or(name).replace(['[', ']', '|'], " "))
}

type Edits = Vec<(std::ops::Range<usize>, String)>;

fn edited(text: &str, edits: impl FnOnce(&str, &Parsed) -> Edits) -> String {
    // On a line of its own, a rule at the start is not taken for frontmatter.
    let text = format!("\n{text}");
    splice(&text, edits(&text, &parse(&text))).split_off(1)
}
