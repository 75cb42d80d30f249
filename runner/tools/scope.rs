//! The `folder` and `where` arguments, which narrow a tool to part of the vault.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use super::parameter::filled;
use super::{Parameter, ToolError, Toolbox};
use crate::catalog::{NoteMeta, Selector, Subject};
use crate::changes::View;
use crate::markdown::{self, Parsed};
use crate::policy::Glob;
use crate::vault::VaultPath;

pub(super) const FOLDER: Parameter = Parameter::text("folder", "");
pub(super) const WHERE: Parameter =
    Parameter::text("where", "e.g. tag:#a -[status:done] modified:>30d");

pub(super) struct Scope {
    view: View,
    folder: Option<Glob>,
    selector: Option<Selector>,
    now: Timestamp,
}

impl Scope {
    /// `folder` is a folder, a file or a glob. One that holds nothing is an error, since an empty
    /// result would read as an answer.
    pub fn new(
        toolbox: &Toolbox,
        folder: &Option<String>,
        condition: &Option<String>,
    ) -> Result<Self, ToolError> {
        let view = toolbox.view();
        let folder = filled(folder)
            .map(|folder| folder.trim_matches('/'))
            .filter(|folder| !matches!(*folder, "" | "."));
        let folder = folder
            .map(Glob::parse)
            .transpose()
            .map_err(ToolError::failed)?;
        if let Some(base) = folder.as_ref().and_then(Glob::base)
            && view.folder(&base).is_none()
            && !view.contains(&base)
        {
            let folders = view.folders();
            let top: Vec<&str> = folders
                .iter()
                .filter(|folder| folder.parent().is_none())
                .take(30)
                .map(VaultPath::as_str)
                .collect();
            return Err(ToolError::Failed(format!(
                "there is no folder \"{base}\"; the vault's top folders are {top:?}"
            )));
        }
        let selector = filled(condition)
            .map(Selector::parse)
            .transpose()
            .map_err(ToolError::failed)?;
        Ok(Self {
            view,
            folder,
            selector,
            now: toolbox.now().timestamp(),
        })
    }

    /// Whether `folder` is a glob such as `**/*.pdf`.
    pub fn names_extension(&self) -> bool {
        self.folder.as_ref().is_some_and(Glob::names_extension)
    }

    /// The files in scope of the wanted kind, in path order. Templates and the files that Obsidian
    /// excludes count only when `folder` points into them.
    pub fn files(&self, is_wanted: impl Fn(&VaultPath) -> bool) -> Vec<VaultPath> {
        let mut files = self.view.files();
        files.retain(|path| is_wanted(path) && self.holds(path));
        if self.folder.is_none() || files.iter().any(|path| self.view.selectable(path)) {
            files.retain(|path| self.view.selectable(path));
        }
        files.retain(|path| self.selects(path));
        files
    }

    pub fn admits(&self, path: &VaultPath) -> bool {
        self.holds(path) && self.selects(path)
    }

    fn holds(&self, path: &VaultPath) -> bool {
        self.folder
            .as_ref()
            .is_none_or(|folder| folder.matches(path))
    }

    fn selects(&self, path: &VaultPath) -> bool {
        let Some(selector) = &self.selector else {
            return true;
        };
        let meta = selector
            .needs_meta()
            .then(|| self.view.meta(path).ok())
            .flatten()
            .unwrap_or_default();
        let text = || self.view.text(path).ok();
        selector.matches(
            &Subject {
                path,
                modified: modified(&self.view, path),
                meta: &meta,
                text: &text,
            },
            self.now,
        )
    }

    /// Whether `where` holds for one line of a note, which has the note's properties but only its own
    /// text, fields and inline tags. `known` are further fields that the caller has read from it.
    pub fn admits_line(
        &self,
        path: &VaultPath,
        parsed: &Parsed,
        line: &Range<usize>,
        text: &str,
        known: impl FnOnce() -> Vec<(String, String)>,
    ) -> bool {
        let Some(selector) = &self.selector else {
            return true;
        };
        let own = markdown::parse(&text[line.clone()]);
        let meta = NoteMeta {
            tags: markdown::tags_of(&parsed.properties)
                .into_iter()
                .chain(own.all_tags())
                .collect(),
            fields: own
                .fields
                .into_iter()
                .map(|field| (field.key, field.value))
                .chain(known())
                .collect(),
            properties: parsed.properties.clone(),
            ..NoteMeta::default()
        };
        let text = || Some(Arc::from(&text[line.clone()]));
        selector.matches(
            &Subject {
                path,
                modified: modified(&self.view, path),
                meta: &meta,
                text: &text,
            },
            self.now,
        )
    }
}

/// A file that only the draft has was modified just now.
pub(super) fn modified(view: &View, path: &VaultPath) -> Timestamp {
    view.entry(path)
        .map_or_else(|| view.vault().now(), |entry| entry.stat.modified)
}
