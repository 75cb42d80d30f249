//! Turns recorded speech into text.

use super::transport::{Call, INLINE_MARK};
use super::wire::{self, count, token_count};
use super::{
    Api, ErrorKind, Image, Message, ModelRef, Part, Payload, ProviderError, Providers, Request,
    Stop, Transcription, Usage,
};

const OPENAI_MAX_BYTES: u64 = 25_000_000;
/// Gemini takes 20 MB a request, and base64 adds a third.
const GEMINI_MAX_BYTES: u64 = 14_000_000;
/// Room for over an hour of speech.
const GEMINI_MAX_OUTPUT: u32 = 20_000;

impl Providers {
    /// Only the extension of `file_name` is sent.
    pub async fn transcribe(
        &self,
        model: &ModelRef,
        file_name: &str,
        audio: impl Into<Payload>,
    ) -> Result<Transcription, ProviderError> {
        let audio = audio.into();
        let extension = file_name
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let refuse =
            |kind, message: String| Err(ProviderError::new(&model.provider, kind, message));
        let Some(media_type) = media_type(&extension) else {
            return refuse(
                ErrorKind::Rejected,
                format!("`.{extension}` files cannot be transcribed; convert the recording to MP3"),
            );
        };
        let api = self.endpoint(&model.provider)?.api;
        let limit = if api == Api::Gemini {
            GEMINI_MAX_BYTES
        } else {
            OPENAI_MAX_BYTES
        };
        if audio.size > limit {
            return refuse(
                ErrorKind::Rejected,
                format!(
                    "the recording is over {} MB; split or compress it",
                    limit / 1_000_000
                ),
            );
        }
        match api {
            Api::OpenaiChat | Api::OpenaiResponses => {
                self.upload_audio(model, &extension, audio).await
            }
            Api::Gemini => self.ask_for_transcript(model, media_type, &audio).await,
            _ => refuse(
                ErrorKind::Config,
                "it cannot transcribe; name a Gemini or OpenAI-compatible model in `transcription`"
                    .into(),
            ),
        }
    }

    async fn upload_audio(
        &self,
        model: &ModelRef,
        extension: &str,
        audio: Payload,
    ) -> Result<Transcription, ProviderError> {
        let connection = self.connect(&model.provider).await?;
        // OpenAI and Groq go by the name, and know each container by one name only.
        let extension = match extension {
            "opus" | "oga" => "ogg",
            "3gp" | "aac" if audio.piece(4, 4).is_ok_and(|kind| kind == b"ftyp") => "m4a",
            "3gp" | "aac" if !connection.endpoint.is_own_server() => {
                let message = format!(
                    "it takes no `.{extension}` files; convert the recording to M4A, or name a Gemini model in `transcription`"
                );
                return Err(connection.error(ErrorKind::Rejected, message));
            }
            extension => extension,
        };
        let fields = vec![
            ("model", model.model.clone()),
            ("response_format", "json".into()),
        ];
        let body = connection
            .json(Call::upload(
                "audio/transcriptions",
                fields,
                &format!("audio.{extension}"),
                audio,
            ))
            .await?;
        let usage = &body["usage"];
        Ok(Transcription {
            text: body["text"]
                .as_str()
                .ok_or_else(|| connection.missing("text"))?
                .trim()
                .to_owned(),
            usage: token_count(&usage["input_tokens"]).map(|input| Usage {
                input,
                input_audio: count(&usage["input_token_details"]["audio_tokens"]).min(input),
                output: count(&usage["output_tokens"]),
                ..Usage::default()
            }),
            seconds: usage["seconds"].as_f64().or(body["duration"].as_f64()),
            reported_cost: wire::reported_cost(&body),
        })
    }

    /// Gemini takes audio in a chat request, inline as it does pictures.
    async fn ask_for_transcript(
        &self,
        model: &ModelRef,
        media_type: &str,
        audio: &Payload,
    ) -> Result<Transcription, ProviderError> {
        let instruction = Part::Text(
            "Transcribe this recording word for word. Reply with the transcript only.".into(),
        );
        let place = Part::Image(Image {
            media_type: media_type.to_owned(),
            base64: INLINE_MARK.to_owned(),
        });
        let messages = vec![Message::User(vec![instruction, place])];
        let reply = self
            .chat_around(
                model,
                &Request {
                    messages,
                    max_output: GEMINI_MAX_OUTPUT,
                    ..Request::default()
                },
                Some(audio),
            )
            .await?;
        let problem = match reply.stop {
            Stop::Finished => {
                return Ok(Transcription {
                    text: reply.text.trim().to_owned(),
                    usage: reply.usage,
                    ..Transcription::default()
                });
            }
            Stop::Refused(reason) | Stop::Garbled(reason) => {
                format!("the model gave no transcript ({reason})")
            }
            _ => "the transcript was cut short; split the recording".into(),
        };
        let error = ProviderError::new(&model.provider, ErrorKind::Rejected, problem);
        Err(ProviderError {
            maybe_billed: true,
            usage: reply.usage.map(Box::new),
            ..error
        })
    }
}

fn media_type(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "mp3" | "mpga" | "mpeg" => "audio/mp3",
        "m4a" | "mp4" => "audio/mp4",
        "wav" => "audio/wav",
        "flac" => "audio/flac",
        "ogg" | "oga" | "opus" => "audio/ogg",
        "webm" => "audio/webm",
        "aac" => "audio/aac",
        "3gp" => "audio/3gpp",
        _ => return None,
    })
}
