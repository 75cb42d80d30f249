//! What a link writes after `#` to reach a heading.

use super::parse::Heading;
use super::section::heading_key;

/// The subpath for the heading at `index`. If the note has another of the same name, the headings
/// above it come first, as in `2026#Notes`.
pub fn anchor(headings: &[Heading], index: usize) -> String {
    let own = &headings[index];
    let key = heading_key(&own.text);
    let mut trail = vec![linkable(&own.text)];
    if headings
        .iter()
        .filter(|other| heading_key(&other.text) == key)
        .nth(1)
        .is_some()
    {
        let mut level = own.level;
        for outer in headings[..index].iter().rev() {
            if outer.level < level {
                level = outer.level;
                trail.insert(0, linkable(&outer.text));
            }
        }
    }
    trail.retain(|part| !part.is_empty());
    trail.join("#")
}

/// Obsidian reads these characters as spaces when it compares headings, and a link cannot hold them.
fn linkable(heading: &str) -> String {
    let words = heading.split(|c: char| c.is_whitespace() || "#|^:[]\\%<>`".contains(c));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
