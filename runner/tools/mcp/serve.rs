//! Speaks MCP to one client, and hands its tool calls to whoever owns the toolbox.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};

use crate::providers::{Image, ToolSpec};
use crate::tools::Tool;

/// A client's tool call that waits for its answer.
pub(crate) struct IncomingCall {
    pub name: String,
    pub arguments: Value,
    reply: oneshot::Sender<CallToolResult>,
}

impl IncomingCall {
    pub(crate) fn answer(self, text: String, images: Vec<Image>, is_error: bool) {
        let images = images
            .into_iter()
            .map(|image| ContentBlock::image(image.base64, image.media_type));
        let content = std::iter::once(ContentBlock::text(text))
            .chain(images)
            .collect();
        // The client may have gone, or cancelled the call.
        let _ = self.reply.send(if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        });
    }
}

struct Handler {
    specs: Vec<ToolSpec>,
    instructions: Option<&'static str>,
    calls: mpsc::Sender<IncomingCall>,
}

/// Serves until the client leaves. The error says why no session began.
pub(crate) async fn serve(
    specs: Vec<ToolSpec>,
    instructions: Option<&'static str>,
    streams: (
        impl AsyncRead + Send + Unpin + 'static,
        impl AsyncWrite + Send + Unpin + 'static,
    ),
    calls: mpsc::Sender<IncomingCall>,
) -> Result<(), String> {
    let session = Handler {
        specs,
        instructions,
        calls,
    }
    .serve(streams)
    .await
    .map_err(|error| error.to_string())?;
    session
        .waiting()
        .await
        .map(drop)
        .map_err(|error| error.to_string())
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("vaultrun", env!("CARGO_PKG_VERSION")));
        config.instructions = self.instructions.map(str::to_owned);
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |spec: &ToolSpec| {
            let schema = Arc::new(spec.parameters.as_object().cloned().unwrap_or_default());
            let only_reads = Tool::named(&spec.name).is_some_and(|tool| !tool.offer.writes());
            rmcp::model::Tool::new(spec.name.clone(), spec.description.clone(), schema)
                .with_annotations(ToolAnnotations::new().read_only(only_reads))
        };
        Ok(ListToolsResult::with_all_items(
            self.specs.iter().map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reply, result) = oneshot::channel();
        let call = IncomingCall {
            name: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default().into(),
            reply,
        };
        // If nobody takes the call, its sender is dropped, which the next line reports.
        let _ = self.calls.send(call).await;
        result
            .await
            .map(Into::into)
            .map_err(|_| ErrorData::internal_error("vaultrun is stopping", None))
    }
}
