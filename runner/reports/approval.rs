//! Approval notes: one question for the owner, written once and never revised.

use std::collections::HashSet;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::{Deserialize, Serialize};

use super::decision::{self, BacklogChoice, Control};
use super::properties::{APPROVE, OwnProperties};
use super::proposed::{ProposedChanges, shown_reason};
use super::{ReportError, Reports, Written, file_name_part, templates};
use crate::gateway::Money;
use crate::vault::VaultPath;

/// The property by which an approval note is known under any name.
pub(crate) const APPROVAL_ID: &str = "run_approval";
const SUMMARY: &str = "run_summary";

/// What an approval note is about, in a few words.
pub(crate) fn read_summary(note: &str) -> Option<String> {
    super::properties::ReadBack::of(note).text(SUMMARY)
}

/// What an approval note's template is filled with.
#[derive(Clone, Debug)]
pub struct ApprovalNote {
    /// What `approve` and `reject` take. It makes the file name unique.
    pub id: String,
    pub job: String,
    pub created: Timestamp,
    /// The answer that came with all of its changes. May be empty.
    pub intro: String,
    /// Why this note replaces an earlier one.
    pub notice: Option<String>,
    pub proposal: Cards,
}

/// What an approval note shows, for each kind of question.
#[derive(Clone, Debug)]
pub enum Cards {
    Changes(ProposedChanges),
    Call(CallCard),
    Backlog(BacklogCard),
}

/// One change as the owner sees it: "`action` `path` to `destination`".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeCard {
    /// A capitalised verb: `Edit`, `Move`, `Create folder`.
    pub action: String,
    /// Takes the place of those words, for a change that is about several notes.
    #[serde(default)]
    pub headline: Option<String>,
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
    /// The values that the owner may take instead.
    #[serde(default)]
    pub runners_up: Vec<String>,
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
            Cards::Changes(changes) => (changes.context(), None, None),
            Cards::Call(call) => (
                context! { changes => Vec::<Value>::new() },
                Some(call),
                None,
            ),
            Cards::Backlog(backlog) => (
                context! { changes => Vec::<Value>::new() },
                None,
                Some(backlog),
            ),
        };
        context! {
            id => &self.id,
            job => &self.job,
            created => Serde(self.created),
            intro => shown_reason(&self.intro),
            notice => Serde(&self.notice),
            call => Serde(call),
            backlog => Serde(backlog),
            ..changes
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
                let cards = changes.cards();
                let actions = distinct(cards.iter().map(|card| card.action.as_str())).join(" + ");
                let names = distinct(cards.iter().map(|card| card.path.stem()));
                let headlines = cards.iter().filter_map(|card| card.headline.as_deref());
                let headlines: Vec<&str> = headlines.collect();
                let (count, notes) = (cards.len(), changes.notes);
                let what = match headlines.len() {
                    0 if notes > 2 || names.len() > 2 => format!("{actions} {notes} notes"),
                    0 => format!("{actions} {}", names.join(", ")),
                    1 | 2 if headlines.len() == count => headlines.join("; "),
                    // "Rename 64 notes" would be untrue of two renamed tags.
                    _ => format!(
                        "{actions}: {count} changes to {notes} note{}",
                        if notes == 1 { "" } else { "s" }
                    ),
                };
                format!("{}{what}", if changes.has_warning() { "⚠ " } else { "" })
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
        // The property can be ticked in a table, without opening the note.
        let needs_reading = match &note.proposal {
            Cards::Changes(changes) => changes.has_warning(),
            Cards::Call(_) => false,
            Cards::Backlog(_) => true,
        };
        if !needs_reading {
            properties = properties.plain(APPROVE, false);
        }
        let name = file_name_part(&note.job);
        let path =
            (self.folder).join(&format!("Approvals/{name} {}.md", file_name_part(&note.id)))?;
        Ok(Written {
            text: properties
                .text(SUMMARY, &note.summary())
                .text(APPROVAL_ID, &note.id)
                .above(&self.body(body, &path)),
            path,
        })
    }
}
