//! The Tasks plugin's settings.

use serde_json::Value;

use crate::vault::Vault;

/// The plugin's settings, or its defaults where it is not installed.
pub(super) struct Plugin(Value);

impl Plugin {
    pub fn load(vault: &Vault) -> Self {
        Self(vault.plugin_settings("obsidian-tasks-plugin"))
    }

    /// What a checkbox must contain to be a task. Often empty.
    pub fn global_filter(&self) -> &str {
        self.0["globalFilter"].as_str().unwrap_or_default()
    }

    /// `None` for a checkbox that the settings say is no task.
    pub fn is_open(&self, symbol: char) -> Option<bool> {
        let mut statuses = ["coreStatuses", "customStatuses"]
            .into_iter()
            .filter_map(|list| self.0["statusSettings"][list].as_array())
            .flatten();
        let status = statuses.find(|status| {
            status["symbol"]
                .as_str()
                .is_some_and(|written| written.chars().eq([symbol]))
        });
        match status.and_then(|status| status["type"].as_str()) {
            Some("NON_TASK") => None,
            Some(kind) => Some(!matches!(kind, "DONE" | "CANCELLED")),
            None => Some(!matches!(symbol, 'x' | 'X' | '-')),
        }
    }
}
