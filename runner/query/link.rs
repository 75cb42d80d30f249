//! A link as a value.

use std::fmt;

use crate::markdown::{Link, split_subpath};
use crate::vault::VaultPath;

/// A link in a query's values, which is resolved only when that is needed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NoteLink {
    /// As written: a name or a path. Empty means the linking note itself.
    pub path: String,
    /// A heading, or `^` and a block id.
    pub subpath: Option<String>,
    pub display: Option<String>,
    pub embed: bool,
    /// The note that it stands in, on which it depends where it leads.
    pub(crate) from: Option<VaultPath>,
}

impl NoteLink {
    /// `target` is such as `dir/Note#Heading`.
    pub(crate) fn to(target: &str) -> Self {
        let (path, subpath) = split_subpath(target);
        Self {
            path: path.to_owned(),
            subpath: subpath.map(str::to_owned),
            ..Self::default()
        }
    }

    /// A link that leads to this file from anywhere, and shows its name.
    pub(crate) fn labelled(file: &VaultPath) -> Self {
        let name = if file.is_note() {
            file.stem()
        } else {
            file.name()
        };
        Self {
            path: file.link_text().to_owned(),
            display: (!file.folder().is_empty()).then(|| name.to_owned()),
            ..Self::default()
        }
    }

    /// Text that is one link or embed and nothing else, in either syntax.
    pub(crate) fn parse(written: &str) -> Option<Self> {
        let text = written.strip_prefix('!').unwrap_or(written);
        let link = Link::whole(text, 0..text.len())?;
        Some(Self {
            embed: text.len() < written.len(),
            display: link.label,
            ..Self::to(&link.target)
        })
    }

    pub(crate) fn standing_in(self, note: &VaultPath) -> Self {
        Self {
            from: Some(note.clone()),
            ..self
        }
    }

    /// The path with its subpath.
    pub fn target(&self) -> String {
        match &self.subpath {
            Some(subpath) => format!("{}#{subpath}", self.path),
            None => self.path.clone(),
        }
    }
}

impl fmt::Display for NoteLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.embed { "!" } else { "" };
        match &self.display {
            Some(display) => write!(f, "{mark}[[{}|{display}]]", self.target()),
            None => write!(f, "{mark}[[{}]]", self.target()),
        }
    }
}
