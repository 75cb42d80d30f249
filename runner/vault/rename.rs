//! Renames that never destroy what they displace.
//!
//! `renameat2` makes them atomic. Old kernels and network shares lack it, so there they take
//! several calls, and [`Spot::mend_exchange`] and [`Spot::mend_rename`] tidy up after a crash.

use rustix::fs::{AtFlags, RenameFlags};
use rustix::io::Errno;

use super::{Spot, Vault, VaultError, numbered_name};

impl Spot {
    /// Fails with [`VaultError::Occupied`] rather than overwrite.
    pub(crate) fn rename_new(&self, to: &Spot) -> Result<(), VaultError> {
        let (from_folder, to_folder) = (self.open_folder()?, to.open_folder()?);
        let (from_name, to_name) = (self.name(), to.name());
        let flags = RenameFlags::NOREPLACE;
        let refused = |errno| match errno {
            Errno::EXIST => VaultError::Occupied(to.to_string()),
            _ => to.failed("write", errno),
        };
        match rustix::fs::renameat_with(&from_folder, from_name, &to_folder, to_name, flags) {
            Err(errno) if is_unsupported(errno) => {}
            other => return other.map_err(refused),
        }
        match rustix::fs::linkat(
            &from_folder,
            from_name,
            &to_folder,
            to_name,
            AtFlags::empty(),
        ) {
            Ok(()) => self.drop_link(to),
            // No hard links either (FAT, some shares): look first, which leaves a moment's gap.
            Err(errno) if is_unsupported(errno) || errno == Errno::PERM => {
                if to.exists()? {
                    return Err(refused(Errno::EXIST));
                }
                self.rename_over(to)
            }
            Err(errno) => Err(refused(errno)),
        }
    }

    /// Swaps this scratch file with `target`, so that the caller can inspect what was displaced.
    ///
    /// Without `renameat2` the target is absent for a moment. Should somebody create it just then,
    /// theirs stays, this fails with [`VaultError::Occupied`], and the old file is in [`Self::aside`].
    pub(crate) fn exchange(&self, target: &Spot) -> Result<(), VaultError> {
        let (own, other) = (self.open_folder()?, target.open_folder()?);
        let flags = RenameFlags::EXCHANGE;
        match rustix::fs::renameat_with(&own, self.name(), &other, target.name(), flags) {
            Err(errno) if is_unsupported(errno) => {}
            other => return other.map_err(|errno| target.failed("write", errno)),
        }
        target.rename_over(&self.aside())?;
        let installed = self.rename_new(target);
        self.mend_exchange(target)?;
        installed
    }

    /// Where an exchange without `renameat2` parks the displaced file.
    pub(crate) fn aside(&self) -> Spot {
        self.sibling(&self.name().replace(".tmp", "-aside.tmp"))
    }

    /// Leaves an interrupted [`Self::exchange`] either done or not begun.
    pub(crate) fn mend_exchange(&self, target: &Spot) -> Result<(), VaultError> {
        let aside = self.aside();
        aside.mend_rename(target)?;
        if !aside.exists()? {
            return Ok(());
        }
        self.mend_rename(target)?;
        if !self.exists()? {
            return aside.rename_over(self);
        }
        match aside.rename_new(target) {
            Err(VaultError::Occupied(_)) => Ok(()),
            other => other,
        }
    }

    /// Finishes a [`Self::rename_new`] that was interrupted with the file under both names.
    pub(crate) fn mend_rename(&self, to: &Spot) -> Result<(), VaultError> {
        if self.is_link_to(to)? {
            self.remove()?;
        }
        Ok(())
    }

    /// Removes the old name of a freshly linked file. A save that replaced it meanwhile stays.
    fn drop_link(&self, to: &Spot) -> Result<(), VaultError> {
        // Shares may invent an inode number for each name, so the content is a second witness.
        if self.is_link_to(to)? || self.name().starts_with('.') || self.hash()? == to.hash()? {
            self.remove()?;
        }
        Ok(())
    }

    fn is_link_to(&self, other: &Spot) -> Result<bool, VaultError> {
        let both = self.status()?.zip(other.status()?);
        Ok(both.is_some_and(|(own, other)| {
            own.st_nlink > 1 && (own.st_dev, own.st_ino) == (other.st_dev, other.st_ino)
        }))
    }

    pub(super) fn rename_over(&self, to: &Spot) -> Result<(), VaultError> {
        rustix::fs::renameat(
            self.open_folder()?,
            self.name(),
            to.open_folder()?,
            to.name(),
        )
        .map_err(|errno| to.failed("write", errno))
    }

    /// Renames to `wanted`, numbered from ` 2` if that is taken. Returns where the file went.
    pub(crate) fn rename_numbered(&self, wanted: &Spot) -> Result<Spot, VaultError> {
        let mut target = wanted.clone();
        for number in 2.. {
            self.mend_rename(&target)?;
            if !self.exists()? {
                break;
            }
            match self.rename_new(&target) {
                Err(VaultError::Occupied(_)) => {
                    target = wanted.sibling(&numbered_name(wanted.name(), number));
                }
                other => return other.map(|()| target),
            }
        }
        Ok(target)
    }
}

impl Vault {
    /// Moves a file to `.trash/name`, as Obsidian's local trash does.
    pub(crate) fn move_to_trash(&self, file: &Spot, name: &str) -> Result<Spot, VaultError> {
        self.trash().make_folder()?;
        file.rename_numbered(&self.in_trash(name))
    }
}

fn is_unsupported(errno: Errno) -> bool {
    matches!(errno, Errno::NOSYS | Errno::INVAL | Errno::NOTSUP)
}
