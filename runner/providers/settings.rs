//! The config's `providers` table, which adds to the built-in providers or adjusts them.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use reqwest::Url;
use serde::Deserialize;

use super::built_in::{Api, BUILT_IN, BuiltIn, Vendor};

const SMALLEST_CONTEXT: u32 = 512;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// For formats that we never stream, where the whole of a long reply is one wait.
const UNSTREAMED_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// Flex requests queue behind standard ones.
const FLEX_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// One entry under `providers`. For a built-in name, what is left out keeps its default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProviderSettings {
    pub(crate) api: Option<Api>,
    pub(crate) base_url: Option<String>,
    pub(crate) key_env: Option<String>,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) key_command: Option<KeyCommand>,
    /// The program behind a CLI back end.
    pub(crate) command: Option<PathBuf>,
    pub(crate) headers: BTreeMap<String, String>,
    /// The longest wait for a response, or for more of one.
    pub(crate) timeout: Option<PositiveDuration>,
    /// The models' window in tokens, where it is smaller than an effort level's `context`.
    pub(crate) context: Option<u32>,
    pub(crate) flex: bool,
    pub(crate) cache: Option<bool>,
    pub(crate) stream: Option<bool>,
    pub(crate) max_tokens_field: Option<MaxTokensField>,
}

/// A length of time above zero, such as `90s` or `10m`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PositiveDuration(pub Duration);

impl TryFrom<String> for PositiveDuration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = text.trim().parse().ok().filter(SignedDuration::is_positive);
        time.map(|time| Self(time.unsigned_abs())).ok_or_else(|| {
            format!(
                "`{text}` is not a length of time above zero; write it like `90s`, `10m` or `2h`"
            )
        })
    }
}

/// A shell command line, or a program and its arguments.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a command line, or a list of a program and its arguments"
)]
pub enum KeyCommand {
    Shell(String),
    Program(Vec<String>),
}

/// The two names that Chat Completions servers have for the output limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// Where a key is to be fetched from. The config never holds the key itself.
#[derive(Clone, Debug, PartialEq)]
pub enum KeySource {
    None,
    /// The first of these variables that is set.
    Env(Vec<String>),
    File(PathBuf),
    Command(KeyCommand),
}

/// A provider with every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub name: String,
    pub api: Api,
    pub vendor: Vendor,
    pub base_url: Url,
    pub key: KeySource,
    pub command: Option<PathBuf>,
    pub headers: BTreeMap<String, String>,
    pub timeout: Duration,
    pub context: Option<u32>,
    pub flex: bool,
    pub cache: bool,
    /// Whether the server can be told not to write to its cache.
    pub cache_options: bool,
    pub stream: Option<bool>,
    pub max_tokens_field: MaxTokensField,
}

impl Endpoint {
    /// What is known of a server holds for this address only. It has no credentials in it.
    pub(crate) fn address(&self) -> String {
        let origin = self.base_url.origin().ascii_serialization();
        format!("{origin}{}", self.base_url.path())
    }

    /// Whether it asks for no credentials, at an address that only the owner's network can reach.
    pub(crate) fn is_own_server(&self) -> bool {
        let url = &self.base_url;
        self.key == KeySource::None
            && self.headers.is_empty()
            && (url.username(), url.password(), url.query()) == ("", None, None)
            && url.host_str().is_some_and(is_private_host)
    }
}

fn is_private_host(host: &str) -> bool {
    /// The last is Tailscale's, whose addresses are those of 100.64.0.0/10.
    const ENDINGS: [&str; 9] = [
        ".localhost",
        ".local",
        ".localdomain",
        ".lan",
        ".home",
        ".home.arpa",
        ".internal",
        ".fritz.box",
        ".ts.net",
    ];
    match host
        .trim_matches(['[', ']'])
        .parse::<IpAddr>()
        .map(|ip| ip.to_canonical())
    {
        Ok(IpAddr::V4(ip)) => {
            let is_shared = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_unspecified() || is_shared
        }
        Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Err(_) => !host.contains('.') || ENDINGS.iter().any(|ending| host.ends_with(ending)),
    }
}

/// Why a provider's name leads to no endpoint.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(
        "there is no provider named `{name}`; use one of {known}, or add it under `providers` in the config"
    )]
    Unknown { name: String, known: String },
    #[error("provider `{name}`: {problem}")]
    Invalid { name: String, problem: String },
}

/// The whole `providers` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct ProvidersSettings(pub BTreeMap<String, ProviderSettings>);

impl ProvidersSettings {
    /// Every usable name: the built-in ones, then the owner's.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = BUILT_IN
            .iter()
            .map(|provider| provider.name.into())
            .collect();
        for name in self.0.keys().map(|name| name.to_lowercase()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Checks every entry, without reading a key or making a connection.
    pub fn validate(&self) -> Result<(), SettingsError> {
        self.0
            .keys()
            .try_for_each(|name| self.endpoint(name).map(drop))
    }

    /// Every variable that may hold a key, to keep them from child processes.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let usual = BUILT_IN
            .iter()
            .flat_map(|provider| provider.key_envs)
            .map(|name| name.to_string());
        usual
            .chain(
                self.0
                    .values()
                    .filter_map(|settings| settings.key_env.clone()),
            )
            .collect()
    }

    pub fn endpoint(&self, name: &str) -> Result<Endpoint, SettingsError> {
        let name = name.to_lowercase();
        let built_in = BUILT_IN.iter().find(|provider| provider.name == name);
        let written = self.0.iter().find(|(key, _)| key.to_lowercase() == name);
        if built_in.is_none() && written.is_none() {
            return Err(SettingsError::Unknown {
                name,
                known: self.names().join(", "),
            });
        }
        let settings = written
            .map(|(_, settings)| settings.clone())
            .unwrap_or_default();
        settings
            .resolve(&name, built_in)
            .map_err(|problem| SettingsError::Invalid { name, problem })
    }
}

impl ProviderSettings {
    fn resolve(self, name: &str, built_in: Option<&BuiltIn>) -> Result<Endpoint, String> {
        let api = self
            .api
            .or(built_in.map(|provider| provider.api))
            .unwrap_or(Api::OpenaiChat);
        let same_program = BUILT_IN
            .iter()
            .find(|provider| api.is_cli() && provider.api == api);
        let default_url = built_in.or(same_program).map(|provider| provider.base_url);
        let url = self.base_url.as_deref().or(default_url);
        let base_url = parse_base_url(url.ok_or("it needs a `base-url`")?, api)?;
        let same_host = BUILT_IN.iter().find(|provider| {
            Url::parse(provider.base_url).is_ok_and(|url| url.host() == base_url.host())
        });
        let vendor = built_in
            .or(same_host)
            .map_or(Vendor::Other, |provider| provider.vendor);
        let timeout = match self.timeout {
            Some(timeout) => timeout.0,
            None if matches!(api, Api::Ollama | Api::Gemini) => UNSTREAMED_TIMEOUT,
            None if self.flex => FLEX_TIMEOUT,
            None => DEFAULT_TIMEOUT,
        };
        if self.context.is_some_and(|tokens| tokens < SMALLEST_CONTEXT) {
            return Err(format!(
                "`context` counts tokens, and must be at least {SMALLEST_CONTEXT}"
            ));
        }
        Ok(Endpoint {
            name: name.to_owned(),
            api,
            vendor,
            base_url,
            key: self.key_source(built_in)?,
            command: self.command,
            headers: self.headers,
            timeout,
            context: self.context,
            flex: self.flex,
            cache: self.cache.unwrap_or(true),
            cache_options: true,
            stream: self.stream,
            // A server that ignores the newer name would write without limit, so others get the older.
            max_tokens_field: self.max_tokens_field.unwrap_or(match vendor {
                Vendor::Openai => MaxTokensField::MaxCompletionTokens,
                _ => MaxTokensField::MaxTokens,
            }),
        })
    }

    fn key_source(&self, built_in: Option<&BuiltIn>) -> Result<KeySource, String> {
        let is_variable = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match (&self.key_env, &self.key_file, &self.key_command) {
            (Some(name), None, None) if is_variable(name) => Ok(KeySource::Env(vec![name.clone()])),
            // The value is not shown: it is often the key itself.
            (Some(_), None, None) => {
                Err("`key-env` must be the name of an environment variable, such as MY_KEY".into())
            }
            (None, Some(path), None) => Ok(KeySource::File(path.clone())),
            (None, None, Some(command)) => Ok(KeySource::Command(command.clone())),
            (None, None, None) => Ok(match built_in.map(|provider| provider.key_envs) {
                None | Some([]) => KeySource::None,
                Some(names) => KeySource::Env(names.iter().map(|name| name.to_string()).collect()),
            }),
            _ => Err("give only one of `key-env`, `key-file` and `key-command`".into()),
        }
    }
}

/// Takes the address with or without the version that the format's own SDK would add.
fn parse_base_url(text: &str, api: Api) -> Result<Url, String> {
    let mut url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("`base-url` must be an address that starts with http:// or https://")?;
    let path = url.path().trim_end_matches('/');
    let path = match api {
        Api::OpenaiChat => path.trim_end_matches("/chat/completions").to_owned(),
        Api::OpenaiResponses => path.trim_end_matches("/responses").to_owned(),
        Api::Anthropic => format!(
            "{}/v1",
            path.trim_end_matches("/messages").trim_end_matches("/v1")
        ),
        Api::Elevenlabs => format!("{}/v1", path.trim_end_matches("/v1")),
        Api::Gemini if !path.contains("/v1") => format!("{path}/v1beta"),
        Api::Ollama => path
            .trim_end_matches("/v1")
            .trim_end_matches("/api")
            .to_owned(),
        _ => path.to_owned(),
    };
    url.set_path(&path);
    Ok(url)
}
