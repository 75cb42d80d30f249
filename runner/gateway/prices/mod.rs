//! What a model costs: the owner's price, else nothing if it is local or free, else the
//! catalogue's, else a deliberately high guess.

mod catalogue;
mod feed;
mod listing;
mod matching;
mod rates;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde::Serialize;

pub(crate) use catalogue::CatalogueInfo;
pub(crate) use feed::{FEED_URL, FeedError};
pub(crate) use rates::Rates;

use self::catalogue::Catalogue;
use self::listing::PriceListing;
use super::{Money, PriceSettings, PricesSettings, Purchase};
use crate::providers::{Api, Endpoint, KeySource, ModelRef, Tier, Vendor};

/// The one paid service that is not a model provider.
pub(super) const TAVILY: &str = "tavily";
/// Tavily's pay-as-you-go price of one credit.
const TAVILY_CREDIT: Money = Money::from_nanos(8_000_000);

/// How a model's price is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PriceSource {
    Config,
    Catalogue,
    /// The provider's own list of models.
    Provider,
    /// Ollama, or a server on the owner's network that takes no key.
    Local,
    FreeTier,
    /// A CLI back end that uses its own login.
    Subscription,
    /// No price is known, so costs are estimates.
    Unknown,
}

/// One model's prices, for any time, tier and prompt length.
#[derive(Clone, Debug)]
pub struct Tariff {
    pub source: PriceSource,
    terms: PriceTerms,
}

#[derive(Clone, Debug)]
enum PriceTerms {
    Flat(Rates),
    Listed(Arc<PriceListing>),
}

impl Tariff {
    pub fn rates(&self, at: Timestamp, tier: Tier, prompt_tokens: u64) -> Rates {
        match &self.terms {
            PriceTerms::Flat(rates) => rates.on_tier(tier),
            PriceTerms::Listed(listing) => listing.rates(at, tier, prompt_tokens),
        }
    }

    pub fn is_guess(&self) -> bool {
        self.source == PriceSource::Unknown
    }

    fn flat(source: PriceSource, rates: Rates) -> Self {
        Self {
            source,
            terms: PriceTerms::Flat(rates),
        }
    }

    /// An entry that lacks a price which `kind` needs is completed with the guess.
    fn configured(set: &PriceSettings, kind: Purchase) -> Self {
        let by_token = set.input.is_some() && (set.output.is_some() || kind == Purchase::Embedding);
        let whole = by_token
            || set.request.is_some()
            || (kind == Purchase::Transcription && set.audio_hour.is_some())
            || (kind == Purchase::Speech && set.characters.or(set.audio_hour).is_some());
        let (source, base) = match whole {
            true => (PriceSource::Config, Rates::default()),
            false => (PriceSource::Unknown, Rates::guess(kind)),
        };
        let plain = Rates::per_token(
            set.input.unwrap_or(base.input),
            set.output.unwrap_or(base.output),
        );
        let cache_write = set.cache_write.unwrap_or(plain.input);
        Self::flat(
            source,
            Rates {
                cache_read: set.cache_read.unwrap_or(plain.input),
                cache_write,
                cache_write_long: cache_write,
                characters: set.characters.unwrap_or(base.characters),
                audio_hour: set.audio_hour.unwrap_or(base.audio_hour),
                request: set.request.unwrap_or(base.request),
                ..plain
            },
        )
    }
}

pub(super) struct Prices {
    overrides: PricesSettings,
    catalogue: Catalogue,
    found: Mutex<HashMap<ModelRef, Option<Arc<PriceListing>>>>,
}

impl Prices {
    pub(super) fn new(overrides: PricesSettings, state: &Path) -> Self {
        Self {
            overrides,
            catalogue: Catalogue::new(state),
            found: Mutex::default(),
        }
    }

    /// `endpoint` is `None` for a service that is not a model provider.
    pub(super) fn tariff(
        &self,
        model: &ModelRef,
        endpoint: Option<&Endpoint>,
        kind: Purchase,
    ) -> Tariff {
        if let Some((_, set)) = self.overrides.find(model) {
            return Tariff::configured(set, kind);
        }
        if kind == Purchase::Search && model.provider == TAVILY {
            let rates = Rates {
                request: TAVILY_CREDIT,
                ..Rates::default()
            };
            return Tariff::flat(PriceSource::Catalogue, rates);
        }
        if endpoint.is_some_and(|endpoint| runs_locally(model, endpoint)) {
            return Tariff::flat(PriceSource::Local, Rates::default());
        }
        if endpoint.is_some_and(|endpoint| endpoint.api.is_cli() && endpoint.key == KeySource::None)
        {
            return Tariff::flat(PriceSource::Subscription, Rates::default());
        }
        match endpoint.and_then(|endpoint| self.listing(model, endpoint)) {
            Some(listing) => Tariff {
                source: PriceSource::Catalogue,
                terms: PriceTerms::Listed(listing),
            },
            None => Tariff::flat(PriceSource::Unknown, Rates::guess(kind)),
        }
    }

    pub(super) fn free_tier() -> Tariff {
        Tariff::flat(PriceSource::FreeTier, Rates::default())
    }

    pub(super) fn context_window(&self, model: &ModelRef, endpoint: &Endpoint) -> Option<u64> {
        self.listing(model, endpoint)?.context_window
    }

    pub(super) fn info(&self) -> CatalogueInfo {
        self.catalogue.info()
    }

    pub(super) fn install(
        &self,
        feed: &[u8],
        source: &str,
        now: Timestamp,
    ) -> Result<CatalogueInfo, FeedError> {
        let info = self.catalogue.install(&feed::compact(feed, source, now)?)?;
        self.found
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
        Ok(info)
    }

    fn listing(&self, model: &ModelRef, endpoint: &Endpoint) -> Option<Arc<PriceListing>> {
        let seller = match endpoint.vendor {
            Vendor::Openai => Some("openai"),
            Vendor::Anthropic => Some("anthropic"),
            Vendor::Gemini => Some("google"),
            Vendor::Openrouter => Some("openrouter"),
            Vendor::Deepseek => Some("deepseek"),
            Vendor::Nvidia => Some("nvidia"),
            // Every seller in the catalogue is reached over TLS.
            Vendor::Other if endpoint.base_url.scheme() == "https" => None,
            Vendor::Other => return None,
        };
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if self.catalogue.was_refreshed() {
            found.clear();
        }
        let name = model.model.strip_prefix("models/").unwrap_or(&model.model);
        let look_up = || {
            self.catalogue
                .find(seller, endpoint.base_url.as_str(), name)
                .map(|listing| Arc::new(listing.sold_by(endpoint.vendor)))
        };
        found.entry(model.clone()).or_insert_with(look_up).clone()
    }
}

/// An Ollama server also relays to its maker's paid cloud, for models tagged `cloud`. Any other server
/// of the owner's may be a proxy that holds a key.
fn runs_locally(model: &ModelRef, endpoint: &Endpoint) -> bool {
    let in_cloud = model.model.ends_with(":cloud")
        || model.model.ends_with("-cloud")
        || endpoint
            .base_url
            .host_str()
            .is_some_and(|host| host.ends_with("ollama.com"));
    let is_ollama = endpoint.api == Api::Ollama || endpoint.name == "ollama";
    !in_cloud && (is_ollama || (endpoint.is_own_server() && !is_only_sold(&model.model)))
}

/// Whether the model's weights are not published, so that whoever serves it pays for it.
fn is_only_sold(name: &str) -> bool {
    #[rustfmt::skip]
    const FAMILIES: &[&str] = &[
        "claude", "anthropic.", "sonnet", "opus-4", "opus-5", "haiku", "gpt-3", "gpt-4", "gpt-5", "gpt-6",
        "gpt-7", "gpt-image", "gpt-transcribe", "gpt-live", "chatgpt", "o1", "o3", "o4", "text-embedding-3",
        "text-embedding-ada", "text-embedding-00", "gemini", "grok", "sonar", "amazon.", "voyage",
        "deepseek-chat", "deepseek-reasoner", "deepseek-flash", "qwen-max", "qwen-plus", "qwen3-max",
    ];
    const ROUTERS: [&str; 4] = ["openrouter/", "bedrock/", "azure/", "vertex_ai/"];
    let name = name.to_lowercase();
    let own = name.rsplit('/').next().unwrap_or(&name);
    // Bedrock puts a region first, as in `us.anthropic.claude`.
    let without_region = own.split_once('.').map_or(own, |(_, rest)| rest);
    ROUTERS.iter().any(|router| name.starts_with(router))
        || (FAMILIES.iter())
            .any(|family| own.starts_with(family) || without_region.starts_with(family))
}
