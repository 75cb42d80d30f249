//! Why a query cannot be run.

use std::fmt;

use crate::vault::VaultPath;

/// A query's failure, with the place in its text if that is known.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct QueryError {
    /// The base that holds the query.
    file: Option<VaultPath>,
    /// Counted from 1, in the query's own text.
    pub line: Option<usize>,
    pub cause: String,
    is_limit: bool,
}

impl QueryError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self {
            file: None,
            line: None,
            cause: cause.into(),
            is_limit: false,
        }
    }

    /// On the line of `source` that holds the byte at `offset`.
    pub(crate) fn at(source: &str, offset: usize, cause: impl Into<String>) -> Self {
        let before = source.bytes().take(offset);
        Self::new(cause).on_line(1 + before.filter(|byte| *byte == b'\n').count())
    }

    pub(crate) fn limit(cause: impl Into<String>) -> Self {
        Self {
            is_limit: true,
            ..Self::new(cause)
        }
    }

    /// A line that is already known stays, since the innermost place tells most.
    pub(crate) fn on_line(self, line: usize) -> Self {
        Self {
            line: self.line.or(Some(line)),
            ..self
        }
    }

    pub(crate) fn in_file(self, file: &VaultPath) -> Self {
        Self {
            file: Some(file.clone()),
            ..self
        }
    }

    /// Such an error ends the whole query, and not only the row at which it was met.
    pub fn is_limit(&self) -> bool {
        self.is_limit
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}{} ", if self.line.is_some() { "," } else { ":" })?;
        }
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}
