//! The config's keys for what comes into the vault from outside.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::outside::web_address;
use super::recipients::token_source;
use super::{Fields, duration};
use crate::providers::KeySource;
use crate::vault::{Hash, VaultPath};

const USUAL_ADDRESS: &str = "127.0.0.1:8787";
const USUAL_FEED_FOLDER: &str = "Clippings";
const USUAL_FEED_PERIOD: &str = "1h";
const USUAL_FIRST_ITEMS: u32 = 5;

/// The ways in that the owner has opened: captures, the listener and feeds.
#[derive(Clone, Debug, Default)]
pub struct SourceSettings {
    pub capture: Option<CaptureSettings>,
    pub(crate) listen: Option<ListenSettings>,
    pub(crate) feeds: Vec<FeedSettings>,
}

/// Where messages and uploads land.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaptureSettings {
    pub(crate) folder: VaultPath,
    /// A message that is a link gets the page's text.
    #[serde(default)]
    pub(crate) clip: bool,
}

/// Where the HTTP listener binds, and the token that it asks for.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenListener")]
pub(crate) struct ListenSettings {
    pub address: SocketAddr,
    pub key: KeySource,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenListener {
    address: Option<String>,
    key_env: Option<String>,
    key_file: Option<PathBuf>,
}

impl TryFrom<WrittenListener> for ListenSettings {
    type Error = String;

    fn try_from(written: WrittenListener) -> Result<Self, String> {
        let address = written.address.as_deref().unwrap_or(USUAL_ADDRESS);
        Ok(Self {
            address: address.parse().map_err(|_| {
                format!("`{address}` is not an IP address with a port, such as {USUAL_ADDRESS}")
            })?,
            key: token_source(written.key_env, written.key_file)?,
        })
    }
}

/// A feed to poll, and the folder for its items.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FeedSettings {
    pub url: Url,
    pub folder: VaultPath,
    pub every: Duration,
    /// How many of the items that it has when it is first read become notes.
    pub first: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFeed {
    url: String,
    folder: Option<String>,
    every: Option<String>,
    first: Option<u32>,
}

impl FeedSettings {
    pub(crate) fn id(&self) -> Hash {
        Hash::of(format!("feed {}", self.url))
    }

    /// All that may be shown of its address, which can hold a secret.
    pub(crate) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    fn checked(written: WrittenFeed, own_folder: &VaultPath) -> Result<Self, String> {
        let folder = written.folder.as_deref().unwrap_or(USUAL_FEED_FOLDER);
        let folder = VaultPath::parse(folder).map_err(|error| error.to_string())?;
        check_folder(&folder, own_folder)?;
        let every = duration::parse(written.every.as_deref().unwrap_or(USUAL_FEED_PERIOD), None)?;
        if every < Duration::from_secs(1) {
            return Err("`every` is too short; give a length such as 1h".into());
        }
        Ok(Self {
            url: web_address(&written.url)?,
            folder,
            every,
            first: written.first.unwrap_or(USUAL_FIRST_ITEMS),
        })
    }
}

impl SourceSettings {
    pub(crate) fn feed_folders(&self) -> Vec<VaultPath> {
        self.feeds.iter().map(|feed| feed.folder.clone()).collect()
    }

    pub(super) fn read(fields: &mut Fields, own_folder: &VaultPath) -> Self {
        let capture = match fields.value("capture") {
            Some(Value::Mapping(_)) => fields.table("capture"),
            Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => {
                fields.accept("capture", Err("name a folder, such as Inbox"))
            }
            _ => (fields.parsed("capture")).map(|folder| CaptureSettings {
                folder,
                clip: false,
            }),
        };
        if let Some(CaptureSettings { folder, .. }) = &capture {
            fields.accept("capture", check_folder(folder, own_folder));
        }
        let mut feeds = Vec::<FeedSettings>::new();
        for written in fields.table::<Vec<_>>("feeds").unwrap_or_default() {
            let feed = FeedSettings::checked(written, own_folder).and_then(|feed| {
                match feeds.iter().any(|other| other.url == feed.url) {
                    true => Err(format!("a feed from {} is named twice", feed.host())),
                    false => Ok(feed),
                }
            });
            feeds.extend(fields.accept("feeds", feed));
        }
        Self {
            capture,
            listen: fields.table("listen"),
            feeds,
        }
    }
}

/// There, a stranger's text could be a job.
fn check_folder(folder: &VaultPath, own_folder: &VaultPath) -> Result<(), String> {
    match folder.is_within(own_folder) {
        true => Err(format!("choose a folder outside {own_folder}")),
        false => Ok(()),
    }
}
