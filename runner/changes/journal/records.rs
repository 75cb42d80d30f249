//! The journal's tables, and the snapshots that undo and recovery need.
//!
//! Texts are rows, so that one flush commits them with their entry. A removed file that is not
//! text may be of any size, and is copied to `snapshots/`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction, params};
use serde::{Deserialize, Serialize};

use super::steps::Steps;
use super::{Applied, EntryId, Journal, JournalEntry, JournalError};
use crate::changes::ChangeOutcome;
use crate::changes::tree::Op;
use crate::store::{Json, Millis, StoreError};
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
"];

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

pub(super) struct NewEntry<'a> {
    pub runner_folder: &'a VaultPath,
    pub key: Option<&'a str>,
    pub outcomes: &'a [ChangeOutcome],
    pub ops: &'a [Vec<Op>],
    /// The entry, and its changes, that this one takes back.
    pub undoes: Option<(EntryId, &'a [usize])>,
}

impl Journal {
    pub fn entry(&self, id: EntryId) -> Result<Option<JournalEntry>, JournalError> {
        Ok(self.store.read(|db| {
            let undone = db
                .prepare_cached("SELECT change FROM journal_undone WHERE id = ? ORDER BY change")?
                .query_map([id.0], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            db.prepare_cached("SELECT at, outcomes, ops IS NOT NULL FROM journal WHERE id = ?")?
                .query_row([id.0], |row| {
                    Ok(JournalEntry {
                        id,
                        at: row.get::<_, Millis>(0)?.0,
                        outcomes: row.get::<_, Json<_>>(1)?.0,
                        can_undo: row.get(2)?,
                        undone,
                    })
                })
                .optional()
        })?)
    }

    /// Grows with every plan applied or undone, and never shrinks unless the state is restored.
    pub fn length(&self) -> Result<u64, JournalError> {
        let finished = "SELECT id FROM journal WHERE id NOT IN (SELECT id FROM journal_unfinished) ORDER BY id DESC LIMIT 1";
        Ok(self
            .store
            .read(|db| db.query_row(finished, [], |row| row.get(0)).optional())?
            .unwrap_or(0))
    }

    /// Drops the snapshots of entries made before this time, which can then not be undone. Their
    /// keys stay, so that no plan is ever applied again. Writes nothing if there are none.
    pub fn prune(&self, before: Timestamp) -> Result<usize, JournalError> {
        const EXPIRED: &str = "ops IS NOT NULL AND at < ?";
        let before = Millis(before);
        let query = format!("SELECT EXISTS (SELECT 1 FROM journal WHERE {EXPIRED})");
        if !self
            .store
            .read(|db| db.query_row(&query, [&before], |row| row.get(0)))?
        {
            return Ok(0);
        }
        let _lock = self.lock_and_recover()?;
        let (pruned, copies) = self.store.write_durably(|tx| {
            let pruned = tx.execute(
                &format!("UPDATE journal SET ops = NULL WHERE {EXPIRED}"),
                [&before],
            )?;
            tx.execute("DELETE FROM journal_versions WHERE used < ?", [&before])?;
            let copies: HashSet<PathBuf> = tx
                .prepare("SELECT hash FROM journal_versions WHERE text IS NULL")?
                .query_map([], |row| Ok(self.copy_path(row.get(0)?)))?
                .collect::<Result<_, _>>()?;
            Ok((pruned, copies))
        })?;
        for file in fs::read_dir(self.copies_folder())
            .into_iter()
            .flatten()
            .flatten()
        {
            if !copies.contains(&file.path()) {
                fs::remove_file(file.path()).map_err(failed_at(file.path()))?;
            }
        }
        Ok(pruned)
    }

    pub(super) fn applied_under(&self, key: &str) -> Result<Option<Applied>, JournalError> {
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

    pub(super) fn version(&self, hash: Hash) -> Result<Option<Arc<str>>, JournalError> {
        let text: Option<Option<String>> = self.store.read(|db| {
            db.prepare_cached("SELECT text FROM journal_versions WHERE hash = ?")?
                .query_row([hash], |row| row.get(0))
                .optional()
        })?;
        Ok(text.flatten().map(Arc::from))
    }

    /// Whether a recent entry wrote or replaced this content.
    pub(super) fn has_written(&self, hash: Hash) -> bool {
        let known = self.store.read(|db| {
            db.prepare_cached("SELECT 1 FROM journal_versions WHERE hash = ?")?
                .exists([hash])
        });
        known.unwrap_or(false)
    }

    /// Copies a file that is about to be removed, unless it no longer has this hash.
    pub(super) fn keep_copy(&self, path: &VaultPath, hash: Hash) -> Result<(), JournalError> {
        let changed = || JournalError::Busy(path.clone());
        let mut original = self.vault.slot(path).open()?.ok_or_else(changed)?;
        let folder = self.copies_folder();
        let mut copy = || -> io::Result<bool> {
            fs::create_dir_all(&folder)?;
            let mut copy = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut original, copy.as_file_mut())?;
            if Hash::of_reader(copy.reopen()?)? != hash {
                return Ok(false);
            }
            copy.persist(self.copy_path(hash))?.sync_all()?;
            File::open(&folder)?.sync_all().map(|()| true)
        };
        copy()
            .map_err(failed_at(folder.clone()))?
            .then_some(())
            .ok_or_else(changed)
    }

    pub(super) fn open_copy(&self, hash: Hash) -> Result<File, JournalError> {
        let path = self.copy_path(hash);
        File::open(&path).map_err(failed_at(path))
    }

    fn copy_path(&self, hash: Hash) -> PathBuf {
        self.copies_folder().join(hash.to_string())
    }

    fn copies_folder(&self) -> PathBuf {
        self.store.dir().join("snapshots")
    }
}

fn failed_at(path: PathBuf) -> impl FnOnce(io::Error) -> JournalError {
    |source| StoreError::Io { path, source }.into()
}

/// Stores the texts of `op`, and returns it with their hashes in their place.
fn keep_versions(tx: &Transaction, op: &Op, now: &Millis) -> rusqlite::Result<Op<Hash>> {
    let keep = |hash: Hash, text: Option<&str>| {
        tx.prepare_cached(
            "INSERT INTO journal_versions VALUES (?, ?, ?)
             ON CONFLICT DO UPDATE SET used = max(used, excluded.used), text = coalesce(text, excluded.text)",
        )?
        .execute(params![hash, now, text])
        .map(|_| hash)
    };
    let keep_text = |text: Arc<str>| keep(Hash::of(&*text), Some(&text));
    Ok(match op.clone() {
        Op::MadeFolder(path) => Op::MadeFolder(path),
        Op::DroppedFolder(path) => Op::DroppedFolder(path),
        Op::Created { path, hash } => Op::Created {
            path,
            hash: keep(hash, None)?,
        },
        Op::Moved { from, to, note } => Op::Moved { from, to, note },
        Op::Edited {
            path,
            note,
            before,
            after,
        } => Op::Edited {
            path,
            note,
            before: keep_text(before)?,
            after: keep_text(after)?,
        },
        Op::Removed {
            path,
            hash,
            text,
            mode,
        } => {
            keep(hash, text.as_deref())?;
            Op::Removed {
                path,
                hash,
                text: text.map(|_| hash),
                mode,
            }
        }
    })
}
