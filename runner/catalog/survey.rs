//! Compares the disk with a snapshot: all of it, or the files that are named.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, FileProblem};
use super::recognition::Label;
use super::snapshot::Snapshot;
use crate::vault::{Kind, Listing, Stat, VaultError, VaultPath, possible_original};

/// What is read of a file stays in memory until it is stored.
const NEW_FILES_AT_ONCE: usize = 2048;
/// More new files than this come in several parts, so that one is read while another is stored.
const LEAST_FLOOD: usize = 2_000;
const LEAST_PARTS: usize = 5;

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

    /// Takes the files out, in the parts that are stored in turn. There is only one, unless every
    /// file is new: a known file may have moved to any of the others.
    pub(super) fn take_parts(&mut self, base: &Snapshot) -> Vec<Self> {
        let (stale, gone) = (
            std::mem::take(&mut self.stale),
            std::mem::take(&mut self.gone),
        );
        let is_new = |(path, _): &(VaultPath, Stat)| base.exact(path).is_none();
        let part = |stale, gone| Self {
            stale,
            gone,
            ..self.clone()
        };
        // The journal counts on its writes being one step of the sequence.
        let is_flood = stale.len() > LEAST_FLOOD && !self.gone_for_good;
        if is_flood && gone.is_empty() && stale.iter().all(is_new) {
            let parts = stale.chunks(stale.len().div_ceil(LEAST_PARTS).min(NEW_FILES_AT_ONCE));
            return parts.map(|it| part(it.to_vec(), Vec::new())).collect();
        }
        let is_empty = stale.is_empty() && gone.is_empty();
        Vec::from_iter((!is_empty).then(|| part(stale, gone)))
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

    /// `None` unless files were only edited, or added to known folders. Only a walk can tell what else means.
    pub(super) fn of_edits(
        base: &Snapshot,
        touched: &BTreeSet<VaultPath>,
        has_conflicts: bool,
    ) -> Option<Self> {
        let is_known =
            |path: &_| base.exact(path).is_some() || base.folders().binary_search(path).is_ok();
        let mut stale = Vec::new();
        for (path, stat) in base.vault.edits(touched, is_known)? {
            let Some(entry) = base.exact(&path) else {
                (!has_conflicts && is_plain_addition(base, &path)).then_some(())?;
                stale.push((path, stat));
                continue;
            };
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

/// Whether its folder is known, and it makes no conflict copy of a file there.
fn is_plain_addition(base: &Snapshot, path: &VaultPath) -> bool {
    let is_known = |folder| base.folders().binary_search(&folder).is_ok();
    let folder = &path.as_str()[..path.as_str().len() - path.name().len()];
    let is_copy =
        |it: &Entry| possible_original(it.path.name()).is_some_and(|it| it == path.name());
    path.parent().is_none_or(is_known)
        && !base.entries().starting_with(folder.to_owned()).any(is_copy)
}

/// An unreadable file is tried again each time, since the cause may lie outside its stat.
pub(super) fn is_current(entry: Option<&Entry>, stat: &Stat) -> bool {
    entry.is_some_and(|entry| entry.stat == *stat && entry.problem != Some(FileProblem::Unreadable))
}
