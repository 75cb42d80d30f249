//! Decides which known file each new or changed file is, so that history follows a rename.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash as Hashable;

use jiff::{SignedDuration, Timestamp};

use super::entry::{Entry, NoteId, OwnWrite, Problem};
use super::reading::Reading;
use crate::vault::{Hash, VaultPath};

/// For this long after a file vanishes, its path or its content alone identifies it. Editors and
/// sync tools replace a file by deleting it first.
pub(super) const BRIEF: SignedDuration = SignedDuration::from_mins(1);
/// For this long, its name and content together still do, as when it comes back from the trash.
pub(super) const REMEMBERED: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The first places matter to privacy, and so do the latest.
const MAX_FORMER_PATHS: usize = 64;

/// A file that has changed or is no longer where it was.
pub(super) struct Known {
    pub entry: Entry,
    /// `None` if it was present at the last refresh.
    pub missing_since: Option<Timestamp>,
}

/// The writes that the runner has announced, by path.
pub(super) struct Announced(HashMap<VaultPath, Vec<OwnWrite>>);

impl Announced {
    pub fn new(writes: Vec<OwnWrite>) -> Self {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for write in writes {
            by_path.entry(write.path.clone()).or_default().push(write);
        }
        Self(by_path)
    }

    pub fn at(&self, path: &VaultPath) -> &[OwnWrite] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    fn covers(&self, reading: &Reading) -> bool {
        self.at(&reading.path)
            .iter()
            .any(|write| write.hash == reading.hash)
    }

    /// Where the runner moved this file from, even if somebody has edited it since.
    pub fn origin(&self, path: &VaultPath) -> Option<&VaultPath> {
        self.at(path)
            .iter()
            .rev()
            .find_map(|write| write.moved_from.as_ref())
    }
}

struct Pairing<'a> {
    readings: &'a [Reading],
    known: &'a [Known],
    /// For each reading, the index of the known file that it is.
    pairs: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    /// Pairs the readings and known files that are still single and have equal keys.
    fn by<K: Hashable + Eq>(
        &mut self,
        new: impl Fn(&'a Reading) -> Option<K>,
        old: impl Fn(&'a Known) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, known) in self
            .known
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.taken[*index])
        {
            if let Some(key) = old(known) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        if waiting.is_empty() {
            return;
        }
        for (reading, pair) in self
            .readings
            .iter()
            .zip(&mut self.pairs)
            .filter(|(_, pair)| pair.is_none())
        {
            *pair = new(reading).and_then(|key| waiting.get_mut(&key)?.pop_front());
            if let Some(index) = *pair {
                self.taken[index] = true;
            }
        }
    }
}

/// For each reading, the index in `known` of the file that it is. The surest evidence goes first.
pub(super) fn pair(
    readings: &[Reading],
    known: &[Known],
    announced: &Announced,
    now: Timestamp,
) -> Vec<Option<usize>> {
    let mut pairing = Pairing {
        readings,
        known,
        pairs: vec![None; readings.len()],
        taken: vec![false; known.len()],
    };
    let is_recent = |old: &Known| {
        old.missing_since
            .is_none_or(|since| now.duration_since(since) < BRIEF)
    };
    let has_content = |old: &Known| old.entry.stat.size > 0;
    pairing.by(
        |new| announced.origin(&new.path),
        |old| is_recent(old).then_some(&old.entry.path),
    );
    pairing.by(
        |new| Some((&new.path, new.hash)),
        |old| (is_recent(old) || has_content(old)).then_some((&old.entry.path, old.entry.hash)),
    );
    // Inodes are reused at once, so one proves nothing without the content.
    pairing.by(
        |new| Some((new.stat.inode, new.hash, new.path.extension())),
        |old| {
            is_recent(old).then_some((
                old.entry.stat.inode,
                old.entry.hash,
                old.entry.path.extension(),
            ))
        },
    );
    pairing.by(
        |new| Some(new.path.key()),
        |old| is_recent(old).then(|| old.entry.path.key()),
    );
    pairing.by(
        |new| Some((new.path.name(), new.hash)),
        |old| has_content(old).then_some((old.entry.path.name(), old.entry.hash)),
    );
    pairing.by(
        |new| Some(new.hash),
        |old| (is_recent(old) && has_content(old)).then_some(old.entry.hash),
    );
    // Moved and edited between two refreshes, as when Obsidian repairs a moved note's own links.
    pairing.by(
        |new| Some(new.path.name()),
        |old| old.missing_since.is_none().then_some(old.entry.path.name()),
    );
    pairing.pairs
}

/// The entry for a file seen for the first time.
pub(super) fn first_entry(id: NoteId, reading: &Reading, announced: &Announced) -> Entry {
    let origin = announced.origin(&reading.path);
    let by_runner = announced.covers(reading) && origin.is_none();
    Entry {
        id,
        path: reading.path.clone(),
        stat: reading.stat,
        hash: reading.hash,
        owner_hash: if by_runner {
            Entry::no_owner_content()
        } else {
            reading.hash
        },
        by_runner,
        former_paths: origin.cloned().into_iter().collect(),
        problem: reading.problem,
        sequence: 0,
    }
}

/// The entry for a known file as it is now.
pub(super) fn next_entry(old: &Entry, reading: &Reading, announced: &Announced) -> Entry {
    let hash: Hash = if reading.problem == Some(Problem::Unreadable) {
        old.hash
    } else {
        reading.hash
    };
    let mut former_paths = old.former_paths.clone();
    if old.path != reading.path {
        former_paths.retain(|former| *former != reading.path && *former != old.path);
        if former_paths.len() >= MAX_FORMER_PATHS {
            former_paths.remove(MAX_FORMER_PATHS / 2);
        }
        former_paths.push(old.path.clone());
    }
    Entry {
        id: old.id,
        path: reading.path.clone(),
        stat: reading.stat,
        hash,
        owner_hash: if hash == old.hash || announced.covers(reading) {
            old.owner_hash
        } else {
            hash
        },
        by_runner: old.by_runner,
        former_paths,
        problem: reading.problem,
        sequence: old.sequence,
    }
}
