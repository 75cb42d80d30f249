//! Keeps each job's list of notes up to date.
//!
//! Only notes that changed since the job's last scan are held against its globs and `where`, and
//! notes that it has finished with leave the list. A round therefore costs what changed, not the
//! number of jobs times the number of notes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::Connection;

use super::due::{Candidate, Tally, in_the_past};
use super::ledger::{self, JobRecord, Listed};
use crate::catalog::{Entry, NoteId, NoteMeta, Selector, Snapshot, Subject};
use crate::changes::is_private;
use crate::jobs::{Job, Source, SourceKind, Trigger};
use crate::run::{Passes, RunError, Runner};
use crate::vault::{Hash, ObsidianSettings};

/// A note made from a note that was made from a note starts no further job by itself.
pub(super) const MAX_GENERATION: usize = 3;

/// Changes that concern no job are looked at again until there are this many, which spares a write.
const UNRECORDED_CHANGES: usize = 500;

pub(super) struct Scanner<'a> {
    runner: &'a Runner,
    snapshot: &'a Snapshot,
    settings: ObsidianSettings,
    now: Timestamp,
    /// The owner's files that changed since a sequence number. Most jobs ask for the same one.
    changed: HashMap<u64, Arc<[&'a Entry]>>,
}

#[derive(Default)]
pub(super) struct Found<'a> {
    /// In the order of their paths.
    pub notes: Vec<Candidate<'a>>,
    /// Left out because they end too long a chain of created notes.
    pub chained: Vec<&'a Entry>,
}

impl<'a> Scanner<'a> {
    pub fn new(runner: &'a Runner, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        Self {
            runner,
            snapshot,
            settings: runner.vault.settings(),
            now,
            changed: HashMap::new(),
        }
    }

    /// With `everything`, notes that the job has finished with are included.
    pub fn scan(
        &mut self,
        job: &Job,
        record: &JobRecord,
        everything: bool,
    ) -> Result<Found<'a>, RunError> {
        let Some(source) = &job.source else {
            return Ok(Found::default());
        };
        let scope = self.scope(job, source);
        let is_new = record.scope != Some(scope);
        let changed = self.changed_since(if is_new || everything {
            0
        } else {
            record.scanned
        });
        let before = self.runner.store.read(|db| ledger::listed(db, job.id))?;
        let mut listed = before.clone();
        let mut windows = HashMap::new();
        let mut concerned = is_new;
        for entry in changed.iter() {
            let covered = source.covers(&entry.path);
            if !covered && listed.is_empty() {
                continue;
            }
            let earlier = listed.remove(&entry.id);
            concerned |= covered;
            if let Some(window) = covered.then(|| self.window(source, entry)).flatten() {
                let unchanged = earlier.filter(|_| entry.sequence <= record.scanned);
                let mark = earlier.and_then(|earlier| earlier.mark);
                listed.insert(
                    entry.id,
                    unchanged.unwrap_or(Listed {
                        seen: self.now,
                        mark,
                    }),
                );
                windows.insert(entry.id, window);
            }
        }
        let mut notes = self.load(job, source, &listed, windows)?;
        let too_old = self.too_old_to_gather(job, source).filter(|_| is_new);
        let mut aside = Vec::new();
        for note in notes.iter_mut().filter(|note| note.history.is_none()) {
            if too_old.is_some_and(|limit| note.entry.stat.modified < limit) {
                note.set_aside = Some(note.entry.owner_hash);
                aside.push(note.entry);
            }
        }
        let mut chained = Vec::new();
        let mut kept = BTreeMap::new();
        let mut found = Vec::new();
        for note in notes {
            let (is_own, generation) = self.lineage(job, note.entry)?;
            let is_open = !is_own && !note.is_finished(job);
            if is_open {
                kept.insert(
                    note.entry.id,
                    Listed {
                        seen: note.seen,
                        mark: note.mark,
                    },
                );
            }
            if is_open && generation >= MAX_GENERATION && job.runs_at_once() {
                chained.push(note.entry);
            } else if is_open || (everything && !is_own) {
                found.push(note);
            }
        }
        if concerned || kept != before || changed.len() > UNRECORDED_CHANGES {
            self.runner.store.write(|db| {
                aside
                    .iter()
                    .try_for_each(|entry| ledger::set_aside(db, job.id, entry))?;
                save_list(db, job.id, &before, &kept)?;
                ledger::save_scan(db, job.id, scope, self.snapshot.sequence())
            })?;
        }
        // These stay listed, since they count again as soon as a setting changes.
        let policy = self.runner.policy(job);
        found.retain(|note| {
            let path = &note.entry.path;
            !is_private(&policy, note.entry)
                && !self.settings.is_template(path)
                && !self.settings.is_ignored(path)
        });
        found.sort_by_key(|note| &note.entry.path);
        Ok(Found {
            notes: found,
            chained,
        })
    }

    /// Everything that decides which notes are listed.
    fn scope(&self, job: &Job, source: &Source) -> Hash {
        let selector = source.selector.as_ref().map(Selector::to_string);
        let manner = format!("{:?} {} {}", job.trigger, source.key(), job.dry_run);
        let keys = serde_json::json!([source.globs, selector, manner, self.runner.config.folder]);
        Hash::of(keys.to_string())
    }

    fn changed_since(&mut self, sequence: u64) -> Arc<[&'a Entry]> {
        let entries = self.snapshot.entries();
        let changed = || {
            entries
                .iter()
                .filter(|entry| entry.sequence > sequence)
                .collect()
        };
        self.changed.entry(sequence).or_insert_with(changed).clone()
    }

    /// The current or next stretch of time in which the note matches `where`.
    fn window(&self, source: &Source, entry: &Entry) -> Option<Range<Timestamp>> {
        // An empty file may be one that sync has only begun to write.
        if entry.stat.size == 0
            || entry.problem.is_some()
            || entry.path.is_within(&self.runner.config.folder)
        {
            return None;
        }
        let Some(selector) = &source.selector else {
            return Some(Timestamp::MIN..Timestamp::MAX);
        };
        let meta = if selector.needs_meta() {
            self.snapshot.meta(entry)
        } else {
            Arc::<NoteMeta>::default()
        };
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
            meta: &meta,
            text: &text,
        };
        let mut bounds = selector.turning_points(entry.stat.modified);
        bounds.extend([Timestamp::MIN, Timestamp::MAX]);
        bounds.sort();
        let mut stretches = bounds.windows(2).map(|pair| pair[0]..pair[1]);
        stretches.find(|stretch| {
            stretch.end > self.now && selector.matches(&subject, stretch.start.max(self.now))
        })
    }

    fn load(
        &self,
        job: &Job,
        source: &Source,
        listed: &BTreeMap<NoteId, Listed>,
        mut windows: HashMap<NoteId, Range<Timestamp>>,
    ) -> Result<Vec<Candidate<'a>>, RunError> {
        let job_changed = self
            .snapshot
            .by_id(job.id)
            .map_or(Timestamp::MIN, |entry| entry.stat.changed);
        let present = listed.iter().filter_map(|(id, listed)| {
            let entry = self.snapshot.by_id(*id)?;
            let matching = match windows.remove(id) {
                Some(window) => window,
                None if ages(source) => self.window(source, entry)?,
                None => Timestamp::MIN..Timestamp::MAX,
            };
            Some(Candidate {
                entry,
                seen: in_the_past(listed.seen, self.now),
                matching,
                history: None,
                preview: None,
                set_aside: None,
                mark: listed.mark,
                tally: Tally::default(),
                job_changed: in_the_past(job_changed, self.now),
            })
        });
        let mut notes: Vec<_> = present.collect();
        self.runner.store.read(|db| {
            let db = db.unchecked_transaction()?;
            for note in notes.iter_mut().filter(|note| note.mark.is_none()) {
                let id = note.entry.id;
                note.history = Passes::history_of(&db, job.id, id, false)?;
                note.set_aside = ledger::content_set_aside(&db, job.id, id)?;
                if job.dry_run {
                    note.preview = Passes::history_of(&db, job.id, id, true)?;
                }
                if note.history.is_some() || note.preview.is_some() {
                    note.tally = ledger::tally(&db, job.id, id)?;
                    note.tally.since = in_the_past(note.tally.since, self.now);
                }
                for history in note.history.iter_mut().chain(&mut note.preview) {
                    history.at = in_the_past(history.at, self.now);
                }
            }
            Ok(())
        })?;
        Ok(notes)
    }

    /// A new gather job starts with the notes of one schedule period, not with the whole archive.
    fn too_old_to_gather(&self, job: &Job, source: &Source) -> Option<Timestamp> {
        if source.kind != SourceKind::Gather || job.trigger == Trigger::Always || ages(source) {
            return None;
        }
        let period = job
            .schedule
            .as_ref()?
            .period_at(self.now, job.zone(&self.runner.config.timezone))?;
        self.now.checked_sub(period).ok()
    }

    /// Whether this job made the note, and how many notes the runner made in a row to get to it.
    /// Once the owner edits a note, it is theirs and has no lineage.
    fn lineage(&self, job: &Job, entry: &Entry) -> Result<(bool, usize), RunError> {
        let (mut is_own, mut generation) = (false, 0);
        let mut notes = vec![entry];
        while generation < MAX_GENERATION {
            notes.retain(|note| note.is_runners_own());
            if notes.is_empty() {
                break;
            }
            let mut sources = Vec::new();
            for note in notes {
                let first_path = note.former_paths.first().unwrap_or(&note.path);
                if let Some((maker, subject)) = self.runner.passes.maker_of(first_path)? {
                    is_own |= generation == 0 && maker == Some(job.id);
                    sources.extend(
                        subject
                            .notes()
                            .iter()
                            .filter_map(|note| self.snapshot.by_id(note.id)),
                    );
                }
            }
            sources.sort_by_key(|note| note.id);
            sources.dedup_by_key(|note| note.id);
            (notes, generation) = (sources, generation + 1);
        }
        Ok((is_own, generation))
    }
}

/// Whether a note can start or cease to match by growing older.
fn ages(source: &Source) -> bool {
    let selector = source.selector.as_ref();
    selector.is_some_and(|selector| !selector.turning_points(Timestamp::UNIX_EPOCH).is_empty())
}

fn save_list(
    db: &Connection,
    job: NoteId,
    before: &BTreeMap<NoteId, Listed>,
    after: &BTreeMap<NoteId, Listed>,
) -> rusqlite::Result<()> {
    let mut gone = before.keys().filter(|note| !after.contains_key(note));
    gone.try_for_each(|note| ledger::unlist(db, job, *note))?;
    let mut changed = after
        .iter()
        .filter(|(note, listed)| before.get(note) != Some(listed));
    changed.try_for_each(|(note, listed)| ledger::list(db, job, *note, *listed))
}
