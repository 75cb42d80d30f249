//! `web_fetch`: one public page, as markdown.

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::readable::{self, Article};
use super::{MAX_MEGABYTES, Web};
use crate::policy::{Decision, OutsideCall, Policy};
use crate::providers::{http, one_line};
use crate::tools::outside::{Attempt, Outgoing};
use crate::tools::paging::{PAGE, Page};
use crate::tools::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data,
};

pub(in crate::tools) static TOOL: Tool = Tool {
    name: "web_fetch",
    aliases: &["WebFetch", "fetch_url"],
    description: "Read a public web page.",
    parameters: &[Parameter::text("url", "").required(), PAGE],
    offer: Offer::WhenNamed,
    run: ToolFunction::Async(|toolbox, arguments| Box::pin(run(toolbox, arguments))),
};

const MAX_URL_BYTES: usize = 8_000;
const MAX_REDIRECTS: usize = 10;
/// For all hops together.
const TIMEOUT: Duration = Duration::from_secs(30);
const WANTED_TYPES: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.1";

#[derive(Deserialize)]
struct Args {
    url: String,
    page: Option<usize>,
}

async fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let mut url = (Url::parse(args.url.trim())
        .ok()
        .filter(|url| url.as_str().len() <= MAX_URL_BYTES))
    .ok_or_else(|| {
        ToolError::failed(
            "`url` must be a whole address of up to 8,000 bytes, such as https://example.com/page",
        )
    })?;
    url.set_fragment(None);
    let (web, arguments) = (toolbox.reach.web.clone(), json!({"url": url.as_str()}));
    web.0
        .guard
        .check(&url)
        .map_err(|refusal| toolbox.refuse_call(&target(&url), &arguments, refusal))?;

    let judge = toolbox.fork();
    let outgoing = Outgoing {
        tool: TOOL.name,
        arguments,
        target: target(&url),
        only_reads: true,
    };
    let gate = web.clone();
    let admit = move |from: &Url, to: &Url| gate.admit_redirect(from, to, &judge);
    let mut fetched = toolbox.call_out(outgoing, web.fetch(url, admit)).await?;

    let [from, title, text] =
        ["url", "title", "text"].map(|key| fetched[key].as_str().unwrap_or_default());
    let page = Page::of_text(text, args.page, toolbox.limits.page)?;
    let shown = text[page.range.clone()].to_owned();
    let marked = format!(
        "{}\n{}",
        data::mark(&[("from", from), ("title", title)], &shown),
        page.more()
    );
    fetched["text"] = shown.into();
    Ok(ToolOutput::new(fetched, marked.trim_end()))
}

fn target(url: &Url) -> OutsideCall {
    OutsideCall::WebFetch {
        host: url.host_str().unwrap_or_default().to_owned(),
    }
}

impl Web {
    /// The `url`, `title` and `text` of a page that the owner has shared. Only a `deny` rule of the
    /// config's, or the address guard, keeps it out.
    pub(crate) async fn clip(&self, url: Url, policy: &Policy) -> Result<Value, String> {
        let admit = |url: &Url| {
            self.0.guard.check(url).map_err(|it| it.to_string())?;
            match policy.judge_call(&target(url)) {
                verdict if verdict.decision == Decision::Deny => Err(verdict.reason.to_string()),
                _ => Ok(()),
            }
        };
        admit(&url)?;
        self.fetch(url, |_: &Url, to: &Url| admit(to)).await
    }

    async fn fetch(&self, url: Url, admit: impl Fn(&Url, &Url) -> Result<(), String>) -> Attempt {
        let download = async {
            let response = self.follow(url, admit).await?;
            let (url, kind) = (
                response.url().to_string(),
                header(&response, CONTENT_TYPE).to_lowercase(),
            );
            if !(kind.is_empty()
                || ["text/", "json", "xml"]
                    .iter()
                    .any(|textual| kind.contains(textual)))
            {
                return Err(format!(
                    "the page is {}, and only HTML and text can be read",
                    one_line(&kind, 60)
                ));
            }
            Ok((url, kind, http::body_within(response, MAX_MEGABYTES).await?))
        };
        let downloaded = tokio::time::timeout(TIMEOUT, download).await;
        let (url, kind, body) = downloaded.map_err(|_| "the page took more than 30 seconds")??;
        let charset = kind
            .split("charset=")
            .nth(1)
            .and_then(|rest| rest.split(';').next())
            .unwrap_or_default();
        let encoding = Encoding::for_label(charset.trim_matches('"').as_bytes()).unwrap_or(UTF_8);
        let text = encoding.decode(&body).0.into_owned();
        let Article { title, text } = match kind.contains("html") {
            true => readable::article(self.0.program, text, &url).await?,
            false => Article {
                title: String::new(),
                text,
            },
        };
        if text.trim().is_empty() {
            return Err("the page has no readable text; it may need JavaScript".to_owned());
        }
        Ok(json!({"url": url, "title": one_line(&title, 200), "text": text}))
    }

    async fn follow(
        &self,
        mut url: Url,
        admit: impl Fn(&Url, &Url) -> Result<(), String>,
    ) -> Result<Response, String> {
        let client = self.guarded_client()?;
        for _ in 0..=MAX_REDIRECTS {
            let sent = client
                .get(url.clone())
                .header(ACCEPT, WANTED_TYPES)
                .send()
                .await;
            let response = sent.map_err(|error| {
                format!("the page could not be fetched: {}", http::root_cause(error))
            })?;
            let (status, location) = (response.status(), header(&response, LOCATION));
            if status.is_success() {
                return Ok(response);
            }
            if !status.is_redirection() || location.is_empty() {
                return Err(format!("the server answered {status}"));
            }
            let next = url
                .join(&location)
                .ok()
                .filter(|next| next.as_str().len() <= MAX_URL_BYTES);
            let next = next.ok_or("the server redirects to something that is not an address")?;
            admit(&url, &next)?;
            url = next;
        }
        Err(format!(
            "the server redirects more than {MAX_REDIRECTS} times"
        ))
    }

    /// What let the first address through covers its own site. Another site needs its own permission,
    /// or an open redirect on an allowed site would lead anywhere.
    fn admit_redirect(&self, from: &Url, to: &Url, judge: &Toolbox) -> Result<(), String> {
        let arguments = json!({"url": to.as_str()});
        if let Err(refusal) = self.0.guard.check(to) {
            return Err(format!(
                "the page redirects, and {}",
                judge.refuse_call(&target(to), &arguments, refusal)
            ));
        }
        let site = |url: &Url| {
            url.host_str()
                .unwrap_or_default()
                .trim_start_matches("www.")
                .to_owned()
        };
        let verdict = judge.view().policy().judge_call(&target(to));
        if site(from) == site(to) && verdict.decision != Decision::Deny {
            return Ok(());
        }
        if verdict.decision == Decision::Ask {
            return Err(format!(
                "the page redirects to another site. Call web_fetch with {to} to ask for it"
            ));
        }
        judge
            .log_call(&target(to), &arguments, &verdict)
            .map_err(|error| error.to_string())?;
        match verdict.decision {
            Decision::Allow => Ok(()),
            _ => Err(format!(
                "the page redirects to {}, which is refused because {}",
                site(to),
                verdict.reason
            )),
        }
    }
}

fn header(response: &Response, name: HeaderName) -> String {
    let value = response.headers().get(name);
    value
        .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        .unwrap_or_default()
}
