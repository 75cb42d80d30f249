//! The days that a date filter names, from a fixed list of English forms.

use std::ops::RangeInclusive;

use jiff::Span;
use jiff::civil::{Date, ISOWeekDate, Weekday};
use jiff::fmt::strtime::BrokenDownTime;

use crate::markdown::calendar_names::{WEEKDAYS, position_of};

const COUNTS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];
const DATE_FORMS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%Y-%m-%dt%H:%M",
    "%d %B %Y",
    "%B %d %Y",
    "%d %B",
    "%B %d",
    "%B %Y",
    "%B",
];

pub(crate) fn days(written: &str, today: Date) -> Option<RangeInclusive<Date>> {
    let lower = written.to_lowercase().replace([',', '[', ']'], " ");
    let words: Vec<&str> = lower.split_whitespace().collect();
    if let Some(period) = period(&words, today) {
        return Some(period);
    }
    if let Some(day) = day(&words, today) {
        return Some(day..=day);
    }
    (1..words.len().min(5)).find_map(|cut| {
        let (a, b) = (day(&words[..cut], today)?, day(&words[cut..], today)?);
        Some(a.min(b)..=a.max(b))
    })
}

fn direction(word: &str) -> Option<i64> {
    Some(["last", "this", "next"].iter().position(|it| *it == word)? as i64 - 1)
}

fn moved(day: Date, count: i64, unit: &str) -> Option<Date> {
    let span = match unit.strip_suffix('s').unwrap_or(unit) {
        "day" => Span::new().try_days(count),
        "week" => Span::new().try_weeks(count),
        "month" => Span::new().try_months(count),
        "quarter" => Span::new().try_months(count.checked_mul(3)?),
        "year" => Span::new().try_years(count),
        _ => return None,
    };
    day.checked_add(span.ok()?).ok()
}

/// `next week`, `2027`, `2027-q1`, `2027-01` or `2027-w05`. Weeks start on Monday.
fn period(words: &[&str], today: Date) -> Option<RangeInclusive<Date>> {
    let (day, unit) = match *words {
        [which, unit] => (moved(today, direction(which)?, unit)?, unit),
        [numbered] => {
            let (year, part) = numbered.split_at_checked(4)?;
            let year: i16 = year.parse().ok()?;
            let number = |start: &str| part.strip_prefix(start)?.parse::<i8>().ok();
            let first = |month: i8| Date::new(year, month, 1).ok();
            match (number("-w"), number("-q")) {
                _ if part.is_empty() => (first(1)?, "year"),
                (Some(week), _) => (
                    ISOWeekDate::new(year, week, Weekday::Monday).ok()?.date(),
                    "week",
                ),
                (_, Some(quarter)) => (first(quarter.checked_mul(3)?)?, "quarter"),
                _ => (first(number("-")?)?, "month"),
            }
        }
        _ => return None,
    };
    let first = match unit {
        "week" => moved(
            day,
            -i64::from(day.weekday().to_monday_zero_offset()),
            "day",
        )?,
        "month" => day.first_of_month(),
        "quarter" => moved(
            day.first_of_month(),
            -i64::from((day.month() - 1) % 3),
            "month",
        )?,
        "year" => day.first_of_year(),
        _ => return None,
    };
    Some(first..=moved(first, 1, unit)?.yesterday().ok()?)
}

/// Counted from Sunday.
fn weekday(word: &str) -> Option<i64> {
    Some(position_of(&WEEKDAYS, word)? as i64)
}

fn day(words: &[&str], today: Date) -> Option<Date> {
    let until = |name| Some(weekday(name)? - i64::from(today.weekday().to_sunday_zero_offset()));
    let days = match *words {
        ["today" | "now" | "tonight"] => Some(0),
        ["tomorrow"] => Some(1),
        ["yesterday"] => Some(-1),
        // The nearest, which may be past.
        [name] => until(name).map(|days| (days + 10) % 7 - 3),
        [which, name] | [name, which, "week"] => {
            (direction(which).zip(until(name))).map(|(weeks, days)| weeks * 7 + days)
        }
        _ => None,
    };
    match *words {
        _ if days.is_some() => moved(today, days?, "day"),
        ["in" | "next", ref spans @ ..]
        | [ref spans @ .., "later"]
        | [ref spans @ .., "from", "now"] => offset(today, spans, 1),
        ["last" | "past", ref spans @ ..] | [ref spans @ .., "ago"] => offset(today, spans, -1),
        [count, _] if count.starts_with(['+', '-']) => offset(today, words, 1),
        _ => calendar_day(words, today),
    }
}

/// `two weeks`, `1 month 3 days`.
fn offset(today: Date, spans: &[&str], sign: i64) -> Option<Date> {
    let count = |word: &str| match word {
        "a" | "an" => Some(1),
        _ => (word.parse().ok()).or(COUNTS.iter().position(|it| *it == word).map(|it| it as i32)),
    };
    let mut pairs = (!spans.is_empty()).then(|| spans.chunks(2))?;
    pairs.try_fold(today, |day, pair| {
        moved(day, i64::from(count(pair[0])?) * sign, pair.get(1)?)
    })
}

/// Without a year it is the nearest such day. A weekday beside it is passed over, as in a daily note's name.
fn calendar_day(words: &[&str], today: Date) -> Option<Date> {
    let words = words
        .iter()
        .filter(|word| **word != "of" && weekday(word).is_none());
    let words = words.map(
        |word| match word.starts_with(|c: char| c.is_ascii_digit()) {
            true => word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']),
            false => word,
        },
    );
    let text = words.collect::<Vec<_>>().join(" ");
    let mut forms =
        (DATE_FORMS.iter()).flat_map(|form| [(*form).to_owned(), form.replace("%B", "%b")]);
    forms.find_map(|form| {
        let read = BrokenDownTime::parse(form, &text).ok()?;
        let in_year = |year| Date::new(year, read.month()?, read.day().unwrap_or(1)).ok();
        match read.year() {
            Some(year) => in_year(year).filter(|_| year >= 1000),
            None => (today.year() - 1..=today.year() + 1)
                .filter_map(in_year)
                .min_by_key(|day| day.duration_since(today).abs()),
        }
    })
}
