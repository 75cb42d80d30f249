//! From a job to its outcome.
//!
//! A pass is recorded before it starts. Its runs each end in a draft, whose changes are entered in
//! the store and then move on by steps: applied, or queued in a proposal until the owner decides.
//! Every step is derived from the store and can be taken again, so a crash loses nothing.

mod approvals;
mod ask;
mod backtest;
mod check;
mod command;
mod crashes;
mod drive;
mod error;
mod execute;
mod fill;
mod halt;
mod house_rules;
mod idleness;
mod locations;
mod mcp_server;
mod named_notes;
mod obstacles;
mod outcome;
mod output;
mod outside;
mod own_notes;
pub mod phone;
mod presence;
mod prompt;
mod question;
mod replacing;
mod requests;
mod retelling;
mod runner;
mod set_up;
mod speech;
mod state_folders;
mod template;
mod tidy;
pub mod turns;

pub use approvals::{Ruling, ask_backlog, decide, read_ticks};
pub use ask::{AskReply, ask};
pub use backtest::{Backtest, Draw, backtest};
pub use check::{check_job, models};
pub use command::Bench;
pub use drive::Drive;
pub use error::RunError;
pub use house_rules::house_rules_problem;
pub use locations::{LocationError, Locations, MOUNTED_CONFIGS};
pub use mcp_server::McpClient;
pub use obstacles::{job_obstacles, job_warnings, missing_place, missing_places};
pub use outcome::{abandon_orphans, give_up_answers, undo};
pub use output::{awaited_note, periodic_target};
pub use outside::skill_problems;
pub use runner::{Attendance, Runner};
pub use tidy::tidy;
