//! The first message of a run: the job's text, and then what the run is about.

use super::template::{Rendered, Scope};
use crate::changes::{View, is_private};
use crate::passes::{Proposed, Revision};
use crate::providers::Part;
use crate::tools::{ToolError, Toolbox, data};
use crate::vault::VaultPath;

/// The most notes named one by one once there is no room for their text.
const MAX_NAMED: usize = 200;

/// The job's text is a part of its own, so that the runs of a pass share a prefix to cache.
/// Notes are attached up to `room` bytes, and the rest are named.
pub(super) async fn assemble(
    rendered: Rendered,
    scope: &Scope,
    revision: Option<String>,
    toolbox: &mut Toolbox,
    room: usize,
) -> Result<Vec<Part>, ToolError> {
    let notes = &scope.notes;
    let mut parts = vec![Part::Text(rendered.text)];
    let mut used = 0;
    let mut unattached = Vec::new();
    let view = toolbox.draft().view();
    let unseen = notes
        .iter()
        .filter(|path| !rendered.shown.contains(path) && view.contains(path));
    for path in rendered.attachments.iter().chain(unseen) {
        if used >= room {
            unattached.push(path.to_string());
            continue;
        }
        match toolbox.attach(path).await {
            Ok(attached) => {
                used += attached.text.len();
                parts.push(Part::Text(attached.text));
                parts.extend(attached.images.into_iter().map(Part::Image));
            }
            // One unreadable note among many should not cost the whole digest.
            Err(error) if notes.len() > 1 => unattached.push(format!("{path}: {error}")),
            Err(error) => return Err(error),
        }
    }
    if !unattached.is_empty() {
        toolbox.notify(&format!(
            "Not every note was attached: {} were left for the model to look up. To attach more, raise `effort` or run the job more often.",
            unattached.len()
        ));
        let named = data::mark(
            &[],
            &unattached[..unattached.len().min(MAX_NAMED)].join("\n"),
        );
        parts.push(Part::Text(format!(
            "{} more notes belong to this job but are not shown:\n{named}",
            unattached.len()
        )));
    }
    if let Some(input) = scope.input.as_ref().filter(|_| !rendered.uses_input) {
        let input = if scope.input_is_data {
            &data::mark(&[], input)
        } else {
            input
        };
        parts.push(Part::Text(format!("Input:\n{input}")));
    }
    parts.extend(revision.map(Part::Text));
    parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    if parts.is_empty() {
        return Err(ToolError::failed(
            "The prompt is empty. Write what to do below the job's properties",
        ));
    }
    Ok(parts)
}

/// The owner's comment, with the changes that it is about. Those to private notes are left out:
/// an `output` may lie there, and a note may have become private since.
pub(super) fn revise(revision: &Revision, view: &View, job: &VaultPath) -> String {
    let is_visible = |change: &&Proposed| {
        let note = change.note.and_then(|id| view.snapshot().by_id(id));
        !note.is_some_and(|note| is_private(view.policy(), note))
            && !change.paths.iter().any(|path| view.policy().hides(path))
    };
    let shown: Vec<_> = (revision.proposed.iter().filter(is_visible))
        .map(|change| view.mask_links(&change.text, job))
        .collect();
    format!(
        "You proposed these changes, and none was made:\n{}\nDo the job again. The owner asks: {}",
        data::mark(&[], &shown.join("\n")),
        view.mask_links(&revision.comment, job)
    )
}
