//! Drafting the move of a file or a folder, with the link repairs that are part of it.

use std::collections::HashMap;

use super::draft::Mode;
use super::judging::held;
use super::tree::Op;
use super::{Action, Draft, DraftError, Receipt};
use crate::policy::{Effect, Verdict};
use crate::vault::{PathKey, VaultPath};

type Moves = Vec<(VaultPath, VaultPath)>;

impl Draft {
    /// `to` is the whole new path. A folder's private notes stay where they are.
    pub fn move_to(&mut self, from: &VaultPath, to: &VaultPath) -> Result<Receipt, DraftError> {
        if from.name() != to.name() {
            self.view.check_new_name(to)?;
        }
        match self.view.folder(from).cloned() {
            Some(folder) => self.move_folder(&folder, to, None),
            None => self.move_file(from, to),
        }
    }

    pub(super) fn move_file(
        &mut self,
        from: &VaultPath,
        to: &VaultPath,
    ) -> Result<Receipt, DraftError> {
        let (from, _) = self.subject(Effect::Move, from)?;
        let verdict = self.judge_move(&from, to)?;
        if from.extension().map(PathKey::of) != to.extension().map(PathKey::of) {
            return Err(DraftError::OtherType {
                from,
                to: to.clone(),
            });
        }
        let to = self.confined(Effect::Move, to, self.view.tree.free_path(to, Some(&from)))?;
        let action = Action::Move {
            from: from.clone(),
            to: to.clone(),
        };
        if from == to {
            return Ok(self.record(action, verdict, String::new(), Vec::new()));
        }
        self.move_all(action, verdict, vec![(from, to)], Vec::new())
    }

    /// With `only`, files that have come into the folder since the move was drafted stay behind.
    pub(super) fn move_folder(
        &mut self,
        from: &VaultPath,
        to: &VaultPath,
        only: Option<&[VaultPath]>,
    ) -> Result<Receipt, DraftError> {
        let mut verdict = self
            .judge(Effect::Move, from)?
            .and(self.judge(Effect::Move, to)?);
        if to.is_within(from) && to.key() != from.key() {
            return Err(DraftError::IntoItself(from.clone()));
        }
        // Where case is ignored, the new folder could not be made beside the old one.
        let to = self.confined(Effect::Move, to, self.view.tree.free_path(to, None))?;
        let to = self.view.tree.folder_path(&to)?;
        let relocate = |paths: Vec<VaultPath>| {
            let inside = |path: VaultPath| {
                let rest = path.as_str().strip_prefix(from.as_str())?;
                (rest.is_empty() || rest.starts_with('/'))
                    .then(|| Ok((path.clone(), to.join(rest)?)))
            };
            paths
                .into_iter()
                .filter_map(inside)
                .collect::<Result<Moves, DraftError>>()
        };
        let (mut files, folders) = (relocate(self.view.files())?, relocate(self.view.folders())?);
        files.retain(|(path, _)| only.is_none_or(|only| only.binary_search(path).is_ok()));
        for (old, new) in &files {
            verdict = verdict.and(self.judge_move(old, new)?);
        }
        for (old, new) in &folders {
            verdict = verdict
                .and(self.judge(Effect::Move, old)?)
                .and(self.judge(Effect::Move, new)?);
        }
        let listed = files.iter().map(|(path, _)| path.clone()).collect();
        self.move_all(
            Action::MoveFolder {
                from: from.clone(),
                to,
                files: listed,
            },
            verdict,
            files,
            folders,
        )
    }

    fn judge_move(&mut self, from: &VaultPath, to: &VaultPath) -> Result<Verdict, DraftError> {
        let mut verdict = self
            .subject(Effect::Move, from)?
            .1
            .and(self.judge(Effect::Move, to)?);
        // Creating a note elsewhere and moving it here is creating it here.
        if self.view.tree.origin(from).is_none() {
            verdict = self.restricted(verdict, Effect::Create, to);
        }
        // Putting another file where one lies on disk is an edit by other means.
        if self
            .view
            .tree
            .snapshot
            .get(to)
            .is_some_and(|entry| Some(&entry.path) != self.view.tree.origin(from))
        {
            verdict = self.restricted(verdict, Effect::Edit, to);
        }
        self.admit(Effect::Move, to, verdict)
    }

    fn move_all(
        &mut self,
        action: Action,
        verdict: Verdict,
        files: Moves,
        folders: Moves,
    ) -> Result<Receipt, DraftError> {
        let policy = self.view.policy.clone();
        let repairs = self
            .view
            .tree
            .repairs(&files, |path| !policy.is_runner_folder(path))?;
        let guard = self.guard_repairs(repairs.iter().map(|repair| &repair.path));
        let verdict = self.admit(Effect::Move, action.path(), held(verdict, guard))?;

        let unrepaired = match self.mode {
            Mode::Drafting => self.view.unrepaired(&files)?,
            Mode::Replaying(_) => Vec::new(),
        };
        let mut diff = String::new();
        if !folders.is_empty() {
            diff.extend(files.iter().map(|(from, to)| format!("-{from}\n+{to}\n")));
        }
        let mut ops: Vec<Op> = Vec::new();
        let mut repaired = Vec::new();
        let destinations: HashMap<_, _> = files.iter().map(|(from, to)| (from, to)).collect();
        let tree = self.tree_mut();
        ops.extend(folders.iter().flat_map(|(_, new)| tree.make_folder(new)));
        ops.extend(files.iter().flat_map(|(from, to)| tree.rename(from, to)));
        ops.extend(folders.iter().rev().map(|(old, _)| tree.drop_folder(old)));
        for repair in repairs {
            let path = destinations
                .get(&repair.path)
                .map_or(repair.path.clone(), |&to| to.clone());
            if self.view.shows(&path) {
                diff += &self.preview(&path, &repair.before, &repair.after);
            }
            ops.push(self.tree_mut().rewrite(&path, repair.before, repair.after));
            repaired.push(path);
        }
        let receipt = self.record(action, verdict, diff, ops);
        self.amend_last(|change| {
            (change.repaired, change.unrepaired) = (repaired.clone(), unrepaired.clone())
        });
        repaired.retain(|path| self.view.shows(path));
        Ok(Receipt {
            repaired,
            ..receipt
        })
    }
}
