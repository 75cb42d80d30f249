//! The config's servers. Each starts at its first request, and stops when idle or when it misbehaves.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::connection::McpConnection;
use crate::config::McpServer;
use crate::providers::one_line;

const MAX_LIST_PAGES: usize = 100;

/// The MCP servers that a process's runs share.
#[derive(Clone, Default)]
pub(crate) struct Servers(Vec<Arc<Server>>);

pub(super) struct Server {
    pub name: String,
    settings: McpServer,
    /// Held for a whole request, so that stopping a server never costs another run its call.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connection: Option<McpConnection>,
    requests: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum McpError {
    /// The server works, and turned the request down.
    #[error("{0}")]
    Declined(String),
    #[error(
        "The MCP server `{server}` failed: {cause}. Check its entry under `mcp` in the config."
    )]
    Broken { server: String, cause: String },
}

impl Servers {
    pub(in crate::tools) fn new(settings: &BTreeMap<String, McpServer>) -> Self {
        let server = |(name, settings): (&String, &McpServer)| {
            Arc::new(Server {
                name: name.clone(),
                settings: settings.clone(),
                state: Mutex::default(),
            })
        };
        Self(settings.iter().map(server).collect())
    }

    /// Starts each server and asks how many tools it has.
    pub(crate) async fn count_tools(&self) -> Vec<(&str, Result<usize, String>)> {
        let counts = self.0.iter().map(|server| async {
            let tools = server.tools().await.map_err(|error| error.to_string());
            (server.name.as_str(), tools.map(|tools| tools.len()))
        });
        futures::future::join_all(counts).await
    }

    pub(super) fn all(&self) -> &[Arc<Server>] {
        &self.0
    }
}

impl Server {
    pub(super) async fn tools(self: &Arc<Self>) -> Result<Vec<Tool>, McpError> {
        let list = async |peer: Peer<RoleClient>| {
            Ok(json!(
                peer.list_all_tools_with_max_pages(MAX_LIST_PAGES)
                    .await?
                    .items
            ))
        };
        serde_json::from_value(self.request(list).await?)
            .map_err(|error| self.broken(error.to_string()))
    }

    /// The result in the protocol's own form.
    pub(super) async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
    ) -> Result<Value, McpError> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        self.request(|peer| async move {
            peer.call_tool(request)
                .await
                .map(|result: CallToolResult| json!(result))
        })
        .await
    }

    /// The connection is out of its place meanwhile, so a run that gives up stops the server too.
    async fn request<Asking>(
        self: &Arc<Self>,
        ask: impl FnOnce(Peer<RoleClient>) -> Asking,
    ) -> Result<Value, McpError>
    where
        Asking: Future<Output = Result<Value, ServiceError>>,
    {
        let (mut state, patience) = (self.state.lock().await, self.settings.timeout);
        let too_slow = |_| {
            self.broken(format!(
                "it did not answer within {patience:?} (its `timeout`), and was stopped"
            ))
        };
        let mut connection = match state
            .connection
            .take()
            .filter(|connection| !connection.is_closed())
        {
            Some(connection) => connection,
            None => {
                let opened = timeout(patience, McpConnection::open(&self.settings.transport)).await;
                opened
                    .map_err(too_slow)?
                    .map_err(|cause| self.broken(cause))?
            }
        };
        let answer = match timeout(patience, ask(connection.peer()))
            .await
            .map_err(too_slow)?
        {
            Ok(mut value) => {
                connection.watch.secrets.censor_value(&mut value);
                Ok(value)
            }
            Err(ServiceError::McpError(error)) => Err(McpError::Declined(one_line(
                &connection
                    .watch
                    .secrets
                    .censor_failure(error.message.into_owned()),
                2_000,
            ))),
            Err(error) => return Err(self.broken(connection.watch.explain(error).await)),
        };
        state.connection = Some(connection);
        state.requests += 1;
        tokio::spawn(stop_when_idle(
            Arc::downgrade(self),
            state.requests,
            self.settings.idle,
        ));
        answer
    }

    fn broken(&self, cause: String) -> McpError {
        McpError::Broken {
            server: self.name.clone(),
            cause,
        }
    }
}

async fn stop_when_idle(server: Weak<Server>, requests: u64, idle: Duration) {
    tokio::time::sleep(idle).await;
    let Some(server) = server.upgrade() else {
        return;
    };
    let mut state = server.state.lock().await;
    if state.requests == requests
        && let Some(connection) = state.connection.take()
    {
        connection.close().await;
    }
}
