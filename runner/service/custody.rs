//! Whose vault this is. Two stores that each think it theirs would both run every job.
//!
//! `Status.md` names its store and counts the passes that it has started and the plans that it has
//! applied. Another name means a second runner or a lost state folder; a higher count means that
//! the state came back from a backup.

use std::sync::Arc;

use super::ServiceError;
use crate::catalog::{CatalogError, Snapshot};
use crate::due::tables;
use crate::reports::{Reports, Status, StatusTicks, read_status};
use crate::run::{RunError, Runner};
use crate::vault::{ChangeHint, Vault};

pub(super) fn read_ticks(vault: &Vault, reports: &Reports) -> Result<StatusTicks, ServiceError> {
    let text = vault.read(&reports.status_path()?)?.unwrap_or_default();
    Ok(read_status(&String::from_utf8_lossy(&text)))
}

/// What `Status.md` should say of this store.
pub(super) fn signature(runner: &Runner) -> Result<String, ServiceError> {
    Ok(format!("{}-{}", runner.store.id(), progress(runner)?))
}

fn progress(runner: &Runner) -> Result<u64, ServiceError> {
    let (starts, _) = runner.store.read(tables::custody)?;
    Ok(starts + runner.journal.length().map_err(RunError::from)?)
}

/// For commands that only read: they need custody only if reading can call a paid model.
pub(crate) fn require_custody_to_read(runner: &Runner) -> Result<(), ServiceError> {
    let config = &runner.config;
    let paid = [
        &config.embeddings,
        &config.transcription,
        &config.vision,
        &config.images,
    ];
    if paid.iter().all(|model| model.is_none()) {
        return Ok(());
    }
    require_custody(runner)
}

/// Fails if nothing may be spent or applied until the owner lets this store take over.
pub(crate) fn require_custody(runner: &Runner) -> Result<(), ServiceError> {
    tables::migrate(&runner.store)?;
    let ticks = read_ticks(&runner.vault, &runner.reports)?;
    let (starts, offered_to) = runner.store.read(tables::custody)?;
    let Some(signature) = ticks.store else {
        return Ok(());
    };
    let (store, their_progress) = signature.split_once('-').unwrap_or((&signature, "0"));
    if store == runner.store.id() && their_progress.parse().unwrap_or(0) <= progress(runner)? {
        return Ok(());
    }
    if ticks.take_over {
        return take_over(runner);
    }
    // Offered once, because a runner that is alive writes its own note back.
    if offered_to.as_deref() != Some(store) {
        let offer = Status {
            store: signature.clone(),
            offer_take_over: true,
            paused: ticks.paused,
            ..Status::default()
        };
        runner.reports.write_status(&offer)?;
        runner
            .store
            .write(|db| tables::save_custody(db, starts, Some(store)))?;
    }
    Err(ServiceError::Foreign)
}

/// Recovers from a crash and refreshes the catalogue. Fails if the vault is gone or is another store's.
pub(super) fn enter_vault(
    runner: &Runner,
    touched: &ChangeHint,
) -> Result<Arc<Snapshot>, ServiceError> {
    if runner.journal.recover().is_err() {
        // Recovery too waits for vanished notes.
        refresh_or_ask(runner, &ChangeHint::Anything)?;
        runner.journal.recover()?;
    }
    let snapshot = refresh_or_ask(runner, touched)?;
    require_custody(runner)?;
    Ok(snapshot)
}

/// When most notes vanish but our own `Status.md` stays, this is the right disk, and the owner may
/// have removed them. Only then is anything written: the question.
fn refresh_or_ask(runner: &Runner, touched: &ChangeHint) -> Result<Arc<Snapshot>, ServiceError> {
    let (vanished, gone) = match runner.catalog.refresh_after(touched) {
        Err(gone @ CatalogError::VaultGone { found, known, .. }) => (known - found, gone),
        other => return Ok(other?),
    };
    let ticks = read_ticks(&runner.vault, &runner.reports).unwrap_or_default();
    if !ticks
        .store
        .is_some_and(|store| store.starts_with(runner.store.id()))
    {
        return Err(gone.into());
    }
    require_custody(runner)?;
    if ticks.notes_removed {
        return Ok(runner.catalog.refresh_accepting_absence()?);
    }
    runner.reports.write_status(&Status {
        store: signature(runner)?,
        vanished: Some(vanished),
        paused: ticks.paused,
        ..Status::default()
    })?;
    Err(gone.into())
}

/// Brings the count in `Status.md` up to date after a command has applied something.
pub(crate) fn sign_status(runner: &Runner) -> Result<(), ServiceError> {
    let _lock = runner.store.lock("plan")?;
    Ok(runner
        .reports
        .sign_status(runner.store.id(), &signature(runner)?)?)
}

/// Makes the vault this store's. Another runner stops when it next looks.
pub(crate) fn take_over(runner: &Runner) -> Result<(), ServiceError> {
    tables::migrate(&runner.store)?;
    let ticks = read_ticks(&runner.vault, &runner.reports)?;
    let ours = signature(runner)?;
    if ticks.store.is_some_and(|signature| signature != ours) {
        runner
            .store
            .write(|db| tables::save_custody(db, tables::custody(db)?.0, None))?;
        runner.reports.write_status(&Status {
            store: ours,
            paused: ticks.paused,
            ..Status::default()
        })?;
    }
    Ok(())
}
