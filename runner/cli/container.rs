//! What the image does before a command: it gives up root, checks its mounts and, on the very
//! first start, sets the vault up.
//!
//! Every command passes through here, so that `docker exec` leaves no files owned by root.

use std::cell::LazyCell;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, Gid, Mode, Uid, access};
use rustix::process::{getegid, geteuid, getpid, umask};

use super::commands::{Command, Options};
use super::init::examples;
use super::{CliError, reaper};
use crate::config::Config;
use crate::run::{Locations, MOUNTED_CONFIGS};
use crate::service::{announce_first_start, in_container, mounts, notes_owner};
use crate::store::Store;
use crate::vault::{Vault, is_debris};

const CONFIG_NAMES: [&str; 2] = ["config.yaml", "config.yml"];
/// Left in a state folder that a check made before the first start.
const UNSTARTED: &str = "unstarted";

/// Must run before any thread starts, because Linux keeps a user for each thread.
pub(super) fn enter(options: &mut Options, command: &Command) -> Result<(), CliError> {
    if !in_container() || matches!(command, Command::Demo(_) | Command::PollFeed(_)) {
        return Ok(());
    }
    set_umask()?;
    if options.config.is_none() {
        let mounted = CONFIG_NAMES.map(|name| Path::new(MOUNTED_CONFIGS).join(name));
        // One that cannot be looked for must fail, not count as absent.
        options.config = (mounted.into_iter()).find(|path| path.try_exists().unwrap_or(true));
    }
    let (Some(vault), Some(state)) = (options.vault.as_deref(), options.state.as_deref()) else {
        return Ok(());
    };
    let runs_jobs = matches!(command, Command::Watch(_) | Command::Run(_));
    if runs_jobs {
        check_mounts(vault, state)?;
    }
    let own_folder = LazyCell::new(|| {
        let config = Config::load(options.config.as_deref()).unwrap_or_default();
        vault.join(config.folder.as_str())
    });
    if geteuid().is_root() {
        give_up_root(vault, state, &own_folder, runs_jobs)?;
    }
    close_to_others(state);
    if matches!(command, Command::Doctor(_) | Command::Check(_)) && !Store::exists_in(state) {
        // If this fails, the command itself says what is wrong with the folder.
        let _ = Store::create_folder(state).map(|()| fs::write(state.join(UNSTARTED), ""));
    }
    if !runs_jobs {
        return Ok(());
    }
    if matches!(command, Command::Watch(_)) && getpid().is_init() {
        std::process::exit(reaper::run_below()?);
    }
    if geteuid().is_root() {
        tracing::info!(
            "running as root. If your sync tool runs as another user, set PUID and PGID"
        );
    }
    check_writable(vault, "vault").or_else(|error| {
        // Root's share may be closed at the top alone, which `Status.md` then says.
        let is_usable = is_roots(vault) && check_writable(&own_folder, "vault").is_ok();
        if is_usable { Ok(()) } else { Err(error) }
    })?;
    if own_folder.exists() {
        check_writable(&own_folder, "runner's folder")?;
    }
    let nearest = state.ancestors().find(|path| path.exists());
    check_writable(nearest.unwrap_or(state), "state folder")?;
    set_up_once(&Locations::resolve(
        Some(vault),
        Some(state),
        options.config.as_deref(),
    )?)
}

/// A config that is saved into the mounted folder after the start must count too.
pub(super) fn expect_config(locations: &mut Locations) {
    let mounted = Path::new(MOUNTED_CONFIGS);
    if in_container() && locations.config().is_none() && mounted.is_dir() {
        locations.config_path = Some(mounted.join(CONFIG_NAMES[0]));
    }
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

fn is_roots(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.uid() == 0)
}

fn is_first_start(state: &Path) -> bool {
    !Store::exists_in(state) || state.join(UNSTARTED).exists()
}

/// Becomes `PUID` and `PGID`, or else the owner of the vault's folder or, if that is root, of its notes.
fn give_up_root(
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
fn close_to_others(state: &Path) {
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
    if !is_first_start(&locations.state) {
        return Ok(());
    }
    check_not_empty(&locations.vault)?;
    let vault = Vault::open(&locations.vault)?;
    let config = Config::load(locations.config()).inspect_err(|error| {
        if let Err(error) = announce_first_start(&vault, &error.to_string()) {
            tracing::warn!("{error}");
        }
    })?;
    if !locations
        .vault
        .join(config.folder.as_str())
        .join("Jobs")
        .exists()
    {
        examples::install(&vault, &config)?;
        tracing::info!(
            "first start: added example jobs. To begin, tick run-now in {}/Jobs/Try an approval",
            config.folder
        );
    }
    let _ = fs::remove_file(locations.state.join(UNSTARTED));
    Ok(())
}

/// Docker makes an empty folder for a mistyped path.
fn check_not_empty(vault: &Path) -> Result<(), CliError> {
    let mut names = fs::read_dir(vault)?
        .flatten()
        .map(|entry| entry.file_name());
    if names.any(|name| name == ".obsidian" || !is_debris(&name.to_string_lossy())) {
        return Ok(());
    }
    Err(CliError::usage(format!(
        "{} is empty. Check the path that you mounted there, or let your sync tool bring the notes \
         first. To begin a new vault, put any note into it",
        vault.display()
    )))
}
