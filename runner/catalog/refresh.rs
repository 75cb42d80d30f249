//! Brings the catalogue up to date with the disk.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::entry::{Entry, NoteId, OwnWrite, Problem};
use super::identity::{self, Announced, BRIEF, Known, REMEMBERED};
use super::reading::{Reading, read_all};
use super::snapshot::Snapshot;
use super::tables;
use crate::store::{Store, StoreError};
use crate::vault::{Kind, Stat, Vault, VaultError, VaultPath};

/// Fewer notes than this can vanish at once without suggesting a fault.
const MASS_ABSENCE: usize = 20;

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
}

/// How the disk differs from a snapshot.
struct Survey {
    /// The files that are new or whose stat changed.
    stale: Vec<(VaultPath, Stat)>,
    gone: Vec<VaultPath>,
    /// Whether the runner removed those files, so that a new one at the same path is not a save in progress.
    gone_for_good: bool,
    folders: Vec<VaultPath>,
}

impl Catalog {
    /// Loads the catalogue as it was last stored, without looking at the vault.
    pub fn open(store: Store, vault: Vault) -> Result<Self, CatalogError> {
        store.migrate("catalog", tables::MIGRATIONS)?;
        let (sequence, entries) = store.read(tables::present)?;
        let snapshot = Snapshot::new(store.clone(), vault.clone(), sequence, entries, Vec::new());
        Ok(Self {
            store,
            vault,
            latest: Arc::new(Mutex::new(Arc::new(snapshot))),
            refreshing: Arc::default(),
            unreadable_folders: Arc::default(),
        })
    }

    /// The catalogue as of the last refresh. Before the first, it lists no folders.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        locked(&self.latest).clone()
    }

    /// The folders that the last walk could not list, in order.
    pub fn unreadable_folders(&self) -> Vec<VaultPath> {
        locked(&self.unreadable_folders).clone()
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
        self.update(|base| self.survey_vault(base, true))
    }

    /// Like [`Catalog::refresh`], once the owner has confirmed that missing notes are really gone.
    pub fn refresh_accepting_absence(&self) -> Result<Arc<Snapshot>, CatalogError> {
        self.update(|base| self.survey_vault(base, false))
    }

    /// Looks only at these files and folders, which the runner has just changed. Name both ends of a move.
    pub fn refresh_paths(&self, paths: &[VaultPath]) -> Result<Arc<Snapshot>, CatalogError> {
        self.update(|base| self.survey_paths(base, paths))
    }

    /// Announces writes that the runner is about to make.
    pub fn expect(&self, writes: &[OwnWrite]) -> Result<(), CatalogError> {
        let now = self.vault.now();
        Ok(self.store.write(|db| {
            writes
                .iter()
                .try_for_each(|write| tables::expect(db, write, now))
        })?)
    }

    fn update(
        &self,
        survey: impl Fn(&Snapshot) -> Result<Survey, CatalogError>,
    ) -> Result<Arc<Snapshot>, CatalogError> {
        let _alone = locked(&self.refreshing);
        let mut base = self.stored()?;
        let mut found = survey(&base)?;
        if !found.stale.is_empty() || !found.gone.is_empty() {
            let _lock = self.store.lock("catalog")?;
            let current = self.stored()?;
            // A peer got there first, and may have seen the disk later than we did.
            if current.sequence() != base.sequence() {
                found = survey(&current)?;
                base = current;
            }
            if let Some(entries) = self.record(&base, &found)? {
                base = self.snapshot_of(base.sequence() + 1, entries, found.folders.clone());
                *locked(&self.latest) = base.clone();
            }
        }
        drop(base);
        let mut latest = locked(&self.latest);
        if latest.folders() != found.folders {
            match Arc::get_mut(&mut latest) {
                Some(unshared) => unshared.set_folders(found.folders),
                None => {
                    *latest = self.snapshot_of(
                        latest.sequence(),
                        latest.entries().to_vec(),
                        found.folders,
                    )
                }
            }
        }
        Ok(latest.clone())
    }

    fn snapshot_of(
        &self,
        sequence: u64,
        entries: Vec<Entry>,
        folders: Vec<VaultPath>,
    ) -> Arc<Snapshot> {
        Arc::new(Snapshot::new(
            self.store.clone(),
            self.vault.clone(),
            sequence,
            entries,
            folders,
        ))
    }

    /// The latest snapshot, loaded again if a peer has changed the tables.
    fn stored(&self) -> Result<Arc<Snapshot>, StoreError> {
        let latest = self.snapshot();
        if self.store.read(tables::sequence)? != latest.sequence() {
            let (sequence, entries) = self.store.read(tables::present)?;
            *locked(&self.latest) = self.snapshot_of(sequence, entries, latest.folders().to_vec());
        }
        Ok(self.snapshot())
    }

    fn survey_vault(
        &self,
        base: &Snapshot,
        distrust_absence: bool,
    ) -> Result<Survey, CatalogError> {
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
        let mut survey = Survey {
            stale: Vec::new(),
            gone: Vec::new(),
            gone_for_good: false,
            folders: listing.folders,
        };
        let mut entries = base.entries().iter().peekable();
        for (path, stat) in listing.files {
            while let Some(passed) = entries.next_if(|entry| entry.path < path) {
                survey.gone.push(passed.path.clone());
            }
            if !is_current(entries.next_if(|entry| entry.path == path), &stat) {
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

    fn survey_paths(&self, base: &Snapshot, paths: &[VaultPath]) -> Result<Survey, CatalogError> {
        let mut survey = Survey {
            stale: Vec::new(),
            gone: Vec::new(),
            gone_for_good: true,
            folders: Vec::new(),
        };
        let mut places = BTreeSet::new();
        for path in paths.iter().collect::<BTreeSet<_>>() {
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
                .filter(|place| matches!(self.vault.slot(place).kind(), Ok(Some(Kind::Folder)))),
        );
        survey.folders.sort();
        Ok(survey)
    }

    /// Reads the stale files and stores what differs. Returns all entries, unless nothing does.
    fn record(&self, base: &Snapshot, survey: &Survey) -> Result<Option<Vec<Entry>>, CatalogError> {
        let mut readings: Vec<Reading> = read_all(&self.vault, &survey.stale)
            .into_iter()
            .flatten()
            .collect();
        let now = self.vault.now();
        let horizon = now.checked_sub(REMEMBERED).unwrap_or(Timestamp::MIN);
        let (announced, missing, mut last_id) = self.store.read(|db| {
            Ok((
                Announced::new(tables::expected(db)?),
                tables::missing(db, horizon)?,
                tables::last_id(db)?,
            ))
        })?;

        let mut unsettled: BTreeSet<&VaultPath> = survey
            .gone
            .iter()
            .chain(survey.stale.iter().map(|(path, _)| path))
            .collect();
        // A walk that crosses a peer's move can list the file at both ends.
        let origins = survey
            .stale
            .iter()
            .filter_map(|(path, _)| announced.origin(path));
        unsettled.extend(origins.filter(|origin| matches!(self.vault.stat(origin), Ok(None))));
        let mut known: Vec<Known> = unsettled
            .into_iter()
            .filter_map(|path| base.exact(path))
            .map(|entry| Known {
                entry: entry.clone(),
                missing_since: None,
            })
            .collect();
        let present = known.len();
        known.extend(missing);

        let pairs = identity::pair(&readings, &known, &announced, now);
        let first_new = NoteId(last_id.0 + 1);
        let sequence = base.sequence() + 1;
        let mut changed = Vec::new();
        for (reading, pair) in readings.iter_mut().zip(&pairs) {
            let entry = match pair {
                Some(index) => identity::next_entry(&known[*index].entry, reading, &announced),
                None => {
                    last_id.0 += 1;
                    identity::first_entry(last_id, reading, &announced)
                }
            };
            if base.exact(&entry.path) != Some(&entry) {
                changed.push((Entry { sequence, ..entry }, reading.meta.take()));
            }
        }
        let paired: HashSet<usize> = pairs.into_iter().flatten().collect();
        let vanished: Vec<NoteId> = (0..present)
            .filter(|index| !paired.contains(index))
            .map(|index| known[index].entry.id)
            .collect();
        if changed.is_empty() && vanished.is_empty() {
            return Ok(None);
        }

        let missing_since = now
            .checked_sub(BRIEF)
            .ok()
            .filter(|_| survey.gone_for_good)
            .unwrap_or(now);
        let metas: Vec<_> = changed
            .iter_mut()
            .filter_map(|(entry, meta)| Some((entry.id, meta.take()?)))
            .collect();
        self.store.write(|db| {
            vanished
                .iter()
                .try_for_each(|&id| tables::mark_missing(db, id, missing_since, sequence))?;
            for (entry, _) in &changed {
                tables::put(db, entry)?;
                if entry.id < first_new {
                    tables::remove_meta(db, entry.id)?;
                }
                let arrived = announced
                    .at(&entry.path)
                    .iter()
                    .filter(|write| write.hash == entry.hash || write.moved_from.is_some());
                arrived
                    .into_iter()
                    .try_for_each(|write| tables::fulfil(db, &write.path, write.hash))?;
            }
            tables::put_metas(db, &metas)?;
            tables::forget(db, horizon)?;
            tables::advance(db, sequence, last_id)
        })?;
        let replaced: HashSet<NoteId> = changed
            .iter()
            .map(|(entry, _)| entry.id)
            .chain(vanished)
            .collect();
        let kept = base
            .entries()
            .iter()
            .filter(|entry| !replaced.contains(&entry.id))
            .cloned();
        Ok(Some(
            kept.chain(changed.into_iter().map(|(entry, _)| entry))
                .collect(),
        ))
    }
}

/// An unreadable file is tried again each time, since the cause may lie outside its stat.
fn is_current(entry: Option<&Entry>, stat: &Stat) -> bool {
    entry.is_some_and(|entry| {
        tables::same_stat(&entry.stat, stat) && entry.problem != Some(Problem::Unreadable)
    })
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
