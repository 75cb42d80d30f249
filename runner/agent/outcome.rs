//! How a run ended, and what it did on the way.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::gateway::Wait;
use crate::policy::OutsideCall;
use crate::providers::ModelRef;

/// What the turn loop hands back when a run stops, whether for good or to go on later.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub end: End,
    /// As the model wrote it, citation ids included. It may be partial or empty unless `Answered`.
    pub answer: String,
    /// The last model that replied.
    pub model: Option<ModelRef>,
    pub steps: Vec<TraceStep>,
    /// The files of the prompt that a limit left unread.
    pub unread: BTreeSet<String>,
    /// A sentence for each change that failed, and that no later call made.
    pub failed_writes: Vec<String>,
    /// It made calls, and each of them failed.
    pub every_call_failed: bool,
    /// It was told that words change nothing, and still made no call.
    pub only_talked: bool,
}

/// Why a run stopped, which decides whether it is taken up again.
#[derive(Clone, Debug)]
pub(crate) enum End {
    Answered,
    Limited(Limit),
    /// The run goes on when it is started again. With no `cause`, the runner is shutting down.
    Parked {
        cause: Option<Wait>,
        until: Option<Timestamp>,
        why: String,
    },
    /// The run goes on with this call when it is started again, once the owner has decided.
    NeedsApproval(OutsideCall),
    Failed(String),
    /// It failed, and would again: its budget or the model's window cannot hold its input.
    Infeasible(String),
}

/// The bound that cut a run short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Limit {
    Turns,
    Time,
    Budget,
    Output,
    Context,
    Repetition,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Turns => "the run used all its turns; raise the job's `max-turns` or `effort`",
            Self::Time => "the run ran out of time; raise the job's `timeout`",
            Self::Budget => "the run reached its budget; raise the job's `budget`, or `budget` in the config",
            Self::Output => "the model's reply was cut off at the output limit; raise the job's `effort`",
            Self::Context => "the conversation outgrew the model's window; narrow the job, or use a larger model",
            Self::Repetition => "the model kept repeating the same tool call; reword the job, or use a stronger model",
        })
    }
}

/// One line of a run's trace. Its texts are shortened, and are not yet inert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TraceStep {
    Call {
        tool: String,
        arguments: String,
        error: Option<String>,
    },
    /// What the model said alongside its calls.
    Remark(String),
    Compaction,
    /// The prompt, or the notes on it, was read in this many parts.
    ReadInParts(usize),
    /// A reply ended at the output limit before it had said anything.
    CutOff,
    /// The notes on a part ended at the output limit.
    NotesCutOff,
    EmptyReply,
    SummaryCutOff,
    /// A reply that could not be used, and why.
    Unusable(String),
}

impl fmt::Display for TraceStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call {
                tool,
                arguments,
                error: None,
            } => write!(f, "{tool} {arguments}"),
            Self::Call {
                tool,
                arguments,
                error: Some(error),
            } => write!(f, "{tool} {arguments} failed: {error}"),
            Self::Remark(text) => write!(f, "Model: {text}"),
            Self::ReadInParts(count) => write!(
                f,
                "The input was too long for one request. Parts read: {count}."
            ),
            Self::CutOff => {
                f.write_str("A reply reached the output limit before it gave anything.")
            }
            Self::NotesCutOff => f.write_str("The notes on a part were cut off."),
            Self::SummaryCutOff => f.write_str("A summary of the conversation was cut off."),
            Self::Unusable(why) => write!(f, "A reply could not be used: {why}."),
            Self::EmptyReply => f.write_str("A reply was empty."),
            Self::Compaction => {
                f.write_str("The conversation so far was summarised, to make room.")
            }
        }
    }
}
