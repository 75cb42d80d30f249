//! A length of time, in the units that it was given in.

use std::fmt;

use jiff::{SignedDuration, Span, ZonedDateTime};

use super::number_text;

const DAY: f64 = 86_400_000.0;
/// Each unit's name, and its length in milliseconds where no date says more.
const UNITS: [(&str, f64); 8] = [
    ("year", 365.0 * DAY),
    ("month", 30.0 * DAY),
    ("week", 7.0 * DAY),
    ("day", DAY),
    ("hour", 3_600_000.0),
    ("minute", 60_000.0),
    ("second", 1000.0),
    ("millisecond", 1.0),
];

/// A duration whose months and years stay calendar units.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Lapse {
    pub(crate) years: f64,
    pub(crate) months: f64,
    pub(crate) weeks: f64,
    pub(crate) days: f64,
    pub(crate) hours: f64,
    pub(crate) minutes: f64,
    pub(crate) seconds: f64,
    pub(crate) millis: f64,
}

impl Lapse {
    /// From years down to milliseconds.
    pub fn parts(&self) -> [f64; 8] {
        [
            self.years,
            self.months,
            self.weeks,
            self.days,
            self.hours,
            self.minutes,
            self.seconds,
            self.millis,
        ]
    }

    pub(crate) fn of_parts(parts: [f64; 8]) -> Self {
        let [years, months, weeks, days, hours, minutes, seconds, millis] = parts;
        Self {
            years,
            months,
            weeks,
            days,
            hours,
            minutes,
            seconds,
            millis,
        }
    }

    pub(crate) fn of_millis(millis: f64) -> Self {
        Self {
            millis,
            ..Self::default()
        }
    }

    pub(crate) fn times(&self, factor: f64) -> Self {
        Self::of_parts(self.parts().map(|part| part * factor))
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let (own, other) = (self.parts(), other.parts());
        Self::of_parts(std::array::from_fn(|unit| own[unit] + other[unit]))
    }

    /// With years of 365 days and months of 30.
    pub(crate) fn millis(&self) -> f64 {
        let parts = self.parts().into_iter().zip(UNITS);
        parts.map(|(count, (_, length))| count * length).sum()
    }

    /// Whole days and longer units follow the calendar. `None` past the year 9999.
    pub(crate) fn after(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        let [years, months, weeks, days, ..] = self.parts().map(f64::trunc);
        let whole = Self::of_parts([years, months, weeks, days, 0.0, 0.0, 0.0, 0.0]);
        let rest = self.plus(&whole.times(-1.0)).millis();
        let months = Span::new().try_months((years * 12.0 + months) as i64);
        let days = Span::new().try_days((weeks * 7.0 + days) as i64);
        let time = time.checked_add(months.ok()?).ok()?;
        let time = time.checked_add(days.ok()?).ok()?;
        let rest = SignedDuration::try_from_secs_f64(rest.round() / 1000.0).ok()?;
        time.checked_add(rest).ok()
    }
}

/// Such as `2 days, 3 hours`. Bare milliseconds are told in days and smaller units.
impl fmt::Display for Lapse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = self.parts();
        let mut rest = std::mem::take(&mut parts[7]);
        for (part, (_, length)) in parts.iter_mut().zip(UNITS).skip(3) {
            *part += (rest / length).trunc();
            rest %= length;
        }
        let named: Vec<String> = (parts.into_iter().zip(UNITS))
            .filter(|(count, _)| *count != 0.0)
            .map(|(count, (unit, _))| {
                let plural = if count.abs() == 1.0 { "" } else { "s" };
                format!("{} {unit}{plural}", number_text(count))
            })
            .collect();
        match named.is_empty() {
            true => f.write_str("0 seconds"),
            false => f.write_str(&named.join(", ")),
        }
    }
}
