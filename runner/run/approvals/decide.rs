//! Acts on the owner's answer.

use super::revise::revise;
use super::sync_notes;
use crate::jobs::Jobs;
use crate::passes::{
    ChangeRecord, Closing, PassRecord, Proposal, Question, Stage, with_dependents,
};
use crate::reports::{BacklogChoice, RunnerUpBox};
use crate::run::outcome::{Outcomes, advance};
use crate::run::presence::Permit;
use crate::run::{RunError, Runner, house_rules};

/// What ends a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// `skipped` counts from zero.
    Approve {
        skipped: Vec<usize>,
        instead: Vec<RunnerUpBox>,
    },
    Reject,
    /// Its note was deleted.
    Discard,
    Revise {
        comment: String,
        skipped: Vec<usize>,
        /// Add the comment to the house rules.
        remember: bool,
    },
    Backlog(BacklogChoice),
    /// Close the note and ask afresh, for this reason.
    AskAgain(String),
    /// Nothing that it would change exists any more.
    Expire,
}

/// For the command line. Returns the proposal's pass, if it has one, as it stands afterwards.
pub(crate) fn decide(
    runner: &Runner,
    id: &str,
    ruling: Ruling,
    jobs: &Jobs,
) -> Result<Option<PassRecord>, RunError> {
    let runner = Outcomes::lock(runner)?;
    let proposal =
        (runner.proposals.find(id)?).ok_or_else(|| RunError::NoSuchProposal(id.to_owned()))?;
    let is_broken = jobs
        .broken
        .iter()
        .any(|job| Some(job.id) == proposal.job_id);
    if is_broken && !matches!(ruling, Ruling::Reject | Ruling::Expire) {
        return Err(RunError::Refused(format!(
            "the job {} has an error, so its permission is unknown. Correct it first; `vaultrun check` shows how",
            proposal.job
        )));
    }
    act_on(&runner, &proposal, ruling, jobs)?;
    Ok(proposal
        .pass
        .map(|pass| runner.passes.get(&pass))
        .transpose()?)
}

pub(super) fn act_on(
    runner: &Outcomes,
    proposal: &Proposal,
    ruling: Ruling,
    jobs: &Jobs,
) -> Result<(), RunError> {
    tracing::info!(
        job = proposal.job,
        approval = proposal.id,
        ?ruling,
        "decided"
    );
    let close = |closing| runner.proposals.close(proposal, closing);
    let Some(pass) = &proposal.pass else {
        close(match &ruling {
            Ruling::Backlog(choice) => Closing::Backlog(Some(*choice)),
            Ruling::Approve { .. } => Closing::Backlog(Some(BacklogChoice::All)),
            Ruling::Reject | Ruling::Discard => Closing::Backlog(Some(BacklogChoice::OnlyNew)),
            Ruling::AskAgain(why) => Closing::AskedAgain(why),
            Ruling::Revise { .. } | Ruling::Expire => Closing::Backlog(None),
        })?;
        return sync_notes(runner);
    };
    let pass = runner.passes.get(pass)?;
    let answered = |approved| Closing::Calls {
        calls: &runner.calls,
        approved,
    };
    match (&proposal.question, &ruling) {
        (_, Ruling::AskAgain(why)) => close(Closing::AskedAgain(why))?,
        (Question::Changes { .. }, _) => decide_changes(runner, proposal, &pass, &ruling)?,
        (_, Ruling::Approve { skipped, instead }) if skipped.is_empty() && instead.is_empty() => {
            close(answered(true))?
        }
        (_, Ruling::Reject | Ruling::Discard | Ruling::Expire) => close(answered(false))?,
        (_, Ruling::Revise { .. }) => close(Closing::AskedAgain(
            "A call can only be approved or rejected.",
        ))?,
        _ => {
            return Err(RunError::Refused(
                "a call can only be approved or rejected whole".to_owned(),
            ));
        }
    }
    advance(runner, &pass.id, &Permit::of(runner, &pass, jobs)?).map(drop)
}

fn decide_changes(
    runner: &Outcomes,
    proposal: &Proposal,
    pass: &PassRecord,
    ruling: &Ruling,
) -> Result<(), RunError> {
    let close = |closing: Closing| Ok(runner.proposals.close(proposal, closing)?);
    let mut records = runner.changes.in_proposal(&proposal.id)?;
    let mut revision = None;
    match ruling {
        Ruling::Approve { skipped, instead } => {
            for which in instead {
                let record = records.get_mut(which.change);
                if !record.is_some_and(|record| record.take_runner_up(which.rank)) {
                    let cause = format!("this approval has no runner-up {which}");
                    return Err(RunError::Refused(cause));
                }
            }
            skip(&mut records, skipped)?;
            for (index, record) in records.iter_mut().enumerate() {
                match record.stage() {
                    Stage::Queued if proposal.defers(index) => record.ask_later(),
                    Stage::Queued => record.approve(),
                    _ => {}
                }
            }
        }
        Ruling::Reject => records.iter_mut().for_each(ChangeRecord::reject),
        Ruling::Expire => records.iter_mut().for_each(ChangeRecord::expire),
        Ruling::Discard => {
            records.iter_mut().for_each(ChangeRecord::reject_for_now);
            return close(Closing::Deleted(&records));
        }
        Ruling::Revise { .. } if pass.job_id.is_none() => {
            return close(Closing::AskedAgain(
                "These changes came from a command, so there is no job to revise them.",
            ));
        }
        Ruling::Revise {
            comment,
            skipped,
            remember,
        } => {
            skip(&mut records, skipped)?;
            if *remember && let Err(error) = house_rules::remember(runner, &pass.job, comment) {
                let notice =
                    format!("Your comment could not be added to the house rules: {error}.");
                runner.passes.add_notice(&pass.id, &notice)?;
            }
            revision = Some(revise(runner, pass, &mut records, comment)?);
        }
        Ruling::Backlog(_) | Ruling::AskAgain(_) => {
            return Err(RunError::Refused(
                "this approval is not about a backlog".to_owned(),
            ));
        }
    }
    close(Closing::Changes(&records, revision))
}

/// Marks the changes at these positions as skipped, and those that build on them.
fn skip(records: &mut [ChangeRecord], skipped: &[usize]) -> Result<(), RunError> {
    if let Some(beyond) = skipped.iter().find(|&&index| index >= records.len()) {
        return Err(RunError::Refused(format!(
            "there is no change {}: this approval has {}",
            beyond + 1,
            records.len()
        )));
    }
    // The fields of a note are filled together, but none needs another.
    let is_field = |index: &usize| {
        records[*index]
            .change()
            .is_some_and(|it| it.filled.is_some())
    };
    let (fields, others): (Vec<_>, Vec<_>) = skipped.iter().copied().partition(is_field);
    for index in [fields, with_dependents(records, &others)].concat() {
        let remark = "it builds on a change that you skipped";
        records[index].skip(Some(remark).filter(|_| !skipped.contains(&index)));
    }
    Ok(())
}
