//! Whether a model can do what is asked of it. What its provider does not say is not held against it.

use super::{Diagnosis, Finding};
use crate::gateway::{Gateway, Purchase};
use crate::jobs::Job;
use crate::providers::{ModelInfo, ModelRef};

const PICTURES: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// Less than this cannot hold the instructions, the tools and one page of a note.
const SMALLEST_WINDOW: u64 = 8_192;

pub(super) fn for_kind(model: &ModelRef, info: &ModelInfo, kind: Purchase) -> Finding {
    match (kind, info.embedding) {
        (Purchase::Embedding, Some(false)) => Diagnosis::Warning.on(
            model,
            "it is named in `embeddings`, but is not an embedding model",
        ),
        (Purchase::Chat, Some(true)) => {
            Diagnosis::Failed.on(model, "it is an embedding model, and cannot answer a job")
        }
        _ => Diagnosis::Ok.on(model, "listed"),
    }
}

pub(super) fn for_job(
    gateway: &Gateway,
    job: &Job,
    model: &ModelRef,
    info: Option<&ModelInfo>,
) -> Vec<Finding> {
    let info = info.cloned().unwrap_or_default();
    let uses_tools = job.tools.as_ref().is_none_or(|tools| !tools.is_empty());
    let mut globs = job.source.iter().flat_map(|source| &source.globs);
    let takes_pictures = globs.any(|glob| {
        let endings = glob
            .as_str()
            .rsplit_once('.')
            .map_or("", |(_, endings)| endings)
            .to_lowercase();
        PICTURES.iter().any(|picture| endings.contains(picture))
    });
    let ceiling = gateway.budget().run;
    let cap = job.budget.unwrap_or(ceiling).min(ceiling);
    let first_request = gateway.least_first_request(model, uses_tools, job.body.len());
    let lacks = [
        (
            uses_tools && info.tools == Some(false),
            format!("it offers tools, which {model} cannot call"),
            "Choose another model, or set `allowed-tools: []`.",
        ),
        (
            takes_pictures && info.vision == Some(false),
            format!("it is about pictures, and {model} has no vision"),
            "Choose a model with vision.",
        ),
        (
            uses_tools
                && (info
                    .context
                    .into_iter()
                    .chain(gateway.context_window(model)))
                .any(|window| window < SMALLEST_WINDOW),
            format!(
                "{model} has a window of under {SMALLEST_WINDOW} tokens, which is too small for tools"
            ),
            "Choose a model with a larger window.",
        ),
        (
            job.batch && !gateway.providers().supports_batch(model),
            format!(
                "{} has no batch API, so the job runs at once, at full price",
                model.provider
            ),
            "Remove `batch`, or use OpenAI, Anthropic or Gemini.",
        ),
        (
            job.budget.is_some_and(|budget| budget > ceiling),
            format!("its `budget` is above the config's {ceiling}, which applies"),
            "Raise `budget.run` in the config.",
        ),
        (
            first_request > cap,
            format!(
                "its budget of {cap} is less than the worst case of a first request to {model}, about {first_request}"
            ),
            "Raise `budget`, or choose a cheaper model.",
        ),
    ];
    let found = lacks.into_iter().filter(|(holds, ..)| *holds);
    found
        .map(|(_, message, fix)| Diagnosis::Warning.on(&job.path, message).fix(fix))
        .collect()
}
