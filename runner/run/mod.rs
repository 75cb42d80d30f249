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
pub(crate) mod phone;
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
pub(crate) mod turns;

pub(crate) use approvals::{Ruling, ask_backlog, decide, read_ticks};
pub(crate) use ask::ask;
pub(crate) use backtest::{Draw, backtest};
pub(crate) use check::{check_job, models};
pub(crate) use command::Bench;
pub(crate) use drive::Drive;
pub(crate) use error::RunError;
pub(crate) use house_rules::house_rules_problem;
pub use locations::Locations;
pub(crate) use locations::{LocationError, MOUNTED_CONFIGS};
pub(crate) use mcp_server::McpClient;
pub(crate) use obstacles::{job_obstacles, job_warnings, missing_place, missing_places};
pub(crate) use outcome::{abandon_orphans, give_up_answers, undo};
pub(crate) use output::{awaited_note, periodic_target};
pub(crate) use outside::skill_problems;
pub use runner::{Attendance, Runner};
pub(crate) use tidy::tidy;
