//! Questions about web and MCP calls. The run waits in its transcript, holding no slot.

use rusqlite::Connection;

use super::decide::again;
use super::{Decision, Phase, Proposal, Question};
use crate::reports::CallCard;
use crate::run::{Parked, PassId, PassRecord, RunError, Runner};
use crate::store::StoreError;
use crate::tools::HeldCall;

impl Parked {
    pub fn for_call() -> Self {
        let why = "A web or MCP call waits for your approval. The run goes on when you decide.";
        Self {
            until: None,
            why: why.to_owned(),
            trouble: false,
            at_cap: false,
        }
    }
}

impl Runner {
    /// Raises one question for the calls of a turn.
    pub(in crate::run) fn ask_about_calls(
        &self,
        pass: &PassRecord,
        run: usize,
        calls: Vec<HeldCall>,
    ) -> Result<Parked, RunError> {
        let lock = self.outcome_lock()?;
        // Once there is room, the run comes to the same calls again without a request.
        if let Some(crowded) = pass
            .job_id
            .map(|job| self.waits_for_owner(job))
            .transpose()?
            .flatten()
        {
            return Ok(crowded);
        }
        let question = Question::Call { run, calls };
        self.proposals.save(&Proposal::new(
            Some(&pass.id),
            pass.job_id,
            &pass.job,
            question,
        ))?;
        self.sync_approval_notes(&lock)?;
        Ok(Parked::for_call())
    }

    /// The runs of a pass that wait for an answer.
    pub(in crate::run) fn runs_asking(&self, pass: &PassId) -> Result<Vec<usize>, StoreError> {
        Ok(self
            .proposals
            .of_pass(pass)?
            .iter()
            .filter_map(Proposal::asking_run)
            .collect())
    }

    /// Closes the questions of a pass that cannot go on.
    pub(in crate::run) fn withdraw_calls(&self, pass: &PassId) -> Result<(), StoreError> {
        let asking = self
            .proposals
            .of_pass(pass)?
            .into_iter()
            .filter(|proposal| proposal.asking_run().is_some());
        asking.into_iter().try_for_each(|proposal| {
            self.proposals.save(&Proposal {
                phase: Phase::Decided,
                ..proposal
            })
        })
    }

    /// Only records the answer. The call is made when the pass is next driven, under that day's rules.
    pub(super) fn decide_calls(
        &self,
        proposal: &Proposal,
        pass: &PassId,
        decision: Decision,
    ) -> Result<(), RunError> {
        let Question::Call { run, calls } = &proposal.question else {
            return Ok(());
        };
        let (is_approved, successor) = match decision {
            Decision::Approve { skipped } if skipped.is_empty() => (true, None),
            Decision::Reject | Decision::Expire => (false, None),
            Decision::AskAgain(why) => (false, Some(again(proposal, why))),
            Decision::Revise(_) => (
                false,
                Some(again(
                    proposal,
                    "A call can only be approved or rejected.".to_owned(),
                )),
            ),
            Decision::Approve { .. } | Decision::Backlog(_) => {
                return Err(RunError::Refused(
                    "a call can only be approved or rejected whole".to_owned(),
                ));
            }
        };
        let record = |db: &Connection| {
            if let Some(fresh) = &successor {
                return fresh.save(db);
            }
            calls
                .iter()
                .try_for_each(|call| self.calls.decide(db, &pass.run(*run), call, is_approved))?;
            db.execute("UPDATE passes SET parked = NULL WHERE id = ?", [pass])
                .map(drop)
        };
        Ok(self
            .store
            .write_durably(|db| proposal.save(db).and_then(|()| record(db)))?)
    }
}

impl Proposal {
    pub(super) fn asking_run(&self) -> Option<usize> {
        match self.question {
            Question::Call { run, .. } => Some(run),
            Question::Changes { .. } | Question::Backlog { .. } => None,
        }
    }
}

pub(super) fn card(calls: &[HeldCall]) -> CallCard {
    let distinct = |part: fn(&HeldCall) -> String| {
        let mut parts: Vec<String> = calls.iter().map(part).collect();
        parts.sort();
        parts.dedup();
        parts.join(", ")
    };
    let show = |call: &HeldCall| match calls {
        [_] => call.shown_arguments(),
        _ => format!("{} {}", call.tool, call.shown_arguments()),
    };
    CallCard {
        tool: distinct(|call| call.tool.clone()),
        arguments: calls.iter().map(show).collect::<Vec<_>>().join("\n"),
        rule: Some(distinct(|call| call.target.to_string())),
    }
}
