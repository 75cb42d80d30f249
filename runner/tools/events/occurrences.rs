//! From a calendar's entries, with their repeats and exceptions, to the events of some days.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::Serialize;

use super::ical::{Ical, IcalLine, IcalPart, WallTime};
use super::repeat::{RepeatRule, StepsLeft, days_after, days_between};
use super::zones::{EventZone, EventZones};

const MOST_STEPS: u64 = 5_000_000;
/// So that no calendar gives more than 20,000 events at once.
const STEPS_OF_AN_EVENT: usize = 250;
/// Zones differ by less than this many days.
const MARGIN: i64 = 2;

/// One occurrence of an event, as the `events` tool gives it.
#[derive(Clone, Debug, Serialize)]
pub struct CalendarEvent {
    pub title: String,
    /// In the job's zone. Both are dates if it is `all_day`, and `end` is then its last day.
    pub start: String,
    pub end: String,
    all_day: bool,
    pub location: String,
    pub(crate) calendar: String,
}

impl CalendarEvent {
    pub(super) fn line(&self) -> String {
        let when = match self.all_day {
            true if self.start == self.end => format!("{}, all day", self.start),
            _ => format!("{:.16} to {:.16}", self.start, self.end),
        };
        let place = Some(&self.location).filter(|place| !place.is_empty());
        let place = place
            .map(|place| format!(", at {place}"))
            .unwrap_or_default();
        format!("{when}: {}{place} ({})", self.title, self.calendar)
    }
}

impl Ical {
    /// Those that touch these days in `zone`, and a sentence for each entry that is in doubt.
    pub fn events(
        &self,
        name: &str,
        days: RangeInclusive<Date>,
        zone: &TimeZone,
    ) -> (Vec<CalendarEvent>, Vec<String>) {
        let horizon = days_after(*days.end(), 400).unwrap_or(Date::MAX);
        let mut diary = Diary {
            name,
            days,
            zones: EventZones::new(self, zone, horizon),
            steps: StepsLeft(MOST_STEPS),
            events: Vec::new(),
            doubts: Vec::new(),
        };
        // By UID, and then by the repeat that it replaces. The highest revision of each counts.
        let mut series = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut entries: Vec<_> = self.all("VEVENT").enumerate().collect();
        entries.sort_by_key(|(_, entry)| entry.value("SEQUENCE").parse::<u64>().unwrap_or(0));
        for (number, entry) in entries {
            let uid = Some(entry.value("UID")).filter(|uid| !uid.is_empty());
            let versions = series.entry(uid.ok_or(number)).or_default();
            versions.insert(entry.value("RECURRENCE-ID"), entry);
        }
        for versions in series.into_values() {
            if diary.add_series(&versions).is_none() {
                versions
                    .values()
                    .take(1)
                    .for_each(|entry| diary.give_up_on(entry));
            }
        }
        (diary.events, diary.doubts)
    }
}

/// The events of one calendar, as they are collected.
struct Diary<'a> {
    name: &'a str,
    days: RangeInclusive<Date>,
    zones: EventZones<'a>,
    steps: StepsLeft,
    events: Vec<CalendarEvent>,
    doubts: Vec<String>,
}

#[derive(Clone)]
struct EventTime {
    wall: WallTime,
    zone: EventZone,
}

impl EventTime {
    fn instant(&self) -> Option<Timestamp> {
        self.zone.instant(self.wall.at)
    }

    fn at(&self, at: DateTime) -> Self {
        Self {
            wall: WallTime { at, ..self.wall },
            zone: self.zone.clone(),
        }
    }
}

/// Days by the calendar, and then time by the clock.
#[derive(Clone, Copy)]
struct EventLength(i64, SignedDuration);

impl Diary<'_> {
    fn add_series(&mut self, versions: &BTreeMap<&str, &IcalPart>) -> Option<()> {
        let (mut skipped, mut onward) = (Vec::new(), Vec::new());
        for (_, entry) in versions.iter().filter(|(id, _)| !id.is_empty()) {
            let line = entry.line("RECURRENCE-ID")?;
            let Some(replaced) = self.time(line, &line.value) else {
                self.give_up_on(entry);
                continue;
            };
            let start = self.start(entry).unwrap_or(replaced.clone());
            let length = self.length(entry, &start);
            self.add(entry, &start, length)?;
            if line.is_onward {
                let shift = start.instant()?.duration_since(replaced.instant()?);
                onward.push((replaced.instant()?, shift, *entry, length));
            }
            skipped.push(replaced);
        }
        let Some(entry) = versions.get("").filter(|entry| !is_cancelled(entry)) else {
            return Some(());
        };
        onward.sort_by_key(|(from, ..)| *from);
        let first = self.start(entry)?;
        let length = self.length(entry, &first);
        for line in entry.lines("EXDATE") {
            skipped.extend(line.value.split(',').filter_map(|it| self.time(line, it)));
        }
        let by_day = |time: &&EventTime| time.wall.is_date || first.wall.is_date;
        let skipped_days: HashSet<_> = skipped
            .iter()
            .filter(by_day)
            .map(|it| it.wall.at.date())
            .collect();
        let mut had: HashSet<_> = (skipped.iter().filter(|it| !by_day(it)))
            .filter_map(EventTime::instant)
            .collect();

        let shifts = onward
            .iter()
            .map(|(_, shift, ..)| shift.abs().as_hours() / 24);
        let reach = MARGIN + shifts.max().unwrap_or(0);
        let mut starts = vec![(first.clone(), length)];
        starts.extend(self.listed_repeats(entry, length));
        let repeats = self.ruled_repeats(entry, &first, length, reach);
        starts.extend(repeats.iter().flatten().map(|at| (first.at(*at), length)));
        for (start, length) in starts {
            let instant = start.instant()?;
            if skipped_days.contains(&start.wall.at.date()) || !had.insert(instant) {
                continue;
            }
            match onward[..onward.partition_point(|(from, ..)| *from <= instant)].last() {
                Some((_, shift, later, length)) => self.add(
                    later,
                    &start.at(start.wall.at.checked_add(*shift).ok()?),
                    *length,
                )?,
                None => self.add(entry, &start, length)?,
            }
        }
        repeats.map(drop)
    }

    fn listed_repeats(
        &mut self,
        entry: &IcalPart,
        usual: EventLength,
    ) -> Vec<(EventTime, EventLength)> {
        let mut read = |line, text: &str| {
            let (start, end) = text.split_once('/').unwrap_or((text, ""));
            let start = self.time(line, start)?;
            let length = self.time(line, end).and_then(|end| between(&start, &end));
            Some((start, length.or_else(|| duration(end)).unwrap_or(usual)))
        };
        let items = entry
            .lines("RDATE")
            .flat_map(|line| line.value.split(',').map(move |it| (line, it)));
        items.filter_map(|(line, text)| read(line, text)).collect()
    }

    fn ruled_repeats(
        &mut self,
        entry: &IcalPart,
        first: &EventTime,
        length: EventLength,
        reach: i64,
    ) -> Option<Vec<DateTime>> {
        let mut repeats = Vec::new();
        for line in entry.lines("RRULE").filter(|line| !line.value.is_empty()) {
            let rule = RepeatRule::parse(&line.value, first.wall.at)?;
            let before = reach + length.0 + length.1.as_hours() / 24;
            let days =
                days_after(*self.days.start(), -before)?..=days_after(*self.days.end(), reach)?;
            let is_in_time = |at: &DateTime| match rule.until {
                None => true,
                Some(until) if until.is_date => at.date() <= until.at.date(),
                Some(until) if until.is_utc && !first.wall.is_date => {
                    first.zone.instant(*at) <= TimeZone::UTC.to_timestamp(until.at).ok()
                }
                Some(until) => *at <= until.at,
            };
            repeats.extend(
                rule.starts(days, &mut self.steps)?
                    .into_iter()
                    .filter(is_in_time),
            );
        }
        Some(repeats)
    }

    fn add(&mut self, entry: &IcalPart, start: &EventTime, length: EventLength) -> Option<()> {
        let (at, all_day) = (start.wall.at, start.wall.is_date);
        let end_day = days_after(at.date(), length.0)?;
        let (first_day, last_day, times) = if all_day {
            let last = end_day.yesterday().ok()?.max(at.date());
            (
                at.date(),
                last,
                [at.date(), last].map(|day| day.to_string()),
            )
        } else {
            let begins = start.instant()?;
            let ends = start.zone.instant(end_day.to_datetime(at.time()))?;
            let ends = ends.checked_add(length.1).ok()?.max(begins);
            // One that ends at midnight does not touch the next day.
            let last = ends
                .checked_sub(SignedDuration::from_secs(1))
                .ok()?
                .max(begins);
            let [begins, ends, last] =
                [begins, ends, last].map(|it| self.zones.own.to_datetime(it));
            (
                begins.date(),
                last.date(),
                [begins, ends].map(|it| it.to_string()),
            )
        };
        if first_day <= *self.days.end() && last_day >= *self.days.start() && !is_cancelled(entry) {
            self.steps.take(STEPS_OF_AN_EVENT)?;
            if matches!(start.zone, EventZone::Guessed(_)) {
                let title = title(entry);
                self.doubts.push(format!(
                    "\"{title}\" has an unknown time zone, and is shown at the time that it gives"
                ));
            }
            let [start, end] = times;
            self.events.push(CalendarEvent {
                title: title(entry),
                start,
                end,
                all_day,
                location: if is_private(entry) {
                    String::new()
                } else {
                    entry.text("LOCATION")
                },
                calendar: self.name.to_owned(),
            });
        }
        Some(())
    }

    fn start(&mut self, entry: &IcalPart) -> Option<EventTime> {
        self.time(entry.line("DTSTART")?, entry.value("DTSTART"))
    }

    fn length(&mut self, entry: &IcalPart, start: &EventTime) -> EventLength {
        let end = entry
            .line("DTEND")
            .and_then(|end| self.time(end, &end.value));
        (end.and_then(|end| between(start, &end)))
            .or_else(|| duration(entry.value("DURATION")))
            .unwrap_or(EventLength(0, SignedDuration::ZERO))
    }

    fn give_up_on(&mut self, entry: &IcalPart) {
        let title = title(entry);
        self.doubts.push(format!(
            "the times of some entries, such as \"{title}\", cannot be worked out"
        ));
    }

    fn time(&mut self, line: &IcalLine, text: &str) -> Option<EventTime> {
        let wall = WallTime::parse(text)?;
        let zone = self.zones.of(wall, line.zone.as_deref(), &mut self.steps);
        Some(EventTime { wall, zone })
    }
}

fn between(start: &EventTime, end: &EventTime) -> Option<EventLength> {
    Some(match start.wall.is_date {
        true => EventLength(
            days_between(start.wall.at.date(), end.wall.at.date()).max(0),
            SignedDuration::ZERO,
        ),
        false => EventLength(
            0,
            end.instant()?
                .duration_since(start.instant()?)
                .max(SignedDuration::ZERO),
        ),
    })
}

fn duration(text: &str) -> Option<EventLength> {
    let span = text.parse::<Span>().ok()?.abs();
    let days = 7 * i64::from(span.get_weeks()) + i64::from(span.get_days());
    let whole = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(EventLength(
        days,
        whole - SignedDuration::from_hours(24 * days),
    ))
}

fn is_cancelled(entry: &IcalPart) -> bool {
    entry.value("STATUS").eq_ignore_ascii_case("CANCELLED")
}

fn is_private(entry: &IcalPart) -> bool {
    ["PRIVATE", "CONFIDENTIAL"]
        .iter()
        .any(|it| entry.value("CLASS").eq_ignore_ascii_case(it))
}

/// Of an event that its calendar marks private, only the time may reach a model or a phone.
fn title(entry: &IcalPart) -> String {
    match is_private(entry) {
        true => "Private".to_owned(),
        false => entry.text("SUMMARY"),
    }
}
