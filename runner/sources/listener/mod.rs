//! The HTTP listener: its token, and its limits on connections, rate and time.

mod requests;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::header::{
    ALLOW, AUTHORIZATION, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Mailbox;
use crate::config::{Config, ListenSettings};
use crate::providers::Key;
use crate::vault::{Hash, Vault, VaultPath};

const MOST_CONNECTIONS: usize = 32;
const REQUESTS_A_MINUTE: u32 = 120;
const MINUTE: Duration = Duration::from_secs(60);
const HEAD_WITHIN: Duration = Duration::from_secs(10);
const WHOLE_WITHIN: Duration = Duration::from_secs(120);
const BUFFER_BYTES: usize = 32 * 1024;
/// With the limit on connections, this bounds how fast a token can be guessed.
const WRONG_TOKEN_PAUSE: Duration = Duration::from_millis(250);
/// A client that is still sending would lose our refusal to a reset.
const LINGER: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(5);

/// What every request is served with.
struct Doorway {
    mailbox: Mailbox,
    vault: Vault,
    own_folder: VaultPath,
    captures: bool,
    /// Hashes are compared, so the time that takes says nothing of the token.
    token: Hash,
    /// When the current minute began, and its requests so far.
    minute: Mutex<(Instant, u32)>,
}

/// A status, with the cause and the next step.
struct Rebuff(StatusCode, String);

pub(crate) fn listener_id(address: SocketAddr) -> Hash {
    Hash::of(format!("listen {address}"))
}

pub(super) async fn attend(
    settings: &ListenSettings,
    config: &Config,
    vault: &Vault,
    mailbox: &Mailbox,
) {
    let source = listener_id(settings.address);
    let (token, listener) = loop {
        let open = async {
            let token = Hash::of(Key::token(&settings.key)?.expose());
            let listener = TcpListener::bind(settings.address).await;
            Ok::<_, String>((token, listener.map_err(|error| error.to_string())?))
        };
        match open.await {
            Ok(opened) => break opened,
            Err(cause) => mailbox.report(source, Some(&cause)),
        }
        sleep(RETRY).await;
    };
    mailbox.report(source, None);
    if let Ok(address) = listener.local_addr() {
        tracing::info!("listening on {address}");
    }
    let doorway = Arc::new(Doorway {
        mailbox: mailbox.clone(),
        vault: vault.clone(),
        own_folder: config.folder.clone(),
        captures: config.sources.capture.is_some(),
        token,
        minute: Mutex::new((Instant::now(), 0)),
    });
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(doorway.clone().serve(stream))),
                Err(_) => sleep(WRONG_TOKEN_PAUSE).await,
            }
        }
    }
}

impl Doorway {
    async fn serve(self: Arc<Self>, mut stream: TcpStream) {
        let service = service_fn(|request| {
            let doorway = self.clone();
            async move { Ok::<_, Infallible>(response(doorway.admit(request).await)) }
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_WITHIN)
            .max_buf_size(BUFFER_BYTES)
            .half_close(true)
            .keep_alive(false);
        // A client that goes away, or is too slow, has been promised nothing.
        let _ = timeout(
            WHOLE_WITHIN,
            builder.serve_connection(TokioIo::new(&mut stream), service),
        )
        .await;
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }

    async fn admit(&self, request: Request<Incoming>) -> Result<(), Rebuff> {
        let given = requests::header(&request, AUTHORIZATION.as_str()).unwrap_or_default();
        let (scheme, token) = given.split_once(' ').unwrap_or_default();
        if !scheme.eq_ignore_ascii_case("bearer") || Hash::of(token.trim()) != self.token {
            sleep(WRONG_TOKEN_PAUSE).await;
            let fix = "send the token as `Authorization: Bearer TOKEN`";
            return Err(Rebuff(StatusCode::UNAUTHORIZED, fix.into()));
        }
        if !self.is_within_rate() {
            let cause = format!(
                "there were {REQUESTS_A_MINUTE} requests in this minute; send it again later"
            );
            return Err(Rebuff(StatusCode::TOO_MANY_REQUESTS, cause));
        }
        self.store(request).await
    }

    fn is_within_rate(&self) -> bool {
        let mut minute = self.minute.lock().unwrap_or_else(PoisonError::into_inner);
        if minute.0.elapsed() >= MINUTE {
            *minute = (Instant::now(), 0);
        }
        minute.1 = minute.1.saturating_add(1);
        minute.1 <= REQUESTS_A_MINUTE
    }
}

fn response(stored: Result<(), Rebuff>) -> Response<String> {
    let (status, body) = match stored {
        Ok(()) => (StatusCode::ACCEPTED, json!({"stored": true})),
        Err(Rebuff(status, cause)) => (status, json!({"error": cause})),
    };
    let mut response = Response::new(format!("{body}\n"));
    *response.status_mut() = status;
    let further = match status {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
        StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, "POST")),
        StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "60")),
        _ => None,
    };
    for (name, value) in further
        .into_iter()
        .chain([(CONTENT_TYPE, "application/json")])
    {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
