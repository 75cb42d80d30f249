//! The notes that a job has not done, and will not do just by waiting for its next occasion.

use super::{Account, about, in_job, some_of, with_cause};
use crate::catalog::UnclearValue;
use crate::due::{Candidate, Facts, MAX_ATTEMPTS, MAX_RUNS_PER_DAY, Need};
use crate::passes::Standing;
use crate::run::{RunError, Runner, periodic_target};
use crate::service::candidates::JobNotes;
use crate::service::origin::MAX_GENERATION;
use crate::vault::VaultPath;

pub(super) fn add(
    account: &mut Account,
    runner: &Runner,
    facts: &Facts,
    found: &JobNotes,
) -> Result<(), RunError> {
    let Facts { job, now, .. } = *facts;
    let name = &job.name;
    if let Some(obstacle) = &found.obstacle {
        let mut problem = in_job(&job.path, obstacle);
        problem.message = format!("this job cannot work: {}", problem.message);
        account.job_problem(job, problem);
        account.status.cannot_work.insert(name.clone());
    }
    let unjudged = found.unjudged.iter().map(|it| in_job(&job.path, it));
    account.status.warnings.extend(unjudged);
    let notes = |is_wanted: &dyn Fn(&Candidate) -> bool| -> Vec<&Candidate> {
        found
            .notes
            .iter()
            .filter(|note| note.matches_at(now) && is_wanted(note))
            .collect()
    };
    let is_unfinished = |note: &Candidate| {
        (note.history.as_ref()).is_some_and(|last| {
            last.standing == Standing::Unfinished && last.owner_hash == note.entry.owner_hash
        })
    };
    let mut left = notes(&|note| note.need(job) == Need::GivenUp || is_unfinished(note));
    // No note is to blame while the job has nowhere to put any answer.
    if !left.is_empty()
        && let Some(Err(error)) = periodic_target(runner, job, now)
    {
        let message = format!("this job cannot work: {error}");
        account.job_problem(job, about(&job.path, &message, ""));
        account.status.cannot_work.insert(name.clone());
        account.explained.push(job.id);
        left.clear();
    }
    let problems = some_of(left, |note| {
        let what = match is_unfinished(note) {
            true => "did not finish this note".to_owned(),
            false => format!("has given up on this note after {MAX_ATTEMPTS} attempts"),
        };
        let cause = runner
            .runs
            .last_on(job.id, note.entry.id)?
            .and_then(|result| result.problem());
        let message = with_cause(format!("{name} {what}"), cause);
        let fix = "Edit the note or the job, or tick `run-now`, to try again";
        Ok(about(&note.entry.path, &message, fix))
    })?;
    problems
        .into_iter()
        .for_each(|problem| account.job_problem(job, problem));

    let retried = notes(&|note| matches!(note.need(job), Need::Retry(_)) && !is_unfinished(note));
    let retried = some_of(retried, |note| {
        Ok(about(
            &note.entry.path,
            &format!("{name} could not do this note yet, and tries again"),
            "",
        ))
    })?;
    account.status.waiting_notes.extend(retried);

    let named = |paths: Vec<&VaultPath>, message: String, fix| {
        some_of(paths, |path| Ok(about(path, &message, fix)))
    };
    let throttled = notes(&|note| {
        job.runs_at_once() && note.tally.allows_from() > now && note.need(job) != Need::None
    });
    let throttled = named(
        throttled.iter().map(|note| &note.entry.path).collect(),
        format!(
            "{name} has run {MAX_RUNS_PER_DAY} times on this note within a day, and waits that day out"
        ),
        "If you did not edit it that often, a plugin or another tool does",
    )?;
    throttled
        .into_iter()
        .for_each(|problem| account.job_problem(job, problem));
    account.status.warnings.extend(named(
        found.chained.iter().map(|entry| &entry.path).collect(),
        format!("{name} leaves this note alone: it ends a chain of {MAX_GENERATION} that jobs made from each other"),
        "Check that your jobs do not feed each other. Once you edit the note, it is taken",
    )?);
    account.status.warnings.extend(named(
        found.come_back.iter().map(|entry| &entry.path).collect(),
        format!("{name} leaves this note alone: it has done the same one, which was then moved"),
        "Sync has probably brought it back. Delete it, or edit it to have it taken",
    )?);
    let unclear = some_of(found.unclear.iter().collect(), |(entry, value)| {
        let message =
            format!("{name} leaves this note out, since `where` cannot compare it: {value}");
        Ok(about(&entry.path, &message, UnclearValue::ADVICE))
    })?;
    account.status.warnings.extend(unclear);
    Ok(())
}
