//! What the tools that change the vault share: paths as a model writes them, and the report of a change.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ToolError, ToolOutput, Toolbox};
use crate::changes::audit::Decided;
use crate::changes::{DraftError, Edit, Receipt, is_placeholder};
use crate::markdown::plugins::continue_series;
use crate::markdown::{self, CanvasEdit, EditError, Link, Properties, yaml};
use crate::policy::{Decision, Effect, Reason, Verdict};
use crate::vault::VaultPath;

/// Any other ending is part of a note's name, as in `Node.js` or `Dr. Lee`.
const FILE_TYPES: &[&str] = &[
    "md", "canvas", "base", "txt", "csv", "tsv", "json", "yaml", "yml", "ics", "bib", "html", "svg",
];

const MOST_NAMED: usize = 10;

pub(super) fn names_file_type(path: &VaultPath) -> bool {
    FILE_TYPES
        .iter()
        .any(|extension| path.has_extension(extension))
}

impl Toolbox {
    /// A path that need not exist yet. One that is off limits goes into the audit log.
    pub(super) fn new_path(&self, effect: Effect, written: &str) -> Result<VaultPath, ToolError> {
        let written = written.trim();
        VaultPath::parse(markdown::unbracketed(written)).map_err(|error| {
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
        // Who deletes what was just moved takes the move for a copy.
        if effect == Effect::Delete
            && self.view().find(written).is_none()
            && let Some(moved) = self.moved_from(written)
        {
            return Err(ToolError::Failed(format!(
                "\"{written:.300}\" was moved to {moved}, and nothing is left in its place"
            )));
        }
        self.find(written)
            .map_err(|missing| match self.new_path(effect, written) {
                Ok(path) if self.view().folder(&path).is_some() => {
                    DraftError::IsAFolder(path).into()
                }
                Ok(_) => missing,
                Err(refusal) => refusal,
            })
    }

    /// Names the links and citations in `new`, just written to `path` in place of `old`, that lead nowhere.
    pub(super) fn remark_on_text(
        &self,
        output: &mut ToolOutput,
        path: &VaultPath,
        old: &str,
        new: &str,
    ) {
        if self.is_templates_call() || !path.is_note() {
            return;
        }
        let (view, links) = (self.view(), markdown::parse(new).links);
        let is_dead = |name: &&str| {
            !old.contains(name) && !is_placeholder(name) && view.resolve(name, path).is_none()
        };
        let dead: BTreeSet<&str> = links.iter().map(Link::path).filter(is_dead).collect();
        if !dead.is_empty() {
            let links = dead
                .iter()
                .take(MOST_NAMED)
                .map(|name| format!("[[{name:.100}]]"));
            let links = Vec::from_iter(links).join(", ");
            output.remark(format!("These links lead to no note: {links}."));
        }
        let unknown = &self.undelivered_in(new) - &self.undelivered_in(old);
        if self.is_models_call() && !unknown.is_empty() {
            let ids = unknown
                .iter()
                .take(MOST_NAMED)
                .map(|number| format!("E{number}"));
            let ids = Vec::from_iter(ids).join(", ");
            output.remark(format!(
                "You were never given {ids}, so it stands there as plain text."
            ));
        }
    }

    /// An id means nothing outside its run, in a property as in the text.
    pub(super) fn cite_in_properties(&self, properties: &mut Properties) {
        for value in properties.values_mut() {
            let items = match value {
                Value::Array(items) => items.as_mut_slice(),
                value => std::slice::from_mut(value),
            };
            for item in items {
                if let Value::String(text) = item {
                    *text = self.cite_in_note(text);
                }
            }
        }
    }

    /// `new`, with the next task of each series that it has ticked in `old`.
    pub(super) fn with_next_tasks(&self, old: &str, new: &str) -> String {
        continue_series(old, new, || self.task_settings(), self.now().date())
    }

    /// Replaces a file's text with what `change` makes of it.
    pub(super) fn rewrite<E: ToString>(
        &mut self,
        path: &VaultPath,
        change: impl FnOnce(&str) -> Result<String, E>,
    ) -> Result<Receipt, ToolError> {
        let before = self.view().text(path)?;
        let mut after = change(&before).map_err(|cause| about(path, cause))?;
        if path.is_note() {
            after = self.with_next_tasks(&before, &after);
        }
        if check_format(path, &before).is_ok() {
            check_format(path, &after)?;
        }
        drop(before);
        Ok(self.draft_mut().edit(path, Edit::Rewrite(after.into()))?)
    }
}

pub(super) fn about(path: &VaultPath, cause: impl ToString) -> ToolError {
    ToolError::Failed(format!("{path}: {}", cause.to_string()))
}

/// A list that was written out as text becomes a list. Obsidian reads three properties only as lists,
/// and ignores a tag that is not valid.
pub(super) fn make_lists(properties: &mut Properties) -> Result<(), EditError> {
    for (name, value) in properties {
        let written = value.as_str().map(serde_json::from_str::<Vec<String>>);
        if let Some(Ok(items)) = written {
            *value = items.into();
        }
        let separators: &[char] = match name.to_lowercase().as_str() {
            "tags" => &[','],
            "cssclasses" => &[',', ' '],
            "aliases" => &[],
            _ => continue,
        };
        let bracketed = |text: &&str| text.starts_with('[') && !text.starts_with("[[");
        if let Some(list) = value
            .as_str()
            .filter(bracketed)
            .and_then(|text| serde_json::to_value(yaml::parse(text).ok()?).ok())
            .filter(Value::is_array)
        {
            *value = list;
        }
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
        remarks,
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
    let value = json!({"path": path, "changed": changed, "queued": queued, "repaired": repaired});
    let mut output = ToolOutput::new(value, text);
    remarks.iter().for_each(|remark| output.remark(remark));
    output
}

/// For a call about a line that an earlier call has moved or removed.
pub(super) fn already_gone(path: &VaultPath) -> ToolOutput {
    ToolOutput::new(
        json!({"path": path, "changed": false, "queued": false, "repaired": []}),
        format!("That line has already left {path}."),
    )
}
