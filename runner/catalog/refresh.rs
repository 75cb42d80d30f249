//! Brings the catalogue up to date with the disk.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::conflicts::Conflicts;
use super::entry::{Entry, FileProblem, NoteId, OwnWrite};
use super::intake::{self, Differences};
use super::recognition::{Label, Recognition};
use super::snapshot::Snapshot;
use super::{renames, tables};
use crate::store::{Store, StoreError};
use crate::vault::{Kind, Stat, Vault, VaultError, VaultPath};

/// Fewer notes than this can vanish at once without suggesting a fault.
const MASS_ABSENCE: usize = 20;

/// Why the catalogue could not be brought up to date.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error(
        "the vault at {} holds {found} of its {known} notes, so nothing is done until it is back. \
         Check that it is mounted and synced. If you removed them yourself, tick \
         `run_notes_removed` in Status.md, or run `vaultrun index`",
        .root.display()
    )]
    VaultGone {
        root: PathBuf,
        found: usize,
        known: usize,
    },
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A handle on the catalogue. Clones share the latest snapshot; peer processes share the tables.
#[derive(Clone)]
pub struct Catalog {
    store: Store,
    vault: Vault,
    latest: Arc<Mutex<Arc<Snapshot>>>,
    refreshing: Arc<Mutex<()>>,
    unreadable_folders: Arc<Mutex<Vec<VaultPath>>>,
    misnamed: Arc<Mutex<Vec<(VaultPath, Kind)>>>,
    conflicts: Arc<Mutex<Conflicts>>,
}

impl Catalog {
    /// Loads the catalogue as it was last stored, without looking at the vault.
    pub fn open(store: Store, vault: Vault) -> Result<Self, CatalogError> {
        store.migrate("catalog", tables::MIGRATIONS)?;
        let stored =
            store.despite_unreadable(tables::RECORD_COLUMNS, || store.read(tables::present))?;
        let snapshot = Snapshot::new(store.clone(), vault.clone(), Arc::default(), stored);
        Ok(Self {
            store,
            vault,
            latest: Arc::new(Mutex::new(Arc::new(snapshot))),
            refreshing: Arc::default(),
            unreadable_folders: Arc::default(),
            misnamed: Arc::default(),
            conflicts: Arc::default(),
        })
    }

    /// Takes the config's settings in place of the defaults, from the next refresh on.
    pub fn recognising(self, recognition: Recognition) -> Self {
        Arc::make_mut(&mut locked(&self.latest)).set_recognition(recognition);
        self
    }

    /// The catalogue as of the last refresh. Before the first, it lists no folders.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        locked(&self.latest).clone()
    }

    /// The folders that the last walk could not list, in order.
    pub fn unreadable_folders(&self) -> Vec<VaultPath> {
        locked(&self.unreadable_folders).clone()
    }

    /// What the last walk left out because no path can hold its name, in order.
    pub fn misnamed(&self) -> Vec<(VaultPath, Kind)> {
        locked(&self.misnamed).clone()
    }

    pub fn conflict_copies(&self) -> Vec<VaultPath> {
        locked(&self.conflicts).copies.clone()
    }

    /// Since when a file that may yet come back has been missing.
    pub fn missing_since(&self, note: NoteId) -> Result<Option<Timestamp>, StoreError> {
        self.store.read(|db| tables::missing_since(db, note))
    }

    /// The files that exist, and those that may come back.
    pub fn known_notes(&self) -> Result<HashSet<NoteId>, StoreError> {
        Ok(self.store.read(tables::ids)?.into_iter().collect())
    }

    /// Walks the vault and takes in what changed.
    pub fn refresh(&self) -> Result<Arc<Snapshot>, CatalogError> {
        self.walk(true)
    }

    /// Like [`Catalog::refresh`], once the owner has confirmed that missing notes are really gone.
    pub fn refresh_accepting_absence(&self) -> Result<Arc<Snapshot>, CatalogError> {
        self.walk(false)
    }

    /// Looks only at these files and folders, which the runner has just changed. Name both ends of a move.
    pub fn refresh_paths(&self, paths: &[VaultPath]) -> Result<Arc<Snapshot>, CatalogError> {
        self.update(|base| self.survey_paths(base, paths))
    }

    /// Announces writes that the runner is about to make. What somebody else has saved in those
    /// files since the last look is taken in first, or it would pass for part of our write.
    pub fn expect(&self, writes: &[OwnWrite]) -> Result<(), CatalogError> {
        let (snapshot, mut saved) = (self.snapshot(), Vec::new());
        for write in writes {
            let path = write.moved_from.as_ref().unwrap_or(&write.path);
            let stat = self.vault.stat(path).ok().flatten();
            saved.extend(
                stat.filter(|stat| !is_current(snapshot.exact(path), stat))
                    .map(|_| path.clone()),
            );
        }
        drop(snapshot);
        if !saved.is_empty() {
            self.refresh_paths(&saved)?;
        }
        Ok(self.store.write(|db| {
            let now = tables::clock(db, self.vault.now())?;
            writes
                .iter()
                .try_for_each(|write| tables::expect(db, write, now))
        })?)
    }

    fn walk(&self, distrust_absence: bool) -> Result<Arc<Snapshot>, CatalogError> {
        let look = || self.update(|base| self.survey_vault(base, distrust_absence));
        let before = self.snapshot().sequence();
        let snapshot = look()?;
        // Only now is it known where a note has gone that left its conflict copy behind.
        if snapshot.sequence() != before && locked(&self.conflicts).may_hide {
            return look();
        }
        Ok(snapshot)
    }

    fn update(
        &self,
        survey: impl Fn(&Snapshot) -> Result<Differences, CatalogError>,
    ) -> Result<Arc<Snapshot>, CatalogError> {
        let _alone = locked(&self.refreshing);
        let mut base = self.stored()?;
        let mut found = survey(&base)?;
        let mut carried = HashSet::new();
        if !found.stale.is_empty() || !found.gone.is_empty() {
            let _lock = self.store.lock("catalog")?;
            let current = self.stored()?;
            // A peer got there first, and may have seen the disk later than we did.
            if current.sequence() != base.sequence() {
                found = survey(&current)?;
                base = current;
            }
            if let Some(stored) = intake::record(&base, &found)? {
                carried = renames::carried(&base, &stored.entries);
                *locked(&self.latest) = Arc::new(base.followed_by(stored, found.folders.clone()));
            }
        }
        drop(base);
        let renamed = renames::unrecorded(&self.snapshot(), &carried);
        if !renamed.is_empty() {
            let _lock = self.store.lock("catalog")?;
            self.store.write(|db| tables::add_renames(db, &renamed))?;
            self.stored()?;
        }
        let mut latest = locked(&self.latest);
        if latest.folders() != found.folders {
            Arc::make_mut(&mut latest).set_folders(found.folders);
        }
        Ok(latest.clone())
    }

    /// The latest snapshot, loaded again if a peer has changed the tables.
    fn stored(&self) -> Result<Arc<Snapshot>, StoreError> {
        let latest = self.snapshot();
        if self.store.read(tables::sequence)? != latest.sequence() {
            let stored = self.store.read(tables::present)?;
            *locked(&self.latest) = Arc::new(latest.followed_by(stored, latest.folders().to_vec()));
        }
        Ok(self.snapshot())
    }

    fn survey_vault(
        &self,
        base: &Snapshot,
        distrust_absence: bool,
    ) -> Result<Differences, CatalogError> {
        let known = base
            .entries()
            .iter()
            .filter(|entry| entry.path.is_note())
            .count();
        let gone = |found| CatalogError::VaultGone {
            root: self.vault.root().to_owned(),
            found,
            known,
        };
        let mut listing = match self.vault.walk() {
            Err(_) if !self.vault.root().is_dir() => return Err(gone(0)),
            listing => listing?,
        };
        listing.unreadable.sort_unstable();
        locked(&self.unreadable_folders).clone_from(&listing.unreadable);
        listing.misnamed.sort_by(|left, right| left.0.cmp(&right.0));
        locked(&self.misnamed).clone_from(&listing.misnamed);
        let found = listing
            .files
            .iter()
            .map(|(path, _)| path)
            .chain(&listing.evicted)
            .filter(|path| path.is_note())
            .count();
        let is_bare_mount_point =
            listing.files.is_empty() && listing.folders.is_empty() && known > 1;
        if distrust_absence
            && (is_bare_mount_point || (found * 2 < known && known - found >= MASS_ABSENCE))
        {
            return Err(gone(found));
        }
        listing
            .files
            .sort_unstable_by(|left, right| left.0.cmp(&right.0));
        listing.folders.sort_unstable();
        let mut survey = Differences {
            has_new_recipe: self.store.read(tables::recipe)? != Some(base.recognition.recipe()),
            folders: listing.folders,
            in_conflict: locked(&self.conflicts).marked(base, &listing.files, listing.conflicts),
            ..Differences::default()
        };
        let mut entries = base.entries().iter().peekable();
        for (path, stat) in listing.files {
            while let Some(passed) = entries.next_if(|entry| entry.path < path) {
                survey.gone.push(passed.path.clone());
            }
            let entry = entries.next_if(|entry| entry.path == path);
            let is_mislabelled = match entry.and_then(|entry| entry.label) {
                Some(Label::Private) => false,
                label => (label == Some(Label::InConflict)) != survey.in_conflict.contains(&path),
            };
            if survey.has_new_recipe || is_mislabelled || !is_current(entry, &stat) {
                survey.stale.push((path, stat));
            }
        }
        survey.gone.extend(entries.map(|entry| entry.path.clone()));
        // A file that iCloud has offloaded, or in a folder that cannot be listed, is out of reach but not gone.
        let evicted: HashSet<&VaultPath> = listing.evicted.iter().collect();
        survey.gone.retain(|path| {
            !evicted.contains(path)
                && !listing
                    .unreadable
                    .iter()
                    .any(|folder| path.is_within(folder))
        });
        Ok(survey)
    }

    fn survey_paths(
        &self,
        base: &Snapshot,
        paths: &[VaultPath],
    ) -> Result<Differences, CatalogError> {
        let mut survey = Differences {
            gone_for_good: true,
            ..Differences::default()
        };
        let mut places = BTreeSet::new();
        for path in paths.iter().collect::<BTreeSet<_>>() {
            if base.exact(path).and_then(|entry| entry.label) == Some(Label::InConflict) {
                survey.in_conflict.insert(path.clone());
            }
            match (self.vault.stat(path)?, base.exact(path)) {
                (Some(stat), entry) if !is_current(entry, &stat) => {
                    survey.stale.push((path.clone(), stat))
                }
                (None, Some(_)) => survey.gone.push(path.clone()),
                _ => {}
            }
            places.extend(std::iter::successors(Some(path.clone()), VaultPath::parent));
        }
        survey.folders = base
            .folders()
            .iter()
            .filter(|folder| !places.contains(folder))
            .cloned()
            .collect();
        survey.folders.extend(
            places
                .into_iter()
                .filter(|place| matches!(self.vault.spot(place).kind(), Ok(Some(Kind::Folder)))),
        );
        survey.folders.sort();
        Ok(survey)
    }
}

/// An unreadable file is tried again each time, since the cause may lie outside its stat.
pub(super) fn is_current(entry: Option<&Entry>, stat: &Stat) -> bool {
    entry.is_some_and(|entry| {
        tables::same_stat(&entry.stat, stat) && entry.problem != Some(FileProblem::Unreadable)
    })
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
