//! After `keep`: undo ends, run notes go to the trash, and the store keeps figures and answers.

use jiff::Timestamp;
use rusqlite::params;

use super::{PassRecord, RunError, Runner, Stage};
use crate::catalog::LinkName;
use crate::reports::{Written, without_undo};
use crate::store::{Json, Millis};

impl Runner {
    /// Needs a fresh catalogue. Writes nothing if nothing is old enough.
    pub fn tidy(&self, now: Timestamp) -> Result<(), RunError> {
        let Ok(limit) = now.checked_sub(self.config.keep) else {
            return Ok(());
        };
        let old = self
            .passes
            .select("WHERE NOT pruned AND outcome_at < ?", [Millis(limit)])?;
        if old.is_empty() {
            return Ok(());
        }
        let _lock = self.outcome_lock()?;
        for pass in &old {
            if let Some(written) = self.written_run_note(&pass.id)?
                && let Err(error) = self.retire_run_note(&written)
            {
                tracing::warn!(%error, "an old run note stays where it is");
            }
            self.prune(pass)?;
        }
        // Undo counts from a pass's last outcome, so its earlier journal entries must last as long.
        let oldest_kept: Option<Millis> = self.store.read(|db| {
            db.query_row(
                "SELECT min(started) FROM passes WHERE NOT pruned",
                [],
                |row| row.get(0),
            )
        })?;
        self.journal.prune(
            oldest_kept.map_or(limit, |started| started.0.min(limit)),
            &Default::default(),
        )?;
        Ok(())
    }

    /// A note that the owner edited, moved or linked to is theirs, and only loses its undo box.
    fn retire_run_note(&self, Written { path, text }: &Written) -> Result<(), RunError> {
        let Some(current) = self.vault.read(path)? else {
            return Ok(());
        };
        let snapshot = self.catalog.snapshot();
        let linking = snapshot.linking_to([&LinkName::of(path.as_str())])?;
        let is_linked = linking
            .iter()
            .any(|entry| !entry.path.is_within(&self.config.folder));
        let is_moved = snapshot
            .exact(path)
            .is_some_and(|entry| !entry.former_paths.is_empty());
        if current == text.as_bytes() && !is_linked && !is_moved {
            return self.remove_own_note(path, true);
        }
        if let Some(text) = str::from_utf8(&current).ok().and_then(without_undo) {
            self.vault.write_own(path, text)?;
        }
        Ok(())
    }

    fn prune(&self, pass: &PassRecord) -> Result<(), RunError> {
        Ok(self.store.write(|db| {
            db.execute(
                "REPLACE INTO pruned_creations
                 SELECT target, ?3, json_object('subject', work -> 'subject') FROM pass_changes
                 JOIN runs ON runs.pass = pass_changes.pass AND number = run
                 WHERE runs.pass = ?1 AND content IS NULL AND stage = ?2",
                params![pass.id, Json(Stage::Applied), pass.job_id],
            )?;
            // That a change was declined must be remembered, or the job would ask again.
            let declined = params![pass.id, Json(Stage::Skipped), Json(Stage::Rejected)];
            db.execute("DELETE FROM pass_changes WHERE pass = ? AND stage NOT IN (?, ?)", declined)?;
            for statement in [
                "UPDATE pass_changes SET card = NULL, remark = NULL WHERE pass = ?",
                "DELETE FROM runs WHERE pass = ?",
                "DELETE FROM pass_notices WHERE pass = ?",
                "UPDATE passes SET pruned = 1, note_path = NULL, note_hash = NULL, note_text = NULL WHERE id = ?",
            ] {
                db.execute(statement, [&pass.id])?;
            }
            Ok(())
        })?)
    }
}
