//! What comes in from outside. Nothing here touches the vault's notes or the database.
//!
//! A source puts what it gets into the [`Mailbox`], and only then acknowledges it. So `watch` can
//! wait on all of them with no database open, and a round takes each arrival in once.

mod arrival;
mod feeds;
mod listener;
mod mailbox;
mod note;
mod ntfy;
mod replies;
pub(crate) mod taken;
mod telegram;

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};

pub(crate) use arrival::{Arrival, FeedItem, JobCall, Parcel, ReplyTo};
pub use arrival::{Capture, Via};
pub(crate) use feeds::{probe_feed, serve_poll};
pub(crate) use listener::listener_id;
pub(crate) use mailbox::Mailbox;
pub use note::ArrivingNote;
pub(crate) use replies::probe_replies;

use crate::config::Config;
use crate::store::Lock;
use crate::vault::{Hash, Vault};

/// A bot has one reader, so one process at a time reads the sources.
const LOCK: &str = "sources";
const LOCK_POLL: Duration = Duration::from_millis(500);

/// A source as the owner hears of it.
pub(crate) struct SourceLabel {
    pub id: Hash,
    /// The config's.
    pub key: &'static str,
    pub name: String,
}

/// Every source that the config names.
pub(crate) fn labels(config: &Config) -> Vec<SourceLabel> {
    let label = |id, key, name| SourceLabel { id, key, name };
    let mut labels = Vec::new();
    for replies in config.outside.notify.iter().flat_map(|to| &to.replies) {
        let name = format!("reading the replies from {}", replies.host());
        labels.push(label(replies.id(), "notify", name));
    }
    if let Some(listen) = &config.sources.listen {
        let name = format!("listening on {}", listen.address);
        labels.push(label(listener_id(listen.address), "listen", name));
    }
    for (number, feed) in (1..).zip(&config.sources.feeds) {
        let name = format!("reading feed {number}, from {},", feed.host());
        labels.push(label(feed.id(), "feeds", name));
    }
    for (name, place) in &config.outside.calendars {
        let name = format!("reading the calendar {name}");
        labels.push(label(place.id(), "calendars", name));
    }
    labels
}

/// For `watch`: waits on every source, until it is dropped. Writes only when something is new.
pub(crate) async fn attend(config: Config, vault: Vault, mailbox: Mailbox) {
    let mut sources: Vec<BoxFuture<()>> = Vec::new();
    for recipient in &config.outside.notify {
        if let Some(replies) = &recipient.replies {
            sources.push(replies::attend(recipient, replies, &mailbox).boxed());
        }
    }
    if let Some(listen) = &config.sources.listen {
        sources.push(listener::attend(listen, &config, &vault, &mailbox).boxed());
    }
    if !config.sources.feeds.is_empty() {
        sources.push(feeds::attend(&config.sources.feeds, &mailbox).boxed());
    }
    if sources.is_empty() {
        return;
    }
    let _lock = loop {
        match Lock::try_take(mailbox.state(), LOCK) {
            Ok(Some(lock)) => break lock,
            _ => tokio::time::sleep(LOCK_POLL).await,
        }
    };
    join_all(sources).await;
}

/// For `run --due`: asks each source once, unless a `watch` is doing that.
pub(crate) async fn collect(config: &Config, mailbox: &Mailbox) {
    let mut sources: Vec<BoxFuture<()>> = Vec::new();
    for recipient in &config.outside.notify {
        if let Some(replies) = &recipient.replies {
            sources.push(replies::collect(recipient, replies, mailbox).boxed());
        }
    }
    if !config.sources.feeds.is_empty() {
        sources.push(feeds::collect(&config.sources.feeds, mailbox).boxed());
    }
    if !sources.is_empty()
        && let Ok(Some(_lock)) = Lock::try_take(mailbox.state(), LOCK)
    {
        join_all(sources).await;
    }
}
