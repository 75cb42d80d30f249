//! Choosing the exact path of a new file or folder.

use unicode_normalization::UnicodeNormalization;

use super::DraftError;
use super::tree::Tree;
use crate::vault::{Kind, VaultError, VaultPath, check_name};

impl Tree {
    /// `wanted`, with existing folders spelled as they are and new names in composed Unicode form.
    /// Every new name must suit all devices, and differ from its neighbours in more than case.
    /// `mover` is the file or folder that is being renamed, whose old name is no obstacle.
    pub(super) fn free_path(
        &self,
        wanted: &VaultPath,
        mover: Option<&VaultPath>,
    ) -> Result<VaultPath, DraftError> {
        let parent = wanted
            .parent()
            .map(|parent| self.folder_path(&parent))
            .transpose()?;
        // A file keeps the name that it has, even one that we would not have given it.
        let path = match mover {
            Some(mover) if mover.name() == wanted.name() => below(parent.as_ref(), wanted.name())?,
            _ => new_name(parent.as_ref(), wanted.name())?,
        };
        self.former_path(&path, mover)
    }

    /// A path that a file has had before, and so is not judged again, if it is free.
    pub(super) fn former_path(
        &self,
        path: &VaultPath,
        mover: Option<&VaultPath>,
    ) -> Result<VaultPath, DraftError> {
        let taken = self.file(path).or_else(|| self.folder(path));
        if taken.is_some_and(|taken| Some(taken) != mover) {
            return Err(DraftError::Exists(path.clone()));
        }
        self.check_disk(path, mover)?;
        Ok(path.clone())
    }

    /// The existing folder's spelling, or a path at which it can be made.
    pub(super) fn folder_path(&self, wanted: &VaultPath) -> Result<VaultPath, DraftError> {
        if let Some(existing) = self.folder(wanted) {
            return Ok(existing.clone());
        }
        let parent = wanted
            .parent()
            .map(|parent| self.folder_path(&parent))
            .transpose()?;
        let path = new_name(parent.as_ref(), wanted.name())?;
        // Folders are made before files move, so even a vacated name is taken.
        if self.file(&path).is_some() || self.snapshot.get(&path).is_some() {
            return Err(DraftError::NotAFolder(wanted.clone()));
        }
        if self.vault.spot(&path).kind()? != Some(Kind::Folder) {
            self.check_disk(&path, None)?;
        }
        Ok(path)
    }

    /// The catalogue lists neither symlinks nor what arrived a moment ago.
    fn check_disk(&self, path: &VaultPath, mover: Option<&VaultPath>) -> Result<(), DraftError> {
        let spot = self.vault.spot(path);
        if spot.kind()? == Some(Kind::Symlink) {
            return Err(VaultError::Symlink(path.to_string()).into());
        }
        let evicted = spot.sibling(&format!(".{}.icloud", path.name())).exists()?;
        let mut taken = evicted;
        for name in spot.spellings()? {
            let found = below(path.parent().as_ref(), &name)?;
            taken |= !self.overrides(&found) && Some(&found) != mover;
        }
        if taken {
            return Err(DraftError::Exists(path.clone()));
        }
        Ok(())
    }
}

fn new_name(folder: Option<&VaultPath>, name: &str) -> Result<VaultPath, DraftError> {
    let name: String = name.nfc().collect();
    check_name(&name)?;
    below(folder, &name)
}

fn below(folder: Option<&VaultPath>, name: &str) -> Result<VaultPath, DraftError> {
    Ok(folder.map_or_else(|| VaultPath::parse(name), |folder| folder.join(name))?)
}
