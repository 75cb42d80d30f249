//! Sees through the links that Obsidian has repaired after a rename.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::content::Content;
use super::entry::Entry;
use super::meta::LinkRef;
use super::reading::{Reading, text_on_disk};
use super::resolve::LinkName;
use super::snapshot::Snapshot;
use crate::markdown::{self, LinkSyntax};
use crate::vault::{Hash, VaultPath};

pub(super) struct Relinking<'a> {
    base: &'a Snapshot,
    /// The moves that `base` does not know yet.
    moves: Vec<(&'a Entry, VaultPath)>,
    /// Each name that a file had, with the one that it has.
    renames: OnceCell<HashSet<(LinkName, LinkName)>>,
}

impl<'a> Relinking<'a> {
    pub(super) fn new(base: &'a Snapshot, moves: Vec<(&'a Entry, VaultPath)>) -> Self {
        Self {
            base,
            moves,
            renames: OnceCell::new(),
        }
    }

    /// The content that the note would have with its links as they were in `old`, if some differ
    /// and each still leads to the same file.
    pub(super) fn unrepaired(&self, old: &Entry, reading: &Reading) -> Option<Content> {
        let (before, after) = (self.base.meta(old), reading.parsed_meta()?);
        let pairs = before.links.iter().zip(&after.links);
        let mut changed = pairs.filter(|(was, is)| was.path() != is.path()).peekable();
        changed.peek()?;
        if before.links.len() != after.links.len()
            || !changed.all(|(was, is)| self.is_rename(was, is))
        {
            return None;
        }
        let text = text_on_disk(&self.base.vault, &reading.path)?;
        if !reading.path.is_note() || Hash::of(&text) != reading.hash {
            return None;
        }
        let mut edits = Vec::new();
        for (was, link) in before.links.iter().zip(markdown::parse(&text).links) {
            if was.path() == link.path() {
                continue;
            }
            let path = match link.syntax {
                LinkSyntax::Markdown => was.path().replace(' ', "%20"),
                LinkSyntax::Wiki | LinkSyntax::Angled => was.path().to_owned(),
            };
            // A label that only repeats the name is rewritten with it.
            let label = format!("[{}](", stem(link.path()));
            let start = link.range.start + usize::from(link.embed);
            if text[start..link.path_range.start].starts_with(&label) {
                let old_label = format!("[{}](", stem(was.path()));
                edits.push((start..start + label.len(), old_label));
            }
            edits.push((link.path_range, path));
        }
        Some(Content::of(&markdown::splice(&text, edits)))
    }

    fn is_rename(&self, was: &LinkRef, is: &LinkRef) -> bool {
        let renames = self.renames.get_or_init(|| {
            let name = |path: &VaultPath| LinkName::of(path.as_str());
            let moved = (self.base.entries().special()).filter(|it| !it.former_paths().is_empty());
            let moved = moved.map(|entry| (entry, &entry.path));
            (moved.chain(self.moves.iter().map(|(entry, to)| (*entry, to))))
                .flat_map(|(entry, to)| entry.paths().map(move |from| (name(from), name(to))))
                .collect()
        });
        renames.contains(&(LinkName::of(was.path()), LinkName::of(is.path())))
    }
}

fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".md").unwrap_or(name)
}
