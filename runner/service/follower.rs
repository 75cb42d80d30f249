//! Keeps a long session's catalogue current without a walk for each call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::events::FileEvents;
use crate::catalog::{Catalog, CatalogError, Snapshot};
use crate::vault::{ChangeHint, Vault};

/// A smaller vault is walked in no time, and leaves the few watches of a NAS to `watch`.
const LEAST_FILES: usize = 2_000;
/// A write through a hard link or a memory map raises no event in the vault.
const LONGEST_TRUST: Duration = Duration::from_secs(5 * 60);

pub(super) struct Follower {
    catalog: Catalog,
    events: FileEvents,
    is_deaf: bool,
    /// When the last walk began, if every change since has raised an event.
    complete_since: Option<Instant>,
}

impl Follower {
    pub(super) fn new(catalog: Catalog, vault: &Vault) -> Self {
        Self {
            catalog,
            events: FileEvents::new(vault),
            is_deaf: true,
            complete_since: None,
        }
    }

    /// The vault as it is now.
    pub(super) fn look(&mut self) -> Result<Arc<Snapshot>, CatalogError> {
        let (started, touched) = (Instant::now(), self.events.take_all());
        let trusted = (self.complete_since.take()).filter(|it| it.elapsed() < LONGEST_TRUST);
        let touched = trusted.map_or(ChangeHint::Anything, |_| touched);
        let mut snapshot = self.catalog.refresh_after(&touched)?;
        if snapshot.entries().len() < LEAST_FILES {
            return Ok(snapshot);
        }
        if !self.events.cover(snapshot.folders()) {
            self.is_deaf = self.events.listen_in(snapshot.folders()).is_err();
            snapshot = self.catalog.refresh()?;
        }
        if !self.is_deaf && self.events.cover(snapshot.folders()) {
            let walked = (!self.catalog.rests_on_events()).then_some(started);
            self.complete_since = walked.or(trusted);
        }
        Ok(snapshot)
    }
}
