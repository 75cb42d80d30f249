//! Acts on the owner's answer.

use super::sync_notes;
use crate::changes::Change;
use crate::jobs::Jobs;
use crate::passes::{
    ChangeRecord, Closing, NewPass, NoteRef, PassId, PassOptions, PassRecord, Proposal, Proposed,
    Question, Revision, Subject, Work, plan_of,
};
use crate::reports::BacklogChoice;
use crate::run::outcome::{Outcomes, advance};
use crate::run::presence::Permit;
use crate::run::{RunError, Runner};

/// How much of each change a revision is reminded of.
const MAX_RETOLD_BYTES: usize = 2000;

/// What ends a proposal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// `skipped` counts from zero.
    Approve {
        skipped: Vec<usize>,
    },
    Reject,
    /// Its note was deleted.
    Discard,
    Revise(String),
    Backlog(BacklogChoice),
    /// Close the note and ask afresh, for this reason.
    AskAgain(String),
    /// Nothing that it would change exists any more.
    Expire,
}

/// For the command line. Returns the proposal's pass, if it has one, as it stands afterwards.
pub fn decide(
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
            Ruling::Revise(_) | Ruling::Expire => Closing::Backlog(None),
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
        (_, Ruling::Approve { skipped }) if skipped.is_empty() => close(answered(true))?,
        (_, Ruling::Reject | Ruling::Discard | Ruling::Expire) => close(answered(false))?,
        (_, Ruling::Revise(_)) => close(Closing::AskedAgain(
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
        Ruling::Approve { skipped } => approve(&mut records, skipped)?,
        Ruling::Reject => records.iter_mut().for_each(ChangeRecord::reject),
        Ruling::Expire => records.iter_mut().for_each(ChangeRecord::expire),
        Ruling::Discard => {
            records.iter_mut().for_each(ChangeRecord::reject_for_now);
            return close(Closing::Deleted(&records));
        }
        Ruling::Revise(_) if pass.job_id.is_none() => {
            return close(Closing::AskedAgain(
                "These changes came from a command, so there is no job to revise them.",
            ));
        }
        Ruling::Revise(comment) => {
            revision = Some(NewPass {
                id: PassId::new(runner.vault.now()),
                author: pass.into(),
                work: revised_work(runner, pass, &records, comment)?,
                options: PassOptions {
                    again: true,
                    ..pass.options
                },
            });
            records
                .iter_mut()
                .for_each(|record| record.replace(comment));
        }
        Ruling::Backlog(_) | Ruling::AskAgain(_) => {
            return Err(RunError::Refused(
                "this approval is not about a backlog".to_owned(),
            ));
        }
    }
    close(Closing::Changes(&records, revision))
}

/// The runs behind these changes again, on their notes as they now are, with the comment.
fn revised_work(
    runner: &Runner,
    pass: &PassRecord,
    records: &[ChangeRecord],
    comment: &str,
) -> Result<Vec<Work>, RunError> {
    let snapshot = runner.catalog.snapshot();
    let current = |note: &NoteRef| {
        snapshot
            .by_id(note.id)
            .map_or_else(|| note.clone(), NoteRef::from)
    };
    let revise = |same_run: &[ChangeRecord]| {
        let work = runner.runs.get(&pass.id, same_run[0].run)?.work;
        let subject = match &work.subject {
            Subject::Nothing => Subject::Nothing,
            Subject::Note(note) => Subject::Note(current(note)),
            Subject::Notes(notes) => Subject::Notes(notes.iter().map(current).collect()),
        };
        let revision = Revision {
            proposed: same_run
                .iter()
                .filter_map(|record| record.change().map(proposed))
                .collect(),
            comment: comment.to_owned(),
            exposure: runner.runs.exposure(&pass.id, Some(same_run[0].run))?,
        };
        Ok(Work {
            subject,
            revision: Some(revision),
            ..work
        })
    };
    records
        .chunk_by(|one, next| one.run == next.run)
        .map(revise)
        .collect()
}

fn approve(records: &mut [ChangeRecord], skipped: &[usize]) -> Result<(), RunError> {
    if let Some(beyond) = skipped.iter().find(|&&index| index >= records.len()) {
        return Err(RunError::Refused(format!(
            "there is no change {}: this approval has {}",
            beyond + 1,
            records.len()
        )));
    }
    let left_out = plan_of(records).skipped_with(skipped);
    for (index, record) in records.iter_mut().enumerate() {
        match (skipped.contains(&index), left_out.contains(&index)) {
            (true, _) => record.skip(None),
            (_, true) => record.skip(Some("it builds on a change that you skipped")),
            _ => record.approve(),
        }
    }
    Ok(())
}

fn proposed(change: &Change) -> Proposed {
    // A move's diff quotes other notes. Whole lines, since half a link could not be masked.
    let diff = change
        .diff()
        .split_inclusive('\n')
        .filter(|_| change.action.destination().is_none());
    let mut text = change.describe() + "\n";
    for line in diff {
        if text.len() + line.len() > MAX_RETOLD_BYTES {
            break;
        }
        text += line;
    }
    Proposed {
        note: change.note(),
        paths: change.paths().into_iter().cloned().collect(),
        text,
    }
}
