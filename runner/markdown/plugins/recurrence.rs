//! The Tasks plugin's rules of recurrence, such as `every 2 weeks on Monday when done`.

use std::fmt;

use jiff::Span;
use jiff::civil::Date;

use crate::markdown::calendar_names::{self, MONTHS, position_of};

/// The plugin's week starts on Monday.
const WEEKDAYS: [&str; 7] = {
    let mut names = calendar_names::WEEKDAYS;
    names.rotate_left(1);
    names
};
const WORKING_DAYS: [usize; 5] = [0, 1, 2, 3, 4];
const LONGEST_INTERVAL: i32 = 1000;
/// How far ahead a day that fits is looked for.
const HORIZON_DAYS: usize = 100 * 366;

/// A parsed rule, which gives the date of a task's next occurrence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TaskRecurrence {
    interval: i32,
    period: RecurrenceUnit,
    /// Counted from 0, as are weekdays.
    months: Vec<usize>,
    /// Of the month. A negative one counts from its end.
    days: Vec<i32>,
    /// Each with its place in the month, if only one of them is meant.
    weekdays: Vec<(usize, Option<i32>)>,
    end: Option<SeriesEnd>,
    /// Whether the next one counts from the day on which this one is done.
    pub when_done: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd)]
enum RecurrenceUnit {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SeriesEnd {
    Times(u32),
    Until(Date),
}

impl RecurrenceUnit {
    const ALL: [Self; 5] = [Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Year => "year",
        }
    }
}

impl TaskRecurrence {
    /// `None` unless every word is understood.
    pub(crate) fn read(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let words: Vec<&str> = (text.split([' ', ',']))
            .filter(|word| !matches!(*word, "" | "and" | "or" | "the" | "on" | "in"))
            .collect();
        let words = words.strip_prefix(&["every"])?;
        let (words, when_done) =
            (words.strip_suffix(&["when", "done"])).map_or((words, false), |rest| (rest, true));
        let (words, end) = match words {
            [rest @ .., "for", count, "time" | "times"] => {
                (rest, Some(SeriesEnd::Times(count.parse().ok()?)))
            }
            [rest @ .., "until", month, day, year] => {
                let month = named(&MONTHS, month)? as i8 + 1;
                let day = day.parse().ok().or_else(|| ordinal(day)?.try_into().ok())?;
                let last = Date::new(year.parse().ok()?, month, day).ok()?;
                (rest, Some(SeriesEnd::Until(last)))
            }
            _ => (words, None),
        };
        let (interval, words) = match words.first()?.parse() {
            Ok(interval) => (interval, &words[1..]),
            Err(_) => (1, words),
        };
        let first = words.first()?.trim_end_matches('s');
        let (period, details) = match RecurrenceUnit::ALL
            .into_iter()
            .find(|it| it.name() == first)
        {
            Some(period) => (period, &words[1..]),
            None if named(&MONTHS, first).is_some() => (RecurrenceUnit::Year, words),
            None if ordinal(first).is_some() => return None,
            None => (RecurrenceUnit::Week, words),
        };
        let mut rule = Self {
            interval,
            period,
            months: Vec::new(),
            days: Vec::new(),
            weekdays: Vec::new(),
            end,
            when_done,
        };
        rule.read_details(details)?;
        let is_readable = period >= RecurrenceUnit::Week || details.is_empty();
        ((1..=LONGEST_INTERVAL).contains(&interval) && is_readable).then_some(rule)
    }

    fn read_details(&mut self, words: &[&str]) -> Option<()> {
        let mut words = words.iter().copied().peekable();
        while let Some(word) = words.next() {
            if let Some(mut place) = ordinal(word) {
                if place > 0 && words.next_if_eq(&"last").is_some() {
                    place = -place;
                }
                match words.peek().and_then(|next| named(&WEEKDAYS, next)) {
                    Some(weekday) => self.weekdays.push((weekday, Some(place))),
                    None => self.days.push(place),
                }
                words.next_if(|next| *next == "day" || named(&WEEKDAYS, next).is_some());
            } else if word.trim_end_matches('s') == "weekday" {
                self.weekdays.extend(WORKING_DAYS.map(|day| (day, None)));
            } else if let Some(weekday) = named(&WEEKDAYS, word) {
                self.weekdays.push((weekday, None));
            } else {
                self.months.push(named(&MONTHS, word)?);
            }
        }
        self.months.sort_unstable();
        self.weekdays
            .sort_by_key(|(day, place)| (place.is_some(), *day));
        self.days.sort_by_key(|day| (*day < 0, day.abs()));
        Some(())
    }

    /// The first day after `start` of a series that began then. `None` once the series has ended.
    pub(crate) fn next(&self, start: Date) -> Option<Date> {
        let next = if self.months.is_empty() && self.days.is_empty() && self.weekdays.is_empty() {
            // A month that is too short gives its last day.
            start
                .checked_add(match self.period {
                    RecurrenceUnit::Hour => Span::new().days((self.interval + 23) / 24),
                    RecurrenceUnit::Day => Span::new().days(self.interval),
                    RecurrenceUnit::Week => Span::new().weeks(self.interval),
                    RecurrenceUnit::Month => Span::new().months(self.interval),
                    RecurrenceUnit::Year => Span::new().years(self.interval),
                })
                .ok()?
        } else {
            let later = std::iter::successors(start.tomorrow().ok(), |day| day.tomorrow().ok());
            let mut later = later.take(HORIZON_DAYS).zip(1..);
            later.find(|&(day, since)| self.fits(start, day, since))?.0
        };
        match self.end {
            Some(SeriesEnd::Times(..=1)) => None,
            Some(SeriesEnd::Until(last)) if next > last => None,
            _ => Some(next),
        }
    }

    /// `day` is `since` days after `start`.
    fn fits(&self, start: Date, day: Date, since: i32) -> bool {
        let weekday = |date: Date| date.weekday().to_monday_zero_offset();
        let years = i32::from(day.year() - start.year());
        let periods = match self.period {
            RecurrenceUnit::Hour | RecurrenceUnit::Day => since,
            RecurrenceUnit::Week => (since + i32::from(weekday(start))) / 7,
            RecurrenceUnit::Month => years * 12 + i32::from(day.month() - start.month()),
            RecurrenceUnit::Year => years,
        };
        let forwards = i32::from(day.day());
        let backwards = forwards - i32::from(day.days_in_month()) - 1;
        let is_its_weekday = |(wanted, place): &(usize, Option<i32>)| {
            let places = [(forwards + 6) / 7, (backwards - 6) / 7];
            *wanted == weekday(day) as usize && place.is_none_or(|place| places.contains(&place))
        };
        let is_its_day = match (&self.days[..], &self.weekdays[..]) {
            ([], []) if self.period == RecurrenceUnit::Week => weekday(day) == weekday(start),
            ([], []) => day.day() == start.day(),
            (days, weekdays) => {
                (days.is_empty() || days.contains(&forwards) || days.contains(&backwards))
                    && (weekdays.is_empty() || weekdays.iter().any(is_its_weekday))
            }
        };
        periods % self.interval == 0
            && is_its_day
            && (self.months.is_empty() || self.months.contains(&(day.month() as usize - 1)))
    }
}

/// As the plugin writes a rule back.
impl fmt::Display for TaskRecurrence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let months = list(self.months.iter().map(|&it| MONTHS[it].to_owned()), " and ");
        let names = |placed: bool| {
            let days = self
                .weekdays
                .iter()
                .filter(move |it| it.1.is_some() == placed);
            days.map(|(day, place)| match place {
                Some(place) => format!("{} {}", ordinal_text(*place), WEEKDAYS[*day]),
                None => WEEKDAYS[*day].to_owned(),
            })
        };
        let weekdays = match self.weekdays == WORKING_DAYS.map(|day| (day, None)) {
            true => "weekdays".to_owned(),
            false => list(names(false), ", "),
        };
        let days = self.days.iter().map(|&day| ordinal_text(day));
        let places = list(days.chain(names(true)), " and ");
        let mut parts = [(" in ", months), (" on ", weekdays), (" on the ", places)];
        let period = match (self.interval, self.period) {
            (1, RecurrenceUnit::Year) if !parts[0].1.is_empty() => std::mem::take(&mut parts[0].1),
            (1, RecurrenceUnit::Week) if parts[1].1 == "weekdays" => {
                parts[1].1.clear();
                "weekday".to_owned()
            }
            (1, period) => period.name().to_owned(),
            (interval, period) => format!("{interval} {}s", period.name()),
        };
        write!(f, "every {period}")?;
        for (opening, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
            write!(f, "{opening}{part}")?;
        }
        match self.end {
            Some(SeriesEnd::Times(1)) => f.write_str(" for 1 time")?,
            Some(SeriesEnd::Times(count)) => write!(f, " for {count} times")?,
            Some(SeriesEnd::Until(last)) => {
                let month = MONTHS[last.month() as usize - 1];
                write!(f, " until {month} {}, {}", last.day(), last.year())?
            }
            None => {}
        }
        f.write_str(if self.when_done { " when done" } else { "" })
    }
}

/// The position of the name that `word` is, or the start or the plural of.
fn named(names: &[&str], word: &str) -> Option<usize> {
    position_of(names, word.strip_suffix('s').unwrap_or(word))
}

fn ordinal(word: &str) -> Option<i32> {
    match word {
        "first" => Some(1),
        "second" => Some(2),
        "third" => Some(3),
        "last" => Some(-1),
        _ => (["st", "nd", "rd", "th"].iter())
            .find_map(|ending| word.strip_suffix(ending)?.parse().ok())
            .filter(|place| (1..=31).contains(place)),
    }
}

fn ordinal_text(place: i32) -> String {
    let ending = match place.abs() {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    match place {
        -1 => "last".to_owned(),
        ..0 => format!("{}{ending} last", -place),
        _ => format!("{place}{ending}"),
    }
}

fn list(items: impl Iterator<Item = String>, before_last: &str) -> String {
    match &items.collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("{}{before_last}{last}", others.join(", "))
        }
        one => one.concat(),
    }
}
