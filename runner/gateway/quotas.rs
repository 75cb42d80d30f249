//! Rate limits and daily allowances, counted from the ledger so that every process sees them.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::calendar::{after, last_midnight, next_midnight};
use super::{Gateway, ModelPattern, QuotaSettings};
use crate::providers::{Endpoint, ModelRef, Vendor};
use crate::store::{Millis, StoreError};

/// A little over a minute, because requests do not take equally long to arrive.
const MINUTE: Duration = Duration::from_secs(61);
const ASK_KEY_EVERY: Duration = Duration::from_secs(6 * 60 * 60);
/// A subscription has no price to cap, but it has limits that the owner wants for their own work.
const CLI_SESSIONS_A_DAY: u32 = 20;
const OPENROUTER_FREE_A_DAY: u32 = 50;
const OPENROUTER_PAID_A_DAY: u32 = 1_000;

#[derive(Clone, Debug)]
pub(super) struct Quota {
    /// The pattern of the models that share it.
    pub name: String,
    pub free: bool,
    provider: String,
    per_minute: Option<u32>,
    per_day: Option<u32>,
    tokens_per_day: Option<u64>,
    zone: TimeZone,
    /// `per_day` depends on the account, and the key can tell.
    asks_key: bool,
}

pub(super) enum QuotaFit {
    Fits,
    Crowded,
    TooSoon(Duration),
    Spent { until: Timestamp, what: String },
}

/// What remains of a daily allowance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Left {
    pub left: u64,
    pub of: u64,
}

/// Where one quota stands today.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QuotaLeft {
    pub(crate) name: String,
    pub(crate) free: bool,
    pub(crate) requests_per_minute: Option<u32>,
    pub(crate) requests: Option<Left>,
    pub(crate) tokens: Option<Left>,
    /// The time of day of the reset and its zone, which unlike a date stays true while idle.
    pub(crate) resets: String,
    resets_at: Timestamp,
}

struct Used {
    requests: u64,
    tokens: u64,
    tokens_in_flight: u64,
}

impl Gateway {
    pub(super) fn quota(&self, model: &ModelRef) -> Option<Quota> {
        let endpoint = self.endpoint(&model.provider);
        let vendor = endpoint.as_ref().map(|endpoint| endpoint.vendor);
        let usual = endpoint
            .as_ref()
            .and_then(built_in)
            .filter(|(pattern, _)| pattern.matches(model));
        let (name, set) = match (self.0.quotas.find(model), &usual) {
            (Some((pattern, set)), _) => (pattern.to_string(), set),
            (None, Some((pattern, set))) => (pattern.to_string(), set),
            (None, None) => return None,
        };
        let usual = usual
            .as_ref()
            .map(|(_, set)| set.clone())
            .unwrap_or_default();
        Some(Quota {
            name,
            free: set.free.or(usual.free).unwrap_or(false),
            provider: model.provider.clone(),
            per_minute: set
                .requests_per_minute
                .or(usual.requests_per_minute)
                .map(NonZeroU32::get),
            per_day: set
                .requests_per_day
                .or(usual.requests_per_day)
                .map(NonZeroU32::get),
            tokens_per_day: set.tokens_per_day.map(NonZeroU64::get),
            zone: set.timezone.clone().unwrap_or_else(|| reset_zone(vendor)),
            asks_key: vendor == Some(Vendor::Openrouter)
                && usual.free.is_some()
                && set.requests_per_day.is_none(),
        })
    }

    /// The model's quota, after asking the key for its allowance if that is due.
    pub(super) async fn live_quota(&self, model: &ModelRef) -> Result<Option<Quota>, StoreError> {
        let quota = self.quota(model);
        if quota.as_ref().is_some_and(|quota| quota.asks_key) {
            let now = self.now();
            let known = self.0.store.read(|db| key_allowance(db, &model.provider))?;
            if known.is_none_or(|(_, asked)| !(asked..after(asked, ASK_KEY_EVERY)).contains(&now)) {
                let per_day = match self.0.providers.key_allowance(&model.provider).await {
                    Ok(Some(key)) if key.free_tier => OPENROUTER_FREE_A_DAY,
                    Ok(Some(_)) => OPENROUTER_PAID_A_DAY,
                    _ => known.map_or(OPENROUTER_FREE_A_DAY, |(per_day, _)| per_day),
                };
                let row = (&model.provider, per_day, Millis(now));
                self.0
                    .store
                    .write(|db| db.execute("REPLACE INTO key_allowances VALUES (?, ?, ?)", row))?;
            }
        }
        Ok(quota)
    }

    /// What is left today of the quota that covers `model`, if one does.
    pub(crate) fn quota_left(
        &self,
        model: &ModelRef,
        now: Timestamp,
    ) -> Result<Option<QuotaLeft>, StoreError> {
        self.quota(model)
            .map(|quota| self.0.store.read(|db| quota.left(db, now)))
            .transpose()
    }
}

impl Quota {
    /// The most requests that can ever go at once.
    pub(super) fn burst(&self) -> Option<u32> {
        self.per_minute.into_iter().chain(self.per_day).min()
    }

    pub(super) fn fit(
        &self,
        db: &Connection,
        requests: u32,
        tokens: u64,
        now: Timestamp,
    ) -> rusqlite::Result<QuotaFit> {
        let per_day = self.requests_per_day(db)?;
        if per_day.is_some() || self.tokens_per_day.is_some() {
            let used = self.used_today(db, now)?;
            let spent = |what: String| {
                Ok(QuotaFit::Spent {
                    until: next_midnight(now, &self.zone),
                    what,
                })
            };
            let name = &self.name;
            if let Some(limit) =
                per_day.filter(|limit| used.requests + u64::from(requests) > *limit)
            {
                return spent(format!(
                    "the daily quota of {limit} requests for `{name}` is spent"
                ));
            }
            if let Some(limit) = self.tokens_per_day {
                let left = limit.saturating_sub(used.tokens - used.tokens_in_flight);
                if tokens > left {
                    return spent(format!(
                        "the daily quota of {limit} tokens for `{name}` has {left} left, and the next request could use {tokens}"
                    ));
                }
                if used.tokens + tokens > limit {
                    return Ok(QuotaFit::Crowded);
                }
            }
        }
        let Some(per_minute) = self.per_minute else {
            return Ok(QuotaFit::Fits);
        };
        let oldest: Option<Millis> = db
            .prepare_cached(
                "SELECT at FROM (
                     SELECT at, sum(quota_requests) OVER (ORDER BY at DESC, id DESC) AS since
                     FROM ledger WHERE quota = ? AND at > ? AND at <= ?)
                 WHERE since > ? ORDER BY since LIMIT 1",
            )?
            .query_row(
                (
                    &self.name,
                    Millis(now - MINUTE),
                    Millis(now),
                    per_minute.saturating_sub(requests),
                ),
                |row| row.get(0),
            )
            .optional()?;
        Ok(
            match oldest.map(|at| now.duration_until(after(at.0, MINUTE))) {
                Some(wait) if wait.is_positive() => QuotaFit::TooSoon(wait.unsigned_abs()),
                _ => QuotaFit::Fits,
            },
        )
    }

    fn left(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<QuotaLeft> {
        let used = self.used_today(db, now)?;
        let left = |of: u64, used: u64| Left {
            left: of.saturating_sub(used),
            of,
        };
        Ok(QuotaLeft {
            name: self.name.clone(),
            free: self.free,
            requests_per_minute: self.per_minute,
            requests: self.requests_per_day(db)?.map(|of| left(of, used.requests)),
            tokens: self.tokens_per_day.map(|of| left(of, used.tokens)),
            resets: format!("00:00 {}", self.zone.iana_name().unwrap_or("UTC")),
            resets_at: next_midnight(now, &self.zone),
        })
    }

    fn requests_per_day(&self, db: &Connection) -> rusqlite::Result<Option<u64>> {
        if !self.asks_key {
            return Ok(self.per_day.map(u64::from));
        }
        let known = key_allowance(db, &self.provider)?;
        Ok(Some(
            known
                .map_or(OPENROUTER_FREE_A_DAY, |(per_day, _)| per_day)
                .into(),
        ))
    }

    fn used_today(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<Used> {
        let today = (
            Millis(last_midnight(now, &self.zone)),
            Millis(next_midnight(now, &self.zone)),
        );
        db.prepare_cached(
            "SELECT coalesce(sum(quota_requests) FILTER (WHERE basis <> 'refused'), 0), coalesce(sum(quota_tokens), 0),
                    coalesce(sum(quota_tokens) FILTER (WHERE basis = 'open'), 0)
             FROM ledger WHERE quota = ? AND at >= ? AND at < ?",
        )?
        .query_row((&self.name, today.0, today.1), |row| {
            Ok(Used {
                requests: row.get(0)?,
                tokens: row.get(1)?,
                tokens_in_flight: row.get(2)?,
            })
        })
    }
}

impl QuotaLeft {
    /// Such as `12 of 50 requests left today; resets at 00:00 UTC`.
    pub fn summary(&self) -> String {
        let daily: Vec<String> = [(self.requests, "requests"), (self.tokens, "tokens")]
            .into_iter()
            .filter_map(|(left, noun)| {
                left.map(|Left { left, of }| format!("{left} of {of} {noun}"))
            })
            .collect();
        match (daily.is_empty(), self.requests_per_minute) {
            (false, _) => format!(
                "{} left today; resets at {}",
                daily.join(" and "),
                self.resets
            ),
            (true, Some(limit)) => format!("{limit} requests a minute"),
            (true, None) => "no limit set".into(),
        }
    }
}

fn key_allowance(db: &Connection, provider: &str) -> rusqlite::Result<Option<(u32, Timestamp)>> {
    db.prepare_cached("SELECT requests_per_day, asked FROM key_allowances WHERE provider = ?")?
        .query_row([provider], |row| {
            Ok((row.get(0)?, row.get::<_, Millis>(1)?.0))
        })
        .optional()
}

/// The limits that are the same for every account, as of October 2026.
fn built_in(endpoint: &Endpoint) -> Option<(ModelPattern, QuotaSettings)> {
    let provider = &endpoint.name;
    if endpoint.api.is_cli() {
        let set = QuotaSettings {
            requests_per_day: NonZeroU32::new(CLI_SESSIONS_A_DAY),
            ..QuotaSettings::default()
        };
        return Some((ModelPattern::new(provider, "*"), set));
    }
    let (models, per_minute, free) = match endpoint.vendor {
        Vendor::Openrouter => ("*:free", 20, Some(true)),
        Vendor::Nvidia => ("*", 40, None),
        _ => return None,
    };
    let set = QuotaSettings {
        requests_per_minute: NonZeroU32::new(per_minute),
        free,
        ..QuotaSettings::default()
    };
    Some((ModelPattern::new(provider, models), set))
}

pub(super) fn reset_zone(vendor: Option<Vendor>) -> TimeZone {
    match vendor {
        Some(Vendor::Gemini) => TimeZone::get("America/Los_Angeles").unwrap_or(TimeZone::UTC),
        _ => TimeZone::UTC,
    }
}
