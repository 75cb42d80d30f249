//! What every outgoing request shares: the client's settings, and a bounded read of the response.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Certificate, ClientBuilder, Response};
use tokio::time::timeout;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Trusts the system's roots and a bundled set, so that a bare image works.
///
/// It follows no redirect, since one would carry a key header to another host. It honours the
/// proxy variables. Building reads the system's certificates, so do that on first use.
pub(crate) fn client_builder() -> ClientBuilder {
    let bundled = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter();
    common().tls_certs_merge(bundled.filter_map(|root| Certificate::from_der(root).ok()))
}

/// For `http://` addresses only. It loads no roots, which spares a short run several milliseconds.
pub(super) fn plain_client_builder() -> ClientBuilder {
    common().tls_certs_only([])
}

fn common() -> ClientBuilder {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but it cross-builds easily"
    )]
    let crypto = rustls::crypto::ring::default_provider();
    // This fails only when one is already installed.
    let _ = crypto.install_default();
    ClientBuilder::new()
        .user_agent(concat!("vaultrun/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
}

/// Why a request failed, without its URL, which may hold a secret.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

/// Why a response's body was not read to its end.
pub(crate) enum BodyError {
    TooLarge,
    Stalled,
    Broken(reqwest::Error),
}

/// Reads a body of at most `most` bytes, and waits at most `pause` for each piece of it.
pub(crate) async fn read_body(
    response: &mut Response,
    most: usize,
    pause: Duration,
) -> Result<Vec<u8>, BodyError> {
    if response
        .content_length()
        .is_some_and(|length| length > most as u64)
    {
        return Err(BodyError::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) = timeout(pause, response.chunk())
        .await
        .map_err(|_| BodyError::Stalled)?
        .map_err(BodyError::Broken)?
    {
        if body.len() + chunk.len() > most {
            return Err(BodyError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// For a caller that limits the time of the whole request, and only reports a failure.
pub(crate) async fn body_within(
    mut response: Response,
    megabytes: usize,
) -> Result<Vec<u8>, String> {
    let body = read_body(&mut response, megabytes * 1_000_000, Duration::MAX).await;
    body.map_err(|error| match error {
        BodyError::TooLarge => format!("the response is larger than {megabytes} MB"),
        BodyError::Stalled => "the response stalled".to_owned(),
        BodyError::Broken(error) => root_cause(error),
    })
}
