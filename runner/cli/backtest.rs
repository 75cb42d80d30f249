//! `vaultrun backtest`

use std::num::NonZeroUsize;

use indicatif::ProgressBar;

use super::print::plain;
use super::{CliError, Context, Exit};
use crate::run::{Draw, backtest};

/// Measure how often a filing job agrees with you, on notes that you have filed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vaultrun backtest 'Inbox triage'
  vaultrun backtest 'Inbox triage' --sample 50 --seed 2 --json

Nothing in the vault changes. A job that has a model is paid for, within your budgets.")]
pub(crate) struct Args {
    /// The job's name, which is its file name
    job: String,
    /// How many notes to try [default: 200, or 20 if the job has a model]
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// The same seed draws the same notes
    #[arg(long, value_name = "N", default_value_t = Draw::default().seed)]
    seed: u64,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    runner.gateway.lift_pauses()?;
    let snapshot = runner.catalog.refresh()?;
    let jobs = runner.jobs(&snapshot);
    let draw = Draw {
        sample: args.sample.map(usize::from),
        seed: args.seed,
    };
    let bar = ProgressBar::no_length();
    let shown = bar.clone();
    let progress = move |done: usize, all: usize| {
        shown.set_length(all as u64);
        shown.set_position(done as u64);
    };
    let report = backtest(&runner, jobs.find(&args.job)?, draw, progress).await;
    bar.finish_and_clear();
    let report = report?;
    context.print(&report, |out| write!(out, "{}", plain(&report.to_string())))?;
    Ok(Exit::failed_if(report.went_wrong()))
}
