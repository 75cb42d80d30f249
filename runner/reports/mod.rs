//! The notes that the runner writes and reads back.
//!
//! Callers fill plain view structs. Templates lay out the body, with every value made inert; the
//! properties are written here, so that no override can break what the runner reads back.

mod approval;
mod cost;
mod dashboard;
mod decision;
mod excerpt;
mod filters;
mod notify;
mod overview;
mod own_note;
mod properties;
mod proposed;
mod quiet;
mod run_log;
mod run_note;
mod samples;
mod status;
mod templates;

use std::sync::Arc;

use jiff::tz::TimeZone;
use minijinja::context;

use crate::catalog::{Catalog, resolve};
use crate::changes::Journal;
use crate::markdown::split_subpath;
use crate::store::StoreError;
use crate::vault::{PathError, Vault, VaultError, VaultPath};

pub(crate) use approval::{APPROVAL_ID, read_summary};
pub use approval::{ApprovalNote, BacklogCard, CallCard, Cards, ChangeCard};
pub use cost::CostCsv;
pub use decision::{BacklogChoice, Ticks, read_decision};
pub(crate) use decision::{RunnerUpBox, has_added_words};
pub use notify::{Alert, AlertEvent, Notifier};
pub(crate) use notify::{Bot, Button, CODE_LENGTH, Keypad, Undelivered, Verb};
pub(crate) use own_note::has_only_stamps;
pub use own_note::is_adopted;
pub use proposed::{ProposedChange, ProposedChanges, Scrutiny};
pub(crate) use run_log::{LogEntry, ids_to_undo};
pub use run_note::{ChangeState, RunChange, RunItem, RunNote, RunStatus, Undo, wants_undo};
pub(crate) use status::{Allowance, JobRow, LastRun, RunningPass};
pub use status::{PendingApproval, Status, StatusLine, StatusTicks, read_status};
use templates::{RenderedNote, Templates};

const FOLDERS: [&str; 6] = [
    "Approvals",
    "Jobs",
    "Reports",
    "Runs",
    "Skills",
    "Templates",
];

/// Why one of the runner's notes could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0} keeps changing, so it was not brought up to date. That is tried again later")]
    Busy(VaultPath),
    #[error("a built-in template failed, which is a bug in vaultrun: {0}")]
    Template(#[from] minijinja::Error),
}

/// The runner's share of a note, as it was put in the vault.
#[derive(Clone, Debug)]
pub struct Written {
    pub path: VaultPath,
    pub text: String,
}

/// Writes the runner's own notes below its folder.
#[derive(Clone)]
pub struct Reports {
    vault: Vault,
    folder: VaultPath,
    timezone: TimeZone,
    templates: Arc<Templates>,
    /// `None` where the state cannot be opened.
    journal: Option<Journal>,
    catalog: Option<Catalog>,
}

impl Reports {
    pub fn new(vault: Vault, folder: VaultPath, timezone: TimeZone) -> Self {
        let templates = Arc::new(Templates::new(
            vault.clone(),
            folder.clone(),
            timezone.clone(),
        ));
        Self {
            vault,
            folder,
            timezone,
            templates,
            journal: None,
            catalog: None,
        }
    }

    /// Notes that hold anything of the owner's are then updated through the journal.
    pub fn with_journal(self, journal: Journal) -> Self {
        Self {
            journal: Some(journal),
            ..self
        }
    }

    /// A link that leads nowhere is then written as plain words.
    pub(crate) fn with_catalog(self, catalog: Catalog) -> Self {
        Self {
            catalog: Some(catalog),
            ..self
        }
    }

    pub(crate) fn leads_somewhere(&self, link: &str, from: &VaultPath) -> bool {
        let (file, _) = split_subpath(link);
        let note = VaultPath::parse(&format!("{file}.md")).ok();
        self.catalog.as_ref().is_none_or(|catalog| {
            let snapshot = catalog.snapshot();
            // Our links give whole paths, which need no table of all names.
            file.is_empty()
                || note.as_ref().is_some_and(|it| snapshot.exact(it).is_some())
                || resolve(link, Some(from), &*snapshot).is_some()
                // The catalogue has yet to hear of a note that was written just now.
                || note.is_some_and(|it| matches!(self.vault.stat(&it), Ok(Some(_))))
        })
    }

    /// The body of the note at `path`.
    fn body(&self, rendered: RenderedNote, path: &VaultPath) -> String {
        quiet::with_links(&rendered.into_body(), |link| {
            self.leads_somewhere(&link.target, path)
        })
    }

    /// Creates the folders and the dashboard where they are missing.
    pub fn ensure_layout(&self) -> Result<(), ReportError> {
        for name in FOLDERS {
            self.vault.create_folder(&self.folder.join(name)?)?;
        }
        self.ensure_dashboard()
    }

    /// The same bytes for every run, so that providers can cache them.
    pub fn system_prompt(&self) -> Result<String, ReportError> {
        let rendered = self
            .templates
            .render(templates::SYSTEM_PROMPT, context! {})?;
        Ok(rendered.text.trim().to_owned())
    }

    /// The overrides in `Templates/` that cannot be used.
    pub fn template_problems(&self) -> Vec<StatusLine> {
        self.templates.problems(samples::for_template)
    }
}

/// `name` cut down to what every device accepts in a file name and Obsidian in a link.
fn file_name_part(name: &str) -> String {
    let kept = name.split(|c: char| c.is_control() || r#"\/:*?"<>|#^[]%`"#.contains(c));
    let joined = kept
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    joined[..joined.floor_char_boundary(120)]
        .trim_matches(['.', ' '])
        .to_owned()
}
