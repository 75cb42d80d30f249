//! Whether a request fits under the caps. Pure.

use super::ledger::Load;
use super::{Cap, Money};

const MILLION: u64 = 1_000_000;

/// A request's worst case: a fixed part, and output tokens that can be cut down to fit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WorstCase {
    pub fixed: Money,
    pub per_million: Money,
    pub wanted: u64,
    pub least: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CapLimit {
    pub cap: Cap,
    pub amount: Money,
    pub load: Load,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fit {
    Fits {
        output: u64,
        shrunk_by: Option<Cap>,
    },
    /// Requests in flight will give back room when they settle.
    Crowded,
    /// Batched requests hold the room, and will give some back when their results come.
    HeldByBatches(CapLimit),
    Over(CapLimit),
}

impl WorstCase {
    pub(super) fn exactly(fixed: Money) -> Self {
        Self {
            fixed,
            ..Self::default()
        }
    }

    /// From a cent to `most`, counted in millionths of a dollar.
    pub(super) fn up_to(most: Money) -> Self {
        let least = MILLION / 100;
        Self {
            fixed: Money::ZERO,
            per_million: Money::from_cents(100),
            wanted: (most.nanos() / 1_000).max(least),
            least,
        }
    }

    pub(super) fn cost(&self, output: u64) -> Money {
        self.fixed + self.per_million.scaled(output, MILLION)
    }

    fn output_within(&self, room: Money) -> Option<u64> {
        let spare = u128::from((room - self.fixed).nanos()) * u128::from(MILLION);
        let affordable = spare
            .checked_div(self.per_million.nanos().into())
            .unwrap_or(u128::MAX);
        let output = affordable.min(self.wanted.into()) as u64;
        (room >= self.fixed && output >= self.least).then_some(output)
    }
}

/// `limits` come in the order in which a refusal should name them.
pub(super) fn fit(need: &WorstCase, limits: &[CapLimit]) -> Fit {
    let (mut output, mut shrunk_by) = (need.wanted, None);
    if let Some(limit) = limits.iter().find(|limit| {
        need.output_within(limit.amount - limit.load.spent)
            .is_none()
    }) {
        return Fit::Over(*limit);
    }
    for limit in limits {
        let room = limit.amount - limit.load.spent;
        let Some(allowed) = need.output_within(room).filter(|allowed| *allowed < output) else {
            continue;
        };
        (output, shrunk_by) = (allowed, Some(limit.cap));
    }
    // Only money that is really spent shrinks a reply; what is merely held is worth waiting for.
    let cost = need.cost(output);
    let free = |limit: &CapLimit| limit.amount - limit.load.spent - limit.load.batched;
    if let Some(limit) = limits.iter().find(|limit| cost > free(limit)) {
        Fit::HeldByBatches(*limit)
    } else if limits
        .iter()
        .any(|limit| cost > free(limit) - limit.load.in_flight)
    {
        Fit::Crowded
    } else {
        Fit::Fits { output, shrunk_by }
    }
}
