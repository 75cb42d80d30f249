//! `vaultrun models --refresh-prices`

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use reqwest::redirect::Policy;

use crate::cli::{CliError, Context, Exit};
use crate::gateway::Gateway;
use crate::providers::http::{client_builder, root_cause};

/// Over ten times the feed's size.
const MOST_BYTES: usize = 32_000_000;
const TIMEOUT: Duration = Duration::from_secs(120);

pub(super) async fn run(
    gateway: &Gateway,
    source: &str,
    context: &Context,
) -> Result<Exit, CliError> {
    let feed = match source.starts_with("https://") || source.starts_with("http://") {
        true => download(source).await.map_err(root_cause),
        false => read(source).map_err(|error| error.to_string()),
    };
    let feed = feed
        .and_then(|feed| {
            if feed.len() > MOST_BYTES {
                Err("it is over 32 MB".into())
            } else {
                Ok(feed)
            }
        })
        .map_err(|cause| {
            CliError::failed(format!(
                "cannot read {source}: {cause}. The prices in use are unchanged"
            ))
        })?;
    let info = gateway.refresh_catalogue(&feed, source)?;
    context.print(&info, |out| {
        writeln!(
            out,
            "The catalogue now has prices for {} models, from {}.",
            info.models, info.source
        )
    })?;
    Ok(Exit::Done)
}

fn read(path: &str) -> std::io::Result<Vec<u8>> {
    let mut feed = Vec::new();
    File::open(path)?
        .take(MOST_BYTES as u64 + 1)
        .read_to_end(&mut feed)?;
    Ok(feed)
}

/// No key is sent, so a redirect is safe to follow.
async fn download(url: &str) -> reqwest::Result<Vec<u8>> {
    let client = client_builder()
        .redirect(Policy::limited(5))
        .timeout(TIMEOUT)
        .build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let mut feed = Vec::new();
    while feed.len() <= MOST_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        feed.extend_from_slice(&chunk);
    }
    Ok(feed)
}
