//! Where one job stands. Looking writes nothing; [`Survey::record`] then stores what it found.

use super::backlog;
use super::candidates::{JobNotes, Relisting, Scanner};
use super::kickoff::failed_revision;
use super::round::Round;
use crate::due::tables::{self, JobRecord};
use crate::due::{Facts, JobState};
use crate::jobs::Job;
use crate::passes::PassId;
use crate::reports::RunStatus;
use crate::run::{RunError, turns};

/// How many of a job's latest passes another job can still follow.
const FOLLOWED_PASSES: usize = 100;

pub(super) struct Survey<'a> {
    pub job: &'a Job,
    pub state: JobState,
    pub found: JobNotes<'a>,
    /// A pass of the job that this one comes after, which it has yet to follow.
    pub upstream: Option<PassId>,
    /// Whether a backlog question waits for the owner.
    pub asking: bool,
    stored: JobRecord,
    relisting: Option<Relisting>,
}

impl<'a> Survey<'a> {
    /// Takes note of edits to the job and of the passes that it follows, but not of its notes.
    pub(super) fn of_job(round: &Round<'a>, job: &'a Job) -> Result<Self, RunError> {
        let runner = round.runner;
        let leader = job.after.as_ref().and_then(|name| round.jobs.id_of(name));
        let outcomes = match leader.filter(|_| job.enabled) {
            Some(leader) => runner.lineage.fruitful(leader, FOLLOWED_PASSES)?,
            None => Vec::new(),
        };
        let changed =
            (round.snapshot.by_id(job.id)).map_or(round.now, |entry| entry.stat.changed.time());
        let stored = round.record_of(job).cloned().unwrap_or_default();
        let mut state = stored.state.clone();
        if state.observe(
            job,
            job.zone(&runner.config.timezone),
            leader,
            changed,
            round.now,
        ) {
            state.followed = outcomes.clone();
        }
        state.followed.retain(|pass| outcomes.contains(pass));
        Ok(Self {
            job,
            upstream: outcomes
                .into_iter()
                .find(|pass| !state.followed.contains(pass)),
            state,
            found: JobNotes::default(),
            asking: false,
            stored,
            relisting: None,
        })
    }

    /// With `everything`, notes that the job has finished with are included.
    pub(super) fn with_notes(
        round: &Round<'a>,
        scanner: &mut Scanner<'a>,
        job: &'a Job,
        everything: bool,
    ) -> Result<Self, RunError> {
        let mut survey = Self::of_job(round, job)?;
        let reselects = survey.stored.scope.is_some() && scanner.is_new(job, &survey.stored);
        survey.state.reselects |= reselects;
        if job.source.is_none() && !job.dry_run {
            survey.adopt_failed_revision(round)?;
        }
        survey.asking =
            job.source.is_some() && round.runner.proposals.about_backlog(job.id)?.is_some();
        // A question that is still open gives the number and price of other notes.
        let forgets_question = reselects && survey.asking;
        (survey.found, survey.relisting) =
            scanner.scan(job, &survey.stored, everything, forgets_question)?;
        if !survey.found.is_unknown(job) {
            let JobNotes { notes, bases, .. } = &survey.found;
            survey.state.observe_notes(job, notes, bases, round.now);
        }
        Ok(survey)
    }

    /// The scheduler did not start that pass, but it is the one to try it again.
    fn adopt_failed_revision(&mut self, round: &Round) -> Result<(), RunError> {
        let Some((revising, _)) = failed_revision(round.runner, round.last_pass(self.job)?)? else {
            return Ok(());
        };
        let own = self
            .state
            .pass
            .as_ref()
            .map(|id| round.runner.passes.if_kept(id));
        let own = own.transpose()?.flatten();
        if own.is_none_or(|own| own.id != revising && own.finished.is_some()) {
            (self.state.pass, self.state.attempts) = (Some(revising), 1);
        }
        Ok(())
    }

    /// Stores what has changed, and acts on it: on an edit that narrows the job, and on the answer
    /// to its backlog question.
    pub(super) fn record(mut self, round: &Round) -> Result<Self, RunError> {
        let (runner, job) = (round.runner, self.job);
        if self.state != self.stored.state || self.relisting.is_some() {
            runner.store.write(|db| {
                tables::save_state(db, job.id, &self.state)?;
                self.relisting
                    .iter()
                    .try_for_each(|list| list.save(db, job.id))
            })?;
        }
        if !self.found.is_scanned {
            return Ok(self);
        }
        if self.state.reselects {
            let listed = runner.store.read(|db| tables::listed(db, job.id))?;
            if turns::narrow(runner, job.id, |note| listed.contains_key(&note))? {
                self.state.reselects = false;
                runner
                    .store
                    .write(|db| tables::save_state(db, job.id, &self.state))?;
            }
        }
        backlog::take_answer(runner, job, &mut self.state, &mut self.found.notes)?;
        self.asking =
            self.asking && backlog::is_asking(runner, job, round.jobs, &self.found.notes)?;
        Ok(self)
    }

    pub(super) fn facts<'s>(&'s self, round: &Round<'s>) -> Result<Facts<'s>, RunError> {
        let (job, config) = (self.job, &round.runner.config);
        let last = match &self.state.pass {
            Some(pass) if job.source.is_none() && self.state.attempts > 0 => {
                round.runner.passes.if_kept(pass)?
            }
            _ => None,
        };
        let failed = last.filter(|pass| pass.status == Some(RunStatus::Failed));
        let runs = failed.as_ref().map(|pass| round.runner.runs.of(&pass.id));
        let mut results = runs
            .transpose()?
            .into_iter()
            .flatten()
            .flat_map(|run| run.result);
        let would_recur = results.any(|result| result.would_recur);
        Ok(Facts {
            job,
            state: &self.state,
            notes: &self.found.notes,
            upstream: self.upstream.as_ref(),
            failed_at: failed
                .and_then(|pass| pass.finished)
                .filter(|_| !would_recur),
            asking: self.asking,
            settle: config.settle,
            backlog: config.backlog,
            zone: job.zone(&config.timezone),
            now: round.now,
        })
    }
}
