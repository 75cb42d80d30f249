//! Refuses to start on folders that are not mounted, or cannot be written.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::process::{getegid, geteuid};

use crate::cli::CliError;
use crate::service::mounts;

pub(super) fn check_mounts(vault: &Path, state: &Path) -> Result<(), CliError> {
    if !vault.is_dir() {
        let vault = vault.display();
        return Err(CliError::usage(format!(
            "there is no vault at {vault}. Mount yours: -v /path/to/vault:{vault}"
        )));
    }
    let is_on = |(point, _): &(PathBuf, _)| point != Path::new("/") && state.starts_with(point);
    if !mounts().iter().any(is_on) {
        let state = state.display();
        return Err(CliError::usage(format!(
            "{state} is not a volume, so pending approvals, undo and the record of spending would \
             vanish with this container. Add one: -v vaultrun-state:{state}"
        )));
    }
    Ok(())
}

pub(super) fn check_writable(folder: &Path, what: &str) -> Result<(), CliError> {
    let Err(error) = access(folder, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK) else {
        return Ok(());
    };
    let (uid, gid, owner) = (
        geteuid().as_raw(),
        getegid().as_raw(),
        fs::metadata(folder)?,
    );
    let fix = if error == rustix::io::Errno::ROFS {
        "It is mounted read-only: remove `:ro`".to_owned()
    } else {
        let (owner, group) = (owner.uid(), owner.gid());
        format!(
            "It belongs to {owner}:{group}. Run as that user (--user, or PUID and PGID), or give user {uid} write access on the host"
        )
    };
    Err(CliError::usage(format!(
        "user {uid}:{gid} cannot write to the {what} {}. {fix}",
        folder.display()
    )))
}
