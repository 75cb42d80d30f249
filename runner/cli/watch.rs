//! `vaultrun watch`, and the hidden command that is its worker.

use std::io::{self, BufReader, Write};

use super::{CliError, Context, Exit};
use crate::providers::own_command;
use crate::service::{self, Briefing, WorkerReport};

/// Run the vault's jobs as they fall due, until stopped
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun watch --vault ~/Notes")]
pub(crate) struct Args {
    /// Go on although Status.md belongs to another state folder
    #[arg(long)]
    take_over: bool,
}

/// Work for `watch` until nothing is left to do
#[derive(clap::Args)]
pub(crate) struct WorkerArgs {
    #[arg(value_parser = |json: &str| serde_json::from_str::<Briefing>(json))]
    briefing: Briefing,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let mut locations = context.locations()?;
    super::container::expect_config(&mut locations);
    if args.take_over {
        service::take_over(&*context.unattended_runner()?)?;
    }
    let worker = |briefing: Briefing| {
        let mut command = own_command();
        command
            .arg("watch-worker")
            .arg("--vault")
            .arg(&locations.vault)
            .arg("--state")
            .arg(&locations.state);
        if let Some(config) = locations.config() {
            command.arg("--config").arg(config);
        }
        command
            .arg(serde_json::json!(briefing).to_string())
            .args(context.json.then_some("--json"));
        command
    };
    service::watch(&locations, worker, &context.stop).await?;
    Ok(Exit::Done)
}

pub(crate) async fn run_worker(args: WorkerArgs, context: &Context) -> Result<Exit, CliError> {
    let tell = |report: &WorkerReport| {
        // If the parent is gone, the end of the input stops the work.
        let _ = writeln!(io::stdout(), "{}", serde_json::json!(report));
    };
    match context.unattended_runner() {
        Ok(runner) => {
            service::work(&runner, args.briefing, BufReader::new(io::stdin()), tell).await;
            // Freeing each entry is wasted work in a process that ends.
            std::mem::forget(runner.catalog.snapshot().entries().clone());
        }
        Err(error) => tell(&WorkerReport::of_failure(&error.message())),
    }
    Ok(Exit::Done)
}
