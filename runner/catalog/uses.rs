//! Which attachments a note uses, while sync delivers a rename and its repaired links one by one.

use std::collections::{HashMap, HashSet};

use super::entry::Entry;
use super::meta::NoteMeta;
use super::resolve::{NameIndex, resolve};
use super::snapshot::Snapshot;
use crate::vault::VaultPath;

/// Finds attachments by the names that they have, or else by those that they had.
pub(super) struct AttachmentFinder<'a> {
    snapshot: &'a Snapshot,
    former_names: NameIndex,
    moved: HashMap<&'a VaultPath, &'a Entry>,
}

impl<'a> AttachmentFinder<'a> {
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        let files = snapshot.entries().special();
        let moved: HashMap<_, _> = files
            .filter(|file| !file.former_paths().is_empty() && is_attachment(file))
            .flat_map(|file| file.former_paths().iter().map(move |path| (path, file)))
            .collect();
        Self {
            snapshot,
            former_names: moved.keys().copied().cloned().collect(),
            moved,
        }
    }

    pub(super) fn find(&self, target: &str, from: &VaultPath) -> Option<&'a Entry> {
        let file = match resolve(target, Some(from), self.snapshot) {
            Some(path) => self.snapshot.exact(&path)?,
            None => *(self.moved).get(&resolve(target, Some(from), &self.former_names)?)?,
        };
        is_attachment(file).then_some(file)
    }
}

/// A base is a query, and holds no data.
pub(super) fn is_attachment(file: &Entry) -> bool {
    !NoteMeta::applies_to(&file.path) && !file.path.has_extension("base")
}

/// Those of a note's links and mentions that could lead to an attachment.
pub(super) fn file_targets(meta: &NoteMeta) -> impl Iterator<Item = &str> {
    (meta.targets()).filter(|target| target.contains('.') && !target.ends_with(".md"))
}

/// Those that a note had `before`, and has no more.
pub(super) fn dropped_targets(before: &NoteMeta, after: impl FnOnce() -> NoteMeta) -> Vec<&str> {
    let mut targets: Vec<_> = file_targets(before).collect();
    if !targets.is_empty() {
        let after = after();
        let kept: HashSet<_> = after.targets().collect();
        targets.retain(|target| !kept.contains(target));
    }
    targets
}
