//! The settings that Obsidian keeps in the vault. They are read, never written.
//!
//! A file that is missing or half synced gives Obsidian's defaults, which are also the cautious ones.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::daily::DailyNotes;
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

#[derive(Debug, Clone, Default)]
pub struct ObsidianSettings {
    pub trash: Trash,
    pub link_format: LinkFormat,
    /// The core Templates plugin's folder, or else Templater's.
    pub template_folder: Option<VaultPath>,
    /// The Moment formats of `{{date}}` and `{{time}}` in a template, where the owner changed them.
    pub date_format: Option<String>,
    pub time_format: Option<String>,
    pub daily: DailyNotes,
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
        let Some(folder) = settings_folder(self.root()) else {
            return ObsidianSettings::default();
        };
        let read = |name: &str| self.read_json(&format!("{folder}/{name}"));
        let (app, templates, daily) = (
            read("app.json"),
            read("templates.json"),
            read("daily-notes.json"),
        );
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
            template_folder: path(&templates["folder"]).or_else(|| {
                path(&read("plugins/templater-obsidian/data.json")["templates_folder"])
            }),
            date_format: text(&templates["dateFormat"]),
            time_format: text(&templates["timeFormat"]),
            daily: DailyNotes {
                folder: path(&daily["folder"]),
                format: text(&daily["format"]),
                template: path(&daily["template"]),
            },
            ignored: filters.filter_map(text).map(IgnoreFilter::new).collect(),
        }
    }

    fn read_json(&self, file: &str) -> Value {
        let bytes = match self.read_hidden(file) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Value::Null,
            Err(error) => {
                tracing::warn!("{error}; Obsidian's defaults apply");
                return Value::Null;
            }
        };
        serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
            .unwrap_or_else(|error| {
                tracing::warn!("{file} is not valid JSON ({error}); Obsidian's defaults apply");
                Value::Null
            })
    }
}

/// `.obsidian`, or else a renamed one such as `.obsidian-phone`.
fn settings_folder(root: &Path) -> Option<String> {
    const USUAL: &str = ".obsidian";
    if root.join(USUAL).is_dir() {
        return Some(USUAL.to_owned());
    }
    let names = fs::read_dir(root)
        .ok()?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    names
        .filter(|name| name.starts_with(USUAL) && root.join(name).join("app.json").is_file())
        .min()
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

fn path(value: &Value) -> Option<VaultPath> {
    VaultPath::parse(text(value)?.trim_start_matches('/')).ok()
}

impl ObsidianSettings {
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
        self.template_folder
            .as_ref()
            .is_some_and(|folder| path.is_within(folder))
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
