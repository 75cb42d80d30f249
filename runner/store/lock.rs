//! Named `flock` files. The kernel releases them when a process dies, so none goes stale.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::StoreError;

/// The threads of this process that wait for a lock.
static WAITING: AtomicUsize = AtomicUsize::new(0);

/// Held until dropped. Needs no database, so an idle `watch` can take one without opening it.
#[derive(Debug)]
#[must_use]
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn wait(state: &Path, name: &str) -> Result<Self, StoreError> {
        with_lock_file(state, name, |file| {
            WAITING.fetch_add(1, Ordering::Relaxed);
            let locked = file.lock();
            WAITING.fetch_sub(1, Ordering::Relaxed);
            locked.map(|()| Self { _file: file })
        })
    }

    /// Whether this process is in a [`Self::wait`], which only its end can cut short.
    pub(crate) fn is_awaited() -> bool {
        WAITING.load(Ordering::Relaxed) > 0
    }

    /// Removes the file of a lock that guards nothing any more.
    pub(crate) fn discard(state: &Path, name: &str) {
        let _ = fs::remove_file(state.join("locks").join(name));
    }

    pub fn try_take(state: &Path, name: &str) -> Result<Option<Self>, StoreError> {
        with_lock_file(state, name, |file| match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        })
    }
}

fn with_lock_file<T>(
    state: &Path,
    name: &str,
    take: impl FnOnce(File) -> io::Result<T>,
) -> Result<T, StoreError> {
    let folder = state.join("locks");
    let path = folder.join(name);
    let open = || File::options().create(true).append(true).open(&path);
    open()
        .or_else(|_| fs::create_dir_all(&folder).and_then(|()| open()))
        .and_then(take)
        .map_err(StoreError::at(&path))
}
