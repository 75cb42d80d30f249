//! A pass and its states.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeRecord, Ending, PassId, PassOptions, RunRecord, RunResult, Stage};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::policy::Level;
use crate::reports::RunStatus;
use crate::vault::VaultPath;

/// A pass as it is stored.
#[derive(Clone, Debug)]
pub struct PassRecord {
    pub(crate) id: PassId,
    /// `None` for work that came from a command.
    pub(crate) job_id: Option<NoteId>,
    pub(crate) job: String,
    pub(crate) level: Level,
    pub(crate) options: PassOptions,
    pub(crate) state: PassState,
    pub(crate) started: Timestamp,
    /// When its last run ended.
    pub(crate) finished: Option<Timestamp>,
    /// `None` until it first stops.
    pub(crate) status: Option<RunStatus>,
    /// The owner has seen what went wrong with it.
    pub(crate) dismissed: bool,
    pub answer: String,
    pub(crate) cost: Money,
    /// Its run note, or the log that has taken the place of that.
    pub note: Option<VaultPath>,
}

/// Where a pass is in its life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PassState {
    /// It has runs left, and nothing keeps them from going on.
    Running,
    Parked(Parked),
    /// Its runs have ended. Changes wait for the owner or for their notes, or an answer does.
    Waiting,
    /// Nothing of it is left. It can still be undone.
    Closed,
    /// Past `keep`. Only its figures and its answer remain.
    Pruned,
}

/// Why the runs of a pass cannot go on yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parked {
    pub(crate) awaited: Awaited,
    /// `None` if it waits for the owner.
    pub until: Option<Timestamp>,
    pub(crate) why: String,
}

/// What a parked pass waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Awaited {
    /// It was interrupted.
    Turn,
    /// The owner's answer about a web or MCP call.
    Call,
    /// The owner's answer to any of its job's many approval notes.
    Approvals,
    /// The next day's budget, since a backlog leaves the rest of today's to schedules.
    Tomorrow,
    Batch,
    /// A budget cap or a quota.
    Cap,
    Provider,
}

impl PassRecord {
    pub fn parked(&self) -> Option<&Parked> {
        match &self.state {
            PassState::Parked(parked) => Some(parked),
            _ => None,
        }
    }

    pub(crate) fn awaits(&self, awaited: Awaited) -> bool {
        self.parked()
            .is_some_and(|parked| parked.awaited == awaited)
    }
}

impl Parked {
    pub(crate) fn until(awaited: Awaited, until: Timestamp, why: impl Into<String>) -> Self {
        Self {
            awaited,
            until: Some(until),
            why: why.into(),
        }
    }

    pub(crate) fn interrupted(now: Timestamp) -> Self {
        let why = "This was interrupted, and goes on as soon as it can.";
        Self::until(Awaited::Turn, now, why)
    }

    pub(crate) fn for_call() -> Self {
        Self {
            awaited: Awaited::Call,
            until: None,
            why: "A web or MCP call waits for your approval. The run goes on when you decide."
                .to_owned(),
        }
    }

    pub(crate) fn for_approvals(pending: usize) -> Self {
        Self {
            awaited: Awaited::Approvals,
            until: None,
            why: format!(
                "This job has {pending} approval notes pending. It goes on when you decide one."
            ),
        }
    }

    /// Whether something is wrong, as opposed to a wait that the job asked for.
    pub(crate) fn is_trouble(&self) -> bool {
        matches!(self.awaited, Awaited::Cap | Awaited::Provider)
    }
}

/// Where a pass stands, by its runs and changes alone. What a model said has no part in it.
pub(crate) struct Conclusion {
    pub status: RunStatus,
    pub(super) has_runs_left: bool,
    /// Something is still to come: a run, a decision, a write or a delivery.
    pub(super) waits: bool,
    pub(super) answer: String,
}

impl Conclusion {
    pub(crate) fn of(pass: &PassRecord, runs: &[RunRecord], changes: &[ChangeRecord]) -> Self {
        let is_drafting = |run: &RunRecord| run.result.is_none() || run.has_draft;
        let has_runs_left = pass.finished.is_none() && runs.iter().any(is_drafting);
        let waits = runs
            .iter()
            .any(|run| is_drafting(run) || run.delivery.is_some())
            || changes
                .iter()
                .any(|change| change.stage().is_open() || change.stage() == Stage::Undoing);
        let results = || runs.iter().filter_map(|run| run.result.as_ref());
        let ended = |is: fn(&Ending) -> bool| results().any(|result| is(&result.ending));
        let has = |stage| changes.iter().any(|change| change.stage() == stage);
        let changed_nothing = |run: &RunRecord| {
            run.result.as_ref().is_some_and(RunResult::is_unachieved)
                && !changes.iter().any(|change| change.run == run.number)
        };
        let status = match () {
            () if ended(|ending| matches!(ending, Ending::Failed(_))) => RunStatus::Failed,
            () if ended(|ending| matches!(ending, Ending::Limited(_))) => RunStatus::Limited,
            () if waits => RunStatus::Waiting,
            () if has(Stage::Conflict) || has(Stage::Expired) => RunStatus::Conflict,
            () if changes.iter().any(ChangeRecord::resisted_undo) => RunStatus::Conflict,
            () if runs.iter().any(changed_nothing) => RunStatus::Unchanged,
            () if has(Stage::Applied) => RunStatus::Succeeded,
            () if has(Stage::Undone) || has(Stage::Withdrawn) => RunStatus::Undone,
            () if has(Stage::Replaced) => RunStatus::Replaced,
            () if has(Stage::Rejected) || has(Stage::Skipped) => RunStatus::Rejected,
            () if results().any(|result| result.idleness.is_some()) => RunStatus::Unchanged,
            () => RunStatus::Succeeded,
        };
        let answers = results().map(|result| result.answer.as_str());
        let answers: Vec<_> = answers.filter(|answer| !answer.is_empty()).collect();
        Self {
            status,
            has_runs_left,
            waits,
            answer: answers.join("\n\n"),
        }
    }
}
