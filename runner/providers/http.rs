//! The HTTP client settings that every outgoing request starts from.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Certificate, ClientBuilder, Response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Trusts the system's roots and a bundled set, so that a bare image works.
///
/// It follows no redirect, since one would carry a key header to another host. It honours the
/// proxy variables. Building reads the system's certificates, so do that on first use.
pub fn client_builder() -> ClientBuilder {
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
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

/// Reads a response within a limit on its size.
pub async fn body_within(mut response: Response, megabytes: usize) -> Result<Vec<u8>, String> {
    let most = megabytes * 1_000_000;
    let too_large = || format!("the response is larger than {megabytes} MB");
    if response
        .content_length()
        .is_some_and(|length| length > most as u64)
    {
        return Err(too_large());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
        if body.len() + chunk.len() > most {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
