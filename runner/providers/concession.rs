//! Optional parameters that a model turned out to refuse.
//!
//! Which model takes which parameter changes by the month, and a refused request is free. So we
//! ask, and leave out what the refusal names.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{
    Api, Effort, Endpoint, ErrorKind, MaxTokensField, Message, Part, ProviderError, Reasoning,
    Request, plain_chat,
};

/// Below this, a refusal is about something other than the size of the limit.
const SMALLEST_OUTPUT: u32 = 1024;

const OUTPUT_LIMIT: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
    "in the completion",
    "output tokens must be reduced",
];

/// The last is Mistral's refusal of the user message that carries a tool's picture.
const NO_PICTURES: &[&str] = &["image", "vision", "multimodal", "after role 'tool'"];

/// The words of Ollama, vLLM, llama.cpp, OpenRouter and Gemini.
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "enable-auto-tool-choice",
    "requires --jinja",
    "support tool use",
    "function calling is not enabled",
];
const NO_SYSTEM_PROMPT: &[&str] = &[
    "system role not supported",
    "developer instruction is not enabled",
];

const SCHEMA: &[&str] = &["schema", "response_format", "grammar", "structured output"];

/// A way in which later requests give in to what a model or an account has refused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concession {
    Reasoning {
        refused: Reasoning,
    },
    NoTemperature,
    /// The server takes a schema, but does not hold the model to it.
    SchemaInPromptToo,
    SchemaInPromptOnly,
    /// The account's tokens a minute, against which the whole output limit counts.
    TokensInAll(u32),
    NoBatches,
    /// The tokens that the account may have waiting in batches.
    QueuedTokens(u64),
    NoFlex,
    NoCacheMarks,
    NoCacheOptions,
    NoStream,
    /// Pictures that the model fetched itself. One that the job is about is never dropped.
    NoToolImages,
    NewerLimitName,
    ToolsInPrompt,
    NoSystemPrompt,
    /// `lasting` is false when only this conversation's length left no room.
    Output {
        at_most: u32,
        lasting: bool,
    },
}

impl Concession {
    /// What to give up so that the request that drew `error` may pass.
    pub(super) fn for_error(
        error: &ProviderError,
        endpoint: &Endpoint,
        request: &Request,
    ) -> Option<Self> {
        let message = error.message.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let has_schema = request.schema.is_some();
        // Local servers answer 500 for what they cannot take.
        let is_refusal = matches!(
            error.kind,
            ErrorKind::Rejected | ErrorKind::ContextFull | ErrorKind::NoBatches
        ) || (error.status == Some(500)
            && [SCHEMA, NO_PICTURES, NO_TOOLS, NO_SYSTEM_PROMPT]
                .into_iter()
                .any(names));
        if !is_refusal || error.maybe_billed {
            return None;
        }
        let whole_request = tokens_a_minute(&message);
        let old_name = endpoint.api == Api::OpenaiChat
            && endpoint.max_tokens_field == MaxTokensField::MaxTokens;
        if old_name && names(&["max_completion_tokens"]) && names(&["instead"]) {
            Some(Self::NewerLimitName)
        } else if names(NO_TOOLS) && !request.tools.is_empty() {
            Some(Self::ToolsInPrompt)
        } else if names(NO_SYSTEM_PROMPT) && has_system_prompt(request) {
            Some(Self::NoSystemPrompt)
        } else if let Some(limit) =
            whole_request.filter(|limit| output_within(*limit, request) < request.max_output)
        {
            Some(Self::TokensInAll(limit))
        } else if (names(OUTPUT_LIMIT) || whole_request.is_some())
            && request.max_output / 2 >= SMALLEST_OUTPUT
        {
            Some(Self::Output {
                at_most: request.max_output / 2,
                lasting: error.kind != ErrorKind::ContextFull,
            })
        } else if endpoint.flex && names(&["service_tier", "servicetier", "flex"]) {
            Some(Self::NoFlex)
        } else if endpoint.cache && names(&["cache_control", "prompt_cache_key"]) {
            Some(Self::NoCacheMarks)
        } else if endpoint.cache_options && names(&["prompt_cache_options"]) {
            Some(Self::NoCacheOptions)
        } else if super::wire::streams(endpoint, request) && names(&["stream"]) {
            Some(Self::NoStream)
        } else if names(NO_PICTURES) && has_tool_images(request) {
            Some(Self::NoToolImages)
        } else if request.temperature.is_some() && names(&["temperature"]) {
            Some(Self::NoTemperature)
        } else if has_schema && (names(SCHEMA) || names(&["format"])) {
            Some(Self::SchemaInPromptOnly)
        } else if let Some(refused) = request.reasoning.filter(|asked| {
            let quoted = format!("'{}'", asked.level().map_or("none", Effort::as_str));
            names(&[
                "effort",
                "reasoning",
                "think",
                "output_config",
                "template_kwargs",
                &quoted,
            ])
        }) {
            Some(Self::Reasoning { refused })
        } else {
            // Many servers do not say which parameter they lack.
            (has_schema && error.kind == ErrorKind::Rejected).then_some(Self::SchemaInPromptOnly)
        }
    }

    /// Whether it follows from the owner's plan, which can change on any day, and not from the model.
    pub(super) fn is_of_the_account(self) -> bool {
        matches!(
            self,
            Self::NoBatches | Self::QueuedTokens(_) | Self::TokensInAll(_)
        )
    }

    pub(super) fn is_lasting(self) -> bool {
        // The fault may lie with one picture, not with the model.
        !matches!(
            self,
            Self::Output { lasting: false, .. } | Self::NoToolImages
        )
    }

    fn apply(self, endpoint: &mut Endpoint, request: &mut Request) {
        match self {
            Self::Reasoning { refused } if request.reasoning == Some(refused) => {
                let instead = match refused {
                    Reasoning::Off => Some(Effort::Low),
                    Reasoning::At(level) => (level > Effort::High).then_some(Effort::High),
                };
                request.reasoning = instead.map(Reasoning::At);
            }
            Self::NoTemperature => request.temperature = None,
            Self::SchemaInPromptToo => spell_out_schema(request),
            Self::SchemaInPromptOnly => {
                spell_out_schema(request);
                request.schema = None;
            }
            Self::TokensInAll(limit) => request.max_output = output_within(limit, request),
            Self::Reasoning { .. } | Self::NoBatches | Self::QueuedTokens(_) => {}
            Self::NoToolImages => drop_tool_images(request),
            Self::ToolsInPrompt => {
                drop_tool_images(request);
                plain_chat::spell_out_tools(request);
            }
            Self::NoSystemPrompt => plain_chat::move_system_prompt(request),
            Self::NoFlex => endpoint.flex = false,
            Self::NoCacheMarks => endpoint.cache = false,
            Self::NoCacheOptions => endpoint.cache_options = false,
            Self::NoStream => endpoint.stream = Some(false),
            Self::NewerLimitName => endpoint.max_tokens_field = MaxTokensField::MaxCompletionTokens,
            Self::Output { at_most, .. } => request.max_output = request.max_output.min(at_most),
        }
    }
}

/// `request` as it is sent, without what it concedes.
pub(super) fn conceded<'r>(
    concessions: &[Concession],
    endpoint: &mut Endpoint,
    request: &'r Request,
) -> Cow<'r, Request> {
    let mut request = Cow::Borrowed(request);
    // Twice, because a lowered reasoning level may be one that was refused earlier.
    for concession in concessions.iter().chain(concessions) {
        concession.apply(endpoint, request.to_mut());
    }
    request
}

/// From Groq's and OpenAI's "on tokens per minute (TPM): Limit 8000, Requested 9100".
fn tokens_a_minute(message: &str) -> Option<u32> {
    let (limit, rest) = message.split_once("(tpm): limit ")?.1.split_once(',')?;
    limit.parse().ok().filter(|_| rest.contains("requested"))
}

/// At most half of the minute's tokens, so that the next turn need not wait for all of it.
fn output_within(limit: u32, request: &Request) -> u32 {
    let prompt = u32::try_from(request.size().rough_tokens()).unwrap_or(u32::MAX);
    let room = limit.saturating_sub(prompt).min(limit / 2);
    request.max_output.min(room.max(SMALLEST_OUTPUT))
}

fn spell_out_schema(request: &mut Request) {
    let Some(instruction) = request.schema.as_ref().map(|schema| schema.instruction()) else {
        return;
    };
    let is_said = |part: &Part| matches!(part, Part::Text(text) if *text == instruction);
    if !matches!(request.messages.last(), Some(Message::User(parts)) if parts.iter().any(is_said)) {
        request.tell(&instruction);
    }
}

/// One that the first message can take over.
fn has_system_prompt(request: &Request) -> bool {
    !request.system.is_empty() && matches!(request.messages.first(), Some(Message::User(_)))
}

fn has_tool_images(request: &Request) -> bool {
    request.messages.iter().any(|message| {
        matches!(message, Message::ToolResults(results) if results.iter().any(|result| !result.images.is_empty()))
    })
}

fn drop_tool_images(request: &mut Request) {
    for message in &mut request.messages {
        let Message::ToolResults(results) = message else {
            continue;
        };
        for result in results
            .iter_mut()
            .filter(|result| !result.images.is_empty())
        {
            result.images.clear();
            result
                .text
                .push_str("\nThe picture could not be shown to you. Say so if it matters.");
        }
    }
}
