//! Writing the runner's own notes. The owner's notes change only through the journal.

use rustix::fs::FlockOperation;

use super::{Kind, Vault, VaultError, VaultPath};

impl Vault {
    /// Replaces or creates the file atomically. Returns false, having written nothing, if it
    /// already holds these bytes.
    pub fn write_own(&self, path: &VaultPath, bytes: impl AsRef<[u8]>) -> Result<bool, VaultError> {
        let (target, bytes) = (self.slot(path), bytes.as_ref());
        if target.read()?.as_deref() == Some(bytes) {
            return Ok(false);
        }
        if let Some(folder) = path.parent() {
            self.create_folder(&folder)?;
        }
        // Writers take turns with one scratch name, so that the next clears up after a crash.
        let turn = target.open_folder()?;
        let token = match rustix::fs::flock(&turn, FlockOperation::LockExclusive) {
            Ok(()) => "own".to_owned(),
            Err(_) => format!("own-{:016x}", fastrand::u64(..)),
        };
        let scratch = self.scratch(path.folder(), &token);
        scratch.remove().map_err(|error| error.about(path))?;
        let written = scratch
            .create_durably(bytes, Some(&target))
            .and_then(|()| scratch.rename_over(&target));
        if written.is_err() {
            let _ = scratch.remove();
        }
        written.map(|()| true)
    }

    /// It is no error if the file is gone already.
    pub fn remove_own(&self, path: &VaultPath) -> Result<(), VaultError> {
        self.slot(path).remove()
    }

    /// Moves the file, if there is one, to `.trash/`.
    pub fn trash_own(&self, path: &VaultPath) -> Result<(), VaultError> {
        let file = self.slot(path);
        if file.exists()? {
            self.move_to_trash(&file, path.name())?;
        }
        Ok(())
    }

    /// Creates the folder and its parents. Nothing is written if it exists.
    pub fn create_folder(&self, path: &VaultPath) -> Result<(), VaultError> {
        let folder = self.slot(path);
        if folder.kind()? == Some(Kind::Folder) {
            return Ok(());
        }
        if let Some(parent) = path.parent() {
            self.create_folder(&parent)?;
        }
        folder.make_folder().map(drop)
    }
}
