//! The vault as one job may see it: the catalogue, plus its draft, less what is private.
//!
//! A private note is indistinguishable from a missing one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::audit::Decided;
use super::late_privacy::LatePrivacy;
use super::tree::Tree;
use super::{DraftError, Placeholders};
use crate::catalog::{
    Entry, FileNames, LinkName, MAX_NOTE_BYTES, NoteId, NoteMeta, OpenedFile, Privacy, Snapshot,
    VaultDates, linked_name, resolve,
};
use crate::markdown::wikilink_inside;
use crate::policy::{Effect, Policy, Reason, Verdict};
use crate::vault::{Hash, ObsidianSettings, Vault, VaultError, VaultPath, parallel};

const METAS_AT_ONCE: usize = 256;

/// Who gets to read what a view gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Model,
    /// A command, or the template of a job with `model: none`.
    Owner,
}

/// The draft as it was when the view was taken. Cheap to clone.
#[derive(Clone)]
pub struct View {
    pub(super) tree: Arc<Tree>,
    pub(super) policy: Arc<Policy>,
    /// Set while the runner writes a job's output, which no model sees.
    pub(super) is_output: bool,
    pub(super) audience: Audience,
    shows_runner_folder: bool,
    /// The notes that a backtest hides from the classifier.
    pub(super) held_out: Arc<HashSet<NoteId>>,
    privacy: Arc<OnceLock<Arc<Privacy>>>,
    pub(super) late: Arc<LatePrivacy>,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
pub(super) struct Log {
    /// What each file on disk held when it was last read.
    pub seen: HashMap<VaultPath, Hash>,
    /// The files whose content or properties were read, or that a result named.
    pub met: BTreeSet<NoteId>,
    missed: Option<VaultPath>,
    pub placeholders: Placeholders,
    pub decisions: Vec<Decided>,
}

impl View {
    pub fn new(vault: Vault, snapshot: Arc<Snapshot>, policy: Arc<Policy>) -> Self {
        Self {
            policy: match snapshot.folder_renames() {
                [] => policy,
                renames => Arc::new(policy.following(renames)),
            },
            tree: Arc::new(Tree::new(vault, snapshot)),
            is_output: false,
            audience: Audience::Model,
            shows_runner_folder: false,
            held_out: Arc::default(),
            privacy: Arc::default(),
            late: Arc::default(),
            log: Arc::default(),
        }
    }

    /// For the dashboard, whose rows are the runner's own notes. No model gets those.
    pub(crate) fn with_runner_folder(&self) -> Option<Self> {
        (self.audience == Audience::Owner).then(|| Self {
            shows_runner_folder: true,
            ..self.clone()
        })
    }

    pub(crate) fn audience(&self) -> Audience {
        self.audience
    }

    pub(crate) fn held_out(&self) -> &HashSet<NoteId> {
        &self.held_out
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.policy
    }

    pub(crate) fn settings(&self) -> &ObsidianSettings {
        self.tree.settings()
    }

    pub(crate) fn dates(&self) -> &Arc<VaultDates> {
        self.tree.dates()
    }

    pub(crate) fn vault(&self) -> &Vault {
        &self.tree.vault
    }

    /// The whole catalogue, private notes included.
    pub(crate) fn snapshot(&self) -> &Arc<Snapshot> {
        &self.tree.snapshot
    }

    pub(crate) fn privacy(&self) -> &Privacy {
        (self.privacy).get_or_init(|| self.snapshot().privacy(&self.policy))
    }

    /// Whether a file of the catalogue is private, as of the snapshot or a later one that was heeded.
    pub(crate) fn hides(&self, entry: &Entry) -> bool {
        self.privacy().hides(self.snapshot(), entry)
            || (self.late).ask(|privacy, later| privacy.hides_id(later, entry.id)) == Some(true)
    }

    pub(crate) fn hides_anything(&self) -> bool {
        self.by_either_look(|privacy, _| privacy.hides_anything())
    }

    /// As [`Self::hides`], but reads a note that has been saved since the snapshot.
    pub(crate) fn hides_now(&self, entry: &Entry) -> bool {
        let is_saved = || matches!(self.vault().stat(&entry.path), Ok(Some(stat)) if stat != entry.stat && stat.size <= MAX_NOTE_BYTES);
        let bytes = || self.vault().read(&entry.path).ok().flatten();
        self.hides(entry)
            || (NoteMeta::applies_to(&entry.path)
                && is_saved()
                && bytes().is_some_and(|bytes| self.hides_bytes(entry, &bytes)))
    }

    /// In path order.
    pub fn files(&self) -> Vec<VaultPath> {
        self.files_where(|_| true)
    }

    pub(crate) fn files_where(&self, is_wanted: impl Fn(&VaultPath) -> bool) -> Vec<VaultPath> {
        let visible = self
            .tree
            .files()
            .filter(|(path, entry)| is_wanted(path) && self.shows_entry(path, *entry));
        let mut files: Vec<_> = visible.map(|(path, _)| path.clone()).collect();
        if !self.tree.drafted.is_empty() {
            files.sort();
        }
        files
    }

    /// In path order.
    pub fn folders(&self) -> Vec<VaultPath> {
        let mut folders: Vec<_> = self
            .tree
            .folders()
            .filter(|folder| self.shows(folder))
            .cloned()
            .collect();
        folders.sort();
        folders
    }

    /// The visible files that are new, edited or moved.
    pub(crate) fn drafted(&self) -> Vec<VaultPath> {
        self.tree
            .drafted
            .keys()
            .filter(|path| self.shows(path))
            .cloned()
            .collect()
    }

    /// The file's own spelling, if it is visible under this path in any case or Unicode form.
    pub(crate) fn file(&self, path: &VaultPath) -> Option<&VaultPath> {
        self.tree.file(path).filter(|path| self.shows(path))
    }

    pub(crate) fn folder(&self, path: &VaultPath) -> Option<&VaultPath> {
        self.tree.folder(path).filter(|path| self.shows(path))
    }

    /// Where the draft has moved the file that lies at `path` on disk; else `path` itself.
    pub(crate) fn follow<'a>(&'a self, path: &'a VaultPath) -> &'a VaultPath {
        let on_disk = self.tree.snapshot.get(path);
        on_disk
            .and_then(|entry| self.tree.follow(&entry.path))
            .unwrap_or(path)
    }

    pub fn contains(&self, path: &VaultPath) -> bool {
        let is_shown = self.file(path).is_some();
        if let Some(file) = self.tree.file(path).filter(|_| !is_shown) {
            self.miss(file);
        }
        is_shown
    }

    /// The first private file that was asked for by name. It is for the owner's eyes only.
    pub(crate) fn first_missed(&self) -> Option<VaultPath> {
        self.log().missed.clone()
    }

    fn miss(&self, hidden: &VaultPath) {
        if !self.policy.is_runner_folder(hidden) {
            self.log().missed.get_or_insert_with(|| hidden.clone());
        }
    }

    /// Whether searches and selections take it in: visible, and neither a template nor excluded.
    pub(crate) fn selectable(&self, path: &VaultPath) -> bool {
        self.contains(path) && !self.is_set_aside(path)
    }

    /// Whether it is a template, or among the files that Obsidian excludes.
    pub(crate) fn is_set_aside(&self, path: &VaultPath) -> bool {
        self.settings().is_template(path) || self.settings().is_ignored(path)
    }

    /// The catalogue's entry for the file on disk that this one continues.
    pub(crate) fn entry(&self, path: &VaultPath) -> Option<&Entry> {
        self.tree.entry(self.file(path)?)
    }

    /// The file that a model means by a path, a bare name or a wikilink. A name that several files
    /// share means none of them, unless one lies at the root.
    pub fn find(&self, written: &str) -> Option<VaultPath> {
        let written = written.trim();
        let wikilink = wikilink_inside(written.trim_start_matches('!'));
        let name = wikilink.map_or(written, linked_name);
        let found = self.find_among(name, |path| self.shows(path));
        if found.is_none()
            && let Some(refused) = self
                .find_among(name, |_| true)
                .filter(|path| !self.shows(path))
        {
            self.miss(&refused);
            let verdict = Verdict::deny(self.why_hidden(&refused));
            self.log()
                .decisions
                .push(Decided::new(Effect::Read, refused, verdict));
        }
        found
    }

    fn find_among(&self, name: &str, admits: impl Fn(&VaultPath) -> bool) -> Option<VaultPath> {
        let path = VaultPath::parse(name).ok()?;
        let spellings = [VaultPath::parse(&format!("{path}.md")).ok()?, path];
        let exact = spellings
            .iter()
            .rev()
            .find_map(|path| self.tree.file(path).filter(|path| admits(path)));
        exact.cloned().or_else(|| {
            let endings = spellings.map(|path| format!("/{}", path.key().as_str()));
            let mut namesakes = self.tree.named(&LinkName::of(name));
            namesakes.retain(|file| {
                admits(file)
                    && endings
                        .iter()
                        .any(|ending| file.key().as_str().ends_with(ending))
            });
            namesakes.pop().filter(|_| namesakes.is_empty())
        })
    }

    /// With links to private notes masked.
    /// A model gets marks in place of encoded data.
    pub fn text(&self, path: &VaultPath) -> Result<Arc<str>, DraftError> {
        let path = self.existing(path)?;
        Ok(self.masked(path, self.with_marks(path, self.read(path)?)))
    }

    /// For the search index, which leaves encoded data out in its own way.
    pub(crate) fn text_with_data(&self, path: &VaultPath) -> Result<Arc<str>, DraftError> {
        let path = self.existing(path)?;
        Ok(self.masked(path, self.read(path)?))
    }

    fn read(&self, path: &VaultPath) -> Result<Arc<str>, DraftError> {
        let text = self.tree.text(path)?;
        if self.tree.drafted_text(path).is_none()
            && let Some(origin) = self.tree.origin(path)
        {
            self.admit_read(path, text.as_bytes())?;
            // The catalogue knows the copies among notes. A CSV or text file may be an export.
            if !NoteMeta::applies_to(path) && !path.has_extension("base") {
                self.admit_unless(path, |_| self.hides_text(&text))?;
            }
            self.log().seen.insert(origin.clone(), Hash::of(&*text));
        }
        Ok(text)
    }

    pub fn bytes(&self, path: &VaultPath) -> Result<Vec<u8>, DraftError> {
        if NoteMeta::applies_to(path) {
            return Ok(self.text(path)?.as_bytes().to_vec());
        }
        let path = self.existing(path)?;
        let bytes = self.tree.bytes(path)?;
        if self.tree.drafted_text(path).is_none() {
            self.admit_read(path, &bytes)?;
        }
        Ok(bytes)
    }

    /// An attachment, for whoever reads it from the disk.
    pub(crate) fn open(&self, path: &VaultPath) -> Result<OpenedFile, DraftError> {
        let path = self.existing(path)?;
        let file =
            OpenedFile::new(path, self.tree.open(path)?).map_err(|source| VaultError::Io {
                action: "read",
                path: path.to_string(),
                source,
            })?;
        self.admit_unless(path, |entry| {
            file.hash != entry.hash
                && self.by_either_look(|privacy, look| privacy.hides_content(look, file.hash))
        })?;
        Ok(file)
    }

    /// The text of an attachment as it may be shown. An export of a private note is private too.
    pub(crate) fn admit_text(&self, path: &VaultPath, text: String) -> Result<String, DraftError> {
        let path = self.existing(path)?;
        self.admit_unless(path, |_| self.hides_text(&text))?;
        Ok(match self.hides_anything() {
            true => self.masked(path, text.into()).to_string(),
            false => text,
        })
    }

    /// Whether the file's content is the draft's, and not that on disk.
    pub(crate) fn is_rewritten(&self, path: &VaultPath) -> bool {
        self.tree.drafted_text(path).is_some()
    }

    pub fn meta(&self, path: &VaultPath) -> Result<Arc<NoteMeta>, DraftError> {
        let path = self.existing(path)?;
        self.admit_meta(path, self.tree.meta(path), true)
    }

    /// As [`Self::meta`] for each of some [`Self::files`], with one read of the store.
    pub(crate) fn metas(&self, paths: &[VaultPath]) -> Vec<Result<Arc<NoteMeta>, DraftError>> {
        let on_disk = |path| {
            let is_as_stored = self.tree.drafted_text(path).is_none();
            (self.tree.entry(path))
                .filter(|entry| is_as_stored && self.shows_entry(path, Some(entry)))
        };
        let entries: Vec<_> = paths.iter().map(on_disk).collect();
        let stored: Vec<_> = (self.snapshot().metas(entries.iter().flatten().copied())).collect();
        let may_be_outdated = !self.snapshot().is_latest();
        let mut stored = stored.into_iter();
        let one = |(path, entry): (&VaultPath, &Option<&Entry>)| match entry
            .and_then(|_| stored.next())
        {
            Some((_, meta)) => self.admit_meta(path, meta, may_be_outdated),
            None => self.meta(path),
        };
        paths.iter().zip(&entries).map(one).collect()
    }

    /// Asks about each of some [`Self::files`], with its [`Self::meta`] if it has any. The answers
    /// come in the same order.
    pub(crate) fn ask_each<R: Send>(
        &self,
        paths: &[VaultPath],
        ask: impl Fn(&VaultPath, Option<&NoteMeta>) -> R + Sync,
    ) -> Vec<R> {
        let ask_batch = |paths: &&[VaultPath]| {
            let notes = paths.iter().zip(self.metas(paths));
            Vec::from_iter(notes.map(|(path, meta)| ask(path, meta.ok().as_deref())))
        };
        let batches: Vec<_> = paths.chunks(METAS_AT_ONCE).collect();
        let answers = parallel::compute_long(&batches, ask_batch);
        answers.into_iter().flatten().collect()
    }

    fn admit_meta(
        &self,
        path: &VaultPath,
        meta: Arc<NoteMeta>,
        may_be_outdated: bool,
    ) -> Result<Arc<NoteMeta>, DraftError> {
        if let Some(entry) = self.tree.entry(path).filter(|_| !self.is_output) {
            if may_be_outdated && self.snapshot().is_outdated(entry) && self.hides_now(entry) {
                return Err(DraftError::NotFound(path.clone()));
            }
            self.log().met.insert(entry.id);
        }
        if self.may_name_private(path, &meta) {
            let text = self.tree.text(path)?;
            if self.tree.drafted_text(path).is_none() {
                self.admit_read(path, text.as_bytes())?;
            }
            return Ok(Arc::new(NoteMeta::of(path, &self.masked(path, text))));
        }
        Ok(meta)
    }

    /// Where a link in the note at `from` leads, if that is visible.
    pub(crate) fn resolve(&self, link: &str, from: &VaultPath) -> Option<VaultPath> {
        self.resolve_from(link, Some(from))
    }

    /// As [`Self::resolve`], or from the vault's root.
    pub(crate) fn resolve_from(&self, link: &str, from: Option<&VaultPath>) -> Option<VaultPath> {
        resolve(link, from, &*self.tree).filter(|target| self.shows(target))
    }

    /// The visible files that link to this one, in path order.
    pub fn backlinks(&self, path: &VaultPath) -> Result<Vec<VaultPath>, DraftError> {
        let path = self.existing(path)?;
        let name = LinkName::of(path.as_str());
        let candidates = self.may_link_to(std::slice::from_ref(path))?;
        let links_here = |from: &VaultPath| {
            let meta = self.tree.meta(from);
            let mut links = meta
                .links
                .iter()
                .filter(|link| LinkName::of(link.path()) == name);
            links.any(|link| self.resolve(link.path(), from).as_ref() == Some(path))
        };
        let linking = candidates.into_iter();
        let linking = Vec::from_iter(linking.filter(|from| links_here(from)));
        self.tell_of(&linking);
        Ok(linking)
    }

    /// The visible files with a link that uses the name of one of these, in path order.
    pub(crate) fn may_link_to(&self, files: &[VaultPath]) -> Result<Vec<VaultPath>, DraftError> {
        let names = files.iter().map(|path| LinkName::of(path.as_str()));
        let linking = self.tree.linking_to(&names.collect())?.into_iter();
        Ok(linking.filter(|from| self.shows(from)).collect())
    }

    /// Records that a result names these files, so that it is not retold once one of them is private.
    pub(crate) fn tell_of<'p>(&self, paths: impl IntoIterator<Item = &'p VaultPath>) {
        let entries = paths.into_iter().filter_map(|path| self.entry(path));
        let ids = Vec::from_iter(entries.map(|entry| entry.id));
        if !self.is_output {
            self.log().met.extend(ids);
        }
    }

    pub(super) fn existing(&self, path: &VaultPath) -> Result<&VaultPath, DraftError> {
        self.file(path)
            .ok_or_else(|| DraftError::NotFound(path.clone()))
    }

    /// The file may have become private since the snapshot, so what counts is what was read.
    fn admit_read(&self, path: &VaultPath, bytes: &[u8]) -> Result<(), DraftError> {
        self.admit_unless(path, |entry| self.hides_bytes(entry, bytes))
    }

    fn admit_unless(
        &self,
        path: &VaultPath,
        is_private: impl FnOnce(&Entry) -> bool,
    ) -> Result<(), DraftError> {
        let Some(entry) = self.tree.entry(path).filter(|_| !self.is_output) else {
            return Ok(());
        };
        if is_private(entry) {
            let refusal = Decided::new(Effect::Read, path, Verdict::deny(Reason::Private));
            self.log().decisions.push(refusal);
            return Err(DraftError::NotFound(path.clone()));
        }
        self.log().met.insert(entry.id);
        Ok(())
    }

    fn hides_bytes(&self, entry: &Entry, bytes: &[u8]) -> bool {
        self.privacy().hides_bytes(self.snapshot(), entry, bytes)
            || self.late.ask(|privacy, later| {
                (later.by_id(entry.id)).is_some_and(|now| privacy.hides_bytes(later, now, bytes))
            }) == Some(true)
    }

    fn hides_text(&self, text: &str) -> bool {
        self.by_either_look(|privacy, look| privacy.hides_text(look, text))
    }

    pub(super) fn shows(&self, path: &VaultPath) -> bool {
        self.shows_entry(path, self.tree.entry(path))
    }

    fn shows_entry(&self, path: &VaultPath, entry: Option<&Entry>) -> bool {
        (self.shows_runner_folder || !self.policy.is_runner_folder(path))
            && (self.is_output || !self.is_private(path, entry))
    }

    pub(super) fn is_private(&self, path: &VaultPath, entry: Option<&Entry>) -> bool {
        match entry {
            Some(entry) if entry.path == *path => self.hides(entry),
            _ => self.policy.hides(path) || entry.is_some_and(|entry| self.hides(entry)),
        }
    }

    pub(super) fn why_hidden(&self, path: &VaultPath) -> Reason {
        if self.policy.is_runner_folder(path) {
            Reason::RunnerFolder
        } else {
            Reason::Private
        }
    }

    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
