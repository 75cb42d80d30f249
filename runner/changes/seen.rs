//! What a run was shown of each note, so that a change cannot overwrite what was written after that.
//!
//! Only fingerprints are kept, since a checkpoint holds these for every note that the run has met.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::numbering::Numbering;
use super::{Draft, DraftError, Edit};
use crate::catalog::{NoteId, NoteMeta};
use crate::markdown::{self, Properties};
use crate::vault::{Hash, VaultPath};

/// How much of a note was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    /// Its properties, as the catalogue has them.
    Row,
    /// A part of its text, which says nothing new about the rest.
    Excerpt,
    /// Its text from the top.
    Whole,
}

/// The versions of notes that a model has read, against which its changes are judged.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    notes: BTreeMap<NoteId, Sight>,
    /// Newer versions that are on their way to the model. Its calls of this turn know nothing of them.
    arriving: BTreeMap<NoteId, Sight>,
    #[serde(default)]
    pub(super) numbering: Numbering,
}

/// One version of a note on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sight {
    hash: Hash,
    /// Each property that has a value: its name, and its name with that value.
    properties: BTreeSet<u32>,
    /// `None` if only its properties were shown.
    lines: Option<BTreeSet<u32>>,
}

impl Sight {
    fn of_text(text: &str) -> Self {
        Self {
            lines: Some(body_lines(text).map(fingerprint).collect()),
            ..Self::of_properties(Hash::of(text), &markdown::properties_of(text))
        }
    }

    fn of_properties(hash: Hash, properties: &Properties) -> Self {
        let filled = properties.iter().filter(|(_, value)| !is_blank(value));
        Self {
            hash,
            properties: filled
                .flat_map(|(name, value)| [None, Some(value)].map(|value| property(name, value)))
                .collect(),
            lines: None,
        }
    }

    fn knows_property(&self, name: &str, now: &Properties) -> bool {
        match value_of(now, name).filter(|value| !is_blank(value)) {
            Some(value) => self.properties.contains(&property(name, Some(value))),
            None => !self.properties.contains(&property(name, None)),
        }
    }

    /// Whether `after` has fewer of some line than `before`, which `stored` has gained unseen.
    fn loses_new_line(&self, stored: &str, before: &str, after: &str) -> bool {
        let Some(known) = &self.lines else {
            return false;
        };
        let new: HashSet<&str> = body_lines(stored)
            .filter(|line| !known.contains(&fingerprint(line)))
            .collect();
        let count = |text| body_lines(text).filter(|line| new.contains(line)).count();
        count(after) < count(before)
    }
}

impl Draft {
    /// Records that the run is being shown this note.
    pub(crate) fn see(&self, path: &VaultPath, shown: Shown) {
        if shown != Shown::Row {
            self.seen().numbering.restart(path);
        }
        let Some(entry) = self.view.entry(path).filter(|_| NoteMeta::applies_to(path)) else {
            return;
        };
        let of_text = || self.stored_text(path).map(|text| Sight::of_text(&text));
        let seen = &mut *self.seen();
        match (seen.notes.get_mut(&entry.id), shown) {
            (None, Shown::Row) => {
                let meta = self.view.snapshot().meta(entry);
                let sight = Sight::of_properties(entry.hash, &meta.properties);
                seen.notes.insert(entry.id, sight);
            }
            (None, _) => seen.notes.extend(of_text().map(|sight| (entry.id, sight))),
            (Some(_), Shown::Whole) => seen
                .arriving
                .extend(of_text().map(|sight| (entry.id, sight))),
            (Some(sight), Shown::Excerpt) if sight.lines.is_none() => {
                sight.lines = of_text().and_then(|sight| sight.lines);
            }
            (Some(_), _) => {}
        }
    }

    /// From now on, changes are made in the knowledge of all that was shown so far.
    pub(crate) fn catch_up(&self) {
        let seen = &mut *self.seen();
        seen.notes.append(&mut seen.arriving);
        seen.numbering.catch_up();
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses an edit that changes a property or a line which is newer than what the run saw.
    pub(super) fn check_edit_is_informed(
        &self,
        path: &VaultPath,
        edit: &Edit,
        before: &str,
        after: &str,
    ) -> Result<(), DraftError> {
        let Some(sight) = self.sight_of(path) else {
            return Ok(());
        };
        let drafted = self.view.tree.drafted.get(path);
        let stored = drafted
            .and_then(|file| file.base.as_deref())
            .unwrap_or(before);
        if Hash::of(stored) == sight.hash {
            return Ok(());
        }
        let [now, old, new] = [stored, before, after].map(markdown::properties_of);
        // Adding or removing a tag leaves the other tags as they are.
        let touched: Vec<&String> = match edit {
            Edit::Properties(edit) => edit.set.keys().chain(&edit.remove).collect(),
            _ => old.keys().chain(new.keys()).collect(),
        };
        let overwrites = |name: &&String| {
            value_of(&old, name) != value_of(&new, name) && !sight.knows_property(name, &now)
        };
        if touched.iter().any(overwrites) || sight.loses_new_line(stored, before, after) {
            return Err(DraftError::Outdated(path.clone()));
        }
        Ok(())
    }

    /// Refuses a note that is no longer as the run saw it.
    pub(super) fn check_is_as_seen(&self, path: &VaultPath) -> Result<(), DraftError> {
        let versions = self
            .sight_of(path)
            .and_then(|sight| Some((sight.hash, Hash::of(&*self.stored_text(path)?))));
        match versions {
            Some((seen, stored)) if seen != stored => Err(DraftError::Outdated(path.clone())),
            _ => Ok(()),
        }
    }

    /// `output` has a guard of its own, which asks the owner.
    fn sight_of(&self, path: &VaultPath) -> Option<Sight> {
        let id = self.view.tree.id(path).filter(|_| !self.view.is_output)?;
        self.seen().notes.get(&id).cloned()
    }

    /// The text on disk that the draft's version of the note rests on.
    fn stored_text(&self, path: &VaultPath) -> Option<Arc<str>> {
        let tree = &self.view.tree;
        let base = tree.drafted.get(path).and_then(|file| file.base.clone());
        base.or_else(|| tree.text(path).ok())
    }
}

fn value_of<'a>(properties: &'a Properties, name: &str) -> Option<&'a Value> {
    markdown::property(properties, name).map(|(_, value)| value)
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Frontmatter that cannot be parsed is text like any other.
fn body_lines(text: &str) -> impl Iterator<Item = &str> {
    let block = markdown::frontmatter(text).filter(|block| block.properties(text).is_ok());
    let body = text[block.map_or(0, |block| block.range.end)..].trim_start_matches('\u{feff}');
    body.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn property(name: &str, value: Option<&Value>) -> u32 {
    let value = value.map(Value::to_string).unwrap_or_default();
    fingerprint(&format!("{}\n{value}", name.to_lowercase()))
}

fn fingerprint(text: &str) -> u32 {
    u128::from_be_bytes(Hash::of(text).to_bytes()) as u32
}
