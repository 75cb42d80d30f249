//! Saves a run's HTTP exchanges as JSON Lines, without headers, and answers from them later.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Secrets;

/// Prompts state the date, and a recording should outlive the day that it was made on.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}(:[0-9]{2}(\\.[0-9]+)?)?|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day")
        .expect("the pattern is valid")
});

/// Why a recording cannot be written, or does not answer a request.
#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("cannot use the recording {path}: {source}")]
    Io { path: PathBuf, source: io::Error },
    #[error("{0} already exists; remove it, or record to another file")]
    Exists(PathBuf),
    #[error(
        "{path}, line {line}, is not a recorded exchange ({source}); make the file with `run --record`"
    )]
    Invalid {
        path: PathBuf,
        line: usize,
        source: serde_json::Error,
    },
    #[error("{0} has no answer left for this request; record the job again")]
    Exhausted(PathBuf),
    #[error(
        "the request differs from the one in {path} at `{place}`, so the job, config or vault has changed; restore it, or record the job again"
    )]
    Differs { path: PathBuf, place: String },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    provider: String,
    path: String,
    request: Value,
    status: u16,
    /// JSON, or as a string whatever else came back.
    response: Value,
}

impl Exchange {
    pub(super) fn asking(provider: &str, path: &str, request: Value) -> Self {
        Self {
            provider: provider.into(),
            path: path.into(),
            request,
            status: 0,
            response: Value::Null,
        }
    }

    pub(super) fn answered(&mut self, status: u16, body: &str) {
        self.status = status;
        self.response = serde_json::from_str(body)
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| body.into());
    }
}

/// A file of exchanges that is being written or replayed.
pub struct Recording {
    path: PathBuf,
    mode: RecordingMode,
}

enum RecordingMode {
    Record(Mutex<File>),
    /// The exchanges not yet used.
    Replay(Mutex<Vec<Exchange>>),
}

impl Recording {
    /// Starts a new file. It will hold note text, so only its owner may read it.
    pub fn create(path: &Path) -> Result<Self, RecordingError> {
        let unusable = |source| RecordingError::Io {
            path: path.into(),
            source,
        };
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
            .map_err(unusable)?;
        // An empty file is what a run that never started leaves behind.
        if file.metadata().map_err(unusable)?.len() > 0 {
            return Err(RecordingError::Exists(path.into()));
        }
        Ok(Self {
            path: path.into(),
            mode: RecordingMode::Record(Mutex::new(file)),
        })
    }

    /// Loads a file to answer from. Nothing is then sent, and no key is read.
    pub fn replay(path: &Path) -> Result<Self, RecordingError> {
        let text = std::fs::read_to_string(path).map_err(|source| RecordingError::Io {
            path: path.into(),
            source,
        })?;
        let exchanges = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
            .into_iter()
            .collect::<Result<_, serde_json::Error>>()
            .map_err(|source| RecordingError::Invalid {
                path: path.into(),
                line: source.line(),
                source,
            })?;
        Ok(Self {
            path: path.into(),
            mode: RecordingMode::Replay(Mutex::new(exchanges)),
        })
    }

    pub(crate) fn is_replay(&self) -> bool {
        matches!(self.mode, RecordingMode::Replay(_))
    }

    pub(super) fn add(&self, exchange: &Exchange, secrets: &Secrets) -> Result<(), RecordingError> {
        let RecordingMode::Record(file) = &self.mode else {
            return Ok(());
        };
        let write = || {
            let line = secrets.censor(serde_json::to_string(exchange)? + "\n");
            file.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .write_all(line.as_bytes())
        };
        write().map_err(|source| RecordingError::Io {
            path: self.path.clone(),
            source,
        })
    }

    /// The first unused answer to this request. Parallel runs may ask in any order.
    pub(super) fn answer(&self, asked: &Exchange) -> Result<(u16, String), RecordingError> {
        let exhausted = || RecordingError::Exhausted(self.path.clone());
        let RecordingMode::Replay(unused) = &self.mode else {
            return Err(exhausted());
        };
        let mut unused = unused.lock().unwrap_or_else(PoisonError::into_inner);
        let candidates = || {
            unused
                .iter()
                .enumerate()
                .filter(|(_, old)| old.provider == asked.provider && old.path == asked.path)
        };
        let found = candidates()
            .find(|(_, old)| old.request == asked.request)
            .or_else(|| {
                candidates().find(|(_, old)| difference(&old.request, &asked.request).is_none())
            });
        let Some((index, _)) = found else {
            let place = candidates().find_map(|(_, old)| difference(&old.request, &asked.request));
            return Err(
                place.map_or_else(exhausted, |place| RecordingError::Differs {
                    path: self.path.clone(),
                    place,
                }),
            );
        };
        let Exchange {
            status, response, ..
        } = unused.remove(index);
        Ok((
            status,
            response
                .as_str()
                .map_or_else(|| response.to_string(), str::to_owned),
        ))
    }
}

/// The JSON pointer of the first difference, other than in dates and times.
fn difference(old: &Value, new: &Value) -> Option<String> {
    let below =
        |step: &dyn std::fmt::Display, old, new| Some(format!("/{step}{}", difference(old, new)?));
    match (old, new) {
        _ if old == new => None,
        (Value::Object(old_fields), Value::Object(new_fields)) => old_fields
            .keys()
            .chain(
                new_fields
                    .keys()
                    .filter(|key| !old_fields.contains_key(*key)),
            )
            .find_map(|key| below(key, &old[key], &new[key])),
        (Value::Array(old_items), Value::Array(new_items)) => {
            (0..old_items.len().max(new_items.len()))
                .find_map(|index| below(&index, &old[index], &new[index]))
        }
        (Value::String(old), Value::String(new)) if CLOCK.split(old).eq(CLOCK.split(new)) => None,
        _ => Some(String::new()),
    }
}
