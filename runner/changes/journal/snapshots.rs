//! The versions of files that undo and recovery need.
//!
//! Texts are rows, so that one flush commits them with their entry. A removed file that is not
//! text may be of any size, and is copied to `snapshots/`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{OptionalExtension, Transaction};

use super::{Journal, JournalError, chunks};
use crate::changes::tree::Op;
use crate::store::{Json, Millis, StoreError};
use crate::vault::{Hash, VaultPath};

impl Journal {
    pub(super) fn version(&self, hash: Hash) -> Result<Option<Arc<str>>, JournalError> {
        let bytes = self.store.read(|db| {
            let stored: Option<(Option<String>, Option<Json<Vec<_>>>)> = db
                .prepare_cached("SELECT text, chunks FROM journal_versions WHERE hash = ?")?
                .query_row([hash], |row| row.try_into())
                .optional()?;
            match stored.unwrap_or_default() {
                (_, Some(Json(ranges))) => chunks::join(db, &ranges).map(Some),
                (text, None) => Ok(text.map(String::into_bytes)),
            }
        })?;
        // Undo would write whatever this returns over the owner's note.
        let checked = |bytes: Vec<u8>| match String::from_utf8(bytes) {
            Ok(text) if Hash::of(&text) == hash => Ok(Arc::from(text)),
            _ => Err(StoreError::Record(
                "an earlier version of a note is not as it was stored".into(),
            )),
        };
        Ok(bytes.map(checked).transpose()?)
    }

    /// Whether a recent entry wrote or replaced this content.
    pub(crate) fn has_written(&self, hash: Hash) -> bool {
        let known = self.store.read(|db| {
            db.prepare_cached("SELECT 1 FROM journal_versions WHERE hash = ?")?
                .exists([hash])
        });
        known.unwrap_or(false)
    }

    /// Copies a file that is about to be removed, unless it no longer has this hash.
    pub(super) fn keep_copy(&self, path: &VaultPath, hash: Hash) -> Result<(), JournalError> {
        let changed = || JournalError::Busy(path.clone());
        let original = self.vault.spot(path).open()?.ok_or_else(changed)?;
        self.copy_in(original, hash)?
            .then_some(())
            .ok_or_else(changed)
    }

    /// False, with nothing kept, if the content does not have this hash.
    pub(super) fn copy_in(
        &self,
        mut content: impl io::Read,
        hash: Hash,
    ) -> Result<bool, StoreError> {
        let folder = self.copies_folder();
        let mut copy = || -> io::Result<bool> {
            fs::create_dir_all(&folder)?;
            let mut copy = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut content, copy.as_file_mut())?;
            if Hash::of_reader(copy.reopen()?)? != hash {
                return Ok(false);
            }
            copy.persist(self.copy_path(hash))?.sync_all()?;
            File::open(&folder)?.sync_all().map(|()| true)
        };
        copy().map_err(StoreError::at(&folder))
    }

    pub(super) fn open_copy(&self, hash: Hash) -> Result<File, JournalError> {
        let path = self.copy_path(hash);
        Ok(File::open(&path).map_err(StoreError::at(&path))?)
    }

    /// Removes the copies of files whose versions have been pruned.
    pub(super) fn sweep_copies(&self) -> Result<(), JournalError> {
        let kept: HashSet<PathBuf> = self.store.read(|db| {
            db.prepare("SELECT hash FROM journal_versions")?
                .query_map([], |row| Ok(self.copy_path(row.get(0)?)))?
                .collect()
        })?;
        let files = fs::read_dir(self.copies_folder()).into_iter().flatten();
        for file in files.flatten().map(|file| file.path()) {
            if !kept.contains(&file) {
                fs::remove_file(&file).map_err(StoreError::at(&file))?;
            }
        }
        Ok(())
    }

    pub(super) fn copy_path(&self, hash: Hash) -> PathBuf {
        self.copies_folder().join(hash.to_string())
    }

    fn copies_folder(&self) -> PathBuf {
        self.store.dir().join("snapshots")
    }
}

/// Stores the texts of `op`, and returns it with their hashes in their place.
pub(super) fn keep_versions(tx: &Transaction, op: &Op, now: &Millis) -> rusqlite::Result<Op<Hash>> {
    let keep = |hash: Hash, text: Option<&str>| {
        let has_text: bool = tx
            .prepare_cached(
                "INSERT INTO journal_versions (hash, used) VALUES (?, ?)
                 ON CONFLICT DO UPDATE SET used = max(used, excluded.used)
                 RETURNING text NOT NULL OR chunks NOT NULL",
            )?
            .query_row((hash, now), |row| row.get(0))?;
        if let Some(text) = text.filter(|_| !has_text) {
            let (text, chunks) = match text.len() > chunks::LONGEST {
                true => (None, Some(Json(chunks::keep(tx, text)?))),
                false => (Some(text), None),
            };
            tx.prepare_cached("UPDATE journal_versions SET text = ?, chunks = ? WHERE hash = ?")?
                .execute((text, chunks, hash))?;
        }
        Ok::<_, rusqlite::Error>(hash)
    };
    let keep_text = |text: Arc<str>| keep(Hash::of(&*text), Some(&text));
    Ok(match op.clone() {
        Op::NextPart => Op::NextPart,
        Op::MadeFolder(path) => Op::MadeFolder(path),
        Op::DroppedFolder(path) => Op::DroppedFolder(path),
        Op::Created {
            path,
            hash,
            content,
        } => Op::Created {
            path,
            content,
            hash: keep(hash, None)?,
        },
        Op::Moved { from, to, note } => Op::Moved { from, to, note },
        Op::Edited {
            path,
            note,
            before,
            after,
            role,
        } => Op::Edited {
            path,
            note,
            before: keep_text(before)?,
            after: keep_text(after)?,
            role,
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
