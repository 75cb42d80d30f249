//! A button or a reply ends in the same ruling as a tick in the approval note, so the first of them counts.
//!
//! Each may be acted on again after a crash. Its reaction is recorded before its ruling, which
//! then finds nothing left to decide.

use super::wording::of_calls;
use crate::jobs::Jobs;
use crate::markdown;
use crate::passes::{ChangeRecord, Grant, PassId, Proposal, Question, Reaction, Stage};
use crate::reports::{Button, CODE_LENGTH, Keypad, Verb};
use crate::run::own_notes::text_of;
use crate::run::{Ruling, RunError, Runner, decide, undo};
use crate::vault::Hash;

/// A longer call would be cut short in the notification, and so be approved unseen.
const LONGEST_CALL: usize = 3_000;

/// How a reply names its proposal.
pub(crate) enum Addressee<'a> {
    Code(&'a str),
    /// By a recipient, and the number of a message in its chat.
    Message(Hash, i64),
}

pub(super) fn keypad_for(runner: &Runner, proposal: &Proposal) -> Result<Keypad, RunError> {
    if !runner.notifier.takes_replies() || proposal.pass.is_none() {
        return Ok(Keypad::default());
    }
    let token = (runner.pushes).token_for(&Grant::Decide(proposal.id.clone()))?;
    let approve = (!needs_reading(runner, proposal)?).then_some(Verb::Approve);
    let button = |verb| Button {
        verb,
        token: token.clone(),
    };
    Ok(Keypad {
        buttons: approve
            .into_iter()
            .chain([Verb::Reject])
            .map(button)
            .collect(),
        code: can_be_revised(proposal).then(|| token[..CODE_LENGTH].to_owned()),
    })
}

pub(super) fn undo_keypad(runner: &Runner, pass: &PassId) -> Result<Keypad, RunError> {
    let mut keypad = Keypad::default();
    if runner.notifier.takes_replies() && !runner.changes.at(pass, Stage::Applied)?.is_empty() {
        keypad.buttons.push(Button {
            verb: Verb::Undo,
            token: runner.pushes.token_for(&Grant::Undo(pass.clone()))?,
        });
    }
    Ok(keypad)
}

/// `id` tells this press from any other. A token that is used up or made up gets no reaction.
pub(crate) fn press(
    runner: &Runner,
    id: &str,
    button: &Button,
    jobs: &Jobs,
) -> Result<(), RunError> {
    let exchange = PhoneExchange { runner, id, jobs };
    let is_spent = match (runner.pushes.grant_of(&button.token)?, button.verb) {
        (Some(Grant::Undo(pass)), Verb::Undo) => exchange.undo(&pass).map(|()| true)?,
        (Some(Grant::Decide(proposal)), Verb::Approve | Verb::Reject) => {
            match runner.proposals.find(&proposal)? {
                None => exchange.too_late().map(|()| true)?,
                Some(proposal) if button.verb == Verb::Approve => exchange.approve(&proposal)?,
                Some(proposal) => exchange.rule(&proposal, Ruling::Reject, "rejected.")?,
            }
        }
        _ => false,
    };
    if is_spent {
        runner.pushes.use_up(&button.token)?;
    }
    Ok(())
}

/// False if it names no approval that waits, and so is a message like any other.
pub(crate) fn reply(
    runner: &Runner,
    id: &str,
    to: Addressee,
    comment: &str,
    jobs: &Jobs,
) -> Result<bool, RunError> {
    let exchange = PhoneExchange { runner, id, jobs };
    let named = match to {
        Addressee::Code(code) => runner.pushes.proposal_of(code)?,
        Addressee::Message(recipient, number) => {
            (runner.notifier).approval_in(&runner.store, recipient, number)?
        }
    };
    if named.is_none() && matches!(to, Addressee::Message(..)) {
        return Ok(exchange.sentence()?.is_some());
    }
    let proposal = named.map(|id| runner.proposals.find(&id)).transpose()?;
    match proposal.flatten() {
        None => {
            exchange.too_late()?;
            // Any other reaction is from before a crash, when the comment was used.
            let was_used = exchange.sentence()?.is_some_and(|it| it != TOO_LATE);
            return Ok(was_used || runner.config.sources.capture.is_none());
        }
        Some(proposal) if can_be_revised(&proposal) => {
            let ruling = Ruling::Revise {
                comment: comment.trim().to_owned(),
                skipped: Vec::new(),
                remember: false,
            };
            exchange.rule(&proposal, ruling, "it is being revised.")?;
        }
        Some(proposal) => exchange.tell_of(&proposal, "this cannot be revised.")?,
    }
    Ok(true)
}

/// One press or reply.
struct PhoneExchange<'a> {
    runner: &'a Runner,
    id: &'a str,
    jobs: &'a Jobs,
}

impl PhoneExchange<'_> {
    fn approve(&self, proposal: &Proposal) -> Result<bool, RunError> {
        let refusal = if needs_reading(self.runner, proposal)? {
            "this needs reading, so it can be approved only in its note."
        } else if has_ticks(self.runner, proposal)? {
            "you have ticked a box in its note, so finish there."
        } else {
            let ruling = Ruling::Approve {
                skipped: Vec::new(),
                instead: Vec::new(),
            };
            return self.rule(proposal, ruling, "approved.");
        };
        self.tell_of(proposal, refusal).map(|()| false)
    }

    /// Says whether the proposal is decided now.
    fn rule(&self, proposal: &Proposal, ruling: Ruling, words: &str) -> Result<bool, RunError> {
        let applies = matches!(ruling, Ruling::Approve { .. }) && proposal.asking_run().is_none();
        let sentence = format!("{}: {words}", proposal.job);
        self.runner.pushes.owe_reaction(&Reaction {
            approved: applies.then(|| proposal.id.clone()),
            ..self.reaction(proposal.pass.as_ref(), sentence)
        })?;
        match decide(self.runner, &proposal.id, ruling, self.jobs) {
            Ok(_) => Ok(true),
            Err(RunError::NoSuchProposal(_)) => self.tell(None, TOO_LATE.into()).map(|()| true),
            Err(RunError::Refused(_)) => self
                .tell_of(proposal, "the job has an error. Correct it, and try again.")
                .map(|()| false),
            Err(error) => Err(error),
        }
    }

    fn undo(&self, pass: &PassId) -> Result<(), RunError> {
        let words = match undo(self.runner, pass.as_str(), None) {
            Ok(tried) if tried.iter().any(ChangeRecord::resisted_undo) => {
                "not all could be undone. The run note says why."
            }
            Ok(_) => "undone.",
            Err(RunError::Refused(_) | RunError::NoSuchRun(_)) => "nothing is left to undo.",
            Err(error) => return Err(error),
        };
        let job = self.runner.passes.if_kept(pass)?.map(|pass| pass.job);
        let job = job.as_deref().unwrap_or("That run");
        self.tell(Some(pass), format!("{job}: {words}"))
    }

    fn too_late(&self) -> Result<(), RunError> {
        match self.sentence()? {
            Some(_) => Ok(()),
            None => self.tell(None, TOO_LATE.into()),
        }
    }

    /// Of the reaction that it has already.
    fn sentence(&self) -> Result<Option<String>, RunError> {
        let mut owed = self.runner.pushes.owed_reactions()?.into_iter();
        Ok(owed.find(|it| it.id == self.id).map(|it| it.sentence))
    }

    fn tell_of(&self, proposal: &Proposal, words: &str) -> Result<(), RunError> {
        self.tell(proposal.pass.as_ref(), format!("{}: {words}", proposal.job))
    }

    fn tell(&self, pass: Option<&PassId>, sentence: String) -> Result<(), RunError> {
        Ok((self.runner.pushes).owe_reaction(&self.reaction(pass, sentence))?)
    }

    fn reaction(&self, pass: Option<&PassId>, sentence: String) -> Reaction {
        Reaction {
            id: self.id.to_owned(),
            pass: pass.cloned(),
            sentence,
            approved: None,
            since: self.runner.vault.now(),
        }
    }
}

const TOO_LATE: &str = "No such approval is waiting, so nothing was done.";

fn can_be_revised(proposal: &Proposal) -> bool {
    matches!(proposal.question, Question::Changes { .. }) && proposal.job_id.is_some()
}

fn needs_reading(runner: &Runner, proposal: &Proposal) -> Result<bool, RunError> {
    Ok(match &proposal.question {
        Question::Changes { .. } => {
            let records = runner.changes.in_proposal(&proposal.id)?;
            let mut changes = records.iter().filter_map(ChangeRecord::change);
            changes.any(|change| change.verdict.reason.is_warning())
        }
        Question::Call { calls, .. } => of_calls(calls).len() > LONGEST_CALL,
        Question::Backlog { .. } => true,
    })
}

/// A button approves all, and must not overrule a Skip.
fn has_ticks(runner: &Runner, proposal: &Proposal) -> Result<bool, RunError> {
    let ticks = |text: &str| {
        let boxes = markdown::parse(text).tasks;
        boxes.iter().filter(|task| task.status != ' ').count()
    };
    let Some((note, written)) = proposal.note.as_ref().zip(proposal.text.as_ref()) else {
        return Ok(false);
    };
    // One that cannot be read is asked again.
    Ok(text_of(runner, note).map_or(true, |text| ticks(&text) > ticks(written)))
}
