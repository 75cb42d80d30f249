//! One poll of one feed, as the child process makes it: new items go to the mailbox, and only then count as seen.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use serde::{Deserialize, Serialize};

use super::items::ParsedFeed;
use crate::config::FeedSettings;
use crate::documents::confined::limit_this_process;
use crate::providers::http;
use crate::sources::{Mailbox, Parcel};
use crate::tools::Web;
use crate::vault::{Clock, Hash};

const MEMORY: u64 = 400_000_000;
const CPU_SECONDS: u64 = 60;
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_MEGABYTES: usize = 20;
/// The others come with the next polls.
const MOST_AT_ONCE: usize = 50;
/// Of items that have left the feed, since they may come back.
const REMEMBERED: usize = 4_000;
const WANTED_TYPES: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, */*;q=0.5";
const MEMO: &str = "feed";

#[derive(Serialize, Deserialize)]
pub(super) struct PollOrder {
    pub state: OsString,
    pub feed: FeedSettings,
    pub keeping: Keeping,
    /// Newer than those in the memo.
    pub validators: Option<Validators>,
}

/// What a poll may write to the state folder.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Keeping {
    Nothing,
    /// For `watch`, which remembers the rest itself and so lets the disk sleep.
    News,
    All,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Polled {
    pub validators: Validators,
    pub items: usize,
    pub has_news: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FeedMemo {
    pub polled: Timestamp,
    validators: Validators,
    /// The marks of items, newest first.
    seen: Vec<Hash>,
}

impl FeedMemo {
    pub(super) fn of(feed: &FeedSettings, mailbox: &Mailbox) -> Option<Self> {
        mailbox.memos().read(MEMO, feed.id())
    }
}

/// The child's side: limits this process for good, reads an order and writes what came of it.
pub(crate) async fn serve_poll(input: impl Read, output: impl Write) -> io::Result<()> {
    limit_this_process(MEMORY, CPU_SECONDS);
    let polled = poll(serde_json::from_reader(input)?).await;
    Ok(serde_json::to_writer(output, &polled)?)
}

async fn poll(order: PollOrder) -> Result<Polled, String> {
    let PollOrder { feed, keeping, .. } = &order;
    let mailbox = Mailbox::new(order.state.as_ref(), Clock::system());
    let memo = FeedMemo::of(feed, &mailbox).filter(|_| *keeping != Keeping::Nothing);
    let is_first = memo.is_none();
    let (known, mut seen) = match memo {
        Some(memo) => (
            order.validators.clone().unwrap_or(memo.validators),
            memo.seen,
        ),
        None => Default::default(),
    };
    let fetched = tokio::time::timeout(TIMEOUT, fetch(feed, &known)).await;
    let mut polled = Polled {
        validators: known,
        items: 0,
        has_news: false,
    };
    if let Some((validators, parsed)) = fetched.map_err(|_| "it took more than 30 seconds")?? {
        (polled.validators, polled.items) = (validators, parsed.entries.len());
        if *keeping == Keeping::Nothing {
            return Ok(polled);
        }
        let mut marks: HashSet<Hash> = seen.iter().copied().collect();
        let mut new: Vec<_> = parsed.entries.iter().collect();
        new.retain(|entry| {
            let is_new = entry.marks.iter().all(|mark| !marks.contains(mark));
            marks.extend(entry.marks);
            is_new
        });
        if is_first {
            new.drain(..new.len().saturating_sub(feed.first as usize));
        }
        let put_off = new.split_off(new.len().min(MOST_AT_ONCE));
        if !put_off.is_empty() {
            polled.validators = Validators::default();
        }
        for entry in &new {
            let key = Hash::of(format!("{} {}", feed.id(), entry.marks[0]));
            let item = Parcel::Item(feed.folder.clone(), parsed.item(entry));
            mailbox.put(key, item, None)?;
        }
        polled.has_news = !new.is_empty();
        let mut listed: HashSet<Hash> = put_off.iter().flat_map(|entry| entry.marks).collect();
        let current = parsed.entries.iter().rev().flat_map(|entry| entry.marks);
        seen = current
            .chain(seen)
            .filter(|mark| listed.insert(*mark))
            .collect();
        seen.truncate(2 * parsed.entries.len() + REMEMBERED);
    }
    if is_first || polled.has_news || *keeping == Keeping::All {
        let memo = FeedMemo {
            polled: mailbox.now(),
            validators: polled.validators.clone(),
            seen,
        };
        let kept = mailbox.memos().keep(MEMO, feed.id(), Some(memo));
        kept.map_err(|error| error.to_string())?;
    }
    Ok(polled)
}

/// `None` if it has not changed.
async fn fetch(
    feed: &FeedSettings,
    known: &Validators,
) -> Result<Option<(Validators, ParsedFeed)>, String> {
    let wanted = [
        (ACCEPT, Some(WANTED_TYPES)),
        (IF_NONE_MATCH, known.etag.as_deref()),
        (IF_MODIFIED_SINCE, known.modified.as_deref()),
    ];
    let headers: HeaderMap = (wanted.into_iter())
        .filter_map(|(name, value)| Some((name, value?.parse().ok()?)))
        .collect();
    let response = Web::default().get_named(&feed.url, &headers).await?;
    if response.status() == StatusCode::NOT_MODIFIED {
        let was_asked = known.etag.is_some() || known.modified.is_some();
        return was_asked
            .then_some(None)
            .ok_or("the server answered 304 unasked".to_owned());
    }
    let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let validators = Validators {
        etag: header(ETAG),
        modified: header(LAST_MODIFIED),
    };
    let base = response.url().clone();
    let bytes = http::body_within(response, MAX_MEGABYTES).await?;
    Ok(Some((validators, ParsedFeed::of(&bytes, base)?)))
}
