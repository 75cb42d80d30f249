//! Holds notes against the globs and `where` of many jobs at once, so that each note's metadata
//! and text are loaded once and not once for each job.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use crate::catalog::{Entry, Examined, NoteMeta, Selector, Snapshot, Subject};
use crate::jobs::Source;
use crate::run::Runner;

/// How many notes are looked at together.
const CHUNK: usize = 256;

const ALWAYS: Range<Timestamp> = Timestamp::MIN..Timestamp::MAX;

#[derive(Clone, Copy)]
pub(super) struct Sieve<'a> {
    pub runner: &'a Runner,
    pub snapshot: &'a Snapshot,
    pub now: Timestamp,
}

/// What one job makes of the notes that changed.
#[derive(Clone, Default)]
pub(super) struct Sifted<'a> {
    pub changed: usize,
    /// Whether any of them lies in its folders.
    pub concerned: bool,
    /// Those that match now, or will as they age.
    pub matching: Vec<&'a Entry>,
}

impl<'a> Sieve<'a> {
    /// For each source, in order, the notes that changed after the catalogue's sequence `since`.
    pub fn sift(self, sources: &[&Source], since: u64) -> Vec<Sifted<'a>> {
        let entries = self.snapshot.entries().iter();
        let changed: Vec<_> = entries.filter(|entry| entry.sequence > since).collect();
        let empty = Sifted {
            changed: changed.len(),
            ..Sifted::default()
        };
        let mut sifted = vec![empty; sources.len()];
        let needs_meta: Vec<_> = sources
            .iter()
            .map(|source| source.selector.as_ref().is_some_and(Selector::needs_meta))
            .collect();
        let no_meta = Arc::<NoteMeta>::default();
        for chunk in changed.chunks(CHUNK) {
            let (mut with_meta, mut without) = (Vec::new(), Vec::new());
            for entry in chunk {
                let key = entry.path.key();
                let covering: Vec<_> = (0..sources.len())
                    .filter(|index| sources[*index].covers(&entry.path, &key))
                    .collect();
                covering
                    .iter()
                    .for_each(|index| sifted[*index].concerned = true);
                if covering.is_empty() || !self.can_start_jobs(entry) {
                    continue;
                }
                let wanted = covering.iter().any(|index| needs_meta[*index]);
                if wanted { &mut with_meta } else { &mut without }.push((*entry, covering));
            }
            let metas = self
                .snapshot
                .metas(with_meta.iter().map(|(entry, _)| *entry))
                .map(|(_, meta)| meta);
            let notes = with_meta
                .iter()
                .zip(metas)
                .chain(without.iter().zip(std::iter::repeat(no_meta.clone())));
            for ((entry, covering), meta) in notes {
                self.examine(entry, &meta, |note| {
                    for index in covering {
                        if self.stretch(sources[*index], entry, note).is_some() {
                            sifted[*index].matching.push(entry);
                        }
                    }
                });
            }
        }
        sifted
    }

    /// The current or next stretch of time in which a note that was found to match does so.
    pub fn window(self, source: &Source, entry: &Entry) -> Option<Range<Timestamp>> {
        if !ages(source) {
            return Some(ALWAYS);
        }
        let meta = match &source.selector {
            Some(selector) if selector.needs_meta() => self.snapshot.meta(entry),
            _ => Arc::default(),
        };
        self.examine(entry, &meta, |note| self.stretch(source, entry, note))
    }

    /// An empty file may be one that sync has only begun to write.
    fn can_start_jobs(self, entry: &Entry) -> bool {
        entry.stat.size > 0
            && entry.problem.is_none()
            && !entry.path.is_within(&self.runner.config.folder)
    }

    fn examine<T>(self, entry: &Entry, meta: &NoteMeta, ask: impl FnOnce(&Examined) -> T) -> T {
        let text = || {
            let bytes = entry
                .path
                .is_note()
                .then(|| self.runner.vault.read(&entry.path))?
                .ok()??;
            String::from_utf8(bytes).ok().map(Arc::from)
        };
        let subject = Subject {
            path: &entry.path,
            modified: entry.stat.modified,
            meta,
            text: &text,
        };
        ask(&Examined::new(&subject))
    }

    fn stretch(self, source: &Source, entry: &Entry, note: &Examined) -> Option<Range<Timestamp>> {
        let Some(selector) = &source.selector else {
            return Some(ALWAYS);
        };
        let mut bounds = selector.turning_points(entry.stat.modified);
        if bounds.is_empty() {
            return note.matches(selector, self.now).then_some(ALWAYS);
        }
        bounds.extend([Timestamp::MIN, Timestamp::MAX]);
        bounds.sort();
        let mut stretches = bounds.windows(2).map(|pair| pair[0]..pair[1]);
        stretches.find(|stretch| {
            stretch.end > self.now && note.matches(selector, stretch.start.max(self.now))
        })
    }
}

/// Whether a note can start or cease to match by growing older.
pub(super) fn ages(source: &Source) -> bool {
    let selector = source.selector.as_ref();
    selector.is_some_and(|selector| !selector.turning_points(Timestamp::UNIX_EPOCH).is_empty())
}
