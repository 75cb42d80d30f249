//! Brings the catalogue up to date with the disk.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::conflicts::Conflicts;
use super::entry::{NoteId, OwnWrite};
use super::intake::IntakeTime;
use super::recognition::Recognition;
use super::snapshot::Snapshot;
use super::survey::{Differences, WalkFindings, is_current};
use super::{intake, renames, tables};
use crate::store::{Store, StoreError};
use crate::vault::{ChangeHint, Kind, Listing, Vault, VaultError, VaultPath, parallel};

/// Fewer notes than this can vanish at once without suggesting a fault.
const MASS_ABSENCE: usize = 20;
/// A look counts as recent for this long, or for so many times what the last walk took.
const RECENT: Duration = Duration::from_secs(1);
const RECENT_WALKS: u32 = 20;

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
    surroundings: Arc<Mutex<Option<WalkFindings>>>,
    rests_on_events: Arc<AtomicBool>,
    conflicts: Arc<Mutex<Conflicts>>,
    last_look: Arc<Mutex<LastLook>>,
    catching_up: Arc<Mutex<()>>,
}

#[derive(Clone, Copy, Default)]
struct LastLook {
    ended: Option<Instant>,
    walk_time: Duration,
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
            surroundings: Arc::default(),
            rests_on_events: Arc::default(),
            conflicts: Arc::default(),
            last_look: Arc::default(),
            catching_up: Arc::default(),
        })
    }

    /// Takes the config's settings in place of the defaults, from the next refresh on.
    pub(crate) fn recognising(self, recognition: Recognition) -> Self {
        Arc::make_mut(&mut locked(&self.latest)).set_recognition(recognition);
        self
    }

    /// The catalogue as of the last refresh. Before the first, it lists no folders.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        locked(&self.latest).clone()
    }

    /// The catalogue as of a recent look, for work that goes on for long. A look that fails is
    /// the next round's to report. Until then, each note is still judged by its text when it is read.
    pub(crate) fn recent(&self) -> Arc<Snapshot> {
        let _alone = locked(&self.catching_up);
        let LastLook { ended, walk_time } = *locked(&self.last_look);
        if ended.is_none_or(|at| at.elapsed() > RECENT.max(walk_time * RECENT_WALKS))
            && let Err(error) = self.refresh()
        {
            tracing::warn!(%error, "work goes on from the last look");
        }
        self.snapshot()
    }

    /// The folders that the last walk could not list, in order.
    pub(crate) fn unreadable_folders(&self) -> Vec<VaultPath> {
        self.around(|found| found.unreadable.clone())
    }

    /// What the last walk left out because no path can hold its name, in order.
    pub(crate) fn misnamed(&self) -> Vec<(VaultPath, Kind)> {
        self.around(|found| found.misnamed.clone())
    }

    pub(crate) fn conflict_copies(&self) -> Vec<VaultPath> {
        self.around(|found| found.conflicts.clone())
    }

    fn around<T: Default>(&self, part: impl FnOnce(&WalkFindings) -> T) -> T {
        (locked(&self.surroundings).as_ref().map(part)).unwrap_or_default()
    }

    /// Whether the last look was only at the files that events named.
    pub fn rests_on_events(&self) -> bool {
        self.rests_on_events.load(Ordering::Relaxed)
    }

    /// Since when a file that may yet come back has been missing.
    pub(crate) fn missing_since(&self, note: NoteId) -> Result<Option<Timestamp>, StoreError> {
        self.store.read(|db| tables::missing_since(db, note))
    }

    /// The files that exist, and those that may come back.
    pub(crate) fn known_notes(&self) -> Result<HashSet<NoteId>, StoreError> {
        Ok(self.store.read(tables::ids)?.into_iter().collect())
    }

    /// Walks the vault and takes in what changed.
    pub fn refresh(&self) -> Result<Arc<Snapshot>, CatalogError> {
        self.walk(true)
    }

    /// Like [`Catalog::refresh`], if nothing but this was touched since the last look of any
    /// process. Edits and new files need no walk.
    pub fn refresh_after(&self, touched: &ChangeHint) -> Result<Arc<Snapshot>, CatalogError> {
        match touched {
            ChangeHint::Files(paths) => self.take_edits(paths)?.map_or_else(|| self.refresh(), Ok),
            ChangeHint::Anything => self.refresh(),
        }
    }

    fn take_edits(
        &self,
        touched: &BTreeSet<VaultPath>,
    ) -> Result<Option<Arc<Snapshot>>, CatalogError> {
        if locked(&self.surroundings).is_none() {
            let Some(stored) = self.store.read(tables::surroundings)? else {
                return Ok(None);
            };
            Arc::make_mut(&mut locked(&self.latest)).set_folders(stored.folders.clone());
            *locked(&self.surroundings) = Some(stored);
        }
        let has_conflicts = self.around(|found| !found.conflicts.is_empty());
        let needs_walk = Cell::new(false);
        let snapshot = self.update(|base| {
            let edits = Differences::of_edits(base, touched, has_conflicts);
            needs_walk.set(edits.is_none() || self.has_new_recipe(base)?);
            Ok(
                (edits.filter(|_| !needs_walk.get())).unwrap_or_else(|| Differences {
                    folders: base.folders().to_vec(),
                    ..Differences::default()
                }),
            )
        })?;
        self.rests_on_events.store(true, Ordering::Relaxed);
        locked(&self.last_look).ended = Some(Instant::now());
        Ok((!needs_walk.get()).then_some(snapshot))
    }

    /// Like [`Catalog::refresh`], once the owner has confirmed that missing notes are really gone.
    pub fn refresh_accepting_absence(&self) -> Result<Arc<Snapshot>, CatalogError> {
        self.walk(false)
    }

    /// Looks only at these files and folders, which the runner has just changed. Name both ends of a move.
    pub fn refresh_paths(&self, paths: &[VaultPath]) -> Result<Arc<Snapshot>, CatalogError> {
        self.update(|base| Ok(Differences::at_own_paths(base, paths)?))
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
        self.rests_on_events.store(false, Ordering::Relaxed);
        locked(&self.last_look).ended = Some(Instant::now());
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
            let time = IntakeTime::now(&base)?;
            let (parts, before) = (found.take_parts(&base), base.clone());
            let read = |part: &_| intake::read(&before, part, time);
            parallel::one_ahead(&parts, read, |part, readings| {
                if let Some(stored) = intake::record(&base, part, readings, time)? {
                    carried.extend(renames::carried(&base, &stored.entries));
                    base = Arc::new(base.followed_by(stored, part.folders.clone()));
                }
                Ok::<_, StoreError>(())
            })?;
            drop((parts, before));
            *locked(&self.latest) = base.clone();
            let files = base.entries().len();
            if self.store.read(|db| tables::needs_packing(db, files))? {
                keep_if_possible(self.store.write(|db| tables::pack(db)));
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
        let began = Instant::now();
        let listing = match self.vault.walk() {
            Err(_) if !self.vault.root().is_dir() => return Err(self.gone(base, 0)),
            listing => listing?,
        };
        locked(&self.last_look).walk_time = began.elapsed();
        let surroundings = WalkFindings::of(&listing);
        *locked(&self.surroundings) = Some(surroundings.clone());
        if distrust_absence {
            self.check_present(base, &listing)?;
        }
        if self.store.read(tables::surroundings)?.as_ref() != Some(&surroundings) {
            keep_if_possible((self.store).write(|db| tables::set_surroundings(db, &surroundings)));
        }
        let marked = locked(&self.conflicts).marked(base, &listing.files, &listing.conflicts);
        let is_new = self.has_new_recipe(base)?;
        Ok(Differences::in_listing(base, listing, marked, is_new))
    }

    fn has_new_recipe(&self, base: &Snapshot) -> Result<bool, StoreError> {
        Ok(self.store.read(tables::recipe)? != Some(base.recognition.recipe()))
    }

    fn check_present(&self, base: &Snapshot, listing: &Listing) -> Result<(), CatalogError> {
        let paths = listing.files.iter().map(|(path, _)| path);
        let found = (paths.chain(&listing.evicted).filter(|it| it.is_note())).count();
        let known = notes_in(base);
        let is_bare_mount_point =
            listing.files.is_empty() && listing.folders.is_empty() && known > 1;
        if is_bare_mount_point || (found * 2 < known && known - found >= MASS_ABSENCE) {
            return Err(self.gone(base, found));
        }
        Ok(())
    }

    fn gone(&self, base: &Snapshot, found: usize) -> CatalogError {
        CatalogError::VaultGone {
            root: self.vault.root().to_owned(),
            found,
            known: notes_in(base),
        }
    }
}

fn notes_in(snapshot: &Snapshot) -> usize {
    let entries = snapshot.entries().iter();
    entries.filter(|entry| entry.path.is_note()).count()
}

/// For a write that only saves time later, and that a full disk must not turn into a failure.
fn keep_if_possible(written: Result<(), StoreError>) {
    if let Err(error) = written {
        tracing::debug!(%error, "the catalogue's shortcuts were not stored");
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
