//! The headings and blocks of a note that a link can lead to, each known by its line.

use super::anchor::linkable;
use super::heading::heading_key;
use super::lines::LineIndex;
use super::parse::{Heading, parse};

/// Turns a link's subpath into a line of a note, and back.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outline {
    /// Each with its [`heading_key`].
    headings: Vec<(Heading, String)>,
    /// Each id, with the line that it stands on.
    blocks: Vec<(String, usize)>,
}

impl Outline {
    pub(crate) fn of(text: &str) -> Self {
        let (parsed, lines) = (parse(text), LineIndex::new(text));
        let keyed = |heading: Heading| {
            let key = heading_key(&heading.text);
            (heading, key)
        };
        Self {
            headings: parsed.headings.into_iter().map(keyed).collect(),
            blocks: (parsed.blocks.into_iter())
                .map(|block| (block.id, lines.line(block.range.end)))
                .collect(),
        }
    }

    /// Whether every link that leads somewhere in this one still does in `later`, without a look at links.
    pub(crate) fn is_kept_in(&self, later: &Self) -> bool {
        let mut headings = later.headings.iter().map(|(it, key)| (it.level, key));
        let mut ids = later.blocks.iter().map(|(id, _)| id);
        (self.headings.iter()).all(|(it, key)| headings.any(|other| other == (it.level, key)))
            && (self.blocks.iter()).all(|(id, _)| ids.any(|other| other == id))
    }

    /// Where what follows a link's `#` leads. As in Obsidian, the first match counts.
    pub(crate) fn line_of(&self, subpath: &str) -> Option<usize> {
        if let Some(id) = subpath.trim().strip_prefix('^') {
            let mut blocks = self.blocks.iter();
            return Some(blocks.find(|(own, _)| own.eq_ignore_ascii_case(id))?.1);
        }
        let (mut headings, mut found) = (self.headings.iter(), None::<&Heading>);
        for title in subpath.split('#').filter(|title| !title.is_empty()) {
            let (wanted, level) = (heading_key(title), found.map_or(0, |above| above.level));
            found = Some(
                &headings
                    .find(|(it, key)| it.level > level && *key == wanted)?
                    .0,
            );
        }
        found.map(|heading| heading.line)
    }

    /// The shortest subpath that leads to the heading or block on this line, if any does.
    pub(crate) fn subpath_to(&self, line: usize) -> Option<String> {
        let leads_there = |subpath: &String| self.line_of(subpath) == Some(line);
        if let Some((id, _)) = self.blocks.iter().find(|(_, own)| *own == line) {
            return Some(format!("^{id}")).filter(leads_there);
        }
        let index = self.headings.iter().position(|(it, _)| it.line == line)?;
        let (mut titles, mut level) = (Vec::new(), u8::MAX);
        for (heading, _) in self.headings[..=index].iter().rev() {
            if heading.level < level {
                level = heading.level;
                titles.insert(0, linkable(&heading.text)?);
                if leads_there(&titles.join("#")) {
                    return Some(titles.join("#"));
                }
            }
        }
        None
    }

    /// The key of the heading on this line.
    pub(crate) fn key_at(&self, line: usize) -> Option<&str> {
        let found = self
            .headings
            .iter()
            .find(|(heading, _)| heading.line == line);
        found.map(|(_, key)| key.as_str())
    }
}
