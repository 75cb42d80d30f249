//! What a tool call gives back.

use serde_json::Value;

use super::data;
use crate::changes::DraftError;
use crate::documents::DocumentError;
use crate::policy::OutsideCall;
use crate::providers::Image;

const REMARKS: &str = "remarks";

/// A tool's result, both as data and as text for a model.
#[derive(Debug, Clone)]
pub(crate) struct ToolOutput {
    /// For templates and `--json`.
    pub value: Value,
    /// For a model: compact, with whatever came from a note or the web marked as data.
    pub text: String,
    /// For a model that has vision.
    pub images: Vec<Image>,
}

impl ToolOutput {
    pub(crate) fn new(value: Value, text: impl Into<String>) -> Self {
        Self {
            value,
            text: text.into(),
            images: Vec::new(),
        }
    }

    /// Adds what the author of a change may not have meant, and should see before it ends its work.
    pub(super) fn remark(&mut self, remark: impl Into<String>) {
        let remark = remark.into();
        self.text += &format!(" {remark}");
        match self.value[REMARKS].as_array_mut() {
            Some(remarks) => remarks.push(remark.into()),
            None => self.value[REMARKS] = vec![remark].into(),
        }
    }

    pub(crate) fn has_remarks(&self) -> bool {
        self.value.get(REMARKS).is_some()
    }

    /// Rows for a template, and for a model one line each, between a summary and any hint at more.
    pub(super) fn table(rows: Vec<Value>, summary: &str, lines: &[String], more: &str) -> Self {
        let table = if lines.is_empty() {
            String::new()
        } else {
            data::mark(&[], &lines.join("\n"))
        };
        let parts: Vec<&str> = [summary, &table, more]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        Self::new(rows.into(), parts.join("\n"))
    }
}

/// Worded for the model, which can often put it right.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    #[error("there is no tool `{name:.60}` here. Available: {available}")]
    NotOffered { name: String, available: String },
    #[error("bad arguments for `{tool}`: {problem}")]
    Arguments { tool: &'static str, problem: String },
    /// The call was not made. [`super::Toolbox::held_calls`] has it, for the owner to decide.
    #[error("this call needs the owner's approval")]
    NeedsApproval(OutsideCall),
    #[error(transparent)]
    Draft(#[from] DraftError),
    /// The call names a file that does not exist.
    #[error("{0}")]
    NoFile(String),
    /// The file has no text to give, and will have none until it changes.
    #[error("{0}")]
    Unreadable(String),
    /// The call was to change something outside the vault.
    #[error("{0}")]
    FailedOutside(String),
    #[error("{0}")]
    Failed(String),
}

impl From<DocumentError> for ToolError {
    fn from(error: DocumentError) -> Self {
        match error {
            DocumentError::Flawed(..) | DocumentError::Silent(..) => {
                Self::Unreadable(error.to_string())
            }
            _ => Self::failed(error),
        }
    }
}

impl ToolError {
    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}
