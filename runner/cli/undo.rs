//! `vaultrun undo`

use super::{CliError, Context, Exit, print};
use crate::passes::Stage;
use crate::service;

/// Take back what a run changed, keeping whatever you wrote since
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun undo 20270102-073000-k3m9x2 --change 2")]
pub(crate) struct Args {
    /// From `vaultrun runs`, or the run note's `run_id`
    run_id: String,
    /// Only this change, by its number in the run note
    #[arg(long, value_name = "N")]
    change: Option<usize>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    service::require_custody(&runner)?;
    runner.catalog.refresh()?;
    let tried = crate::run::undo(&runner, &args.run_id, args.change)?;
    service::sign_status(&runner)?;
    context.print(&tried, |out| {
        tried
            .iter()
            .try_for_each(|change| writeln!(out, "{}", print::describe(change)))
    })?;
    Ok(Exit::failed_if(
        tried.iter().any(|change| change.stage() == Stage::Applied),
    ))
}
