//! Answers that wait for their note to exist.

use jiff::Timestamp;

use super::{Outcomes, advance, end_run};
use crate::changes::Draft;
use crate::passes::{Ending, PassRecord, Yield};
use crate::run::presence::Permit;
use crate::run::{RunError, Runner, output};
use crate::vault::earliest;

/// Drafts the answers of this pass whose note has arrived and settled. Returns when to look again.
pub(in crate::run) fn deliver_waiting(
    runner: &Outcomes,
    pass: &PassRecord,
    permit: &Permit,
) -> Result<Option<Timestamp>, RunError> {
    let policy = match permit {
        Permit::Policy(policy) => policy,
        Permit::Unknown(until) => return Ok(*until),
        Permit::JobGone => return give_up(runner, pass, "its job is gone").map(|()| None),
    };
    let snapshot = runner.catalog.snapshot();
    let mut again = None;
    for run in runner.runs.undelivered(&pass.id)? {
        let Some((delivery, mut result)) = run.delivery.zip(run.result) else {
            continue;
        };
        let Some(entry) = snapshot.get(&delivery.path) else {
            continue;
        };
        let settles = runner.settles(&entry.stat);
        if settles.is_some() {
            again = earliest(again, settles);
            continue;
        }
        let mut draft = Draft::new(runner.vault.clone(), snapshot.clone(), policy.clone());
        if let Err(cause) = output::deliver(runner, &delivery, &mut draft, &mut result)? {
            result.ending = Ending::Failed(format!(
                "The answer could not go to {}: {cause}",
                delivery.path
            ));
        }
        let left = Yield {
            result,
            plan: draft.plan(),
            ..Yield::default()
        };
        end_run(runner, &pass.id, run.number, left)?;
    }
    Ok(again)
}

/// The owner has seen that these passes' answers have not arrived, and lets them go.
pub(crate) fn give_up_answers(runner: &Runner, passes: &[PassRecord]) -> Result<(), RunError> {
    let runner = Outcomes::lock(runner)?;
    passes
        .iter()
        .try_for_each(|pass| give_up(&runner, pass, "you dismissed it"))
}

pub(in crate::run) fn give_up_before(
    runner: &Outcomes,
    horizon: Timestamp,
) -> Result<(), RunError> {
    let undelivered = runner.passes.undelivered()?;
    let mut old = undelivered.iter().filter(|pass| pass.started < horizon);
    old.try_for_each(|pass| give_up(runner, pass, "that note was never created"))
}

fn give_up(runner: &Outcomes, pass: &PassRecord, why: &str) -> Result<(), RunError> {
    for run in runner.runs.undelivered(&pass.id)? {
        if let Some(delivery) = run.delivery {
            let notice = format!("The answer did not go to {}, because {why}.", delivery.path);
            runner.runs.drop_delivery(&pass.id, run.number, &notice)?;
        }
    }
    advance(runner, &pass.id, &Permit::Unknown(None)).map(drop)
}
