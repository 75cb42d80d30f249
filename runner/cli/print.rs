//! How runs and changes look at a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::{CliError, Context, Exit};
use crate::gateway::Money;
use crate::passes::{Awaited, ChangeRecord, PassId, PassRecord, Proposal, Stage};
use crate::reports::RunStatus;
use crate::run::Runner;
use crate::vault::VaultPath;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();

/// Text from a note or a model, without the control characters that would steer a terminal.
pub(super) fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// One pass, as `--json` gives it.
#[derive(Serialize)]
pub(super) struct PassReport {
    run_id: PassId,
    job: String,
    status: RunStatus,
    started: jiff::Timestamp,
    dry_run: bool,
    cost: Money,
    answer: String,
    problems: Vec<String>,
    parked: Option<Hold>,
    changes: Vec<ChangeRecord>,
    approvals: Vec<Proposal>,
    note: Option<VaultPath>,
}

/// Why a pass cannot go on yet.
#[derive(Serialize)]
struct Hold {
    awaits: Awaited,
    until: Option<jiff::Timestamp>,
    why: String,
    trouble: bool,
    at_cap: bool,
}

impl PassReport {
    pub(super) fn of(runner: &Runner, pass: PassRecord) -> Result<Self, CliError> {
        let runs = runner.runs.of(&pass.id)?;
        let problems = runs.iter().filter_map(|run| {
            let about = run
                .work
                .subject
                .single()
                .map(|note| format!("{}: ", note.path))
                .unwrap_or_default();
            Some(format!("{about}{}", run.result.as_ref()?.problem()?))
        });
        Ok(Self {
            problems: problems.collect(),
            changes: runner.changes.of(&pass.id)?,
            approvals: runner.proposals.of_pass(&pass.id)?,
            parked: pass.parked().map(|parked| Hold {
                awaits: parked.awaited,
                until: parked.until,
                why: parked.why.clone(),
                trouble: parked.is_trouble(),
                at_cap: parked.awaited == Awaited::Cap,
            }),
            run_id: pass.id,
            job: pass.job,
            status: pass.status.unwrap_or(RunStatus::Waiting),
            started: pass.started,
            dry_run: pass.options.dry_run,
            cost: pass.cost,
            answer: pass.answer,
            note: pass.note,
        })
    }

    /// Waiting for approval is no failure. Waiting for a provider or a cap is.
    pub(super) fn went_wrong(&self) -> bool {
        self.status == RunStatus::Failed
            || self.parked.as_ref().is_some_and(|parked| parked.trouble)
    }

    pub(super) fn troubles(&self) -> impl Iterator<Item = &String> {
        self.problems
            .iter()
            .chain(self.parked.iter().map(|parked| &parked.why))
    }

    pub(super) fn headline(&self) -> String {
        let style = match self.status {
            RunStatus::Succeeded => GOOD,
            RunStatus::Waiting | RunStatus::Limited => NOTABLE,
            RunStatus::Failed | RunStatus::Conflict | RunStatus::Unchanged => BAD,
            RunStatus::Rejected | RunStatus::Replaced | RunStatus::Undone => FAINT,
        };
        let (status, dry) = (
            self.status.as_str(),
            if self.dry_run { " (dry run)" } else { "" },
        );
        format!(
            "{}  {style}{status:9}{style:#}  {}  {STRONG}{}{STRONG:#}{dry}",
            self.run_id,
            self.cost,
            plain(&self.job)
        )
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.headline())?;
        if !self.answer.is_empty() {
            writeln!(out, "\n{}\n", plain(&self.answer))?;
        }
        for problem in self.troubles() {
            writeln!(out, "{NOTABLE}{}{NOTABLE:#}", plain(problem))?;
        }
        write_changes(out, &self.changes, self.dry_run)?;
        for Proposal { id, note, .. } in &self.approvals {
            let note = note.as_ref().map(VaultPath::as_str).unwrap_or_default();
            writeln!(
                out,
                "Waiting for approval: tick {note}, or run `vaultrun approve {id}`"
            )?;
        }
        self.note
            .iter()
            .try_for_each(|note| writeln!(out, "{FAINT}Run note: {note}{FAINT:#}"))
    }
}

/// Prints one pass whole.
pub(super) fn pass(context: &Context, runner: &Runner, pass: PassRecord) -> Result<Exit, CliError> {
    let report = PassReport::of(runner, pass)?;
    context.print(&report, |out| report.write(out))?;
    Ok(Exit::failed_if(report.went_wrong()))
}

pub(super) fn write_changes(
    out: &mut dyn Write,
    changes: &[ChangeRecord],
    with_diffs: bool,
) -> io::Result<()> {
    for (number, change) in (1..).zip(changes) {
        writeln!(out, "{number:3}. {}", describe(change))?;
        let reason = change.change().map(|change| &change.verdict.reason);
        let warning = reason.filter(|it| change.stage() == Stage::Queued && it.is_warning());
        for remark in warning
            .map(|it| format!("Warning: {it}"))
            .iter()
            .chain(&change.card.detail)
        {
            writeln!(out, "     {NOTABLE}{}{NOTABLE:#}", plain(remark))?;
        }
        for line in plain(&change.card.diff).lines().filter(|_| with_diffs) {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                Some('@') => FAINT,
                _ => Style::new(),
            };
            writeln!(out, "     {style}{line}{style:#}")?;
        }
    }
    Ok(())
}

pub(super) fn describe(change: &ChangeRecord) -> String {
    let (style, stage) = match change.stage() {
        Stage::Applied => (GOOD, "applied"),
        Stage::Undone => (GOOD, "undone"),
        Stage::Allowed | Stage::Approved => (NOTABLE, "waits for its note to lie still"),
        Stage::Queued => (NOTABLE, "waits for approval"),
        Stage::Previewed => (FAINT, "previewed"),
        Stage::Skipped => (FAINT, "skipped"),
        Stage::Rejected => (FAINT, "rejected"),
        Stage::Replaced => (FAINT, "replaced"),
        Stage::Undoing => (NOTABLE, "is being undone"),
        Stage::Withdrawn => (FAINT, "withdrawn"),
        Stage::Conflict | Stage::Expired => (BAD, "not applied"),
    };
    let remark = change
        .remark
        .as_ref()
        .map(|remark| format!(" ({})", plain(remark)))
        .unwrap_or_default();
    format!("{}: {style}{stage}{style:#}{remark}", change.describe())
}
