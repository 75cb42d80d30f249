//! `vaultrun reject`

use super::{CliError, Context, Exit, approve};
use crate::run::Ruling;

/// Drop a pending proposal, as ticking Reject does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun reject k3m9x2ab")]
pub struct Args {
    /// Its id, from `vaultrun approvals`, or the name of its note
    id: String,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    approve::decide(context, &args.id, Ruling::Reject).await
}
