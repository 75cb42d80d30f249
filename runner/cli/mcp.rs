//! `vaultrun mcp`

use std::path::PathBuf;

use super::{CliError, Context, Exit};
use crate::policy::Level;
use crate::run::McpClient;
use crate::service;
use crate::tools::ToolName;

/// Serve the vault tools to another agent over MCP, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add vault -- vaultrun mcp --vault ~/Notes")]
pub(crate) struct Args {
    /// read-only, ask, vault or full; the config's max-permission still applies
    #[arg(long, default_value = "ask", value_name = "LEVEL")]
    permission: Level,
    /// Offer only these, as in a job's allowed-tools [default: the vault tools]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tools: Option<Vec<ToolName>>,
    /// Pass everything on to the run that listens here. A CLI back end is started with this
    #[arg(long, hide = true)]
    relay: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    match args.relay {
        Some(socket) => {
            let (mut from_run, mut to_run) =
                tokio::net::UnixStream::connect(socket).await?.into_split();
            let (mut input, mut output) = (tokio::io::stdin(), tokio::io::stdout());
            tokio::select! {
                copied = tokio::io::copy(&mut input, &mut to_run) => drop(copied?),
                copied = tokio::io::copy(&mut from_run, &mut output) => drop(copied?),
                () = context.stop.cancelled() => {}
            }
        }
        None => {
            let client = McpClient::new(args.permission, args.tools);
            service::serve_mcp(context.locations()?, client, &context.stop).await?
        }
    }
    Ok(Exit::Done)
}
