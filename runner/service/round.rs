//! One look at the vault: read the owner's ticks, record the passes that are due, and report.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::candidates::{Found, Scanner};
use super::commit::Commit;
use super::dispatch::RECHECK;
use super::due::{Cause, Facts, JobState, Step, earliest, later, next_step};
use super::ledger::{self, JobRecord};
use super::status::{self, Remarks};
use super::{ServiceError, alerts, backlog, custody};
use crate::catalog::{NoteId, Snapshot};
use crate::jobs::{BrokenJob, Job, Jobs, SourceKind};
use crate::reports::{Alert, RunStatus};
use crate::run::{Parked, PassId, PassOptions, PassRecord, RunError, Runner};
use crate::vault::Hash;

/// How many of a job's latest passes another job can still follow.
const FOLLOWED_PASSES: usize = 100;

/// What a round may do, beyond looking and reporting.
#[derive(Clone, Default)]
pub(super) struct Mandate {
    /// Act on ticks, and start what is due.
    pub schedule: bool,
    /// Jobs that get no further slot.
    pub had_slot: HashSet<NoteId>,
    /// Missed slots are made up one job at a time.
    pub catching_up: bool,
}

/// What a round leaves to do.
#[derive(Default)]
pub(super) struct Agenda {
    /// Unfinished passes whose jobs may run, oldest first.
    pub open: Vec<(Job, PassRecord)>,
    pub started: Vec<(NoteId, PassId, Cause)>,
    /// Each valid job as its owner wrote it. A pass stops when this changes under it.
    pub versions: HashMap<NoteId, Hash>,
    pub problems: Vec<String>,
    pub alerts: Vec<Alert>,
    pub paused: bool,
    pub has_scheduled_jobs: bool,
    pub wake: Option<Timestamp>,
    /// A step was taken that may have another behind it.
    pub look_again: bool,
}

/// Holds the `plan` lock.
pub(super) struct Round<'a> {
    pub runner: &'a Runner,
    pub snapshot: &'a Snapshot,
    pub jobs: &'a Jobs,
    pub now: Timestamp,
    records: HashMap<NoteId, JobRecord>,
    scanner: Scanner<'a>,
}

/// One job, with its ledger brought up to date.
pub(super) struct Survey<'a> {
    pub state: JobState,
    pub found: Found<'a>,
    pub upstream: Option<PassId>,
    pub asking: bool,
}

/// Refreshes the catalogue, and fails if the vault is gone or is another store's.
pub(super) fn look(runner: &Runner) -> Result<Arc<Snapshot>, ServiceError> {
    let snapshot = custody::enter_vault(runner)?;
    runner.reports.ensure_layout()?;
    Ok(snapshot)
}

pub(super) fn run(runner: &Runner, mandate: &Mandate) -> Result<Agenda, ServiceError> {
    let _lock = runner.store.lock("plan")?;
    let snapshot = if mandate.schedule {
        look(runner)?
    } else {
        runner.catalog.snapshot()
    };
    let jobs = runner.jobs(&snapshot);
    drop(snapshot);
    let paused = custody::read_ticks(&runner.vault, &runner.reports)?.paused;
    let problems = jobs.broken.iter().flat_map(BrokenJob::messages).collect();
    let mut agenda = Agenda {
        paused,
        problems,
        ..Agenda::default()
    };
    if mandate.schedule {
        agenda.wake = runner.read_decisions(&jobs, Timestamp::now())?;
        runner.tidy(Timestamp::now())?;
    }
    let snapshot = runner.catalog.snapshot();
    let mut round = Round::new(runner, &snapshot, &jobs)?;
    let mut remarks = Remarks::default();
    let busy: HashSet<_> = runner
        .passes
        .open()?
        .iter()
        .filter(|pass| holds_up_job(pass, &jobs))
        .filter_map(|pass| pass.job_id)
        .collect();
    round.prepare();
    for job in &jobs.valid {
        let may_start = mandate.schedule && !paused && !busy.contains(&job.id);
        round.plan(job, may_start.then_some(mandate), &mut agenda, &mut remarks)?;
    }
    round.list_open(&mut agenda)?;
    status::write(&round, remarks)?;
    // A job that is still being typed is no reason for a notification.
    let mut settled = Vec::new();
    for job in &jobs.broken {
        match round.note_settles(job.id) {
            None => settled.push(job),
            settles if runner.notifier.has_recipients() => {
                agenda.wake = earliest(agenda.wake, settles)
            }
            Some(_) => {}
        }
    }
    agenda.alerts = alerts::current(runner, &jobs.valid, &settled, round.now)?;
    Ok(agenda)
}

/// A note whose run waits for approval of a call does not keep the job from its other notes.
fn holds_up_job(pass: &PassRecord, jobs: &Jobs) -> bool {
    let Some(job) = pass.job_id.and_then(|id| jobs.by_id(id)) else {
        return true;
    };
    let is_per_note = job
        .source
        .as_ref()
        .is_some_and(|source| source.kind == SourceKind::ForEach);
    !(waits_for_real_run(job, pass) || (is_per_note && pass.parked == Some(Parked::for_call())))
}

/// `dry-run` was ticked after the pass began, and must stop what is left of it too.
pub(super) fn waits_for_real_run(job: &Job, pass: &PassRecord) -> bool {
    job.dry_run && !pass.options.dry_run
}

impl<'a> Round<'a> {
    pub fn new(
        runner: &'a Runner,
        snapshot: &'a Snapshot,
        jobs: &'a Jobs,
    ) -> Result<Self, RunError> {
        let now = Timestamp::now();
        let records = runner.store.read(ledger::jobs)?;
        Ok(Self {
            runner,
            snapshot,
            jobs,
            now,
            records,
            scanner: Scanner::new(runner, snapshot, now),
        })
    }

    /// Does the work that the jobs which are about to be surveyed have in common.
    fn prepare(&mut self) {
        let jobs = self.jobs.valid.iter();
        let ready: Vec<_> = jobs
            .filter(|job| job.enabled && self.settles(job).is_none())
            .collect();
        self.scanner.prepare(
            ready
                .into_iter()
                .map(|job| (job, self.records.get(&job.id))),
        );
    }

    /// Takes note of edits to the job, and gives the pass that it has yet to follow.
    pub fn observe(&mut self, job: &Job) -> Result<Option<PassId>, RunError> {
        let leader = job.after.as_ref().and_then(|name| self.jobs.id_of(name));
        let outcomes = leader
            .filter(|_| job.enabled)
            .map(|leader| self.runner.passes.fruitful(leader, FOLLOWED_PASSES));
        let outcomes = outcomes.transpose()?.unwrap_or_default();
        let changed = self
            .snapshot
            .by_id(job.id)
            .map_or(self.now, |entry| entry.stat.changed);
        let record = self.records.entry(job.id).or_default();
        let mut state = record.state.clone();
        let afresh = state.observe(
            job,
            job.zone(&self.runner.config.timezone),
            leader,
            changed,
            self.now,
        );
        if afresh {
            state.followed = outcomes.clone();
        }
        state.followed.retain(|pass| outcomes.contains(pass));
        if state != record.state {
            self.runner
                .store
                .write(|db| ledger::save_state(db, job.id, &state))?;
            record.state = state;
        }
        Ok(outcomes
            .into_iter()
            .find(|pass| !record.state.followed.contains(pass)))
    }

    pub fn survey(&mut self, job: &Job, everything: bool) -> Result<Survey<'a>, RunError> {
        let upstream = self.observe(job)?;
        let record = self.records.entry(job.id).or_default();
        let store = &self.runner.store;
        if record.scope.is_some() && self.scanner.is_new(job, record) {
            record.state.reselects = true;
            // A question that is still open gives the number and price of other notes.
            let is_stale = self.runner.proposals.asks_about_backlog(job.id)?;
            store.write(|db| {
                if is_stale {
                    ledger::unask(db, job.id)?;
                }
                ledger::save_state(db, job.id, &record.state)
            })?;
        }
        let mut found = self.scanner.scan(job, record, everything)?;
        if record.state.reselects {
            let listed = store.read(|db| ledger::listed(db, job.id))?;
            if self
                .runner
                .narrow(job.id, |note| listed.contains_key(&note))?
            {
                record.state.reselects = false;
                store.write(|db| ledger::save_state(db, job.id, &record.state))?;
            }
        }
        let mut asking = false;
        if job.source.is_some() {
            backlog::take_answer(self.runner, job, &mut record.state, &mut found.notes)?;
            asking = backlog::is_asking(self.runner, job, self.jobs, &found.notes)?;
        }
        Ok(Survey {
            state: record.state.clone(),
            found,
            upstream,
            asking,
        })
    }

    pub fn facts<'s>(&'s self, job: &'s Job, survey: &'s Survey) -> Result<Facts<'s>, RunError> {
        let config = &self.runner.config;
        let retried = survey
            .state
            .pass
            .as_ref()
            .filter(|_| job.source.is_none() && survey.state.attempts > 0);
        let last = retried
            .map(|pass| self.runner.passes.get(pass))
            .transpose()?;
        Ok(Facts {
            job,
            state: &survey.state,
            notes: &survey.found.notes,
            upstream: survey.upstream.as_ref(),
            failed_at: last
                .filter(|pass| pass.status == Some(RunStatus::Failed))
                .and_then(|pass| pass.finished),
            asking: survey.asking,
            settle: config.settle,
            backlog: config.backlog,
            zone: job.zone(&config.timezone),
            now: self.now,
        })
    }

    /// Without a mandate, the job is only looked at.
    fn plan(
        &mut self,
        job: &Job,
        mandate: Option<&Mandate>,
        agenda: &mut Agenda,
        remarks: &mut Remarks,
    ) -> Result<(), RunError> {
        if !job.enabled {
            return self.observe(job).map(drop);
        }
        agenda.has_scheduled_jobs |= job.schedule.is_some();
        if let Some(settles) = self.settles(job) {
            agenda.wake = earliest(agenda.wake, Some(settles));
            return self.observe(job).map(drop);
        }
        let survey = self.survey(job, false)?;
        let facts = self.facts(job, &survey)?;
        remarks.add(&facts, &survey.found);
        let Some(mandate) = mandate else {
            return Ok(());
        };
        let mut state = survey.state.clone();
        let mut commit = Commit {
            runner: self.runner,
            job,
            state: &mut state,
            now: self.now,
        };
        let is_late = |cause: &Cause| matches!(cause, Cause::Slot { late: true, .. });
        let catching_up =
            mandate.catching_up || agenda.started.iter().any(|(.., cause)| is_late(cause));
        match next_step(&facts) {
            Step::Rest { until } => agenda.wake = earliest(agenda.wake, until),
            Step::Run {
                cause: Cause::Slot { .. },
                ..
            } if mandate.had_slot.contains(&job.id) => {}
            Step::Run { cause, .. } if is_late(&cause) && catching_up => {
                agenda.wake = earliest(agenda.wake, Some(later(self.now, RECHECK)));
            }
            Step::Run { cause, notes } => {
                commit.state.ticked_in_vain = false;
                let bulk = cause == Cause::Backlog;
                let options = PassOptions {
                    dry_run: job.dry_run,
                    bulk,
                    ..PassOptions::default()
                };
                let pass =
                    commit.run(&cause, &notes, self.input(job, &cause, &survey)?, options)?;
                self.runner
                    .gateway
                    .record_skipped(&job.name, facts.slots_skipped_before(&cause))?;
                tracing::info!(job = job.name, run = %pass, notes = notes.len(), ?cause, "starting");
                agenda.started.push((job.id, pass, cause));
            }
            Step::Ask { cause, notes } => {
                commit.ask(&cause, &notes)?;
                agenda.look_again = true;
            }
            Step::Dismiss(cause) => {
                commit.state.ticked_in_vain |= cause == Cause::Tick && !survey.asking;
                commit.dismiss(&cause)?;
                agenda.look_again = true;
            }
        }
        if commit.state.has_served_tick(job)
            && let Err(error) = commit.untick()
        {
            remarks.cannot_untick(job, &error);
        }
        Ok(())
    }

    /// A job that comes after another receives its result, also on a retry or a released backlog.
    fn input(&self, job: &Job, cause: &Cause, survey: &Survey) -> Result<Option<String>, RunError> {
        let pass = match cause {
            Cause::After(pass) => Some(pass),
            Cause::Retry | Cause::Backlog if job.after.is_some() => survey.state.followed.last(),
            _ => None,
        };
        Ok(pass
            .map(|pass| self.runner.passes.get(pass))
            .transpose()?
            .map(|pass| pass.answer))
    }

    fn settles(&self, job: &Job) -> Option<Timestamp> {
        let by_us = self
            .records
            .get(&job.id)
            .is_some_and(|record| record.state.is_as_we_left_it(job));
        self.note_settles(job.id).filter(|_| !by_us)
    }

    /// When the note will have lain still for `settle`, if it has not yet.
    fn note_settles(&self, note: NoteId) -> Option<Timestamp> {
        let settle = self.runner.config.settle;
        let settles = later(self.snapshot.by_id(note)?.stat.changed, settle);
        // A change time far ahead is from another machine's clock.
        let plausible = self.now < settles && settles <= later(self.now, settle * 2);
        plausible.then_some(settles)
    }

    fn list_open(&self, agenda: &mut Agenda) -> Result<(), RunError> {
        for job in &self.jobs.valid {
            agenda.versions.extend(
                self.snapshot
                    .by_id(job.id)
                    .map(|entry| (job.id, entry.owner_hash)),
            );
        }
        for pass in self.runner.passes.open()? {
            let Some(id) = pass.job_id else {
                continue;
            };
            match self.jobs.by_id(id) {
                Some(job)
                    if job.enabled
                        && self.settles(job).is_none()
                        && !waits_for_real_run(job, &pass) =>
                {
                    agenda.open.push((job.clone(), pass))
                }
                Some(_) => {}
                None if self.jobs.broken.iter().any(|job| job.id == id) => {}
                None => agenda.wake = earliest(agenda.wake, self.abandon_once_gone(id, &pass)?),
            }
        }
        Ok(())
    }

    /// Editors and sync tools remove a file for a moment as they replace it.
    fn abandon_once_gone(
        &self,
        job: NoteId,
        pass: &PassRecord,
    ) -> Result<Option<Timestamp>, RunError> {
        let mut state = self
            .records
            .get(&job)
            .map(|record| record.state.clone())
            .unwrap_or_default();
        if state.missing_since.is_none() {
            state.missing_since = Some(self.now);
            self.runner
                .store
                .write(|db| ledger::save_state(db, job, &state))?;
        }
        let certain = later(
            state.missing_since.unwrap_or(self.now),
            self.runner.config.settle,
        );
        let Some(_idle) = self
            .runner
            .try_lock_job(job)?
            .filter(|_| certain <= self.now)
        else {
            return Ok(Some(certain.max(later(self.now, RECHECK))));
        };
        self.runner
            .abandon(&pass.id, "Its job note was removed before this ran.")
            .map(|_| None)
    }
}
