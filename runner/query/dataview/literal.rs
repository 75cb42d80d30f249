//! Values as they are written, in a query, a property or an inline field.

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, ZonedDateTime};
use winnow::ascii::{alpha1, digit1, multispace0};
use winnow::combinator::{alt, delimited, eof, opt, preceded, repeat, separated, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{any, none_of, one_of, take_till, take_while};

use super::{durations, links};
use crate::markdown::plugins::is_name_char;
use crate::query::{Datum, Depends, Lapse, Moment, NoteLink};

/// The result of a literal's parser, whose failure says only that it did not match.
pub(crate) type Lexed<T> = Result<T, EmptyError>;

/// From years down to seconds.
const UNIT_NAMES: [&[&str]; 7] = [
    &["year", "years", "yr", "yrs"],
    &["month", "months", "mo", "mos"],
    &["week", "weeks", "wk", "wks", "w"],
    &["day", "days", "d"],
    &["hour", "hours", "hr", "hrs", "h"],
    &["minute", "minutes", "min", "mins", "m"],
    &["second", "seconds", "sec", "secs", "s"],
];

/// A date in a query: fixed, or relative to when the query runs.
#[derive(Debug, Clone)]
pub(crate) enum DateLiteral {
    Fixed {
        time: DateTime,
        has_time: bool,
        zone: Option<TimeZone>,
    },
    Now,
    InDays(i8),
    StartOf(CalendarUnit),
    EndOf(CalendarUnit),
}

/// The period whose start or end a literal such as `sow` or `eom` means.
#[derive(Debug, Clone, Copy)]
pub(crate) enum CalendarUnit {
    Week,
    Month,
    Year,
}

impl DateLiteral {
    pub(crate) fn moment(&self, now: &ZonedDateTime) -> Option<Moment> {
        let today = now.date();
        let in_days = |days: i8| today.checked_add(Span::new().days(days)).ok();
        let days = |unit| match unit {
            CalendarUnit::Week => {
                let past = today.weekday().to_monday_zero_offset();
                in_days(-past).zip(in_days(6 - past))
            }
            CalendarUnit::Month => Some((today.first_of_month(), today.last_of_month())),
            CalendarUnit::Year => Some((today.first_of_year(), today.last_of_year())),
        };
        let (time, has_time, zone) = match self {
            Self::Fixed {
                time,
                has_time,
                zone,
            } => (*time, *has_time, zone.as_ref()),
            Self::Now => return Some(Moment::at(now.timestamp(), now.time_zone())),
            Self::InDays(days) => (in_days(*days)?.into(), false, None),
            Self::StartOf(unit) => (days(*unit)?.0.into(), false, None),
            Self::EndOf(unit) => (days(*unit)?.1.at(23, 59, 59, 999_000_000), true, None),
        };
        let zone = zone.unwrap_or(now.time_zone());
        Some(Moment {
            has_time,
            ..Moment::at(zone.to_timestamp(time).ok()?, zone)
        })
    }

    pub(crate) fn depends(&self) -> Depends {
        match self {
            Self::Fixed { .. } => Depends::NOTHING,
            Self::Now => Depends::INSTANT,
            _ => Depends::DAY,
        }
    }
}

/// The value, if `parser` reads all of `text`.
pub(crate) fn whole<'a, T>(
    parser: impl Parser<&'a str, T, EmptyError>,
    mut text: &'a str,
) -> Option<T> {
    terminated(parser, eof).parse_next(&mut text).ok()
}

pub(crate) fn identifier<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let first = one_of(|c| is_name_char(c) && !matches!(c, '0'..='9' | '_' | '-'));
    let name = (first, take_while(0.., is_name_char));
    name.take().parse_next(input)
}

pub(crate) fn named_constant(name: &str) -> Option<Datum> {
    match name {
        "true" | "True" => Some(true.into()),
        "false" | "False" => Some(false.into()),
        "null" => Some(Datum::Null),
        _ => None,
    }
}

pub(crate) fn number(input: &mut &str) -> Lexed<f64> {
    let written = (opt('-'), digit1, opt(('.', digit1))).take();
    written.parse_to().parse_next(input)
}

/// A backslash stays unless it is before a quote or a backslash, so that `"\d"` is a pattern.
pub(crate) fn string(input: &mut &str) -> Lexed<String> {
    let next = alt((preceded('\\', one_of(['"', '\\'])), none_of('"')));
    delimited('"', repeat(0.., next), '"').parse_next(input)
}

pub(crate) fn tag<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let is_end = |c: char| c.is_whitespace() || (c.is_ascii_punctuation() && !"_-/".contains(c));
    ('#', take_till(0.., is_end)).take().parse_next(input)
}

pub(crate) fn link(input: &mut &str) -> Lexed<NoteLink> {
    let inner = delimited("[[", take_till(0.., ['[', ']']), "]]");
    let (mark, inner) = (opt('!'), inner).parse_next(input)?;
    let (target, display) = match inner.split_once('|') {
        Some((target, display)) => (target.trim_end_matches('\\'), Some(display.to_owned())),
        None => (inner, None),
    };
    Ok(NoteLink {
        display,
        embed: mark.is_some(),
        ..links::to(target)
    })
}

pub(crate) fn duration(input: &mut &str) -> Lexed<Lapse> {
    let part = || {
        let unit = alpha1.verify_map(|name| UNIT_NAMES.iter().position(|it| it.contains(&name)));
        (number, preceded(multispace0, unit))
    };
    let next = preceded((multispace0, opt(','), multispace0), part());
    let (first, rest): (_, Vec<(f64, usize)>) = (part(), repeat(0.., next)).parse_next(input)?;
    let mut counts = [0.0; 8];
    for (count, unit) in rest.into_iter().chain([first]) {
        counts[unit] += count;
    }
    Ok(Lapse::of_parts(counts))
}

fn digits<'a>(count: usize) -> impl Parser<&'a str, i16, EmptyError> {
    take_while(count, '0'..='9').parse_to()
}

fn zone(input: &mut &str) -> Lexed<TimeZone> {
    let hours = take_while(1..=2, '0'..='9').parse_to::<i32>();
    let offset = (one_of(['+', '-']), hours, opt(preceded(':', digits(2))));
    let offset = offset.verify_map(|(sign, hours, minutes)| {
        let seconds = hours * 3600 + i32::from(minutes.unwrap_or(0)) * 60;
        Offset::from_seconds(if sign == '-' { -seconds } else { seconds }).ok()
    });
    let name = delimited('[', take_till(1.., ']'), ']');
    let named = name.verify_map(|name| TimeZone::get(name).ok());
    alt((offset.map(TimeZone::fixed), 'Z'.value(TimeZone::UTC), named)).parse_next(input)
}

/// `2027-01`, and as much of `-31T09:30:00.000+01:00` as follows. February 30 is a day in March.
pub(crate) fn date(input: &mut &str) -> Lexed<DateLiteral> {
    let (year, _, month) = (digits(4), '-', digits(2)).parse_next(input)?;
    let mut parts = [1, 0, 0, 0, 0];
    let mut count = 0;
    for (mark, width) in [('-', 2), ('T', 2), (':', 2), (':', 2), ('.', 3)] {
        match opt(preceded(mark, digits(width))).parse_next(input)? {
            Some(part) => parts[count] = part,
            None => break,
        }
        count += 1;
    }
    let zone = match count {
        ..4 => None,
        _ => opt(zone).parse_next(input)?,
    };
    let [day, hour, minute, second, millis] = parts.map(i64::from);
    let since = ((((day - 1) * 24 + hour) * 60 + minute) * 60 + second) * 1000 + millis;
    let first = Date::new(year, month as i8, 1).map_err(|_| EmptyError)?;
    let time = DateTime::from(first).checked_add(Span::new().milliseconds(since));
    Ok(DateLiteral::Fixed {
        time: time.map_err(|_| EmptyError)?,
        has_time: count > 1,
        zone,
    })
}

pub(crate) fn date_or_shorthand(input: &mut &str) -> Lexed<DateLiteral> {
    use CalendarUnit::{Month, Week, Year};
    let shorthand = identifier.verify_map(|name| {
        Some(match name {
            "now" => DateLiteral::Now,
            "yesterday" => DateLiteral::InDays(-1),
            "today" => DateLiteral::InDays(0),
            "tomorrow" => DateLiteral::InDays(1),
            "sow" | "start-of-week" => DateLiteral::StartOf(Week),
            "som" | "start-of-month" => DateLiteral::StartOf(Month),
            "soy" | "start-of-year" => DateLiteral::StartOf(Year),
            "eow" | "end-of-week" => DateLiteral::EndOf(Week),
            "eom" | "end-of-month" => DateLiteral::EndOf(Month),
            "eoy" | "end-of-year" => DateLiteral::EndOf(Year),
            _ => return None,
        })
    });
    alt((date, shorthand)).parse_next(input)
}

/// What the text of a property stands for.
pub(crate) fn of_property(text: &str, now: &ZonedDateTime) -> Datum {
    let typed = alt((
        date.verify_map(|date| date.moment(now)).map(Datum::from),
        duration.map(Datum::from),
        link.map(Datum::from),
    ));
    whole(typed, text).unwrap_or_else(|| text.into())
}

/// Commas make a list only where no item is bare text.
pub(crate) fn of_field(text: &str, now: &ZonedDateTime) -> Datum {
    let item = alt((
        date.verify_map(|date| date.moment(now)).map(Datum::from),
        duration.map(|lapse| durations::normalized(&lapse).into()),
        string.map(Datum::from),
        tag.map(Datum::from),
        link.map(Datum::from),
        number.map(Datum::from),
        identifier.verify_map(named_constant),
    ));
    let items = separated(1.., item, (multispace0, ',', multispace0));
    match whole::<Vec<Datum>>(items, text) {
        Some(mut items) if items.len() == 1 => items.remove(0),
        Some(items) => items.into(),
        None if text.is_empty() => Datum::Null,
        None => text.into(),
    }
}

/// The first number anywhere in a text.
pub(crate) fn first_number(mut text: &str) -> Option<f64> {
    loop {
        if let Ok((_, found)) = number.parse_peek(text) {
            return Some(found);
        }
        any::<_, EmptyError>(&mut text).ok()?;
    }
}
