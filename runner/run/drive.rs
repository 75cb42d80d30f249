//! Takes a pass as far as it can go now.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::approvals::crowded;
use super::crashes::CrashMark;
use super::execute::{Progress, Run};
use super::outcome::{self, Outcomes, end_run};
use super::presence::Permit;
use super::{RunError, Runner, turns};
use crate::agent::RULES_CHANGED;
use crate::gateway::Money;
use crate::jobs::Job;
use crate::passes::{Awaited, Ending, Parked, PassId, PassRecord, RunRecord, RunResult};
use crate::policy::Policy;
use crate::store::Lock;

/// What a released backlog may do unasked is applied after this many runs, so that it shows progress.
const BACKLOG_WAVE: usize = 25;
const LOCK_POLL: Duration = Duration::from_millis(100);

/// One attempt at what is left of a pass.
#[derive(Clone)]
pub(crate) struct Drive {
    runner: Arc<Runner>,
    job: Arc<Job>,
    policy: Arc<Policy>,
    pass: PassId,
    /// Cancelled to park this pass alone.
    pub stop: CancellationToken,
    /// Cancelled too, if the answers on their way are not worth waiting for.
    pub haste: CancellationToken,
    /// Cancelled too, if the owner has edited the job or paused, so that nothing more may be applied.
    pub revoked: CancellationToken,
    /// No wave starts once only this much of the day's budget is left.
    pub leave: Money,
}

impl Drive {
    pub(crate) fn new(runner: &Arc<Runner>, job: &Job, pass: &PassId) -> Self {
        Self {
            runner: runner.clone(),
            job: Arc::new(job.clone()),
            policy: runner.policy(job),
            pass: pass.clone(),
            stop: runner.stop.child_token(),
            haste: runner.shutdown.child_token(),
            revoked: CancellationToken::new(),
            leave: Money::ZERO,
        }
    }

    /// Runs what is left of the pass, applies or queues its changes, and writes its run note.
    /// Waits for any other pass of the job, or on one of its notes, to stop first. Writes nothing
    /// if the pass must still wait.
    pub(crate) async fn run(mut self) -> Result<PassRecord, RunError> {
        let turn = self.wait_for_turn().await?;
        let pass = Arc::new(
            self.blocking(|drive| Ok(drive.runner.passes.get(&drive.pass)?))
                .await?,
        );
        self.policy = self.runner.policy_in(&self.job, &pass);
        let begun = match turn {
            Some(_) => {
                let pass = pass.clone();
                self.blocking(move |drive| drive.begin(&pass)).await?
            }
            None => None,
        };
        let Some((runs, is_asking)) = begun else {
            return Ok(Arc::unwrap_or_clone(pass));
        };
        let parked = self.run_waves(&pass, &runs).await?;
        if let Err(error) = self.runner.gateway.advance_batches().await {
            tracing::warn!(%error, "batches could not be sent or fetched");
        }
        let parked = parked.or_else(|| is_asking.then(Parked::for_call));
        self.blocking(move |drive| drive.finish(parked)).await
    }

    /// The runs to take and whether another waits for the owner, unless the pass cannot go on.
    fn begin(&self, pass: &PassRecord) -> Result<Option<(Vec<RunRecord>, bool)>, RunError> {
        let (runs, is_asking) = turns::runs_to_drive(&self.runner, &pass.id)?;
        if pass.finished.is_some()
            || (pass.awaits(Awaited::Approvals) && crowded(&self.runner, self.job.id)?.is_some())
            || (pass.awaits(Awaited::Call) && is_asking && runs.is_empty())
        {
            return Ok(None);
        }
        Ok(Some((runs, is_asking)))
    }

    async fn run_waves(
        &self,
        pass: &Arc<PassRecord>,
        runs: &[RunRecord],
    ) -> Result<Option<Parked>, RunError> {
        let mut parked = None;
        let size = if pass.options.backlog {
            BACKLOG_WAVE
        } else {
            usize::MAX
        };
        for wave in runs.chunks(size) {
            if let Some(held) = self.blocking(Self::holds_back_wave).await? {
                return Ok(Some(held));
            }
            match self.run_wave(pass, wave).await? {
                // The later waves join the same batch, or each would wait for one of its own.
                Some(waiting) if waiting.awaited == Awaited::Batch => {
                    parked = Some(waiting);
                    continue;
                }
                Some(waiting) if waiting.awaited != Awaited::Call => return Ok(Some(waiting)),
                asking => parked = parked.or(asking),
            }
            let pass = pass.clone();
            self.blocking(move |drive| {
                let outcomes = Outcomes::lock(&drive.runner)?;
                if drive.lapsed().is_some() {
                    return Ok(None);
                }
                outcome::enter_drafts(&outcomes, &pass)?;
                outcome::apply_changes(&outcomes, &pass, &drive.permit())
            })
            .await?;
        }
        Ok(parked)
    }

    fn finish(&self, parked: Option<Parked>) -> Result<PassRecord, RunError> {
        let runner = Outcomes::lock(&self.runner)?;
        let lapsed = self.lapsed();
        let permit = (lapsed.as_ref()).map_or_else(|| self.permit(), |_| Permit::Unknown(None));
        // The owner may have answered while the other runs went on.
        let is_answered = |parked: &Parked| {
            Ok::<_, RunError>(
                parked.awaited == Awaited::Call
                    && !turns::runs_to_drive(&runner, &self.pass)?.0.is_empty(),
            )
        };
        match parked.or(lapsed.clone()) {
            Some(parked) if is_answered(&parked)? => runner
                .passes
                .park(&self.pass, &Parked::interrupted(runner.vault.now()))?,
            Some(parked) => runner.passes.park(&self.pass, &parked)?,
            None => runner.passes.resume(&self.pass)?,
        }
        if lapsed.is_none() {
            outcome::enter_drafts(&runner, &runner.passes.get(&self.pass)?)?;
        }
        outcome::advance(&runner, &self.pass, &permit)?;
        runner.reports.update_costs(&runner.gateway)?;
        Ok(runner.passes.get(&self.pass)?)
    }

    /// Set once the permission that this began under may no longer hold. What its runs have drafted
    /// then waits to be judged by the next.
    fn lapsed(&self) -> Option<Parked> {
        let now = self.runner.vault.now();
        match self.runner.vigil.rules_hold() {
            true => (self.revoked.is_cancelled()).then(|| Parked::interrupted(now)),
            false => Some(Parked::until(Awaited::Turn, now, RULES_CHANGED)),
        }
    }

    fn holds_back_wave(&self) -> Result<Option<Parked>, RunError> {
        let crowded = crowded(&self.runner, self.job.id)?;
        if crowded.is_some() || self.leave.is_zero() {
            return Ok(crowded);
        }
        let day = self
            .runner
            .gateway
            .budget_left(self.runner.vault.now())?
            .day;
        let why =
            "The backlog goes on tomorrow. The rest of today's budget is kept for scheduled jobs.";
        Ok((day.left <= self.leave).then(|| Parked::until(Awaited::Tomorrow, day.resets, why)))
    }

    /// `None` if the pass was told to stop while it waited.
    async fn wait_for_turn(&self) -> Result<Option<Lock>, RunError> {
        let mut has_waited = false;
        while !self.stop.is_cancelled() {
            let turn = self.blocking(|drive| turns::take(&drive.runner, drive.job.id, &drive.pass));
            if let Some(lock) = turn.await? {
                // The other pass may have moved or changed the notes, and an event may be lost.
                if has_waited || self.runner.catalog.rests_on_events() {
                    self.blocking(|drive| Ok(drive.runner.catalog.refresh()?))
                        .await?;
                }
                return Ok(Some(lock));
            }
            if !std::mem::replace(&mut has_waited, true) {
                tracing::warn!(
                    job = self.job.name,
                    "waiting for another pass of this job, or on the same note"
                );
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(None)
    }

    /// Returns the soonest reason to come back, if any run parked.
    async fn run_wave(
        &self,
        pass: &Arc<PassRecord>,
        wave: &[RunRecord],
    ) -> Result<Option<Parked>, RunError> {
        let run = |record: &RunRecord| Run {
            runner: self.runner.clone(),
            job: self.job.clone(),
            policy: self.policy.clone(),
            pass: pass.clone(),
            number: record.number,
            work: record.work.clone(),
            stop: self.stop.clone(),
            haste: self.haste.clone(),
        };
        let runs: Vec<Run> = wave.iter().map(run).collect();
        let most = self.runner.config.concurrency;
        // Few wait for a permit at a time, so that another job's runs get their turn between ours.
        let ends: Vec<_> = stream::iter(runs)
            .map(|run| self.run_one(run))
            .buffer_unordered(self.job.concurrency.map_or(most, |own| own.min(most)))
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

    async fn run_one(&self, run: Run) -> Result<Option<Parked>, RunError> {
        let name = self.pass.run(run.number);
        let mark = (self.blocking(move |drive| Ok(CrashMark::of(&drive.runner, &name)?))).await?;
        let places = match mark.must_run_alone() {
            true => self.runner.config.concurrency as u32,
            false => 1,
        };
        let _permit = self.runner.in_flight.acquire_many(places).await;
        if let Some(lapsed) = self.lapsed() {
            return Ok(Some(lapsed));
        }
        let number = run.number;
        let ended = match mark.verdict() {
            Some(cause) => {
                let result = RunResult {
                    would_recur: true,
                    ..RunResult::ended(Ending::Failed(cause))
                };
                Ok(Ok(Progress::Ended(Box::new(result.into()))))
            }
            None => {
                mark.set();
                tokio::spawn(run.execute()).await
            }
        };
        mark.clear();
        let left = match ended {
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
            tracing::warn!(
                job = self.job.name,
                run = self.pass.run(number),
                "{problem}"
            );
        }
        self.blocking(move |drive| end_run(&drive.runner, &drive.pass, number, left))
            .await?;
        Ok(None)
    }

    fn permit(&self) -> Permit {
        Permit::Policy(self.policy.clone())
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, RunError> + Send + 'static,
    ) -> Result<T, RunError> {
        let drive = self.clone();
        self.runner.blocking(move |_| work(&drive)).await
    }
}
