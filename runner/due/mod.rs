//! What a job should do now: a pure function of the job, the clock, its notes and its past.
//!
//! [`tables`] holds what it is asked from. Events and timers only decide how soon this is asked, so losing one loses nothing.

mod candidate;
mod state;
pub(crate) mod tables;

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub use candidate::{Candidate, Need, Tally};
pub(crate) use candidate::{MAX_RUNS_PER_DAY, Mark};
pub use state::JobState;

use crate::jobs::{CatchUp, Job, ModelChoice, SourceKind, Trigger};
use crate::passes::PassId;
use crate::vault::{earliest, later};

pub(crate) const MAX_ATTEMPTS: u32 = 3;

const MAX_COUNTED_SLOTS: usize = 10_000;

/// A slot is on time for this long beyond `settle`.
const GRACE: Duration = Duration::from_secs(120);

/// Everything from which a job's next step is decided.
pub struct Facts<'a> {
    pub job: &'a Job,
    pub state: &'a JobState,
    pub notes: &'a [Candidate<'a>],
    /// A pass of the job that this one comes after, which it has yet to follow.
    pub upstream: Option<&'a PassId>,
    /// When its last pass, which had no notes, failed.
    pub failed_at: Option<Timestamp>,
    /// Whether a backlog question waits for the owner.
    pub asking: bool,
    pub settle: Duration,
    pub backlog: usize,
    pub zone: &'a TimeZone,
    pub now: Timestamp,
}

/// Why a job starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// `run JOB`.
    Command,
    /// `run-now`.
    Tick,
    Slot {
        at: Timestamp,
        late: bool,
    },
    After(PassId),
    /// Notes have settled.
    Notes,
    Retry,
    /// The owner has answered a backlog question.
    Backlog,
}

/// The scheduler's decision for one job.
#[derive(Debug)]
pub enum Step<'a> {
    /// Nothing is due, and if no file changes, nothing will be before `until`.
    Rest { until: Option<Timestamp> },
    /// `notes` is empty only for a job that has no source.
    Run {
        cause: Cause,
        notes: Vec<&'a Candidate<'a>>,
    },
    /// Too many notes to run unasked.
    Ask {
        cause: Cause,
        notes: Vec<&'a Candidate<'a>>,
    },
    /// The occasion is used up with nothing to run.
    Dismiss(Cause),
}

/// For a job that is enabled, has settled and has no unfinished pass.
pub fn next_step<'a>(facts: &Facts<'a>) -> Step<'a> {
    let occasions = [
        Facts::on_tick,
        Facts::on_backlog,
        Facts::on_upstream,
        Facts::on_slot,
        Facts::on_notes,
        Facts::on_failure,
    ];
    let mut wake = None;
    for occasion in occasions {
        match occasion(facts) {
            Step::Rest { until } => wake = earliest(wake, until),
            step => return step,
        }
    }
    Step::Rest { until: wake }
}

/// A record from the future was made before the clock was set back, so it is long ago.
pub(crate) fn in_the_past(recorded: Timestamp, now: Timestamp) -> Timestamp {
    if recorded > later(now, GRACE) {
        Timestamp::UNIX_EPOCH
    } else {
        recorded
    }
}

/// The wait after the first and after the second failure.
pub(crate) fn back_off(failures: u32) -> Duration {
    Duration::from_secs(if failures <= 1 { 60 } else { 600 })
}

const NEVER: Step<'static> = Step::Rest { until: None };

impl<'a> Facts<'a> {
    /// The owner has asked for a run, so nothing waits to settle or to back off.
    pub(crate) fn on_request(&self, cause: Cause, again: bool) -> Step<'a> {
        if let step @ Step::Run { .. } = self.on_backlog()
            && cause == Cause::Command
        {
            return step;
        }
        let wanted = |note: &&Candidate| {
            note.matches_at(self.now)
                && note.mark.is_none()
                && (again || note.need(self.job) != Need::None)
        };
        self.start(cause, self.notes.iter().filter(wanted).collect())
    }

    /// How many slots of a job with a source have passed for free since the last one that ran.
    pub(crate) fn slots_skipped_before(&self, cause: &Cause) -> u64 {
        let (Cause::Slot { at, late: false }, Some(schedule), Some(_)) =
            (cause, &self.job.schedule, &self.job.source)
        else {
            return 0;
        };
        let slots = schedule
            .slots_after(self.state.cursor, self.zone)
            .take(MAX_COUNTED_SLOTS);
        slots.take_while(|slot| slot < at).count() as u64
    }

    /// Whether its latest slot had work, and `catch-up` let it lapse.
    pub(crate) fn has_dropped_slot(&self) -> bool {
        let dropped = self.unrun_slot().filter(|slot| self.has_lapsed(*slot));
        dropped.is_some_and(|slot| {
            self.job.source.is_none()
                || self
                    .due_at(if self.is_last(slot) { self.now } else { slot })
                    .next()
                    .is_some()
        })
    }

    /// Whether its next slot is used up, because the clock was once ahead.
    pub(crate) fn has_run_ahead(&self) -> bool {
        let next = (self.job.schedule.as_ref())
            .and_then(|schedule| schedule.next_after(self.now, self.zone));
        next.is_some_and(|slot| self.state.has_run(slot))
    }

    fn on_tick(&self) -> Step<'a> {
        if self.job.run_now && !self.state.has_served_tick(self.job) {
            self.on_request(Cause::Tick, false)
        } else {
            NEVER
        }
    }

    fn on_backlog(&self) -> Step<'a> {
        let marked = |mark| {
            self.notes
                .iter()
                .filter(|note| note.mark == Some(mark))
                .collect()
        };
        let (released, asked): (Vec<_>, Vec<_>) = (marked(Mark::Released), marked(Mark::Asked));
        if !released.is_empty() {
            Step::Run {
                cause: Cause::Backlog,
                notes: self.within_limit(released),
            }
        } else if !asked.is_empty() && !self.asking {
            Step::Ask {
                cause: Cause::Backlog,
                notes: asked,
            }
        } else {
            NEVER
        }
    }

    fn on_upstream(&self) -> Step<'a> {
        let Some(pass) = self.upstream else {
            return NEVER;
        };
        // The notes that the other job has just written are the ones that this one is for.
        self.start_once_settled(Cause::After(pass.clone()))
    }

    /// A slot is for the notes that were due when it fell. One that had none is never written
    /// down, and yet a note that arrives later cannot make it look missed.
    fn on_slot(&self) -> Step<'a> {
        if self.job.trigger == Trigger::Any {
            return self.on_any_change();
        }
        let Some(slot) = self.unrun_slot().filter(|slot| !self.has_lapsed(*slot)) else {
            return self.rest_until_slot();
        };
        let late = later(slot, self.settle + GRACE) < self.now;
        let cause = Cause::Slot { at: slot, late };
        if self.job.source.is_none() {
            return self.start(cause, Vec::new());
        }
        if self.is_last(slot) {
            // No later slot would take a note that is first seen now.
            return self.start_once_settled(cause);
        }
        let settling: Vec<_> = self
            .due_at(slot)
            .map(|note| note.settles(self.settle))
            .collect();
        let Some((first, last)) = settling.iter().min().zip(settling.iter().max()) else {
            return self.rest_until_slot();
        };
        // It waits for a note that was being typed as it fell, but not for as long as that goes on.
        // A late one has no time to keep, and sync brings edits just as the runner comes back.
        let patience = if late {
            *last
        } else {
            later(slot, self.settle)
        };
        match patience.clamp(*first, *last) {
            until if until > self.now => Step::Rest { until: Some(until) },
            _ => self.start(cause, self.ready().collect()),
        }
    }

    /// One run over all the notes, even none, once they have been as they are for `settle`. Sync may
    /// deliver a rename as a deletion first.
    fn on_any_change(&self) -> Step<'a> {
        let turns = self
            .notes
            .iter()
            .flat_map(|note| [note.matching.start, note.matching.end]);
        let next_turn = turns
            .filter(|at| self.now < *at && *at < Timestamp::MAX)
            .min();
        let Some(since) = self.state.notes_changed() else {
            return Step::Rest { until: next_turn };
        };
        let notes: Vec<_> = self
            .notes
            .iter()
            .filter(|note| note.matches_at(self.now))
            .collect();
        let slot = self.unrun_slot().filter(|slot| !self.has_lapsed(*slot));
        let until = match (&self.job.schedule, slot) {
            (Some(_), Some(at)) => {
                let late = later(at, self.settle + GRACE) < self.now;
                return Step::Run {
                    cause: Cause::Slot { at, late },
                    notes,
                };
            }
            (Some(schedule), None) => {
                schedule.next_after(self.now.max(self.state.cursor), self.zone)
            }
            (None, _) if !self.job.runs_at_once() => None,
            (None, _) => {
                let is_paid = self.job.model != ModelChoice::None;
                let limits = notes
                    .iter()
                    .filter(|_| is_paid)
                    .map(|note| note.tally.allows_from());
                match limits.fold(later(since, self.settle), Timestamp::max) {
                    ready if ready <= self.now => {
                        return Step::Run {
                            cause: Cause::Notes,
                            notes,
                        };
                    }
                    ready => Some(ready),
                }
            }
        };
        Step::Rest {
            until: earliest(until, next_turn),
        }
    }

    /// Takes all the notes that are due, once they have all settled.
    fn start_once_settled(&self, cause: Cause) -> Step<'a> {
        let due = self.due().filter(|(note, _)| note.matches_at(self.now));
        match due.map(|(note, _)| note.settles(self.settle)).max() {
            Some(until) if until > self.now => Step::Rest { until: Some(until) },
            _ => self.start(cause, self.ready().collect()),
        }
    }

    fn is_last(&self, slot: Timestamp) -> bool {
        (self.job.schedule.as_ref()).is_some_and(|schedule| {
            schedule.is_one_off() && schedule.next_after(slot, self.zone).is_none()
        })
    }

    /// The latest slot, if it has not run.
    fn unrun_slot(&self) -> Option<Timestamp> {
        let schedule = self.job.schedule.as_ref()?;
        let slot = schedule.latest_between(self.state.cursor, self.now, self.zone)?;
        (!self.state.has_run(slot)).then_some(slot)
    }

    fn has_lapsed(&self, slot: Timestamp) -> bool {
        let grace = self.settle + GRACE;
        match self.job.catch_up {
            CatchUp::Always => false,
            CatchUp::Never => later(slot, grace) < self.now,
            CatchUp::Within(window) => later(slot, window.max(grace)) < self.now,
        }
    }

    fn due_at(&self, slot: Timestamp) -> impl Iterator<Item = &'a Candidate<'a>> {
        let were_due = self
            .due()
            .filter(move |(note, since)| *since <= slot && note.matches_at(self.now));
        were_due.map(|(note, _)| note)
    }

    fn rest_until_slot(&self) -> Step<'a> {
        let Some(schedule) = &self.job.schedule else {
            return NEVER;
        };
        let floor = self.now.max(self.state.cursor);
        let slot_from = |since: Timestamp| {
            let just_before = since
                .checked_sub(SignedDuration::from_nanos(1))
                .unwrap_or(since);
            let mut slots = schedule.slots_after(floor.max(just_before), self.zone);
            slots.find(|slot| !self.state.has_run(*slot))
        };
        let next = slot_from(floor);
        if self.job.source.is_none() || next.is_some_and(|slot| self.is_last(slot)) {
            return Step::Rest { until: next };
        }
        let with_work = self.due().filter_map(|(note, since)| {
            let slot = next
                .filter(|next| since <= *next)
                .or_else(|| slot_from(since))?;
            (slot < note.matching.end).then_some(slot)
        });
        Step::Rest {
            until: with_work.min(),
        }
    }

    fn on_notes(&self) -> Step<'a> {
        if !self.job.runs_at_once() || self.job.trigger == Trigger::Any {
            return NEVER;
        }
        let waiting: Vec<_> = self
            .due()
            .filter(|(note, _)| note.matching.end > self.now)
            .collect();
        let ready_at = |(note, since): &(&Candidate, Timestamp)| {
            note.settles(self.settle)
                .max(*since)
                .max(note.tally.allows_from())
        };
        let ready = waiting.iter().filter(|due| ready_at(due) <= self.now);
        let ready: Vec<_> = ready.map(|(note, _)| *note).collect();
        if ready.is_empty() {
            return Step::Rest {
                until: waiting.iter().map(ready_at).min(),
            };
        }
        // A sync that brings many notes settles them one by one, and must count as one backlog.
        let present = waiting.iter().filter(|(_, since)| *since <= self.now);
        let present: Vec<_> = present.map(|(note, _)| *note).collect();
        self.start(
            Cause::Notes,
            if self.is_backlog(&present) {
                present
            } else {
                ready
            },
        )
    }

    fn on_failure(&self) -> Step<'a> {
        let retries = self
            .notes
            .iter()
            .filter_map(|note| match note.need(self.job) {
                Need::Retry(at) if note.matches_at(self.now) => {
                    Some((Some(note), at.max(note.settles(self.settle))))
                }
                _ => None,
            });
        let attempts = self.state.attempts;
        let whole_pass = self
            .failed_at
            .filter(|_| (1..MAX_ATTEMPTS).contains(&attempts));
        let whole_pass =
            whole_pass.map(|at| (None, later(in_the_past(at, self.now), back_off(attempts))));
        let automatic =
            self.job.schedule.is_some() || self.job.after.is_some() || self.job.runs_at_once();
        let retries: Vec<_> = retries.chain(whole_pass).filter(|_| automatic).collect();
        match retries.iter().map(|(_, at)| *at).min() {
            Some(first) if first <= self.now => {
                let ready = retries.iter().filter(|(_, at)| *at <= self.now);
                Step::Run {
                    cause: Cause::Retry,
                    notes: self.within_limit(ready.filter_map(|(note, _)| *note).collect()),
                }
            }
            until => Step::Rest { until },
        }
    }

    /// The notes that need a first run, each with the moment since which it does.
    fn due(&self) -> impl Iterator<Item = (&'a Candidate<'a>, Timestamp)> {
        self.notes
            .iter()
            .filter_map(|note| match note.need(self.job) {
                Need::Run(since) => Some((note, since.max(note.matching.start))),
                _ => None,
            })
    }

    /// A gather run also takes the notes that failed before: it has not yet seen them.
    fn ready(&self) -> impl Iterator<Item = &'a Candidate<'a>> {
        self.notes.iter().filter(|note| {
            let wanted = match note.need(self.job) {
                Need::Run(_) => true,
                Need::Retry(_) | Need::GivenUp => self.gathers(),
                Need::None => false,
            };
            let whole_set = self.gathers() && self.job.trigger.takes_all();
            let settled = whole_set || note.settles(self.settle) <= self.now;
            wanted && settled && note.matches_at(self.now)
        })
    }

    fn start(&self, cause: Cause, notes: Vec<&'a Candidate<'a>>) -> Step<'a> {
        // Where the next pass follows at once, a limit does not make the work any less.
        let notes = match self.job.runs_at_once() {
            true => notes,
            false => self.within_limit(notes),
        };
        let backlog = self.is_backlog(&notes);
        if backlog && self.asking && cause == Cause::Notes {
            NEVER
        } else if (backlog && self.asking) || (notes.is_empty() && self.job.source.is_some()) {
            Step::Dismiss(cause)
        } else if backlog {
            Step::Ask { cause, notes }
        } else {
            let notes = self.within_limit(notes);
            Step::Run { cause, notes }
        }
    }

    /// Those that have gone longest without a run come first, so that each gets its turn.
    fn within_limit(&self, mut notes: Vec<&'a Candidate<'a>>) -> Vec<&'a Candidate<'a>> {
        if let Some(limit) = self.job.limit.filter(|limit| *limit < notes.len()) {
            notes.sort_by_key(|note| note.history.as_ref().map(|history| history.at));
            notes.truncate(limit);
        }
        notes
    }

    /// A job that takes every match each time is asked again only when its matches have doubled.
    fn is_backlog(&self, notes: &[&Candidate]) -> bool {
        let agreed = if self.job.trigger == Trigger::Always {
            2 * self.state.agreed
        } else {
            0
        };
        !self.gathers() && notes.len() > self.backlog.max(agreed)
    }

    fn gathers(&self) -> bool {
        self.job
            .source
            .as_ref()
            .is_some_and(|source| source.kind == SourceKind::Gather)
    }
}
