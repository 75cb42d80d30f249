//! What the scheduler remembers about a job. It changes only when the job does, or starts.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Candidate, Cause};
use crate::catalog::NoteId;
use crate::jobs::{Job, Schedule, Trigger};
use crate::passes::PassId;
use crate::vault::{Hash, later};

/// A clock that goes back by less than this is waited for. Further than that, the later time was
/// the wrong one, and waiting for it could stop the job for years.
const LONGEST_CLOCK_WAIT: Duration = Duration::from_secs(2 * 24 * 60 * 60);

const REMEMBERED_SLOTS: usize = 400;

/// Which of a job's slots and ticks have been served, so that none runs twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// No slot up to here runs.
    pub(crate) cursor: Timestamp,
    /// The latest slots that ran, in seconds, for when the cursor has to be set back.
    slots: BTreeSet<i64>,
    /// The keys that the cursor was set for.
    timing: Option<Hash>,
    /// The note's hash when `run-now` was served, until it is seen unticked.
    served_tick: Option<Hash>,
    /// The same for an errand's tick.
    pub(crate) served_errand: Option<Hash>,
    /// The note's hash after we unticked it. That edit need not settle.
    unticked: Option<Hash>,
    /// The last `run-now` found no note to run on, and nothing has run since.
    pub(crate) ticked_in_vain: bool,
    /// It chooses its notes otherwise now, and its unfinished passes have yet to be told.
    pub(crate) reselects: bool,
    /// Its one slot found no note to run on.
    pub(crate) slot_in_vain: bool,
    /// The passes of the job that this one comes after which it has followed, or need not.
    pub(crate) followed: Vec<PassId>,
    /// The last pass that the scheduler started.
    pub(crate) pass: Option<PassId>,
    /// The last pass without notes that failed, and that a new occasion has overtaken.
    pub(crate) overtaken: Option<PassId>,
    /// How often the last occasion has been tried. Zero if it is not to be tried again.
    pub(crate) attempts: u32,
    /// The size of the last backlog that the owner released whole.
    pub(crate) agreed: usize,
    /// For `trigger: any`: its notes as they were last seen, and since when they are so.
    #[serde(skip_serializing_if = "Option::is_none")]
    notes_seen: Option<(Hash, Timestamp)>,
    /// And as they were at its last run.
    #[serde(skip_serializing_if = "Option::is_none")]
    notes_served: Option<Hash>,
}

impl JobState {
    /// Takes in edits to the job and jumps of the clock. True if the job starts afresh: it is new,
    /// was switched on, or has another schedule, and so owes nothing to the past.
    pub fn observe(
        &mut self,
        job: &Job,
        zone: &TimeZone,
        leader: Option<NoteId>,
        job_changed: Timestamp,
        now: Timestamp,
    ) -> bool {
        if !job.run_now {
            self.served_tick = None;
        }
        if job.errand.is_none() {
            self.served_errand = None;
        }
        if self.cursor > later(now, LONGEST_CLOCK_WAIT) {
            // Back to the last moment that can be believed, so that a slot since then is still owed.
            let last_run = self.slots.range(..=now.as_second()).next_back();
            let last_run = last_run.and_then(|second| Timestamp::from_second(*second).ok());
            self.cursor = last_run
                .max(Some(job_changed).filter(|at| *at <= now))
                .unwrap_or(now);
        }
        let zone = job.schedule.as_ref().and(zone.iana_name());
        let schedule = job.schedule.as_ref().map(Schedule::to_string);
        let timing = serde_json::json!([job.enabled, schedule, zone, leader]);
        let timing = Some(Hash::of(timing.to_string()));
        let afresh = self.timing != timing;
        if afresh {
            // A one-off that was written in time is owed even if we first see it afterwards.
            let one_off = job.schedule.as_ref().is_some_and(Schedule::is_one_off);
            self.cursor = self
                .cursor
                .max(if one_off { job_changed.min(now) } else { now });
            self.timing = timing;
            (self.attempts, self.slot_in_vain) = (0, false);
        }
        afresh
    }

    /// Takes in which notes and bases a job with `trigger: any` has, and what they hold.
    pub(crate) fn observe_notes(
        &mut self,
        job: &Job,
        notes: &[Candidate],
        bases: &[Hash],
        now: Timestamp,
    ) {
        let present = notes.iter().filter(|note| note.matches_at(now));
        let versions =
            present.map(|note| format!("{} {}\n", note.entry.owner_hash, note.entry.path));
        let versions = versions.chain(bases.iter().map(Hash::to_string));
        let digest = || Hash::of(format!("{}{}", job.dry_run, versions.collect::<String>()));
        let Some(digest) = (job.trigger == Trigger::Any).then(digest) else {
            (self.notes_seen, self.notes_served) = (None, None);
            return;
        };
        let is_news = self
            .notes_seen
            .is_none_or(|(seen, since)| seen != digest || since > now);
        if is_news && (self.notes_seen.is_some() || !notes.is_empty()) {
            self.notes_seen = Some((digest, now));
        }
    }

    /// Since when its notes have been as they are, if that is not as at its last run.
    pub(super) fn notes_changed(&self) -> Option<Timestamp> {
        let (seen, since) = self.notes_seen?;
        (self.notes_served != Some(seen)).then_some(since)
    }

    /// Uses the occasion up.
    pub fn record(&mut self, job: &Job, cause: &Cause) {
        if !matches!(cause, Cause::Command | Cause::Retry) {
            self.notes_served = self.notes_seen.map(|(seen, _)| seen);
        }
        match cause {
            Cause::Slot { at, .. } => {
                self.cursor = *at;
                self.slots.insert(at.as_second());
                if self.slots.len() > REMEMBERED_SLOTS {
                    self.slots.pop_first();
                }
            }
            Cause::After(pass) => self.followed.push(pass.clone()),
            Cause::Tick => self.served_tick = Some(job.hash),
            Cause::Command | Cause::Notes | Cause::Retry | Cause::Backlog => {}
        }
        self.attempts = match cause {
            Cause::Slot { .. } | Cause::After(_) => 1,
            Cause::Retry => self.attempts + 1,
            _ => 0,
        };
    }

    pub(crate) fn cleared_tick(&mut self, content: Hash) {
        (self.served_tick, self.unticked) = (None, Some(content));
    }

    pub(crate) fn is_as_we_left_it(&self, job: &Job) -> bool {
        self.unticked == Some(job.hash) || self.has_served_tick(job)
    }

    /// Whether slots are held back because the clock has been set back.
    pub(crate) fn waits_for_clock(&self, now: Timestamp) -> bool {
        self.cursor > later(now, Duration::from_secs(60))
    }

    pub(super) fn has_run(&self, slot: Timestamp) -> bool {
        self.slots.contains(&slot.as_second())
    }

    /// Holds until the tick is seen cleared, so that a note we cannot write does not run forever.
    pub(crate) fn has_served_tick(&self, job: &Job) -> bool {
        self.served_tick == Some(job.hash)
    }
}
