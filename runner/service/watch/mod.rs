//! The service. It only waits: for a file to change, for something to arrive, or for the time that its worker named.
//!
//! All work happens in a child process. An idle `watch` has therefore no database open, writes to
//! no disk, and holds none of the memory that the last run needed.

mod changes;
mod child;
mod health;
mod worker;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;

pub(crate) use health::{Health, probe};
pub(crate) use worker::{Briefing, WorkerReport, work};

use super::alerts::Beacon;
use super::config_file::ConfigFile;
use super::{ServiceError, stoppage};
use crate::config::Config;
use crate::run::Locations;
use crate::sources::{self, Mailbox};
use crate::store::{Lock, Store};
use crate::vault::{ChangeHint, Vault, later};
use changes::ChangeDetector;
use child::{Child, WorkerEvent};
use health::{Pulse, STUCK_AFTER};
pub(super) use worker::time_until;
use worker::{Trouble, TroubleKind};

/// How often the clock, the config file and the mount are looked at.
const TICK: Duration = Duration::from_secs(2);

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(5 * 60);

/// A clock that moves this far against the monotonic one was set, or the machine slept.
const CLOCK_JUMP: Duration = Duration::from_secs(60);

struct Supervisor {
    vault: Vault,
    /// The last one that could be read.
    config: Config,
    config_file: ConfigFile,
    config_problem: Option<String>,
    worker: Option<Child>,
    /// Waits on the sources of `config`.
    sources: JoinSet<()>,
    /// A worker should start as soon as it can.
    wanted: bool,
    /// What no worker has been told yet.
    news: ChangeHint,
    fresh: bool,
    has_reported: bool,
    wake: Option<Timestamp>,
    trouble: Option<Trouble>,
    /// How many `Status.md` names.
    problems: usize,
    retry: Duration,
    clocks: (Instant, Timestamp),
}

/// Runs until `stop`. `worker` makes the command that runs [`work`], with that briefing.
pub(crate) async fn watch(
    locations: &Locations,
    worker: impl Fn(Briefing) -> Command,
    stop: &CancellationToken,
) -> Result<(), ServiceError> {
    let started = Supervisor::new(locations)
        .and_then(|supervisor| Ok((supervisor, claim(&locations.state)?)));
    let (mut supervisor, _alone) =
        started.map_err(|error| stoppage::announced(locations, error))?;
    let pulse = Pulse::serve(&locations.state);
    let mut changes = ChangeDetector::new(supervisor.vault.clone());
    let hint = changes.hint();
    let mut beacon = Beacon::default();
    let mailbox = Mailbox::new(&locations.state, supervisor.vault.clock().clone());
    tracing::info!(vault = %locations.vault.display(), "watching");
    while !stop.is_cancelled() {
        let is_new = block_in_place(|| supervisor.check_config());
        if let Some(worker) = supervisor.worker.as_mut().filter(|_| is_new) {
            worker.retire().await;
        }
        supervisor.attend_sources(&mailbox, is_new).await;
        let changed = block_in_place(|| changes.check(&mut supervisor.news));
        if changed | supervisor.clock_jumped() {
            supervisor.ask_for_round().await;
        }
        supervisor.start_worker_if_due(&worker).await;
        pulse.beat(supervisor.problem(), supervisor.problems);
        // Before the first round has reported, nothing is known either way.
        if supervisor.has_reported || supervisor.problem().is_some() {
            beacon.signal(
                &supervisor.config,
                &supervisor.vault,
                supervisor.problem().is_none(),
            );
        }
        let wake = supervisor.wake.filter(|_| supervisor.worker.is_none());
        let pause = time_until(wake, supervisor.vault.now(), TICK).min(
            changes
                .next_look()
                .saturating_duration_since(Instant::now()),
        );
        tokio::select! {
            () = stop.cancelled() => {}
            () = hint.notified() => {}
            () = mailbox.bell.notified() => supervisor.ask_for_round().await,
            () = tokio::time::sleep(pause) => {}
            Some(event) = supervisor.next_event() => supervisor.take(event),
        }
    }
    supervisor.sources.shutdown().await;
    if let Some(mut worker) = supervisor.worker {
        tracing::info!("stopping once the runs in flight have parked");
        worker.dismiss();
        while let WorkerEvent::Reported { .. } = worker.next().await {}
    }
    Ok(())
}

fn claim(state: &Path) -> Result<Lock, ServiceError> {
    Store::create_folder(state)?;
    Lock::try_take(state, "watch")?.ok_or_else(|| ServiceError::AlreadyWatching(state.to_owned()))
}

impl Supervisor {
    fn new(locations: &Locations) -> Result<Self, ServiceError> {
        let vault = Vault::open(&locations.vault)?;
        Ok(Self {
            config_file: ConfigFile::new(locations),
            config: Config::load(locations.config())?,
            config_problem: None,
            worker: None,
            sources: JoinSet::new(),
            wanted: true,
            news: ChangeHint::Anything,
            fresh: true,
            has_reported: false,
            wake: None,
            trouble: None,
            retry: FIRST_RETRY,
            problems: 0,
            clocks: (Instant::now(), vault.now()),
            vault,
        })
    }

    /// A config that is wrong stops everything, since the restriction in it may be the new part.
    /// Says whether the file has changed.
    fn check_config(&mut self) -> bool {
        if !self.config_file.has_changed() {
            return false;
        }
        (self.wanted, self.fresh, self.wake) = (true, true, None);
        match self.config_file.reload() {
            Ok(config) => {
                tracing::info!("the config has changed");
                (self.config, self.config_problem) = (config, None);
            }
            Err(error) => {
                tracing::error!("nothing runs until the config is mended: {error}");
                self.config_problem = Some(error.to_string());
                self.announce(&error.to_string());
            }
        }
        true
    }

    /// Not while the vault is another runner's, which would never get what a source hands to us.
    async fn attend_sources(&mut self, mailbox: &Mailbox, has_new_config: bool) {
        let is_foreign = (self.trouble.as_ref()).is_some_and(|it| it.kind == TroubleKind::Foreign);
        let is_wanted = self.config_problem.is_none() && !is_foreign;
        if has_new_config || !is_wanted {
            self.sources.shutdown().await;
        }
        if is_wanted && self.sources.is_empty() {
            let (config, vault) = (self.config.clone(), self.vault.clone());
            (self.sources).spawn(sources::attend(config, vault, mailbox.clone()));
        }
    }

    fn announce(&self, problem: &str) {
        stoppage::announce(&self.vault, Some(&self.config), problem);
    }

    fn clock_jumped(&mut self) -> bool {
        let (monotonic, wall) =
            std::mem::replace(&mut self.clocks, (Instant::now(), self.vault.now()));
        let expected = later(wall, self.clocks.0 - monotonic);
        let jumped = self.clocks.1.duration_since(expected).unsigned_abs() > CLOCK_JUMP;
        // What was parked by the old clock may name a time that is now far away.
        if jumped {
            (self.fresh, self.news) = (true, ChangeHint::Anything);
        }
        jumped
    }

    async fn ask_for_round(&mut self) {
        match &mut self.worker {
            Some(worker) => worker.poke(self.news.take()).await,
            None => self.wanted |= !self.is_backing_off(),
        }
    }

    /// A failing worker may itself change files, and must not be started again without a pause.
    fn is_backing_off(&self) -> bool {
        self.trouble
            .as_ref()
            .is_some_and(|trouble| trouble.kind == TroubleKind::Other)
    }

    async fn start_worker_if_due(&mut self, command: impl Fn(Briefing) -> Command) {
        if let Some(worker) = &mut self.worker {
            if worker.silence() > STUCK_AFTER * 3 {
                worker.kill();
            }
            return;
        }
        let now = self.vault.now();
        let is_woken = self.wake.take_if(|wake| *wake <= now).is_some();
        self.wanted |= is_woken;
        if is_woken || self.fresh || self.trouble.is_some() {
            self.news = ChangeHint::Anything;
        }
        if self.config_problem.is_some() || !std::mem::take(&mut self.wanted) {
            return;
        }
        let briefing = Briefing {
            fresh: std::mem::take(&mut self.fresh),
            config: self.config_file.stamp,
        };
        match Child::start(command(briefing), self.news.take()).await {
            Ok(worker) => self.worker = Some(worker),
            Err(error) => self.take_last(WorkerReport::of_failure(&ServiceError::Worker(error))),
        }
    }

    async fn next_event(&mut self) -> Option<WorkerEvent> {
        Some(self.worker.as_mut()?.next().await)
    }

    fn take(&mut self, event: WorkerEvent) {
        self.has_reported = true;
        match event {
            WorkerEvent::Reported { problems } => self.problems = problems,
            WorkerEvent::Ended { report, missed } => {
                self.worker = None;
                self.take_last(report);
                self.wanted |= (missed.is_some() || self.fresh) && !self.is_backing_off();
                self.news.add(missed.unwrap_or(ChangeHint::NOTHING));
                if let Some(problem) = &self.config_problem {
                    self.announce(problem);
                }
            }
        }
    }

    fn take_last(
        &mut self,
        WorkerReport {
            wake,
            trouble,
            problems,
            ..
        }: WorkerReport,
    ) {
        self.problems = problems;
        let Some(mut trouble) = trouble else {
            if self.trouble.take().is_some() {
                tracing::info!("working again");
            }
            (self.wake, self.retry) = (wake, FIRST_RETRY);
            return;
        };
        if !self.vault.root().is_dir() {
            trouble.kind = TroubleKind::VaultGone;
        }
        if self.trouble.as_ref() != Some(&trouble) {
            tracing::error!("{}", trouble.message);
        }
        if trouble.kind == TroubleKind::Other {
            self.announce(&trouble.message);
        }
        self.wake =
            (trouble.kind != TroubleKind::Foreign).then(|| later(self.vault.now(), self.retry));
        self.retry = (self.retry * 2).min(LONGEST_RETRY);
        self.trouble = Some(trouble);
    }

    fn problem(&self) -> Option<String> {
        let stuck = self
            .worker
            .as_ref()
            .filter(|worker| worker.silence() > STUCK_AFTER);
        let stuck = stuck.map(|_| {
            "the worker is stuck. Check the vault's mount and the state's disk".to_owned()
        });
        stuck
            .or(self.config_problem.clone())
            .or_else(|| Some(self.trouble.as_ref()?.message.clone()))
    }
}
