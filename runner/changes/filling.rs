//! Changes that each fill one field of a note, with the runners-up that the owner may take instead.

use serde::{Deserialize, Serialize};

use super::{Change, Draft, DraftError, Receipt};
use crate::policy::{Decision, Reason, Verdict};

/// The field that a change fills, and what it puts there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Filled {
    pub field: String,
    pub values: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_runner_up: bool,
}

/// Another value for a field, which the owner can tick in place of the first choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunnerUp {
    pub label: String,
    /// Drafted and judged like the change that it would replace.
    pub change: Change,
}

impl Draft {
    /// Makes the change for `first`. Each of the labelled `others` becomes its runner-up, unless it
    /// is refused, or needs a warning that the owner would not see on a mere box.
    pub(crate) fn fill(
        &mut self,
        first: Filled,
        others: impl Iterator<Item = (String, Filled)>,
        make: impl Fn(&mut Self, &[String]) -> Result<Receipt, DraftError>,
    ) -> Result<(), DraftError> {
        let mut runners_up = Vec::new();
        for (label, other) in others {
            let before = self.savepoint();
            if make(self, &other.values).is_ok_and(|receipt| receipt.changed)
                && let Some(mut change) = self.changes.last().cloned()
            {
                change.filled = Some(other);
                runners_up.push(RunnerUp { label, change });
            }
            self.roll_back(before);
        }
        if make(self, &first.values)?.changed {
            self.amend_last(|change| {
                let is_plain = |other: &RunnerUp| {
                    other.change.verdict == change.verdict || is_by_rule(&other.change.verdict)
                };
                change.runners_up = runners_up
                    .iter()
                    .filter(|it| is_plain(it))
                    .cloned()
                    .collect();
                change.filled = Some(first.clone());
            });
        }
        Ok(())
    }

    /// If one change waits, or `reason` is given, all do.
    pub(crate) fn keep_together(&mut self, reason: Option<Reason>) {
        let waits = |change: &Change| change.verdict.decision == Decision::Ask;
        let any_waits = self.changes.iter().any(waits);
        for change in &mut self.changes {
            let together = (any_waits && !waits(change)).then_some(Reason::FiledTogether);
            if let Some(reason) = reason.clone().or(together) {
                change.verdict = change.verdict.clone().and(Verdict::ask(reason));
            }
        }
    }
}

fn is_by_rule(verdict: &Verdict) -> bool {
    matches!(
        verdict.reason,
        Reason::Level(_) | Reason::Ceiling(_) | Reason::JobRule(..) | Reason::ConfigRule(..)
    )
}
