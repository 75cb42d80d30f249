//! Links that a move breaks, since they stand in notes that the runner cannot or may not edit.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::{Change, DraftError, View};
use crate::catalog::{FileProblem, LinkName, LinkRepair};
use crate::vault::{PathKey, VaultPath};

/// The folders below the runner's that hold notes of the owner's.
const OWNERS_FOLDERS: [&str; 3] = ["Jobs", "Skills", "Templates"];
/// A longer line is searched in pieces.
const MAX_LINE_BYTES: u64 = 256 * 1024;
const MAX_NAMED: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unrepaired {
    /// `None` for a private note.
    note: Option<VaultPath>,
    cause: RepairObstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RepairObstacle {
    NotUtf8,
    TooLarge,
    RunnerFolder,
}

impl View {
    /// The notes that are left with a wrong link once these files have moved.
    pub(super) fn unrepaired(
        &self,
        moves: &[(VaultPath, VaultPath)],
    ) -> Result<Vec<Unrepaired>, DraftError> {
        let tree = &*self.tree;
        let repair = LinkRepair::new(tree, moves.iter().cloned(), tree.settings().link_format);
        let breaks = |path: &VaultPath, text: &str| repair.repair(path, text) != Ok(None);
        self.unrepairable(&repair.names(), moves, breaks)
    }

    /// The notes that cannot be edited, and in which a change to files of these names `breaks` a link.
    pub(super) fn unrepairable(
        &self,
        names: &BTreeSet<LinkName>,
        moves: &[(VaultPath, VaultPath)],
        breaks: impl Fn(&VaultPath, &str) -> bool,
    ) -> Result<Vec<Unrepaired>, DraftError> {
        let tree = &*self.tree;
        let mut found = Vec::new();
        let runner_folder = &self.policy.ceiling().folder;
        for path in tree.linking_to(names)? {
            let is_in = |name: &&str| {
                runner_folder
                    .join(name)
                    .is_ok_and(|folder| path.is_within(&folder))
            };
            if OWNERS_FOLDERS.iter().any(is_in)
                && tree.text(&path).is_ok_and(|text| breaks(&path, &text))
            {
                found.push((path, RepairObstacle::RunnerFolder));
            }
        }
        for entry in tree.snapshot.entries() {
            let cause = match entry.problem {
                Some(FileProblem::NotUtf8) => RepairObstacle::NotUtf8,
                Some(FileProblem::TooLarge | FileProblem::TooDense) => RepairObstacle::TooLarge,
                Some(FileProblem::Unreadable) | None => continue,
            };
            let Some(path) = tree.follow(&entry.path).filter(|path| path.is_note()) else {
                continue;
            };
            let is_moved = moves.iter().any(|(from, _)| from == path);
            let file = tree.vault.spot(&entry.path).open().ok().flatten();
            let mut lines = file.into_iter().flat_map(lines_with_links);
            if lines
                .any(|line| (is_moved || may_name(&line, names)) && breaks(path, line.trim_start()))
            {
                found.push((path.clone(), cause));
            }
        }
        let unrepaired = |(path, cause): (VaultPath, RepairObstacle)| Unrepaired {
            note: Some(path).filter(|path| !self.is_private(path, tree.entry(path))),
            cause,
        };
        Ok(found.into_iter().map(unrepaired).collect())
    }
}

/// In constant memory. What is not UTF-8 is read as Windows writes it: in its Western code page,
/// or in UTF-16, whose Latin letters are the same but for a zero byte each.
fn lines_with_links(file: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(file);
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line);
        read.is_ok_and(|length| length > 0).then_some(line)
    });
    lines.filter(|line| line.contains(&b'[')).map(|mut line| {
        line.retain(|byte| *byte != 0);
        String::from_utf8(line).unwrap_or_else(|error| {
            let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(error.as_bytes());
            text.into_owned()
        })
    })
}

fn may_name(line: &str, names: &BTreeSet<LinkName>) -> bool {
    let line = PathKey::of(&percent_encoding::percent_decode_str(line).decode_utf8_lossy());
    names
        .iter()
        .any(|name| line.as_str().contains(name.as_str()))
}

impl Change {
    /// What the owner should know beside the diff: its remarks, the size of a folder, and the links that break.
    pub(crate) fn detail(&self) -> Option<String> {
        let mut sentences = self.remarks.clone();
        if let super::Action::MoveFolder { files, .. } = &self.action {
            sentences.push(format!("Files in it: {}.", files.len()));
        }
        if !self.unrepaired.is_empty() {
            let mut notes: Vec<_> = self
                .unrepaired
                .iter()
                .take(MAX_NAMED)
                .map(Unrepaired::describe)
                .collect();
            if self.unrepaired.len() > MAX_NAMED {
                notes.push(format!("{} more", self.unrepaired.len() - MAX_NAMED));
            }
            let (moved, notes) = (self.action.path().stem(), notes.join(", "));
            sentences.push(format!("Links to or from {moved} could not be repaired, so mend them yourself, in: {notes}."));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

impl Unrepaired {
    fn describe(&self) -> String {
        let cause = match self.cause {
            RepairObstacle::NotUtf8 => "not UTF-8 text",
            RepairObstacle::TooLarge => "too large",
            RepairObstacle::RunnerFolder => "no job may change it",
        };
        let note = self
            .note
            .as_ref()
            .map_or("a private note", VaultPath::as_str);
        format!("{note} ({cause})")
    }
}
