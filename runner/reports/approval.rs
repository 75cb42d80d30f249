//! Approval notes: one question for the owner, written once and never revised.

use std::collections::HashSet;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};

use super::decision::{self, BacklogChoice, Control};
use super::properties::OwnProperties;
use super::{ReportError, Reports, Written, file_name_part, templates};
use crate::gateway::Money;
use crate::vault::VaultPath;

/// The property by which an approval note is known under any name.
pub const APPROVAL_ID: &str = "run_approval";
const SUMMARY: &str = "run_summary";

/// What an approval note is about, in a few words.
pub fn read_summary(note: &str) -> Option<String> {
    super::properties::ReadBack::of(note).text(SUMMARY)
}

#[derive(Clone, Debug, Serialize)]
pub struct ApprovalNote {
    /// What `approve` and `reject` take. It makes the file name unique.
    pub id: String,
    pub job: String,
    pub created: Timestamp,
    /// Why: the answer that came with the proposal. May be empty.
    pub intro: String,
    /// Why this note replaces an earlier one.
    pub notice: Option<String>,
    #[serde(skip)]
    pub proposal: Cards,
}

#[derive(Clone, Debug)]
pub enum Cards {
    Changes(Vec<ChangeCard>),
    Call(CallCard),
    Backlog(BacklogCard),
}

/// One change as the owner sees it: "`action` `path` to `destination`".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeCard {
    /// A capitalised verb: `Edit`, `Move`, `Create folder`.
    pub action: String,
    pub path: VaultPath,
    pub destination: Option<VaultPath>,
    /// Lines that start with `+`, `-`, a space or `@@`, without file headers. May be empty.
    pub diff: String,
    /// Side effects, such as "Repairs links in 3 notes."
    pub detail: Option<String>,
    /// Why it needs approval.
    pub reason: Option<String>,
    /// The `allow` rule that would spare the question, if one could.
    pub rule: Option<String>,
}

/// A web or MCP call that a run waits to make.
#[derive(Clone, Debug, Serialize)]
pub struct CallCard {
    pub tool: String,
    /// Everything that would be sent.
    pub arguments: String,
    pub rule: Option<String>,
}

/// A job that matches more notes than it may start on unasked.
#[derive(Clone, Debug, Serialize)]
pub struct BacklogCard {
    pub notes: usize,
    /// For all of them. `None` if the job uses no model.
    pub estimate: Option<Money>,
    pub examples: Vec<VaultPath>,
}

impl ApprovalNote {
    pub(super) fn context(&self) -> Value {
        let (changes, call, backlog) = match &self.proposal {
            Cards::Changes(changes) => (changes.as_slice(), None, None),
            Cards::Call(call) => (&[][..], Some(call), None),
            Cards::Backlog(backlog) => (&[][..], None, Some(backlog)),
        };
        context! {
            changes => Serde(changes),
            call => Serde(call),
            backlog => Serde(backlog),
            ..Value::from(Serde(self))
        }
    }

    /// The boxes without which the question could not be answered.
    pub(super) fn controls(&self) -> Vec<Control> {
        match &self.proposal {
            Cards::Backlog(_) => BacklogChoice::ALL.map(Control::Choice).to_vec(),
            Cards::Changes(_) | Cards::Call(_) => vec![Control::Approve, Control::Reject],
        }
    }

    /// For the dashboard, where it may be all that the owner reads, so it names every action.
    fn summary(&self) -> String {
        match &self.proposal {
            Cards::Changes(changes) => {
                let actions = distinct(changes.iter().map(|change| change.action.as_str()));
                let names = distinct(changes.iter().map(|change| change.path.stem()));
                let (named, more) = names.split_at(names.len().min(2));
                let more = if more.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", more.len())
                };
                format!("{} {}{more}", actions.join(" + "), named.join(", "))
            }
            Cards::Call(call) => format!("Call {}", call.tool),
            Cards::Backlog(backlog) => format!("Start on {} notes", backlog.notes),
        }
    }
}

fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

impl Reports {
    /// The caller records the text before writing it, since
    /// [`read_decision`](super::read_decision) compares against it.
    pub fn render_approval(&self, note: &ApprovalNote) -> Result<Written, ReportError> {
        let check = |text: &str| decision::check_controls(text, &note.controls());
        let body = self
            .templates
            .render_checked(templates::APPROVAL, note.context(), &check)?;
        let mut properties = OwnProperties::default()
            .text("run_job", &note.job)
            .plain("run_status", "pending");
        if !matches!(note.proposal, Cards::Backlog(_)) {
            properties = properties.plain("run_approve", false);
        }
        let name = file_name_part(&note.job);
        Ok(Written {
            path: self
                .folder
                .join(&format!("Approvals/{name} {}.md", file_name_part(&note.id)))?,
            text: properties
                .text(SUMMARY, &note.summary())
                .text(APPROVAL_ID, &note.id)
                .above(&body.into_body()),
        })
    }
}
