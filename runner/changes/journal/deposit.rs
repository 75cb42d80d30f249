//! Adding what has arrived from outside. It only ever creates files, under names that no link means yet.
//!
//! The catalogue is not told that they are ours: to every job they are new notes like the owner's.

use std::fs;
use std::path::PathBuf;

use super::apply::with_attempts;
use super::records::NewEntry;
use super::{Journal, JournalError};
use crate::catalog::{FileNames, LinkName};
use crate::changes::tree::{FileContent, Op, Tree};
use crate::changes::{ChangeOutcome, DraftError};
use crate::vault::{Hash, VaultPath, numbered_name};

const MOST_NAMESAKES: usize = 10_000;

impl Journal {
    /// Creates a note and its attachment, both or neither, at these paths or numbered ones. `text`
    /// is given the attachment's. A second call with the same `key` changes nothing.
    pub(crate) fn deposit(
        &self,
        key: &str,
        runner_folder: &VaultPath,
        note: &VaultPath,
        attachment: Option<(&VaultPath, &[u8])>,
        text: impl Fn(Option<&VaultPath>) -> String,
    ) -> Result<(), JournalError> {
        let _lock = self.lock_and_recover()?;
        if self.applied_under(key)?.is_some() {
            return Ok(());
        }
        self.check_present()?;
        let mut copies = Vec::new();
        let deposited = with_attempts(|| {
            let mut tree = Tree::new(self.vault.clone(), self.catalog.snapshot());
            let (mut ops, mut attached) = (Vec::new(), None);
            if let Some((wanted, bytes)) = attachment {
                let path = unclaimed(&tree, wanted)?;
                ops = self.add_file(&mut tree, &path, bytes, &mut copies)?;
                attached = Some(path);
            }
            let (path, text) = (unclaimed(&tree, note)?, text(attached.as_ref()));
            ops.extend(self.add_file(&mut tree, &path, text.as_bytes(), &mut copies)?);
            let entry = NewEntry {
                key: Some(key),
                outcomes: &[ChangeOutcome::Applied],
                ops: &[ops],
                undoes: None,
                runner_folder,
            };
            self.commit(&tree, &entry).map(drop)
        });
        // Neither recovery nor undo reads them, and one that stays is swept with the others.
        copies.iter().for_each(|copy| drop(fs::remove_file(copy)));
        deposited
    }

    fn add_file(
        &self,
        tree: &mut Tree,
        path: &VaultPath,
        bytes: &[u8],
        copies: &mut Vec<PathBuf>,
    ) -> Result<Vec<Op>, JournalError> {
        let hash = Hash::of(bytes);
        let copy = self.copy_path(hash);
        if !copy.exists() {
            self.copy_in(bytes, hash)?;
            copies.push(copy);
        }
        Ok(tree.create(path, FileContent::Kept(hash), None))
    }
}

/// A name that another file has, or that a link waits for, would let a stranger choose where the
/// owner's links lead.
fn unclaimed(tree: &Tree, wanted: &VaultPath) -> Result<VaultPath, JournalError> {
    for number in 1..=MOST_NAMESAKES {
        let name = match number {
            1 => wanted.name().to_owned(),
            _ => numbered_name(wanted.name(), number),
        };
        let link = LinkName::of(&name);
        if !tree.named(&link).is_empty() || !tree.snapshot.linking_to([&link])?.is_empty() {
            continue;
        }
        let path = format!("{}/{name}", wanted.folder());
        let path = VaultPath::parse(path.trim_start_matches('/')).map_err(DraftError::from)?;
        match tree.free_path(&path, None) {
            Err(DraftError::Exists(_)) => {}
            found => return Ok(found?),
        }
    }
    Err(DraftError::Exists(wanted.clone()).into())
}
