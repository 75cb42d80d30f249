//! After `keep`: undo ends, run notes and logs go to the trash for as long again, and the state lets go of all but the ledger.

use std::collections::HashSet;

use jiff::Timestamp;

use super::outcome::{Outcomes, give_up_before};
use super::own_notes::{Claim, claim_on, trash_own_note};
use super::{RunError, Runner};
use crate::catalog::NoteId;
use crate::changes::{MadeFile, audit};
use crate::reports::Written;
use crate::vault::Hash;

/// Needs a fresh catalogue, and writes nothing if nothing is old enough. After pruning, returns the
/// notes that exist or may come back, so that the caller can forget the others.
pub(crate) fn tidy(runner: &Runner) -> Result<Option<HashSet<NoteId>>, RunError> {
    let Some(horizon) = runner.pruning.horizon(runner.config.keep)? else {
        return Ok(None);
    };
    let runner = Outcomes::lock(runner)?;
    give_up_before(&runner, horizon)?;
    for pass in runner.pruning.closed_before(horizon)? {
        if let Some(written) = runner.passes.note(&pass)? {
            retire(&runner, &written);
        }
        runner.pruning.prune(&pass)?;
    }
    for log in runner.logs.spent()? {
        retire(&runner, &runner.logs.written(&log)?);
        runner.logs.forget(&log)?;
    }
    empty_own_trash(&runner, horizon)?;
    let known = runner.catalog.known_notes()?;
    runner
        .pruning
        .sweep(horizon, &runner.catalog.snapshot(), &known)?;
    runner
        .journal
        .prune(horizon, &runner.pruning.entries_in_use()?)?;
    (runner.documents).prune(&runner.catalog.snapshot(), horizon)?;
    // An approval may be asked for some time after its run, and then lasts for `keep`.
    let expired = horizon.checked_sub(runner.config.keep);
    MadeFile::prune(runner.store.dir(), expired.unwrap_or(Timestamp::MIN))?;
    audit::prune(&runner.store, horizon)?;
    runner.gateway.prune(horizon)?;
    runner.store.prune(horizon)?;
    Ok(Some(known))
}

/// One that the owner has made theirs stays, and only loses its means of undo.
fn retire(runner: &Runner, written: &Written) {
    let attempt = || {
        let path = &written.path;
        let Some(current) = runner.vault.read(path)? else {
            return Ok(());
        };
        let claim = claim_on(runner, written, &String::from_utf8_lossy(&current))?;
        if claim == Claim::Owners {
            return Ok(runner.reports.remove_undo(path)?);
        }
        if let Some(name) = trash_own_note(runner, path)?.filter(|_| claim == Claim::Runners) {
            runner.pruning.note_trashed(&name, Hash::of(&current))?;
        }
        if let Some(month) = path.parent() {
            // It fails while the folder holds anything.
            let _ = runner.vault.spot(&month).remove_empty_folder();
        }
        Ok::<_, RunError>(())
    };
    if let Err(error) = attempt() {
        tracing::warn!(%error, "an old run note stays where it is");
    }
}

/// Removes what the runner put in the trash before `horizon`, where that is still as it was put.
fn empty_own_trash(runner: &Runner, horizon: Timestamp) -> Result<(), RunError> {
    for (name, hash) in runner.pruning.take_trashed(horizon)? {
        let file = runner.vault.in_trash(&name);
        if file.hash().is_ok_and(|found| found == Some(hash))
            && let Err(error) = file.remove()
        {
            tracing::warn!(%error, "an old run note stays in the trash");
        }
    }
    Ok(())
}
