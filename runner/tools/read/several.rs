//! Several files, or the notes of a folder, in one call.

use std::collections::HashSet;

use super::{WantedPart, locate, read};
use crate::catalog::NoteMeta;
use crate::tools::paging::Page;
use crate::tools::{ToolError, ToolOutput, Toolbox};
use crate::vault::VaultPath;

/// It stands for several calls, each of which would get a page.
const PAGES_AT_ONCE: usize = 2;
/// What a file's tag adds to a page, besides its path.
const OVERHEAD: usize = 50;

/// The folder that `written` names, unless it could as well be a note.
pub(super) fn folder_meant(toolbox: &Toolbox, written: &str) -> Option<VaultPath> {
    let view = toolbox.view();
    let folder = view.folder(&VaultPath::parse(written).ok()?)?;
    let is_note =
        || view.find(written).is_some() || !matches!(toolbox.periodic_note(written), Ok(None));
    (written.ends_with('/') || !is_note()).then(|| folder.clone())
}

/// Each file gets its first page, and `part.page` counts pages of files. One that cannot be read is
/// named to a model, and fails a template.
pub(super) async fn read_all(
    toolbox: &mut Toolbox,
    written: &[&str],
    part: WantedPart<'_>,
) -> Result<ToolOutput, ToolError> {
    let view = toolbox.view();
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    for &written in written {
        match folder_meant(toolbox, written) {
            Some(folder) => {
                let mut notes = view.files();
                notes.retain(|path| NoteMeta::applies_to(path) && path.is_within(&folder));
                // Templates and excluded files count only where the folder holds nothing else.
                if notes.iter().any(|path| view.selectable(path)) {
                    notes.retain(|path| view.selectable(path));
                }
                files.extend(notes.into_iter().map(|path| (path, None)));
            }
            None => match locate(toolbox, written) {
                Ok(file) => files.push(file),
                Err(error) => failures.push(error),
            },
        }
    }
    let mut distinct = HashSet::new();
    files.retain(|file| distinct.insert(file.clone()));
    let size = |(path, _): &(VaultPath, _)| {
        let bytes = view.entry(path).map_or(0, |entry| entry.stat.size as usize);
        OVERHEAD + path.as_str().len() + bytes.min(part.room)
    };
    let room = part.room.saturating_mul(PAGES_AT_ONCE);
    let page = Page::of_lines(files.iter().map(size), part.page, room, usize::MAX)?;

    let (mut values, mut images) = (Vec::new(), Vec::new());
    let mut texts = vec![format!("{} files.", files.len())];
    for (path, subpath) in &files[page.range.clone()] {
        let first_page = WantedPart { page: None, ..part }.at(*subpath);
        match read(toolbox, path, first_page).await {
            Ok(output) => {
                texts.push(for_one_of_many(&output.text));
                values.push(output.value);
                images.extend(output.images);
            }
            Err(error) => failures.push(ToolError::Failed(format!("{path}: {error}"))),
        }
    }
    if !failures.is_empty() && (values.is_empty() || toolbox.is_templates_call()) {
        return Err(failures.remove(0));
    }
    texts.extend(failures.iter().map(|error| format!("Not read: {error}.")));
    texts.push(page.more());
    Ok(ToolOutput {
        images,
        ..ToolOutput::new(values.into(), texts.join("\n").trim_end())
    })
}

/// A file's own hint at its next page would be taken for that of the whole call.
fn for_one_of_many(text: &str) -> String {
    match text.rsplit_once('\n') {
        Some((shown, hint)) if hint.contains("page=") => {
            format!("{shown}\nThat file goes on; read it alone for the rest.")
        }
        _ => text.to_owned(),
    }
}
