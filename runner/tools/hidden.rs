//! What was private when a run paused. Its conversation may hold the name or text of anything else.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::catalog::NoteId;
use crate::changes::{View, is_private};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Hidden {
    patterns: BTreeSet<String>,
    /// Private notes that once lay elsewhere. One that was created private has never been shown.
    moved_in: BTreeSet<NoteId>,
}

impl Hidden {
    pub fn in_view(view: &View) -> Self {
        let policy = view.policy();
        let moved_in = view.snapshot().entries().iter().filter(|entry| {
            entry.former_paths.iter().any(|path| !policy.hides(path)) && is_private(policy, entry)
        });
        Self {
            patterns: policy.hidden().iter().map(ToString::to_string).collect(),
            moved_in: moved_in.map(|entry| entry.id).collect(),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.patterns.is_superset(&other.patterns) && self.moved_in.is_superset(&other.moved_in)
    }
}
