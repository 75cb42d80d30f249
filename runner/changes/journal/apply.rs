//! Applying a plan: replay it on today's vault, then commit the difference.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::commit::Commit;
use super::records::NewEntry;
use super::steps::{FileStep, Steps};
use super::{Applied, Authority, EntryId, Journal, JournalError};
use crate::catalog::{Content, Entry, OwnWrite, Snapshot, fingerprint};
use crate::changes::emptied::Emptied;
use crate::changes::tree::{Op, Tree};
use crate::changes::{ChangeOutcome, Draft, Plan};
use crate::policy::{Decision, Reason};
use crate::store::Millis;
use crate::vault::{Hash, VaultPath, settles_at};

/// How often a plan is replayed when a save gets in between.
const ATTEMPTS: usize = 6;
/// A file that somebody else saved this recently may be about to be saved again.
const IN_USE: SignedDuration = SignedDuration::from_secs(1);
/// From recording an entry to its last rename.
const LONGEST_COMMIT: SignedDuration = SignedDuration::from_secs(60);
/// Walks of the whole vault take at most this fraction of the time spent applying.
const WALK_SHARE: u32 = 10;

impl Journal {
    /// Applies all changes that still fit and are still permitted, or none if a write fails.
    /// A second call with the same `key` changes nothing, and returns the first call's result.
    pub fn apply(
        &self,
        plan: &Plan,
        authority: Authority,
        key: &str,
    ) -> Result<Applied, JournalError> {
        let _lock = self.lock_and_recover()?;
        if let Some(earlier) = self.applied_under(key)? {
            return Ok(earlier);
        }
        let (policy, strictest) = match authority {
            Authority::Policy(policy) => (Arc::new(policy.clone()), Decision::Allow),
            Authority::Approved(policy) => (Arc::new(policy.clone()), Decision::Ask),
        };
        let mut barred = HashMap::new();
        with_attempts(|| {
            loop {
                let draft = Draft::new(
                    self.vault.clone(),
                    self.snapshot_for(plan, strictest)?,
                    policy.clone(),
                );
                let replayed = draft.replay(plan, strictest, &barred)?;
                // Judged after the replay, and so by the very text that would be replaced.
                let mut emptied = Vec::new();
                for note in replayed.draft.view.tree.emptied(plan) {
                    if !barred.contains_key(&note.change) && !self.has_emptied(&note)? {
                        emptied.push(note);
                    }
                }
                match emptied.into_iter().max_by_key(|emptied| emptied.until) {
                    Some(Emptied {
                        path,
                        until: Some(until),
                        ..
                    }) => return Err(JournalError::Emptied { path, until }),
                    Some(Emptied { change, .. }) => {
                        barred.insert(change, Reason::Emptied);
                        continue;
                    }
                    None => {}
                }
                let entry = NewEntry {
                    key: Some(key),
                    outcomes: &replayed.outcomes,
                    ops: &replayed.ops,
                    undoes: None,
                    runner_folder: &policy.ceiling().folder,
                };
                match self.commit(&replayed.draft.view.tree, &entry) {
                    // One read-only folder must not hold up the rest of the plan, or the service.
                    Err(JournalError::Unwritable { path, source }) => {
                        let culprits = replayed.changes_at(&path);
                        if culprits.is_empty() {
                            return Err(source.into());
                        }
                        let cause = match replayed.draft.view.shows(&path) {
                        true => source.to_string(),
                        false => "a private note that it touches cannot be written. Check its owner and mode".to_owned(),
                    };
                        barred.extend(
                            culprits
                                .into_iter()
                                .map(|index| (index, Reason::NotWritten(cause.clone()))),
                        );
                    }
                    committed => {
                        return Ok(Applied {
                            id: committed?,
                            outcomes: replayed.outcomes,
                        });
                    }
                }
            }
        })
    }

    /// Makes one of the runner's own small edits in a note of the owner's, such as clearing a tick.
    /// Returns false, having changed nothing, if the note no longer has the hash `expected`.
    pub(crate) fn rewrite(
        &self,
        path: &VaultPath,
        expected: Hash,
        text: &str,
    ) -> Result<bool, JournalError> {
        match self.replace_text(path, expected, text, &[ChangeOutcome::Applied]) {
            Err(JournalError::Draft(_)) => Ok(false),
            other => other,
        }
    }

    /// As [`Self::rewrite`], for a note of the runner's in which the owner has written. The entry
    /// holds no change, so it does not add to the [length](Self::length) that `Status.md` gives.
    pub(crate) fn rewrite_own(
        &self,
        path: &VaultPath,
        expected: Hash,
        text: &str,
    ) -> Result<bool, JournalError> {
        self.replace_text(path, expected, text, &[])
    }

    fn replace_text(
        &self,
        path: &VaultPath,
        expected: Hash,
        text: &str,
        outcomes: &[ChangeOutcome],
    ) -> Result<bool, JournalError> {
        let _lock = self.lock_and_recover()?;
        let mut tree = Tree::new(self.vault.clone(), self.catalog.snapshot());
        let before = tree.text(path)?;
        if Hash::of(&*before) != expected {
            return Ok(false);
        }
        let ops = [vec![tree.rewrite(path, before, text.into())]];
        let entry = NewEntry {
            key: None,
            outcomes,
            ops: &ops,
            undoes: None,
            runner_folder: path,
        };
        match self.commit(&tree, &entry) {
            Err(JournalError::Busy(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// When every note that the plan rewrites or removes will have lain still for `settle`, if
    /// that is later than `now`. Until then it may be half synced, or in the middle of a sentence.
    pub fn settles_at(&self, plan: &Plan, settle: Duration, now: Timestamp) -> Option<Timestamp> {
        let snapshot = self.catalog.snapshot();
        let targets = plan.changes.iter().flat_map(|change| change.paths());
        let saved = targets.filter_map(|path| self.saved_by_another(&snapshot, path));
        saved
            .filter_map(|saved| settles_at(saved, settle, now))
            .max()
    }

    /// Whether it was one of our own edits that left the note so.
    fn has_emptied(&self, note: &Emptied) -> Result<bool, JournalError> {
        let span = [note.saved - LONGEST_COMMIT, note.saved + IN_USE].map(Millis);
        let entries: Vec<EntryId> = self.store.read(|db| {
            db.prepare_cached(
                "SELECT id FROM journal WHERE ops IS NOT NULL AND at BETWEEN ? AND ?",
            )?
            .query_map(span, |row| row.get(0).map(EntryId))?
            .collect()
        })?;
        let leaves_it = |op: &Op<Hash>| matches!(op, Op::Edited { after, .. } | Op::Created { hash: after, .. } if *after == note.hash);
        let mut recorded = entries.into_iter().filter_map(|id| self.recorded(id).ok()?);
        Ok(recorded.any(|entry| entry.changes.iter().flatten().any(leaves_it)))
    }

    /// When the file last changed, unless that was our own write.
    fn saved_by_another(&self, snapshot: &Snapshot, path: &VaultPath) -> Option<Timestamp> {
        let stat = self.vault.stat(path).ok()??;
        let is_ours = |entry: &Entry| entry.stat == stat && self.has_written(entry.hash);
        (!snapshot.exact(path).is_some_and(is_ours)).then_some(stat.changed.time())
    }

    /// The catalogue, walked again only if the plan depends on something that may have changed.
    fn snapshot_for(
        &self,
        plan: &Plan,
        strictest: Decision,
    ) -> Result<Arc<Snapshot>, JournalError> {
        self.check_present()?;
        let snapshot = self.catalog.snapshot();
        let is_stale = |path: &VaultPath| {
            let is_file = matches!(self.vault.stat(path), Ok(Some(_)));
            is_file != snapshot.exact(path).is_some()
        };
        let mut paths = plan.changes.iter().flat_map(|change| change.paths());
        let needs_all = (plan.changes.iter()).any(|change| change.action.needs_whole_vault());
        let mut expires = self
            .walk_expires
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let is_recent = expires.is_some_and(|expires| Instant::now() < expires);
        let is_late = strictest == Decision::Ask;
        if !(paths.any(is_stale) || is_late || (needs_all && !is_recent)) {
            return Ok(snapshot);
        }
        let started = Instant::now();
        let snapshot = self.catalog.refresh()?;
        *expires = Some(started + (started.elapsed() * WALK_SHARE).min(Duration::from_secs(5)));
        Ok(snapshot)
    }

    /// Makes the vault on disk match the tree. The caller holds the apply lock.
    pub(super) fn commit(&self, tree: &Tree, entry: &NewEntry) -> Result<EntryId, JournalError> {
        let (steps, stagings) = Steps::of(tree)?;
        if steps.list.is_empty() {
            return self.begin(entry, &steps);
        }
        for op in entry.ops.iter().flatten() {
            if let Op::Removed {
                hash, text: None, ..
            } = op
                && let Some(removed) = tree.removed.iter().find(|removed| removed.hash == *hash)
            {
                self.keep_copy(&removed.origin, *hash)?;
            }
        }
        let in_use = steps.list.iter().any(|step| {
            matches!(step, FileStep::Replace { .. } | FileStep::Remove { .. })
                && self
                    .saved_by_another(&tree.snapshot, step.path())
                    .is_some_and(|saved| self.vault.now().duration_since(saved).abs() < IN_USE)
        });
        self.catalog.expect(&own_writes(tree))?;
        let id = self.begin(entry, &steps)?;
        Commit {
            journal: self,
            id,
            steps: &steps,
        }
        .run(stagings, in_use)?;
        for made in tree.drafted.keys().filter_map(|path| tree.made(path)) {
            made.discard(self.store.dir());
        }
        // The plan is applied whatever happens now, and the next refresh would catch up.
        if let Err(error) = self.catalog.refresh_paths(&steps.paths()) {
            tracing::warn!(%error, "the catalogue was not updated after a write");
        }
        Ok(id)
    }
}

pub(super) fn with_attempts<T>(
    mut attempt: impl FnMut() -> Result<T, JournalError>,
) -> Result<T, JournalError> {
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(JournalError::Busy(path)) => {
                tracing::debug!(%path, "saved during our write; trying again")
            }
            settled => return settled,
        }
    }
    attempt()
}

fn own_writes(tree: &Tree) -> Vec<OwnWrite> {
    let write = |path: &VaultPath| {
        let hash = match (tree.drafted_text(path), tree.made(path)) {
            (Some(text), _) => fingerprint(path, text.as_bytes()),
            (_, Some(made)) => made.fingerprint,
            _ => tree.entry(path)?.hash,
        };
        let moved_from = tree.origin(path).filter(|origin| *origin != path).cloned();
        Some(OwnWrite {
            path: path.clone(),
            hash,
            content: tree.drafted_text(path).map(|text| Content::of(text)),
            moved_from,
        })
    };
    tree.drafted.keys().filter_map(write).collect()
}
