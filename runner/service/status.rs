//! Fills `Status.md`. Nothing in it changes with the time alone, so an idle round writes nothing.

use super::candidates::Found;
use super::due::{Facts, MAX_ATTEMPTS, MAX_RUNS_PER_DAY, Need};
use super::origin::MAX_GENERATION;
use super::round::{Round, waits_for_real_run};
use super::warnings::{job_warnings, missing_place, missing_places};
use super::{ServiceError, custody};
use crate::config;
use crate::gateway::{CapUse, Notice};
use crate::jobs::Job;
use crate::reports::{Allowance, JobRow, LastRun, PendingApproval, Problem, RunStatus, Status};
use crate::run::{PassRecord, RunError, Runner};
use crate::vault::VaultPath;

/// Of each kind of note that is wrong, this many are named.
const NAMED: usize = 10;

/// What planning has noticed about the jobs' notes.
#[derive(Default)]
pub(super) struct Remarks {
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Remarks {
    pub fn add(&mut self, facts: &Facts, found: &Found) {
        let Facts { job, now, .. } = *facts;
        let name = &job.name;
        let given_up = found
            .notes
            .iter()
            .filter(|note| note.need(job) == Need::GivenUp);
        self.problems.extend(about_notes(
            given_up.map(|note| &note.entry.path),
            &format!("{name} has given up on this note after {MAX_ATTEMPTS} attempts"),
            "Its run notes say why. Edit the note or the job, or tick `run-now`, to try again",
        ));
        let throttled = found
            .notes
            .iter()
            .filter(|note| job.runs_at_once() && note.tally.allows_from() > now);
        self.warnings.extend(about_notes(
            throttled.map(|note| &note.entry.path),
            &format!("{name} has run {MAX_RUNS_PER_DAY} times on this note within a day, and waits that day out"),
            "If you did not edit it that often, a plugin or another tool does",
        ));
        self.warnings.extend(about_notes(
            found.chained.iter().map(|entry| &entry.path),
            &format!("{name} leaves this note alone: it ends a chain of {MAX_GENERATION} that jobs made from each other"),
            "Check that your jobs do not feed each other. Once you edit the note, it is taken",
        ));
        self.warnings.extend(about_notes(
            found.come_back.iter().map(|entry| &entry.path),
            &format!(
                "{name} leaves this note alone: it has done the same one, which was then moved"
            ),
            "Sync has probably brought it back. Delete it, or edit it to have it taken",
        ));
        if facts.has_dropped_slot() {
            let message = "its last slot was missed, and `catch-up` has dropped it";
            let fix = "Keep the runner going at that time, or give `catch-up` a longer window, such as 3h";
            self.warnings.push(about(&job.path, message, fix));
        }
        if facts.state.ticked_in_vain {
            let fix = "`vaultrun run --again` repeats the notes that it has done";
            self.warnings
                .push(about(&job.path, "`run-now` found no note that is due", fix));
        }
        if job.schedule.is_some() && facts.state.waits_for_clock(now) {
            let message =
                "the clock was set back, so this job waits for slots that it has not yet run";
            self.warnings
                .push(about(&job.path, message, "Check the machine's time"));
        }
    }

    pub fn cannot_untick(&mut self, job: &Job, error: &RunError) {
        let message = format!("`run-now` was served, but cannot be unticked: {error}");
        self.problems
            .push(about(&job.path, &message, "Untick it yourself"));
    }
}

pub(super) fn write(
    round: &Round,
    Remarks { problems, warnings }: Remarks,
) -> Result<(), ServiceError> {
    let runner = round.runner;
    let mut status = Status {
        warnings,
        store: custody::signature(runner)?,
        ..Status::default()
    };
    for job in &round.jobs.broken {
        status.problems.extend(
            job.problems
                .iter()
                .map(|problem| in_job(&job.path, problem)),
        );
    }
    status.problems.extend(problems);
    for job in &round.jobs.valid {
        add_job(round, job, &mut status)?;
    }
    add_waiting(round, &mut status)?;
    add_vault(round, &mut status)?;
    add_spending(round, &mut status)?;
    let undelivered = runner.notifier.failures(&runner.store)?.into_iter();
    status.warnings.extend(undelivered.map(|message| Problem {
        message,
        fix: Some("Check `notify` in the config".to_owned()),
        ..Problem::default()
    }));
    // Read last, so that a tick made during the round is kept.
    status.paused = custody::read_ticks(&runner.vault, &runner.reports)?.paused;
    let written = runner.reports.write_status(&status)?;
    // Taken in now, so that the next round finds nothing new to store.
    runner.catalog.refresh_paths(&[written.path])?;
    Ok(())
}

fn add_job(round: &Round, job: &Job, status: &mut Status) -> Result<(), RunError> {
    let runner = round.runner;
    let last = runner.passes.last(job.id)?;
    if job.enabled {
        let warnings = job_warnings(job, &runner.config, round.snapshot);
        status
            .warnings
            .extend(warnings.iter().map(|warning| in_job(&job.path, warning)));
        match last.as_ref().map(|pass| (pass, pass.status)) {
            Some((pass, Some(RunStatus::Failed))) => status
                .problems
                .push(went_wrong(runner, job, pass, "failed")?),
            Some((pass, Some(RunStatus::Limited))) => {
                status
                    .warnings
                    .push(went_wrong(runner, job, pass, "was cut short")?);
            }
            _ => {}
        }
    } else if job.run_now {
        let message = "`run-now` is ticked, but the job is switched off";
        status
            .warnings
            .push(about(&job.path, message, "Tick `enabled`"));
    }
    status.jobs.push(JobRow {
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

fn went_wrong(
    runner: &Runner,
    job: &Job,
    pass: &PassRecord,
    how: &str,
) -> Result<Problem, RunError> {
    let runs = runner.passes.runs(&pass.id)?;
    let cause = runs
        .iter()
        .find_map(|run| run.result.as_ref()?.ending.problem());
    let message = format!("its last run {how}. {}", cause.unwrap_or_default());
    Ok(about(&job.path, message.trim_end(), ""))
}

fn add_waiting(round: &Round, status: &mut Status) -> Result<(), RunError> {
    let pending = round.runner.proposals.pending()?.into_iter();
    status.approvals = pending
        .filter_map(|asked| {
            Some(PendingApproval {
                job: asked.job,
                path: asked.note?,
            })
        })
        .collect();
    let undelivered = round.runner.passes.undelivered()?.into_iter();
    let jobs: std::collections::BTreeSet<_> = undelivered.map(|pass| pass.job).collect();
    status.waiting.extend(
        jobs.iter()
            .map(|job| format!("{job} has an answer that waits for its daily note to exist")),
    );
    for pass in round.runner.passes.open()? {
        let job = pass.job_id.and_then(|id| round.jobs.by_id(id));
        match (job, &pass.parked) {
            (Some(job), _) if !job.enabled => {
                status.waiting.push(format!(
                    "{} has unfinished runs, which go on once it is switched on",
                    job.name
                ));
            }
            (Some(job), _) if waits_for_real_run(job, &pass) => {
                status.waiting.push(format!(
                    "{} has unfinished runs, which go on once `dry-run` is unticked",
                    job.name
                ));
            }
            (Some(job), Some(parked)) if parked.trouble => {
                status.problems.push(about(&job.path, &parked.why, ""))
            }
            (_, Some(parked)) => status.waiting.push(format!("{}: {}", pass.job, parked.why)),
            (_, None) => {}
        }
    }
    Ok(())
}

fn add_vault(round: &Round, status: &mut Status) -> Result<(), RunError> {
    let Round {
        runner, snapshot, ..
    } = round;
    for rescue in runner.journal.rescues()? {
        let (message, fix) = rescue.explain();
        status.problems.push(about(&rescue.copy, &message, fix));
    }
    let unlisted = runner.catalog.unreadable_folders().into_iter().take(NAMED);
    status.warnings.extend(unlisted.map(|folder| Problem {
        message: format!(
            "the folder {folder} cannot be read, so jobs miss its notes and moves miss its links"
        ),
        fix: Some("Check its owner and mode".to_owned()),
        ..Problem::default()
    }));
    let unread = snapshot
        .entries()
        .iter()
        .filter_map(|entry| Some((&entry.path, entry.problem?)));
    // A job note that cannot be read is among the problems already.
    let jobs = runner.config.folder.join("Jobs").ok();
    let unread = unread.filter(|(path, _)| !jobs.as_ref().is_some_and(|jobs| path.is_within(jobs)));
    status.warnings.extend(
        unread
            .take(NAMED)
            .map(|(path, problem)| about(path, &format!("this file {problem}"), "")),
    );
    status.warnings.extend(
        runner
            .skill_problems()
            .into_iter()
            .take(NAMED)
            .map(|message| Problem {
                message,
                ..Problem::default()
            }),
    );
    // A private folder that was renamed or misspelt protects nothing.
    let ceiling = &runner.config.ceiling;
    let private = ceiling
        .private
        .iter()
        .filter_map(|glob| missing_place(glob, snapshot));
    let missing = private
        .map(|place| ("private", place))
        .chain(missing_places(
            &ceiling.deny,
            &ceiling.ask,
            &round.runner.config,
            snapshot,
        ));
    for (key, (cause, fix)) in missing {
        let message = format!("the config's `{key}` names what is not there: {cause}");
        status.warnings.push(Problem {
            message,
            fix: Some(fix),
            ..Problem::default()
        });
    }
    Ok(())
}

fn add_spending(round: &Round, status: &mut Status) -> Result<(), RunError> {
    let standing = round.runner.gateway.standing(round.now)?;
    let problem = |Notice { message, fix }| Problem {
        message,
        fix,
        ..Problem::default()
    };
    let allowance = |CapUse { left, cap, .. }| Some(Allowance { left, cap });
    status
        .problems
        .extend(standing.problems().into_iter().map(problem));
    status
        .warnings
        .extend(standing.warnings().into_iter().map(problem));
    let quotas = standing
        .quotas
        .iter()
        .map(|quota| format!("{}: {}", quota.name, quota.summary()));
    status.warnings.extend(quotas.map(|message| Problem {
        message,
        ..Problem::default()
    }));
    (status.day, status.month) = (
        allowance(standing.budget.day),
        allowance(standing.budget.month),
    );
    Ok(())
}

fn about(path: &VaultPath, message: &str, fix: &str) -> Problem {
    let fix = (!fix.is_empty()).then(|| fix.to_owned());
    Problem {
        path: Some(path.clone()),
        line: None,
        message: message.to_owned(),
        fix,
    }
}

fn about_notes<'a>(
    mut paths: impl Iterator<Item = &'a VaultPath>,
    message: &str,
    fix: &str,
) -> Vec<Problem> {
    let mut named: Vec<_> = paths
        .by_ref()
        .take(NAMED)
        .map(|path| about(path, message, fix))
        .collect();
    let more = paths.count();
    if more > 0 {
        named.push(Problem {
            message: format!("the same holds for {more} more"),
            ..Problem::default()
        });
    }
    named
}

fn in_job(path: &VaultPath, problem: &config::Problem) -> Problem {
    Problem {
        line: Some(problem.line),
        ..about(path, &problem.cause, &problem.fix)
    }
}
