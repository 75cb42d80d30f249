//! Task plugins list the boxes of approval notes, and no note can opt out of that.

use super::{Account, in_general};
use crate::service::round::Round;

pub(super) fn add(account: &mut Account, round: &Round) {
    if account.status.approvals.is_empty() {
        return;
    }
    let (vault, folder) = (&round.runner.vault, round.runner.config.folder.as_str());
    let mut warn = |plugin: &str, fix: String| {
        let message = format!(
            "{plugin} queries can list the boxes of approval notes, where a tick approves unseen"
        );
        account.status.warnings.push(in_general(&message, &fix));
    };
    if let Some(tasks) = vault.enabled_plugin_settings("obsidian-tasks-plugin") {
        let setting = |name: &str| {
            tasks[name]
                .as_str()
                .unwrap_or_default()
                .trim()
                .to_lowercase()
        };
        if setting("globalFilter").is_empty()
            && !setting("globalQuery").contains(&folder.to_lowercase())
        {
            warn(
                "Tasks",
                format!("In its settings, add `path does not include {folder}/` to Global Query"),
            );
        }
    }
    if vault.enabled_plugin_settings("dataview").is_some() {
        warn(
            "Dataview",
            format!("Give each `TASK` query without a source `FROM -\"{folder}\"`"),
        );
    }
}
