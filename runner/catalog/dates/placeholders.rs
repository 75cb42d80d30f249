//! The placeholders of Obsidian's core templates, and those that Periodic Notes adds.

use jiff::ZonedDateTime;
use jiff::civil::{Date, DateTime};

use super::naming::SeriesNames;
use super::{PeriodicNote, VaultDates};
use crate::markdown::{TypedValue, WrittenTime};
use crate::vault::moment::{self, DateFormat, Locale};
use crate::vault::{Period, SetIn, weekday_named};

const TIME_FORMAT: &str = "HH:mm";
/// Longer text between braces is no placeholder.
const MAX_PLACEHOLDER: usize = 120;

struct DatePlaceholders<'a> {
    dates: &'a VaultDates,
    title: &'a str,
    now: &'a ZonedDateTime,
    note: Option<&'a PeriodicNote>,
}

impl VaultDates {
    /// Fills `{{title}}`, `{{date}}`, `{{time}}`, `{{date:FORMAT}}`, `{{date+1d:FORMAT}}`,
    /// `{{yesterday}}`, `{{tomorrow}}`, `{{monday:FORMAT}}` and `{{month:FORMAT}}`. All else is
    /// copied as it is.
    pub fn fill(&self, template: &str, title: &str, now: &ZonedDateTime) -> String {
        let placeholders = DatePlaceholders {
            dates: self,
            title,
            now,
            note: None,
        };
        placeholders.fill(template)
    }

    /// As [`Self::fill`], but with the date of the note.
    pub(crate) fn fill_for(
        &self,
        note: &PeriodicNote,
        template: &str,
        now: &ZonedDateTime,
    ) -> String {
        let placeholders = DatePlaceholders {
            dates: self,
            title: note.path.stem(),
            now,
            note: Some(note),
        };
        placeholders.fill(template)
    }

    /// A Moment format, in the vault's locale.
    pub(crate) fn format(&self, format: &str, now: &ZonedDateTime) -> DateFormat {
        let locale = DateFormat::needs_locale(format).then(|| self.locale(now));
        DateFormat::new(format, locale.unwrap_or_default())
    }

    pub(crate) fn locale(&self, now: &ZonedDateTime) -> Locale {
        self.locales(now)[0]
    }

    /// The time that a text names, in `now`'s zone. With no format, it must be ISO, be just as the
    /// owner's settings write dates or daily notes, or have only one reading.
    pub(crate) fn read(
        &self,
        text: &str,
        format: Option<&str>,
        now: &ZonedDateTime,
    ) -> Option<DateTime> {
        let (text, zone) = (text.trim(), now.time_zone());
        let parse = |format: &DateFormat| format.parse(text, now.date(), zone);
        if let Some(format) = format {
            return parse(&self.format(format, now));
        }
        let start = |time: WrittenTime| zone.to_datetime(time.range(zone).start);
        let daily = self.settings.periodic.series(Period::Day).ok();
        let daily = daily.and_then(|series| series.format.rsplit('/').next());
        let in_own_format = |format: &str| {
            let format = self.format(format, now);
            parse(&format).filter(|time| format.of_civil(*time) == text)
        };
        match text {
            "now" => Some(now.datetime()),
            "today" => Some(now.date().into()),
            _ => (WrittenTime::exact(text).map(start))
                .or_else(|| in_own_format(self.settings.date_format.as_deref()?))
                .or_else(|| in_own_format(daily?))
                .or_else(|| TypedValue::of_property(&text.into()).as_time().map(start)),
        }
    }
}

impl DatePlaceholders<'_> {
    fn fill(&self, template: &str) -> String {
        let mut filled = String::with_capacity(template.len());
        let mut rest = template;
        while let Some((before, after)) = rest.split_once("{{") {
            filled.push_str(before);
            let placeholder = after[..after.floor_char_boundary(MAX_PLACEHOLDER)]
                .split_once("}}")
                .map(|(inside, _)| inside);
            match placeholder.and_then(|inside| Some((inside, self.value(inside)?))) {
                Some((inside, value)) => {
                    filled.push_str(&value);
                    rest = &after[inside.len() + 2..];
                }
                None => {
                    filled.push_str("{{");
                    rest = after;
                }
            }
        }
        filled + rest
    }

    fn value(&self, inside: &str) -> Option<String> {
        let (name, format) = inside
            .split_once(':')
            .map_or((inside, None), |(name, format)| (name, Some(format.trim())));
        let (name, shift) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
        let (name, shift) = (name.trim().to_ascii_lowercase(), shift.trim());
        let settings = &self.dates.settings;
        let day = self.note.map_or(self.now.date(), |note| note.date);
        let (day, usual_format) = match name.as_str() {
            "title" if shift.is_empty() && format.is_none() => return Some(self.title.to_owned()),
            "date" => (day, self.date_format()),
            "time" => (day, settings.time_format.as_deref().unwrap_or(TIME_FORMAT)),
            "yesterday" => (day.yesterday().ok()?, self.format_of(Period::Day)),
            "tomorrow" => (day.tomorrow().ok()?, self.format_of(Period::Day)),
            "month" if self.note.is_some() => (day.first_of_month(), self.format_of(Period::Month)),
            weekday => (self.in_week(weekday, day)?, format?),
        };
        let format = format.unwrap_or(usual_format);
        let format = self.dates.format(format, self.now);
        let time = day.to_datetime(self.now.time());
        Some(match shift {
            "" if day == self.now.date() => format.of(self.now),
            "" => format.of_civil(time),
            shift => format.of_civil(time.checked_add(moment::shift(shift)?).ok()?),
        })
    }

    /// The plugins write `{{date}}` as they do their note's name.
    fn date_format(&self) -> &str {
        let settings = &self.dates.settings;
        let series = (self.note).and_then(|note| settings.periodic.series(note.period).ok());
        match series.filter(|series| series.set_in == SetIn::Plugin) {
            Some(series) => &series.format,
            None => (settings.date_format.as_deref()).unwrap_or(Period::Day.usual_format()),
        }
    }

    fn format_of(&self, period: Period) -> &str {
        let series = self.dates.settings.periodic.series(period);
        series.map_or(period.usual_format(), |series| &series.format)
    }

    fn in_week(&self, weekday: &str, day: Date) -> Option<Date> {
        let weekday = weekday_named(weekday)?;
        let locale = self.dates.locale(self.now);
        let week = match self.dates.settings.periodic.series(Period::Week) {
            Ok(series) => SeriesNames::new(Period::Week, series, locale).week,
            Err(_) => locale.week,
        };
        Some(week.day(weekday, day))
    }
}
