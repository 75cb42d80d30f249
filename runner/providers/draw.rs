//! Makes a picture from a prompt.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::transport::Call;
use super::wire::{self, count, token_count};
use super::{
    Api, ErrorKind, ModelRef, ProviderError, Providers, Stop, Usage, one_line, picture_type,
};

/// A picture of about a megapixel has under 2,000 tokens, at OpenAI's medium quality and at Gemini,
/// which may also think and is held to this.
pub(crate) const MOST_PICTURE_TOKENS: u64 = 3_000;

/// The proportions asked of a new picture.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PictureShape {
    #[default]
    Square,
    #[serde(alias = "landscape")]
    Wide,
    #[serde(alias = "portrait")]
    Tall,
}

/// What an image model sent back, and what it used.
pub struct Drawing {
    /// With its true media type; or why the model, which has been paid, made none.
    pub(crate) picture: Result<(&'static str, Vec<u8>), String>,
    pub(crate) usage: Option<Usage>,
    pub(crate) reported_cost: Option<f64>,
}

impl Providers {
    pub async fn draw(
        &self,
        model: &ModelRef,
        prompt: &str,
        aspect: PictureShape,
    ) -> Result<Drawing, ProviderError> {
        let connection = self.connect(&model.provider).await?;
        let endpoint = &connection.endpoint;
        let (ratio, size) = match (aspect, model.model.contains("dall-e-3")) {
            (PictureShape::Square, _) => ("1:1", "1024x1024"),
            (PictureShape::Wide, false) => ("3:2", "1536x1024"),
            (PictureShape::Tall, false) => ("2:3", "1024x1536"),
            (PictureShape::Wide, true) => ("16:9", "1792x1024"),
            (PictureShape::Tall, true) => ("9:16", "1024x1792"),
        };
        match endpoint.api {
            Api::OpenaiChat | Api::OpenaiResponses => {
                let mut request =
                    json!({"model": model.model, "prompt": prompt, "n": 1, "size": size});
                // The one refuses `response_format`, and left to choose may take four times the price.
                match model.model.contains("gpt-image") {
                    true => request["quality"] = "medium".into(),
                    false => request["response_format"] = "b64_json".into(),
                }
                let body = connection
                    .json(Call::post("images/generations", request))
                    .await?;
                let picture = decoded(&body["data"][0]["b64_json"]);
                Ok(Drawing {
                    picture: Ok(picture.ok_or_else(|| connection.missing("data[0].b64_json"))?),
                    usage: token_count(&body["usage"]["output_tokens"]).map(|output| Usage {
                        input: count(&body["usage"]["input_tokens"]),
                        output,
                        ..Usage::default()
                    }),
                    reported_cost: wire::reported_cost(&body),
                })
            }
            Api::Gemini => {
                let request = json!({
                    "contents": [{"role": "user", "parts": [{"text": prompt}]}],
                    "generationConfig": {
                        "responseModalities": ["TEXT", "IMAGE"],
                        "imageConfig": {"aspectRatio": ratio},
                        "maxOutputTokens": MOST_PICTURE_TOKENS,
                    },
                });
                let call = Call::post(wire::path(endpoint, model)?, request);
                let reply = wire::reply(endpoint, &connection.text(call).await?)?;
                // It may sketch while it thinks.
                let parts = reply.raw.as_array().into_iter().flatten().rev();
                let mut finished = parts.filter(|part| part["thought"] != true);
                let picture = finished.find_map(|part| decoded(&part["inlineData"]["data"]));
                Ok(Drawing {
                    picture: picture.ok_or_else(|| match reply.stop {
                        Stop::Refused(why) | Stop::Garbled(why) => why,
                        _ => one_line(&reply.text, 300),
                    }),
                    usage: reply.usage,
                    reported_cost: None,
                })
            }
            _ => {
                let message =
                    "it cannot draw; name a Gemini or OpenAI-compatible model in `images`";
                Err(connection.error(ErrorKind::Config, message))
            }
        }
    }
}

fn decoded(base64: &Value) -> Option<(&'static str, Vec<u8>)> {
    let bytes = BASE64_STANDARD.decode(base64.as_str()?).ok()?;
    Some((picture_type(&bytes)?, bytes))
}
