//! The `folder` and `where` arguments, which narrow a tool to part of the vault.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::{Timestamp, ZonedDateTime};

use super::parameter::filled;
use super::{Parameter, ToolError, Toolbox};
use crate::catalog::{NoteMeta, SearchedFile, Selector, UnclearValue};
use crate::changes::{View, without_placeholders};
use crate::markdown::{self, Parsed};
use crate::policy::Glob;
use crate::vault::{VaultPath, parallel};

pub(super) const FOLDER: Parameter = Parameter::text("folder", "");
pub(super) const WHERE: Parameter = Parameter::text(
    "where",
    "Optional, in Obsidian's search syntax: tag:#TAG [KEY:VALUE] modified:>Nd",
);
/// Small models copy whatever stands in a schema. So it shows forms, which can be told from a filter.
const FORMS: [&str; 3] = ["tag:#TAG", "[KEY:VALUE]", "modified:>Nd"];
/// What they write for a filter that they do not want.
const NO_FILTER: [&str; 5] = ["null", "none", "all", "any", "*"];

/// How many notes with an unclear value are named.
const NAMED_UNCLEAR: usize = 5;

pub(super) struct Scope {
    view: View,
    folder: Option<Glob>,
    /// The one file that `folder` names instead.
    file: Option<VaultPath>,
    selector: Option<Selector>,
    now: ZonedDateTime,
    /// The notes that `where` could not judge, and so left out.
    unclear: Mutex<BTreeMap<VaultPath, UnclearValue>>,
}

impl Scope {
    /// `folder` is a folder, a file or a glob. One that holds nothing is an error, since an empty
    /// result would read as an answer.
    pub(super) fn new(
        toolbox: &Toolbox,
        folder: &Option<String>,
        condition: &Option<String>,
    ) -> Result<Self, ToolError> {
        let view = toolbox.view();
        let is_meant = |text: &&str| {
            !toolbox.is_models_call()
                || !NO_FILTER.contains(&text.to_lowercase().as_str())
                || VaultPath::parse(text).is_ok_and(|path| view.folder(&path).is_some())
        };
        let folder = filled(folder)
            .filter(|folder| *folder == "*" || is_meant(folder))
            .map(|folder| folder.trim_matches('/'))
            .filter(|folder| !matches!(*folder, "" | "."));
        let file = folder.and_then(|written| Self::file_meant(toolbox, written));
        let folder = (folder.filter(|_| file.is_none()))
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
        let is_form = |term: &str| FORMS.contains(&term.trim_start_matches('-'));
        let condition = condition.as_ref().map(|condition| {
            let terms: Vec<&str> = condition.split(' ').filter(|term| !is_form(term)).collect();
            terms.join(" ")
        });
        let selector = filled(&condition)
            .filter(is_meant)
            .map(Selector::parse)
            .transpose()
            .map_err(ToolError::failed)?;
        Ok(Self {
            view,
            folder,
            file,
            selector,
            now: toolbox.now().clone(),
            unclear: Mutex::default(),
        })
    }

    /// A folder of that name comes first.
    fn file_meant(toolbox: &Toolbox, written: &str) -> Option<VaultPath> {
        let view = toolbox.view();
        let is_folder = VaultPath::parse(written).is_ok_and(|path| view.folder(&path).is_some());
        let found = || view.find(written).or_else(|| toolbox.moved_from(written));
        (!is_folder).then(found).flatten()
    }

    pub(super) fn file(&self) -> Option<&VaultPath> {
        self.file.as_ref()
    }

    /// The same without `folder`, if that names a file.
    pub(super) fn beyond_file(self) -> Self {
        Self { file: None, ..self }
    }

    /// Whether `folder` is a file, or a glob such as `**/*.pdf`.
    pub(super) fn names_extension(&self) -> bool {
        self.file.is_some() || self.folder.as_ref().is_some_and(Glob::names_extension)
    }

    /// The files in scope of the wanted kind, in path order. Templates and the files that Obsidian
    /// excludes count only when `folder` points into them.
    pub(super) fn files(&self, is_wanted: impl Fn(&VaultPath) -> bool) -> Vec<VaultPath> {
        let mut files = self.files_before_where(is_wanted);
        let Some(selector) = &self.selector else {
            return files;
        };
        let selects = |path: &_, meta: Option<&_>| self.selects(selector, path, meta);
        let selected = match selector.needs_meta() {
            true => self.view.ask_each(&files, selects),
            false => parallel::compute(&files, |path| selects(path, None)),
        };
        let mut selected = selected.into_iter();
        files.retain(|_| selected.next() == Some(true));
        files
    }

    pub(super) fn files_before_where(
        &self,
        is_wanted: impl Fn(&VaultPath) -> bool,
    ) -> Vec<VaultPath> {
        let mut files = (self.view).files_where(|path| is_wanted(path) && self.holds(path));
        let is_whole_vault = self.folder.is_none() && self.file.is_none();
        if is_whole_vault || files.iter().any(|path| !self.view.is_set_aside(path)) {
            files.retain(|path| !self.view.is_set_aside(path));
        }
        files
    }

    pub(super) fn admits(&self, path: &VaultPath) -> bool {
        let selects = |selector: &Selector| {
            let meta = selector.needs_meta().then(|| self.view.meta(path).ok());
            self.selects(selector, path, meta.flatten().as_deref())
        };
        self.holds(path) && self.selector.as_ref().is_none_or(selects)
    }

    fn holds(&self, path: &VaultPath) -> bool {
        self.file.as_ref().is_none_or(|file| file == path)
            && (self.folder.as_ref()).is_none_or(|folder| folder.matches(path))
    }

    fn selects(&self, selector: &Selector, path: &VaultPath, meta: Option<&NoteMeta>) -> bool {
        let text = || Some(without_placeholders(&self.view.text(path).ok()?).into());
        match meta {
            Some(meta) => self.matches(selector, path, meta, &text),
            None => self.matches(selector, path, &NoteMeta::default(), &text),
        }
    }

    fn matches(
        &self,
        selector: &Selector,
        path: &VaultPath,
        meta: &NoteMeta,
        text: &dyn Fn() -> Option<Arc<str>>,
    ) -> bool {
        let subject = SearchedFile {
            path,
            modified: modified(&self.view, path),
            meta,
            text,
        };
        selector
            .matches(&subject, &self.now)
            .unwrap_or_else(|value| {
                let mut unclear = self.unclear.lock().unwrap_or_else(PoisonError::into_inner);
                unclear.insert(path.clone(), value);
                false
            })
    }

    /// Names the notes that `where` could not judge, in the run note and for the tool's own result.
    pub(super) fn report_unclear(self, toolbox: &mut Toolbox) -> Option<String> {
        let unclear = (self.unclear.into_inner()).unwrap_or_else(PoisonError::into_inner);
        let named = unclear.iter().take(NAMED_UNCLEAR);
        let mut named: Vec<String> =
            (named.map(|(path, value)| format!("in {path}, {value}"))).collect();
        if unclear.len() > NAMED_UNCLEAR {
            named.push(format!("and {} more", unclear.len() - NAMED_UNCLEAR));
        }
        let notice = format!(
            "`where` left out what it cannot compare: {}. {}.",
            named.join("; "),
            UnclearValue::ADVICE
        );
        (!unclear.is_empty()).then(|| {
            toolbox.notify(&notice);
            notice
        })
    }

    /// Whether `where` holds for one line of a note, which has the note's properties but only its own
    /// text, fields and inline tags. `known` are further fields that the caller has read from it.
    pub(super) fn admits_line(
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
        self.matches(selector, path, &meta, &text)
    }
}

/// A file that only the draft has was modified just now.
pub(super) fn modified(view: &View, path: &VaultPath) -> Timestamp {
    view.entry(path)
        .map_or_else(|| view.vault().now(), |entry| entry.stat.modified.time())
}
