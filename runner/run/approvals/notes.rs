//! Makes `Approvals/` hold one note for each pending proposal, and no other of ours.

use super::propose::proposed_changes;
use crate::passes::{Proposal, ProposalState, Question};
use crate::reports::{self, ApprovalNote, BacklogCard, CallCard, Written};
use crate::run::outcome::Outcomes;
use crate::run::own_notes::{remove_own_note, trash_own_note};
use crate::run::{RunError, Runner};
use crate::tools::HeldCall;

pub(in crate::run) fn sync_notes(runner: &Outcomes) -> Result<(), RunError> {
    for state in [ProposalState::Decided, ProposalState::Spoilt] {
        for proposal in runner.proposals.in_state(state)? {
            if let Some(note) = &proposal.note {
                let written = proposal.text.as_deref().unwrap_or_default();
                let stamps = runner.catalog.snapshot().stamps().clone();
                let has_owners_words = runner.vault.read(note).map_or(true, |current| {
                    let current = String::from_utf8_lossy(current.as_deref().unwrap_or_default());
                    reports::has_added_words(written, &current, &stamps)
                });
                match has_owners_words {
                    true => drop(trash_own_note(runner, note)?),
                    false => remove_own_note(runner, note)?,
                }
            }
            runner.proposals.note_removed(&proposal.id)?;
        }
    }
    for proposal in runner.proposals.in_state(ProposalState::New)? {
        let note = match proposal.note.clone().zip(proposal.text.clone()) {
            Some((path, text)) => Written { path, text },
            None => {
                let note = runner
                    .reports
                    .render_approval(&approval_note(runner, &proposal)?)?;
                runner.proposals.keep_note(&proposal.id, &note)?;
                note
            }
        };
        // After a crash it may be there already, and even ticked.
        if runner.vault.stat(&note.path)?.is_none() {
            runner.vault.write_own(&note.path, &note.text)?;
            tracing::info!(job = proposal.job, note = %note.path, "waiting for approval");
        }
        runner.proposals.note_written(&proposal.id)?;
    }
    Ok(())
}

/// Sync can bring back a note that was decided long ago. It decides nothing, so it goes.
pub(super) fn remove_resurrected_notes(runner: &Outcomes) -> Result<(), RunError> {
    let folder = format!("{}/Approvals", runner.config.folder);
    let snapshot = runner.catalog.snapshot();
    for entry in snapshot
        .entries()
        .starting_with(format!("{folder}/"))
        .filter(|entry| entry.path.folder() == folder)
    {
        if runner.proposals.was_closed(&entry.path)? && runner.vault.stat(&entry.path)?.is_some() {
            trash_own_note(runner, &entry.path)?;
        }
    }
    Ok(())
}

fn approval_note(runner: &Runner, proposal: &Proposal) -> Result<ApprovalNote, RunError> {
    let (intro, cards) = match proposal.question.clone() {
        Question::Changes { .. } => {
            let records = runner.changes.in_proposal(&proposal.id)?;
            let pass = (proposal.pass.as_ref())
                .ok_or_else(|| RunError::NoSuchProposal(proposal.id.clone()))?;
            let (intro, changes) =
                proposed_changes(runner, pass, &records, |index| proposal.defers(index))?;
            (intro, reports::Cards::Changes(changes))
        }
        Question::Call { calls, .. } => (String::new(), reports::Cards::Call(call_card(&calls))),
        Question::Backlog {
            notes,
            estimate,
            examples,
        } => (
            String::new(),
            reports::Cards::Backlog(BacklogCard {
                notes,
                estimate,
                examples,
            }),
        ),
    };
    Ok(ApprovalNote {
        id: proposal.id.clone(),
        job: proposal.job.clone(),
        created: proposal.created,
        intro,
        notice: proposal.notice.clone(),
        proposal: cards,
    })
}

fn call_card(calls: &[HeldCall]) -> CallCard {
    let distinct = |part: fn(&HeldCall) -> String| {
        let mut parts: Vec<String> = calls.iter().map(part).collect();
        parts.sort();
        parts.dedup();
        parts.join(", ")
    };
    let show = |call: &HeldCall| match calls {
        [_] => call.shown_arguments(),
        _ => format!("{} {}", call.tool, call.shown_arguments()),
    };
    CallCard {
        tool: distinct(|call| call.tool.clone()),
        arguments: calls.iter().map(show).collect::<Vec<_>>().join("\n"),
        rule: (!calls.iter().any(|call| call.is_always_asked))
            .then(|| distinct(|call| call.target.to_string())),
    }
}
