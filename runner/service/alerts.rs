//! What is worth a notification, and the heartbeat. Alerts follow from the state, like `Status.md`.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::config::Config;
use crate::jobs::{BrokenJob, Job};
use crate::reports::{Alert, AlertEvent, Notifier, RunStatus};
use crate::run::{RunError, Runner};
use crate::vault::Vault;

const HEARTBEAT_EVERY: Duration = Duration::from_secs(5 * 60);
/// A fault that comes and goes is not told more often.
const STOPPAGE_EVERY: Duration = Duration::from_secs(60 * 60);

/// All that is true now. A job that fails run after run is one alert, until it next succeeds.
pub(super) fn current(
    runner: &Runner,
    valid: &[Job],
    broken: &[&BrokenJob],
    now: Timestamp,
) -> Result<Vec<Alert>, RunError> {
    let mut alerts = Vec::new();
    if !runner.notifier.has_recipients() {
        return Ok(alerts);
    }
    let status = runner.reports.status_path()?;
    let mut add = |event, note: Option<_>| {
        alerts.push(Alert {
            event,
            note: note.unwrap_or_else(|| status.clone()),
        })
    };
    for proposal in runner.proposals.pending()? {
        add(
            AlertEvent::Approval {
                job: proposal.job,
                id: proposal.id,
            },
            proposal.note,
        );
    }
    for job in broken {
        add(
            AlertEvent::Broken {
                job: job.name.clone(),
            },
            None,
        );
    }
    let open = runner.passes.open()?;
    for job in valid {
        let unfinished = open
            .iter()
            .filter(|pass| pass.job_id == Some(job.id) && !pass.options.dry_run)
            .cloned();
        for pass in unfinished.chain(runner.passes.last(job.id)?) {
            match pass.status {
                Some(RunStatus::Failed) => add(AlertEvent::Failed { job: pass.job }, pass.note),
                Some(RunStatus::Limited) => add(AlertEvent::Limited { job: pass.job }, pass.note),
                _ => {}
            }
        }
    }
    let pauses = runner.gateway.pauses(now)?;
    for pause in &pauses {
        add(
            AlertEvent::ProviderPaused {
                provider: pause.provider.clone(),
            },
            None,
        );
    }
    for parked in open.into_iter().filter_map(|pass| pass.parked) {
        if let Some(until) = parked.until.filter(|_| parked.at_cap) {
            add(
                AlertEvent::Cap {
                    until: runner.config.timezone.to_datetime(until).date().to_string(),
                },
                None,
            );
        }
    }
    Ok(alerts)
}

/// Returns when a failed notification is next tried.
pub(super) async fn send(runner: &Runner, alerts: &[Alert]) -> Result<Option<Timestamp>, RunError> {
    if !runner.notifier.has_recipients() {
        return Ok(None);
    }
    let failures = runner.notifier.failures(&runner.store)?;
    let retry = runner
        .notifier
        .send_new(&runner.store, alerts, Timestamp::now())
        .await?;
    // `Status.md` tells of these, so it is due again.
    Ok(if runner.notifier.failures(&runner.store)? == failures {
        retry
    } else {
        Some(Timestamp::now())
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
            .send_one(&runner.store, &alert, Timestamp::now())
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
    pub fn signal(&mut self, config: &Config, vault: &Vault, is_well: bool) {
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
