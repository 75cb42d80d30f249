//! The genai-prices catalogue as lines of text, so that a look-up parses only one seller's names.
//!
//! The first line is a [`CatalogueInfo`]. Then each seller has a line that starts with `@`, and
//! below it a line for each model: its [`Match`], a tab, and its [`Listing`]. All are JSON.

use std::borrow::Cow;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::FeedError;
use super::listing::PriceListing;
use super::matching::{NameMatch, regex_finds, with_dashed_date};

const SHIPPED: &str = include_str!("catalogue.tsv");

/// Where the prices in use came from, and when.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CatalogueInfo {
    pub(crate) source: String,
    pub(crate) fetched: Timestamp,
    pub models: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Seller {
    pub id: String,
    api_pattern: String,
    /// Sellers whose models this one also offers, at their prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fallback_model_providers: Option<Vec<String>>,
}

pub(super) struct Catalogue {
    /// Where the owner's refreshed copy is, if there is one.
    refreshed: PathBuf,
    seen: Mutex<Option<SystemTime>>,
}

impl Catalogue {
    pub(super) fn new(state: &Path) -> Self {
        Self {
            refreshed: state.join("prices.tsv"),
            seen: Mutex::default(),
        }
    }

    /// By the seller's id or, without one, by the address of its API.
    pub(super) fn find(
        &self,
        seller: Option<&str>,
        url: &str,
        model: &str,
    ) -> Option<PriceListing> {
        let text = self.text();
        let (seller, own) = sections(&text).find(|(candidate, _)| match seller {
            Some(id) => candidate.id == id,
            None => regex_finds(&format!("^{}", candidate.api_pattern), url),
        })?;
        let resold = seller.fallback_model_providers.iter().flatten();
        let resold = resold.filter_map(|id| sections(&text).find(|(other, _)| other.id == *id));
        let offered: Vec<&str> = std::iter::once(own)
            .chain(resold.map(|(_, models)| models))
            .collect();
        let named = |name: &str| offered.iter().find_map(|models| listing_in(models, name));
        let name = model.to_lowercase();
        named(&name).or_else(|| named(&with_dashed_date(&name)?))
    }

    pub(super) fn info(&self) -> CatalogueInfo {
        info_of(&self.text()).unwrap_or_default()
    }

    /// Whether another process has replaced the refreshed copy since the last call.
    pub(super) fn was_refreshed(&self) -> bool {
        let modified = fs::metadata(&self.refreshed)
            .and_then(|file| file.modified())
            .ok();
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *seen, modified) != modified
    }

    pub(super) fn install(&self, text: &str) -> Result<CatalogueInfo, FeedError> {
        let save = || {
            let folder = self.refreshed.parent().unwrap_or(Path::new("."));
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&self.refreshed)
                .map_err(|failure| failure.error)
        };
        save().map_err(|source| FeedError::Save {
            path: self.refreshed.clone(),
            source,
        })?;
        Ok(self.info())
    }

    /// The newer of the two, so that an old refresh does not outlive an upgrade.
    fn text(&self) -> Cow<'static, str> {
        let fetched = |text: &str| info_of(text).map(|info| info.fetched);
        match fs::read_to_string(&self.refreshed) {
            Ok(text) if fetched(&text) > fetched(SHIPPED) => Cow::Owned(text),
            _ => Cow::Borrowed(SHIPPED),
        }
    }
}

fn info_of(text: &str) -> Option<CatalogueInfo> {
    serde_json::from_str(text.lines().next()?).ok()
}

fn sections(text: &str) -> impl Iterator<Item = (Seller, &str)> {
    text.split("\n@").skip(1).filter_map(|section| {
        let (seller, models) = section.split_once('\n')?;
        Some((serde_json::from_str(seller).ok()?, models))
    })
}

fn listing_in(models: &str, name: &str) -> Option<PriceListing> {
    let (_, listing) = models
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .find(|(names, _)| {
            serde_json::from_str(names).is_ok_and(|names: NameMatch| names.covers(name))
        })?;
    serde_json::from_str(listing).ok()
}
