//! `vaultrun approve`

use std::io::Write;
use std::num::NonZeroUsize;

use serde::Serialize;

use super::print::PassReport;
use super::{CliError, Context, Exit};
use crate::passes::{Proposal, Stage};
use crate::reports::RunnerUpBox;
use crate::run::{self, Drive, Ruling, RunError};
use crate::service;

/// Apply pending proposals, as ticking Approve does
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vaultrun approve k3m9x2ab w7c4h8dn\n  vaultrun approve k3m9x2ab --skip 2"
)]
pub(crate) struct Args {
    /// Their ids, from `vaultrun approvals`, or the names of their notes
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Leave out this change, and those that build on it. Only with one id
    #[arg(long, value_name = "N", value_delimiter = ',')]
    skip: Vec<NonZeroUsize>,
    /// Apply this runner-up of a filing job, such as 2a. Only with one id
    #[arg(long, value_name = "BOX", value_delimiter = ',')]
    instead: Vec<RunnerUpBox>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit, CliError> {
    if args.ids.len() > 1 && !(args.skip.is_empty() && args.instead.is_empty()) {
        let cause = "`--skip` and `--instead` count the changes of one approval. Give one id";
        return Err(RunError::Refused(cause.to_owned()).into());
    }
    let skipped = args.skip.iter().map(|number| number.get() - 1).collect();
    decide(
        context,
        &args.ids,
        Ruling::Approve {
            skipped,
            instead: args.instead,
        },
    )
    .await
}

/// What came of an answer.
#[derive(Serialize)]
#[serde(untagged)]
enum Answered {
    Pass(Box<PassReport>),
    Backlog { id: String },
}

/// Decides none if one is unknown. `--json` gives a list for several ids.
pub(super) async fn decide(
    context: &Context,
    ids: &[String],
    ruling: Ruling,
) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    service::require_custody(&runner)?;
    let jobs = runner.jobs(&*runner.catalog.refresh()?);
    let mut proposals: Vec<Proposal> = Vec::new();
    for id in ids {
        let proposal =
            (runner.proposals.find(id)?).ok_or_else(|| RunError::NoSuchProposal(id.clone()))?;
        if proposals.iter().all(|known| known.id != proposal.id) {
            proposals.push(proposal);
        }
    }
    let (mut answers, mut has_failed) = (Vec::new(), false);
    for proposal in proposals {
        let decided = run::decide(&runner, &proposal.id, ruling.clone(), &jobs)?;
        let Some(mut pass) = decided else {
            answers.push(Answered::Backlog { id: proposal.id });
            continue;
        };
        service::sign_status(&runner)?;
        let is_call = proposal.asking_run().is_some();
        if let Some(job) = pass
            .job_id
            .and_then(|job| jobs.by_id(job))
            .filter(|_| is_call)
        {
            pass = Drive::new(&runner, job, &pass.id).run().await?;
        }
        // Changes that could not be written have gone into a fresh proposal, which says why.
        let asked = runner.proposals.of_pass(&pass.id)?;
        let is_unwritten =
            (asked.iter()).any(|it| it.notice.is_some() && it.created >= proposal.created);
        let changes = runner.changes.in_proposal(&proposal.id)?;
        let report = PassReport::of(&runner, pass)?;
        has_failed |= match is_call {
            true => report.went_wrong(),
            false => is_unwritten || changes.iter().any(|it| it.stage() == Stage::Conflict),
        };
        answers.push(Answered::Pass(Box::new(report)));
    }
    let write = |out: &mut dyn Write| {
        answers.iter().try_for_each(|answer| match answer {
            Answered::Pass(report) => report.write(out),
            Answered::Backlog { .. } => writeln!(out, "Noted. The next pass acts on it."),
        })
    };
    match &answers[..] {
        [only] if ids.len() == 1 => context.print(only, write)?,
        _ => context.print(&answers, write)?,
    }
    Ok(Exit::failed_if(has_failed))
}
