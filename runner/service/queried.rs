//! The notes that a job's bases and its `dataview` choose.
//!
//! A query that depends only on each note by itself is asked about the notes that changed. One that
//! depends on other notes is asked anew after any change, and one that depends on the clock each time.

use std::collections::HashSet;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};

use crate::catalog::{Entry, NoteId};
use crate::changes::{Audience, Draft, View};
use crate::config::Problem;
use crate::due::tables::JobRecord;
use crate::jobs::{Job, ModelChoice, Source};
use crate::query::{BaseQuery, ClockUse, Depends, EmbeddedQuery, Inquiry, QueryError, QueryResult};
use crate::run::Runner;
use crate::vault::{PathKey, VaultPath, later, settles_at};

/// How often a job without a schedule looks at a query that uses the time of day.
const LOOK_AGAIN: Duration = Duration::from_secs(60 * 60);

pub(super) struct SourceQueries<'a> {
    runner: &'a Runner,
    job: &'a Job,
    source: &'a Source,
    view: View,
    now: ZonedDateTime,
    bases: Vec<(VaultPath, BaseQuery)>,
    pub depends: Depends,
}

#[derive(Default)]
pub(super) struct QueriedNotes {
    /// It speaks only of the notes that changed after this sequence of the catalogue.
    pub since: u64,
    in_bases: HashSet<NoteId>,
    in_dataview: Option<HashSet<NoteId>>,
    /// Tells of the notes that a query could not judge, or of a folder that it did not find.
    pub unjudged: Option<Problem>,
    /// Whether any of the owner's files has changed since the job's last scan.
    pub is_concerned: bool,
}

impl QueriedNotes {
    pub(super) fn covers(&self, source: &Source, entry: &Entry, key: &PathKey) -> bool {
        (self.in_bases.contains(&entry.id) || source.covers(&entry.path, key))
            && (self.in_dataview.as_ref()).is_none_or(|rows| rows.contains(&entry.id))
    }
}

/// What keeps a job's queries from running, and what leaves out notes. This runs them in full.
pub(crate) fn query_mistakes(job: &Job, runner: &Runner) -> (Vec<Problem>, Option<Problem>) {
    let queries = SourceQueries::of(runner, job, runner.vault.now());
    let notes = queries.and_then(|queries| queries.map(|it| it.all_notes()).transpose());
    let mut errors = Vec::from_iter(notes.as_ref().err().cloned());

    let audience = match job.model {
        ModelChoice::None => Audience::Owner,
        _ => Audience::Model,
    };
    let draft = Draft::new(
        runner.vault.clone(),
        runner.catalog.snapshot(),
        runner.policy(job),
    );
    let view = draft.for_audience(audience).view();
    let view = view.with_runner_folder().unwrap_or(view);
    for embed in EmbeddedQuery::all_in(&job.body) {
        let Some(base) = embed.base().filter(|base| !base.to_string().contains('{')) else {
            continue;
        };
        let error = base
            .find(&view, None)
            .and_then(|file| base.read(&view, &file))
            .err();
        errors.extend(error.map(|error| Problem::new(job.body_line + embed.line - 1, error, "")));
    }
    (
        errors,
        notes.ok().flatten().and_then(|notes| notes.unjudged),
    )
}

impl<'a> SourceQueries<'a> {
    /// `None` for a job that has no query.
    pub(super) fn of(
        runner: &'a Runner,
        job: &'a Job,
        now: Timestamp,
    ) -> Result<Option<Self>, Problem> {
        let Some(source) = job.source.as_ref().filter(|source| source.has_query()) else {
            return Ok(None);
        };
        let snapshot = runner.catalog.snapshot();
        let view = View::new(runner.vault.clone(), snapshot, runner.policy(job));
        let bases = source.bases.iter().map(|address| {
            let file = address.find(&view, None)?;
            let query = address.read(&view, &file)?.without_cells();
            Ok::<_, QueryError>((file, query))
        });
        let bases: Vec<_> = (bases.collect::<Result<_, _>>())
            .map_err(|error| Problem::new(job.line_of(source.key()), error, ""))?;
        let depends = bases.iter().map(|(_, query)| query.depends());
        Ok(Some(Self {
            depends: (depends.chain(source.dataview.iter().map(|it| it.query.depends()))).collect(),
            now: now.to_zoned_datetime(job.zone(&runner.config.timezone).clone()),
            runner,
            job,
            source,
            view,
            bases,
        }))
    }

    fn all_notes(&self) -> Result<QueriedNotes, Problem> {
        self.ask(None, &self.now)
    }

    /// For a job whose list is up to date with the catalogue's sequence `since`.
    pub(super) fn notes(&self, record: &JobRecord, since: u64) -> Result<QueriedNotes, Problem> {
        let snapshot = self.view.snapshot();
        let is_concerned = snapshot.has_changed_outside(&self.runner.config.folder, record.scanned);
        // One note can make another private.
        let is_entangled = self.depends.others || self.view.privacy().hides_anything();
        let is_piecemeal = since > 0
            && !record.is_partial
            && self.depends.clock == ClockUse::Never
            && !(is_concerned && is_entangled)
            && self.base_files().all(|base| base.sequence <= since);
        if is_piecemeal {
            let changed = snapshot.entries().changed_since(since);
            let changed: Vec<_> = changed.map(|entry| entry.path.clone()).collect();
            if let Ok(notes @ QueriedNotes { unjudged: None, .. }) =
                self.ask(Some(&changed), &self.now)
            {
                return Ok(QueriedNotes {
                    since,
                    is_concerned,
                    ..notes
                });
            }
        }
        Ok(QueriedNotes {
            is_concerned,
            ..self.all_notes()?
        })
    }

    /// Since when each of these notes has been chosen, though it did not change itself. A slot is
    /// only for the notes that were chosen when it fell.
    pub(super) fn joined(&self, notes: &[&Entry], record: &JobRecord) -> Vec<Timestamp> {
        let now = self.now.timestamp();
        if self.depends.clock == ClockUse::Never {
            let changed = self.view.snapshot().entries().changed_since(record.scanned);
            let changed = changed.filter(|it| !it.path.is_within(&self.runner.config.folder));
            let latest = changed.map(|entry| entry.stat.changed.time()).max();
            return vec![latest.unwrap_or(now).min(now); notes.len()];
        }
        let zone = self.now.time_zone();
        let slot = (self.job.schedule.as_ref().filter(|_| !notes.is_empty()))
            .and_then(|schedule| schedule.latest_between(record.state.cursor, now, zone));
        let paths: Vec<_> = notes.iter().map(|entry| entry.path.clone()).collect();
        let then = slot.and_then(|slot| {
            let chosen = self.ask(Some(&paths), &slot.to_zoned_datetime(zone.clone()));
            Some((slot, chosen.ok()?))
        });
        let since = |entry: &&Entry| match &then {
            Some((slot, chosen)) if chosen.covers(self.source, entry, &entry.path.key()) => *slot,
            _ => now,
        };
        notes.iter().map(since).collect()
    }

    /// When the clock alone may have brought the job more notes.
    pub(super) fn wake(&self) -> Option<Timestamp> {
        let now = self.now.timestamp();
        match (self.depends.clock, &self.job.schedule) {
            (ClockUse::Never, _) => None,
            (_, Some(schedule)) => schedule.next_after(now, self.now.time_zone()),
            _ if !self.job.runs_at_once() => None,
            (ClockUse::Day, _) => Some(self.now.tomorrow().ok()?.start_of_day().ok()?.timestamp()),
            (ClockUse::Instant, _) => Some(later(now, LOOK_AGAIN)),
        }
    }

    /// While its owner builds a filter, a base is saved at each step and may match anything.
    pub(super) fn settles(&self) -> Option<Timestamp> {
        let (settle, now) = (self.runner.config.settle, self.now.timestamp());
        let times = self.base_files().map(|base| base.stat.changed.time());
        (times.filter_map(|changed| settles_at(changed, settle, now))).max()
    }

    pub(super) fn base_files(&self) -> impl Iterator<Item = &Entry> {
        (self.bases.iter()).filter_map(|(file, _)| self.view.entry(file))
    }

    fn ask(
        &self,
        among: Option<&[VaultPath]>,
        at: &ZonedDateTime,
    ) -> Result<QueriedNotes, Problem> {
        let inquiry = |this: Option<&VaultPath>| {
            let inquiry = Inquiry::new(&self.view, at.clone()).seen_from(this.cloned());
            match among {
                Some(files) => inquiry.among(files.to_vec()),
                None => inquiry,
            }
        };
        let mut unjudged = None;
        let mut ids = |key: &str, of: String, result: Result<QueryResult, QueryError>| {
            let problem = |cause: String| {
                Problem::new(self.job.line_of(key), format!("in {of}, {cause}"), "")
            };
            let result = (result.and_then(QueryResult::unless_failed))
                .map_err(|error| problem(error.to_string()))?;
            let remark = Some(result.remarks.join(" ")).filter(|it| !it.is_empty());
            unjudged = unjudged.take().or(remark.map(problem));
            let rows = result.paths().into_iter();
            let entries = rows.filter(|path| !path.has_extension("base"));
            let ids = entries.filter_map(|path| Some(self.view.entry(path)?.id));
            Ok::<HashSet<_>, Problem>(ids.collect())
        };
        let mut notes = QueriedNotes::default();
        for (file, query) in &self.bases {
            let result = query.run(&inquiry(Some(file)));
            (notes.in_bases).extend(ids(self.source.key(), file.to_string(), result)?);
        }
        if let Some(dataview) = &self.source.dataview {
            let result = dataview.query.run(&inquiry(None));
            notes.in_dataview = Some(ids("dataview", "the query".to_owned(), result)?);
        }
        Ok(QueriedNotes { unjudged, ..notes })
    }
}
