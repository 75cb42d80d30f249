//! Dates and durations, which Bases takes from Moment.js.

use jiff::tz::TimeZone;

use crate::markdown::WrittenTime;
use crate::query::{Datum, Lapse, Moment, QueryError};

const DAY: f64 = 86_400_000.0;
/// The mean over 400 years.
const DAYS_IN_MONTH: f64 = 146_097.0 / 4800.0;
/// In the order of [`Lapse::parts`].
const UNITS: [(&str, &str); 8] = [
    ("y", "year"),
    ("M", "month"),
    ("w", "week"),
    ("d", "day"),
    ("h", "hour"),
    ("m", "minute"),
    ("s", "second"),
    ("ms", "millisecond"),
];

/// A date, or a text or link that names one.
pub(super) fn moment_of(value: &Datum, zone: &TimeZone) -> Option<Moment> {
    let text = match value {
        Datum::Date(moment) => return Some(moment.clone()),
        Datum::Text(text) => &**text,
        Datum::Link(link) => link.path.rsplit('/').next()?,
        _ => return None,
    };
    let time = WrittenTime::read(text)?;
    Some(match text.contains(':') {
        true => Moment::at(time.range(zone).start, zone),
        false => Moment::day(time.date(), zone),
    })
}

/// Such as `2w`, `-1 day`, `1h 30m` or `P1DT2H`.
pub(super) fn duration(text: &str) -> Option<Lapse> {
    let mut rest = text.trim();
    if rest.starts_with('P') {
        let span: jiff::Span = rest.parse().ok()?;
        let date = [
            span.get_years().into(),
            span.get_months(),
            span.get_weeks(),
            span.get_days(),
        ];
        let [years, months, weeks, days] = date.map(f64::from);
        let clock = [
            span.get_hours().into(),
            span.get_minutes(),
            span.get_seconds(),
        ];
        let [hours, minutes, seconds] = clock.map(|count: i64| count as f64);
        return Some(Lapse::of_parts([
            years, months, weeks, days, hours, minutes, seconds, 0.0,
        ]));
    }
    let mut parts = [0.0; 8];
    loop {
        let (count, after) = rest.split_at(rest.find(char::is_alphabetic)?);
        let length = after.find(|c: char| !c.is_alphabetic());
        let (unit, after) = after.split_at(length.unwrap_or(after.len()));
        let place = UNITS.iter().position(|(short, long)| {
            unit == *short || unit.trim_end_matches('s').eq_ignore_ascii_case(long)
        })?;
        parts[place] += count.trim().parse::<f64>().ok()?;
        rest = after;
        if rest.is_empty() {
            return Some(Lapse::of_parts(parts));
        }
    }
}

pub(super) fn shifted(moment: &Moment, by: &Lapse) -> Result<Moment, QueryError> {
    let time = (by.after(&moment.time))
        .ok_or_else(|| QueryError::new("the date lies outside the years -9999 to 9999"))?;
    Ok(Moment {
        has_time: moment.has_time || time.time() != moment.time.time(),
        time,
    })
}

/// Two days lie whole days apart, even when the clocks change between them.
pub(super) fn between(later: &Moment, earlier: &Moment) -> Lapse {
    Lapse::of_millis(match later.has_time || earlier.has_time {
        true => later.millis() - earlier.millis(),
        false => (later.time.date().duration_since(earlier.time.date())).as_millis_f64(),
    })
}

pub(super) fn date_field(moment: &Moment, name: &str) -> Option<f64> {
    let time = &moment.time;
    Some(match name {
        "year" => time.year().into(),
        "month" => time.month().into(),
        "day" => time.day().into(),
        "hour" => time.hour().into(),
        "minute" => time.minute().into(),
        "second" => time.second().into(),
        "millisecond" => time.millisecond().into(),
        _ => return None,
    })
}

/// The whole duration in one unit.
pub(super) fn duration_field(lapse: &Lapse, name: &str) -> Option<f64> {
    let (months, millis) = months_and_millis(lapse);
    let in_months = months + millis / DAY / DAYS_IN_MONTH;
    let millis = millis + (months * DAYS_IN_MONTH).round() * DAY;
    Some(match name {
        "years" => in_months / 12.0,
        "months" => in_months,
        "weeks" => millis / DAY / 7.0,
        "days" => millis / DAY,
        "hours" => millis / 3_600_000.0,
        "minutes" => millis / 60_000.0,
        "seconds" => millis / 1000.0,
        "milliseconds" => millis,
        _ => return None,
    })
}

fn months_and_millis(lapse: &Lapse) -> (f64, f64) {
    let rest = Lapse {
        years: 0.0,
        months: 0.0,
        ..*lapse
    };
    (lapse.years * 12.0 + lapse.months, rest.millis())
}

/// Rounded to one unit, such as `an hour` or `3 days`.
pub(super) fn in_words(lapse: &Lapse) -> String {
    let count = |unit: &str| duration_field(lapse, unit).map_or(0.0, |it| it.abs().round());
    if count("seconds") < 45.0 {
        return "a few seconds".to_owned();
    }
    let bounds = [
        ("minutes", 45.0),
        ("hours", 22.0),
        ("days", 26.0),
        ("months", 11.0),
    ];
    let unit = bounds
        .into_iter()
        .find(|(unit, bound)| count(unit) < *bound);
    match unit.map_or("years", |(unit, _)| unit) {
        unit if count(unit) > 1.0 => format!("{} {unit}", count(unit)),
        "hours" => "an hour".to_owned(),
        unit => format!("a {}", unit.trim_end_matches('s')),
    }
}

pub(super) fn relative(moment: &Moment, now: &Moment) -> String {
    let lapse = between(moment, now);
    match lapse.millis > 0.0 {
        true => format!("in {}", in_words(&lapse)),
        false => format!("{} ago", in_words(&lapse)),
    }
}
