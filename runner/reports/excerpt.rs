//! What a run note shows of a long pass. `vaultrun runs ID` gives all of it.

use std::collections::HashSet;

use serde::Serialize;

use super::overview::{self, FEW, Spare};
use super::{ChangeState, RunChange, RunItem};
use crate::vault::VaultPath;

/// Of more than a few runs or changes, this many stand for those that went well.
const SAMPLES: usize = 5;

#[derive(Serialize)]
pub(super) struct ShownItem<'a> {
    subject: Option<&'a VaultPath>,
    answer: &'a str,
    problem: Option<&'a str>,
    pub changes: Vec<NumberedChange>,
    steps: &'a [String],
}

#[derive(Serialize)]
pub(super) struct NumberedChange {
    /// What `undo --change` takes.
    number: usize,
    #[serde(flatten)]
    change: RunChange,
}

/// Counts down how many more of the usual and of the troubled are shown.
struct Places([usize; 2]);

impl Places {
    fn among(all: usize) -> Self {
        Self([if all <= FEW { FEW } else { SAMPLES }, FEW])
    }

    fn admits(&mut self, is_troubled: bool) -> bool {
        let left = &mut self.0[usize::from(is_troubled)];
        left.checked_sub(1).map(|rest| *left = rest).is_some()
    }
}

/// The first few, what went wrong, and each answer that is all that its run has to show.
pub(super) fn of(items: &[RunItem]) -> Vec<ShownItem<'_>> {
    let total = items.iter().map(|item| item.changes.len()).sum();
    let (mut run_quota, mut change_quota) = (Places::among(items.len()), Places::among(total));
    let (mut numbers, mut answers, mut shown) = (1.., HashSet::new(), Vec::new());
    for item in items {
        let mut changes = Vec::new();
        for (change, number) in item.changes.iter().zip(&mut numbers) {
            let is_lost = change.state == ChangeState::Conflict;
            if change_quota.admits(is_lost || change.resisted_undo) {
                let mut change = change.clone();
                // The owner may want to make such a change themselves.
                let spare = if is_lost { Spare::Removed } else { Spare::Any };
                change.card.diff = overview::shortened(&change.card.diff, total, spare);
                changes.push(NumberedChange { number, change });
            }
        }
        let is_sample = run_quota.admits(item.problem.is_some());
        let is_result =
            item.changes.is_empty() && !item.answer.is_empty() && answers.insert(&item.answer);
        if is_sample || is_result || !changes.is_empty() {
            shown.push(ShownItem {
                subject: item.subject.as_ref(),
                answer: &item.answer,
                problem: item.problem.as_deref(),
                changes,
                steps: if is_sample { &item.steps } else { &[] },
            });
        }
    }
    shown
}
