//! Where the vault, its state and the config are.

use std::io;
use std::path::{Component, Path, PathBuf};

use etcetera::BaseStrategy;

use super::state_folders::Claimant;
use crate::config::Config;
use crate::policy::Ceiling;
use crate::store::{Store, StoreError};
use crate::vault::Clock;

/// Where `container/vaultrun.service` keeps it.
const SERVICE_STATE: &str = "/var/lib/vaultrun";

/// Where the image looks for a config.
pub(crate) const MOUNTED_CONFIGS: &str = "/config";
/// In the state folder: the config that was found without being named. It may not simply vanish.
const FOUND_CONFIG: &str = "config-path";

/// The paths of the vault, the state folder and the config, once options and defaults are resolved.
#[derive(Clone, Debug)]
pub struct Locations {
    pub(crate) vault: PathBuf,
    pub(crate) state: PathBuf,
    /// Where the config is, or would be. `None` if none is named and there is no home folder.
    pub(crate) config_path: Option<PathBuf>,
    config_is_named: bool,
    config_is_in_usual_place: bool,
}

/// Why the vault or the state folder cannot be found, or must not be used.
#[derive(Debug, thiserror::Error)]
pub enum LocationError {
    #[error(
        "no vault is named, and this folder is not one. Pass --vault DIR or set VAULTRUN_VAULT"
    )]
    NoVault,
    #[error("cannot open {path}: {source}. Check the path, and that it is mounted")]
    Unreachable { path: PathBuf, source: io::Error },
    #[error("there is no home folder to keep state in. Pass --state DIR or set VAULTRUN_STATE")]
    NoHome,
    #[error(
        "this vault's state seems to be the systemd service's, and a second one would stop the service. Run this as the service's user, with --state {SERVICE_STATE} and the service's --config"
    )]
    BelongsToService,
    #[error(
        "{path} is inside the vault, where sync and jobs could reach it. Choose a place outside with {option}"
    )]
    InsideVault { path: PathBuf, option: &'static str },
}

impl Locations {
    /// What is not named defaults to this folder if it is a vault, and to the XDG folders.
    pub fn resolve(
        vault: Option<&Path>,
        state: Option<&Path>,
        config: Option<&Path>,
    ) -> Result<Self, LocationError> {
        let here = Path::new(".obsidian").is_dir().then_some(Path::new("."));
        let vault = vault.or(here).ok_or(LocationError::NoVault)?;
        let vault = vault
            .canonicalize()
            .map_err(|source| unreachable(vault, source))?;
        let home = etcetera::choose_base_strategy().ok();
        let usual_config = home
            .as_ref()
            .map(|home| home.config_dir().join("vaultrun/config.yaml"));
        let config_is_in_usual_place = config.is_none_or(|path| {
            usual_config.as_deref() == Some(path) || path.starts_with(MOUNTED_CONFIGS)
        });
        let config_path = config.map(Path::to_owned).or(usual_config);
        let mut locations = Self {
            state: PathBuf::new(),
            config_path: config_path
                .map(|path| outside(&vault, &path, "--config"))
                .transpose()?,
            config_is_named: config.is_some(),
            config_is_in_usual_place,
            vault,
        };
        let state = match (state, &home) {
            (Some(state), _) => state.to_owned(),
            (None, Some(home)) => {
                let states = home.state_dir().unwrap_or_else(|| home.data_dir());
                locations.default_state_in(&states.join("vaultrun"))?
            }
            (None, None) => return Err(LocationError::NoHome),
        };
        locations.state = outside(&locations.vault, &state, "--state")?;
        if locations.config().is_none()
            && let Ok(found) = std::fs::read_to_string(locations.state.join(FOUND_CONFIG))
        {
            (locations.config_path, locations.config_is_named) = (Some(found.into()), true);
        }
        Ok(locations)
    }

    fn default_state_in(&self, states: &Path) -> Result<PathBuf, LocationError> {
        // Whoever needs the config will say what is wrong with it.
        let config = Config::load(self.config());
        let folder = &config.map_or_else(|_| Ceiling::default().folder, |config| config.folder);
        let vault = &self.vault;
        let claimant = Claimant { vault, folder };
        let state = claimant.state_in(states);
        // It is not simply used, since the service's config, with its ceilings, would be missing.
        if claimant.belongs_to(Path::new(SERVICE_STATE), &state) {
            return Err(LocationError::BelongsToService);
        }
        Ok(state)
    }

    /// Opens the state, and notes there where its vault is, so that it is found after a move.
    pub(crate) fn open_store(&self, config: &Config, clock: Clock) -> Result<Store, StoreError> {
        let store = Store::with_clock(&self.state, clock)?;
        let (vault, folder) = (&self.vault, &config.folder);
        Claimant { vault, folder }.move_in(&store)?;
        if let Some(found) = self.config().filter(|_| self.config_is_in_usual_place) {
            let (record, found) = (self.state.join(FOUND_CONFIG), found.to_string_lossy());
            if !std::fs::read_to_string(&record).is_ok_and(|known| known == found) {
                std::fs::write(&record, &*found).map_err(StoreError::at(record))?;
            }
        }
        Ok(store)
    }

    /// Refuses a key that a job could read and sync would spread.
    pub(crate) fn check_key_file(&self, file: &Path) -> Result<(), LocationError> {
        outside(&self.vault, file, "`key-file`").map(drop)
    }

    /// The config to load. One that was named must exist: its restrictions may not vanish with it.
    pub(crate) fn config(&self) -> Option<&Path> {
        self.config_path
            .as_deref()
            .filter(|path| self.config_is_named || path.exists())
    }
}

/// `path`, made absolute, unless it or its target lies in the vault. It need not exist yet.
fn outside(vault: &Path, path: &Path, option: &'static str) -> Result<PathBuf, LocationError> {
    let path = std::path::absolute(path).map_err(|source| unreachable(path, source))?;
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    if real.starts_with(vault) {
        return Err(LocationError::InsideVault { path, option });
    }
    Ok(path)
}

fn unreachable(path: &Path, source: io::Error) -> LocationError {
    LocationError::Unreachable {
        path: path.to_owned(),
        source,
    }
}
