//! Tells the record of filing what jobs choose and what the owner makes of it.

use rusqlite::Connection;

use super::{ChangeRecord, PassId, Stage};
use crate::filing::{self, Filings, Reception};

/// What the remark of a change that Revise has replaced begins with. The owner's comment follows.
pub(crate) const REVISED: &str = "you asked for a revision: ";

/// The id of a change is used again once its pass is pruned.
fn name(pass: &PassId, change: i64) -> String {
    format!("{pass}/{change}")
}

pub(super) fn enter(
    db: &Connection,
    pass: &PassId,
    change: i64,
    filings: &Filings,
) -> rusqlite::Result<()> {
    filing::record_choice(db, &name(pass, change), filings)
}

pub(super) fn follow(
    db: &Connection,
    pass: &PassId,
    record: &ChangeRecord,
) -> rusqlite::Result<()> {
    if let Some(change) = record.change().filter(|_| record.is_newly_exchanged) {
        filing::record_runner_up(db, &name(pass, record.id), &change.action)?;
    }
    let remark = record.remark.as_deref();
    let comment = remark.and_then(|remark| remark.strip_prefix(REVISED));
    let reception = match record.stage {
        Stage::Applied | Stage::Undoing if record.proposal.is_some() => Reception::Approved,
        Stage::Applied | Stage::Undoing => Reception::Unasked,
        Stage::Rejected | Stage::Undone => Reception::Declined,
        // With a remark, it only went with another.
        Stage::Skipped if remark.is_none() => Reception::Declined,
        Stage::Replaced if comment.is_some() => Reception::Declined,
        _ => Reception::Awaited,
    };
    filing::record_reception(db, &name(pass, record.id), reception, comment)
}
