//! What the image does before a command: it gives up root, checks its mounts and, on the very
//! first start, sets the vault up.
//!
//! Every command passes through here, so that `docker exec` leaves no files owned by root.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use rustix::fs::{Access, Gid, Mode, Uid, access};
use rustix::process::{getegid, geteuid, umask};

use super::CliError;
use super::commands::{Command, Options};
use super::init::examples;
use crate::config::Config;
use crate::run::Locations;
use crate::store::Store;
use crate::vault::Vault;

const MOUNTED_CONFIG: &str = "/config/config.yaml";

/// The image sets this variable.
pub(super) fn is_inside() -> bool {
    std::env::var_os("VAULTRUN_CONTAINER").is_some_and(|value| !value.is_empty())
}

/// Must run before any thread starts, because Linux keeps a user for each thread.
pub(super) fn enter(options: &mut Options, command: &Command) -> Result<(), CliError> {
    if !is_inside() || matches!(command, Command::Demo(_) | Command::PollFeed(_)) {
        return Ok(());
    }
    set_umask()?;
    if options.config.is_none() && Path::new(MOUNTED_CONFIG).exists() {
        options.config = Some(MOUNTED_CONFIG.into());
    }
    let (Some(vault), Some(state)) = (options.vault.as_deref(), options.state.as_deref()) else {
        return Ok(());
    };
    let runs_jobs = matches!(command, Command::Watch(_) | Command::Run(_));
    if runs_jobs {
        check_mounts(vault, state)?;
    }
    if geteuid().is_root() {
        give_up_root(vault, state)?;
    }
    if runs_jobs {
        if geteuid().is_root() {
            tracing::info!(
                "running as root. If your sync tool runs as another user, set PUID and PGID"
            );
        }
        check_writable(vault, "vault")?;
        check_writable(
            state
                .ancestors()
                .find(|path| path.exists())
                .unwrap_or(state),
            "state folder",
        )?;
        set_up_once(&Locations::resolve(
            Some(vault),
            Some(state),
            options.config.as_deref(),
        )?)?;
    }
    Ok(())
}

/// On a share that several accounts use, the owner may need group rights to tick a box.
fn set_umask() -> Result<(), CliError> {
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

fn check_mounts(vault: &Path, state: &Path) -> Result<(), CliError> {
    if !vault.is_dir() {
        let vault = vault.display();
        return Err(CliError::usage(format!(
            "there is no vault at {vault}. Mount yours: -v /path/to/vault:{vault}"
        )));
    }
    let mounts = fs::read_to_string("/proc/self/mountinfo")?;
    let mount_points = mounts.lines().filter_map(|line| line.split(' ').nth(4));
    if !mount_points
        .filter(|point| *point != "/")
        .any(|point| state.starts_with(point.replace("\\040", " ")))
    {
        let state = state.display();
        return Err(CliError::usage(format!(
            "{state} is not a volume, so pending approvals, undo and the record of spending would \
             vanish with this container. Add one: -v vaultrun-state:{state}"
        )));
    }
    Ok(())
}

/// Becomes `PUID` and `PGID`, or else the owner of the vault's folder.
fn give_up_root(vault: &Path, state: &Path) -> Result<(), CliError> {
    let owner = fs::metadata(vault).ok();
    let uid = id_in("PUID")?
        .or(owner.as_ref().map(MetadataExt::uid))
        .unwrap_or(0);
    let gid = id_in("PGID")?
        .or(owner.as_ref().map(MetadataExt::gid))
        .unwrap_or(uid);
    // Under rootless Podman or Docker, root is the account that owns the vault.
    if (uid, gid) == (0, 0) {
        return Ok(());
    }
    if let Err(error) = hand_over(state, uid, gid) {
        tracing::debug!("{} keeps its owner: {error}", state.display());
    }
    become_user(Uid::from_raw(uid), Gid::from_raw(gid))
        .map_err(|error| {
            CliError::usage(format!(
                "cannot change from root to user {uid}:{gid}: {error}. Start the container with --user {uid}:{gid}"
            ))
        })?;
    // A new volume is open to all, so that it suits any user.
    if fs::metadata(state).is_ok_and(|state| state.mode() & 0o777 == 0o777) {
        let _ = fs::set_permissions(state, Permissions::from_mode(0o700));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn become_user(user: Uid, group: Gid) -> rustix::io::Result<()> {
    rustix::thread::set_thread_groups(&[])?;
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

fn check_writable(folder: &Path, what: &str) -> Result<(), CliError> {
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

/// Once there is state, a missing folder means an unmounted vault or the owner's choice.
fn set_up_once(locations: &Locations) -> Result<(), CliError> {
    if Store::exists_in(&locations.state) {
        return Ok(());
    }
    let config = Config::load(locations.config())?;
    if !locations.vault.join(config.folder.as_str()).exists() {
        examples::install(&Vault::open(&locations.vault)?, &config)?;
        tracing::info!(
            "first start: added example jobs. To begin, tick run-now in {}/Jobs/Try an approval",
            config.folder
        );
    }
    Ok(())
}
