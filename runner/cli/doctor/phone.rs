//! The targets of `notify`. Nothing is sent to them unless the owner asks.

use std::time::Duration;

use reqwest::{Client, Url};
use serde_json::json;

use super::{Diagnosis, Finding};
use crate::config::{Channel, Recipient, TelegramChat};
use crate::providers::http;
use crate::reports::{Alert, AlertEvent, Bot};
use crate::run::Runner;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn examine(runner: &Runner, send: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for recipient in &runner.config.outside.notify {
        let subject = format!("notify:{}", recipient.host());
        let tried = match send {
            true => send_test(runner, recipient).await,
            false => reach(recipient).await,
        };
        findings.push(match tried {
            Ok(found) if recipient.content => {
                Diagnosis::Ok.on(subject, format!("{found}; it gets answers"))
            }
            Ok(found) => Diagnosis::Ok.on(subject, found),
            Err(cause) => Diagnosis::Failed
                .on(subject, cause)
                .fix("Check `notify` in the config."),
        });
    }
    findings
}

async fn send_test(runner: &Runner, recipient: &Recipient) -> Result<String, String> {
    let alert = Alert {
        event: AlertEvent::Test,
        note: (runner.reports.status_path()).map_err(|error| error.to_string())?,
    };
    let sent = runner.notifier.send(recipient, &alert).await;
    sent.map(|_| "it has taken a test notification".to_owned())
        .map_err(|failure| failure.cause)
}

async fn reach(recipient: &Recipient) -> Result<String, String> {
    let client = http::client_builder().build().map_err(http::root_cause)?;
    match &recipient.channel {
        Channel::Webhook(_) => Ok("a webhook is tested only by `doctor --notify`".to_owned()),
        Channel::Ntfy(topic) => reach_ntfy(client, topic).await,
        Channel::Telegram(chat) => reach_bot(client, chat).await,
    }
}

async fn reach_ntfy(client: Client, topic: &Url) -> Result<String, String> {
    let mut health = topic.clone();
    if let Ok(mut path) = health.path_segments_mut() {
        path.pop_if_empty().pop().extend(["v1", "health"]);
    }
    let response = client.get(health).timeout(TIMEOUT).send().await;
    match response.map_err(http::root_cause)?.status() {
        status if status.is_success() => Ok("the ntfy server answers".to_owned()),
        status => Err(format!("the ntfy server answers {status}")),
    }
}

async fn reach_bot(client: Client, chat: &TelegramChat) -> Result<String, String> {
    let bot = Bot::new(chat, client)?;
    let found = bot.call("getChat", &json!({"chat_id": chat.chat})).await;
    found.map_err(|failure| failure.cause)?;
    Ok("the bot's token works, and it knows the chat".to_owned())
}
