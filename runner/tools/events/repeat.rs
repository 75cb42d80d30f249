//! Recurrence rules (RFC 5545, 3.3.10), in wall-clock time.
//!
//! The libraries for this bring a second time zone database, which is larger than this file's code and out of date.

use std::ops::RangeInclusive;

use jiff::Span;
use jiff::civil::{Date, DateTime, Weekday};

use super::ical::WallTime;

const WEEKDAYS: [&str; 7] = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Frequency {
    Minutely,
    Hourly,
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

/// In each list, nothing means all, and a negative number counts from the end.
pub(super) struct RepeatRule {
    first: DateTime,
    frequency: Frequency,
    interval: i64,
    count: Option<u64>,
    pub until: Option<WallTime>,
    week_start: Weekday,
    months: Vec<i64>,
    weeks: Vec<i64>,
    year_days: Vec<i64>,
    month_days: Vec<i64>,
    /// Each with which one of the month or year it is, or zero.
    weekdays: Vec<(i64, Weekday)>,
    hours: Vec<i64>,
    minutes: Vec<i64>,
    positions: Vec<i64>,
}

/// How many more days and times may be looked at. It bounds the work for a whole calendar.
pub(super) struct StepsLeft(pub u64);

impl StepsLeft {
    pub(super) fn take(&mut self, steps: usize) -> Option<()> {
        let left = self.0.checked_sub(steps as u64);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}

impl RepeatRule {
    /// What the rule leaves open is as in `first`, the event's start.
    pub(super) fn parse(text: &str, first: DateTime) -> Option<Self> {
        let text = text.to_ascii_uppercase();
        let part = |name: &str| {
            let mut parts = text.split(';').filter_map(|part| part.split_once('='));
            parts
                .find(|(key, _)| key.trim() == name)
                .map(|(_, value)| value.trim())
        };
        let items = |name| part(name).into_iter().flat_map(|list| list.split(','));
        let numbers = |name| {
            let mut numbers = (items(name).map(|it| it.trim().parse::<i64>().ok()))
                .map(|number| number.filter(|it| (-366..=366).contains(it)))
                .collect::<Option<Vec<_>>>()?;
            numbers.sort_unstable();
            numbers.dedup();
            Some(numbers)
        };
        let mut rule = Self {
            first,
            frequency: match part("FREQ")? {
                "MINUTELY" => Frequency::Minutely,
                "HOURLY" => Frequency::Hourly,
                "DAILY" => Frequency::Daily,
                "WEEKLY" => Frequency::Weekly,
                "MONTHLY" => Frequency::Monthly,
                "YEARLY" => Frequency::Yearly,
                _ => return None,
            },
            interval: i64::from(part("INTERVAL").unwrap_or("1").parse::<u16>().ok()?.max(1)),
            count: part("COUNT").map(str::parse).transpose().ok()?,
            until: match part("UNTIL") {
                Some(text) => Some(WallTime::parse(text)?),
                None => None,
            },
            week_start: weekday(part("WKST").unwrap_or("MO"))?.1,
            months: numbers("BYMONTH")?,
            weeks: numbers("BYWEEKNO")?,
            year_days: numbers("BYYEARDAY")?,
            month_days: numbers("BYMONTHDAY")?,
            weekdays: items("BYDAY")
                .take(400)
                .map(weekday)
                .collect::<Option<_>>()?,
            hours: numbers("BYHOUR")?,
            minutes: numbers("BYMINUTE")?,
            positions: numbers("BYSETPOS")?,
        };
        let is_other_calendar = part("RSCALE").is_some_and(|scale| scale != "GREGORIAN");
        if is_other_calendar || (rule.frequency < Frequency::Daily && !rule.positions.is_empty()) {
            return None;
        }
        rule.fill_in();
        Some(rule)
    }

    fn fill_in(&mut self) {
        let (first, frequency) = (self.first, self.frequency);
        if self.year_days.is_empty() && self.month_days.is_empty() && self.weekdays.is_empty() {
            if frequency == Frequency::Weekly || !self.weeks.is_empty() {
                self.weekdays.push((0, first.weekday()));
            } else if frequency >= Frequency::Monthly {
                self.month_days.push(first.day().into());
                if frequency == Frequency::Yearly && self.months.is_empty() {
                    self.months.push(first.month().into());
                }
            }
        }
        for (list, unit, own, all) in [
            (&mut self.hours, Frequency::Hourly, first.hour(), 24),
            (&mut self.minutes, Frequency::Minutely, first.minute(), 60),
        ] {
            list.retain(|number| (0..all).contains(number));
            match list.is_empty() {
                true if frequency <= unit => list.extend(0..all),
                true => list.push(own.into()),
                false => {}
            }
        }
    }

    /// The repeats after the first that start on these days, in order. `until` is left to the caller,
    /// who knows the zone. `None` if there are too many to look at.
    pub(super) fn starts(
        &self,
        days: RangeInclusive<Date>,
        steps: &mut StepsLeft,
    ) -> Option<Vec<DateTime>> {
        let until = self.until.and_then(|until| until.at.date().tomorrow().ok());
        let last_day = until.map_or(*days.end(), |until| until.min(*days.end()));
        let interval = if self.frequency < Frequency::Daily {
            1
        } else {
            self.interval
        };
        // A count has to be taken from the beginning.
        let mut period = match self.count {
            Some(_) => 0,
            None => self.periods_until(*days.start()).max(0) / interval * interval,
        };
        let (mut starts, mut counted) = (Vec::new(), 1);
        while let Some((start, length)) =
            self.period(period).filter(|(start, _)| *start <= last_day)
        {
            steps.take(length)?;
            let mut found = Vec::new();
            for day in start.series(Span::new().days(1)).take(length) {
                if self.has_day(day) {
                    steps.take(self.hours.len() * self.minutes.len())?;
                    found.extend(self.times_on(day));
                }
            }
            for (index, at) in found.iter().enumerate() {
                if *at <= self.first
                    || !is_listed(&self.positions, index as i64 + 1, found.len() as i64)
                {
                    continue;
                }
                counted += 1;
                if self.count.is_some_and(|count| counted > count) {
                    return Some(starts);
                }
                starts.extend(days.contains(&at.date()).then_some(*at));
            }
            period += interval;
        }
        Some(starts)
    }

    fn periods_until(&self, day: Date) -> i64 {
        let first = self.first.date();
        let years = i64::from(day.year() - first.year());
        match self.frequency {
            Frequency::Yearly => years,
            Frequency::Monthly => 12 * years + i64::from(day.month() - first.month()),
            Frequency::Weekly => days_between(first, day) / 7,
            _ => days_between(first, day),
        }
    }

    /// The first day and the length of the period that is so many after the first.
    fn period(&self, number: i64) -> Option<(Date, usize)> {
        let first = self.first.date();
        let in_months =
            |start: Date, months| start.checked_add(Span::new().try_months(months).ok()?).ok();
        Some(match self.frequency {
            Frequency::Yearly => {
                let start = in_months(first.first_of_year(), 12 * number)?;
                (start, start.days_in_year() as usize)
            }
            Frequency::Monthly => {
                let start = in_months(first.first_of_month(), number)?;
                (start, start.days_in_month() as usize)
            }
            Frequency::Weekly => (days_after(self.start_of_week(first)?, 7 * number)?, 7),
            _ => (days_after(first, number)?, 1),
        })
    }

    fn start_of_week(&self, day: Date) -> Option<Date> {
        days_after(day, -i64::from(day.weekday().since(self.week_start)))
    }

    fn has_day(&self, day: Date) -> bool {
        let in_month = (i64::from(day.day()), i64::from(day.days_in_month()));
        let in_year = |day: Date| (i64::from(day.day_of_year()), i64::from(day.days_in_year()));
        let is_nth = |list: &[i64], (number, of): (i64, i64)| {
            let nth = (number - 1) / 7 + 1;
            is_listed(list, nth, nth + (of - number) / 7)
        };
        let is_weekday = |&(nth, weekday): &(i64, Weekday)| {
            let by_year = self.frequency == Frequency::Yearly && self.months.is_empty();
            weekday == day.weekday()
                && (nth == 0
                    || self.frequency < Frequency::Monthly
                    || is_nth(&[nth], if by_year { in_year(day) } else { in_month }))
        };
        // A week belongs to the year of its fourth day.
        let is_in_week = || {
            let fourth = self
                .start_of_week(day)
                .and_then(|start| days_after(start, 3));
            fourth.is_some_and(|fourth| is_nth(&self.weeks, in_year(fourth)))
        };
        is_listed(&self.months, day.month().into(), 12)
            && is_listed(&self.month_days, in_month.0, in_month.1)
            && is_listed(&self.year_days, in_year(day).0, in_year(day).1)
            && (self.weekdays.is_empty() || self.weekdays.iter().any(is_weekday))
            && (self.weeks.is_empty() || is_in_week())
    }

    fn times_on(&self, day: Date) -> impl Iterator<Item = DateTime> {
        let first = self.first;
        let times = (self.hours.iter())
            .flat_map(|hour| self.minutes.iter().map(move |minute| (*hour, *minute)));
        times
            .filter(move |(hour, minute)| {
                let hours = 24 * days_between(first.date(), day) + hour - i64::from(first.hour());
                match self.frequency {
                    Frequency::Hourly => hours % self.interval == 0,
                    Frequency::Minutely => {
                        (60 * hours + minute - i64::from(first.minute())) % self.interval == 0
                    }
                    _ => true,
                }
            })
            .map(move |(hour, minute)| day.at(hour as i8, minute as i8, first.second(), 0))
    }
}

/// Whether the list takes in the `number`th of so many.
fn is_listed(list: &[i64], number: i64, of: i64) -> bool {
    list.is_empty() || list.contains(&number) || list.contains(&(number - of - 1))
}

/// `MO`, or `-1SU` for the last Sunday.
fn weekday(text: &str) -> Option<(i64, Weekday)> {
    let text = text.trim();
    let (nth, name) = text.split_at_checked(text.len().checked_sub(2)?)?;
    let offset = WEEKDAYS.iter().position(|known| *known == name)?;
    let nth = if nth.is_empty() { 0 } else { nth.parse().ok()? };
    Some((nth, Weekday::from_monday_zero_offset(offset as i8).ok()?))
}

pub(super) fn days_between(from: Date, to: Date) -> i64 {
    from.duration_until(to).as_hours() / 24
}

pub(super) fn days_after(day: Date, days: i64) -> Option<Date> {
    day.checked_add(Span::new().try_days(days).ok()?).ok()
}
