//! `vaultrun poll-feed`, the child that reads one feed. It needs no vault and no config.

use std::io;

use super::{CliError, Context, Exit};
use crate::sources::serve_poll;

/// Poll the feed that standard input names
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args, _: &Context) -> Result<Exit, CliError> {
    serve_poll(io::stdin(), io::stdout()).await?;
    Ok(Exit::Done)
}
