//! Decides which known file each new or changed file is, so that history follows a rename.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash as Hashable;

use jiff::{SignedDuration, Timestamp};

use super::content::Stamps;
use super::entry::{Entry, OwnWrite};
use super::features::{FeatureKind, Features};
use super::likeness::Likeness;
use super::reading::Reading;
use super::recognition::Label;
use crate::store::StoreError;
use crate::vault::{PathKey, VaultPath};

/// For this long after a file vanishes, its path alone identifies it. Editors and sync tools
/// replace a file by deleting it first.
const BRIEF: SignedDuration = SignedDuration::from_mins(1);
/// For this long, most of its text does. Sync delivers the steps of a move one by one.
pub(super) const LATELY: SignedDuration = SignedDuration::from_hours(1);
/// For this long, its name and content together still do, as when it comes back from the trash.
pub(super) const REMEMBERED: SignedDuration = SignedDuration::from_hours(30 * 24);

const UNTITLED: &[&str] = &[
    "untitled",
    "unbenannt",
    "sans titre",
    "sin título",
    "sem título",
    "senza nome",
    "senza titolo",
    "naamloos",
    "bez nazwy",
    "bez tytułu",
    "başlıksız",
    "без названия",
    "без назви",
    "未命名",
    "無題",
    "無題のファイル",
    "무제",
    "무제 파일",
];

/// A file that has changed or is no longer where it was.
pub(super) struct Known {
    pub entry: Entry,
    /// `None` if it was present at the last refresh.
    pub missing_since: Option<Timestamp>,
}

impl Known {
    fn is_gone_for_less(&self, limit: SignedDuration, now: Timestamp) -> bool {
        self.missing_since
            .is_none_or(|since| now.duration_since(since) < limit)
    }
}

/// The writes that the runner has announced, by path.
pub(super) struct Announced(HashMap<VaultPath, Vec<OwnWrite>>);

impl Announced {
    pub(super) fn new(writes: Vec<OwnWrite>) -> Self {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for write in writes {
            by_path.entry(write.path.clone()).or_default().push(write);
        }
        Self(by_path)
    }

    pub(super) fn at(&self, path: &VaultPath) -> &[OwnWrite] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn covers(&self, reading: &Reading) -> bool {
        self.at(&reading.path)
            .iter()
            .any(|write| write.hash == reading.hash)
    }

    /// Where the runner moved this file from, even if somebody has edited it since.
    pub(super) fn origin(&self, path: &VaultPath) -> Option<&VaultPath> {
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

    /// Pairs each single reading with a single file that was at its path, if `fits`.
    fn in_place(
        &mut self,
        fits: impl Fn(&Reading, &Known) -> Result<bool, StoreError>,
    ) -> Result<(), StoreError> {
        let singles = self.single_known().rev();
        let at: HashMap<_, _> = singles
            .map(|old| (self.known[old].entry.path.key(), old))
            .collect();
        if at.is_empty() {
            return Ok(());
        }
        for new in self.single_readings().collect::<Vec<_>>() {
            if let Some(&old) = at.get(&self.readings[new].path.key())
                && fits(&self.readings[new], &self.known[old])?
            {
                self.join(new, old);
            }
        }
        Ok(())
    }

    /// The runner's reports are all alike, and say themselves which they are.
    fn by_likeness(
        &mut self,
        likeness: Likeness,
        admits: impl Fn(&Known) -> bool,
        keeps_its_place: impl Fn(&Reading, &Known) -> bool,
    ) -> Result<(), StoreError> {
        let mut new: Vec<_> = self.single_readings().collect();
        new.retain(|new| self.readings[*new].label != Some(Label::Report));
        let mut old: Vec<_> = self.single_known().collect();
        old.retain(|old| {
            admits(&self.known[*old]) && self.known[*old].entry.label != Some(Label::Report)
        });
        let foregone = |new: usize, old: usize| {
            let (new, old) = (&self.readings[new], &self.known[old]);
            old.missing_since.is_none() && new.path == old.entry.path && keeps_its_place(new, old)
        };
        for (new, old) in self.alike(likeness, &new, &old, |_, _| true, foregone)? {
            self.join(new, old);
        }
        Ok(())
    }

    /// Sync may deliver a move as a copy and, a look or two later, the removal of the original.
    fn originals(
        &self,
        likeness: Likeness,
        now: Timestamp,
    ) -> Result<HashMap<usize, usize>, StoreError> {
        let mut old: Vec<_> = self.single_known().collect();
        old.retain(|old| self.known[*old].missing_since.is_none());
        let fits = |new: usize, old: usize| {
            let copy = self.pairs[new].map(|copy| &self.known[copy].entry);
            copy.is_some_and(|copy| may_be_moving(&self.known[old].entry, copy, now))
        };
        let Some(&first) = old.iter().min_by_key(|old| self.known[**old].entry.arrived) else {
            return Ok(HashMap::new());
        };
        let mut new: Vec<_> = (0..self.readings.len()).collect();
        new.retain(|new| fits(*new, first) && self.readings[*new].stat.size > 0);
        let by_hash: HashMap<_, _> =
            (old.iter().map(|old| (self.known[*old].entry.hash, *old))).collect();
        let same =
            (new.iter()).filter_map(|new| Some((*new, *by_hash.get(&self.readings[*new].hash)?)));
        let same = same.filter(|(new, old)| fits(*new, *old));
        let (mut originals, mut taken) = (HashMap::new(), HashSet::new());
        for (new, old) in same.chain(self.alike(likeness, &new, &old, fits, |_, _| false)?) {
            if !originals.contains_key(&new) && taken.insert(old) {
                originals.insert(new, old);
            }
        }
        Ok(originals)
    }

    fn alike(
        &self,
        likeness: Likeness,
        new: &[usize],
        old: &[usize],
        fits: impl Fn(usize, usize) -> bool,
        foregone: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<(usize, usize)>, StoreError> {
        let readings: Vec<_> = new.iter().map(|new| &self.readings[*new]).collect();
        let entries: Vec<_> = old.iter().map(|old| &self.known[*old].entry).collect();
        let pairs = likeness.pairs(
            &readings,
            &entries,
            |a, b| fits(new[a], old[b]),
            |a, b| foregone(new[a], old[b]),
        )?;
        Ok(pairs.into_iter().map(|(a, b)| (new[a], old[b])).collect())
    }

    fn join(&mut self, new: usize, old: usize) {
        if self.pairs[new].is_none() && !self.taken[old] {
            (self.pairs[new], self.taken[old]) = (Some(old), true);
        }
    }

    fn single_readings(&self) -> impl Iterator<Item = usize> {
        (0..self.pairs.len()).filter(|new| self.pairs[*new].is_none())
    }

    fn single_known(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.taken.len()).filter(|old| !self.taken[*old])
    }
}

/// Which known file each reading is.
pub(super) struct Pairs {
    /// For each reading, its index in `known`.
    pub known: Vec<Option<usize>>,
    /// By reading, the vanished file that it turns out to have been a copy of.
    pub originals: HashMap<usize, usize>,
}

/// The surest evidence goes first.
pub(super) fn pair(
    readings: &[Reading],
    known: &[Known],
    announced: &Announced,
    likeness: Likeness,
    stamps: &Stamps,
    now: Timestamp,
) -> Result<Pairs, StoreError> {
    let mut pairing = Pairing {
        readings,
        known,
        pairs: vec![None; readings.len()],
        taken: vec![false; known.len()],
    };
    let is_brief = |old: &Known| old.is_gone_for_less(BRIEF, now);
    let is_late = |old: &Known| old.is_gone_for_less(LATELY, now);
    let has_content = |old: &Known| old.entry.stat.size > 0;
    pairing.by(
        |new| announced.origin(&new.path),
        |old| is_brief(old).then_some(&old.entry.path),
    );
    pairing.by(
        |new| Some((&new.path, new.hash)),
        |old| (is_brief(old) || has_content(old)).then_some((&old.entry.path, old.entry.hash)),
    );
    // Inodes are reused at once, so one proves nothing without the content.
    pairing.by(
        |new| Some((new.stat.inode, new.hash, new.path.extension())),
        |old| {
            is_brief(old).then_some((
                old.entry.stat.inode,
                old.entry.hash,
                old.entry.path.extension(),
            ))
        },
    );
    pairing.in_place(|new, old| {
        let is_written_in_place = new.stat.inode == old.entry.stat.inode;
        Ok(is_brief(old)
            && (announced.at(&new.path).iter().any(|it| it.hash == new.hash)
                || (!is_untitled(&new.path)
                    && (is_written_in_place || keeps_most(&likeness.sketch(&old.entry)?, new)))))
    })?;
    pairing.by(
        |new| Some((new.path.name(), new.hash)),
        |old| has_content(old).then_some((old.entry.path.name(), old.entry.hash)),
    );
    pairing.by(
        |new| Some(new.hash),
        |old| (is_late(old) && has_content(old)).then_some(old.entry.hash),
    );
    pairing.in_place(|new, old| likeness.is_same_version(new, &old.entry, stamps))?;
    let keeps_its_place = |new: &Reading, old: &Known| is_brief(old) && !is_untitled(&new.path);
    pairing.by_likeness(likeness, is_late, keeps_its_place)?;
    pairing.in_place(|new, old| {
        let has_no_text = new.text.is_none() || likeness.sketch(&old.entry)?.is_empty();
        Ok((is_late(old) && has_no_text) || keeps_its_place(new, old))
    })?;
    // Moved and rewritten between two refreshes.
    pairing.by(
        |new| (!is_untitled(&new.path)).then(|| new.path.name()),
        |old| old.missing_since.is_none().then_some(old.entry.path.name()),
    );
    Ok(Pairs {
        originals: pairing.originals(likeness, now)?,
        known: pairing.pairs,
    })
}

/// Whether `copy` came so lately that it could be the first half of a move of `original`.
pub(super) fn may_be_moving(original: &Entry, copy: &Entry, now: Timestamp) -> bool {
    copy.arrived > original.arrived
        && now.duration_since(copy.arrived.time()) < LATELY
        && copy.former_paths().is_empty()
        && !copy.by_runner
        && ![original.label, copy.label].contains(&Some(Label::Report))
}

fn keeps_most(old: &Features, new: &Reading) -> bool {
    let new = new.text.as_ref();
    new.is_none_or(|new| old.share_in(&new.sketch, &[FeatureKind::Phrase]).is_most())
}

/// Whether it has the name that Obsidian gives to each new note, which says nothing about which it is.
fn is_untitled(path: &VaultPath) -> bool {
    let stem = PathKey::of(path.stem());
    let stem = stem.as_str();
    UNTITLED.contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' '))
}
