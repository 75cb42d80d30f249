//! The half-price batch APIs: submit, poll, and find a batch whose id was lost.
//!
//! Entry ids are unique to one submission, and are at most 64 letters, digits, `_` and `-`.

mod anthropic;
mod gemini;
mod openai;

use jiff::Timestamp;
use serde_json::Value;

use super::concession::{Concession, conceded};
use super::transport::{Call, KeyedProvider};
use super::{
    Api, Endpoint, ErrorKind, ModelRef, ProviderError, Providers, Reply, Request, Tier, Vendor,
    classify, wire,
};

type BatchOutcome = Result<Reply, ProviderError>;

/// What a provider says of a batch that it was given.
#[derive(Debug)]
pub enum BatchStatus {
    Running,
    Ended {
        /// By entry id, in no order. An entry that is absent was never run, and is not billed.
        results: Vec<(String, BatchOutcome)>,
        /// Why the batch as a whole stopped early, if it did.
        problem: Option<String>,
        leftovers: Leftovers,
    },
    /// Nothing ran, because too many tokens were waiting in the account's batches.
    QueueFull {
        limit: Option<u64>,
        leftovers: Leftovers,
    },
}

/// What the provider keeps of an ended batch, by path. It holds the text of notes.
#[derive(Debug)]
pub struct Leftovers(Vec<String>);

/// Whether a submission that got no answer made a batch.
#[derive(Debug, PartialEq, Eq)]
pub enum BatchSearch {
    Found(String),
    /// It was never created, so it is safe to submit.
    Absent,
    /// A batch that may be ours is still running, and only its results can tell. Ask again later.
    Undecided,
}

impl Providers {
    pub(crate) fn supports_batch(&self, model: &ModelRef) -> bool {
        self.endpoint(&model.provider).is_ok_and(|endpoint| {
            let known = || self.habits().of(model, &endpoint).concessions;
            has_batches(&endpoint) && !known().contains(&Concession::NoBatches)
        })
    }

    /// How many tokens may wait in batches for this model, if the provider has had to say so.
    pub(crate) fn batch_queue_limit(&self, model: &ModelRef) -> Option<u64> {
        let known = self
            .habits()
            .of(model, &self.endpoint(&model.provider).ok()?);
        (known.concessions.into_iter().rev()).find_map(|concession| match concession {
            Concession::QueuedTokens(limit) => Some(limit),
            _ => None,
        })
    }

    /// Once its results are stored. What cannot be deleted expires within a month or so.
    pub(crate) async fn delete_batch(&self, model: &ModelRef, leftovers: Leftovers) {
        if let Ok(connection) = self.connect(&model.provider).await {
            delete(&connection, &leftovers.0).await;
        }
    }

    /// Returns the provider's id for the batch. After an error with `maybe_billed`, or a crash,
    /// the batch may exist all the same: call `find_batch` before submitting it again.
    pub async fn submit_batch(
        &self,
        model: &ModelRef,
        label: &str,
        entries: &[(String, Request)],
    ) -> Result<String, ProviderError> {
        let connection = self.connect_for_batch(model).await?;
        let mut bodies = Vec::new();
        for (id, request) in entries {
            let mut endpoint = for_batch(connection.endpoint.clone());
            let request = conceded(&request.conceded, &mut endpoint, request);
            bodies.push((id.as_str(), wire::request(&endpoint, model, &request)?));
        }
        let created = match connection.endpoint.api {
            Api::Anthropic => anthropic::submit(&connection, bodies).await,
            Api::Gemini => gemini::submit(&connection, model, label, bodies).await,
            _ => {
                // No batch exists yet, whatever becomes of the upload.
                let upload = openai::upload(&connection, model, bodies).await;
                let upload = upload.map_err(|error| ProviderError {
                    maybe_billed: false,
                    kind: match error.kind {
                        ErrorKind::Malformed if !error.retryable => ErrorKind::NoBatches,
                        kind => kind,
                    },
                    ..error
                })?;
                openai::submit(&connection, label, upload).await
            }
        };
        // A server error does not say whether the batch was stored first.
        created.map_err(|error| ProviderError {
            maybe_billed: error.maybe_billed || (error.status >= Some(500) && error.is_outage()),
            ..error
        })
    }

    /// `request`, conceding what the model is known to refuse.
    pub(crate) fn batch_entry(&self, model: &ModelRef, mut request: Request) -> Request {
        if let Ok(endpoint) = self.endpoint(&model.provider) {
            let mut known = self.habits().of(model, &endpoint).concessions;
            known.retain(|concession| !request.conceded.contains(concession));
            request.conceded.extend(known);
        }
        request
    }

    /// The entry, conceding the optional parameter that it was refused for, if it was.
    pub(crate) fn mended_entry(
        &self,
        model: &ModelRef,
        mut entry: Request,
        error: &ProviderError,
    ) -> Option<Request> {
        let mut endpoint = for_batch(self.endpoint(&model.provider).ok()?);
        let sent = conceded(&entry.conceded, &mut endpoint, &entry);
        let concession = Concession::for_error(error, &endpoint, &sent)?;
        entry.conceded.push(concession);
        Some(entry)
    }

    pub async fn poll_batch(
        &self,
        model: &ModelRef,
        id: &str,
    ) -> Result<BatchStatus, ProviderError> {
        let connection = self.connect_for_batch(model).await?;
        let mut status = match connection.endpoint.api {
            Api::Anthropic => anthropic::poll(&connection, id).await,
            Api::Gemini => gemini::poll(&connection, id).await,
            _ => openai::poll(&connection, id).await,
        }?;
        if let BatchStatus::Ended { results, .. } = &mut status {
            // OpenAI labels its results as the default tier, so the tier is ours to set.
            let batched = |reply| Reply {
                tier: Tier::Batch,
                ..reply
            };
            for (_, outcome) in results {
                *outcome = outcome
                    .clone()
                    .or_else(ProviderError::into_reply)
                    .map(batched);
            }
        }
        Ok(status)
    }

    /// Looks for the batch with this label and these entries, submitted at about `submitted`.
    pub async fn find_batch(
        &self,
        model: &ModelRef,
        label: &str,
        entry_ids: &[String],
        submitted: Timestamp,
    ) -> Result<BatchSearch, ProviderError> {
        let connection = self.connect_for_batch(model).await?;
        // Our clock and the provider's may disagree.
        let since = submitted
            .checked_sub(jiff::SignedDuration::from_hours(1))
            .unwrap_or(submitted);
        let found = match connection.endpoint.api {
            Api::Anthropic => return anthropic::find(&connection, entry_ids, since).await,
            Api::Gemini => gemini::find(&connection, label).await?,
            _ => openai::find(&connection, label, since).await?,
        };
        Ok(found.map_or(BatchSearch::Absent, BatchSearch::Found))
    }

    async fn connect_for_batch(
        &self,
        model: &ModelRef,
    ) -> Result<KeyedProvider<'_>, ProviderError> {
        let connection = self.connect(&model.provider).await?;
        if !has_batches(&connection.endpoint) {
            return Err(connection.error(
                ErrorKind::Config,
                "it has no batch API; remove `batch` from the job",
            ));
        }
        Ok(connection)
    }
}

/// The id in `field` of what `call` makes. A refusal for any reason but the account's state is taken
/// to be of batches as such: Gemini's free tier answers 400, and LM Studio 200 with an error.
async fn create(
    connection: &KeyedProvider<'_>,
    call: Call,
    field: &str,
) -> Result<String, ProviderError> {
    let no_batches = |error: ProviderError| ProviderError {
        kind: ErrorKind::NoBatches,
        retryable: false,
        maybe_billed: false,
        ..error
    };
    let is_refusal =
        |error: &ProviderError| matches!(error.kind, ErrorKind::Rejected | ErrorKind::UnknownModel);
    let text = connection.text(call).await;
    let text = text.map_err(|error| {
        if is_refusal(&error) {
            no_batches(error)
        } else {
            error
        }
    })?;
    let body = classify::parse_json(&connection.endpoint, &text)?;
    match classify::check_body(&connection.endpoint, &body) {
        Err(error) if is_refusal(&error) || (error.is_outage() && error.status.is_none()) => {
            Err(no_batches(error))
        }
        Err(error) => Err(error),
        Ok(()) => id_in(connection, &body, field),
    }
}

async fn delete(connection: &KeyedProvider<'_>, paths: &[String]) {
    for path in paths {
        if let Err(error) = connection.text(Call::delete(path)).await {
            tracing::warn!(%error, "a batch's file stays with the provider until it expires");
        }
    }
}

fn for_batch(endpoint: Endpoint) -> Endpoint {
    Endpoint {
        flex: false,
        stream: Some(false),
        ..endpoint
    }
}

fn has_batches(endpoint: &Endpoint) -> bool {
    endpoint.api != Api::Ollama
        && !endpoint.api.is_cli()
        && !matches!(
            endpoint.vendor,
            Vendor::Openrouter | Vendor::Nvidia | Vendor::Deepseek
        )
}

fn batch_reply(connection: &KeyedProvider<'_>, body: &Value) -> BatchOutcome {
    wire::reply_from(&connection.endpoint, body)
}

/// An entry that the provider gave up on, which it does not charge for.
fn entry_failure(connection: &KeyedProvider<'_>, detail: &Value) -> BatchOutcome {
    Err(ProviderError {
        maybe_billed: false,
        ..classify::embedded(&connection.endpoint, detail)
    })
}

fn json_lines(connection: &KeyedProvider<'_>, text: &str) -> Result<Vec<Value>, ProviderError> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines
        .map(|line| classify::parse_json(&connection.endpoint, line))
        .collect()
}

fn id_in(
    connection: &KeyedProvider<'_>,
    body: &Value,
    field: &str,
) -> Result<String, ProviderError> {
    body[field]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| connection.missing(field))
}
