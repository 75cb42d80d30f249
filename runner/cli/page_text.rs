//! `vaultrun page-text`, the confined child of `web_fetch`. It needs no vault and no config.

use std::io;

use super::{CliError, Context, Exit};
use crate::tools::print_page_text;

/// Print the main text of the HTML on standard input
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {
    /// Where the HTML on standard input came from
    url: String,
}

pub(crate) async fn run(args: Args, _: &Context) -> Result<Exit, CliError> {
    print_page_text(io::stdin(), io::stdout(), &args.url)?;
    Ok(Exit::Done)
}
