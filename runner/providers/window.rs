//! The context size that Ollama is asked for. Its memory grows with it, and a change reloads the
//! model, so it starts small, doubles when it must, and stays.

use super::{ErrorKind, ProviderError, Reply, Request, Stop};

const SMALLEST: u64 = 4_096;
/// Few replies come near their limit, and one that meets the window's end is asked for again.
const USUAL_REPLY: u32 = 4_096;
/// What a chat template may add to a prompt.
const TEMPLATE: u64 = 1_024;
/// Ollama stops a few tokens short of the end.
const NEAR_THE_END: u64 = 16;

pub(super) fn for_request(request: &Request) -> u32 {
    let needed = request.size().rough_tokens() + u64::from(request.max_output.min(USUAL_REPLY));
    u32::try_from(needed.max(SMALLEST).next_power_of_two()).unwrap_or(u32::MAX)
}

/// Whether a larger window may change this outcome. One that holds a token for each byte will not:
/// then it is the model's own that is full.
pub(super) fn was_too_small(
    window: u32,
    request: &Request,
    outcome: &Result<Reply, ProviderError>,
) -> bool {
    let (size, window) = (request.size(), u64::from(window));
    match outcome {
        Ok(reply) => reply.usage.is_some_and(|usage| {
            reply.stop == Stop::Truncated
                && usage.output < request.max_output.into()
                && (usage.prompt() + usage.output).abs_diff(window) <= NEAR_THE_END
        }),
        Err(error) => {
            error.kind == ErrorKind::ContextFull
                && window < size.text_bytes + size.rough_tokens() + TEMPLATE
        }
    }
}
