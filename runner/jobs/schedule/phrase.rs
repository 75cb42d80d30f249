//! Schedules in plain English. The grammar is strict: a word that it does not know is an error.
//!
//! A phrase is a series of clauses in any order: a period (`every 2 hours`), days (`weekdays`,
//! `on the 1st`, `last friday of the month`), times (`at 6pm and 9pm`) and a window
//! (`from 9am to 5pm`).

use std::collections::{BTreeSet, VecDeque};

use jiff::civil::Time;

use super::Recurrence;
use super::calendar::{Calendar, Days, MINUTES_PER_DAY};
use super::words::{ORDINALS, month_named, weekday_named};

const MAX_COUNT: u32 = 1000;
const FILLERS: [&str; 8] = ["on", "the", "and", "of", "in", "once", "a", "&"];

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Year,
}

#[derive(Default)]
struct Clauses {
    period: Option<(u32, Unit)>,
    weekdays: BTreeSet<u32>,
    days_of_month: BTreeSet<u32>,
    months: BTreeSet<u32>,
    special_day: Option<Days>,
    times: BTreeSet<u32>,
    window: Option<(u32, u32)>,
}

struct PhraseWords(VecDeque<String>);

pub(super) fn parse(text: &str) -> Result<Recurrence, String> {
    let mut words = PhraseWords::of(text);
    let mut clauses = Clauses::default();
    while let Some(word) = words.next() {
        clauses.read(&word, &mut words)?;
    }
    clauses.compile()
}

/// A lone time of day, such as `6pm` or `7:30`.
pub(super) fn parse_time(text: &str) -> Result<Time, String> {
    let mut words = PhraseWords::of(text);
    let minute = words.time()?;
    match words.next() {
        None => Ok(jiff::civil::time(
            (minute / 60) as i8,
            (minute % 60) as i8,
            0,
            0,
        )),
        Some(word) => Err(format!("`{word}` is not understood after the time")),
    }
}

impl PhraseWords {
    fn of(text: &str) -> Self {
        let text = text.replace("a.m.", "am").replace("p.m.", "pm");
        let text = text.trim_end_matches('.').replace(',', " ");
        let text = text.replace(['-', '–'], " to ");
        let mut words = VecDeque::<String>::new();
        for word in text.split_whitespace() {
            match words.back_mut() {
                Some(number) if matches!(word, "am" | "pm") => number.push_str(word),
                _ => words.push_back(word.to_owned()),
            }
        }
        Self(words)
    }

    fn next(&mut self) -> Option<String> {
        self.0.pop_front()
    }

    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = read(self.0.front()?)?;
        self.next();
        Some(value)
    }

    fn skip(&mut self, any_of: &[&str]) -> bool {
        self.take(|word| any_of.contains(&word).then_some(()))
            .is_some()
    }

    fn time(&mut self) -> Result<u32, String> {
        self.take(minute_of_day)
            .ok_or_else(|| match self.0.front() {
                Some(word) => format!("`{word}` is not a time of day, such as 7:30, 18:00 or 6pm"),
                None => "a time of day is missing at the end".to_owned(),
            })
    }
}

impl Clauses {
    fn read(&mut self, word: &str, words: &mut PhraseWords) -> Result<(), String> {
        match word {
            _ if FILLERS.contains(&word) => {}
            "every" | "each" => self.read_period(words)?,
            "hourly" | "hour" => self.set_period(1, Unit::Hour)?,
            "daily" | "everyday" | "nightly" | "day" => self.set_period(1, Unit::Day)?,
            "weekly" | "week" => self.set_period(1, Unit::Week)?,
            "monthly" | "month" => self.set_period(1, Unit::Month)?,
            "yearly" | "annually" | "year" => self.set_period(1, Unit::Year)?,
            "weekday" | "weekdays" => self.weekdays.extend(1..=5),
            "weekend" | "weekends" => self.weekdays.extend([0, 6]),
            "at" => self.read_times(words)?,
            "from" | "between" if self.window.is_none() => {
                let start = words.time()?;
                words.skip(&["to", "and", "until"]);
                self.window = Some((start, words.time()?));
            }
            _ => self.read_day(word, words)?,
        }
        Ok(())
    }

    fn read_period(&mut self, words: &mut PhraseWords) -> Result<(), String> {
        let glued = words.take(|word| {
            let (number, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit())?);
            Some((number.parse().ok()?, unit_named(unit)?))
        });
        if let Some((count, unit)) = glued {
            return self.set_period(count, unit);
        }
        if words.0.iter().eq(["second"]) {
            return Err("the shortest period is one minute, not a second".into());
        }
        let count = words.take(count_named);
        let before_weekday = words
            .0
            .front()
            .is_some_and(|word| weekday_named(word).is_some());
        match (count, words.take(unit_named)) {
            (_, Some(unit)) => self.set_period(count.unwrap_or(1), unit),
            (Some(weeks), None) if before_weekday => self.set_period(weeks, Unit::Week),
            (Some(_), None) => Err(
                "after the number come minutes, hours, days, weeks or months; \
                 the shortest period is one minute"
                    .into(),
            ),
            (None, None) => Ok(()),
        }
    }

    fn set_period(&mut self, count: u32, unit: Unit) -> Result<(), String> {
        if !(1..=MAX_COUNT).contains(&count) {
            return Err(format!("the number must lie between 1 and {MAX_COUNT}"));
        }
        match (self.period, count, unit) {
            (None, ..) => self.period = Some((count, unit)),
            // "every day" adds nothing to "every hour".
            (Some((_, Unit::Minute | Unit::Hour)), 1, Unit::Day) => {}
            (Some(period), ..) if period == (count, unit) => {}
            _ => return Err("it names two periods; make them two items of a list".into()),
        }
        Ok(())
    }

    fn read_times(&mut self, words: &mut PhraseWords) -> Result<(), String> {
        if !self.times.is_empty() {
            return Err("it says `at` twice; make each part an item of a list".into());
        }
        let mut written = Vec::new();
        loop {
            written.extend(words.0.front().cloned());
            self.times.insert(words.time()?);
            words.skip(&["and", "&"]);
            if words
                .0
                .front()
                .and_then(|word| minute_of_day(word))
                .is_none()
            {
                break;
            }
        }
        // In "at 2 and 4pm" the first time may or may not share the `pm`.
        let bare = written
            .iter()
            .find(|time| matches!(time.parse(), Ok(1..=11u32)));
        match bare {
            Some(time) if written.iter().any(|time| time.ends_with("pm")) => {
                Err(format!("`{time}` could be {time}am or {time}pm; say which"))
            }
            _ => Ok(()),
        }
    }

    fn read_day(&mut self, word: &str, words: &mut PhraseWords) -> Result<(), String> {
        if let Some(first) = weekday_named(word) {
            let mut last = first;
            if words.skip(&["to", "through", "thru"]) {
                last = words
                    .take(weekday_named)
                    .ok_or("a weekday must follow `to`")?;
            }
            let length = (last + 7 - first) % 7;
            self.weekdays
                .extend((first..=first + length).map(|day| day % 7));
        } else if let Some(month) = month_named(word) {
            self.months.insert(month);
            self.days_of_month
                .extend(words.take(|day| day.parse::<u32>().ok()));
        } else if word == "last" {
            let day = match words.take(weekday_named) {
                Some(weekday) => Days::LastWeekday(weekday),
                None if words.skip(&["day"]) => Days::LastOfMonth,
                None => return Err("`last` goes before `day` or the name of a weekday".into()),
            };
            self.set_special_day(day)?;
        } else if let Some(nth) = ordinal_named(word) {
            match words.take(weekday_named) {
                Some(weekday) => self.set_special_day(Days::NthWeekday { nth, weekday })?,
                None => {
                    words.skip(&["day"]);
                    self.days_of_month.insert(nth);
                }
            }
        } else if minute_of_day(word).is_some() && word.parse::<u32>().is_err() {
            words.0.push_front(word.to_owned());
            self.read_times(words)?;
        } else {
            return Err(format!("`{word}` is not understood"));
        }
        Ok(())
    }

    fn set_special_day(&mut self, day: Days) -> Result<(), String> {
        match self.special_day.replace(day) {
            None => Ok(()),
            Some(_) => Err("it names two kinds of day; make them two items of a list".into()),
        }
    }

    fn compile(self) -> Result<Recurrence, String> {
        let step = match self.period {
            Some((count, Unit::Minute)) => Some(count),
            Some((count, Unit::Hour)) => Some(count * 60),
            _ => None,
        };
        let days = self.days()?;
        let months = self.months()?;
        let times = match (step, self.window) {
            (Some(_), _) if !self.times.is_empty() => {
                return Err("a period of minutes or hours takes `from … to …`, not `at`".into());
            }
            (Some(step), Some((start, end))) if start < end => {
                (start..=end).step_by(step as usize).collect()
            }
            (Some(_), Some(_)) => {
                return Err("the window must end later in the day than it starts".into());
            }
            (Some(step), None) if MINUTES_PER_DAY.is_multiple_of(step) => {
                (0..MINUTES_PER_DAY).step_by(step as usize).collect()
            }
            (Some(step), None) if days == Days::all() && months.len() == 12 => {
                return Ok(Recurrence::Interval {
                    minutes: step.into(),
                });
            }
            (Some(_), None) => {
                return Err("this period does not divide a day; add `from 0:00 to 23:59`".into());
            }
            (None, Some(_)) => {
                return Err("`from … to …` needs a period, such as `every 2 hours`".into());
            }
            (None, None) if !self.times.is_empty() => self.times,
            (None, None) if self.period.is_none() && days == Days::all() => {
                return Err("it names no day, time or period".into());
            }
            (None, None) => BTreeSet::from([0]),
        };
        Ok(Recurrence::Calendar(Calendar {
            times,
            days,
            months,
            follows_real_time: self.window.is_none() && step.is_some_and(|s| s < MINUTES_PER_DAY),
        }))
    }

    fn days(&self) -> Result<Days, String> {
        let of_week = self.weekdays.clone();
        let of_month = self.days_of_month.clone();
        let named = match (&self.special_day, of_week.is_empty(), of_month.is_empty()) {
            (None, true, true) => None,
            (Some(day), true, true) => Some(day.clone()),
            (None, false, true) => Some(Days::weekly(of_week.clone())),
            (None, true, false) => Some(Days::monthly(of_month)),
            _ => return Err("it names two kinds of day; make them two items of a list".into()),
        };
        let weekly = !of_week.is_empty();
        match (self.period, named) {
            (None, None) if !self.months.is_empty() => Err("it names a month but no day".into()),
            (None, Some(Days::NthWeekday { nth: 2, .. })) => Err("`second` could mean `every \
                 other week` or the second `of the month`; say which"
                .into()),
            (None | Some((_, Unit::Minute | Unit::Hour) | (1, Unit::Day)), named) => {
                Ok(named.unwrap_or_else(Days::all))
            }
            (Some((days, Unit::Day)), None) => Ok(Days::Every(days)),
            (Some((weeks, Unit::Week)), named) if weekly || named.is_none() => {
                let of_week = if weekly { of_week } else { BTreeSet::from([0]) };
                Ok(match weeks {
                    1 => Days::weekly(of_week),
                    _ => Days::EveryWeeks { weeks, of_week },
                })
            }
            (Some((_, Unit::Month | Unit::Year)), named) if !weekly => {
                Ok(named.unwrap_or_else(|| Days::monthly(BTreeSet::from([1]))))
            }
            _ => Err("the days do not fit the period".into()),
        }
    }

    fn months(&self) -> Result<BTreeSet<u32>, String> {
        match (self.period, self.months.is_empty()) {
            (Some((2.., Unit::Year)), _) => Err("the longest period is one year".into()),
            (Some((2.., Unit::Month)), false) => Err("name months or a period, not both".into()),
            (_, false) => Ok(self.months.clone()),
            (Some((_, Unit::Year)), true) => Ok(BTreeSet::from([1])),
            (Some((count, Unit::Month)), true) if 12u32.is_multiple_of(count) => {
                Ok((1..=12).step_by(count as usize).collect())
            }
            (Some((_, Unit::Month)), true) => Err("the months must divide a year".into()),
            _ => Ok((1..=12).collect()),
        }
    }
}

fn unit_named(word: &str) -> Option<Unit> {
    Some(match word {
        "m" | "min" | "mins" | "minute" | "minutes" => Unit::Minute,
        "h" | "hr" | "hrs" | "hour" | "hours" => Unit::Hour,
        "d" | "day" | "days" | "night" => Unit::Day,
        "w" | "week" | "weeks" => Unit::Week,
        "month" | "months" => Unit::Month,
        "year" | "years" => Unit::Year,
        _ => return None,
    })
}

fn count_named(word: &str) -> Option<u32> {
    const NUMBERS: [&str; 12] = [
        "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
        "twelve",
    ];
    let spelled = (1..).zip(NUMBERS).find(|(_, name)| *name == word);
    match (word, spelled) {
        ("other", _) => Some(2),
        (_, Some((count, _))) => Some(count),
        _ => word.parse().ok(),
    }
}

fn ordinal_named(word: &str) -> Option<u32> {
    let spelled = (1..).zip(ORDINALS).find(|(_, name)| *name == word);
    spelled.map(|(nth, _)| nth).or_else(|| {
        let mut suffixes = ["st", "nd", "rd", "th"].into_iter();
        let number = suffixes.find_map(|suffix| word.strip_suffix(suffix))?;
        number.parse().ok().filter(|nth| (1..=31).contains(nth))
    })
}

fn minute_of_day(word: &str) -> Option<u32> {
    let (clock, half) = match (word, word.strip_suffix("am"), word.strip_suffix("pm")) {
        ("noon", ..) => return Some(12 * 60),
        ("midnight", ..) => return Some(0),
        (_, Some(clock), _) => (clock, Some(0)),
        (_, _, Some(clock)) => (clock, Some(12)),
        _ => (word, None),
    };
    let (hour, minute) = clock.split_once([':', '.']).unwrap_or((clock, "00"));
    let minute: u32 = minute
        .parse()
        .ok()
        .filter(|m| minute.len() == 2 && *m < 60)?;
    let hour = match (hour.parse::<u32>().ok()?, half) {
        (hour @ 0..=23, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + half,
        _ => return None,
    };
    Some(hour * 60 + minute)
}
