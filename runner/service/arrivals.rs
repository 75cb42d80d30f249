//! Takes in what waits in the mailbox: notes through the journal, presses and replies as rulings,
//! and calls of jobs as passes.
//!
//! Each of those steps does nothing when it is taken again, and an arrival is removed only after its
//! key is recorded. So no crash loses one or doubles it.

use std::time::Duration;

use futures::future::join_all;
use reqwest::Url;

use super::kickoff::Kickoff;
use super::round::{Agenda, Round};
use super::survey::Survey;
use crate::catalog::NoteId;
use crate::changes::JournalError;
use crate::due::{Cause, Step};
use crate::jobs::Jobs;
use crate::passes::PassOptions;
use crate::policy::Level;
use crate::run::phone::{self, Addressee};
use crate::run::{RunError, Runner};
use crate::sources::{Arrival, ArrivingNote, Capture, JobCall, Parcel, ReplyTo, taken};
use crate::vault::{Hash, VaultPath, earliest, later};

const CLIPS_AT_ONCE: usize = 8;
/// A folder's rights can be mended without a trace that would start a round.
const RETRY: Duration = Duration::from_secs(15 * 60);

/// What has become of an arrival in this round.
enum Handling {
    Taken,
    /// For this reason, which `Status.md` gives.
    Held(String),
    Later,
    /// It waits for this job's turn in the round.
    Queued(NoteId, JobCall),
}

pub(super) fn take_in(
    runner: &Runner,
    jobs: &Jobs,
    dismiss: bool,
    agenda: &mut Agenda,
) -> Result<(), RunError> {
    let (arrivals, _) = runner.mailbox.waiting();
    if !arrivals.is_empty() {
        runner.mailbox.sweep();
    }
    for mut arrival in arrivals {
        if taken::has(&runner.store, arrival.key)? {
            runner.mailbox.remove(arrival.key);
            continue;
        }
        match handle(runner, &mut arrival, jobs)? {
            Handling::Taken => finish(runner, arrival.key)?,
            Handling::Held(_) if dismiss && matches!(arrival.parcel, Parcel::Job(_)) => {
                finish(runner, arrival.key)?
            }
            Handling::Queued(job, call) => {
                agenda.calls.entry(job).or_insert((arrival.key, call));
                hold(runner, arrival, None)?;
            }
            Handling::Later => agenda.look_again = true,
            Handling::Held(cause) => {
                agenda.wake = earliest(agenda.wake, Some(later(runner.vault.now(), RETRY)));
                hold(runner, arrival, Some(cause))?;
            }
        }
    }
    Ok(())
}

/// Starts the oldest call of a job that is free, as `run JOB` would. Says whether there was one.
pub(super) fn start_call(
    round: &Round,
    survey: &Survey,
    agenda: &mut Agenda,
) -> Result<bool, RunError> {
    let job = survey.job;
    let call = agenda.calls.remove(&job.id);
    let Some((key, call)) = call.filter(|_| !survey.found.is_unknown(job)) else {
        return Ok(false);
    };
    let mut kickoff = Kickoff::new(round, survey);
    kickoff.posted = Some(key);
    match survey.facts(round)?.on_request(Cause::Command, false) {
        Step::Run { cause, notes } => {
            let options = PassOptions {
                dry_run: job.dry_run,
                backlog: cause == Cause::Backlog,
                ..PassOptions::default()
            };
            let pass = kickoff.run(&cause, &notes, call.input, options)?;
            tracing::info!(job = job.name, run = %pass, "starting, as was posted");
        }
        Step::Ask { cause, notes } => kickoff.ask(&cause, &notes)?,
        Step::Dismiss(_) | Step::Rest { .. } => {
            tracing::info!(job = job.name, "a call was posted, and no note is due")
        }
    }
    agenda.look_again = true;
    finish(round.runner, key).map(|()| true)
}

/// Fetches the pages behind shared links. It comes before a round, which must not wait for the web.
pub(super) async fn clip_links(runner: &Runner) -> Result<(), RunError> {
    if !clips(runner) {
        return Ok(());
    }
    let policy = runner.policy_at(Level::ReadOnly);
    let mut fetches = Vec::new();
    for mut arrival in runner.mailbox.waiting().0 {
        if let Parcel::Capture(capture) = &arrival.parcel
            && let Some(link) = unclipped_link(runner, capture)
            && fetches.len() < CLIPS_AT_ONCE
            && !taken::has(&runner.store, arrival.key)?
        {
            let policy = &policy;
            fetches.push(async move {
                let page = runner.outside.web.clip(link, policy).await;
                let page =
                    page.and_then(|page| serde_json::from_value(page).map_err(|it| it.to_string()));
                if let Parcel::Capture(capture) = &mut arrival.parcel {
                    capture.clipping = Some(page);
                }
                runner.mailbox.save(&arrival)
            });
        }
    }
    Ok(join_all(fetches)
        .await
        .into_iter()
        .collect::<Result<(), _>>()?)
}

fn clips(runner: &Runner) -> bool {
    (runner.config.sources.capture.as_ref()).is_some_and(|capture| capture.clip)
}

fn unclipped_link(runner: &Runner, capture: &Capture) -> Option<Url> {
    (clips(runner) && capture.clipping.is_none()).then(|| capture.link())?
}

fn handle(runner: &Runner, arrival: &mut Arrival, jobs: &Jobs) -> Result<Handling, RunError> {
    let id = arrival.key.to_string();
    match &arrival.parcel {
        Parcel::Press(button) => phone::press(runner, &id, button, jobs).map(|()| Handling::Taken),
        Parcel::Item(folder, item) => {
            let note = ArrivingNote::of_item(item, arrival.at, &runner.config.timezone);
            write(runner, arrival, folder, &note)
        }
        Parcel::Job(call) => Ok(match jobs.find(&call.job) {
            Ok(job) if job.enabled => Handling::Queued(job.id, call.clone()),
            _ => Handling::Held(format!(
                "the job {} is switched off, broken or gone",
                call.job
            )),
        }),
        Parcel::Reply(to, capture) => {
            let to = match to {
                ReplyTo::Code(code) => Addressee::Code(code),
                ReplyTo::Message { recipient, number } => Addressee::Message(*recipient, *number),
            };
            if phone::reply(runner, &id, to, &capture.text, jobs)? {
                return Ok(Handling::Taken);
            }
            // Stored, so that its sender is not told again while it is held up.
            arrival.parcel = Parcel::Capture(capture.clone());
            runner.mailbox.save(arrival)?;
            handle(runner, arrival, jobs)
        }
        Parcel::Capture(capture) if unclipped_link(runner, capture).is_some() => {
            Ok(Handling::Later)
        }
        Parcel::Capture(capture) => write_capture(runner, arrival, capture),
    }
}

fn write_capture(
    runner: &Runner,
    arrival: &Arrival,
    capture: &Capture,
) -> Result<Handling, RunError> {
    let Some(settings) = &runner.config.sources.capture else {
        return Ok(Handling::Held(
            "the config names no `capture` folder".to_owned(),
        ));
    };
    let mut note = ArrivingNote::of_capture(capture, &runner.config.timezone);
    // Its own frontmatter ends up below ours, where a `private: true` would protect nothing.
    if let Ok(path) = settings.folder.join(&note.name) {
        for text in [&capture.text, &capture.album] {
            note.adopt(runner.config.recognition.marks_in(&path, text));
        }
    }
    write(runner, arrival, &settings.folder, &note)
}

fn write(
    runner: &Runner,
    arrival: &Arrival,
    folder: &VaultPath,
    note: &ArrivingNote,
) -> Result<Handling, RunError> {
    let own_folder = &runner.config.folder;
    let prepare = || -> Result<_, Box<dyn std::error::Error>> {
        let note_path = folder.join(&note.name)?;
        let mut attachment = None;
        if let Some(name) = &note.attachment_name {
            let path = match runner.vault.settings().attachment_folder(Some(&note_path)) {
                // The setting lies in the vault, which holds no authority over the runner's folder.
                Some(usual) if usual.is_within(own_folder) => folder.join(name)?,
                Some(usual) => usual.join(name)?,
                None => VaultPath::parse(name)?,
            };
            attachment = Some((path, runner.mailbox.file_of(arrival)?));
        }
        Ok((note_path, attachment))
    };
    let (path, attachment) = match prepare() {
        Ok(prepared) => prepared,
        Err(cause) => return Ok(Handling::Held(cause.to_string())),
    };
    let key = format!("arrival {}", arrival.key);
    let attachment = attachment.as_ref().map(|(path, bytes)| (path, &bytes[..]));
    match (runner.journal).deposit(&key, own_folder, &path, attachment, |file| note.text(file)) {
        Ok(()) => Ok(Handling::Taken),
        Err(error)
            if error.is_refusal()
                || matches!(error, JournalError::Busy(_) | JournalError::Draft(_)) =>
        {
            Ok(Handling::Held(error.to_string()))
        }
        Err(error) => Err(error.into()),
    }
}

fn finish(runner: &Runner, key: Hash) -> Result<(), RunError> {
    let now = runner.vault.now();
    (runner.store).write_durably(|db| taken::add(db, key, now))?;
    runner.mailbox.remove(key);
    Ok(())
}

fn hold(runner: &Runner, arrival: Arrival, held: Option<String>) -> Result<(), RunError> {
    if arrival.held != held {
        runner.mailbox.save(&Arrival { held, ..arrival })?;
    }
    Ok(())
}
