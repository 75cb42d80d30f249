//! What the tools that change the vault share: paths as a model writes them, and the report of a change.

use serde_json::{Value, json};

use super::{ToolError, ToolOutput, Toolbox};
use crate::changes::audit::Decided;
use crate::changes::{DraftError, Edit, Receipt};
use crate::markdown::{self, CanvasEdit, EditError, Properties, yaml};
use crate::policy::{Decision, Effect, Reason, Verdict};
use crate::vault::VaultPath;

/// Any other ending is part of a note's name, as in `Node.js` or `Dr. Lee`.
const FILE_TYPES: &[&str] = &[
    "md", "canvas", "base", "txt", "csv", "tsv", "json", "yaml", "yml", "ics", "bib", "html", "svg",
];

pub(super) fn names_file_type(path: &VaultPath) -> bool {
    FILE_TYPES
        .iter()
        .any(|extension| path.has_extension(extension))
}

impl Toolbox {
    /// A path that need not exist yet. One that is off limits goes into the audit log.
    pub(super) fn new_path(&self, effect: Effect, written: &str) -> Result<VaultPath, ToolError> {
        let written = written.trim();
        let bare = written
            .strip_prefix("[[")
            .and_then(|rest| rest.strip_suffix("]]"))
            .unwrap_or(written);
        VaultPath::parse(bare).map_err(|error| {
            let verdict = Verdict::deny(Reason::OffLimits(error.to_string()));
            self.draft()
                .note(Decided::new(effect, format!("{written:.300}"), verdict));
            DraftError::from(error).into()
        })
    }

    /// Like [`Toolbox::new_path`], with `.md` added unless another file type is named.
    pub(super) fn new_file_path(&self, written: &str) -> Result<VaultPath, ToolError> {
        let path = self.new_path(Effect::Create, written)?;
        if names_file_type(&path) {
            Ok(path)
        } else {
            self.new_path(Effect::Create, &format!("{path}.md"))
        }
    }

    /// The existing file that a change is about.
    pub(super) fn find_for(&self, effect: Effect, written: &str) -> Result<VaultPath, ToolError> {
        self.find(written)
            .map_err(|missing| match self.new_path(effect, written) {
                Ok(path) if self.view().folder(&path).is_some() => {
                    DraftError::IsAFolder(path).into()
                }
                Ok(_) => missing,
                Err(refusal) => refusal,
            })
    }

    /// Replaces a file's text with what `change` makes of it.
    pub(super) fn rewrite<E: ToString>(
        &mut self,
        path: &VaultPath,
        change: impl FnOnce(&str) -> Result<String, E>,
    ) -> Result<Receipt, ToolError> {
        let before = self.view().text(path)?;
        let after = change(&before).map_err(|cause| about(path, cause))?;
        if check_format(path, &before).is_ok() {
            check_format(path, &after)?;
        }
        Ok(self.draft_mut().edit(path, Edit::Rewrite(after))?)
    }
}

pub(super) fn about(path: &VaultPath, cause: impl ToString) -> ToolError {
    ToolError::Failed(format!("{path}: {}", cause.to_string()))
}

/// Obsidian reads these three properties only as lists, and ignores a tag that is not valid.
pub(super) fn make_lists(properties: &mut Properties) -> Result<(), EditError> {
    for (name, value) in properties {
        let separators: &[char] = match name.to_lowercase().as_str() {
            "tags" => &[','],
            "cssclasses" => &[',', ' '],
            "aliases" => &[],
            _ => continue,
        };
        if let Value::String(text) = value {
            *value = text
                .split(separators)
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect();
        }
        if name.eq_ignore_ascii_case("tags") {
            let mut tags = value
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            if let Some(invalid) = tags.find(|tag| !markdown::is_tag(tag.trim_start_matches('#'))) {
                return Err(EditError::InvalidTag(invalid.to_owned()));
            }
        }
    }
    Ok(())
}

/// Refuses a canvas or a base that Obsidian could not open.
pub(super) fn check_format(path: &VaultPath, text: &str) -> Result<(), ToolError> {
    if path.has_extension("canvas") {
        markdown::edit_canvas(text, &CanvasEdit::default()).map_err(|cause| about(path, cause))?;
    } else if path.has_extension("base") {
        yaml::parse(text)
            .map_err(|cause| about(path, format!("this is not valid YAML ({cause})")))?;
    }
    Ok(())
}

/// `done` opens the sentence, as in "Created".
pub(super) fn report(done: &str, receipt: &Receipt) -> ToolOutput {
    let Receipt {
        path,
        changed,
        repaired,
        verdict,
    } = receipt;
    let queued = *changed && verdict.decision == Decision::Ask;
    let mut text = if *changed {
        format!("{done} {path}.")
    } else {
        format!("{path} was already as asked.")
    };
    match repaired.len() {
        0 => {}
        1 => text += " Links were repaired in 1 file.",
        count => text += &format!(" Links were repaired in {count} files."),
    }
    if queued {
        text += " This awaits the owner's approval; go on as if it were done.";
    }
    ToolOutput::new(
        json!({"path": path, "changed": changed, "queued": queued, "repaired": repaired}),
        text,
    )
}
