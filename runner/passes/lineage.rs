//! What passes have led to: the results that other jobs follow, and the notes that they made.

use super::stored::Stored;
use super::{PassId, Subject, Tables, Work};
use crate::catalog::NoteId;
use crate::store::StoreError;
use crate::vault::VaultPath;

/// Answers which passes had results, and which pass made a note.
pub(crate) struct Lineage(pub(super) Tables);

impl Lineage {
    /// Of the job's latest real passes, those with nothing left to decide that came to something,
    /// oldest first. One that drafted changes came to something only if one of them was applied.
    pub(crate) fn fruitful(&self, job: NoteId, latest: usize) -> Result<Vec<PassId>, StoreError> {
        self.0.rows(
            "SELECT id FROM (
                 SELECT id, place, status, state FROM passes
                 WHERE job_id = ? AND NOT dry_run AND errand IS NULL ORDER BY place DESC LIMIT ?
             ) AS recent
             WHERE state = 'closed' AND coalesce(
                 (SELECT max(+stage = 'applied') FROM pass_changes WHERE pass = recent.id),
                 status = 'succeeded' OR (status IN ('failed', 'limited') AND EXISTS (
                     SELECT 1 FROM runs WHERE pass = recent.id
                         AND result ->> '$.is.ending' = 'done' AND result ->> '$.is.answer' <> ''))
                 OR (status = 'unchanged' AND EXISTS (
                     SELECT 1 FROM runs WHERE pass = recent.id AND result ->> '$.is.idleness' = 'no-change')))
             ORDER BY place",
            (job, latest),
            |row| row.get(0),
        )
    }

    /// The job whose run created the note at `path`, and what that run was about.
    pub(crate) fn maker_of(
        &self,
        path: &VaultPath,
    ) -> Result<Option<(Option<NoteId>, Subject)>, StoreError> {
        let makers = self.0.rows(
            "SELECT job_id, work, pass_changes.id AS latest FROM pass_changes
             JOIN runs ON runs.pass = pass_changes.pass AND number = run
             JOIN passes ON passes.id = runs.pass
             WHERE target = ?1 AND content IS NULL AND +stage IN ('applied', 'allowed', 'approved')
             UNION ALL SELECT job_id, work, 0 FROM pruned_creations WHERE target = ?1
             ORDER BY latest DESC LIMIT 1",
            [path.key().as_str()],
            |row| Ok((row.get(0)?, row.get::<_, Stored<Work>>(1)?.0.subject)),
        )?;
        Ok(makers.into_iter().next())
    }
}
