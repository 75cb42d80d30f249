//! `vaultrun completions`

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, CliError, Context, Exit};

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  vaultrun completions bash > ~/.local/share/bash-completion/completions/vaultrun"
)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "vaultrun", &mut script);
    context.print(
        &json!({"script": String::from_utf8_lossy(&script)}),
        |out| out.write_all(&script),
    )?;
    Ok(Exit::Done)
}
