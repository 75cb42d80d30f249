//! Writing the runner's own notes. The owner's notes change only through the journal.

use rustix::fs::FlockOperation;

use super::{Hash, Kind, Spot, Vault, VaultError, VaultPath};

const SHARED_SCRATCH: &str = "own";

impl Vault {
    /// Replaces or creates the file atomically. Returns false, having written nothing, if it
    /// already holds these bytes.
    pub fn write_own(&self, path: &VaultPath, bytes: impl AsRef<[u8]>) -> Result<bool, VaultError> {
        let (target, bytes) = (self.spot(path), bytes.as_ref());
        if target.read()?.as_deref() == Some(bytes) {
            return Ok(false);
        }
        self.with_scratch(path, |scratch| {
            scratch.create_durably(bytes, Some(&target))?;
            scratch.rename_over(&target).map(|()| true)
        })
    }

    /// As [`Self::write_own`], if the file has the hash `expected`, or is missing for `None`.
    /// Otherwise returns false, and the save that came in between stays.
    pub(crate) fn swap_own(
        &self,
        path: &VaultPath,
        expected: Option<Hash>,
        text: &str,
    ) -> Result<bool, VaultError> {
        let target = self.spot(path);
        let swapped = self.with_scratch(path, |scratch| {
            scratch.create_durably(text.as_bytes(), Some(&target))?;
            if target.hash()? != expected {
                return Ok(false);
            }
            if expected.is_none() {
                return scratch.rename_new(&target).map(|()| true);
            }
            // Only the displaced file can tell whether a save came between the look and the rename.
            scratch.exchange(&target)?;
            if scratch.hash()? == expected {
                return Ok(true);
            }
            if scratch.exchange(&target).is_err() || scratch.hash()? != Some(Hash::of(text)) {
                self.move_to_trash(scratch, path.name())?;
            }
            Ok(false)
        });
        match swapped {
            Err(VaultError::Occupied(_)) if target.kind()? == Some(Kind::File) => Ok(false),
            other => other,
        }
    }

    /// Clears up after a crash in the note's folder, which may see no other write.
    pub(crate) fn clear_scratch(&self, path: &VaultPath) -> Result<(), VaultError> {
        let scratch = self.scratch(path.folder(), SHARED_SCRATCH);
        if scratch.exists()? || scratch.aside().exists()? {
            self.with_scratch(path, |_| Ok(false))?;
        }
        Ok(())
    }

    fn with_scratch(
        &self,
        path: &VaultPath,
        write: impl FnOnce(&Spot) -> Result<bool, VaultError>,
    ) -> Result<bool, VaultError> {
        if let Some(folder) = path.parent() {
            self.create_folder(&folder)?;
        }
        // Writers take turns with one scratch name, so that the next clears up after a crash.
        let turn = self.spot(path).open_folder()?;
        let token = match rustix::fs::flock(&turn, FlockOperation::LockExclusive) {
            Ok(()) => SHARED_SCRATCH.to_owned(),
            Err(_) => format!("own-{:016x}", fastrand::u64(..)),
        };
        let scratch = self.scratch(path.folder(), &token);
        scratch.remove().map_err(|error| error.about(path))?;
        // An exchange that was cut short leaves a note there, and not necessarily this one.
        if scratch.aside().exists()? {
            self.move_to_trash(&scratch.aside(), "Recovered.md")?;
        }
        let written = write(&scratch);
        let _ = scratch.remove();
        written
    }

    /// It is no error if the file is gone already.
    pub(crate) fn remove_own(&self, path: &VaultPath) -> Result<(), VaultError> {
        self.spot(path).remove()
    }

    /// Moves the file, if there is one, to `.trash/`, and returns its name there.
    pub(crate) fn trash_own(&self, path: &VaultPath) -> Result<Option<String>, VaultError> {
        let file = self.spot(path);
        if !file.exists()? {
            return Ok(None);
        }
        Ok(Some(
            self.move_to_trash(&file, path.name())?.name().to_owned(),
        ))
    }

    /// Creates the folder and its parents. Nothing is written if it exists.
    pub(crate) fn create_folder(&self, path: &VaultPath) -> Result<(), VaultError> {
        let folder = self.spot(path);
        if folder.kind()? == Some(Kind::Folder) {
            return Ok(());
        }
        if let Some(parent) = path.parent() {
            self.create_folder(&parent)?;
        }
        folder.make_folder().map(drop)
    }
}
