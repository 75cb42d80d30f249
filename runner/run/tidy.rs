//! After `keep`: undo ends, run notes go to the trash, and the state lets go of all but the ledger.

use std::collections::HashSet;

use super::approvals::remove_own_note;
use super::outcome::{Outcomes, give_up_before};
use super::{RunError, Runner};
use crate::catalog::{LinkName, NoteId};
use crate::changes::audit;
use crate::reports::{Written, is_adopted};

/// Needs a fresh catalogue, and writes nothing if nothing is old enough. After pruning, returns the
/// notes that exist or may come back, so that the caller can forget the others.
pub fn tidy(runner: &Runner) -> Result<Option<HashSet<NoteId>>, RunError> {
    let Some(horizon) = runner.pruning.horizon(runner.config.keep)? else {
        return Ok(None);
    };
    let runner = Outcomes::lock(runner)?;
    give_up_before(&runner, horizon)?;
    for pass in runner.pruning.closed_before(horizon)? {
        if let Some(written) = runner.passes.note(&pass)?
            && let Err(error) = retire_run_note(&runner, &written)
        {
            tracing::warn!(%error, "an old run note stays where it is");
        }
        runner.pruning.prune(&pass)?;
    }
    let known = runner.catalog.known_notes()?;
    runner
        .pruning
        .sweep(horizon, &runner.catalog.snapshot(), &known)?;
    runner
        .journal
        .prune(horizon, &runner.pruning.entries_in_use()?)?;
    audit::prune(&runner.store, horizon)?;
    runner.gateway.prune(horizon)?;
    runner.store.prune(horizon)?;
    Ok(Some(known))
}

/// A note that the owner edited, moved or linked to is theirs, and only loses its undo box.
fn retire_run_note(runner: &Runner, written: &Written) -> Result<(), RunError> {
    let path = &written.path;
    let Some(current) = runner.vault.read(path)? else {
        return Ok(());
    };
    let snapshot = runner.catalog.snapshot();
    let linking = snapshot.linking_to([&LinkName::of(path.as_str())])?;
    let is_linked = linking
        .iter()
        .any(|entry| !entry.path.is_within(&runner.config.folder));
    let is_moved = snapshot
        .exact(path)
        .is_some_and(|entry| !entry.former_paths.is_empty());
    if !is_adopted(written, &String::from_utf8_lossy(&current)) && !is_linked && !is_moved {
        return remove_own_note(runner, path, true);
    }
    Ok(runner.reports.remove_undo(path)?)
}
