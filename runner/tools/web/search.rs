//! `web_search`: through Tavily, which the gateway pays for, or the owner's SearXNG.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{MAX_MEGABYTES, Web};
use crate::config::SearchApi;
use crate::gateway::{Gateway, Payer};
use crate::policy::OutsideCall;
use crate::providers::{ErrorKind, Key, ModelRef, ProviderError, Secrets, http, one_line};
use crate::tools::outside::{Attempt, Outgoing};
use crate::tools::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data,
};

pub(in crate::tools) static TOOL: Tool = Tool {
    name: "web_search",
    aliases: &["WebSearch"],
    description: "Search the web.",
    parameters: &[
        Parameter::text("query", "").required(),
        Parameter::integer("limit", ""),
    ],
    offer: Offer::WhenNamed,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

const MAX_QUERY_CHARS: usize = 400;
const MAX_RESULTS: usize = 20;
const SNIPPET_CHARS: usize = 700;
const TIMEOUT: Duration = Duration::from_secs(30);
/// What one of Tavily's basic searches costs.
const CREDITS: u64 = 1;

#[derive(Deserialize)]
struct Args {
    query: String,
    limit: Option<usize>,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let query = args.query.trim();
    if !(1..=MAX_QUERY_CHARS).contains(&query.chars().count()) {
        return Err(ToolError::Failed(format!(
            "`query` must have 1 to {MAX_QUERY_CHARS} characters"
        )));
    }
    let limit = args
        .limit
        .unwrap_or(toolbox.limits.hits)
        .clamp(1, MAX_RESULTS);
    let (web, gateway, payer) = (
        toolbox.reach.web.clone(),
        toolbox.services.gateway.clone(),
        toolbox.payer.clone(),
    );
    let arguments = json!({"query": query, "limit": limit});
    let outgoing = Outgoing {
        tool: TOOL.name,
        arguments,
        target: OutsideCall::WebSearch,
        only_reads: true,
    };
    let mut trouble = None;
    let searching = async {
        web.search(query, limit, &gateway, &payer)
            .await
            .inspect_err(|cause| trouble = Some(cause.clone()))
    };
    let found = toolbox.call_out(outgoing, searching).await;
    // The model can do nothing about a missing key or a service that is down, but the owner can.
    if let Some(cause) = trouble {
        toolbox.notify(&format!("A web search failed: {cause}"));
    }
    let found = found?;
    let present = |hit: &Value| {
        let [url, title, text] =
            ["url", "title", "text"].map(|key| hit[key].as_str().unwrap_or_default());
        data::mark(&[("from", url), ("title", title)], text)
    };
    let hits: Vec<String> = found
        .as_array()
        .into_iter()
        .flatten()
        .map(present)
        .collect();
    Ok(ToolOutput::new(
        found,
        if hits.is_empty() {
            "Nothing found.".to_owned()
        } else {
            hits.join("\n")
        },
    ))
}

impl Web {
    async fn search(&self, query: &str, limit: usize, gateway: &Gateway, payer: &Payer) -> Attempt {
        let settings = &self.0.search;
        let hidden = gateway.providers().settings().key_variables();
        let key = Key::fetch(&settings.key, &hidden)
            .await
            .map_err(|cause| format!("`web-search` in the config: {cause}"))?;
        let (client, url, key) = (self.trusting_client()?, &settings.url, key.as_ref());
        let reply = match settings.api {
            SearchApi::Searxng => {
                let request = client
                    .get(url.clone())
                    .query(&[("q", query), ("format", "json")]);
                send(request, SearchApi::Searxng, url, key)
                    .await
                    .map_err(|error| error.to_string())?
            }
            SearchApi::Tavily => {
                let body = json!({"query": query, "search_depth": "basic", "max_results": limit, "include_usage": true});
                let call = || async {
                    let reply = send(
                        client.post(url.clone()).json(&body),
                        SearchApi::Tavily,
                        url,
                        key,
                    )
                    .await?;
                    let credits = reply["usage"]["credits"].as_u64().unwrap_or(CREDITS);
                    Ok((reply, credits))
                };
                let service = ModelRef::new("tavily", "search");
                gateway
                    .search(payer, &service, CREDITS, call)
                    .await
                    .map_err(|error| error.to_string())?
            }
        };
        if let Some(engines) = unresponsive_engines(&reply) {
            return Err(format!(
                "searxng: nothing was found, and these engines did not answer: {engines}. Try later, or enable others in its settings.yml"
            ));
        }
        let hit = |result: &Value| {
            let field =
                |name: &str, most| one_line(result[name].as_str().unwrap_or_default(), most);
            let url = result["url"].as_str().filter(|url| url.len() <= 2_000)?;
            Some(
                json!({"url": url, "title": field("title", 200), "text": field("content", SNIPPET_CHARS)}),
            )
        };
        Ok(reply["results"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(hit)
            .take(limit)
            .collect())
    }
}

/// SearXNG answers with no results when the engines that it asks have blocked it.
fn unresponsive_engines(reply: &Value) -> Option<String> {
    let engines = reply["unresponsive_engines"]
        .as_array()?
        .iter()
        .map(|engine| {
            let [name, why] = [0, 1].map(|place| engine[place].as_str().unwrap_or_default());
            format!("{name} ({why})")
        });
    let engines = one_line(&engines.collect::<Vec<_>>().join(", "), 300);
    (reply["results"][0].is_null() && !engines.is_empty()).then_some(engines)
}

/// Both services answer with an object that has `results`.
async fn send(
    mut request: RequestBuilder,
    api: SearchApi,
    url: &Url,
    key: Option<&Key>,
) -> Result<Value, ProviderError> {
    let service = if api == SearchApi::Tavily {
        "tavily"
    } else {
        "searxng"
    };
    let error = |kind, message: String| ProviderError::new(service, kind, message);
    if let Some(key) = key {
        request = request.bearer_auth(key.expose());
    }
    let response = request.timeout(TIMEOUT).send().await.map_err(|failure| {
        error(
            if failure.is_timeout() {
                ErrorKind::Timeout
            } else {
                ErrorKind::Outage
            },
            http::root_cause(failure),
        )
    })?;
    let status = response.status();
    let body = http::body_within(response, MAX_MEGABYTES)
        .await
        .map_err(|cause| error(ErrorKind::Malformed, cause))?;
    let body = String::from_utf8_lossy(&body).into_owned();
    let mut secrets = Secrets::of_key(key);
    secrets.add_address(url);
    if status.is_success() {
        let reply = serde_json::from_str::<Value>(&secrets.censor(body))
            .ok()
            .filter(|reply| reply["results"].is_array());
        return reply.ok_or_else(|| {
            error(
                ErrorKind::Malformed,
                "the response has no `results`".to_owned(),
            )
        });
    }
    if (api, status) == (SearchApi::Searxng, StatusCode::FORBIDDEN) {
        return Err(error(
            ErrorKind::Config,
            "HTTP 403. Add `json` to `search.formats` in its settings.yml".to_owned(),
        ));
    }
    let kind = match status.as_u16() {
        401 | 403 => ErrorKind::BadKey,
        429 => ErrorKind::RateLimit,
        432 | 433 => ErrorKind::Funds,
        500.. => ErrorKind::Outage,
        _ => ErrorKind::Rejected,
    };
    let said = one_line(&secrets.censor_failure(body), 200);
    Err(ProviderError {
        status: Some(status.as_u16()),
        ..error(kind, format!("HTTP {}: {said}", status.as_u16()))
    })
}
