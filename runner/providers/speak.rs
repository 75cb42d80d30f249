//! Turns text into recorded speech.

use serde::Deserialize;
use serde_json::json;

use super::transport::Call;
use super::{Api, ErrorKind, ModelRef, ProviderError, Providers};
use crate::vault::VaultPath;

const OPENAI_VOICE: &str = "alloy";
/// George, whom ElevenLabs' own examples use.
const ELEVENLABS_VOICE: &str = "JBFqnCBsd6RMkjVDRZzb";

/// The config's `speech`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Speaker {
    pub model: ModelRef,
    pub voice: Option<String>,
}

/// Those whose parts can be joined without decoding them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AudioFormat {
    Mp3,
    Wav,
}

impl AudioFormat {
    pub(crate) fn of(path: &VaultPath) -> Option<Self> {
        let mut formats = [Self::Mp3, Self::Wav].into_iter();
        formats.find(|format| path.has_extension(format.extension()))
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Mp3 => "mp3",
            Self::Wav => "wav",
        }
    }
}

impl Providers {
    pub async fn speak(
        &self,
        Speaker { model, voice }: &Speaker,
        text: &str,
        format: AudioFormat,
    ) -> Result<Vec<u8>, ProviderError> {
        let (connection, voice) = (self.connect(&model.provider).await?, voice.as_deref());
        let call = match connection.endpoint.api {
            Api::OpenaiChat | Api::OpenaiResponses => Call::post(
                "audio/speech",
                json!({"model": model.model, "input": text, "voice": voice.unwrap_or(OPENAI_VOICE), "response_format": format.extension()}),
            ),
            Api::Elevenlabs => {
                let path = format!("text-to-speech/{}", voice.unwrap_or(ELEVENLABS_VOICE));
                let format = match format {
                    AudioFormat::Mp3 => "mp3_44100_128",
                    AudioFormat::Wav => "wav_24000",
                };
                Call::post(path, json!({"model_id": model.model, "text": text}))
                    .query("output_format", Some(format))
            }
            _ => {
                let message =
                    "it cannot speak; name an ElevenLabs or OpenAI-compatible model in `speech`";
                return Err(connection.error(ErrorKind::Config, message));
            }
        };
        let audio = connection.bytes(call).await?;
        let is_wav = audio.starts_with(b"RIFF");
        // A proxy may answer with a page or an error, and a server with the one format that it has.
        if matches!(audio.first(), None | Some(b'{' | b'<'))
            || is_wav != (format == AudioFormat::Wav)
        {
            let message = format!("the response is no {} file", format.extension());
            return Err(connection.error(ErrorKind::Malformed, message));
        }
        Ok(audio)
    }
}
