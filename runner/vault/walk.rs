//! Listing the vault as Obsidian shows it: no symlinks, dot paths or sync debris.

use std::os::fd::OwnedFd;

use jiff::Timestamp;
use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::debris::{is_conflict_copy, possible_original};
use super::path::is_bad_character;
use super::spot::{FOLDER, kind_of};
use super::{Clock, Kind, PathKey, Spot, Vault, VaultError, VaultPath, is_debris};

/// Each level of the walk holds a file descriptor.
const MAX_DEPTH: usize = 100;
/// Where macOS keeps a folder's icon. Nobody misses it.
const FINDER_ICON: &str = "Icon\r";

/// What tells, without reading it, that a file may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub size: u64,
    pub modified: Timestamp,
    /// The inode's change time. Sync tools keep old modification times, but cannot set this.
    pub changed: Timestamp,
    pub inode: u64,
}

/// In no particular order.
#[derive(Debug, Default)]
pub struct Listing {
    pub files: Vec<(VaultPath, Stat)>,
    pub folders: Vec<VaultPath>,
    /// Folders that could not be listed. Nothing is known about what they hold.
    pub unreadable: Vec<VaultPath>,
    /// Files and folders that are left out because no path can hold their names, as near as they can be shown.
    pub misnamed: Vec<(VaultPath, Kind)>,
    /// Files that iCloud has replaced with a placeholder. They are absent, but not deleted.
    pub evicted: Vec<VaultPath>,
    /// The conflict copies of notes, which are not among the `files`.
    pub conflicts: Vec<VaultPath>,
}

impl Stat {
    // The field types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    pub(super) fn of(raw: &rustix::fs::Stat, clock: &Clock) -> Self {
        let time =
            |seconds, nanos| clock.reading_at(Timestamp::new(seconds, nanos).unwrap_or_default());
        Self {
            size: raw.st_size as u64,
            modified: time(raw.st_mtime as i64, raw.st_mtime_nsec as i32),
            changed: time(raw.st_ctime as i64, raw.st_ctime_nsec as i32),
            inode: raw.st_ino as u64,
        }
    }
}

impl Vault {
    pub fn walk(&self) -> Result<Listing, VaultError> {
        let mut listing = Listing::default();
        listing
            .add(self.open_root()?, None, 0, self.clock())
            .map_err(|errno| VaultError::Root {
                path: self.root().to_owned(),
                source: errno.into(),
            })?;
        Ok(listing)
    }
}

impl Listing {
    fn add(
        &mut self,
        fd: OwnedFd,
        folder: Option<&VaultPath>,
        depth: usize,
        clock: &Clock,
    ) -> Result<(), Errno> {
        let mut entries = Dir::new(fd)?;
        while let Some(entry) = entries.read().transpose()? {
            let mut shown = entry.file_name().to_string_lossy();
            if shown.contains(is_bad_character) && shown != FINDER_ICON {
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
            let parent = entries.fd()?;
            let exists =
                |name: String| rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW).is_ok();
            if possible_original(name).is_some_and(exists) {
                self.conflicts.extend(path.is_note().then_some(path));
                continue;
            }
            let raw = match rustix::fs::statat(parent, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW)
            {
                Ok(raw) => raw,
                Err(Errno::NOENT) => continue,
                Err(errno) => return Err(errno),
            };
            match kind_of(&raw) {
                kind @ (Kind::File | Kind::Folder) if is_misnamed => {
                    self.misnamed.push((path, kind))
                }
                Kind::File => self.files.push((path, Stat::of(&raw, clock))),
                Kind::Folder => {
                    let listed = if depth < MAX_DEPTH {
                        rustix::fs::openat(parent, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())
                            .and_then(|inner| self.add(inner, Some(&path), depth + 1, clock))
                    } else {
                        Err(Errno::ACCESS)
                    };
                    match listed {
                        Ok(()) => self.folders.push(path),
                        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                        Err(Errno::ACCESS | Errno::PERM) => self.unreadable.push(path),
                        Err(errno) => return Err(errno),
                    }
                }
                Kind::Symlink | Kind::Special => {}
            }
        }
        Ok(())
    }
}

impl Spot {
    /// How the folder on disk spells this name, if it holds it in any letter case or Unicode form.
    pub fn spellings(&self) -> Result<Vec<String>, VaultError> {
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
