//! Reads, fingerprints and parses the files that changed, on several threads when there are many.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use super::entry::Problem;
use super::meta::NoteMeta;
use super::tables::name_number;
use crate::vault::{Hash, Stat, Vault, VaultPath, parallel};

/// A larger note or canvas is listed but not parsed.
pub const MAX_NOTE_BYTES: u64 = 10 * 1024 * 1024;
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
    pub problem: Option<Problem>,
    pub meta: Option<StoredMeta>,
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

fn hash_stream(path: &VaultPath, size: u64, mut file: impl Read + Seek) -> io::Result<Hash> {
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
pub(super) fn read_all(vault: &Vault, files: &[(VaultPath, Stat)]) -> Vec<Option<Reading>> {
    wait_for_next_tick(files, vault.now());
    parallel::compute(files, |(path, stat)| read(vault, path, *stat))
}

/// A second save within one tick of the file system's clock can leave the stat as it was. Reading
/// only after that tick means that an unchanged stat always stands for unchanged content.
fn wait_for_next_tick(files: &[(VaultPath, Stat)], now: Timestamp) {
    // A save makes the two times equal, so it shows in a file where they differ, as in the journal's.
    let at_risk = files
        .iter()
        .filter(|(_, stat)| stat.modified == stat.changed);
    let Some(latest) = at_risk.map(|(_, stat)| stat.changed).max() else {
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

fn read(vault: &Vault, path: &VaultPath, stat: Stat) -> Option<Reading> {
    let blank = Reading {
        path: path.clone(),
        stat,
        hash: Hash::of(path.as_str()),
        problem: Some(Problem::Unreadable),
        meta: None,
    };
    let content = match vault.slot(path).open() {
        Ok(None) => return None,
        Ok(Some(file)) => examine(path, stat.size, file),
        Err(error) => Err(io::Error::other(error)),
    };
    match content {
        Ok((hash, Ok(meta))) => Some(Reading {
            hash,
            problem: None,
            meta,
            ..blank
        }),
        Ok((hash, Err(problem))) => Some(Reading {
            hash,
            problem: Some(problem),
            ..blank
        }),
        Err(error) => {
            tracing::debug!(%path, "cannot read: {error}");
            Some(blank)
        }
    }
}

fn examine(
    path: &VaultPath,
    size: u64,
    file: impl Read + Seek,
) -> io::Result<(Hash, Result<Option<StoredMeta>, Problem>)> {
    if !NoteMeta::applies_to(path) {
        return Ok((hash_stream(path, size, file)?, Ok(None)));
    }
    if size > MAX_NOTE_BYTES {
        return Ok((hash_stream(path, size, file)?, Err(Problem::TooLarge)));
    }
    let _turn = (size > LARGE_NOTE_BYTES).then(|| LARGE_NOTE_TURN.lock());
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_NOTE_BYTES).read_to_end(&mut bytes)?;
    if is_too_dense(&bytes) {
        return Ok((Hash::of(bytes), Err(Problem::TooDense)));
    }
    let Ok(text) = str::from_utf8(&bytes) else {
        return Ok((Hash::of(bytes), Err(Problem::NotUtf8)));
    };
    let meta = NoteMeta::of(path, text);
    let stored = StoredMeta {
        json: serde_json::to_string(&meta)?.into(),
        names: meta.link_names().iter().map(name_number).collect(),
    };
    Ok((Hash::of(text), Ok(Some(stored))))
}

pub fn is_too_dense(text: &[u8]) -> bool {
    text.len() > MAX_MARKS && memchr::memchr3_iter(b'\n', b'[', b'#', text).count() > MAX_MARKS
}
