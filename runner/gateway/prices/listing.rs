//! One model's entry in the genai-prices catalogue, and which of its prices apply to a request.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::{Date, Time, Weekday, date};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Rates;
use crate::gateway::Money;
use crate::providers::{Tier, Vendor};

/// Since then DeepSeek has no dearer hours at weekends, which the catalogue cannot express.
const CHEAP_WEEKENDS_FROM: Date = date(2026, 8, 23);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PriceListing {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    prices: PriceSchedule,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    price_variants: Option<Vec<Variant>>,
    #[serde(skip)]
    has_cheap_weekends: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum PriceSchedule {
    /// The last whose constraint holds applies, else the first.
    Conditional(Vec<Conditional>),
    Always(PriceList),
}

#[derive(Debug, Serialize, Deserialize)]
struct Conditional {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    constraint: Option<Constraint>,
    prices: PriceList,
}

/// Prices that replace the standard ones for some class of service. The first to name a key wins.
#[derive(Debug, Serialize, Deserialize)]
struct Variant {
    when: BTreeMap<String, String>,
    #[serde(flatten)]
    terms: Conditional,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Constraint {
    From {
        start_date: Date,
    },
    Daily {
        start_time: UtcTime,
        end_time: UtcTime,
    },
}

/// The catalogue writes `01:00:00Z`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct UtcTime(Time);

/// By the catalogue's own keys, such as `input_mtok`.
type PriceList = BTreeMap<String, Option<Price>>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Price {
    Flat(Money),
    /// A prompt longer than a step's start pays that step's price for every token.
    Stepped {
        base: Money,
        tiers: Vec<PriceStep>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
struct PriceStep {
    start: u64,
    price: Money,
}

impl PriceListing {
    pub(super) fn sold_by(self, vendor: Vendor) -> Self {
        Self {
            has_cheap_weekends: vendor == Vendor::Deepseek,
            ..self
        }
    }

    pub(super) fn rates(&self, at: Timestamp, tier: Tier, prompt_tokens: u64) -> Rates {
        let variants = self.price_variants.iter().flatten();
        let mut lists: Vec<&PriceList> = variants
            .filter(|variant| variant.tier() == Some(tier) && variant.terms.holds(at))
            .map(|variant| &variant.terms.prices)
            .collect();
        let tier_is_listed = !lists.is_empty();
        let day = TimeZone::UTC.to_datetime(at).date();
        let is_off_peak = self.has_cheap_weekends
            && day >= CHEAP_WEEKENDS_FROM
            && matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday);
        lists.extend(self.prices.standard(at, is_off_peak));
        let price = |key: &str| {
            let listed = lists.iter().find_map(|list| list.get(key)?.as_ref());
            listed.map(|price| price.for_prompt(prompt_tokens))
        };
        let input = price("input_mtok").unwrap_or_default();
        let output = price("output_mtok").unwrap_or_default();
        let cache_write = price("cache_write_mtok").unwrap_or(input);
        let rates = Rates {
            input,
            input_audio: price("input_audio_mtok").unwrap_or(input),
            cache_read: price("cache_read_mtok").unwrap_or(input),
            cache_write: price("cache_write_5m_mtok").unwrap_or(cache_write),
            cache_write_long: price("cache_write_1h_mtok").unwrap_or(cache_write),
            output,
            reasoning: price("output_reasoning_mtok").unwrap_or(output),
            output_image: price("output_image_mtok").unwrap_or_default(),
            characters: price("input_mchars").unwrap_or_default(),
            audio_hour: price("input_audio_hours")
                .or(price("audio_hours"))
                .unwrap_or_default(),
            search: price("web_searches_kcount")
                .unwrap_or_default()
                .scaled(1, 1_000),
            request: price("requests_kcount")
                .unwrap_or_default()
                .scaled(1, 1_000),
        };
        if tier_is_listed {
            rates
        } else {
            rates.on_tier(tier)
        }
    }

    /// Drops the prices of services that are never asked for.
    pub(super) fn trim(&mut self) {
        if let Some(variants) = &mut self.price_variants {
            variants.retain(|variant| variant.tier().is_some());
        }
        self.price_variants.take_if(|variants| variants.is_empty());
    }
}

impl PriceSchedule {
    fn standard(&self, at: Timestamp, is_off_peak: bool) -> Option<&PriceList> {
        match self {
            Self::Always(prices) => Some(prices),
            Self::Conditional(all) => {
                let is_peak = |terms: &Conditional| {
                    matches!(terms.constraint, Some(Constraint::Daily { .. }))
                };
                let holds =
                    |terms: &&Conditional| terms.holds(at) && !(is_off_peak && is_peak(terms));
                let chosen = all.iter().rfind(holds).or(all.first());
                chosen.map(|terms| &terms.prices)
            }
        }
    }
}

impl Conditional {
    fn holds(&self, at: Timestamp) -> bool {
        let utc = TimeZone::UTC.to_datetime(at);
        match self.constraint {
            None => true,
            Some(Constraint::From { start_date }) => utc.date() >= start_date,
            Some(Constraint::Daily {
                start_time: UtcTime(start),
                end_time: UtcTime(end),
            }) => {
                if end < start {
                    !(end..start).contains(&utc.time())
                } else {
                    (start..end).contains(&utc.time())
                }
            }
        }
    }
}

impl Variant {
    fn tier(&self) -> Option<Tier> {
        let (key, value) = self
            .when
            .first_key_value()
            .filter(|_| self.when.len() == 1)?;
        match (key.as_str(), value.as_str()) {
            ("processing", "batch") => Some(Tier::Batch),
            ("service_tier", "flex") => Some(Tier::Flex),
            ("service_tier", "priority") => Some(Tier::Priority),
            _ => None,
        }
    }
}

impl Price {
    fn for_prompt(&self, tokens: u64) -> Money {
        match self {
            Self::Flat(price) => *price,
            Self::Stepped { base, tiers } => {
                let passed = tiers.iter().filter(|step| tokens > step.start);
                passed
                    .max_by_key(|step| step.start)
                    .map_or(*base, |step| step.price)
            }
        }
    }
}

impl TryFrom<String> for UtcTime {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        let instant: Timestamp = format!("2000-01-01T{text}").parse()?;
        Ok(Self(TimeZone::UTC.to_datetime(instant).time()))
    }
}

impl From<UtcTime> for String {
    fn from(time: UtcTime) -> Self {
        format!("{}Z", time.0)
    }
}
