//! Taking an entry's steps all or nothing, and picking up after a crash.
//!
//! | Phase | On disk | After a crash |
//! |---|---|---|
//! | `Staging` | scratch files only | remove them, and forget the entry |
//! | `Prepared` | any number of steps taken | finish if one was taken, else revert |
//! | `Reverting` | the same, after a commit that failed | revert |
//! | `Committed` | displaced files still in scratch | dispose of them |
//! | `Done` | nothing of ours | |

use std::collections::HashSet;
use std::time::Duration;

use super::records::Phase;
use super::rescue::RescueCause;
use super::steps::{FileStep, Staging, Steps};
use super::{EntryId, Journal, JournalError};
use crate::changes::tree::FileContent;
use crate::vault::{Spot, VaultError, VaultPath, parallel};

/// Time for a save that has opened a file to finish writing to it.
pub(super) const SAVE_GRACE: Duration = Duration::from_millis(200);

pub(super) struct Commit<'a> {
    pub journal: &'a Journal,
    pub id: EntryId,
    pub steps: &'a Steps,
}

impl Commit<'_> {
    /// `in_use` says that somebody saved one of the files a moment ago, and may be saving again.
    pub(super) fn run(&self, stagings: Vec<Staging>, in_use: bool) -> Result<(), JournalError> {
        let prepared = self
            .stage(stagings)
            .and_then(|()| self.enter(Phase::Prepared));
        if let Err(error) = prepared {
            log_unfinished(self.abandon());
            return Err(error);
        }
        self.finish(0, in_use)
    }

    pub(super) fn resume(&self, phase: Phase) -> Result<(), JournalError> {
        match phase {
            Phase::Staging => self.abandon(),
            Phase::Prepared => match self.steps.progress(&self.journal.vault)? {
                0 => self.revert(),
                taken => match self.finish(taken, false) {
                    Err(error) if self.journal.is_unfinished(self.id)? => Err(error),
                    _ => Ok(()),
                },
            },
            Phase::Reverting => self.revert(),
            Phase::Committed => self.dispose(),
            Phase::Done => Ok(()),
        }
    }

    fn stage(&self, stagings: Vec<Staging>) -> Result<(), JournalError> {
        let stage = |staging: &Staging| {
            let path = self.steps.list[staging.step].path();
            self.stage_file(staging, path)
                .map_err(|error| blame(error, path))
        };
        parallel::flush(&stagings, stage)
            .into_iter()
            .collect::<Result<(), _>>()?;
        if let Some((path, _)) = self.steps.trashed().first() {
            let made = self.journal.vault.trash().make_folder();
            made.map_err(|error| blame(error.into(), path))?;
        }
        Ok(())
    }

    fn stage_file(&self, staging: &Staging, path: &VaultPath) -> Result<(), JournalError> {
        let scratch = self.scratch(staging.step);
        let like = staging
            .like
            .as_ref()
            .map(|path| self.journal.vault.spot(path));
        let file = match &staging.content {
            Some(FileContent::Text(text)) => scratch.create(text.as_bytes(), like.as_ref()),
            Some(FileContent::Kept(hash)) => scratch.create(self.journal.open_copy(*hash)?, None),
            Some(FileContent::Made(file)) => {
                scratch.create(file.open(self.journal.store.dir())?, None)
            }
            None => {
                let original = like.as_ref().map(Spot::open).transpose()?.flatten();
                scratch.create(original.ok_or_else(|| busy(path))?, like.as_ref())
            }
        };
        let file = file.map_err(|error| error.about(path))?;
        let set_mode = |mode: u32| {
            let mode = rustix::fs::Mode::from_raw_mode(mode as rustix::fs::RawMode);
            crate::vault::set_mode(&file, mode)
        };
        let flushed = staging
            .mode
            .map_or(Ok(()), set_mode)
            .and_then(|()| crate::vault::flush(&file));
        Ok(flushed.map_err(|errno| VaultError::Io {
            action: "write",
            path: path.to_string(),
            source: errno.into(),
        })?)
    }

    fn finish(&self, taken: usize, in_use: bool) -> Result<(), JournalError> {
        if let Err(error) = self.take_steps(taken, in_use) {
            log_unfinished(self.revert());
            return Err(error);
        }
        // A commit that reports an error may still have reached the disk, so it is taken back first.
        if let Err(error) = self.enter(Phase::Committed) {
            log_unfinished(self.enter(Phase::Reverting).and_then(|()| self.revert()));
            return Err(error);
        }
        log_unfinished(self.dispose());
        Ok(())
    }

    fn take_steps(&self, taken: usize, in_use: bool) -> Result<(), JournalError> {
        for (index, step) in self.steps.list.iter().enumerate().skip(taken) {
            self.take(index).map_err(|error| match error {
                JournalError::Vault(VaultError::Occupied(_)) => busy(step.path()),
                other => blame(other, step.path()),
            })?;
        }
        self.sync_folders()?;
        if in_use {
            std::thread::sleep(SAVE_GRACE);
        }
        // Only the displaced file can tell whether a save came between our look and our rename.
        for (index, step) in self.steps.list.iter().enumerate() {
            if let FileStep::Replace { before, .. } | FileStep::Remove { before, .. } = step
                && self.scratch(index).hash()? != Some(*before)
            {
                return Err(busy(step.path()));
            }
        }
        Ok(())
    }

    fn take(&self, index: usize) -> Result<(), JournalError> {
        let step = &self.steps.list[index];
        let vault = &self.journal.vault;
        let (scratch, target) = (self.scratch(index), vault.spot(step.path()));
        if let FileStep::Replace { before, .. } | FileStep::Remove { before, .. } = step
            && target.hash()? != Some(*before)
        {
            return Err(busy(step.path()));
        }
        match step {
            FileStep::Replace { .. } => scratch.exchange(&target)?,
            FileStep::Remove { .. } => target.rename_new(&scratch)?,
            FileStep::MakeFolder { .. } => drop(target.make_folder()?),
            FileStep::Rename { from, .. } => vault.spot(from).rename_new(&target)?,
            FileStep::Create { .. } => scratch.rename_new(&target)?,
            FileStep::DropFolder { .. } => {}
        }
        Ok(())
    }

    /// Takes the steps back, last first. It needs no space on the disk, since it only renames.
    fn revert(&self) -> Result<(), JournalError> {
        let vault = &self.journal.vault;
        let taken = self.steps.progress(vault)?;
        for (index, step) in self.steps.list.iter().enumerate().rev() {
            let (scratch, target) = (self.scratch(index), vault.spot(step.path()));
            match step {
                FileStep::MakeFolder { .. } => target.remove_empty_folder()?,
                _ if index >= taken || !self.steps.shows_taken(vault, index)? => {}
                FileStep::Replace { path, after, .. } => {
                    self.journal.fold(&scratch, *after, path)?
                }
                FileStep::Remove { path, .. } => self.journal.put_back(&scratch, path)?,
                FileStep::Rename { from, .. } => self.journal.put_back(&target, from)?,
                FileStep::Create { path, after, .. } => {
                    target.rename_new(&scratch)?;
                    if scratch.hash()? != Some(*after) {
                        self.journal.put_back(&scratch, path)?;
                    }
                }
                FileStep::DropFolder { .. } => {}
            }
        }
        self.sync_folders()?;
        self.abandon()
    }

    fn abandon(&self) -> Result<(), JournalError> {
        // In a prepared entry, a missing scratch file would read as a step taken.
        self.enter(Phase::Staging)?;
        for (index, step) in self.steps.list.iter().enumerate() {
            self.journal
                .rescue_strays(&self.scratch(index), step.path())?;
            self.scratch(index).remove()?;
        }
        self.journal.forget(self.id)
    }

    fn dispose(&self) -> Result<(), JournalError> {
        let vault = &self.journal.vault;
        for (index, step) in self.steps.list.iter().enumerate() {
            let scratch = self.scratch(index);
            match step {
                FileStep::Replace { path, before, .. } => {
                    // A program that had the old file open may have written to it since.
                    let path = self.final_path(path);
                    if scratch.hash()?.is_some_and(|hash| hash != *before) {
                        self.journal.fold(&scratch, *before, path)?;
                    }
                    self.journal.rescue_strays(&scratch, path)?;
                    scratch.remove()?;
                }
                FileStep::Remove {
                    path,
                    before,
                    to_trash,
                } => match scratch.hash()? {
                    None => {}
                    Some(hash) if hash != *before => self.journal.put_back(&scratch, path)?,
                    Some(_) if *to_trash => self.trash(&scratch, path)?,
                    Some(_) => scratch.remove()?,
                },
                // An empty folder that stays is no reason to hold everything up.
                FileStep::DropFolder { path } => drop(vault.spot(path).remove_empty_folder()),
                _ => {}
            }
        }
        self.enter(Phase::Done)
    }

    fn trash(&self, file: &Spot, path: &VaultPath) -> Result<(), JournalError> {
        match self.journal.vault.move_to_trash(file, path.name()) {
            Err(error) if error.is_lasting() => {
                self.journal
                    .keep_beside(file, path, RescueCause::TrashRefused)
            }
            other => Ok(other.map(drop)?),
        }
    }

    fn final_path<'a>(&'a self, path: &'a VaultPath) -> &'a VaultPath {
        let renamed = self
            .steps
            .list
            .iter()
            .find(|step| matches!(step, FileStep::Rename { from, .. } if from == path));
        renamed.map_or(path, FileStep::path)
    }

    fn sync_folders(&self) -> Result<(), VaultError> {
        let mut synced = HashSet::new();
        let paths = self.steps.list.iter().flat_map(FileStep::paths);
        let paths: Vec<_> = paths.filter(|path| synced.insert(path.folder())).collect();
        parallel::flush(&paths, |path| self.journal.vault.spot(path).sync_folder())
            .into_iter()
            .collect()
    }

    fn scratch(&self, index: usize) -> Spot {
        self.steps.scratch(&self.journal.vault, index)
    }

    fn enter(&self, phase: Phase) -> Result<(), JournalError> {
        self.journal.set_phase(self.id, phase)
    }
}

/// Tells a file that vanished, or that we may not write, from a failure of the whole disk.
fn blame(error: JournalError, path: &VaultPath) -> JournalError {
    match error {
        JournalError::Vault(error) if error.is_not_found() => busy(path),
        JournalError::Vault(error) if error.is_lasting() => JournalError::Unwritable {
            path: path.clone(),
            source: error.about(path),
        },
        other => other,
    }
}

fn busy(path: &VaultPath) -> JournalError {
    JournalError::Busy(path.clone())
}

/// The entry stays in its phase, and the next recovery tries again and reports what stops it.
fn log_unfinished(result: Result<(), JournalError>) {
    if let Err(error) = result {
        tracing::warn!(%error, "a journal entry is left for recovery");
    }
}
