//! Five-field crontab lines and their `@` forms, with the meaning that crontab(5) gives them.
//!
//! The `cron` crate expands each field. Its own calendar differs from crontab's in weekday
//! numbers, in how the two day fields combine and in daylight saving, so it is not used.

use std::collections::BTreeSet;

use cron::TimeUnitSpec;

use super::calendar::{Calendar, Days};
use super::words::{month_named, weekday_named};

const SHAPE: &str = "a crontab has five fields: minute, hour, day of month, month and weekday";

#[derive(Clone, Copy)]
enum CronField {
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
}

/// Whether `text` was written as a crontab rather than as a phrase.
pub(super) fn is_meant(text: &str) -> bool {
    let numeric = |field: &str| {
        field
            .chars()
            .all(|c| c.is_ascii_digit() || "*,-/".contains(c))
    };
    text.starts_with(['@', '*']) || text.split_whitespace().take(2).all(numeric)
}

pub(super) fn parse(text: &str) -> Result<Calendar, String> {
    let line = match text {
        "@hourly" => "0 * * * *",
        "@daily" | "@midnight" => "0 0 * * *",
        "@weekly" => "0 0 * * 0",
        "@monthly" => "0 0 1 * *",
        "@yearly" | "@annually" => "0 0 1 1 *",
        _ if text.starts_with('@') => {
            return Err("the forms are @hourly, @daily, @weekly, @monthly and @yearly".into());
        }
        _ => text,
    };
    let fields: Vec<_> = line.split_whitespace().collect();
    let [minute, hour, day, month, weekday] = fields[..] else {
        return Err(format!("{SHAPE}, and this has {}", fields.len()));
    };
    let minutes = CronField::Minute.expand(minute)?;
    let hours = CronField::Hour.expand(hour)?;
    let of_month = CronField::Day.expand(day)?;
    let of_week = CronField::Weekday.expand(weekday)?;
    let is_open = |field: &str| field.starts_with(['*', '?']);
    Ok(Calendar {
        times: hours
            .iter()
            .flat_map(|hour| minutes.iter().map(move |minute| hour * 60 + minute))
            .collect(),
        days: if is_open(day) || is_open(weekday) {
            Days::Both { of_month, of_week }
        } else {
            Days::Either { of_month, of_week }
        },
        months: CronField::Month.expand(month)?,
        follows_real_time: hour.starts_with('*'),
    })
}

impl CronField {
    fn expand(self, text: &str) -> Result<BTreeSet<u32>, String> {
        let mut values = BTreeSet::new();
        for part in text.split(',') {
            values.extend(self.expand_part(part).ok_or_else(|| {
                let expected = match self {
                    Self::Minute => "a minute, which runs from 0 to 59",
                    Self::Hour => "an hour, which runs from 0 to 23",
                    Self::Day => "a day of the month, which runs from 1 to 31",
                    Self::Month => "a month, which runs from 1 to 12 or jan to dec",
                    Self::Weekday => "a weekday, which runs from 0 to 7 or sun to sat",
                };
                format!("`{text}` does not fit {expected}")
            })?);
        }
        Ok(values)
    }

    fn expand_part(self, part: &str) -> Option<Vec<u32>> {
        let (range, step) = part.split_at(part.find('/').unwrap_or(part.len()));
        let range = match (self, range) {
            (Self::Weekday, "*" | "?") => "0-6".to_owned(),
            (Self::Day, "?") => "*".to_owned(),
            (_, "*") => range.to_owned(),
            _ => match range.split_once('-') {
                Some((first, last)) => match (self, self.number(first)?, self.number(last)?) {
                    (Self::Weekday, first @ 1.., 0) => format!("{first}-7"),
                    (_, first, last) => format!("{first}-{last}"),
                },
                None => match (self, self.number(range)?) {
                    (Self::Weekday, first) if !step.is_empty() => format!("{first}-7"),
                    (_, number) => number.to_string(),
                },
            },
        };
        // Weekdays borrow the hour column, which also counts from 0.
        let mut columns = ["0", "*", "*", "*", "*", "*"];
        let column = match self {
            Self::Minute => 1,
            Self::Hour | Self::Weekday => 2,
            Self::Day => 3,
            Self::Month => 4,
        };
        let specifier = format!("{range}{step}");
        columns[column] = &specifier;
        let parsed: cron::Schedule = columns.join(" ").parse().ok()?;
        Some(match self {
            Self::Minute => parsed.minutes().iter().collect(),
            Self::Hour => parsed.hours().iter().collect(),
            Self::Day => parsed.days_of_month().iter().collect(),
            Self::Month => parsed.months().iter().collect(),
            Self::Weekday => parsed.hours().iter().map(|day| day % 7).collect(),
        })
    }

    fn number(self, word: &str) -> Option<u32> {
        match self {
            Self::Weekday => weekday_named(word).or(word.parse().ok().filter(|day| *day <= 7)),
            Self::Month => month_named(word).or(word.parse().ok()),
            _ => word.parse().ok(),
        }
    }
}
