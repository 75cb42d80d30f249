//! What can go wrong with a file in the vault.

use std::io;
use std::path::PathBuf;

use super::VaultPath;

/// A file operation in the vault that failed or was refused.
#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error(
        "cannot open the vault at {path}: {source}. Check that it is mounted, or name it with --vault"
    )]
    Root { path: PathBuf, source: io::Error },
    #[error("{0} is, or lies behind, a symlink, which is never followed. Use the real path")]
    Symlink(String),
    #[error("{0} is not a regular file")]
    NotAFile(String),
    #[error("{0} already exists")]
    Occupied(String),
    #[error(
        "{0} belongs to another user, who could not edit it after our write. \
         Run vaultrun as the vault's owner"
    )]
    ForeignOwner(String),
    #[error("cannot {action} {path}: {source}. {}", advice(source))]
    Io {
        action: &'static str,
        path: String,
        source: io::Error,
    },
}

impl VaultError {
    /// Names the note, in place of the scratch file that was written for it.
    pub(crate) fn about(mut self, note: &VaultPath) -> Self {
        if let Self::Io { path, .. } = &mut self {
            *path = note.to_string();
        }
        self
    }

    /// Whether trying again cannot help until the owner changes something about this one path.
    pub(crate) fn is_lasting(&self) -> bool {
        match self {
            Self::Root { .. } => false,
            Self::Io { source, .. } => matches!(
                source.kind(),
                io::ErrorKind::PermissionDenied
                    | io::ErrorKind::CrossesDevices
                    | io::ErrorKind::InvalidFilename
                    | io::ErrorKind::ResourceBusy
            ),
            Self::Symlink(_) | Self::NotAFile(_) | Self::Occupied(_) | Self::ForeignOwner(_) => {
                true
            }
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}

fn advice(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "Free some space on the vault's disk"
        }
        io::ErrorKind::PermissionDenied => "Run vaultrun as the user who owns the vault",
        io::ErrorKind::ReadOnlyFilesystem => "Mount the vault read-write",
        io::ErrorKind::NotFound => "It may have been moved or deleted meanwhile",
        io::ErrorKind::CrossesDevices => "Keep the whole vault on one mount",
        _ => "Check the vault's disk and mount",
    }
}
