//! Takes the step that is due for one job.

use super::account::{Account, last_answer_waits, overdue_answers};
use super::dispatch::RECHECK;
use super::kickoff::Kickoff;
use super::round::{Agenda, Mandate, Round};
use super::survey::Survey;
use crate::catalog::PeriodicNote;
use crate::due::{Cause, Step, next_step};
use crate::jobs::{Job, Schedule};
use crate::passes::PassOptions;
use crate::reports::RunStatus;
use crate::run::{RunError, awaited_note};
use crate::vault::{earliest, later};

pub(super) fn take_step(
    round: &Round,
    survey: &Survey,
    mandate: &Mandate,
    agenda: &mut Agenda,
    account: &mut Account,
) -> Result<(), RunError> {
    agenda.wake = earliest(agenda.wake, survey.found.wake);
    if survey.found.is_unknown(survey.job) {
        return Ok(());
    }
    let (job, facts) = (survey.job, survey.facts(round)?);
    let mut kickoff = Kickoff::new(round, survey);
    let is_late = |cause: &Cause| matches!(cause, Cause::Slot { late: true, .. });
    let catching_up =
        mandate.catching_up || agenda.started.iter().any(|(.., cause)| is_late(cause));
    match unless_undeliverable(round, job, next_step(&facts))? {
        Step::Rest { until } => agenda.wake = earliest(agenda.wake, until),
        Step::Run {
            cause: Cause::Slot { .. },
            ..
        } if mandate.had_slot.contains(&job.id) => {}
        Step::Run { cause, .. } if is_late(&cause) && catching_up => {
            agenda.wake = earliest(agenda.wake, Some(later(round.now, RECHECK)));
        }
        Step::Run { cause, notes } => {
            (kickoff.state.ticked_in_vain, kickoff.state.slot_in_vain) = (false, false);
            if job.source.is_none()
                && matches!(cause, Cause::Slot { .. } | Cause::After(_))
                && let Some(last) = round.last_pass(job)?
                && last.status == Some(RunStatus::Failed)
            {
                kickoff.state.overtaken = Some(last.id);
            }
            let options = PassOptions {
                dry_run: job.dry_run,
                backlog: cause == Cause::Backlog,
                ..PassOptions::default()
            };
            let pass = kickoff.run(&cause, &notes, input(round, survey, &cause)?, options)?;
            round
                .runner
                .gateway
                .record_skipped(&job.name, facts.slots_skipped_before(&cause))?;
            tracing::info!(job = job.name, run = %pass, notes = notes.len(), ?cause, "starting");
            agenda.started.push((job.id, pass, cause));
        }
        Step::Ask { cause, notes } => {
            kickoff.ask(&cause, &notes)?;
            agenda.look_again = true;
        }
        Step::Dismiss(cause) => {
            let is_one_off = matches!(cause, Cause::Slot { .. })
                && job.schedule.as_ref().is_some_and(Schedule::is_one_off);
            kickoff.state.ticked_in_vain |= cause == Cause::Tick && !survey.asking;
            kickoff.state.slot_in_vain |= is_one_off && !survey.asking;
            kickoff.dismiss(&cause)?;
            agenda.look_again = true;
        }
    }
    if kickoff.state.has_served_tick(job)
        && let Err(error) = kickoff.untick("run-now")
    {
        account.cannot_untick(job, "run-now", &error);
    }
    Ok(())
}

/// A job whose answers have stopped arriving pays for no other until the note for it exists.
fn unless_undeliverable<'a>(
    round: &Round,
    job: &Job,
    step: Step<'a>,
) -> Result<Step<'a>, RunError> {
    let runner = round.runner;
    let Step::Run { cause, .. } = &step else {
        return Ok(step);
    };
    let Some(note) = awaited_note(runner, job, round.now)
        .map(|note| note.path)
        .filter(|_| *cause != Cause::Tick && !job.dry_run)
    else {
        return Ok(step);
    };
    if !last_answer_waits(round, job)?
        || !overdue_answers(round)?
            .iter()
            .any(|(pass, _)| pass.job_id == Some(job.id))
    {
        return Ok(step);
    }
    let exists = |note: Option<PeriodicNote>| {
        note.is_some_and(|note| round.snapshot.get(&note.path).is_some())
    };
    Ok(match cause {
        Cause::Slot { at, .. } if exists(awaited_note(runner, job, *at)) => step,
        // Its note never came, and this one has a slot of its own.
        Cause::Slot { at, .. }
            if awaited_note(runner, job, *at).is_none_or(|then| then.path != note) =>
        {
            Step::Dismiss(cause.clone())
        }
        _ if round.snapshot.get(&note).is_none() => {
            let next = |schedule: &Schedule| {
                schedule.next_after(round.now, job.zone(&runner.config.timezone))
            };
            Step::Rest {
                until: job.schedule.as_ref().and_then(next),
            }
        }
        _ => step,
    })
}

/// A job that comes after another receives its result, also on a retry or a released backlog.
fn input(round: &Round, survey: &Survey, cause: &Cause) -> Result<Option<String>, RunError> {
    let pass = match cause {
        Cause::After(pass) => Some(pass),
        Cause::Retry | Cause::Backlog if survey.job.after.is_some() => survey.state.followed.last(),
        _ => None,
    };
    let Some(pass) = pass else {
        return Ok(None);
    };
    Ok(round.runner.passes.if_kept(pass)?.map(|pass| pass.answer))
}
