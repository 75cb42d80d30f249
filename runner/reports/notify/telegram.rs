//! Calls to Telegram's Bot API. The token is part of each address, so no error holds one.

use std::time::Duration;

use reqwest::{Client, Response, Url};
use serde_json::{Value, json};

use super::Undelivered;
use super::sending::TIMEOUT;
use crate::config::TelegramChat;
use crate::providers::{Key, http, one_line};

const MAX_MEGABYTES: usize = 5;

/// A client for one Telegram bot.
pub(crate) struct Bot {
    client: Client,
    base_url: Url,
    token: Key,
}

impl Bot {
    pub(crate) fn new(chat: &TelegramChat, client: Client) -> Result<Self, String> {
        Ok(Self {
            client,
            base_url: chat.base_url.clone(),
            token: Key::token(&chat.key)?,
        })
    }

    /// The method's `result`. The `timeout` of a long poll adds to the time allowed.
    pub(crate) async fn call(&self, method: &str, body: &Value) -> Result<Value, Undelivered> {
        let held = Duration::from_secs(body["timeout"].as_u64().unwrap_or(0));
        let request = self.client.post(self.address(None, method)).json(body);
        let response = request.timeout(TIMEOUT + held).send().await?;
        let (was_accepted, refusal) = (
            response.status().is_success(),
            Undelivered::refused(&response),
        );
        let bytes = http::body_within(response, MAX_MEGABYTES).await;
        let mut answer: Value =
            serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
        if answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        let why = (answer["description"].as_str()).unwrap_or("no answer of the Bot API's");
        let why = one_line(&why.replace(self.token.expose(), "…"), 200);
        Err(Undelivered {
            cause: format!("{} ({why})", refusal.cause),
            may_have_arrived: was_accepted && answer.is_null(),
            ..refusal
        })
    }

    /// A file that was sent to the bot, with its body yet to be read.
    pub(crate) async fn download(&self, file_id: &Value) -> Result<Response, Undelivered> {
        let file = self.call("getFile", &json!({"file_id": file_id})).await?;
        let url = self.address(Some("file"), file["file_path"].as_str().unwrap_or_default());
        Ok(self.client.get(url).send().await?)
    }

    fn address(&self, area: Option<&str>, path: &str) -> Url {
        let mut url = self.base_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            let bot = format!("bot{}", self.token.expose());
            segments.pop_if_empty().extend(area).push(&bot);
            segments.extend(path.split('/'));
        }
        url
    }
}
