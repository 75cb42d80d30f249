//! Sends the alerts of the account, and the heartbeat.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::config::Config;
use crate::reports::{Alert, AlertEvent, Notifier};
use crate::run::{RunError, Runner, phone};
use crate::vault::Vault;

const HEARTBEAT_EVERY: Duration = Duration::from_secs(5 * 60);
/// A fault that comes and goes is not told more often.
const STOPPAGE_EVERY: Duration = Duration::from_secs(60 * 60);

/// Returns when a failed notification is next tried.
pub(super) async fn send(
    runner: &Arc<Runner>,
    alerts: &[Alert],
) -> Result<Option<Timestamp>, RunError> {
    // What a config with a new restriction allows is for the process that has read it to say.
    let is_outdated = || (runner.config).protects_less_than_saved(runner.locations.config());
    if !runner.notifier.has_recipients() || (runner.notifier.takes_content() && is_outdated()) {
        return Ok(None);
    }
    let (composer, alerts) = (runner.clone(), alerts.to_vec());
    let compose = move || {
        let lock = composer.store.lock("alerts")?;
        phone::compose(&composer, alerts).map(|alerts| (lock, alerts))
    };
    let (_lock, alerts) = tokio::task::spawn_blocking(compose).await??;
    let failures = runner.notifier.failures(&runner.store)?;
    let retry = runner
        .notifier
        .send_new(&runner.store, &alerts, runner.vault.now())
        .await?;
    phone::settle(runner, &alerts)?;
    // `Status.md` tells of these, so it is due again.
    Ok(if runner.notifier.failures(&runner.store)? == failures {
        retry
    } else {
        Some(runner.vault.now())
    })
}

/// The end of `run --due`, which has no `watch` to speak for it.
pub(super) async fn sign_off(runner: &Runner, is_well: bool) {
    if is_well {
        runner.notifier.beat().await;
    } else if let Ok(note) = runner.reports.status_path() {
        let alert = Alert {
            event: AlertEvent::Stopped,
            note,
        };
        runner
            .notifier
            .send_one(&runner.store, &alert, runner.vault.now())
            .await;
    }
}

/// What `watch` itself sends. It keeps nothing on disk, so it works when no disk does.
#[derive(Default)]
pub(super) struct Beacon {
    last_beat: Option<Instant>,
    last_alarm: Option<Instant>,
    alarmed: bool,
}

impl Beacon {
    /// Sends in the background: a heartbeat while all is well, and one alert when nothing can run.
    pub(super) fn signal(&mut self, config: &Config, vault: &Vault, is_well: bool) {
        let is_due = |last: Option<Instant>, every| last.is_none_or(|last| last.elapsed() >= every);
        let notifier = || Notifier::new(&config.outside, vault.root());
        self.alarmed &= !is_well;
        if is_well && config.outside.heartbeat.is_some() && is_due(self.last_beat, HEARTBEAT_EVERY)
        {
            self.last_beat = Some(Instant::now());
            let notifier = notifier();
            tokio::spawn(async move { notifier.beat().await });
        }
        if !is_well
            && !self.alarmed
            && is_due(self.last_alarm, STOPPAGE_EVERY)
            && let Ok(note) = config.folder.join("Status.md")
        {
            (self.alarmed, self.last_alarm) = (true, Some(Instant::now()));
            let notifier = notifier();
            tokio::spawn(async move {
                notifier
                    .send_to_all(&Alert {
                        event: AlertEvent::Stopped,
                        note,
                    })
                    .await
            });
        }
    }
}
