//! `vaultrun tool`

use serde_json::Value;

use super::print::{PassReport, plain};
use super::{CliError, Context, Exit};
use crate::changes::Audience;
use crate::passes::Stage;
use crate::policy::Level;
use crate::run::Bench;
use crate::service;
use crate::tools::{ToolError, ToolName};

const EXAMPLES: &str = r#"Examples:
  vaultrun tool list '{"where": "tag:#project", "show": ["status"]}'
  vaultrun tool move '{"from": "Inbox/Idea.md", "to": "Notes/"}' --permission vault"#;

/// Call one vault tool. Changes are queued for approval unless --permission says otherwise
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Such as search, read, list, edit, properties or move
    name: ToolName,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
    /// read-only, ask, vault or full; the config's max-permission still applies
    #[arg(long, default_value = "ask", value_name = "LEVEL")]
    permission: Level,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let text = if args.arguments == "-" {
        std::io::read_to_string(std::io::stdin())?
    } else {
        args.arguments
    };
    let arguments: Value = serde_json::from_str(&text).map_err(|error| {
        CliError::usage(format!(
            "the arguments are not JSON: {error}. Write them as '{{\"path\": \"Note.md\"}}'"
        ))
    })?;
    let runner = context.runner()?;
    match args.permission {
        // Only at this level can a call leave the vault, and cost money.
        Level::Full => service::require_custody(&runner)?,
        _ => service::require_custody_to_read(&runner)?,
    }
    let mut bench = Bench::new(
        &runner,
        "Command line",
        args.permission,
        Some(vec![args.name.clone()]),
        Audience::Owner,
    )?;
    let name = args.name.to_string();
    // Rows cannot say that there are more, as the value of `read` does.
    if context.json && name != "read" {
        bench.toolbox.limits.page = usize::MAX;
    }
    let call = bench.toolbox.call(&name, arguments);
    let called = (runner.stop.run_until_cancelled(call).await)
        .unwrap_or_else(|| Err(ToolError::failed("the call was interrupted")));
    if !bench.toolbox.draft().plan().is_empty() {
        service::require_custody(&runner)?;
    }
    let pass = bench.submit(&runner)?;
    let output = called.map_err(|error| match error {
        ToolError::Arguments { .. } => CliError::usage(error),
        ToolError::NeedsApproval(call) => CliError::failed(format!(
"`{call}` needs approval, which only a job can wait for. Pass --permission full, with `max-permission: full` in the config"
)),
error => CliError::failed(error),
    })?;
    let Some(pass) = pass else {
        context.print(&output.value, |out| {
            writeln!(out, "{}", plain(&output.text))
        })?;
        return Ok(Exit::Done);
    };
    service::sign_status(&runner)?;
    let changes = runner.changes.of(&pass.id)?;
    let report = PassReport::of(&runner, pass)?;
    context.print(&report, |out| report.write(out))?;
    Ok(Exit::failed_if(
        changes
            .iter()
            .any(|change| change.stage() == Stage::Conflict),
    ))
}
