//! The file operations that turn the vault on disk into a drafted tree.
//!
//! Content comes in, and goes out, through a hidden scratch file beside its place. What that file
//! holds shows whether a step was taken, so recovery needs no record of progress, and nothing is
//! destroyed until the whole plan is committed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::changes::DraftError;
use crate::changes::tree::{DraftedFile, FileContent, Tree};
use crate::vault::{Hash, Kind, Spot, Vault, VaultError, VaultPath};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FileStep {
    /// Exchanges the staged text with the file.
    Replace {
        path: VaultPath,
        before: Hash,
        after: Hash,
    },
    /// Renames the file to the scratch name.
    Remove {
        path: VaultPath,
        before: Hash,
        to_trash: bool,
    },
    MakeFolder {
        path: VaultPath,
    },
    Rename {
        from: VaultPath,
        to: VaultPath,
    },
    /// Renames the staged file, which waits in the nearest folder that exists, into place.
    Create {
        path: VaultPath,
        after: Hash,
        staged_in: String,
    },
    /// Done after the commit, if the folder is empty.
    DropFolder {
        path: VaultPath,
    },
}

/// The steps of one journal entry, in the order in which they are taken.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Steps {
    token: u64,
    pub list: Vec<FileStep>,
}

/// What to put in a step's scratch file.
pub(super) struct Staging {
    pub step: usize,
    /// `None` for a copy of `like`.
    pub content: Option<FileContent>,
    pub like: Option<VaultPath>,
    pub mode: Option<u32>,
}

impl FileStep {
    pub(super) fn path(&self) -> &VaultPath {
        match self {
            Self::Replace { path, .. }
            | Self::Remove { path, .. }
            | Self::MakeFolder { path }
            | Self::Create { path, .. }
            | Self::DropFolder { path }
            | Self::Rename { to: path, .. } => path,
        }
    }

    /// Its path, and the one that a rename leaves.
    pub(super) fn paths(&self) -> impl Iterator<Item = &VaultPath> {
        let left = match self {
            Self::Rename { from, .. } => Some(from),
            _ => None,
        };
        left.into_iter().chain([self.path()])
    }

    fn order(&self) -> u8 {
        match self {
            Self::Replace { .. } => 0,
            Self::Remove { .. } => 1,
            Self::MakeFolder { .. } => 2,
            Self::Rename { .. } => 3,
            Self::Create { .. } => 4,
            Self::DropFolder { .. } => 5,
        }
    }
}

impl Steps {
    pub(super) fn of(tree: &Tree) -> Result<(Self, Vec<Staging>), DraftError> {
        let mut planned = Planned::default();
        for removed in &tree.removed {
            planned.push(FileStep::Remove {
                path: removed.origin.clone(),
                before: removed.hash,
                to_trash: removed.to_trash,
            });
        }
        let parents = tree.drafted.keys().flat_map(VaultPath::ancestors);
        let needed: BTreeSet<VaultPath> = parents.chain(tree.new_folders.iter().cloned()).collect();
        let mut missing = BTreeSet::new();
        for path in needed {
            if tree.vault.spot(&path).kind()? != Some(Kind::Folder) {
                planned.push(FileStep::MakeFolder { path: path.clone() });
                missing.insert(path);
            }
        }
        for (path, file) in &tree.drafted {
            planned.add_file(tree, path, file, &missing)?;
        }
        for path in tree.dropped_folders.iter().rev() {
            planned.push(FileStep::DropFolder { path: path.clone() });
        }
        planned.0.sort_by_key(|(step, _)| step.order());

        let mut steps = Self {
            token: fastrand::u64(..),
            list: Vec::new(),
        };
        let mut stagings = Vec::new();
        for (step, staging) in planned.0 {
            stagings.extend(staging.map(|staging| Staging {
                step: steps.list.len(),
                ..staging
            }));
            steps.list.push(step);
        }
        Ok((steps, stagings))
    }

    pub(super) fn paths(&self) -> Vec<VaultPath> {
        self.list
            .iter()
            .flat_map(FileStep::paths)
            .cloned()
            .collect()
    }

    pub(super) fn trashed(&self) -> Vec<(VaultPath, Hash)> {
        let trashed = |step: &FileStep| match step {
            FileStep::Remove {
                path,
                before,
                to_trash: true,
            } => Some((path.clone(), *before)),
            _ => None,
        };
        self.list.iter().filter_map(trashed).collect()
    }

    pub(super) fn scratch(&self, vault: &Vault, index: usize) -> Spot {
        let folder = match &self.list[index] {
            FileStep::Create { staged_in, .. } => staged_in,
            other => other.path().folder(),
        };
        vault.scratch(folder, &format!("{:016x}-{index}", self.token))
    }

    /// How many steps were taken before a crash or a failure. Valid once all files are staged.
    pub(super) fn progress(&self, vault: &Vault) -> Result<usize, VaultError> {
        for index in (0..self.list.len()).rev() {
            if self.shows_taken(vault, index)? {
                return Ok(index + 1);
            }
        }
        Ok(0)
    }

    pub(super) fn shows_taken(&self, vault: &Vault, index: usize) -> Result<bool, VaultError> {
        let step = &self.list[index];
        let (scratch, target) = (self.scratch(vault, index), vault.spot(step.path()));
        Ok(match step {
            FileStep::Replace { after, .. } => {
                scratch.mend_exchange(&target)?;
                scratch.hash()?.is_some_and(|hash| hash != *after)
            }
            FileStep::Remove { .. } => {
                scratch.mend_rename(&target)?;
                scratch.exists()?
            }
            FileStep::Rename { from, .. } => {
                let from = vault.spot(from);
                from.mend_rename(&target)?;
                !from.exists()? && target.exists()?
            }
            FileStep::Create { .. } => {
                scratch.mend_rename(&target)?;
                !scratch.exists()? && target.exists()?
            }
            // Making a folder twice does no harm.
            FileStep::MakeFolder { .. } | FileStep::DropFolder { .. } => false,
        })
    }
}

#[derive(Default)]
struct Planned(Vec<(FileStep, Option<Staging>)>);

impl Planned {
    fn push(&mut self, step: FileStep) {
        self.0.push((step, None));
    }

    fn stage(&mut self, step: FileStep, file: &DraftedFile) {
        let staging = Staging {
            step: 0,
            content: file.content.clone(),
            like: file.origin.clone(),
            mode: file.mode,
        };
        self.0.push((step, Some(staging)));
    }

    fn add_file(
        &mut self,
        tree: &Tree,
        path: &VaultPath,
        file: &DraftedFile,
        missing: &BTreeSet<VaultPath>,
    ) -> Result<(), DraftError> {
        let base = file.base.as_ref().map(|base| Hash::of(&**base));
        let edited = file.content.as_ref().map(FileContent::hash);
        // Renames onto vacated names could form a cycle, whose progress could not be read back.
        let onto_vacated = |origin| origin != path && tree.snapshot.get(path).is_some();
        match &file.origin {
            Some(origin) if !onto_vacated(origin) => {
                if let Some((before, after)) =
                    base.zip(edited).filter(|(before, after)| before != after)
                {
                    self.stage(
                        FileStep::Replace {
                            path: origin.clone(),
                            before,
                            after,
                        },
                        file,
                    );
                }
                if origin != path {
                    self.push(FileStep::Rename {
                        from: origin.clone(),
                        to: path.clone(),
                    });
                }
            }
            origin => {
                let after = tree.hash(path)?;
                if let Some(origin) = origin {
                    self.push(FileStep::Remove {
                        path: origin.clone(),
                        before: base.unwrap_or(after),
                        to_trash: false,
                    });
                }
                let existing = path.ancestors().find(|folder| !missing.contains(folder));
                let staged_in = existing
                    .map(|folder| folder.to_string())
                    .unwrap_or_default();
                self.stage(
                    FileStep::Create {
                        path: path.clone(),
                        after,
                        staged_in,
                    },
                    file,
                );
            }
        }
        Ok(())
    }
}
