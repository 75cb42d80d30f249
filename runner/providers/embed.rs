//! Turns texts into vectors.

use serde_json::{Value, json};

use super::transport::{Call, KeyedProvider};
use super::wire::{self, items, token_count};
use super::{
    Api, Embeddings, ErrorKind, ModelRef, ProviderError, Providers, Purpose, Usage, Vendor,
};

/// A text this short that does not fit points to some other fault.
const SHORTEST_SPLIT: usize = 64;

impl Providers {
    /// How many texts of a few thousand characters one `embed` call may take.
    pub(crate) fn texts_per_embedding_request(&self, model: &ModelRef) -> usize {
        match self
            .endpoint(&model.provider)
            .map(|endpoint| endpoint.vendor)
        {
            Ok(Vendor::Openai | Vendor::Openrouter) => 100,
            // Its free tier takes 100 texts a minute, so a request of 100 seldom finds room.
            Ok(Vendor::Gemini) => 50,
            _ => 32,
        }
    }

    pub async fn embed(
        &self,
        model: &ModelRef,
        texts: &[String],
        purpose: Purpose,
    ) -> Result<Embeddings, ProviderError> {
        if texts.is_empty() {
            return Ok(Embeddings {
                usage: Some(Usage::default()),
                ..Embeddings::default()
            });
        }
        let connection = self.connect(&model.provider).await?;
        let prefix = purpose_prefix(&model.model, purpose);
        let texts: &[String] = &Vec::from_iter(texts.iter().map(|text| format!("{prefix}{text}")));
        let embeddings = match connection.endpoint.api {
            Api::OpenaiChat | Api::OpenaiResponses => {
                openai(&connection, &model.model, texts, purpose).await?
            }
            Api::Gemini => gemini(&connection, &model.model, texts, purpose).await?,
            Api::Ollama => ollama(&connection, &model.model, texts).await?,
            _ => {
                return Err(connection.error(
                    ErrorKind::Config,
                    "it has no embedding models; name another provider's in `embeddings`",
                ));
            }
        };
        let vectors = &embeddings.vectors;
        let is_sound = |vector: &Vec<f32>| !vector.is_empty() && vector.len() == vectors[0].len();
        if vectors.len() != texts.len() || !vectors.iter().all(is_sound) {
            let message = format!(
                "the response does not hold {} vectors of one length",
                texts.len()
            );
            return Err(connection.error(ErrorKind::Malformed, message));
        }
        Ok(embeddings)
    }
}

/// From its second embedding model on, Gemini ignores `taskType` and reads the purpose from the text.
fn purpose_prefix(model: &str, purpose: Purpose) -> &'static str {
    let version = model
        .split_once("gemini-embedding-")
        .map(|(_, version)| version);
    match (
        version.is_some_and(|version| version.starts_with(|c| matches!(c, '2'..='9'))),
        purpose,
    ) {
        (false, _) => "",
        (true, Purpose::Query) => "task: search result | query: ",
        (true, Purpose::Document) => "title: none | text: ",
    }
}

async fn openai(
    connection: &KeyedProvider<'_>,
    model: &str,
    texts: &[String],
    purpose: Purpose,
) -> Result<Embeddings, ProviderError> {
    let mut request = json!({"model": model, "input": texts, "encoding_format": "float"});
    if connection.endpoint.vendor == Vendor::Nvidia {
        request["input_type"] = if purpose == Purpose::Query {
            "query"
        } else {
            "passage"
        }
        .into();
        request["truncate"] = "END".into();
    }
    let body = connection.json(Call::post("embeddings", request)).await?;
    let mut entries: Vec<&Value> = items(&body["data"]).iter().collect();
    entries.sort_by_key(|entry| entry["index"].as_u64());
    Ok(Embeddings {
        vectors: entries
            .into_iter()
            .map(|entry| vector(&entry["embedding"]))
            .collect(),
        usage: wire::chat_usage(&body),
        reported_cost: wire::reported_cost(&body),
    })
}

async fn gemini(
    connection: &KeyedProvider<'_>,
    model: &str,
    texts: &[String],
    purpose: Purpose,
) -> Result<Embeddings, ProviderError> {
    let model = wire::gemini_model_path(model);
    let task = if purpose == Purpose::Query {
        "RETRIEVAL_QUERY"
    } else {
        "RETRIEVAL_DOCUMENT"
    };
    let request = |text| {
        let mut request = json!({"model": model, "content": {"parts": [{"text": text}]}});
        if purpose_prefix(&model, purpose).is_empty() {
            request["taskType"] = task.into();
        }
        request
    };
    let requests: Vec<Value> = texts.iter().map(request).collect();
    let body = connection
        .json(Call::post(
            format!("{model}:batchEmbedContents"),
            json!({"requests": requests}),
        ))
        .await?;
    Ok(Embeddings {
        vectors: items(&body["embeddings"])
            .iter()
            .map(|entry| vector(&entry["values"]))
            .collect(),
        usage: input_usage(token_count(&body["usageMetadata"]["promptTokenCount"])),
        reported_cost: None,
    })
}

/// Small local models have short windows. A text that does not fit is embedded in pieces and
/// averaged, where Ollama by itself would drop its end.
async fn ollama(
    connection: &KeyedProvider<'_>,
    model: &str,
    texts: &[String],
) -> Result<Embeddings, ProviderError> {
    let send = async |input: Value| {
        connection
            .json(Call::post(
                "api/embed",
                json!({"model": model, "input": input, "truncate": false}),
            ))
            .await
    };
    match send(json!(texts)).await {
        Err(error) if error.kind == ErrorKind::ContextFull => {}
        outcome => {
            let body = outcome?;
            let vectors = items(&body["embeddings"]).iter().map(vector).collect();
            return Ok(Embeddings {
                vectors,
                usage: input_usage(token_count(&body["prompt_eval_count"])),
                reported_cost: None,
            });
        }
    }
    let mut vectors = Vec::new();
    let mut tokens = 0;
    for text in texts {
        let mut sum: Vec<f32> = Vec::new();
        let mut pieces = vec![text.as_str()];
        while let Some(piece) = pieces.pop() {
            match send(json!([piece])).await {
                Err(error)
                    if error.kind == ErrorKind::ContextFull && piece.len() >= SHORTEST_SPLIT =>
                {
                    pieces.extend(<[&str; 2]>::from(
                        piece.split_at(piece.floor_char_boundary(piece.len() / 2)),
                    ));
                }
                outcome => {
                    let body = outcome?;
                    tokens += wire::count(&body["prompt_eval_count"]);
                    let part = vector(&body["embeddings"][0]);
                    sum.resize(part.len(), 0.0);
                    sum.iter_mut()
                        .zip(part)
                        .for_each(|(total, value)| *total += value * piece.len().max(1) as f32);
                }
            }
        }
        let length = sum
            .iter()
            .map(|value| value * value)
            .sum::<f32>()
            .sqrt()
            .max(f32::MIN_POSITIVE);
        vectors.push(sum.into_iter().map(|value| value / length).collect());
    }
    Ok(Embeddings {
        vectors,
        usage: input_usage(Some(tokens)),
        reported_cost: None,
    })
}

/// Empty unless every element is a finite number.
fn vector(list: &Value) -> Vec<f32> {
    let numbers = items(list).iter().map(|number| {
        number
            .as_f64()
            .map(|number| number as f32)
            .filter(|number| number.is_finite())
    });
    numbers.collect::<Option<_>>().unwrap_or_default()
}

fn input_usage(tokens: Option<u64>) -> Option<Usage> {
    tokens.map(|input| Usage {
        input,
        ..Usage::default()
    })
}
