//! Optional parameters that a model turned out to refuse.
//!
//! Which model takes which parameter changes by the month, and a refused request is free. So we
//! ask, and leave out what the refusal names.

use super::{Api, Effort, Endpoint, ErrorKind, MaxTokensField, Message, ProviderError, Request};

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Concession {
    Reasoning {
        refused: Effort,
    },
    NoFlex,
    NoCacheMarks,
    NoStream,
    /// Pictures that the model fetched itself. One that the job is about is never dropped.
    NoToolImages,
    NewerLimitName,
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
        if !matches!(error.kind, ErrorKind::Rejected | ErrorKind::ContextFull) || error.maybe_billed
        {
            return None;
        }
        let message = error.message.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let old_name = endpoint.api == Api::OpenaiChat
            && endpoint.max_tokens_field == MaxTokensField::MaxTokens;
        if old_name && names(&["max_completion_tokens"]) && names(&["instead"]) {
            Some(Self::NewerLimitName)
        } else if names(OUTPUT_LIMIT) && request.max_output / 2 >= SMALLEST_OUTPUT {
            Some(Self::Output {
                at_most: request.max_output / 2,
                lasting: error.kind == ErrorKind::Rejected,
            })
        } else if endpoint.flex && names(&["service_tier", "servicetier", "flex"]) {
            Some(Self::NoFlex)
        } else if endpoint.cache && names(&["cache_control", "prompt_cache_key"]) {
            Some(Self::NoCacheMarks)
        } else if super::wire::streams(endpoint, request) && names(&["stream"]) {
            Some(Self::NoStream)
        } else if names(NO_PICTURES) && has_tool_images(request) {
            Some(Self::NoToolImages)
        } else {
            let refused = request.reasoning?;
            let quoted = format!("'{refused}'");
            names(&["effort", "reasoning", "think", "output_config", &quoted])
                .then_some(Self::Reasoning { refused })
        }
    }

    pub(super) fn is_lasting(self) -> bool {
        // The fault may lie with one picture, not with the model.
        !matches!(
            self,
            Self::Output { lasting: false, .. } | Self::NoToolImages
        )
    }

    pub(super) fn apply(self, endpoint: &mut Endpoint, request: &mut Request) {
        match self {
            Self::Reasoning { refused } if request.reasoning == Some(refused) => {
                request.reasoning = (refused > Effort::High).then_some(Effort::High);
            }
            Self::Reasoning { .. } => {}
            Self::NoToolImages => drop_tool_images(request),
            Self::NoFlex => endpoint.flex = false,
            Self::NoCacheMarks => endpoint.cache = false,
            Self::NoStream => endpoint.stream = Some(false),
            Self::NewerLimitName => endpoint.max_tokens_field = MaxTokensField::MaxCompletionTokens,
            Self::Output { at_most, .. } => request.max_output = request.max_output.min(at_most),
        }
    }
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
