//! Run logs: the run notes of many routine passes in one note, with no link or box of their own.

use jiff::Timestamp;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::Value;

use super::properties::{OwnProperties, ReadBack, UNDO_ID};
use super::{ReportError, Reports, RunNote, Undo, Written, quiet, templates};
use crate::gateway::Money;
use crate::markdown::{PropertyEdit, edit_properties};
use crate::vault::VaultPath;

/// What the name of a log has in the place of a job's.
const NAME: &str = "Run log";

/// One pass in a run log.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct LogEntry {
    pub id: String,
    pub job: String,
    pub status: String,
    pub started: Timestamp,
    pub cost: Money,
    pub can_undo: bool,
    /// The body of its run note, which is inert.
    pub text: String,
}

impl Reports {
    /// For a log that begins with this run.
    pub(crate) fn log_path(&self, first: &LogEntry) -> Result<VaultPath, ReportError> {
        self.run_path(&first.id, NAME, first.started)
    }

    pub(crate) fn log_entry(&self, note: &RunNote) -> Result<LogEntry, ReportError> {
        let context = context! { logged => true, ..note.context() };
        let body = self.templates.render(templates::RUN, context)?.into_body();
        Ok(LogEntry {
            id: note.id.clone(),
            job: note.job.clone(),
            status: note.status.as_str().to_owned(),
            started: note.started,
            cost: note.cost,
            can_undo: note.undo == Undo::Available,
            text: quiet::with_links(&body, |_| false),
        })
    }

    /// `entries` are newest first. `refused` are ids that the owner wrote, and that undid nothing.
    pub(crate) fn write_log(
        &self,
        path: &VaultPath,
        entries: &[LogEntry],
        refused: &[String],
    ) -> Result<Written, ReportError> {
        let context = context! { entries => Serde(entries), refused => Serde(refused) };
        let body = self.templates.render(templates::RUN_LOG, context)?;
        let cost = entries
            .iter()
            .fold(Money::ZERO, |sum, entry| sum + entry.cost);
        let mut properties = OwnProperties::default().plain("run_log", entries.len());
        if let Some(newest) = entries.first() {
            properties = properties.plain("run_started", self.local_time(newest.started));
        }
        let text = (properties.plain("run_cost", cost.dollars()))
            .plain(UNDO_ID, "")
            .above(&body.into_body());
        self.save(path.clone(), templates::RUN_LOG, &text, None)
    }

    /// Empties `run_undo_id`, unless it has come to hold other ids than those `served`.
    pub(crate) fn clear_undo_ids(
        &self,
        log: &VaultPath,
        served: &[String],
    ) -> Result<(), ReportError> {
        let mut edit = PropertyEdit::default();
        edit.set.insert(UNDO_ID.to_owned(), Value::Null);
        self.amend(log, |text| {
            edit_properties(text, &edit)
                .ok()
                .filter(|_| ids_to_undo(text) == served)
        })
    }
}

/// What the owner has written in a log's `run_undo_id`.
pub(crate) fn ids_to_undo(log: &str) -> Vec<String> {
    let written = ReadBack::of(log).text(UNDO_ID).unwrap_or_default();
    let words = written.split(|c: char| !c.is_alphanumeric() && c != '-');
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
