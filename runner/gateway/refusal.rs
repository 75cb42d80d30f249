//! What a run is told when a cap stands in its way, and when it may come back.

use std::time::Duration;

use jiff::Timestamp;

use super::calendar::{after, next_midnight, next_month, spoken};
use super::caps::{CapLimit, WorstCase};
use super::{Cap, Gateway, GatewayError, Money, Wait};

const LOOK_FOR_BATCHES: Duration = Duration::from_secs(5 * 60);

impl Gateway {
    /// The day's or the month's cap, when it resets, and how the owner knows it.
    fn period(
        &self,
        cap: Cap,
        now: Timestamp,
    ) -> Option<(Money, Timestamp, &'static str, &'static str)> {
        let (budget, zone) = (self.0.budget, &self.0.calendar.zone);
        match cap {
            Cap::Run => None,
            Cap::Day => Some((budget.day, next_midnight(now, zone), "daily", "budget.day")),
            Cap::Month => Some((
                budget.month,
                next_month(now, zone),
                "monthly",
                "budget.month",
            )),
        }
    }

    /// For a reply that `cap` cut short: the wait for its reset, if a whole reply would fit then.
    pub(super) fn wait_for_whole_reply(&self, cap: Cap, need: &WorstCase) -> Option<GatewayError> {
        let (amount, until, name, key) = self.period(cap, self.now())?;
        let why = format!(
            "the {name} budget cap of {amount} is reached, and cut a reply short. Work resumes at {}; to go on \
         sooner, raise `{key}` in the config",
            spoken(until, &self.0.calendar.zone)
        );
        (need.cost(need.wanted) <= amount).then_some(GatewayError::Waiting {
            cause: Wait::Cap(cap),
            until,
            why,
        })
    }

    pub(super) fn over(&self, limit: &CapLimit, need: &WorstCase, now: Timestamp) -> GatewayError {
        let (cap, spent, needed) = (limit.amount, limit.load.spent, need.cost(need.least));
        let zone = &self.0.calendar.zone;
        let Some((_, until, name, key)) = self.period(limit.cap, now) else {
            return GatewayError::RunCap { cap, spent, needed };
        };
        let why = if needed > cap {
            format!(
                "the next request could cost {needed}, more than the whole {name} budget cap of {cap}. Raise `{key}` in the config"
            )
        } else {
            format!(
                "the {name} budget cap of {cap} is reached: {spent} is spent, and the next request could cost \
                 {needed}. Work resumes at {}; to go on sooner, raise `{key}` in the config",
                spoken(until, zone)
            )
        };
        GatewayError::Waiting {
            cause: Wait::Cap(limit.cap),
            until,
            why,
        }
    }
}

pub(super) fn held_by_batches(limit: &CapLimit, now: Timestamp) -> GatewayError {
    let why = format!(
        "requests in a batch hold {} of the budget cap of {}. Work resumes when their results come in",
        limit.load.batched, limit.amount
    );
    GatewayError::Waiting {
        cause: Wait::Batch,
        until: after(now, LOOK_FOR_BATCHES),
        why,
    }
}
