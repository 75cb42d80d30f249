//! From a job to its outcome.
//!
//! A pass is recorded before it starts. Its runs each end in a draft, whose changes are entered in
//! the store and then move on by steps: applied, or queued in a proposal until the owner decides.
//! Every step is derived from the store and can be taken again, so a crash loses nothing.

mod approvals;
mod ask;
mod check;
mod command;
mod drive;
mod error;
mod execute;
mod locations;
mod mcp_server;
mod outcome;
mod output;
mod outside;
mod passes;
mod prompt;
mod runner;
mod state_folders;
mod template;
mod tidy;
mod turns;
mod undo;
mod work;

pub use approvals::{Decision, Proposal, Proposals, Question};
pub use ask::Reply;
pub use check::{check_job, models};
pub use command::Bench;
pub use drive::Drive;
pub use error::RunError;
pub use locations::{LocationError, Locations};
pub use mcp_server::McpClient;
pub use output::Delivery;
pub use passes::{
    ChangeRecord, Ending, NoteHistory, Parked, PassRecord, Passes, RunRecord, RunResult, Stage,
    Standing,
};
pub use runner::{Attendance, Runner};
pub use work::{NewPass, NoteRef, PassId, PassOptions, Proposed, Revision, Subject, Work};
