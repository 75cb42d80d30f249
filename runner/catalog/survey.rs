//! Compares the disk with a snapshot: all of it, or the files that are named.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, FileProblem};
use super::recognition::Label;
use super::snapshot::Snapshot;
use super::tables;
use crate::vault::{Kind, Listing, Stat, VaultError, VaultPath};

/// What is read of a file stays in memory until it is stored.
const NEW_FILES_AT_ONCE: usize = 4096;

/// How the disk differs from a snapshot.
#[derive(Clone, Default)]
pub(super) struct Differences {
    /// The files that are new or whose stat changed.
    pub stale: Vec<(VaultPath, Stat)>,
    pub gone: Vec<VaultPath>,
    /// Whether the runner removed those files, so that a new one at the same path is not a save in progress.
    pub gone_for_good: bool,
    /// Every file is stale, since other things are to be stored about it.
    pub has_new_recipe: bool,
    pub folders: Vec<VaultPath>,
    /// The notes that have a conflict copy which matches `private-where`.
    pub in_conflict: HashSet<VaultPath>,
}

/// What a walk found beside the files, each in order.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct WalkFindings {
    pub folders: Vec<VaultPath>,
    pub unreadable: Vec<VaultPath>,
    pub misnamed: Vec<(VaultPath, Kind)>,
    pub conflicts: Vec<VaultPath>,
}

impl WalkFindings {
    pub(super) fn of(listing: &Listing) -> Self {
        Self {
            folders: listing.folders.clone(),
            unreadable: listing.unreadable.clone(),
            misnamed: listing.misnamed.clone(),
            conflicts: listing.conflicts.clone(),
        }
    }
}

impl Differences {
    pub(super) fn in_listing(
        base: &Snapshot,
        listing: Listing,
        in_conflict: HashSet<VaultPath>,
        has_new_recipe: bool,
    ) -> Self {
        let (mut stale, mut gone) = (Vec::new(), Vec::new());
        let mut entries = base.entries().iter().peekable();
        for (path, stat) in listing.files {
            let entry = entries.next_if(|entry| entry.path == path).or_else(|| {
                while let Some(passed) = entries.next_if(|entry| entry.path < path) {
                    gone.push(passed.path.clone());
                }
                entries.next_if(|entry| entry.path == path)
            });
            let is_mislabelled = match entry.and_then(|entry| entry.label) {
                Some(Label::Private) => false,
                label => (label == Some(Label::InConflict)) != in_conflict.contains(&path),
            };
            if has_new_recipe || is_mislabelled || !is_current(entry, &stat) {
                stale.push((path, stat));
            }
        }
        gone.extend(entries.map(|entry| entry.path.clone()));
        // A file that iCloud has offloaded, or in a folder that cannot be listed, is out of reach but not gone.
        let evicted: HashSet<&VaultPath> = listing.evicted.iter().collect();
        let is_unlisted = |path: &VaultPath| listing.unreadable.iter().any(|it| path.is_within(it));
        gone.retain(|path| !evicted.contains(path) && !is_unlisted(path));
        Self {
            stale,
            gone,
            gone_for_good: false,
            has_new_recipe,
            folders: listing.folders,
            in_conflict,
        }
    }

    /// Takes out what is to be stored next. That is all, unless every file is new: a known file
    /// may have moved to any of the others.
    pub(super) fn next_part(&mut self, base: &Snapshot) -> Option<Self> {
        let (mut stale, gone) = (
            std::mem::take(&mut self.stale),
            std::mem::take(&mut self.gone),
        );
        let is_new = |(path, _): &(VaultPath, Stat)| base.exact(path).is_none();
        let part = self.clone();
        // The journal counts on its writes being one step of the sequence.
        let is_flood = stale.len() > NEW_FILES_AT_ONCE && !self.gone_for_good;
        if is_flood && gone.is_empty() && stale.iter().all(is_new) {
            self.stale = stale.split_off(NEW_FILES_AT_ONCE);
        }
        (!stale.is_empty() || !gone.is_empty()).then_some(Self {
            stale,
            gone,
            ..part
        })
    }

    /// For the files and folders that the runner has just changed.
    pub(super) fn at_own_paths(base: &Snapshot, paths: &[VaultPath]) -> Result<Self, VaultError> {
        let mut survey = Self {
            gone_for_good: true,
            ..Self::default()
        };
        let mut places = BTreeSet::new();
        for path in paths.iter().collect::<BTreeSet<_>>() {
            if base.exact(path).and_then(|entry| entry.label) == Some(Label::InConflict) {
                survey.in_conflict.insert(path.clone());
            }
            match (base.vault.stat(path)?, base.exact(path)) {
                (Some(stat), entry) if !is_current(entry, &stat) => {
                    survey.stale.push((path.clone(), stat))
                }
                (None, Some(_)) => survey.gone.push(path.clone()),
                _ => {}
            }
            places.extend(std::iter::successors(Some(path.clone()), VaultPath::parent));
        }
        let others = base.folders().iter().filter(|it| !places.contains(it));
        survey.folders = others.cloned().collect();
        let is_folder = |it: &_| matches!(base.vault.spot(it).kind(), Ok(Some(Kind::Folder)));
        survey.folders.extend(places.into_iter().filter(is_folder));
        survey.folders.sort();
        Ok(survey)
    }

    /// `None` unless the touches were edits of known files. Only a walk can tell what else means.
    pub(super) fn of_edits(
        base: &Snapshot,
        touched: &BTreeSet<VaultPath>,
        has_conflicts: bool,
    ) -> Option<Self> {
        let is_known =
            |path: &_| base.exact(path).is_some() || base.folders().binary_search(path).is_ok();
        let mut stale = Vec::new();
        for (path, stat) in base.vault.edits(touched, is_known)? {
            let entry = base.exact(&path)?;
            // Its label may rest on a conflict copy, now or once its own mark has gone.
            if has_conflicts && matches!(entry.label, Some(Label::Private | Label::InConflict)) {
                return None;
            }
            stale.extend((!is_current(Some(entry), &stat)).then_some((path, stat)));
        }
        Some(Self {
            stale,
            folders: base.folders().to_vec(),
            ..Self::default()
        })
    }
}

/// An unreadable file is tried again each time, since the cause may lie outside its stat.
pub(super) fn is_current(entry: Option<&Entry>, stat: &Stat) -> bool {
    entry.is_some_and(|entry| {
        tables::same_stat(&entry.stat, stat) && entry.problem != Some(FileProblem::Unreadable)
    })
}
