//! Luxon's format tokens. They are not Moment's: a token is a run of one letter, and text goes in single quotes.

use jiff::ZonedDateTime;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;

use super::durations;
use crate::query::{Lapse, Moment};
use crate::vault::moment::{DateFormat, Locale};

enum LuxonPiece<'a> {
    Quoted(&'a str),
    Run(&'a str),
}

/// Each token that stands for a whole format of US English is replaced by it.
fn pieces(format: &str) -> Vec<LuxonPiece<'_>> {
    let expanded = |piece| match piece {
        LuxonPiece::Run(token) => preset(token).map_or(vec![piece], pieces),
        quoted => vec![quoted],
    };
    runs(format).into_iter().flat_map(expanded).collect()
}

fn runs(format: &str) -> Vec<LuxonPiece<'_>> {
    let mut pieces = Vec::new();
    for (index, mut part) in format.split('\'').enumerate() {
        if index % 2 == 1 {
            pieces.push(LuxonPiece::Quoted(part));
            continue;
        }
        while let Some(first) = part.chars().next() {
            let (run, rest) = part.split_at(part.len() - part.trim_start_matches(first).len());
            pieces.push(LuxonPiece::Run(run));
            part = rest;
        }
    }
    pieces
}

fn preset(token: &str) -> Option<&'static str> {
    Some(match token {
        "D" => "M/d/yyyy",
        "DD" => "MMM d, yyyy",
        "DDD" => "MMMM d, yyyy",
        "DDDD" => "EEEE, DDD",
        "t" => "h:mm a",
        "tt" => "h:mm:ss a",
        "ttt" => "tt ZZZZ",
        "tttt" => "tt ZZZZZ",
        "T" => "HH:mm",
        "TT" => "HH:mm:ss",
        "TTT" => "TT ZZZZ",
        "TTTT" => "TT ZZZZZ",
        "f" => "D, t",
        "ff" => "DD, t",
        "fff" => "DDD 'at' t ZZZZ",
        "ffff" => "DDDD 'at' t ZZZZZ",
        "F" => "D, tt",
        "FF" => "DD, tt",
        "FFF" => "DDD 'at' ttt",
        "FFFF" => "DDDD 'at' tttt",
        _ => return None,
    })
}

pub(crate) fn format_date(time: &ZonedDateTime, format: &str, locale: Locale) -> String {
    let written = pieces(format).into_iter().map(|piece| match piece {
        LuxonPiece::Quoted(text) => text.to_owned(),
        LuxonPiece::Run(token) => date_part(time, token, locale),
    });
    written.collect()
}

fn date_part(time: &ZonedDateTime, token: &str, locale: Locale) -> String {
    let name = |moment_token| DateFormat::new(moment_token, locale).of(time);
    let initial = |name: String| name.to_uppercase().chars().take(1).collect();
    let printed = |format| time.strftime(format).to_string();
    let week = time.date().iso_week_date();
    let number: i64 = match token {
        "MMM" | "LLL" => return name("MMM"),
        "MMMM" | "LLLL" => return name("MMMM"),
        "MMMMM" | "LLLLL" => return initial(name("MMMM")),
        "EEE" | "ccc" => return name("ddd"),
        "EEEE" | "cccc" => return name("dddd"),
        "EEEEE" | "ccccc" => return initial(name("dddd")),
        "a" => return printed("%p"),
        "G" => return "AD".to_owned(),
        "GG" => return "Anno Domini".to_owned(),
        "GGGGG" => return "A".to_owned(),
        "Z" => {
            let offset = printed("%:z").replacen("+0", "+", 1).replacen("-0", "-", 1);
            return offset.trim_end_matches(":00").to_owned();
        }
        "ZZ" => return printed("%:z"),
        "ZZZ" => return printed("%z"),
        "ZZZZ" => return printed("%Z"),
        "ZZZZZ" | "z" => return printed("%:Q"),
        "u" => return printed("%3f"),
        "uu" => return printed("%2f"),
        "uuu" => return printed("%1f"),
        "X" => time.timestamp().as_second(),
        "x" => time.timestamp().as_millisecond(),
        "y" | "yyyy" | "yyyyyy" => time.year().into(),
        "yy" => (time.year() % 100).into(),
        "kkkk" => week.year().into(),
        "kk" => (week.year() % 100).into(),
        "W" | "WW" => week.week().into(),
        "iiii" => locale.week.number(time.date()).0.into(),
        "ii" => (locale.week.number(time.date()).0 % 100).into(),
        "n" | "nn" => locale.week.number(time.date()).1.into(),
        "q" | "qq" => ((time.month() + 2) / 3).into(),
        "M" | "MM" | "L" | "LL" => time.month().into(),
        "o" | "ooo" => time.day_of_year().into(),
        "d" | "dd" => time.day().into(),
        "E" | "c" => time.weekday().to_monday_one_offset().into(),
        "H" | "HH" => time.hour().into(),
        "h" | "hh" => ((time.hour() + 11) % 12 + 1).into(),
        "m" | "mm" => time.minute().into(),
        "s" | "ss" => time.second().into(),
        "S" | "SSS" => time.millisecond().into(),
        _ => return token.to_owned(),
    };
    format!("{number:0width$}", width = token.len())
}

pub(crate) fn format_duration(lapse: &Lapse, format: &str) -> String {
    let pieces = runs(format);
    let unit_of = |piece: &LuxonPiece| match piece {
        LuxonPiece::Run(token) => "yMwdhmsS".find(token.chars().next()?),
        LuxonPiece::Quoted(_) => None,
    };
    let mut units: Vec<usize> = pieces.iter().filter_map(unit_of).collect();
    units.sort_unstable();
    units.dedup();
    let counts = durations::in_units(lapse, &units);
    let written = pieces.iter().map(|piece| {
        let (LuxonPiece::Run(text) | LuxonPiece::Quoted(text)) = piece;
        let Some(count) = unit_of(piece).map(|unit| counts[unit].floor()) else {
            return (*text).to_owned();
        };
        let (sign, digits) = (if count < 0.0 { "-" } else { "" }, count.abs().to_string());
        let zeros = "0".repeat(text.len().saturating_sub(digits.len()));
        format!("{sign}{zeros}{digits}")
    });
    written.collect()
}

fn directive(token: &str) -> Option<&'static str> {
    Some(match token {
        "y" | "yyyy" => "%Y",
        "yy" => "%y",
        "M" | "MM" | "L" | "LL" => "%m",
        "MMM" | "LLL" => "%b",
        "MMMM" | "LLLL" => "%B",
        "d" | "dd" => "%d",
        "o" | "ooo" => "%j",
        "kkkk" => "%G",
        "kk" => "%g",
        "W" | "WW" => "%V",
        "E" | "c" => "%u",
        "EEE" | "ccc" => "%a",
        "EEEE" | "cccc" => "%A",
        "H" | "HH" => "%H",
        "h" | "hh" => "%I",
        "a" => "%p",
        "m" | "mm" => "%M",
        "s" | "ss" => "%S",
        "S" | "SSS" | "u" | "uu" | "uuu" => "%f",
        "Z" | "ZZ" => "%:::z",
        "ZZZ" => "%z",
        "z" => "%Q",
        _ => return None,
    })
}

/// Units above those that are given are today's, and those below are at their start.
pub(crate) fn read_date(text: &str, format: &str, now: &ZonedDateTime) -> Option<Moment> {
    let pieces = pieces(format).into_iter().map(|piece| match piece {
        LuxonPiece::Run(token) if directive(token).is_some() => directive(token).map(str::to_owned),
        LuxonPiece::Run(text) | LuxonPiece::Quoted(text) => Some(text.replace('%', "%%")),
    });
    let mut read = BrokenDownTime::parse(pieces.collect::<Option<String>>()?, text).ok()?;
    if read.iso_week().is_some() {
        let year = read.iso_week_year().or(read.year());
        read.set_iso_week_year(year.or(Some(now.year()))).ok()?;
        read.set_weekday(read.weekday().or(Some(jiff::civil::Weekday::Monday)));
    }
    let date = read.to_date().ok().or_else(|| {
        let month = read.month().or(read.year().map(|_| 1));
        let day = read.day().or(month.map(|_| 1)).unwrap_or(now.day());
        let year = read.year().unwrap_or(now.year());
        Date::new(year, month.unwrap_or(now.month()), day).ok()
    })?;
    let has_time = read.hour().is_some();
    let time = match has_time {
        true => read.to_time().ok()?,
        false => Time::midnight(),
    };
    let zone = match (read.iana_time_zone(), read.offset()) {
        (Some(name), _) => jiff::tz::TimeZone::get(name).ok()?,
        (_, Some(offset)) => offset.to_time_zone(),
        _ => now.time_zone().clone(),
    };
    let instant = zone.to_timestamp(date.to_datetime(time)).ok()?;
    Some(Moment {
        has_time,
        ..Moment::at(instant, now.time_zone())
    })
}
