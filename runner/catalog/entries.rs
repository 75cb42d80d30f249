//! Every file's entry, in path order.

use std::cell::Cell;
use std::iter::Peekable;
use std::sync::{Arc, OnceLock};

use super::entry::{Entry, NoteId};
use super::resolve::LinkName;
use crate::vault::VaultPath;

/// An offset in a chunk fits a byte.
const CHUNK: usize = 256;

thread_local! {
    /// Most questions are about the file that was last asked for, or the next.
    static LAST_FOUND: Cell<Position> = const { Cell::new(Position(0)) };
}

/// Held in chunks, so that a snapshot shares with the one before it all that has not changed.
#[derive(Clone, Debug, Default)]
pub struct SortedEntries {
    /// None is empty.
    chunks: Vec<Arc<Chunk>>,
    len: usize,
    /// Both outlast an edit, which moves no entry.
    by_id: Arc<OnceLock<Lookup>>,
    by_name: Arc<OnceLock<Lookup>>,
}

/// A run of neighbouring entries, with what spares most rounds a sweep over them.
#[derive(Clone, Debug)]
pub struct Chunk {
    entries: Vec<Entry>,
    /// The number of each one's [`LinkName`].
    names: OnceLock<Vec<u32>>,
    /// The greatest sequence number.
    latest: u64,
    /// The offsets of those that are not [`Entry::is_plain_note`].
    special: Vec<u8>,
}

/// Where an entry lies in one [`SortedEntries`].
#[derive(Clone, Copy, Debug)]
struct Position(u32);

/// Finds entries by a number that is worked out from each, and that others may share.
#[derive(Debug)]
struct Lookup {
    /// For each of a power of two of buckets, the place of its first key, or [`END`].
    first: Vec<u32>,
    keys: Vec<LookupKey>,
}

#[derive(Debug)]
struct LookupKey {
    number: u32,
    position: Position,
    /// The place of its bucket's next key, or [`END`].
    next: u32,
}

const END: u32 = u32::MAX;

impl std::ops::Deref for Chunk {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}

impl Chunk {
    fn new() -> Self {
        Self {
            entries: Vec::with_capacity(CHUNK),
            names: OnceLock::new(),
            latest: 0,
            special: Vec::new(),
        }
    }

    fn push(&mut self, entry: Entry) {
        self.note(self.len(), &entry);
        self.entries.push(entry);
        self.names.take();
    }

    /// For a later version of the entry at this offset.
    fn replace(&mut self, offset: usize, entry: Entry) {
        self.special.retain(|other| usize::from(*other) != offset);
        self.note(offset, &entry);
        self.special.sort_unstable();
        self.entries[offset] = entry;
    }

    fn note(&mut self, offset: usize, entry: &Entry) {
        self.latest = self.latest.max(entry.sequence);
        if !entry.is_plain_note() {
            self.special.push(offset as u8);
        }
    }

    /// The innermost one that holds all its entries.
    fn shared_folder(&self) -> Option<VaultPath> {
        let last = self.last()?.path.as_str();
        let holds_last = |folder: &VaultPath| {
            (last.strip_prefix(folder.as_str())).is_some_and(|rest| rest.starts_with('/'))
        };
        self.first()?.path.ancestors().find(holds_last)
    }
}

impl Position {
    fn new(chunk: usize, offset: usize) -> Self {
        Self((chunk * CHUNK + offset) as u32)
    }

    fn parts(self) -> (usize, usize) {
        (self.0 as usize / CHUNK, self.0 as usize % CHUNK)
    }
}

impl SortedEntries {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    /// The entries whose paths start with exactly this text.
    pub(crate) fn starting_with(&self, prefix: String) -> impl Iterator<Item = &Entry> {
        let (chunk, offset) = self.search(&prefix);
        let rest = self.chunks[chunk..].iter().flat_map(|chunk| chunk.iter());
        (rest.skip(offset)).take_while(move |entry| entry.path.as_str().starts_with(&prefix))
    }

    /// The entries in `folder` or below it, in any of its spellings.
    pub fn within<'a>(&'a self, folder: &VaultPath) -> impl Iterator<Item = &'a Entry> {
        let may_hold = |chunk: &&Arc<Chunk>| {
            let shared = chunk.shared_folder();
            shared.is_none_or(|shared| shared.is_within(folder) || folder.is_within(&shared))
        };
        let entries = self.chunks.iter().filter(may_hold).flat_map(|it| it.iter());
        entries.filter(|entry| entry.path.is_within(folder))
    }

    /// Those that changed after the catalogue's `sequence`.
    pub fn changed_since(&self, sequence: u64) -> impl Iterator<Item = &Entry> {
        let chunks = self.chunks.iter().filter(move |it| it.latest > sequence);
        (chunks.flat_map(|chunk| chunk.iter())).filter(move |entry| entry.sequence > sequence)
    }

    /// All but those that are [`Entry::is_plain_note`].
    pub fn special(&self) -> impl Iterator<Item = &Entry> {
        self.chunks
            .iter()
            .flat_map(|chunk| (chunk.special.iter()).map(|offset| &chunk[usize::from(*offset)]))
    }

    /// By the present or the former id.
    pub(super) fn with_id(&self, id: NoteId) -> Option<&Entry> {
        let lookup = self.by_id.get_or_init(|| Lookup::of_ids(self));
        let found = lookup.find(self, id.0 as u32);
        found.filter(|it| it.ids().any(|own| own == id)).last()
    }

    pub(super) fn named(&self, name: &LinkName) -> impl Iterator<Item = &Entry> {
        let lookup = self.by_name.get_or_init(|| Lookup::of_names(self));
        (lookup.find(self, name.number())).filter(|entry| name.is_of(&entry.path))
    }

    pub(super) fn find(&self, path: &VaultPath) -> Option<&Entry> {
        let found = |(chunk, offset): (usize, usize)| {
            let entry = self.chunks.get(chunk)?.get(offset)?;
            (entry.path == *path).then(|| {
                LAST_FOUND.set(Position::new(chunk, offset));
                entry
            })
        };
        let (chunk, offset) = LAST_FOUND.get().parts();
        found((chunk, offset))
            .or_else(|| found((chunk, offset + 1)))
            .or_else(|| found(self.search(path.as_str())))
    }

    /// The chunk and offset of the first entry that does not come before `path`.
    fn search(&self, path: &str) -> (usize, usize) {
        let is_before = |entry: &Entry| entry.path.as_str() < path;
        let chunk = (self.chunks).partition_point(|chunk| chunk.last().is_some_and(is_before));
        let entries = self.chunks.get(chunk);
        (chunk, entries.map_or(0, |it| it.partition_point(is_before)))
    }

    /// Adds entries that come after all others. Both `kept` and `new` are in order.
    pub(super) fn extend_merging(
        &mut self,
        kept: impl Iterator<Item = Entry>,
        new: &mut Peekable<impl Iterator<Item = Entry>>,
    ) {
        for entry in kept {
            while let Some(earlier) = new.next_if(|it| it.path < entry.path) {
                self.push(earlier);
            }
            self.push(entry);
        }
    }

    /// For an entry that comes after all others.
    pub(super) fn push(&mut self, entry: Entry) {
        self.len += 1;
        let open = self.chunks.last_mut().filter(|last| last.len() < CHUNK);
        match open.and_then(Arc::get_mut) {
            Some(last) => last.push(entry),
            None => {
                let mut chunk = Chunk::new();
                chunk.push(entry);
                self.chunks.push(Arc::new(chunk));
            }
        }
    }

    /// These without the entries at `removed`, and with `new`.
    pub(super) fn changed(&self, removed: &[&VaultPath], mut new: Vec<Entry>) -> Self {
        let mut removed = removed.to_vec();
        removed.sort_unstable();
        new.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        let is_edit =
            |entry: &Entry| (self.find(&entry.path)).is_some_and(|old| old.ids().eq(entry.ids()));
        if (new.iter().map(|it| &it.path)).eq(removed.iter().copied()) && new.iter().all(is_edit) {
            return self.edited(new);
        }
        let (mut removed, mut new) = (&removed[..], new.into_iter().peekable());
        let mut changed = Self::default();
        for chunk in &self.chunks {
            let last = &chunk[chunk.len() - 1].path;
            let (dropped, later) = removed.split_at(removed.partition_point(|it| *it <= last));
            removed = later;
            // Short chunks are joined, so that changes never leave many of them.
            let is_whole = chunk.len() > CHUNK / 2;
            if is_whole && dropped.is_empty() && new.peek().is_none_or(|it| it.path > *last) {
                changed.len += chunk.len();
                changed.chunks.push(chunk.clone());
                continue;
            }
            let kept = (chunk.iter()).filter(|it| dropped.binary_search(&&it.path).is_err());
            changed.extend_merging(kept.cloned(), &mut new);
        }
        new.for_each(|entry| changed.push(entry));
        changed
    }

    fn edited(&self, versions: Vec<Entry>) -> Self {
        let mut edited = self.clone();
        for entry in versions {
            let (chunk, offset) = self.search(entry.path.as_str());
            Arc::make_mut(&mut edited.chunks[chunk]).replace(offset, entry);
        }
        edited
    }
}

impl<'a> IntoIterator for &'a SortedEntries {
    type Item = &'a Entry;
    type IntoIter = std::iter::FlatMap<
        std::slice::Iter<'a, Arc<Chunk>>,
        &'a [Entry],
        fn(&'a Arc<Chunk>) -> &'a [Entry],
    >;

    fn into_iter(self) -> Self::IntoIter {
        self.chunks.iter().flat_map(|chunk| &chunk.entries)
    }
}

impl PartialEq for SortedEntries {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl Lookup {
    fn of_ids(entries: &SortedEntries) -> Self {
        Self::new(entries, |chunk| {
            let ids = chunk.iter().map(Entry::ids).enumerate();
            ids.flat_map(|(offset, ids)| ids.map(move |id| (offset, id.0 as u32)))
        })
    }

    /// By [`LinkName::number`].
    fn of_names(entries: &SortedEntries) -> Self {
        Self::new(entries, |chunk| {
            let number = |entry: &Entry| LinkName::number_of(entry.path.as_str());
            let names = (chunk.names).get_or_init(|| chunk.iter().map(number).collect());
            names.iter().copied().enumerate()
        })
    }

    /// `numbers` gives each with its entry's offset in the chunk.
    fn new<'a, N: Iterator<Item = (usize, u32)>>(
        entries: &'a SortedEntries,
        numbers: impl Fn(&'a Chunk) -> N,
    ) -> Self {
        let mut keys = Vec::with_capacity(entries.len);
        for (index, chunk) in entries.chunks.iter().enumerate() {
            numbers(chunk).for_each(|(offset, number)| {
                keys.push(LookupKey {
                    number,
                    position: Position::new(index, offset),
                    next: END,
                });
            });
        }
        let mut first = vec![END; keys.len().next_power_of_two()];
        let mask = first.len() - 1;
        for (place, key) in keys.iter_mut().enumerate().rev() {
            key.next = std::mem::replace(&mut first[key.number as usize & mask], place as u32);
        }
        Self { first, keys }
    }

    /// In path order. `entries` are those that it was made of.
    fn find<'a>(&self, entries: &'a SortedEntries, number: u32) -> impl Iterator<Item = &'a Entry> {
        let key = |place: u32| self.keys.get(place as usize);
        let first = key(self.first[number as usize & (self.first.len() - 1)]);
        let keys = std::iter::successors(first, move |before| key(before.next));
        keys.filter(move |key| key.number == number).map(|key| {
            LAST_FOUND.set(key.position);
            let (chunk, offset) = key.position.parts();
            &entries.chunks[chunk][offset]
        })
    }
}
