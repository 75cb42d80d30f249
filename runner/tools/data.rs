//! Marks text from notes and the web as data, so that a model can tell it from instructions.
//!
//! The text cannot close its own block or open another, because the tag is escaped wherever it occurs
//! inside. A fixed tag, unlike a random one, keeps requests cacheable and replayable.

use std::fmt::Write;

const TAG: &str = "untrusted";

/// `text` in an `<untrusted>` block with the given attributes. Those with an empty value are left out.
pub fn mark(attributes: &[(&str, &str)], text: &str) -> String {
    let mut marked = format!("<{TAG}");
    for (name, value) in attributes.iter().filter(|(_, value)| !value.is_empty()) {
        let value = escape(value)
            .replace('"', "&quot;")
            .replace(['\n', '\r'], " ");
        let _ = write!(marked, " {name}=\"{value}\"");
    }
    let text = escape(text);
    let end_of_line = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    let _ = write!(marked, ">\n{text}{end_of_line}</{TAG}>");
    marked
}

fn escape(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut escaped = String::with_capacity(text.len());
    escaped.extend(pieces.next());
    for piece in pieces {
        escaped.push_str(if reads_as_tag(piece) { "&lt;" } else { "<" });
        escaped.push_str(piece);
    }
    escaped
}

/// Whether a model could take what follows a `<` for our tag: spaces, slashes and invisible
/// characters between the letters do not stop it.
fn reads_as_tag(after_bracket: &str) -> bool {
    let letters = after_bracket
        .chars()
        .take_while(|&c| c != '>')
        .filter(|c| c.is_alphanumeric());
    letters
        .take(TAG.len())
        .map(|c| c.to_ascii_lowercase())
        .eq(TAG.chars())
}
