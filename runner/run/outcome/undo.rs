//! Undoing a pass, or one change of it, from the command line or from its run note or log.

use jiff::Timestamp;

use super::{Outcomes, advance, apply, run_log, run_note, stop_runs};
use crate::changes::{UndoOutcome, audit};
use crate::passes::{ChangeRecord, Ending, KeptNote, PassRecord, Stage};
use crate::policy::{Reason, Verdict};
use crate::reports::wants_undo;
use crate::run::approvals::tick_counts_at;
use crate::run::own_notes::text_of;
use crate::run::presence::Permit;
use crate::run::{RunError, Runner, turns};
use crate::vault::earliest;

/// `only` counts from 1, as the run note does. Returns the changes that it tried to undo or withdrew.
pub(crate) fn undo(
    runner: &Runner,
    id: &str,
    only: Option<usize>,
) -> Result<Vec<ChangeRecord>, RunError> {
    let runner = Outcomes::lock(runner)?;
    let pass = (runner.passes.find(id)?).ok_or_else(|| RunError::NoSuchRun(id.to_owned()))?;
    let tried = undo_pass(&runner, &pass, only)?;
    if tried.is_empty() {
        let what = only.map_or("no change that".to_owned(), |number| {
            format!("no change {number} that")
        });
        return Err(RunError::Refused(format!(
            "run {} has {what} is applied and still kept. Its run note says what became of each",
            pass.id
        )));
    }
    Ok(tried)
}

/// Returns when to look again at notes that have only just changed.
pub(in crate::run) fn read_undo_ticks(runner: &Outcomes) -> Result<Option<Timestamp>, RunError> {
    let snapshot = runner.catalog.snapshot();
    let mut again = run_log::read_undo_ids(runner)?;
    for KeptNote {
        pass, path, hash, ..
    } in runner.passes.kept_notes()?
    {
        let edited = snapshot
            .exact(&path)
            .filter(|entry| entry.hash != hash && entry.problem.is_none());
        let Some(entry) = edited else {
            continue;
        };
        if !wants_undo(&text_of(runner, &path)?) {
            continue;
        }
        if let Some(still) = tick_counts_at(runner, &entry.stat) {
            again = earliest(again, Some(still));
            continue;
        }
        undo_pass(runner, &runner.passes.get(&pass)?, None)?;
        // A tick that is left on the note, because some change could not be undone, would act again.
        if wants_undo(&text_of(runner, &path)?) {
            runner.reports.remove_undo(&path)?;
            run_note::report(runner, &runner.passes.get(&pass)?)?;
        }
    }
    Ok(again)
}

/// The journal's recovery may have finished an undo, and the records must say so too.
pub(in crate::run) fn finish_interrupted_undos(runner: &Runner) -> Result<(), RunError> {
    let passes = runner.changes.undoing()?;
    if !passes.is_empty()
        && let Some(runner) = Outcomes::try_lock(runner)?
    {
        for pass in &passes {
            advance(&runner, pass, &Permit::Unknown(None))?;
        }
    }
    Ok(())
}

/// What still waits is withdrawn, since it may be the other half of what is taken back.
pub(super) fn undo_pass(
    runner: &Outcomes,
    pass: &PassRecord,
    only: Option<usize>,
) -> Result<Vec<ChangeRecord>, RunError> {
    apply::take_in_interrupted(runner, pass)?;
    let records = runner.changes.of(&pass.id)?;
    let is_wanted = |index: usize| {
        only.is_none_or(|only| only == index + 1) && records[index].stage() == Stage::Applied
    };
    let Some(first) = (0..records.len()).find(|&index| is_wanted(index)) else {
        return Ok(Vec::new());
    };
    let waits = |record: &ChangeRecord| {
        record.stage().is_open() && (only.is_none() || record.run == records[first].run)
    };
    let touched: Vec<usize> = (0..records.len())
        .filter(|&index| is_wanted(index) || waits(&records[index]))
        .collect();
    let mut taken: Vec<_> = touched
        .iter()
        .map(|&index| records[index].clone())
        .collect();
    for record in &mut taken {
        if record.stage().is_open() {
            record.withdraw()
        } else {
            record.begin_undo()
        }
    }
    // Recorded before the journal is asked, so that a crash cannot part the two.
    runner.changes.save_withdrawal(&pass.id, &taken)?;

    if only.is_none() {
        for run in runner.runs.undelivered(&pass.id)? {
            runner.runs.drop_delivery(
                &pass.id,
                run.number,
                "The answer that waited for its note was withdrawn.",
            )?;
        }
        if let Some(job) = pass.job_id.filter(|_| pass.finished.is_none())
            && let Some(_idle) = turns::try_lock_job(runner, job)?
        {
            runner
                .passes
                .add_notice(&pass.id, "The runs that were left were withdrawn.")?;
            stop_runs(runner, pass, &Ending::Withdrawn)?;
        }
    }
    advance(runner, &pass.id, &Permit::Unknown(None))?;
    let records = runner.changes.of(&pass.id)?;
    Ok(touched
        .iter()
        .filter_map(|&index| records.get(index).cloned())
        .collect())
}

/// Has the journal take back what the owner asked it to, the latest entry first.
pub(super) fn carry_out(runner: &Outcomes, pass: &PassRecord) -> Result<(), RunError> {
    let mut records = runner.changes.at(&pass.id, Stage::Undoing)?;
    records.sort_by_key(ChangeRecord::journal_position);
    let entry_of = |record: &ChangeRecord| record.journal_position().map(|(entry, _)| entry);
    for same_entry in records
        .chunk_by_mut(|one, next| entry_of(one) == entry_of(next))
        .rev()
    {
        let Some(entry) = entry_of(&same_entry[0]) else {
            continue;
        };
        let positions: Vec<usize> = same_entry
            .iter()
            .filter_map(|record| Some(record.journal_position()?.1))
            .collect();
        let outcomes = match runner.journal.undo_some(entry, &positions) {
            Ok(undone) => undone.outcomes,
            Err(error) if error.is_about_the_entry() => {
                let kept = |&position: &usize| (position, UndoOutcome::Kept(error.to_string()));
                positions.iter().map(kept).collect()
            }
            Err(error) => return Err(error.into()),
        };
        let mut decisions = Vec::new();
        for (record, position) in same_entry.iter_mut().zip(positions) {
            match outcomes.iter().find(|(undone, _)| *undone == position) {
                Some((_, kept @ UndoOutcome::Kept(_))) => record.keep(&kept.to_string()),
                _ => {
                    record.finish_undo();
                    let decided = audit::Decided::new(
                        "undo",
                        record.describe(),
                        Verdict::allow(Reason::Undo),
                    );
                    decisions.push((record.run, decided));
                }
            }
        }
        super::log_decisions(runner, pass, decisions)?;
        runner.changes.save(&pass.id, same_entry)?;
    }
    Ok(())
}
