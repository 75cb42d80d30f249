//! Holds notes against the globs and `where` of many jobs at once, so that each note's metadata
//! and text are loaded once and not once for each job.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::queried::QueriedNotes;
use crate::catalog::{Entry, Examined, NoteMeta, SearchedFile, Selector, Snapshot, UnclearValue};
use crate::jobs::{Job, Source};
use crate::run::Runner;
use crate::vault::PathKey;

/// How many notes are looked at together.
const CHUNK: usize = 256;

/// A note can have thousands of dates. This many turning points on each side of now are examined.
const HORIZON: usize = 16;

const ALWAYS: Range<Timestamp> = Timestamp::MIN..Timestamp::MAX;
const NEVER: Range<Timestamp> = Timestamp::MAX..Timestamp::MAX;

/// How a job chooses its notes.
#[derive(Clone, Copy)]
pub(super) struct Sifting<'j> {
    source: &'j Source,
    zone: &'j TimeZone,
    /// Without it, a job's queries are left aside.
    pub queried: Option<&'j QueriedNotes>,
}

impl Sifting<'_> {
    fn covers(self, entry: &Entry, key: &PathKey) -> bool {
        match self.queried {
            Some(queried) => queried.covers(self.source, entry, key),
            None => self.source.covers(&entry.path, key),
        }
    }
}

/// When a note is a job's.
pub(super) struct Window {
    /// The current or next stretch of time in which it matches. Empty if it may, but that is unclear.
    pub matching: Range<Timestamp>,
    /// Why `where` cannot judge it now.
    pub unclear: Option<UnclearValue>,
}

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
    /// Those that match now, or may as time passes.
    pub matching: Vec<&'a Entry>,
}

impl<'a> Sieve<'a> {
    pub(super) fn choice<'j>(self, job: &'j Job) -> Option<Sifting<'j>>
    where
        'a: 'j,
    {
        Some(Sifting {
            source: job.source.as_ref()?,
            zone: job.zone(&self.runner.config.timezone),
            queried: None,
        })
    }

    /// For each choice, in order, the notes that changed after the catalogue's sequence `since`.
    pub(super) fn sift(self, choices: &[Sifting], since: u64) -> Vec<Sifted<'a>> {
        let sources: Vec<&Source> = choices.iter().map(|choice| choice.source).collect();
        let changed: Vec<_> = self.snapshot.entries().changed_since(since).collect();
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
                    .filter(|index| choices[*index].covers(entry, &key))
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
                        if self.window_of(choices[*index], note).is_some() {
                            sifted[*index].matching.push(entry);
                        }
                    }
                });
            }
        }
        sifted
    }

    /// For a note that was found to match.
    pub(super) fn window(self, choice: Sifting, entry: &Entry) -> Option<Window> {
        let selector = choice.source.selector.as_ref();
        let Some(selector) = selector.filter(|s| s.follows_clock() || s.compares()) else {
            return Some(Window::ALWAYS);
        };
        let meta = if selector.needs_meta() {
            self.snapshot.meta(entry)
        } else {
            Arc::default()
        };
        self.examine(entry, &meta, |note| self.window_of(choice, note))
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
        let subject = SearchedFile {
            path: &entry.path,
            modified: entry.stat.modified.time(),
            meta,
            text: &text,
        };
        ask(&Examined::new(&subject))
    }

    fn window_of(self, choice: Sifting, note: &Examined) -> Option<Window> {
        let Some(selector) = &choice.source.selector else {
            return Some(Window::ALWAYS);
        };
        let mut starts = note.turning_points(selector, choice.zone);
        starts.push(Timestamp::MIN);
        starts.sort();
        starts.dedup();
        let current = starts.partition_point(|start| *start <= self.now) - 1;
        let beyond = starts.len().min(current + HORIZON);
        let answer = |stretch: usize| {
            let at = match stretch.cmp(&current) {
                Ordering::Less => starts[stretch + 1] - SignedDuration::from_nanos(1),
                Ordering::Equal => self.now,
                Ordering::Greater => starts[stretch],
            };
            note.matches(selector, &at.to_zoned_datetime(choice.zone.clone()))
        };
        let coming: Vec<_> = (current..beyond).map(answer).collect();
        let holds = |stretch: &usize| coming[stretch - current] == Ok(true);
        let matching = match (current..beyond).find(holds) {
            Some(first) => {
                let earlier = (0..first).rev().take(HORIZON);
                let start = earlier.take_while(|&stretch| answer(stretch) == Ok(true));
                let end = (first..beyond).find(|stretch| !holds(stretch));
                starts[start.last().unwrap_or(first)]..end.map_or(Timestamp::MAX, |end| starts[end])
            }
            // It is examined again by then.
            None if beyond < starts.len() => starts[beyond]..Timestamp::MAX,
            None if coming.iter().any(Result::is_err) => NEVER,
            None => return None,
        };
        let unclear = coming.into_iter().next().and_then(Result::err);
        Some(Window { matching, unclear })
    }
}

impl Window {
    const ALWAYS: Self = Self {
        matching: ALWAYS,
        unclear: None,
    };
}

/// Whether a note can start or cease to match as time passes.
pub(super) fn follows_clock(source: &Source) -> bool {
    (source.selector.as_ref()).is_some_and(Selector::follows_clock)
}
