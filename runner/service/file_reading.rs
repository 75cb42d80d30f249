//! Reads the vault's documents, scans and pictures for search, beside the runs and never before them.
//!
//! Documents are free. Scans and pictures cost money, so more than `backlog` of them wait until the
//! owner has seen their price, and none takes from the half of the day's budget that is kept for jobs.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::ServiceError;
use super::round::{self, Mandate};
use crate::catalog::Entry;
use crate::changes::{DraftError, View};
use crate::documents::{DocumentError, FileKind, Lane};
use crate::gateway::{GatewayError, Payer};
use crate::passes::PassId;
use crate::policy::Level;
use crate::run::Runner;
use crate::store::StoreError;
use crate::tools::Searchable;
use crate::vault::{Hash, VaultPath, earliest, later, settles_at};

/// The name under which the cost report shows it.
const PAYER: &str = "Index";
/// The keyword index takes in what was read after this many files, so that no search has to.
const FILES_PER_UPDATE: usize = 100;
/// After a failure that has no time of its own.
const REST: Duration = Duration::from_secs(6 * 60 * 60);
/// `run --due` starts on no further file this long after its last pass, and leaves the rest to the next.
const AFTER_PASSES: Duration = Duration::from_secs(10);

/// What is left to read of the files that a model may see.
#[derive(Debug, Default)]
pub(crate) struct Arrears {
    pub unconverted: Vec<VaultPath>,
    /// Each with its number of unseen pages.
    pub unseen: Vec<(VaultPath, usize)>,
    /// Further unseen pages, which wait for the owner.
    pub held: usize,
    pub troubled: Vec<(VaultPath, String)>,
    /// Pictures that the `vision` model would read, were they in another format.
    undecodable: usize,
    /// When a file that has just changed will have lain still.
    settles: Option<Timestamp>,
}

fn view(runner: &Runner) -> View {
    let (vault, snapshot) = (runner.vault.clone(), runner.catalog.snapshot());
    View::new(vault, snapshot, runner.policy_at(Level::ReadOnly))
}

impl Arrears {
    /// All that is left, for somebody who is watching.
    pub(crate) fn whole(runner: &Runner) -> Result<Self, StoreError> {
        Self::of(runner, Duration::ZERO, usize::MAX)
    }

    /// What may be read with nobody watching. A file must have lain still, also because sync may
    /// bring a picture before the private note that uses it.
    pub(super) fn unattended(runner: &Runner) -> Result<Self, StoreError> {
        Self::of(runner, runner.config.settle, runner.config.backlog)
    }

    fn of(runner: &Runner, settle: Duration, most_unpriced: usize) -> Result<Self, StoreError> {
        let (view, mut arrears) = (view(runner), Self::default());
        let entries = view.snapshot().entries().special();
        let files: Vec<_> = (entries.filter(|it| FileKind::of(&it.path).is_some())).collect();
        if files.is_empty() {
            return Ok(arrears);
        }
        let (shelved, now) = (runner.documents.shelved()?, runner.vault.now());
        let survey = shelved.survey(files.into_iter().filter(|it| view.selectable(&it.path)));
        let released = runner.documents.vision_terms()?.released;
        let is_released = |entry: &Entry| released.is_some_and(|at| entry.arrived.time() <= at);
        let unpriced = survey
            .unseen
            .iter()
            .filter(|(entry, _)| !is_released(entry));
        let unpriced: usize = unpriced.map(|(_, pages)| pages).sum();
        let has_vision = runner.config.vision.is_some();
        arrears.undecodable = if has_vision { survey.undecodable } else { 0 };
        arrears.held = if unpriced > most_unpriced {
            unpriced
        } else {
            0
        };
        let mut is_still = |entry: &Entry, matters: bool| {
            let settles = settles_at(entry.stat.changed.time(), settle, now).filter(|_| matters);
            arrears.settles = earliest(arrears.settles, settles);
            settles.is_none()
        };
        for entry in survey.unconverted {
            (arrears.unconverted).extend(is_still(entry, true).then(|| entry.path.clone()));
        }
        for (entry, pages) in survey.unseen {
            if (arrears.held == 0 || is_released(entry)) && is_still(entry, has_vision) {
                arrears.unseen.push((entry.path.clone(), pages));
            }
        }
        let troubled = survey.troubled.into_iter();
        arrears.troubled = (troubled.map(|(it, why)| (it.path.clone(), why.to_owned()))).collect();
        Ok(arrears)
    }

    pub(crate) fn undecodable_notice(&self) -> Option<String> {
        let count = Some(self.undecodable).filter(|count| *count > 0)?;
        Some(format!(
            "HEIC, AVIF, TIFF and BMP pictures are not searched, and the vault has {count}. Save them as JPEG or PNG"
        ))
    }

    pub(crate) fn unseen_pages(&self) -> usize {
        self.unseen.iter().map(|(_, pages)| pages).sum()
    }
}

/// Has the `vision` model read the file's unseen pages, for as long as `may_go_on` allows the next.
/// A file that is gone, has become private or turns out to be damaged is passed over.
pub(crate) async fn see_file(
    runner: &Arc<Runner>,
    path: &VaultPath,
    payer: &Payer,
    mut may_go_on: impl FnMut() -> bool,
) -> Result<(), DocumentError> {
    let (documents, mut last) = (&runner.documents, 0);
    let seen = async {
        loop {
            let view = view(runner);
            runner.vigil.inform(&view);
            let file = match view.open(path) {
                Err(DraftError::Store(error)) => return Err(error.into()),
                Ok(file) if runner.vigil.rules_hold() => file,
                _ => return Ok(()),
            };
            let rendition = documents.text(&file, Lane::Indexing).await?;
            let pages =
                rendition.pages_where(|leaf| leaf.awaits(documents.readers.vision.as_ref()));
            match pages.into_iter().find(|&page| page > last) {
                Some(page) if may_go_on() => last = page,
                _ => return Ok(()),
            }
            documents.see(&file, last, payer, Lane::Indexing).await?;
        }
    };
    match seen.await {
        Err(DocumentError::Flawed(..) | DocumentError::Io(..)) => Ok(()),
        seen => seen,
    }
}

/// The reading that `watch` and `run --due` do by themselves.
pub(super) struct FileReading {
    runner: Arc<Runner>,
    task: Option<(JoinHandle<()>, CancellationToken)>,
    /// Names what each task set out to do. If just that is still left, another would fail too.
    attempted: HashSet<Hash>,
}

impl FileReading {
    pub(super) fn new(runner: &Arc<Runner>) -> Self {
        Self {
            runner: runner.clone(),
            task: None,
            attempted: HashSet::new(),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.task.is_none()
    }

    /// Starts on what is left, unless that is under way. Returns when there will be more.
    pub(super) fn resume(&mut self, is_paused: bool) -> Result<Option<Timestamp>, StoreError> {
        if let Some((_, stop)) = self.task.as_ref().filter(|_| is_paused) {
            stop.cancel();
            self.attempted.clear();
        }
        if is_paused || !self.is_idle() || self.runner.stop.is_cancelled() {
            return Ok(None);
        }
        let (runner, mut arrears) = (self.runner.clone(), Arrears::unattended(&self.runner)?);
        let rest = runner
            .documents
            .vision_terms()?
            .rest
            .map(|(until, _)| until);
        let rest = rest.filter(|until| *until > runner.vault.now() && !arrears.unseen.is_empty());
        // How many scans there are is known only once every document has been opened.
        let converts = Some(Hash::of(format!("{:?}", arrears.unconverted)))
            .filter(|it| !arrears.unconverted.is_empty() && !self.attempted.contains(it));
        if converts.is_some() || rest.is_some() || runner.config.vision.is_none() {
            arrears.unseen.clear();
        }
        let sees = (!arrears.unseen.is_empty())
            .then(|| Hash::of(format!("{:?}", arrears.unseen)))
            .filter(|it| !self.attempted.contains(it));
        let wake = earliest(arrears.settles, rest);
        if let Some(work) = converts.or(sees) {
            let (stop, runtime) = (runner.stop.child_token(), tokio::runtime::Handle::current());
            let own_stop = stop.clone();
            let task = tokio::task::spawn_blocking(move || {
                if let Err(error) = runtime.block_on(work_off(&runner, arrears, &own_stop)) {
                    tracing::warn!(%error, "files could not be read for search");
                }
            });
            self.task = Some((task, stop));
            self.attempted.insert(work);
        }
        Ok(wake)
    }

    /// Waits for the task to end. `None` if there is none. Safe to cancel.
    pub(super) async fn ended(&mut self) -> Option<()> {
        if let Err(crash) = (&mut self.task.as_mut()?.0).await {
            tracing::warn!(%crash, "files could not be read for search");
        }
        self.task.take().map(drop)
    }

    /// Ends the task after the file or request in flight.
    pub(super) async fn stop(&mut self) {
        self.task.iter().for_each(|(_, stop)| stop.cancel());
        self.ended().await;
    }
}

/// What `run --due` does once its passes have ended.
pub(crate) async fn read_files(runner: &Arc<Runner>) -> Result<(), ServiceError> {
    let (mut reading, deadline) = (
        FileReading::new(runner),
        tokio::time::Instant::now() + AFTER_PASSES,
    );
    loop {
        reading.resume(false)?;
        match tokio::time::timeout_at(deadline, reading.ended()).await {
            Ok(Some(())) => {}
            Ok(None) => break,
            Err(_) => break reading.stop().await,
        }
    }
    if !reading.attempted.is_empty() {
        let runner = runner.clone();
        tokio::task::spawn_blocking(move || round::run(&runner, &Mandate::default())).await??;
    }
    Ok(())
}

async fn work_off(
    runner: &Arc<Runner>,
    arrears: Arrears,
    stop: &CancellationToken,
) -> Result<(), Box<dyn std::error::Error>> {
    let update = async || -> Result<(), Box<dyn std::error::Error>> {
        let corpus = Searchable::new(
            view(runner),
            runner.documents.shelved()?,
            runner.vigil.clone(),
        );
        let updated = stop.run_until_cancelled(runner.search.update_keywords(&corpus));
        Ok(updated.await.transpose().map(drop)?)
    };
    let lock = runner.documents.try_lock()?;
    for paths in arrears.unconverted.chunks(FILES_PER_UPDATE) {
        // The file in hand is finished, or a slow one would never be.
        for path in paths.iter().take_while(|_| !stop.is_cancelled()) {
            let converted = runner
                .stop
                .run_until_cancelled(runner.documents.convert(path));
            converted.await.transpose()?;
        }
        update().await?;
    }
    drop(lock);
    if !arrears.unseen.is_empty() {
        let rest = see_unattended(runner, &arrears.unseen, stop).await?;
        runner.documents.rest_vision(rest)?;
        update().await?;
    }
    Ok(())
}

/// Gives the reason to rest, and its end, if it met one.
async fn see_unattended(
    runner: &Arc<Runner>,
    unseen: &[(VaultPath, usize)],
    stop: &CancellationToken,
) -> Result<Option<(Timestamp, String)>, StoreError> {
    let gateway = &runner.gateway;
    let payer = Payer {
        run: PassId::new(runner.vault.now()).run(1),
        job: PAYER.to_owned(),
        cap: gateway.budget().run,
    };
    let is_free = (runner.documents.price_of_seeing(1)).is_some_and(|it| it.cost.is_zero());
    let mut begun = 0;
    for (path, _) in unseen {
        let mut rest = None;
        let may_go_on = || {
            let Ok(budget) = gateway.budget_left(runner.vault.now()) else {
                return false;
            };
            let caps = [(budget.month, "this month's"), (budget.day, "today's")];
            let low = caps
                .iter()
                .find(|(it, _)| !is_free && it.left <= it.cap.scaled(1, 2));
            rest = low.map(|(it, whose)| {
                (
                    it.resets,
                    format!("the second half of {whose} budget is kept for jobs"),
                )
            });
            begun += 1;
            rest.is_none() && !stop.is_cancelled()
        };
        let seen = see_file(runner, path, &payer, may_go_on).await;
        gateway.take_postponement(&payer.run);
        match seen {
            Ok(()) if rest.is_some() || stop.is_cancelled() => return Ok(rest),
            Ok(()) => {}
            Err(DocumentError::Store(error)) => return Err(error),
            Err(DocumentError::Vision(_, GatewayError::Waiting { until, why, .. })) => {
                return Ok(Some((until, why)));
            }
            // The next task is a new run, with a cap of its own.
            Err(
                DocumentError::Vision(_, GatewayError::RunCap { .. }) | DocumentError::Refused(_),
            ) if begun > 1 => break,
            Err(error) => return Ok(Some((later(runner.vault.now(), REST), error.to_string()))),
        }
    }
    Ok(None)
}
