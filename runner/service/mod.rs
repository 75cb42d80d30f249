//! Finds the work that is due and sees it done.
//!
//! A *round* looks at the vault, acts on the owner's ticks, records a pass for each job that is due
//! and writes `Status.md`. Rounds repeat while passes run. `watch`, `run --due` and `run JOB` differ
//! only in what starts a round, and in which passes they start.

mod account;
mod alerts;
mod arrivals;
mod backlog;
mod candidates;
mod config_file;
mod custody;
mod dispatch;
mod errands;
mod error;
mod events;
mod file_reading;
mod follower;
mod installation;
mod kickoff;
mod mcp;
mod mounts;
mod origin;
mod planning;
mod queried;
mod request;
mod round;
mod sieve;
mod stoppage;
mod survey;
mod unreadable;
mod warnings;
mod watch;

pub(crate) use custody::{require_custody, require_custody_to_read, sign_status, take_over};
pub use dispatch::{Summary, run_due};
pub use error::ServiceError;
pub(crate) use file_reading::{Arrears, read_files, see_file};
pub(crate) use installation::{SetupFlaw, in_container, notes_owner, setup_flaws};
pub(crate) use mcp::serve_mcp;
pub(crate) use mounts::{FileSystem, mounts};
pub(crate) use queried::query_mistakes;
pub use request::{JobRequest, run_job};
pub(crate) use stoppage::{announce_first_start, open_unattended};
pub(crate) use warnings::unclear_values;
pub(crate) use watch::{Briefing, Health, WorkerReport, probe, watch, work};
