//! When a job's slots fall. Pure: the clock and the time zone are passed in.

mod calendar;
mod crontab;
mod phrase;
mod words;

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use calendar::Calendar;

const MAX_RULES: usize = 100;
const MAX_RULE_BYTES: usize = 500;

/// One or more rules. A slot that several of them share is one slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    rules: Vec<Recurrence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Recurrence {
    Calendar(Calendar),
    /// A period that does not divide the day, counted from 1970 so that it needs no state.
    Interval {
        minutes: i64,
    },
    OnceLocal(DateTime),
    Once(Timestamp),
}

/// A `schedule` that cannot be understood, with the cause.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot read the schedule `{text}`: {cause}")]
pub struct ScheduleError {
    pub(crate) text: String,
    pub(crate) cause: String,
}

impl Schedule {
    /// Reads crontab lines, `@` forms, phrases and date-times.
    pub fn parse<S: AsRef<str>>(items: &[S]) -> Result<Self, ScheduleError> {
        let mut rules = Vec::new();
        for text in items.iter().map(|item| item.as_ref().trim()) {
            let refuse = |cause| ScheduleError {
                text: text.chars().take(80).collect(),
                cause,
            };
            if text.len() > MAX_RULE_BYTES {
                return Err(refuse(format!("it is longer than {MAX_RULE_BYTES} bytes")));
            }
            rules.extend(parse_item(text).map_err(refuse)?);
            if rules.len() > MAX_RULES {
                return Err(refuse(format!("a job takes at most {MAX_RULES} schedules")));
            }
        }
        Ok(Self { rules })
    }

    /// The first slot later than `after`.
    pub(crate) fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        self.rules
            .iter()
            .filter_map(|rule| rule.next_after(after, zone))
            .min()
    }

    pub fn slots_after<'a>(
        &'a self,
        after: Timestamp,
        zone: &'a TimeZone,
    ) -> impl Iterator<Item = Timestamp> + 'a {
        std::iter::successors(self.next_after(after, zone), |slot| {
            self.next_after(*slot, zone)
        })
    }

    /// The last slot that is later than `after` and no later than `until`.
    pub fn latest_between(
        &self,
        after: Timestamp,
        until: Timestamp,
        zone: &TimeZone,
    ) -> Option<Timestamp> {
        // Looking back by growing steps keeps a year of missed minutes as cheap as one.
        let mut reach = SignedDuration::from_mins(1);
        loop {
            let from = until.checked_sub(reach).map_or(after, |at| at.max(after));
            let slots = self.slots_after(from, zone);
            let latest = slots.take_while(|slot| *slot <= until).last();
            if latest.is_some() || from == after {
                return latest;
            }
            reach *= 4;
        }
    }

    /// The distance between the two slots around `at`. `None` if there are not two.
    pub(crate) fn period_at(&self, at: Timestamp, zone: &TimeZone) -> Option<SignedDuration> {
        let next = self.next_after(at, zone)?;
        let previous = self.latest_between(Timestamp::UNIX_EPOCH, at, zone)?;
        Some(next.duration_since(previous))
    }

    /// Whether every rule names a single moment.
    pub fn is_one_off(&self) -> bool {
        self.rules
            .iter()
            .all(|rule| matches!(rule, Recurrence::Once(_) | Recurrence::OnceLocal(_)))
    }
}

/// The schedule in words, as it was understood.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<_> = self.rules.iter().map(words::describe).collect();
        f.write_str(&rules.join("; "))
    }
}

impl Recurrence {
    fn is_at_midnight(&self) -> bool {
        matches!(self, Self::Calendar(calendar) if calendar.times.iter().eq(&[0]))
    }

    fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Calendar(calendar) => calendar.next_after(after, zone),
            Self::Interval { minutes } => {
                let period = minutes * 60;
                Timestamp::from_second((after.as_second().div_euclid(period) + 1) * period).ok()
            }
            Self::OnceLocal(time) => resolve(*time, zone).filter(|slot| *slot > after),
            Self::Once(slot) => (*slot > after).then_some(*slot),
        }
    }
}

/// A skipped time falls when the gap ends, and a repeated one the first time.
fn resolve(time: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let reading = zone.to_ambiguous_timestamp(time);
    let skipped = matches!(reading.offset(), AmbiguousOffset::Gap { .. });
    let earlier = reading.earlier().ok()?;
    if skipped {
        zone.following(earlier).next().map(|gap| gap.timestamp())
    } else {
        Some(earlier)
    }
}

/// Commas also occur inside one rule, so they separate rules only if the whole is not one.
fn parse_item(text: &str) -> Result<Vec<Recurrence>, String> {
    let cause = match parse_rule(text) {
        Ok(rule) => return Ok(vec![rule]),
        Err(cause) => cause,
    };
    // In "weekdays at 9, 5pm" a part that is only a time belongs to the days before it.
    let stands_alone = |part: &&str| phrase::parse_time(&part.to_lowercase()).is_err();
    [";", ", ", " and "]
        .into_iter()
        .find_map(|separator| {
            let parts = text
                .split(separator)
                .map(|part| Some(part.trim()).filter(stands_alone));
            let rules: Vec<_> = parts
                .map(|part| parse_rule(part?).ok())
                .collect::<Option<_>>()?;
            let timed = rules.iter().filter(|rule| !rule.is_at_midnight()).count();
            // Nor may "mondays, fridays at 5pm" leave Monday at midnight.
            (timed == 0 || timed == rules.len() || separator == ";" || text.contains('@'))
                .then_some(rules)
        })
        .ok_or(cause)
}

fn parse_rule(text: &str) -> Result<Recurrence, String> {
    let text = text.to_lowercase();
    let rule = if starts_with_year(&text) {
        parse_once(&text)?
    } else if is_local_date(&text) {
        return Err("write a date year first, as in 2027-03-31".into());
    } else if crontab::is_meant(&text) {
        Recurrence::Calendar(crontab::parse(&text)?)
    } else {
        phrase::parse(&text)?
    };
    match rule {
        Recurrence::Calendar(calendar) if !calendar.ever_fires() => {
            Err("no such day exists, so it would never run".into())
        }
        rule => Ok(rule),
    }
}

fn starts_with_year(text: &str) -> bool {
    text.split_once('-')
        .is_some_and(|(year, _)| year.len() == 4 && year.bytes().all(|b| b.is_ascii_digit()))
}

/// Such as `01/02/2027`, where day and month cannot be told apart.
fn is_local_date(text: &str) -> bool {
    let date = text.split(' ').next().unwrap_or_default();
    let parts = date.split(['/', '.', '-']).map(str::parse::<u32>);
    matches!(parts.collect::<Vec<_>>()[..], [Ok(first), Ok(_), Ok(last)] if first.max(last) > 59)
}

fn parse_once(text: &str) -> Result<Recurrence, String> {
    if let Ok(instant) = text.parse() {
        return Ok(Recurrence::Once(instant));
    }
    let (date, time) = text.split_once([' ', 't']).unwrap_or((text, ""));
    let date: jiff::civil::Date = date
        .parse()
        .map_err(|_| format!("`{date}` is not a day of the calendar in the form 2027-03-31"))?;
    let time = match time.trim().trim_start_matches("at ") {
        "" => jiff::civil::Time::midnight(),
        // A named zone or an offset must not be dropped, as jiff would for a civil time.
        time if time.contains(['+', '-', '[']) => {
            return Err(
                "put the time zone in `timezone`, or end with an offset like +01:00".into(),
            );
        }
        time => time.parse().or_else(|_| phrase::parse_time(time))?,
    };
    Ok(Recurrence::OnceLocal(date.to_datetime(time)))
}
