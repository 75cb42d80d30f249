//! Raises questions: about queued changes, about web and MCP calls, and about a backlog.

use std::collections::{HashMap, HashSet};

use super::sync_notes;
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::jobs::Job;
use crate::passes::{
    Awaited, ChangeRecord, Parked, PassId, PassRecord, Proposal, Question, RunRecord, plan_of,
    with_dependents,
};
use crate::policy::Reason;
use crate::reports::{ChangeCard, ProposedChange, ProposedChanges, Scrutiny};
use crate::run::outcome::Outcomes;
use crate::run::{RunError, Runner};
use crate::tools::HeldCall;
use crate::vault::VaultPath;

const MAX_EXAMPLES: usize = 5;
/// A job with this many approval notes waits for the owner.
const MAX_PENDING: usize = 10;
const UNREAD_COMMENT: &str =
    "This job asks no model, so nothing has read your comment. Skip a change, or edit the job.";

/// Asks about all that the pass has queued, in one note.
pub(in crate::run) fn propose_queued(runner: &Outcomes, pass: &PassRecord) -> Result<(), RunError> {
    if !is_time_to_ask(runner, pass)? {
        return Ok(());
    }
    let queued = runner.changes.unproposed(&pass.id)?;
    if queued.is_empty() {
        return Ok(());
    }
    let (intro, proposed) = proposed_changes(runner, &pass.id, &queued, |_| false)?;
    let question = Question::Changes {
        intro,
        deferred: with_dependents(&queued, &proposed.overflow()),
    };
    let proposal = Proposal {
        notice: (queued.iter().find_map(|record| record.remark.clone()))
            .or(is_comment_unread(runner, pass, &queued)?.then(|| UNREAD_COMMENT.to_owned())),
        ..Proposal::new(Some(&pass.id), &pass.into(), question, runner.vault.now())
    };
    Ok(runner.proposals.raise(&proposal, &queued)?)
}

/// Whether the pass answers a Revise with a template alone. `fill` reads comments without a model.
fn is_comment_unread(
    runner: &Runner,
    pass: &PassRecord,
    queued: &[ChangeRecord],
) -> Result<bool, RunError> {
    let is_deaf = |run: &RunRecord| {
        run.work.revision.is_some() && run.result.as_ref().is_some_and(|it| it.model.is_none())
    };
    let mut changes = queued.iter().filter_map(ChangeRecord::change);
    Ok(changes.all(|it| it.filled.is_none()) && runner.runs.of(&pass.id)?.iter().all(is_deaf))
}

/// Once its runs have ended. One that is held up asks about what it has, unless it is asking already.
fn is_time_to_ask(runner: &Runner, pass: &PassRecord) -> Result<bool, RunError> {
    if !runner.runs.any_drafting(&pass.id)? {
        return Ok(true);
    }
    let is_held_up = pass.parked().is_some_and(|it| it.awaited != Awaited::Turn);
    let asking = runner.proposals.of_pass(&pass.id)?;
    Ok(is_held_up && asking.iter().all(|it| it.asking_run().is_some()))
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
pub(crate) fn ask_backlog(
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

/// The changes as their note sees them, and the reason for all of them if there is only one.
pub(super) fn proposed_changes(
    runner: &Runner,
    pass: &PassId,
    records: &[ChangeRecord],
    is_deferred: impl Fn(usize) -> bool,
) -> Result<(String, ProposedChanges), RunError> {
    let runs = runner.runs.of(pass)?.into_iter();
    let mut answers: HashMap<_, _> = runs
        .filter_map(|run| Some((run.number, run.result?.answer)))
        .collect();
    let can_be_spared =
        !(records.iter()).any(|record| is_by_level(record) && record.card.rule.is_none());
    let mut changes: Vec<ProposedChange> = Vec::new();
    for same_run in records.chunk_by(|one, next| one.run == next.run) {
        let mut why = (answers.remove(&same_run[0].run)).filter(|it| !is_in_diffs(it, same_run));
        for record in same_run {
            let is_warned = record
                .change()
                .is_some_and(|it| it.verdict.reason.is_warning());
            changes.push(ProposedChange {
                card: shown_card(record, can_be_spared),
                why: why.take().unwrap_or_default(),
                scrutiny: match is_warned {
                    _ if is_deferred(changes.len()) => Scrutiny::Deferred,
                    true => Scrutiny::Warned,
                    false => Scrutiny::Routine,
                },
            });
        }
    }
    let runs = records.chunk_by(|one, next| one.run == next.run).count();
    let whys: Vec<_> = changes
        .iter()
        .map(|it| &it.why)
        .filter(|why| !why.is_empty())
        .collect();
    let mut intro = String::new();
    if whys.len() == runs && whys.iter().all(|why| *why == whys[0]) {
        intro = whys.first().map(|why| why.to_string()).unwrap_or_default();
        changes.iter_mut().for_each(|change| change.why.clear());
    }
    let notes = plan_of(records).notes_changed();
    Ok((intro, ProposedChanges { changes, notes }))
}

fn is_by_level(record: &ChangeRecord) -> bool {
    (record.change()).is_some_and(|it| matches!(it.verdict.reason, Reason::Level(_)))
}

/// Without a reason that is no cause for care, unless it comes with a rule that would end the asking.
fn shown_card(record: &ChangeRecord, can_be_spared: bool) -> ChangeCard {
    let follows = (record.change()).is_some_and(|it| it.verdict.reason == Reason::BuildsOnQueued);
    let mut card = record.card.clone();
    if follows || (is_by_level(record) && !can_be_spared) {
        (card.reason, card.rule) = (None, None);
    }
    card
}

/// An answer that goes to `output` is the change itself, and no reason for it.
fn is_in_diffs(answer: &str, records: &[ChangeRecord]) -> bool {
    fn words(line: &str) -> &str {
        line.trim_start_matches('#').trim()
    }
    let lines = records.iter().flat_map(|record| record.card.diff.lines());
    let shown: HashSet<_> = lines
        .filter_map(|line| line.strip_prefix(['+', ' ']))
        .map(words)
        .collect();
    (answer.lines().map(words)).all(|line| line.is_empty() || shown.contains(line))
}
