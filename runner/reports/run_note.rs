//! Run notes: what one pass of a job answered, changed and cost.

use std::collections::HashSet;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};

use super::properties::{Frontmatter, ReadBack};
use super::{ChangeCard, ReportError, Reports, Written, file_name_part, templates};
use crate::gateway::Money;
use crate::markdown::{PropertyEdit, edit_properties};
use crate::vault::VaultPath;

#[derive(Clone, Debug, Serialize)]
pub struct RunNote {
    /// What `undo` takes.
    pub id: String,
    pub job: String,
    pub status: RunStatus,
    pub started: Timestamp,
    /// `None` for a job without a model.
    pub model: Option<String>,
    pub cost: Money,
    pub estimated: bool,
    pub dry_run: bool,
    /// Things to say about the pass as a whole, one sentence each.
    pub notices: Vec<String>,
    /// Approval notes that are still pending.
    pub approvals: Vec<VaultPath>,
    pub undo: Undo,
    /// One for each run in the pass.
    pub items: Vec<RunItem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Succeeded,
    Waiting,
    Limited,
    Failed,
}

impl RunStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Waiting => "waiting",
            Self::Limited => "limited",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Undo {
    /// Nothing changed, or it is too late.
    Unavailable,
    Available,
    Done,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RunItem {
    /// The note that the run was about.
    pub subject: Option<VaultPath>,
    pub answer: String,
    /// Why it failed, waits or was cut short, and what to do next.
    pub problem: Option<String>,
    pub changes: Vec<RunChange>,
    /// The trace, one line a step.
    pub steps: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunChange {
    #[serde(flatten)]
    pub card: ChangeCard,
    pub state: ChangeState,
    /// More about the state, such as the cause of a conflict.
    pub remark: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeState {
    Applied,
    Waiting,
    Skipped,
    Rejected,
    /// Closed in favour of a new proposal.
    Replaced,
    /// Not applied: the note had changed, or the job may no longer do it.
    Conflict,
    /// Shown by a dry run.
    Previewed,
    Undone,
}

impl RunNote {
    pub(super) fn context(&self) -> Value {
        let changes: Vec<_> = self.items.iter().flat_map(|item| &item.changes).collect();
        context! { changes => Serde(changes), ..Value::from(Serde(self)) }
    }
}

impl Reports {
    /// Depends only on the id, the job and the start.
    pub fn run_path(
        &self,
        id: &str,
        job: &str,
        started: Timestamp,
    ) -> Result<VaultPath, ReportError> {
        let start = self
            .timezone
            .to_datetime(started)
            .strftime("%Y-%m/%Y-%m-%d %H%M");
        // An id begins with the time, which the name already has.
        let id = id.rsplit('-').next().unwrap_or(id);
        let (job, id) = (file_name_part(job), file_name_part(id));
        Ok(self.folder.join(&format!("Runs/{start} {job} {id}.md"))?)
    }

    pub fn write_run(&self, note: &RunNote) -> Result<Written, ReportError> {
        let path = self.run_path(&note.id, &note.job, note.started)?;
        self.write(path, self.render_run(note)?)
    }

    /// Writes the note again where it was, keeping an undo tick that has not been acted on and the
    /// lines and properties that the owner added to the `earlier` text. Returns the runner's share
    /// of the text, which is the `earlier` of the next update.
    pub fn update_run(&self, note: &RunNote, earlier: &Written) -> Result<Written, ReportError> {
        let current = self.vault.read(&earlier.path)?.unwrap_or_default();
        let current = String::from_utf8_lossy(&current);
        let current = ReadBack::of(&current);
        let text = self.render_run(note)?;

        // The new text counts as ours too, in case a crash kept it from being recorded.
        let ours: HashSet<_> = earlier
            .text
            .lines()
            .chain(text.lines())
            .map(str::trim)
            .collect();
        let added: Vec<_> = current
            .body
            .lines()
            .filter(|line| !ours.contains(line.trim()))
            .collect();
        let mut whole = text.replacen(
            "\n---\n",
            &format!("\n{}---\n", current.owners_properties()),
            1,
        );
        // The tick is the owner's share, or it would pass for our own text and never be read.
        if note.undo == Undo::Available && current.is_ticked("run_undo") {
            whole = whole.replacen("\nrun_undo: false\n", "\nrun_undo: true\n", 1);
        }
        if !added.is_empty() {
            whole.push_str(&format!("\n{}\n", added.join("\n")));
        }
        Ok(Written {
            text,
            ..self.write(earlier.path.clone(), whole)?
        })
    }

    fn render_run(&self, note: &RunNote) -> Result<String, ReportError> {
        let started = self.timezone.to_datetime(note.started);
        let mut properties = Frontmatter::default()
            .text("run_id", &note.id)
            .text("run_job", &note.job)
            .plain("run_status", note.status.as_str())
            .plain("run_started", started.strftime("%Y-%m-%dT%H:%M:%S"))
            .text("run_model", note.model.as_deref().unwrap_or("none"))
            .plain("run_cost", note.cost.dollars());
        if note.undo == Undo::Available {
            properties = properties.plain("run_undo", false);
        }
        Ok(properties.above(
            &self
                .templates
                .render(templates::RUN, note.context())?
                .into_body(),
        ))
    }
}

/// Whether the owner has ticked `run_undo` in this run note.
pub fn wants_undo(text: &str) -> bool {
    ReadBack::of(text).is_ticked("run_undo")
}

/// The run note without its `run_undo` box. `None` if its properties cannot be edited.
pub fn without_undo(text: &str) -> Option<String> {
    let edit = PropertyEdit {
        remove: vec!["run_undo".to_owned()],
        ..PropertyEdit::default()
    };
    edit_properties(text, &edit).ok()
}
