//! Everything that one process needs to work on one vault.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::check::check_after;
use super::outcome::finish_interrupted_undos;
use super::outside::check_reach;
use super::{Locations, RunError, check_job};
use crate::agent::Transcripts;
use crate::catalog::{Catalog, Snapshot};
use crate::changes::Journal;
use crate::config::Config;
use crate::documents::{Documents, FileReaders};
use crate::filing::Filing;
use crate::gateway::Gateway;
use crate::jobs::{self, Errand, Job, Jobs};
use crate::passes::{
    Changes, Lineage, Memories, OwnOutputs, PassRecord, Passes, Proposals, Pruning, Pushes,
    Records, RunLogs, Runs,
};
use crate::policy::{Level, Policy, Rules};
use crate::reports::{Notifier, Reports};
use crate::search::Search;
use crate::sources::Mailbox;
use crate::store::Store;
use crate::tools::{Calls, Outside, Services, Vigil};
use crate::vault::{Clock, Stat, Vault, settles_at};

/// Whether somebody asked for this work just now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attendance {
    Attended,
    /// Changes wait until the notes that they touch have settled.
    Unattended,
}

/// The opened parts for one vault, which the steps of a run are given.
pub struct Runner {
    pub(crate) locations: Locations,
    pub(crate) config: Arc<Config>,
    pub(crate) vigil: Vigil,
    pub vault: Vault,
    pub(crate) store: Store,
    pub catalog: Catalog,
    pub(crate) journal: Journal,
    pub(crate) gateway: Gateway,
    pub(crate) documents: Documents,
    pub(crate) search: Search,
    pub filing: Filing,
    pub(crate) reports: Reports,
    pub(crate) notifier: Notifier,
    pub outside: Outside,
    pub(crate) mailbox: Mailbox,
    pub(crate) passes: Passes,
    pub(crate) runs: Runs,
    pub(crate) changes: Changes,
    pub(crate) proposals: Proposals,
    pub(super) logs: RunLogs,
    pub(crate) lineage: Lineage,
    pub(super) memories: Memories,
    pub(super) outputs: OwnOutputs,
    pub(super) pruning: Pruning,
    pub(super) pushes: Pushes,
    /// Cancelled to end all work: runs park after the request in flight.
    pub(crate) stop: CancellationToken,
    /// Cancelled, and `stop` with it, when there is no time to wait for that request.
    pub(crate) shutdown: CancellationToken,
    pub(crate) attendance: Attendance,
    pub(super) transcripts: Transcripts,
    pub(super) calls: Calls,
    /// One permit for each run that may be in flight.
    pub(super) in_flight: Semaphore,
}

impl Runner {
    /// Finishes or reverts whatever a crash left half applied. The catalogue is not yet refreshed.
    pub fn open(
        locations: Locations,
        attendance: Attendance,
        stop: CancellationToken,
    ) -> Result<Arc<Self>, RunError> {
        Self::with_clock(locations, attendance, stop, Clock::system())
    }

    pub fn with_clock(
        locations: Locations,
        attendance: Attendance,
        stop: CancellationToken,
        clock: Clock,
    ) -> Result<Arc<Self>, RunError> {
        let mut config = Config::load(locations.config())?;
        config
            .key_files()
            .try_for_each(|file| locations.check_key_file(file))?;
        let vault = Vault::open(&locations.vault)?
            .with_clock(clock.clone())
            .with_locale(config.locale);
        let store = locations.open_store(&config, clock.clone())?;
        let catalog =
            Catalog::open(store.clone(), vault.clone())?.recognising(config.recognition.clone());
        let journal = Journal::open(store.clone(), vault.clone(), catalog.clone())?;
        journal.recover()?;
        let records = Records::open(store.clone(), clock.clone())?;
        let gateway = Gateway::open(store.clone(), config.gateway.clone(), clock)?;
        let readers = FileReaders {
            vision: config.vision.clone(),
            transcription: config.transcription.clone(),
        };
        let config = Arc::new(config);
        let runner = Self {
            vigil: Vigil {
                catalog: catalog.clone(),
                config: config.clone(),
                config_file: locations.config().map(Into::into),
            },
            documents: Documents::open(store.clone(), vault.clone(), gateway.clone(), readers)?,
            search: Search::new(
                store.clone(),
                vault.clone(),
                gateway.clone(),
                config.embeddings.clone(),
            ),
            filing: Filing::new(store.clone()),
            reports: Reports::new(
                vault.clone(),
                config.folder.clone(),
                config.timezone.clone(),
            )
            .with_journal(journal.clone())
            .with_catalog(catalog.clone()),
            notifier: Notifier::new(&config.outside, vault.root()),
            outside: Outside::new(&config.outside),
            mailbox: Mailbox::new(&locations.state, vault.clock().clone()),
            calls: Calls::open(&store)?,
            passes: records.passes,
            runs: records.runs,
            changes: records.changes,
            proposals: records.proposals,
            logs: records.logs,
            lineage: records.lineage,
            memories: records.memories,
            outputs: records.outputs,
            pruning: records.pruning,
            pushes: records.pushes,
            transcripts: Transcripts::open(store.clone())?,
            in_flight: Semaphore::new(config.concurrency),
            locations,
            config,
            vault,
            store,
            catalog,
            journal,
            gateway,
            stop: stop.child_token(),
            shutdown: stop,
            attendance,
        };
        if let Err(error) = finish_interrupted_undos(&runner) {
            tracing::warn!(%error, "an interrupted undo is left for the next look");
        }
        Ok(Arc::new(runner))
    }

    /// The job notes, with those whose tools, template or model are wrong among the broken ones.
    pub(crate) fn jobs(&self, snapshot: &Snapshot) -> Jobs {
        let mut jobs = jobs::load(&self.vault, snapshot, &self.config.folder);
        let leaks: HashMap<_, _> = (jobs.valid.iter())
            .filter_map(|job| Some((job.id, check_after(job, &jobs, &self.config)?)))
            .collect();
        jobs.reject(|job| {
            let leak = Vec::from_iter(leaks.get(&job.id).cloned());
            [check_job(job, &self.config), check_reach(self, job), leak].concat()
        });
        jobs
    }

    pub(crate) fn policy(&self, job: &Job) -> Arc<Policy> {
        Arc::new(Policy::new(&self.config.ceiling, job.level, &job.rules))
    }

    pub(super) fn policy_in(&self, job: &Job, pass: &PassRecord) -> Arc<Policy> {
        match pass.options.errand {
            Some(Errand::SetUp) => Arc::new(self.policy(job).setting_up(&job.path)),
            _ => self.policy(job),
        }
    }

    /// For work that has no job note, and so no rules but the config's.
    pub fn policy_at(&self, level: Level) -> Arc<Policy> {
        Arc::new(Policy::new(&self.config.ceiling, level, &Rules::default()))
    }

    /// When a file will have lain still for `settle`, if it has not yet.
    pub(super) fn settles(&self, file: &Stat) -> Option<Timestamp> {
        settles_at(file.changed.time(), self.config.settle, self.vault.now())
    }

    pub(crate) fn services(&self) -> Services {
        Services {
            store: self.store.clone(),
            search: self.search.clone(),
            gateway: self.gateway.clone(),
            documents: self.documents.clone(),
            vigil: self.vigil.clone(),
            images: self.config.images.clone(),
        }
    }

    /// Runs file and database work, and waits for locks, where it holds up no other run.
    pub(super) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, RunError> + Send + 'static,
    ) -> Result<T, RunError> {
        let runner = self.clone();
        tokio::task::spawn_blocking(move || work(&runner)).await?
    }
}
