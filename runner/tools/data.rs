//! Marks text from notes and the web as data, so that a model can tell it from instructions.
//!
//! The text cannot close its own block or open another, because the tag is escaped wherever it occurs
//! inside. A fixed tag, unlike a random one, keeps requests cacheable and replayable.

use std::fmt::Write;
use std::ops::Range;

use crate::markdown;
use crate::providers::DATA_TAG as TAG;

/// A shorter run of base64 may be a cursor or a token that a tool wants back.
const SHORTEST_BLOB: usize = 1_024;

/// `text` in an `<untrusted>` block with the given attributes. Those with an empty value are left out,
/// and so is encoded data, wherever the text is from.
pub fn mark(attributes: &[(&str, &str)], text: &str) -> String {
    let mut marked = format!("<{TAG}");
    for (name, value) in attributes.iter().filter(|(_, value)| !value.is_empty()) {
        let value = escape(value)
            .replace('"', "&quot;")
            .replace(['\n', '\r'], " ");
        let _ = write!(marked, " {name}=\"{value}\"");
    }
    marked.push('>');
    let text = markdown::without_encoded_data(text, SHORTEST_BLOB, |_| "(encoded data)".into());
    remark(&marked, &escape(&text))
}

/// A block with the opening tag of another, for a piece of that one's text.
pub(crate) fn remark(opening: &str, text: &str) -> String {
    let end_of_line = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("{opening}\n{text}{end_of_line}</{TAG}>")
}

/// What [`mark`] made, within a longer text.
pub(crate) struct DataBlock<'a> {
    pub range: Range<usize>,
    pub opening: &'a str,
    pub text: &'a str,
}

impl DataBlock<'_> {
    /// The file that it is from, without the page of a PDF.
    pub(crate) fn source(&self) -> Option<String> {
        let (from, _) = self.opening.split_once(" from=\"")?.1.split_once('"')?;
        let file = from.rsplit_once("#page=").map_or(from, |(file, _)| file);
        Some(file.replace("&quot;", "\"").replace("&lt;", "<"))
    }
}

pub(crate) fn blocks(text: &str) -> impl Iterator<Item = DataBlock<'_>> {
    let (open, close) = (format!("<{TAG}"), format!("</{TAG}>"));
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (from, end) = (at, at + text[at..].find(&close)?);
            at = end + close.len();
            // A job's own text may speak of the tag.
            let start = text[from..end].rfind(&open).map(|start| from + start);
            if let Some(start) = start
                && let Some((opening, inside)) = text[start..end].split_once('\n')
            {
                return Some(DataBlock {
                    range: start..at,
                    opening,
                    text: inside,
                });
            }
        }
    })
}

/// What stands outside the blocks of `text`.
pub fn without_blocks(text: &str) -> String {
    let edits = blocks(text).map(|block| (block.range, String::new()));
    markdown::splice(text, edits.collect())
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
