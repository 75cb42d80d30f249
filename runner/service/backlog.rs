//! The question that stands between a job and more notes than `backlog`: its price, and its answer.

use crate::due::tables::{self, Listed};
use crate::due::{Candidate, JobState, Mark};
use crate::gateway::Money;
use crate::jobs::{Job, Jobs};
use crate::reports::BacklogChoice;
use crate::run::{Ruling, RunError, Runner, ask_backlog, decide, models};

const TRIAL: usize = 3;

/// What a run is taken to need until the job has runs to go by.
const USUAL_TURNS: u64 = 3;
const INSTRUCTION_BYTES: u64 = 6000;
const REPLY_TOKENS: u64 = 300;

pub(super) fn ask(runner: &Runner, job: &Job, notes: &[&Candidate]) -> Result<(), RunError> {
    let paths: Vec<_> = notes.iter().map(|note| note.entry.path.clone()).collect();
    ask_backlog(runner, job, &paths, estimate(runner, job, notes)?)
}

/// Whether a question waits for the owner. One that has no note left is withdrawn.
pub(super) fn is_asking(
    runner: &Runner,
    job: &Job,
    jobs: &Jobs,
    notes: &[Candidate],
) -> Result<bool, RunError> {
    let Some(question) = runner.proposals.about_backlog(job.id)? else {
        return Ok(false);
    };
    let has_notes = notes.iter().any(|note| note.mark == Some(Mark::Asked));
    if !has_notes {
        decide(runner, &question.id, Ruling::Expire, jobs)?;
    }
    Ok(has_notes)
}

/// Releases or sets aside the notes that were asked about, if the owner has answered.
pub(super) fn take_answer(
    runner: &Runner,
    job: &Job,
    state: &mut JobState,
    notes: &mut [Candidate],
) -> Result<(), RunError> {
    let Some(choice) = runner.proposals.backlog_choice(job.id)? else {
        return Ok(());
    };
    let mut asked: Vec<_> = notes
        .iter_mut()
        .filter(|note| note.mark == Some(Mark::Asked))
        .collect();
    match choice {
        BacklogChoice::TryThree => asked.truncate(TRIAL),
        BacklogChoice::All => state.agreed = asked.len(),
        BacklogChoice::OnlyNew => {}
    }
    Ok(runner.store.write(|db| {
        for note in asked {
            if choice == BacklogChoice::OnlyNew {
                (note.mark, note.set_aside) = (None, Some(note.entry.owner_hash));
                tables::set_aside(db, job.id, note.entry.id, note.entry.owner_hash)?;
            } else {
                note.mark = Some(Mark::Released);
                tables::list(db, job.id, note.entry.id, Listed::new(note.seen, note.mark))?;
            }
        }
        tables::save_state(db, job.id, state)?;
        runner.proposals.clear_backlog_choice(db, job.id)
    })?)
}

/// By what the job's last runs cost, or else by the size of the notes. `None` without a model.
fn estimate(runner: &Runner, job: &Job, notes: &[&Candidate]) -> Result<Option<Money>, RunError> {
    let Some([model, ..]) = models(job, &runner.config) else {
        return Ok(None);
    };
    if let Some(pass) = runner
        .passes
        .last_good(job.id)?
        .filter(|pass| !pass.cost.is_zero())
    {
        let runs = runner.runs.of(&pass.id)?.len() as u64;
        if runs > 0 {
            return Ok(Some(pass.cost.scaled(notes.len() as u64, runs)));
        }
    }
    let page = runner.config.effort.profile(job.effort).page as u64;
    let bytes: u64 = notes
        .iter()
        .map(|note| note.entry.stat.size.min(page))
        .sum();
    let input = INSTRUCTION_BYTES + job.body.len() as u64 + bytes / notes.len().max(1) as u64;
    let turns = if job.fill.is_some() || job.tools.as_ref().is_some_and(Vec::is_empty) {
        1
    } else {
        USUAL_TURNS
    };
    let one_run = runner
        .gateway
        .estimate(model, input * turns, REPLY_TOKENS * turns)
        .cost;
    let cap = job.budget.unwrap_or(runner.gateway.budget().run);
    Ok(Some(one_run.min(cap).scaled(notes.len() as u64, 1)))
}
