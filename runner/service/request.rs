//! `run JOB`: one job, now, whether or not it is enabled, settled or paused.

use std::sync::Arc;

use super::candidates::Scanner;
use super::kickoff::Kickoff;
use super::round::{self, Mandate, Round};
use super::survey::Survey;
use super::{ServiceError, Summary, alerts, unreadable};
use crate::catalog::{Entry, Snapshot, resolve};
use crate::due::{Cause, Step};
use crate::jobs::Job;
use crate::markdown::unbracketed;
use crate::passes::{PassId, PassOptions};
use crate::run::{Drive, Runner, turns};
use crate::vault::ChangeHint;

/// What the owner has asked of `vaultrun run JOB`.
#[derive(Clone, Debug, Default)]
pub struct JobRequest {
    pub job: String,
    /// A path or name. The job runs on this note alone, whether or not it matches.
    pub note: Option<String>,
    pub input: Option<String>,
    pub dry_run: bool,
    /// Also run on the notes that the job has finished with.
    pub again: bool,
}

/// Finishes the job's interrupted passes first. No pass at all means that no note was due.
pub async fn run_job(runner: &Arc<Runner>, request: JobRequest) -> Result<Summary, ServiceError> {
    // A refusal costs nothing, and whoever asks may just have mended the key.
    runner.gateway.lift_pauses()?;
    let (job, passes) = until_readable(runner, move |runner| plan(runner, &request)).await?;
    for pass in &passes {
        while let Err(error) = Drive::new(runner, &job, pass).run().await {
            unreadable::recover(runner, error.into()).await?;
        }
    }
    let agenda = until_readable(runner, |runner| round::run(runner, &Mandate::default())).await?;
    alerts::send(runner, &agenda.alerts).await?;
    Ok(Summary::of(runner, &passes, Some(job.id))?)
}

async fn until_readable<T: Send + 'static>(
    runner: &Arc<Runner>,
    work: impl Fn(&Runner) -> Result<T, ServiceError> + Clone + Send + 'static,
) -> Result<T, ServiceError> {
    loop {
        let (worker, work) = (runner.clone(), work.clone());
        match tokio::task::spawn_blocking(move || work(&worker)).await? {
            Err(error) => unreadable::recover(runner, error).await?,
            done => return done,
        }
    }
}

fn plan(runner: &Runner, request: &JobRequest) -> Result<(Job, Vec<PassId>), ServiceError> {
    let _lock = runner.store.lock("plan")?;
    let snapshot = round::look(runner, &ChangeHint::Anything)?;
    let jobs = runner.jobs(&snapshot);
    let job = jobs.find(&request.job)?;
    let note = request
        .note
        .as_ref()
        .map(|name| find_note(runner, &snapshot, name))
        .transpose()?;
    let round = Round::new(runner, &snapshot, &jobs)?;
    // Jobs that come after this one must be known before its pass, or they would not follow it.
    for follower in jobs
        .valid
        .iter()
        .filter(|other| other.after.is_some() && other.id != job.id)
    {
        Survey::of_job(&round, follower)?.record(&round)?;
    }
    let is_plain = note.is_none() && request.input.is_none() && !request.dry_run;
    let mut passes = Vec::new();
    if is_plain && turns::try_lock_job(runner, job.id)?.is_some() {
        let open = runner.passes.unfinished()?.into_iter();
        passes.extend(
            open.filter(|pass| {
                pass.job_id == Some(job.id) && !round::waits_for_real_run(job, pass)
            })
            .map(|pass| pass.id),
        );
    }
    if job.source.is_none() && !passes.is_empty() {
        return Ok((job.clone(), passes));
    }
    let mut scanner = Scanner::new(runner, &snapshot, round.now).at_once();
    let survey = Survey::with_notes(&round, &mut scanner, job, request.again)?.record(&round)?;
    let mut kickoff = Kickoff::new(&round, &survey);
    let options = PassOptions {
        dry_run: request.dry_run || job.dry_run,
        again: request.again,
        ..PassOptions::default()
    };
    let input = request.input.clone();
    if let Some(note) = note {
        let subjects = kickoff.subjects([note.into()]);
        passes.push(kickoff.run_on(&Cause::Command, subjects, &[], input, options)?);
        return Ok((job.clone(), passes));
    }
    if let Some(obstacle) = &survey.found.obstacle {
        return Err(ServiceError::Query(obstacle.in_file(&job.path)));
    }
    match survey
        .facts(&round)?
        .on_request(Cause::Command, request.again)
    {
        Step::Run { cause, notes } => {
            let options = PassOptions {
                backlog: cause == Cause::Backlog,
                ..options
            };
            passes.push(kickoff.run(&cause, &notes, input, options)?);
        }
        // The owner's answer would start a real run, and without the input.
        Step::Ask { notes, .. } if !is_plain => {
            return Err(ServiceError::TooManyNotes {
                job: job.name.clone(),
                notes: notes.len(),
            });
        }
        Step::Ask { cause, notes } => kickoff.ask(&cause, &notes)?,
        Step::Dismiss(_) | Step::Rest { .. } => {}
    }
    Ok((job.clone(), passes))
}

fn find_note<'a>(
    runner: &Runner,
    snapshot: &'a Snapshot,
    name: &str,
) -> Result<&'a Entry, ServiceError> {
    let on_disk = std::fs::canonicalize(name).ok();
    let inside = on_disk
        .as_ref()
        .and_then(|path| path.strip_prefix(runner.vault.root()).ok()?.to_str());
    let path = [Some(unbracketed(name)), inside]
        .into_iter()
        .flatten()
        .find_map(|link| resolve(link, None, snapshot));
    path.and_then(|path| snapshot.get(&path))
        .ok_or_else(|| ServiceError::NoSuchNote(name.to_owned()))
}
