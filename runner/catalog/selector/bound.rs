//! What stands after `<` or `>`: a number, a date, or a time that moves with the clock.

use std::cmp::Ordering;
use std::ops::Range;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ToSpan, ZonedDateTime};

use crate::markdown::{TypedValue, WrittenTime};
use crate::vault::moment;

/// Months differ in length, so going back by a span and forward again can miss by this many days.
const MONTH_SLACK: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Less,
    AtMost,
    Same,
    AtLeast,
    Greater,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Bound {
    Number(f64),
    TimeOfDay(Time),
    Fixed(WrittenTime),
    /// The whole day that lies this far from today.
    FromToday(Span),
    FromNow(SignedDuration),
}

impl Comparison {
    pub(super) fn admits(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Same => order.is_eq(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

impl Bound {
    pub(super) fn parse(written: &str) -> Result<Self, String> {
        let number = TypedValue::Text(written.to_owned()).as_number();
        let bound = (number.map(Self::Number))
            .or_else(|| Self::day(written))
            .or_else(|| WrittenTime::exact(written).map(Self::Fixed))
            .or_else(|| WrittenTime::clock(written).map(Self::TimeOfDay))
            .or_else(|| Self::shifted(written));
        bound.ok_or_else(|| {
            format!(
                "`{written}` is neither a number nor an ISO date; write 4.5, \
                 2027-01-31, 2027-01-31T09:30, today, now, or days from today such as 7d and -7d"
            )
        })
    }

    /// One day, by its ISO date or its name.
    pub(super) fn day(written: &str) -> Option<Self> {
        if let TypedValue::Date(date) = TypedValue::of_field(written) {
            return Some(Self::Fixed(WrittenTime::day(date)));
        }
        let inside = (written.strip_prefix("{{")).and_then(|rest| rest.strip_suffix("}}"));
        let name = inside.map_or(written, |inside| {
            inside.trim().trim_end_matches(":YYYY-MM-DD")
        });
        let (name, shift) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
        let days: i64 = match name.trim().to_lowercase().as_str() {
            "date" if inside.is_some() => 0,
            "today" => 0,
            "yesterday" if shift.is_empty() => -1,
            "tomorrow" if shift.is_empty() => 1,
            _ => return None,
        };
        let span = match inside {
            _ if shift.is_empty() => days.days(),
            Some(_) => moment::shift(shift)?,
            None => span(shift)?,
        };
        is_whole_days(span).then_some(Self::FromToday(span))
    }

    /// `7d` and `-2w` count from today; `now`, `now-3d` and `2h` from this instant.
    fn shifted(written: &str) -> Option<Self> {
        let written = written.to_lowercase();
        let (from_now, span) = match written.strip_prefix("now") {
            Some("") => (true, Span::new()),
            Some(shift) => (true, span(shift)?),
            None => (false, span(&written)?),
        };
        if !from_now && is_whole_days(span) {
            return Some(Self::FromToday(span));
        }
        duration(span).map(Self::FromNow)
    }

    pub(super) fn moves(&self) -> bool {
        matches!(self, Self::FromToday(_) | Self::FromNow(_))
    }

    /// Where `value` lies, if it is of the bound's kind. A time within the bound's day is equal to it.
    pub(super) fn place(&self, value: &TypedValue, now: &ZonedDateTime) -> Option<Ordering> {
        match (self, value) {
            (Self::Number(bound), _) => match value.as_number() {
                Some(number) => number.partial_cmp(bound),
                None => {
                    let year = WrittenTime::year(bound.to_string().parse().ok()?)?;
                    Self::Fixed(year).place(value, now)
                }
            },
            (Self::TimeOfDay(bound), TypedValue::Text(text)) => {
                Some(WrittenTime::clock(text)?.cmp(bound))
            }
            _ => self.place_range(value.as_time()?.range(now.time_zone()), now),
        }
    }

    pub(super) fn place_range(
        &self,
        time: Range<Timestamp>,
        now: &ZonedDateTime,
    ) -> Option<Ordering> {
        let bound = match *self {
            Self::Number(_) | Self::TimeOfDay(_) => return None,
            Self::Fixed(fixed) => fixed.range(now.time_zone()),
            Self::FromToday(span) => {
                WrittenTime::day(now.date().saturating_add(span)).range(now.time_zone())
            }
            Self::FromNow(duration) => instant(now.timestamp().checked_add(duration).ok()?),
        };
        Some(if time.end <= bound.start {
            Ordering::Less
        } else if time.start >= bound.end {
            Ordering::Greater
        } else {
            Ordering::Equal
        })
    }

    /// The instants at which a moving bound reaches `time`, and leaves it behind.
    pub(super) fn turning_points(&self, time: Range<Timestamp>, zone: &TimeZone) -> Vec<Timestamp> {
        let points = match *self {
            Self::FromNow(duration) => [time.start, time.end].map(|t| t.checked_sub(duration).ok()),
            Self::FromToday(span) => {
                let day = |instant: Timestamp| zone.to_datetime(instant).date();
                let last = day(time.end.checked_sub(1.nanosecond()).unwrap_or(time.end));
                [Some(day(time.start)), last.tomorrow().ok()].map(|reached| {
                    let today = first_day_reaching(reached?, span)?;
                    Some(WrittenTime::day(today).range(zone).start)
                })
            }
            _ => [None; 2],
        };
        points.into_iter().flatten().collect()
    }
}

pub(super) fn instant(at: Timestamp) -> Range<Timestamp> {
    at..at.checked_add(1.nanosecond()).unwrap_or(at)
}

fn first_day_reaching(target: Date, span: Span) -> Option<Date> {
    let earliest = (target.checked_sub(span).ok()?).saturating_sub(MONTH_SLACK.days());
    let mut days = earliest.series(1.day());
    days.find(|day| day.saturating_add(span) >= target)
}

/// `3m` could be minutes or months, and is neither.
pub(super) fn span(written: &str) -> Option<Span> {
    let written = written.to_lowercase();
    let count = written.strip_suffix('m').map(str::parse::<i64>);
    written
        .parse()
        .ok()
        .filter(|_| !matches!(count, Some(Ok(_))))
}

/// Months and years have no length of their own, so they count from a fixed day.
pub(super) fn duration(span: Span) -> Option<SignedDuration> {
    span.to_duration(jiff::civil::date(2001, 4, 1)).ok()
}

fn is_whole_days(span: Span) -> bool {
    (span.get_hours(), span.get_minutes(), span.get_seconds()) == (0, 0, 0)
}
