//! What the image does before a command: it gives up root, checks its mounts and, on the very
//! first start, sets the vault up.
//!
//! Every command passes through here, so that `docker exec` leaves no files owned by root.

mod first_start;
mod reaper;
mod user;
mod volumes;

use std::cell::LazyCell;
use std::path::Path;

use rustix::process::{geteuid, getpid};

use super::CliError;
use super::commands::{Command, Options};
use crate::config::Config;
use crate::run::{Locations, MOUNTED_CONFIGS};
use crate::service::in_container;
use crate::store::Store;
use first_start::{mark_unstarted, set_up_once};
use user::{close_to_others, give_up_root, is_roots, set_umask};
use volumes::{check_mounts, check_writable};

const CONFIG_NAMES: [&str; 2] = ["config.yaml", "config.yml"];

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
        mark_unstarted(state);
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
