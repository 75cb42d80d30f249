//! Sets the vault up on the container's very first start.

use std::fs;
use std::path::Path;

use crate::cli::CliError;
use crate::cli::init::examples;
use crate::config::Config;
use crate::run::Locations;
use crate::service::announce_first_start;
use crate::store::Store;
use crate::vault::{Vault, is_debris};

/// Left in a state folder that a check made before the first start.
const UNSTARTED: &str = "unstarted";

/// Keeps the first start ahead, although a check is about to make the state folder.
pub(super) fn mark_unstarted(state: &Path) {
    // If this fails, the command itself says what is wrong with the folder.
    let _ = Store::create_folder(state).map(|()| fs::write(state.join(UNSTARTED), ""));
}

pub(super) fn is_first_start(state: &Path) -> bool {
    !Store::exists_in(state) || state.join(UNSTARTED).exists()
}

/// Once there is state, a missing folder means an unmounted vault or the owner's choice.
pub(super) fn set_up_once(locations: &Locations) -> Result<(), CliError> {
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
