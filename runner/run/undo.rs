//! Undoing a pass, or one change of it, from the command line or by its note's `run_undo`.

use std::collections::HashMap;

use jiff::Timestamp;

use super::passes::{self, changes};
use super::{ChangeRecord, PassId, PassRecord, RunError, Runner, Stage};
use crate::changes::{UndoOutcome, audit};
use crate::policy::{Reason, Verdict};
use crate::reports::{wants_undo, without_undo};
use crate::store::{Lock, StoreError};
use crate::vault::{Hash, VaultPath};

impl Runner {
    /// `only` counts from 1, as the run note does. Returns the changes that it tried to undo.
    pub fn undo(&self, id: &str, only: Option<usize>) -> Result<Vec<ChangeRecord>, RunError> {
        let lock = self.outcome_lock()?;
        let pass = self.passes.find(id)?;
        let tried = self.undo_pass(&lock, &pass, only)?;
        if tried.is_empty() {
            let what = only.map_or("no change that".to_owned(), |number| {
                format!("no change {number} that")
            });
            return Err(RunError::Refused(format!(
                "run {} has {what} is applied and still kept. Its run note says what became of each",
                pass.id
            )));
        }
        Ok(tried)
    }

    /// Returns when to look again at notes that have only just changed.
    pub(super) fn read_undo_ticks(
        &self,
        lock: &Lock,
        now: Timestamp,
    ) -> Result<Vec<Timestamp>, RunError> {
        let snapshot = self.catalog.snapshot();
        let mut again = Vec::new();
        for (id, note, written) in self.kept_run_notes()? {
            let Some(entry) = snapshot
                .exact(&note)
                .filter(|entry| entry.hash != written && entry.problem.is_none())
            else {
                continue;
            };
            let text =
                String::from_utf8_lossy(&self.vault.read(&note)?.unwrap_or_default()).into_owned();
            if !wants_undo(&text) {
                continue;
            }
            if let Some(still) = self.still_at(&entry.stat, now) {
                again.push(still);
                continue;
            }
            let pass = self.passes.get(&id)?;
            self.undo_pass(lock, &pass, None)?;
            self.untick_undo(lock, &pass, &note)?;
        }
        Ok(again)
    }

    fn kept_run_notes(&self) -> Result<Vec<(PassId, VaultPath, Hash)>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT id, note_path, note_hash FROM passes WHERE NOT pruned AND note_path NOT NULL")?
                .query_map([], |row| row.try_into())?
                .collect()
        })
    }

    /// A run note that the owner has renamed or moved keeps its `run_undo`.
    pub(super) fn follow_run_notes(&self, _: &Lock) -> Result<(), RunError> {
        let snapshot = self.catalog.snapshot();
        let mut missing = self.kept_run_notes()?;
        missing.retain(|(_, note, _)| snapshot.exact(note).is_none());
        if missing.is_empty() {
            return Ok(());
        }
        let moved: HashMap<_, _> = (snapshot.entries().iter())
            .flat_map(|entry| {
                entry
                    .former_paths
                    .iter()
                    .map(|former| (former, &entry.path))
            })
            .collect();
        for (id, note, _) in missing {
            if let Some(path) = moved.get(&note) {
                self.store.write(|db| {
                    db.execute("UPDATE passes SET note_path = ? WHERE id = ?", (*path, &id))
                })?;
            }
        }
        Ok(())
    }

    /// A tick that is left on the note, because some change could not be undone, would act again.
    fn untick_undo(
        &self,
        lock: &Lock,
        pass: &PassRecord,
        note: &VaultPath,
    ) -> Result<(), RunError> {
        let text =
            String::from_utf8_lossy(&self.vault.read(note)?.unwrap_or_default()).into_owned();
        if let Some(unticked) = without_undo(&text).filter(|_| wants_undo(&text)) {
            self.vault.write_own(note, unticked)?;
            self.report(lock, pass)?;
        }
        Ok(())
    }

    fn undo_pass(
        &self,
        lock: &Lock,
        pass: &PassRecord,
        only: Option<usize>,
    ) -> Result<Vec<ChangeRecord>, RunError> {
        let numbered = (1..).zip(self.passes.changes(&pass.id)?);
        let wanted = numbered.filter(|(number, record)| {
            record.stage == Stage::Applied && only.is_none_or(|only| only == *number)
        });
        let mut records: Vec<ChangeRecord> = wanted.map(|(_, record)| record).collect();
        if records.is_empty() {
            return Ok(records);
        }
        self.store.write(|db| passes::mark_stale(db, &pass.id))?;
        records.sort_by_key(|record| record.applied);
        let entry_of = |record: &ChangeRecord| record.applied.map(|(entry, _)| entry);
        for same_entry in records
            .chunk_by_mut(|one, next| entry_of(one) == entry_of(next))
            .rev()
        {
            let Some(entry) = entry_of(&same_entry[0]) else {
                continue;
            };
            let positions: Vec<usize> = same_entry
                .iter()
                .filter_map(|record| Some(record.applied?.1))
                .collect();
            let outcomes = match self.journal.undo_some(entry, &positions) {
                Err(error) if error.is_refusal() => positions
                    .iter()
                    .map(|&index| (index, UndoOutcome::Kept(error.to_string())))
                    .collect(),
                undone => undone?.outcomes,
            };
            for (index, outcome) in outcomes {
                if let Some(record) = same_entry
                    .iter_mut()
                    .find(|record| record.applied == Some((entry, index)))
                {
                    self.record_undo(pass, record, outcome)?;
                }
            }
            self.store
                .write(|db| changes::update(db, &pass.id, same_entry, Timestamp::now()))?;
        }
        self.report(lock, pass)?;
        Ok(records)
    }

    fn record_undo(
        &self,
        pass: &PassRecord,
        record: &mut ChangeRecord,
        outcome: UndoOutcome,
    ) -> Result<(), RunError> {
        if let UndoOutcome::Kept(_) = outcome {
            record.remark = Some(outcome.to_string());
            return Ok(());
        }
        (record.stage, record.remark) = (Stage::Undone, None);
        let decided = audit::Decided::new("undo", record.describe(), Verdict::allow(Reason::Undo));
        Ok(audit::record(
            &self.store,
            &pass.id.run(record.run),
            &pass.job,
            &[decided],
            Timestamp::now(),
        )?)
    }
}
