//! Tells the owner's phone that something needs them, by ntfy, Telegram or a webhook.
//!
//! An [`Alert`] names a job, a provider and one of the runner's own notes. Anything more is its
//! `content`, which goes only to the recipients that the config allows it.

mod buttons;
mod once;
mod sending;
mod telegram;

use std::path::Path;

use reqwest::Url;

pub(crate) use buttons::{Button, CODE_LENGTH, Keypad, Verb};
pub(crate) use sending::Undelivered;
pub(crate) use telegram::Bot;

use crate::config::{OutsideSettings, Recipient};
use crate::vault::VaultPath;

/// One notification, before it is worded for a channel.
#[derive(Clone, Debug)]
pub struct Alert {
    pub event: AlertEvent,
    /// The note that says more.
    pub note: VaultPath,
}

/// What a notification is about.
#[derive(Clone, Debug)]
pub enum AlertEvent {
    Approval {
        job: String,
        id: String,
        content: Option<String>,
        keypad: Keypad,
    },
    /// Without `content`, it draws on a note that has become private.
    Answer {
        job: String,
        run: String,
        content: Option<String>,
        keypad: Keypad,
    },
    /// What came of a press or a reply, in a fixed sentence.
    Reaction {
        id: String,
        sentence: String,
        keypad: Keypad,
    },
    Failed {
        job: String,
    },
    Limited {
        job: String,
    },
    Broken {
        job: String,
    },
    /// It has another problem, such as a missing folder or a note that it has given up on.
    Stuck {
        job: String,
    },
    ProviderPaused {
        provider: String,
    },
    /// A spending cap or a quota. `until` is a date.
    Cap {
        until: String,
    },
    /// The runner cannot work at all.
    Stopped,
    /// From `doctor`.
    Test,
}

impl AlertEvent {
    /// What it says besides is added as it is sent.
    pub(crate) fn approval(job: String, id: String) -> Self {
        Self::Approval {
            job,
            id,
            content: None,
            keypad: Keypad::default(),
        }
    }

    /// The job whose trouble it tells of.
    pub(crate) fn troubled_job(&self) -> Option<&String> {
        match self {
            Self::Failed { job }
            | Self::Limited { job }
            | Self::Broken { job }
            | Self::Stuck { job } => Some(job),
            _ => None,
        }
    }

    fn keypad(&self) -> Option<&Keypad> {
        match self {
            Self::Approval { keypad, .. }
            | Self::Answer { keypad, .. }
            | Self::Reaction { keypad, .. } => Some(keypad),
            _ => None,
        }
    }

    fn is_for(&self, recipient: &Recipient) -> bool {
        match self {
            Self::Answer { .. } => recipient.content,
            Self::Reaction { .. } => recipient.replies.is_some(),
            _ => true,
        }
    }

    /// Its kind for a webhook, what tells it from others of that kind, and its text.
    fn parts(&self) -> (&'static str, &str, String) {
        match self {
            Self::Approval { job, id, .. } => {
                ("approval", id, format!("{job} waits for your approval."))
            }
            Self::Answer { job, run, .. } => (
                "answer",
                run,
                format!("{job} has an answer that draws on a private note. Its run note has it."),
            ),
            Self::Reaction { id, sentence, .. } => ("reaction", id, sentence.clone()),
            Self::Test => ("test", "", "This is a test. It has arrived.".to_owned()),
            Self::Failed { job } => (
                "failure",
                job,
                format!("{job} failed. Its run note says why."),
            ),
            Self::Limited { job } => (
                "limit",
                job,
                format!("{job} was cut short by a limit. Its run note says which."),
            ),
            Self::Broken { job } => (
                "job-error",
                job,
                format!("{job} has an error and does not run."),
            ),
            Self::Stuck { job } => (
                "problem",
                job,
                format!("{job} needs you. Status.md says why."),
            ),
            Self::ProviderPaused { provider } => (
                "provider",
                provider,
                format!("The provider {provider} is failing, so its jobs wait."),
            ),
            Self::Cap { until } => (
                "cap",
                until,
                "A budget cap or quota is reached, so jobs wait.".to_owned(),
            ),
            Self::Stopped => (
                "stopped",
                "",
                "Nothing runs. The log and `vaultrun health` say why.".to_owned(),
            ),
        }
    }
}

/// Sends alerts to the config's recipients, and the heartbeat.
#[derive(Clone)]
pub struct Notifier {
    recipients: Vec<Recipient>,
    heartbeat: Option<Url>,
    vault_name: String,
}

impl Notifier {
    pub fn new(settings: &OutsideSettings, vault: &Path) -> Self {
        let folder_name = || {
            vault
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        Self {
            recipients: settings.notify.clone(),
            heartbeat: settings.heartbeat.clone(),
            vault_name: settings.vault_name.clone().unwrap_or_else(folder_name),
        }
    }

    pub(crate) fn has_recipients(&self) -> bool {
        !self.recipients.is_empty()
    }

    pub(crate) fn takes_content(&self) -> bool {
        self.recipients.iter().any(|recipient| recipient.content)
    }

    pub(crate) fn takes_replies(&self) -> bool {
        self.recipients.iter().any(|to| to.replies.is_some())
    }

    /// Keeps no record, so it works when the state folder does not.
    pub(crate) async fn send_to_all(&self, alert: &Alert) {
        for recipient in &self.recipients {
            if let Err(failure) = self.send(recipient, alert).await {
                tracing::warn!("{}", failure.message(recipient.host()));
            }
        }
    }
}
