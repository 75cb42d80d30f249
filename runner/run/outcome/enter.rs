//! Splits the drafts of a pass into what is allowed and what is queued.

use super::Outcomes;
use crate::catalog::Snapshot;
use crate::changes::{Change, Plan};
use crate::passes::{Ending, PassRecord, RunRecord, SplitDraft};
use crate::policy::{Decision, Reason};
use crate::run::RunError;
use crate::run::presence::Permit;

pub(in crate::run) fn enter_drafts(runner: &Outcomes, pass: &PassRecord) -> Result<(), RunError> {
    let snapshot = runner.catalog.snapshot();
    let mut drafts = Vec::new();
    for (number, plan) in runner.runs.drafts(&pass.id)? {
        let run = runner.runs.get(&pass.id, number)?;
        let output = plan.changes.last().cloned();
        let plan = without_repeats(runner, pass, &run, plan, &snapshot)?;
        if let Some(place) = run
            .result
            .as_ref()
            .and_then(|result| result.replaces.as_ref())
            && let Some(output) = output.filter(|output| plan.changes.last() == Some(output))
            && !pass.options.dry_run
        {
            withdraw_older_answers(runner, pass, &output, place)?;
        }
        let cut_short = match run.result.map(|result| result.ending) {
            Some(Ending::Limited(limit)) => Some(Reason::CutShort(limit)),
            _ => None,
        };
        drafts.push((number, plan, cut_short));
    }
    if drafts.is_empty() {
        return Ok(());
    }

    let allowed = |plan: &Plan, hold: &Option<Reason>| plan.clone().split(hold.clone()).0;
    let whole_pass = if pass.options.backlog {
        None
    } else {
        // As one plan, so that a note which every run adds to counts once.
        let changes = drafts
            .iter()
            .flat_map(|(_, plan, hold)| allowed(plan, hold).changes)
            .collect();
        Some(Plan { changes }.notes_changed() + runner.changes.notes_changed_unasked(&pass.id)?)
    };
    let policy = runner.policy_at(pass.level);
    let split = |(run, plan, cut_short): (usize, Plan, Option<Reason>)| {
        let changed = whole_pass.unwrap_or_else(|| allowed(&plan, &cut_short).notes_changed());
        let (allowed, queued) = plan.split(cut_short.or_else(|| policy.too_many(changed)));
        SplitDraft {
            run,
            allowed,
            queued,
        }
    };
    let drafts: Vec<_> = drafts.into_iter().map(split).collect();

    let decisions = drafts
        .iter()
        .filter(|_| !pass.options.dry_run)
        .flat_map(|draft| {
            let changes = draft.allowed.changes.iter().chain(&draft.queued.changes);
            changes.map(|change| (draft.run, change.decided()))
        });
    super::log_decisions(runner, pass, decisions.collect())?;
    Ok(runner.changes.enter(pass, &drafts, &snapshot)?)
}

/// Approving one after the newer would put stale text in its place.
fn withdraw_older_answers(
    runner: &Outcomes,
    pass: &PassRecord,
    output: &Change,
    place: &str,
) -> Result<(), RunError> {
    for (older, mut record) in runner.changes.waiting_to_replace(pass, output, place)? {
        record.replace("a later run has a newer answer for the same place");
        runner.changes.save_withdrawal(&older, &[record])?;
        super::advance(runner, &older, &Permit::Unknown(None))?;
    }
    Ok(())
}

/// A job does not ask again about the same change, while that is pending or after it was declined,
/// until the note changes. One that a new change needs is asked about with it.
fn without_repeats(
    runner: &Outcomes,
    pass: &PassRecord,
    run: &RunRecord,
    plan: Plan,
    snapshot: &Snapshot,
) -> Result<Plan, RunError> {
    if pass.options.again || pass.options.dry_run || pass.job_id.is_none() {
        return Ok(plan);
    }
    let subject = run.work.subject.single().map(|note| note.id);
    let mut is_repeat = Vec::new();
    for change in &plan.changes {
        // Runs on different notes may each have the same to add to a shared one, such as a tally.
        let is_own = subject.is_none() || subject == change.note();
        let is_asked = is_own && change.verdict.decision == Decision::Ask;
        is_repeat.push(is_asked && runner.changes.is_repeat(pass, change, snapshot)?);
    }
    if !is_repeat.contains(&true) {
        return Ok(plan);
    }
    let mut strands = plan.strands();
    strands.retain(|strand| strand.iter().all(|&index| is_repeat[index]));
    let repeats = strands.concat();

    // The answer is likely to speak of the changes as if they had been made.
    let has_answer = (run.result.as_ref()).is_some_and(|result| !result.answer.is_empty());
    for change in repeats.iter().map(|&index| plan.changes[index].describe()) {
        tracing::info!(job = pass.job, "not asking again: {change}");
        if has_answer {
            let notice = format!(
                "Left out: {change}. The same change is pending or was declined. \
                 The job asks again once the note changes."
            );
            runner.passes.add_notice(&pass.id, &notice)?;
        }
    }
    Ok(plan.without(&repeats))
}
