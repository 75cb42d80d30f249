//! Stays in touch with the service behind a recipient's `replies`, by asking it and so with no open port.

use std::time::Duration;

use reqwest::Client;

use super::{Mailbox, ntfy, telegram};
use crate::config::{Recipient, Replies};
use crate::providers::http;
use crate::vault::Hash;

/// Both services say something at least once a minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(180);
/// For `run --due`, which has other work waiting.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// Connections that are held open do break, and that is no problem until it happens again and again.
const STRIKES_TO_REPORT: u32 = 3;

/// One reader's line to its service.
pub(super) struct Contact<'a> {
    pub mailbox: &'a Mailbox,
    pub source: Hash,
    /// Whether to wait for more, once all that was there has been read.
    pub stays: bool,
    strikes: u32,
}

impl Contact<'_> {
    pub(super) fn has_caught_up(&mut self) {
        self.strikes = 0;
        self.mailbox.report(self.source, None);
    }

    async fn read(&mut self, recipient: &Recipient, replies: &Replies) -> Result<(), String> {
        let client = client(if self.stays {
            LONGEST_SILENCE
        } else {
            LONGEST_WAIT
        })?;
        match replies {
            Replies::Ntfy(topic) => ntfy::read(self, &client, topic).await,
            Replies::Telegram(chat, senders) => {
                telegram::read(self, client, recipient.id(), chat, senders).await
            }
        }
    }
}

pub(super) async fn attend(recipient: &Recipient, replies: &Replies, mailbox: &Mailbox) {
    let mut contact = contact(replies, mailbox, true);
    loop {
        let cause = contact.read(recipient, replies).await.err();
        contact.strikes += 1;
        if contact.strikes >= STRIKES_TO_REPORT {
            mailbox.report(contact.source, cause.as_deref());
        }
        let pause = Duration::from_secs(2u64.saturating_pow(contact.strikes - 1));
        tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
    }
}

pub(super) async fn collect(recipient: &Recipient, replies: &Replies, mailbox: &Mailbox) {
    let mut contact = contact(replies, mailbox, false);
    if let Err(cause) = contact.read(recipient, replies).await {
        mailbox.report(contact.source, Some(&cause));
    }
}

/// For `doctor`. It takes no message away.
pub(crate) async fn probe_replies(replies: &Replies) -> Result<(), String> {
    let client = client(LONGEST_WAIT)?;
    match replies {
        Replies::Ntfy(topic) => ntfy::probe(&client, topic).await,
        Replies::Telegram(chat, _) => telegram::probe(client, chat).await,
    }
}

fn contact<'a>(replies: &Replies, mailbox: &'a Mailbox, stays: bool) -> Contact<'a> {
    Contact {
        mailbox,
        source: replies.id(),
        stays,
        strikes: 0,
    }
}

fn client(silence: Duration) -> Result<Client, String> {
    let builder = http::client_builder().read_timeout(silence);
    builder.build().map_err(http::root_cause)
}
