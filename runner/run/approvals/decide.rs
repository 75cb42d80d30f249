//! Acts on the owner's answer. One transaction records it and closes the proposal.

use jiff::Timestamp;

use super::{Phase, Proposal, Question};
use crate::changes::Change;
use crate::jobs::Jobs;
use crate::reports::BacklogChoice;
use crate::run::passes::{self, Author, changes};
use crate::run::work::Proposed;
use crate::run::{
    ChangeRecord, NoteRef, PassOptions, PassRecord, Revision, RunError, Runner, Stage, Subject,
    Work,
};
use crate::store::{Json, Lock};

/// How much of each change a revision is reminded of.
const MAX_RETOLD_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// `skipped` counts from zero.
    Approve {
        skipped: Vec<usize>,
    },
    Reject,
    Revise(String),
    Backlog(BacklogChoice),
    /// Close the note and ask afresh, for this reason.
    AskAgain(String),
    /// Nothing that it would change exists any more.
    Expire,
}

impl Runner {
    /// For the command line. Returns the proposal's pass, if it has one, as it stands afterwards.
    pub fn decide(
        &self,
        id: &str,
        decision: Decision,
        jobs: &Jobs,
    ) -> Result<Option<PassRecord>, RunError> {
        let lock = self.outcome_lock()?;
        self.act_on(&lock, self.proposals.find(id)?, decision, jobs)
    }

    pub(super) fn act_on(
        &self,
        lock: &Lock,
        mut proposal: Proposal,
        decision: Decision,
        jobs: &Jobs,
    ) -> Result<Option<PassRecord>, RunError> {
        if !matches!(decision, Decision::Reject | Decision::Expire)
            && self.job_is_broken(&proposal, jobs)
        {
            return Err(RunError::Refused(format!(
                "the job {} has an error, so its permission is unknown. Correct it first; `vaultrun check` shows how",
                proposal.job
            )));
        }
        tracing::info!(
            job = proposal.job,
            approval = proposal.id,
            ?decision,
            "decided"
        );
        let is_spoilt = matches!(decision, Decision::AskAgain(_));
        proposal.phase = if is_spoilt {
            Phase::Spoilt
        } else {
            Phase::Decided
        };
        match (&proposal.question, &proposal.pass) {
            (Question::Changes { .. }, Some(id)) => {
                let pass = self.passes.get(id)?;
                self.decide_changes(&proposal, &pass, decision)?;
                self.advance(lock, id, self.policy_for(&pass, jobs).as_deref())
                    .map(Some)
            }
            (Question::Call { .. }, Some(id)) => {
                self.decide_calls(&proposal, id, decision)?;
                let policy = self.policy_for(&self.passes.get(id)?, jobs);
                self.advance(lock, id, policy.as_deref()).map(Some)
            }
            _ => {
                self.decide_backlog(&proposal, decision)?;
                self.sync_approval_notes(lock).map(|()| None)
            }
        }
    }

    pub(super) fn job_is_broken(&self, proposal: &Proposal, jobs: &Jobs) -> bool {
        jobs.broken
            .iter()
            .any(|job| Some(job.id) == proposal.job_id)
    }

    fn decide_changes(
        &self,
        proposal: &Proposal,
        pass: &PassRecord,
        decision: Decision,
    ) -> Result<(), RunError> {
        let mut records = self.changes_of(proposal)?;
        let decision = match decision {
            Decision::Revise(_) if pass.job_id.is_none() => Decision::AskAgain(
                "These changes came from a command, so there is no job to revise them.".to_owned(),
            ),
            other => other,
        };
        let (mut successor, mut rerun) = (None, None);
        match decision {
            Decision::Approve { skipped } => approve(&mut records, &skipped)?,
            Decision::Reject => mark(&mut records, Stage::Rejected, None),
            Decision::Expire => mark(
                &mut records,
                Stage::Conflict,
                Some("its note is gone".to_owned()),
            ),
            Decision::Revise(comment) => {
                rerun = Some(self.revised_work(pass, &records, &comment)?);
                mark(
                    &mut records,
                    Stage::Replaced,
                    Some(format!("you asked for a revision: {comment}")),
                );
            }
            Decision::AskAgain(why) => {
                let fresh = successor.insert(again(proposal, why));
                records
                    .iter_mut()
                    .for_each(|record| record.batch = Some(fresh.id.clone()));
            }
            Decision::Backlog(_) => {
                return Err(RunError::Refused(
                    "this approval is not about a backlog".to_owned(),
                ));
            }
        }
        let now = Timestamp::now();
        Ok(self.store.write_durably(|db| {
            proposal.save(db)?;
            successor.iter().try_for_each(|fresh| fresh.save(db))?;
            changes::update(db, &pass.id, &records, now)?;
            if let Some(work) = &rerun {
                let author = Author {
                    job_id: pass.job_id,
                    name: &pass.job,
                    level: pass.level,
                };
                passes::insert(
                    db,
                    &author,
                    work,
                    PassOptions {
                        again: true,
                        ..pass.options
                    },
                    now,
                )?;
            }
            Ok(())
        })?)
    }

    fn decide_backlog(&self, proposal: &Proposal, decision: Decision) -> Result<(), RunError> {
        let (choice, successor) = match decision {
            Decision::Backlog(choice) => (Some(choice), None),
            Decision::Approve { .. } => (Some(BacklogChoice::All), None),
            Decision::Reject => (Some(BacklogChoice::OnlyNew), None),
            Decision::AskAgain(why) => (None, Some(again(proposal, why))),
            Decision::Revise(_) | Decision::Expire => (None, None),
        };
        Ok(self.store.write_durably(|db| {
            proposal.save(db)?;
            db.execute(
                "UPDATE proposals SET choice = ? WHERE id = ?",
                (choice.map(Json), &proposal.id),
            )?;
            successor.iter().try_for_each(|fresh| fresh.save(db))
        })?)
    }

    /// The runs behind these changes again, on their notes as they now are, with the comment.
    fn revised_work(
        &self,
        pass: &PassRecord,
        records: &[ChangeRecord],
        comment: &str,
    ) -> Result<Vec<Work>, RunError> {
        let snapshot = self.catalog.snapshot();
        let current = |note: &NoteRef| {
            snapshot
                .by_id(note.id)
                .map_or_else(|| note.clone(), NoteRef::from)
        };
        let revise = |same_run: &[ChangeRecord]| {
            let work = self.passes.run(&pass.id, same_run[0].run)?.work;
            let subject = match &work.subject {
                Subject::Nothing => Subject::Nothing,
                Subject::Note(note) => Subject::Note(current(note)),
                Subject::Notes(notes) => Subject::Notes(notes.iter().map(current).collect()),
            };
            let proposed = same_run
                .iter()
                .filter_map(|record| record.change.as_ref().map(proposed));
            let revision = Revision {
                proposed: proposed.collect(),
                comment: comment.to_owned(),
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
}

fn approve(records: &mut [ChangeRecord], skipped: &[usize]) -> Result<(), RunError> {
    if let Some(beyond) = skipped.iter().find(|&&index| index >= records.len()) {
        return Err(RunError::Refused(format!(
            "there is no change {}: this approval has {}",
            beyond + 1,
            records.len()
        )));
    }
    mark(records, Stage::Approved, None);
    for index in changes::plan(records).skipped_with(skipped) {
        let remark = (!skipped.contains(&index))
            .then(|| "it builds on a change that you skipped".to_owned());
        mark(&mut records[index..=index], Stage::Skipped, remark);
    }
    Ok(())
}

fn mark(records: &mut [ChangeRecord], stage: Stage, remark: Option<String>) {
    for record in records {
        (record.stage, record.remark) = (stage, remark.clone());
    }
}

/// The same question under a new name: a pending note is never rewritten, since sync could move
/// a tick onto text that the owner has not seen.
pub(super) fn again(proposal: &Proposal, why: String) -> Proposal {
    let fresh = Proposal::new(
        proposal.pass.as_ref(),
        proposal.job_id,
        &proposal.job,
        proposal.question.clone(),
    );
    Proposal {
        notice: Some(why),
        ..fresh
    }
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
