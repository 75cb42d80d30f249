//! Changes as intents, which can wait for approval and be replayed on a vault that has moved on.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::MadeFile;
use super::audit::Decided;
use super::emptied::Extent;
use super::filling::{Filled, RunnerUp};
use super::touched::Touched;
use super::transplanting::Extraction;
use super::unrepaired::Unrepaired;
use crate::catalog::NoteId;
use crate::markdown::{self, EditError, MarkedLine, Properties, PropertyEdit, Renaming};
use crate::policy::{Decision, Effect, Reason, Verdict};
use crate::vault::{Hash, VaultPath};

/// The changes of a draft in order, in the form that is stored and replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub changes: Vec<Change>,
}

/// One intent of a run, with its verdict and what a later replay must know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub(crate) action: Action,
    pub verdict: Verdict,
    /// Lets the change find its note after a rename.
    pub(super) note: Option<NoteId>,
    pub(super) is_output: bool,
    /// What a creation turns into if its note has come to exist meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) if_exists: Option<Edit>,
    /// The values that a property edit replaces or removes; null where there was none.
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    pub(super) replaced: Properties,
    /// Notes whose links it repaired, private ones included.
    pub(super) repaired: Vec<VaultPath>,
    /// Notes with links that a move breaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unrepaired: Vec<Unrepaired>,
    /// Of the note's text on disk, when the change was drafted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) extent: Option<Extent>,
    /// The folders above its paths that were not on disk when it was drafted. No rename is about them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) new_folders: Vec<VaultPath>,
    /// Every note of a change that is about several, link repairs aside.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) touched: Vec<Touched>,
    /// Sentences on what the diff does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) remarks: Vec<String>,
    pub(super) diff: String,
    /// The one field that it fills, if a filing job drafted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) filled: Option<Filled>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) runners_up: Vec<RunnerUp>,
}

/// What a change does to a file or folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    Create {
        path: VaultPath,
        text: String,
    },
    /// A recording or a picture that the run has made. `replaces` says that a file was there.
    Attach {
        path: VaultPath,
        file: MadeFile,
        replaces: bool,
    },
    CreateFolder {
        path: VaultPath,
    },
    /// `base` is the text that a replacement was made for, should it have to be merged.
    Edit {
        path: VaultPath,
        edit: Edit,
        base: Option<Arc<str>>,
    },
    Move {
        from: VaultPath,
        to: VaultPath,
    },
    /// `files` are those that were in the folder, and so are all that may be moved.
    MoveFolder {
        from: VaultPath,
        to: VaultPath,
        files: Vec<VaultPath>,
    },
    Delete {
        path: VaultPath,
        hash: Hash,
        permanent: bool,
    },
    /// Of a tag or a property, in whichever notes have it. `path` was the first of them.
    Rename {
        path: VaultPath,
        renaming: Renaming,
        folder: Option<VaultPath>,
    },
    Merge {
        from: VaultPath,
        into: VaultPath,
    },
    Extract {
        path: VaultPath,
        extraction: Extraction,
    },
    /// Changes that move text between notes. `path` is that of the first.
    Together {
        path: VaultPath,
        parts: Vec<Change>,
    },
}

/// A change to a note's text, said so that it can be made again on a newer version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    Rewrite(Arc<String>),
    ReplaceSection {
        heading: Option<String>,
        text: String,
    },
    Append {
        heading: Option<String>,
        text: String,
    },
    Prepend {
        heading: Option<String>,
        text: String,
    },
    Properties(PropertyEdit),
    ReplaceLine {
        line: MarkedLine,
        lines: Vec<String>,
    },
    /// Goes below the open `@agent` line that reads `request`.
    Answer {
        request: String,
        text: String,
    },
}

impl Edit {
    pub(super) fn apply_to(&self, note: &str) -> Result<String, EditError> {
        match self {
            Self::Rewrite(text) => {
                markdown::check_frontmatter(note, text).map(|()| text.to_string())
            }
            Self::ReplaceSection { heading, text } => {
                markdown::replace_section(note, heading.as_deref(), text)
            }
            Self::Append { heading, text } => markdown::append(note, heading.as_deref(), text),
            Self::Prepend { heading, text } => markdown::prepend(note, heading.as_deref(), text),
            Self::Properties(edit) => markdown::edit_properties(note, edit),
            Self::ReplaceLine { line, lines } => line.replace(note, lines),
            Self::Answer { request, text } => markdown::answer_request(note, request, text),
        }
    }

    /// What `note` holds for each property that this edit sets or removes.
    pub(super) fn replaced_in(&self, note: &str) -> Properties {
        let Self::Properties(edit) = self else {
            return Properties::new();
        };
        let present = markdown::properties_of(note);
        let value = |name: &str| Some(markdown::property(&present, name)?.1.clone());
        let names = edit.set.keys().chain(&edit.remove);
        names
            .map(|name| (name.clone(), value(name).unwrap_or_default()))
            .collect()
    }

    /// Whether making this edit again on a newer text could overwrite what is new in it.
    pub(super) fn replaces_text(&self) -> bool {
        matches!(self, Self::Rewrite(_) | Self::ReplaceSection { .. })
    }
}

impl Action {
    pub(crate) fn effect(&self) -> Effect {
        match self {
            Self::Attach { replaces: true, .. } => Effect::Edit,
            Self::Create { .. } | Self::CreateFolder { .. } | Self::Attach { .. } => Effect::Create,
            Self::Edit { .. }
            | Self::Rename { .. }
            | Self::Extract { .. }
            | Self::Together { .. } => Effect::Edit,
            Self::Move { .. } | Self::MoveFolder { .. } => Effect::Move,
            Self::Delete { .. } | Self::Merge { .. } => Effect::Delete,
        }
    }

    /// What the action is about; for a move, where it starts.
    pub(crate) fn path(&self) -> &VaultPath {
        match self {
            Self::Create { path, .. }
            | Self::CreateFolder { path }
            | Self::Attach { path, .. }
            | Self::Edit { path, .. }
            | Self::Delete { path, .. }
            | Self::Rename { path, .. }
            | Self::Extract { path, .. }
            | Self::Together { path, .. } => path,
            Self::Move { from, .. } | Self::MoveFolder { from, .. } | Self::Merge { from, .. } => {
                from
            }
        }
    }

    pub(crate) fn destination(&self) -> Option<&VaultPath> {
        match self {
            Self::Move { to, .. } | Self::MoveFolder { to, .. } => Some(to),
            _ => None,
        }
    }

    /// Where a move or an extraction leads. That may take new folders.
    pub(super) fn goal(&self) -> Option<&VaultPath> {
        match self {
            Self::Extract { extraction, .. } => Some(&extraction.to),
            other => other.destination(),
        }
    }

    /// Whether it must know of every link or note, even one written while the model was thinking.
    pub(super) fn needs_whole_vault(&self) -> bool {
        match self {
            Self::Create { .. }
            | Self::CreateFolder { .. }
            | Self::Attach { .. }
            | Self::Edit { .. }
            | Self::Delete { .. } => false,
            Self::Together { parts, .. } => {
                parts.iter().any(|part| part.action.needs_whole_vault())
            }
            _ => true,
        }
    }

    fn target(&self) -> String {
        match self.destination() {
            Some(to) => format!("{} to {to}", self.path()),
            None => self.path().to_string(),
        }
    }
}

impl Change {
    /// One plain line, such as `Move Inbox/A.md to Notes/A.md`.
    pub fn describe(&self) -> String {
        (self.headline()).unwrap_or_else(|| format!("{} {}", self.verb(), self.action.target()))
    }

    /// The note that it is about, unless it creates one or is about a folder.
    pub(crate) fn note(&self) -> Option<NoteId> {
        self.note
    }

    pub(crate) fn verb(&self) -> &'static str {
        match self.action {
            Action::Attach { replaces: true, .. } => "Replace",
            Action::Create { .. } | Action::Attach { .. } => "Create",
            Action::CreateFolder { .. } => "Create the folder",
            Action::Edit { .. } => "Edit",
            Action::Move { .. } => "Move",
            Action::MoveFolder { .. } => "Move the folder",
            Action::Delete {
                permanent: true, ..
            } => "Permanently delete",
            Action::Delete { .. } => "Delete",
            Action::Rename { .. } => "Rename",
            Action::Merge { .. } => "Merge",
            Action::Extract { .. } | Action::Together { .. } => "Move text",
        }
    }

    /// Its path, both ends of a move, or all of its notes. Link repairs are not listed.
    pub(crate) fn paths(&self) -> Vec<&VaultPath> {
        if !self.touched.is_empty() {
            let mut listed = HashSet::new();
            let paths = self.touched.iter().map(|touched| &touched.path);
            return paths.filter(|path| listed.insert(*path)).collect();
        }
        std::iter::once(self.action.path())
            .chain(self.action.destination())
            .collect()
    }

    /// Hunks headed `@@ path`, link repairs included. It is for the owner, so no link is masked.
    pub fn diff(&self) -> &str {
        &self.diff
    }

    /// Whether this change was drafted on the result of an earlier one.
    pub(crate) fn builds_on(&self, earlier: &Change) -> bool {
        if let (Action::Rename { renaming: own, .. }, Action::Rename { renaming, .. }) =
            (&self.action, &earlier.action)
        {
            return own.meets(renaming);
        }
        // A move recomputes its repairs and carries any text along, so repairs are nothing to it.
        let repaired = earlier
            .repaired
            .iter()
            .filter(|_| self.action.destination().is_none());
        let own = self.paths();
        let mut touched = earlier.paths().into_iter().chain(repaired);
        touched.any(|theirs| {
            own.iter()
                .any(|own| own.is_within(theirs) || theirs.is_within(own))
        })
    }

    pub(crate) fn decided(&self) -> Decided {
        Decided::new(
            self.action.effect(),
            self.headline().unwrap_or_else(|| self.action.target()),
            self.verdict.clone(),
        )
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// For `max-changes`. A moved note counts once, however many links it takes to repair.
    pub fn notes_changed(&self) -> usize {
        let mut current = HashSet::new();
        let mut count = 0;
        for change in &self.changes {
            match &change.action {
                Action::CreateFolder { .. } => {}
                Action::MoveFolder { files, .. } => count += files.len(),
                _ if !change.touched.is_empty() => {
                    count += change
                        .paths()
                        .into_iter()
                        .filter(|path| current.insert(*path))
                        .count();
                }
                action => {
                    count += usize::from(!current.remove(action.path()));
                    current.insert(action.destination().unwrap_or(action.path()));
                }
            }
        }
        count
    }

    /// What to apply now, and what to queue. `hold_all` queues everything.
    pub fn split(self, hold_all: Option<Reason>) -> (Plan, Plan) {
        let (mut apply, mut queue) = (Plan::default(), Plan::default());
        for mut change in self.changes {
            if change.verdict.decision == Decision::Allow {
                let waits = || queue.changes.iter().any(|queued| change.builds_on(queued));
                match hold_all
                    .clone()
                    .or_else(|| waits().then_some(Reason::BuildsOnQueued))
                {
                    Some(reason) => change.verdict = Verdict::ask(reason),
                    None => {
                        apply.changes.push(change);
                        continue;
                    }
                }
            } else if let Reason::Level(_) = change.verdict.reason {
                // No rule would spare this question if the change had to wait anyway.
                let is_lasting =
                    |queued: &Change| change.builds_on(queued) && queued.sparing_rules().is_empty();
                let waits = || {
                    queue
                        .changes
                        .iter()
                        .any(is_lasting)
                        .then_some(Reason::BuildsOnQueued)
                };
                if let Some(reason) = hold_all.clone().or_else(waits) {
                    change.verdict = Verdict::ask(reason);
                }
            }
            queue.changes.push(change);
        }
        (apply, queue)
    }

    /// The positions of the changes, in groups that build on each other and so cannot be parted.
    pub(crate) fn strands(&self) -> Vec<Vec<usize>> {
        let mut strands: Vec<Vec<usize>> = Vec::new();
        for (index, change) in self.changes.iter().enumerate() {
            let is_needed = |strand: &mut Vec<usize>| {
                strand
                    .iter()
                    .any(|&earlier| change.builds_on(&self.changes[earlier]))
            };
            let mut joined: Vec<usize> = strands
                .extract_if(.., is_needed)
                .flatten()
                .chain([index])
                .collect();
            joined.sort_unstable();
            strands.push(joined);
        }
        strands.sort();
        strands
    }

    /// The positions in `skipped`, and those of the changes that build on them, in order.
    pub fn skipped_with(&self, skipped: &[usize]) -> Vec<usize> {
        let mut all: Vec<usize> = Vec::new();
        for (index, change) in self.changes.iter().enumerate() {
            if skipped.contains(&index)
                || all
                    .iter()
                    .any(|&earlier| change.builds_on(&self.changes[earlier]))
            {
                all.push(index);
            }
        }
        all
    }

    /// The plan without what [`Self::skipped_with`] gives.
    pub(crate) fn without(&self, skipped: &[usize]) -> Plan {
        let skipped = self.skipped_with(skipped);
        let kept = self
            .changes
            .iter()
            .enumerate()
            .filter(|(index, _)| !skipped.contains(index));
        Plan {
            changes: kept.map(|(_, change)| change.clone()).collect(),
        }
    }
}
