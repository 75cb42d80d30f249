//! Which of the default state folders is a vault's, even after the vault was moved or copied.
//!
//! `Status.md` names its store, and a state folder notes where its vault was last seen. A store
//! follows its name to another place only once the vault has left the old one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Entry};
use crate::reports::{Reports, read_status};
use crate::store::{Store, StoreError};
use crate::vault::{Hash, Stat, Vault, VaultPath};

const HOME_FILE: &str = "vault.json";
/// How many catalogued notes are looked for, to tell one vault from another.
const SAMPLE: usize = 32;

/// Where a store's vault was last seen. It is a file, so that finding it opens no database.
#[derive(PartialEq, Serialize, Deserialize)]
struct Home {
    store: String,
    path: String,
    inode: u64,
}

impl Home {
    fn of(state: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(state.join(HOME_FILE)).ok()?).ok()
    }
}

/// A vault, as far as it tells whose it is.
pub(super) struct Claimant<'a> {
    pub vault: &'a Path,
    /// The runner's folder in it.
    pub folder: &'a VaultPath,
}

impl Claimant<'_> {
    /// The folder below `root` that has this vault's state, or else a new one.
    pub(super) fn state_in(&self, root: &Path) -> PathBuf {
        let (usual, named) = (self.usual_name(), self.named_store());
        let is_ours = |home: Home| self.is_at(&home) && named.as_ref() == Some(&home.store);
        if Home::of(&root.join(&usual)).is_some_and(is_ours) {
            return root.join(usual);
        }
        let folders = fs::read_dir(root).into_iter().flatten().flatten();
        let mut states: Vec<_> = folders
            .filter(|folder| Store::exists_in(&folder.path()))
            .map(|folder| {
                let home = Home::of(&folder.path());
                let was_here = match &home {
                    Some(home) => self.is_at(home),
                    None => folder.file_name().to_string_lossy().starts_with(&usual),
                };
                (folder.path(), home, was_here)
            })
            .collect();
        states.sort_by_key(|(state, _, was_here)| (!was_here, state.clone()));

        let by_name = states
            .iter()
            .find(|(state, home, was_here)| match (&named, home) {
                (None, _) => false,
                (Some(named), Some(home)) => {
                    home.store == *named && (*was_here || self.has_left(home))
                }
                // 0.1.0 noted no home, but a move keeps the very files that it catalogued.
                (Some(named), None) => {
                    Store::open(state).is_ok_and(|store| store.id() == named)
                        && (*was_here
                            || self
                                .has_notes_of(state, |entry, stat| entry.stat.inode == stat.inode))
                }
            });
        let were_here = || states.iter().filter(|(.., was_here)| *was_here);
        let by_folder = || {
            were_here().find(|(_, home, _)| {
                home.as_ref()
                    .is_some_and(|home| home.inode == inode(self.vault))
            })
        };
        // An empty folder may be a bare mount point, which must not pass for a new vault.
        let by_notes = || {
            were_here().find(|(state, ..)| self.is_empty() || self.has_notes_of(state, |_, _| true))
        };
        if let Some((state, ..)) = by_name.or_else(by_folder).or_else(by_notes) {
            return state.clone();
        }
        let mut fresh = root.join(&usual);
        for number in 2.. {
            if !Store::exists_in(&fresh) {
                break;
            }
            fresh = root.join(format!("{usual}-{number}"));
        }
        fresh
    }

    /// Whether `other` has this vault's state and `own` has not. If `other` is closed to us, it
    /// is enough that the vault names a store that is not ours.
    pub(super) fn belongs_to(&self, other: &Path, own: &Path) -> bool {
        match fs::read_dir(other) {
            Ok(_) => Home::of(other).is_some_and(|home| {
                self.named_store() == Some(home.store) && home.path == self.vault.to_string_lossy()
            }),
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                self.named_store().is_some_and(|named| {
                    Home::of(own).map_or(!Store::exists_in(own), |home| home.store != named)
                })
            }
            Err(_) => false,
        }
    }

    /// Notes this vault as the store's home, unless it has another and this one does not name it.
    pub(super) fn move_in(&self, store: &Store) -> Result<(), StoreError> {
        let here = Home {
            store: store.id().to_owned(),
            path: self.vault.to_string_lossy().into_owned(),
            inode: inode(self.vault),
        };
        let noted = Home::of(store.dir()).filter(|home| home.store == here.store);
        if noted.is_some_and(|home| home == here || self.named_store() != Some(home.store)) {
            return Ok(());
        }
        let (path, text) = (store.dir().join(HOME_FILE), serde_json::to_vec(&here)?);
        let write = || {
            let file = tempfile::NamedTempFile::new_in(store.dir())?;
            fs::write(&file, text)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(StoreError::at(&path))
    }

    /// Named so that a person can tell whose it is.
    fn usual_name(&self) -> String {
        let hash = Hash::of(self.vault.as_os_str().as_encoded_bytes()).to_string();
        let name = self.vault.file_name().unwrap_or_default();
        format!("{}-{hash:.8}", name.to_string_lossy())
    }

    fn named_store(&self) -> Option<String> {
        let vault = Vault::open(self.vault).ok()?;
        let reports = Reports::new(vault.clone(), self.folder.clone(), TimeZone::UTC);
        let text = vault.read(&reports.status_path().ok()?).ok()??;
        let signature = read_status(&String::from_utf8_lossy(&text)).store?;
        signature.split('-').next().map(str::to_owned)
    }

    fn is_at(&self, home: &Home) -> bool {
        home.path == self.vault.to_string_lossy()
    }

    /// Whether the vault that was at `home` is there no longer, so that this one is no copy of it.
    fn has_left(&self, home: &Home) -> bool {
        let there = Claimant {
            vault: Path::new(&home.path),
            folder: self.folder,
        };
        inode(self.vault) == home.inode
            || (inode(there.vault) != home.inode
                && there.named_store().as_ref() != Some(&home.store))
    }

    fn is_empty(&self) -> bool {
        !fs::read_dir(self.vault).is_ok_and(|mut files| files.next().is_some())
    }

    /// Whether at least half of the owner's notes that the state knows are here, and `agree`.
    fn has_notes_of(&self, state: &Path, agree: impl Fn(&Entry, Stat) -> bool) -> bool {
        let known = || {
            let vault = Vault::open(self.vault).ok()?;
            let catalog = Catalog::open(Store::open(state).ok()?, vault.clone()).ok()?;
            Some((catalog.snapshot(), vault))
        };
        // Whoever opens that state will be told what is wrong with it.
        let Some((snapshot, vault)) = known() else {
            return true;
        };
        let mut notes: Vec<_> = snapshot.entries().iter().collect();
        notes.retain(|entry| !entry.path.is_within(self.folder));
        let sample = notes.iter().step_by(notes.len().div_ceil(SAMPLE).max(1));
        let here = sample.clone().filter(
            |entry| matches!(vault.stat(&entry.path), Ok(Some(stat)) if agree(entry, stat)),
        );
        here.count() * 2 >= sample.count()
    }
}

fn inode(folder: &Path) -> u64 {
    fs::metadata(folder).map_or(0, |folder| folder.ino())
}
