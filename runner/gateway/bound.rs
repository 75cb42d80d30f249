//! The most tokens that a prompt can come to, without the provider's tokenizer.
//!
//! No tokenizer makes more than one token of a byte. That is about four times the usual count, so
//! a request that extends one which the provider has counted starts from that count instead.

use crate::providers::{Message, ModelRef, Request, RequestSize};

/// Role markers and the like, for each message, call, result and tool.
const FRAME: u64 = 16;
/// The chat template's own text, and the runner's request for a final answer.
const PREAMBLE: u64 = 128;
/// Providers add their own instructions on how to call tools, or to keep to a schema.
const TOOL_PREAMBLE: u64 = 800;
const IMAGE: u64 = 6_000;
/// This model bills a picture as 33 times the tokens, at its low token price.
const IMAGE_ON_GPT_4O_MINI: u64 = 50_000;

/// The usual number of bytes in a token, for estimates that need not be bounds.
pub(super) const TYPICAL_BYTES: u64 = 4;

/// Identifies the system prompt, the tools and the first `messages` of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub messages: usize,
    pub digest: [u8; 32],
}

/// An earlier request and the provider's count of it.
pub(super) struct Measured {
    pub sent: Fingerprint,
    pub prompt: u64,
    pub output: u64,
}

/// A prompt's tokens: those already counted, and a bound on the rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct PromptTokens {
    counted: u64,
    uncounted: u64,
}

impl Fingerprint {
    pub(super) fn of(request: &Request) -> Self {
        Self::of_first(request, request.messages.len())
    }

    fn of_first(request: &Request, messages: usize) -> Self {
        let mut hasher = blake3::Hasher::new();
        let start = (
            &request.system,
            &request.tools,
            request.messages.get(..messages),
        );
        // Neither the hasher nor these types can fail.
        let _ = serde_json::to_writer(&mut hasher, &start);
        Self {
            messages,
            digest: hasher.finalize().into(),
        }
    }
}

impl PromptTokens {
    pub(super) fn of(request: &Request, model: &ModelRef, earlier: Option<&Measured>) -> Self {
        let per_image = most_image_tokens(model);
        let tokens = |size: RequestSize, messages: &[Message]| {
            size.text_bytes
                + size.images * per_image
                + FRAME * messages.iter().map(frames).sum::<u64>()
        };
        let extended = earlier.filter(|earlier| {
            Fingerprint::of_first(request, earlier.sent.messages) == earlier.sent
        });
        let Some(earlier) = extended else {
            let tools = match request.tools.len() as u64 {
                0 if request.schema.is_none() => 0,
                tools => TOOL_PREAMBLE + tools * FRAME,
            };
            return Self {
                counted: 0,
                uncounted: PREAMBLE + tools + tokens(request.size(), &request.messages),
            };
        };
        let added = &request.messages[earlier.sent.messages..];
        // Opaque reasoning state is many bytes long, but stands for tokens that were counted as output.
        let (reply, rest) = match added {
            [Message::Assistant(turn), rest @ ..] if turn.model == *model => {
                let calls = turn
                    .calls
                    .iter()
                    .map(|call| call.id.len() + call.name.len() + call.arguments.len());
                (
                    (turn.text.len() + calls.sum::<usize>()) as u64 + FRAME * frames(&added[0]),
                    rest,
                )
            }
            _ => (0, added),
        };
        Self {
            counted: earlier.prompt + earlier.output,
            uncounted: PREAMBLE + reply + tokens(RequestSize::of(rest), rest),
        }
    }

    pub(super) fn most(self) -> u64 {
        self.counted + self.uncounted
    }

    pub(super) fn likely(self) -> u64 {
        self.counted + self.uncounted / TYPICAL_BYTES
    }
}

fn most_image_tokens(model: &ModelRef) -> u64 {
    match model.model.contains("gpt-4o-mini") {
        true => IMAGE_ON_GPT_4O_MINI,
        false => IMAGE,
    }
}

/// For a picture of the two megapixels that we scale it to.
pub(super) fn likely_image_tokens(model: &ModelRef) -> u64 {
    most_image_tokens(model) / 2
}

fn frames(message: &Message) -> u64 {
    1 + match message {
        Message::User(parts) => parts.len(),
        Message::Assistant(turn) => turn.calls.len(),
        Message::ToolResults(results) => results.len(),
    } as u64
}
