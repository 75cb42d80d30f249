//! Talks to model providers: one attempt per call, in each provider's own wire format.
//!
//! Nothing here retries a failure or counts money; the gateway does both.

mod batch;
mod built_in;
mod classify;
pub mod cli;
mod client;
mod concession;
mod draw;
mod effort;
mod embed;
mod error;
mod habits;
pub mod http;
mod key;
mod listing;
mod message;
mod model;
mod own_program;
mod payload;
mod plain_chat;
mod program;
mod reading;
mod recording;
mod reply;
mod schema;
mod secrets;
mod settings;
mod speak;
mod transcribe;
mod transport;
mod window;
pub mod wire;

pub use batch::{BatchSearch, BatchStatus, Leftovers};
pub use built_in::{Api, Vendor};
pub use classify::{on_one_line, one_line};
pub use client::Providers;
pub use concession::Concession;
pub use draw::{Drawing, MOST_PICTURE_TOKENS, PictureShape};
pub use effort::{Effort, EffortProfile, EffortSettings, Reasoning};
pub use error::{ErrorKind, ProviderError};
pub use key::Key;
pub use listing::KeyAllowance;
pub use message::{
    Image, Message, Part, Request, RequestSize, ToolCall, ToolResult, ToolSpec, Turn, picture_type,
};
pub use model::{ModelInfo, ModelRef, ModelRefError, SUGGESTED_MODELS};
pub use own_program::{own_command, own_program};
pub use payload::Payload;
pub use program::Program;
pub use reading::{DATA_TAG, interpret, without_data_tags};
pub use recording::{Recording, RecordingError};
pub use reply::{Embeddings, Purpose, Reply, Stop, Tier, Transcription, Usage};
pub use schema::Schema;
pub use secrets::Secrets;
pub use settings::{
    Endpoint, KeyCommand, KeySource, MaxTokensField, PositiveDuration, ProviderSettings,
    ProvidersSettings, SettingsError,
};
pub use speak::{AudioFormat, Speaker};
