//! Tells when the vault may have changed: by events where they work, and by polling where not.
//!
//! Events only bring a look forward. What counts is a fingerprint of every file's stat, so reading
//! a file is never a change, and a lost event or an overflowed queue loses nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use notify::event::{CreateKind, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::vault::{Listing, Vault, VaultPath, is_debris};

const POLL: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(120);

/// Where events seem to work, a look this often checks that they do.
const RECONCILE: Duration = Duration::from_secs(60);

/// One save raises several events.
const DEBOUNCE: Duration = Duration::from_millis(40);

pub(super) struct ChangeDetector {
    vault: Vault,
    watcher: Option<RecommendedWatcher>,
    /// The device and inode that the watcher was set on. A mount or unmount replaces them.
    watched: Option<(u64, u64)>,
    /// Stands for the folders that the watcher was set on.
    folders: u64,
    hints: Arc<Hints>,
    polling: bool,
    fingerprint: Option<u64>,
    looked: Instant,
    walk_time: Duration,
}

#[derive(Default)]
pub(super) struct Hints {
    pub arrived: Notify,
    pending: AtomicBool,
    failed: AtomicBool,
    /// A folder has appeared, perhaps in the place of one that was watched.
    new_folder: AtomicBool,
}

impl ChangeDetector {
    pub fn new(vault: Vault) -> Self {
        Self {
            vault,
            watcher: None,
            watched: None,
            folders: 0,
            hints: Arc::default(),
            polling: false,
            fingerprint: None,
            looked: Instant::now(),
            walk_time: Duration::ZERO,
        }
    }

    pub fn hints(&self) -> Arc<Hints> {
        self.hints.clone()
    }

    /// The waits grow with the time that a walk takes, which bounds the share of CPU spent looking.
    pub fn next_look(&self) -> Instant {
        let wait = if self.hints.pending.load(Ordering::Relaxed) {
            (self.walk_time * 2).min(POLL) + DEBOUNCE
        } else if self.polling || self.hints.failed.load(Ordering::Relaxed) {
            (self.walk_time * 50).clamp(POLL, LONGEST_POLL)
        } else {
            RECONCILE.max(self.walk_time * 1000).min(RECONCILE * 10)
        };
        self.looked + wait
    }

    /// Looks, if it is time to, and says whether anything differs from the last look. Blocks.
    pub fn check(&mut self) -> bool {
        let root = std::fs::metadata(self.vault.root())
            .ok()
            .map(|root| (root.dev(), root.ino()));
        let remounted = root != self.watched;
        if remounted {
            self.watched = root;
            self.polling = !is_local(self.vault.root());
            if self.polling {
                tracing::info!("polling the vault, which is not on a local disk");
            }
        } else if Instant::now() < self.next_look() {
            return false;
        }
        let announced = self.hints.pending.swap(false, Ordering::Relaxed);
        let new_folder = self.hints.new_folder.swap(false, Ordering::Relaxed);
        let started = Instant::now();
        let listing = self.vault.walk().ok();
        let fingerprint = Some(listing.as_ref().map_or(0, fingerprint));
        self.looked = Instant::now();
        self.walk_time = self.looked - started;
        let changed = std::mem::replace(&mut self.fingerprint, fingerprint) != fingerprint;
        if changed && !(announced || remounted || self.polling) {
            std::thread::sleep(DEBOUNCE);
            if !self.hints.pending.load(Ordering::Relaxed) {
                tracing::info!("a change raised no event, so the vault is polled from now on");
                self.polling = true;
            }
        }
        let folders = listing.map(|listing| listing.folders).unwrap_or_default();
        let sum = folders.iter().map(hash).fold(0, u64::wrapping_add);
        if (std::mem::replace(&mut self.folders, sum) != sum) || remounted || new_folder {
            self.start_watcher(&folders);
            // What changed between the walk and the new watches raised no event.
            self.hints.pending.store(true, Ordering::Relaxed);
        }
        changed
    }

    fn start_watcher(&mut self, folders: &[VaultPath]) {
        self.watcher = None;
        let (hints, root) = (self.hints.clone(), self.vault.root().to_owned());
        let on_event = move |event: notify::Result<Event>| {
            hints.failed.fetch_or(event.is_err(), Ordering::Relaxed);
            let matters = event.map_or(true, |event| {
                let matters =
                    event.need_rescan() || event.paths.iter().any(|path| is_visible(&root, path));
                (hints.new_folder).fetch_or(matters && may_add_folder(&event), Ordering::Relaxed);
                matters
            });
            if matters && !hints.pending.swap(true, Ordering::Relaxed) {
                hints.arrived.notify_one();
            }
        };
        // The default mask reports opening a file, and so each of our own reads.
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let watcher = RecommendedWatcher::new(on_event, config).and_then(|mut watcher| {
            watch_folders(&mut watcher, self.vault.root(), folders).map(|()| watcher)
        });
        if let Err(error) = &watcher
            && !std::mem::replace(&mut self.polling, true)
        {
            tracing::info!("polling the vault, since file events fail: {error}");
        }
        self.watcher = watcher.ok();
    }
}

/// inotify needs a watch for each folder, and a NAS allows few. Synology's `@eaDir` alone has a
/// folder for each picture, so only the folders that can hold notes are named.
fn watch_folders(
    watcher: &mut RecommendedWatcher,
    root: &Path,
    folders: &[VaultPath],
) -> notify::Result<()> {
    if !cfg!(target_os = "linux") {
        return watcher.watch(root, RecursiveMode::Recursive);
    }
    watcher.watch(root, RecursiveMode::NonRecursive)?;
    for folder in folders.iter().map(|folder| root.join(folder.as_str())) {
        match watcher.watch(&folder, RecursiveMode::NonRecursive) {
            Err(error)
                if !matches!(error.kind, notify::ErrorKind::PathNotFound) && folder.is_dir() =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(())
}

fn may_add_folder(event: &Event) -> bool {
    match event.kind {
        EventKind::Create(CreateKind::Folder) => true,
        EventKind::Modify(ModifyKind::Name(_)) => event.paths.iter().any(|path| path.is_dir()),
        _ => event.need_rescan(),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same for any order of listing.
fn fingerprint(listing: &Listing) -> u64 {
    let files = listing.files.iter();
    let files = files.map(|(path, stat)| hash((path, stat.size, stat.modified, stat.changed)));
    files
        .chain(listing.folders.iter().map(hash))
        .fold(1, u64::wrapping_add)
}

fn is_visible(root: &Path, path: &Path) -> bool {
    let hidden = |part: Component| {
        let name = part.as_os_str().to_string_lossy();
        name.starts_with('.') || is_debris(&name)
    };
    !path
        .strip_prefix(root)
        .is_ok_and(|inside| inside.components().any(hidden))
}

/// Whether every writer goes through this kernel's view of the file system, so that events work.
#[cfg(target_os = "linux")]
fn is_local(root: &Path) -> bool {
    const EXT: u32 = 0xEF53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683E;
    const ZFS: u32 = 0x2FC1_2FC1;
    const F2FS: u32 = 0xF2F5_2010;
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794C_7630;
    rustix::fs::statfs(root).is_ok_and(|system| {
        matches!(
            system.f_type as u32,
            EXT | XFS | BTRFS | ZFS | F2FS | TMPFS | OVERLAY
        )
    })
}

#[cfg(not(target_os = "linux"))]
fn is_local(root: &Path) -> bool {
    crate::service::FileSystem::of(root).is_none_or(|system| !system.is_shared())
}
