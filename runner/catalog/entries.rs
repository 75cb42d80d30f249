//! Every file's entry, in path order.

use std::cell::Cell;
use std::iter::Peekable;
use std::sync::Arc;

use super::entry::Entry;
use crate::vault::VaultPath;

const CHUNK: usize = 256;

thread_local! {
    /// Most questions are about the file that was last asked for, or the next.
    static LAST_FOUND: Cell<Position> = const { Cell::new(Position(0)) };
}

/// Held in chunks, so that a snapshot shares with the one before it all that has not changed.
#[derive(Clone, Debug, Default)]
pub struct SortedEntries {
    /// None is empty.
    chunks: Vec<Arc<Vec<Entry>>>,
    len: usize,
}

/// Where an entry lies in one [`SortedEntries`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position(u32);

/// Finds entries by a number that is worked out from each, and that others may share.
pub(super) struct Lookup(Vec<u64>);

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
                let mut chunk = Vec::with_capacity(CHUNK);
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
}

impl<'a> IntoIterator for &'a SortedEntries {
    type Item = &'a Entry;
    type IntoIter = std::iter::FlatMap<
        std::slice::Iter<'a, Arc<Vec<Entry>>>,
        &'a [Entry],
        fn(&'a Arc<Vec<Entry>>) -> &'a [Entry],
    >;

    fn into_iter(self) -> Self::IntoIter {
        self.chunks.iter().flat_map(|chunk| chunk.as_slice())
    }
}

impl PartialEq for SortedEntries {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl Lookup {
    pub(super) fn new<N: IntoIterator<Item = u32>>(
        entries: &SortedEntries,
        numbers: impl Fn(&Entry) -> N,
    ) -> Self {
        let mut keys = Vec::with_capacity(entries.len);
        for (index, chunk) in entries.chunks.iter().enumerate() {
            for (offset, entry) in chunk.iter().enumerate() {
                let Position(position) = Position::new(index, offset);
                for number in numbers(entry) {
                    keys.push(u64::from(number) << 32 | u64::from(position));
                }
            }
        }
        keys.sort_unstable();
        Self(keys)
    }

    /// In path order. `entries` are those that it was made of.
    pub(super) fn find<'a>(
        &self,
        entries: &'a SortedEntries,
        number: u32,
    ) -> impl Iterator<Item = &'a Entry> {
        let number = u64::from(number);
        let keys = self.0[self.0.partition_point(|key| key >> 32 < number)..].iter();
        (keys.take_while(move |key| *key >> 32 == number)).map(|key| {
            LAST_FOUND.set(Position(*key as u32));
            let (chunk, offset) = LAST_FOUND.get().parts();
            &entries.chunks[chunk][offset]
        })
    }
}
