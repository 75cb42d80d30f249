//! Providers that point at a test's own server, and small conversations to send them.

use serde_json::{Value, json};
use vaultrun::providers::{
    Endpoint, Image, Message, ModelRef, Part, ProviderError, Providers, Reply, Request, ToolCall,
    ToolResult, ToolSpec, Turn, interpret, wire,
};

use crate::support::{Response, Server};

pub const FORMATS: [&str; 5] = [
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "ollama",
];

/// One provider at `url`. A built-in name gets a key that is always there, in place of its variable.
pub fn provider(name: &str, url: &str, mut settings: Value) -> Providers {
    settings["base-url"] = url.into();
    if name != "local" && settings.get("key-file").is_none() {
        settings["key-command"] = json!(["echo", "placeholder"]);
    }
    Providers::new(serde_json::from_value(json!({name: settings})).unwrap())
}

pub fn local(api: &str, server: &Server) -> Providers {
    provider("local", &server.url(), json!({"api": api}))
}

/// For building and parsing only: nothing is sent.
pub fn endpoint(name: &str, settings: Value) -> Endpoint {
    provider(name, "http://127.0.0.1:1", settings)
        .endpoint(name)
        .unwrap()
}

pub fn model(name: &str) -> ModelRef {
    name.parse().unwrap()
}

pub async fn ask(providers: &Providers) -> Result<Reply, ProviderError> {
    providers
        .chat(&model("local/m"), &Request::plain("Hello", 100))
        .await
}

pub fn parse(api: &str, body: &str) -> Result<Reply, ProviderError> {
    let reply = wire::reply(&endpoint("local", json!({"api": api})), body)?;
    Ok(interpret(reply, &conversation()))
}

pub fn chat_body(text: &str) -> Value {
    json!({
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 2},
    })
}

/// A finished reply in one of the formats.
pub fn reply_body(api: &str, text: &str) -> Value {
    match api {
        "openai-chat" => chat_body(text),
        "openai-responses" => {
            json!({"output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}]})
        }
        "anthropic" => {
            json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
        }
        "gemini" => {
            json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}]})
        }
        _ => json!({"message": {"role": "assistant", "content": text}, "done": true}),
    }
}

pub fn answering(body: Value) -> Server {
    Server::start(move |_| Response::json(200, body.clone()))
}

pub fn read_tool() -> ToolSpec {
    let parameters =
        json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    ToolSpec {
        name: "read".into(),
        description: "Reads a note.".into(),
        parameters,
    }
}

pub fn results_for(calls: &[ToolCall]) -> Message {
    let result = |call: &ToolCall| ToolResult {
        id: call.id.clone(),
        name: call.name.clone(),
        text: "The note is empty.".into(),
        is_error: false,
        images: Vec::new(),
    };
    Message::ToolResults(calls.iter().map(result).collect())
}

/// A conversation in which some other model has made a call, as after a fallback.
pub fn conversation() -> Request {
    let call = ToolCall {
        id: "functions.read:0".into(),
        name: "read".into(),
        arguments: r#"{"path":"A.md"}"#.into(),
    };
    let turn = Turn {
        model: model("other/m"),
        text: "Looking.".into(),
        calls: vec![call],
        raw: json!([{"signature": "opaque"}]),
    };
    let results = results_for(&turn.calls);
    let prompt = Message::User(vec![
        Part::Text("Tag this note.".into()),
        Part::Text("The note.".into()),
    ]);
    Request {
        system: "Be brief.".into(),
        messages: vec![prompt, Message::Assistant(turn), results],
        tools: vec![read_tool()],
        max_output: 4096,
        ..Request::default()
    }
}

/// The same, with one picture in the prompt and another in the result.
pub fn illustrated_conversation() -> Request {
    let mut request = conversation();
    for message in &mut request.messages {
        match message {
            Message::User(parts) => parts.push(Part::Image(Image::new("image/png", b"prompt"))),
            Message::ToolResults(results) => {
                results[0].images.push(Image::new("image/png", b"result"))
            }
            Message::Assistant(_) => {}
        }
    }
    request
}
