//! Says in `Status.md` why nothing can run. It needs neither the state nor a sound config.

use std::sync::Arc;

use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::{ServiceError, custody};
use crate::config::Config;
use crate::reports::{Reports, Status, StatusLine};
use crate::run::{Attendance, Locations, Runner};
use crate::vault::{Vault, VaultPath};

/// For `watch` and `run --due`, whose errors nobody may be there to read.
pub(crate) fn open_unattended(
    locations: Locations,
    stop: CancellationToken,
) -> Result<Arc<Runner>, ServiceError> {
    let opened = Runner::open(locations.clone(), Attendance::Unattended, stop);
    opened.map_err(|error| announced(&locations, error.into()))
}

pub(super) fn announced(locations: &Locations, error: ServiceError) -> ServiceError {
    if error.may_be_announced()
        && let Ok(vault) = Vault::open(&locations.vault)
    {
        announce(
            &vault,
            Config::load(locations.config()).ok().as_ref(),
            &error.to_string(),
        );
    }
    error
}

/// Writes nothing if there is no such note of a runner's, as on an empty mount.
pub(super) fn announce(vault: &Vault, config: Option<&Config>, cause: &str) {
    let (folders, zone) = match config {
        Some(config) => (vec![config.folder.clone()], config.timezone.clone()),
        None => (folders_with_status(vault), TimeZone::system()),
    };
    for folder in folders {
        if let Err(error) = write(
            vault,
            &Reports::new(vault.clone(), folder, zone.clone()),
            cause,
        ) {
            tracing::warn!("{error}");
        }
    }
}

fn write(vault: &Vault, reports: &Reports, cause: &str) -> Result<(), ServiceError> {
    let ticks = custody::read_ticks(vault, reports)?;
    match ticks.store {
        Some(store) => write_stopped(reports, store, ticks.paused, cause),
        None => Ok(()),
    }
}

/// For a container whose config is wrong before there is a `Status.md`. The note names no store,
/// so whichever starts first takes the vault.
pub(crate) fn announce_first_start(vault: &Vault, cause: &str) -> Result<(), ServiceError> {
    if !folders_with_status(vault).is_empty() {
        announce(vault, None, cause);
        return Ok(());
    }
    let reports = Reports::new(vault.clone(), Config::default().folder, TimeZone::UTC);
    let ticks = custody::read_ticks(vault, &reports)?;
    write_stopped(
        &reports,
        ticks.store.unwrap_or_default(),
        ticks.paused,
        cause,
    )
}

fn write_stopped(
    reports: &Reports,
    store: String,
    paused: bool,
    cause: &str,
) -> Result<(), ServiceError> {
    let problem = |line| StatusLine {
        message: format!("nothing runs: {line}"),
        ..StatusLine::default()
    };
    reports.write_status(&Status {
        store,
        stopped: true,
        paused,
        problems: cause.lines().map(problem).collect(),
        ..Status::default()
    })?;
    Ok(())
}

/// Where the runner's folder may be, when the config cannot tell.
fn folders_with_status(vault: &Vault) -> Vec<VaultPath> {
    let listing = vault.walk().unwrap_or_default();
    let has = |folder: &VaultPath, name| {
        folder
            .join(name)
            .is_ok_and(|path| listing.folders.contains(&path))
    };
    let notes = (listing.files.iter()).filter(|(path, _)| path.name() == "Status.md");
    notes
        .filter_map(|(path, _)| path.parent())
        .filter(|folder| has(folder, "Jobs"))
        .collect()
}
