//! Reading a date in a Moment format, as forgivingly as Moment does: whatever stands between the
//! tokens is skipped, and one digit will do for two.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::language::Names;
use super::{DateFormat, FormatPiece, WeekRule};

#[derive(Default)]
struct WrittenUnits {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    week: Option<(WeekRule, i64)>,
    weekday: Option<Weekday>,
    hour: i64,
    minute: i64,
    second: i64,
    is_afternoon: Option<bool>,
}

impl DateFormat {
    /// Larger units that the format lacks are those of `today`; smaller ones are the first.
    pub(crate) fn parse(&self, text: &str, today: Date, zone: &TimeZone) -> Option<DateTime> {
        let text = text.to_lowercase();
        let (mut rest, mut units) = (text.as_str(), WrittenUnits::default());
        for piece in &self.pieces {
            match piece {
                FormatPiece::Text(text) => {
                    rest = rest.strip_prefix(&text.to_lowercase()).unwrap_or(rest);
                }
                FormatPiece::Token(token @ ("X" | "x")) => {
                    let scale = if *token == "X" { 1000 } else { 1 };
                    let instant = number(&mut rest, 15)?.checked_mul(scale)?;
                    return Some(zone.to_datetime(Timestamp::from_millisecond(instant).ok()?));
                }
                // A date alone is read by a format that also has the time.
                FormatPiece::Token(token) => match self.read_unit(token, &mut rest, &mut units) {
                    None if !token.starts_with(['H', 'h', 'k', 'm', 's', 'a', 'A']) => return None,
                    _ => {}
                },
            }
        }
        Some(units.date(today)?.to_datetime(units.time()?))
    }

    fn read_unit(&self, token: &str, rest: &mut &str, units: &mut WrittenUnits) -> Option<()> {
        let (language, week) = (self.locale.language, self.locale.week);
        let from_sunday = |days: i64| Weekday::Sunday.wrapping_add(days);
        match token {
            "MMMM" | "MMM" => {
                let inflected = language.inflection.iter().map(|it| &it.months);
                let forms = inflected.chain([&language.months]);
                let forms = forms.flat_map(|months| [months.long, months.short]);
                units.month = Some(name(rest, forms, 12)? + 1);
            }
            "dddd" | "ddd" | "dd" => {
                let days = &language.weekdays;
                let forms = [days.long, days.short, language.shortest_weekdays];
                units.weekday = Some(from_sunday(name(rest, forms.into_iter(), 7)?));
            }
            "A" | "a" => units.is_afternoon = Some(rest.trim_start().starts_with('p')),
            "YY" | "GG" | "gg" => {
                let year = number(rest, 2)?;
                units.year = Some(year + if year > 68 { 1900 } else { 2000 });
            }
            "DDD" | "DDDD" | "DDDo" => units.day_of_year = Some(number(rest, 3)?),
            _ => match token.as_bytes()[0] {
                b'Y' | b'y' | b'G' | b'g' => units.year = Some(number(rest, 4)?),
                b'Q' => units.month = Some(number(rest, 1)? * 3 - 2),
                b'M' => units.month = Some(number(rest, 2)?),
                b'D' => units.day = Some(number(rest, 2)?),
                b'W' => units.week = Some((WeekRule::ISO, number(rest, 2)?)),
                b'w' => units.week = Some((week, number(rest, 2)?)),
                b'd' | b'E' => units.weekday = Some(from_sunday(number(rest, 1)?)),
                b'e' => units.weekday = Some(week.first_day.wrapping_add(number(rest, 1)?)),
                b'H' | b'h' | b'k' => units.hour = number(rest, 2)? % 24,
                b'm' => units.minute = number(rest, 2)?,
                b's' => units.second = number(rest, 2)?,
                _ => {}
            },
        }
        Some(())
    }
}

impl WrittenUnits {
    fn date(&self, today: Date) -> Option<Date> {
        let year = self.year.map_or(Ok(today.year()), i16::try_from).ok()?;
        if let Some(day) = self.day_of_year {
            let first = Date::new(year, 1, 1).ok()?;
            return first.with().day_of_year(day as i16).build().ok();
        }
        if let Some((rule, week)) = self.week.filter(|_| self.day.is_none()) {
            let start = rule.first_of_year(year)?;
            let start = start.checked_add((week - 1).weeks()).ok()?;
            let day = rule.day(self.weekday.unwrap_or(rule.first_day), start);
            return (rule.number(start) == (year, week as i16)).then_some(day);
        }
        let (month, day) = match (self.year, self.month) {
            (None, None) => (today.month().into(), self.day.unwrap_or(today.day().into())),
            (_, month) => (month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        Date::new(year, month as i8, day as i8).ok()
    }

    fn time(&self) -> Option<Time> {
        let hour = match self.is_afternoon {
            Some(true) if self.hour < 12 => self.hour + 12,
            Some(false) if self.hour == 12 => 0,
            _ => self.hour,
        };
        Time::new(hour as i8, self.minute as i8, self.second as i8, 0).ok()
    }
}

/// The next digits, at most `width` of them.
fn number(rest: &mut &str, width: usize) -> Option<i64> {
    let from = &rest[rest.find(|c: char| c.is_ascii_digit())?..];
    let length = from.bytes().take(width).take_while(u8::is_ascii_digit);
    let digits;
    (digits, *rest) = from.split_at(length.count());
    digits.parse().ok()
}

/// The index of the first name in the text, in its longest form.
fn name(rest: &mut &str, forms: impl Iterator<Item = Names>, count: usize) -> Option<i64> {
    let names = forms.flat_map(|form| (0..count).map(move |index| (index, form.get(index))));
    let found = names.filter_map(|(index, name)| {
        let name = name.to_lowercase();
        let at = rest.find(&name)?;
        Some((at, std::cmp::Reverse(name.len()), index))
    });
    let (at, length, index) = found.min()?;
    *rest = &rest[at + length.0..];
    Some(index as i64)
}
