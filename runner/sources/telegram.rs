//! Reads what the owner sends to a Telegram bot, by long polling.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Client;
use serde_json::{Value, json};

use super::replies::Contact;
use super::{Capture, Parcel, ReplyTo, Via};
use crate::config::TelegramChat;
use crate::reports::{Bot, Button};
use crate::vault::Hash;

const POLL_SECONDS: u64 = 50;
/// Keeps a proxy that answers a long poll at once from being asked without pause.
const BETWEEN_POLLS: Duration = Duration::from_secs(1);

/// Files that are sent together come as one message each, with the same value here.
const ALBUM: &str = "media_group_id";

/// The fields that hold a file, and what to call one that has no name.
const FILES: &[(&str, &str)] = &[
    ("document", "File"),
    ("photo", "Photo.jpg"),
    ("voice", "Voice message.ogg"),
    ("audio", "Recording.mp3"),
    ("video", "Video.mp4"),
    ("video_note", "Video message.mp4"),
];

/// An `offset` confirms all updates before it, so it is sent only once they are in the mailbox. It
/// is sent only once, too: after a quiet week the numbers start anywhere, and an old one could
/// confirm what was never read.
pub(super) async fn read(
    contact: &mut Contact<'_>,
    client: Client,
    recipient: Hash,
    chat: &TelegramChat,
    senders: &[i64],
) -> Result<(), String> {
    let bot = Bot::new(chat, client)?;
    let (mut offset, mut timeout) = (None, 0);
    // How many updates there were when an album was last waited for, and the latest album's captions.
    let (mut awaited, mut captioned) = (0, Vec::new());
    loop {
        let mut request =
            json!({"timeout": timeout, "allowed_updates": ["message", "callback_query"]});
        if let Some(offset) = offset.take() {
            request["offset"] = Value::from(offset);
        }
        let updates = bot.call("getUpdates", &request).await;
        let updates = updates.map_err(|failure| failure.cause)?;
        let updates = updates.as_array().map_or(&[][..], Vec::as_slice);
        let latest_album = updates
            .last()
            .map(|it| &it["message"][ALBUM])
            .filter(|it| !it.is_null());
        if latest_album.is_some() && updates.len() > awaited {
            // Its caption may be in a message that is still to come.
            awaited = updates.len();
            tokio::time::sleep(BETWEEN_POLLS).await;
            continue;
        }
        awaited = 0;
        let messages = updates.iter().map(|update| &update["message"]);
        captioned.extend(
            messages
                .filter(|it| it[ALBUM].is_string() && it["caption"].is_string())
                .cloned(),
        );
        for update in updates {
            let (press, message) = (&update["callback_query"], &update["message"]);
            let is_owners = |from: &Value, message: &Value| {
                message["chat"]["id"] == chat.chat && senders.iter().any(|id| from["id"] == *id)
            };
            let name = [
                &update["update_id"],
                &press["id"],
                &message["message_id"],
                &message["date"],
            ];
            let key = Hash::of(format!("{} {}", contact.source, json!(name)));
            if is_owners(&press["from"], &press["message"]) {
                take_press(contact, &bot, key, press).await?;
            } else if is_owners(&message["from"], message) {
                take_message(contact, &bot, key, recipient, message, &captioned).await?;
            }
            offset = offset.max(update["update_id"].as_i64().map(|id| id.saturating_add(1)));
        }
        if offset.is_some() {
            captioned.retain(|it| Some(&it[ALBUM]) == latest_album);
        } else {
            contact.has_caught_up();
            if !contact.stays {
                return Ok(());
            }
            timeout = POLL_SECONDS;
            tokio::time::sleep(BETWEEN_POLLS).await;
        }
    }
}

pub(super) async fn probe(client: Client, chat: &TelegramChat) -> Result<(), String> {
    let bot = Bot::new(chat, client)?;
    let webhook = bot.call("getWebhookInfo", &json!({})).await;
    match webhook.map_err(|failure| failure.cause)?["url"].as_str() {
        None | Some("") => Ok(()),
        Some(_) => Err("another program takes this bot's messages, by webhook".to_owned()),
    }
}

async fn take_press(
    contact: &Contact<'_>,
    bot: &Bot,
    key: Hash,
    press: &Value,
) -> Result<(), String> {
    if let Some(button) = press["data"].as_str().and_then(Button::from_signal) {
        contact.mailbox.put(key, Parcel::Press(button), None)?;
    }
    // This only ends the button's spinner, and is refused for a press that has waited.
    let seen = json!({"callback_query_id": press["id"]});
    let _ = bot.call("answerCallbackQuery", &seen).await;
    Ok(())
}

async fn take_message(
    contact: &Contact<'_>,
    bot: &Bot,
    key: Hash,
    recipient: Hash,
    message: &Value,
    captioned: &[Value],
) -> Result<(), String> {
    let mailbox = contact.mailbox;
    let sent = message["date"]
        .as_i64()
        .and_then(|at| Timestamp::from_second(at).ok());
    let sent = sent.unwrap_or(mailbox.now());
    let mut capture = Capture::new(Via::Telegram, sent, "", &text_of(message));
    // Telegram's own apps send this when a chat with a bot is opened.
    if capture.text == "/start" {
        return Ok(());
    }
    let others = (captioned.iter()).filter(|it| it[ALBUM] == message[ALBUM] && *it != message);
    capture.album = Vec::from_iter(others.map(text_of)).join("\n\n");
    let mut upload = None;
    if let Some((field, usual_name)) = FILES.iter().find(|(it, _)| !message[it].is_null()) {
        // A photo comes in several sizes, the largest last.
        let sizes = message[field].as_array().and_then(|sizes| sizes.last());
        let file = sizes.unwrap_or(&message[field]);
        let name = file["file_name"].as_str().unwrap_or(usual_name);
        let response = bot.download(&file["file_id"]).await;
        upload = mailbox.fetch_file(&mut capture, name, response).await?;
    } else if capture.text.is_empty() {
        // Such as a sticker, or Telegram's notice of a pinned message.
        return Ok(());
    }
    let parcel = match message["reply_to_message"]["message_id"].as_i64() {
        Some(number) if message["text"].is_string() => {
            Parcel::Reply(ReplyTo::Message { recipient, number }, capture)
        }
        _ => Parcel::Capture(capture),
    };
    mailbox.put(key, parcel, upload)
}

/// With the addresses that its words link to, and what a shared place or contact says.
fn text_of(message: &Value) -> String {
    let entities = ["entities", "caption_entities"].map(|key| message[key].as_array());
    let links = entities
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| &it["url"]);
    let (venue, contact, place) = (&message["venue"], &message["contact"], &message["location"]);
    let parts = [
        &message["text"],
        &message["caption"],
        &venue["title"],
        &venue["address"],
    ]
    .into_iter()
    .chain(["first_name", "last_name", "phone_number"].map(|key| &contact[key]))
    .chain(links);
    let mut lines: Vec<_> = parts.filter_map(Value::as_str).map(str::to_owned).collect();
    if place.is_object() {
        lines.push(format!(
            "Location: {}, {}",
            place["latitude"], place["longitude"]
        ));
    }
    lines.join("\n")
}
