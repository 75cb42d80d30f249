//! The vault on disk: validated paths, confined file access and Obsidian's settings.
//!
//! Every path is opened without following symlinks in any of its components, so no link, however
//! late it appears, leads out of the vault or from one folder's permissions into another's.

mod acl;
mod clock;
mod debris;
mod error;
mod flush;
mod hash;
mod hint;
pub mod moment;
mod names;
mod nanos;
mod own;
mod ownership;
pub(crate) mod parallel;
mod path;
mod periodic;
mod rename;
mod settings;
mod settings_files;
mod spot;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

pub use clock::{Clock, TimeSource, earliest};
pub(crate) use clock::{later, settles_at};
pub use debris::is_debris;
pub(crate) use debris::possible_original;
pub use error::VaultError;
pub(crate) use flush::flush;
pub use hash::Hash;
pub use hint::ChangeHint;
pub use names::check_name;
pub(crate) use names::{NameError, numbered_name, safe_name};
pub use nanos::Nanos;
pub(crate) use ownership::set_mode;
pub(crate) use path::{PathError, ends_as_note};
pub use path::{PathKey, VaultPath};
pub use periodic::Period;
pub(crate) use periodic::{PeriodicSettings, Series, SeriesError, SetIn, weekday_named};
pub(crate) use settings::ObsidianSettings;
pub use settings::{LinkFormat, Trash};
pub(crate) use spot::{Kind, Spot};
pub(crate) use walk::Listing;
pub use walk::Stat;

/// A handle on the vault's folder. It keeps nothing open, so the vault can be unmounted.
#[derive(Clone, Debug)]
pub struct Vault {
    root: Arc<PathBuf>,
    clock: Clock,
    locale: Option<moment::Locale>,
}

impl Vault {
    pub fn open(root: impl AsRef<Path>) -> Result<Self, VaultError> {
        let given = root.as_ref();
        let root = given.canonicalize().map_err(|source| VaultError::Root {
            path: given.to_owned(),
            source,
        })?;
        let vault = Self {
            root: Arc::new(root),
            clock: Clock::system(),
            locale: None,
        };
        vault.open_root()?;
        Ok(vault)
    }

    /// Everything that works on this handle then takes the time, and that of each file, from `clock`.
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// The language of Obsidian's dates, which its settings in the vault do not hold.
    pub fn with_locale(self, locale: Option<moment::Locale>) -> Self {
        Self { locale, ..self }
    }

    /// The language of dates, if the config names it.
    pub(crate) fn locale(&self) -> Option<moment::Locale> {
        self.locale
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Absolute, with symlinks resolved.
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &VaultPath) -> Result<Option<Vec<u8>>, VaultError> {
        self.spot(path).read()
    }

    /// Reads one of Obsidian's own files, such as `.obsidian/app.json`.
    pub(crate) fn read_hidden(&self, path: &str) -> Result<Option<Vec<u8>>, VaultError> {
        Spot::new(self, path).read()
    }

    /// `None` unless a regular file is there.
    pub fn stat(&self, path: &VaultPath) -> Result<Option<Stat>, VaultError> {
        match self.spot(path).stat() {
            Err(VaultError::Symlink(_)) => Ok(None),
            other => other,
        }
    }

    pub(crate) fn spot(&self, path: &VaultPath) -> Spot {
        Spot::new(self, path.as_str())
    }

    /// A hidden name in `folder` (empty for the root), for content on its way in or out.
    pub(crate) fn scratch(&self, folder: &str, token: &str) -> Spot {
        Spot::new(self, &format!("{folder}/.vaultrun-{token}.tmp"))
    }

    /// A name in Obsidian's `.trash` folder.
    pub(crate) fn in_trash(&self, name: &str) -> Spot {
        self.trash().child(name)
    }

    pub(crate) fn trash(&self) -> Spot {
        Spot::new(self, ".trash")
    }
}
