//! Accounts for all work: what is wrong, what waits and for what. `Status.md`, notifications and
//! `health` all show this one account. Nothing in it changes with the time alone, so an idle round
//! writes nothing.

mod files;
mod jobs;
mod notes;
mod passes;
mod plugins;
mod privacy;
mod sources;
mod vault;

use jiff::Timestamp;

use super::ServiceError;
use super::candidates::JobNotes;
use super::custody;
use super::round::Round;
use crate::catalog::NoteId;
use crate::config;
use crate::due::Facts;
use crate::due::tables;
use crate::jobs::Job;
use crate::reports::{Alert, AlertEvent, Status, StatusLine, StatusTicks};
use crate::run::{RunError, Runner};
use crate::vault::VaultPath;

pub(super) use passes::{last_answer_waits, overdue_answers};

/// Of each kind of thing that is wrong, this many are named.
const NAMED: usize = 10;

#[derive(Default)]
pub(super) struct Account {
    status: Status,
    /// Each with the note that says more, if that is not `Status.md`.
    events: Vec<(AlertEvent, Option<VaultPath>)>,
    /// Jobs with a problem, which are worth a notification unless they have a more telling one.
    stuck: Vec<String>,
    /// Jobs of which it has been said already why their runs fail.
    explained: Vec<NoteId>,
    /// When there will be more to say of a pass that is at work.
    progress_due: Option<Timestamp>,
}

/// What the other views take from the account.
pub(super) struct Published {
    pub alerts: Vec<Alert>,
    pub problems: usize,
    pub progress_due: Option<Timestamp>,
}

impl Account {
    /// Takes in what planning has found out about a job's notes and slots.
    pub(super) fn add_survey(
        &mut self,
        round: &Round,
        facts: &Facts,
        found: &JobNotes,
    ) -> Result<(), RunError> {
        notes::add(self, round.runner, facts, found)?;
        jobs::add_slots(self, round, facts)
    }

    pub(super) fn cannot_untick(&mut self, job: &Job, key: &str, error: &RunError) {
        let message = format!("`{key}` was served, but cannot be unticked: {error}");
        self.job_problem(job, about(&job.path, &message, "Untick it yourself"));
    }

    /// Completes the account and writes `Status.md`.
    pub(super) fn publish(mut self, round: &Round) -> Result<Published, ServiceError> {
        let runner = round.runner;
        jobs::add(&mut self, round)?;
        passes::add(&mut self, round)?;
        plugins::add(&mut self, round);
        vault::add(&mut self, round)?;
        files::add(&mut self, runner)?;
        sources::add(&mut self, round)?;
        privacy::add(&mut self, round)?;
        self.status.store = custody::signature(runner)?;
        // Read last, so that a tick made during the round is kept.
        let ticks = owners_ticks(runner)?;
        self.status.paused = ticks.paused;
        self.status.dismissed = ticks.dismiss && !round.has_dismissed;
        let written = runner.reports.write_status(&self.status)?;
        // Taken in now, so that the next round finds nothing new to store.
        runner
            .catalog
            .refresh_paths(std::slice::from_ref(&written.path))?;

        self.stuck.sort();
        self.stuck.dedup();
        self.stuck.retain(|job| {
            !self
                .events
                .iter()
                .any(|(event, _)| event.troubled_job() == Some(job))
        });
        let stuck = self
            .stuck
            .into_iter()
            .map(|job| (AlertEvent::Stuck { job }, None));
        let alerts = self
            .events
            .into_iter()
            .chain(stuck)
            .map(|(event, note)| Alert {
                event,
                note: note.unwrap_or_else(|| written.path.clone()),
            });
        Ok(Published {
            alerts: alerts.collect(),
            problems: self.status.problems.len(),
            progress_due: self.progress_due,
        })
    }

    fn job_problem(&mut self, job: &Job, problem: StatusLine) {
        self.status.problems.push(problem);
        self.stuck.push(job.name.clone());
    }
}

/// A `Status.md` that sync has taken away or emptied unticks nothing.
pub(super) fn owners_ticks(runner: &Runner) -> Result<StatusTicks, ServiceError> {
    let mut ticks = custody::read_ticks(&runner.vault, &runner.reports)?;
    let was_paused = runner.store.read(tables::is_paused)?;
    if ticks.store.is_none() {
        ticks.paused |= was_paused;
    }
    if ticks.paused != was_paused {
        runner
            .store
            .write(|db| tables::save_paused(db, ticks.paused))?;
    }
    Ok(ticks)
}

fn about(path: &VaultPath, message: &str, fix: &str) -> StatusLine {
    StatusLine {
        path: Some(path.clone()),
        ..in_general(message, fix)
    }
}

fn with_cause(what: String, cause: Option<String>) -> String {
    match cause {
        Some(cause) => format!("{what}: {cause}"),
        None => what,
    }
}

fn in_general(message: &str, fix: &str) -> StatusLine {
    StatusLine {
        message: message.to_owned(),
        fix: (!fix.is_empty()).then(|| fix.to_owned()),
        ..StatusLine::default()
    }
}

fn in_job(path: &VaultPath, problem: &config::Problem) -> StatusLine {
    StatusLine {
        line: Some(problem.line),
        ..about(path, &problem.cause, &problem.fix)
    }
}

/// The first few, and a count of the rest.
fn some_of<T>(
    all: Vec<T>,
    name: impl FnMut(T) -> Result<StatusLine, RunError>,
) -> Result<Vec<StatusLine>, RunError> {
    let more = all.len().saturating_sub(NAMED);
    let rest = (more > 0).then(|| Ok(in_general(&format!("the same holds for {more} more"), "")));
    all.into_iter().take(NAMED).map(name).chain(rest).collect()
}
