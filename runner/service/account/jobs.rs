//! Whether each job can work, and how its last pass went.

use super::{Account, about, in_job, last_answer_waits, some_of, with_cause};
use crate::config::Problem;
use crate::due::Facts;
use crate::jobs::{self, Job};
use crate::passes::PassRecord;
use crate::providers::Key;
use crate::reports::{AlertEvent, JobRow, LastRun, RunStatus};
use crate::run::{Attendance, RunError, Runner, models};
use crate::run::{job_obstacles, job_warnings};
use crate::service::round::Round;
use crate::vault::VaultPath;

pub(super) fn add(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let mut problems = Vec::new();
    for job in &round.jobs.broken {
        problems.extend(
            job.problems
                .iter()
                .map(|problem| in_job(&job.path, problem)),
        );
        // A job that is still being typed is no reason for a notification.
        if round.note_settles(job.id).is_none() {
            account.events.push((
                AlertEvent::Broken {
                    job: job.name.clone(),
                },
                None,
            ));
        }
    }
    account.status.problems.splice(0..0, problems);
    add_strays(account, round)?;
    round
        .jobs
        .valid
        .iter()
        .try_for_each(|job| add_job(account, round, job))
}

/// Jobs that are switched on, and have left their folder. If none is left, that was no choice.
fn add_strays(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let (runner, known) = (round.runner, round.jobs);
    let is_at_home = |id| known.by_id(id).is_some() || known.broken.iter().any(|job| job.id == id);
    let mut strays: Vec<_> = (round.recorded_jobs().filter(|id| !is_at_home(*id)))
        .filter_map(|id| round.snapshot.by_id(id))
        .filter(|entry| jobs::read(&runner.vault, entry).is_ok_and(|job| job.enabled))
        .map(|entry| &entry.path)
        .collect();
    strays.sort();
    let message = format!(
        "this job no longer runs, since it is not in `{}/Jobs`",
        runner.config.folder
    );
    let fix = "Move it back, or untick its `enabled`. If you renamed the runner's folder, set `folder` in the config";
    let findings = match known.valid.is_empty() {
        true => &mut account.status.problems,
        false => &mut account.status.warnings,
    };
    findings.extend(some_of(strays, |path| Ok(about(path, &message, fix)))?);
    Ok(())
}

pub(super) fn add_slots(
    account: &mut Account,
    round: &Round,
    facts: &Facts,
) -> Result<(), RunError> {
    let runner = round.runner;
    let Facts {
        job, state, now, ..
    } = *facts;
    // A slot that is held for want of a note is told of with the answer that waits.
    if facts.has_dropped_slot() && !last_answer_waits(round, job)? {
        let message = "its last slot was missed, and `catch-up` has dropped it";
        let fix = "The runner was off, or the job's last pass had not ended. To run late, give `catch-up` a longer window, such as 3h";
        account.job_problem(job, about(&job.path, message, fix));
    }
    if job.schedule.is_some() && state.waits_for_clock(now) {
        let message = "the clock was set back, so this job waits for slots that it has not yet run";
        account.job_problem(job, about(&job.path, message, "Check the machine's time"));
    } else if facts.has_run_ahead() {
        let message =
            "its next slot has run early, while the clock was ahead, and does not run again";
        let fix = "Tick `run-now` when that time comes, and check the machine's time";
        account.status.warnings.push(about(&job.path, message, fix));
    }
    let overtaken = (state.overtaken.as_ref()).map(|pass| runner.passes.if_kept(pass));
    if let Some(pass) = overtaken.transpose()?.flatten()
        && let Some(note) = pass.note.filter(|_| !pass.dismissed)
    {
        let message = format!(
            "this run of {} failed, and was not made up before its next",
            job.name
        );
        account.status.warnings.push(about(
            &note,
            &message,
            "Tick `run_dismiss` once you have seen it",
        ));
        account.status.can_dismiss = true;
    }
    let again = "`vaultrun run --again` repeats the notes that it has done";
    let warnings = &mut account.status.warnings;
    if state.ticked_in_vain {
        warnings.push(about(
            &job.path,
            "`run-now` found no note that is due",
            again,
        ));
    }
    if state.slot_in_vain {
        warnings.push(about(
            &job.path,
            "its time came, and no note was due",
            "Give a later time, or tick `run-now`",
        ));
    }
    Ok(())
}

fn add_job(account: &mut Account, round: &Round, job: &Job) -> Result<(), RunError> {
    let runner = round.runner;
    let last = round.last_pass(job)?;
    if job.enabled {
        let obstacles = job_obstacles(job, round.jobs, &runner.config, round.snapshot);
        for obstacle in obstacles.into_iter().chain(missing_key(runner, job)) {
            let mut problem = in_job(&job.path, &obstacle);
            problem.message = format!("this job cannot work: {}", problem.message);
            account.status.problems.push(problem);
            account.stuck.extend(
                round
                    .note_settles(job.id)
                    .is_none()
                    .then(|| job.name.clone()),
            );
            account.status.cannot_work.insert(job.name.clone());
        }
        let warnings = job_warnings(job, &runner.config, round.snapshot);
        account
            .status
            .warnings
            .extend(warnings.iter().map(|warning| in_job(&job.path, warning)));
        if let Some(pass) = last.as_ref().filter(|pass| !pass.dismissed) {
            add_last_pass(account, round, job, pass)?;
        }
    } else if let Some(pass) =
        (last.as_ref()).filter(|it| it.options.errand.is_some() && !it.dismissed)
    {
        add_last_pass(account, round, job, pass)?;
    } else if job.run_now {
        let message = "`run-now` is ticked, but the job is switched off";
        account
            .status
            .warnings
            .push(about(&job.path, message, "Tick `enabled`"));
    }
    account.status.jobs.push(JobRow {
        name: job.name.clone(),
        path: job.path.clone(),
        enabled: job.enabled,
        when: job.when(),
        last: last.and_then(|pass| {
            Some(LastRun {
                started: pass.started,
                status: pass.status?,
                note: pass.note,
            })
        }),
    });
    Ok(())
}

/// Said before any work is due. A command may have been started without the service's keys.
fn missing_key(runner: &Runner, job: &Job) -> Option<Problem> {
    let models =
        models(job, &runner.config).filter(|_| runner.attendance == Attendance::Unattended)?;
    let causes = models.iter().map(|model| {
        let endpoint = runner.gateway.providers().endpoint(&model.provider).ok()?;
        Key::at_hand(&endpoint.key).err()
    });
    let cause = causes.collect::<Option<Vec<_>>>()?.into_iter().next()?;
    Some(Problem::new(job.line_of("model"), cause, ""))
}

fn add_last_pass(
    account: &mut Account,
    round: &Round,
    job: &Job,
    pass: &PassRecord,
) -> Result<(), RunError> {
    let how = match pass.status {
        Some(RunStatus::Failed) => "failed",
        Some(RunStatus::Limited) => "was cut short",
        Some(RunStatus::Unchanged) => "changed nothing",
        _ => return Ok(()),
    };
    account.events.extend(alert(pass));
    if account.explained.contains(&job.id) {
        return Ok(());
    }
    let runs = round.runner.runs.of(&pass.id)?;
    let cause = runs.iter().find_map(|run| run.result.as_ref()?.problem());
    let finding = about(
        &job.path,
        &with_cause(format!("its last run {how}"), cause),
        "",
    );
    // A note that was left unfinished is named by itself, and so are changes that were cut short.
    let is_named = runs.iter().all(|run| run.work.subject.single().is_some())
        || (pass.status == Some(RunStatus::Limited)
            && !round.runner.changes.of(&pass.id)?.is_empty());
    account.status.can_dismiss = true;
    let is_counted = account.stuck.contains(&job.name);
    if (pass.status == Some(RunStatus::Failed) && !is_counted) || !is_named {
        account.job_problem(job, finding);
    } else {
        account.status.warnings.push(finding);
    }
    Ok(())
}

/// A job that fails run after run is one alert, until it next succeeds.
pub(super) fn alert(pass: &PassRecord) -> Option<(AlertEvent, Option<VaultPath>)> {
    let job = pass.job.clone();
    let event = match pass.status? {
        RunStatus::Failed => AlertEvent::Failed { job },
        RunStatus::Limited => AlertEvent::Limited { job },
        _ => return None,
    };
    Some((event, pass.note.clone()))
}
