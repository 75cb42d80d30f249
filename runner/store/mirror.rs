//! The copy of the database in `copy/`, which follows it commit by commit.
//!
//! Its pages are the original's, byte for byte, and its log is a copy of the original's log. A
//! commit therefore costs what it changed, whatever the tables are. The stamps of both databases
//! are noted whenever we have written their pages, so that anybody else's write shows.
//!
//! Every function here needs the `database` lock.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::Connection;

use super::StoreError;
use super::error::is_damage;
use super::files::{Condition, DatabaseFiles, length, unless_absent};

const COPIED_AT_ONCE: usize = 96 * 1024;

pub(super) struct Mirror {
    pub original: DatabaseFiles,
    copy: DatabaseFiles,
    /// Only the latest damaged database is kept.
    damaged: DatabaseFiles,
}

/// The database was found damaged or missing, and was put back from its copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restore {
    pub at: Timestamp,
    /// Holds the damaged file. Removing it ends this record.
    pub folder: PathBuf,
}

impl Mirror {
    pub(super) fn of(state: &Path) -> Self {
        Self {
            original: DatabaseFiles::in_folder(state.to_owned()),
            copy: DatabaseFiles::in_folder(state.join("copy")),
            damaged: DatabaseFiles::in_folder(state.join("damaged")),
        }
    }

    pub(super) fn has_copy(&self) -> bool {
        !self.copy.is_empty()
    }

    pub(super) fn has_either(&self) -> bool {
        self.original.pages.exists() || self.has_copy()
    }

    /// Whether both databases' pages are as we left them.
    pub(super) fn is_in_step(&self) -> bool {
        fs::read(self.stamps_path()).is_ok_and(|noted| noted == self.stamps())
    }

    /// Whether the copy has commits whose log the original has lost.
    pub(super) fn is_ahead(&self) -> bool {
        let header = self.copy.log_header();
        header.is_some() && header != self.original.log_header() && self.is_in_step()
    }

    /// Copies the whole original, which this process must not have open.
    pub(super) fn renew(&self) -> io::Result<()> {
        fs::create_dir_all(&self.copy.folder)?;
        self.copy.copy_pages_from(&self.original)?;
        self.note_stamps()
    }

    /// Catches up with the original's log, whose commits end at the offset `end`.
    pub(super) fn follow(&self, end: u64) -> io::Result<()> {
        let mut from = length(&self.copy.log);
        if from > end || (from > 0 && self.copy.log_header() != self.original.log_header()) {
            fs::remove_file(&self.copy.log)?;
            from = 0;
        }
        if from == end {
            return Ok(());
        }
        let mut original = File::open(&self.original.log)?;
        original.seek(SeekFrom::Start(from))?;
        let log = File::options()
            .create(true)
            .append(true)
            .open(&self.copy.log)?;
        let mut log = io::BufWriter::with_capacity(COPIED_AT_ONCE, log);
        io::copy(&mut original.take(end - from), &mut log)?;
        log.flush()
    }

    /// Moves the copy's log, which should have this many frames, into its pages.
    pub(super) fn checkpoint(&self, frames: u64) -> io::Result<()> {
        if !self.is_in_step() || self.absorb_log().map_err(io::Error::other)? != frames {
            return Err(io::Error::other("it is missing, or was changed"));
        }
        File::open(&self.copy.pages)?.sync_all()
    }

    pub(super) fn note_stamps(&self) -> io::Result<()> {
        // Overwritten in place, because ext4 flushes a file that is truncated and written again.
        let mut options = File::options();
        let options = options.create(true).write(true).truncate(false);
        options.open(self.stamps_path())?.write_all(&self.stamps())
    }

    /// A copy that has missed a commit must never be restored.
    pub(super) fn discard(&self) -> io::Result<()> {
        unless_absent(fs::remove_dir_all(&self.copy.folder))
    }

    /// Puts the copy in the original's place, and the original aside.
    pub(super) fn restore(&self, now: Timestamp) -> Result<(), StoreError> {
        if !self.complete_copy()? {
            return Err(StoreError::Damaged(self.original.pages.clone()));
        }
        let replace = || {
            fs::create_dir_all(&self.damaged.folder)?;
            fs::write(self.restore_path(), now.to_string())?;
            unless_absent(fs::rename(&self.original.pages, &self.damaged.pages))?;
            self.original.copy_pages_from(&self.copy)?;
            self.note_stamps()
        };
        replace().map_err(StoreError::at(&self.original.pages))?;
        tracing::warn!(path = %self.original.pages.display(), "the state database was damaged or missing, and was restored from its copy");
        Ok(())
    }

    pub(super) fn last_restore(&self) -> Option<Restore> {
        Some(Restore {
            at: fs::read_to_string(self.restore_path()).ok()?.parse().ok()?,
            folder: self.damaged.folder.clone(),
        })
    }

    /// Brings the copy's pages up to the last commit, and tells whether they are sound.
    fn complete_copy(&self) -> Result<bool, StoreError> {
        if !self.has_copy() {
            return Ok(false);
        }
        // A crash or a power cut can leave the copy's log short of the original's.
        let (ours, theirs) = (self.copy.log_header(), self.original.log_header());
        let is_longer = ours == theirs && length(&self.original.log) > length(&self.copy.log);
        if theirs.is_some() && (ours.is_none() || is_longer) {
            fs::copy(&self.original.log, &self.copy.log).map_err(StoreError::at(&self.copy.log))?;
        }
        match self.absorb_log() {
            Err(error) if is_damage(&error) => Ok(false),
            absorbed => Ok(absorbed.and_then(|_| self.copy.condition())? != Condition::Damaged),
        }
    }

    /// Gives the number of frames that the log had.
    fn absorb_log(&self) -> rusqlite::Result<u64> {
        let copy = Connection::open(&self.copy.pages)?;
        copy.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF")?;
        copy.query_row("PRAGMA wal_checkpoint", [], |row| row.get(2))
    }

    fn stamps(&self) -> Vec<u8> {
        let stamps = [self.original.stamp(), self.copy.stamp()];
        stamps.into_iter().flat_map(|stamp| stamp.bytes()).collect()
    }

    fn stamps_path(&self) -> PathBuf {
        self.copy.folder.join("stamps")
    }

    fn restore_path(&self) -> PathBuf {
        self.damaged.folder.join("restored-at")
    }
}
