//! The config's `mcp`, `web-search`, `calendars`, `notify` and `heartbeat`: what the runner may contact besides models.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;

use super::{Fields, Recipient, recipients};
use crate::providers::{KeyCommand, KeySource, PositiveDuration};
use crate::vault::Hash;

const MCP_TIMEOUT: Duration = Duration::from_secs(60);
const MCP_IDLE: Duration = Duration::from_secs(60);
const TAVILY_URL: &str = "https://api.tavily.com";
const TAVILY_KEY: &str = "TAVILY_API_KEY";

/// The servers, calendars, recipients and skill folders that the owner has named.
#[derive(Clone, Debug, Default)]
pub struct OutsideSettings {
    pub(crate) mcp: BTreeMap<String, McpServer>,
    pub(crate) web_search: WebSearch,
    pub(crate) calendars: BTreeMap<String, CalendarPlace>,
    pub(crate) notify: Vec<Recipient>,
    pub(crate) heartbeat: Option<Url>,
    /// What Obsidian calls the vault, if that is not its folder's name here.
    pub(crate) vault_name: Option<String>,
    /// Relative to the vault, or absolute.
    pub(crate) skill_folders: Vec<PathBuf>,
}

impl OutsideSettings {
    pub(super) fn read(fields: &mut Fields) -> Self {
        let mcp: BTreeMap<String, McpServer> = fields.table("mcp").unwrap_or_default();
        for name in mcp.keys().filter(|name| !is_server_name(name)) {
            let fix = "Use up to 30 letters, digits, hyphens and single underscores";
            fields.complain("mcp", format!("`{name}` cannot name an MCP server"), fix);
        }
        let folders = fields.list("skill-folders").unwrap_or_default();
        Self {
            mcp,
            web_search: fields.table("web-search").unwrap_or_default(),
            calendars: fields.table("calendars").unwrap_or_default(),
            notify: recipients::read(fields),
            heartbeat: fields.read("heartbeat", web_address),
            vault_name: fields.text("vault-name"),
            skill_folders: folders.iter().map(|folder| below_home(folder)).collect(),
        }
    }

    /// Our own folder may be the vault, and interpreters load code from the one that they start in.
    pub(super) fn start_servers_in(&mut self, place: &Path) {
        for server in self.mcp.values_mut() {
            if let McpTransport::Stdio { folder, .. } = &mut server.transport {
                *folder = folder.join(place);
            }
        }
    }

    pub(super) fn keys(&mut self) -> impl Iterator<Item = &mut KeySource> {
        let bots = self.notify.iter_mut().flat_map(Recipient::keys);
        bots.chain([&mut self.web_search.key])
    }

    /// The server's name as the config spells it.
    pub(crate) fn server_named(&self, name: &str) -> Option<&str> {
        self.mcp
            .keys()
            .map(String::as_str)
            .find(|known| known.eq_ignore_ascii_case(name))
    }
}

/// It becomes the first half of `server__tool`.
fn is_server_name(name: &str) -> bool {
    (1..=30).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && !name.contains("__")
        && !name.ends_with('_')
}

fn below_home(folder: &str) -> PathBuf {
    match (folder.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => folder.into(),
    }
}

/// The error leaves the address out, since a webhook's is its secret.
pub(super) fn web_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| "the address must start with http:// or https://".to_owned())
}

/// How to reach one MCP server, and how long to wait for it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenServer")]
pub(crate) struct McpServer {
    pub transport: McpTransport,
    /// For starting, and for each call.
    pub timeout: Duration,
    /// How long it is kept running after its last call.
    pub idle: Duration,
}

/// The values of `env` and `headers` may hold `${VARIABLE}`.
#[derive(Clone, Debug)]
pub(crate) enum McpTransport {
    Stdio {
        command: PathBuf,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        /// Where it starts.
        folder: PathBuf,
    },
    Http {
        url: Url,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenServer {
    /// Other agents' configs have it. `command` or `url` says the same.
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    timeout: Option<PositiveDuration>,
    idle: Option<PositiveDuration>,
}

impl TryFrom<WrittenServer> for McpServer {
    type Error = String;

    fn try_from(written: WrittenServer) -> Result<Self, String> {
        let WrittenServer {
            args, env, headers, ..
        } = written;
        if written
            .r#type
            .is_some_and(|kind| kind.eq_ignore_ascii_case("sse"))
        {
            return Err(
                "the old SSE transport is not supported; use the server's streamable HTTP address"
                    .into(),
            );
        }
        let transport = match (written.command, written.url) {
            (Some(command), None) if headers.is_empty() => McpTransport::Stdio {
                command: below_home(&command),
                args,
                env,
                folder: ".".into(),
            },
            (None, Some(url)) if args.is_empty() && env.is_empty() => McpTransport::Http {
                url: web_address(&url)?,
                headers,
            },
            _ => {
                return Err(
                    "give either `command`, with `args` and `env`, or `url`, with `headers`".into(),
                );
            }
        };
        Ok(Self {
            transport,
            timeout: written.timeout.map_or(MCP_TIMEOUT, |period| period.0),
            idle: written.idle.map_or(MCP_IDLE, |period| period.0),
        })
    }
}

/// The protocol that a search service speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SearchApi {
    #[default]
    Tavily,
    Searxng,
}

/// The service behind `web_search`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenSearch")]
pub struct WebSearch {
    pub(crate) api: SearchApi,
    /// Ends in `/search`.
    pub(crate) url: Url,
    pub(crate) key: KeySource,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenSearch {
    api: SearchApi,
    base_url: Option<String>,
    key_env: Option<String>,
    key_file: Option<PathBuf>,
    key_command: Option<KeyCommand>,
}

impl Default for WebSearch {
    fn default() -> Self {
        WrittenSearch::default()
            .try_into()
            .expect("the defaults are valid")
    }
}

impl TryFrom<WrittenSearch> for WebSearch {
    type Error = String;

    fn try_from(written: WrittenSearch) -> Result<Self, String> {
        let WrittenSearch {
            api,
            base_url,
            key_env,
            key_file,
            key_command,
        } = written;
        let usual = (api == SearchApi::Tavily).then_some(TAVILY_URL);
        let mut url = web_address(
            base_url
                .as_deref()
                .or(usual)
                .ok_or("SearXNG needs a `base-url`")?,
        )?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/search");
        url.set_path(&format!("{path}/search"));
        let key = match (key_env, key_file, key_command) {
            (None, None, None) if api == SearchApi::Tavily => {
                KeySource::Env(vec![TAVILY_KEY.into()])
            }
            (None, None, None) => KeySource::None,
            (Some(name), None, None) => KeySource::Env(vec![name]),
            (None, Some(path), None) => KeySource::File(path),
            (None, None, Some(command)) => KeySource::Command(command),
            _ => return Err("give only one of `key-env`, `key-file` and `key-command`".into()),
        };
        Ok(Self { api, url, key })
    }
}

/// Where a calendar's iCalendar text comes from.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum CalendarPlace {
    Web(Url),
    /// Relative to the vault, or absolute.
    File(PathBuf),
}

impl TryFrom<String> for CalendarPlace {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once("://") {
            Some(("webcal" | "webcals", rest)) => {
                web_address(&format!("https://{rest}")).map(Self::Web)
            }
            Some(_) => web_address(&text).map(Self::Web),
            None => Ok(Self::File(below_home(&text))),
        }
    }
}

impl CalendarPlace {
    pub(crate) fn id(&self) -> Hash {
        Hash::of(match self {
            Self::Web(url) => format!("calendar {url}"),
            Self::File(path) => format!("calendar {}", path.display()),
        })
    }
}
