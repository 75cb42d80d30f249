//! One process's connection, which keeps the copy in step and restores from it.
//!
//! Writing, checkpointing and restoring happen under the `database` lock, inside which no other
//! lock is taken. SQLite makes no checkpoint of its own, since the copy needs the log first.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::error::is_damage;
use super::files::{Condition, DatabaseFiles, LOG_HEADER_BYTES, Stamp, length};
use super::mirror::Mirror;
use super::{Lock, StoreError};
use crate::vault::Clock;

/// How long to wait for another program's transaction. Our own wait for the lock instead.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a checkpoint waits for readers. What it leaves is done by the next one.
const READER_TIMEOUT: Duration = Duration::from_millis(250);
/// The log is moved into the pages when it has this many frames, and when a process ends.
const LONGEST_LOG: u64 = 3_000;
/// From this size on, moving the log means a wait for the disk that is worth a thread.
const LONG_LOG_BYTES: u64 = 2_000_000;
const FRAME_HEADER_BYTES: u64 = 24;

pub(super) struct Database {
    pub mirror: Mirror,
    clock: Clock,
    open: Option<Open>,
}

struct Open {
    connection: Connection,
    /// Of the pages that the connection knows. Another means a peer's checkpoint, or damage.
    stamp: Stamp,
    log: File,
    frame_bytes: u64,
}

impl Database {
    pub(super) fn open(state: &Path, clock: Clock) -> Result<Self, StoreError> {
        let mirror = Mirror::of(state);
        let _lock = lock(&mirror)?;
        let open = Some(Open::new(&mirror, &clock, false)?);
        Ok(Self {
            mirror,
            clock,
            open,
        })
    }

    pub(super) fn read<T>(
        &mut self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let result = match &self.open {
            Some(open) if open.stamp == self.mirror.original.stamp() => query(&open.connection),
            _ => {
                let (_, open, _lock) = self.take_turn()?;
                query(&open.connection)
            }
        };
        result.map_err(|error| self.recover_from(error))
    }

    pub(super) fn write<T>(
        &mut self,
        change: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let (mirror, open, lock) = self.take_turn()?;
        let result = change(&mut open.connection);
        // The commit stands whatever happens now, and the next one would catch up.
        if let Err(error) = open.pass_on(mirror, LONGEST_LOG) {
            tracing::warn!(%error, "the state database's log was not checkpointed");
        }
        drop(lock);
        result.map_err(|error| self.recover_from(error))
    }

    /// Takes the lock, and connects anew if the files have changed under the connection.
    fn take_turn(&mut self) -> Result<(&Mirror, &mut Open, Lock), StoreError> {
        let mirror = &self.mirror;
        if !mirror.has_either() {
            let gone = io::ErrorKind::NotFound.into();
            return Err(StoreError::at(&mirror.original.pages)(gone));
        }
        let lock = lock(mirror)?;
        let open = match self.open.take().filter(|open| open.is_current(mirror)) {
            Some(open) => open,
            None => Open::new(mirror, &self.clock, false)?,
        };
        Ok((mirror, self.open.insert(open), lock))
    }

    fn recover_from(&mut self, error: rusqlite::Error) -> StoreError {
        if !is_damage(&error) {
            return error.into();
        }
        self.check().err().unwrap_or(StoreError::Restored)
    }

    /// Reads the whole database, and restores it if it is damaged.
    pub(super) fn check(&mut self) -> Result<(), StoreError> {
        let _lock = lock(&self.mirror)?;
        self.open = None;
        self.open = Some(Open::new(&self.mirror, &self.clock, true)?);
        Ok(())
    }

    pub(super) fn has_long_log(&self) -> bool {
        length(&self.mirror.original.log) >= LONG_LOG_BYTES
    }

    pub(super) fn checkpoint(&mut self) -> Result<(), StoreError> {
        let (mirror, open, _lock) = self.take_turn()?;
        Ok(open.pass_on(mirror, 1)?)
    }

    fn close(&mut self) -> Result<(), StoreError> {
        let (mirror, open, _lock) = self.take_turn()?;
        open.pass_on(mirror, 1)?;
        // Now the last process to leave may remove the log.
        open.connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        self.open = None;
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // As after a crash, the next process finds all that was committed.
        if self.open.is_some()
            && let Err(error) = self.close()
        {
            tracing::debug!(%error, "the state database was not closed cleanly");
        }
    }
}

impl Open {
    /// Checks the whole database only if somebody else has written to it, or it `is_suspect`.
    fn new(mirror: &Mirror, clock: &Clock, is_suspect: bool) -> Result<Self, StoreError> {
        let files = &mirror.original;
        if mirror.is_ahead() {
            mirror.restore(clock.now())?;
        } else if is_suspect || files.is_empty() || !mirror.is_in_step() {
            match files.condition()? {
                Condition::Sound => {}
                Condition::Blank if !mirror.has_copy() => drop(connect(files)?),
                Condition::Blank | Condition::Damaged => mirror.restore(clock.now())?,
            }
        }
        if !mirror.is_in_step() {
            go_on_without_copy_if(mirror.renew(), mirror);
        }
        let stamp = files.stamp();
        let connection = connect(files);
        let has_changed = mirror.has_copy() && !mirror.is_in_step();
        if !is_suspect && (has_changed || connection.as_ref().is_err_and(is_damage)) {
            drop(connection);
            return Self::new(mirror, clock, true);
        }
        let connection = connection?;
        let page_bytes: u64 = connection.query_row("PRAGMA page_size", [], |row| row.get(0))?;
        let mut open = Self {
            connection,
            stamp,
            log: File::open(&files.log).map_err(StoreError::at(&files.log))?,
            frame_bytes: FRAME_HEADER_BYTES + page_bytes,
        };
        open.pass_on(mirror, u64::MAX)?;
        Ok(open)
    }

    fn is_current(&self, mirror: &Mirror) -> bool {
        self.stamp == mirror.original.stamp()
            && self.log.metadata().is_ok_and(|log| log.nlink() > 0)
    }

    /// Gives the copy what has been committed, and checkpoints both if the log is this long.
    fn pass_on(&mut self, mirror: &Mirror, longest_log: u64) -> rusqlite::Result<()> {
        let frames: u64 = self
            .connection
            .prepare_cached("PRAGMA wal_checkpoint(NOOP)")?
            .query_row([], |row| row.get(1))?;
        if mirror.has_copy() {
            let end = match frames {
                0 => 0,
                _ => LOG_HEADER_BYTES as u64 + frames * self.frame_bytes,
            };
            go_on_without_copy_if(mirror.follow(end), mirror);
        }
        if frames < longest_log {
            return Ok(());
        }
        // One after the other, so that a power cut can tear only one of them.
        if mirror.has_copy() {
            go_on_without_copy_if(mirror.checkpoint(frames), mirror);
        }
        self.connection.busy_timeout(READER_TIMEOUT)?;
        let checkpointed = self
            .connection
            .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        self.stamp = mirror.original.stamp();
        if mirror.has_copy() {
            go_on_without_copy_if(mirror.note_stamps(), mirror);
        }
        self.connection.busy_timeout(BUSY_TIMEOUT).and(checkpointed)
    }
}

fn connect(files: &DatabaseFiles) -> rusqlite::Result<Connection> {
    let connection = files.connect()?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA wal_autocheckpoint = 0;
         PRAGMA synchronous = NORMAL;
         PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY;
         SELECT 1 FROM sqlite_schema WHERE false",
    )?;
    Ok(connection)
}

/// The original matters more than its copy, which the next process makes afresh if it can.
fn go_on_without_copy_if(kept: io::Result<()>, mirror: &Mirror) {
    if let Err(error) = kept {
        let discarded = mirror.discard();
        tracing::warn!(%error, ?discarded, "the copy of the state database could not be kept");
    }
}

fn lock(mirror: &Mirror) -> Result<Lock, StoreError> {
    Lock::wait(&mirror.original.folder, "database")
}
