//! Notes that have lost their text since a change to them was drafted.
//!
//! Sync tools write a file in place, and one that is cut off leaves the start of it, or nothing.
//! A change made then would pass for the newest version, and overwrite the whole one everywhere.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::touched::Touched;
use super::tree::Tree;
use super::{Action, Change, Plan};
use crate::catalog::{MAX_NOTE_BYTES, NoteMeta};
use crate::policy::Reason;
use crate::vault::{Hash, VaultPath, settles_at};

/// After this the owner is asked, since they may have emptied the note themselves.
const PATIENCE: Duration = Duration::from_secs(60 * 60);

/// Enough of a note's text to tell a torn copy of it from an edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent {
    /// Zero if it had no text to lose.
    bytes: usize,
    ends_line: bool,
    /// Digests of the first 1, 2, 4, 8… bytes.
    starts: Vec<u16>,
}

/// A change whose note has lost its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Emptied {
    /// Its position in the plan.
    pub change: usize,
    pub path: VaultPath,
    /// Of what is left, and when it was saved.
    pub hash: Hash,
    pub saved: Timestamp,
    /// Until when the text may still come back. `None` once the owner should be asked.
    pub until: Option<Timestamp>,
}

impl Extent {
    fn of(text: &[u8]) -> Self {
        let lengths = (0..usize::BITS).map(|power| 1 << power);
        let lengths = lengths.take_while(|&length| length <= text.len());
        Self {
            bytes: text.len(),
            ends_line: text.ends_with(b"\n"),
            starts: lengths.map(|length| digest(&text[..length])).collect(),
        }
    }

    /// Whether `text` is nothing, or the start of the note: half at most, or up to the middle of a line.
    fn is_torn_to(&self, text: &[u8]) -> bool {
        if is_blank(text) {
            return true;
        }
        let power = text.len().ilog2() as usize;
        let is_cut = text.len() <= self.bytes / 2
            || (self.ends_line && !text.ends_with(b"\n") && text.len() + "\r\n".len() < self.bytes);
        is_cut && self.starts.get(power) == Some(&digest(&text[..1 << power]))
    }
}

fn digest(bytes: &[u8]) -> u16 {
    let [a, b, ..] = Hash::of(bytes).to_bytes();
    u16::from_be_bytes([a, b])
}

/// A tool may size the file before it fills it.
fn is_blank(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| *byte == 0 || byte.is_ascii_whitespace())
}

impl Tree {
    /// The extent of the note at `path` as it is on disk, or as it was if it has just been emptied.
    pub(super) fn extent(&self, path: &VaultPath) -> Option<Extent> {
        let entry = self.entry(path).filter(|_| NoteMeta::applies_to(path))?;
        let text = self.stored_bytes(path)?;
        if !is_blank(&text) {
            return Some(Extent::of(&text));
        }
        // The catalogue keeps the last text's name for an empty note. One that has long been empty is meant to be.
        let was_just_emptied = entry.stat.size == 0
            && entry.owner_hash != entry.hash
            && settles_at(entry.stat.changed.time(), PATIENCE, self.vault.now()).is_some();
        Some(Extent {
            bytes: usize::from(was_just_emptied || entry.stat.size > text.len() as u64),
            ..Extent::default()
        })
    }

    /// What the disk held when the draft's version of the file was made, or holds now.
    fn stored_bytes(&self, path: &VaultPath) -> Option<Vec<u8>> {
        match self.drafted.get(path).and_then(|file| file.base.as_ref()) {
            Some(base) => Some(base.as_bytes().to_vec()),
            None if self.entry(path)?.stat.size > MAX_NOTE_BYTES => None,
            None => self.bytes(path).ok(),
        }
    }

    /// The changes of the plan that must not land on their notes as those are now.
    pub(super) fn emptied<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = Emptied> + 'a {
        let emptied = |(index, note): (usize, Touched)| {
            let extent = note.extent.filter(|extent| extent.bytes > 0)?;
            let path = self.locate(note.note, &note.path)?;
            let text = self
                .stored_bytes(&path)
                .filter(|text| extent.is_torn_to(text))?;
            let stat = self.vault.stat(self.origin(&path)?).ok()??;
            Some(Emptied {
                change: index,
                hash: Hash::of(&text),
                saved: stat.changed.time(),
                until: settles_at(stat.changed.time(), PATIENCE, self.vault.now()),
                path: note.path,
            })
        };
        let changes = plan.changes.iter().enumerate();
        let notes = changes.flat_map(|(index, change)| {
            change
                .texts_to_keep()
                .into_iter()
                .map(move |note| (index, note))
        });
        notes.filter_map(emptied)
    }
}

impl Change {
    fn texts_to_keep(&self) -> Vec<Touched> {
        // The owner has been told, and has approved it all the same.
        if self.verdict.reason == Reason::Emptied {
            return Vec::new();
        }
        if !self.touched.is_empty() {
            return self.touched.clone();
        }
        // A change that 0.1.0 drafted has no extent, but its preview shows whether there was text.
        let of_preview = || {
            let mut old = self
                .diff
                .lines()
                .filter_map(|line| line.strip_prefix([' ', '-']));
            let had_text = old.any(|line| !line.trim().is_empty());
            Extent {
                bytes: usize::from(had_text && matches!(self.action, Action::Edit { .. })),
                ..Extent::default()
            }
        };
        let mut notes = self.all_touched();
        notes.truncate(1);
        notes[0].extent.get_or_insert_with(of_preview);
        notes
    }
}
