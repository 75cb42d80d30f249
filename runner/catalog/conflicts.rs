//! Finds the notes whose mark of privacy sync has put in a conflict copy.

use std::collections::{HashMap, HashSet};

use super::meta::NoteMeta;
use super::reading::{any_text_on_disk, is_too_dense};
use super::recognition::Label;
use super::snapshot::Snapshot;
use crate::vault::{Stat, VaultPath};

/// Whether each conflict copy matched `private-where`, so that it is read only when it changes.
#[derive(Default)]
pub(super) struct Conflicts(HashMap<VaultPath, (Stat, bool)>);

impl Conflicts {
    /// Those of `files`, which are in order, that have a marked copy among `copies`.
    pub fn marked(
        &mut self,
        base: &Snapshot,
        files: &[(VaultPath, Stat)],
        copies: Vec<VaultPath>,
    ) -> HashSet<VaultPath> {
        let (known, mut marked) = (std::mem::take(&mut self.0), HashSet::new());
        for copy in copies {
            let (Some(note), Ok(Some(stat))) = (original(&copy, files), base.vault.stat(&copy))
            else {
                continue;
            };
            let read = || {
                let text = any_text_on_disk(&base.vault, &copy)?;
                let meta = (!is_too_dense(text.as_bytes())).then(|| NoteMeta::of(note, &text))?;
                base.recognition.label(note, &meta, Some(&text))
            };
            let is_marked = match known.get(&copy) {
                Some((then, is_marked)) if *then == stat => *is_marked,
                _ => read() == Some(Label::Private),
            };
            marked.extend(is_marked.then(|| note.clone()));
            self.0.insert(copy, (stat, is_marked));
        }
        marked
    }
}

/// Every sync tool adds its remark after the stem, so it is the note with the longest such stem.
fn original<'a>(copy: &VaultPath, files: &'a [(VaultPath, Stat)]) -> Option<&'a VaultPath> {
    let copy = copy.as_str();
    let mut ends = copy.rmatch_indices([' ', '.', '_', '-', '(', '（', '[']);
    ends.find_map(|(end, _)| {
        let note = format!("{}.md", &copy[..end]);
        let found = files.binary_search_by(|(path, _)| path.as_str().cmp(&note));
        (!copy[end..].contains('/')).then_some(&files[found.ok()?].0)
    })
}
