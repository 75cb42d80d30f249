//! The catalogue at one moment.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use super::content::Stamps;
use super::entry::{Entry, NoteId};
use super::meta::NoteMeta;
use super::privacy::Privacy;
use super::recognition::Recognition;
use super::resolve::{FileNames, LinkName, NameIndex};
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
    entries: Vec<Entry>,
    folders: Vec<VaultPath>,
    stamps: Stamps,
    names: Arc<OnceLock<NameIndex>>,
    ids: Arc<OnceLock<HashMap<NoteId, usize>>>,
    /// By the rules that each was worked out for.
    pub(super) privacies: Arc<Mutex<HashMap<Hash, Arc<Privacy>>>>,
}

impl Snapshot {
    pub(super) fn new(
        store: Store,
        vault: Vault,
        recognition: Arc<Recognition>,
        mut stored: StoredCatalog,
    ) -> Self {
        (stored.entries).sort_by(|left, right| left.path.cmp(&right.path));
        Self {
            store,
            vault,
            stamps: all_stamps(&recognition, &stored.learned),
            recognition,
            learned: stored.learned,
            sequence: stored.sequence,
            entries: stored.entries,
            folders: Vec::new(),
            names: Arc::default(),
            ids: Arc::default(),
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
    pub fn state(&self) -> &std::path::Path {
        self.store.dir()
    }

    /// Grows whenever an entry changes.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Every file, in path order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Every folder, in path order.
    pub fn folders(&self) -> &[VaultPath] {
        &self.folders
    }

    /// The properties that are no part of a note's content.
    pub fn stamps(&self) -> &Stamps {
        &self.stamps
    }

    /// Whether a later look has found the file changed, so that [`Self::meta`] gives what it holds now.
    pub fn is_outdated(&self, entry: &Entry) -> bool {
        let changed = (self.store).read(|db| tables::has_changed(db, entry.id, self.sequence));
        changed.unwrap_or(true)
    }

    /// Whether no later look has found anything changed.
    pub fn is_latest(&self) -> bool {
        (self.store.read(tables::sequence)).is_ok_and(|latest| latest == self.sequence)
    }

    /// Whether a file outside `folder` has come, changed or gone since the catalogue's `sequence`.
    pub fn has_changed_outside(&self, folder: &VaultPath, sequence: u64) -> bool {
        let has_changed = |db: &_| tables::has_changed_outside(db, folder, sequence);
        sequence != self.sequence && self.store.read(has_changed).unwrap_or(true)
    }

    /// A random text that stays the same as long as the ids do.
    pub fn salt(&self) -> &str {
        self.store.id()
    }

    pub fn folder_renames(&self) -> &[FolderRename] {
        &self.learned.renames
    }

    /// The files below the folder of exactly this spelling.
    pub(super) fn below(&self, folder: &VaultPath) -> &[Entry] {
        let prefix = format!("{folder}/");
        let start = (self.entries).partition_point(|entry| entry.path.as_str() < prefix.as_str());
        let rest = &self.entries[start..];
        &rest[..rest.partition_point(|entry| entry.path.as_str().starts_with(&prefix))]
    }

    /// The file at exactly this spelling.
    pub fn exact(&self, path: &VaultPath) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.path.cmp(path))
            .ok()
            .map(|index| &self.entries[index])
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
        let ids = self.ids.get_or_init(|| {
            self.entries
                .iter()
                .enumerate()
                .flat_map(|(index, entry)| {
                    let ids = entry.former_id.into_iter().chain([entry.id]);
                    ids.map(move |id| (id, index))
                })
                .collect()
        });
        ids.get(&id).map(|&index| &self.entries[index])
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
            let one = |entry: &&Entry| {
                if has_meta(entry) {
                    tables::meta(&reading, entry.id)
                } else {
                    Ok(Some(NoteMeta::default()))
                }
            };
            entries
                .iter()
                .map(one)
                .collect::<rusqlite::Result<Vec<_>>>()
        });
        // The stored metadata is only a cache of what the files say.
        let stored = stored.unwrap_or_else(|error| {
            tracing::warn!("{error}");
            vec![None; entries.len()]
        });
        let from_file = |path: &VaultPath| {
            Some(NoteMeta::of(
                path,
                str::from_utf8(&self.vault.read(path).ok()??).ok()?,
            ))
        };
        let complete = |(meta, entry): (Option<NoteMeta>, &&Entry)| {
            meta.or_else(|| from_file(&entry.path)).unwrap_or_default()
        };
        stored
            .into_iter()
            .zip(entries)
            .map(complete)
            .map(Arc::new)
            .collect()
    }
}

fn all_stamps(recognition: &Recognition, learned: &Learned) -> Stamps {
    let mut stamps = recognition.stamps.clone();
    stamps.extend(&learned.stamps);
    stamps
}

impl FileNames for Snapshot {
    fn named(&self, name: &LinkName) -> Vec<VaultPath> {
        self.names
            .get_or_init(|| {
                self.entries
                    .iter()
                    .map(|entry| entry.path.clone())
                    .collect()
            })
            .named(name)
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
