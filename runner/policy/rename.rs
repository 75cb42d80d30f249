//! A folder that has been renamed. The rules that protect it under its old name follow it.

use crate::vault::VaultPath;

/// A folder's old and new path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FolderRename {
    pub(crate) from: VaultPath,
    pub(crate) to: VaultPath,
    /// False while a folder of the old name has been there all along. Then only privacy follows.
    pub(crate) is_certain: bool,
}

impl FolderRename {
    /// Whether it turns the path `old` into `new`.
    pub(crate) fn explains(&self, old: &VaultPath, new: &VaultPath) -> bool {
        self.undo(new)
            .is_some_and(|before| before.key() == old.key())
    }

    /// What `path` would have been called before.
    fn undo(&self, path: &VaultPath) -> Option<VaultPath> {
        rebased(path, &self.to, &self.from)
    }

    /// What `path` is called since.
    pub(crate) fn apply(&self, path: &VaultPath) -> Option<VaultPath> {
        rebased(path, &self.from, &self.to)
    }
}

fn rebased(path: &VaultPath, old: &VaultPath, new: &VaultPath) -> Option<VaultPath> {
    let depth = path
        .is_within(old)
        .then(|| old.as_str().split('/').count())?;
    let rest = path.as_str().splitn(depth + 1, '/').nth(depth);
    new.join(rest.unwrap_or_default()).ok()
}

/// What `path` would have been called before any of the renames. Each counts once, so a circle ends.
pub(super) fn former_names<'a>(
    renames: impl Iterator<Item = &'a FolderRename> + Clone,
    path: &VaultPath,
) -> Vec<VaultPath> {
    let (mut names, mut used) = (Vec::new(), Vec::new());
    let mut next = Some(path.clone());
    let mut taken = 0;
    while let Some(name) = next {
        for (number, rename) in renames.clone().enumerate() {
            if let Some(before) = rename.undo(&name).filter(|_| !used.contains(&number)) {
                used.push(number);
                names.push(before);
            }
        }
        next = names.get(taken).cloned();
        taken += 1;
    }
    names
}
