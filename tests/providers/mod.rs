//! Providers: wire formats, transport, keys, batches and recordings.

mod batches;
mod concessions;
mod failures;
mod keys;
mod listing;
mod media;
mod openai_schema;
mod reading;
mod real_ollama;
mod recorded_traffic;
mod recordings;
mod requests;
pub mod rig;
mod settings;
mod streams;
mod tls;
