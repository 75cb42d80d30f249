//! Decides whether a note's new bytes are a new version by its owner.
//!
//! A version is named by the hash of the bytes in which it was first seen. The name stays through
//! our own writes and through saves that change no content, and returns when that content does. So
//! names never need to be made anew when the stamps change.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::{Content, Stamps};
use super::entry::{Entry, OwnWrite};
use super::reading::Reading;
use super::recognition::Recognition;
use super::snapshot::Snapshot;
use crate::markdown::{self, Properties, PropertyEdit};
use crate::vault::Hash;

const REMEMBERED_VERSIONS: usize = 24;
/// A property of any kind is a stamp once it alone has answered this many of our writes in a row.
const ECHOES: u32 = 3;
/// A save that follows another this soon is a plugin's answer to it.
const ECHO_DELAY: SignedDuration = SignedDuration::from_secs(30);
/// How many minutes from the save a time may be, and still be the time of that save.
const STAMP_MINUTES: i64 = 5;

/// What is remembered of how a note came to be as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Past {
    /// Whether the last change to its content was ours.
    pub is_ours: bool,
    /// Earlier contents, each with the name of its version, oldest first.
    versions: Vec<(Hash, Hash)>,
    /// The properties that changed after our latest writes, and how often in a row.
    echo: Option<(Vec<String>, u32)>,
}

impl Past {
    pub(super) fn ours() -> Self {
        Self {
            is_ours: true,
            ..Self::default()
        }
    }
}

pub(super) struct Versions<'a> {
    recognition: &'a Recognition,
    /// The configured and the learned ones.
    stamps: Stamps,
    /// The properties that have been found to be stamps.
    pub learned: Vec<String>,
}

impl<'a> Versions<'a> {
    pub(super) fn new(base: &'a Snapshot) -> Self {
        Self {
            recognition: &base.recognition,
            stamps: base.stamps().clone(),
            learned: base.learned.stamps.clone(),
        }
    }

    /// The [`Entry::owner_hash`] of a note that held `before` and has been read again.
    pub(super) fn name(
        &mut self,
        old: &Entry,
        (before, past): (&Content, &mut Past),
        (reading, now): (&Reading, &Content),
        writes: &[OwnWrite],
    ) -> Hash {
        let mut written = writes.iter().filter_map(|write| write.content.as_ref());
        if written.any(|ours| self.is_ours_stamped(ours, reading, now)) {
            past.is_ours = true;
            self.remember(past, before, old.owner_hash);
            return old.owner_hash;
        }
        self.forget_contradicted(old, before, reading, now);
        let changed = now.properties_changed_since(before, &self.stamps, reading.path.stem());
        if changed.as_ref().is_some_and(Vec::is_empty)
            || (past.is_ours && self.is_ours_stamped(before, reading, now))
            || self.is_echo(old, past, reading, changed)
        {
            return old.owner_hash;
        }
        past.is_ours = false;
        let content = now.version(&self.stamps);
        let earlier = past.versions.iter().find(|version| version.0 == content);
        let name = earlier.map_or(reading.hash, |version| version.1);
        self.remember(past, before, old.owner_hash);
        name
    }

    /// Whether `text` differs only in line endings and stamps from a note of which no more is known
    /// than the `hash` of its bytes and its `properties`, as is the case right after an upgrade.
    pub(super) fn is_resaved(&self, hash: Hash, properties: &Properties, text: &str) -> bool {
        let is_stamp = |(name, _): &(&String, &Value)| self.stamps.covers(name);
        let now = markdown::parse(text).properties;
        let added = now
            .iter()
            .filter(is_stamp)
            .filter(|(name, _)| !properties.contains_key(*name));
        let edit = PropertyEdit {
            set: (properties.iter().filter(is_stamp))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            remove: added.map(|(name, _)| name.clone()).collect(),
            ..PropertyEdit::default()
        };
        let unstamped = markdown::edit_properties(text, &edit).unwrap_or_default();
        [text, &unstamped].into_iter().any(|text| {
            ["\n", "\r\n"].into_iter().any(|ending| {
                let text = markdown::with_line_ending(text.trim_start_matches('\u{feff}'), ending);
                Hash::of(&text) == hash || Hash::of(format!("\u{feff}{text}")) == hash
            })
        })
    }

    /// Whether `now` is what we wrote, apart from what a plugin has put on it.
    pub(super) fn is_ours_stamped(
        &mut self,
        ours: &Content,
        reading: &Reading,
        now: &Content,
    ) -> bool {
        let changed = now.properties_changed_since(ours, &self.stamps, reading.path.stem());
        changed.is_some_and(|changed| {
            let mut values = values(reading, &changed);
            values.all(|value| self.is_time_of_save(&value, reading)) && self.learn(changed.clone())
        })
    }

    /// A learned stamp that changes alone, long after the last save and not to the time, is the owner's.
    fn forget_contradicted(
        &mut self,
        old: &Entry,
        before: &Content,
        reading: &Reading,
        now: &Content,
    ) {
        if self.learned.is_empty() || pause(old, reading) <= ECHO_DELAY {
            return;
        }
        let configured = &self.recognition.stamps;
        let changed = now.properties_changed_since(before, configured, reading.path.stem());
        let Some(changed) = changed.filter(|it| it.iter().all(|name| self.stamps.covers(name)))
        else {
            return;
        };
        let owners: Stamps = (changed.iter().zip(values(reading, &changed)))
            .filter(|(_, value)| !self.is_time_of_save(value, reading))
            .map(|(name, _)| name)
            .collect();
        for name in self.learned.extract_if(.., |name| owners.covers(name)) {
            tracing::info!("`{name}` was changed by hand, and counts as a change again");
        }
        self.stamps = configured.clone();
        self.stamps.extend(&self.learned);
    }

    fn is_echo(
        &mut self,
        old: &Entry,
        past: &mut Past,
        reading: &Reading,
        changed: Option<Vec<String>>,
    ) -> bool {
        let earlier = past.echo.take();
        // A word or a day is somebody's choice, and a day cannot keep a loop going.
        let could_be_stamp = |text: String| {
            text.contains(|c: char| c.is_ascii_digit())
                && (text.contains(':') || text.parse::<DateTime>().is_err())
        };
        let is_prompt = past.is_ours && pause(old, reading).abs() <= ECHO_DELAY;
        let Some(changed) =
            changed.filter(|names| is_prompt && values(reading, names).all(could_be_stamp))
        else {
            return false;
        };
        let count = earlier.filter(|(names, _)| *names == changed);
        let count = count.map_or(1, |(_, count)| count + 1);
        past.echo = Some((changed.clone(), count));
        count >= ECHOES && self.learn(changed)
    }

    fn learn(&mut self, names: Vec<String>) -> bool {
        for name in &names {
            tracing::info!(
                "`{name}` changes by itself after our writes, and is ignored while it does"
            );
        }
        self.stamps.extend(&names);
        self.learned.extend(names);
        true
    }

    fn remember(&self, past: &mut Past, content: &Content, name: Hash) {
        let content = content.version(&self.stamps);
        past.versions.retain(|version| version.0 != content);
        if past.versions.len() >= REMEMBERED_VERSIONS {
            past.versions.remove(0);
        }
        past.versions.push((content, name));
    }

    fn is_time_of_save(&self, text: &str, reading: &Reading) -> bool {
        let saved = reading.stat.modified.time();
        let number = text.parse::<i64>().ok();
        let instants = [
            text.parse::<Timestamp>().ok(),
            number.and_then(|number| Timestamp::from_second(number).ok()),
            number.and_then(|number| Timestamp::from_millisecond(number).ok()),
        ];
        let is_near = |at: Timestamp| at.duration_since(saved).as_mins().abs() <= STAMP_MINUTES;
        let mut minutes = (-STAMP_MINUTES..=STAMP_MINUTES)
            .filter_map(|shift| saved.checked_add(SignedDuration::from_mins(shift)).ok());
        let zones = [&self.recognition.zone, &TimeZone::UTC];
        instants.into_iter().flatten().any(is_near)
            || minutes.any(|at| zones.iter().any(|zone| spells(text, zone.to_datetime(at))))
    }
}

/// How long after the save that `old` stands for the note was saved again.
fn pause(old: &Entry, reading: &Reading) -> SignedDuration {
    reading
        .stat
        .modified
        .time()
        .duration_since(old.stat.modified.time())
}

/// Whether `text` gives that minute, in any order and language. A month may be a word.
fn spells(text: &str, at: DateTime) -> bool {
    let runs = text.split(|c: char| !c.is_ascii_digit());
    let numbers: Vec<i16> = runs.filter_map(|run| run.parse().ok()).collect();
    let [month, day, hour, minute] = [at.month(), at.day(), at.hour(), at.minute()].map(i16::from);
    let is_clock =
        |pair: &[i16]| [hour, (hour + 11) % 12 + 1].contains(&pair[0]) && pair[1] == minute;
    let is_date = |date: &[i16]| {
        let has = |number| date.contains(&number);
        has(day) && (has(at.year()) || has(at.year() % 100)) && (date.len() == 2 || has(month))
    };
    let mut pairs = numbers.windows(2).enumerate();
    text.contains(&at.strftime("%Y%m%d%H%M").to_string())
        || pairs.any(|(start, pair)| {
            is_clock(pair) && (is_date(&numbers[..start]) || is_date(&numbers[start + 2..]))
        })
}

/// The text of each of these properties or fields. Empty for one that the note lacks.
fn values<'n>(reading: &Reading, names: &'n [String]) -> impl Iterator<Item = String> + use<'n> {
    let meta = (!names.is_empty()).then(|| reading.parsed_meta());
    let meta = meta.flatten().unwrap_or_default();
    names.iter().map(move |name| {
        let field = || meta.fields.iter().find(|(key, _)| key == name);
        (meta.properties.get(name).cloned().map(text_of))
            .or_else(|| field().map(|(_, value)| value.clone()))
            .unwrap_or_default()
    })
}

/// A list that grows with every save ends in the latest.
fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(mut items) => items.pop().map_or_else(String::new, text_of),
        other => other.to_string(),
    }
}
