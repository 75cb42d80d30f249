//! The child of `watch`, which does the work and exits when there is none.
//!
//! Each line on its input is a [`Bidding`]. The end of its input means that the parent is gone or
//! going. It answers with reports.

use std::io::BufRead;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::catalog::CatalogError;
use crate::due::tables;
use crate::run::{RunError, Runner};
use crate::service::ServiceError;
use crate::service::config_file::ConfigFile;
use crate::service::dispatch::Dispatcher;
use crate::service::file_reading::FileReading;
use crate::vault::{ChangeHint, Hash, earliest};

/// Timers stop while the machine is suspended, so the clock is read again this often.
const TICK: Duration = Duration::from_secs(5);

/// Obsidian saves every two seconds while its owner types. Where the catalogue takes long to load,
/// a worker that had only an edit to take in waits this long for the next.
const STAY: Duration = Duration::from_secs(10);
const LEAST_FILES_TO_STAY: usize = 10_000;

/// What the parent tells a new worker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Briefing {
    /// The config or the clock has changed, or `watch` has just started, so whatever waits for a
    /// provider or a cap is worth trying at once.
    pub(super) fresh: bool,
    /// The stamp of the config file that the parent has accepted.
    pub(super) config: Option<Hash>,
}

/// What the parent tells a running worker.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Bidding {
    /// Take a round, since this was touched.
    Look(ChangeHint),
    /// Leave once the requests in flight are answered.
    Retire,
}

/// What the worker tells `watch`: when to start it again, and what is wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct WorkerReport {
    /// How many lines had come in when its last round began.
    pub pokes: u64,
    /// When there will be work, even if no file changes.
    pub wake: Option<Timestamp>,
    pub trouble: Option<Trouble>,
    /// How many `Status.md` names.
    pub problems: usize,
}

/// What keeps the worker from its rounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub message: String,
    pub kind: TroubleKind,
}

/// Decides whether `watch` announces a trouble, and whether it tries again by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TroubleKind {
    /// Ends with a tick in `Status.md`, which is not ours to write.
    Foreign,
    /// Nothing may be written until it is back.
    VaultGone,
    Other,
}

impl WorkerReport {
    pub(crate) fn of_failure(error: &dyn std::fmt::Display) -> Self {
        Self {
            trouble: Some(Trouble {
                message: error.to_string(),
                kind: TroubleKind::Other,
            }),
            ..Self::default()
        }
    }
}

pub(crate) async fn work(
    runner: &Arc<Runner>,
    briefing: Briefing,
    input: impl BufRead + Send + 'static,
    tell: impl Fn(&WorkerReport),
) {
    // The config was read while it was being saved. The parent will notice, and start over.
    if ConfigFile::new(&runner.locations).stamp != briefing.config {
        return tell(&WorkerReport::default());
    }
    let lines = input.lines().map_while(Result::ok);
    let stop = runner.stop.clone();
    let mut hints = lines.filter_map(move |line| match serde_json::from_str(&line) {
        Ok(Bidding::Look(touched)) => Some(touched),
        Ok(Bidding::Retire) => {
            stop.cancel();
            None
        }
        Err(_) => Some(ChangeHint::Anything),
    });
    let mut dispatcher = Dispatcher::new(runner, false, briefing.fresh);
    dispatcher.begin_with(hints.next().unwrap_or_default());
    let (poked, pokes) = mpsc::unbounded_channel();
    let shutdown = runner.shutdown.clone();
    std::thread::spawn(move || {
        hints.for_each(|hint| drop(poked.send(hint)));
        shutdown.cancel();
    });
    let mut report = WorkerReport::default();
    let mut reading = FileReading::new(runner);
    let served = serve(
        runner,
        briefing.fresh,
        dispatcher,
        pokes,
        &mut reading,
        &mut report,
        &tell,
    )
    .await;
    reading.stop().await;
    if let Err(error) = served {
        let kind = match error {
            ServiceError::Foreign => TroubleKind::Foreign,
            ServiceError::Run(RunError::Catalog(CatalogError::VaultGone { .. })) => {
                TroubleKind::VaultGone
            }
            _ => TroubleKind::Other,
        };
        report.trouble = Some(Trouble {
            message: error.to_string(),
            kind,
        });
        tell(&report);
    }
}

async fn serve(
    runner: &Arc<Runner>,
    fresh: bool,
    mut dispatcher: Dispatcher,
    mut pokes: mpsc::UnboundedReceiver<ChangeHint>,
    reading: &mut FileReading,
    report: &mut WorkerReport,
    tell: &impl Fn(&WorkerReport),
) -> Result<(), ServiceError> {
    runner.gateway.work_for(std::os::unix::process::parent_id());
    if fresh {
        runner.gateway.lift_pauses()?;
        runner.documents.rest_vision(None)?;
        // An offer to take over that sync has lost is made again after a restart.
        tables::migrate(&runner.store)?;
        runner
            .store
            .write(|db| tables::save_custody(db, tables::custody(db)?.0, None))?;
    }
    loop {
        while let Ok(touched) = pokes.try_recv() {
            report.pokes += 1;
            dispatcher.stir(touched);
        }
        report.wake = earliest(dispatcher.step().await?, reading.resume(dispatcher.paused)?);
        report.problems = dispatcher.problems;
        tell(report);
        let is_idle = dispatcher.is_idle() && reading.is_idle();
        if is_idle && !expects_more_edits(runner) {
            return Ok(());
        }
        let leaves = Instant::now() + STAY;
        loop {
            tokio::select! {
                Some(landing) = dispatcher.landing() => break dispatcher.land(landing).await?,
                Some(()) = reading.ended() => break,
                Some(touched) = pokes.recv() => {
                    report.pokes += 1;
                    if is_idle {
                        dispatcher.begin_with(ChangeHint::NOTHING);
                    }
                    break dispatcher.stir(touched);
                }
                () = runner.stop.cancelled() => {
                    dispatcher.park_all().await;
                    return Ok(());
                }
                () = sleep_until(leaves), if is_idle => return Ok(()),
                () = tokio::time::sleep(time_until(report.wake, runner.vault.now(), TICK)) => {}
            }
            if report.wake.is_some_and(|wake| wake <= runner.vault.now()) {
                break dispatcher.stir(ChangeHint::Anything);
            }
            tell(report);
        }
    }
}

fn expects_more_edits(runner: &Runner) -> bool {
    let catalog = &runner.catalog;
    catalog.rests_on_events() && catalog.snapshot().entries().len() >= LEAST_FILES_TO_STAY
}

/// By the wall clock, and at most `limit`.
pub(in crate::service) fn time_until(
    instant: Option<Timestamp>,
    now: Timestamp,
    limit: Duration,
) -> Duration {
    let left = instant.map(|instant| Duration::try_from(instant.duration_since(now)));
    left.map_or(limit, |left| left.unwrap_or_default().min(limit))
}
