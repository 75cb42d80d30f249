//! Talks to model providers: one attempt per call, in each provider's own wire format.
//!
//! Nothing here retries a failure or counts money; the gateway does both.

mod effort;
mod error;
mod message;
mod model;
mod reply;
mod settings;

pub use effort::{Effort, EffortProfile, EffortSettings};
pub use error::{ErrorKind, ProviderError};
pub use message::{
    Image, Message, Part, Request, RequestSize, ToolCall, ToolResult, ToolSpec, Turn,
};
pub use model::{ModelInfo, ModelRef, ModelRefError};
pub use reply::{Embeddings, Purpose, Reply, Stop, Tier, Transcription, Usage};
pub use settings::{
    Api, Endpoint, KeyCommand, KeySource, MaxTokensField, ProviderSettings, ProvidersSettings,
    SettingsError, Vendor,
};
