//! One run of a query: the files that it may see, their facts, its instant, and what it has used up.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::limits::{MAX_RESULT_BYTES, MAX_TIME, refuse, weigh};
use super::{Datum, Moment, NoteLink, QueryError};
use crate::catalog::NoteMeta;
use crate::changes::View;
use crate::markdown::{self, TypedValue};
use crate::vault::VaultPath;

/// How many notes' metadata is kept at one time.
const CACHED_NOTES: usize = 1024;
const MAX_FETCH: usize = 128;
/// A scan may pass over this many files, such as attachments, and still count as one.
const MAX_GAP: usize = 4;

/// What a running query reads the vault through, within limits on time and memory.
pub struct Inquiry<'a> {
    view: &'a View,
    now: ZonedDateTime,
    this: Option<VaultPath>,
    files: OnceCell<Vec<VaultPath>>,
    metas: RefCell<HashMap<VaultPath, Arc<NoteMeta>>>,
    /// Where among the files it ended, and how many it took.
    last_fetch: Cell<(usize, usize)>,
    deadline: Instant,
    kept_bytes: Cell<usize>,
}

impl<'a> Inquiry<'a> {
    pub fn new(view: &'a View, now: ZonedDateTime) -> Self {
        Self {
            view,
            now,
            this: None,
            files: OnceCell::new(),
            metas: RefCell::default(),
            last_fetch: Cell::default(),
            deadline: Instant::now() + MAX_TIME,
            kept_bytes: Cell::new(0),
        }
    }

    pub fn seen_from(self, this: Option<VaultPath>) -> Self {
        Self { this, ..self }
    }

    /// For one of several queries that share their time.
    pub(crate) fn until(self, deadline: Instant) -> Self {
        Self { deadline, ..self }
    }

    /// The same question of another view, from another note.
    pub(super) fn moved_to<'v>(&self, view: &'v View, this: Option<VaultPath>) -> Inquiry<'v> {
        (Inquiry::new(view, self.now.clone()).seen_from(this)).until(self.deadline)
    }

    /// Only these can be rows. Links still lead to any file.
    pub(crate) fn among(self, mut files: Vec<VaultPath>) -> Self {
        files.retain(|path| self.view.file(path).is_some());
        files.sort();
        Self {
            files: files.into(),
            ..self
        }
    }

    pub(crate) fn view(&self) -> &'a View {
        self.view
    }

    pub(crate) fn now(&self) -> &ZonedDateTime {
        &self.now
    }

    pub(crate) fn zone(&self) -> &TimeZone {
        self.now.time_zone()
    }

    pub(crate) fn this(&self) -> Option<&VaultPath> {
        self.this.as_ref()
    }

    /// The files that can be rows, attachments too, in path order.
    pub(crate) fn files(&self) -> &[VaultPath] {
        self.files.get_or_init(|| self.view.files())
    }

    /// Empty for an attachment.
    pub(crate) fn meta(&self, path: &VaultPath) -> Arc<NoteMeta> {
        let mut metas = self.metas.borrow_mut();
        if let Some(meta) = metas.get(path) {
            return meta.clone();
        }
        if metas.len() >= CACHED_NOTES {
            metas.clear();
        }
        let ahead = self.read_ahead(path);
        let loaded = self.view.metas(ahead).into_iter();
        metas.extend((ahead.iter().cloned()).zip(loaded.map(Result::unwrap_or_default)));
        let alone = || self.view.meta(path).unwrap_or_default();
        metas.entry(path.clone()).or_insert_with(alone).clone()
    }

    /// While the rows are asked about in their order, ever more of them are fetched together.
    fn read_ahead(&self, path: &VaultPath) -> &[VaultPath] {
        let files = self.files.get().map_or(&[][..], Vec::as_slice);
        let Ok(place) = files.binary_search(path) else {
            return &[];
        };
        let (end, length) = self.last_fetch.get();
        let is_in_order = (end..end + MAX_GAP).contains(&place);
        if !is_in_order && length > 1 {
            // A link was followed. The rows will go on from where they were.
            self.last_fetch.set((end, length / 2));
            return &[];
        }
        let length = if is_in_order { length * 2 } else { 1 };
        let fetched = &files[place..files.len().min(place + length.clamp(1, MAX_FETCH))];
        self.last_fetch.set((place + fetched.len(), fetched.len()));
        fetched
    }

    /// Empty for a note that cannot be read, which `Status.md` names.
    pub(crate) fn text(&self, path: &VaultPath) -> Arc<str> {
        self.view.text(path).unwrap_or_default()
    }

    pub(crate) fn size(&self, path: &VaultPath) -> usize {
        match self.view.entry(path) {
            Some(entry) => entry.stat.size as usize,
            None => self.text(path).len(),
        }
    }

    /// A file that only the draft has was modified just now.
    pub(crate) fn modified(&self, path: &VaultPath) -> Moment {
        let modified = self
            .view
            .entry(path)
            .map(|entry| entry.stat.modified.time());
        Moment::at(modified.unwrap_or(self.now.timestamp()), self.zone())
    }

    /// Sync resets a file's creation time, so this is its `created` property, else the earliest
    /// time at which it is known to have been there.
    pub(crate) fn created(&self, path: &VaultPath) -> Moment {
        let meta = self.meta(path);
        let written = markdown::property(&meta.properties, "created")
            .and_then(|(_, value)| TypedValue::of_property(value).as_time())
            .map(|time| time.range(self.zone()).start);
        let known = || {
            let entry = self.view.entry(path)?;
            Some(entry.first_known.min(entry.stat.modified).time())
        };
        let created = written.or_else(known).unwrap_or(self.now.timestamp());
        Moment::at(created, self.zone())
    }

    /// A link that stands in no note is followed from [`Self::this`].
    pub(crate) fn resolve(&self, link: &NoteLink) -> Option<VaultPath> {
        let from = link.from.as_ref().or(self.this.as_ref());
        self.view.resolve_from(&link.path, from)
    }

    /// In path order.
    pub(crate) fn backlinks(&self, path: &VaultPath) -> Vec<VaultPath> {
        self.view.backlinks(path).unwrap_or_default()
    }

    /// Fails once the query has had its time.
    pub(crate) fn step(&self) -> Result<(), QueryError> {
        refuse(
            Instant::now() > self.deadline,
            "it takes longer than 30 seconds. Filter by folder or tag first",
        )
    }

    /// Counts a value that is kept until the query ends, such as a cell or a sort key.
    pub(crate) fn keep(&self, value: Datum) -> Result<Datum, QueryError> {
        self.kept_bytes.set(self.kept_bytes.get() + weigh(&value)?);
        refuse(
            self.kept_bytes.get() > MAX_RESULT_BYTES,
            "its result grows past 48 MB. Ask for fewer rows or columns",
        )
        .map(|()| value)
    }
}
