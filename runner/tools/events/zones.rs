//! The time zones that a calendar names: by IANA's name, else as the file defines them, else by Windows' name.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::civil::{Date, DateTime, date};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};
use windows_timezones::WindowsTimezone;

use super::ical::{Ical, IcalPart, WallTime};
use super::repeat::{RepeatRule, StepsLeft};

#[derive(Clone)]
pub(super) enum EventZone {
    Known(TimeZone),
    /// The job's, in place of one that is neither known nor defined.
    Guessed(TimeZone),
    /// Such as Outlook's: each offset, after the wall-clock time from which it holds. In order.
    Defined(Rc<[(DateTime, Offset)]>),
}

impl EventZone {
    pub(super) fn instant(&self, at: DateTime) -> Option<Timestamp> {
        match self {
            Self::Known(zone) | Self::Guessed(zone) => zone.to_timestamp(at).ok(),
            Self::Defined(changes) => {
                let next = changes.partition_point(|(from, _)| *from <= at);
                changes.get(next.saturating_sub(1))?.1.to_timestamp(at).ok()
            }
        }
    }
}

pub(super) struct EventZones<'a> {
    definitions: HashMap<String, &'a IcalPart>,
    /// For dates, and times that name none.
    pub own: &'a TimeZone,
    /// Definitions are worked out up to this day.
    horizon: Date,
    found: HashMap<String, EventZone>,
}

impl<'a> EventZones<'a> {
    pub(super) fn new(calendar: &'a Ical, own: &'a TimeZone, horizon: Date) -> Self {
        let definitions = calendar.all("VTIMEZONE");
        Self {
            definitions: definitions.map(|it| (it.text("TZID"), it)).collect(),
            own,
            horizon,
            found: HashMap::new(),
        }
    }

    pub(super) fn of(
        &mut self,
        time: WallTime,
        name: Option<&str>,
        steps: &mut StepsLeft,
    ) -> EventZone {
        let name = match name {
            _ if time.is_utc => return EventZone::Known(TimeZone::UTC),
            Some(name) if !time.is_date => name.trim(),
            _ => return EventZone::Known(self.own.clone()),
        };
        let find = || {
            known(name)
                .or_else(|| defined(self.definitions.get(name)?, self.horizon, steps))
                .or_else(|| known(name.parse::<WindowsTimezone>().ok()?.tzdb_id()))
                .unwrap_or_else(|| EventZone::Guessed(self.own.clone()))
        };
        self.found
            .entry(name.to_owned())
            .or_insert_with(find)
            .clone()
    }
}

/// Some programs put a prefix of their own before it, as in `/mozilla.org/20050126_1/Europe/Berlin`.
fn known(name: &str) -> Option<EventZone> {
    let zones = TimeZoneDatabase::bundled();
    let endings = name
        .match_indices('/')
        .take(8)
        .map(|(at, _)| &name[at + 1..]);
    let mut names = [name]
        .into_iter()
        .chain(endings.filter(|_| name.starts_with('/')));
    names
        .find_map(|name| zones.get(name).ok())
        .map(EventZone::Known)
}

fn defined(zone: &IcalPart, horizon: Date, steps: &mut StepsLeft) -> Option<EventZone> {
    let mut changes = Vec::new();
    for season in &zone.parts {
        let first = WallTime::parse(season.value("DTSTART"))?.at;
        let (from, to) = (
            offset(season.value("TZOFFSETFROM"))?,
            offset(season.value("TZOFFSETTO"))?,
        );
        let listed = season.lines("RDATE").flat_map(|line| line.value.split(','));
        let mut onsets: Vec<_> = listed
            .filter_map(|it| Some(WallTime::parse(it)?.at))
            .collect();
        for line in season.lines("RRULE") {
            let rule = RepeatRule::parse(&line.value, first)?;
            onsets.extend(rule.starts(date(1970, 1, 1)..=horizon, steps)?);
        }
        // A time that the change skips is read by the offset before it.
        let gap = from.duration_until(to).max(SignedDuration::ZERO);
        changes.extend(
            onsets
                .into_iter()
                .chain([first])
                .map(|at| (at.saturating_add(gap), to)),
        );
    }
    changes.sort();
    (!changes.is_empty()).then(|| EventZone::Defined(changes.into()))
}

/// `+0100`, or `-053000`.
fn offset(text: &str) -> Option<Offset> {
    let number = |at: usize| text.get(at..at + 2)?.parse::<i32>().ok();
    let seconds = 3600 * number(1)? + 60 * number(3)? + number(5).unwrap_or(0);
    Offset::from_seconds(if text.starts_with('-') {
        -seconds
    } else {
        seconds
    })
    .ok()
}
