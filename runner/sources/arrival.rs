//! What a source has brought. These are stored in the mailbox, so a later version must read them too.

use jiff::Timestamp;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::reports::Button;
use crate::vault::{Hash, VaultPath};

/// More words than these beside a link make a message that only mentions it.
const MOST_WORDS_BESIDE_LINK: usize = 30;

/// One thing in the mailbox that has yet to be taken in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Arrival {
    /// The same however often the source delivers it.
    pub key: Hash,
    pub at: Timestamp,
    pub parcel: Parcel,
    /// Why it could not be taken in when that was last tried.
    pub held: Option<String>,
}

/// The content of an arrival.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Parcel {
    Press(Button),
    Reply(ReplyTo, Capture),
    Capture(Capture),
    Job(JobCall),
    /// With the folder that it goes to.
    Item(VaultPath, FeedItem),
}

/// How a reply names the notification that it answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReplyTo {
    Code(String),
    Message { recipient: Hash, number: i64 },
}

/// A request to run a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobCall {
    pub job: String,
    pub input: Option<String>,
}

/// One entry of a feed, ready to become a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FeedItem {
    /// The feed's title.
    pub feed: String,
    pub title: String,
    pub link: Option<Url>,
    pub author: String,
    pub published: Option<Timestamp>,
    /// As markdown.
    pub text: String,
}

/// A message or an upload.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub via: Via,
    /// When it was sent, which may be hours before it was fetched.
    pub sent: Timestamp,
    pub title: String,
    pub text: String,
    /// What the other messages of its album say, since a caption stands in only one and may mark all as private.
    #[serde(default)]
    pub album: String,
    /// The sender's name for the file that lies beside it in the mailbox.
    pub file: Option<String>,
    /// A sentence of ours on what is missing from it.
    pub remark: Option<String>,
    /// `None` until its link has been tried.
    pub clipping: Option<Result<Clipping, String>>,
}

/// The way by which a capture came.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    Ntfy,
    Telegram,
    Http,
}

/// The readable text of a page that the owner has shared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clipping {
    pub(crate) url: String,
    pub(crate) title: String,
    pub(crate) text: String,
}

impl Capture {
    pub(super) fn new(via: Via, sent: Timestamp, title: &str, text: &str) -> Self {
        Self {
            via,
            sent,
            title: title.trim().to_owned(),
            text: text.trim_start_matches('\u{feff}').trim().to_owned(),
            album: String::new(),
            file: None,
            remark: None,
            clipping: None,
        }
    }

    /// Its one address, if that is what it is there to share.
    pub(crate) fn link(&self) -> Option<Url> {
        let is_link = |word: &&str| word.starts_with("https://") || word.starts_with("http://");
        let (links, words): (Vec<_>, Vec<_>) = self.text.split_whitespace().partition(is_link);
        match links[..] {
            [link] if words.len() <= MOST_WORDS_BESIDE_LINK && self.file.is_none() => {
                Url::parse(link.trim_end_matches([',', '.', '!', '?'])).ok()
            }
            _ => None,
        }
    }
}
