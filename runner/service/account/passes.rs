//! What passes wait for, and what they have lost.

use std::time::Duration;

use super::{Account, about, in_general, jobs, some_of};
use crate::jobs::Job;
use crate::passes::{Awaited, ChangeRecord, PassRecord, PassState, Stage};
use crate::reports::{AlertEvent, PendingApproval, RunningPass, StatusLine, read_summary};
use crate::run::{RunError, awaited_note, turns};
use crate::service::round::{Round, waits_for_real_run};
use crate::vault::{VaultPath, earliest, later};

/// A shorter pass would cost two writes of `Status.md`, and nobody would see them.
const LONG_RUN: Duration = Duration::from_secs(10);
const PROGRESS_EVERY: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn add(account: &mut Account, round: &Round) -> Result<(), RunError> {
    for asked in round.runner.proposals.pending()? {
        let (job, id) = (asked.job.clone(), asked.id);
        account
            .events
            .push((AlertEvent::approval(job, id), asked.note.clone()));
        account
            .status
            .approvals
            .extend(asked.note.map(|path| PendingApproval {
                job: asked.job,
                path,
                summary: asked.text.as_deref().and_then(read_summary),
            }));
    }
    let has_outage = !round.runner.gateway.pauses(round.now)?.is_empty();
    for pass in round.runner.passes.unfinished()? {
        // The provider's pause is the problem, however many jobs wait for it.
        if has_outage
            && pass.awaits(Awaited::Provider)
            && job_of(round, &pass).is_some_and(|job| job.enabled)
        {
            account.status.waiting.push(format!(
                "{} has unfinished runs, which go on once its provider answers",
                pass.job
            ));
        } else {
            add_unfinished(account, round, &pass);
            add_running(account, round, &pass)?;
        }
    }
    for pass in round.runner.passes.in_motion()? {
        let open = round.runner.changes.open(&pass.id)?;
        if let Some(change) = open.iter().find(|change| change.stage().is_ready()) {
            let message = match &change.remark {
                Some(cause) => format!("{}: {cause}", pass.job),
                None => format!(
                    "{} has a change that waits until this note has lain still, or can be written",
                    pass.job
                ),
            };
            let line = about(&change.card.path, &message, "");
            if !account.status.waiting_notes.contains(&line) {
                account.status.waiting_notes.push(line);
            }
        }
    }
    add_answers(account, round)?;
    add_conflicts(account, round)
}

/// The passes whose answer waits for a note that should have been there by now, each with that note.
pub(in crate::service) fn overdue_answers(
    round: &Round,
) -> Result<Vec<(PassRecord, VaultPath)>, RunError> {
    let mut answers = waiting_answers(round)?;
    answers.retain(|(pass, path)| is_overdue(round, pass, path));
    Ok(answers)
}

pub(in crate::service) fn last_answer_waits(round: &Round, job: &Job) -> Result<bool, RunError> {
    Ok(match round.last_pass(job)? {
        Some(last) if last.state == PassState::Waiting => {
            !round.runner.runs.undelivered(&last.id)?.is_empty()
        }
        _ => false,
    })
}

fn waiting_answers(round: &Round) -> Result<Vec<(PassRecord, VaultPath)>, RunError> {
    let mut answers = Vec::new();
    for pass in round.runner.passes.undelivered()? {
        let run = round.runner.runs.undelivered(&pass.id)?.pop();
        answers.extend(
            run.and_then(|run| run.delivery)
                .map(|delivery| (pass, delivery.path)),
        );
    }
    Ok(answers)
}

fn is_overdue(round: &Round, pass: &PassRecord, path: &VaultPath) -> bool {
    let current = job_of(round, pass).and_then(|job| awaited_note(round.runner, job, round.now));
    round.snapshot.get(path).is_none()
        && (later(pass.started, DAY) <= round.now
            || current.is_some_and(|current| current.path != *path))
}

fn add_answers(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let mut answers = waiting_answers(round)?;
    answers.dedup_by(|(one, path), (other, other_path)| {
        one.job_id == other.job_id && path == other_path
    });
    let (mut overdue, waiting): (Vec<_>, Vec<_>) =
        (answers.into_iter()).partition(|(pass, path)| is_overdue(round, pass, path));
    for (pass, path) in waiting {
        let note = job_of(round, &pass).and_then(|job| awaited_note(round.runner, job, round.now));
        let period = note.map_or("periodic", |note| note.period.keyword());
        account.status.waiting.push(format!(
            "{} has an answer that waits for its {period} note, {path}, to exist",
            pass.job
        ));
    }
    account.status.can_dismiss |= !overdue.is_empty();
    overdue.sort_by_key(|(pass, _)| pass.job_id);
    for same_job in overdue.chunk_by(|(one, _), (next, _)| one.job_id == next.job_id) {
        let pass = &same_job[0].0;
        let paths: Vec<_> = same_job.iter().map(|(_, path)| path.as_str()).collect();
        let mut message = format!(
            "the answer of {} has not arrived, because there is no note {}",
            pass.job,
            paths.join(" or ")
        );
        if let Some(job) = job_of(round, pass)
            && last_answer_waits(round, job)?
        {
            message.push_str(". For now, the job runs only once its note exists");
        }
        let fix = "Create the note, or give the job `create-daily: true`. If your notes have other names, check Obsidian's settings";
        account.stuck.push(pass.job.clone());
        account
            .status
            .problems
            .push(about_pass(pass, &message, fix));
    }
    Ok(())
}

/// Changes that stayed although they were to be undone, and those that were left out. One of these
/// is lost, unless a later run has taken up its notes.
fn add_conflicts(account: &mut Account, round: &Round) -> Result<(), RunError> {
    let runner = round.runner;
    let mut lost = Vec::new();
    for pass in runner.passes.with_conflicts()? {
        let applied = runner.changes.at(&pass.id, Stage::Applied)?;
        let kept = applied.into_iter().find(ChangeRecord::resisted_undo);
        lost.extend(kept.map(|change| (pass.clone(), change)));
        let conflicts = runner.changes.at(&pass.id, Stage::Conflict)?;
        for same_run in conflicts.chunk_by(|one, next| one.run == next.run) {
            if !runner
                .runs
                .is_superseded(&pass.id, &runner.runs.get(&pass.id, same_run[0].run)?)?
            {
                lost.push((pass.clone(), same_run[0].clone()));
            }
        }
    }
    account.status.can_dismiss |= !lost.is_empty();
    account
        .stuck
        .extend(lost.iter().map(|(pass, _)| pass.job.clone()));
    account
        .status
        .problems
        .extend(some_of(lost, |(pass, change)| {
            let cause = change.remark.as_deref().unwrap_or("its note had changed");
            if change.resisted_undo() {
                let message = format!(
                    "a change by {} ({}) was {cause}",
                    pass.job,
                    change.describe()
                );
                return Ok(about_pass(
                    &pass,
                    &message,
                    "The run note shows the change, so that you can take it back yourself",
                ));
            }
            let message = format!(
                "a change by {} was not applied ({}): {cause}",
                pass.job,
                change.describe()
            );
            Ok(about_pass(
                &pass,
                &message,
                "The run note shows the change, should you want to make it yourself",
            ))
        })?);
    Ok(())
}

fn add_unfinished(account: &mut Account, round: &Round, pass: &PassRecord) {
    let job = job_of(round, pass);
    if job.is_some() && !pass.options.dry_run {
        account.events.extend(jobs::alert(pass));
    }
    let held = |until| format!("{} has unfinished runs, which go on once {until}", pass.job);
    let waiting = match (job, pass.parked()) {
        (None, _) => held("its job note is mended or back"),
        (Some(job), _) if !job.enabled => held("it is switched on"),
        (Some(job), _) if waits_for_real_run(job, pass) => held("`dry-run` is unticked"),
        (Some(job), Some(parked)) if parked.is_trouble() => {
            if let Some(until) = parked.until.filter(|_| parked.awaited == Awaited::Cap) {
                let until = round
                    .runner
                    .config
                    .timezone
                    .to_datetime(until)
                    .date()
                    .to_string();
                account.events.push((AlertEvent::Cap { until }, None));
            }
            return account
                .status
                .problems
                .push(about(&job.path, &parked.why, ""));
        }
        (_, Some(parked)) => format!("{}: {}", pass.job, parked.why),
        (_, None) => return,
    };
    account.status.waiting.push(waiting);
}

fn add_running(account: &mut Account, round: &Round, pass: &PassRecord) -> Result<(), RunError> {
    let Some(job) = job_of(round, pass).filter(|_| pass.state == PassState::Running) else {
        return Ok(());
    };
    let is_long = later(pass.started, LONG_RUN) <= round.now;
    let mut next = later(if is_long { round.now } else { pass.started }, LONG_RUN);
    if is_long && turns::try_lock_job(round.runner, job.id)?.is_none() {
        let (ended, runs) = round.runner.runs.ended_of_all(Some(&pass.job))?;
        account.status.running.push(RunningPass {
            job: job.name.clone(),
            started: pass.started,
            runs,
            percent: 10 * (10 * ended / runs.max(1)),
        });
        next = later(round.now, PROGRESS_EVERY);
    }
    account.progress_due = earliest(account.progress_due, Some(next));
    Ok(())
}

fn job_of<'a>(round: &Round<'a>, pass: &PassRecord) -> Option<&'a Job> {
    round.jobs.by_id(pass.job_id?)
}

fn about_pass(pass: &PassRecord, message: &str, fix: &str) -> StatusLine {
    StatusLine {
        path: pass.note.clone(),
        ..in_general(message, fix)
    }
}
