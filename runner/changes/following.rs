//! Where a change belongs once the owner has renamed its note or its folders.

use super::tree::Tree;
use super::{Action, Change, DraftError};
use crate::vault::VaultPath;

impl Tree {
    /// The folders above an action's paths that are not on disk.
    pub(super) fn folders_new_to(&self, action: &Action) -> Vec<VaultPath> {
        let paths = std::iter::once(action.path()).chain(action.goal());
        let is_new = |folder: &VaultPath| self.snapshot.folders().binary_search(folder).is_err();
        paths
            .flat_map(VaultPath::ancestors)
            .filter(is_new)
            .collect()
    }

    /// One of the change's paths under today's folder names. It stays as it is unless the renames
    /// are certain, and lead to one folder that exists.
    pub(super) fn renamed(&self, change: &Change, path: &VaultPath) -> VaultPath {
        let renames = self.snapshot.folder_renames();
        let (mut current, mut found) = (path.clone(), path.clone());
        for _ in renames {
            let mut leads = renames.iter().filter_map(|rename| {
                let next = rename.apply(&current)?;
                let holds = rename.is_certain
                    && rename.from != current
                    && !change.new_folders.contains(&rename.from)
                    && self.folder(&rename.from).is_none();
                holds.then_some((next, &rename.to))
            });
            let (Some((next, folder)), None) = (leads.next(), leads.next()) else {
                break;
            };
            if self.folder(folder).is_some() {
                found = next.clone();
            }
            current = next;
        }
        found
    }

    /// Where the move `change` to `to` takes its note, which is at `now_at`.
    pub(super) fn destination(
        &self,
        change: &Change,
        now_at: &VaultPath,
        to: &VaultPath,
    ) -> Result<VaultPath, DraftError> {
        let (from, to) = (change.action.path(), self.renamed(change, to));
        if *now_at == to {
            return Ok(to);
        }
        // The folder in which the owner has put a note since is where it stays.
        if ![from.folder(), self.renamed(change, from).folder()].contains(&now_at.folder()) {
            return Err(DraftError::Moved(from.clone()));
        }
        Ok(match to.name() == from.name() {
            true => VaultPath::parse(&format!("./{}/{}", to.folder(), now_at.name()))?,
            false => to,
        })
    }
}
