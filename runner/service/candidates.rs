//! Keeps each job's list of notes up to date.
//!
//! Only notes that changed since the job's last scan are held against its globs and `where`, and
//! notes that it has finished with leave the list. A round therefore costs what changed, not the
//! number of jobs times the number of notes.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use rusqlite::Connection;

use super::origin::{Origin, Origins};
use super::queried::{QueriedNotes, SourceQueries};
use super::sieve::{Sieve, Sifted, Sifting, follows_clock};
use crate::catalog::{Entry, NoteId, Selector, Snapshot, UnclearValue};
use crate::config::Problem;
use crate::due::tables::{self, JobRecord, Listed};
use crate::due::{Candidate, Mark, Need, Tally, in_the_past};
use crate::jobs::{Job, Source, SourceKind};
use crate::passes::{history_of, standing_with};
use crate::query::ClockUse;
use crate::run::{RunError, Runner};
use crate::vault::{Hash, ObsidianSettings};

/// Changes that concern no job are looked at again until there are this many, which spares a write.
const UNRECORDED_CHANGES: usize = 500;

pub(super) struct Scanner<'a> {
    runner: &'a Runner,
    snapshot: &'a Snapshot,
    settings: ObsidianSettings,
    now: Timestamp,
    sieve: Sieve<'a>,
    origins: Origins<'a>,
    /// Whether a base that is being edited holds its jobs.
    waits_for_bases: bool,
    /// By job, and by the sequence number since which the notes changed.
    sifted: HashMap<(NoteId, u64), Sifted<'a>>,
}

#[derive(Default)]
pub(super) struct JobNotes<'a> {
    /// In the order of their paths.
    pub notes: Vec<Candidate<'a>>,
    /// Left out because they end too long a chain of created notes.
    pub chained: Vec<&'a Entry>,
    /// Left out because they are old copies of notes that have been done and moved.
    pub come_back: Vec<&'a Entry>,
    /// Left out because `where` cannot compare a value of theirs.
    pub unclear: Vec<(&'a Entry, UnclearValue)>,
    /// False for a job that has no source, or whose notes were not looked at.
    pub is_scanned: bool,
    /// Why its queries cannot run.
    pub obstacle: Option<Problem>,
    /// Tells of the notes that its queries could not judge.
    pub unjudged: Option<Problem>,
    /// When its queries may choose other notes, though no file changes.
    pub wake: Option<Timestamp>,
    /// The contents of its bases.
    pub bases: Vec<Hash>,
}

impl JobNotes<'_> {
    /// Nothing is known of its notes, so no occasion may be used up.
    pub(super) fn is_unknown(&self, job: &Job) -> bool {
        job.source.is_some() && !self.is_scanned
    }
}

/// How a scan has changed a job's list.
pub(super) struct Relisting {
    before: BTreeMap<NoteId, Listed>,
    after: BTreeMap<NoteId, Listed>,
    /// Too old for a first gather, each with its content.
    aside: Vec<(NoteId, Hash)>,
    scope: Hash,
    sequence: u64,
    is_partial: bool,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(runner: &'a Runner, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        Self {
            runner,
            snapshot,
            settings: runner.vault.settings(),
            now,
            sieve: Sieve {
                runner,
                snapshot,
                now,
            },
            origins: Origins::new(runner, snapshot),
            waits_for_bases: true,
            sifted: HashMap::new(),
        }
    }

    pub(super) fn at_once(self) -> Self {
        Self {
            waits_for_bases: false,
            ..self
        }
    }

    /// Sifts the notes for all of these jobs together, ahead of their scans.
    pub(super) fn prepare<'j>(
        &mut self,
        jobs: impl Iterator<Item = (&'j Job, Option<&'j JobRecord>)>,
    ) {
        let mut groups = HashMap::<u64, (Vec<NoteId>, Vec<Sifting>)>::new();
        for (job, record) in jobs {
            let current = record.filter(|record| !self.is_new(job, record));
            let has_query = job.source.as_ref().is_some_and(Source::has_query);
            if let Some(choice) = self.sieve.choice(job).filter(|_| !has_query) {
                let group = groups
                    .entry(current.map_or(0, |record| record.scanned))
                    .or_default();
                group.0.push(job.id);
                group.1.push(choice);
            }
        }
        for (since, (jobs, choices)) in groups {
            let keys = jobs.into_iter().map(|job| (job, since));
            self.sifted
                .extend(keys.zip(self.sieve.sift(&choices, since)));
        }
    }

    /// Whether the job chooses its notes otherwise than at its last scan, or has had none.
    pub(super) fn is_new(&self, job: &Job, record: &JobRecord) -> bool {
        job.source
            .as_ref()
            .is_some_and(|source| record.scope != Some(self.scope(job, source)))
    }

    /// With `everything`, notes that the job has finished with are included. Writes nothing.
    pub(super) fn scan(
        &mut self,
        job: &Job,
        record: &JobRecord,
        everything: bool,
        forgets_question: bool,
    ) -> Result<(JobNotes<'a>, Option<Relisting>), RunError> {
        let Some((source, mut choice)) = job.source.as_ref().zip(self.sieve.choice(job)) else {
            return Ok((JobNotes::default(), None));
        };
        let is_new = self.is_new(job, record);
        let since = if is_new || everything {
            0
        } else {
            record.scanned
        };
        let mut found = JobNotes::default();
        let asked = self.ask_queries(job, record, since, &mut found);
        let (queries, queried) = match asked {
            Ok(asked) if source.has_query() && asked.is_none() => return Ok((found, None)),
            Ok(asked) => asked.unzip(),
            Err(obstacle) => {
                found.obstacle = Some(obstacle);
                return Ok((found, None));
            }
        };
        choice.queried = queried.as_ref();
        let since = queried.as_ref().map_or(since, |queried| queried.since);
        let sifted = self.sifted.remove(&(job.id, since));
        let sifted = sifted
            .or_else(|| self.sieve.sift(&[choice], since).pop())
            .unwrap_or_default();
        let before = self.runner.store.read(|db| tables::listed(db, job.id))?;
        let mut listed = before.clone();
        listed.retain(|id, _| {
            self.snapshot
                .by_id(*id)
                .is_some_and(|entry| entry.sequence <= since)
        });
        for entry in &sifted.matching {
            let listing = match before.get(&entry.id) {
                Some(earlier) if entry.sequence <= record.scanned => *earlier,
                Some(earlier) => Listed {
                    seen: self.now,
                    ..*earlier
                },
                None => Listed::new(self.first_sight(entry), None),
            };
            listed.insert(entry.id, listing);
        }
        if let Some(queries) = queries.as_ref().filter(|_| !is_new) {
            let mut joining = sifted.matching.clone();
            joining
                .retain(|note| note.sequence <= record.scanned && !before.contains_key(&note.id));
            for (note, joined) in joining.iter().zip(queries.joined(&joining, record)) {
                listed
                    .entry(note.id)
                    .and_modify(|it| it.joined = Some(joined));
            }
        }
        if forgets_question {
            for listing in listed.values_mut() {
                listing.mark.take_if(|mark| *mark == Mark::Asked);
            }
        }
        let mut unclear = HashMap::new();
        let mut notes = self.load(job, choice, &listed, &mut unclear)?;
        let is_timeless = queries.is_none_or(|it| it.depends.clock == ClockUse::Never);
        let too_old = (self.too_old_to_gather(job, source)).filter(|_| is_new && is_timeless);
        let mut aside = Vec::new();
        for note in notes.iter_mut().filter(|note| note.history.is_none()) {
            if too_old.is_some_and(|limit| note.entry.stat.modified.time() < limit) {
                note.set_aside = Some(note.entry.owner_hash);
                aside.push((note.entry.id, note.entry.owner_hash));
            }
        }
        let mut kept = BTreeMap::new();
        found.is_scanned = true;
        for note in notes {
            let origin = self.origins.of(job, note.entry)?;
            let is_open = origin != Origin::Own && !note.is_finished(job);
            if is_open {
                let due_since = match note.need(job) {
                    Need::Run(since) if job.schedule.is_some() => {
                        note.due_since.or(Some(since.max(Timestamp::UNIX_EPOCH)))
                    }
                    _ => None,
                };
                kept.insert(
                    note.entry.id,
                    Listed {
                        due_since,
                        joined: listed[&note.entry.id].joined,
                        ..Listed::new(note.seen, note.mark)
                    },
                );
            }
            let is_unseen = is_open && note.history.is_none() && !job.trigger.takes_all();
            if is_open && origin == Origin::Chained {
                found.chained.push(note.entry);
            } else if is_unseen && !everything && self.origins.has_come_back(job, note.entry)? {
                found.come_back.push(note.entry);
            } else if is_open || (everything && origin != Origin::Own) {
                found.notes.push(note);
            }
        }
        let privacy = self.snapshot.privacy(&self.runner.policy(job));
        let is_partial =
            queried.is_some() && (found.unjudged.is_some() || privacy.hides_anything());
        let is_concerned = queried
            .as_ref()
            .map_or(sifted.concerned, |it| it.is_concerned);
        let is_news = is_new
            || is_concerned
            || kept != before
            || is_partial != record.is_partial
            || (queried.is_none() && sifted.changed > UNRECORDED_CHANGES);
        let relisting = is_news.then(|| Relisting {
            before,
            after: kept,
            aside,
            scope: self.scope(job, source),
            sequence: self.snapshot.sequence(),
            is_partial,
        });

        // These stay listed, since they count again as soon as a setting changes.
        found.notes.retain(|note| {
            let path = &note.entry.path;
            !privacy.hides(self.snapshot, note.entry)
                && !self.settings.is_template(path)
                && !self.settings.is_ignored(path)
        });
        found.notes.sort_by_key(|note| &note.entry.path);
        let with_value = |note: &Candidate<'a>| Some((note.entry, unclear.remove(&note.entry.id)?));
        found.unclear = found.notes.iter().filter_map(with_value).collect();
        found.notes.retain(|note| !note.matching.is_empty());
        Ok((found, relisting))
    }

    /// A message that we have captured is whole, and its sender may be waiting, so it has settled already.
    fn first_sight(&self, entry: &Entry) -> Timestamp {
        let Runner {
            config, journal, ..
        } = self.runner;
        let is_captured = (config.sources.capture.as_ref())
            .is_some_and(|capture| entry.path.is_within(&capture.folder))
            && !entry.by_runner
            && journal.has_written(entry.hash);
        let settled = self.now.checked_sub(config.settle).ok();
        settled.filter(|_| is_captured).unwrap_or(self.now)
    }

    /// `None` for a job that has no queries, or must wait for a base to settle.
    fn ask_queries<'j>(
        &self,
        job: &'j Job,
        record: &JobRecord,
        since: u64,
        found: &mut JobNotes,
    ) -> Result<Option<(SourceQueries<'j>, QueriedNotes)>, Problem>
    where
        'a: 'j,
    {
        let Some(queries) = SourceQueries::of(self.runner, job, self.now)? else {
            return Ok(None);
        };
        found.wake = queries.settles().filter(|_| self.waits_for_bases);
        if found.wake.is_some() {
            return Ok(None);
        }
        let mut notes = queries.notes(record, since)?;
        found.wake = queries.wake();
        found.bases = queries.base_files().map(|base| base.hash).collect();
        found.unjudged = notes.unjudged.take();
        Ok(Some((queries, notes)))
    }

    /// Everything that decides which notes are listed.
    fn scope(&self, job: &Job, source: &Source) -> Hash {
        let selector = source.selector.as_ref().map(Selector::to_string);
        let manner = format!("{:?} {} {}", job.trigger, source.key(), job.dry_run);
        let keys = serde_json::json!([source.globs, selector, manner, self.runner.config.folder]);
        let bases = source.bases.iter().map(ToString::to_string);
        let queries = bases.chain(source.dataview.iter().map(|it| it.written.clone()));
        Hash::of(format!("{keys}{}", queries.collect::<String>()))
    }

    fn load(
        &self,
        job: &Job,
        choice: Sifting,
        listed: &BTreeMap<NoteId, Listed>,
        unclear: &mut HashMap<NoteId, UnclearValue>,
    ) -> Result<Vec<Candidate<'a>>, RunError> {
        let job_changed = self
            .snapshot
            .by_id(job.id)
            .map_or(Timestamp::MIN, |entry| entry.stat.changed.time());
        let present = listed.iter().filter_map(|(id, listed)| {
            let entry = self.snapshot.by_id(*id)?;
            let mut window = self.sieve.window(choice, entry)?;
            if let Some(joined) = listed.joined {
                window.matching.start = window.matching.start.max(in_the_past(joined, self.now));
            }
            unclear.extend(window.unclear.map(|value| (*id, value)));
            Some(Candidate {
                entry,
                seen: in_the_past(listed.seen, self.now),
                due_since: listed.due_since,
                matching: window.matching,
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
                note.history = standing_with(&db, job.id, note.entry)?;
                note.set_aside = tables::content_set_aside(&db, job.id, id)?;
                if job.dry_run {
                    note.preview = history_of(&db, job.id, id, true)?;
                }
                if note.history.is_some() || note.preview.is_some() {
                    note.tally = tables::tally(&db, job.id, id)?;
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
        if source.kind != SourceKind::Gather || job.trigger.takes_all() || follows_clock(source) {
            return None;
        }
        let period = job
            .schedule
            .as_ref()?
            .period_at(self.now, job.zone(&self.runner.config.timezone))?;
        self.now.checked_sub(period).ok()
    }
}

impl Relisting {
    pub(super) fn save(&self, db: &Connection, job: NoteId) -> rusqlite::Result<()> {
        let Self { before, after, .. } = self;
        self.aside
            .iter()
            .try_for_each(|(note, content)| tables::set_aside(db, job, *note, *content))?;
        let mut gone = before.keys().filter(|note| !after.contains_key(note));
        gone.try_for_each(|note| tables::unlist(db, job, *note))?;
        let mut changed = after
            .iter()
            .filter(|(note, listed)| before.get(note) != Some(listed));
        changed.try_for_each(|(note, listed)| tables::list(db, job, *note, *listed))?;
        tables::save_scan(db, job, self.scope, self.sequence, self.is_partial)
    }
}
