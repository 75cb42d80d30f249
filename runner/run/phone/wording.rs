//! Answers and proposals as plain text, with nothing of a private note: not its text, nor its name.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use regex::{Captures, Regex};

use crate::catalog::Snapshot;
use crate::changes::{Action, Change, View, without_placeholders};
use crate::jobs::Jobs;
use crate::markdown;
use crate::passes::{ChangeRecord, PassRecord, Proposal, Question};
use crate::policy::Level;
use crate::providers::one_line;
use crate::run::{RunError, Runner};
use crate::tools::HeldCall;
use crate::vault::VaultPath;

const SHOWN_CHANGES: usize = 8;
/// Of each change's diff.
const SHOWN_LINES: usize = 6;
const LONGEST_LINE: usize = 160;

pub(super) struct PushWording<'a> {
    runner: &'a Runner,
    /// Looked at only once there is something to say.
    vault: Option<(Arc<Snapshot>, Jobs)>,
}

impl<'a> PushWording<'a> {
    pub(super) fn new(runner: &'a Runner) -> Self {
        Self {
            runner,
            vault: None,
        }
    }

    pub(super) fn of_answer(&mut self, pass: &PassRecord) -> Result<Option<String>, RunError> {
        let view = self.view_for(pass)?;
        Ok(view.map(|view| plain(&self.masked(&view, &pass.answer))))
    }

    pub(super) fn of_proposal(&mut self, proposal: &Proposal) -> Result<Option<String>, RunError> {
        let Some(pass) = &proposal.pass else {
            return Ok(None);
        };
        let Some(view) = self.view_for(&self.runner.passes.get(pass)?)? else {
            return Ok(None);
        };
        let text = match &proposal.question {
            Question::Changes { .. } => {
                let records = self.runner.changes.in_proposal(&proposal.id)?;
                let shown = records.iter().filter_map(ChangeRecord::change);
                let mut lines: Vec<_> = (shown.take(SHOWN_CHANGES))
                    .map(|change| self.of_change(&view, change))
                    .collect();
                let more = records.len() - lines.len();
                lines.extend((more > 0).then(|| format!("and {more} more")));
                lines.join("\n")
            }
            Question::Call { calls, .. } => self.masked(&view, &of_calls(calls)),
            Question::Backlog { .. } => return Ok(None),
        };
        Ok(Some(text).filter(|text| !view.privacy().hides_text(view.snapshot(), text)))
    }

    /// `None` if nothing that the pass has said or drafted may leave.
    fn view_for(&mut self, pass: &PassRecord) -> Result<Option<View>, RunError> {
        let runner = self.runner;
        if !runner.notifier.takes_content() {
            return Ok(None);
        }
        let (snapshot, jobs) = match &mut self.vault {
            Some(known) => known,
            unknown => {
                let snapshot = runner.catalog.refresh()?;
                let jobs = runner.jobs(&snapshot);
                unknown.insert((snapshot, jobs))
            }
        };
        let policy = match pass.job_id.and_then(|id| jobs.by_id(id)) {
            Some(job) => runner.policy(job),
            None => runner.policy_at(Level::ReadOnly),
        };
        let view = View::new(runner.vault.clone(), snapshot.clone(), policy);
        let exposure = runner.runs.exposure(&pass.id, None)?;
        Ok((!exposure.touches_private(&view)).then_some(view))
    }

    /// A job's `output` may lie in a private note, and a diff may quote the links that it repairs in one.
    fn of_change(&self, view: &View, change: &Change) -> String {
        let snapshot = view.snapshot();
        let is_private = |path: &&VaultPath| {
            view.policy().hides(path) || snapshot.get(path).is_some_and(|it| view.hides_now(it))
        };
        if change.paths().iter().any(is_private)
            || (change.note()).is_some_and(|id| view.privacy().hides_id(snapshot, id))
        {
            return "A change to a private note".to_owned();
        }
        let mut text = change.describe();
        if let Action::Create { path, .. } | Action::Edit { path, .. } = &change.action {
            let header = format!("@@ {path}");
            let own = (change.diff().lines())
                .take_while(|line| !line.starts_with("@@") || *line == header)
                .filter(|line| line.starts_with(['+', '-']) && !line[1..].trim().is_empty());
            let own = own.collect::<Vec<_>>().join("\n");
            let own = without_placeholders(&view.mask_links(&own, path)).into_owned();
            for line in own.lines().take(SHOWN_LINES) {
                text += &format!("\n  {line:.LONGEST_LINE$}");
                text.extend(line.chars().nth(LONGEST_LINE).map(|_| '…'));
            }
            text.extend(own.lines().nth(SHOWN_LINES).map(|_| "\n  …"));
        }
        if change.verdict.reason.is_warning() {
            text += "\n  ⚠ Its approval note has a warning.";
        }
        text
    }

    fn masked(&self, view: &View, text: &str) -> String {
        without_placeholders(&view.mask_links(text, &self.runner.config.folder)).into_owned()
    }
}

pub(super) fn of_calls(calls: &[HeldCall]) -> String {
    let show = |call: &HeldCall| {
        let tool = one_line(&call.tool, LONGEST_LINE);
        format!("Call {tool} {}", call.shown_arguments())
    };
    calls.iter().map(show).collect::<Vec<_>>().join("\n")
}

/// A phone shows no markdown. A wikilink becomes its label, or its note's name in brackets, since
/// most are citations and would read as part of the sentence.
fn plain(text: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(\()?!?\[\[(?:[^\[\]|#\n]*/)?([^\[\]|#\n]*)(?:#[^\[\]|\n]*)?(?:\|([^\[\]\n]*))?\]\]",
        )
        .expect("the pattern is valid")
    });
    let label = |link: &Captures| match (link.get(1).map_or("", |it| it.as_str()), link.get(3)) {
        (opening, Some(label)) => format!("{opening}{}", label.as_str()),
        ("", None) => format!("[{}]", &link[2]),
        (opening, None) => format!("{opening}{}", &link[2]),
    };
    LINK.replace_all(&without_marks(text), label).into_owned()
}

/// Headings, bold text, checkboxes and web links. All else reads well enough as it is written.
fn without_marks(text: &str) -> String {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_WIKILINKS;
    let mut edits = Vec::new();
    for (event, Range { start, end }) in Parser::new_ext(text, options).into_offset_iter() {
        let written = &text[start..end];
        let mut edit = |range, new: &str| edits.push((range, new.to_owned()));
        match event {
            Event::Start(Tag::Heading { .. }) => {
                edit(
                    start..end - written.trim_start_matches(['#', ' ']).len(),
                    "",
                );
            }
            Event::Start(Tag::Strong) if written.starts_with("**") => {
                edit(start..start + 2, "");
                edit(end - 2..end, "");
            }
            Event::Start(Tag::Link {
                link_type: LinkType::Inline,
                ..
            }) => {
                if let Some(at) = written.rfind("](") {
                    edit(start..start + 1, "");
                    edit(start + at..start + at + 1, " ");
                }
            }
            Event::TaskListMarker(done) => edit(start..end, if done { "☑" } else { "☐" }),
            _ => {}
        }
    }
    markdown::splice(text, edits)
}
