//! Forgetting what can no longer be undone.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::Connection;

use super::records::Recorded;
use super::{EntryId, Journal, JournalError, chunks};
use crate::changes::tree::Op;
use crate::store::{Json, Millis};
use crate::vault::Hash;

impl Journal {
    /// Ends undo for the entries made before this time, except the `spared` ones, and says how many
    /// those were. Writes nothing if there are none.
    ///
    /// An entry's key stays until a later entry has expired too. So a plan that was applied just
    /// before a crash is not applied again, however long the runner was down.
    pub fn prune(
        &self,
        before: Timestamp,
        spared: &HashSet<EntryId>,
    ) -> Result<usize, JournalError> {
        let old = || self.store.read(|db| undoable_before(db, before));
        if old()?.iter().all(|id| spared.contains(id)) {
            return Ok(0);
        }
        let _lock = self.lock_and_recover()?;
        let (kept, expired): (Vec<_>, Vec<_>) =
            old()?.into_iter().partition(|id| spared.contains(id));
        let present = Vec::from_iter(self.rescues()?.into_iter().map(|rescue| rescue.copy));
        self.store.write_durably(|tx| {
            for id in &expired {
                tx.prepare_cached("UPDATE journal SET ops = NULL WHERE id = ?")?
                    .execute([id.0])?;
            }
            forget_entries(tx)?;
            forget_versions(tx, before, &kept)?;
            tx.execute(
                "DELETE FROM journal_rescues WHERE copy NOT IN (SELECT value FROM json_each(?))",
                [Json(&present)],
            )
        })?;
        self.sweep_copies()?;
        Ok(expired.len())
    }
}

fn undoable_before(db: &Connection, before: Timestamp) -> rusqlite::Result<Vec<EntryId>> {
    db.prepare_cached("SELECT id FROM journal WHERE ops IS NOT NULL AND at < ?")?
        .query_map([Millis(before)], |row| row.get(0).map(EntryId))?
        .collect()
}

/// An undo stays for as long as the entry that it took back, which must not be undone twice.
fn forget_entries(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(
        "DELETE FROM journal_undone WHERE id IN (SELECT id FROM journal WHERE ops IS NULL);
         DELETE FROM journal
         WHERE ops IS NULL
           AND (outcomes = '[]' OR id < (SELECT max(id) FROM journal WHERE ops IS NULL AND outcomes != '[]'))
           AND id NOT IN (SELECT by FROM journal_undone)",
    )
}

fn forget_versions(db: &Connection, before: Timestamp, kept: &[EntryId]) -> rusqlite::Result<()> {
    let mut needed = Vec::new();
    for id in kept {
        // A record that cannot be read cannot be undone, and must not keep the rest from going.
        let recorded = db
            .prepare_cached("SELECT ops FROM journal WHERE id = ?")?
            .query_row([id.0], |row| Ok(row.get::<_, Json<Recorded>>(0).ok()))?;
        let ops = recorded
            .iter()
            .flat_map(|ops| ops.0.changes.iter().flatten());
        needed.extend(ops.flat_map(versions_of));
    }
    db.execute(
        "DELETE FROM journal_versions
         WHERE used < ? AND hash NOT IN (SELECT unhex(value) FROM json_each(?))",
        (Millis(before), Json(needed)),
    )?;
    chunks::sweep(db)
}

fn versions_of(op: &Op<Hash>) -> Vec<Hash> {
    match *op {
        Op::Edited { before, after, .. } => vec![before, after],
        Op::Created { hash, .. } | Op::Removed { hash, .. } => vec![hash],
        Op::MadeFolder(_) | Op::DroppedFolder(_) | Op::Moved { .. } | Op::NextPart => Vec::new(),
    }
}
