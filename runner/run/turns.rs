//! How passes make way: for another on the same note, and for an edit to their job.

use std::collections::HashSet;

use super::outcome::end_run;
use super::{RunError, Runner};
use crate::catalog::NoteId;
use crate::passes::{Ending, PassId, Proposal, RunRecord, RunResult};
use crate::store::Lock;

/// `None` while some process drives a pass of the job.
pub(crate) fn try_lock_job(runner: &Runner, job: NoteId) -> Result<Option<Lock>, RunError> {
    Ok(runner.store.try_lock(&format!("job-{job}"))?)
}

/// The notes that the pass may change one by one. A gather run mostly reads.
pub(crate) fn notes_of(runner: &Runner, pass: &PassId) -> Result<HashSet<NoteId>, RunError> {
    let runs = runner.runs.of(pass)?;
    Ok(runs
        .iter()
        .filter_map(|run| Some(run.work.subject.single()?.id))
        .collect())
}

/// The job's lock, unless some process drives this job, or another on one of the pass's notes.
pub(super) fn take(runner: &Runner, job: NoteId, pass: &PassId) -> Result<Option<Lock>, RunError> {
    // Looking and locking are one step, or two passes could each find the other idle.
    let _gate = runner.store.lock("turns")?;
    let mut others = runner.passes.unfinished()?;
    others.retain(|other| other.job_id != Some(job));
    let notes = if others.is_empty() {
        HashSet::new()
    } else {
        notes_of(runner, pass)?
    };
    for other in others.iter().filter(|_| !notes.is_empty()) {
        if let Some(job) = other.job_id
            && !notes_of(runner, &other.id)?.is_disjoint(&notes)
            && try_lock_job(runner, job)?.is_none()
        {
            return Ok(None);
        }
    }
    try_lock_job(runner, job)
}

/// The unended runs but those that wait for the owner's answer about a call, and whether any does.
pub(super) fn runs_to_drive(
    runner: &Runner,
    pass: &PassId,
) -> Result<(Vec<RunRecord>, bool), RunError> {
    let proposals = runner.proposals.of_pass(pass)?;
    let asking: Vec<_> = proposals.iter().filter_map(Proposal::asking_run).collect();
    let mut runs = runner.runs.unended(pass)?;
    runs.retain(|run| !asking.contains(&run.number));
    Ok((runs, !asking.is_empty()))
}

/// Ends the job's remaining runs on notes that it no longer selects, and forgets that it took
/// them up. False, with nothing done, while the job is being driven.
pub(crate) fn narrow(
    runner: &Runner,
    job: NoteId,
    selects: impl Fn(NoteId) -> bool,
) -> Result<bool, RunError> {
    let Some(_idle) = try_lock_job(runner, job)? else {
        return Ok(false);
    };
    let unfinished = runner.passes.unfinished()?;
    for pass in unfinished.iter().filter(|pass| pass.job_id == Some(job)) {
        let (mut runs, _) = runs_to_drive(runner, &pass.id)?;
        runs.retain(|run| (run.work.subject.single()).is_some_and(|note| !selects(note.id)));
        if runs.is_empty() {
            continue;
        }
        let notice = "The job was edited, and the notes that it no longer selects were left out.";
        runner.runs.disown(&pass.id, &runs, notice)?;
        for run in runs {
            end_run(
                runner,
                &pass.id,
                run.number,
                RunResult::ended(Ending::Moot).into(),
            )?;
        }
    }
    Ok(true)
}
