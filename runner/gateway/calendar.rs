//! Which day a request is booked to. A clock that jumps must not reset a cap.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension};

use super::boot::{self, uptime};
use super::ledger::Day;
use crate::store::Millis;

/// A clock that stays behind the ledger for this long is believed: it was ahead before.
const BELIEVE_AFTER: SignedDuration = SignedDuration::from_hours(24);
/// Ordinary corrections of a clock are smaller than this.
const DRIFT: Duration = Duration::from_secs(5 * 60);

pub(super) struct BudgetCalendar {
    pub zone: TimeZone,
    /// Names this stretch of unbroken running, within which the machine's uptime can be trusted
    /// over its clock. `None` where there is no uptime to read.
    witness: OnceLock<Option<String>>,
}

/// The day that the caps count, which is the clock's unless the clock has jumped.
#[derive(Clone, PartialEq)]
struct Booking {
    day: Date,
    clock_behind_since: Option<Timestamp>,
    witness: Option<String>,
    /// The machine's uptime, in seconds, at which the witness expects the day to end.
    ends: u64,
}

impl BudgetCalendar {
    pub(super) fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            witness: OnceLock::new(),
        }
    }

    pub(super) fn work_for(&self, process: u32) {
        self.witness.get_or_init(|| witness_named(process.into()));
    }

    pub(super) fn today(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<Date> {
        Ok(self.advance(stored(db)?.as_ref(), now).0)
    }

    /// As `today`, and remembers the answer.
    pub(super) fn book(&self, db: &Connection, now: Timestamp) -> rusqlite::Result<Date> {
        let before = stored(db)?;
        let (day, clock_behind_since) = self.advance(before.as_ref(), now);
        let witness = self.witness().clone();
        let ends = match &before {
            Some(before) if before.day == day && before.witness == witness => before.ends,
            _ => {
                uptime().unwrap_or(0)
                    + now
                        .duration_until(next_midnight(now, &self.zone))
                        .unsigned_abs()
                        .as_secs()
            }
        };
        let booking = Booking {
            day,
            clock_behind_since,
            witness,
            ends,
        };
        if before.as_ref() != Some(&booking) {
            let row = (
                Day(day),
                clock_behind_since.map(Millis),
                booking.witness,
                ends,
            );
            db.execute("REPLACE INTO budget_day VALUES (1, ?, ?, ?, ?)", row)?;
        }
        Ok(day)
    }

    /// The day, and since when the clock has been behind it.
    fn advance(&self, last: Option<&Booking>, now: Timestamp) -> (Date, Option<Timestamp>) {
        let by_clock = self.zone.to_datetime(now).date();
        match last {
            Some(last) if by_clock < last.day => {
                let since = last.clock_behind_since.unwrap_or(now).min(now);
                match since.duration_until(now) < BELIEVE_AFTER {
                    true => (last.day, Some(since)),
                    false => (by_clock, None),
                }
            }
            Some(last) if by_clock > last.day && self.is_still(last) => (last.day, None),
            _ => (by_clock, None),
        }
    }

    /// Whether too little time has really passed for the day to be over.
    fn is_still(&self, last: &Booking) -> bool {
        last.witness.is_some()
            && last.witness == *self.witness()
            && uptime().is_some_and(|uptime| uptime + DRIFT.as_secs() < last.ends)
    }

    fn witness(&self) -> &Option<String> {
        self.witness
            .get_or_init(|| witness_named(fastrand::u64(..)))
    }
}

fn stored(db: &Connection) -> rusqlite::Result<Option<Booking>> {
    db.prepare_cached("SELECT day, clock_behind_since, witness, ends FROM budget_day")?
        .query_row([], |row| {
            Ok(Booking {
                day: row.get::<_, Day>(0)?.0,
                clock_behind_since: row.get::<_, Option<Millis>>(1)?.map(|since| since.0),
                witness: row.get(2)?,
                ends: row.get(3)?,
            })
        })
        .optional()
}

fn witness_named(name: u64) -> Option<String> {
    Some(format!("{}/{name}", boot::id()?))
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
