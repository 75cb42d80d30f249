//! The first message of a run: the job's text, and then what the run is about.

use std::collections::BTreeSet;

use super::named_notes::named_in;
use super::template::{Rendered, TemplateScope};
use crate::catalog::NoteId;
use crate::changes::View;
use crate::jobs::Job;
use crate::passes::{NoteRef, Subject};
use crate::providers::Part;
use crate::tools::{ToolError, ToolOutput, Toolbox, data};
use crate::vault::VaultPath;

/// No further file is attached once a prompt has this many bytes, pictures included.
const MAX_ATTACHED_BYTES: usize = 10 << 20;
/// How many of the files that were left out are named.
const MAX_NAMED: usize = 10;

/// The job's text is a part of its own, so that the runs of a pass share a prefix to cache.
/// Files are attached whole: it is the agent that fits the prompt to its model.
pub(super) async fn assemble(
    job: &Job,
    rendered: Rendered,
    scope: &TemplateScope,
    revision: Option<String>,
    toolbox: &mut Toolbox,
) -> Result<Vec<Part>, ToolError> {
    let view = toolbox.draft().view();
    let unseen = (scope.notes.iter()).filter(|path| !rendered.shown.contains(*path));
    let named = named_notes(job, &rendered, scope, &view, toolbox.limits.page);
    let files: Vec<&VaultPath> = (rendered.attachments.iter().chain(&named))
        .chain(unseen.map(|path| view.follow(path)))
        .filter(|path| view.contains(path))
        .collect();
    let mut parts = vec![Part::Text(rendered.text)];
    parts.extend(
        attach(
            &files,
            rendered.attachments.len() + named.len(),
            scope.notes.len(),
            toolbox,
        )
        .await?,
    );
    scope.input.iter().for_each(|input| toolbox.quote(input));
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

/// Those that the owner's own words name and that the prompt lacks, for as long as they fit in `room`.
fn named_notes(
    job: &Job,
    rendered: &Rendered,
    scope: &TemplateScope,
    view: &View,
    mut room: usize,
) -> Vec<VaultPath> {
    let mut named = named_in(&job.body, &job.path, view);
    // A comment or a condition may have dropped the name.
    named.retain(|(written, _)| rendered.text.contains(written));
    if let Some(input) = scope.input.as_ref().filter(|_| !scope.input_is_data) {
        named.extend(named_in(
            input,
            scope.note.as_ref().unwrap_or(&job.path),
            view,
        ));
    }
    let mut present: BTreeSet<String> = (data::blocks(&rendered.text))
        .filter_map(|block| block.source())
        .chain(scope.notes.iter().map(|path| view.follow(path).to_string()))
        .collect();
    let mut fits = |path: &VaultPath| {
        let left = view
            .text(path)
            .ok()
            .and_then(|text| room.checked_sub(text.len()));
        left.map(|left| room = left).is_some()
    };
    let paths = named.into_iter().map(|(_, path)| path);
    paths
        .filter(|path| present.insert(path.to_string()) && fits(path))
        .collect()
}

/// The first `embedded` files belong to the job's text, and the rest are among the run's `notes`. One
/// unreadable note of many should not cost the whole digest, so it is left for a later run.
async fn attach(
    files: &[&VaultPath],
    embedded: usize,
    notes: usize,
    toolbox: &mut Toolbox,
) -> Result<Vec<Part>, ToolError> {
    let (mut parts, mut used, mut causes) = (Vec::new(), 0, Vec::new());
    for (index, path) in files.iter().enumerate() {
        let attached = if used < MAX_ATTACHED_BYTES {
            toolbox.attach(path).await
        } else {
            Err(ToolError::Failed(format!(
                "{path} is past the 10 MB that one run reads"
            )))
        };
        match attached {
            Ok(ToolOutput { text, images, .. }) => {
                used += text.len() + images.iter().map(|image| image.base64.len()).sum::<usize>();
                parts.push(Part::Text(text));
                parts.extend(images.into_iter().map(Part::Image));
            }
            Err(error) if index < embedded || causes.len() + 1 == notes => return Err(error),
            Err(error) => {
                let id = toolbox.draft().view().entry(path).map(|entry| entry.id);
                toolbox.unattached.extend(id);
                causes.push(error.to_string());
            }
        }
    }
    if !causes.is_empty() {
        let (count, named) = (causes.len(), &causes[..causes.len().min(MAX_NAMED)]);
        toolbox.notify(&format!(
            "Not every note could be read: {}.",
            named.join("; ")
        ));
        // One of them may have become private, so the model gets no names.
        parts.push(Part::Text(format!(
            "{count} more notes belong to this job but could not be read."
        )));
    }
    Ok(parts)
}

/// The run's notes that were not attached, or that are among the files that a limit `left` unread.
pub(super) fn unread(subject: &Subject, left: &BTreeSet<String>, toolbox: &Toolbox) -> Vec<NoteId> {
    let view = toolbox.draft().view();
    let is_unread = |note: &&NoteRef| {
        let now_at = view.snapshot().by_id(note.id).map(|entry| &entry.path);
        let mut paths =
            (now_at.into_iter().chain([&note.path])).flat_map(|path| [path, view.follow(path)]);
        toolbox.unattached.contains(&note.id) || paths.any(|path| left.contains(path.as_str()))
    };
    let unread = subject.notes().iter().filter(is_unread);
    unread.map(|note| note.id).collect()
}
