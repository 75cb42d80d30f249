//! Drives the passes that rounds record, and starts another round whenever one stops.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::round::{self, Agenda, Mandate, OpenPass};
use super::watch::time_until;
use super::{ServiceError, alerts, arrivals, custody, stoppage, unreadable};
use crate::catalog::NoteId;
use crate::due::Cause;
use crate::passes::{PassId, PassRecord, Proposal};
use crate::run::{Drive, RunError, Runner};
use crate::sources;
use crate::vault::{ChangeHint, Hash, earliest, later};

/// How soon to look again at what waits for something that raises no event.
pub(super) const RECHECK: Duration = Duration::from_secs(5);

/// The share of the day's budget, in percent, that a backlog leaves to scheduled jobs.
const KEPT_FOR_SCHEDULES: u64 = 20;

/// What a command did.
#[derive(Debug, Default)]
pub struct Summary {
    /// Each pass that was driven, as it stands now.
    pub passes: Vec<PassRecord>,
    /// Backlog questions that wait for the owner.
    pub(crate) questions: Vec<Proposal>,
    /// The mistakes in job notes, each with its file and line.
    pub(crate) mistakes: Vec<String>,
    pub(crate) paused: bool,
    /// When there will be more to do, even if no file changes.
    pub next: Option<Timestamp>,
}

pub(super) struct Dispatcher {
    runner: Arc<Runner>,
    mandate: Mandate,
    /// Gives each job at most one slot, so that the work comes to an end.
    once: bool,
    /// Tries passes that wait for a cap or a provider at once, since the config may have changed.
    impatient: bool,
    drives: JoinSet<Result<PassRecord, RunError>>,
    flights: HashMap<NoteId, Flight>,
    /// Passes that came back unfinished, and when to try each again at the earliest.
    resting: HashMap<PassId, Timestamp>,
    late: HashSet<PassId>,
    driven: Vec<PassId>,
    mistakes: Vec<String>,
    /// How many `Status.md` names.
    pub problems: usize,
    pub paused: bool,
    progress_due: Option<Timestamp>,
}

struct Flight {
    task: tokio::task::Id,
    pass: PassId,
    notes: HashSet<NoteId>,
    backlog: bool,
    version: Option<Hash>,
    stop: CancellationToken,
    haste: CancellationToken,
    revoked: CancellationToken,
}

/// One pass of what `watch` does, to completion.
pub async fn run_due(runner: &Arc<Runner>) -> Result<Summary, ServiceError> {
    // What a source hands over, the runner that has the vault would never get.
    if !sources::labels(&runner.config).is_empty() && custody::require_custody(runner).is_ok() {
        let collect = sources::collect(&runner.config, &runner.mailbox);
        runner.stop.run_until_cancelled(collect).await;
    }
    let mut dispatcher = Dispatcher::new(runner, true, true);
    let finished = dispatcher.finish().await;
    alerts::sign_off(runner, finished.is_ok()).await;
    let next = finished.map_err(|error| stoppage::announced(&runner.locations, error))?;
    let summary = Summary::of(runner, &dispatcher.driven, None)?;
    Ok(Summary {
        mistakes: dispatcher.mistakes,
        paused: dispatcher.paused,
        next,
        ..summary
    })
}

impl Dispatcher {
    pub(super) fn new(runner: &Arc<Runner>, once: bool, impatient: bool) -> Self {
        Self {
            runner: runner.clone(),
            mandate: Mandate {
                schedule: true,
                ..Mandate::default()
            },
            once,
            impatient,
            drives: JoinSet::new(),
            flights: HashMap::new(),
            resting: HashMap::new(),
            late: HashSet::new(),
            driven: Vec::new(),
            mistakes: Vec::new(),
            problems: 0,
            paused: false,
            progress_due: None,
        }
    }

    /// Spares the next round a walk, if it can.
    pub(super) fn begin_with(&mut self, touched: ChangeHint) {
        self.mandate.touched = touched;
    }

    /// The owner may have answered, so passes that wait for them are worth another try.
    pub(super) fn stir(&mut self, touched: ChangeHint) {
        self.mandate.touched.add(touched);
        self.resting.retain(|_, until| *until < Timestamp::MAX);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.drives.is_empty()
    }

    /// Takes a round and starts the passes that can go on. Returns when there will be more to do
    /// even if no file changes. After an error, all that was in flight has parked.
    pub(super) async fn step(&mut self) -> Result<Option<Timestamp>, ServiceError> {
        loop {
            match self.try_step().await {
                Err(error) => self.recover(error).await?,
                stepped => return stepped,
            }
        }
    }

    async fn recover(&mut self, error: ServiceError) -> Result<(), ServiceError> {
        self.park_all().await;
        unreadable::recover(&self.runner, error).await
    }

    async fn finish(&mut self) -> Result<Option<Timestamp>, ServiceError> {
        let mut next = self.step().await?;
        while !self.is_idle() {
            let pause = time_until(self.progress_due, self.runner.vault.now(), Duration::MAX);
            if let Ok(Some(landing)) = tokio::time::timeout(pause, self.landing()).await {
                self.land(landing).await?;
            }
            next = self.step().await?;
        }
        Ok(next)
    }

    async fn try_step(&mut self) -> Result<Option<Timestamp>, ServiceError> {
        loop {
            arrivals::clip_links(&self.runner).await?;
            self.mandate.catching_up = self
                .flights
                .values()
                .any(|flight| self.late.contains(&flight.pass));
            self.mandate.in_flight = self.flights.keys().copied().collect();
            let (runner, mandate) = (self.runner.clone(), self.mandate.clone());
            self.mandate.touched = ChangeHint::Anything;
            let mut agenda =
                tokio::task::spawn_blocking(move || round::run(&runner, &mandate)).await??;
            let look_again = agenda.look_again;
            let due_alerts = std::mem::take(&mut agenda.alerts);
            self.progress_due = agenda.progress_due;
            let wake = self.follow(agenda);
            let wake = earliest(wake, self.progress_due.filter(|_| !self.is_idle()));
            if !look_again {
                // A batch whose pass was abandoned must still be paid for and closed.
                if self.is_idle()
                    && let Err(error) = self.runner.gateway.advance_batches().await
                {
                    tracing::warn!(%error, "batches could not be fetched");
                    if unreadable::recover(&self.runner, error.into())
                        .await
                        .is_ok()
                    {
                        continue;
                    }
                }
                if self.is_idle() && self.runner.gateway.check_retirements().await? {
                    continue;
                }
                return Ok(earliest(
                    wake,
                    alerts::send(&self.runner, &due_alerts).await?,
                ));
            }
        }
    }

    /// Waits until a pass stops. `None` if none is in flight. Safe to cancel.
    pub(super) async fn landing(&mut self) -> Option<Landing> {
        self.drives.join_next_with_id().await
    }

    /// Books the pass that stopped, and any that have stopped with it.
    pub(super) async fn land(&mut self, first: Landing) -> Result<(), ServiceError> {
        let mut landing = Some(first);
        while let Some(landed) = landing {
            if let Err(error) = self.book(landed) {
                return self.recover(error.into()).await;
            }
            landing = self.drives.try_join_next_with_id();
        }
        Ok(())
    }

    pub(super) async fn park_all(&mut self) {
        self.flights
            .drain()
            .for_each(|(_, flight)| flight.stop.cancel());
        while self.drives.join_next().await.is_some() {}
    }

    fn book(&mut self, landed: Landing) -> Result<(), RunError> {
        let (task, pass) = landed?;
        let flight = self
            .flights
            .extract_if(|_, flight| flight.task == task)
            .next();
        let pass = pass?;
        let interrupted = flight.is_some_and(|(_, flight)| flight.stop.is_cancelled());
        if pass.finished.is_none() && !interrupted {
            let for_owner = pass.parked().is_some_and(|parked| parked.until.is_none());
            let again = if self.once || for_owner {
                Timestamp::MAX
            } else {
                later(self.runner.vault.now(), Duration::from_secs(1))
            };
            self.resting.insert(pass.id, again);
        }
        Ok(())
    }

    fn follow(&mut self, mut agenda: Agenda) -> Option<Timestamp> {
        (self.paused, self.problems) = (agenda.paused, agenda.problems);
        self.mistakes = std::mem::take(&mut agenda.mistakes);
        for (job, pass, cause) in &agenda.started {
            if let Cause::Slot { late, .. } = cause {
                self.late.extend(late.then(|| pass.clone()));
                self.mandate.had_slot.extend(self.once.then_some(*job));
            }
        }
        // The runs that are left go on under the job's new permissions, or not at all.
        for (job, flight) in &self.flights {
            if agenda.paused || agenda.versions.get(job) != flight.version.as_ref() {
                flight.revoked.cancel();
                flight.stop.cancel();
            }
            if self.runner.catalog.snapshot().by_id(*job).is_none() {
                flight.haste.cancel();
            }
        }
        let mut wake = agenda.wake;
        if agenda.paused || self.runner.stop.is_cancelled() {
            return wake;
        }
        let mut open = std::mem::take(&mut agenda.open);
        open.sort_by_key(|open| (open.pass.options.backlog, open.job.schedule.is_none()));
        let now = self.runner.vault.now();
        let (elsewhere, open): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|open| open.is_elsewhere);
        wake = earliest(wake, elsewhere.first().map(|_| later(now, RECHECK)));
        for open in open {
            let at = self.resumes_at(&open.pass);
            if at > now {
                wake = earliest(wake, Some(at).filter(|at| *at < Timestamp::MAX));
            } else if !self.flights.contains_key(&open.job.id)
                && elsewhere
                    .iter()
                    .all(|other| other.notes.is_disjoint(&open.notes))
                && self.clears_way(&open.pass, &open.notes)
            {
                self.launch(open, &agenda);
            }
        }
        wake
    }

    fn resumes_at(&self, pass: &PassRecord) -> Timestamp {
        let rested = self.resting.get(&pass.id).copied();
        let parked = pass
            .parked()
            .filter(|_| !self.impatient || rested.is_some());
        parked
            .and_then(|parked| parked.until)
            .max(rested)
            .unwrap_or(Timestamp::MIN)
    }

    /// Passes that share a note take turns, so that each sees what the last one did. A backlog is
    /// asked to step aside.
    fn clears_way(&self, pass: &PassRecord, notes: &HashSet<NoteId>) -> bool {
        let mut clear = true;
        for flight in self
            .flights
            .values()
            .filter(|flight| !flight.notes.is_disjoint(notes))
        {
            clear = false;
            if flight.backlog && !pass.options.backlog {
                flight.stop.cancel();
            }
        }
        clear
    }

    fn launch(
        &mut self,
        OpenPass {
            job, pass, notes, ..
        }: OpenPass,
        agenda: &Agenda,
    ) {
        let mut drive = Drive::new(&self.runner, &job, &pass.id);
        if pass.options.backlog && agenda.has_scheduled_jobs {
            drive.leave = self
                .runner
                .gateway
                .budget()
                .day
                .scaled(KEPT_FOR_SCHEDULES, 100);
        }
        if self.once && !self.driven.contains(&pass.id) {
            self.driven.push(pass.id.clone());
        }
        let flight = Flight {
            stop: drive.stop.clone(),
            haste: drive.haste.clone(),
            revoked: drive.revoked.clone(),
            task: self.drives.spawn(drive.run()).id(),
            pass: pass.id,
            notes,
            backlog: pass.options.backlog,
            version: agenda.versions.get(&job.id).copied(),
        };
        self.flights.insert(job.id, flight);
    }
}

pub(super) type Landing =
    Result<(tokio::task::Id, Result<PassRecord, RunError>), tokio::task::JoinError>;

impl Summary {
    pub(super) fn of(
        runner: &Runner,
        passes: &[PassId],
        job: Option<NoteId>,
    ) -> Result<Self, RunError> {
        let mut questions = runner.proposals.pending()?;
        questions.retain(|question| {
            question.pass.is_none() && job.is_none_or(|job| question.job_id == Some(job))
        });
        let passes = passes
            .iter()
            .map(|pass| runner.passes.get(pass))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            passes,
            questions,
            ..Self::default()
        })
    }
}
