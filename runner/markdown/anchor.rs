//! What a link writes after `#` to reach a heading.

use std::collections::HashMap;

use super::heading::heading_key;
use super::parse::Heading;

/// A longer heading is a paragraph that a rule of dashes happens to follow.
const LONGEST_ANCHOR: usize = 500;

/// The subpath for each heading; `None` if a link cannot name it. Where a note has two headings of one
/// name, those above come first, as in `2026#Notes`.
pub(crate) fn anchors(headings: &[Heading]) -> Vec<Option<String>> {
    let keys: Vec<String> = headings
        .iter()
        .map(|heading| heading_key(&heading.text))
        .collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    keys.iter()
        .for_each(|key| *uses.entry(key).or_default() += 1);
    let mut trail: Vec<&Heading> = Vec::new();
    let mut anchors = Vec::new();
    for (heading, key) in headings.iter().zip(&keys) {
        trail.retain(|outer| outer.level < heading.level);
        trail.push(heading);
        let first = if uses[key.as_str()] > 1 {
            0
        } else {
            trail.len() - 1
        };
        let parts: Vec<String> = trail[first..]
            .iter()
            .filter_map(|heading| linkable(&heading.text))
            .collect();
        anchors.push((!parts.is_empty()).then(|| parts.join("#")));
    }
    anchors
}

/// Obsidian reads these characters as spaces when it compares headings, and a link cannot hold them.
pub(super) fn linkable(heading: &str) -> Option<String> {
    let words = heading.split(|c: char| c.is_whitespace() || "#|^:[]\\%<>`".contains(c));
    let linkable = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    (1..=LONGEST_ANCHOR)
        .contains(&linkable.len())
        .then_some(linkable)
}
