//! Keeping files usable by the owner and by sync tools, whoever the runner runs as.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, Gid, Mode, Uid, XattrFlags};
use rustix::io::Errno;

use super::{Spot, VaultError, acl};

/// Linux's limit on one extended attribute, and on the list of their names.
pub(super) const MAX_ATTRIBUTE_BYTES: usize = 65_536;

/// Gives `new` the owner, mode and extended attributes (ACLs, Finder tags) of `model`.
pub(super) fn copy(model: &File, new: &File, shown: &Spot) -> Result<(), VaultError> {
    let status = |file| rustix::fs::fstat(file).map_err(|errno| shown.failed("write", errno));
    let (wanted, found) = (status(model)?, status(new)?);
    let mode = Mode::from_raw_mode(wanted.st_mode);
    let (user, group) = (Uid::from_raw(wanted.st_uid), Gid::from_raw(wanted.st_gid));
    let is_given = (wanted.st_uid, wanted.st_gid) == (found.st_uid, found.st_gid)
        || rustix::fs::fchown(new, Some(user), Some(group)).is_ok();
    // Only root gives files away. In a folder that a group shares, the group is enough.
    let has_group = is_given || rustix::fs::fchown(new, None, Some(group)).is_ok();
    copy_attributes(model, new);
    #[cfg(target_os = "macos")]
    copy_creation_time(model, new);
    if !is_given && wanted.st_uid != found.st_uid {
        let is_shared = mode.contains(Mode::WOTH) || (has_group && mode.contains(Mode::WGRP));
        let may_write = !rustix::process::geteuid().is_root() && shown.is_writable();
        let owner_can_edit = match acl::of(model) {
            Some(list) if may_write => acl::set(new, list, user, (!has_group).then_some(group)),
            // If the mode does not let us write, a NAS's own ACL does, and new files inherit that.
            _ => is_shared || may_write,
        };
        if !owner_can_edit {
            return Err(VaultError::ForeignOwner(shown.to_string()));
        }
    }
    if wanted.st_mode != status(new)?.st_mode {
        set_mode(new, mode).map_err(|errno| shown.failed("keep the mode of", errno))?;
    }
    Ok(())
}

/// A share whose ACLs alone decide, as on TrueNAS, refuses any change of mode.
pub(crate) fn set_mode(file: &File, mode: Mode) -> rustix::io::Result<()> {
    match rustix::fs::fchmod(file, mode) {
        Err(Errno::PERM | Errno::ACCESS | Errno::OPNOTSUPP) => Ok(()),
        other => other,
    }
}

/// Best effort: many file systems have no attributes, and some are not ours to set.
fn copy_attributes(model: &File, new: &File) {
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = rustix::fs::flistxattr(model, &mut names[..]).unwrap_or(0);
    let names = names[..length].split(|&byte| byte == 0);
    for name in names.filter(|name| !name.is_empty()) {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        if let Ok(length) = rustix::fs::fgetxattr(model, name, &mut value[..]) {
            let _ = rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty());
        }
    }
}

/// Obsidian sorts by it. Linux has no call that sets it.
#[cfg(target_os = "macos")]
fn copy_creation_time(model: &File, new: &File) {
    use std::os::macos::fs::FileTimesExt;

    if let Ok(created) = model.metadata().and_then(|model| model.created()) {
        // Some shares keep none.
        let _ = new.set_times(std::fs::FileTimes::new().set_created(created));
    }
}

/// What root creates belongs to the owner of its folder, or the owner could not edit it.
pub(super) fn inherit(folder: &OwnedFd, name: &str) {
    if rustix::process::geteuid().is_root()
        && let Ok(parent) = rustix::fs::fstat(folder)
        && (parent.st_uid, parent.st_gid) != (0, 0)
    {
        // A share that squashes root refuses this, and has chosen the owner itself.
        let _ = rustix::fs::chownat(
            folder,
            name,
            Some(Uid::from_raw(parent.st_uid)),
            Some(Gid::from_raw(parent.st_gid)),
            AtFlags::SYMLINK_NOFOLLOW,
        );
    }
}
