//! Why the state could not be used, sorted by what the owner should do about it.

use std::io;
use std::path::PathBuf;

use rusqlite::{ErrorCode, ffi};

/// A failure of the state folder or its database.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {source}. Make it writable, or choose another folder with --state")]
    Io { path: PathBuf, source: io::Error },
    #[error("the state folder's disk is full. Free some space on it, and work goes on by itself")]
    Full,
    /// The call that met the damage had no effect, and may be made again.
    #[error("the state database was damaged, and has been restored from its copy. Try again")]
    Restored,
    #[error(
        "{0} is damaged, and there is no sound copy to restore it from. Put back a backup of its \
         folder, or remove the folder and let the runner take over afresh"
    )]
    Damaged(PathBuf),
    /// The database is sound, but one of its values is not what this version expects.
    #[error(
        "the state database holds a record that cannot be read: {0}. The disk is not at fault. \
         `watch` or `run --due` sets the record aside, and says in Status.md what it held"
    )]
    Record(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("the state database failed: {0}. {advice}", advice = advice(.0))]
    Database(#[source] rusqlite::Error),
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

impl StoreError {
    /// For `map_err` on a file in the state folder.
    pub(crate) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io {
                path: path.into(),
                source,
            },
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::*;
        match error {
            FromSqlConversionFailure(_, _, cause) => Self::Record(cause),
            IntegralValueOutOfRange(..) | InvalidColumnType(..) | Utf8Error(..) => {
                Self::Record(error.into())
            }
            _ => match error.sqlite_extended_error_code() {
                Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_SHMSIZE) => Self::Full,
                _ => Self::Database(error),
            },
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Record(error.into())
    }
}

/// Whether the file holds something other than what was written to it, or cannot be read back.
pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    let is_unreadable = matches!(
        error.sqlite_extended_error_code(),
        Some(ffi::SQLITE_IOERR_READ | ffi::SQLITE_IOERR_SHORT_READ | ffi::SQLITE_IOERR_CORRUPTFS)
    );
    is_unreadable
        || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
}

fn advice(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "Close the other program that has it open"
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "Make the state folder and its files writable, or choose another folder with --state"
        }
        Some(ErrorCode::SystemIoFailure | ErrorCode::FileLockingProtocolFailed) => {
            "Check the state folder's disk for space and errors"
        }
        Some(ErrorCode::OutOfMemory) => "Give the runner more memory",
        _ => "Report this as a bug",
    }
}
