//! Links in a drafted tree: who links to a file, and what a move takes to repair.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::DraftError;
use super::tree::Tree;
use crate::catalog::{LinkName, LinkRepair, NoteMeta};
use crate::vault::VaultPath;

/// A note's text with its links repaired. `path` is where it lies before the move.
pub(super) struct Repair {
    pub path: VaultPath,
    pub before: Arc<str>,
    pub after: Arc<str>,
}

impl Tree {
    pub(super) fn meta(&self, path: &VaultPath) -> Arc<NoteMeta> {
        match (self.drafted_text(path), self.entry(path)) {
            (Some(text), _) => Arc::new(NoteMeta::of(path, text)),
            (None, Some(entry)) => self.snapshot.meta(entry),
            (None, None) => Arc::default(),
        }
    }

    /// The notes and canvases that may have a link using one of these names.
    pub(super) fn linking_to(
        &self,
        names: &BTreeSet<LinkName>,
    ) -> Result<BTreeSet<VaultPath>, DraftError> {
        let listed = self.snapshot.linking_to(names)?;
        let listed = listed
            .into_iter()
            .filter_map(|entry| self.follow(&entry.path));
        let drafted = self.drafted.iter().filter(|(path, file)| {
            let used = || {
                file.link_names
                    .get_or_init(|| self.meta(path).link_names().into())
            };
            file.content.is_some() && used().iter().any(|name| names.contains(name))
        });
        Ok(listed
            .chain(drafted.map(|(path, _)| path))
            .cloned()
            .collect())
    }

    /// What keeps every link leading where it does now, once these files have moved.
    pub(super) fn repairs(
        &self,
        moves: &[(VaultPath, VaultPath)],
        may_change: impl Fn(&VaultPath) -> bool,
    ) -> Result<Vec<Repair>, DraftError> {
        let Some((first, _)) = moves.first() else {
            return Ok(Vec::new());
        };
        let repair = LinkRepair::new(self, moves.iter().cloned(), self.settings().link_format);
        let mut notes = self.linking_to(&repair.names())?;
        notes.extend(moves.iter().map(|(from, _)| from.clone()));
        let mut repairs = Vec::new();
        for path in notes
            .into_iter()
            .filter(|path| NoteMeta::applies_to(path) && may_change(path))
        {
            let before = match self.text(&path) {
                Ok(text) => text,
                Err(error) if error.is_fault() => return Err(error),
                Err(_) => continue,
            };
            // The note that failed may be private, so the error names the moved file.
            let after = repair
                .repair(&path, &before)
                .map_err(|_| DraftError::Unrepairable(first.clone()))?;
            repairs.extend(after.map(|after| Repair {
                path,
                before,
                after: after.into(),
            }));
        }
        Ok(repairs)
    }
}
