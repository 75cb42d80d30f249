//! `vaultrun models --refresh-prices`

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use reqwest::Response;
use reqwest::redirect::Policy;

use crate::cli::{CliError, Context, Exit};
use crate::gateway::Gateway;
use crate::providers::http::{body_within, client_builder, root_cause};

/// Over ten times the feed's size.
const MAX_MEGABYTES: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(120);

pub(super) async fn run(
    gateway: &Gateway,
    source: &str,
    context: &Context,
) -> Result<Exit, CliError> {
    let feed = match source.starts_with("https://") || source.starts_with("http://") {
        true => download(source).await,
        false => read(source),
    };
    let feed = feed.map_err(|cause| {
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

fn read(path: &str) -> Result<Vec<u8>, String> {
    let (most, mut feed) = (MAX_MEGABYTES * 1_000_000, Vec::new());
    let read = File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut feed));
    match read.map_err(|error| error.to_string())? > most {
        true => Err(format!("it is over {MAX_MEGABYTES} MB")),
        false => Ok(feed),
    }
}

/// No key is sent, so a redirect is safe to follow.
async fn download(url: &str) -> Result<Vec<u8>, String> {
    let client = client_builder().redirect(Policy::limited(5));
    let client = client.timeout(TIMEOUT).build().map_err(root_cause)?;
    let response = client.get(url).send().await;
    let response = response.and_then(Response::error_for_status);
    body_within(response.map_err(root_cause)?, MAX_MEGABYTES).await
}
