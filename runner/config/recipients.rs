//! The config's `notify`: where notifications go, and what each place may be told.

use std::path::PathBuf;

use reqwest::Url;
use serde::Deserialize;
use serde_yaml::Value;

use super::outside::web_address;
use super::{Fields, lenient, parse_flag};
use crate::providers::KeySource;
use crate::vault::Hash;

const TELEGRAM_URL: &str = "https://api.telegram.org";

/// One place that gets notifications.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recipient {
    pub channel: Channel,
    /// Answers and summaries may go there.
    pub content: bool,
    /// Where its buttons and messages come back.
    pub replies: Option<Replies>,
}

/// The service by which a recipient is reached.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Channel {
    Ntfy(Url),
    Webhook(Url),
    Telegram(TelegramChat),
}

/// Where the owner's answers to notifications are read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Replies {
    /// A second topic.
    Ntfy(Url),
    /// Only from these users, in this chat.
    Telegram(TelegramChat, Vec<i64>),
}

/// A chat, and the bot that speaks in it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TelegramChat {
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
    replies: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenChat {
    key_env: Option<String>,
    key_file: Option<PathBuf>,
    chat: Option<i64>,
    senders: Vec<i64>,
    base_url: Option<String>,
}

impl Recipient {
    /// All that may be shown of its address, since the rest is a secret.
    pub(crate) fn host(&self) -> &str {
        let (Channel::Ntfy(url)
        | Channel::Webhook(url)
        | Channel::Telegram(TelegramChat { base_url: url, .. })) = &self.channel;
        url.host_str().unwrap_or_default()
    }

    pub(crate) fn id(&self) -> Hash {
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
                replies: None,
            });
        }
        let written: WrittenRecipient = lenient::deserialize(item)?;
        let senders = written.telegram.iter().flat_map(|it| it.senders.clone());
        let senders = senders.collect();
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
        let replies = written.replies.filter(|it| parse_flag(it) != Some(false));
        Ok(Self {
            replies: (replies.map(|it| Replies::of(&channel, &it, senders))).transpose()?,
            channel,
            content: written.content,
        })
    }

    pub(super) fn keys(&mut self) -> impl Iterator<Item = &mut KeySource> {
        let sending = match &mut self.channel {
            Channel::Telegram(bot) => Some(&mut bot.key),
            _ => None,
        };
        let reading = match &mut self.replies {
            Some(Replies::Telegram(bot, _)) => Some(&mut bot.key),
            _ => None,
        };
        sending.into_iter().chain(reading)
    }
}

impl Replies {
    fn of(channel: &Channel, written: &str, senders: Vec<i64>) -> Result<Self, String> {
        match channel {
            Channel::Ntfy(_) => web_address(written)
                .map(Self::Ntfy)
                .map_err(|_| "for ntfy, `replies` is the address of a second topic".into()),
            Channel::Webhook(_) => Err("a webhook has no `replies`".into()),
            Channel::Telegram(_) if parse_flag(written).is_none() => {
                Err("for Telegram, `replies` is true or false".into())
            }
            Channel::Telegram(bot) if !senders.is_empty() => {
                Ok(Self::Telegram(bot.clone(), senders))
            }
            // A private chat has the number of its user, and a group a negative one.
            Channel::Telegram(bot) if bot.chat > 0 => {
                Ok(Self::Telegram(bot.clone(), vec![bot.chat]))
            }
            Channel::Telegram(_) => {
                Err("the chat is a group, so list the users who may reply in `senders`".into())
            }
        }
    }

    pub(crate) fn host(&self) -> &str {
        let (Self::Ntfy(url) | Self::Telegram(TelegramChat { base_url: url, .. }, _)) = self;
        url.host_str().unwrap_or_default()
    }

    /// The same for all that read one queue.
    pub(crate) fn id(&self) -> Hash {
        match self {
            Self::Ntfy(topic) => topic_id(topic),
            Self::Telegram(bot, _) => Hash::of(format!("{} {:?}", bot.base_url, bot.key)),
        }
    }
}

fn topic_id(topic: &Url) -> Hash {
    let path = topic.path().trim_end_matches('/');
    Hash::of(format!("{:?} {:?} {path}", topic.host_str(), topic.port()))
}

fn check_replies(recipients: &[Recipient]) -> Result<(), &'static str> {
    let all: Vec<_> = recipients.iter().flat_map(|to| &to.replies).collect();
    for (index, replies) in all.iter().enumerate() {
        let is_same = |to: &Recipient| matches!(&to.channel, Channel::Ntfy(topic) if topic_id(topic) == replies.id());
        if recipients.iter().any(is_same) {
            return Err(
                "`replies` needs a topic of its own, or each push would come back as a message",
            );
        }
        if all[..index].iter().any(|other| other.id() == replies.id()) {
            return Err("a bot or a topic serves `replies` for one target only");
        }
    }
    Ok(())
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
    let recipients: Vec<_> = items
        .iter()
        .filter_map(|item| fields.accept("notify", Recipient::parse(item)))
        .collect();
    fields.accept("notify", check_replies(&recipients));
    recipients
}
