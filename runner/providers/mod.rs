//! Talks to model providers: one attempt per call, in each provider's own wire format.
//!
//! Nothing here retries a failure or counts money; the gateway does both.

mod batch;
mod built_in;
mod classify;
mod client;
mod concession;
mod effort;
mod embed;
mod error;
pub mod http;
mod key;
mod listing;
mod message;
mod model;
mod recording;
mod reply;
mod secrets;
mod settings;
mod transcribe;
mod transport;
pub mod wire;

pub use batch::{BatchSearch, BatchStatus};
pub use built_in::{Api, Vendor};
pub use classify::one_line;
pub use client::Providers;
pub use effort::{Effort, EffortProfile, EffortSettings};
pub use error::{ErrorKind, ProviderError};
pub use key::Key;
pub use listing::KeyAllowance;
pub use message::{
    Image, Message, Part, Request, RequestSize, ToolCall, ToolResult, ToolSpec, Turn,
};
pub use model::{ModelInfo, ModelRef, ModelRefError};
pub use recording::{Recording, RecordingError};
pub use reply::{Embeddings, Purpose, Reply, Stop, Tier, Transcription, Usage};
pub use secrets::Secrets;
pub use settings::{
    Endpoint, KeyCommand, KeySource, MaxTokensField, PositiveDuration, ProviderSettings,
    ProvidersSettings, SettingsError,
};
