//! The settings that Obsidian keeps in the vault. They are read, never written.
//!
//! A file that is missing or half synced gives Obsidian's defaults, which are also the cautious ones.
//! The names of periodic notes have no cautious default, and so are then not known.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::periodic::PeriodicSettings;
use super::settings_files::{SettingsFiles, note, path, text};
use super::{PathKey, Vault, VaultPath};

/// Where a deleted file goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trash {
    /// The vault's `.trash/`, which also stands in for the system's trash.
    #[default]
    Local,
    Permanent,
}

/// How the path in a new link is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LinkFormat {
    /// The bare name if it is unique, otherwise the path from the root.
    #[default]
    Shortest,
    Relative,
    Absolute,
}

/// The owner's choices in Obsidian that the runner keeps to, such as link format and trash.
#[derive(Debug, Clone)]
pub struct ObsidianSettings {
    pub trash: Trash,
    pub link_format: LinkFormat,
    /// For new attachments. One that starts with `./` lies within the note's own folder.
    attachment_folder: String,
    /// The core Templates plugin's folder, then Templater's.
    pub(crate) template_folders: Vec<VaultPath>,
    /// Those that settings name one by one, which may lie anywhere.
    templates: Vec<VaultPath>,
    /// The Moment formats of `{{date}}` and `{{time}}` in a template, where the owner changed them.
    pub(crate) date_format: Option<String>,
    pub(crate) time_format: Option<String>,
    pub(crate) periodic: PeriodicSettings,
    ignored: Vec<IgnoreFilter>,
}

/// One entry of "Excluded files".
#[derive(Debug, Clone)]
enum IgnoreFilter {
    Prefix(PathKey),
    Pattern {
        source: String,
        compiled: OnceLock<Option<Regex>>,
    },
}

impl Vault {
    /// Reads the settings afresh.
    pub fn settings(&self) -> ObsidianSettings {
        let files = SettingsFiles::of(self);
        let (app, templates) = (files.read("app.json"), files.read("templates.json"));
        let templater = files.plugin("templater-obsidian");
        let (app, templates, templater) = (app.value(), templates.value(), templater.value());
        let periodic = PeriodicSettings::read(&files, app, self.locale);
        let applied_by_templater = ["folder_templates", "file_templates"]
            .into_iter()
            .filter_map(|rules| templater[rules].as_array())
            .flatten()
            .filter_map(|rule| note(&rule["template"]));
        let filters = app["userIgnoreFilters"].as_array().into_iter().flatten();
        ObsidianSettings {
            trash: if app["trashOption"] == "none" {
                Trash::Permanent
            } else {
                Trash::Local
            },
            link_format: match app["newLinkFormat"].as_str() {
                Some("relative") => LinkFormat::Relative,
                Some("absolute") => LinkFormat::Absolute,
                _ => LinkFormat::Shortest,
            },
            attachment_folder: text(&app["attachmentFolderPath"]).unwrap_or_default(),
            template_folders: [&templates["folder"], &templater["templates_folder"]]
                .into_iter()
                .filter_map(path)
                .collect(),
            templates: applied_by_templater
                .chain(periodic.templates.iter().cloned())
                .collect(),
            date_format: text(&templates["dateFormat"]),
            time_format: text(&templates["timeFormat"]),
            periodic,
            ignored: filters.filter_map(text).map(IgnoreFilter::new).collect(),
        }
    }

    /// What the Bookmarks plugin has saved. Null if there is nothing.
    pub(crate) fn bookmarks(&self) -> Value {
        SettingsFiles::of(self)
            .read("bookmarks.json")
            .value()
            .clone()
    }

    /// The type that Obsidian gives this property in every note, such as `date`.
    pub(crate) fn property_type(&self, name: &str) -> Option<String> {
        let file = SettingsFiles::of(self).read("types.json");
        let mut types = file.value()["types"].as_object()?.iter();
        text(
            types
                .find(|(own, _)| PathKey::of(own) == PathKey::of(name))?
                .1,
        )
    }

    /// A community plugin's settings. Null if there are none.
    pub(crate) fn plugin_settings(&self, id: &str) -> Value {
        SettingsFiles::of(self).plugin(id).value().clone()
    }

    /// Those of every community plugin that is switched on, and of those that are known to load scripts.
    pub(crate) fn all_plugin_settings(&self) -> Vec<Value> {
        let files = SettingsFiles::of(self);
        let enabled = files.read("community-plugins.json");
        let ids = (enabled.value().as_array().into_iter().flatten()).filter_map(Value::as_str);
        let ids = ids.filter(|id| !id.contains('/') && !id.starts_with('.'));
        (ids.chain(["templater-obsidian", "quickadd", "customjs"]))
            .map(|id| files.plugin(id).value().clone())
            .collect()
    }
}

impl ObsidianSettings {
    /// Where Obsidian would put a new attachment of that note. `None` is the vault's root.
    pub(crate) fn attachment_folder(&self, note: Option<&VaultPath>) -> Option<VaultPath> {
        let folder = match self.attachment_folder.strip_prefix("./") {
            Some(below) => format!("{}/{below}", note.map_or("", VaultPath::folder)),
            None => self.attachment_folder.clone(),
        };
        VaultPath::parse(folder.trim_matches('/')).ok()
    }

    /// Whether the owner has excluded `path` from search. It can still be linked to.
    pub fn is_ignored(&self, path: &VaultPath) -> bool {
        if self.ignored.is_empty() {
            return false;
        }
        let key = path.key();
        self.ignored.iter().any(|filter| match filter {
            IgnoreFilter::Prefix(prefix) => key.as_str().starts_with(prefix.as_str()),
            IgnoreFilter::Pattern { source, compiled } => compiled
                .get_or_init(|| compile(source))
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(path.as_str())),
        })
    }

    pub fn is_template(&self, path: &VaultPath) -> bool {
        let mut places = self.template_folders.iter().chain(&self.templates);
        places.any(|place| path.is_within(place))
    }
}

impl IgnoreFilter {
    fn new(filter: String) -> Self {
        match filter
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix('/'))
        {
            Some(source) if !source.is_empty() => Self::Pattern {
                source: source.to_owned(),
                compiled: OnceLock::new(),
            },
            _ => Self::Prefix(PathKey::of(&filter)),
        }
    }
}

fn compile(source: &str) -> Option<Regex> {
    let compiled = RegexBuilder::new(source).case_insensitive(true).build();
    compiled.inspect_err(|error| tracing::warn!("the excluded-files pattern /{source}/ is not supported and excludes nothing: {error}")).ok()
}
