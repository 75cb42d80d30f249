//! Making a plan's changes again on the vault as it is now, judged by today's rules.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::draft::Mode;
use super::tree::Op;
use super::{Action, Change, Draft, DraftError, Edit, Extraction, Overlap, Plan, merge};
use crate::policy::{Decision, Effect, Reason};
use crate::vault::VaultPath;

/// What the journal did with one change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeOutcome {
    Applied,
    /// Applied, together with what was written since it was drafted.
    Merged,
    /// Left out, since the vault has changed under it.
    Conflict(String),
    Denied(Reason),
    /// Left out, since today's rules ask for an approval that it does not have.
    NeedsApproval(Reason),
    /// Left out with the change at this position, which it builds on.
    Dependent(usize),
}

impl ChangeOutcome {
    pub fn is_applied(&self) -> bool {
        matches!(self, Self::Applied | Self::Merged)
    }
}

impl fmt::Display for ChangeOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Applied => f.write_str("applied"),
            Self::Merged => f.write_str("applied, and merged with a later edit"),
            Self::Conflict(cause) => write!(f, "not applied: {cause}"),
            Self::Denied(reason) => write!(f, "not applied: denied, because {reason}"),
            Self::NeedsApproval(reason) => {
                write!(f, "not applied: it now needs approval, because {reason}")
            }
            Self::Dependent(_) => {
                f.write_str("not applied: it builds on a change that was left out")
            }
        }
    }
}

pub(super) struct Replayed {
    pub draft: Draft,
    pub outcomes: Vec<ChangeOutcome>,
    pub ops: Vec<Vec<Op>>,
}

impl Replayed {
    /// The positions of the changes that write at or below this path.
    pub(super) fn changes_at(&self, path: &VaultPath) -> Vec<usize> {
        let touches = |op: &Op| match op {
            Op::Moved { from, to, .. } => from.is_within(path) || to.is_within(path),
            Op::MadeFolder(own)
            | Op::DroppedFolder(own)
            | Op::Created { path: own, .. }
            | Op::Edited { path: own, .. }
            | Op::Removed { path: own, .. } => own.is_within(path),
            Op::NextPart => false,
        };
        (0..self.ops.len())
            .filter(|&index| self.ops[index].iter().any(touches))
            .collect()
    }
}

impl Draft {
    /// The draft of a run that goes on after a pause. A change that no longer fits stays in the
    /// plan, so that applying it reports the conflict.
    pub fn restored(&self, plan: &Plan) -> Result<Self, DraftError> {
        let tree = &self.view.tree;
        let fresh = Self::new(
            tree.vault.clone(),
            tree.snapshot.clone(),
            self.view.policy.clone(),
        );
        let mut draft = fresh.replay(plan, Decision::Ask, &HashMap::new())?.draft;
        draft.changes = plan.changes.clone();
        draft.last_ops.clear();
        draft.mode = Mode::Drafting;
        Ok(draft)
    }

    /// Fails only if the disk or the database does. `barred` holds changes known to fail, and why.
    pub(super) fn replay(
        mut self,
        plan: &Plan,
        strictest: Decision,
        barred: &HashMap<usize, Reason>,
    ) -> Result<Replayed, DraftError> {
        self.mode = Mode::Replaying(strictest);
        let (mut outcomes, mut ops, mut left_out) = (Vec::new(), Vec::new(), Vec::<usize>::new());
        for (index, change) in plan.changes.iter().enumerate() {
            let outcome = match left_out
                .iter()
                .find(|&&earlier| change.builds_on(&plan.changes[earlier]))
            {
                Some(&earlier) => ChangeOutcome::Dependent(earlier),
                None => match barred.get(&index) {
                    Some(reason) => ChangeOutcome::NeedsApproval(reason.clone()),
                    None => self.outcome_of(change, strictest)?,
                },
            };
            if !outcome.is_applied() {
                left_out.push(index);
                self.last_ops.clear();
            }
            outcomes.push(outcome);
            ops.push(std::mem::take(&mut self.last_ops));
        }
        Ok(Replayed {
            draft: self,
            outcomes,
            ops,
        })
    }

    fn outcome_of(
        &mut self,
        change: &Change,
        strictest: Decision,
    ) -> Result<ChangeOutcome, DraftError> {
        if change.verdict.decision > strictest {
            return Ok(ChangeOutcome::NeedsApproval(change.verdict.reason.clone()));
        }
        let result = match change.is_output {
            true => self.as_output(|draft| draft.redo(change)),
            false => self.redo(change),
        };
        match result {
            Ok(outcome) => Ok(outcome),
            Err(DraftError::Denied { reason, .. }) => Ok(ChangeOutcome::Denied(reason)),
            Err(DraftError::NeedsApproval(reason)) => Ok(ChangeOutcome::NeedsApproval(reason)),
            Err(error) if error.is_fault() => Err(error),
            Err(error) => Ok(ChangeOutcome::Conflict(error.to_string())),
        }
    }

    fn redo(&mut self, change: &Change) -> Result<ChangeOutcome, DraftError> {
        let drafted_at = change.action.path();
        let place = self.view.tree.renamed(change, drafted_at);
        let now_at = self.view.tree.locate(change.note, &place);
        let now_at = now_at.as_ref().unwrap_or(&place);
        if change.note.is_some() && !self.view.shows(now_at) {
            return Ok(ChangeOutcome::Denied(self.view.why_hidden(now_at)));
        }
        match &change.action {
            Action::Create { text, .. } => match &change.if_exists {
                Some(edit) if self.view.contains(&place) => self.edit(&place, edit.clone()),
                _ => self.create(&place, text),
            },
            Action::Attach { file, replaces, .. } => self.redo_attachment(&place, *file, *replaces),
            Action::CreateFolder { .. } => self.create_folder(&place),
            Action::Edit {
                edit,
                base: Some(base),
                ..
            } => return self.redo_replacement(now_at, edit, base),
            Action::Edit { edit, .. } if self.overwrites_newer_value(now_at, edit, change)? => {
                Err(DraftError::Changed(now_at.clone()))
            }
            Action::Edit { edit, .. } => self.edit(now_at, edit.clone()),
            Action::Move { to, .. } => {
                let to = self.view.tree.destination(change, now_at, to)?;
                self.move_file(now_at, &to)
            }
            Action::MoveFolder { from, to, files } => match self.view.folder(from) {
                Some(_) => {
                    let to = self.view.tree.renamed(change, to);
                    self.move_folder(from, &to, Some(files))
                }
                None => Err(DraftError::NotFound(from.clone())),
            },
            Action::Delete { .. } if now_at != drafted_at => {
                Err(DraftError::Moved(drafted_at.clone()))
            }
            Action::Delete {
                path,
                hash,
                permanent,
            } => self.delete_version(path, Some(*hash), *permanent),
            Action::Rename {
                renaming, folder, ..
            } => {
                let now_at = |folder| {
                    self.view
                        .snapshot()
                        .renamed(folder)
                        .filter(|_| self.view.folder(folder).is_none())
                };
                let folder = folder
                    .as_ref()
                    .map(|it| now_at(it).unwrap_or_else(|| it.clone()));
                return self
                    .rename(renaming, folder.as_ref())
                    .map(|_| ChangeOutcome::Applied);
            }
            Action::Merge { .. } => {
                let may_be_permanent = change.verdict.reason == Reason::PermanentDelete;
                self.merge_notes(now_at, &self.other_end(change)?, may_be_permanent)
            }
            Action::Extract { extraction, .. } => {
                let to = self.other_end(change)?;
                self.extract(
                    now_at,
                    Extraction {
                        to,
                        ..extraction.clone()
                    },
                )
            }
            Action::Together { parts, .. } => return self.redo_together(parts),
        }
        .map(|_| ChangeOutcome::Applied)
    }

    /// All of them, or none.
    fn redo_together(&mut self, parts: &[Change]) -> Result<ChangeOutcome, DraftError> {
        let (before, mut whole, mut ops) = (self.savepoint(), ChangeOutcome::Applied, Vec::new());
        for part in parts {
            match self.outcome_of(part, Decision::Ask)? {
                ChangeOutcome::Applied => {}
                ChangeOutcome::Merged => whole = ChangeOutcome::Merged,
                left_out => {
                    self.roll_back(before);
                    return Ok(left_out);
                }
            }
            ops.extend(self.last_ops.drain(..).chain([Op::NextPart]));
        }
        self.last_ops = ops;
        Ok(whole)
    }

    /// Where the note is today that a merge or an extraction puts its text into.
    fn other_end(&self, change: &Change) -> Result<VaultPath, DraftError> {
        let tree = &self.view.tree;
        let missing = |path: &VaultPath| DraftError::NotFound(path.clone());
        let end = change
            .touched
            .last()
            .ok_or_else(|| missing(change.action.path()))?;
        let place = tree.renamed(change, &end.path);
        match tree.locate(end.note, &place) {
            Some(found) if self.view.shows(&found) => Ok(found),
            None if end.effect == Effect::Create => Ok(place),
            _ => Err(missing(&end.path)),
        }
    }

    /// Whether a property that the edit would change has been given another value since it was drafted.
    fn overwrites_newer_value(
        &self,
        path: &VaultPath,
        edit: &Edit,
        change: &Change,
    ) -> Result<bool, DraftError> {
        if change.replaced.is_empty() {
            return Ok(false);
        }
        let current = self.view.tree.text(self.view.existing(path)?)?;
        let wanted = edit
            .apply_to(&current)
            .map(|after| edit.replaced_in(&after))
            .unwrap_or_default();
        let is_newer = |(name, value)| {
            ![&change.replaced, &wanted]
                .iter()
                .any(|known| known.get(name) == Some(value))
        };
        Ok(edit.replaced_in(&current).iter().any(is_newer))
    }

    fn redo_replacement(
        &mut self,
        path: &VaultPath,
        edit: &Edit,
        base: &str,
    ) -> Result<ChangeOutcome, DraftError> {
        let current = self.view.tree.text(self.view.existing(path)?)?;
        if *current == *base {
            drop(current);
            return self
                .edit(path, edit.clone())
                .map(|_| ChangeOutcome::Applied);
        }
        let ours = match edit {
            Edit::Rewrite(text) => Some(text.to_string()),
            other => other.apply_to(base).ok(),
        };
        let merged = ours.and_then(|ours| merge(base, &ours, &current, Overlap::Refuse));
        let merged =
            merged.filter(|merged| super::guards::stays_well_formed(path, &current, merged));
        let merged = merged.ok_or_else(|| DraftError::Changed(path.clone()))?;
        self.edit(path, Edit::Rewrite(merged.into()))
            .map(|_| ChangeOutcome::Merged)
    }
}
