//! Tells a new folder that is meant from a slip in the name of one that exists.

use super::{ToolError, ToolOutput, Toolbox};
use crate::vault::VaultPath;

/// Shorter words differ in one letter too often, as `Cars` and `Cards` do.
const SHORTEST_MISSPELT: usize = 6;

impl Toolbox {
    /// The outermost folder that a file at `path` would add. A near miss of one beside it is refused.
    pub(super) fn new_folder_for(&self, path: &VaultPath) -> Result<Option<VaultPath>, ToolError> {
        let view = self.view();
        let above = std::iter::successors(path.parent(), VaultPath::parent);
        let Some(new) = above
            .take_while(|folder| view.folder(folder).is_none())
            .last()
        else {
            return Ok(None);
        };
        let is_sibling = |folder: &VaultPath| {
            folder.parent().map(|it| it.key()) == new.parent().map(|it| it.key())
        };
        match self.folders_like(new.name()).into_iter().find(is_sibling) {
            Some(near) => Err(ToolError::Failed(format!(
                "there is no folder \"{new}/\", but there is \"{near}/\". Use that, or `create` the new folder first"
            ))),
            None => Ok(Some(new)),
        }
    }

    /// The folders, at any depth, that `name` may have been meant for. A template means what it says.
    pub(super) fn folders_like(&self, name: &str) -> Vec<VaultPath> {
        if self.is_templates_call() {
            return Vec::new();
        }
        let mut folders = self.view().folders();
        folders.retain(|folder| is_near(name, folder.name()));
        folders
    }
}

pub(super) fn announce(output: &mut ToolOutput, new_folder: Option<VaultPath>) {
    if let Some(folder) = new_folder {
        output.text += &format!(" The folder {folder}/ is new.");
        output.value["new_folder"] = folder.as_str().into();
    }
}

/// Whether the names differ only in a plural, in decoration such as `01 ` or an emoji, or by a typo.
fn is_near(written: &str, existing: &str) -> bool {
    let only =
        |name: &str, keep: fn(char) -> bool| name.to_lowercase().matches(keep).collect::<String>();
    let numbers = only(written, char::is_numeric);
    // `Week 2` is no slip for `Week 1`, or for `Week`.
    if !numbers.is_empty() && numbers != only(existing, char::is_numeric) {
        return false;
    }
    let is_numbered_apart = numbers.is_empty() && existing.ends_with(char::is_numeric);
    let [one, other] = [written, existing].map(|name| only(name, char::is_alphabetic));
    let is_plural = |one: &str, many: &str| {
        matches!(many.strip_prefix(one), Some("s" | "es"))
            || (one.strip_suffix('y')).is_some_and(|stem| many.strip_prefix(stem) == Some("ies"))
    };
    // `Client A` and `Client B` are two.
    let has_label = |name: &str| {
        name.split([' ', '-', '_'])
            .any(|word| word.chars().count() == 1 && word.contains(char::is_alphabetic))
    };
    let is_typo = one.chars().count() >= SHORTEST_MISSPELT
        && one.is_ascii()
        && !has_label(written)
        && strsim::osa_distance(&one, &other) == 1;
    !one.is_empty()
        && !is_numbered_apart
        && (one == other || is_plural(&one, &other) || is_plural(&other, &one) || is_typo)
}
