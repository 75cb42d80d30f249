//! What is left of a pass after `keep`, and when the clock may be believed that `keep` has passed.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::change::intent;
use super::{PassId, Tables, changes, execute, rows};
use crate::catalog::{NoteId, Snapshot};
use crate::changes::EntryId;
use crate::store::{Millis, StoreError, retain};
use crate::vault::{Hash, VaultPath, later};

/// A clock that is wrongly ahead is taken to be set right within this time.
const CONFIRMED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Removes the details of passes that closed more than `keep` ago.
pub(crate) struct Pruning(pub(super) Tables);

impl Pruning {
    /// What closed before this instant may go. Pruning cannot be taken back, so it counts `keep`
    /// not from now but from a time that the clock showed a day ago and has not gone back on.
    /// `None`, with nothing written, while nothing is old enough even by the present reading.
    pub(crate) fn horizon(&self, keep: Duration) -> Result<Option<Timestamp>, StoreError> {
        let now = self.0.clock.now();
        let before = |instant: Timestamp| instant.checked_sub(keep).unwrap_or(Timestamp::MIN);
        let (has_old, witnessed): (bool, Option<Millis>) = self.0.store.read(|db| {
            let old = "SELECT 1 FROM passes WHERE state = 'closed' AND closed < ?1
                       UNION ALL SELECT 1 FROM runs JOIN passes ON id = pass WHERE delivery NOT NULL AND started < ?1";
            Ok((
                db.prepare_cached(old)?.exists([Millis(before(now))])?,
                db.query_row("SELECT witnessed FROM pruning", [], |row| row.get(0)).optional()?,
            ))
        })?;
        let witnessed = witnessed.map(|at| at.0);
        if witnessed.is_some_and(|at| at > now) {
            return self.0.execute("DELETE FROM pruning", []).map(|()| None);
        }
        if !has_old || witnessed.is_some_and(|at| now < later(at, CONFIRMED_AFTER.min(keep))) {
            return Ok(None);
        }
        self.0
            .execute("REPLACE INTO pruning VALUES (1, ?)", [Millis(now)])?;
        Ok(witnessed.map(before))
    }

    pub(crate) fn closed_before(&self, horizon: Timestamp) -> Result<Vec<PassId>, StoreError> {
        let query = "SELECT id FROM passes WHERE state = 'closed' AND closed < ?";
        self.0.rows(query, [Millis(horizon)], |row| row.get(0))
    }

    /// Keeps of the pass which notes it made, and what the owner declined.
    pub(crate) fn prune(&self, pass: &PassId) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            execute(
                db,
                "REPLACE INTO pruned_creations
                 SELECT target, job_id, iif(json_valid(work), json_remove(work, '$.is.input', '$.is.revision'), work)
                 FROM pass_changes
                 JOIN runs ON runs.pass = pass_changes.pass AND number = run JOIN passes ON passes.id = runs.pass
                 WHERE runs.pass = ? AND content IS NULL AND +stage = 'applied'",
                [pass],
            )?;
            for declined in changes::select(db, "pass = ? AND +stage IN ('skipped', 'rejected')", [pass])? {
                execute(
                    db,
                    "REPLACE INTO pruned_refusals SELECT target, job_id, ?, content
                     FROM pass_changes JOIN passes ON passes.id = pass WHERE pass_changes.id = ? AND job_id NOT NULL",
                    (intent(&declined.card), declined.id),
                )?;
            }
            let statements = [
                "DELETE FROM pass_changes WHERE pass = ?",
                "DELETE FROM runs WHERE pass = ?",
                "DELETE FROM pass_notices WHERE pass = ?",
                "DELETE FROM proposals WHERE pass = ?",
                "UPDATE passes SET state = 'pruned', unreported = 0, note_path = NULL, note_hash = NULL, note_text = NULL
                 WHERE id = ? AND state = 'closed'",
            ];
            statements.iter().try_for_each(|statement| execute(db, statement, [pass]))
        })
    }

    /// Drops what can no longer matter. Of pruned passes, a job needs only its last and its last good one.
    /// `known` are the notes that exist or may come back.
    pub(crate) fn sweep(
        &self,
        horizon: Timestamp,
        snapshot: &Snapshot,
        known: &HashSet<NoteId>,
    ) -> Result<(), StoreError> {
        let entries = snapshot.entries().iter();
        let first_paths: HashSet<_> = entries
            .map(|entry| {
                entry
                    .former_paths()
                    .first()
                    .unwrap_or(&entry.path)
                    .key()
                    .as_str()
                    .to_owned()
            })
            .collect();
        let content_at = |target: &str| {
            let path = VaultPath::parse(target).ok()?;
            Some(snapshot.get(&path)?.owner_hash)
        };
        self.0.store.write(|db| {
            execute(db, "DELETE FROM proposals WHERE state = 'closed' AND choice IS NULL AND created < ?
                         AND (pass IS NULL OR pass IN (SELECT id FROM passes WHERE state = 'pruned'))", [Millis(horizon)])?;
            execute(
                db,
                "DELETE FROM passes WHERE state = 'pruned' AND id NOT IN (SELECT pass FROM proposals WHERE pass NOT NULL)
                 AND place NOT IN (SELECT max(place) FROM passes WHERE job_id NOT NULL AND finished NOT NULL AND NOT dry_run
                                   GROUP BY job_id, status = 'failed')",
                [],
            )?;
            for (table, column) in [("note_history", "note_id"), ("note_history", "job_id"), ("handled_versions", "note_id"), ("handled_versions", "job_id"), ("pruned_refusals", "job_id"), ("job_memory", "job_id"), ("filing_choices", "note_id")] {
                retain(db, table, column, |id| known.contains(id))?;
            }
            retain(db, "pruned_creations", "target", |target: &String| first_paths.contains(target))?;
            // The heading is left out of its key's characters, so the last `#` ends the path.
            retain(db, "own_output", "target", |target: &String| {
                target.rsplit_once('#').and_then(|(path, _)| content_at(path)).is_some()
            })?;
            let refusals = rows(db, "SELECT target, content FROM pruned_refusals", [], |row| row.try_into())?;
            for (target, content) in refusals as Vec<(String, Option<Hash>)> {
                if content != content_at(&target) {
                    execute(db, "DELETE FROM pruned_refusals WHERE target = ? AND content IS ?", (&target, content))?;
                }
            }
            Ok(())
        })
    }

    /// A note with nothing of the owner's in it has gone to the trash under this name.
    pub(crate) fn note_trashed(&self, name: &str, hash: Hash) -> Result<(), StoreError> {
        let row = (name, hash, Millis(self.0.clock.now()));
        self.0
            .execute("REPLACE INTO trashed_notes VALUES (?, ?, ?)", row)
    }

    /// Forgets the notes that went to the trash before `horizon`, and returns them.
    pub(crate) fn take_trashed(
        &self,
        horizon: Timestamp,
    ) -> Result<Vec<(String, Hash)>, StoreError> {
        let take = "DELETE FROM trashed_notes WHERE at < ? RETURNING name, hash";
        (self.0.store).write(|db| rows(db, take, [Millis(horizon)], |row| row.try_into()))
    }

    /// The journal entries that a kept pass may still have to undo.
    pub(crate) fn entries_in_use(&self) -> Result<HashSet<EntryId>, StoreError> {
        let query = "SELECT DISTINCT entry FROM pass_changes WHERE stage IN ('applied', 'undoing')";
        let entries = self.0.rows(query, [], |row| row.get(0).map(EntryId))?;
        Ok(entries.into_iter().collect())
    }
}
