//! One live session with an MCP server, over a child's pipes or streamable HTTP.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{Peer, RoleClient, ServiceExt};
use tokio::io::{AsyncRead, ReadBuf};

use crate::config::McpTransport;
use crate::providers::Program;
use crate::providers::{Secrets, http, one_line};

/// What a server may send in answer to one request, its notifications included.
const MAX_BYTES: usize = 8_000_000;

pub(super) struct McpConnection {
    service: RunningService<RoleClient, ClientConfig>,
    pub watch: Watch,
}

/// What it takes to explain a failure.
#[derive(Default)]
pub(super) struct Watch {
    program: Option<Program>,
    received: Arc<AtomicUsize>,
    pub secrets: Secrets,
}

impl McpConnection {
    /// The client offers the server nothing: no sampling, no roots, no questions.
    pub(super) async fn open(transport: &McpTransport) -> Result<Self, String> {
        let client = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("vaultrun", env!("CARGO_PKG_VERSION")),
        );
        let mut watch = Watch::default();
        let service = match transport {
            McpTransport::Stdio {
                command,
                args,
                env,
                folder,
            } => {
                watch.secrets.add_arguments(args);
                let env = watch.secrets.fill(env)?;
                let (program, input, output) = Program::start(
                    Program::command(command)
                        .args(args)
                        .envs(env)
                        .current_dir(folder),
                )
                .map_err(|error| format!("cannot start `{}`: {error}", command.display()))?;
                watch.program = Some(program);
                client
                    .serve((
                        Metered {
                            stream: output,
                            received: watch.received.clone(),
                        },
                        input,
                    ))
                    .await
            }
            McpTransport::Http { url, headers } => {
                watch.secrets.add_address(url);
                let headers = watch.secrets.fill(headers)?;
                for (name, value) in &headers {
                    watch.secrets.add_header(name, value);
                }
                let header = |(name, value): (String, String)| {
                    let parsed = HeaderName::try_from(&name)
                        .ok()
                        .zip(HeaderValue::try_from(value.trim()).ok());
                    parsed.ok_or_else(|| format!("its header `{name}` is not valid"))
                };
                let headers = headers.into_iter().map(header).collect::<Result<_, _>>()?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers)
                    .max_sse_event_size(MAX_BYTES)
                    .max_json_response_size(MAX_BYTES);
                let http = http::client_builder().build().map_err(http::root_cause)?;
                client
                    .serve(StreamableHttpClientTransport::with_client(http, config))
                    .await
            }
        };
        match service {
            Ok(service) => Ok(Self { service, watch }),
            Err(error) => Err(watch.explain(error).await),
        }
    }

    /// Starts a fresh count of what the server sends.
    pub(super) fn peer(&self) -> Peer<RoleClient> {
        self.watch.received.store(0, Ordering::Relaxed);
        self.service.peer().clone()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    /// Ends an HTTP session, or lets a child see the end of its input before it is signalled.
    pub(super) async fn close(mut self) {
        let _ = self
            .service
            .close_with_timeout(std::time::Duration::from_secs(2))
            .await;
    }
}

impl Watch {
    pub(super) async fn explain(&mut self, error: impl ToString) -> String {
        if self.received.load(Ordering::Relaxed) > MAX_BYTES {
            return "it sent more than 8 MB in answer to one request".to_owned();
        }
        let error = one_line(
            &self
                .secrets
                .censor_failure(without_type_names(&error.to_string())),
            400,
        );
        let Some(program) = &mut self.program else {
            return error;
        };
        match program
            .last_words(|text| self.secrets.censor_failure(text.to_owned()))
            .await
            .as_str()
        {
            "" => format!("it ended, or does not speak MCP ({error})"),
            said => format!("it ended, or does not speak MCP ({error}). It last said: {said}"),
        }
    }
}

/// rmcp puts the Rust type of its transport into its errors.
fn without_type_names(error: &str) -> String {
    let cause = error
        .split_once("Transport [")
        .and_then(|(_, rest)| rest.split_once("] error: "));
    cause.map_or(error, |(_, cause)| cause).to_owned()
}

/// Breaks off once too much has come.
struct Metered<R> {
    stream: R,
    received: Arc<AtomicUsize>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Metered<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.received.load(Ordering::Relaxed) > MAX_BYTES {
            return Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.received
            .fetch_add(buffer.filled().len() - before, Ordering::Relaxed);
        Poll::Ready(Ok(()))
    }
}
