//! `vaultrun convert-file`, the confined child in which a document or a picture is opened.

use std::io;

use super::{CliError, Context, Exit};
use crate::documents::print_conversion;

/// Convert the file on standard input
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {
    /// What to make of the file on standard input
    task: String,
}

pub(crate) async fn run(args: Args, _context: &Context) -> Result<Exit, CliError> {
    print_conversion(&args.task, io::stdin(), io::stdout())?;
    Ok(Exit::Done)
}
