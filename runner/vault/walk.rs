//! Listing the vault as Obsidian shows it: no symlinks, dot paths or sync debris.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use jiff::Timestamp;
use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;

use super::debris::{is_conflict_copy, possible_original};
use super::path::{has_bad_character, is_bad_character};
use super::spot::{FOLDER, kind_of};
use super::{Clock, Kind, Nanos, PathKey, Spot, Vault, VaultError, VaultPath, is_debris, parallel};

/// Each level of the walk holds a file descriptor.
const MAX_DEPTH: usize = 100;
/// Where macOS keeps a folder's icon. Nobody misses it.
const FINDER_ICON: &str = "Icon\r";

/// What tells, without reading it, that a file may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub size: u64,
    pub modified: Nanos,
    /// The inode's change time. Sync tools keep old modification times, but cannot set this.
    pub changed: Nanos,
    pub inode: u64,
}

/// Each part is in path order.
#[derive(Debug, Default)]
pub struct Listing {
    pub(crate) files: Vec<(VaultPath, Stat)>,
    pub folders: Vec<VaultPath>,
    /// Folders that could not be listed. Nothing is known about what they hold.
    pub(crate) unreadable: Vec<VaultPath>,
    /// Files and folders that are left out because no path can hold their names, as near as they can be shown.
    pub(crate) misnamed: Vec<(VaultPath, Kind)>,
    /// Files that iCloud has replaced with a placeholder. They are absent, but not deleted.
    pub(crate) evicted: Vec<VaultPath>,
    /// The conflict copies of notes, which are not among the `files`.
    pub(crate) conflicts: Vec<VaultPath>,
}

impl Stat {
    // The field types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    pub(super) fn of(raw: &rustix::fs::Stat, clock: &Clock) -> Self {
        let time = |seconds, nanos| {
            clock
                .reading_at(Timestamp::new(seconds, nanos).unwrap_or_default())
                .into()
        };
        Self {
            size: raw.st_size as u64,
            modified: time(raw.st_mtime as i64, raw.st_mtime_nsec as i32),
            changed: time(raw.st_ctime as i64, raw.st_ctime_nsec as i32),
            inode: raw.st_ino as u64,
        }
    }
}

/// A folder that waits to be listed.
enum Unlisted {
    Root(OwnedFd),
    Inner {
        parent: Arc<OwnedFd>,
        path: VaultPath,
        depth: usize,
    },
}

impl Vault {
    pub fn walk(&self) -> Result<Listing, VaultError> {
        self.walk_by_folder(|part| part).map(Listing::joined)
    }

    /// What `digest` makes of each folder, with what lies directly in it. In no particular order.
    pub(crate) fn walk_by_folder<R: Send>(
        &self,
        digest: impl Fn(Listing) -> R + Sync,
    ) -> Result<Vec<R>, VaultError> {
        let list = |folder| match Listing::of(folder, self.clock()) {
            Ok((part, inner)) => (Ok(digest(part)), inner),
            Err(errno) => (Err(errno), Vec::new()),
        };
        let parts = parallel::explore(Unlisted::Root(self.open_root()?), list);
        let parts: Result<_, Errno> = parts.into_iter().collect();
        parts.map_err(|errno| VaultError::Root {
            path: self.root().to_owned(),
            source: errno.into(),
        })
    }
}

impl Listing {
    fn joined(mut parts: Vec<Self>) -> Self {
        let first = |part: &Self| part.files.first().map(|(path, _)| path.clone());
        parts.sort_by_cached_key(first);
        let mut whole = Self::default();
        (whole.files).reserve_exact(parts.iter().map(|part| part.files.len()).sum());
        for part in parts {
            whole.files.extend(part.files);
            whole.folders.extend(part.folders);
            whole.unreadable.extend(part.unreadable);
            whole.misnamed.extend(part.misnamed);
            whole.evicted.extend(part.evicted);
            whole.conflicts.extend(part.conflicts);
        }
        // Long stretches are in order already, which this kind of sort makes use of.
        whole.files.sort_by(|left, right| left.0.cmp(&right.0));
        whole.misnamed.sort_by(|left, right| left.0.cmp(&right.0));
        whole.folders.sort();
        whole.unreadable.sort();
        whole.evicted.sort();
        whole.conflicts.sort();
        whole
    }

    /// What lies directly in one folder, and the folders among that.
    fn of(folder: Unlisted, clock: &Clock) -> Result<(Self, Vec<Unlisted>), Errno> {
        let mut part = Self::default();
        let (parent, path, depth) = match folder {
            Unlisted::Root(fd) => {
                let inner = part.add(fd, None, 0, clock)?;
                return Ok((part, inner));
            }
            Unlisted::Inner {
                parent,
                path,
                depth,
            } => (parent, path, depth),
        };
        let listed = match depth {
            ..=MAX_DEPTH => rustix::fs::openat(
                parent,
                path.name(),
                FOLDER | OFlags::NOFOLLOW,
                Mode::empty(),
            )
            .and_then(|fd| part.add(fd, Some(&path), depth, clock)),
            _ => Err(Errno::ACCESS),
        };
        match listed {
            Ok(_) => part.folders.push(path),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
            Err(Errno::ACCESS | Errno::PERM) => part.unreadable.push(path),
            Err(errno) => return Err(errno),
        }
        Ok((part, listed.unwrap_or_default()))
    }

    fn add(
        &mut self,
        fd: OwnedFd,
        folder: Option<&VaultPath>,
        depth: usize,
        clock: &Clock,
    ) -> Result<Vec<Unlisted>, Errno> {
        let (parent, mut inner) = (Arc::new(fd), Vec::new());
        let mut entries = Dir::new(rustix::io::fcntl_dupfd_cloexec(&parent, 0)?)?;
        while let Some(entry) = entries.read().transpose()? {
            let mut shown = entry.file_name().to_string_lossy();
            if has_bad_character(&shown) && shown != FINDER_ICON {
                shown = shown.replace(is_bad_character, "\u{fffd}").into();
            }
            let name = &*shown;
            let is_misnamed = name.as_bytes() != entry.file_name().to_bytes();
            if let Some(evicted) = name
                .strip_prefix('.')
                .and_then(|name| name.strip_suffix(".icloud"))
            {
                self.evicted.extend(VaultPath::child(folder, evicted));
            }
            let Some(path) = VaultPath::child(folder, name).filter(|_| !is_debris(name)) else {
                if name.contains(".md") && is_conflict_copy(name) {
                    self.conflicts.extend(VaultPath::child(folder, name));
                }
                continue;
            };
            let exists =
                |name: String| rustix::fs::statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW).is_ok();
            if possible_original(name).is_some_and(exists) {
                self.conflicts.extend(path.is_note().then_some(path));
                continue;
            }
            let raw =
                match rustix::fs::statat(&parent, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
                    Ok(raw) => raw,
                    Err(Errno::NOENT) => continue,
                    Err(errno) => return Err(errno),
                };
            match kind_of(&raw) {
                kind @ (Kind::File | Kind::Folder) if is_misnamed => {
                    self.misnamed.push((path, kind))
                }
                Kind::File => self.files.push((path, Stat::of(&raw, clock))),
                Kind::Folder => inner.push(Unlisted::Inner {
                    parent: parent.clone(),
                    path,
                    depth: depth + 1,
                }),
                Kind::Symlink | Kind::Special => {}
            }
        }
        (self.files).sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(inner)
    }
}

impl Spot {
    /// How the folder on disk spells this name, if it holds it in any letter case or Unicode form.
    pub(crate) fn spellings(&self) -> Result<Vec<String>, VaultError> {
        let Some(folder) = self.find_folder()? else {
            return Ok(Vec::new());
        };
        let wanted = PathKey::of(self.name());
        let failed = |errno| self.failed("look for", errno);
        let mut found = Vec::new();
        for entry in Dir::new(folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().to_string_lossy();
            if PathKey::of(&name) == wanted {
                found.push(name.into_owned());
            }
        }
        Ok(found)
    }
}
