//! Moment.js date formats, which Obsidian uses for periodic notes and templates.

mod language;
mod languages;
mod locale;
mod parse;

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, ZonedDateTime};

use language::Counted;
pub use locale::Locale;
pub(crate) use locale::WeekRule;

/// Longer tokens come before those that they start with.
const TOKENS: &[&str] = &[
    "YYYYYY", "YYYYY", "YYYY", "YY", "Y", "yyyy", "yyy", "yy", "yo", "y", "NNNNN", "NNNN", "NNN",
    "NN", "N", "MMMM", "MMM", "MM", "Mo", "M", "DDDD", "DDDo", "DDD", "DD", "Do", "D", "dddd",
    "ddd", "dd", "do", "d", "e", "E", "Qo", "Q", "GGGGG", "GGGG", "GG", "ggggg", "gggg", "gg",
    "WW", "Wo", "W", "ww", "wo", "w", "HH", "H", "hh", "h", "kk", "k", "mm", "m", "ss", "s", "SSS",
    "SS", "S", "A", "a", "ZZ", "Z", "zz", "z", "X", "x", "LTS", "LT", "LLLL", "LLL", "LL", "L",
    "llll", "lll", "ll", "l",
];

/// A format, read once for one locale.
pub struct DateFormat {
    locale: Locale,
    pieces: Vec<FormatPiece>,
    /// Whether the months take the form that they have inside a date.
    inflected: bool,
}

enum FormatPiece {
    Text(String),
    Token(&'static str),
}

impl DateFormat {
    /// Text in `[brackets]` or after a backslash is copied.
    pub fn new(format: &str, locale: Locale) -> Self {
        let (mut pieces, mut expanded) = (Vec::new(), String::new());
        read(format, locale, &mut pieces, &mut expanded);
        let inflection = locale.language.inflection.as_ref();
        Self {
            locale,
            pieces,
            inflected: inflection.is_some_and(|inflection| inflection.when.is_match(&expanded)),
        }
    }

    /// Whether the format can give different text in different locales.
    pub(crate) fn needs_locale(format: &str) -> bool {
        let (mut pieces, mut expanded) = (Vec::new(), String::new());
        read(format, Locale::default(), &mut pieces, &mut expanded);
        let is_local = |token: &str| {
            token.ends_with('o')
                || token.starts_with(['g', 'w', 'e', 'a', 'A'])
                || token.starts_with("MMM")
                || token.starts_with("dd")
        };
        expanded != format
            || (pieces.iter()).any(|p| matches!(p, FormatPiece::Token(t) if is_local(t)))
    }

    /// Whether it has a token that starts with one of these letters.
    pub(crate) fn has_token(&self, letters: &[char]) -> bool {
        (self.pieces.iter())
            .any(|p| matches!(p, FormatPiece::Token(token) if token.starts_with(letters)))
    }

    pub fn of(&self, time: &ZonedDateTime) -> String {
        self.render(time.datetime(), time.offset())
    }

    /// The tokens that need a zone take it to be UTC.
    pub fn of_civil(&self, time: impl Into<DateTime>) -> String {
        self.render(time.into(), Offset::UTC)
    }

    fn render(&self, time: DateTime, offset: Offset) -> String {
        let written = self.pieces.iter().map(|piece| match piece {
            FormatPiece::Text(text) => Cow::from(text),
            FormatPiece::Token(token) => self.value(time, offset, token).into(),
        });
        written.collect()
    }

    fn value(&self, time: DateTime, offset: Offset, token: &str) -> String {
        let (date, language, week) = (time.date(), self.locale.language, self.locale.week);
        let month = usize::from(date.month().unsigned_abs()) - 1;
        let weekday = usize::from(date.weekday().to_sunday_zero_offset().unsigned_abs());
        let months = match &language.inflection {
            Some(inflection) if self.inflected => &inflection.months,
            _ => &language.months,
        };
        let instant = || offset.to_timestamp(time).unwrap_or_default();
        let number: i64 = match token {
            "MMMM" => return months.long.get(month),
            "MMM" => return months.short.get(month),
            "dddd" => return language.weekdays.long.get(weekday),
            "ddd" => return language.weekdays.short.get(weekday),
            "dd" => return language.shortest_weekdays.get(weekday),
            "A" => return language.part_of_day(time.time()).to_owned(),
            "a" => return language.part_of_day(time.time()).to_lowercase(),
            "NNNN" => return "Anno Domini".to_owned(),
            "N" | "NN" | "NNN" | "NNNNN" => return "AD".to_owned(),
            "z" | "zz" => return String::new(),
            "Z" | "ZZ" => {
                let minutes = offset.seconds().abs() / 60;
                let sign = if offset.seconds() < 0 { '-' } else { '+' };
                let colon = if token == "Z" { ":" } else { "" };
                return format!("{sign}{:02}{colon}{:02}", minutes / 60, minutes % 60);
            }
            "YYYYYY" => return format!("{:+07}", date.year()),
            "DDDD" => return format!("{:03}", date.day_of_year()),
            "DDD" => return date.day_of_year().to_string(),
            "DDDo" => return language.ordinal(date.day_of_year().into(), Counted::DayOfYear),
            "SSS" | "SS" | "S" => {
                return format!("{:03}", time.millisecond())[..token.len()].to_owned();
            }
            "X" => instant().as_second(),
            "x" => instant().as_millisecond(),
            "YY" => (date.year() % 100).into(),
            "GG" => (date.iso_week_date().year() % 100).into(),
            "gg" => (week.number(date).0 % 100).into(),
            _ => match token.as_bytes()[0] {
                b'Y' | b'y' => date.year().into(),
                b'Q' => ((date.month() + 2) / 3).into(),
                b'M' => date.month().into(),
                b'D' => date.day().into(),
                b'E' => date.weekday().to_monday_one_offset().into(),
                b'd' => date.weekday().to_sunday_zero_offset().into(),
                b'e' => date.weekday().since(week.first_day).into(),
                b'G' => date.iso_week_date().year().into(),
                b'W' => date.iso_week_date().week().into(),
                b'g' => week.number(date).0.into(),
                b'w' => week.number(date).1.into(),
                b'H' => time.hour().into(),
                b'h' => ((time.hour() + 11) % 12 + 1).into(),
                b'k' => ((time.hour() + 23) % 24 + 1).into(),
                b'm' => time.minute().into(),
                _ => time.second().into(),
            },
        };
        let counted = match token {
            "Do" => Counted::DayOfMonth,
            "do" => Counted::Weekday,
            "wo" | "Wo" => Counted::Week,
            "Mo" => Counted::Month,
            "Qo" | "yo" => Counted::Other,
            _ => return format!("{number:0width$}", width = token.len()),
        };
        language.ordinal(number, counted)
    }
}

/// `expanded` gets the format with its localised tokens, such as `LL`, written out.
fn read(format: &str, locale: Locale, pieces: &mut Vec<FormatPiece>, expanded: &mut String) {
    let token_at = |text: &str| TOKENS.iter().copied().find(|token| text.starts_with(token));
    let mut rest = format;
    while let Some(next) = rest.chars().next() {
        let after = &rest[next.len_utf8()..];
        let bracket = (next == '[').then(|| after.split('[').next()?.rfind(']'));
        let (piece, length) = if let Some(end) = bracket.flatten() {
            (FormatPiece::Text(after[..end].to_owned()), end + 2)
        } else if next == '\\' {
            let escaped: String =
                token_at(after).map_or_else(|| after.chars().take(1).collect(), str::to_owned);
            let length = escaped.len() + 1;
            (FormatPiece::Text(escaped), length)
        } else if let Some(token) = token_at(rest) {
            if let Some(localised) = locale.language.localised(token) {
                read(&localised, locale, pieces, expanded);
                rest = &rest[token.len()..];
                continue;
            }
            (FormatPiece::Token(token), token.len())
        } else {
            (FormatPiece::Text(next.to_string()), next.len_utf8())
        };
        pieces.push(piece);
        expanded.push_str(&rest[..length]);
        rest = &rest[length..];
    }
}

/// Reads `+1d` or `-2w`. As in Moment, `M` is months and `m` minutes.
pub(crate) fn shift(written: &str) -> Option<Span> {
    let unit = written.chars().next_back()?;
    let count: i64 = written[..written.len() - unit.len_utf8()].parse().ok()?;
    match unit {
        'y' | 'Y' => Span::new().try_years(count),
        'q' | 'Q' => Span::new().try_months(count.checked_mul(3)?),
        'M' => Span::new().try_months(count),
        'w' | 'W' => Span::new().try_weeks(count),
        'd' | 'D' => Span::new().try_days(count),
        'h' | 'H' => Span::new().try_hours(count),
        'm' => Span::new().try_minutes(count),
        's' => Span::new().try_seconds(count),
        _ => return None,
    }
    .ok()
}
