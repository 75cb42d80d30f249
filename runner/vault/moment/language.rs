//! What Moment knows of one language: names, ordinals, parts of the day and the localised formats.

use std::sync::LazyLock;

use jiff::civil::Time;
use regex::Regex;

use super::WeekRule;

pub(super) struct Language {
    /// Moment's name for it.
    pub name: &'static str,
    /// The library's.
    pub region: &'static str,
    pub is_variant: bool,
    pub week: WeekRule,
    pub months: Lengths,
    pub inflection: Option<Inflection>,
    /// From Sunday.
    pub weekdays: Lengths,
    pub shortest_weekdays: Names,
    pub ordinal_suffix: fn(i64, Counted) -> &'static str,
    /// Each with the time, as hours and minutes, at which it ends.
    pub parts_of_day: &'static [(i16, &'static str)],
    /// `LT`, `L`, `LL`, `LLL` and `LLLL`. Each may use those before it.
    pub formats: [&'static str; 5],
    /// Those of `l` to `llll` that are not their capitals' format with shorter tokens.
    pub short_formats: &'static [(&'static str, &'static str)],
}

pub(super) struct Lengths {
    pub long: Names,
    pub short: Names,
}

/// The months in formats that match `when`.
pub(super) struct Inflection {
    pub when: &'static LazyLock<Regex>,
    pub months: Lengths,
}

/// What an ordinal counts, which decides its ending in many languages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counted {
    DayOfMonth,
    DayOfYear,
    Weekday,
    Week,
    Month,
    Other,
}

/// The library's names, and how Moment departs from them.
#[derive(Clone, Copy)]
pub(super) struct Names {
    library: &'static [&'static str],
    respell: fn(&str) -> String,
    /// From the library's spelling to Moment's, in place of `respell`.
    exceptions: &'static [(&'static str, &'static str)],
}

impl Names {
    pub(super) const fn of(library: &'static [&'static str]) -> Self {
        Self {
            library,
            respell: str::to_owned,
            exceptions: &[],
        }
    }

    pub(super) const fn each(self, respell: fn(&str) -> String) -> Self {
        Self { respell, ..self }
    }

    pub(super) const fn except(self, exceptions: &'static [(&'static str, &'static str)]) -> Self {
        Self { exceptions, ..self }
    }

    pub(super) fn get(&self, index: usize) -> String {
        let name = self.library[index].trim();
        match self.exceptions.iter().find(|(theirs, _)| *theirs == name) {
            Some((_, moments)) => (*moments).to_owned(),
            None => (self.respell)(name),
        }
    }
}

impl Language {
    pub(super) fn ordinal(&self, number: i64, counted: Counted) -> String {
        format!("{number}{}", (self.ordinal_suffix)(number, counted))
    }

    pub(super) fn part_of_day(&self, time: Time) -> &'static str {
        let clock = i16::from(time.hour()) * 100 + i16::from(time.minute());
        let part = self.parts_of_day.iter().find(|(end, _)| clock < *end);
        part.map_or("", |(_, name)| name)
    }

    /// The format that a token such as `LL` stands for.
    pub(super) fn localised(&self, token: &str) -> Option<String> {
        let [time, dates @ ..] = self.formats;
        match token {
            "LT" => Some(time.to_owned()),
            "LTS" => {
                let separator = if time.contains('.') { '.' } else { ':' };
                Some(time.replace("mm", &format!("mm{separator}ss")))
            }
            _ if token.starts_with('L') => Some(dates[token.len() - 1].to_owned()),
            _ if token.starts_with('l') => {
                let own = self.short_formats.iter().find(|(name, _)| *name == token);
                Some(own.map_or_else(|| shortened(dates[token.len() - 1]), |own| own.1.to_owned()))
            }
            _ => None,
        }
    }
}

fn shortened(format: &str) -> String {
    let month = if format.contains("MMMM") {
        "MMMM"
    } else {
        "MM"
    };
    (format.replace(month, &month[1..]).replace("DD", "D"))
        .replace("dddd", "ddd")
        .replace("LLL", "lll")
        .replace("LL", "ll")
}
