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
use crate::markdown::{self, Properties, PropertyEdit};
use crate::vault::Hash;

const REMEMBERED_VERSIONS: usize = 24;
/// A property of any kind is a stamp once it alone has answered this many of our writes in a row.
const ECHOES: u32 = 3;
/// How far from the save a time may be, and still be the time of that save.
const STAMP_DELAY: SignedDuration = SignedDuration::from_mins(10);
const STAMP_WORDS: &[&str] = &[
    "changed",
    "created",
    "edited",
    "hash",
    "modif",
    "revision",
    "saved",
    "stamp",
    "synced",
    "touched",
    "updat",
    "wordcount",
];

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
    pub fn ours() -> Self {
        Self {
            is_ours: true,
            ..Self::default()
        }
    }
}

pub(super) struct Versions<'a> {
    pub stamps: Stamps,
    pub zone: &'a TimeZone,
    /// The properties that have been found to be stamps.
    pub learned: Vec<String>,
}

impl Versions<'_> {
    /// The [`Entry::owner_hash`] of a note that held `before` and has been read again.
    pub fn name(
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
        if before.hash(&self.stamps) == now.hash(&self.stamps)
            || (past.is_ours && self.is_ours_stamped(before, reading, now))
            || self.is_echo(past, before, reading, now)
        {
            return old.owner_hash;
        }
        past.is_ours = false;
        let content = now.hash(&self.stamps);
        let earlier = past.versions.iter().find(|version| version.0 == content);
        let name = earlier.map_or(reading.hash, |version| version.1);
        self.remember(past, before, old.owner_hash);
        name
    }

    /// Whether `text` differs only in line endings and stamps from a note of which no more is known
    /// than the `hash` of its bytes and its `properties`, as is the case right after an upgrade.
    pub fn is_resaved(&self, hash: Hash, properties: &Properties, text: &str) -> bool {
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
    pub fn is_ours_stamped(&mut self, ours: &Content, reading: &Reading, now: &Content) -> bool {
        let Some(changed) = now.properties_changed_since(ours, &self.stamps) else {
            return false;
        };
        let is_stamp = |name: &String| {
            let value = reading.property(name);
            value.is_some_and(|value| self.is_by_a_machine(name, &value, reading.stat.modified))
        };
        changed.iter().all(is_stamp) && self.learn(changed)
    }

    fn is_echo(
        &mut self,
        past: &mut Past,
        before: &Content,
        reading: &Reading,
        now: &Content,
    ) -> bool {
        let earlier = past.echo.take();
        // A word or a day is somebody's choice, and a day cannot keep a loop going.
        let could_be_stamp = |name: &String| {
            let text = reading.property(name).map_or_else(String::new, text_of);
            has_digit(&text) && (text.contains(':') || text.parse::<DateTime>().is_err())
        };
        let changed = now.properties_changed_since(before, &self.stamps);
        let Some(changed) = changed.filter(|it| past.is_ours && it.iter().all(could_be_stamp))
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
                "`{name}` changes by itself after our writes, and is ignored from now on"
            );
        }
        self.stamps.extend(&names);
        self.learned.extend(names);
        true
    }

    fn remember(&self, past: &mut Past, content: &Content, name: Hash) {
        let content = content.hash(&self.stamps);
        past.versions.retain(|version| version.0 != content);
        if past.versions.len() >= REMEMBERED_VERSIONS {
            past.versions.remove(0);
        }
        past.versions.push((content, name));
    }

    fn is_by_a_machine(&self, name: &str, value: &Value, saved: Timestamp) -> bool {
        let text = text_of(value.clone());
        let name = name.to_lowercase().replace([' ', '-', '_'], "");
        let is_named_so = STAMP_WORDS.iter().any(|word| name.contains(word));
        let number = text.parse::<i64>().ok();
        let local = (text.parse::<DateTime>().ok()).filter(|_| text.contains(':'));
        let instants = [
            text.parse::<Timestamp>().ok(),
            number.and_then(|number| Timestamp::from_second(number).ok()),
            number.and_then(|number| Timestamp::from_millisecond(number).ok()),
            local.and_then(|local| self.zone.to_timestamp(local).ok()),
            local.and_then(|local| TimeZone::UTC.to_timestamp(local).ok()),
        ];
        let mut instants = instants.into_iter().flatten();
        (is_named_so && has_digit(&text))
            || instants.any(|at| at.duration_since(saved).abs() < STAMP_DELAY)
            || has_date_and_seconds(&text)
    }
}

/// A list that grows with every save ends in the latest.
fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(mut items) => items.pop().map_or_else(String::new, text_of),
        other => other.to_string(),
    }
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Obsidian's own picker offers no seconds, and writes them as `00`.
fn has_date_and_seconds(text: &str) -> bool {
    let has_year = (text.as_bytes().windows(4)).any(|run| run.iter().all(u8::is_ascii_digit));
    let seconds = text.split(':').nth(2).and_then(|rest| rest.get(..2));
    has_year && seconds.is_some_and(|it| it.parse::<u8>().is_ok_and(|second| second > 0))
}
