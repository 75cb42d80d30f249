//! The wire formats, and the providers that need no entry in the config.

use serde::{Deserialize, Serialize};

/// A wire format, or a local program that stands in for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Ollama,
    /// For speech only.
    Elevenlabs,
    ClaudeCli,
    CodexCli,
}

impl Api {
    pub(crate) fn is_cli(self) -> bool {
        matches!(self, Self::ClaudeCli | Self::CodexCli)
    }
}

/// A provider whose habits go beyond its wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Openai,
    Anthropic,
    Gemini,
    Openrouter,
    Nvidia,
    Deepseek,
    Other,
}

pub(super) struct BuiltIn {
    pub(super) name: &'static str,
    pub(super) api: Api,
    pub(super) vendor: Vendor,
    pub(super) base_url: &'static str,
    pub(super) key_envs: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const BUILT_IN: [BuiltIn; 10] = [
    BuiltIn { name: "openai", api: Api::OpenaiResponses, vendor: Vendor::Openai, base_url: "https://api.openai.com/v1", key_envs: &["OPENAI_API_KEY"] },
    BuiltIn { name: "anthropic", api: Api::Anthropic, vendor: Vendor::Anthropic, base_url: "https://api.anthropic.com/v1", key_envs: &["ANTHROPIC_API_KEY"] },
    BuiltIn { name: "gemini", api: Api::Gemini, vendor: Vendor::Gemini, base_url: "https://generativelanguage.googleapis.com/v1beta", key_envs: &["GEMINI_API_KEY", "GOOGLE_API_KEY"] },
    BuiltIn { name: "openrouter", api: Api::OpenaiChat, vendor: Vendor::Openrouter, base_url: "https://openrouter.ai/api/v1", key_envs: &["OPENROUTER_API_KEY"] },
    BuiltIn { name: "nvidia", api: Api::OpenaiChat, vendor: Vendor::Nvidia, base_url: "https://integrate.api.nvidia.com/v1", key_envs: &["NVIDIA_API_KEY"] },
    BuiltIn { name: "deepseek", api: Api::OpenaiChat, vendor: Vendor::Deepseek, base_url: "https://api.deepseek.com", key_envs: &["DEEPSEEK_API_KEY"] },
    BuiltIn { name: "ollama", api: Api::Ollama, vendor: Vendor::Other, base_url: "http://localhost:11434", key_envs: &[] },
    BuiltIn { name: "elevenlabs", api: Api::Elevenlabs, vendor: Vendor::Other, base_url: "https://api.elevenlabs.io/v1", key_envs: &["ELEVENLABS_API_KEY"] },
    BuiltIn { name: "claude-cli", api: Api::ClaudeCli, vendor: Vendor::Anthropic, base_url: "https://api.anthropic.com/v1", key_envs: &[] },
    BuiltIn { name: "codex-cli", api: Api::CodexCli, vendor: Vendor::Openai, base_url: "https://api.openai.com/v1", key_envs: &[] },
];
