//! `vaultrun run`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use serde_json::json;

use super::print::{PassReport, plain};
use super::progress::with_run_bar;
use super::{CliError, Context, Exit};
use crate::passes::{Proposal, Question};
use crate::providers::Recording;
use crate::run::Runner;
use crate::service::{self, JobRequest, Summary};

/// Run one job now, or everything that is due
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vaultrun run 'Inbox triage' --dry-run
  vaultrun run Summarize --note 'Clips/Long read.md'
  vaultrun run --due")]
pub(crate) struct Args {
    /// The job's name, which is its file name
    #[arg(required_unless_present = "due")]
    job: Option<String>,
    /// Do what `watch` would do now, to completion, and exit: for cron and timers
    #[arg(long, conflicts_with_all = ["job", "note", "input", "dry_run", "again"])]
    due: bool,
    /// Run on this note alone, whether or not it matches
    #[arg(long, value_name = "PATH")]
    note: Option<String>,
    /// Text that the job's template receives as `input`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    input: Option<String>,
    /// Show the changes and apply nothing
    #[arg(long)]
    dry_run: bool,
    /// Also run on the notes that the job has already done
    #[arg(long)]
    again: bool,
    /// Save the run's exchanges with providers, without headers, to a new file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["due", "replay"])]
    record: Option<PathBuf>,
    /// Rerun the job with the answers in a recording: no key, no provider, no cost
    #[arg(long, value_name = "FILE", conflicts_with = "due")]
    replay: Option<PathBuf>,
    /// Go on although Status.md belongs to another state folder
    #[arg(long)]
    take_over: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let Args {
        job,
        due,
        note,
        input,
        dry_run,
        again,
        record,
        replay,
        take_over,
    } = args;
    let runner = if due {
        context.unattended_runner()?
    } else {
        context.runner()?
    };
    if take_over {
        service::take_over(&runner)?;
    }
    let Some(job) = job else {
        let summary = with_run_bar(&runner, None, service::run_due(&runner)).await?;
        if !summary.paused {
            service::read_files(&runner).await?;
        }
        return print_due(context, &runner, summary);
    };
    let request = JobRequest {
        job: job.clone(),
        note,
        input,
        dry_run,
        again,
    };
    let recording = record
        .as_deref()
        .map(Recording::create)
        .or_else(|| replay.as_deref().map(Recording::replay));
    if let Some(recording) = recording.transpose().map_err(CliError::usage)? {
        runner.gateway.providers().use_recording(recording);
    }
    let running = service::run_job(&runner, request.clone());
    let mut summary = with_run_bar(&runner, Some(&job), running).await?;
    // The run that was recorded has usually left its notes done.
    if replay.is_some() && summary.passes.is_empty() && summary.questions.is_empty() {
        summary = service::run_job(
            &runner,
            JobRequest {
                again: true,
                ..request
            },
        )
        .await?;
    }
    let reports = reports(&runner, &summary)?;
    let status = if summary.questions.is_empty() {
        "skipped"
    } else {
        "waiting"
    };
    let idle =
        || json!({"run_id": null, "job": job, "status": status, "approvals": summary.questions});
    context.print(
        &reports.last().map_or_else(idle, |report| json!(report)),
        |out| {
            if reports.is_empty() && summary.questions.is_empty() {
                writeln!(
                    out,
                    "No note is due. --again runs the job on those that it has done."
                )?;
            }
            write(out, &reports, &summary.questions)
        },
    )?;
    Ok(Exit::failed_if(reports.iter().any(PassReport::went_wrong)))
}

fn print_due(context: &Context, runner: &Runner, summary: Summary) -> Result<Exit, CliError> {
    for problem in &summary.mistakes {
        tracing::warn!("{problem}");
    }
    let reports = reports(runner, &summary)?;
    context.print(&reports, |out| {
        if summary.paused {
            writeln!(out, "Paused: untick `run_paused` in Status.md to go on.")?;
        } else if reports.is_empty() && io::stdout().is_terminal() {
            // Cron mails whatever is printed, so only a person is told this.
            let next = summary
                .next
                .map(|next| runner.config.timezone.to_datetime(next));
            let until = next.map(|next| next.strftime(" before %Y-%m-%d %H:%M:%S").to_string());
            writeln!(out, "Nothing is due{}.", until.unwrap_or_default())?;
        }
        write(out, &reports, &summary.questions)
    })?;
    Ok(Exit::failed_if(reports.iter().any(PassReport::went_wrong)))
}

fn reports(runner: &Runner, summary: &Summary) -> Result<Vec<PassReport>, CliError> {
    summary
        .passes
        .iter()
        .map(|pass| PassReport::of(runner, pass.clone()))
        .collect()
}

fn write(out: &mut dyn Write, reports: &[PassReport], questions: &[Proposal]) -> io::Result<()> {
    reports.iter().try_for_each(|report| report.write(out))?;
    for Proposal {
        id,
        job,
        question,
        note,
        ..
    } in questions
    {
        if let (Question::Backlog { notes, .. }, Some(note)) = (question, note) {
            let job = plain(job);
            writeln!(
                out,
                "{job} matches {notes} notes at once. Choose in {note}, or run them all with `vaultrun approve {id}`"
            )?;
        }
    }
    Ok(())
}
