//! Dates and times as people write them into notes.

use std::ops::Range;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ToSpan};

pub(super) const DATE_LENGTH: usize = "2027-01-31".len();

/// Day-first and month-first forms are both here, so that a date which fits both is noticed.
const DATE_FORMS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%m.%d.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
];
const CLOCK_FORMS: &[&str] = &["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];

/// A stretch of the calendar as long as its last written unit: `2027-03-01` is a whole day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct WrittenTime {
    start: DateTime,
    precision: Precision,
    /// Without one, it is in the zone of whoever asks.
    offset: Option<Offset>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Precision {
    Year,
    Month,
    Day,
    Minute,
    Second,
}

impl WrittenTime {
    pub(crate) fn year(year: i16) -> Option<Self> {
        let start = Date::new(year, 1, 1).ok().filter(|_| year >= 1000)?;
        Some(Self::local(start.into(), Precision::Year))
    }

    pub(crate) fn day(date: Date) -> Self {
        Self::local(date.into(), Precision::Day)
    }

    fn local(start: DateTime, precision: Precision) -> Self {
        Self {
            start,
            precision,
            offset: None,
        }
    }

    /// `2027-01-31`, with or without a time and an offset.
    pub(super) fn iso(text: &str) -> Option<Self> {
        if text.as_bytes().get(4) != Some(&b'-') {
            return None;
        }
        let pieces = Pieces::parse(text).ok()?;
        let Some(time) = pieces.time() else {
            return (text.len() == DATE_LENGTH).then(|| Self::day(pieces.date()));
        };
        let has_seconds = text.as_bytes().get("2027-01-31T09:30".len()) == Some(&b':');
        Some(Self {
            offset: pieces.to_numeric_offset(),
            ..Self::at(pieces.date(), time, has_seconds)
        })
    }

    fn at(date: Date, time: Time, has_seconds: bool) -> Self {
        let precision = if has_seconds {
            Precision::Second
        } else {
            Precision::Minute
        };
        Self::local(date.to_datetime(time), precision)
    }

    /// An ISO month, date or date-time, and nothing after it.
    pub(crate) fn exact(text: &str) -> Option<Self> {
        Self::iso(text).or_else(|| Self::month(text))
    }

    /// Any usual form that has one reading: `31/01/2027` has, `01/02/2027` and `1/2/27` have not.
    /// Words may follow, as in `2027-01-31 Sunday`.
    pub(crate) fn read(text: &str) -> Option<Self> {
        let text = text.trim();
        if !text.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        Self::exact(text).or_else(|| {
            let mut readings = DATE_FORMS
                .iter()
                .filter_map(|form| Self::in_form(form, text));
            let first = readings.next()?;
            readings.all(|other| other == first).then_some(first)
        })
    }

    fn month(text: &str) -> Option<Self> {
        let first = (text.len() == "2027-01".len()).then(|| Self::iso(&format!("{text}-01")))??;
        Some(Self::local(first.start, Precision::Month))
    }

    fn in_form(form: &str, text: &str) -> Option<Self> {
        let (parsed, length) = BrokenDownTime::parse_prefix(form, text).ok()?;
        let date = parsed.to_date().ok().filter(|date| date.year() >= 1000)?;
        let rest = text.get(length..)?;
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let clock = rest.trim_start_matches([' ', ',', 'T']);
        Some(match Self::clock(clock) {
            Some(time) => Self::at(date, time, clock.matches(':').count() > 1),
            None => Self::day(date),
        })
    }

    /// A time of day alone, such as `7:30` or `7:30 pm`.
    pub(crate) fn clock(text: &str) -> Option<Time> {
        (CLOCK_FORMS.iter()).find_map(|form| Time::strptime(form, text.trim()).ok())
    }

    /// As written, whatever its offset.
    pub(crate) fn date(&self) -> Date {
        self.start.date()
    }

    /// From its first instant to the first one after it.
    pub(crate) fn range(&self, zone: &TimeZone) -> Range<Timestamp> {
        let length: Span = match self.precision {
            Precision::Year => 1.year(),
            Precision::Month => 1.month(),
            Precision::Day => 1.day(),
            Precision::Minute => 1.minute(),
            Precision::Second => 1.second(),
        };
        // Only the last days of the year 9999 are out of range.
        let instant = |time: DateTime| match self.offset {
            Some(offset) => offset.to_timestamp(time).unwrap_or(Timestamp::MAX),
            None => zone.to_timestamp(time).unwrap_or(Timestamp::MAX),
        };
        let start = instant(self.start);
        match self.precision {
            // The clocks may change within that minute.
            Precision::Minute | Precision::Second => {
                start..start.checked_add(length).unwrap_or(Timestamp::MAX)
            }
            _ => start..instant(self.start.saturating_add(length)),
        }
    }
}
