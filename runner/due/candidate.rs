//! Whether one note needs a run of one job.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{MAX_ATTEMPTS, back_off};
use crate::catalog::Entry;
use crate::jobs::{Job, SourceKind, Trigger};
use crate::passes::{NoteHistory, Standing};
use crate::vault::{Hash, later, settles_at};

/// Bounds a loop with a plugin that answers each of our edits with one of its own.
pub(crate) const MAX_RUNS_PER_DAY: u32 = 20;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A note that matches a job now, or will as it ages.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub entry: &'a Entry,
    /// When the scheduler first saw it as it is now.
    pub seen: Timestamp,
    /// The change that made it due, if the scheduler has seen it due ever since.
    pub due_since: Option<Timestamp>,
    /// The current or next stretch of time in which it matches.
    pub matching: Range<Timestamp>,
    pub history: Option<NoteHistory>,
    pub preview: Option<NoteHistory>,
    /// The content that was left out of a backlog, or was too old for a first gather.
    pub set_aside: Option<Hash>,
    pub mark: Option<Mark>,
    pub tally: Tally,
    /// When the job's note last changed. That earns a note that was given up on one more attempt.
    pub job_changed: Timestamp,
}

/// A note's place in a backlog question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Asked,
    Released,
}

/// The runs on a note in the 24 hours from `since`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub(crate) since: Timestamp,
    pub(crate) runs: u32,
}

/// Whether a note is due for a job, and from when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    None,
    /// Due since then.
    Run(Timestamp),
    /// Not before then.
    Retry(Timestamp),
    GivenUp,
}

impl Candidate<'_> {
    pub fn need(&self, job: &Job) -> Need {
        if self.mark.is_some() {
            return Need::None;
        }
        if job.trigger == Trigger::Any && (job.dry_run || self.history.is_none()) {
            return Need::Run(Timestamp::MIN);
        }
        let real = self.need_by(job, self.history.as_ref());
        match &self.preview {
            Some(preview) if job.dry_run && real != Need::None => match preview.standing {
                _ if preview.owner_hash != self.entry.owner_hash => Need::Run(self.changed()),
                Standing::Failed => self.retry(preview),
                _ => Need::None,
            },
            _ => real,
        }
    }

    /// Whether only a change to the note or the job can make it due again.
    pub(crate) fn is_finished(&self, job: &Job) -> bool {
        let undecided =
            |history: &NoteHistory| matches!(history.standing, Standing::Open | Standing::Pending);
        self.mark.is_none()
            && self.need(job) == Need::None
            && !self.history.iter().chain(&self.preview).any(undecided)
    }

    pub(crate) fn matches_at(&self, now: Timestamp) -> bool {
        self.matching.contains(&now)
    }

    /// A file server's clock may run ahead of ours, so the wait also ends by our own.
    pub(crate) fn settles(&self, settle: Duration) -> Timestamp {
        let changed = self.entry.stat.changed.time().min(self.seen);
        settles_at(changed, settle, changed).unwrap_or(Timestamp::MIN)
    }

    fn need_by(&self, job: &Job, history: Option<&NoteHistory>) -> Need {
        let content = self.entry.owner_hash;
        let left_out = self
            .set_aside
            .is_some_and(|hash| hash == content || job.trigger == Trigger::New);
        let Some(history) = history else {
            return if left_out {
                Need::None
            } else {
                Need::Run(self.changed())
            };
        };
        let gathers = job
            .source
            .as_ref()
            .is_some_and(|source| source.kind == SourceKind::Gather);
        match (history.standing, job.trigger) {
            (Standing::Open, _) => Need::None,
            _ if self.set_aside == Some(content) => Need::None,
            (standing, _) if standing.fell_short() && history.owner_hash != content => {
                Need::Run(self.changed())
            }
            (Standing::Failed | Standing::DueAgain, _) => match self.retry(history) {
                Need::GivenUp if gathers && job.trigger.takes_all() => Need::Run(history.at),
                need => need,
            },
            (Standing::Unfinished, Trigger::Always | Trigger::Any) => Need::Run(Timestamp::MIN),
            (Standing::Unfinished, _)
                if gathers && !job.runs_at_once() && history.attempts < MAX_ATTEMPTS =>
            {
                Need::Run(history.at)
            }
            (Standing::Unfinished, _) if self.job_changed > history.at => {
                Need::Retry(self.job_changed)
            }
            (Standing::Unfinished, _) => Need::GivenUp,
            (_, Trigger::New) => Need::None,
            _ if history.owner_hash != content => Need::Run(self.changed()),
            (Standing::Pending | Standing::Declined, _) if !gathers => Need::None,
            (_, Trigger::Always | Trigger::Any) => Need::Run(Timestamp::MIN),
            (_, Trigger::Changed) => Need::None,
        }
    }

    fn retry(&self, history: &NoteHistory) -> Need {
        match history.standing {
            _ if history.attempts >= MAX_ATTEMPTS && self.job_changed <= history.at => {
                Need::GivenUp
            }
            Standing::Failed if history.attempts < MAX_ATTEMPTS => {
                Need::Retry(later(history.at, back_off(history.attempts)))
            }
            // A job note that is dated ahead of our clock would otherwise earn attempts without end.
            _ if history.attempts >= MAX_ATTEMPTS => Need::Retry(self.job_changed),
            _ => Need::Retry(history.at),
        }
    }

    /// A change time later than our first sight of the change is not by our clock, and says nothing.
    fn changed(&self) -> Timestamp {
        let changed = self.entry.stat.changed.time();
        if changed > later(self.seen, Duration::from_secs(1)) {
            Timestamp::MIN
        } else {
            // Typing on past a slot does not take the note out of that slot.
            self.due_since.map_or(changed, |since| since.min(changed))
        }
    }
}

impl Tally {
    pub(crate) fn after_run(self, now: Timestamp) -> Self {
        if (self.since..later(self.since, DAY)).contains(&now) {
            Self {
                runs: self.runs + 1,
                ..self
            }
        } else {
            Self {
                since: now,
                runs: 1,
            }
        }
    }

    pub(crate) fn allows_from(self) -> Timestamp {
        if self.runs < MAX_RUNS_PER_DAY {
            Timestamp::MIN
        } else {
            later(self.since, DAY)
        }
    }
}
