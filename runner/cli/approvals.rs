//! `vaultrun approvals`

use serde::Serialize;

use super::print::{FAINT, STRONG, plain, write_changes};
use super::{CliError, Context, Exit};
use crate::passes::{ChangeRecord, Proposal, Question};

/// List what waits for approval, with its diffs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vaultrun approvals --vault ~/Notes")]
pub(crate) struct Args {}

#[derive(Serialize)]
struct Pending {
    #[serde(flatten)]
    proposal: Proposal,
    changes: Vec<ChangeRecord>,
}

pub(crate) async fn run(_: Args, context: &Context) -> Result<Exit, CliError> {
    let runner = context.runner()?;
    let mut pending = Vec::new();
    for proposal in runner.proposals.pending()? {
        pending.push(Pending {
            changes: runner.changes.in_proposal(&proposal.id)?,
            proposal,
        });
    }
    context.print(&pending, |out| {
        for Pending { proposal, changes } in &pending {
            writeln!(out, "{}  {STRONG}{}{STRONG:#}", proposal.id, plain(&proposal.job))?;
            match &proposal.question {
                Question::Changes { .. } => write_changes(out, changes, true)?,
                Question::Call { calls, .. } => {
for call in calls {
writeln!(out, "     Call {} {}", plain(&call.tool), plain(&call.shown_arguments()))?;
}
}
Question::Backlog { notes, .. } => {
                    writeln!(out, "     Start on {notes} notes? Approve runs all of them; reject, only new ones.")?;
                }
            }
            proposal.note.iter().try_for_each(|note| writeln!(out, "{FAINT}{note}{FAINT:#}\n"))?;
        }
        if pending.is_empty() { writeln!(out, "Nothing waits for approval.") } else { Ok(()) }
    })?;
    Ok(Exit::Done)
}
