//! One file as the catalogue knows it.

use std::fmt;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::recognition::Label;
use crate::vault::{Hash, Nanos, Stat, VaultPath};

/// A file's identity. It survives edits, renames and a brief absence, and is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NoteId(pub i64);

/// A file's identity, place and version, which are known without opening it.
///
/// Every command loads one for each file, so its size counts.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub id: NoteId,
    pub path: VaultPath,
    pub stat: Stat,
    /// The [`fingerprint`](super::fingerprint) of the content.
    pub hash: Hash,
    /// Names the owner's latest version. It changes only when somebody other than the runner
    /// changes the [`Content`], and is the same again when that is.
    pub owner_hash: Hash,
    /// Whether the runner created the file.
    pub by_runner: bool,
    pub trail: Option<Box<Trail>>,
    /// When it came to its path, by the catalogue's own clock.
    pub arrived: Nanos,
    /// The earliest time at which it is known to have existed, under any name.
    pub first_known: Nanos,
    pub label: Option<Label>,
    pub problem: Option<FileProblem>,
    /// The catalogue's sequence number when this entry last changed or came back.
    pub sequence: u64,
}

/// What is remembered of a file's moves and its release. Few files have any.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub(super) former_paths: Vec<VaultPath>,
    pub(super) former_id: Option<NoteId>,
    pub(super) edited_since_release: Vec<VaultPath>,
}

impl Trail {
    pub(super) fn if_any(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

impl Entry {
    /// Where it has been, oldest first.
    pub fn former_paths(&self) -> &[VaultPath] {
        self.trail.as_ref().map_or(&[], |it| &it.former_paths)
    }

    /// What it went by while it seemed to be a copy, if the old file went only afterwards.
    pub(crate) fn former_id(&self) -> Option<NoteId> {
        self.trail.as_ref()?.former_id
    }

    /// Where it was when its owner changed it, since it was given its release.
    pub(super) fn edited_since_release(&self) -> &[VaultPath] {
        (self.trail.as_ref()).map_or(&[], |it| &it.edited_since_release)
    }

    /// Whether the runner created the file, and nobody else has written to it since.
    pub(crate) fn is_runners_own(&self) -> bool {
        self.owner_hash == Self::no_owner_content()
    }

    /// Whether it is a note with no trail, label or problem, as most files are.
    pub fn is_plain_note(&self) -> bool {
        self.trail.is_none()
            && self.label.is_none()
            && self.problem.is_none()
            && self.path.is_note()
    }

    /// Where it has been and is, oldest first.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &VaultPath> {
        self.former_paths().iter().chain([&self.path])
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = NoteId> + use<> {
        self.former_id().into_iter().chain([self.id])
    }

    pub(super) fn no_owner_content() -> Hash {
        Hash::from_bytes([0; 16])
    }
}

/// Why a file is listed but not parsed. Displays as what follows its name in a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum FileProblem {
    #[error("is larger than 10 MB, so it is listed but not read. Split it into smaller notes")]
    TooLarge,
    #[error(
        "has more than 750,000 lines, links and tags, so it is listed but not read. Split it into smaller notes"
    )]
    TooDense,
    #[error("is not UTF-8 text, so it is left alone. Save it as UTF-8")]
    NotUtf8,
    #[error("cannot be read. Check its owner and permissions")]
    Unreadable,
}

/// A write that the runner is about to make, so that it is not taken for the owner's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnWrite {
    pub path: VaultPath,
    pub hash: Hash,
    /// For a text, so that it is known even if a plugin stamps it before we look.
    pub content: Option<Content>,
    pub moved_from: Option<VaultPath>,
}

impl fmt::Display for NoteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl ToSql for NoteId {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for NoteId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        i64::column_result(value).map(Self)
    }
}
