//! Links in a drafted tree: who links to a file, and what a move or a new file takes to repair.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::tree::{Op, Tree};
use super::{Draft, DraftError, View, guards};
use crate::catalog::{FileNames, LinkName, LinkRepair, NoteMeta, link_to};
use crate::policy::{Decision, Effect, Reason};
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
        notes.retain(may_change);
        self.repaired(&repair, notes, first)
    }

    /// What keeps every link leading where it does now, once there is a new file at `path`.
    pub(super) fn repairs_for_new(
        &self,
        path: &VaultPath,
        may_change: impl Fn(&VaultPath) -> bool,
    ) -> Result<Vec<Repair>, DraftError> {
        let name = LinkName::of(path.as_str());
        if self.named(&name).is_empty() {
            return Ok(Vec::new());
        }
        let mut notes = self.linking_to(&BTreeSet::from([name]))?;
        notes.retain(may_change);
        let repair = LinkRepair::for_new_file(self, path, self.settings().link_format);
        self.repaired(&repair, notes, path)
    }

    fn repaired(
        &self,
        repair: &LinkRepair,
        notes: BTreeSet<VaultPath>,
        cause: &VaultPath,
    ) -> Result<Vec<Repair>, DraftError> {
        let mut repairs = Vec::new();
        for path in notes.into_iter().filter(NoteMeta::applies_to) {
            let Some(before) = self.text_to_repair(&path, cause)? else {
                continue;
            };
            let after = repair
                .repair(&path, &before)
                .map_err(|_| DraftError::Unrepairable(cause.clone()))?;
            repairs.extend(after.map(|after| Repair {
                path,
                before,
                after: after.into(),
            }));
        }
        Ok(repairs)
    }

    /// `None` for a note that is gone or cannot be edited.
    pub(super) fn text_to_repair(
        &self,
        path: &VaultPath,
        cause: &VaultPath,
    ) -> Result<Option<Arc<str>>, DraftError> {
        match self.text(path) {
            // The note that failed may be private, so each error names the cause of the repair.
            Err(DraftError::Vault(error)) if !error.is_lasting() => Err(error.about(cause).into()),
            Err(error) if error.is_fault() => Err(error),
            text => Ok(text.ok()),
        }
    }
}

impl View {
    /// A wikilink that leads from the note at `from` to `target`, in the vault's format.
    pub(crate) fn link_to(&self, target: &VaultPath, from: &VaultPath) -> String {
        link_to(target, from, self.settings().link_format, &*self.tree)
    }
}

impl Draft {
    /// The repairs for a new file, and why they need approval: the right to create a note is no
    /// right to edit others.
    pub(super) fn repairs_for_new(
        &self,
        path: &VaultPath,
    ) -> Result<(Vec<Repair>, Option<Reason>), DraftError> {
        let (tree, policy) = (&self.view.tree, &self.view.policy);
        let repairs = tree.repairs_for_new(path, |note| !policy.is_runner_folder(note))?;
        let is_allowed = |repair: &Repair| {
            let origin = tree.origin(&repair.path).unwrap_or(&repair.path);
            policy.judge(Effect::Edit, &[&repair.path, origin]).decision == Decision::Allow
                && !guards::is_read_only(tree, &repair.path)
        };
        let guard = (!repairs.iter().all(is_allowed)).then_some(Reason::SharesLinkedName);
        Ok((repairs, guard))
    }

    /// Why repairs in these notes must wait, at any level.
    pub(super) fn guard_repairs<'a>(
        &self,
        mut notes: impl Iterator<Item = &'a VaultPath> + Clone,
    ) -> Option<Reason> {
        let (tree, policy) = (&self.view.tree, &self.view.policy);
        let is_protected = |path: &VaultPath| {
            let places = [path, tree.origin(path).unwrap_or(path)];
            places
                .iter()
                .any(|path| policy.restriction(Effect::Edit, path).is_some())
        };
        match notes.clone().any(is_protected) {
            true => Some(Reason::RepairsProtectedNote),
            false => (notes.any(|path| guards::is_read_only(tree, path)))
                .then_some(Reason::RepairsReadOnlyNote),
        }
    }

    /// Makes the repairs, and adds those in notes that are not private to `diff`.
    pub(super) fn make_repairs(&mut self, repairs: Vec<Repair>, diff: &mut String) -> Vec<Op> {
        let rewrite = |Repair {
                           path,
                           before,
                           after,
                       }| {
            if !self.view.is_private(&path, self.view.tree.entry(&path)) {
                *diff += &self.preview(&path, &before, &after);
            }
            self.tree_mut().rewrite(&path, before, after)
        };
        repairs.into_iter().map(rewrite).collect()
    }
}
