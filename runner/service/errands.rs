//! Ticks that ask for something to be done about a job, whether or not it is switched on.

use super::account::Account;
use super::kickoff::Kickoff;
use super::round::{Agenda, Round};
use super::survey::Survey;
use crate::due::tables;
use crate::jobs::Errand;
use crate::passes::{NewPass, PassId, PassOptions, Work};
use crate::run::RunError;

/// Starts one pass for the tick, in the transaction that uses the tick up, and clears it.
pub(super) fn serve(
    round: &Round,
    survey: &Survey,
    errand: Errand,
    agenda: &mut Agenda,
    account: &mut Account,
) -> Result<(), RunError> {
    let (runner, job, mut kickoff) = (round.runner, survey.job, Kickoff::new(round, survey));
    if kickoff.state.served_errand.replace(job.hash) != Some(job.hash) {
        let pass = NewPass {
            id: PassId::new(round.now),
            author: job.into(),
            work: vec![Work::default()],
            options: PassOptions {
                errand: Some(errand),
                again: true,
                ..PassOptions::default()
            },
        };
        runner.store.write_durably(|db| {
            runner.passes.start(db, &pass)?;
            tables::save_state(db, job.id, &kickoff.state)
        })?;
        agenda.look_again = true;
    }
    if let Err(error) = kickoff.untick(errand.key()) {
        account.cannot_untick(job, errand.key(), &error);
    }
    Ok(())
}
