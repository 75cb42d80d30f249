//! Reads, fingerprints and parses the files that changed, on several threads when there are many.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use super::content::Content;
use super::entry::{Entry, FileProblem};
use super::features::Features;
use super::meta::NoteMeta;
use super::recognition::{Label, Recognition, is_garbled};
use super::tables::name_number;
use crate::vault::{Hash, Stat, Vault, VaultPath, parallel};

/// A larger note or canvas is listed but not parsed.
pub(crate) const MAX_NOTE_BYTES: u64 = 10 * 1024 * 1024;
/// Parsing takes about 200 bytes for each line break, `[` and `#`, whatever the note's size.
const MAX_MARKS: usize = 750_000;

const SAMPLE_BYTES: u64 = 32 * 1024;
/// In these formats any edit changes the length, the header or the trailer.
const PACKED_FORMATS: &[&str] = &[
    "avif", "docx", "epub", "flac", "gif", "heic", "jpeg", "jpg", "m4a", "mkv", "mov", "mp3",
    "mp4", "ogg", "pdf", "png", "pptx", "webm", "webp", "xlsx", "zip",
];
/// Parsing takes several times a note's size in memory, so notes above this size take turns.
const LARGE_NOTE_BYTES: u64 = 1024 * 1024;
static LARGE_NOTE_TURN: Mutex<()> = Mutex::new(());

/// A file as it was just read.
pub(super) struct Reading {
    pub path: VaultPath,
    pub stat: Stat,
    pub hash: Hash,
    pub problem: Option<FileProblem>,
    pub label: Option<Label>,
    /// Whether a label could be there unseen.
    pub is_garbled: bool,
    pub meta: Option<StoredMeta>,
    /// `None` for an empty note too, which may be one that sync has only begun to write.
    pub text: Option<StoredText>,
}

/// What a text is recognised by.
pub(super) struct StoredText {
    /// A [`Content`], as JSON.
    pub content: Box<str>,
    pub sketch: Features,
}

/// Metadata in the form that the tables hold, which is far smaller than a [`NoteMeta`].
pub(super) struct StoredMeta {
    pub json: Box<str>,
    pub names: Vec<i32>,
}

/// What [`Entry::hash`](super::Entry::hash) would be for this content. For a note it is
/// [`Hash::of`]. Of a large attachment, only the length and three samples count.
pub fn fingerprint(path: &VaultPath, content: &[u8]) -> Hash {
    hash_stream(path, content.len() as u64, Cursor::new(content))
        .unwrap_or_else(|_| Hash::of(content))
}

pub(super) fn hash_stream(
    path: &VaultPath,
    size: u64,
    mut file: impl Read + Seek,
) -> io::Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    let is_packed = || {
        PACKED_FORMATS
            .iter()
            .any(|format| path.has_extension(format))
    };
    if NoteMeta::applies_to(path)
        || size <= 4 * SAMPLE_BYTES
        || (size <= MAX_NOTE_BYTES && !is_packed())
    {
        hasher.update_reader(file)?;
    } else {
        hasher.update(&size.to_le_bytes());
        for offset in [0, size / 2, size - SAMPLE_BYTES] {
            file.seek(SeekFrom::Start(offset))?;
            hasher.update_reader(file.by_ref().take(SAMPLE_BYTES))?;
        }
    }
    Ok(hasher.finalize().into())
}

/// Reads each file, in order. `None` stands for one that has vanished since it was listed.
pub(super) fn read_all(
    vault: &Vault,
    recognition: &Recognition,
    files: &[(VaultPath, Stat)],
) -> Vec<Option<Reading>> {
    wait_for_next_tick(files, vault.now());
    parallel::compute(files, |(path, stat)| read(vault, recognition, path, *stat))
}

/// A second save within one tick of the file system's clock can leave the stat as it was. Reading
/// only after that tick means that an unchanged stat always stands for unchanged content.
fn wait_for_next_tick(files: &[(VaultPath, Stat)], now: Timestamp) {
    // A save makes the two times equal, so it shows in a file where they differ, as in those that we write.
    let at_risk = files
        .iter()
        .filter(|(_, stat)| stat.modified == stat.changed);
    let Some(latest) = at_risk.map(|(_, stat)| stat.changed.time()).max() else {
        return;
    };
    let tick = if latest.subsec_nanosecond() == 0 {
        Duration::from_secs(2)
    } else {
        Duration::from_millis(10)
    };
    let age = Duration::try_from(now.duration_since(latest)).unwrap_or_default();
    thread::sleep(tick.saturating_sub(age));
}

fn read(vault: &Vault, recognition: &Recognition, path: &VaultPath, stat: Stat) -> Option<Reading> {
    let mut reading = Reading {
        path: path.clone(),
        stat,
        hash: Hash::of(path.as_str()),
        problem: Some(FileProblem::Unreadable),
        label: recognition.label(path, &NoteMeta::default(), None),
        is_garbled: true,
        meta: None,
        text: None,
    };
    let examined = match vault.spot(path).open() {
        Ok(None) => return None,
        Ok(Some(file)) => reading.examine(recognition, file),
        Err(error) => Err(io::Error::other(error)),
    };
    if let Err(error) = examined {
        tracing::debug!(%path, "cannot read: {error}");
        reading.problem = Some(FileProblem::Unreadable);
    }
    Some(reading)
}

impl Reading {
    /// An attachment whose stat is as it was need not be opened to be labelled afresh.
    pub(super) fn relabelled(entry: &Entry, recognition: &Recognition) -> Self {
        Self {
            path: entry.path.clone(),
            stat: entry.stat,
            hash: entry.hash,
            problem: entry.problem,
            label: recognition.label(&entry.path, &NoteMeta::default(), None),
            is_garbled: false,
            meta: None,
            text: None,
        }
    }

    pub(super) fn content(&self) -> Option<Content> {
        serde_json::from_str(&self.text.as_ref()?.content).ok()
    }

    pub(super) fn parsed_meta(&self) -> Option<NoteMeta> {
        serde_json::from_str(&self.meta.as_ref()?.json).ok()
    }

    fn examine(&mut self, recognition: &Recognition, file: impl Read + Seek) -> io::Result<()> {
        let (path, size) = (&self.path, self.stat.size);
        if !NoteMeta::applies_to(path) || size > MAX_NOTE_BYTES {
            self.hash = hash_stream(path, size, file)?;
            self.is_garbled = NoteMeta::applies_to(path);
            self.problem = self.is_garbled.then_some(FileProblem::TooLarge);
            return Ok(());
        }
        let _turn = (size > LARGE_NOTE_BYTES).then(|| LARGE_NOTE_TURN.lock());
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_NOTE_BYTES).read_to_end(&mut bytes)?;
        self.hash = Hash::of(&bytes);
        let text = match str::from_utf8(&bytes) {
            _ if is_too_dense(&bytes) => Err(FileProblem::TooDense),
            text => text.map_err(|_| FileProblem::NotUtf8),
        };
        self.problem = text.err();
        let Ok(text) = text else {
            return Ok(());
        };
        let meta = NoteMeta::of(path, text);
        self.label = recognition.label(path, &meta, Some(text));
        self.is_garbled = is_garbled(&meta, text);
        self.meta = Some(StoredMeta {
            json: serde_json::to_string(&meta)?.into(),
            names: meta.link_names().iter().map(name_number).collect(),
        });
        if !text.is_empty() {
            self.text = Some(StoredText {
                content: serde_json::to_string(&Content::of_parsed(text, &meta))?.into(),
                sketch: Features::sketch(text),
            });
        }
        Ok(())
    }
}

/// The text that a note or canvas has now, if it can be read.
pub(super) fn text_on_disk(vault: &Vault, path: &VaultPath) -> Option<String> {
    NoteMeta::applies_to(path).then(|| any_text_on_disk(vault, path))?
}

pub(super) fn any_text_on_disk(vault: &Vault, path: &VaultPath) -> Option<String> {
    let file = vault.spot(path).open().ok()??;
    io::read_to_string(file.take(MAX_NOTE_BYTES)).ok()
}

pub(crate) fn is_too_dense(text: &[u8]) -> bool {
    text.len() > MAX_MARKS && memchr::memchr3_iter(b'\n', b'[', b'#', text).count() > MAX_MARKS
}
