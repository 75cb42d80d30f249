//! `Status.md`: whether everything is fine and, if not, what to do.
//!
//! It holds nothing that changes with time alone, not even the next slot, so an idle runner
//! renders the same bytes and writes nothing.

use std::collections::BTreeSet;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::properties::{OwnProperties, ReadBack};
use super::{ReportError, Reports, RunStatus, Written, templates};
use crate::gateway::Money;
use crate::vault::VaultPath;

/// What the template of `Status.md` is filled with.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    /// The id of the store that this vault belongs to.
    pub store: String,
    /// That store is not ours: explains this and offers the `run_take_over` tick.
    pub offer_take_over: bool,
    /// So many notes have vanished: explains this and offers the `run_notes_removed` tick.
    pub vanished: Option<usize>,
    /// Nothing runs at all, for the reasons in `problems`.
    pub stopped: bool,
    pub paused: bool,
    /// Something that went wrong cannot be mended, only seen: offers the `run_dismiss` tick.
    pub can_dismiss: bool,
    /// That tick has been made, and is yet to be acted on.
    pub dismissed: bool,
    /// The enabled jobs that cannot work.
    pub cannot_work: BTreeSet<String>,
    /// What does not work until the owner acts: broken jobs, failed runs, a bad key, a spent cap.
    pub problems: Vec<StatusLine>,
    /// Worth knowing, but work goes on.
    pub warnings: Vec<StatusLine>,
    pub approvals: Vec<PendingApproval>,
    /// Other things that wait, one sentence each.
    pub waiting: Vec<String>,
    /// Notes whose work is held up, and goes on by itself.
    pub waiting_notes: Vec<StatusLine>,
    /// The passes that have been at work for a while.
    pub running: Vec<RunningPass>,
    pub jobs: Vec<JobRow>,
    pub day: Option<Allowance>,
    pub month: Option<Allowance>,
}

/// A problem or a warning, with its place and its remedy.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct StatusLine {
    pub path: Option<VaultPath>,
    pub line: Option<usize>,
    pub message: String,
    pub fix: Option<String>,
}

/// An approval note that waits for the owner.
#[derive(Clone, Debug, Serialize)]
pub struct PendingApproval {
    pub job: String,
    pub summary: Option<String>,
    pub path: VaultPath,
}

/// A pass that is under way, and how far it has come.
#[derive(Clone, Debug, Serialize)]
pub struct RunningPass {
    pub(crate) job: String,
    pub(crate) started: Timestamp,
    pub(crate) runs: u64,
    /// Of its runs that have ended, in steps of ten, so that the note is seldom written.
    pub(crate) percent: u64,
}

/// A job's row in the table of jobs.
#[derive(Clone, Debug, Serialize)]
pub struct JobRow {
    pub(crate) name: String,
    pub(crate) path: VaultPath,
    pub(crate) enabled: bool,
    /// When it runs, in words.
    pub(crate) when: String,
    pub(crate) last: Option<LastRun>,
}

/// A job's latest pass, and its note.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct LastRun {
    pub started: Timestamp,
    pub status: RunStatus,
    pub note: Option<VaultPath>,
}

/// A budget cap, and what is left of it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Allowance {
    pub(crate) left: Money,
    pub(crate) cap: Money,
}

/// What `Status.md` tells the runner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusTicks {
    pub store: Option<String>,
    pub paused: bool,
    pub dismiss: bool,
    pub take_over: bool,
    pub notes_removed: bool,
}

pub fn read_status(text: &str) -> StatusTicks {
    let note = ReadBack::of(text);
    StatusTicks {
        store: note.text("run_store").filter(|store| !store.is_empty()),
        paused: note.is_ticked("run_paused"),
        dismiss: note.is_ticked("run_dismiss"),
        take_over: note.is_ticked("run_take_over"),
        notes_removed: note.is_ticked("run_notes_removed"),
    }
}

impl Status {
    pub(super) fn context(&self, timezone: &str) -> Value {
        context! { timezone, ..Value::from(Serde(self)) }
    }
}

impl Reports {
    pub(crate) fn status_path(&self) -> Result<VaultPath, ReportError> {
        Ok(self.folder.join("Status.md")?)
    }

    /// Adds the broken overrides to the problems. Writes only if the text differs.
    pub fn write_status(&self, status: &Status) -> Result<Written, ReportError> {
        let mut status = status.clone();
        status.problems.extend(self.template_problems());
        let timezone = self.timezone.iana_name().unwrap_or("the system's");
        let body = self
            .templates
            .render(templates::STATUS, status.context(timezone))?;

        let mut properties = OwnProperties::default().plain("run_paused", status.paused);
        if status.can_dismiss {
            properties = properties.plain("run_dismiss", status.dismissed);
        }
        if status.offer_take_over {
            properties = properties.plain("run_take_over", false);
        }
        if status.vanished.is_some() {
            properties = properties.plain("run_notes_removed", false);
        }
        let path = self.status_path()?;
        let text = properties
            .text("run_store", &status.store)
            .above(&self.body(body, &path));
        self.save(path, templates::STATUS, &text, None)
    }

    /// Changes only the `run_store` of `Status.md`, and only if that begins with `store`.
    pub(crate) fn sign_status(&self, store: &str, signature: &str) -> Result<(), ReportError> {
        self.amend(&self.status_path()?, |text| {
            let old = read_status(text)
                .store
                .filter(|old| old.starts_with(store))?;
            Some(text.replacen(&old, signature, 1))
        })
    }
}
