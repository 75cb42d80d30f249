//! Turns the JSON that genai-prices publishes into the catalogue's lines.

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::CatalogueInfo;
use super::catalogue::Seller;
use super::listing::PriceListing;
use super::matching::NameMatch;

/// Where the genai-prices packages fetch their own updates.
pub(crate) const FEED_URL: &str = "https://genai-prices.pydantic.dev/v1/prices";

/// Why fetched prices were not taken into use.
#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("{from} is not a genai-prices feed: {why}. The prices in use are unchanged")]
    Invalid { from: String, why: String },
    #[error("cannot write {path}: {source}. Make the state folder writable")]
    Save { path: PathBuf, source: io::Error },
}

#[derive(Deserialize)]
struct FeedSeller {
    #[serde(flatten)]
    seller: Seller,
    models: Vec<Value>,
}

#[derive(Deserialize)]
struct FeedModel {
    #[serde(rename = "match")]
    names: NameMatch,
    #[serde(flatten)]
    listing: PriceListing,
}

pub(super) fn compact(feed: &[u8], source: &str, now: Timestamp) -> Result<String, FeedError> {
    let invalid = |why: String| FeedError::Invalid {
        from: source.to_owned(),
        why,
    };
    match lines(feed, source, now).map_err(|error| invalid(error.to_string()))? {
        (0, _) => Err(invalid("it lists no models".into())),
        (_, text) => Ok(text),
    }
}

fn lines(feed: &[u8], source: &str, now: Timestamp) -> serde_json::Result<(usize, String)> {
    let mut feed: Value = serde_json::from_slice(feed)?;
    // Version 3 wraps the array that version 2 was.
    let sellers = feed.get_mut("providers").map(Value::take).unwrap_or(feed);
    let (mut body, mut models) = (String::new(), 0);
    for FeedSeller {
        seller,
        models: entries,
    } in Vec::deserialize(sellers)?
    {
        body += &format!("@{}\n", serde_json::to_string(&seller)?);
        for entry in entries {
            // An entry in a form that is newer than this program leaves that one model unpriced.
            let Ok(FeedModel { names, mut listing }) = FeedModel::deserialize(&entry) else {
                tracing::warn!(seller = seller.id, model = %entry["id"], "cannot read this price");
                continue;
            };
            listing.trim();
            body += &format!(
                "{}\t{}\n",
                serde_json::to_string(&names)?,
                serde_json::to_string(&listing)?
            );
            models += 1;
        }
    }
    let info = CatalogueInfo {
        source: source.to_owned(),
        fetched: now,
        models,
    };
    Ok((models, format!("{}\n{body}", serde_json::to_string(&info)?)))
}
