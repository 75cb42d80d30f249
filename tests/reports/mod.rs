//! Inert text, active content, and the notes that the runner writes and reads back.

mod active_content;
mod approval_notes;
mod dashboard;
mod inert_text;
mod overrides;
mod owners_text;
mod run_and_status_notes;
mod views;

use crate::support::seeded;
