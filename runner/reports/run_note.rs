//! Run notes: what one pass of a job answered, changed and cost.

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};

use super::overview::Overview;
use super::properties::{OwnProperties, ReadBack, UNDO, UNDO_ID};
use super::{ChangeCard, ReportError, Reports, Written, excerpt, file_name_part, templates};
use crate::gateway::Money;
use crate::markdown::{PropertyEdit, edit_properties};
use crate::vault::VaultPath;

/// What a run note's template is filled with.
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
    #[serde(skip)]
    pub items: Vec<RunItem>,
}

/// How a pass went, in the one word that the owner sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Succeeded,
    Waiting,
    Limited,
    Failed,
    /// A change could not be applied.
    Conflict,
    /// The model's writes failed, whatever it said.
    Unchanged,
    Rejected,
    /// The owner asked for a revision.
    Replaced,
    Undone,
}

impl RunStatus {
    /// Whether nothing is left for the owner to do or to know.
    pub(crate) fn is_routine(self) -> bool {
        !matches!(
            self,
            Self::Waiting | Self::Limited | Self::Failed | Self::Conflict
        )
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Waiting => "waiting",
            Self::Limited => "limited",
            Self::Failed => "failed",
            Self::Conflict => "conflict",
            Self::Unchanged => "unchanged",
            Self::Rejected => "rejected",
            Self::Replaced => "replaced",
            Self::Undone => "undone",
        }
    }
}

/// Whether a run note offers its undo box, and what came of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Undo {
    /// Nothing changed, or it is too late.
    Unavailable,
    Available,
    /// Some change stayed, and the undo can be tried again.
    Partial,
    Done,
}

/// One run, as its pass's note tells it.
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

/// One change in a run note, with what became of it.
#[derive(Clone, Debug, Serialize)]
pub struct RunChange {
    #[serde(flatten)]
    pub card: ChangeCard,
    pub state: ChangeState,
    /// More about the state, such as the cause of a conflict.
    pub remark: Option<String>,
    /// It is still applied although the owner asked to undo it.
    pub resisted_undo: bool,
}

/// What became of a change, as the owner is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeState {
    Applied,
    Waiting,
    Skipped,
    Rejected,
    /// Closed in favour of a new proposal.
    Replaced,
    /// It still waited when its run was undone.
    Withdrawn,
    /// Not applied: the note had changed, or the job may no longer do it.
    Conflict,
    /// Shown by a dry run.
    Previewed,
    Undone,
}

impl RunNote {
    pub(super) fn context(&self) -> Value {
        let changes: Vec<_> = self.items.iter().flat_map(|item| &item.changes).collect();
        let cards: Vec<_> = changes.iter().map(|change| &change.card).collect();
        let items = excerpt::of(&self.items);
        let shown: usize = items.iter().map(|item| item.changes.len()).sum();
        context! {
            overview => Serde((shown < changes.len()).then(|| Overview::of(&cards))),
            more_runs => self.items.len() - items.len(),
            more_changes => changes.len() - shown,
            changes => Serde(changes),
            items => Serde(items),
            ..Value::from(Serde(self))
        }
    }
}

impl Reports {
    /// Depends only on the id, the job and the start.
    pub(crate) fn run_path(
        &self,
        id: &str,
        job: &str,
        started: Timestamp,
    ) -> Result<VaultPath, ReportError> {
        // A whole date in the name would make Dataview and daily Bases count it among that day's notes.
        let start = self
            .timezone
            .to_datetime(started)
            .strftime("%Y-%m/%d %Hh%M");
        // An id begins with the time, which the name already has.
        let id = id.rsplit('-').next().unwrap_or(id);
        let (job, id) = (file_name_part(job), file_name_part(id));
        Ok(self.folder.join(&format!("Runs/{start} {job} {id}.md"))?)
    }

    pub fn write_run(&self, note: &RunNote) -> Result<Written, ReportError> {
        let path = self.run_path(&note.id, &note.job, note.started)?;
        let text = self.render_run(note, &path)?;
        self.save(path, templates::RUN, &text, None)
    }

    /// Writes the note again where it was, keeping what the owner added, and an undo tick that has
    /// not been acted on.
    pub fn update_run(&self, note: &RunNote, earlier: &Written) -> Result<Written, ReportError> {
        let text = self.render_run(note, &earlier.path)?;
        self.save(
            earlier.path.clone(),
            templates::RUN,
            &text,
            Some(&earlier.text),
        )
    }

    /// Takes the means of undo out of a run note or log, unless its properties cannot be edited.
    pub(crate) fn remove_undo(&self, note: &VaultPath) -> Result<(), ReportError> {
        self.amend(note, |text| without_undo(text).filter(|_| !text.is_empty()))
    }

    pub(super) fn local_time(&self, instant: Timestamp) -> String {
        self.timezone
            .to_datetime(instant)
            .strftime("%Y-%m-%dT%H:%M:%S")
            .to_string()
    }

    fn render_run(&self, note: &RunNote, path: &VaultPath) -> Result<String, ReportError> {
        let mut properties = OwnProperties::default()
            .text("run_id", &note.id)
            .text("run_job", &note.job)
            .plain("run_status", note.status.as_str())
            .plain("run_started", self.local_time(note.started))
            .text("run_model", note.model.as_deref().unwrap_or("none"))
            .plain("run_cost", note.cost.dollars());
        if matches!(note.undo, Undo::Available | Undo::Partial) {
            properties = properties.plain(UNDO, false);
        }
        let rendered = self.templates.render(templates::RUN, note.context())?;
        Ok(properties.above(&self.body(rendered, path)))
    }
}

/// Whether the owner has ticked `run_undo` in this run note.
pub fn wants_undo(text: &str) -> bool {
    ReadBack::of(text).is_ticked(UNDO)
}

fn without_undo(text: &str) -> Option<String> {
    let edit = PropertyEdit {
        remove: vec![UNDO.to_owned(), UNDO_ID.to_owned()],
        ..PropertyEdit::default()
    };
    edit_properties(text, &edit).ok()
}
