//! From what a provider says that a request used to what the ledger records.

use jiff::Timestamp;

use super::ledger::Charge;
use super::prices::{PriceSource, Prices, Tariff};
use super::{CostBasis, Gateway, Money, Purchase};
use crate::providers::{ModelRef, ProviderError, Reply, Tier, Usage};

impl Gateway {
    pub fn tariff(&self, model: &ModelRef, kind: Purchase) -> Tariff {
        if self.quota(model).is_some_and(|quota| quota.free) {
            return Prices::free_tier();
        }
        self.0
            .prices
            .tariff(model, self.endpoint(&model.provider).as_ref(), kind)
    }

    pub(super) fn charge_for_reply(
        &self,
        model: &ModelRef,
        reply: &Reply,
        at: Timestamp,
    ) -> Charge {
        charge(
            &self.tariff_for(model, reply),
            at,
            reply.tier,
            reply.usage,
            reply.reported_cost,
        )
    }

    /// An alias or a router is billed as the model that answered.
    fn tariff_for(&self, model: &ModelRef, reply: &Reply) -> Tariff {
        let asked = self.tariff(model, Purchase::Chat);
        let served = (reply.served_by.as_ref())
            .map(|name| self.tariff(&ModelRef::new(&model.provider, name), Purchase::Chat));
        let counts = |served: &Tariff| match asked.source {
            PriceSource::Local => served.is_guess(),
            PriceSource::Catalogue | PriceSource::Unknown => {
                !served.is_guess() && served.source != PriceSource::Local
            }
            _ => false,
        };
        served.filter(counts).unwrap_or(asked)
    }
}

/// A cost that the provider reports wins. Without that or a count, the reservation stands.
pub(super) fn charge(
    tariff: &Tariff,
    at: Timestamp,
    tier: Tier,
    usage: Option<Usage>,
    reported: Option<f64>,
) -> Charge {
    // Some servers fill in zeros when they do not count.
    let usage = usage.filter(|usage| usage.prompt() > 0 || usage.output > 0);
    let mut charge = usage.map_or_else(Charge::unknown, |usage| by_tokens(tariff, at, tier, usage));
    charge.tier = Some(tier);
    if let Some(cost) = reported.and_then(|dollars| Money::from_dollars(dollars).ok()) {
        (charge.basis, charge.cost) = (CostBasis::Reported, Some(cost));
    }
    charge
}

pub(super) fn charge_for_failure(
    tariff: &Tariff,
    at: Timestamp,
    tier: Tier,
    error: &ProviderError,
) -> Charge {
    match charge(tariff, at, tier, error.usage.as_deref().copied(), None) {
        Charge { cost: None, .. } if !error.maybe_billed => Charge::refused(),
        charge => charge,
    }
}

pub(super) fn priced(tariff: &Tariff, cost: Money) -> Charge {
    let basis = if tariff.is_guess() {
        CostBasis::Guessed
    } else {
        CostBasis::Computed
    };
    Charge {
        basis,
        cost: Some(cost),
        ..Charge::default()
    }
}

fn by_tokens(tariff: &Tariff, at: Timestamp, tier: Tier, usage: Usage) -> Charge {
    let rates = tariff.rates(at, tier, usage.prompt());
    let cost = rates.cost(&usage);
    let counted = Charge {
        usage: Some(usage),
        credits: usage.searches,
        ..priced(tariff, cost)
    };
    if tariff.is_guess() {
        return counted;
    }
    let uncached = rates.cost(&Usage {
        input: usage.prompt(),
        cache_read: 0,
        cache_write: 0,
        ..usage
    });
    Charge {
        cache_saved: uncached - cost,
        cache_premium: cost - uncached,
        tier_saved: tariff
            .rates(at, Tier::Standard, usage.prompt())
            .cost(&usage)
            - cost,
        ..counted
    }
}
