//! Drafts on a vault that is taken to be other than it is, for a backtest. Their plans are never applied.

use std::collections::HashSet;
use std::sync::Arc;

use super::Draft;
use crate::catalog::NoteId;
use crate::vault::VaultPath;

impl Draft {
    pub(crate) fn holding_out(mut self, notes: Arc<HashSet<NoteId>>) -> Self {
        self.view.held_out = notes;
        self
    }

    /// As if the note at `on_disk` held `text` and lay at `path`, which is free or its own.
    pub(crate) fn supposing(mut self, on_disk: &VaultPath, path: &VaultPath, text: &str) -> Self {
        let (tree, text) = (Arc::make_mut(&mut self.view.tree), Arc::<str>::from(text));
        tree.rewrite(on_disk, text.clone(), text);
        if path != on_disk {
            tree.rename(on_disk, path);
        }
        self
    }
}
