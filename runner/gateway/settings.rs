//! The config's `budget`, `prices` and `quotas` tables.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use globset::{GlobBuilder, GlobMatcher};
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Money;
use super::prices::TAVILY;
use crate::providers::{ModelRef, ProvidersSettings};

/// The part of the config that the gateway is opened with.
#[derive(Clone, Debug)]
pub struct Settings {
    pub providers: ProvidersSettings,
    pub prices: PricesSettings,
    pub quotas: QuotasSettings,
    pub budget: Budget,
    /// Where the day and the month begin.
    pub timezone: TimeZone,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            providers: ProvidersSettings::default(),
            prices: PricesSettings::default(),
            quotas: QuotasSettings::default(),
            budget: Budget::default(),
            timezone: TimeZone::UTC,
        }
    }
}

/// The caps. Zero allows only what is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub run: Money,
    pub day: Money,
    pub month: Money,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            run: Money::from_cents(50),
            day: Money::from_cents(200),
            month: Money::from_cents(2_000),
        }
    }
}

/// The owner's own prices, which come before the catalogue's.
pub type PricesSettings = ByModel<PriceSettings>;
/// The rate limits and daily allowances that the owner has stated.
pub type QuotasSettings = ByModel<QuotaSettings>;

/// One entry under `prices`, in dollars per million tokens unless it says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PriceSettings {
    pub input: Option<Money>,
    pub(crate) output: Option<Money>,
    #[serde(alias = "cache_read")]
    pub(crate) cache_read: Option<Money>,
    #[serde(alias = "cache_write")]
    pub(crate) cache_write: Option<Money>,
    /// Dollars per hour of audio.
    #[serde(alias = "audio_hour")]
    pub(crate) audio_hour: Option<Money>,
    /// Dollars per million characters that are spoken.
    pub(crate) characters: Option<Money>,
    /// Dollars per request, or per search credit.
    pub(crate) request: Option<Money>,
}

/// One entry under `quotas`: an allowance that all the models it matches share.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct QuotaSettings {
    pub(crate) requests_per_minute: Option<NonZeroU32>,
    pub(crate) requests_per_day: Option<NonZeroU32>,
    pub(crate) tokens_per_day: Option<NonZeroU64>,
    /// The zone whose midnight resets the allowance; the provider's own if absent.
    #[serde(deserialize_with = "zone")]
    pub(crate) timezone: Option<TimeZone>,
    /// Requests within the allowance cost nothing.
    pub(crate) free: Option<bool>,
}

fn zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(deserializer)?;
    TimeZone::get(&name).map(Some).map_err(|_| {
        de::Error::custom(format!(
            "`{name}` is not a time zone; use a name such as America/Los_Angeles"
        ))
    })
}

/// A table whose keys are models or patterns of them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct ByModel<T>(pub BTreeMap<ModelPattern, T>);

impl<T> Default for ByModel<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> ByModel<T> {
    /// A model's name alone reads as a provider's, and would silently match nothing.
    pub(crate) fn validate(&self, providers: &ProvidersSettings) -> Result<(), String> {
        let known = providers.names();
        let bare = self.0.keys().filter(|pattern| pattern.0.model == "*");
        let mut named = bare.map(|pattern| &pattern.0.provider);
        match named.find(|name| *name != TAVILY && !known.contains(name)) {
            Some(name) => Err(format!(
                "there is no provider named `{name}`; write `provider/model`, where the provider is one of {}",
                known.join(", ")
            )),
            None => Ok(()),
        }
    }

    /// The entry that names the model, else the longest pattern that matches it.
    pub fn find(&self, model: &ModelRef) -> Option<(&ModelPattern, &T)> {
        self.0
            .iter()
            .filter(|(pattern, _)| pattern.matches(model))
            .max_by_key(|(pattern, _)| (pattern.is_exact(), pattern.0.model.len()))
    }
}

/// `provider/model`, where the model may hold `*` and `{a,b}`. A bare provider means all its models.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelPattern(ModelRef);

impl ModelPattern {
    pub(super) fn new(provider: &str, models: &str) -> Self {
        Self(ModelRef::new(provider, models))
    }

    /// The pattern's own text as a model, which it always matches.
    pub(super) fn as_model(&self) -> &ModelRef {
        &self.0
    }

    pub(crate) fn matches(&self, model: &ModelRef) -> bool {
        let name = model.model.to_lowercase();
        self.0.provider == model.provider
            && match self.0.model.strip_prefix('*') {
                // The usual patterns need no regular expression.
                Some(ending) if !ending.contains(['*', '{']) => name.ends_with(ending),
                _ if name == self.0.model => true,
                _ if self.is_exact() => false,
                _ => self.glob().is_ok_and(|glob| glob.is_match(name)),
            }
    }

    fn is_exact(&self) -> bool {
        !self.0.model.contains(['*', '{'])
    }

    fn glob(&self) -> Result<GlobMatcher, globset::Error> {
        Ok(GlobBuilder::new(&self.0.model).build()?.compile_matcher())
    }
}

impl TryFrom<String> for ModelPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let whole = if text.contains('/') {
            text
        } else {
            format!("{text}/*")
        };
        let pattern = whole
            .to_lowercase()
            .parse()
            .map(Self)
            .map_err(|error| error.to_string())?;
        if !pattern.is_exact() {
            pattern.glob().map_err(|error| error.to_string())?;
        }
        Ok(pattern)
    }
}

impl std::fmt::Display for ModelPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
