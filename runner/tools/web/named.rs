//! Fetches an address that the config names, such as a feed's.
//!
//! The owner chose it, so it may well be local. Its server chooses where it redirects to, so any other
//! host is under the address guard.

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Response, StatusCode, Url};

use super::Web;
use crate::providers::http;

const MAX_REDIRECTS: usize = 10;

impl Web {
    /// A success, or "not modified". The caller sets the time allowed.
    pub(crate) async fn get_named(
        &self,
        named: &Url,
        headers: &HeaderMap,
    ) -> Result<Response, String> {
        let (mut url, mut has_left) = (named.clone(), false);
        for _ in 0..=MAX_REDIRECTS {
            has_left |= url.host() != named.host();
            let client = match has_left {
                true => {
                    let checked = self.0.guard.check(&url);
                    checked.map_err(|refusal| format!("it redirects, and {refusal}"))?;
                    self.guarded_client()?
                }
                false => self.trusting_client()?,
            };
            let sent = client
                .get(url.clone())
                .headers(headers.clone())
                .send()
                .await;
            let response = sent.map_err(http::root_cause)?;
            let status = response.status();
            if status.is_success() || status == StatusCode::NOT_MODIFIED {
                return Ok(response);
            }
            let location = response
                .headers()
                .get(LOCATION)
                .filter(|_| status.is_redirection());
            let next = location.and_then(|to| url.join(to.to_str().ok()?).ok());
            url = next.ok_or_else(|| format!("the server answered {status}"))?;
        }
        Err(format!(
            "the server redirects more than {MAX_REDIRECTS} times"
        ))
    }
}
