//! One look at the vault: read the owner's ticks, record the passes that are due, and report.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::account::{self, Account, overdue_answers};
use super::candidates::Scanner;
use super::survey::Survey;
use super::{ServiceError, arrivals, custody, errands, planning};
use crate::catalog::{NoteId, Snapshot};
use crate::due::Cause;
use crate::due::tables::{self, JobRecord};
use crate::jobs::{BrokenJob, Job, Jobs, SourceKind};
use crate::passes::{Awaited, PassId, PassRecord};
use crate::reports::Alert;
use crate::run::{self, RunError, Runner, turns};
use crate::sources::JobCall;
use crate::vault::{ChangeHint, Hash, earliest, settles_at};

/// How long a job note lies still before its `run-now` counts. Obsidian saves two seconds after a key.
const TICK_SETTLES: Duration = Duration::from_secs(3);

/// What a round may do, beyond looking and reporting.
#[derive(Clone, Default)]
pub(super) struct Mandate {
    /// Act on ticks, and start what is due.
    pub schedule: bool,
    /// Jobs that get no further slot.
    pub had_slot: HashSet<NoteId>,
    /// Jobs that this process is driving.
    pub in_flight: HashSet<NoteId>,
    /// Missed slots are made up one job at a time.
    pub catching_up: bool,
    pub touched: ChangeHint,
}

/// What a round leaves to do.
#[derive(Default)]
pub(super) struct Agenda {
    /// Oldest first.
    pub open: Vec<OpenPass>,
    pub started: Vec<(NoteId, PassId, Cause)>,
    /// The oldest posted call of each job, with its key.
    pub calls: HashMap<NoteId, (Hash, JobCall)>,
    /// Each valid job as its owner wrote it. A pass stops when this changes under it.
    pub versions: HashMap<NoteId, Hash>,
    /// Those in job notes, each with its file and line.
    pub mistakes: Vec<String>,
    /// How many `Status.md` names.
    pub problems: usize,
    pub alerts: Vec<Alert>,
    pub paused: bool,
    pub has_scheduled_jobs: bool,
    pub wake: Option<Timestamp>,
    /// When `Status.md` will have more to say of the passes at work.
    pub progress_due: Option<Timestamp>,
    /// A step was taken that may have another behind it.
    pub look_again: bool,
}

/// An unfinished pass whose job may run.
pub(super) struct OpenPass {
    pub job: Job,
    pub pass: PassRecord,
    pub notes: HashSet<NoteId>,
    /// Another process drives a pass of the job.
    pub is_elsewhere: bool,
}

/// What all of a round's work is based on. Whoever has one holds the `plan` lock.
pub(super) struct Round<'a> {
    pub runner: &'a Runner,
    pub snapshot: &'a Snapshot,
    pub jobs: &'a Jobs,
    pub now: Timestamp,
    /// It has acted on a tick of `run_dismiss`.
    pub has_dismissed: bool,
    records: HashMap<NoteId, JobRecord>,
    last_passes: RefCell<HashMap<NoteId, Option<PassRecord>>>,
}

/// Refreshes the catalogue, and fails if the vault is gone or is another store's.
pub(super) fn look(runner: &Runner, touched: &ChangeHint) -> Result<Arc<Snapshot>, ServiceError> {
    let snapshot = custody::enter_vault(runner, touched)?;
    runner.reports.ensure_layout()?;
    Ok(snapshot)
}

pub(super) fn run(runner: &Runner, mandate: &Mandate) -> Result<Agenda, ServiceError> {
    let _lock = runner.store.lock("plan")?;
    let snapshot = if mandate.schedule {
        look(runner, &mandate.touched)?
    } else {
        runner.catalog.snapshot()
    };
    let jobs = runner.jobs(&snapshot);
    // By the same look, since a run may take another at any time.
    let version = |job: &Job| Some((job.id, snapshot.by_id(job.id)?.owner_hash));
    let versions = jobs.valid.iter().filter_map(version).collect();
    drop(snapshot);
    let ticks = account::owners_ticks(runner)?;
    let mut agenda = Agenda {
        versions,
        paused: ticks.paused,
        mistakes: jobs.broken.iter().flat_map(BrokenJob::messages).collect(),
        ..Agenda::default()
    };
    if mandate.schedule {
        agenda.wake = earliest(
            run::read_ticks(runner, &jobs)?,
            run::abandon_orphans(runner, &jobs)?,
        );
        arrivals::take_in(runner, &jobs, ticks.dismiss, &mut agenda)?;
        if let Some(known) = run::tidy(runner)? {
            runner
                .store
                .write(|db| tables::forget_all_but(db, &known))?;
        }
    }

    // A pass in flight would have the report rewritten for each request, and writes it when it ends.
    if mandate.schedule && mandate.in_flight.is_empty() {
        runner.reports.catch_up_on_costs(&runner.gateway)?;
    }

    let snapshot = runner.catalog.snapshot();
    let mut round = Round::new(runner, &snapshot, &jobs)?;
    if ticks.dismiss && mandate.schedule {
        round.dismiss()?;
    }
    let mut account = Account::default();
    round.plan(mandate, &mut agenda, &mut account)?;
    if mandate.schedule {
        round.list_open(mandate, &mut agenda)?;
    }
    let published = account.publish(&round)?;
    (agenda.alerts, agenda.problems) = (published.alerts, published.problems);
    agenda.progress_due = published.progress_due;
    if runner.notifier.has_recipients() {
        let typed = jobs
            .broken
            .iter()
            .filter_map(|job| round.note_settles(job.id));
        agenda.wake = earliest(agenda.wake, typed.min());
    }
    Ok(agenda)
}

/// A note whose run waits for approval of a call does not keep the job from its other notes.
fn holds_up_job(pass: &PassRecord, jobs: &Jobs) -> bool {
    let Some(job) = pass.job_id.and_then(|id| jobs.by_id(id)) else {
        return true;
    };
    let is_per_note =
        (job.source.as_ref()).is_some_and(|source| source.kind == SourceKind::ForEach);
    !(waits_for_real_run(job, pass) || (is_per_note && pass.awaits(Awaited::Call)))
}

/// `dry-run` was ticked after the pass began, and must stop what is left of it too.
pub(super) fn waits_for_real_run(job: &Job, pass: &PassRecord) -> bool {
    job.dry_run && !pass.options.dry_run && pass.options.errand.is_none()
}

impl<'a> Round<'a> {
    pub(super) fn new(
        runner: &'a Runner,
        snapshot: &'a Snapshot,
        jobs: &'a Jobs,
    ) -> Result<Self, RunError> {
        Ok(Self {
            runner,
            snapshot,
            jobs,
            now: runner.vault.now(),
            has_dismissed: false,
            records: runner.store.read(tables::jobs)?,
            last_passes: RefCell::default(),
        })
    }

    pub(super) fn record_of(&self, job: &Job) -> Option<&JobRecord> {
        self.records.get(&job.id)
    }

    /// The job's latest finished pass that was not a preview.
    pub(super) fn last_pass(&self, job: &Job) -> Result<Option<PassRecord>, RunError> {
        Ok(match self.last_passes.borrow_mut().entry(job.id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => unknown.insert(self.runner.passes.last(job.id)?).clone(),
        })
    }

    /// Every note that has been a job.
    pub(super) fn recorded_jobs(&self) -> impl Iterator<Item = NoteId> {
        self.records.keys().copied()
    }

    /// When the note will have lain still for `settle`, if it has not yet.
    pub(super) fn note_settles(&self, note: NoteId) -> Option<Timestamp> {
        settles_at(
            self.snapshot.by_id(note)?.stat.changed.time(),
            self.runner.config.settle,
            self.now,
        )
    }

    fn job_settles(&self, job: &Job) -> Option<Timestamp> {
        let by_us = self
            .record_of(job)
            .is_some_and(|record| record.state.is_as_we_left_it(job));
        let settle = match job.run_now {
            true => TICK_SETTLES.min(self.runner.config.settle),
            false => self.runner.config.settle,
        };
        let changed = self.snapshot.by_id(job.id)?.stat.changed.time();
        settles_at(changed, settle, self.now).filter(|_| !by_us)
    }

    /// The owner has seen what went wrong, and lets it go.
    fn dismiss(&mut self) -> Result<(), RunError> {
        let overdue: Vec<_> = overdue_answers(self)?
            .into_iter()
            .map(|(pass, _)| pass)
            .collect();
        run::give_up_answers(self.runner, &overdue)?;
        self.runner.passes.dismiss_all()?;
        self.runner.store.discard_unreadable()?;
        self.has_dismissed = true;
        Ok(())
    }

    fn plan(
        &self,
        mandate: &Mandate,
        agenda: &mut Agenda,
        account: &mut Account,
    ) -> Result<(), RunError> {
        let unfinished = self.runner.passes.unfinished()?;
        let busy: HashSet<_> = (unfinished.iter())
            .filter(|pass| holds_up_job(pass, self.jobs))
            .filter_map(|pass| pass.job_id)
            .collect();
        let is_ready = |job: &&Job| job.enabled && self.job_settles(job).is_none();
        let mut scanner = Scanner::new(self.runner, self.snapshot, self.now);
        scanner.prepare(
            self.jobs
                .valid
                .iter()
                .filter(is_ready)
                .map(|job| (job, self.record_of(job))),
        );
        for job in &self.jobs.valid {
            agenda.has_scheduled_jobs |= job.enabled && job.schedule.is_some();
            if let Some(errand) = job.errand {
                let (survey, settles) = (
                    Survey::of_job(self, job)?.record(self)?,
                    self.job_settles(job),
                );
                agenda.wake = earliest(agenda.wake, settles);
                if mandate.schedule && !agenda.paused && settles.is_none() {
                    errands::serve(self, &survey, errand, agenda, account)?;
                }
                continue;
            }
            if !is_ready(&job) {
                agenda.wake = earliest(agenda.wake, self.job_settles(job).filter(|_| job.enabled));
                Survey::of_job(self, job)?.record(self)?;
                continue;
            }
            let survey = Survey::with_notes(self, &mut scanner, job, false)?.record(self)?;
            account.add_survey(self, &survey.facts(self)?, &survey.found)?;
            if mandate.schedule
                && !agenda.paused
                && !busy.contains(&job.id)
                && !arrivals::start_call(self, &survey, agenda)?
            {
                planning::take_step(self, &survey, mandate, agenda, account)?;
            }
        }
        Ok(())
    }

    fn list_open(&self, mandate: &Mandate, agenda: &mut Agenda) -> Result<(), RunError> {
        for pass in self.runner.passes.unfinished()? {
            if let Some(job) = pass.job_id.and_then(|id| self.jobs.by_id(id))
                && (job.enabled || pass.options.errand.is_some())
                && self.job_settles(job).is_none()
                && !waits_for_real_run(job, &pass)
                && !mandate.in_flight.contains(&job.id)
            {
                agenda.open.push(OpenPass {
                    job: job.clone(),
                    notes: turns::notes_of(self.runner, &pass.id)?,
                    is_elsewhere: turns::try_lock_job(self.runner, job.id)?.is_none(),
                    pass,
                });
            }
        }
        Ok(())
    }
}
