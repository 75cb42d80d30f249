//! Asking the owner in approval notes, and acting on the answers.

mod decide;
mod notes;
mod propose;
mod revise;
mod ticks;

pub(crate) use decide::{Ruling, decide};
pub(super) use notes::sync_notes;
pub(crate) use propose::ask_backlog;
pub(super) use propose::{ask_about_calls, crowded, propose_queued};
pub(crate) use ticks::read_ticks;
pub(super) use ticks::tick_counts_at;
