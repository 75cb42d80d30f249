//! Moment.js date formats, which Obsidian uses for daily notes and templates. Names and locale
//! weeks are those of Moment's default English locale.

use jiff::ZonedDateTime;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

/// Longer tokens come before those that they start with.
const TOKENS: &[&str] = &[
    "YYYY", "YY", "Y", "MMMM", "MMM", "MM", "Mo", "M", "DDDD", "DDDo", "DDD", "DD", "Do", "D",
    "dddd", "ddd", "dd", "do", "d", "e", "E", "Qo", "Q", "GGGG", "GG", "gggg", "gg", "WW", "Wo",
    "W", "ww", "wo", "w", "HH", "H", "hh", "h", "kk", "k", "mm", "m", "ss", "s", "SSS", "SS", "S",
    "A", "a", "ZZ", "Z", "X", "x", "LTS", "LT", "LLLL", "LLL", "LL", "L", "llll", "lll", "ll", "l",
];

/// Formats an instant in its time zone. Text in `[brackets]` or after a backslash is copied.
pub fn format(time: &ZonedDateTime, format: &str) -> String {
    render(time.datetime(), time.offset(), format)
}

/// Formats a wall-clock time. The tokens that need a zone take it to be UTC.
pub fn format_civil(time: DateTime, format: &str) -> String {
    render(time, Offset::UTC, format)
}

fn render(time: DateTime, offset: Offset, format: &str) -> String {
    let mut written = String::new();
    let mut rest = format;
    while let Some(next) = rest.chars().next() {
        let token_at = |text: &str| TOKENS.iter().copied().find(|token| text.starts_with(token));
        let after = &rest[next.len_utf8()..];
        let bracket = (next == '[')
            .then(|| after.find(['[', ']']))
            .flatten()
            .filter(|&end| after[end..].starts_with(']'));
        let (text, length) = if let Some(end) = bracket {
            (after[..end].to_owned(), end + 2)
        } else if next == '\\' {
            let escaped =
                token_at(after).map_or_else(|| after.chars().take(1).collect(), str::to_owned);
            let length = escaped.len() + 1;
            (escaped, length)
        } else if let Some(token) = token_at(rest) {
            (value(time, offset, token), token.len())
        } else {
            (next.to_string(), next.len_utf8())
        };
        written.push_str(&text);
        rest = &rest[length..];
    }
    written
}

fn value(time: DateTime, offset: Offset, token: &str) -> String {
    let date = time.date();
    let named = |directive: &str| time.strftime(directive).to_string();
    let like = |format: &str| render(time, offset, format);
    let instant = || offset.to_timestamp(time).unwrap_or_default();
    let number: i64 = match token {
        "MMMM" => return named("%B"),
        "MMM" => return named("%b"),
        "dddd" => return named("%A"),
        "ddd" => return named("%a"),
        "dd" => return named("%a").chars().take(2).collect(),
        "A" => return named("%p"),
        "a" => return named("%P"),
        "Z" | "ZZ" => {
            let minutes = offset.seconds().abs() / 60;
            let sign = if offset.seconds() < 0 { '-' } else { '+' };
            return format!(
                "{sign}{:02}{}{:02}",
                minutes / 60,
                if token == "Z" { ":" } else { "" },
                minutes % 60
            );
        }
        "LT" => return like("h:mm A"),
        "LTS" => return like("h:mm:ss A"),
        "L" => return like("MM/DD/YYYY"),
        "LL" => return like("MMMM D, YYYY"),
        "LLL" => return like("LL LT"),
        "LLLL" => return like("dddd, LLL"),
        "l" => return like("M/D/YYYY"),
        "ll" => return like("MMM D, YYYY"),
        "lll" => return like("ll LT"),
        "llll" => return like("ddd, lll"),
        "DDDD" => return format!("{:03}", date.day_of_year()),
        "DDD" => return date.day_of_year().to_string(),
        "DDDo" => date.day_of_year().into(),
        "SSS" | "SS" | "S" => {
            return format!("{:03}", time.millisecond())[..token.len()].to_owned();
        }
        "X" => instant().as_second(),
        "x" => instant().as_millisecond(),
        "YY" => (date.year() % 100).into(),
        "GG" => (date.iso_week_date().year() % 100).into(),
        "gg" => (locale_week(date).0 % 100).into(),
        _ => match token.as_bytes()[0] {
            b'Y' => date.year().into(),
            b'Q' => ((date.month() + 2) / 3).into(),
            b'M' => date.month().into(),
            b'D' => date.day().into(),
            b'E' => date.weekday().to_monday_one_offset().into(),
            b'd' | b'e' => date.weekday().to_sunday_zero_offset().into(),
            b'G' => date.iso_week_date().year().into(),
            b'W' => date.iso_week_date().week().into(),
            b'g' => locale_week(date).0.into(),
            b'w' => locale_week(date).1.into(),
            b'H' => time.hour().into(),
            b'h' => ((time.hour() + 11) % 12 + 1).into(),
            b'k' => ((time.hour() + 23) % 24 + 1).into(),
            b'm' => time.minute().into(),
            _ => time.second().into(),
        },
    };
    if token.ends_with('o') {
        ordinal(number)
    } else {
        format!("{number:0width$}", width = token.len())
    }
}

/// The year and number of a week that starts on Sunday. Week 1 holds 1 January.
fn locale_week(date: Date) -> (i16, i16) {
    let saturday = date.day_of_year() + 6 - i16::from(date.weekday().to_sunday_zero_offset());
    if saturday > date.days_in_year() {
        (date.year() + 1, 1)
    } else {
        (date.year(), (saturday + 6) / 7)
    }
}

fn ordinal(number: i64) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}
