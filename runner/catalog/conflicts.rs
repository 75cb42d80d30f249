//! Finds the notes whose mark of privacy sync has put in a conflict copy.

use std::collections::{HashMap, HashSet};

use super::meta::NoteMeta;
use super::reading::{any_text_on_disk, is_too_dense};
use super::recognition::Label;
use super::snapshot::Snapshot;
use crate::vault::{Stat, VaultPath};

#[derive(Default)]
pub(super) struct Conflicts {
    /// Whether each conflict copy matched `private-where`, so that it is read only when it changes.
    marks: HashMap<VaultPath, (Stat, bool)>,
    /// Whether the last walk met a copy that is marked, or whose note it could not find.
    pub may_hide: bool,
}

impl Conflicts {
    /// Those of `files`, which are in order, that have a marked copy among `copies`, or left one behind.
    pub(super) fn marked(
        &mut self,
        base: &Snapshot,
        files: &[(VaultPath, Stat)],
        copies: &[VaultPath],
    ) -> HashSet<VaultPath> {
        let (known, mut marked) = (std::mem::take(self).marks, HashSet::new());
        let moved: HashMap<_, _> = (base.entries().special().take_while(|_| !copies.is_empty()))
            .flat_map(|entry| {
                (entry.former_paths().iter()).map(|former| (former.as_str(), &entry.path))
            })
            .collect();
        let beside = |name: &str| {
            let found = files.binary_search_by(|(path, _)| path.as_str().cmp(name));
            Some(&files[found.ok()?].0)
        };
        for copy in copies {
            let note = originals(copy)
                .find_map(|name| beside(&name).or_else(|| moved.get(&*name).copied()));
            let (Some(note), Ok(Some(stat))) = (note, base.vault.stat(copy)) else {
                self.may_hide = true;
                continue;
            };
            let read = || {
                let text = any_text_on_disk(&base.vault, copy)?;
                let meta = (!is_too_dense(text.as_bytes())).then(|| NoteMeta::of(note, &text))?;
                base.recognition.label(note, &meta, Some(&text))
            };
            let is_marked = match known.get(copy) {
                Some((then, is_marked)) if *then == stat => *is_marked,
                _ => read() == Some(Label::Private),
            };
            self.may_hide |= is_marked;
            marked.extend(is_marked.then(|| note.clone()));
            self.marks.insert(copy.clone(), (stat, is_marked));
        }
        marked
    }
}

/// What its note may be called, likeliest first: every sync tool adds its remark after the stem.
fn originals(copy: &VaultPath) -> impl Iterator<Item = String> {
    let copy = copy.as_str();
    (copy.rmatch_indices([' ', '.', '_', '-', '(', '（', '[']))
        .take_while(|(end, _)| !copy[*end..].contains('/'))
        .map(|(end, _)| format!("{}.md", &copy[..end]))
}
