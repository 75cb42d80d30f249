//! Tells from the moves of files that a folder has been renamed, so that its rules can follow it.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::entries::SortedEntries;
use super::entry::{Entry, NoteId};
use super::identity::LATELY;
use super::snapshot::Snapshot;
use crate::policy::FolderRename;
use crate::vault::VaultPath;

/// So many files that move to a new folder together suggest a rename, even if the old one is still there.
const EXODUS: usize = 3;

/// The files that have moved with their folder. A move of the file itself would have changed its stat.
pub(super) fn carried(before: &Snapshot, after: &SortedEntries) -> HashSet<NoteId> {
    let moved = after.changed_since(before.sequence());
    let carried = moved.filter(|entry| {
        let old = (entry.former_paths().last()).and_then(|path| before.exact(path));
        old.is_some_and(|old| old.id == entry.id && old.stat == entry.stat)
    });
    carried.map(|entry| entry.id).collect()
}

/// The renames that the snapshot shows and has not stored, or not as certain.
pub(super) fn unrecorded(snapshot: &Snapshot, carried: &HashSet<NoteId>) -> Vec<FolderRename> {
    let mut movers = BTreeMap::<(&str, &str), Vec<&Entry>>::new();
    let mut departures = HashMap::<&str, Vec<Timestamp>>::new();
    for entry in snapshot.entries().special() {
        let Some(old) = entry.former_paths().last().map(VaultPath::as_str) else {
            continue;
        };
        for (end, _) in old.match_indices('/') {
            let (from, rest) = old.split_at(end);
            if !entry.path.as_str().starts_with(&old[..=end]) {
                departures
                    .entry(from)
                    .or_default()
                    .push(entry.arrived.time());
            }
            if let Some(to) = entry.path.as_str().strip_suffix(rest) {
                movers.entry((from, to)).or_default().push(entry);
            }
        }
    }
    departures
        .values_mut()
        .for_each(|times| times.sort_unstable());
    let mut found: Vec<FolderRename> = Vec::new();
    for ((from, to), files) in movers {
        let (Ok(old), Ok(new)) = (VaultPath::parse(from), VaultPath::parse(to)) else {
            continue;
        };
        let mut known = snapshot.folder_renames().iter().chain(&found);
        let certainty = known.clone().filter(|it| it.explains(&old, &new));
        let certainty = certainty.map(|rename| rename.is_certain).max();
        let is_undone = known.any(|rename| rename.explains(&new, &old));
        if new.is_within(&old) || is_undone || certainty == Some(true) {
            continue;
        }
        let Some(began) = files.iter().map(|entry| entry.arrived.time()).min() else {
            continue;
        };
        let departed = departures.get(from).map_or(0, |times| {
            times.len() - times.partition_point(|at| *at < began)
        });
        let older_in = |folder| {
            let files = snapshot.below(folder);
            files
                .filter(|entry| entry.arrived.time() < began)
                .take(departed)
                .count()
        };
        let (count, natives) = (files.len(), older_in(&new));
        if count * 2 <= departed + older_in(&old) || count <= natives {
            continue;
        }
        let is_certain = matches!(snapshot.vault.spot(&old).kind(), Ok(None));
        let is_likely = natives == 0
            && (files.iter().any(|entry| carried.contains(&entry.id))
                || (!departures.contains_key(to) && is_exodus(&files)));
        if (is_certain || is_likely) && certainty != Some(is_certain) {
            found.push(FolderRename {
                from: old,
                to: new,
                is_certain,
            });
        }
    }
    found
}

fn is_exodus(files: &[&Entry]) -> bool {
    let mut times: Vec<_> = files.iter().map(|entry| entry.arrived.time()).collect();
    times.sort_unstable();
    (times.windows(EXODUS)).any(|run| run[EXODUS - 1].duration_since(run[0]) < LATELY)
}

impl Snapshot {
    /// Where the file or folder is now that was at `path` before one or more renames of folders.
    pub(crate) fn renamed(&self, path: &VaultPath) -> Option<VaultPath> {
        let mut renames: Vec<_> = self.folder_renames().iter().collect();
        let mut names = vec![path.clone()];
        while let Some(name) = names.pop() {
            let exists = self.folders().binary_search(&name).is_ok() || self.get(&name).is_some();
            if exists && name != *path {
                return Some(name);
            }
            // Each counts once, so a circle ends.
            renames.retain(|it| it.apply(&name).map(|next| names.push(next)).is_none());
        }
        None
    }
}
