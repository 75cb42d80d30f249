//! The files that have turned private since a view was taken.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{OnceLock, PoisonError, RwLock};

use super::View;
use crate::catalog::{NoteId, Snapshot};

/// Shared by a view's clones. It only grows.
#[derive(Default)]
pub(super) struct LatePrivacy {
    /// The sequence number of the latest snapshot that was heeded.
    heeded: AtomicU64,
    /// Unset while there are none, which spares nearly every question the lock.
    files: OnceLock<RwLock<HashSet<NoteId>>>,
}

impl LatePrivacy {
    pub(super) fn is_empty(&self) -> bool {
        self.files.get().is_none()
    }

    pub(super) fn covers(&self, file: NoteId) -> bool {
        let files = self.files.get();
        files.is_some_and(|it| (it.read().unwrap_or_else(PoisonError::into_inner)).contains(&file))
    }
}

impl View {
    /// From now on hides what is private in `later` too, and masks the links to it.
    pub(crate) fn heed(&self, later: &Snapshot) {
        let heeded = self.late.heeded.load(Ordering::Acquire);
        if later.sequence() <= heeded.max(self.snapshot().sequence()) {
            return;
        }
        let privacy = later.privacy(&self.policy);
        let entries = self.snapshot().entries().iter();
        let private = (entries.take_while(|_| privacy.hides_anything()))
            .filter(|entry| privacy.hides_id(later, entry.id) && !self.hides(entry));
        let private = Vec::from_iter(private.map(|entry| entry.id));
        if !private.is_empty() {
            let files = self.late.files.get_or_init(RwLock::default).write();
            files
                .unwrap_or_else(PoisonError::into_inner)
                .extend(private);
        }
        (self.late.heeded).fetch_max(later.sequence(), Ordering::Release);
    }
}
