//! New attachments. Their bytes wait in the state folder, since a plan is stored as text.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::judging::held;
use super::tree::FileContent;
use super::{Action, Draft, DraftError, Receipt, guards};
use crate::catalog::{Entry, fingerprint};
use crate::policy::{Effect, Reason};
use crate::store::StoreError;
use crate::vault::{Hash, VaultPath};

/// The content of an attachment that a run has made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MadeFile {
    /// Names the file that holds it. `None` in a preview, for which nothing is made.
    token: Option<u32>,
    pub(super) hash: Hash,
    pub(super) fingerprint: Hash,
}

fn folder(state: &Path) -> PathBuf {
    state.join("made")
}

impl MadeFile {
    pub(crate) fn preview() -> Self {
        Self {
            token: None,
            hash: Hash::of([]),
            fingerprint: Hash::of([]),
        }
    }

    /// Puts the bytes of what is to lie at `path` on the disk, until the change is applied.
    pub(crate) fn keep(state: &Path, path: &VaultPath, bytes: &[u8]) -> Result<Self, StoreError> {
        let made = Self {
            token: Some(fastrand::u32(..)),
            hash: Hash::of(bytes),
            fingerprint: fingerprint(path, bytes),
        };
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder(state))?;
            let mut file = File::create(made.place(state))?;
            file.write_all(bytes)?;
            file.sync_all()
        };
        write()
            .map_err(StoreError::at(folder(state)))
            .map(|()| made)
    }

    fn place(&self, state: &Path) -> PathBuf {
        folder(state).join(format!("{}-{}", self.hash, self.token.unwrap_or_default()))
    }

    pub(super) fn open(&self, state: &Path) -> Result<File, StoreError> {
        File::open(self.place(state)).map_err(StoreError::at(self.place(state)))
    }

    pub(super) fn is_intact(&self, state: &Path) -> bool {
        let file = self.open(state).ok();
        file.and_then(|file| Hash::of_reader(file).ok()) == Some(self.hash)
    }

    /// What stays is removed by [`Self::prune`].
    pub(super) fn discard(&self, state: &Path) {
        let _ = fs::remove_file(self.place(state));
    }

    /// Removes what was made before this time and never applied.
    pub(crate) fn prune(state: &Path, before: Timestamp) -> Result<(), StoreError> {
        for file in fs::read_dir(folder(state)).into_iter().flatten().flatten() {
            let made = file.metadata().and_then(|it| it.modified());
            if made.is_ok_and(|made| Timestamp::try_from(made).is_ok_and(|made| made < before)) {
                fs::remove_file(file.path()).map_err(StoreError::at(file.path()))?;
            }
        }
        Ok(())
    }
}

impl Draft {
    /// Fails as [`Self::attach`] would, and changes nothing. It is for before the content is paid for.
    pub(crate) fn check_attachment(&mut self, path: &VaultPath) -> Result<(), DraftError> {
        let before = self.savepoint();
        let drafted = self.attach(path, MadeFile::preview());
        self.roll_back(before);
        drafted.map(drop)
    }

    /// Only a job's `output` takes the place of an earlier file, and it asks unless that is the runner's.
    pub(crate) fn attach(
        &mut self,
        path: &VaultPath,
        file: MadeFile,
    ) -> Result<Receipt, DraftError> {
        let earlier = self
            .view
            .file(path)
            .filter(|_| self.view.is_output)
            .cloned();
        let (replaces, mut diff, mut repaired) = (earlier.is_some(), String::new(), Vec::new());
        let (path, verdict, mut ops) = match earlier {
            Some(path) => {
                let (tree, stat) = (&self.view.tree, self.view.vault().stat(&path)?);
                let is_owners = (tree.entry(&path))
                    .is_some_and(|entry| !entry.is_runners_own() || stat != Some(entry.stat));
                let guard = (guards::is_read_only(tree, &path).then_some(Reason::ReadOnly))
                    .or(is_owners.then_some(Reason::ReplacesOwnerFile));
                let verdict = self.judge(Effect::Edit, &path)?;
                let verdict = self.admit(Effect::Edit, &path, held(verdict, guard))?;
                let hash = self.view.tree.hash(&path)?;
                let removal = self.tree_mut().remove(&path, hash, false)?;
                (path, verdict, vec![removal])
            }
            None => {
                let (path, verdict) = self.new_subject(path)?;
                let (repairs, guard) = self.repairs_for_new(&path)?;
                let verdict = self.admit(Effect::Create, &path, held(verdict, guard))?;
                repaired.extend(repairs.iter().map(|repair| repair.path.clone()));
                (path, verdict, self.make_repairs(repairs, &mut diff))
            }
        };
        ops.extend(self.tree_mut().create(&path, FileContent::Made(file), None));
        let receipt = self.record(
            Action::Attach {
                path,
                file,
                replaces,
            },
            verdict,
            diff,
            ops,
        );
        self.amend_last(|change| change.repaired = repaired.clone());
        Ok(receipt)
    }

    /// An approval covers the replacing of a file only if it said so.
    pub(super) fn redo_attachment(
        &mut self,
        path: &VaultPath,
        file: MadeFile,
        replaces: bool,
    ) -> Result<Receipt, DraftError> {
        let is_owners = |entry: &Entry| !entry.is_runners_own();
        if !replaces && self.view.entry(path).is_some_and(is_owners) {
            return Err(DraftError::Exists(path.clone()));
        }
        if file.token.is_some() && !file.is_intact(self.view.snapshot().state()) {
            return Err(DraftError::ContentGone(path.clone()));
        }
        self.attach(path, file)
    }
}
