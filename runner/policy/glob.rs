//! A folder, a file or a glob, as the owner writes one. Letter case and Unicode form are ignored.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::vault::{PathKey, VaultPath};

const WILDCARDS: &[char] = &['*', '?', '[', '{'];

/// A pattern that vault paths are matched against.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Glob {
    written: String,
    /// The pattern without a closing `/**`, as a key. Empty for the whole vault.
    literal: PathKey,
    /// Absent without wildcards, which spares the usual pattern a regex.
    matcher: Option<GlobMatcher>,
}

/// Why text is not a pattern for paths in the vault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GlobError {
    #[error("the pattern is empty; write a folder such as Inbox, or ** for the whole vault")]
    Empty,
    #[error("{0:?} holds `..`; write it from the vault's root")]
    Outside(String),
    #[error("{0:?} holds a backslash; separate folders with `/`")]
    Backslash(String),
    #[error("{pattern:?} is not a valid glob: {cause}")]
    Invalid { pattern: String, cause: String },
}

impl Glob {
    pub fn parse(text: &str) -> Result<Self, GlobError> {
        let written = text.trim().to_owned();
        if written.is_empty() {
            return Err(GlobError::Empty);
        }
        if written.contains('\\') {
            return Err(GlobError::Backslash(written));
        }
        let tidy = segments(&written);
        if tidy.contains(&"..") {
            return Err(GlobError::Outside(written));
        }
        let literal = PathKey::of(&tidy.strip_suffix(&["**"]).unwrap_or(&tidy).join("/"));
        let matcher = literal
            .as_str()
            .contains(WILDCARDS)
            .then(|| {
                GlobBuilder::new(PathKey::of(&tidy.join("/")).as_str())
                    .literal_separator(true)
                    .allow_unclosed_class(true)
                    .build()
                    .map(|glob| glob.compile_matcher())
                    .map_err(|error| GlobError::Invalid {
                        pattern: written.clone(),
                        cause: error.kind().to_string(),
                    })
            })
            .transpose()?;
        Ok(Self {
            written,
            literal,
            matcher,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// A folder matches all below it. `*` stops at a `/`.
    pub fn matches(&self, path: &VaultPath) -> bool {
        self.matches_key(path.key().as_str())
    }

    /// The generous reading, for patterns that protect: a match on any folder above the path
    /// counts, a note's `.md` may be left out, and a glob with no `/`, such as `*.pdf`, applies in every folder.
    pub fn covers(&self, path: &VaultPath) -> bool {
        if self.matcher.is_none() && path.plainly_differs_from(self.literal.as_str()) {
            return false;
        }
        let key = path.key();
        let key = key.as_str();
        let Some(matcher) = &self.matcher else {
            let is_bare_name = !self.written.ends_with(['/', '*']);
            return self.matches_key(key)
                || (is_bare_name && key.strip_suffix(".md") == Some(self.literal.as_str()));
        };
        self.matches_key(key)
            || matcher.is_match(format!("{key}/"))
            || key
                .match_indices('/')
                .any(|(end, _)| matcher.is_match(&key[..end]))
            || (!self.written.contains('/') && key.split('/').any(|name| matcher.is_match(name)))
    }

    /// The folder or file that the pattern names before its first wildcard.
    pub(crate) fn base(&self) -> Option<VaultPath> {
        let mut fixed = segments(&self.written);
        fixed.truncate(
            fixed
                .iter()
                .position(|name| name.contains(WILDCARDS))
                .unwrap_or(fixed.len()),
        );
        VaultPath::parse(&fixed.join("/")).ok()
    }

    /// Whether the pattern ends in an extension, as `Scans/*.pdf` does.
    pub(crate) fn names_extension(&self) -> bool {
        let last = self.written.rsplit('/').next().unwrap_or_default();
        self.matcher.is_some() && last.contains('.')
    }

    /// [`Self::matches`], for a path whose key is at hand.
    pub(crate) fn matches_key(&self, key: &str) -> bool {
        // Tried for globs too, since `[Archive]` may be a folder's real name.
        let literal = self.literal.as_str();
        let named = key
            .strip_prefix(literal)
            .is_some_and(|rest| literal.is_empty() || rest.is_empty() || rest.starts_with('/'));
        named
            || self
                .matcher
                .as_ref()
                .is_some_and(|matcher| matcher.is_match(key))
    }
}

fn segments(pattern: &str) -> Vec<&str> {
    pattern
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .collect()
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Eq for Glob {}

impl FromStr for Glob {
    type Err = GlobError;

    fn from_str(text: &str) -> Result<Self, GlobError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for Glob {
    type Error = GlobError;

    fn try_from(text: String) -> Result<Self, GlobError> {
        Self::parse(&text)
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.written
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}
