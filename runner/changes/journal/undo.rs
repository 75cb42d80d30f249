//! Undo: the inverse of an entry's changes, merged with whatever came later, as a new entry.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::apply::with_attempts;
use super::records::{NewEntry, Recorded};
use super::{EntryId, Journal, JournalError};
use crate::catalog::{NoteId, NoteMeta, resolve};
use crate::changes::tree::{EditRole, FileContent, Op, Tree};
use crate::changes::{ChangeOutcome, DraftError, Overlap, guards, merge};
use crate::markdown::edit_properties;
use crate::vault::{Hash, VaultPath, numbered_name};

/// How many numbered namesakes in the trash are looked through for a restored file's copy.
const TRASH_NAMESAKES: usize = 100;

/// What came of an undo.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undone {
    /// By the position of each change that was asked for and had been applied, in order.
    pub outcomes: Vec<(usize, UndoOutcome)>,
}

/// Whether one change was taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UndoOutcome {
    Undone,
    AlreadyUndone,
    /// Undoing it would have cost something that came later.
    Kept(String),
}

impl fmt::Display for UndoOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undone => f.write_str("undone"),
            Self::AlreadyUndone => f.write_str("already undone"),
            Self::Kept(cause) => write!(f, "not undone: {cause}"),
        }
    }
}

impl Journal {
    /// Takes back the changes at these positions, such as one run's share of a joint plan.
    pub fn undo_some(&self, id: EntryId, positions: &[usize]) -> Result<Undone, JournalError> {
        let _lock = self.lock_and_recover()?;
        let entry = self.entry(id)?.ok_or(JournalError::Pruned)?;
        let Recorded {
            changes: recorded,
            sequence,
            trashed,
            runner_folder,
        } = self.recorded(id)?.ok_or(JournalError::Pruned)?;
        if positions.iter().any(|&index| index >= recorded.len()) {
            return Err(JournalError::NoChange(recorded.len()));
        }
        let wanted: Vec<usize> = (0..recorded.len())
            .filter(|&index| positions.contains(&index) && entry.outcomes[index].is_applied())
            .collect();
        with_attempts(|| {
            let tree = Tree::new(self.vault.clone(), self.catalog.refresh()?);
            let mut inverse = Inverse {
                journal: self,
                tree,
                sequence,
                runner_folder: &runner_folder,
                ops: Vec::new(),
            };
            let (mut outcomes, mut undone, mut ops) = (Vec::new(), Vec::new(), Vec::new());
            for &index in wanted.iter().rev() {
                let outcome = match entry.undone.contains(&index) {
                    true => UndoOutcome::AlreadyUndone,
                    false => inverse.of_change(&recorded[index])?,
                };
                if outcome == UndoOutcome::Undone {
                    undone.push(index);
                    ops.push(std::mem::take(&mut inverse.ops));
                }
                outcomes.push((index, outcome));
            }
            if !undone.is_empty() {
                let applied = vec![ChangeOutcome::Applied; undone.len()];
                self.commit(
                    &inverse.tree,
                    &NewEntry {
                        key: None,
                        outcomes: &applied,
                        ops: &ops,
                        undoes: Some((id, &undone)),
                        runner_folder: &runner_folder,
                    },
                )?;
                self.take_out_of_trash(&trashed, &inverse.tree);
            }
            outcomes.reverse();
            Ok(Undone { outcomes })
        })
    }

    /// Best effort: a copy left in the trash does no harm.
    fn take_out_of_trash(&self, trashed: &[(VaultPath, Hash)], tree: &Tree) {
        let created = tree.drafted.values().filter(|file| file.origin.is_none());
        let restored: HashSet<Hash> = created
            .filter_map(|file| file.content.as_ref().map(FileContent::hash))
            .collect();
        for (path, hash) in trashed.iter().filter(|(_, hash)| restored.contains(hash)) {
            let numbered = (2..TRASH_NAMESAKES).map(|number| numbered_name(path.name(), number));
            let copies = std::iter::once(path.name().to_owned())
                .chain(numbered)
                .map(|name| self.vault.in_trash(&name));
            if let Some(copy) = copies
                .rev()
                .find(|copy| matches!(copy.hash(), Ok(Some(found)) if found == *hash))
            {
                let _ = copy
                    .remove()
                    .and_then(|()| self.vault.trash().remove_empty_folder());
            }
        }
    }
}

struct Inverse<'a> {
    journal: &'a Journal,
    tree: Tree,
    sequence: u64,
    runner_folder: &'a VaultPath,
    ops: Vec<Op>,
}

impl Inverse<'_> {
    /// A change is undone whole or not at all.
    fn of_change(&mut self, ops: &[Op<Hash>]) -> Result<UndoOutcome, JournalError> {
        // A lone operation fails before it changes the tree.
        let earlier = (ops.len() > 1).then(|| self.tree.clone());
        let mut parts = ops.rsplit(|op| matches!(op, Op::NextPart));
        let result =
            parts.try_for_each(
                |ops| match ops.iter().any(|op| matches!(op, Op::Moved { .. })) {
                    true => self.of_move(ops),
                    false => ops.iter().rev().try_for_each(|op| self.of_op(op)),
                },
            );
        match result {
            Ok(()) => Ok(UndoOutcome::Undone),
            Err(JournalError::Draft(error)) if !error.is_fault() => {
                if let Some(earlier) = earlier {
                    self.tree = earlier;
                }
                self.ops.clear();
                Ok(UndoOutcome::Kept(error.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    fn of_op(&mut self, op: &Op<Hash>) -> Result<(), JournalError> {
        match op {
            Op::MadeFolder(path) => self.ops.push(self.tree.drop_folder(path)),
            Op::DroppedFolder(path) => self.ops.extend(self.tree.make_folder(path)),
            Op::Created {
                path,
                hash,
                content,
            } => {
                let Ok(path) = self.locate(None, path) else {
                    return Ok(());
                };
                let found = self.tree.hash(&path)?;
                let is_only_stamped = || {
                    let (text, stamps) = (self.tree.text(&path), self.tree.snapshot.stamps());
                    (content.as_ref().zip(text.ok()))
                        .is_some_and(|(ours, text)| ours.is_that_of(&text, stamps))
                };
                if found != *hash && !is_only_stamped() {
                    return Err(DraftError::Changed(path).into());
                }
                self.ops.push(self.tree.remove(&path, found, false)?);
            }
            Op::Edited {
                path,
                note,
                before,
                after,
                role,
            } => {
                let path = match self.locate(*note, path) {
                    Err(_) if *role != EditRole::Subject => return Ok(()),
                    found => found?,
                };
                let current = self.tree.text(&path)?;
                let (mut after, mut before) = (self.version(*after)?, self.version(*before)?);
                let stamps = self.tree.snapshot.stamps();
                // A stamp that a plugin has set since is not ours to take back.
                if let Some(newer) = stamps.changed(&after, &current) {
                    [after, before] = [after, before]
                        .map(|text| edit_properties(&text, &newer).map_or(text, Arc::from));
                }
                let merged = merge(&after, &before, &current, Overlap::KeepTheirs)
                    .filter(|merged| guards::stays_well_formed(&path, &current, merged))
                    .ok_or_else(|| match role {
                        EditRole::Repair => DraftError::RepairChanged,
                        _ => DraftError::Changed(path.clone()),
                    })?;
                self.ops
                    .push(self.tree.rewrite(&path, current, merged.into()));
            }
            Op::Removed {
                path,
                hash,
                text,
                mode,
            } => {
                let path = self.tree.former_path(path, None)?;
                let content = match text {
                    Some(text) => FileContent::Text(self.version(*text)?),
                    None => FileContent::Kept(*hash),
                };
                self.ops.extend(self.tree.create(&path, content, *mode));
            }
            Op::Moved { .. } | Op::NextPart => {}
        }
        Ok(())
    }

    /// A repaired note that is unchanged gets its old bytes back. In any note written since, links
    /// are repaired afresh, so that those to the new name follow the file back.
    fn of_move(&mut self, ops: &[Op<Hash>]) -> Result<(), JournalError> {
        let mut moves = Vec::new();
        let mut restored = Vec::new();
        let mut repaired = HashSet::new();
        for op in ops {
            match op {
                Op::Moved { from, to, note } => {
                    let now_at = self.locate(*note, to)?;
                    if now_at == *to {
                        moves.push((now_at, self.tree.former_path(from, Some(to))?));
                    } else if now_at != *from {
                        return Err(DraftError::Moved(to.clone()).into());
                    }
                }
                Op::Edited {
                    path,
                    note,
                    before,
                    after,
                    ..
                } => {
                    let Ok(path) = self.locate(*note, path) else {
                        continue;
                    };
                    if let Some(current) = self
                        .tree
                        .text(&path)
                        .ok()
                        .filter(|text| Hash::of(&**text) == *after)
                    {
                        restored.push((path.clone(), current, self.version(*before)?));
                    }
                    repaired.insert(path);
                }
                _ => {}
            }
        }
        self.keep_those_that_still_fit(&mut restored, &moves);
        let exact: HashSet<&VaultPath> = restored.iter().map(|(path, ..)| path).collect();
        let repairs = self.tree.repairs(&moves, |path| {
            !exact.contains(path) && (repaired.contains(path) || self.is_newer(path))
        })?;
        let repairs = repairs
            .into_iter()
            .map(|repair| (repair.path, repair.before, repair.after));
        for (path, current, text) in restored.into_iter().chain(repairs) {
            self.ops.push(self.tree.rewrite(&path, current, text));
        }
        for (from, to) in &moves {
            self.ops.extend(self.tree.rename(from, to));
        }
        let mut folders = ops
            .iter()
            .rev()
            .filter(|op| matches!(op, Op::MadeFolder(_) | Op::DroppedFolder(_)));
        folders.try_for_each(|op| self.of_op(op))
    }

    /// Drops each old text in which a link would now lead elsewhere, as to a namesake made since.
    fn keep_those_that_still_fit(
        &self,
        restored: &mut Vec<(VaultPath, Arc<str>, Arc<str>)>,
        moves: &[(VaultPath, VaultPath)],
    ) {
        if restored.is_empty() {
            return;
        }
        let mut moved_back = self.tree.clone();
        for (from, to) in moves {
            moved_back.rename(from, to);
        }
        let destinations: HashMap<_, _> = moves.iter().map(|(from, to)| (from, to)).collect();
        let follow = |path: &VaultPath| destinations.get(path).copied().unwrap_or(path).clone();
        restored.retain(|(path, current, old)| {
            let [current, old] = [current, old].map(|text| NoteMeta::of(path, text).links);
            current.iter().zip(&old).all(|(current, old)| {
                let leads_to = resolve(&current.target, Some(path), &self.tree);
                current.target == old.target
                    || leads_to.is_none_or(|target| {
                        resolve(&old.target, Some(&follow(path)), &moved_back)
                            == Some(follow(&target))
                    })
            })
        });
    }

    /// Whether one of the owner's notes has been written since the entry was applied.
    fn is_newer(&self, path: &VaultPath) -> bool {
        self.tree
            .entry(path)
            .is_some_and(|entry| entry.sequence > self.sequence)
            && !path.is_within(self.runner_folder)
    }

    fn locate(&self, note: Option<NoteId>, path: &VaultPath) -> Result<VaultPath, DraftError> {
        let renamed = || {
            let entries = self.tree.snapshot.entries().special();
            let mut once_there = entries.filter(|entry| entry.former_paths().contains(path));
            self.tree
                .follow(&once_there.find(|entry| entry.by_runner)?.path)
                .cloned()
        };
        let found = self
            .tree
            .locate(note, path)
            .or_else(|| note.is_none().then(renamed)?);
        found.ok_or_else(|| DraftError::NotFound(path.clone()))
    }

    fn version(&self, hash: Hash) -> Result<Arc<str>, JournalError> {
        self.journal.version(hash)?.ok_or(JournalError::Pruned)
    }
}
