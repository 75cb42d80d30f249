//! The text of documents for `search` and `match`, which use what has been read and pay for nothing.

use super::{ToolError, Toolbox};
use crate::changes::{DraftError, View};
use crate::documents::{FileKind, Shelved};
use crate::vault::VaultPath;

pub(super) fn is_document(path: &VaultPath) -> bool {
    FileKind::of(path).is_some_and(FileKind::is_document)
}

/// `None` if the shelf has lost it.
pub(super) fn shelved_text(
    view: &View,
    shelved: &Shelved,
    path: &VaultPath,
) -> Result<Option<String>, DraftError> {
    if view.is_rewritten(path) {
        return Ok(Some(view.text(path)?.to_string()));
    }
    let entry = (view.entry(path)).ok_or_else(|| DraftError::NotFound(path.clone()))?;
    (shelved.text(entry).map(|text| view.admit_text(path, text))).transpose()
}

impl Toolbox {
    /// The shelf after a moment's work on those of `files` that are not on it, and how many still are not.
    /// If the scope is `one_file`, that is waited for.
    pub(super) async fn read_ahead(
        &self,
        files: &[VaultPath],
        one_file: bool,
    ) -> Result<(Shelved, usize), ToolError> {
        let (view, documents) = (self.view(), &self.services.documents);
        let look = || {
            let shelved = documents.shelved().map_err(ToolError::failed)?;
            let survey = shelved.survey(files.iter().filter_map(|path| view.entry(path)));
            let unread = Vec::from_iter(survey.unconverted.iter().map(|it| it.path.clone()));
            Ok::<_, ToolError>((shelved, unread))
        };
        let (shelved, unread) = look()?;
        match &unread[..] {
            [] => return Ok((shelved, 0)),
            [only] if one_file => documents.convert(only).await,
            _ => documents.convert_soon(unread).await,
        }
        .map_err(ToolError::failed)?;
        look().map(|(shelved, unread)| (shelved, unread.len()))
    }

    /// Tells the owner, and gives the same words for the tool's result.
    pub(super) fn report_unread(&mut self, count: usize) -> Option<String> {
        (count > 0).then(|| {
            let notice = format!(
                "Some documents were not searched: {count} are yet to be read. `watch` reads them by itself, and `vaultrun index` reads all now."
            );
            self.notify(&notice);
            notice
        })
    }
}
