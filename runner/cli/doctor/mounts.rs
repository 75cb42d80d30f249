//! What kind of file system a folder is on, where Linux tells.

use std::fs;
use std::path::{Path, PathBuf};

pub(super) struct FileSystem(pub String);

impl FileSystem {
    pub fn of(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let table = fs::read_to_string("/proc/self/mounts").ok()?;
        let mounts = table.lines().filter_map(|line| {
            let mut fields = line.split(' ').skip(1);
            Some((
                PathBuf::from(fields.next()?.replace("\\040", " ")),
                fields.next()?,
            ))
        });
        // Of two mounts at one place the later hides the earlier, and `max_by_key` takes the last.
        let (_, kind) = mounts
            .filter(|(point, _)| folder.starts_with(point))
            .max_by_key(|(point, _)| point.as_os_str().len())?;
        Some(Self(kind.to_owned()))
    }

    /// Locks, shared memory and file events cannot be relied on there.
    pub fn is_shared(&self) -> bool {
        ["nfs", "cifs", "smb", "fuse.", "9p", "virtiofs", "ceph"]
            .iter()
            .any(|kind| self.0.starts_with(kind))
            || self.0 == "fuse"
    }

    /// Memory, or a container's own layer.
    pub fn is_fleeting(&self) -> bool {
        matches!(self.0.as_str(), "tmpfs" | "ramfs" | "overlay")
    }
}
