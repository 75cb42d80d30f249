//! The one way by which the owner's notes change: record, write all or nothing, and undo.

mod apply;
mod chunks;
mod commit;
mod deposit;
mod pruning;
mod records;
mod rescue;
mod snapshots;
mod steps;
mod undo;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeOutcome, DraftError};
use crate::catalog::{Catalog, CatalogError};
use crate::policy::Policy;
use crate::store::{Lock, Store, StoreError};
use crate::vault::{Vault, VaultError, VaultPath};
use commit::Commit;
pub(crate) use records::RECORD_COLUMNS;
pub use undo::UndoOutcome;

/// How many catalogued files are looked for before a write, to tell that the vault is mounted.
const PRESENCE_SAMPLE: usize = 8;

/// Applies plans to the vault, and keeps what is needed to finish or undo them.
#[derive(Clone)]
pub struct Journal {
    store: Store,
    vault: Vault,
    catalog: Catalog,
    /// Until when the last walk of the whole vault counts as recent.
    walk_expires: Arc<Mutex<Option<Instant>>>,
}

/// Names one application of a plan in the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntryId(pub i64);

/// On whose word a plan is applied. Either way, what the policy denies is left out.
#[derive(Clone, Copy)]
pub enum Authority<'a> {
    Policy(&'a Policy),
    Approved(&'a Policy),
}

/// What came of a plan, and the entry by which to undo it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    pub id: EntryId,
    /// One for each change of the plan.
    pub outcomes: Vec<ChangeOutcome>,
}

/// After any of these the same call may be made again. The plan has been taken back, unless the
/// disk failed for that too; then the next recovery finishes or reverts it.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("{0} keeps changing, so nothing was written. Try again when it is not being edited")]
    Busy(VaultPath),
    #[error(
        "{path} has been emptied or cut short, perhaps by sync, so the change waits for its text to come back"
    )]
    Emptied { path: VaultPath, until: Timestamp },
    #[error("{source}")]
    Unwritable { path: VaultPath, source: VaultError },
    #[error("there is no such change to undo; this run made {0}")]
    NoChange(usize),
    #[error("these changes are older than `keep`, so they can no longer be undone")]
    Pruned,
    #[error(transparent)]
    Draft(#[from] DraftError),
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Catalog(#[from] CatalogError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl JournalError {
    /// Whether it concerns only the entry that was to be undone, so that all else can go on.
    pub(crate) fn is_about_the_entry(&self) -> bool {
        self.is_refusal()
            || matches!(
                self,
                Self::Busy(_)
                    | Self::NoChange(_)
                    | Self::Pruned
                    | Self::Store(StoreError::Record(_))
            )
    }

    /// Whether one path is at fault, so that other plans can still be applied.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            Self::Unwritable { .. } => true,
            Self::Vault(error) | Self::Draft(DraftError::Vault(error)) => error.is_lasting(),
            _ => false,
        }
    }
}

impl Journal {
    pub fn open(store: Store, vault: Vault, catalog: Catalog) -> Result<Self, JournalError> {
        store.migrate("journal", records::MIGRATIONS)?;
        Ok(Self {
            store,
            vault,
            catalog,
            walk_expires: Arc::default(),
        })
    }

    /// Finishes or reverts whatever a crash interrupted. Writes nothing if there is none.
    pub(crate) fn recover(&self) -> Result<(), JournalError> {
        if !self
            .store
            .despite_unreadable(RECORD_COLUMNS, || self.unfinished())?
            .is_empty()
        {
            drop(self.lock_and_recover()?);
        }
        Ok(())
    }

    fn lock_and_recover(&self) -> Result<Lock, JournalError> {
        let lock = self.store.lock("apply")?;
        for (id, phase, steps) in self.unfinished()? {
            // On a bare mount point, every scratch file would seem to be gone.
            self.check_present()?;
            tracing::info!(entry = id.0, ?phase, "recovering an interrupted write");
            Commit {
                journal: self,
                id,
                steps: &steps,
            }
            .resume(phase)?;
            self.catalog.refresh_paths(&steps.paths())?;
        }
        Ok(lock)
    }

    /// Fails if the vault is unmounted, without walking it when it plainly is not.
    fn check_present(&self) -> Result<(), JournalError> {
        let snapshot = self.catalog.snapshot();
        let entries = snapshot.entries();
        let sample = entries
            .iter()
            .step_by(entries.len().div_ceil(PRESENCE_SAMPLE).max(1));
        let missing = sample
            .clone()
            .filter(|entry| !matches!(self.vault.stat(&entry.path), Ok(Some(_))));
        if missing.count() * 2 > sample.count() {
            self.catalog.refresh()?;
        }
        Ok(())
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
