//! Reads a response within a limit on its size.

use reqwest::Response;

use crate::providers::http::root_cause;

const MAX_BYTES: usize = 5_000_000;

pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let too_large = || "the response is larger than 5 MB".to_owned();
    if response
        .content_length()
        .is_some_and(|length| length > MAX_BYTES as u64)
    {
        return Err(too_large());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
        if body.len() + chunk.len() > MAX_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
