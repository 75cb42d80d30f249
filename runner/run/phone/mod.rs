//! What passes tell the owner's phone, and what the owner answers from there.
//!
//! A push is put into words only as it is sent, so it is judged by what is private at that moment.

mod answering;
mod wording;

use std::time::Duration;

pub(crate) use answering::{Addressee, press, reply};

use super::{RunError, Runner};
use crate::passes::{PassRecord, Reaction, Stage};
use crate::reports::{Alert, AlertEvent, Keypad};
use crate::vault::later;
use wording::PushWording;

/// A push that could not go out for this long is no news any more. Its run note has it all.
const SHELF_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// The account's alerts, and the pushes that are owed, each with all that it may say.
pub(crate) fn compose(runner: &Runner, mut alerts: Vec<Alert>) -> Result<Vec<Alert>, RunError> {
    for id in runner.pushes.owed_answers()? {
        match runner.passes.if_kept(&id)? {
            Some(PassRecord { finished: None, .. }) => {}
            Some(pass) if !is_stale(runner, pass.finished.unwrap_or(pass.started)) => {
                let event = AlertEvent::Answer {
                    job: pass.job.clone(),
                    run: id.to_string(),
                    content: None,
                    keypad: Keypad::default(),
                };
                alerts.push(about(runner, Some(&pass), event)?);
            }
            _ => runner.pushes.settle(id.as_str())?,
        }
    }
    for reaction in runner.pushes.owed_reactions()? {
        match is_stale(runner, reaction.since) {
            true => runner.pushes.settle(&reaction.id)?,
            false => alerts.extend(react(runner, reaction)?),
        }
    }
    let mut wording = PushWording::new(runner);
    for alert in &mut alerts {
        let can_say_more = matches!(
            alert.event,
            AlertEvent::Approval { .. } | AlertEvent::Answer { .. }
        );
        if can_say_more && runner.notifier.is_owed(&runner.store, alert)? {
            complete(runner, &mut wording, &mut alert.event)?;
        }
    }
    Ok(alerts)
}

/// Lets go of the pushes that every recipient has had.
pub(crate) fn settle(runner: &Runner, alerts: &[Alert]) -> Result<(), RunError> {
    for alert in alerts {
        if let AlertEvent::Answer { run: id, .. } | AlertEvent::Reaction { id, .. } = &alert.event
            && !runner.notifier.is_owed(&runner.store, alert)?
        {
            runner.pushes.settle(id)?;
        }
    }
    Ok(())
}

fn complete(
    runner: &Runner,
    wording: &mut PushWording,
    event: &mut AlertEvent,
) -> Result<(), RunError> {
    match event {
        AlertEvent::Approval {
            id,
            content,
            keypad,
            ..
        } => {
            if let Some(proposal) = runner.proposals.find(id)? {
                *content = wording.of_proposal(&proposal)?;
                *keypad = answering::keypad_for(runner, &proposal)?;
            }
        }
        AlertEvent::Answer {
            run,
            content,
            keypad,
            ..
        } => {
            if let Some(pass) = runner.passes.find(run)? {
                *content = wording.of_answer(&pass)?;
                *keypad = answering::undo_keypad(runner, &pass.id)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// `None` while the changes that it tells of wait for their notes to lie still.
fn react(runner: &Runner, reaction: Reaction) -> Result<Option<Alert>, RunError> {
    let Reaction {
        id,
        pass,
        mut sentence,
        approved,
        ..
    } = reaction;
    let mut keypad = Keypad::default();
    if let Some((proposal, pass)) = approved.zip(pass.as_ref()) {
        let records = runner.changes.in_proposal(&proposal)?;
        if records.iter().any(|record| record.stage().is_ready()) {
            return Ok(None);
        }
        let applied = records.iter().filter(|it| it.stage() == Stage::Applied);
        sentence += &match (applied.count(), records.len()) {
            (1, 1) => " The change is applied.".to_owned(),
            (applied, all) if applied == all && all > 0 => {
                format!(" All {all} changes are applied.")
            }
            (0, _) => " Nothing could be applied. The run note says why.".to_owned(),
            (applied, _) => {
                format!(" Not all could be applied, only {applied}. The run note says why.")
            }
        };
        keypad = answering::undo_keypad(runner, pass)?;
    }
    let pass = pass.map(|id| runner.passes.if_kept(&id)).transpose()?;
    let event = AlertEvent::Reaction {
        id,
        sentence,
        keypad,
    };
    about(runner, pass.flatten().as_ref(), event).map(Some)
}

fn is_stale(runner: &Runner, since: jiff::Timestamp) -> bool {
    later(since, SHELF_LIFE) < runner.vault.now()
}

/// It links to the run note, unless the owner has moved that to a place with a name of theirs.
fn about(runner: &Runner, pass: Option<&PassRecord>, event: AlertEvent) -> Result<Alert, RunError> {
    let note = pass.and_then(|pass| pass.note.clone());
    let note = match note.filter(|note| note.is_within(&runner.config.folder)) {
        Some(note) => note,
        None => runner.reports.status_path()?,
    };
    Ok(Alert { event, note })
}
