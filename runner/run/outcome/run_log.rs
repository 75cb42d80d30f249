//! Folds older routine run notes into logs, and reads what the owner wants undone there.

use jiff::Timestamp;

use super::{Outcomes, run_note, undo};
use crate::passes::{KeptNote, PassId, RunLog};
use crate::reports::{LogEntry, RunNote, ids_to_undo, wants_undo};
use crate::run::RunError;
use crate::run::approvals::tick_counts_at;
use crate::run::own_notes::{Claim, claim_on, remove_own_note, text_of};
use crate::vault::earliest;

/// So many of the latest passes keep their run notes, and so does each job's last.
const LATEST: usize = 10;
const MAX_ENTRIES: usize = 25;
/// A log is written whole for each entry, and sync carries it each time.
const MAX_BYTES: usize = 100_000;

pub(super) fn fold_older_notes(runner: &Outcomes) -> Result<(), RunError> {
    let snapshot = runner.catalog.snapshot();
    for KeptNote {
        pass, path, hash, ..
    } in runner.passes.routine_notes_before(LATEST)?
    {
        let Some(entry) = snapshot.exact(&path) else {
            continue;
        };
        let Some(written) = runner.passes.note(&pass)? else {
            continue;
        };
        let settles = runner.settles(&entry.stat);
        let is_in_use = entry.hash != hash && settles.is_some();
        let current = text_of(runner, &path)?;
        if is_in_use || current.is_empty() || wants_undo(&current) {
            continue;
        }
        if claim_on(runner, &written, &current)? != Claim::Runners {
            runner.passes.leave_note(&pass)?;
            continue;
        }
        let entry =
            (runner.reports).log_entry(&run_note::of(runner, &runner.passes.get(&pass)?)?.0)?;
        let log = log_for(runner, &pass, &entry)?;
        runner.logs.enter(&log, &entry)?;
        write(runner, &log, &[])?;
        if text_of(runner, &path)? == current {
            remove_own_note(runner, &path)?;
        }
    }
    Ok(())
}

/// Brings the pass's entry up to date, if it has one. False if it needs a run note of its own.
pub(super) fn update_entry(
    runner: &Outcomes,
    pass: &PassId,
    note: &RunNote,
) -> Result<bool, RunError> {
    let Some(log) = runner.logs.holding(pass)? else {
        return Ok(false);
    };
    let exists = |path| Ok::<_, RunError>(runner.vault.stat(path)?.is_some());
    let own_note = runner.passes.note(pass)?;
    let is_back = (own_note.as_ref()).map_or(Ok(false), |note| exists(&note.path))?;
    let has_log = exists(&log.path)?;
    let stays = note.status.is_routine() && has_log && !is_back;
    match stays {
        true => runner.logs.enter(&log, &runner.reports.log_entry(note)?)?,
        false => runner.logs.take_out(pass)?,
    }
    if has_log {
        write(runner, &log, &[])?;
    }
    Ok(stays)
}

/// Returns when to look again at logs that have only just changed.
pub(super) fn read_undo_ids(runner: &Outcomes) -> Result<Option<Timestamp>, RunError> {
    let snapshot = runner.catalog.snapshot();
    let mut again = None;
    for log in runner.logs.all()? {
        let edited = (snapshot.exact(&log.path))
            .filter(|entry| Some(entry.hash) != log.hash && entry.problem.is_none());
        let Some(entry) = edited else {
            continue;
        };
        let ids = ids_to_undo(&text_of(runner, &log.path)?);
        if ids.is_empty() {
            continue;
        }
        let passes = ids.iter().map(|id| runner.passes.find(id));
        let passes = passes.collect::<Result<Vec<_>, _>>()?;
        // One that names no run may be half typed.
        let still = match passes.iter().all(Option::is_some) {
            true => tick_counts_at(runner, &entry.stat),
            false => runner.settles(&entry.stat),
        };
        if still.is_some() {
            again = earliest(again, still);
            continue;
        }
        let mut refused = Vec::new();
        for (id, pass) in ids.iter().zip(passes) {
            let tried = pass.map(|pass| undo::undo_pass(runner, &pass, None));
            if tried.transpose()?.is_none_or(|tried| tried.is_empty()) {
                refused.push(id.clone());
            }
        }
        runner.reports.clear_undo_ids(&log.path, &ids)?;
        write(runner, &log, &refused)?;
    }
    Ok(again)
}

/// The one that has the pass already, else the newest if it is of the same month and has room.
fn log_for(runner: &Outcomes, pass: &PassId, entry: &LogEntry) -> Result<RunLog, RunError> {
    if let Some(log) = runner.logs.holding(pass)? {
        return Ok(log);
    }
    let path = runner.reports.log_path(entry)?;
    let mut logs = runner.logs.all()?.into_iter();
    match logs.rfind(|log| log.path.folder() == path.folder()) {
        Some(log)
            if log.entries < MAX_ENTRIES
                && log.bytes < MAX_BYTES
                && runner.vault.stat(&log.path)?.is_some() =>
        {
            Ok(log)
        }
        _ => Ok(runner.logs.begin(path)?),
    }
}

fn write(runner: &Outcomes, log: &RunLog, refused: &[String]) -> Result<(), RunError> {
    let written = (runner.reports).write_log(&log.path, &runner.logs.entries(log)?, refused)?;
    Ok(runner.logs.keep(log, &written)?)
}
