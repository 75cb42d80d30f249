//! Confined operations on one name in the vault, whether or not something is there.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::{Hash, Stat, Vault, VaultError, flush, ownership};

pub(super) const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// A place in the vault. Unlike a `VaultPath` it may be hidden, so input never names one.
#[derive(Clone)]
pub(crate) struct Spot {
    pub(super) vault: Vault,
    path: String,
}

/// What stands at a name on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    Symlink,
    Special,
}

impl Vault {
    pub(super) fn open_root(&self) -> Result<OwnedFd, VaultError> {
        rustix::fs::open(self.root(), FOLDER, Mode::empty()).map_err(|errno| VaultError::Root {
            path: self.root().to_owned(),
            source: errno.into(),
        })
    }
}

impl Spot {
    pub(super) fn new(vault: &Vault, path: &str) -> Self {
        let inside = path
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "." | ".."));
        Self {
            vault: vault.clone(),
            path: inside.collect::<Vec<_>>().join("/"),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The path of the folder that holds this name; empty at the root.
    pub(crate) fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub(super) fn child(&self, name: &str) -> Self {
        Self::new(&self.vault, &format!("{self}/{name}"))
    }

    pub(crate) fn sibling(&self, name: &str) -> Self {
        Self::new(&self.vault, &format!("{}/{name}", self.folder()))
    }

    /// `None` if nothing is there.
    pub(crate) fn kind(&self) -> Result<Option<Kind>, VaultError> {
        Ok(self.status()?.as_ref().map(kind_of))
    }

    pub(crate) fn exists(&self) -> Result<bool, VaultError> {
        Ok(self.status()?.is_some())
    }

    pub(crate) fn stat(&self) -> Result<Option<Stat>, VaultError> {
        let file = self.status()?.filter(|raw| kind_of(raw) == Kind::File);
        Ok(file.map(|raw| Stat::of(&raw, self.vault.clock())))
    }

    /// The permission bits of what is there.
    pub(crate) fn mode(&self) -> Result<Option<u32>, VaultError> {
        // The field is narrower on macOS.
        #[allow(clippy::useless_conversion)]
        Ok(self.status()?.map(|raw| u32::from(raw.st_mode) & 0o777))
    }

    pub(crate) fn open(&self) -> Result<Option<File>, VaultError> {
        Ok(self.open_with_size()?.map(|(file, _)| file))
    }

    fn open_with_size(&self) -> Result<Option<(File, usize)>, VaultError> {
        // Without NONBLOCK, a named pipe would hang the open.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = match self.open_at_once(flags) {
            Some(file) => Ok(file),
            None => match self.find_folder()? {
                Some(folder) => rustix::fs::openat(&folder, self.name(), flags, Mode::empty()),
                None => return Ok(None),
            },
        };
        let file = match opened {
            Ok(file) => file,
            Err(Errno::NOENT | Errno::NAMETOOLONG) => return Ok(None),
            Err(Errno::LOOP) => return Err(VaultError::Symlink(self.to_string())),
            Err(errno) => return Err(self.failed("read", errno)),
        };
        let raw = rustix::fs::fstat(&file).map_err(|errno| self.failed("read", errno))?;
        match kind_of(&raw) {
            Kind::File => Ok(Some((file.into(), raw.st_size as usize))),
            _ => Err(VaultError::NotAFile(self.to_string())),
        }
    }

    /// One call in place of two for each folder, on Linux 5.6 or later. The long way tells why it failed.
    #[cfg(target_os = "linux")]
    fn open_at_once(&self, flags: OFlags) -> Option<OwnedFd> {
        let (path, resolve) = (
            self.vault.root().join(&self.path),
            rustix::fs::ResolveFlags::NO_SYMLINKS,
        );
        rustix::fs::openat2(rustix::fs::CWD, path, flags, Mode::empty(), resolve).ok()
    }

    #[cfg(not(target_os = "linux"))]
    fn open_at_once(&self, _: OFlags) -> Option<OwnedFd> {
        None
    }

    pub(crate) fn read(&self) -> Result<Option<Vec<u8>>, VaultError> {
        let Some((file, size)) = self.open_with_size()? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        // A bare file would be asked for its size once more.
        (bytes.try_reserve_exact(size + 1).map_err(io::Error::from))
            .and_then(|()| file.take(u64::MAX).read_to_end(&mut bytes))
            .map_err(|error| self.failed("read", error))?;
        Ok(Some(bytes))
    }

    /// Hashes a file of any size in constant memory.
    pub(crate) fn hash(&self) -> Result<Option<Hash>, VaultError> {
        self.open()?
            .map(|file| Hash::of_reader(file).map_err(|error| self.failed("read", error)))
            .transpose()
    }

    /// Writes a new file, with the mode and owner of `like` if that exists. Nothing is flushed.
    pub(crate) fn create(
        &self,
        mut content: impl Read,
        like: Option<&Spot>,
    ) -> Result<File, VaultError> {
        let model = like.map(Spot::open).transpose()?.flatten();
        let shown = like.unwrap_or(self);
        let folder = self.open_folder()?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        // No more open than its model from the start, since the mode may not be ours to change.
        let mode = (model
            .as_ref()
            .and_then(|model| rustix::fs::fstat(model).ok()))
        .map_or(0o666, |model| (model.st_mode & 0o777) | 0o600);
        let mut file: File = rustix::fs::openat(&folder, self.name(), flags, mode.into())
            .map_err(|errno| shown.failed("write", errno))?
            .into();
        match model {
            Some(model) => ownership::copy(&model, &file, shown)?,
            None => ownership::inherit(&folder, self.name()),
        }
        io::copy(&mut content, &mut file).map_err(|error| shown.failed("write", error))?;
        // A time finer than the file system's clock, so that even a save within the same tick shows.
        let _ = file.set_modified(std::time::SystemTime::now());
        Ok(file)
    }

    pub(super) fn is_writable(&self) -> bool {
        self.open_folder().is_ok_and(|folder| {
            let wanted = rustix::fs::Access::WRITE_OK;
            rustix::fs::accessat(&folder, self.name(), wanted, AtFlags::empty()).is_ok()
        })
    }

    /// As [`Self::create`], and the content is on the disk when this returns.
    pub(crate) fn create_durably(
        &self,
        content: impl Read,
        like: Option<&Spot>,
    ) -> Result<(), VaultError> {
        flush(self.create(content, like)?)
            .map_err(|error| like.unwrap_or(self).failed("write", error))
    }

    /// Removes a file. It is no error if there is none.
    pub(crate) fn remove(&self) -> Result<(), VaultError> {
        self.unlink(AtFlags::empty())
    }

    /// Makes this folder, whose parent must exist. Returns whether it was missing.
    pub(crate) fn make_folder(&self) -> Result<bool, VaultError> {
        let parent = self.open_folder()?;
        match rustix::fs::mkdirat(&parent, self.name(), 0o777.into()) {
            Ok(()) => {
                ownership::inherit(&parent, self.name());
                Ok(true)
            }
            Err(Errno::EXIST) => match self.kind()? {
                Some(Kind::Folder) => Ok(false),
                Some(Kind::Symlink) => Err(VaultError::Symlink(self.to_string())),
                _ => Err(VaultError::Occupied(self.to_string())),
            },
            Err(errno) => Err(self.failed("create", errno)),
        }
    }

    /// Removes this folder if it is empty.
    pub(crate) fn remove_empty_folder(&self) -> Result<(), VaultError> {
        self.unlink(AtFlags::REMOVEDIR)
    }

    /// Puts the renames made in this name's folder on the disk.
    pub(crate) fn sync_folder(&self) -> Result<(), VaultError> {
        match self.find_folder()?.map(flush) {
            // Network shares cannot flush a folder; their server commits each rename.
            None | Some(Ok(()) | Err(Errno::INVAL | Errno::NOTSUP)) => Ok(()),
            Some(Err(errno)) => Err(self.failed("write", errno)),
        }
    }

    fn unlink(&self, flags: AtFlags) -> Result<(), VaultError> {
        let Some(folder) = self.find_folder()? else {
            return Ok(());
        };
        match rustix::fs::unlinkat(&folder, self.name(), flags) {
            Ok(()) | Err(Errno::NOENT | Errno::NOTEMPTY | Errno::EXIST | Errno::NOTDIR) => Ok(()),
            // A read-only mount refuses before it looks.
            Err(_) if !self.exists()? => Ok(()),
            Err(errno) => Err(self.failed("remove", errno)),
        }
    }

    pub(super) fn status(&self) -> Result<Option<rustix::fs::Stat>, VaultError> {
        let Some(folder) = self.find_folder()? else {
            return Ok(None);
        };
        match rustix::fs::statat(&folder, self.name(), AtFlags::SYMLINK_NOFOLLOW) {
            Ok(raw) => Ok(Some(raw)),
            Err(Errno::NOENT | Errno::NAMETOOLONG) => Ok(None),
            Err(errno) => Err(self.failed("read", errno)),
        }
    }

    pub(super) fn open_folder(&self) -> Result<OwnedFd, VaultError> {
        self.find_folder()?
            .ok_or_else(|| self.failed("reach", Errno::NOENT))
    }

    pub(super) fn find_folder(&self) -> Result<Option<OwnedFd>, VaultError> {
        let mut folder = self.vault.open_root()?;
        for name in self.folder().split('/').filter(|name| !name.is_empty()) {
            match rustix::fs::openat(&folder, name, FOLDER | OFlags::NOFOLLOW, Mode::empty()) {
                Ok(inner) => folder = inner,
                Err(Errno::NOENT | Errno::NAMETOOLONG) => return Ok(None),
                Err(Errno::LOOP | Errno::NOTDIR) => {
                    let found = rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW);
                    return match found.as_ref().map(kind_of) {
                        Ok(Kind::Symlink) => Err(VaultError::Symlink(self.to_string())),
                        _ => Ok(None),
                    };
                }
                Err(errno) => return Err(self.failed("reach", errno)),
            }
        }
        Ok(Some(folder))
    }

    pub(super) fn failed(&self, action: &'static str, cause: impl Into<io::Error>) -> VaultError {
        VaultError::Io {
            action,
            path: self.to_string(),
            source: cause.into(),
        }
    }
}

pub(super) fn kind_of(raw: &rustix::fs::Stat) -> Kind {
    match FileType::from_raw_mode(raw.st_mode) {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Folder,
        FileType::Symlink => Kind::Symlink,
        _ => Kind::Special,
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
