//! Asks a provider which models it has, and what is left on a key.

use jiff::civil::Date;
use serde::Serialize;
use serde_json::{Value, json};

use super::transport::{Call, KeyedProvider};
use super::wire::{items, string};
use super::{Api, ModelInfo, ProviderError, Providers, Vendor};

/// Stops a server that always has another page.
const MAX_PAGES: usize = 50;

/// What OpenRouter says about a key, in dollars.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KeyAllowance {
    pub used: f64,
    /// `None` when the key has no cap of its own.
    pub limit: Option<f64>,
    pub(crate) remaining: Option<f64>,
    /// The account has never bought credit, so it has the smaller allowance on free models.
    pub free_tier: bool,
}

impl Providers {
    /// The provider's live list, sorted by name. Asking is free.
    pub async fn models(&self, provider: &str) -> Result<Vec<ModelInfo>, ProviderError> {
        let connection = self.connect(provider).await?;
        let mut models: Vec<ModelInfo> = match connection.endpoint.api {
            Api::Ollama => ollama(&connection).await?,
            Api::Gemini => connection
                .list("models", "models", |_| false)
                .await?
                .iter()
                .filter_map(gemini)
                .collect(),
            Api::Elevenlabs => {
                let entries = connection.list("models", "models", |_| false).await?;
                let named = |entry: &Value| ModelInfo {
                    id: string(&entry["model_id"]).to_owned(),
                    ..ModelInfo::default()
                };
                entries.iter().map(named).collect()
            }
            Api::Anthropic => connection
                .list("models", "data", |_| false)
                .await?
                .iter()
                .map(anthropic)
                .collect(),
            _ => connection
                .list("models", "data", |_| false)
                .await?
                .iter()
                .map(openai)
                .collect(),
        };
        models.retain(|model| !model.id.is_empty());
        models.sort_by(|a, b| a.id.cmp(&b.id));
        models.dedup_by(|a, b| a.id == b.id);
        Ok(models)
    }

    /// `None` for providers that do not tell.
    pub async fn key_allowance(
        &self,
        provider: &str,
    ) -> Result<Option<KeyAllowance>, ProviderError> {
        if self.endpoint(provider)?.vendor != Vendor::Openrouter {
            return Ok(None);
        }
        let connection = self.connect(provider).await?;
        let body = connection.json(Call::get("key")).await?;
        let key = &body["data"];
        Ok(Some(KeyAllowance {
            used: key["usage"]
                .as_f64()
                .ok_or_else(|| connection.missing("data.usage"))?,
            limit: key["limit"].as_f64(),
            remaining: key["limit_remaining"].as_f64(),
            free_tier: key["is_free_tier"] == true,
        }))
    }
}

impl KeyedProvider<'_> {
    /// The entries of a paged list, up to the first page that holds one for which `enough` is true.
    pub(super) async fn list(
        &self,
        path: &str,
        field: &str,
        enough: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, ProviderError> {
        let (size_name, size, cursor_name) = match self.endpoint.api {
            Api::Gemini => ("pageSize", Some("1000"), "pageToken"),
            Api::Anthropic => ("limit", Some("1000"), "after_id"),
            _ => ("limit", None, "after"),
        };
        let mut entries = Vec::new();
        let mut cursor: Option<String> = None;
        for _ in 0..MAX_PAGES {
            let page = self
                .json(
                    Call::get(path)
                        .query(size_name, size)
                        .query(cursor_name, cursor.as_deref()),
                )
                .await?;
            // Together AI sends a bare list, and Gemini leaves an empty one out.
            let listed = if page.is_array() { &page } else { &page[field] };
            if page.get(field).is_none() && !page.is_array() && self.endpoint.api != Api::Gemini {
                return Err(self.missing(field));
            }
            entries.extend_from_slice(items(listed));
            let next = page["nextPageToken"].as_str().or(page["last_id"]
                .as_str()
                .filter(|_| page["has_more"] == true));
            match next.filter(|next| !next.is_empty()) {
                Some(next) if !items(listed).iter().any(&enough) => cursor = Some(next.to_owned()),
                _ => return Ok(entries),
            }
        }
        Err(self.missing("last page"))
    }
}

fn includes(list: &Value, name: &str) -> Option<bool> {
    list.as_array()
        .map(|list| list.iter().any(|entry| entry == name))
}

/// Of a date, or of a time.
fn day(text: &Value) -> Option<Date> {
    string(text).get(..10)?.parse().ok()
}

/// OpenAI lists only names; OpenRouter and vLLM add more.
fn openai(entry: &Value) -> ModelInfo {
    // Per token, as a string. A router whose price depends on its choice shows -1.
    let price = |field: &str| {
        let per_token = string(&entry["pricing"][field])
            .parse::<f64>()
            .ok()
            .filter(|price| *price >= 0.0)?;
        Some((per_token * 1e15).round() / 1e9)
    };
    ModelInfo {
        id: string(&entry["id"]).to_owned(),
        context: entry["context_length"]
            .as_u64()
            .or(entry["max_model_len"].as_u64()),
        max_output: entry["top_provider"]["max_completion_tokens"].as_u64(),
        tools: includes(&entry["supported_parameters"], "tools"),
        vision: includes(&entry["architecture"]["input_modalities"], "image"),
        reasoning: includes(&entry["supported_parameters"], "reasoning"),
        embedding: includes(&entry["architecture"]["output_modalities"], "embeddings"),
        input_price: price("prompt"),
        output_price: price("completion"),
        retires: day(&entry["shutdown_date"]).or(day(&entry["expiration_date"])),
    }
}

fn anthropic(entry: &Value) -> ModelInfo {
    let supports = |name: &str| entry["capabilities"][name]["supported"].as_bool();
    let is_claude = string(&entry["id"]).starts_with("claude");
    ModelInfo {
        id: string(&entry["id"]).to_owned(),
        context: entry["max_input_tokens"].as_u64(),
        max_output: entry["max_tokens"].as_u64(),
        tools: is_claude.then_some(true),
        vision: supports("image_input"),
        reasoning: supports("thinking"),
        embedding: is_claude.then_some(false),
        retires: day(&entry["retires_at"]),
        ..ModelInfo::default()
    }
}

fn gemini(entry: &Value) -> Option<ModelInfo> {
    let methods = &entry["supportedGenerationMethods"];
    let embeds = includes(methods, "embedContent")?;
    (embeds || includes(methods, "generateContent")?).then(|| ModelInfo {
        id: string(&entry["name"])
            .trim_start_matches("models/")
            .to_owned(),
        context: entry["inputTokenLimit"].as_u64(),
        max_output: entry["outputTokenLimit"].as_u64(),
        reasoning: Some(entry["thinking"] == true),
        embedding: Some(embeds),
        ..ModelInfo::default()
    })
}

async fn ollama(connection: &KeyedProvider<'_>) -> Result<Vec<ModelInfo>, ProviderError> {
    let mut models = Vec::new();
    for entry in connection.list("api/tags", "models", |_| false).await? {
        let name = string(&entry["name"]);
        // A model that cannot be described can still be listed.
        let shown = connection
            .json(Call::post("api/show", json!({"model": name})))
            .await
            .unwrap_or_default();
        let facts = &shown["model_info"];
        let capabilities = &shown["capabilities"];
        models.push(ModelInfo {
            id: name.trim_end_matches(":latest").to_owned(),
            context: facts[format!("{}.context_length", string(&facts["general.architecture"]))]
                .as_u64(),
            tools: includes(capabilities, "tools"),
            vision: includes(capabilities, "vision"),
            reasoning: includes(capabilities, "thinking"),
            embedding: includes(capabilities, "embedding"),
            ..ModelInfo::default()
        });
    }
    Ok(models)
}
