//! `vaultrun runs`

use super::print::{self, PassReport};
use super::{CliError, Context, Exit};
use crate::run::RunError;

/// List recent runs, newest first, or show one
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun runs --job 'Inbox triage'\n  vaultrun runs 20270102-073000-k3m9x2"
)]
pub(crate) struct Args {
    /// Show this run whole. The last six characters of its id are enough
    run_id: Option<String>,
    /// Only this job's runs
    #[arg(long, conflicts_with = "run_id")]
    job: Option<String>,
    /// How many to list
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    if let Some(id) = &args.run_id {
        let pass = runner
            .passes
            .find(id)?
            .ok_or_else(|| RunError::NoSuchRun(id.clone()))?;
        return print::pass(context, &runner, pass).map(|_| Exit::Done);
    }
    let passes = runner.passes.recent(args.job.as_deref(), args.limit)?;
    let reports = passes
        .into_iter()
        .map(|pass| PassReport::of(&runner, pass))
        .collect::<Result<Vec<_>, _>>()?;
    context.print(&reports, |out| {
        reports
            .iter()
            .try_for_each(|report| writeln!(out, "{}", report.headline()))?;
        if reports.is_empty() {
            writeln!(out, "There are no runs yet.")
        } else {
            Ok(())
        }
    })?;
    Ok(Exit::Done)
}
