//! The config's `notify`: where notifications go, and what each place may be told.

use std::path::PathBuf;

use reqwest::Url;
use serde::Deserialize;
use serde_yaml::Value;

use super::outside::web_address;
use super::{Fields, lenient};
use crate::providers::KeySource;
use crate::vault::Hash;

const TELEGRAM_URL: &str = "https://api.telegram.org";

#[derive(Clone, Debug, PartialEq)]
pub struct Recipient {
    pub channel: Channel,
    /// Answers and summaries may go there.
    pub content: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Channel {
    Ntfy(Url),
    Webhook(Url),
    Telegram(TelegramChat),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TelegramChat {
    pub base_url: Url,
    /// The bot's token.
    pub key: KeySource,
    pub chat: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenRecipient {
    ntfy: Option<String>,
    webhook: Option<String>,
    telegram: Option<WrittenChat>,
    content: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenChat {
    key_env: Option<String>,
    key_file: Option<PathBuf>,
    chat: Option<i64>,
    base_url: Option<String>,
}

impl Recipient {
    /// All that may be shown of its address, since the rest is a secret.
    pub fn host(&self) -> &str {
        let (Channel::Ntfy(url)
        | Channel::Webhook(url)
        | Channel::Telegram(TelegramChat { base_url: url, .. })) = &self.channel;
        url.host_str().unwrap_or_default()
    }

    pub fn id(&self) -> Hash {
        match &self.channel {
            Channel::Ntfy(url) | Channel::Webhook(url) => Hash::of(url.as_str()),
            Channel::Telegram(bot) => {
                Hash::of(format!("{} {} {:?}", bot.base_url, bot.chat, bot.key))
            }
        }
    }

    fn parse(item: &Value) -> Result<Self, String> {
        if let Some(text) = item.as_str() {
            let url = web_address(text)?;
            let channel = match url.host_str().is_some_and(|host| host.contains("ntfy")) {
                true => Channel::Ntfy(url),
                false => Channel::Webhook(url),
            };
            return Ok(Self {
                channel,
                content: false,
            });
        }
        let written: WrittenRecipient = lenient::deserialize(item)?;
        let channel = match (written.ntfy, written.webhook, written.telegram) {
            (Some(topic), None, None) => Channel::Ntfy(web_address(&topic)?),
            (None, Some(url), None) => Channel::Webhook(web_address(&url)?),
            (None, None, Some(chat)) => Channel::Telegram(chat.checked()?),
            _ => {
                return Err(
                    "write each as an address, or with one of `ntfy: ADDRESS`, `webhook: ADDRESS` and `telegram`"
                        .into(),
                );
            }
        };
        Ok(Self {
            channel,
            content: written.content,
        })
    }
}

impl WrittenChat {
    fn checked(self) -> Result<TelegramChat, String> {
        let chat = self.chat.ok_or("`telegram` needs the number of a `chat`")?;
        Ok(TelegramChat {
            base_url: web_address(self.base_url.as_deref().unwrap_or(TELEGRAM_URL))?,
            key: token_source(self.key_env, self.key_file)?,
            chat,
        })
    }
}

pub(super) fn token_source(
    variable: Option<String>,
    file: Option<PathBuf>,
) -> Result<KeySource, String> {
    match (variable, file) {
        (Some(name), None) => Ok(KeySource::Env(vec![name])),
        (None, Some(path)) => Ok(KeySource::File(path)),
        _ => Err("it needs a token: give either `key-env` or `key-file`".into()),
    }
}

pub(super) fn read(fields: &mut Fields) -> Vec<Recipient> {
    let items = match fields.value("notify") {
        None => Vec::new(),
        Some(Value::Sequence(items)) => items,
        Some(Value::String(text)) => text.split(", ").map(Value::from).collect(),
        Some(one) => vec![one],
    };
    items
        .iter()
        .filter_map(|item| fields.accept("notify", Recipient::parse(item)))
        .collect()
}
