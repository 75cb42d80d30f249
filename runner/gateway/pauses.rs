//! A provider that is down, refuses the key or is out of funds is left alone for a while, by
//! every job and every process.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use super::calendar::{after, next_midnight};
use super::ledger::Named;
use super::quotas::reset_zone;
use super::{Gateway, GatewayError, Wait};
use crate::providers::{Endpoint, ErrorKind, ModelRef, ProviderError};
use crate::store::{Millis, StoreError};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(60 * 60);
/// No `Retry-After` is obeyed for longer, and a pause that ends later than this predates a clock jump.
const LONGEST: Duration = Duration::from_secs(25 * 60 * 60);

/// A provider or model that is not being asked for now, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pause {
    pub(crate) provider: String,
    /// Set when only one model is affected.
    pub(crate) model: Option<String>,
    pub(crate) kind: ErrorKind,
    pub(crate) why: String,
    /// The first failure. It stays the same until a request succeeds, so it can key one alert.
    pub since: Timestamp,
    /// When the next request may be tried.
    pub(crate) until: Timestamp,
    #[serde(skip)]
    strikes: u32,
    #[serde(skip)]
    address: String,
}

impl Pause {
    fn covers(&self, model: &ModelRef) -> bool {
        self.provider == model.provider
            && self.model.as_ref().is_none_or(|name| *name == model.model)
    }

    fn holds(&self, now: Timestamp) -> bool {
        now < self.until && self.until <= after(now, LONGEST)
    }

    fn into_error(self) -> GatewayError {
        let cause = match self.kind {
            ErrorKind::Quota | ErrorKind::RateLimit => Wait::Quota,
            _ => Wait::Pause,
        };
        GatewayError::Waiting {
            cause,
            until: self.until,
            why: self.why,
        }
    }
}

impl Gateway {
    /// Providers whose last request failed in a way that no job can mend. One that has been left
    /// untried for a day after its pause is no longer in use, and is not listed.
    pub fn pauses(&self, now: Timestamp) -> Result<Vec<Pause>, StoreError> {
        let mut pauses = self.0.store.read(stored)?;
        pauses.retain(|pause| {
            pause.address == self.address(&pause.provider) && now < after(pause.until, LONGEST)
        });
        Ok(pauses)
    }

    /// Lets the next request through, for when the owner may have mended the cause. A wait that
    /// the provider itself asked for stays.
    pub fn lift_pauses(&self) -> Result<(), StoreError> {
        let sql = "UPDATE provider_pauses SET until = ?1 WHERE until > ?1 AND kind NOT IN ('quota', 'rate_limit')";
        self.0
            .store
            .write(|db| db.execute(sql, [Millis(self.now())]).map(drop))
    }

    pub(super) fn check_pause(&self, model: &ModelRef) -> Result<(), GatewayError> {
        let now = self.now();
        let holding = self
            .pauses(now)?
            .into_iter()
            .find(|pause| pause.covers(model) && pause.holds(now));
        holding.map_or(Ok(()), |pause| Err(pause.into_error()))
    }

    /// Whether the provider was down when it was last tried.
    pub(super) fn is_in_outage(&self, model: &ModelRef) -> Result<bool, StoreError> {
        use ErrorKind::{Malformed, Outage, Timeout};
        let is_outage = |pause: &Pause| matches!(pause.kind, Outage | Timeout | Malformed);
        let pauses = self.pauses(self.now())?;
        Ok(pauses
            .iter()
            .any(|pause| pause.covers(model) && is_outage(pause)))
    }

    pub(super) fn end_pause(&self, model: &ModelRef) -> Result<(), StoreError> {
        if !self
            .0
            .store
            .read(stored)?
            .iter()
            .any(|pause| pause.covers(model))
        {
            return Ok(());
        }
        // A request that was already in flight says nothing about a limit that was hit meanwhile.
        let sql = "DELETE FROM provider_pauses WHERE provider = ? AND model IN ('', ?)
                   AND (until <= ? OR kind NOT IN ('quota', 'rate_limit'))";
        self.0.store.write(|db| {
            db.execute(sql, (&model.provider, &model.model, Millis(self.now())))
                .map(drop)
        })
    }

    /// Pauses the provider or the model if the failure is its own, and otherwise leaves it to the run.
    pub(super) fn give_up(&self, model: &ModelRef, error: ProviderError) -> GatewayError {
        let (first, longest) = match error.kind {
            kind if error.is_outage() || kind == ErrorKind::RateLimit => (MINUTE / 2, HOUR),
            // No request was made: the key could not be read. Looking for it again is free.
            ErrorKind::BadKey if error.status.is_none() => (MINUTE / 2, 5 * MINUTE),
            ErrorKind::BadKey | ErrorKind::Funds => (15 * MINUTE, 6 * HOUR),
            ErrorKind::Quota => (HOUR, HOUR),
            _ => return error.into(),
        };
        let now = self.now();
        // A server that was reached may well serve its other models.
        let was_reached = error.status.is_some() || error.maybe_billed;
        let one_model = matches!(error.kind, ErrorKind::Quota | ErrorKind::RateLimit)
            || (error.is_outage() && was_reached);
        let scope = one_model.then(|| model.model.clone());
        let address = self.address(&model.provider);
        let vendor = self
            .endpoint(&model.provider)
            .map(|endpoint| endpoint.vendor);
        let recorded = self.0.store.write(|db| {
            let mut same = stored(db)?.into_iter();
            let earlier = same.find(|pause| {
                pause.covers(model) && pause.model == scope && pause.address == address
            });
            let (since, strikes) = match earlier {
                // Parallel runs fail together, which is one strike.
                Some(earlier) if earlier.holds(now) => (earlier.since, earlier.strikes),
                Some(earlier) => (earlier.since, earlier.strikes + 1),
                None => (now, 0),
            };
            let until = match (error.kind, error.retry_after) {
                // Gemini sends a delay of seconds even when the day's quota is spent.
                (ErrorKind::Quota, asked) if asked.is_none_or(|wait| wait <= MINUTE) => {
                    next_midnight(now, &reset_zone(vendor))
                }
                (_, Some(asked)) if asked > first => after(now, asked.min(LONGEST)),
                _ => after(now, (first * (1 << strikes.min(10))).min(longest)),
            };
            let why = error.to_string();
            let pause = Pause {
                provider: model.provider.clone(),
                model: scope,
                kind: error.kind,
                why,
                since,
                until,
                strikes,
                address,
            };
            save(db, &pause).map(|()| pause)
        });
        recorded.map_or_else(GatewayError::from, Pause::into_error)
    }

    /// A pause is about a server, so it ends when the config names another.
    fn address(&self, provider: &str) -> String {
        (self.endpoint(provider).as_ref()).map_or_else(String::new, Endpoint::address)
    }
}

pub(super) fn forget(db: &Connection, ended_before: Timestamp) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM provider_pauses WHERE until < ?",
        [Millis(ended_before)],
    )
    .map(drop)
}

fn stored(db: &Connection) -> rusqlite::Result<Vec<Pause>> {
    db.prepare_cached("SELECT provider, nullif(model, ''), address, kind, why, since, until, strikes FROM provider_pauses")?
        .query_map([], |row| {
            Ok(Pause {
                provider: row.get(0)?,
                model: row.get(1)?,
                address: row.get(2)?,
                kind: row.get::<_, Named<_>>(3)?.0,
                why: row.get(4)?,
                since: row.get::<_, Millis>(5)?.0,
                until: row.get::<_, Millis>(6)?.0,
                strikes: row.get(7)?,
            })
        })?
        .collect()
}

fn save(db: &Connection, pause: &Pause) -> rusqlite::Result<()> {
    let Pause {
        provider,
        model,
        kind,
        why,
        since,
        until,
        strikes,
        address,
    } = pause;
    db.execute(
        "REPLACE INTO provider_pauses VALUES (?, coalesce(?, ''), ?, ?, ?, ?, ?, ?)",
        (
            provider,
            model,
            address,
            Named(kind),
            why,
            Millis(*since),
            Millis(*until),
            strikes,
        ),
    )
    .map(drop)
}
