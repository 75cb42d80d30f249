//! Whom the container runs as, and who owns its files and may read them.

use std::cell::LazyCell;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Gid, Mode, Uid};
use rustix::process::{geteuid, umask};

use super::first_start::is_first_start;
use crate::cli::CliError;
use crate::service::notes_owner;
use crate::store::Store;

/// On a share that several accounts use, the owner may need group rights to tick a box.
pub(super) fn set_umask() -> Result<(), CliError> {
    let text = std::env::var("UMASK").unwrap_or_default();
    if !text.trim().is_empty() {
        let mask = u16::from_str_radix(text.trim(), 8)
            .ok()
            .filter(|&mask| mask <= 0o77);
        let mask = mask.ok_or_else(|| {
            CliError::usage(format!(
                "UMASK is {text:?}, but must be octal, such as 022 or 002"
            ))
        })?;
        umask(Mode::from_raw_mode(mask.into()));
    }
    Ok(())
}

/// Becomes `PUID` and `PGID`, or else the owner of the vault's folder or, if that is root, of its notes.
pub(super) fn give_up_root(
    vault: &Path,
    state: &Path,
    own_folder: &LazyCell<PathBuf, impl FnOnce() -> PathBuf>,
    runs_jobs: bool,
) -> Result<(), CliError> {
    let owner_of = |path| {
        fs::metadata(path)
            .ok()
            .map(|found| (found.uid(), found.gid()))
    };
    let is_person = |&(uid, _): &(u32, u32)| uid != 0;
    let has_state = Store::exists_in(state);
    // The state remembers the choice, so that a command beside the service makes the same one.
    let owner = (owner_of(vault).filter(is_person))
        .or_else(|| owner_of(state).filter(|owner| has_state && is_person(owner)))
        .or_else(|| {
            (runs_jobs || !has_state)
                .then(|| notes_owner(vault, own_folder))
                .flatten()
                .filter(is_person)
        })
        .or_else(|| owner_of(vault));
    let uid = id_in("PUID")?.or(owner.map(|(uid, _)| uid)).unwrap_or(0);
    let owner = if uid == 0 { owner_of(vault) } else { owner };
    let gid = id_in("PGID")?.or(owner.map(|(_, gid)| gid)).unwrap_or(uid);
    // Under rootless Podman or Docker, root is the account that owns the vault.
    if (uid, gid) == (0, 0) {
        return Ok(());
    }
    if let Err(error) = hand_over(state, uid, gid) {
        tracing::debug!("{} keeps its owner: {error}", state.display());
    }
    if runs_jobs
        && let Err(error) = hand_over_own(vault, own_folder, is_first_start(state), uid, gid)
    {
        tracing::debug!("{} keeps its owner: {error}", own_folder.display());
    }
    become_user(Uid::from_raw(uid), Gid::from_raw(gid))
        .map_err(|error| {
            CliError::usage(format!(
                "cannot change from root to user {uid}:{gid}: {error}. Start the container with --user {uid}:{gid}"
            ))
        })
}

/// A new volume is open to all, so that it suits any user, but the state holds copies of notes.
pub(super) fn close_to_others(state: &Path) {
    if let Ok(found) = fs::metadata(state)
        && found.uid() == geteuid().as_raw()
        && found.mode() & 0o007 != 0
    {
        // A share with ACLs may refuse.
        let _ = fs::set_permissions(state, Permissions::from_mode(0o700));
    }
}

#[cfg(target_os = "linux")]
fn become_user(user: Uid, group: Gid) -> rustix::io::Result<()> {
    // Those of `--group-add` stay. One that the container has no number for cannot be named.
    let mut groups = rustix::process::getgroups()?;
    groups.retain(|group| !group.is_root());
    rustix::thread::set_thread_groups(&groups)
        .or_else(|_| rustix::thread::set_thread_groups(&[]))?;
    rustix::thread::set_thread_res_gid(group, group, group)?;
    rustix::thread::set_thread_res_uid(user, user, user)
}

#[cfg(not(target_os = "linux"))]
fn become_user(_: Uid, _: Gid) -> rustix::io::Result<()> {
    Err(rustix::io::Errno::NOSYS)
}

fn id_in(variable: &str) -> Result<Option<u32>, CliError> {
    let text = std::env::var(variable).unwrap_or_default();
    match text.trim() {
        "" => Ok(None),
        text => text
            .parse()
            .ok()
            .filter(|&id| id != u32::MAX)
            .map(Some)
            .ok_or_else(|| {
                CliError::usage(format!(
                    "{variable} is {text:?}, but must be a number. `id NAME` on the host shows it"
                ))
            }),
    }
}

/// Gives the state to the user. Files are included only if the folder is known to be ours.
fn hand_over(state: &Path, uid: u32, gid: u32) -> io::Result<()> {
    if fs::metadata(state)?.uid() == uid {
        return Ok(());
    }
    let depth = if Store::exists_in(state) {
        usize::MAX
    } else {
        0
    };
    // The folder itself comes last, so that an interrupted hand-over is done again.
    let entries = walkdir::WalkDir::new(state)
        .max_depth(depth)
        .contents_first(true);
    entries
        .into_iter()
        .try_for_each(|entry| lchown(entry?.path(), Some(uid), Some(gid)))
}

/// The notes' owner gets the runner's folder from whoever ran before. In root's share, it is made for them.
fn hand_over_own(
    vault: &Path,
    folder: &Path,
    is_first_start: bool,
    uid: u32,
    gid: u32,
) -> io::Result<()> {
    let user_of = |path: &Path| fs::symlink_metadata(path).map(|found| found.uid());
    if user_of(folder).is_ok_and(|user| user == uid)
        || notes_owner(vault, folder).is_none_or(|(user, _)| user != uid)
    {
        return Ok(());
    }
    if is_first_start && is_roots(vault) && !folder.exists() {
        fs::create_dir(folder)?;
    }
    let former = user_of(folder)?;
    let entries = walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .contents_first(true);
    for entry in entries {
        let entry = entry?;
        if user_of(entry.path())? == former {
            lchown(entry.path(), Some(uid), Some(gid))?;
        }
    }
    Ok(())
}

pub(super) fn is_roots(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.uid() == 0)
}
