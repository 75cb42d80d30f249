//! Raises questions: about queued changes, about web and MCP calls, and about a backlog.

use super::sync_notes;
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::jobs::Job;
use crate::passes::{ChangeRecord, Parked, PassRecord, Proposal, Question, Stage, plan_of};
use crate::run::outcome::Outcomes;
use crate::run::{RunError, Runner};
use crate::tools::HeldCall;
use crate::vault::VaultPath;

/// As many as can be read on a phone before one tick.
const MAX_CHANGES: usize = 25;
const MAX_EXAMPLES: usize = 5;
/// A job with this many approval notes waits for the owner.
const MAX_PENDING: usize = 10;

pub(in crate::run) fn propose_queued(runner: &Outcomes, pass: &PassRecord) -> Result<(), RunError> {
    let mut queued = runner.changes.at(&pass.id, Stage::Queued)?;
    queued.retain(|record| record.proposal().is_none());
    for group in pack(&queued) {
        let intro = intro(runner, pass, &group)?;
        let proposal = Proposal {
            notice: group.iter().find_map(|record| record.remark.clone()),
            ..Proposal::new(
                Some(&pass.id),
                &pass.into(),
                Question::Changes { intro },
                runner.vault.now(),
            )
        };
        runner.proposals.raise(&proposal, &group)?;
    }
    Ok(())
}

/// Raises one question for the calls of a turn. The run waits in its transcript.
pub(in crate::run) fn ask_about_calls(
    runner: &Runner,
    pass: &PassRecord,
    run: usize,
    calls: Vec<HeldCall>,
) -> Result<Parked, RunError> {
    let runner = Outcomes::lock(runner)?;
    // Once there is room, the run comes to the same calls again without a request.
    if let Some(job) = pass.job_id
        && let Some(crowded) = crowded(&runner, job)?
    {
        return Ok(crowded);
    }
    let proposal = Proposal::new(
        Some(&pass.id),
        &pass.into(),
        Question::Call { run, calls },
        runner.vault.now(),
    );
    runner.proposals.raise(&proposal, &[])?;
    sync_notes(&runner).map(|()| Parked::for_call())
}

/// Asks whether to start on `notes`, unless that question is already pending.
pub fn ask_backlog(
    runner: &Runner,
    job: &Job,
    notes: &[VaultPath],
    estimate: Option<Money>,
) -> Result<(), RunError> {
    let runner = Outcomes::lock(runner)?;
    if runner.proposals.about_backlog(job.id)?.is_none() {
        let question = Question::Backlog {
            notes: notes.len(),
            estimate,
            examples: notes.iter().take(MAX_EXAMPLES).cloned().collect(),
        };
        runner.proposals.raise(
            &Proposal::new(None, &job.into(), question, runner.vault.now()),
            &[],
        )?;
    }
    sync_notes(&runner)
}

/// The wait for the owner, if the job has as many approval notes pending as it may.
pub(in crate::run) fn crowded(runner: &Runner, job: NoteId) -> Result<Option<Parked>, RunError> {
    let pending = runner.proposals.of_job(job)?.len();
    Ok((pending >= MAX_PENDING).then(|| Parked::for_approvals(MAX_PENDING)))
}

/// The answers that came with the changes. Of several, the first line of each is enough.
fn intro(runner: &Runner, pass: &PassRecord, group: &[ChangeRecord]) -> Result<String, RunError> {
    let mut answers = Vec::new();
    for same_run in group.chunk_by(|one, next| one.run == next.run) {
        let run = runner.runs.get(&pass.id, same_run[0].run)?;
        let answer = run
            .result
            .map(|result| result.answer)
            .filter(|answer| !answer.is_empty());
        answers.extend(answer.map(|answer| (run.work.subject, answer)));
    }
    if let [(_, only)] = answers.as_slice() {
        return Ok(only.clone());
    }
    let lines = answers.iter().map(|(subject, answer)| {
        let name = subject
            .single()
            .map(|note| format!("{}: ", note.path.stem()))
            .unwrap_or_default();
        format!("- {name}{:.200}", answer.lines().next().unwrap_or_default())
    });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}

/// Groups for one note each. A run's changes stay together unless there are too many, and those
/// that build on each other do so however many there are.
fn pack(queued: &[ChangeRecord]) -> Vec<Vec<ChangeRecord>> {
    let pieces = queued
        .chunk_by(|one, next| one.run == next.run)
        .flat_map(|run| {
            if run.len() <= MAX_CHANGES {
                return vec![run.to_vec()];
            }
            let records =
                |strand: Vec<usize>| strand.iter().map(|&index| run[index].clone()).collect();
            plan_of(run).strands().into_iter().map(records).collect()
        });
    let mut groups: Vec<Vec<ChangeRecord>> = Vec::new();
    for piece in pieces {
        match groups
            .last_mut()
            .filter(|group| group.len() + piece.len() <= MAX_CHANGES)
        {
            Some(group) => group.extend(piece),
            None => groups.push(piece),
        }
    }
    groups
}
