//! Days and months by name, and a rule said back in words so that a misreading shows.

use std::collections::BTreeSet;

use super::Recurrence;
use super::calendar::{Calendar, Days, MINUTES_PER_DAY};
use crate::markdown::calendar_names::{MONTHS, WEEKDAYS, position_of};

pub(super) const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// More times than this are summarised rather than listed.
const LISTED_TIMES: usize = 4;

pub(super) fn weekday_named(word: &str) -> Option<u32> {
    let index =
        position_of(&WEEKDAYS, word).or_else(|| position_of(&WEEKDAYS, word.strip_suffix('s')?))?;
    Some(index as u32)
}

pub(super) fn month_named(word: &str) -> Option<u32> {
    position_of(&MONTHS, word).map(|index| index as u32 + 1)
}

pub(super) fn describe(rule: &Recurrence) -> String {
    match rule {
        Recurrence::Calendar(calendar) => describe_calendar(calendar),
        Recurrence::Interval { minutes } => every(*minutes as u32),
        Recurrence::OnceLocal(time) => time.strftime("once, on %Y-%m-%d at %H:%M").to_string(),
        Recurrence::Once(instant) => instant
            .strftime("once, on %Y-%m-%d at %H:%M UTC")
            .to_string(),
    }
}

fn describe_calendar(calendar: &Calendar) -> String {
    let times = describe_times(&calendar.times);
    let mut days = describe_days(&calendar.days);
    if calendar.months.len() < MONTHS.len() {
        let months = calendar
            .months
            .iter()
            .map(|month| MONTHS[*month as usize - 1]);
        days = format!("{days} in {}", listed(months));
    }
    match (times.starts_with("every"), days.as_str()) {
        (true, "every day") => times,
        (true, _) => format!("{times}, {days}"),
        (false, _) => format!("{days} {times}"),
    }
}

fn describe_days(days: &Days) -> String {
    let of_the_month = |days: &BTreeSet<u32>| {
        format!(
            "on day {} of the month",
            listed(days.iter().map(u32::to_string))
        )
    };
    match days {
        Days::Both { of_month, of_week } => match (of_month.len(), of_week.len()) {
            (31, 7) => "every day".to_owned(),
            (31, _) => on_weekdays(of_week),
            (_, 7) => of_the_month(of_month),
            _ => format!(
                "{} but only {}",
                of_the_month(of_month),
                on_weekdays(of_week)
            ),
        },
        Days::Either { of_month, of_week } => {
            format!(
                "{} and also {}",
                of_the_month(of_month),
                on_weekdays(of_week)
            )
        }
        Days::Every(days) => format!("every {days} days"),
        Days::EveryWeeks { weeks, of_week } => {
            format!("every {weeks} weeks {}", on_weekdays(of_week))
        }
        Days::NthWeekday { nth, weekday } => format!(
            "on the {} {} of the month",
            ORDINALS.get(*nth as usize - 1).unwrap_or(&"last"),
            WEEKDAYS[*weekday as usize]
        ),
        Days::LastWeekday(day) => format!("on the last {} of the month", WEEKDAYS[*day as usize]),
        Days::LastOfMonth => "on the last day of the month".to_owned(),
    }
}

fn on_weekdays(days: &BTreeSet<u32>) -> String {
    if days.iter().copied().eq(1..=5) {
        return "on weekdays".to_owned();
    }
    let from_monday = (1..=7).map(|day| day % 7).filter(|day| days.contains(day));
    let names = from_monday.map(|day| format!("{}s", WEEKDAYS[day as usize]));
    format!("on {}", listed(names))
}

fn describe_times(times: &BTreeSet<u32>) -> String {
    let clock = |minute: &u32| format!("{:02}:{:02}", minute / 60, minute % 60);
    let times: Vec<_> = times.iter().copied().collect();
    if times.len() <= LISTED_TIMES {
        return format!("at {}", listed(times.iter().map(clock)));
    }
    let (first, last, step) = (times[0], times[times.len() - 1], times[1] - times[0]);
    if times.windows(2).all(|pair| pair[1] - pair[0] == step) {
        return if first == 0 && last + step == MINUTES_PER_DAY {
            every(step)
        } else {
            format!("{} from {} to {}", every(step), clock(&first), clock(&last))
        };
    }
    let minutes: BTreeSet<_> = times.iter().map(|time| time % 60).collect();
    let hours: BTreeSet<_> = times.iter().map(|time| time / 60).collect();
    if minutes.len() == 1 || minutes.len() * hours.len() != times.len() {
        return format!("at {}", listed(times.iter().map(clock)));
    }
    let hours = match hours.len() {
        24 => "every hour".to_owned(),
        _ => format!("hour {}", listed(hours.iter().map(u32::to_string))),
    };
    format!(
        "at minute {} of {hours}",
        listed(minutes.iter().map(u32::to_string))
    )
}

fn every(minutes: u32) -> String {
    match (minutes / 60, minutes % 60) {
        (0, 1) => "every minute".to_owned(),
        (1, 0) => "every hour".to_owned(),
        (hours, 0) => format!("every {hours} hours"),
        _ => format!("every {minutes} minutes"),
    }
}

fn listed(items: impl Iterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.map(Into::into).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
