//! The journal's tables, and its entries in them.

use rusqlite::{OptionalExtension, Transaction, params};
use serde::{Deserialize, Serialize};

use super::snapshots::keep_versions;
use super::steps::Steps;
use super::{Applied, EntryId, Journal, JournalError};
use crate::changes::ChangeOutcome;
use crate::changes::tree::Op;
use crate::store::{Json, Millis, RecordColumn, mend_with};
use crate::vault::{Hash, VaultPath};

pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE journal (
        id INTEGER PRIMARY KEY,
        key TEXT UNIQUE,
        at INTEGER NOT NULL,
        outcomes TEXT NOT NULL,
        ops TEXT -- what each change did; NULL once pruned
    );
    CREATE INDEX journal_undoable ON journal (at) WHERE ops IS NOT NULL;
    CREATE TABLE journal_unfinished (
        id INTEGER PRIMARY KEY REFERENCES journal ON DELETE CASCADE,
        phase TEXT NOT NULL,
        steps TEXT NOT NULL
    );
    CREATE TABLE journal_undone (
        id INTEGER NOT NULL REFERENCES journal,
        change INTEGER NOT NULL,
        by INTEGER NOT NULL REFERENCES journal ON DELETE CASCADE,
        PRIMARY KEY (id, change)
    );
    CREATE TABLE journal_versions (
        hash BLOB PRIMARY KEY,
        used INTEGER NOT NULL,
        text TEXT -- NULL for a created file, and for one in snapshots/
    );
    CREATE TABLE journal_rescues (copy TEXT PRIMARY KEY, note TEXT NOT NULL, cause TEXT NOT NULL);
", "
    CREATE TABLE journal_chunks (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);
    ALTER TABLE journal_versions ADD chunks TEXT; -- for a long text: ranges of ids, in order
    CREATE INDEX journal_undone_by ON journal_undone (by);
"];

const INTERRUPTED: &str = "a write that a crash interrupted. Check the notes of the latest run, and any hidden `.vaultrun-*.tmp` file beside them";

pub(crate) const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Json<Vec<ChangeOutcome>>>(
        "journal.outcomes",
        "what came of a run's changes. They cannot be undone",
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    "UPDATE journal SET outcomes = '[]', ops = NULL WHERE CAST(outcomes AS BLOB) = ?1",
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Phase>>("journal_unfinished.phase", INTERRUPTED, |db, bad| {
        mend_with(
            db,
            bad,
            &["DELETE FROM journal_unfinished WHERE CAST(phase AS BLOB) = ?1"],
        )
    }),
    RecordColumn::of::<Json<Steps>>("journal_unfinished.steps", INTERRUPTED, |db, bad| {
        mend_with(
            db,
            bad,
            &["DELETE FROM journal_unfinished WHERE CAST(steps AS BLOB) = ?1"],
        )
    }),
    RecordColumn::of::<Json<super::rescue::RescueCause>>(
        "journal_rescues.cause",
        "why a conflict copy was made",
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE journal_rescues SET cause = '"not-merged"' WHERE CAST(cause AS BLOB) = ?1"#,
                ],
            )
        },
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Phase {
    Staging,
    Prepared,
    Reverting,
    Committed,
    Done,
}

/// What undo needs to know of an entry.
#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    pub changes: Vec<Vec<Op<Hash>>>,
    /// The catalogue's sequence once it has taken in the entry's own writes.
    pub sequence: u64,
    /// What went to the trash, by its path on disk.
    pub trashed: Vec<(VaultPath, Hash)>,
    /// Links in it are not repaired.
    pub runner_folder: VaultPath,
}

pub(super) struct StoredEntry {
    pub outcomes: Vec<ChangeOutcome>,
    /// The positions of the changes that have been undone.
    pub undone: Vec<usize>,
}

pub(super) struct NewEntry<'a> {
    pub runner_folder: &'a VaultPath,
    pub key: Option<&'a str>,
    pub outcomes: &'a [ChangeOutcome],
    pub ops: &'a [Vec<Op>],
    /// The entry, and its changes, that this one takes back.
    pub undoes: Option<(EntryId, &'a [usize])>,
}

impl Journal {
    pub(super) fn entry(&self, id: EntryId) -> Result<Option<StoredEntry>, JournalError> {
        Ok(self.store.read(|db| {
            let undone = db
                .prepare_cached("SELECT change FROM journal_undone WHERE id = ? ORDER BY change")?
                .query_map([id.0], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            db.prepare_cached("SELECT outcomes FROM journal WHERE id = ?")?
                .query_row([id.0], |row| {
                    Ok(StoredEntry {
                        outcomes: row.get::<_, Json<_>>(0)?.0,
                        undone,
                    })
                })
                .optional()
        })?)
    }

    /// Grows with every plan applied or undone, and never shrinks: pruning keeps the last such entry.
    pub fn length(&self) -> Result<u64, JournalError> {
        let finished = "SELECT id FROM journal WHERE outcomes != '[]' AND id NOT IN (SELECT id FROM journal_unfinished) ORDER BY id DESC LIMIT 1";
        Ok(self
            .store
            .read(|db| db.query_row(finished, [], |row| row.get(0)).optional())?
            .unwrap_or(0))
    }

    /// What [`Self::apply`] returned for this key, if it has been called with it.
    pub(crate) fn applied_under(&self, key: &str) -> Result<Option<Applied>, JournalError> {
        Ok(self.store.read(|db| {
            db.prepare_cached("SELECT id, outcomes FROM journal WHERE key = ?")?
                .query_row([key], |row| {
                    Ok(Applied {
                        id: EntryId(row.get(0)?),
                        outcomes: row.get::<_, Json<_>>(1)?.0,
                    })
                })
                .optional()
        })?)
    }

    /// Records the entry with its snapshots, in the phase `Staging` if it has steps.
    pub(super) fn begin(&self, entry: &NewEntry, steps: &Steps) -> Result<EntryId, JournalError> {
        let now = Millis(self.vault.now());
        let sequence = self.catalog.snapshot().sequence() + 1;
        let record = |tx: &Transaction| {
            let ops = entry
                .ops
                .iter()
                .map(|ops| ops.iter().map(|op| keep_versions(tx, op, &now)).collect());
            let ops = Recorded {
                changes: ops.collect::<Result<_, _>>()?,
                sequence,
                trashed: steps.trashed(),
                runner_folder: entry.runner_folder.clone(),
            };
            tx.prepare_cached("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)")?
                .execute(params![entry.key, now, Json(entry.outcomes), Json(ops)])?;
            let id = tx.last_insert_rowid();
            if !steps.list.is_empty() {
                tx.prepare_cached("INSERT INTO journal_unfinished VALUES (?, ?, ?)")?
                    .execute((id, Json(Phase::Staging), Json(steps)))?;
            }
            if let Some((undone, changes)) = entry.undoes {
                for change in changes {
                    tx.execute(
                        "INSERT INTO journal_undone VALUES (?, ?, ?)",
                        (undone.0, change, id),
                    )?;
                }
            }
            Ok(EntryId(id))
        };
        // With steps to take, the flush comes once their files are staged.
        Ok(match steps.list.is_empty() {
            true => self.store.write_durably(record),
            false => self.store.write(record),
        }?)
    }

    pub(super) fn set_phase(&self, id: EntryId, phase: Phase) -> Result<(), JournalError> {
        match phase {
            // Not flushed: after a power cut, disposing again finds nothing left to do.
            Phase::Done => self.store.write(|tx| {
                tx.prepare_cached("DELETE FROM journal_unfinished WHERE id = ?")?
                    .execute([id.0])
            }),
            _ => self.store.write_durably(|tx| {
                tx.prepare_cached(
                    "UPDATE journal_unfinished SET phase = ?1 WHERE id = ?2 AND phase != ?1",
                )?
                .execute((Json(phase), id.0))
            }),
        }?;
        Ok(())
    }

    pub(super) fn forget(&self, id: EntryId) -> Result<(), JournalError> {
        self.store
            .write(|tx| tx.execute("DELETE FROM journal WHERE id = ?", [id.0]))?;
        Ok(())
    }

    pub(super) fn unfinished(&self) -> Result<Vec<(EntryId, Phase, Steps)>, JournalError> {
        Ok(self.store.read(|db| {
            db.prepare_cached("SELECT id, phase, steps FROM journal_unfinished ORDER BY id")?
                .query_map([], |row| {
                    Ok((
                        EntryId(row.get(0)?),
                        row.get::<_, Json<_>>(1)?.0,
                        row.get::<_, Json<_>>(2)?.0,
                    ))
                })?
                .collect()
        })?)
    }

    pub(super) fn is_unfinished(&self, id: EntryId) -> Result<bool, JournalError> {
        Ok(self.unfinished()?.iter().any(|(found, ..)| *found == id))
    }

    /// `None` once pruned.
    pub(super) fn recorded(&self, id: EntryId) -> Result<Option<Recorded>, JournalError> {
        let ops: Option<Json<_>> = self.store.read(|db| {
            db.query_row("SELECT ops FROM journal WHERE id = ?", [id.0], |row| {
                row.get(0)
            })
        })?;
        Ok(ops.map(|ops| ops.0))
    }
}
