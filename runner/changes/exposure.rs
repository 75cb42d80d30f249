//! What a run may have seen, so that nothing of it is sent again once a part has become private.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Change, Plan, View};
use crate::catalog::{Entry, NoteId};
use crate::policy::Effect;
use crate::vault::VaultPath;

/// A run that met more notes than this counts as having met all.
const MAX_LISTED: usize = 500;

/// What was private at one moment. A conversation of that time may hold the name or text of anything else.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hidden {
    patterns: BTreeSet<String>,
    /// Private notes that were not always under a pattern. Any other has never been shown.
    moved_in: BTreeSet<NoteId>,
    /// Nor has a note that came after this one.
    #[serde(default)]
    newest: Option<NoteId>,
}

/// The notes that a run's answer and changes may tell of.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Exposure {
    notes: BTreeSet<NoteId>,
    /// By path, since a note that is yet to be created has no id.
    written: BTreeSet<VaultPath>,
    all_but: Option<Hidden>,
}

impl Hidden {
    pub(crate) fn in_view(view: &View) -> Self {
        let patterns = view.policy().hidden().iter();
        Self {
            patterns: patterns.map(ToString::to_string).collect(),
            moved_in: once_shown(view).map(|entry| entry.id).collect(),
            newest: view.snapshot().entries().iter().map(|it| it.id).max(),
        }
    }

    /// Whether the view hides nothing that could be seen then.
    pub(crate) fn still_holds(&self, view: &View) -> bool {
        let is_old = |entry: &&Entry| match self.newest {
            Some(newest) => entry.id <= newest,
            // 0.1.0 did not list a note that had only ever lain in private places before this one.
            None => {
                entry.former_paths().is_empty()
                    || !entry
                        .former_paths()
                        .iter()
                        .all(|path| view.policy().hides(path))
            }
        };
        (view.policy().hidden().iter()).all(|glob| self.patterns.contains(glob.as_str()))
            && (once_shown(view).filter(is_old)).all(|entry| self.moved_in.contains(&entry.id))
    }
}

impl Exposure {
    /// Adds the notes that were read through the view, and the visible ones that the plan writes.
    /// A run that was resumed may have read anything before.
    pub(crate) fn with_run(mut self, view: &View, plan: &Plan, is_resumed: bool) -> Self {
        self.notes.extend(&view.log().met);
        for touched in plan.changes.iter().flat_map(Change::all_touched) {
            match (touched.note, touched.effect) {
                (Some(id), _) if !view.privacy().hides_id(view.snapshot(), id) => {
                    self.notes.insert(id);
                }
                (None, Effect::Create) if !view.policy().hides(&touched.path) => {
                    self.written.insert(touched.path);
                }
                _ => {}
            }
        }
        if is_resumed || self.notes.len() > MAX_LISTED {
            self.notes.clear();
            self.all_but = Some(Hidden::in_view(view));
        }
        while self.written.len() > MAX_LISTED {
            self.written.pop_first();
            self.all_but.get_or_insert_with(|| Hidden::in_view(view));
        }
        self
    }

    /// For a run that may have read anything, private notes included.
    pub(crate) fn unknown() -> Self {
        Self {
            all_but: Some(Hidden::default()),
            ..Self::default()
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.notes.extend(other.notes);
        self.written.extend(other.written);
        self.all_but = self.all_but.take().or(other.all_but);
    }

    /// For a run of which only its notes and the paths of its changes are known.
    pub(crate) fn of_notes(
        notes: impl IntoIterator<Item = NoteId>,
        written: Vec<VaultPath>,
    ) -> Self {
        Self {
            notes: notes.into_iter().collect(),
            written: written.into_iter().collect(),
            all_but: None,
        }
    }

    pub(crate) fn touches_private(&self, view: &View) -> bool {
        let (snapshot, privacy) = (view.snapshot(), view.privacy());
        let was_written = |entry: &&Entry| {
            let first = entry.former_paths().first().filter(|_| entry.by_runner);
            [Some(&entry.path), first]
                .into_iter()
                .flatten()
                .any(|it| self.written.contains(it))
        };
        privacy.hides_anything()
            && (self.notes.iter().any(|id| privacy.hides_id(snapshot, *id))
                || self.written.iter().any(|path| view.policy().hides(path))
                || (snapshot.entries().iter().filter(was_written)).any(|it| view.hides(it))
                || (self.all_but.as_ref()).is_some_and(|hidden| !hidden.still_holds(view)))
    }
}

fn once_shown(view: &View) -> impl Iterator<Item = &Entry> {
    let (entries, policy) = (view.snapshot().entries().iter(), view.policy());
    let entries = entries.take_while(|_| view.privacy().hides_anything());
    entries.filter(|entry| {
        // What has turned private since the view was taken may have been read before.
        view.privacy().hides(view.snapshot(), entry)
            && !policy.is_runner_folder(&entry.path)
            && !entry.paths().all(|path| policy.hides(path))
    })
}
