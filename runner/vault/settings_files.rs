//! The JSON files in Obsidian's settings folder.

use std::cell::OnceCell;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Vault, VaultPath};

pub(super) struct SettingsFiles<'a> {
    vault: &'a Vault,
    folder: Option<String>,
    enabled_plugins: OnceCell<SettingsFile>,
}

pub(super) enum SettingsFile {
    Absent,
    /// Absent, though its plugin is switched on.
    Expected,
    /// With its path. It may be half synced.
    Unreadable(String),
    Read(Value),
}

impl SettingsFile {
    /// Null unless it was read, and so null under every key.
    pub(super) fn value(&self) -> &Value {
        match self {
            Self::Read(value) => value,
            _ => &Value::Null,
        }
    }
}

impl<'a> SettingsFiles<'a> {
    pub(super) fn of(vault: &'a Vault) -> Self {
        Self {
            vault,
            folder: settings_folder(vault.root()),
            enabled_plugins: OnceCell::new(),
        }
    }

    pub(super) fn read(&self, name: &str) -> SettingsFile {
        let Some(folder) = &self.folder else {
            return SettingsFile::Absent;
        };
        let file = format!("{folder}/{name}");
        let parsed = match self.vault.read_hidden(&file) {
            Ok(None) => return SettingsFile::Absent,
            Ok(Some(bytes)) => {
                serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
                    .map_err(|error| format!("{file} is not valid JSON ({error})"))
            }
            Err(error) => Err(error.to_string()),
        };
        parsed.map(SettingsFile::Read).unwrap_or_else(|cause| {
            tracing::warn!("{cause}");
            SettingsFile::Unreadable(file)
        })
    }

    pub(super) fn plugin(&self, id: &str) -> SettingsFile {
        self.read(&format!("plugins/{id}/data.json"))
    }

    /// Settings outlast their plugin being switched off. Without the list, a plugin counts as on.
    pub(super) fn enabled_plugin(&self, id: &str) -> SettingsFile {
        let list = (self.enabled_plugins).get_or_init(|| self.read("community-plugins.json"));
        let Some(enabled) = list.value().as_array() else {
            return self.plugin(id);
        };
        if !enabled.iter().any(|plugin| plugin == id) {
            return SettingsFile::Absent;
        }
        match self.plugin(id) {
            SettingsFile::Absent => SettingsFile::Expected,
            file => file,
        }
    }
}

impl Vault {
    /// `None` unless the community plugin is switched on. Null if it has its default settings.
    pub(crate) fn enabled_plugin_settings(&self, id: &str) -> Option<Value> {
        match SettingsFiles::of(self).enabled_plugin(id) {
            SettingsFile::Absent => None,
            file => Some(file.value().clone()),
        }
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

pub(super) fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// Obsidian takes a backslash for a slash.
pub(super) fn path(value: &Value) -> Option<VaultPath> {
    VaultPath::parse(text(value)?.replace('\\', "/").trim_start_matches('/')).ok()
}

/// A note's path, which settings give with or without `.md`.
pub(super) fn note(value: &Value) -> Option<VaultPath> {
    let named = path(value)?;
    if named.is_note() {
        Some(named)
    } else {
        VaultPath::parse(&format!("{named}.md")).ok()
    }
}
