//! One notification in each service's own form, and its way there.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::{Value, json};

use super::{Alert, AlertEvent, Bot, Button, Keypad, Notifier};
use crate::config::{Channel, Recipient, Replies};
use crate::markdown::natural_break;
use crate::providers::http;

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// ntfy makes an attachment of more than 4,096 bytes, and Telegram refuses 4,096 characters.
const LONGEST_MESSAGE: usize = 3_600;
/// Discord refuses 2,000 characters, and the link must fit too.
const LONGEST_CHAT_LINE: usize = 1_400;
/// Discord's flag for a message whose links it must not fetch.
const SUPPRESS_EMBEDS: u8 = 4;

/// Why a request failed. It never holds the address, which is a secret.
pub(crate) struct Undelivered {
    pub cause: String,
    /// The server has judged the request itself, and would judge it so again.
    pub is_final: bool,
    pub(super) may_have_arrived: bool,
}

impl Undelivered {
    pub(super) fn unsent(cause: String) -> Self {
        Self {
            cause,
            is_final: false,
            may_have_arrived: false,
        }
    }

    pub(crate) fn refused(response: &Response) -> Self {
        let status = response.status().as_u16();
        Self {
            is_final: matches!(status, 400 | 404 | 410),
            ..Self::unsent(format!("HTTP {status}"))
        }
    }

    pub(super) fn message(&self, host: &str) -> String {
        format!("a notification to {host} failed: {}", self.cause)
    }
}

impl From<reqwest::Error> for Undelivered {
    fn from(error: reqwest::Error) -> Self {
        Self {
            may_have_arrived: !error.is_connect() && !error.is_builder(),
            ..Self::unsent(http::root_cause(error))
        }
    }
}

impl Notifier {
    /// Tells the owner's monitor that the runner is alive and well.
    pub(crate) async fn beat(&self) {
        if let Some(url) = &self.heartbeat
            && let Err(failure) = deliver(|client| client.get(url.clone())).await
        {
            let host = url.host_str().unwrap_or_default();
            tracing::warn!("the heartbeat: {}", failure.message(host));
        }
    }

    /// Gives the number of the message, where the service has one.
    pub(crate) async fn send(
        &self,
        recipient: &Recipient,
        alert: &Alert,
    ) -> Result<Option<i64>, Undelivered> {
        let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let link = format!(
            "obsidian://open?vault={}&file={}",
            encode(&self.vault_name),
            encode(alert.note.link_text())
        );
        let (event, _, sentence) = alert.event.parts();
        let mut title = format!("vaultrun: {}", self.vault_name);
        let text = match &alert.event {
            _ if !recipient.content => sentence,
            AlertEvent::Answer {
                job,
                content: Some(answer),
                ..
            } => {
                title.clone_from(job);
                answer.clone()
            }
            AlertEvent::Approval {
                content: Some(summary),
                ..
            } => format!("{sentence}\n\n{summary}"),
            _ => sentence,
        };
        let mut message = shortened(&text, LONGEST_MESSAGE);
        let keypad = alert.event.keypad().filter(|_| recipient.replies.is_some());
        let Keypad { buttons, code } = keypad.cloned().unwrap_or_default();
        match &recipient.channel {
            Channel::Ntfy(topic) => {
                // As parameters, since a header cannot hold every name.
                let mut parameters = vec![("title", title)];
                if let Some(Replies::Ntfy(replies)) = &recipient.replies
                    && !buttons.is_empty()
                {
                    parameters.push(("actions", ntfy_actions(&buttons, replies).to_string()));
                }
                if let Some(code) = code {
                    message += &format!(
                        "\n\nOr send to the replies topic: revise {code} and your comment"
                    );
                }
                let request = |client: Client| {
                    let post = client.post(topic.clone()).query(&parameters);
                    post.header("click", &link).body(message)
                };
                deliver(request).await.map(|()| None)
            }
            Channel::Webhook(url) => {
                // Slack and its imitators show `text`, Discord `content`, and Gotify `message`, which
                // opens the link in `extras` when it is tapped.
                let shown = shortened(&without_markup(&text), LONGEST_CHAT_LINE);
                let line = format!("{shown} {link}");
                let body = json!({
                    "event": event, "title": title, "message": message, "url": link,
                    "text": line, "content": line,
                    "extras": {"client::notification": {"click": {"url": link}}},
                    // A preview would fetch an address that a model chose.
                    "unfurl_links": false, "unfurl_media": false, "flags": SUPPRESS_EMBEDS,
                });
                let request = |client: Client| client.post(url.clone()).json(&body);
                deliver(request).await.map(|()| None)
            }
            Channel::Telegram(chat) => {
                let bot = Bot::new(chat, client()?).map_err(Undelivered::unsent)?;
                message.extend(code.map(|_| "\n\nReply to this message to have it revised."));
                let mut body = json!({
                    "chat_id": chat.chat,
                    "text": format!("{title}\n\n{message}"),
                    "link_preview_options": {"is_disabled": true},
                });
                if !buttons.is_empty() {
                    let key =
                        |it: &Button| json!({"text": it.label(), "callback_data": it.signal()});
                    let row: Value = buttons.iter().map(key).collect();
                    body["reply_markup"] = json!({"inline_keyboard": [row]});
                }
                Ok(bot.call("sendMessage", &body).await?["message_id"].as_i64())
            }
        }
    }
}

/// Every reader of the topic sees these, so they hold none of our own credentials.
fn ntfy_actions(buttons: &[Button], replies: &Url) -> Value {
    let url = replies.origin().ascii_serialization() + replies.path();
    let action = |button: &Button| {
        json!({
            "action": "http", "label": button.label(), "clear": true,
            "method": "POST", "url": url, "body": button.signal(),
        })
    };
    buttons.iter().map(action).collect()
}

fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let start = text[..natural_break(text, bytes)].trim_end();
    format!("{start}\n… The rest is in the note.")
}

/// Chat services read these as mentions, and as links with a label.
fn without_markup(text: &str) -> String {
    text.replace('<', "‹")
        .replace('>', "›")
        .replace('@', "@\u{200B}")
        .replace("](", "] (")
}

fn client() -> reqwest::Result<Client> {
    http::client_builder().connect_timeout(TIMEOUT / 2).build()
}

async fn deliver(request: impl FnOnce(Client) -> RequestBuilder) -> Result<(), Undelivered> {
    let response = request(client()?).timeout(TIMEOUT).send().await?;
    match response.status().is_success() {
        true => Ok(()),
        false => Err(Undelivered::refused(&response)),
    }
}
