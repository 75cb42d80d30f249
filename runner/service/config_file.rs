//! Follows the config file for a process that outlives its edits.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::{Config, ConfigError};
use crate::run::Locations;
use crate::vault::Hash;

const SETTLE: Duration = Duration::from_millis(500);

pub(super) struct ConfigFile {
    path: Option<PathBuf>,
    /// Of the version that was last read.
    pub stamp: Option<Hash>,
    had_content: bool,
}

impl ConfigFile {
    /// Make it before the config is first read.
    pub(super) fn new(locations: &Locations) -> Self {
        let mut file = Self {
            path: locations.config_path.clone(),
            stamp: None,
            had_content: false,
        };
        (file.stamp, file.had_content) = (file.current_stamp(), file.length() > Some(0));
        file
    }

    pub(super) fn has_changed(&self) -> bool {
        self.current_stamp() != self.stamp
    }

    /// Having had a config, we do not fall back to the defaults because it has vanished or is empty.
    pub(super) fn reload(&mut self) -> Result<Config, ConfigError> {
        // Half of a file that an editor is still writing may be valid, and lack a restriction.
        while self.has_changed() {
            self.stamp = self.current_stamp();
            std::thread::sleep(SETTLE);
        }
        self.had_content |= self.length() > Some(0);
        match &self.path {
            Some(path) if self.had_content && self.length() == Some(0) => {
                Err(ConfigError::Emptied(path.clone()))
            }
            path => Config::load(path.as_deref()),
        }
    }

    fn length(&self) -> Option<u64> {
        Some(self.path.as_ref()?.metadata().ok()?.len())
    }

    fn current_stamp(&self) -> Option<Hash> {
        let file = self.path.as_ref()?.metadata().ok()?;
        let stamp = (
            file.ino(),
            file.size(),
            file.mtime(),
            file.ctime(),
            file.ctime_nsec(),
        );
        Some(Hash::of(format!("{stamp:?}")))
    }
}
