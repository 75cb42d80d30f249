//! `vaultrun audit`

use super::print::{BAD, FAINT, GOOD, NOTABLE, plain};
use super::{CliError, Context, Exit};
use crate::changes::audit::{self, Filter, Record};
use crate::policy::Decision;

/// List permission decisions, each with the rule that made it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun audit --job 'Inbox triage' --limit 20")]
pub(crate) struct Args {
    /// Only this run's
    #[arg(long, value_name = "RUN_ID")]
    run: Option<String>,
    /// Only this job's
    #[arg(long)]
    job: Option<String>,
    /// How many of the latest to list
    #[arg(long, default_value_t = 200, value_name = "N")]
    limit: u32,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    let run = match args.run {
        Some(id) => Some(
            runner
                .passes
                .find(&id)?
                .map_or(id, |pass| pass.id.to_string()),
        ),
        None => None,
    };
    let records = audit::list(
        &runner.store,
        &Filter {
            run,
            job: args.job,
            limit: Some(args.limit),
        },
    )?;
    context.print(&records, |out| {
        for Record {
            at,
            job,
            effect,
            target,
            decision,
            rule,
            ..
        } in &records
        {
            let style = match decision {
                Decision::Allow => GOOD,
                Decision::Ask => NOTABLE,
                Decision::Deny => BAD,
            };
            let time = runner
                .config
                .timezone
                .to_datetime(*at)
                .strftime("%Y-%m-%d %H:%M:%S");
            let what = plain(&format!("{job}: {effect} {target}"));
            writeln!(
                out,
                "{time}  {style}{decision:5}{style:#}  {what}  {FAINT}because {}{FAINT:#}",
                plain(rule)
            )?;
        }
        if records.is_empty() {
            writeln!(out, "There are no decisions yet.")
        } else {
            Ok(())
        }
    })?;
    Ok(Exit::Done)
}
