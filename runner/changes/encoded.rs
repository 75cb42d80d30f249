//! Keeping encoded data from a model, and in the note.
//!
//! Each piece reads as `encoded-data-N-HASH`, where N is its note's catalogue number, and becomes the
//! data again wherever the model writes that mark. So nothing has to be remembered between calls.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::draft::Mode;
use super::tree::Tree;
use super::{Audience, Draft, DraftError, Edit, View};
use crate::catalog::NoteId;
use crate::markdown::{self, SHORTEST_BLOB};
use crate::vault::{Hash, VaultPath};

const MARK: &str = "encoded-data-";
const HASH_DIGITS: usize = 12;

impl View {
    /// The text of the file at `path`, with marks for its data if a model is to read it.
    pub(super) fn with_marks(&self, path: &VaultPath, text: Arc<str>) -> Arc<str> {
        if !self.marks_data() {
            return text;
        }
        let note = self.tree.id(path).map_or(0, |id| id.0);
        let mark = |range: Range<usize>| format!("{MARK}{note}-{}", digest(&text[range]));
        match markdown::without_encoded_data(&text, SHORTEST_BLOB, mark) {
            Cow::Borrowed(_) => text.clone(),
            Cow::Owned(marked) => marked.into(),
        }
    }

    fn marks_data(&self) -> bool {
        self.audience == Audience::Model && !self.is_output
    }
}

impl Draft {
    /// `text` with the data in place of each mark. `before` is the text that it is to change.
    pub(super) fn with_data(&self, text: String, before: &str) -> String {
        let marks = marks_in(&text);
        if marks.is_empty() {
            return text;
        }
        let tree = &self.view.tree;
        let on_disk = Tree::new(tree.vault.clone(), tree.snapshot.clone());
        let notes: HashSet<NoteId> = marks.iter().map(|mark| mark.note).collect();
        let stored = (notes.into_iter())
            .filter_map(|note| tree.snapshot.by_id(note))
            .filter(|entry| {
                self.view
                    .shows(tree.follow(&entry.path).unwrap_or(&entry.path))
            })
            .filter_map(|entry| on_disk.text(&entry.path).ok());
        let sources: Vec<Arc<str>> = stored
            .chain(self.drafted_texts().map(|(_, text)| text))
            .collect();
        let data: HashMap<String, &str> = (sources.iter().map(|text| &**text))
            // An answer about other notes is no copy of them.
            .filter(|_| !self.view.is_output)
            .chain([before])
            .flat_map(pieces)
            .map(|piece| (digest(piece), piece))
            .collect();
        let known = marks
            .iter()
            .filter_map(|mark| Some((mark.range.clone(), (*data.get(mark.digest)?).to_owned())));
        markdown::splice(&text, known.collect())
    }

    pub(super) fn edit_with_data(&self, mut edit: Edit, before: &str) -> Edit {
        // An answer that is added to a note only mentions its marks.
        if self.view.is_output && !edit.replaces_text() {
            return edit;
        }
        for text in edit.texts_mut() {
            *text = self.with_data(std::mem::take(text), before);
        }
        edit
    }

    /// Refuses an edit that drops data which its author never saw, unless another note has taken it.
    pub(super) fn check_data_is_kept(
        &self,
        path: &VaultPath,
        before: &str,
        after: &str,
    ) -> Result<(), DraftError> {
        if self.mode != Mode::Drafting || !self.view.marks_data() {
            return Ok(());
        }
        let kept: HashSet<&str> = pieces(after).collect();
        let is_lost = |piece: &str| {
            let mut others = self.drafted_texts().filter(|(other, _)| other != path);
            !kept.contains(piece)
                && !after.contains(piece)
                && !others.any(|(_, text)| text.contains(piece))
        };
        if pieces(before).any(is_lost) {
            return Err(DraftError::LosesData(path.clone()));
        }
        Ok(())
    }

    fn drafted_texts(&self) -> impl Iterator<Item = (VaultPath, Arc<str>)> {
        self.view.drafted().into_iter().filter_map(|path| {
            let text = self.view.tree.drafted_text(&path)?.clone();
            Some((path, text))
        })
    }
}

struct DataMark<'a> {
    range: Range<usize>,
    note: NoteId,
    digest: &'a str,
}

fn marks_in(text: &str) -> Vec<DataMark<'_>> {
    let mark = |(start, _)| {
        let rest = &text[start + MARK.len()..];
        let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric());
        let note = words.next()?;
        let digest = words
            .next()
            .filter(|_| rest[note.len()..].starts_with('-'))?;
        Some(DataMark {
            range: start..start + MARK.len() + note.len() + 1 + digest.len(),
            note: NoteId(note.parse().ok()?),
            digest,
        })
    };
    text.match_indices(MARK).filter_map(mark).collect()
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let ranges = markdown::encoded_data(text, SHORTEST_BLOB);
    ranges.into_iter().map(|range| &text[range])
}

fn digest(data: &str) -> String {
    Hash::of(data).to_string()[..HASH_DIGITS].to_owned()
}
