//! Durations as Luxon reckons them: a month is 30 days but four weeks, a year 365 days but 52 weeks.

use jiff::ZonedDateTime;

use crate::query::Lapse;

pub(crate) const UNITS: [&str; 8] = [
    "year",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
];
const YEARS: usize = 0;
const MONTHS: usize = 1;
const WEEKS: usize = 2;
const DAYS: usize = 3;

/// How many of the smaller unit make one of the larger.
fn ratio(larger: usize, smaller: usize) -> f64 {
    let length = |unit| Lapse::of_parts(std::array::from_fn(|at| f64::from(at == unit))).millis();
    match (larger, smaller) {
        (YEARS, MONTHS) => 12.0,
        (YEARS, WEEKS) => 52.0,
        (MONTHS, WEEKS) => 4.0,
        _ => length(larger) / length(smaller),
    }
}

/// The same length in only these [`UNITS`], which are in order. Only the last has a fraction.
pub(crate) fn in_units(lapse: &Lapse, units: &[usize]) -> [f64; 8] {
    let (mut left, mut counts) = (lapse.parts(), [0.0; 8]);
    let Some(&last) = units.last() else {
        return counts;
    };
    for &unit in units {
        let gathered = (0..=unit).map(|from| std::mem::take(&mut left[from]) * ratio(from, unit));
        let count: f64 = gathered.sum();
        counts[unit] = count.trunc();
        left[unit] = (count * 1000.0 - count.trunc() * 1000.0) / 1000.0;
    }
    for (unit, count) in left.iter().enumerate().skip(last) {
        counts[last] += count / ratio(last, unit);
    }
    carried(counts, units)
}

/// Carries and borrows until each count is below the next unit, and all have one sign.
fn carried(mut counts: [f64; 8], units: &[usize]) -> [f64; 8] {
    let is_negative = Lapse::of_parts(counts).millis() < 0.0;
    let sign = if is_negative { -1.0 } else { 1.0 };
    for pair in units.windows(2).rev() {
        let ratio = ratio(pair[0], pair[1]);
        let carry = (counts[pair[1]] * sign / ratio).floor() * sign;
        counts[pair[0]] += carry;
        counts[pair[1]] -= carry * ratio;
    }
    for pair in units.windows(2) {
        counts[pair[1]] += counts[pair[0]].fract() * ratio(pair[0], pair[1]);
        counts[pair[0]] = counts[pair[0]].trunc();
    }
    counts
}

pub(crate) fn normalized(lapse: &Lapse) -> Lapse {
    let all: [usize; 8] = std::array::from_fn(|unit| unit);
    Lapse::of_parts(carried(in_units(lapse, &all), &all))
}

/// By the calendar: from February 1 to March 1 is a month.
pub(crate) fn between(start: &ZonedDateTime, end: &ZonedDateTime) -> Option<Lapse> {
    if end < start {
        return Some(between(end, start)?.times(-1.0));
    }
    let (mut counts, mut reached) = ([0.0; 8], start.clone());
    for unit in [YEARS, MONTHS, DAYS] {
        let years = f64::from(end.year() - reached.year());
        counts[unit] = match unit {
            YEARS => years,
            MONTHS => years * 12.0 + f64::from(end.month() - reached.month()),
            _ => (end.date().duration_since(reached.date()).as_hours() / 24) as f64,
        };
        reached = Lapse::of_parts(counts).after(start)?;
        while reached > *end {
            counts[unit] -= 1.0;
            reached = Lapse::of_parts(counts).after(start)?;
        }
    }
    let rest = Lapse::of_millis(end.duration_since(&reached).as_millis() as f64);
    Some(normalized(&Lapse::of_parts(counts).plus(&rest)))
}

/// Such as `1 hour, 30 minutes`. No time at all is no text.
pub(crate) fn in_words(lapse: &Lapse) -> String {
    let parts = normalized(lapse).parts().into_iter().zip(UNITS);
    let named: Vec<String> = (parts.filter(|(count, _)| *count != 0.0))
        .map(|(count, unit)| {
            let plural = if count.abs() == 1.0 { "" } else { "s" };
            format!("{} {unit}{plural}", (count * 1000.0).round() / 1000.0)
        })
        .collect();
    named.join(", ")
}
