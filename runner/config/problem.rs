//! A mistake in a file that the owner wrote.

use std::fmt;

use serde::Serialize;

/// A mistake in a job note or the config, with its line and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Counted from 1.
    pub line: usize,
    pub cause: String,
    /// Empty where the cause already says what to do.
    pub(crate) fix: String,
}

impl Problem {
    pub(crate) fn new(line: usize, cause: impl fmt::Display, fix: impl fmt::Display) -> Self {
        Self {
            line,
            cause: cause.to_string(),
            fix: fix.to_string(),
        }
    }

    /// The cause and the fix, without the line.
    pub(crate) fn message(&self) -> String {
        match self.fix.as_str() {
            "" => self.cause.clone(),
            fix => format!("{}. {fix}", self.cause.trim_end_matches('.')),
        }
    }

    /// In the form that editors and terminals link.
    pub fn in_file(&self, file: impl fmt::Display) -> String {
        format!("{file}:{}: {}", self.line, self.message())
    }
}
