//! Which day a request is booked to. A clock that jumps must not reset a cap.

use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension};

use super::ledger::Day;
use crate::store::Millis;

/// A clock that stays behind the ledger for this long is believed: it was ahead before.
const BELIEVE_AFTER: SignedDuration = SignedDuration::from_hours(24);
/// Ordinary corrections of a clock are smaller than this.
const DRIFT: Duration = Duration::from_secs(5 * 60);

pub(super) struct Calendar {
    pub zone: TimeZone,
    /// The day last booked by this process, and how long it then had left to run.
    running: Mutex<Option<(Date, Duration, Stopwatch)>>,
}

/// The day that the caps count, which is the clock's unless the clock has jumped.
#[derive(Clone, Copy, PartialEq)]
struct Booking {
    day: Date,
    clock_behind_since: Option<Timestamp>,
}

impl Calendar {
    pub fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            running: Mutex::default(),
        }
    }

    pub fn today(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<Date> {
        Ok(self.advance(stored(db)?, now).day)
    }

    /// As `today`, and remembers the answer.
    pub fn book(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<Date> {
        let before = stored(db)?;
        let booking = self.advance(before, now);
        if before != Some(booking) {
            db.execute(
                "REPLACE INTO budget_day VALUES (1, ?, ?)",
                (Day(booking.day), booking.clock_behind_since.map(Millis)),
            )?;
        }
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        if running.as_ref().is_none_or(|(day, ..)| *day != booking.day) {
            let left = now
                .duration_until(next_midnight(now, &self.zone))
                .unsigned_abs();
            *running = Stopwatch::start().map(|watch| (booking.day, left, watch));
        }
        Ok(booking.day)
    }

    fn advance(&self, last: Option<Booking>, now: Timestamp) -> Booking {
        let by_clock = Booking {
            day: self.zone.to_datetime(now).date(),
            clock_behind_since: None,
        };
        match last {
            Some(last) if by_clock.day < last.day => {
                let since = last.clock_behind_since.unwrap_or(now).min(now);
                match since.duration_until(now) < BELIEVE_AFTER {
                    true => Booking {
                        day: last.day,
                        clock_behind_since: Some(since),
                    },
                    false => by_clock,
                }
            }
            Some(last) if self.is_still(last.day) => Booking {
                day: last.day,
                ..by_clock
            },
            _ => by_clock,
        }
    }

    /// Whether too little time has really passed for `day` to be over.
    fn is_still(&self, day: Date) -> bool {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running
            .as_ref()
            .is_some_and(|(booked, left, watch)| *booked == day && watch.elapsed() + DRIFT < *left)
    }
}

fn stored(db: &Connection) -> rusqlite::Result<Option<Booking>> {
    db.prepare_cached("SELECT day, clock_behind_since FROM budget_day")?
        .query_row([], |row| {
            Ok(Booking {
                day: row.get::<_, Day>(0)?.0,
                clock_behind_since: row.get::<_, Option<Millis>>(1)?.map(|since| since.0),
            })
        })
        .optional()
}

/// Measures time whatever the clock says. `Instant` alone would miss the time spent suspended.
struct Stopwatch {
    started: Instant,
    uptime: Duration,
}

impl Stopwatch {
    fn start() -> Option<Self> {
        Some(Self {
            started: Instant::now(),
            uptime: uptime()?,
        })
    }

    fn elapsed(&self) -> Duration {
        self.started
            .elapsed()
            .max(uptime().unwrap_or_default().saturating_sub(self.uptime))
    }
}

fn uptime() -> Option<Duration> {
    let text = fs::read_to_string("/proc/uptime").ok()?;
    Duration::try_from_secs_f64(text.split(' ').next()?.parse().ok()?).ok()
}

fn start_of(day: Date, zone: &TimeZone) -> Timestamp {
    zone.to_timestamp(day.at(0, 0, 0, 0))
        .unwrap_or(Timestamp::MAX)
}

fn end_of(day: Date, zone: &TimeZone) -> Timestamp {
    day.tomorrow()
        .map_or(Timestamp::MAX, |next| start_of(next, zone))
}

pub(super) fn last_midnight(now: Timestamp, zone: &TimeZone) -> Timestamp {
    start_of(zone.to_datetime(now).date(), zone)
}

pub(super) fn next_midnight(now: Timestamp, zone: &TimeZone) -> Timestamp {
    end_of(zone.to_datetime(now).date(), zone)
}

pub(super) fn next_month(now: Timestamp, zone: &TimeZone) -> Timestamp {
    end_of(zone.to_datetime(now).date().last_of_month(), zone)
}

pub(super) fn after(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// An instant as the owner's wall clock shows it.
pub(super) fn spoken(instant: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(instant)
        .strftime("%Y-%m-%d %H:%M")
        .to_string()
}
