//! The state folder: one SQLite database, its copy, and the lock files beside them.
//!
//! Commands and `watch` are peer processes that share nothing else. Each folder above this one
//! owns its tables and brings its own numbered migrations.

mod database;
mod error;
mod files;
mod json;
mod lock;
mod memos;
mod migrate;
mod millis;
mod mirror;
mod retain;
mod unreadable;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use error::StoreError;
pub use json::Json;
pub use lock::Lock;
pub(crate) use memos::{Memos, write_whole};
pub(crate) use millis::Millis;
pub(crate) use mirror::Restore;
pub(crate) use retain::retain;
pub(crate) use unreadable::{RecordColumn, Unreadable, mend_with};

use crate::vault::Clock;
use database::Database;
use mirror::Mirror;

const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE store_identity (id TEXT NOT NULL);
    INSERT INTO store_identity VALUES (lower(hex(randomblob(8))));
",
    unreadable::TABLE,
];

/// Less free space than this is left for later rows to fill.
const LEAST_WORTH_FREEING: u64 = 1 << 20;
/// A database is rebuilt in memory, so a larger one only reuses its free pages.
const MOST_TO_REBUILD: u64 = 32 << 20;

/// A handle on the state folder. Clones share one connection, so closures must not nest.
#[derive(Clone)]
pub struct Store(Arc<StoreParts>);

struct StoreParts {
    dir: PathBuf,
    id: String,
    database: Mutex<Database>,
}

impl Store {
    pub(crate) fn exists_in(dir: &Path) -> bool {
        Mirror::of(dir).has_either()
    }

    /// Restores the database from its copy if it is damaged or missing.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::with_clock(dir.as_ref(), Clock::system())
    }

    pub(crate) fn with_clock(dir: &Path, clock: Clock) -> Result<Self, StoreError> {
        Self::create_folder(dir)?;
        let mut database = Database::open(dir, clock)?;
        let mut identify = || {
            migrate::begin(&mut database)?;
            migrate::upgrade(&mut database, "store", MIGRATIONS)?;
            database.read(|db| db.query_row("SELECT id FROM store_identity", [], |row| row.get(0)))
        };
        let id = match identify() {
            Err(StoreError::Restored) => identify(),
            identified => identified,
        }?;
        Ok(Self(Arc::new(StoreParts {
            dir: dir.to_owned(),
            id,
            database: Mutex::new(database),
        })))
    }

    pub fn create_folder(dir: &Path) -> Result<(), StoreError> {
        // The state holds copies of notes, so it is for its owner's eyes only.
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)
            .map_err(StoreError::at(dir))
    }

    /// Brings one area's tables up to date. Released steps are never edited, only added to.
    pub fn migrate(&self, area: &str, steps: &[&str]) -> Result<(), StoreError> {
        migrate::upgrade(&mut self.database(), area, steps)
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
        self.database().read(query)
    }

    /// One transaction. It survives a crash of the process, though not always a power cut.
    pub fn write<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.database().write(|db| transact(db, change))
    }

    /// One transaction that is on the disk, with all before it, when this returns.
    pub(crate) fn write_durably<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.database().write(|db| {
            db.execute_batch("PRAGMA synchronous = FULL")?;
            let result = transact(db, change);
            db.execute_batch("PRAGMA synchronous = NORMAL")?;
            result
        })
    }

    /// Does `work`, which needs no database, while a long log is moved into the pages.
    pub(crate) fn tidying<T>(&self, work: impl FnOnce() -> T) -> T {
        let tidy = || {
            if let Err(error) = self.database().checkpoint() {
                tracing::warn!(%error, "the state database's log was not checkpointed");
            }
        };
        std::thread::scope(|scope| {
            if self.database().has_long_log() {
                // Without a thread, a later write or the process's end does it.
                let _ = std::thread::Builder::new().spawn_scoped(scope, tidy);
            }
            work()
        })
    }

    /// Reads the whole database, and restores it if it is damaged.
    pub(crate) fn check(&self) -> Result<(), StoreError> {
        self.database().check()
    }

    /// The latest restore, until it is pruned or the owner removes its folder.
    pub fn last_restore(&self) -> Option<Restore> {
        self.database().mirror.last_restore()
    }

    /// False while there is no room for the copy, or it cannot be written.
    pub fn has_copy(&self) -> bool {
        self.database().mirror.has_copy()
    }

    /// Removes a damaged database that was put aside before this time, and gives the disk back its
    /// space once most of the database is free. Writes nothing if there is neither.
    pub fn prune(&self, before: Timestamp) -> Result<(), StoreError> {
        if let Some(Restore { at, folder }) = self.last_restore()
            && at < before
        {
            files::unless_absent(fs::remove_dir_all(&folder)).map_err(StoreError::at(&folder))?;
        }
        let sizes = "SELECT freelist_count * page_size, (page_count - freelist_count) * page_size
                     FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
        let (free, used): (u64, u64) =
            self.read(|db| db.query_row(sizes, [], |row| row.try_into()))?;
        if free > used.max(LEAST_WORTH_FREEING) && used <= MOST_TO_REBUILD {
            self.database().write(|db| db.execute_batch("VACUUM"))?;
        }
        Ok(())
    }

    /// Waits for the named lock, which excludes other processes and other callers in this one.
    pub(crate) fn lock(&self, name: &str) -> Result<Lock, StoreError> {
        Lock::wait(self.dir(), name)
    }

    /// The named lock, or `None` if it is held.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<Lock>, StoreError> {
        Lock::try_take(self.dir(), name)
    }

    fn database(&self) -> MutexGuard<'_, Database> {
        // A panic inside a closure rolls its transaction back, so the connection is still sound.
        self.0
            .database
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
