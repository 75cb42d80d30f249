//! Tells the owner's phone that something needs them: by ntfy or a webhook, with a link into Obsidian.
//!
//! An [`Alert`] has no field for free text. It can name a job, a provider and one of the runner's
//! own notes, so no note's content or name can leave this way.

mod once;

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::json;

use crate::config::{OutsideSettings, Recipient};
use crate::providers::http;
use crate::vault::VaultPath;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Alert {
    pub event: AlertEvent,
    /// The note that says more.
    pub note: VaultPath,
}

#[derive(Clone, Debug)]
pub enum AlertEvent {
    Approval {
        job: String,
        id: String,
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
}

impl AlertEvent {
    /// The job whose trouble it tells of.
    pub fn troubled_job(&self) -> Option<&String> {
        match self {
            Self::Failed { job }
            | Self::Limited { job }
            | Self::Broken { job }
            | Self::Stuck { job } => Some(job),
            _ => None,
        }
    }

    /// Its kind for a webhook, what tells it from others of that kind, and its text.
    fn parts(&self) -> (&'static str, &str, String) {
        match self {
            Self::Approval { job, id } => {
                ("approval", id, format!("{job} waits for your approval."))
            }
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

    pub fn has_recipients(&self) -> bool {
        !self.recipients.is_empty()
    }

    /// Keeps no record, so it works when the state folder does not.
    pub async fn send_to_all(&self, alert: &Alert) {
        for recipient in &self.recipients {
            if let Err(failure) = self.send(recipient, alert).await {
                tracing::warn!("{}", failure.message);
            }
        }
    }

    /// Tells the owner's monitor that the runner is alive and well.
    pub async fn beat(&self) {
        if let Some(url) = &self.heartbeat
            && let Err(failure) = deliver(url, |client| client.get(url.clone())).await
        {
            tracing::warn!("the heartbeat: {}", failure.message);
        }
    }

    async fn send(&self, recipient: &Recipient, alert: &Alert) -> Result<(), Undelivered> {
        let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let link = format!(
            "obsidian://open?vault={}&file={}",
            encode(&self.vault_name),
            encode(alert.note.link_text())
        );
        let (event, _, message) = alert.event.parts();
        let title = format!("vaultrun: {}", self.vault_name);
        let request = |client: Client| match recipient {
            // As parameters, since a header cannot hold every name.
            Recipient::Ntfy(url) => client
                .post(url.clone())
                .query(&[("title", &title)])
                .header("click", &link)
                .body(message),
            Recipient::Webhook(url) => {
                // Slack and its imitators show `text`, Discord `content`, and Gotify `message`, which
                // opens the link in `extras` when it is tapped.
                let line = format!("{} {link}", message.replace(['<', '>', '@'], " "));
                let extras = json!({"client::notification": {"click": {"url": link}}});
                let body = json!({"event": event, "title": title, "message": message, "url": link, "text": line, "content": line, "extras": extras});
                client.post(url.clone()).json(&body)
            }
        };
        deliver(recipient.url(), request).await
    }
}

struct Undelivered {
    /// It names only the host, since the rest of the address is a secret.
    message: String,
    may_have_arrived: bool,
}

async fn deliver(
    url: &Url,
    request: impl FnOnce(Client) -> RequestBuilder,
) -> Result<(), Undelivered> {
    let failure = |cause: String, may_have_arrived| Undelivered {
        message: format!(
            "a notification to {} failed: {cause}",
            url.host_str().unwrap_or_default()
        ),
        may_have_arrived,
    };
    let client = http::client_builder()
        .connect_timeout(TIMEOUT / 2)
        .timeout(TIMEOUT)
        .build();
    match request(client.map_err(|error| failure(http::root_cause(error), false))?)
        .send()
        .await
    {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(response) => Err(failure(
            format!("HTTP {}", response.status().as_u16()),
            false,
        )),
        Err(error) => {
            let was_sent = !error.is_connect();
            Err(failure(http::root_cause(error), was_sent))
        }
    }
}
