//! The folder in the state where arrivals wait for a round, one file each, flushed before they are acknowledged.

use std::fs::{self, DirEntry};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Response;
use tempfile::NamedTempFile;
use tokio::sync::Notify;

use super::{Arrival, Capture, Parcel};
use crate::providers::http;
use crate::reports::Undelivered;
use crate::store::{Memos, StoreError, write_whole};
use crate::vault::{Clock, Hash};

pub(super) const MAX_TEXT_BYTES: usize = 1_000_000;
pub(super) const MAX_FILE_BYTES: usize = 25_000_000;
/// Only what cannot be taken in ever piles up.
const MOST_FILES: usize = 2_000;
const MOST_BYTES: u64 = 500_000_000;
/// What a crash left of an upload is removed after this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds arrivals on the disk between a source and the round that takes them in.
#[derive(Clone)]
pub(crate) struct Mailbox {
    state: PathBuf,
    clock: Clock,
    /// Rung when a round has something new to take in or to report.
    pub bell: Arc<Notify>,
}

/// A file on its way in. It goes to the disk as it comes, so it takes no memory.
pub(super) struct IncomingFile {
    file: NamedTempFile,
    pub bytes: usize,
}

impl IncomingFile {
    /// False if that would make it too large.
    pub(super) fn add(&mut self, chunk: &[u8]) -> Result<bool, String> {
        self.bytes += chunk.len();
        if self.bytes > MAX_FILE_BYTES {
            return Ok(false);
        }
        let written = self.file.write_all(chunk);
        written.map(|()| true).map_err(unwritable)
    }

    /// Puts its text above the message's own, in place of an attachment. False if it is no text, or too long.
    pub(super) fn becomes_text_of(&self, capture: &mut Capture) -> bool {
        if self.bytes <= MAX_TEXT_BYTES
            && let Ok(text) = fs::read_to_string(self.file.path())
        {
            let text = format!("{}\n\n{}", text.trim_end(), capture.text);
            *capture = Capture {
                album: std::mem::take(&mut capture.album),
                ..Capture::new(capture.via, capture.sent, &capture.title, &text)
            };
            return true;
        }
        false
    }
}

impl Mailbox {
    pub(crate) fn new(state: &Path, clock: Clock) -> Self {
        Self {
            state: state.to_owned(),
            clock,
            bell: Arc::default(),
        }
    }

    pub(super) fn state(&self) -> &Path {
        &self.state
    }

    pub(super) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub(crate) fn memos(&self) -> Memos {
        Memos::in_state(&self.state)
    }

    /// Records why a source fails, or that it works, for `Status.md`.
    pub(super) fn report(&self, source: Hash, trouble: Option<&str>) {
        if self.memos().set_trouble(source, trouble) {
            trouble.inspect(|cause| tracing::warn!("a source fails: {cause}"));
            self.bell.notify_one();
        }
    }

    pub(super) fn upload(&self) -> Result<IncomingFile, String> {
        self.check_room()?;
        let file =
            fs::create_dir_all(self.folder()).and_then(|()| NamedTempFile::new_in(self.folder()));
        Ok(IncomingFile {
            file: file.map_err(unwritable)?,
            bytes: 0,
        })
    }

    /// Takes a message's file from its service. If that is gone for good, the message says so instead.
    /// A Markdown file becomes the note itself.
    pub(super) async fn fetch_file(
        &self,
        capture: &mut Capture,
        name: &str,
        response: Result<Response, Undelivered>,
    ) -> Result<Option<IncomingFile>, String> {
        let response = response.and_then(|response| match response.status().is_success() {
            true => Ok(response),
            false => Err(Undelivered::refused(&response)),
        });
        let cause = match response {
            Err(failure) if failure.is_final => failure.cause,
            Err(failure) => return Err(format!("a file cannot be fetched: {}", failure.cause)),
            Ok(mut response) => {
                let mut upload = self.upload()?;
                loop {
                    let Some(chunk) = response.chunk().await.map_err(http::root_cause)? else {
                        if let Some(stem) = name.strip_suffix(".md")
                            && upload.becomes_text_of(capture)
                        {
                            if capture.title.is_empty() {
                                stem.clone_into(&mut capture.title);
                            }
                            return Ok(None);
                        }
                        capture.file = Some(name.to_owned());
                        return Ok(Some(upload));
                    };
                    if !upload.add(&chunk)? {
                        break "it is larger than 25 MB".to_owned();
                    }
                }
            }
        };
        capture.remark = Some(format!("The file {name} could not be fetched: {cause}."));
        Ok(None)
    }

    /// It is on the disk when this returns. Putting it again does no harm.
    pub(super) fn put(
        &self,
        key: Hash,
        parcel: Parcel,
        file: Option<IncomingFile>,
    ) -> Result<(), String> {
        if !self.path(key, "json").exists() {
            self.check_room()?;
            if let Some(IncomingFile { file, .. }) = file {
                file.as_file().sync_all().map_err(unwritable)?;
                let kept = file.persist(self.path(key, "file"));
                kept.map_err(|error| unwritable(error.error))?;
            }
            let arrival = Arrival {
                key,
                at: self.now(),
                parcel,
                held: None,
            };
            self.save(&arrival).map_err(|error| error.to_string())?;
        }
        self.bell.notify_one();
        Ok(())
    }

    pub(crate) fn save(&self, arrival: &Arrival) -> Result<(), StoreError> {
        let path = self.path(arrival.key, "json");
        serde_json::to_vec(arrival)
            .map_err(io::Error::from)
            .and_then(|bytes| write_whole(&path, &bytes))
            .map_err(StoreError::at(&path))
    }

    /// Oldest first, and the files that cannot be read as arrivals.
    pub(crate) fn waiting(&self) -> (Vec<Arrival>, Vec<PathBuf>) {
        let (mut arrivals, mut damaged) = (Vec::<Arrival>::new(), Vec::new());
        for path in self.files().map(|file| file.path()) {
            if path.extension().is_some_and(|it| it == "json") {
                match fs::read(&path).map(|bytes| serde_json::from_slice(&bytes)) {
                    Ok(Ok(arrival)) => arrivals.push(arrival),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    _ => damaged.push(path),
                }
            }
        }
        arrivals.sort_by_key(|arrival| (arrival.at, arrival.key));
        damaged.sort();
        (arrivals, damaged)
    }

    pub(crate) fn file_of(&self, arrival: &Arrival) -> Result<Vec<u8>, StoreError> {
        let path = self.path(arrival.key, "file");
        fs::read(&path).map_err(StoreError::at(&path))
    }

    /// One that stays is known to have been taken, and is removed by a later round.
    pub(crate) fn remove(&self, key: Hash) {
        for extension in ["json", "file"] {
            let _ = fs::remove_file(self.path(key, extension));
        }
    }

    pub(crate) fn sweep(&self) {
        for file in self.files() {
            let modified = file.metadata().and_then(|file| file.modified());
            let is_old =
                modified.is_ok_and(|at| at.elapsed().unwrap_or_default() > ABANDONED_AFTER);
            if is_old && !file.path().with_extension("json").exists() {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn check_room(&self) -> Result<(), String> {
        let sizes: Vec<_> = (self.files().flat_map(|file| file.metadata()))
            .map(|file| file.len())
            .collect();
        match sizes.len() < MOST_FILES && sizes.iter().sum::<u64>() < MOST_BYTES {
            true => Ok(()),
            false => Err("too much has arrived that is yet to be taken into the vault".to_owned()),
        }
    }

    fn files(&self) -> impl Iterator<Item = DirEntry> + use<> {
        fs::read_dir(self.folder()).into_iter().flatten().flatten()
    }

    fn folder(&self) -> PathBuf {
        self.state.join("mailbox")
    }

    fn path(&self, key: Hash, extension: &str) -> PathBuf {
        self.folder().join(format!("{key}.{extension}"))
    }
}

fn unwritable(error: io::Error) -> String {
    format!("the state folder cannot be written: {error}")
}
