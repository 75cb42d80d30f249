//! Looks through the runner's notes for what the owner has ticked.

use std::time::Duration;

use jiff::Timestamp;

use super::decide::act_on;
use super::{Ruling, notes, sync_notes};
use crate::catalog::{Entry, Label, NoteId};
use crate::jobs::Jobs;
use crate::passes::{ChangeRecord, Proposal, ProposalState};
use crate::reports::{APPROVAL_ID, Ticks, read_decision};
use crate::run::outcome::{self, Outcomes};
use crate::run::presence::{Permit, Presence};
use crate::run::{RunError, Runner};
use crate::vault::{Stat, VaultPath, earliest, settles_at};

/// How long a note must lie still before its ticks count, unless `settle` is shorter.
const STILL: Duration = Duration::from_secs(5);

enum NoteReading {
    Undecided { until: Option<Timestamp> },
    Decided(Ruling),
}

/// Acts on approval ticks, `run_undo`, notes that answers wait for, and whatever a crash left
/// half done. Needs a fresh catalogue. Returns when to look again even if nothing changes.
/// Writes nothing if there is nothing to do.
pub(crate) fn read_ticks(runner: &Runner, jobs: &Jobs) -> Result<Option<Timestamp>, RunError> {
    let runner = &Outcomes::lock(runner)?;
    outcome::follow_run_notes(runner)?;
    sync_notes(runner)?;
    for proposal in runner.proposals.in_state(ProposalState::Deleted)? {
        if locate(runner, &proposal)?.is_some() {
            runner.proposals.reopen(&proposal)?;
        }
    }
    let mut again = None;
    for proposal in runner.proposals.in_state(ProposalState::Pending)? {
        match (
            read_proposal(runner, &proposal)?,
            job_unknown(runner, &proposal, jobs)?,
        ) {
            // The tick stays where it is, and counts once the job is mended or back.
            (NoteReading::Undecided { until }, _) | (_, Some(until)) => {
                again = earliest(again, until)
            }
            (NoteReading::Decided(ruling), None) => act_on(runner, &proposal, ruling, jobs)?,
        }
    }
    notes::remove_resurrected_notes(runner)?;
    again = earliest(again, outcome::read_undo_ticks(runner)?);
    for pass in runner.passes.undelivered()? {
        again = earliest(
            again,
            outcome::deliver_waiting(runner, &pass, &Permit::of(runner, &pass, jobs)?)?,
        );
    }
    for pass in runner.passes.in_motion()? {
        again = earliest(
            again,
            outcome::advance(runner, &pass.id, &Permit::of(runner, &pass, jobs)?)?,
        );
    }
    Ok(again)
}

/// When the ticks in a note will count, if it has yet to lie still.
pub(in crate::run) fn tick_counts_at(runner: &Runner, note: &Stat) -> Option<Timestamp> {
    settles_at(
        note.changed.time(),
        STILL.min(runner.config.settle),
        runner.vault.now(),
    )
}

/// If its job has an error or is away, with when to look again.
fn job_unknown(
    runner: &Runner,
    proposal: &Proposal,
    jobs: &Jobs,
) -> Result<Option<Option<Timestamp>>, RunError> {
    let Some(job) = proposal.job_id else {
        return Ok(None);
    };
    if jobs.broken.iter().any(|broken| broken.id == job) {
        return Ok(Some(None));
    }
    Ok(Presence::of(runner, job)?.away_until().map(Some))
}

fn read_proposal(runner: &Outcomes, proposal: &Proposal) -> Result<NoteReading, RunError> {
    let Some((note, stat)) = locate(runner, proposal)? else {
        return once_long_missing(runner, proposal, Ruling::Discard);
    };
    let current = match runner.vault.read(&note) {
        Ok(current) => current.unwrap_or_default(),
        Err(error) => return Ok(NoteReading::Decided(Ruling::AskAgain(error.to_string()))),
    };
    if current.trim_ascii().is_empty() {
        return once_long_missing(
            runner,
            proposal,
            Ruling::AskAgain("The note that asked this was emptied.".to_owned()),
        );
    }
    if proposal.missing_since.is_some() || proposal.note.as_ref() != Some(&note) {
        runner.proposals.note_found(&proposal.id, &note)?;
    }
    let written = proposal.text.as_deref().unwrap_or_default();
    if current != written.as_bytes() {
        if let until @ Some(_) = tick_counts_at(runner, &stat) {
            return Ok(NoteReading::Undecided { until });
        }
        let current = String::from_utf8_lossy(&current);
        let ticks = read_decision(written, &current, &*runner.catalog.snapshot());
        // A comment is typed after its box is ticked, with pauses for thought.
        let typing = match &ticks {
            Ticks::Revise { comment, .. } if comment.is_empty() => {
                Presence::absent_since(runner, stat.changed.time()).away_until()
            }
            Ticks::Revise { .. }
            | Ticks::Instead {
                may_go_on: true, ..
            } => runner.settles(&stat),
            _ => None,
        };
        if typing.is_some() {
            return Ok(NoteReading::Undecided { until: typing });
        }
        if let Some(ruling) = ruling(ticks) {
            return Ok(NoteReading::Decided(ruling));
        }
    }
    let mut until = None;
    for target in targets(runner, proposal)? {
        match target.map_or(Ok(Presence::Here), |note| Presence::of(runner, note))? {
            Presence::Here => return Ok(NoteReading::Undecided { until: None }),
            absent => until = until.max(absent.away_until()),
        }
    }
    Ok(until.map_or(NoteReading::Decided(Ruling::Expire), |_| {
        NoteReading::Undecided { until }
    }))
}

/// The proposal's note, even if the owner has renamed or moved it.
fn locate(runner: &Runner, proposal: &Proposal) -> Result<Option<(VaultPath, Stat)>, RunError> {
    let Some(note) = &proposal.note else {
        return Ok(None);
    };
    if let Some(stat) = runner.vault.stat(note)? {
        return Ok(Some((note.clone(), stat)));
    }
    let snapshot = runner.catalog.snapshot();
    let is_run_note = |entry: &Entry| {
        entry
            .path
            .folder()
            .starts_with(&format!("{}/Runs/", runner.config.folder))
    };
    let names_it = |entry: &Entry| {
        entry.label == Some(Label::Report)
            && !is_run_note(entry)
            && (snapshot.meta(entry).properties.get(APPROVAL_ID))
                .is_some_and(|id| *id == proposal.id)
    };
    let renamed = (snapshot.entries().special())
        .find(|entry| entry.former_paths().contains(note) || names_it(entry));
    Ok(renamed.map(|entry| (entry.path.clone(), entry.stat)))
}

/// Editors and sync tools remove or empty a file for a while as they replace it.
fn once_long_missing(
    runner: &Runner,
    proposal: &Proposal,
    ruling: Ruling,
) -> Result<NoteReading, RunError> {
    let since = proposal.missing_since.unwrap_or(runner.vault.now());
    let Presence::Away(until) = Presence::absent_since(runner, since) else {
        return Ok(NoteReading::Decided(ruling));
    };
    if proposal.missing_since.is_none() {
        runner.proposals.note_missing(&proposal.id, since)?;
    }
    Ok(NoteReading::Undecided { until: Some(until) })
}

/// The notes that it is about. `None` stands for what is no existing note, such as a new one.
fn targets(runner: &Runner, proposal: &Proposal) -> Result<Vec<Option<NoteId>>, RunError> {
    Ok(match (&proposal.pass, proposal.asking_run()) {
        (None, _) => vec![proposal.job_id],
        (Some(pass), Some(run)) => vec![
            runner
                .runs
                .get(pass, run)?
                .work
                .subject
                .single()
                .map(|note| note.id),
        ],
        (Some(_), None) => {
            let note_of = |record: &ChangeRecord| record.change()?.note();
            // One that is there is enough, and spares each round the reading of thousands.
            let first = runner.changes.first_in_proposal(&proposal.id)?;
            match first.as_ref().map(note_of) {
                Some(note)
                    if note.is_none_or(|id| runner.catalog.snapshot().by_id(id).is_some()) =>
                {
                    vec![note]
                }
                _ => (runner
                    .changes
                    .in_proposal(&proposal.id)?
                    .iter()
                    .map(note_of))
                .collect(),
            }
        }
    })
}

fn ruling(ticks: Ticks) -> Option<Ruling> {
    Some(match ticks {
        Ticks::Undecided => return None,
        Ticks::Approve { skipped } => Ruling::Approve {
            skipped,
            instead: Vec::new(),
        },
        Ticks::Instead { taken, skipped, .. } => Ruling::Approve {
            skipped,
            instead: taken,
        },
        Ticks::Reject => Ruling::Reject,
        Ticks::Revise { comment, .. } if comment.is_empty() => Ruling::AskAgain(
            "Revise was ticked without a comment. Write what should be different after it.".into(),
        ),
        Ticks::Revise {
            comment,
            skipped,
            remember,
        } => Ruling::Revise {
            comment,
            skipped,
            remember,
        },
        Ticks::Choice(choice) => Ruling::Backlog(choice),
        Ticks::Invalid(why) => Ruling::AskAgain(why),
    })
}
