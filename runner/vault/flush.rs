//! Putting a file or a folder of the vault on the disk.

use std::os::fd::AsFd;

/// On macOS, `fsync` stops at the drive's cache. The full flush is refused by network shares, which
/// makes `File::sync_all` fail there.
pub(crate) fn flush(file: impl AsFd) -> rustix::io::Result<()> {
    #[cfg(target_os = "macos")]
    if rustix::fs::fcntl_fullfsync(&file).is_ok() {
        return Ok(());
    }
    rustix::io::retry_on_intr(|| rustix::fs::fsync(&file))
}
