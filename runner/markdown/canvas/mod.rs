//! JSON Canvas files.

mod edit;
mod strings;

use serde::Deserialize;

pub(crate) use edit::CanvasEdit;
pub use edit::{CanvasError, edit_canvas};
pub(crate) use strings::{CanvasStringKind, canvas_strings};

use super::lines::text_start;

/// A canvas. Each reader names the parts that it needs, so that a flaw in another does not stop it.
#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Canvas<Node, Edges: Default = Vec<Node>> {
    pub nodes: Vec<Node>,
    pub edges: Edges,
}

impl<Node, Edges: Default> Default for Canvas<Node, Edges> {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            edges: Edges::default(),
        }
    }
}

impl<'a, Node: Deserialize<'a>, Edges: Deserialize<'a> + Default> Canvas<Node, Edges> {
    /// Blank text is an empty canvas.
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        match &text[text_start(text)..] {
            json if json.trim().is_empty() => Ok(Self::default()),
            json => serde_json::from_str(json),
        }
    }
}
