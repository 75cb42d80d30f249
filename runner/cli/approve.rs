//! `vaultrun approve`

use std::num::NonZeroUsize;

use serde_json::json;

use super::{CliError, Context, Exit, print};
use crate::passes::{Question, Stage};
use crate::run::{self, Drive, Ruling, RunError};
use crate::service;

/// Apply a pending proposal, as ticking Approve does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun approve k3m9x2ab --skip 2")]
pub struct Args {
    /// Its id, from `vaultrun approvals`, or the name of its note
    id: String,
    /// Leave out this change, and those that build on it
    #[arg(long, value_name = "N", value_delimiter = ',')]
    skip: Vec<NonZeroUsize>,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    let skipped = args.skip.iter().map(|number| number.get() - 1).collect();
    decide(context, &args.id, Ruling::Approve { skipped }).await
}

pub(super) async fn decide(context: &Context, id: &str, ruling: Ruling) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    service::require_custody(&runner)?;
    let jobs = runner.jobs(&*runner.catalog.refresh()?);
    let proposal = runner
        .proposals
        .find(id)?
        .ok_or_else(|| RunError::NoSuchProposal(id.to_owned()))?;
    let proposed = runner.changes.in_proposal(&proposal.id)?.len();
    let Some(mut pass) = run::decide(&runner, &proposal.id, ruling, &jobs)? else {
        context.print(&json!({"id": proposal.id}), |out| {
            writeln!(out, "Noted. The next pass acts on it.")
        })?;
        return Ok(Exit::Done);
    };
    service::sign_status(&runner)?;
    if let Question::Call { .. } = proposal.question {
        if let Some(job) = pass.job_id.and_then(|job| jobs.by_id(job)) {
            pass = Drive::new(&runner, job, &pass.id).run().await?;
        }
        return print::pass(context, &runner, pass);
    }
    print::pass(context, &runner, pass)?;
    let changes = runner.changes.in_proposal(&proposal.id)?;
    // Changes that could not be written have gone into a fresh proposal.
    let unwritten = changes.len() < proposed;
    Ok(Exit::failed_if(
        unwritten
            || changes
                .iter()
                .any(|change| change.stage() == Stage::Conflict),
    ))
}
