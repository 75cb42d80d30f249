//! `vaultrun health`

use super::print::plain;
use super::{CliError, Context, Exit};
use crate::service::{self, Health};

/// Say whether `watch` is running and able to work; for a container's probe
#[derive(clap::Args)]
#[command(after_help = "Example:\n  docker exec vaultrun vaultrun health")]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args, context: &Context) -> Result<Exit, CliError> {
    let health = match context.locations() {
        Ok(locations) => service::probe(&locations.state),
        // A vault that has gone is what a probe is for, not a mistake in its usage.
        Err(error) => Health {
            healthy: false,
            to_fix: 0,
            problem: Some(error.message().to_owned()),
        },
    };
    context.print(&health, |out| match &health.problem {
        None if health.to_fix > 0 => {
            writeln!(out, "healthy; problems in Status.md: {}", health.to_fix)
        }
        None => writeln!(out, "healthy"),
        Some(problem) => writeln!(out, "unhealthy: {}", plain(problem)),
    })?;
    Ok(Exit::failed_if(!health.healthy))
}
