//! What is private by a later look than the one that a view was taken from.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::View;
use crate::catalog::{Privacy, Snapshot};

/// Shared by a view's clones. Unset until a later look finds anything private, which spares most
/// questions the lock.
#[derive(Default)]
pub(super) struct LatePrivacy(OnceLock<RwLock<(Arc<Snapshot>, Arc<Privacy>)>>);

impl LatePrivacy {
    pub(super) fn ask<T>(&self, ask: impl FnOnce(&Privacy, &Snapshot) -> T) -> Option<T> {
        let (snapshot, privacy) = &*self.0.get()?.read().unwrap_or_else(PoisonError::into_inner);
        Some(ask(privacy, snapshot))
    }
}

impl View {
    /// From now on hides what is private in `later` too, and masks the links to it.
    pub(crate) fn heed(&self, later: Arc<Snapshot>) {
        if later.sequence() <= self.heeded() {
            return;
        }
        let privacy = later.privacy(&self.policy);
        if privacy.hides_anything() || self.late.0.get().is_some() {
            let new = (later, privacy);
            let known = self.late.0.get_or_init(|| RwLock::new(new.clone())).write();
            let mut known = known.unwrap_or_else(PoisonError::into_inner);
            if new.0.sequence() > known.0.sequence() {
                *known = new;
            }
        }
    }

    /// The sequence number of the latest look that has a part in what it hides.
    pub(crate) fn heeded(&self) -> u64 {
        (self.late.ask(|_, later| later.sequence())).unwrap_or(self.snapshot().sequence())
    }

    /// Whether the view's own look or the later one says so.
    pub(super) fn by_either_look(&self, holds: impl Fn(&Privacy, &Snapshot) -> bool) -> bool {
        holds(self.privacy(), self.snapshot()) || self.late.ask(holds) == Some(true)
    }
}
