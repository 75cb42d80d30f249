//! What is wrong with how the container was started. `Status.md` and `doctor` both say it.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::process::geteuid;

use super::mounts::{FileSystem, mounts};
use crate::providers::Key;
use crate::run::Runner;
use crate::vault::is_debris;

/// How many notes are asked whose they are.
const SAMPLE: usize = 200;

/// A mistake in how the container was started, and its remedy.
pub(crate) struct SetupFlaw {
    /// Something cannot work, rather than being worth knowing.
    pub is_problem: bool,
    pub message: String,
    pub fix: String,
}

fn warning(message: impl ToString, fix: impl ToString) -> SetupFlaw {
    SetupFlaw {
        is_problem: false,
        message: message.to_string(),
        fix: fix.to_string(),
    }
}

fn problem(message: impl ToString, fix: impl ToString) -> SetupFlaw {
    SetupFlaw {
        is_problem: true,
        ..warning(message, fix)
    }
}

/// The image sets this variable.
pub(crate) fn in_container() -> bool {
    std::env::var_os("VAULTRUN_CONTAINER").is_some_and(|value| !value.is_empty())
}

/// The user and group that most notes outside the runner's own folder belong to.
pub(crate) fn notes_owner(vault: &Path, own_folder: &Path) -> Option<(u32, u32)> {
    let entries = walkdir::WalkDir::new(vault).min_depth(1).into_iter();
    let notes = entries
        .filter_entry(|entry| {
            entry.path() != own_folder && !is_debris(&entry.file_name().to_string_lossy())
        })
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "md"));
    let mut counts = BTreeMap::<_, usize>::new();
    for note in notes
        .take(SAMPLE)
        .filter_map(|note| note.path().symlink_metadata().ok())
    {
        *counts.entry((note.uid(), note.gid())).or_default() += 1;
    }
    let most = counts.into_iter().max_by_key(|&(_, count)| count);
    most.map(|(owner, _)| owner)
}

pub(crate) fn setup_flaws(runner: &Runner) -> Vec<SetupFlaw> {
    if !in_container() {
        return Vec::new();
    }
    let (config, vault) = (&runner.config, runner.vault.root());
    let mut flaws = of_owners(vault, &vault.join(config.folder.as_str()));
    if let Some(system) = FileSystem::of(runner.store.dir())
        && (system.is_shared() || system.is_fleeting())
    {
        flaws.push(warning(
            format!(
                "the state is on {}, where undo and the record of spending are not safe",
                system.0
            ),
            "Mount a volume or a folder of a local disk at /state",
        ));
    }
    if let Some(file) = runner.locations.config()
        && mounts().iter().any(|(point, _)| point == file)
    {
        flaws.push(warning(
            "the config is mounted as a single file, so what most editors save is ignored until a restart",
            "Mount the folder that holds it at /config",
        ));
    }
    if config.lacks_timezone {
        flaws.push(warning(
            "no time zone is set, so schedules, daily notes and budgets go by UTC",
            "Set `TZ` for the container, such as Europe/Berlin, or UTC",
        ));
    }
    if config.model.is_empty() {
        flaws.push(warning(
            "no model is set, so a job must name its own or have `model: none`",
            "Set `VAULTRUN_MODEL` and the provider's key for the container",
        ));
    }
    let is_unnamed = config.outside.vault_name.is_none() && vault.ends_with("vault");
    if is_unnamed && runner.notifier.has_recipients() {
        flaws.push(problem(
            "links in notifications name the vault `vault`, after its folder in the container",
            "Set `VAULTRUN_VAULT_NAME`, or `vault-name` in the config, to what Obsidian calls it",
        ));
    }
    flaws
}

fn of_owners(vault: &Path, own_folder: &Path) -> Vec<SetupFlaw> {
    let (mut flaws, us) = (Vec::new(), geteuid().as_raw());
    // Root hands what it makes to the folder's owner.
    let maker = match vault.metadata() {
        Ok(top) if us == 0 => top.uid(),
        _ => us,
    };
    match notes_owner(vault, own_folder) {
        None => flaws.push(warning(
            "the vault has no notes of yours",
            "If it should, check the path that is mounted and your sync tool",
        )),
        Some((user, group)) if user != maker && user != 0 => flaws.push(warning(
            format!("your notes belong to user {user}, but new ones will belong to user {maker}, so you may be unable to edit or tick them"),
            format!("Unless a group or an ACL lets you, start the container as {user}:{group}, with `PUID` and `PGID` or `--user`"),
        )),
        Some(_) => {}
    }
    if access(vault, Access::WRITE_OK).is_err() {
        flaws.push(problem(
            format!("user {us} may not write to the vault's top folder, so no note can be made or changed there"),
            format!("Give user {us} write access to that folder on the host"),
        ));
    }
    flaws
}

/// What can be told without a request. `doctor` asks the providers themselves.
pub(super) fn missing_keys(runner: &Runner) -> Vec<SetupFlaw> {
    if !in_container() {
        return Vec::new();
    }
    let keyless = runner.config.model.iter().filter_map(|model| {
        let endpoint = runner.gateway.providers().endpoint(&model.provider).ok()?;
        let cause = Key::at_hand(&endpoint.key).err()?;
        Some(problem(
            format!("`{model}` cannot be asked: {cause}"),
            "Give the container that key, and start it again",
        ))
    });
    keyless.collect()
}
