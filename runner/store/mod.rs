//! The state folder: one SQLite database and the lock files beside it.
//!
//! Commands and `watch` are peer processes that share nothing else. Each folder above this one
//! owns its tables and brings its own numbered migrations.

mod json;
mod lock;
mod migrate;
mod millis;

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use json::Json;
pub use lock::Lock;
pub use millis::Millis;

/// How long to wait for a peer's transaction. None spans a network call, so they are short.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

const MIGRATIONS: &[&str] = &["
    CREATE TABLE store_identity (id TEXT NOT NULL);
    INSERT INTO store_identity VALUES (lower(hex(randomblob(8))));
"];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {source}. Make it writable, or choose another folder with --state")]
    Io { path: PathBuf, source: io::Error },
    #[error("the state database failed: {0}. Check the state folder's disk for space and errors")]
    Database(#[from] rusqlite::Error),
    #[error("the state database holds a record that cannot be read: {0}. Restore it from a backup")]
    Record(#[from] serde_json::Error),
    #[error(
        "{path} was written by a newer vaultrun (its {area} tables are at version {found}). \
         Upgrade vaultrun"
    )]
    TooNew {
        path: PathBuf,
        area: String,
        found: usize,
    },
}

/// A handle on the state folder. Clones share one connection, so closures must not nest.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

const DATABASE: &str = "state.db";

struct Shared {
    dir: PathBuf,
    id: String,
    connection: Mutex<Connection>,
}

impl Store {
    pub fn exists_in(dir: &Path) -> bool {
        dir.join(DATABASE).exists()
    }

    pub fn open(dir: impl AsRef<Path>) -> Result<Self, StoreError> {
        let dir = dir.as_ref();
        Self::create_folder(dir)?;
        // Switching a new database to WAL does not wait for peers, so first starts take turns.
        let opening = Lock::wait(dir, "open")?;
        let mut connection = Connection::open(dir.join(DATABASE))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL;
             PRAGMA foreign_keys = ON;
             PRAGMA temp_store = MEMORY;
             CREATE TABLE IF NOT EXISTS versions (area TEXT PRIMARY KEY, version INTEGER NOT NULL);",
        )?;
        drop(opening);
        migrate::upgrade(&mut connection, dir, "store", MIGRATIONS)?;
        let id = connection.query_row("SELECT id FROM store_identity", [], |row| row.get(0))?;
        Ok(Self(Arc::new(Shared {
            dir: dir.to_owned(),
            id,
            connection: Mutex::new(connection),
        })))
    }

    pub fn create_folder(dir: &Path) -> Result<(), StoreError> {
        // The state holds copies of notes, so it is for its owner's eyes only.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)
            .map_err(|source| StoreError::Io {
                path: dir.to_owned(),
                source,
            })
    }

    /// Brings one area's tables up to date. Released steps are never edited, only added to.
    pub fn migrate(&self, area: &str, steps: &[&str]) -> Result<(), StoreError> {
        migrate::upgrade(&mut self.connection(), self.dir(), area, steps)
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    /// A random name given when the database was made.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        Ok(query(&self.connection())?)
    }

    /// One transaction. It survives a crash of the process, though not always a power cut.
    pub fn write<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        Ok(transact(&mut self.connection(), change)?)
    }

    /// One transaction that is on the disk, with all before it, when this returns.
    pub fn write_durably<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection();
        connection.execute_batch("PRAGMA synchronous = FULL")?;
        let result = transact(&mut connection, change);
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        Ok(result?)
    }

    /// Waits for the named lock, which excludes other processes and other callers in this one.
    pub fn lock(&self, name: &str) -> Result<Lock, StoreError> {
        Lock::wait(self.dir(), name)
    }

    /// The named lock, or `None` if it is held.
    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>, StoreError> {
        Lock::try_take(self.dir(), name)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        // A panic inside a closure rolls its transaction back, so the connection is still sound.
        self.0
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn transact<T>(
    connection: &mut Connection,
    change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    // A deferred transaction that reads first would fail at once, not wait, if a peer wrote.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}
