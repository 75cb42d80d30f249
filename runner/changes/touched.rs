//! The notes of a change that is about several, and how such a change reads.

use serde::{Deserialize, Serialize};

use super::emptied::Extent;
use super::tree::Tree;
use super::{Action, Change};
use crate::catalog::NoteId;
use crate::policy::Effect;
use crate::vault::VaultPath;

/// A list of notes in a remark names this many.
const NAMED_NOTES: usize = 5;
const LONGEST_QUOTE: usize = 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Touched {
    pub path: VaultPath,
    pub effect: Effect,
    /// Lets the change find it after a rename.
    pub note: Option<NoteId>,
    /// Of its text on disk, when the change was drafted.
    pub extent: Option<Extent>,
}

impl Tree {
    pub(super) fn touched(&self, effect: Effect, path: &VaultPath) -> Touched {
        Touched {
            path: path.clone(),
            effect,
            note: self.id(path),
            extent: self.extent(path),
        }
    }
}

impl Change {
    /// As `touched`, also for a change that is about one note.
    pub(super) fn all_touched(&self) -> Vec<Touched> {
        let own = |path: &VaultPath| Touched {
            path: path.clone(),
            effect: self.action.effect(),
            note: self.note,
            extent: self.extent.clone(),
        };
        match self.touched.is_empty() {
            true => self.paths().into_iter().map(own).collect(),
            false => self.touched.clone(),
        }
    }

    /// The whole line to approve, for a change that a verb and a path do not describe.
    pub(crate) fn headline(&self) -> Option<String> {
        Some(match &self.action {
            Action::Rename { renaming, .. } => {
                format!(
                    "Rename {renaming} in {}",
                    counted(self.touched.len(), "note")
                )
            }
            Action::Merge { from, into } => format!("Merge {from} into {into}"),
            Action::Extract { path, extraction } => {
                let what = match &extraction.lines[..] {
                    [only] => quote(only.text()).unwrap_or_else(|| counted(1, "item")),
                    several => format!("{} items", several.len()),
                };
                let under = extraction
                    .under
                    .as_deref()
                    .and_then(quote)
                    .map(|it| format!(", under {it}"));
                match extraction.to == *path {
                    true => format!("Move {what} within {path}{}", under.unwrap_or_default()),
                    false => format!(
                        "Move {what} from {path} to {}{}",
                        extraction.to,
                        under.unwrap_or_default()
                    ),
                }
            }
            Action::Together { .. } => format!("Move text between {}", named(self.paths())),
            _ => return None,
        })
    }
}

/// The start of a line, without its markers. It ends before any link or address, since half of one
/// could not be masked. `None` if no word comes before that.
fn quote(line: &str) -> Option<String> {
    let words = line.trim_start_matches([' ', '\t', '>', '#', '-', '*', '+']);
    let words = words
        .strip_prefix('[')
        .and_then(|rest| rest.get(1..)?.strip_prefix("] "))
        .unwrap_or(words);
    let mut marks = words.match_indices(['[', '<', ':']).map(|(at, _)| at);
    let end = marks.find(|&at| !words[at..].starts_with(": "));
    let plain = &words[..end.unwrap_or(words.len())];
    let start = format!("{plain:.LONGEST_QUOTE$}");
    let more = if start.len() < words.len() { "…" } else { "" };
    Some(format!("“{}{more}”", start.trim())).filter(|_| !start.trim().is_empty())
}

pub(super) fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Such as `A.md, B.md and 7 more`.
pub(super) fn named<'a>(paths: impl IntoIterator<Item = &'a VaultPath>) -> String {
    let mut names: Vec<String> = paths.into_iter().map(VaultPath::to_string).collect();
    let last = match names.len() > NAMED_NOTES {
        true => format!("{} more", names.split_off(NAMED_NOTES - 1).len()),
        false => names.pop().unwrap_or_default(),
    };
    match names.is_empty() {
        true => last,
        false => format!("{} and {last}", names.join(", ")),
    }
}
