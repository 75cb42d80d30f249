//! Reads the second topic of an ntfy recipient.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{Client, Response, StatusCode, Url};
use serde::Deserialize;

use super::replies::Contact;
use super::{Capture, Parcel, ReplyTo, Via};
use crate::providers::http;
use crate::reports::{Button, CODE_LENGTH};
use crate::vault::Hash;

/// The memo with the id of the last message that is in the mailbox.
const CURSOR: &str = "cursor";
const LONGEST_LINE: usize = 1_000_000;
/// What the server calls the file that it makes of a text of over 4,096 bytes.
const LONG_MESSAGE: &str = "attachment.txt";
/// The server announces a message before it has stored it, and until then denies having its file.
const FILE_PAUSES_MS: &[u64] = &[100, 400, 1_500, 4_000];

#[derive(Default, Deserialize)]
#[serde(default)]
struct NtfyEvent {
    id: String,
    event: String,
    time: i64,
    title: String,
    message: String,
    click: Option<String>,
    attachment: Option<NtfyFile>,
}

#[derive(Deserialize)]
struct NtfyFile {
    name: String,
    url: String,
    /// Only the server's own files have this. The others are mere addresses.
    expires: Option<i64>,
}

/// The stream is opened first and read last. So nothing falls between the two requests, and the
/// cursor never passes a message that is still in the cache.
pub(super) async fn read(
    contact: &mut Contact<'_>,
    client: &Client,
    topic: &Url,
) -> Result<(), String> {
    let stream = match contact.stays {
        true => Some(get(client, topic, &[]).await?),
        false => None,
    };
    let cursor: Option<String> = contact.mailbox.memos().read(CURSOR, contact.source);
    let since = [("poll", "1"), ("since", cursor.as_deref().unwrap_or("all"))];
    take_all(contact, client, topic, get(client, topic, &since).await?).await?;
    contact.has_caught_up();
    if let Some(stream) = stream {
        take_all(contact, client, topic, stream).await?;
        return Err("the server has closed the connection".to_owned());
    }
    Ok(())
}

pub(super) async fn probe(client: &Client, topic: &Url) -> Result<(), String> {
    let nothing = [("poll", "1"), ("since", "1s")];
    get(client, topic, &nothing).await.map(drop)
}

async fn get(client: &Client, topic: &Url, query: &[(&str, &str)]) -> Result<Response, String> {
    let mut url = topic.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().push("json");
    }
    let response = client.get(url).query(query).send().await;
    match response.map_err(http::root_cause)? {
        response if response.status().is_success() => Ok(response),
        response => Err(format!("HTTP {}", response.status().as_u16())),
    }
}

async fn take_all(
    contact: &Contact<'_>,
    client: &Client,
    topic: &Url,
    mut response: Response,
) -> Result<(), String> {
    let not_ntfy = || "the answer is not that of an ntfy topic".to_owned();
    let mut pending = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(http::root_cause)? {
        pending.extend_from_slice(&chunk);
        while let Some(end) = memchr::memchr(b'\n', &pending) {
            let event: NtfyEvent =
                serde_json::from_slice(&pending[..end]).map_err(|_| not_ntfy())?;
            pending.drain(..=end);
            if event.event == "message" {
                take(contact, client, topic, event).await?;
            }
        }
        if pending.len() > LONGEST_LINE {
            return Err(not_ntfy());
        }
    }
    pending.is_empty().then_some(()).ok_or_else(not_ntfy)
}

async fn take(
    contact: &Contact<'_>,
    client: &Client,
    topic: &Url,
    event: NtfyEvent,
) -> Result<(), String> {
    let mailbox = contact.mailbox;
    let sent = Timestamp::from_second(event.time).unwrap_or(mailbox.now());
    let mut capture = Capture::new(Via::Ntfy, sent, &event.title, &event.message);
    let (mut upload, mut links) = (None, Vec::from_iter(event.click));
    if let Some(file) = event.attachment {
        // The server's own words, for a file that came with none.
        if capture.text == format!("You received a file: {}", file.name) {
            capture.text.clear();
        }
        match file.expires {
            Some(expires) => {
                let has_expired = expires <= mailbox.now().as_second();
                let response = get_file(client, file_url(topic, &file.url), has_expired).await;
                let fetch =
                    mailbox.fetch_file(&mut capture, &file.name, response.map_err(Into::into));
                upload = fetch.await?;
                if file.name == LONG_MESSAGE {
                    upload.take_if(|upload| upload.becomes_text_of(&mut capture));
                }
            }
            None => links.push(file.url),
        }
    }
    for link in links {
        if !capture.text.contains(&link) {
            capture.text = format!("{}\n\n{link}", capture.text).trim().to_owned();
        }
    }
    let key = Hash::of(format!("{} {}", contact.source, event.id));
    mailbox.put(key, parcel_of(capture), upload)?;
    let kept = mailbox.memos().keep(CURSOR, contact.source, Some(event.id));
    kept.map(drop).map_err(|error| error.to_string())
}

async fn get_file(client: &Client, url: Url, has_expired: bool) -> reqwest::Result<Response> {
    let mut pauses = FILE_PAUSES_MS.iter().filter(|_| !has_expired);
    loop {
        let response = client.get(url.clone()).send().await?;
        match pauses.next() {
            Some(pause) if response.status() == StatusCode::NOT_FOUND => {
                tokio::time::sleep(Duration::from_millis(*pause)).await
            }
            _ => return Ok(response),
        }
    }
}

/// On the topic's own server, whatever host the message names.
fn file_url(topic: &Url, named: &str) -> Url {
    let mut url = topic.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        let name = named.rsplit('/').next().unwrap_or_default();
        path.pop_if_empty().pop().extend(["file", name]);
    }
    url
}

fn parcel_of(capture: Capture) -> Parcel {
    if capture.file.is_some() {
        return Parcel::Capture(capture);
    }
    if let Some(button) = Button::from_signal(&capture.text) {
        return Parcel::Press(button);
    }
    match revision_in(&capture.text) {
        Some((code, text)) => Parcel::Reply(ReplyTo::Code(code), Capture { text, ..capture }),
        None => Parcel::Capture(capture),
    }
}

/// `revise CODE comment`. A code starts with a digit, so that "revise chapters 2 and 3" stays a note.
fn revision_in(text: &str) -> Option<(String, String)> {
    let (word, rest) = text.split_once(' ')?;
    let (code, comment) = rest.split_once([' ', ':', ',', '\n'])?;
    let is_code = code.len() == CODE_LENGTH
        && code.starts_with(|c: char| c.is_ascii_digit())
        && code.chars().all(|c| c.is_ascii_alphanumeric());
    (word.eq_ignore_ascii_case("revise") && is_code).then(|| (code.to_owned(), comment.to_owned()))
}
