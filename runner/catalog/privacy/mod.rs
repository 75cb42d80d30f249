//! Which files are private under one policy, and why.
//!
//! A file is private for where it is or has been, for its label, or for holding what a private
//! file holds or lately held. When that cannot be worked out, every file is.

mod attachments;
mod copies;
mod names;
mod sources;
mod tables;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError};

use super::entry::{Entry, NoteId};
use super::meta::NoteMeta;
use super::reading::fingerprint;
use super::recognition::Label;
use super::snapshot::Snapshot;
use crate::policy::Policy;
use crate::store::StoreError;
use crate::vault::{Hash, VaultPath};
use attachments::Attachments;
use copies::Copy;
use names::PrivateNames;
use sources::Sources;

/// Why a file is private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Secrecy {
    /// A rule covers its path, or did before its folder was renamed.
    Place,
    /// It matches `private-where`.
    Label,
    /// A conflict copy of it does.
    Conflict,
    MovedFrom(VaultPath),
    /// Its release is older than what it gained at that private place.
    EditedAt(VaultPath),
    /// It holds most of what that private file holds or held.
    CopyOf(VaultPath),
    /// It is one of the runner's reports, outside the runner's folder.
    Report,
    /// It is an attachment that only private notes use.
    Attached,
    /// The state database failed.
    Unknown,
}

/// It belongs to the snapshot that gave it, which its methods take.
pub(crate) struct Privacy {
    policy: Policy,
    /// False if no file is or was private, which spares all other work.
    is_needed: bool,
    has_failed: bool,
    /// The private files that have been deleted.
    gone: Vec<Entry>,
    /// Each note with an attachment that it has lately ceased to use.
    former_uses: Vec<(NoteId, NoteId)>,
    /// The content of each note that has outgrown its release, with its path. A copy has that release too.
    outgrown: HashMap<Hash, VaultPath>,
    copies: HashMap<NoteId, Copy>,
    sources: OnceLock<Sources>,
    attachments: OnceLock<Attachments>,
    names: OnceLock<PrivateNames>,
}

impl Snapshot {
    /// Worked out once for each snapshot, from the notes that have changed since the last.
    pub(crate) fn privacy(&self, policy: &Policy) -> Arc<Privacy> {
        // A rename makes notes private that have not changed, so it calls for a new search.
        let renames = self
            .folder_renames()
            .iter()
            .filter(|it| policy.relies_on(it));
        let renamed: Vec<_> = renames.map(|rename| &rename.to).collect();
        let rules = serde_json::json!([policy.hidden(), policy.ceiling().folder, renamed]);
        let rules = Hash::of(rules.to_string());
        let mut known = (self.privacies.lock()).unwrap_or_else(PoisonError::into_inner);
        let privacy = known.entry(rules).or_insert_with(|| {
            let mut privacy = Privacy {
                policy: policy.following(self.folder_renames()),
                is_needed: true,
                has_failed: false,
                gone: Vec::new(),
                former_uses: Vec::new(),
                outgrown: HashMap::new(),
                copies: HashMap::new(),
                sources: OnceLock::new(),
                attachments: OnceLock::new(),
                names: OnceLock::new(),
            };
            let mut loaded = privacy.load(self, rules);
            if loaded.is_err()
                && matches!(
                    self.store.set_aside_unreadable(super::RECORD_COLUMNS),
                    Ok(true)
                )
            {
                loaded = privacy.load(self, rules);
            }
            if let Err(error) = loaded {
                tracing::error!("every note counts as private, because {error}");
                (privacy.is_needed, privacy.has_failed) = (true, true);
            }
            Arc::new(privacy)
        });
        privacy.clone()
    }
}

impl Privacy {
    fn load(&mut self, snapshot: &Snapshot, rules: Hash) -> Result<(), StoreError> {
        self.gone =
            (snapshot.store).read(|db| super::tables::gone(db, |entry| self.is_original(entry)))?;
        self.is_needed = self.policy.hides_anything()
            || !self.gone.is_empty()
            || (snapshot.entries().special()).any(|entry| self.is_original(entry));
        if self.is_needed {
            self.former_uses = snapshot.store.read(super::tables::former_uses)?;
            self.outgrown = (snapshot.entries().special())
                .filter(|entry| self.edited_in_private(entry).is_some())
                .map(|entry| (entry.hash, entry.path.clone()))
                .collect();
            self.copies = copies::catch_up(self, snapshot, rules)?;
        }
        Ok(())
    }

    pub(crate) fn hides_anything(&self) -> bool {
        self.is_needed
    }

    pub(crate) fn hides(&self, snapshot: &Snapshot, entry: &Entry) -> bool {
        self.why(snapshot, entry).is_some()
    }

    pub(crate) fn why(&self, snapshot: &Snapshot, entry: &Entry) -> Option<Secrecy> {
        if !self.is_needed {
            return None;
        }
        if self.has_failed {
            return Some(Secrecy::Unknown);
        }
        self.by_itself(entry).or_else(|| match entry.label {
            Some(Label::Released) => self.outgrown.get(&entry.hash).cloned().map(Secrecy::CopyOf),
            Some(Label::Report) => self.is_owners(&entry.path).then_some(Secrecy::Report),
            _ if NoteMeta::applies_to(&entry.path) => {
                let copy = self.copies.get(&entry.id)?;
                Some(Secrecy::CopyOf(copy.source_path.clone()))
            }
            _ => self.attachments(snapshot).why(entry),
        })
    }

    /// Whether the note with this id is private, or was when it was deleted.
    pub(crate) fn hides_id(&self, snapshot: &Snapshot, id: NoteId) -> bool {
        match snapshot.by_id(id) {
            Some(entry) => self.hides(snapshot, entry),
            None => self.deleted(id).is_some() || self.copies.contains_key(&id),
        }
    }

    /// Whether `bytes`, just read from a file that [`Self::hides`] lets through, are private all the
    /// same, because the file has changed since the snapshot.
    pub(crate) fn hides_bytes(&self, snapshot: &Snapshot, entry: &Entry, bytes: &[u8]) -> bool {
        let hash = fingerprint(&entry.path, bytes);
        if hash == entry.hash {
            return false;
        }
        let Some(text) = str::from_utf8(bytes)
            .ok()
            .filter(|_| NoteMeta::applies_to(&entry.path))
        else {
            return self.hides_content(snapshot, hash);
        };
        let meta = NoteMeta::of(&entry.path, text);
        match snapshot.recognition.label(&entry.path, &meta, Some(text)) {
            Some(Label::Private | Label::InConflict) => true,
            Some(Label::Report) => self.is_needed,
            Some(Label::Released) => self.outgrown.contains_key(&hash),
            None => {
                self.by_place(entry.paths()).is_some()
                    || self.holds_private(snapshot, Some(entry), text)
            }
        }
    }

    /// Whether an attachment with this fingerprint is private, under whatever name.
    pub(crate) fn hides_content(&self, snapshot: &Snapshot, hash: Hash) -> bool {
        self.is_needed && self.attachments(snapshot).is_private_content(hash)
    }

    /// Whether a text that is no file's, such as an earlier answer, holds most of a private note.
    pub(crate) fn hides_text(&self, snapshot: &Snapshot, text: &str) -> bool {
        self.holds_private(snapshot, None, text)
    }

    /// The private note that had this name or alias, for a link that leads to no file.
    pub(crate) fn named(
        &self,
        snapshot: &Snapshot,
        link: &str,
        from: &VaultPath,
    ) -> Option<NoteId> {
        let names = self.names.get_or_init(|| PrivateNames::of(self, snapshot));
        names.resolve(link, from)
    }

    /// The path that a private file had when it was deleted.
    pub(crate) fn deleted(&self, id: NoteId) -> Option<&VaultPath> {
        let entry = self.gone.iter().find(|entry| entry.id == id)?;
        Some(&entry.path)
    }

    fn holds_private(&self, snapshot: &Snapshot, entry: Option<&Entry>, text: &str) -> bool {
        self.is_needed
            && (self.has_failed || copies::is_copy(self, snapshot, entry, text).unwrap_or(true))
    }

    /// Whatever other files hold.
    fn by_itself(&self, entry: &Entry) -> Option<Secrecy> {
        match entry.label {
            _ if self.policy.names_as_hidden(&entry.path) => Some(Secrecy::Place),
            Some(Label::Private) => Some(Secrecy::Label),
            Some(Label::InConflict) => Some(Secrecy::Conflict),
            Some(Label::Released) => self
                .edited_in_private(entry)
                .cloned()
                .map(Secrecy::EditedAt),
            _ if self.policy.hides(&entry.path) => Some(Secrecy::Place),
            _ => self
                .by_place(entry.former_paths())
                .cloned()
                .map(Secrecy::MovedFrom),
        }
    }

    /// The private place at which a note was changed after its release.
    fn edited_in_private<'a>(&self, entry: &'a Entry) -> Option<&'a VaultPath> {
        (entry.edited_since_release().iter()).find(|path| self.policy.names_as_hidden(path))
    }

    fn is_released(&self, entry: &Entry) -> bool {
        entry.label == Some(Label::Released) && !self.outgrown.contains_key(&entry.hash)
    }

    fn by_place<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a VaultPath>,
    ) -> Option<&'a VaultPath> {
        paths.into_iter().find(|path| self.policy.hides(path))
    }

    /// Whether it is private by itself, so that its content makes other files private. A report
    /// quotes public notes too.
    fn is_original(&self, entry: &Entry) -> bool {
        self.by_itself(entry).is_some()
            && entry.label != Some(Label::Report)
            && self.is_owners(&entry.path)
    }

    fn originals<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Entry> {
        let present = snapshot.entries().iter();
        present
            .filter(|entry| self.is_original(entry))
            .chain(&self.gone)
    }

    /// The originals and their copies.
    fn private_files<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Entry> {
        let copies = self.copies.keys().filter_map(|id| snapshot.by_id(*id));
        self.originals(snapshot).chain(copies)
    }

    fn is_owners(&self, path: &VaultPath) -> bool {
        !self.policy.is_runner_folder(path)
    }

    fn attachments(&self, snapshot: &Snapshot) -> &Attachments {
        self.attachments
            .get_or_init(|| Attachments::of(self, snapshot))
    }
}
