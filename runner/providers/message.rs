//! A conversation, in terms that belong to no provider.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Concession, ModelRef, Reasoning, Schema};

/// All that is sent for one model turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// Tokens, thinking included.
    pub max_output: u32,
    pub reasoning: Option<Reasoning>,
    pub temperature: Option<f64>,
    /// Asks for text. The tools stay listed, because providers tie caches and reasoning to them.
    pub answer_only: bool,
    /// Shared by requests that start alike. `None` means that nothing will follow this request,
    /// so that paying to cache it would be a waste.
    pub cache_key: Option<String>,
    /// The shape that the answer must have, in a request with no tools.
    #[serde(default)]
    pub schema: Option<Schema>,
    /// What is given up when it is sent. A request that waits for a batch keeps its own list.
    #[serde(default)]
    pub conceded: Vec<Concession>,
}

/// A tool as it is described to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Vec<Part>),
    Assistant(Turn),
    /// One result for each call of the turn before.
    ToolResults(Vec<ToolResult>),
}

/// A piece of a user's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Image(Image),
}

/// A picture, encoded for a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub(crate) media_type: String,
    pub(crate) base64: String,
}

/// What a model said. `raw` goes back unchanged to the same model; any other gets text and calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub model: ModelRef,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub raw: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
}

/// The answer to the [`ToolCall`] with the same id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub name: String,
    pub text: String,
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// How much a request holds, for estimates of its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RequestSize {
    /// Bytes of everything but pictures: prompts, tool definitions, calls, results and reasoning.
    pub text_bytes: u64,
    pub images: u64,
}

impl Request {
    /// One question with no tools.
    pub fn plain(prompt: impl Into<String>, max_output: u32) -> Self {
        Self {
            messages: vec![Message::user(prompt)],
            max_output,
            ..Self::default()
        }
    }

    pub(crate) fn size(&self) -> RequestSize {
        let tools = self.tools.iter().map(|tool| {
            tool.name.len() + tool.description.len() + tool.parameters.to_string().len()
        });
        let mut size = RequestSize::of(&self.messages);
        // A server may show the schema to the model, and so may our prompt.
        let schema = (self.schema.as_ref()).map_or(0, |schema| 2 * schema.instruction().len());
        size.text_bytes += (self.system.len() + schema + tools.sum::<usize>()) as u64;
        size
    }

    /// Adds to the last message if it is the user's, since many chat templates refuse two in a row.
    pub fn tell(&mut self, text: &str) {
        match self.messages.last_mut() {
            Some(Message::User(parts)) => parts.push(Part::Text(text.into())),
            _ => self.messages.push(Message::user(text)),
        }
    }
}

impl RequestSize {
    /// A guess that errs high for English and is about right for Chinese. It is not a bound.
    pub(crate) fn rough_tokens(self) -> u64 {
        self.text_bytes / 3 + self.images * 1_600
    }

    pub(crate) fn of(messages: &[Message]) -> Self {
        let (mut bytes, mut images) = (0, 0);
        for message in messages {
            match message {
                Message::User(parts) => {
                    for part in parts {
                        match part {
                            Part::Text(text) => bytes += text.len(),
                            Part::Image(_) => images += 1,
                        }
                    }
                }
                Message::Assistant(turn) => {
                    let calls = turn
                        .calls
                        .iter()
                        .map(|call| call.name.len() + call.arguments.len());
                    bytes += turn
                        .raw
                        .to_string()
                        .len()
                        .max(turn.text.len() + calls.sum::<usize>());
                }
                Message::ToolResults(results) => {
                    for result in results {
                        bytes += result.id.len() + result.name.len() + result.text.len();
                        images += result.images.len();
                    }
                }
            }
        }
        Self {
            text_bytes: bytes as u64,
            images: images as u64,
        }
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part::Text(text.into())])
    }
}

impl Image {
    pub fn new(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.into(),
            base64: BASE64_STANDARD.encode(bytes),
        }
    }
}

/// The media type of a picture that models take, by its first bytes.
pub(crate) fn picture_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => None,
    }
}
