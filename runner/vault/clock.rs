//! The one source of the time, and the one rule for whether a file has lain still.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

/// How far a file's change time may be ahead of the clock and still be by that clock.
const SKEW: Duration = Duration::from_secs(5);

/// Where a [`Clock`] gets the time. Tests supply one that they can move.
pub trait TimeSource: Send + Sync {
    fn now(&self) -> Timestamp;

    /// What this source read when the file system stamped a file with `stamp`.
    fn reading_at(&self, stamp: Timestamp) -> Timestamp {
        stamp
    }
}

impl<F: Fn() -> Timestamp + Send + Sync> TimeSource for F {
    fn now(&self) -> Timestamp {
        self()
    }
}

/// Clones read the same source.
#[derive(Clone)]
pub struct Clock(Arc<dyn TimeSource>);

impl Clock {
    pub(crate) fn system() -> Self {
        Self::new(Timestamp::now)
    }

    pub fn new(source: impl TimeSource + 'static) -> Self {
        Self(Arc::new(source))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.0.now()
    }

    pub(super) fn reading_at(&self, stamp: Timestamp) -> Timestamp {
        self.0.reading_at(stamp)
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.now().fmt(f)
    }
}

pub(crate) fn later(at: Timestamp, by: Duration) -> Timestamp {
    at.checked_add(by).unwrap_or(Timestamp::MAX)
}

pub fn earliest(left: Option<Timestamp>, right: Option<Timestamp>) -> Option<Timestamp> {
    left.into_iter().chain(right).min()
}

/// When a file that last `changed` then will have lain still for `wait`, if it has not by `now`.
/// A change far ahead is by another machine's clock, and waiting for it might never end.
pub(crate) fn settles_at(changed: Timestamp, wait: Duration, now: Timestamp) -> Option<Timestamp> {
    let is_by_our_clock = changed <= later(now, wait.max(SKEW));
    Some(later(changed, wait)).filter(|still| !wait.is_zero() && is_by_our_clock && *still > now)
}
