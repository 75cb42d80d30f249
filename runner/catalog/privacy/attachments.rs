//! The attachments that are private for their content, or for the notes that use them.

use std::collections::{HashMap, HashSet};

use super::{Privacy, Secrecy};
use crate::catalog::uses::{AttachmentFinder, file_targets, is_attachment};
use crate::catalog::{Entry, LinkName, NoteId, NoteMeta, Snapshot, resolve};
use crate::vault::{Hash, VaultPath};

pub(super) struct Attachments {
    /// The content of each private file, with its path.
    contents: HashMap<Hash, VaultPath>,
    attached: HashSet<NoteId>,
    /// Used by a note that the owner has released.
    released: HashSet<NoteId>,
}

impl Attachments {
    pub(super) fn of(privacy: &Privacy, snapshot: &Snapshot) -> Self {
        let with_content = |entry: &&Entry| entry.stat.size > 0;
        let content = |entry: &Entry| (entry.hash, entry.path.clone());
        let originals = privacy.originals(snapshot).filter(with_content);
        let mut contents: HashMap<_, _> = originals.map(content).collect();
        let mut attached: HashMap<_, _> = kept_by_private(privacy, snapshot)
            .into_iter()
            .map(|file| (file.id, file))
            .collect();
        let names: Vec<_> = (attached.values())
            .map(|file| LinkName::of(file.path.as_str()))
            .collect();
        // Neither a job nor a stranger must be able to free an attachment by writing a note that links to it.
        let is_public = |note: &&Entry| {
            privacy.is_owners(&note.path)
                && !note.is_runners_own()
                && !privacy.hides(snapshot, note)
                && !snapshot.meta(note).is_from_the_web()
        };
        let linking = snapshot.linking_to(&names).unwrap_or_default();
        let notes = linking
            .into_iter()
            .filter(|note| NoteMeta::applies_to(&note.path));
        let public: HashSet<_> = used_by(snapshot, notes.filter(is_public))
            .map(|file| file.id)
            .collect();
        attached.retain(|id, _| !public.contains(id));
        // What a public note shows is no secret, whatever unused copy of it a private note has.
        let shown: HashSet<_> = (public.iter().filter_map(|id| snapshot.by_id(*id)))
            .map(|file| file.hash)
            .collect();
        let secret = attached.values().copied().filter(with_content);
        contents.extend(
            secret
                .filter(|file| !shown.contains(&file.hash))
                .map(content),
        );
        let released = (snapshot.entries().special()).filter(|it| privacy.is_released(it));
        Self {
            contents,
            attached: attached.into_keys().collect(),
            released: used_by(snapshot, released).map(|file| file.id).collect(),
        }
    }

    pub(super) fn why(&self, file: &Entry) -> Option<Secrecy> {
        if self.released.contains(&file.id) {
            None
        } else if self.attached.contains(&file.id) {
            Some(Secrecy::Attached)
        } else {
            self.contents.get(&file.hash).cloned().map(Secrecy::CopyOf)
        }
    }

    pub(super) fn is_private_content(&self, hash: Hash) -> bool {
        self.contents.contains_key(&hash)
    }
}

/// The attachments that private notes use, under any name that those have had, or lately used.
fn kept_by_private<'a>(privacy: &'a Privacy, snapshot: &'a Snapshot) -> Vec<&'a Entry> {
    let finder = AttachmentFinder::new(snapshot);
    let (mut files, mut notes) = (Vec::new(), HashSet::new());
    for (note, meta) in snapshot.metas(privacy.private_files(snapshot)) {
        notes.extend(note.ids());
        files.extend(file_targets(&meta).filter_map(|target| finder.find(target, &note.path)));
    }
    let former = (privacy.former_uses.iter()).filter(|(note, _)| notes.contains(note));
    files.extend(former.filter_map(|(_, file)| snapshot.by_id(*file)));
    files
}

/// The attachments that these notes link to, embed or mention.
fn used_by<'a>(
    snapshot: &'a Snapshot,
    notes: impl Iterator<Item = &'a Entry>,
) -> impl Iterator<Item = &'a Entry> {
    let files = snapshot.metas(notes).flat_map(|(note, meta)| {
        let paths =
            file_targets(&meta).filter_map(|target| resolve(target, Some(&note.path), snapshot));
        paths
            .filter_map(|path| snapshot.exact(&path))
            .collect::<Vec<_>>()
    });
    files.filter(|file| is_attachment(file))
}
