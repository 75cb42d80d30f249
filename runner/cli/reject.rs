//! `vaultrun reject`

use super::{CliError, Context, Exit, approve};
use crate::run::Ruling;

/// Drop pending proposals, as ticking Reject does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun reject k3m9x2ab")]
pub(crate) struct Args {
    /// Their ids, from `vaultrun approvals`, or the names of their notes
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    approve::decide(context, &args.ids, Ruling::Reject).await
}
