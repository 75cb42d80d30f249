//! Times of day on chosen days, which crontabs and phrases both compile to, and daylight saving.

use std::collections::BTreeSet;

use jiff::civil::{Date, DateTime, date};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

pub(super) const MINUTES_PER_DAY: u32 = 24 * 60;

/// The 29th of February on one weekday, the rarest day that can be named, recurs within 40 years.
const HORIZON_MONTHS: usize = 41 * 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Calendar {
    /// Minutes since midnight.
    pub times: BTreeSet<u32>,
    pub days: Days,
    pub months: BTreeSet<u32>,
    /// A wildcard hour fires in both halves of a repeated hour, and not in a skipped one.
    pub follows_real_time: bool,
}

/// Weekdays count from Sunday, which is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Days {
    Both {
        of_month: BTreeSet<u32>,
        of_week: BTreeSet<u32>,
    },
    Either {
        of_month: BTreeSet<u32>,
        of_week: BTreeSet<u32>,
    },
    /// Every so many days, counted from 1970.
    Every(u32),
    /// Every so many weeks, counted from 1970. Weeks start on Monday.
    EveryWeeks {
        weeks: u32,
        of_week: BTreeSet<u32>,
    },
    /// The first to fifth such weekday of the month.
    NthWeekday {
        nth: u32,
        weekday: u32,
    },
    LastWeekday(u32),
    LastOfMonth,
}

impl Days {
    pub(super) fn all() -> Self {
        Self::weekly((0..7).collect())
    }

    pub(super) fn weekly(of_week: BTreeSet<u32>) -> Self {
        let of_month = (1..=31).collect();
        Self::Both { of_month, of_week }
    }

    pub(super) fn monthly(of_month: BTreeSet<u32>) -> Self {
        let of_week = (0..7).collect();
        Self::Both { of_month, of_week }
    }

    fn includes(&self, day: Date) -> bool {
        let number = day.day() as u32;
        let weekday = day.weekday().to_sunday_zero_offset() as u32;
        let since_a_monday = || day.duration_since(date(1969, 12, 29)).as_hours() / 24;
        match self {
            Self::Both { of_month, of_week } => {
                of_month.contains(&number) && of_week.contains(&weekday)
            }
            Self::Either { of_month, of_week } => {
                of_month.contains(&number) || of_week.contains(&weekday)
            }
            Self::Every(days) => since_a_monday() % i64::from(*days) == 0,
            Self::EveryWeeks { weeks, of_week } => {
                of_week.contains(&weekday) && since_a_monday() / 7 % i64::from(*weeks) == 0
            }
            Self::NthWeekday { nth, weekday: on } => weekday == *on && number.div_ceil(7) == *nth,
            Self::LastWeekday(on) => weekday == *on && day.day() + 7 > day.days_in_month(),
            Self::LastOfMonth => day.day() == day.days_in_month(),
        }
    }
}

impl Calendar {
    pub(super) fn ever_fires(&self) -> bool {
        self.next_wall_time(date(2000, 1, 1).at(0, 0, 0, 0))
            .is_some()
    }

    /// Walks from one change of the zone's offset to the next, since between them the wall clock
    /// is plain arithmetic.
    pub(super) fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let mut from = after.checked_add(SignedDuration::from_nanos(1)).ok()?;
        loop {
            let offset = zone.to_offset(from);
            let wall = self.next_wall_time(offset.to_datetime(from))?;
            let slot = offset.to_timestamp(wall).ok()?;
            match zone.following(from).next() {
                Some(change) if change.timestamp() <= slot => {
                    let skipped = wall < change.offset().to_datetime(change.timestamp());
                    if skipped && !self.follows_real_time {
                        return Some(change.timestamp());
                    }
                    from = change.timestamp();
                }
                _ => {
                    let second_time = matches!(
                        zone.to_ambiguous_timestamp(wall).offset(),
                        AmbiguousOffset::Fold { after, .. } if after == offset
                    );
                    if self.follows_real_time || !second_time {
                        return Some(slot);
                    }
                    from = slot.checked_add(SignedDuration::from_nanos(1)).ok()?;
                }
            }
        }
    }

    /// The first matching wall-clock time that is not before `from`.
    fn next_wall_time(&self, from: DateTime) -> Option<DateTime> {
        let into_minute = from.second() > 0 || from.subsec_nanosecond() > 0;
        let minute = from.hour() as u32 * 60 + from.minute() as u32 + u32::from(into_minute);
        let after = |first: &Date| first.last_of_month().tomorrow().ok();
        std::iter::successors(Some(from.date()), after)
            .take(HORIZON_MONTHS)
            .filter(|first| self.months.contains(&(first.month() as u32)))
            .flat_map(|first| {
                let days = first.day()..=first.days_in_month();
                days.map(move |day| date(first.year(), first.month(), day))
            })
            .filter(|day| self.days.includes(*day))
            .find_map(|day| {
                let earliest = if day == from.date() { minute } else { 0 };
                let time = self.times.range(earliest..).next()?;
                Some(day.at((time / 60) as i8, (time % 60) as i8, 0, 0))
            })
    }
}
