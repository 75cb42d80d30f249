//! Reads a response within the limit on a page's size.

use reqwest::Response;

use crate::providers::http;

const MAX_MEGABYTES: usize = 5;

pub(super) async fn body(response: Response) -> Result<Vec<u8>, String> {
    http::body_within(response, MAX_MEGABYTES).await
}
