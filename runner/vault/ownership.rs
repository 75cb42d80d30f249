//! Keeping files usable by the owner and by sync tools, whoever the runner runs as.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, Gid, Mode, Uid, XattrFlags};

use super::{Spot, VaultError};

/// Linux's limit on one extended attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 65_536;

/// Gives `new` the owner, mode and extended attributes (ACLs, Finder tags) of `model`.
pub(super) fn copy(model: &File, new: &File, shown: &Spot) -> Result<(), VaultError> {
    let status = |file| rustix::fs::fstat(file).map_err(|errno| shown.failed("write", errno));
    let (wanted, found) = (status(model)?, status(new)?);
    let mode = Mode::from_raw_mode(wanted.st_mode);
    let (user, group) = (Uid::from_raw(wanted.st_uid), Gid::from_raw(wanted.st_gid));
    if (wanted.st_uid, wanted.st_gid) != (found.st_uid, found.st_gid)
        && rustix::fs::fchown(new, Some(user), Some(group)).is_err()
    {
        // Only root gives files away. In a folder that a group shares, the group is enough.
        let shared =
            rustix::fs::fchown(new, None, Some(group)).is_ok() && mode.contains(Mode::WGRP);
        if wanted.st_uid != found.st_uid && !shared && !mode.contains(Mode::WOTH) {
            return Err(VaultError::ForeignOwner(shown.to_string()));
        }
    }
    copy_attributes(model, new);
    if wanted.st_mode != found.st_mode {
        rustix::fs::fchmod(new, mode).map_err(|errno| shown.failed("keep the mode of", errno))?;
    }
    Ok(())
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
