//! Takes a pass as far as it can go now.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::execute::{Progress, Run, interrupted};
use super::passes::runs;
use super::{Ending, Parked, PassId, PassRecord, RunError, RunRecord, RunResult, Runner};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::jobs::Job;
use crate::policy::Policy;
use crate::store::Lock;

/// A released backlog is applied or queued after this many runs, so that it shows progress.
const BULK_WAVE: usize = 25;
/// A job with this many approval notes waits for the owner.
const MAX_PENDING: usize = 10;
const LOCK_POLL: Duration = Duration::from_millis(100);

/// How far a pass may go.
pub struct Drive {
    /// Cancelled to park this pass alone.
    pub stop: CancellationToken,
    /// No wave starts once only this much of the day's budget is left.
    pub leave: Money,
}

impl Runner {
    /// Runs what is left of a pass, applies or queues its changes, and writes its run note.
    /// Waits for any other pass of the job, or on one of its notes, to stop first. Writes nothing
    /// if the pass must still wait.
    pub async fn drive(self: &Arc<Self>, job: &Job, id: &PassId) -> Result<PassRecord, RunError> {
        self.drive_with(
            job,
            id,
            Drive {
                stop: self.stop.clone(),
                leave: Money::ZERO,
            },
        )
        .await
    }

    pub async fn drive_with(
        self: &Arc<Self>,
        job: &Job,
        id: &PassId,
        drive: Drive,
    ) -> Result<PassRecord, RunError> {
        let lock = self.wait_for_turn(job, id, &drive.stop).await?;
        let pass = self.passes.get(id)?;
        if lock.is_none() || pass.finished.is_some() {
            return Ok(pass);
        }
        if pass.parked.is_some() && pass.parked == self.waits_for_owner(job.id)? {
            return Ok(pass);
        }
        let (runs, mut parked) = self.runs_to_drive(id)?;
        if runs.is_empty() && parked.is_some() && parked == pass.parked {
            return Ok(pass);
        }
        let (job, policy, pass) = (Arc::new(job.clone()), self.policy(job), Arc::new(pass));

        for wave in runs.chunks(if pass.options.bulk {
            BULK_WAVE
        } else {
            usize::MAX
        }) {
            if let Some(held) = self
                .waits_for_owner(job.id)?
                .or(self.waits_for_tomorrow(drive.leave)?)
            {
                parked = Some(held);
                break;
            }
            let waiting = self
                .run_wave(&job, &policy, &pass, wave, &drive.stop)
                .await?;
            if waiting == Some(Parked::for_call()) {
                parked = parked.or(waiting);
            } else if let Some(waiting) = waiting {
                // The later waves join the same batch, or each would wait for one of its own.
                let goes_on = job.batch && !waiting.trouble;
                parked = Some(waiting);
                if goes_on {
                    continue;
                }
                break;
            }
            let (pass, policy) = (pass.clone(), policy.clone());
            self.blocking(move |runner| {
                runner.carry_out(&runner.outcome_lock()?, &pass, Some(&policy))
            })
            .await?;
        }
        if let Err(error) = self.gateway.advance_batches().await {
            tracing::warn!(%error, "batches could not be sent or fetched");
        }
        self.blocking(move |runner| {
            let lock = runner.outcome_lock()?;
            // The owner may have answered while the other runs went on.
            if parked == Some(Parked::for_call()) && !runner.runs_to_drive(&pass.id)?.0.is_empty() {
                parked = Some(interrupted());
            }
            runner.passes.set_parked(&pass.id, parked.as_ref())?;
            let pass = runner.advance(&lock, &pass.id, Some(&policy))?;
            runner.reports.update_costs(&runner.gateway)?;
            Ok(pass)
        })
        .await
    }

    /// Ends a pass that cannot go on, such as one whose job is gone. What it drafted is dropped.
    pub fn abandon(&self, id: &PassId, why: &str) -> Result<PassRecord, RunError> {
        let lock = self.outcome_lock()?;
        let drafted = self
            .passes
            .drafts(id)?
            .into_iter()
            .map(|(number, _)| number);
        for number in self
            .passes
            .unended_runs(id)?
            .iter()
            .map(|run| run.number)
            .chain(drafted)
        {
            self.end_run(
                id,
                number,
                RunResult::ended(Ending::Failed(why.to_owned())).into(),
            )?;
        }
        self.withdraw_calls(id)?;
        self.passes.set_parked(id, None)?;
        self.advance(&lock, id, None)
    }

    /// `None` while some process drives a pass of the job.
    pub fn try_lock_job(&self, job: NoteId) -> Result<Option<Lock>, RunError> {
        Ok(self.store.try_lock(&format!("job-{job}"))?)
    }

    /// The unended runs but those that wait for the owner, and the wait if any does.
    fn runs_to_drive(&self, pass: &PassId) -> Result<(Vec<RunRecord>, Option<Parked>), RunError> {
        let (mut runs, asking) = (self.passes.unended_runs(pass)?, self.runs_asking(pass)?);
        runs.retain(|run| !asking.contains(&run.number));
        Ok((runs, (!asking.is_empty()).then(Parked::for_call)))
    }

    fn waits_for_tomorrow(&self, leave: Money) -> Result<Option<Parked>, RunError> {
        if leave.is_zero() {
            return Ok(None);
        }
        let day = self.gateway.budget_left(Timestamp::now())?.day;
        Ok((day.left <= leave).then(|| Parked {
            until: Some(day.resets),
            why: "The backlog goes on tomorrow. The rest of today's budget is kept for scheduled jobs.".to_owned(),
            trouble: false, at_cap: false,
        }))
    }

    /// `None` if the pass was told to stop while it waited.
    async fn wait_for_turn(
        self: &Arc<Self>,
        job: &Job,
        pass: &PassId,
        stop: &CancellationToken,
    ) -> Result<Option<Lock>, RunError> {
        let mut has_waited = false;
        while !stop.is_cancelled() {
            let (id, pass) = (job.id, pass.clone());
            if let Some(lock) = self
                .blocking(move |runner| runner.take_turn(id, &pass))
                .await?
            {
                if has_waited {
                    // The other pass may have moved or changed the notes.
                    self.blocking(|runner| Ok(runner.catalog.refresh()?))
                        .await?;
                }
                return Ok(Some(lock));
            }
            if !std::mem::replace(&mut has_waited, true) {
                tracing::warn!(
                    job = job.name,
                    "waiting for another pass of this job, or on the same note"
                );
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(None)
    }

    pub(super) fn waits_for_owner(&self, job: NoteId) -> Result<Option<Parked>, RunError> {
        Ok((self.proposals.pending_count(job)? >= MAX_PENDING).then(|| Parked {
            until: None,
            why: format!("This job has {MAX_PENDING} approval notes pending. It goes on when you decide one."),
            trouble: false, at_cap: false,
        }))
    }

    /// Returns the soonest reason to come back, if any run parked.
    async fn run_wave(
        self: &Arc<Self>,
        job: &Arc<Job>,
        policy: &Arc<Policy>,
        pass: &Arc<PassRecord>,
        wave: &[RunRecord],
        stop: &CancellationToken,
    ) -> Result<Option<Parked>, RunError> {
        let runs: Vec<Run> = (wave.iter())
            .map(|record| Run {
                runner: self.clone(),
                job: job.clone(),
                policy: policy.clone(),
                pass: pass.clone(),
                number: record.number,
                work: record.work.clone(),
                stop: stop.clone(),
            })
            .collect();
        // Few wait for a slot at a time, so that another job's runs get their turn between ours.
        let ends: Vec<_> = stream::iter(runs)
            .map(|run| self.run_in_slot(run))
            .buffer_unordered(self.config.concurrency)
            .collect()
            .await;
        let parked = ends
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(parked
            .into_iter()
            .min_by_key(|parked| parked.until.unwrap_or(Timestamp::MAX)))
    }

    async fn run_in_slot(&self, run: Run) -> Result<Option<Parked>, RunError> {
        let _slot = self.slots.acquire().await;
        let (pass, number) = (run.pass.clone(), run.number);
        let left = match tokio::spawn(run.execute()).await {
            Ok(progress) => match progress? {
                Progress::Parked(parked) => return Ok(Some(parked)),
                Progress::Ended(left) => *left,
            },
            // Recorded as a failure, or the same run would crash again at every start.
            Err(crash) => {
                RunResult::ended(Ending::Failed(RunError::from(crash).to_string())).into()
            }
        };
        if let Some(problem) = left.result.ending.problem() {
            tracing::warn!(job = pass.job, run = pass.id.run(number), "{problem}");
        }
        self.end_run(&pass.id, number, left)?;
        Ok(None)
    }

    pub(super) fn end_run(
        &self,
        pass: &PassId,
        number: usize,
        mut left: runs::Yield,
    ) -> Result<(), RunError> {
        let run = pass.run(number);
        self.gateway.withdraw_from_batch(&run)?;
        let spent = self.gateway.spent_by_run(&run)?;
        (left.result.cost, left.result.estimated) = (spent.cost, spent.estimated);
        self.store.write(|db| runs::end(db, pass, number, &left))?;
        self.calls.forget(&run)?;
        Ok(self.transcripts.forget(&run)?)
    }
}
