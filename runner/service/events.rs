//! The kernel's word of what was touched in the vault.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::event::{CreateKind, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::vault::{ChangeHint, Vault, VaultPath};

pub(super) struct FileEvents {
    root: PathBuf,
    watcher: Option<RecommendedWatcher>,
    /// The device and inode that the watcher was set on. A mount or unmount replaces them.
    mount: Option<(u64, u64)>,
    /// The folders that the watcher was set on.
    folders: Vec<VaultPath>,
    heard: Arc<Mutex<Heard>>,
    pub arrived: Arc<Notify>,
}

#[derive(Default)]
struct Heard {
    touched: ChangeHint,
    has_failed: bool,
    /// A folder has appeared, perhaps in the place of one that was watched.
    has_new_folder: bool,
}

/// Why some changes may raise no event.
#[derive(Debug, thiserror::Error)]
pub(super) enum Deafness {
    #[error("it is not on a local disk")]
    Remote,
    #[error("file events fail: {0}")]
    Failed(#[from] notify::Error),
}

impl FileEvents {
    pub(super) fn new(vault: &Vault) -> Self {
        Self {
            root: vault.root().to_owned(),
            watcher: None,
            mount: None,
            folders: Vec::new(),
            heard: Arc::default(),
            arrived: Arc::default(),
        }
    }

    pub(super) fn are_pending(&self) -> bool {
        locked(&self.heard).touched != ChangeHint::NOTHING
    }

    pub(super) fn have_failed(&self) -> bool {
        locked(&self.heard).has_failed
    }

    pub(super) fn take(&self) -> ChangeHint {
        locked(&self.heard).touched.take()
    }

    /// As [`Self::take`], with every event that was raised before this call.
    pub(super) fn take_all(&mut self) -> ChangeHint {
        // On Linux, notify hands over what the kernel has queued before it sets a watch.
        let watcher = self.watcher.as_mut().filter(|_| cfg!(target_os = "linux"));
        let flushed = watcher.map(|it| it.watch(&self.root, RecursiveMode::NonRecursive));
        let mut touched = self.take();
        if !matches!(flushed, Some(Ok(()))) || self.have_failed() || self.is_remounted() {
            touched.add(ChangeHint::Anything);
        }
        touched
    }

    pub(super) fn is_remounted(&self) -> bool {
        self.present_mount() != self.mount
    }

    fn present_mount(&self) -> Option<(u64, u64)> {
        let root = std::fs::metadata(&self.root).ok()?;
        Some((root.dev(), root.ino()))
    }

    /// Whether the watcher was set on these folders, as they are now.
    pub(super) fn cover(&self, folders: &[VaultPath]) -> bool {
        self.folders == folders && !locked(&self.heard).has_new_folder && !self.is_remounted()
    }

    /// What changed before this returned may have raised no event.
    pub(super) fn listen_in(&mut self, folders: &[VaultPath]) -> Result<(), Deafness> {
        (self.watcher, self.mount) = (None, self.present_mount());
        self.folders = folders.to_vec();
        locked(&self.heard).has_new_folder = false;
        let (heard, arrived, root) = (self.heard.clone(), self.arrived.clone(), self.root.clone());
        let on_event = move |event| {
            if locked(&heard).add(&root, event) {
                arrived.notify_one();
            }
        };
        // The default mask reports opening a file, and so each of our own reads.
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let mut watcher = RecommendedWatcher::new(on_event, config)?;
        watch_folders(&mut watcher, &self.root, folders)?;
        self.watcher = Some(watcher);
        let mut inner = folders.iter().map(|it| self.root.join(it.as_str()));
        let is_remote = !is_local(&self.root) || inner.any(|it| !is_local(&it) && it.is_dir());
        (!is_remote).then_some(()).ok_or(Deafness::Remote)
    }
}

impl Heard {
    /// Says whether it is the first that matters.
    fn add(&mut self, root: &Path, event: notify::Result<Event>) -> bool {
        let was_quiet = self.touched == ChangeHint::NOTHING;
        let mut touched = ChangeHint::NOTHING;
        match &event {
            Ok(event) if !event.need_rescan() => (event.paths.iter()).for_each(|path| {
                touched.add(
                    path.strip_prefix(root)
                        .map(ChangeHint::at)
                        .unwrap_or_default(),
                )
            }),
            _ => touched = ChangeHint::Anything,
        }
        if touched == ChangeHint::NOTHING {
            return false;
        }
        self.has_failed |= event.is_err();
        self.has_new_folder |= event.as_ref().is_ok_and(may_add_folder);
        self.touched.add(touched);
        was_quiet
    }
}

fn locked(heard: &Mutex<Heard>) -> MutexGuard<'_, Heard> {
    heard.lock().unwrap_or_else(PoisonError::into_inner)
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

/// Whether every writer goes through this kernel's view of the file system, so that events work.
#[cfg(target_os = "linux")]
fn is_local(folder: &Path) -> bool {
    const EXT: u32 = 0xEF53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683E;
    const ZFS: u32 = 0x2FC1_2FC1;
    const F2FS: u32 = 0xF2F5_2010;
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794C_7630;
    rustix::fs::statfs(folder).is_ok_and(|system| {
        matches!(
            system.f_type as u32,
            EXT | XFS | BTRFS | ZFS | F2FS | TMPFS | OVERLAY
        )
    })
}

#[cfg(not(target_os = "linux"))]
fn is_local(folder: &Path) -> bool {
    crate::service::FileSystem::of(folder).is_none_or(|system| !system.is_shared())
}
