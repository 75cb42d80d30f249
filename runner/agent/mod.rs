//! The turn loop: asks the model, runs its tool calls, and stops at the answer or at a limit.
//!
//! Every decision and result is appended to a transcript before the run moves on, and the next
//! move follows from the transcript alone. So a parked or crashed run goes on where it was, and
//! repeats at most the one request that was in flight.

mod calls;
mod cli;
mod closing;
mod compaction;
mod conversation;
mod cut_offs;
mod echo;
mod failed_writes;
mod fallback;
mod fitting;
mod outcome;
mod reading;
mod repeats;
mod silence;
mod stopping;
mod task;
mod transcript;
mod turns;

pub(crate) use outcome::{End, Limit, Outcome, TraceStep};
pub(crate) use stopping::unless_stopped;
pub(crate) use task::{Assignment, Limits, RULES_CHANGED};
pub(crate) use transcript::Transcripts;
pub(crate) use turns::run;
