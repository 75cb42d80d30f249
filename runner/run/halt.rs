//! The ways in which a run stops, and what the end of its turns means for it.

use jiff::Timestamp;

use super::{RunError, prompt};
use crate::agent::{self, End, Limit};
use crate::changes::without_placeholders;
use crate::gateway::Wait;
use crate::passes::{Awaited, Ending, Parked, RunResult, Subject};
use crate::providers::ModelRef;
use crate::tools::{ToolError, Toolbox};

/// Why a run stops before it has a draft to hand over.
pub(super) enum Halt {
    Ended(Box<RunResult>),
    Parked(Parked),
    /// For the owner to decide on its held calls.
    Asks,
    Error(RunError),
}

impl<E: Into<RunError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub(super) fn failed(cause: impl ToString) -> Halt {
    let cause = without_placeholders(&cause.to_string()).into_owned();
    Halt::Ended(RunResult::ended(Ending::Failed(cause)).into())
}

/// As [`failed`], where another try with the same job and note would fail too.
pub(super) fn infeasible(cause: impl ToString) -> Halt {
    let mut halt = failed(cause);
    if let Halt::Ended(result) = &mut halt {
        result.would_recur = true;
    }
    halt
}

/// For an input that could not be put before the model.
pub(super) fn unattachable(error: ToolError) -> Halt {
    match error {
        ToolError::Unreadable(cause) => infeasible(cause),
        error => failed(error),
    }
}

pub(super) fn conclude_turns(
    outcome: agent::Outcome,
    subject: &Subject,
    toolbox: &Toolbox,
) -> Result<RunResult, Halt> {
    let unread = prompt::unread(subject, &outcome.unread, toolbox);
    let has_read_none = !unread.is_empty() && unread.len() == subject.notes().len();
    let view = toolbox.draft().view();
    let for_owner = |text: &dyn ToString| view.unmask(&text.to_string());
    let result = |ending| RunResult {
        ending,
        answer: for_owner(&toolbox.cite(outcome.answer.trim())),
        model: outcome.model.as_ref().map(ModelRef::to_string),
        steps: outcome.steps.iter().map(|it| for_owner(it)).collect(),
        unread: unread.clone(),
        failed_writes: outcome
            .failed_writes
            .iter()
            .map(|it| for_owner(it))
            .collect(),
        ..RunResult::default()
    };
    match &outcome.end {
        End::Answered => Ok(result(Ending::Done)),
        // Notes that were cut off still tell of their files, and the answer rests on them.
        End::Limited(limit) if has_read_none && *limit != Limit::Output => Err(Halt::Ended(
            result(Ending::Failed(limit.to_string())).into(),
        )),
        End::Limited(limit) => Ok(result(Ending::Limited(limit.to_string()))),
        End::Failed(cause) => Err(Halt::Ended(result(Ending::Failed(cause.clone())).into())),
        End::Infeasible(cause) => Err(Halt::Ended(Box::new(RunResult {
            would_recur: true,
            ..result(Ending::Failed(cause.clone()))
        }))),
        End::NeedsApproval(_) => Err(Halt::Asks),
        End::Parked { cause, until, why } => {
            let until = until.unwrap_or_else(|| toolbox.draft().view().vault().now());
            Err(parked(*cause, until, why.clone()))
        }
    }
}

pub(super) fn parked(cause: Option<Wait>, until: Timestamp, why: String) -> Halt {
    let awaited = match cause {
        None => Awaited::Turn,
        Some(Wait::Batch) => Awaited::Batch,
        Some(Wait::Cap(_) | Wait::Quota) => Awaited::Cap,
        Some(Wait::Pause) => Awaited::Provider,
    };
    Halt::Parked(Parked::until(awaited, until, why))
}
