//! Whether a note that is not in the vault is gone, or only away while sync or an editor replaces it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Attendance, RunError, Runner};
use crate::catalog::NoteId;
use crate::jobs::Jobs;
use crate::passes::PassRecord;
use crate::policy::Policy;
use crate::vault::settles_at;

/// An absence counts after this many times `settle`.
const SETTLES_ABSENT: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Here,
    /// It counts as gone from then on.
    Away(Timestamp),
    Gone,
}

/// What a pass's changes are judged by today.
#[derive(Clone)]
pub(super) enum Permit {
    Policy(Arc<Policy>),
    /// Its job has an error, or is away until then, so nothing is decided.
    Unknown(Option<Timestamp>),
    JobGone,
}

impl Presence {
    pub(super) fn of(runner: &Runner, note: NoteId) -> Result<Self, RunError> {
        if runner.catalog.snapshot().by_id(note).is_some() {
            return Ok(Self::Here);
        }
        let since = runner.catalog.missing_since(note)?;
        Ok(since.map_or(Self::Gone, |since| Self::absent_since(runner, since)))
    }

    /// Somebody at a terminal knows whether a file is gone.
    pub(super) fn absent_since(runner: &Runner, since: Timestamp) -> Self {
        let wait = match runner.attendance {
            Attendance::Attended => Duration::ZERO,
            Attendance::Unattended => runner.config.settle.saturating_mul(SETTLES_ABSENT),
        };
        settles_at(since, wait, runner.vault.now()).map_or(Self::Gone, Self::Away)
    }

    pub(super) fn away_until(self) -> Option<Timestamp> {
        match self {
            Self::Away(until) => Some(until),
            Self::Here | Self::Gone => None,
        }
    }
}

impl Permit {
    pub(super) fn of(runner: &Runner, pass: &PassRecord, jobs: &Jobs) -> Result<Self, RunError> {
        let Some(id) = pass.job_id else {
            return Ok(Self::Policy(runner.policy_at(pass.level)));
        };
        if let Some(job) = jobs.by_id(id) {
            return Ok(Self::Policy(runner.policy_in(job, pass)));
        }
        if jobs.broken.iter().any(|job| job.id == id) {
            return Ok(Self::Unknown(None));
        }
        let away = Presence::of(runner, id)?.away_until();
        Ok(away.map_or(Self::JobGone, |until| Self::Unknown(Some(until))))
    }
}
