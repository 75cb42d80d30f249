//! The steps from a run's draft to its outcome. Each may be taken again.

mod apply;
mod deliver;
mod enter;
mod run_log;
mod run_note;
mod undo;

pub(super) use apply::apply_changes;
pub(crate) use deliver::give_up_answers;
pub(super) use deliver::{deliver_waiting, give_up_before};
pub(super) use enter::enter_drafts;
pub(super) use run_note::follow_run_notes;
pub(crate) use undo::undo;
pub(super) use undo::{finish_interrupted_undos, read_undo_ticks};

use std::ops::Deref;

use jiff::Timestamp;

use super::presence::Permit;
use super::{RunError, Runner, approvals, turns};
use crate::changes::audit;
use crate::jobs::Jobs;
use crate::passes::{Ending, PassId, PassRecord, PassState, RunResult, Yield};
use crate::store::Lock;
use crate::vault::{earliest, later};

const LOCK: &str = "outcomes";

/// The runner, with the lock under which changes, proposals and run notes move on, so that each
/// step is taken once.
pub(super) struct Outcomes<'a> {
    runner: &'a Runner,
    _lock: Lock,
}

impl<'a> Outcomes<'a> {
    pub(super) fn lock(runner: &'a Runner) -> Result<Self, RunError> {
        let _lock = runner.store.lock(LOCK)?;
        Ok(Self { runner, _lock })
    }

    pub(super) fn try_lock(runner: &'a Runner) -> Result<Option<Self>, RunError> {
        Ok(runner
            .store
            .try_lock(LOCK)?
            .map(|_lock| Self { runner, _lock }))
    }
}

impl Deref for Outcomes<'_> {
    type Target = Runner;

    fn deref(&self) -> &Runner {
        self.runner
    }
}

/// Takes every step that the pass is ready for, and reports in its run note. Returns when to try
/// again what it had to put off. The drafts of an unfinished pass are left to whoever drives it.
pub(super) fn advance(
    runner: &Outcomes,
    id: &PassId,
    permit: &Permit,
) -> Result<Option<Timestamp>, RunError> {
    let pass = runner.passes.get(id)?;
    if pass.finished.is_some() {
        enter_drafts(runner, &pass)?;
    }
    let retry = carry_out(runner, &pass, permit)?;
    if pass.state == PassState::Running || runner.passes.is_unreported(id)? {
        run_note::report(runner, &pass)?;
        if let Err(error) = run_log::fold_older_notes(runner) {
            tracing::warn!(%error, "older run notes stay as they are");
        }
    }
    Ok(retry)
}

fn carry_out(
    runner: &Outcomes,
    pass: &PassRecord,
    permit: &Permit,
) -> Result<Option<Timestamp>, RunError> {
    undo::carry_out(runner, pass)?;
    let retry = apply::apply_changes(runner, pass, permit)?;
    approvals::propose_queued(runner, pass)?;
    approvals::sync_notes(runner)?;
    Ok(retry)
}

pub(super) fn end_run(
    runner: &Runner,
    pass: &PassId,
    number: usize,
    mut left: Yield,
) -> Result<(), RunError> {
    let run = pass.run(number);
    runner.gateway.withdraw_from_batch(&run)?;
    let spent = runner.gateway.spent_by_run(&run)?;
    // A backtest pays for each of its notes under a name of its own, and brings the sum.
    left.result.cost = left.result.cost.max(spent.cost);
    left.result.estimated = spent.estimated;
    runner.runs.end(pass, number, &left)?;
    runner.calls.forget(&run)?;
    Ok(runner.transcripts.forget(&run)?)
}

/// Ends the runs that are left, and drops what the pass has drafted. The caller holds its job's lock.
fn stop_runs(runner: &Outcomes, pass: &PassRecord, ending: &Ending) -> Result<(), RunError> {
    for run in runner.runs.of(&pass.id)? {
        if run.result.is_none() || run.has_draft {
            end_run(
                runner,
                &pass.id,
                run.number,
                RunResult::ended(ending.clone()).into(),
            )?;
        }
    }
    runner.proposals.withdraw_calls(&pass.id)?;
    runner.passes.resume(&pass.id)?;
    enter_drafts(runner, pass)
}

/// Ends the unfinished passes whose job is gone. Returns when to look again at those whose job is away.
pub(crate) fn abandon_orphans(runner: &Runner, jobs: &Jobs) -> Result<Option<Timestamp>, RunError> {
    let mut again = None;
    for pass in runner.passes.unfinished()? {
        match (Permit::of(runner, &pass, jobs)?, pass.job_id) {
            (Permit::Unknown(until), _) => again = earliest(again, until),
            (Permit::JobGone, Some(job)) => {
                let Some(_idle) = turns::try_lock_job(runner, job)? else {
                    again = earliest(again, Some(later(runner.vault.now(), apply::BUSY_PAUSE)));
                    continue;
                };
                let runner = Outcomes::lock(runner)?;
                let removed =
                    Ending::Failed("Its job note was removed before this ran.".to_owned());
                stop_runs(&runner, &pass, &removed)?;
                advance(&runner, &pass.id, &Permit::JobGone)?;
            }
            _ => {}
        }
    }
    Ok(again)
}

/// Enters in the audit log what was decided about changes, each with the number of its run.
fn log_decisions(
    runner: &Outcomes,
    pass: &PassRecord,
    decisions: Vec<(usize, audit::Decided)>,
) -> Result<(), RunError> {
    let by_run = (decisions.iter()).map(|(run, decided)| (pass.id.run(*run), decided));
    let now = runner.vault.now();
    Ok(audit::record_all(
        &runner.store,
        &pass.job,
        by_run.collect(),
        now,
    )?)
}
