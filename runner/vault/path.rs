//! Paths that are known to stay inside the vault and out of its dot folders.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::markdown::{is_composed, is_in_one_form};

const MAX_BYTES: usize = 4096;

/// A `/`-separated path from the vault's root, spelled as on disk. Never empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct VaultPath(Arc<str>);

/// A name as Obsidian compares it: letter case, Unicode form and no-break spaces are ignored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathKey(String);

/// Why text is not a path that may be used in the vault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("the path is empty; give one from the vault's root, such as Inbox/Note.md")]
    Empty,
    #[error(
        "{0:?} may lead outside the vault; write it from the vault's root, without `..` or a leading `/`"
    )]
    Outside(String),
    #[error("{0:?} names a dot file or folder, which is off limits")]
    Hidden(String),
    #[error("{0:?} holds a backslash or a control character; separate folders with `/`")]
    BadCharacter(String),
    #[error("the path is longer than {MAX_BYTES} bytes")]
    TooLong,
}

impl VaultPath {
    /// Empty and `.` segments are dropped, so `./Inbox/` is `Inbox`.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        if text.len() > MAX_BYTES {
            return Err(PathError::TooLong);
        }
        if is_plain(text) {
            return Ok(Self(text.into()));
        }
        if has_bad_character(text) {
            return Err(PathError::BadCharacter(text.to_owned()));
        }
        let segments = || {
            text.split('/')
                .filter(|segment| !matches!(*segment, "" | "."))
        };
        if text.starts_with('/') || segments().any(|segment| segment == "..") {
            return Err(PathError::Outside(text.to_owned()));
        }
        if segments().any(|segment| segment.starts_with('.')) {
            return Err(PathError::Hidden(text.to_owned()));
        }
        match segments().count() {
            0 => Err(PathError::Empty),
            kept if kept == text.split('/').count() => Ok(Self(text.into())),
            _ => Ok(Self(segments().collect::<Vec<_>>().join("/").into())),
        }
    }

    /// One name read from a folder. Cheaper than [`Self::join`], since `folder` is known to be valid.
    pub(super) fn child(folder: Option<&Self>, name: &str) -> Option<Self> {
        if name.is_empty() || name.starts_with('.') || has_bad_character(name) {
            return None;
        }
        let path = match folder {
            Some(folder) => [folder.as_str(), "/", name].concat(),
            None => name.to_owned(),
        };
        (path.len() <= MAX_BYTES).then(|| Self(path.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders above this path, innermost first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub(crate) fn key(&self) -> PathKey {
        PathKey::of(&self.0)
    }

    pub(crate) fn join(&self, rest: &str) -> Result<Self, PathError> {
        Self::parse(&format!("{self}/{rest}"))
    }

    /// `None` for a file at the root.
    pub(crate) fn parent(&self) -> Option<Self> {
        self.0
            .rsplit_once('/')
            .map(|(folder, _)| Self(folder.into()))
    }

    /// The parent as text; empty at the root.
    pub fn folder(&self) -> &str {
        self.last_slash().map_or("", |slash| &self.0[..slash])
    }

    pub fn name(&self) -> &str {
        &self.0[self.last_slash().map_or(0, |slash| slash + 1)..]
    }

    fn last_slash(&self) -> Option<usize> {
        memchr::memrchr(b'/', self.0.as_bytes())
    }

    pub fn stem(&self) -> &str {
        self.name()
            .rsplit_once('.')
            .map_or(self.name(), |(stem, _)| stem)
    }

    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once('.').map(|(_, extension)| extension)
    }

    pub(crate) fn has_extension(&self, wanted: &str) -> bool {
        let (bytes, wanted) = (self.0.as_bytes(), wanted.as_bytes());
        let ending = &bytes[bytes.len().saturating_sub(wanted.len() + 1)..];
        matches!(ending, [b'.', extension @ ..] if extension.eq_ignore_ascii_case(wanted))
    }

    /// Whether this is a markdown note.
    pub fn is_note(&self) -> bool {
        ends_as_note(&self.0)
    }

    /// The path as a wikilink names it: without `.md`.
    pub(crate) fn link_text(&self) -> &str {
        if self.is_note() {
            &self.0[..self.0.len() - ".md".len()]
        } else {
            &self.0
        }
    }

    /// Whether it shows without their [`PathKey`]s that neither starts with the other.
    pub(crate) fn plainly_differs_from(&self, other: &str) -> bool {
        let mut bytes = self.0.bytes().zip(other.bytes());
        let difference = bytes.find(|(own, other)| !own.eq_ignore_ascii_case(other));
        difference.is_some_and(|(own, other)| own.is_ascii() && other.is_ascii())
    }

    /// Whether this is `folder` or lies below it, compared as [`PathKey`]s.
    pub(crate) fn is_within(&self, folder: &Self) -> bool {
        if self.plainly_differs_from(&folder.0) {
            return false;
        }
        let mut own = self.0.split('/');
        folder
            .0
            .split('/')
            .all(|wanted| own.next().is_some_and(|name| same_name(name, wanted)))
    }
}

pub(crate) fn ends_as_note(name: &str) -> bool {
    matches!(name.as_bytes(), [.., b'.', b'm' | b'M', b'd' | b'D'])
}

pub(super) fn is_bad_character(c: char) -> bool {
    c == '\\' || c.is_control()
}

pub(super) fn has_bad_character(text: &str) -> bool {
    text.bytes().any(may_start_bad_character) && text.contains(is_bad_character)
}

fn may_start_bad_character(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'\\' | 0x7f | 0xc2)
}

/// Whether one pass shows that the text is a path as it stands, as nearly all are.
fn is_plain(text: &str) -> bool {
    let mut before = b'/';
    let is_fine = |byte| {
        let starts_name = std::mem::replace(&mut before, byte) == b'/';
        !(may_start_bad_character(byte) || (starts_name && matches!(byte, b'/' | b'.')))
    };
    text.bytes().all(is_fine) && before != b'/'
}

fn same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        left.eq_ignore_ascii_case(right)
    } else {
        PathKey::of(left) == PathKey::of(right)
    }
}

impl PathKey {
    pub fn of(text: &str) -> Self {
        if is_in_one_form(text) {
            return Self(text.to_ascii_lowercase());
        }
        let spaced = text.chars().map(|c| {
            if matches!(c, '\u{a0}' | '\u{202f}') {
                ' '
            } else {
                c
            }
        });
        let mut lower = String::with_capacity(text.len());
        lower.extend(spaced.flat_map(char::to_lowercase));
        Self(if is_composed(&lower) {
            lower
        } else {
            lower.nfc().collect()
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<PathKey> for String {
    fn from(key: PathKey) -> Self {
        key.0
    }
}

impl fmt::Display for VaultPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for VaultPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for VaultPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for VaultPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::parse(&text)
    }
}

impl ToSql for VaultPath {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.as_str().to_sql(column)
    }
}

impl FromSql for VaultPath {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::parse(value.as_str()?).map_err(FromSqlError::other)
    }
}
