//! Keeps the line numbers that a caller has read true while its own calls move lines about.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Draft, DraftError, Edit, Receipt};
use crate::markdown::MarkedLine;
use crate::vault::VaultPath;

/// For each line of a note as it was read, where it is now. Empty while none has moved.
type Numbers = Vec<Option<usize>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Numbering {
    known: BTreeMap<VaultPath, Numbers>,
    /// For notes that have been read again, though the calls of this turn know nothing of that.
    arriving: BTreeMap<VaultPath, Numbers>,
}

impl Numbering {
    pub(super) fn restart(&mut self, path: &VaultPath) {
        self.arriving.insert(path.clone(), Numbers::new());
    }

    pub(super) fn catch_up(&mut self) {
        self.known.append(&mut self.arriving);
        self.known.retain(|_, numbers| !numbers.is_empty());
    }
}

impl Draft {
    /// The number today of the line that the caller read as `line`. `None` if it has left the note.
    pub(crate) fn line_now(
        &self,
        path: &VaultPath,
        line: usize,
    ) -> Result<Option<usize>, DraftError> {
        self.check_is_as_seen(path)?;
        let seen = self.seen();
        let numbers = seen.numbering.known.get(path);
        let moved = numbers.and_then(|numbers| numbers.get(line.checked_sub(1)?));
        Ok(moved.copied().unwrap_or(Some(line)))
    }

    /// Gives `read` the note's real text, with no link masked. Nothing of that may reach a model.
    pub(crate) fn with_own_text<T>(
        &self,
        path: &VaultPath,
        read: impl FnOnce(&str) -> T,
    ) -> Result<T, DraftError> {
        Ok(read(&self.view.tree.text(self.view.existing(path)?)?))
    }

    /// Puts `lines` in place of the one at `number`, which is the line at `own` among them from now on.
    pub(crate) fn replace_line(
        &mut self,
        path: &VaultPath,
        number: usize,
        lines: Vec<String>,
        own: Option<usize>,
    ) -> Result<Receipt, DraftError> {
        let text = self.view.tree.text(self.view.existing(path)?)?;
        let line = MarkedLine::at(&text, number).map_err(|source| DraftError::Edit {
            path: path.clone(),
            source,
        })?;
        let count = lines.len();
        let receipt = self.edit(path, Edit::ReplaceLine { line, lines })?;
        let now = |old: usize| match old.cmp(&number) {
            std::cmp::Ordering::Less => Some(old),
            std::cmp::Ordering::Equal => own.map(|own| old + own),
            std::cmp::Ordering::Greater => Some(old + count - 1),
        };
        self.renumber(&receipt.path, (1..=text.lines().count()).map(now).collect());
        Ok(receipt)
    }

    /// `step` gives the new number of each line that the note had until just now.
    pub(super) fn renumber(&self, path: &VaultPath, step: Numbers) {
        let Numbering { known, arriving } = &mut self.seen().numbering;
        let all = [
            Some(known.entry(path.clone()).or_default()),
            arriving.get_mut(path),
        ];
        for numbers in all.into_iter().flatten() {
            for number in numbers.iter_mut() {
                *number = number.and_then(|number| *step.get(number - 1)?);
            }
            if numbers.is_empty() {
                numbers.clone_from(&step);
            }
        }
    }
}
