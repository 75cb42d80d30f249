//! An SQLite database as files: the pages, and the write-ahead log of what is newer than they.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::error::is_damage;

pub(super) const LOG_HEADER_BYTES: usize = 32;
const LOG_MAGIC: [u8; 3] = [0x37, 0x7f, 0x06];

pub(super) struct DatabaseFiles {
    pub folder: PathBuf,
    pub pages: PathBuf,
    pub log: PathBuf,
    log_index: PathBuf,
}

/// Changes whenever a file is written, replaced or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp([u64; 4]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    /// Missing, empty, or without a table.
    Blank,
    Sound,
    Damaged,
}

impl Stamp {
    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u64::to_le_bytes)
    }
}

impl DatabaseFiles {
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        Self {
            pages: folder.join("state.db"),
            log: folder.join("state.db-wal"),
            log_index: folder.join("state.db-shm"),
            folder,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        length(&self.pages) == 0
    }

    pub(super) fn stamp(&self) -> Stamp {
        fs::metadata(&self.pages).map_or_else(
            |_| Stamp::default(),
            |file| {
                let changed = [file.ctime(), file.ctime_nsec()].map(i64::cast_unsigned);
                Stamp([file.ino(), file.len(), changed[0], changed[1]])
            },
        )
    }

    /// It holds a random salt, so it tells one life of the log from the next.
    pub(super) fn log_header(&self) -> Option<[u8; LOG_HEADER_BYTES]> {
        let mut header = [0; LOG_HEADER_BYTES];
        File::open(&self.log).ok()?.read_exact(&mut header).ok()?;
        header.starts_with(&LOG_MAGIC).then_some(header)
    }

    /// A connection that leaves the log alone when it closes.
    pub(super) fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.pages)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(connection)
    }

    /// Reads the whole database.
    pub(super) fn condition(&self) -> rusqlite::Result<Condition> {
        if self.is_empty() {
            return Ok(Condition::Blank);
        }
        let check =
            "SELECT (SELECT * FROM pragma_integrity_check(1)) = 'ok', count(*) FROM sqlite_schema";
        match self.connect()?.query_row(check, [], |row| row.try_into()) {
            Ok((true, 0_i64)) => Ok(Condition::Blank),
            Ok((true, _)) => Ok(Condition::Sound),
            Err(error) if !is_damage(&error) => Err(error),
            _ => Ok(Condition::Damaged),
        }
    }

    /// Makes the pages those of `source`, with no log. Neither may be open in this process, since
    /// closing any handle on a file drops SQLite's locks on it.
    pub(super) fn copy_pages_from(&self, source: &Self) -> io::Result<()> {
        let staged = self.folder.join("state.db.new");
        let copied = File::create(&staged).and_then(|mut file| {
            io::copy(&mut File::open(&source.pages)?, &mut file)?;
            file.sync_all()?;
            remove(&self.log)?;
            remove(&self.log_index)?;
            fs::rename(&staged, &self.pages)
        });
        remove(&staged)?;
        copied.and_then(|()| File::open(&self.folder)?.sync_all())
    }
}

pub(super) fn length(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |file| file.len())
}

pub(super) fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn remove(file: &Path) -> io::Result<()> {
    unless_absent(fs::remove_file(file))
}
