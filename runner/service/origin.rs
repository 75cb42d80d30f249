//! Where a note came from, for the notes that would keep a job busy without being news.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::catalog::{Entry, Snapshot};
use crate::jobs::{Job, SourceKind};
use crate::passes::history_of;
use crate::run::{RunError, Runner};
use crate::vault::VaultPath;

/// A note made from a note that was made from a note starts no further job by itself.
pub(super) const MAX_GENERATION: usize = 3;

/// The most jobs in a circle that is still noticed.
const TRACED_GENERATIONS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Ordinary,
    /// The job made it.
    Own,
    /// It ends too long a chain of created notes.
    Chained,
}

pub(super) struct Origins<'a> {
    runner: &'a Runner,
    snapshot: &'a Snapshot,
    moved_from: OnceCell<HashMap<&'a VaultPath, Vec<&'a Entry>>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(runner: &'a Runner, snapshot: &'a Snapshot) -> Self {
        Self {
            runner,
            snapshot,
            moved_from: OnceCell::new(),
        }
    }

    /// A chain ends at the first note that was made from one of the owner's. Once the owner edits
    /// a note, it is theirs.
    pub(super) fn of(&self, job: &Job, entry: &Entry) -> Result<Origin, RunError> {
        // Days summed up into weeks, months and years make a long chain too, but not a circle.
        let mut runs_away = job.runs_at_once();
        let mut notes = vec![entry];
        for generation in 1..=TRACED_GENERATIONS {
            if notes.is_empty() || !notes.iter().all(|note| note.is_runners_own()) {
                break;
            }
            let mut sources = Vec::new();
            for note in notes {
                let first_path = note.former_paths().first().unwrap_or(&note.path);
                let Some((maker, subject)) = self.runner.lineage.maker_of(first_path)? else {
                    continue;
                };
                if maker == Some(job.id) && generation == 1 {
                    return Ok(Origin::Own);
                }
                runs_away |= maker == Some(job.id);
                sources.extend(
                    subject
                        .notes()
                        .iter()
                        .filter_map(|note| self.snapshot.by_id(note.id)),
                );
            }
            if runs_away && generation >= MAX_GENERATION && !takes_all_in_one_run(job) {
                return Ok(Origin::Chained);
            }
            sources.sort_by_key(|note| note.id);
            sources.dedup_by_key(|note| note.id);
            notes = sources;
        }
        Ok(Origin::Ordinary)
    }

    /// Whether it repeats, in place and content, a note that the job has done and that has since
    /// been moved. Sync brings such files back from a device that missed the move.
    pub(super) fn has_come_back(&self, job: &Job, entry: &Entry) -> Result<bool, RunError> {
        let moved_from = self.moved_from.get_or_init(|| {
            let mut moved_from = HashMap::<_, Vec<_>>::new();
            for moved in self.snapshot.entries().special() {
                for path in moved.former_paths() {
                    moved_from.entry(path).or_default().push(moved);
                }
            }
            moved_from
        });
        for moved in moved_from
            .get(&entry.path)
            .into_iter()
            .flatten()
            .filter(|moved| moved.id < entry.id)
        {
            let history = self
                .runner
                .store
                .read(|db| history_of(db, job.id, moved.id, false))?;
            if history.is_some_and(|history| {
                !history.standing.fell_short()
                    && [history.owner_hash, moved.hash].contains(&entry.hash)
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Such a job has one run for all its notes, so no note adds a run to it.
fn takes_all_in_one_run(job: &Job) -> bool {
    let gathers = job
        .source
        .as_ref()
        .is_some_and(|source| source.kind == SourceKind::Gather);
    gathers && job.trigger.takes_all()
}
