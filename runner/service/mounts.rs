//! What kind of file system a folder is on.

use std::fs;
use std::path::{Path, PathBuf};

/// The name of a file system's type, such as `ext4` or `nfs`.
pub(crate) struct FileSystem(pub String);

/// Each mount point, with its kind. Only Linux lists them here.
pub(crate) fn mounts() -> Vec<(PathBuf, String)> {
    let table = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let mounts = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let point = fields.next()?.replace("\\040", " ");
        Some((point.into(), fields.next()?.to_owned()))
    });
    mounts.collect()
}

impl FileSystem {
    #[cfg(target_os = "macos")]
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let name = rustix::fs::statfs(folder).ok()?.f_fstypename;
        let name = name.map(i8::cast_unsigned);
        let name = std::ffi::CStr::from_bytes_until_nul(&name).ok()?;
        Some(Self(name.to_string_lossy().into_owned()))
    }

    #[cfg(not(target_os = "macos"))]
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        // Of two mounts at one place the later hides the earlier, and `max_by_key` takes the last.
        let (_, kind) = mounts()
            .into_iter()
            .filter(|(point, _)| folder.starts_with(point))
            .max_by_key(|(point, _)| point.as_os_str().len())?;
        Some(Self(kind))
    }

    /// Locks, shared memory and file events cannot be relied on there.
    pub(crate) fn is_shared(&self) -> bool {
        const ON_LINUX: &[&str] = &["nfs", "cifs", "smb", "fuse.", "9p", "virtiofs", "ceph"];
        const ON_MACOS: &[&str] = &["afpfs", "webdav", "macfuse", "osxfuse"];
        let mut kinds = ON_LINUX.iter().chain(ON_MACOS);
        self.0 == "fuse" || kinds.any(|kind| self.0.starts_with(kind))
    }

    /// Memory, or a container's own layer.
    pub(crate) fn is_fleeting(&self) -> bool {
        matches!(self.0.as_str(), "tmpfs" | "ramfs" | "overlay")
    }
}
