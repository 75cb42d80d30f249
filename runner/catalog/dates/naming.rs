//! The names that one series of periodic notes has in one locale.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::vault::moment::{DateFormat, Locale, WeekRule};
use crate::vault::{PathError, Period, Series, VaultPath};

pub(super) fn length(period: Period) -> Span {
    match period {
        Period::Day => 1.day(),
        Period::Week => 1.week(),
        Period::Month => 1.month(),
    }
}

/// Notes that are numbered by ISO weeks cover those weeks, in any locale.
fn has_iso_weeks(series: &Series) -> bool {
    DateFormat::new(&series.format, Locale::default()).has_token(&['W'])
}

pub(super) fn needs_locale(period: Period, series: &Series) -> bool {
    DateFormat::needs_locale(&series.format) || (period == Period::Week && !has_iso_weeks(series))
}

pub(super) struct SeriesNames<'a> {
    period: Period,
    pub series: &'a Series,
    format: DateFormat,
    /// The format without its folders.
    file_format: DateFormat,
    pub week: WeekRule,
}

impl<'a> SeriesNames<'a> {
    pub(super) fn new(period: Period, series: &'a Series, locale: Locale) -> Self {
        let file = series.format.rsplit('/').next().unwrap_or_default();
        Self {
            period,
            series,
            format: DateFormat::new(&series.format, locale),
            file_format: DateFormat::new(file, locale),
            week: if has_iso_weeks(series) {
                WeekRule::ISO
            } else {
                locale.week
            },
        }
    }

    /// The days of the period in which `day` lies.
    pub(super) fn days(&self, day: Date) -> Range<Date> {
        let first = match self.period {
            Period::Day => day,
            Period::Week => self.week.start(day),
            Period::Month => day.first_of_month(),
        };
        first..first.saturating_add(length(self.period))
    }

    pub(super) fn day_named(&self, day: Date) -> Date {
        self.days_named(day).next().unwrap_or(day)
    }

    /// The days from which the period's name may have been made. Plugins take the first, or the one
    /// on which the note is made, and that matters to a numbered week in a month's folder.
    fn days_named(&self, day: Date) -> impl Iterator<Item = Date> {
        let is_numbered = self.period == Period::Week && self.format.has_token(&['w', 'W']);
        // With `YYYY-ww`, the December days of week 1 would give the name of last January's note.
        let is_misleading = self.file_format.has_token(&['Y', 'y']);
        let week = self.week;
        (self.days(day).start.series(1.day()))
            .take(if is_numbered { 7 } else { 1 })
            .filter(move |day| !(is_numbered && is_misleading) || week.number(*day).0 == day.year())
    }

    /// Where a new note goes.
    pub(super) fn path(&self, day: Date) -> Result<VaultPath, PathError> {
        self.path_from(self.day_named(day))
    }

    /// Where an existing one may lie.
    pub(super) fn paths(&self, day: Date) -> impl Iterator<Item = VaultPath> {
        (self.days_named(day)).filter_map(|day| self.path_from(day).ok())
    }

    fn path_from(&self, day: Date) -> Result<VaultPath, PathError> {
        let name = self.format.of_civil(day);
        let name = name.trim().trim_start_matches('/').trim_end_matches(".md");
        let file = format!("{name}.md");
        match &self.series.folder {
            Some(folder) => folder.join(&file),
            None => VaultPath::parse(&file),
        }
    }

    /// Whether a note's name tells its period without its folders. That of `YYYY/MM/DD` does not.
    pub(super) fn name_is_unique(&self) -> bool {
        self.file_format.has_token(&['Y', 'y', 'g', 'G'])
    }
}
