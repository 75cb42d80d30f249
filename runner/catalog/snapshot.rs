//! The catalogue at one moment.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use super::content::Stamps;
use super::entries::SortedEntries;
use super::entry::{Entry, NoteId};
use super::meta::NoteMeta;
use super::privacy::Privacy;
use super::recognition::Recognition;
use super::resolve::{FileNames, LinkName};
use super::tables::{self, Learned, StoredCatalog};
use crate::policy::FolderRename;
use crate::store::{Store, StoreError};
use crate::vault::{Hash, Vault, VaultPath};

/// How many notes' metadata one database read fetches.
const BATCH: usize = 256;

/// Every file's entry is in memory. Metadata stays in the store until asked for and is not kept,
/// so a question about the whole vault needs little memory.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) store: Store,
    pub(super) vault: Vault,
    pub(super) recognition: Arc<Recognition>,
    pub(super) learned: Learned,
    sequence: u64,
    entries: SortedEntries,
    folders: Vec<VaultPath>,
    stamps: Stamps,
    /// By the rules that each was worked out for.
    pub(super) privacies: Arc<Mutex<HashMap<Hash, Arc<Privacy>>>>,
}

impl Snapshot {
    pub(super) fn new(
        store: Store,
        vault: Vault,
        recognition: Arc<Recognition>,
        stored: StoredCatalog,
    ) -> Self {
        Self {
            store,
            vault,
            stamps: all_stamps(&recognition, &stored.learned),
            recognition,
            learned: stored.learned,
            sequence: stored.sequence,
            entries: stored.entries,
            folders: Vec::new(),
            privacies: Arc::default(),
        }
    }

    pub(super) fn followed_by(&self, stored: StoredCatalog, folders: Vec<VaultPath>) -> Self {
        let (store, vault) = (self.store.clone(), self.vault.clone());
        Self {
            folders,
            ..Self::new(store, vault, self.recognition.clone(), stored)
        }
    }

    pub(super) fn set_recognition(&mut self, recognition: Recognition) {
        self.stamps = all_stamps(&recognition, &self.learned);
        self.recognition = Arc::new(recognition);
    }

    pub(super) fn set_folders(&mut self, folders: Vec<VaultPath>) {
        self.folders = folders;
    }

    /// The state folder.
    pub(crate) fn state(&self) -> &std::path::Path {
        self.store.dir()
    }

    /// Grows whenever an entry changes.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Every file, in path order.
    pub fn entries(&self) -> &SortedEntries {
        &self.entries
    }

    /// Every folder, in path order.
    pub fn folders(&self) -> &[VaultPath] {
        &self.folders
    }

    /// The properties that are no part of a note's content.
    pub(crate) fn stamps(&self) -> &Stamps {
        &self.stamps
    }

    /// Whether a later look has found the file changed, so that [`Self::meta`] gives what it holds now.
    pub(crate) fn is_outdated(&self, entry: &Entry) -> bool {
        let changed = (self.store).read(|db| tables::has_changed(db, entry.id, self.sequence));
        changed.unwrap_or(true)
    }

    /// Whether no later look has found anything changed.
    pub(crate) fn is_latest(&self) -> bool {
        (self.store.read(tables::sequence)).is_ok_and(|latest| latest == self.sequence)
    }

    /// Whether a file outside `folder` has come, changed or gone since the catalogue's `sequence`.
    pub(crate) fn has_changed_outside(&self, folder: &VaultPath, sequence: u64) -> bool {
        let has_changed = |db: &_| tables::has_changed_outside(db, folder, sequence);
        sequence != self.sequence && self.store.read(has_changed).unwrap_or(true)
    }

    /// A random text that stays the same as long as the ids do.
    pub(crate) fn salt(&self) -> &str {
        self.store.id()
    }

    pub fn folder_renames(&self) -> &[FolderRename] {
        &self.learned.renames
    }

    /// The files below the folder of exactly this spelling.
    pub(crate) fn below(&self, folder: &VaultPath) -> impl Iterator<Item = &Entry> + use<'_> {
        self.entries.starting_with(format!("{folder}/"))
    }

    /// The file at exactly this spelling.
    pub fn exact(&self, path: &VaultPath) -> Option<&Entry> {
        self.entries.find(path)
    }

    /// The file at `path`, ignoring case and Unicode form.
    pub fn get(&self, path: &VaultPath) -> Option<&Entry> {
        self.exact(path).or_else(|| {
            let key = path.key();
            self.exact(
                self.named(&LinkName::of(path.as_str()))
                    .iter()
                    .find(|file| file.key() == key)?,
            )
        })
    }

    pub fn by_id(&self, id: NoteId) -> Option<&Entry> {
        self.entries.with_id(id)
    }

    pub fn meta(&self, entry: &Entry) -> Arc<NoteMeta> {
        self.load(&[entry]).pop().unwrap_or_default()
    }

    /// Each entry with its metadata, fetched in batches. Use this for questions about many notes.
    pub fn metas<'a>(
        &'a self,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> impl Iterator<Item = (&'a Entry, Arc<NoteMeta>)> {
        let mut entries = entries.into_iter();
        let batches = std::iter::from_fn(move || {
            Some(entries.by_ref().take(BATCH).collect::<Vec<_>>()).filter(|batch| !batch.is_empty())
        });
        batches.flat_map(|batch| {
            let metas = self.load(&batch);
            batch.into_iter().zip(metas)
        })
    }

    /// The notes and canvases with a link that uses one of `names`, in path order. These are the
    /// candidates for backlinks: resolve their links to tell namesakes apart.
    pub fn linking_to<'a>(
        &self,
        names: impl IntoIterator<Item = &'a LinkName>,
    ) -> Result<Vec<&Entry>, StoreError> {
        let names: Vec<&LinkName> = names.into_iter().collect();
        let (ids, sequence): (BTreeSet<NoteId>, u64) = self
            .store
            .read(|db| Ok((tables::linking_to(db, &names)?, tables::sequence(db)?)))?;
        let mut ids = ids;
        if sequence != self.sequence {
            // The table has moved on, so notes that changed since may have had such a link then.
            ids.extend(
                self.store
                    .read(|db| tables::changed_since(db, self.sequence))?,
            );
        }
        let mut entries: Vec<&Entry> = ids.into_iter().filter_map(|id| self.by_id(id)).collect();
        entries.sort_by_key(|entry| &entry.path);
        Ok(entries)
    }

    fn load(&self, entries: &[&Entry]) -> Vec<Arc<NoteMeta>> {
        let has_meta = |entry: &Entry| entry.problem.is_none() && NoteMeta::applies_to(&entry.path);
        let stored = self.store.read(|db| {
            let reading = db.unchecked_transaction()?;
            let ids = entries.iter().filter(|it| has_meta(it)).map(|it| it.id);
            tables::metas_as_json(&reading, ids)
        });
        // The stored metadata is only a cache of what the files say.
        let stored = stored.inspect_err(|error| tracing::warn!("{error}"));
        let mut stored = stored.into_iter().flatten();
        let from_file = |path: &VaultPath| {
            Some(NoteMeta::of(
                path,
                str::from_utf8(&self.vault.read(path).ok()??).ok()?,
            ))
        };
        // Parsed only now, since the store serves one thread at a time.
        let complete = |entry: &&Entry| {
            has_meta(entry).then_some(())?;
            let json = stored.next().flatten();
            let meta = json.and_then(|json| serde_json::from_str(&json).ok());
            meta.or_else(|| from_file(&entry.path))
        };
        let metas = entries.iter().map(complete);
        metas.map(|it| Arc::new(it.unwrap_or_default())).collect()
    }
}

fn all_stamps(recognition: &Recognition, learned: &Learned) -> Stamps {
    let mut stamps = recognition.stamps.clone();
    stamps.extend(&learned.stamps);
    stamps
}

impl FileNames for Snapshot {
    fn named(&self, name: &LinkName) -> Vec<VaultPath> {
        (self.entries.named(name).map(|entry| entry.path.clone())).collect()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Snapshot {} of {} files",
            self.sequence,
            self.entries.len()
        )
    }
}
