//! The vault with drafted changes laid over it. It knows nothing of permissions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{DraftError, MadeFile};
use crate::catalog::{
    self, Entry, FileNames, LinkName, MAX_NOTE_BYTES, NoteId, Snapshot, VaultDates, is_too_dense,
};
use crate::vault::{Hash, ObsidianSettings, Vault, VaultError, VaultPath};

const MEGABYTE: u64 = 1024 * 1024;
const MAX_TEXT_MEGABYTES: u64 = MAX_NOTE_BYTES / MEGABYTE;
/// No less than any tool says that it reads.
const MAX_ATTACHMENT_MEGABYTES: u64 = 100;

#[derive(Clone)]
pub(super) struct Tree {
    pub vault: Vault,
    pub snapshot: Arc<Snapshot>,
    settings: Arc<OnceLock<ObsidianSettings>>,
    dates: Arc<OnceLock<Arc<VaultDates>>>,
    /// Every file that is new, edited or moved, by the path it has now.
    pub drafted: BTreeMap<VaultPath, DraftedFile>,
    by_name: HashMap<LinkName, BTreeSet<VaultPath>>,
    /// Where each overridden file on disk is now; `None` if it is removed.
    whereabouts: HashMap<VaultPath, Option<VaultPath>>,
    pub removed: Vec<Removed>,
    pub new_folders: BTreeSet<VaultPath>,
    /// To be removed from the disk if nothing is left in them.
    pub dropped_folders: BTreeSet<VaultPath>,
}

#[derive(Clone)]
pub(super) struct DraftedFile {
    /// The file on disk that this one continues.
    pub origin: Option<VaultPath>,
    /// The origin's text when it was first edited.
    pub base: Option<Arc<str>>,
    /// `None` while it is the origin's.
    pub content: Option<FileContent>,
    /// For a file that an undo brings back.
    pub mode: Option<u32>,
    /// The names that the drafted text links to, since each move asks this of every drafted note.
    pub link_names: OnceLock<Arc<[LinkName]>>,
}

#[derive(Clone)]
pub(super) enum FileContent {
    Text(Arc<str>),
    /// Among the journal's copies of removed files.
    Kept(Hash),
    Made(MadeFile),
}

#[derive(Clone)]
pub(super) struct Removed {
    pub origin: VaultPath,
    pub hash: Hash,
    pub to_trash: bool,
}

/// One elementary thing that a change did. `V` is a version of a text, or its hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Op<V = Arc<str>> {
    MadeFolder(VaultPath),
    DroppedFolder(VaultPath),
    Created {
        path: VaultPath,
        hash: Hash,
        /// For a text, which a plugin may stamp before the change is undone.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<catalog::Content>,
    },
    Edited {
        path: VaultPath,
        note: Option<NoteId>,
        before: V,
        after: V,
        #[serde(default, skip_serializing_if = "EditRole::is_subject")]
        role: EditRole,
    },
    Moved {
        from: VaultPath,
        to: VaultPath,
        note: Option<NoteId>,
    },
    /// Without `text`, the content is a file on disk with this hash.
    Removed {
        path: VaultPath,
        hash: Hash,
        text: Option<V>,
        mode: Option<u32>,
    },
    /// Lies between the parts of a change that has several.
    NextPart,
}

/// What an edit is to its change. One whose note has been deleted since holds up an undo only if
/// it is the subject, since then it may have taken text out that would be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum EditRole {
    #[default]
    Subject,
    OneOfMany,
    Repair,
}

impl EditRole {
    fn is_subject(&self) -> bool {
        *self == Self::Subject
    }
}

impl Op {
    pub(super) fn in_role(mut self, new: EditRole) -> Self {
        if let Self::Edited { role, .. } = &mut self {
            *role = new;
        }
        self
    }
}

impl Tree {
    pub(super) fn new(vault: Vault, snapshot: Arc<Snapshot>) -> Self {
        Self {
            vault,
            snapshot,
            settings: Arc::default(),
            dates: Arc::default(),
            drafted: BTreeMap::new(),
            by_name: HashMap::new(),
            whereabouts: HashMap::new(),
            removed: Vec::new(),
            new_folders: BTreeSet::new(),
            dropped_folders: BTreeSet::new(),
        }
    }

    pub(super) fn settings(&self) -> &ObsidianSettings {
        self.settings.get_or_init(|| self.vault.settings())
    }

    pub(super) fn dates(&self) -> &Arc<VaultDates> {
        let dates = || VaultDates::new(self.settings().clone(), self.snapshot.clone()).into();
        self.dates.get_or_init(dates)
    }

    /// The file's own spelling, if it exists in any letter case or Unicode form.
    pub(super) fn file(&self, path: &VaultPath) -> Option<&VaultPath> {
        if let Some((exact, _)) = self.drafted.get_key_value(path) {
            return Some(exact);
        }
        let listed = self
            .snapshot
            .get(path)
            .filter(|entry| !self.overrides(&entry.path));
        listed.map(|entry| &entry.path).or_else(|| {
            let namesakes = self.by_name.get(&LinkName::of(path.as_str()))?;
            namesakes.iter().find(|file| file.key() == path.key())
        })
    }

    /// Each file, with the catalogue's entry for the file on disk that it continues.
    pub(super) fn files(&self) -> impl Iterator<Item = (&VaultPath, Option<&Entry>)> {
        let listed = self
            .snapshot
            .entries()
            .iter()
            .filter(|entry| !self.overrides(&entry.path));
        let drafted = self.drafted.keys().map(|path| (path, self.entry(path)));
        listed
            .map(|entry| (&entry.path, Some(entry)))
            .chain(drafted)
    }

    pub(super) fn folders(&self) -> impl Iterator<Item = &VaultPath> {
        let listed = self.snapshot.folders().iter();
        listed
            .filter(|folder| !self.dropped_folders.contains(*folder))
            .chain(&self.new_folders)
    }

    pub(super) fn folder(&self, path: &VaultPath) -> Option<&VaultPath> {
        self.exact_folder(path).or_else(|| {
            let key = path.key();
            self.folders().find(|folder| folder.key() == key)
        })
    }

    fn exact_folder(&self, path: &VaultPath) -> Option<&VaultPath> {
        let listed = self.snapshot.folders();
        let on_disk = listed.binary_search(path).ok().map(|index| &listed[index]);
        on_disk
            .filter(|_| !self.dropped_folders.contains(path))
            .or_else(|| self.new_folders.get(path))
    }

    pub(super) fn overrides(&self, on_disk: &VaultPath) -> bool {
        self.whereabouts.contains_key(on_disk)
    }

    /// Where the file at `path` lies on disk; `None` if it is new.
    pub(super) fn origin<'a>(&'a self, path: &'a VaultPath) -> Option<&'a VaultPath> {
        self.drafted
            .get(path)
            .map_or(Some(path), |file| file.origin.as_ref())
    }

    pub(super) fn entry(&self, path: &VaultPath) -> Option<&Entry> {
        self.snapshot.exact(self.origin(path)?)
    }

    pub(super) fn id(&self, path: &VaultPath) -> Option<NoteId> {
        self.entry(path).map(|entry| entry.id)
    }

    /// Where a file on disk is now.
    pub(super) fn follow<'a>(&'a self, on_disk: &'a VaultPath) -> Option<&'a VaultPath> {
        self.whereabouts
            .get(on_disk)
            .map_or(Some(on_disk), Option::as_ref)
    }

    /// Where the note that was at `path` is now, even if it has been renamed since.
    pub(super) fn locate(&self, note: Option<NoteId>, path: &VaultPath) -> Option<VaultPath> {
        let renamed = note.and_then(|id| self.follow(&self.snapshot.by_id(id)?.path));
        renamed.or_else(|| self.file(path)).cloned()
    }

    pub(super) fn drafted_text(&self, path: &VaultPath) -> Option<&Arc<str>> {
        match self.drafted.get(path)?.content.as_ref()? {
            FileContent::Text(text) => Some(text),
            FileContent::Kept(_) | FileContent::Made(_) => None,
        }
    }

    pub(super) fn text(&self, path: &VaultPath) -> Result<Arc<str>, DraftError> {
        if let Some(text) = self.drafted_text(path) {
            return Ok(text.clone());
        }
        let text = String::from_utf8(self.read(path, MAX_TEXT_MEGABYTES)?)
            .map_err(|_| DraftError::NotText(path.clone()))?;
        check_text_size(path, &text)?;
        Ok(text.into())
    }

    pub(super) fn bytes(&self, path: &VaultPath) -> Result<Vec<u8>, DraftError> {
        match self.drafted_text(path) {
            Some(text) => Ok(text.as_bytes().to_vec()),
            None => self.read(path, MAX_ATTACHMENT_MEGABYTES),
        }
    }

    pub(super) fn hash(&self, path: &VaultPath) -> Result<Hash, DraftError> {
        match self
            .drafted
            .get(path)
            .and_then(|file| file.content.as_ref())
        {
            Some(content) => Ok(content.hash()),
            None => {
                let on_disk = self.vault.spot(self.origin(path).unwrap_or(path)).hash()?;
                on_disk.ok_or_else(|| DraftError::NotFound(path.clone()))
            }
        }
    }

    pub(super) fn made(&self, path: &VaultPath) -> Option<&MadeFile> {
        match self.drafted.get(path)?.content.as_ref()? {
            FileContent::Made(file) => Some(file),
            _ => None,
        }
    }

    pub(super) fn open(&self, path: &VaultPath) -> Result<File, DraftError> {
        let missing = || DraftError::NotFound(path.clone());
        if let Some(made) = self.made(path) {
            return made.open(self.snapshot.state()).map_err(|_| missing());
        }
        let origin = self.origin(path).ok_or_else(missing)?;
        self.vault.spot(origin).open()?.ok_or_else(missing)
    }

    fn read(&self, path: &VaultPath, megabytes: u64) -> Result<Vec<u8>, DraftError> {
        let mut file = self.open(path)?;
        let failed = |source| VaultError::Io {
            action: "read",
            path: path.to_string(),
            source,
        };
        check_size(path, file.metadata().map_err(failed)?.len(), megabytes)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        Ok(bytes)
    }

    /// Adds a file at a free path.
    pub(super) fn create(
        &mut self,
        path: &VaultPath,
        content: FileContent,
        mode: Option<u32>,
    ) -> Vec<Op> {
        let mut ops = self.make_parents(path);
        ops.push(Op::Created {
            path: path.clone(),
            hash: content.hash(),
            content: match &content {
                FileContent::Text(text) => Some(catalog::Content::of(text)),
                FileContent::Kept(_) | FileContent::Made(_) => None,
            },
        });
        self.place(
            path,
            DraftedFile {
                origin: None,
                base: None,
                content: Some(content),
                mode,
                link_names: OnceLock::new(),
            },
        );
        ops
    }

    /// `before` is what [`Self::text`] gave.
    pub(super) fn rewrite(&mut self, path: &VaultPath, before: Arc<str>, after: Arc<str>) -> Op {
        let note = self.id(path);
        let mut file = self.take(path);
        if file.content.is_none() {
            file.base = Some(before.clone());
        }
        file.content = Some(FileContent::Text(after.clone()));
        file.link_names.take();
        self.place(path, file);
        Op::Edited {
            path: path.clone(),
            note,
            before,
            after,
            role: EditRole::Subject,
        }
    }

    /// Moves a file to a free path.
    pub(super) fn rename(&mut self, from: &VaultPath, to: &VaultPath) -> Vec<Op> {
        let mut ops = self.make_parents(to);
        ops.push(Op::Moved {
            from: from.clone(),
            to: to.clone(),
            note: self.id(from),
        });
        let file = self.take(from);
        self.place(to, file);
        ops
    }

    /// `hash` is what [`Self::hash`] gave.
    pub(super) fn remove(
        &mut self,
        path: &VaultPath,
        hash: Hash,
        to_trash: bool,
    ) -> Result<Op, DraftError> {
        let text = match self.text(path) {
            Ok(text) if Hash::of(&*text) != hash => return Err(DraftError::Changed(path.clone())),
            text => text.ok(),
        };
        let on_disk = self
            .origin(path)
            .map(|origin| self.vault.spot(origin).mode());
        let mode = on_disk.transpose()?.flatten();
        let file = self.take(path);
        if let Some(origin) = file.origin {
            let hash = file.base.map_or(hash, |base| Hash::of(&*base));
            self.removed.push(Removed {
                origin,
                hash,
                to_trash,
            });
        }
        Ok(Op::Removed {
            path: path.clone(),
            hash,
            text,
            mode,
        })
    }

    pub(super) fn make_folder(&mut self, path: &VaultPath) -> Vec<Op> {
        if self.exact_folder(path).is_some() {
            return Vec::new();
        }
        let mut ops = self.make_parents(path);
        if !self.dropped_folders.remove(path) {
            self.new_folders.insert(path.clone());
        }
        ops.push(Op::MadeFolder(path.clone()));
        ops
    }

    pub(super) fn drop_folder(&mut self, path: &VaultPath) -> Op {
        if !self.new_folders.remove(path) {
            self.dropped_folders.insert(path.clone());
        }
        Op::DroppedFolder(path.clone())
    }

    fn make_parents(&mut self, path: &VaultPath) -> Vec<Op> {
        path.parent()
            .map(|parent| self.make_folder(&parent))
            .unwrap_or_default()
    }

    fn namesakes(&mut self, path: &VaultPath) -> &mut BTreeSet<VaultPath> {
        self.by_name.entry(LinkName::of(path.as_str())).or_default()
    }

    fn take(&mut self, path: &VaultPath) -> DraftedFile {
        self.namesakes(path).remove(path);
        let file = self.drafted.remove(path).unwrap_or_else(|| DraftedFile {
            origin: Some(path.clone()),
            base: None,
            content: None,
            mode: None,
            link_names: OnceLock::new(),
        });
        if let Some(origin) = &file.origin {
            self.whereabouts.insert(origin.clone(), None);
        }
        file
    }

    fn place(&mut self, path: &VaultPath, file: DraftedFile) {
        if let Some(origin) = &file.origin {
            self.whereabouts.insert(origin.clone(), Some(path.clone()));
        }
        self.namesakes(path).insert(path.clone());
        self.drafted.insert(path.clone(), file);
    }
}

impl FileNames for Tree {
    fn named(&self, name: &LinkName) -> Vec<VaultPath> {
        let mut files = self.snapshot.named(name);
        files.retain(|file| !self.overrides(file));
        files.extend(self.by_name.get(name).into_iter().flatten().cloned());
        files
    }
}

impl FileContent {
    pub(super) fn hash(&self) -> Hash {
        match self {
            Self::Text(text) => Hash::of(&**text),
            Self::Kept(hash) => *hash,
            Self::Made(file) => file.hash,
        }
    }
}

/// A longer text could not be read back, and so could be neither edited nor undone.
pub(super) fn check_text_size(path: &VaultPath, text: &str) -> Result<(), DraftError> {
    check_size(path, text.len() as u64, MAX_TEXT_MEGABYTES)?;
    if is_too_dense(text.as_bytes()) {
        return Err(DraftError::TooDense(path.clone()));
    }
    Ok(())
}

fn check_size(path: &VaultPath, bytes: u64, megabytes: u64) -> Result<(), DraftError> {
    if bytes > megabytes * MEGABYTE {
        return Err(DraftError::TooLarge {
            path: path.clone(),
            megabytes,
        });
    }
    Ok(())
}
