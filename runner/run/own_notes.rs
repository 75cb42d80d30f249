//! Taking the runner's notes out of the vault, with nothing of the owner's lost.

use super::{RunError, Runner};
use crate::catalog::LinkName;
use crate::reports::{Written, has_only_stamps, is_adopted};
use crate::vault::VaultPath;

/// Whose a note is that the runner wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    Runners,
    /// It has a property that is likely a plugin's, and may be the owner's.
    Doubtful,
    /// The owner has edited, moved or linked to it.
    Owners,
}

/// Needs a fresh catalogue.
pub(super) fn claim_on(
    runner: &Runner,
    written: &Written,
    current: &str,
) -> Result<Claim, RunError> {
    let snapshot = runner.catalog.snapshot();
    let linking = snapshot.linking_to([&LinkName::of(written.path.as_str())])?;
    let is_linked = (linking.iter()).any(|entry| !entry.path.is_within(&runner.config.folder));
    let is_moved =
        (snapshot.exact(&written.path)).is_some_and(|entry| !entry.former_paths().is_empty());
    Ok(if is_linked || is_moved || is_adopted(written, current) {
        Claim::Owners
    } else if has_only_stamps(current, snapshot.stamps()) {
        Claim::Runners
    } else {
        Claim::Doubtful
    })
}

/// Empty if there is no such note.
pub(super) fn text_of(runner: &Runner, note: &VaultPath) -> Result<String, RunError> {
    Ok(String::from_utf8_lossy(&runner.vault.read(note)?.unwrap_or_default()).into_owned())
}

pub(super) fn remove_own_note(runner: &Runner, note: &VaultPath) -> Result<(), RunError> {
    if runner.vault.stat(note)?.is_some() {
        runner.vault.remove_own(note)?;
    }
    runner.catalog.refresh_paths(std::slice::from_ref(note))?;
    Ok(())
}

/// Returns its name there, if it existed.
pub(super) fn trash_own_note(
    runner: &Runner,
    note: &VaultPath,
) -> Result<Option<String>, RunError> {
    let name = runner.vault.trash_own(note)?;
    runner.catalog.refresh_paths(std::slice::from_ref(note))?;
    Ok(name)
}
