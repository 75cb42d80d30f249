//! A language of dates, with its rule for weeks.

use std::fmt;
use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};

use super::language::Language;
use super::languages::LANGUAGES;

/// Decides the names in a date and the numbers of weeks.
#[derive(Clone, Copy)]
pub struct Locale {
    pub(super) language: &'static Language,
    pub(crate) week: WeekRule,
}

/// On which day weeks start, and which is the first of a year.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct WeekRule {
    pub(super) first_day: Weekday,
    /// Week 1 is the one that holds this day of January.
    january: i8,
}

impl Locale {
    /// Moment's default, US English, comes first.
    pub fn all() -> impl Iterator<Item = Self> {
        LANGUAGES.iter().map(Self::of)
    }

    fn of(language: &'static Language) -> Self {
        Self {
            language,
            week: language.week,
        }
    }

    /// Whether it is a region whose names are those of a commoner locale.
    pub(crate) fn is_variant(self) -> bool {
        self.language.is_variant
    }

    /// As the Calendar and Periodic Notes plugins set it: they leave Moment's `doy` alone, which
    /// moves the day that week 1 must hold.
    pub fn starting_weeks_on(self, first_day: Weekday) -> Self {
        let moved = first_day.to_sunday_zero_offset() - self.week.first_day.to_sunday_zero_offset();
        let week = WeekRule::new(first_day, self.week.january + moved);
        Self { week, ..self }
    }
}

impl Default for Locale {
    fn default() -> Self {
        Self::of(&LANGUAGES[0])
    }
}

/// Takes Moment's name, such as `de` or `en-gb`, or that of its home region, such as `de_DE.UTF-8`.
impl FromStr for Locale {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let name = written.trim().split('.').next().unwrap_or_default();
        let found = Self::all().find(|Self { language, .. }| {
            language.name.eq_ignore_ascii_case(&name.replace('_', "-"))
                || language
                    .region
                    .eq_ignore_ascii_case(&name.replace('-', "_"))
        });
        found.ok_or_else(|| {
            let known: Vec<String> = Self::all().map(|locale| locale.to_string()).collect();
            format!(
                "`{written:.40}` is not a known locale; take the one whose dates are like yours: {}",
                known.join(", ")
            )
        })
    }
}

impl fmt::Display for Locale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.language.name.fmt(f)
    }
}

impl fmt::Debug for Locale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} {:?}", self.week)
    }
}

impl WeekRule {
    pub(crate) const ISO: Self = Self::new(Weekday::Monday, 4);
    pub(crate) const US: Self = Self::new(Weekday::Sunday, 1);

    pub(super) const fn new(first_day: Weekday, january: i8) -> Self {
        Self { first_day, january }
    }

    /// That day of the week in which `date` lies.
    pub(crate) fn day(self, weekday: Weekday, date: Date) -> Date {
        (self.start(date)).saturating_add(weekday.since(self.first_day).days())
    }

    pub(crate) fn start(self, date: Date) -> Date {
        date.saturating_sub(date.weekday().since(self.first_day).days())
    }

    /// The first day of week 1.
    pub(super) fn first_of_year(self, year: i16) -> Option<Date> {
        let new_year = Date::new(year, 1, 1).ok()?;
        Some(self.start(new_year.saturating_add((self.january - 1).days())))
    }

    /// The year and number of the week in which `date` lies.
    pub(crate) fn number(self, date: Date) -> (i16, i16) {
        // This day of each week lies within the first seven of the year in week 1, and only then.
        let deciding = self.start(date).saturating_add((7 - self.january).days());
        (deciding.year(), (deciding.day_of_year() + 6) / 7)
    }
}
