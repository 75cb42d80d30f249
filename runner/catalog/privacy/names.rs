//! The names under which private notes were once found, and their aliases.

use std::collections::HashMap;

use super::Privacy;
use crate::catalog::{LinkName, NameIndex, NoteId, Snapshot, resolve};
use crate::vault::VaultPath;

pub(super) struct PrivateNames {
    index: NameIndex,
    paths: HashMap<VaultPath, NoteId>,
    aliases: HashMap<LinkName, NoteId>,
}

impl PrivateNames {
    pub(super) fn of(privacy: &Privacy, snapshot: &Snapshot) -> Self {
        let (mut paths, mut aliases) = (HashMap::new(), HashMap::new());
        for (entry, meta) in snapshot.metas(privacy.private_files(snapshot)) {
            paths.extend(entry.paths().map(|path| (path.clone(), entry.id)));
            aliases.extend((meta.aliases.iter()).map(|alias| (LinkName::of(alias), entry.id)));
        }
        paths.extend((privacy.copies.iter()).map(|(id, copy)| (copy.path.clone(), *id)));
        Self {
            index: paths.keys().cloned().collect(),
            paths,
            aliases,
        }
    }

    pub(super) fn resolve(&self, link: &str, from: &VaultPath) -> Option<NoteId> {
        let by_path = resolve(link, Some(from), &self.index).and_then(|path| self.paths.get(&path));
        by_path.or(self.aliases.get(&LinkName::of(link))).copied()
    }
}
