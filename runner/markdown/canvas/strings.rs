//! What a JSON Canvas refers to, with the byte range of each JSON string.

use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Canvas;

/// A string in a canvas that can name other files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct CanvasString {
    pub kind: CanvasStringKind,
    pub value: String,
    /// With its quotes.
    pub range: Range<usize>,
    /// The value and range of a file card's `#Heading`.
    pub subpath: Option<(String, Range<usize>)>,
}

/// How a canvas string refers to files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CanvasStringKind {
    /// A path from the vault's root: a file card, or a group's background.
    Path,
    /// The markdown of a text card.
    Markdown,
}

#[derive(Deserialize)]
struct NodeStrings<'a> {
    #[serde(borrow)]
    file: Option<&'a RawValue>,
    #[serde(borrow)]
    subpath: Option<&'a RawValue>,
    #[serde(borrow)]
    background: Option<&'a RawValue>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
}

/// Where `part`, which was borrowed from `text` by the JSON parser, lies in it.
fn range_of(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// The paths and card texts of a canvas. Text that is not a canvas has none.
pub(crate) fn canvas_strings(text: &str) -> Vec<CanvasString> {
    let Ok(canvas) = Canvas::<NodeStrings, IgnoredAny>::parse(text) else {
        return Vec::new();
    };
    let strings = canvas.nodes.into_iter().flat_map(|node| {
        [
            (CanvasStringKind::Path, node.file, node.subpath),
            (CanvasStringKind::Path, node.background, None),
            (CanvasStringKind::Markdown, node.text, None),
        ]
    });
    let read = |raw: &RawValue| Some((serde_json::from_str(raw.get()).ok()?, range_of(text, raw)));
    strings
        .filter_map(|(kind, raw, subpath)| {
            let (value, range) = read(raw?)?;
            Some(CanvasString {
                kind,
                value,
                range,
                subpath: subpath.and_then(read),
            })
        })
        .collect()
}
