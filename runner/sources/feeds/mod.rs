//! When each feed is read.
//!
//! A poll is a process of its own, with limits. So a hostile feed costs only that poll, and `watch`
//! keeps none of the memory that it took.

mod items;
mod poll;

use std::io::ErrorKind;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use tokio::process::Command;
use tokio::sync::Semaphore;

pub(crate) use poll::serve_poll;

use super::Mailbox;
use crate::config::FeedSettings;
use crate::documents::confined::{ChildInput, ask_child};
use crate::providers::own_program;
use crate::vault::later;
use poll::{FeedMemo, Keeping, PollOrder, Polled, Validators};

const AT_ONCE: usize = 4;
const PATIENCE: Duration = Duration::from_secs(180);
/// After a failure, unless `every` is shorter.
const RETRY: Duration = Duration::from_secs(10 * 60);
/// Timers stop while the machine is suspended, so the clock is read again this often.
const TICK: Duration = Duration::from_secs(30);

pub(super) async fn attend(feeds: &[FeedSettings], mailbox: &Mailbox) {
    let turns = Semaphore::new(AT_ONCE);
    let follow = async |feed: &FeedSettings| {
        let (mut due, mut validators) = (
            next_poll(feed, mailbox, feed.every).unwrap_or(mailbox.now()),
            None,
        );
        loop {
            // A clock that was set back must not hold a feed up for longer than its period.
            while let Ok(left) = Duration::try_from(due.duration_since(mailbox.now()))
                && !left.is_zero()
                && left <= feed.every
            {
                tokio::time::sleep(left.min(TICK)).await;
            }
            let _turn = turns.acquire().await;
            let polled = poll_and_report(feed, mailbox, Keeping::News, validators.clone()).await;
            let wait = polled
                .as_ref()
                .map_or(RETRY.min(feed.every), |_| feed.every);
            validators = polled.map(|polled| polled.validators).or(validators);
            due = later(mailbox.now(), wait);
        }
    };
    let mut followers = Vec::new();
    for feed in feeds {
        followers.push(follow(feed));
    }
    join_all(followers).await;
}

pub(super) async fn collect(feeds: &[FeedSettings], mailbox: &Mailbox) {
    let (turns, now, mut polls) = (&Semaphore::new(AT_ONCE), mailbox.now(), Vec::new());
    for feed in feeds {
        // An hourly timer comes a moment too early for an hourly feed.
        let due = next_poll(feed, mailbox, feed.every - feed.every / 20);
        if due.is_none_or(|due| due <= now || due > later(now, feed.every)) {
            polls.push(async move {
                let _turn = turns.acquire().await;
                poll_and_report(feed, mailbox, Keeping::All, None).await
            });
        }
    }
    join_all(polls).await;
}

/// For `doctor`: how many items the feed has. Nothing is kept.
pub(crate) async fn probe_feed(feed: &FeedSettings, mailbox: &Mailbox) -> Result<usize, String> {
    let polled = in_child(feed, mailbox, Keeping::Nothing, None).await;
    polled.map(|polled| polled.items)
}

/// `None` for a feed that is new, or has failed.
fn next_poll(feed: &FeedSettings, mailbox: &Mailbox, period: Duration) -> Option<Timestamp> {
    let memo = FeedMemo::of(feed, mailbox).filter(|_| mailbox.memos().trouble(feed.id()).is_none());
    memo.map(|memo| later(memo.polled, period))
}

async fn poll_and_report(
    feed: &FeedSettings,
    mailbox: &Mailbox,
    keeping: Keeping,
    validators: Option<Validators>,
) -> Option<Polled> {
    let polled = in_child(feed, mailbox, keeping, validators).await;
    mailbox.report(feed.id(), polled.as_ref().err().map(String::as_str));
    if polled.as_ref().is_ok_and(|polled| polled.has_news) {
        mailbox.bell.notify_one();
    }
    polled.ok()
}

async fn in_child(
    feed: &FeedSettings,
    mailbox: &Mailbox,
    keeping: Keeping,
    validators: Option<Validators>,
) -> Result<Polled, String> {
    let order = PollOrder {
        state: mailbox.state().into(),
        feed: feed.clone(),
        keeping,
        validators,
    };
    let ask = async {
        // It keeps the environment, which names proxies and certificates.
        let mut command = Command::new(own_program()?);
        command.arg("poll-feed");
        // Not as an argument, which every user of the machine could read.
        ask_child(command, ChildInput::Bytes(serde_json::to_vec(&order)?)).await
    };
    match tokio::time::timeout(PATIENCE, ask).await {
        Ok(Ok(mut said)) => said
            .pop()
            .unwrap_or(Err("it is too complex to read".to_owned())),
        Ok(Err(error)) if error.kind() == ErrorKind::Interrupted => {
            Err("the feed reader was stopped".to_owned())
        }
        Ok(Err(error)) => Err(format!("the feed reader did not start: {error}")),
        Err(_) => Err("it took more than three minutes".to_owned()),
    }
}
