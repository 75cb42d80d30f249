//! One change that a pass drafted, and the stages by which it reaches the vault or is dropped.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::changes::{Change, EntryId, Plan};
use crate::policy::Verdict;
use crate::reports::{ChangeCard, ChangeState};
use crate::vault::Hash;

/// How far a change has come on its way to the vault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stage {
    /// Policy lets it through, and the journal has yet to take it.
    Allowed,
    /// The owner lets it through, and the journal has yet to take it.
    Approved,
    Queued,
    Applied,
    /// The owner has asked for its undo, and the journal has yet to answer.
    Undoing,
    Undone,
    Skipped,
    Rejected,
    /// By a revision, or by a newer answer for the same `output`.
    Replaced,
    /// It still waited when its run was undone.
    Withdrawn,
    /// Its note was deleted while it waited.
    Expired,
    Conflict,
    Previewed,
}

impl Stage {
    pub(crate) fn is_open(self) -> bool {
        self.is_ready() || self == Self::Queued
    }

    pub(crate) fn is_ready(self) -> bool {
        matches!(self, Self::Allowed | Self::Approved)
    }

    pub(super) fn leads_to(self, next: Self) -> bool {
        use Stage::*;
        self == next
            || matches!(
                (self, next),
                (
                    Queued,
                    Approved | Skipped | Rejected | Replaced | Expired | Withdrawn | Conflict
                ) | (Allowed | Approved, Applied | Queued | Withdrawn | Conflict)
                    | (Rejected, Queued)
                    | (Applied, Undoing)
                    | (Undoing, Undone | Applied)
            )
    }
}

impl From<Stage> for ChangeState {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Allowed | Stage::Approved | Stage::Queued => Self::Waiting,
            Stage::Applied | Stage::Undoing => Self::Applied,
            Stage::Undone => Self::Undone,
            Stage::Skipped => Self::Skipped,
            Stage::Rejected => Self::Rejected,
            Stage::Replaced => Self::Replaced,
            Stage::Withdrawn => Self::Withdrawn,
            Stage::Conflict | Stage::Expired => Self::Conflict,
            Stage::Previewed => Self::Previewed,
        }
    }
}

/// The transitions change only this copy, until [`Changes::save`](super::Changes::save).
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ChangeRecord {
    #[serde(skip)]
    pub(super) id: i64,
    #[serde(skip)]
    pub run: usize,
    pub(super) stage: Stage,
    #[serde(flatten)]
    pub card: ChangeCard,
    pub remark: Option<String>,
    #[serde(skip)]
    pub(super) resisted_undo: bool,
    /// Kept only while it may yet be applied.
    #[serde(skip)]
    pub(super) change: Option<Change>,
    #[serde(skip)]
    pub(super) proposal: Option<String>,
    /// The journal applies the changes that share one together, and only once.
    #[serde(skip)]
    pub(super) journal_key: Option<String>,
    /// Its journal entry, and its position there.
    #[serde(skip)]
    pub(super) applied: Option<(EntryId, usize)>,
    /// A runner-up has taken its place since it was read.
    #[serde(skip)]
    pub(super) is_newly_exchanged: bool,
}

impl ChangeRecord {
    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    pub(crate) fn change(&self) -> Option<&Change> {
        self.change.as_ref()
    }

    pub(crate) fn proposal(&self) -> Option<&str> {
        self.proposal.as_deref()
    }

    pub(crate) fn journal_key(&self) -> Option<&str> {
        self.journal_key.as_deref()
    }

    pub(crate) fn journal_position(&self) -> Option<(EntryId, usize)> {
        self.applied
    }

    /// Whether it is still applied although the owner asked to undo it.
    pub(crate) fn resisted_undo(&self) -> bool {
        self.resisted_undo
    }

    pub(crate) fn describe(&self) -> String {
        if let Some(headline) = &self.card.headline {
            return headline.clone();
        }
        let to = (self.card.destination.as_ref()).map(|to| format!(" to {to}"));
        format!(
            "{} {}{}",
            self.card.action,
            self.card.path,
            to.unwrap_or_default()
        )
    }

    /// Whether it was drafted on the result of `other`.
    pub(crate) fn builds_on(&self, other: &Self) -> bool {
        let changes = self.change.as_ref().zip(other.change.as_ref());
        self.run == other.run
            && other.id < self.id
            && changes.is_some_and(|(own, earlier)| own.builds_on(earlier))
    }

    pub(crate) fn approve(&mut self) {
        (self.stage, self.remark) = (Stage::Approved, None);
        self.journal_key = self.proposal.clone();
    }

    /// False if it has no such runner-up.
    pub(crate) fn take_runner_up(&mut self, rank: usize) -> bool {
        let Some(other) = self
            .change()
            .and_then(|it| it.runners_up.get(rank))
            .cloned()
        else {
            return false;
        };
        (self.card, self.is_newly_exchanged) = (card(&other.change), true);
        self.change = Some(other.change);
        true
    }

    pub(crate) fn skip(&mut self, remark: Option<&str>) {
        self.end(Stage::Skipped, remark);
    }

    pub(crate) fn reject(&mut self) {
        self.end(Stage::Rejected, None);
    }

    /// The change is kept, since sync may yet bring its approval note back.
    pub(crate) fn reject_for_now(&mut self) {
        self.stage = Stage::Rejected;
        self.remark = Some("its approval note was deleted".to_owned());
    }

    pub(crate) fn replace(&mut self, why: &str) {
        self.end(Stage::Replaced, Some(why));
    }

    /// The answer to its proposal was not about it, so it goes into another.
    pub(crate) fn ask_later(&mut self) {
        (self.proposal, self.remark) = (None, None);
    }

    pub(crate) fn withdraw(&mut self) {
        self.end(Stage::Withdrawn, Some("its run was undone"));
    }

    pub(crate) fn expire(&mut self) {
        self.end(Stage::Expired, Some("its note is gone"));
    }

    pub(crate) fn leave_out(&mut self, cause: &str) {
        self.end(Stage::Conflict, Some(cause));
    }

    pub(crate) fn apply(&mut self, position: (EntryId, usize), remark: Option<&str>) {
        let filled = self.change().and_then(|change| change.filled.as_ref());
        let exchange = (filled.filter(|it| it.is_runner_up))
            .map(|_| "the runner-up that you ticked; the reason given is for the first choice");
        self.end(Stage::Applied, remark.or(exchange));
        self.applied = Some(position);
    }

    /// Makes it wait for a proposal of its own, for this reason.
    pub(crate) fn queue(&mut self, verdict: Verdict, remark: Option<String>) {
        (self.stage, self.remark) = (Stage::Queued, remark);
        (self.proposal, self.journal_key) = (None, None);
        if let Some(change) = &mut self.change {
            change.verdict = verdict;
            self.card = card(change);
        }
    }

    pub(crate) fn begin_undo(&mut self) {
        (self.stage, self.resisted_undo) = (Stage::Undoing, false);
    }

    pub(crate) fn finish_undo(&mut self) {
        self.end(Stage::Undone, None);
    }

    /// The undo would have cost something that came later.
    pub(crate) fn keep(&mut self, why: &str) {
        self.end(Stage::Applied, Some(why));
        self.resisted_undo = true;
    }

    fn end(&mut self, stage: Stage, remark: Option<&str>) {
        (self.stage, self.remark, self.change) = (stage, remark.map(str::to_owned), None);
    }
}

pub(crate) fn plan_of(open: &[ChangeRecord]) -> Plan {
    Plan {
        changes: open
            .iter()
            .filter_map(|record| record.change.clone())
            .collect(),
    }
}

/// These positions, which may be in any order, and those of the changes that build on them.
pub(crate) fn with_dependents(open: &[ChangeRecord], positions: &[usize]) -> Vec<usize> {
    let (positions, mut all) = (HashSet::<_>::from_iter(positions), Vec::new());
    let mut start = 0;
    for same_run in open.chunk_by(|one, next| one.run == next.run) {
        let first_of_run = all.len();
        for (index, record) in (start..).zip(same_run) {
            let is_needed = |&earlier: &usize| record.builds_on(&open[earlier]);
            if positions.contains(&index) || all[first_of_run..].iter().any(is_needed) {
                all.push(index);
            }
        }
        start += same_run.len();
    }
    all
}

pub(super) fn card(change: &Change) -> ChangeCard {
    let rules = change.sparing_rules();
    ChangeCard {
        action: change.verb().to_owned(),
        headline: change.headline(),
        path: change.action.path().clone(),
        destination: change.action.destination().cloned(),
        diff: change.diff().to_owned(),
        detail: change.detail(),
        reason: Some(change.verdict.reason.to_string()),
        rule: (!rules.is_empty()).then(|| rules.join(", ")),
        runners_up: change
            .runners_up
            .iter()
            .map(|it| it.label.clone())
            .collect(),
    }
}

/// The same for two changes that do the same to one file. A move's diff is only its link repairs.
pub(super) fn intent(card: &ChangeCard) -> Hash {
    let detail = card
        .destination
        .as_ref()
        .map_or(card.diff.as_str(), |to| to.as_str());
    let action = card.headline.as_ref().unwrap_or(&card.action);
    Hash::of(format!("{action}\n{detail}"))
}
