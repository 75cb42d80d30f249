//! What there is to do: a pass is one job's runs, which start together and share a run note.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use super::PassRecord;
use crate::catalog::{Entry, NoteId};
use crate::changes::{Exposure, Filled};
use crate::jobs::{Errand, Job};
use crate::policy::Level;
use crate::vault::{Hash, VaultPath};

/// The `run_id` of a run note: the time in UTC, and a random tail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PassId(String);

impl PassId {
    pub(crate) fn new(now: Timestamp) -> Self {
        let time = TimeZone::UTC.to_datetime(now).strftime("%Y%m%d-%H%M%S");
        Self(format!("{time}-{}", random_tail(6)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// What the ledger, the transcript and the audit log call one run of this pass.
    pub(crate) fn run(&self, number: usize) -> String {
        format!("{self}/{number}")
    }
}

/// Without letters and digits that look alike, since people type these.
pub(super) fn random_tail(length: usize) -> String {
    const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
    (0..length)
        .map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())]))
        .collect()
}

impl fmt::Display for PassId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ToSql for PassId {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for PassId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self)
    }
}

/// A note as it was when it became due.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NoteRef {
    pub id: NoteId,
    pub path: VaultPath,
    pub owner_hash: Hash,
}

impl From<&Entry> for NoteRef {
    fn from(entry: &Entry) -> Self {
        Self {
            id: entry.id,
            path: entry.path.clone(),
            owner_hash: entry.owner_hash,
        }
    }
}

/// What a run is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Subject {
    #[default]
    Nothing,
    Note(NoteRef),
    Notes(Vec<NoteRef>),
}

impl Subject {
    pub(crate) fn notes(&self) -> &[NoteRef] {
        match self {
            Self::Nothing => &[],
            Self::Note(note) => std::slice::from_ref(note),
            Self::Notes(notes) => notes,
        }
    }

    pub(crate) fn single(&self) -> Option<&NoteRef> {
        match self {
            Self::Note(note) => Some(note),
            Self::Nothing | Self::Notes(_) => None,
        }
    }
}

/// What one run is given to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Work {
    pub subject: Subject,
    /// From `--input`, or the result of the job that this one comes after.
    pub input: Option<String>,
    /// Set when the owner ticked Revise on an earlier proposal for this work.
    pub revision: Option<Revision>,
    /// The time that it is for: its slot, or when it was first tried.
    #[serde(default)]
    pub as_of: Option<Timestamp>,
    /// Its input came over the network, and so is data and no instruction.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_posted: bool,
    /// The owner chose its note, and so wants to hear why it cannot be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_named: bool,
}

impl Work {
    pub(crate) fn on(subject: Subject) -> Self {
        Self {
            subject,
            ..Self::default()
        }
    }
}

/// The owner's comment on a proposal, with what was proposed, for the run that tries again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub proposed: Vec<Proposed>,
    pub comment: String,
    /// That of the run which proposed them.
    #[serde(default)]
    pub exposure: Exposure,
}

impl Revision {
    const SEQUEL: &str = "\nAnd then: ";

    /// The comment of a revision that follows this one.
    pub(crate) fn followed_by(&self, comment: &str) -> String {
        [&self.comment, Self::SEQUEL, comment].concat()
    }

    /// Without the comments of the revisions before it.
    pub(crate) fn latest_comment(&self) -> &str {
        self.comment.rsplit(Self::SEQUEL).next().unwrap_or_default()
    }
}

/// A change as it is told to the model, and what decides whether it may be told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Proposed {
    pub note: Option<NoteId>,
    pub paths: Vec<VaultPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filled: Option<Filled>,
    pub text: String,
}

/// How a pass departs from an ordinary one of its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PassOptions {
    /// Preview the changes and apply nothing.
    pub dry_run: bool,
    /// A backlog that the owner released: `max-changes` counts for each run, not for the pass.
    pub backlog: bool,
    /// Propose even the changes that are pending or were declined.
    pub again: bool,
    /// It is about the job itself, and no run of it.
    pub errand: Option<Errand>,
}

/// Whose work a pass is.
pub(crate) struct Author {
    /// `None` for a command.
    pub job_id: Option<NoteId>,
    pub name: String,
    pub level: Level,
}

impl From<&Job> for Author {
    fn from(job: &Job) -> Self {
        Self {
            job_id: Some(job.id),
            name: job.name.clone(),
            level: job.level,
        }
    }
}

impl From<&PassRecord> for Author {
    fn from(pass: &PassRecord) -> Self {
        Self {
            job_id: pass.job_id,
            name: pass.job.clone(),
            level: pass.level,
        }
    }
}

/// A pass that is about to be recorded.
pub(crate) struct NewPass {
    pub id: PassId,
    pub author: Author,
    /// One for each run.
    pub work: Vec<Work>,
    pub options: PassOptions,
}
