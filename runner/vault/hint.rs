//! What file events say has happened in the vault.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::debris::{is_conflict_copy, possible_original};
use super::{Stat, Vault, VaultPath, is_debris};

/// Events for more files than this are not told apart.
const MOST_FILES: usize = 64;

/// What may have changed since the last look.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeHint {
    /// Nothing but these files or folders.
    Files(BTreeSet<VaultPath>),
    #[default]
    Anything,
}

impl ChangeHint {
    pub const NOTHING: Self = Self::Files(BTreeSet::new());

    /// What an event for this path, from the vault's root, means for a walk.
    pub fn at(inside: &Path) -> Self {
        let shown = inside.to_string_lossy();
        let (folder, name) = shown.rsplit_once('/').unwrap_or(("", &shown));
        let is_conflict = is_conflict_copy(name) || possible_original(name).is_some();
        if folder.split('/').any(is_debris) || (is_debris(name) && !is_conflict) {
            return Self::NOTHING;
        }
        match inside.to_str().map(VaultPath::parse) {
            Some(Ok(path)) if !is_conflict => Self::Files([path].into()),
            _ => Self::Anything,
        }
    }

    pub fn add(&mut self, more: Self) {
        match (&mut *self, more) {
            (Self::Files(paths), Self::Files(more)) if paths.len() < MOST_FILES => {
                paths.extend(more)
            }
            _ => *self = Self::Anything,
        }
    }

    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::NOTHING)
    }
}

impl Vault {
    /// The stats of the files among `touched`. `None` if a known file or folder is no file now, or
    /// something else than a file is there.
    pub(crate) fn edits(
        &self,
        touched: &BTreeSet<VaultPath>,
        is_known: impl Fn(&VaultPath) -> bool,
    ) -> Option<Vec<(VaultPath, Stat)>> {
        let mut edits = Vec::new();
        for path in touched {
            match self.stat(path).ok()? {
                Some(stat) => edits.push((path.clone(), stat)),
                None if is_known(path) || self.spot(path).exists().ok()? => return None,
                None => {}
            }
        }
        Some(edits)
    }
}
