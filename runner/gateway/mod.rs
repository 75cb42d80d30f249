//! The one door to paid services: reserve the worst case, call, settle.
//!
//! A reservation is written to the ledger in the same transaction that checks it against the caps,
//! so the caps hold across processes. It shrinks only when the provider says what was used: after
//! a timeout, a cancelled future or a crash, all of it stays spent.

mod ask;
mod attempts;
mod batch;
mod boot;
mod bound;
mod calendar;
mod caps;
mod charge;
mod chat;
mod clip;
mod drawing;
mod error;
mod ledger;
mod money;
mod month;
mod outage;
mod pauses;
mod prices;
mod quotas;
mod refusal;
mod reserve;
mod retirements;
mod services;
mod setbacks;
mod settings;
mod speech;
mod spender;
mod standing;
mod warm;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use ask::AskError;
pub(crate) use ask::StructuredAnswer;
pub(crate) use batch::{OpenBatch, RECORD_COLUMNS};
pub use chat::Answer;
pub(crate) use chat::Estimate;
pub use error::{Cap, GatewayError, Wait};
pub(crate) use ledger::Spent;
pub use ledger::{CostBasis, LedgerEntry, Purchase};
pub use money::Money;
pub(crate) use month::{CostLine, DayCost, MonthCosts};
pub(crate) use pauses::Pause;
pub use prices::PriceSource;
pub(crate) use prices::{CatalogueInfo, FEED_URL, FeedError, Rates};
pub(crate) use quotas::QuotaLeft;
pub(crate) use reserve::Reservation;
pub use settings::{Budget, PricesSettings, QuotasSettings, Settings};
pub(crate) use settings::{ModelPattern, PriceSettings, QuotaSettings};
pub(crate) use standing::{CapUse, Notice, SpendingState, WARN_AT_PERCENT, unpriced_notice};

use crate::providers::{Endpoint, ModelRef, Providers};
use crate::store::{Store, StoreError};
use crate::vault::Clock;

/// Longer than any day, in which a refused request may count against a quota.
const QUOTAS_LOOK_BACK: SignedDuration = SignedDuration::from_hours(48);

/// Who a request is charged to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payer {
    pub run: String,
    pub job: String,
    /// The most that the run may spend. The config's `budget.run` applies if it is lower.
    pub cap: Money,
}

/// Makes every paid call, within the caps and quotas, and books it. Clones share their state.
#[derive(Clone)]
pub struct Gateway(Arc<GatewayParts>);

struct GatewayParts {
    store: Store,
    providers: Providers,
    prices: prices::Prices,
    quotas: QuotasSettings,
    budget: Budget,
    calendar: calendar::BudgetCalendar,
    clock: Clock,
    setbacks: setbacks::Setbacks,
    spender: spender::Spender,
    warmth: warm::Warmth,
    polls: batch::Polls,
}

impl Gateway {
    /// Reads no price, key or certificate until a request needs it.
    pub fn open(store: Store, settings: Settings, clock: Clock) -> Result<Self, StoreError> {
        store.migrate("gateway", ledger::MIGRATIONS)?;
        spender::close_abandoned(&store)?;
        Ok(Self(Arc::new(GatewayParts {
            providers: Providers::open(settings.providers, store.clone(), clock.clone())?,
            prices: prices::Prices::new(settings.prices, store.dir()),
            quotas: settings.quotas,
            budget: settings.budget,
            calendar: calendar::BudgetCalendar::new(settings.timezone),
            clock,
            setbacks: Default::default(),
            spender: Default::default(),
            warmth: Default::default(),
            polls: Default::default(),
            store,
        })))
    }

    /// For a short-lived child of `process`, to be called first. A jump of the clock between two of
    /// its children then resets no cap, as within one process.
    pub fn work_for(&self, process: u32) {
        self.0.calendar.work_for(process);
    }

    /// For the calls that are free, such as listing models.
    pub fn providers(&self) -> &Providers {
        &self.0.providers
    }

    pub(crate) fn budget(&self) -> Budget {
        self.0.budget
    }

    /// In tokens, if the config or the catalogue tells it.
    pub fn context_window(&self, model: &ModelRef) -> Option<u64> {
        let endpoint = self.endpoint(&model.provider)?;
        (endpoint.context.map(u64::from)).or_else(|| self.0.prices.context_window(model, &endpoint))
    }

    pub(crate) fn catalogue(&self) -> CatalogueInfo {
        self.0.prices.info()
    }

    /// Replaces the catalogue with a genai-prices feed, for every process that uses this state.
    pub fn refresh_catalogue(&self, feed: &[u8], source: &str) -> Result<CatalogueInfo, FeedError> {
        self.0.prices.install(feed, source, self.now())
    }

    /// Forgets refused requests, pauses and delivered batch replies from before this time. What
    /// was spent stays. Writes nothing if there are none.
    pub fn prune(&self, before: Timestamp) -> Result<(), StoreError> {
        let before = before.min(self.now() - QUOTAS_LOOK_BACK);
        self.0.store.write(|db| {
            batch::forget_delivered(db, before)?;
            ledger::forget_refused(db, before)?;
            pauses::forget(db, before)
        })
    }

    fn endpoint(&self, provider: &str) -> Option<Endpoint> {
        self.0.providers.endpoint(provider).ok()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.0.clock.now()
    }
}
