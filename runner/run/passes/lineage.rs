//! What passes have led to: the results that other jobs follow, and the notes that they made.

use rusqlite::{OptionalExtension, params};

use super::{Passes, Stage};
use crate::catalog::NoteId;
use crate::reports::RunStatus;
use crate::run::{PassId, Subject, Work};
use crate::store::{Json, StoreError};
use crate::vault::VaultPath;

impl Passes {
    /// Of the job's latest real passes, those with nothing left to decide that came to something,
    /// oldest first. One that drafted changes came to something only if one of them was applied.
    pub fn fruitful(&self, job: NoteId, latest: usize) -> Result<Vec<PassId>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached(
                "SELECT id FROM (
                     SELECT id, started, status, outcome_at FROM passes
                     WHERE job_id = ?1 AND NOT dry_run AND NOT pruned ORDER BY started DESC LIMIT ?2
                 ) AS recent
                 WHERE outcome_at NOT NULL AND coalesce(
                     (SELECT max(stage = ?3) FROM pass_changes WHERE pass = recent.id), status = ?4)
                 ORDER BY started",
            )?
            .query_map(
                params![
                    job,
                    latest,
                    Json(Stage::Applied),
                    Json(RunStatus::Succeeded)
                ],
                |row| row.get(0),
            )?
            .collect()
        })
    }

    /// The job whose run created the note at `path`, and what that run was about.
    pub fn maker_of(
        &self,
        path: &VaultPath,
    ) -> Result<Option<(Option<NoteId>, Subject)>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached(
                "SELECT job_id, work, pass_changes.id AS place FROM pass_changes
                 JOIN runs ON runs.pass = pass_changes.pass AND number = run
                 JOIN passes ON passes.id = runs.pass
                 WHERE target = ?1 AND content IS NULL AND stage IN (?2, ?3, ?4)
                 UNION ALL SELECT job_id, work, 0 FROM pruned_creations WHERE target = ?1
                 ORDER BY place DESC",
            )?
            .query_row(
                params![
                    path.key().as_str(),
                    Json(Stage::Applied),
                    Json(Stage::Allowed),
                    Json(Stage::Approved)
                ],
                |row| Ok((row.get(0)?, row.get::<_, Json<Work>>(1)?.0.subject)),
            )
            .optional()
        })
    }
}
