//! The Tasks plugin's fields and settings. It writes fields as emoji or in Dataview's brackets.

use jiff::civil::Date;
use serde::Serialize;
use serde_json::Value;

use crate::vault::Vault;

const SETTINGS: &str = ".obsidian/plugins/obsidian-tasks-plugin/data.json";
const PRIORITIES: [(char, &str); 5] = [
    ('🔺', "highest"),
    ('⏫', "high"),
    ('🔼', "medium"),
    ('🔽', "low"),
    ('⏬', "lowest"),
];
const SIGNS: &str = "📅📆🗓⏳⌛🛫➕✅❌🔁🆔⛔🏁🔺⏫🔼🔽⏬";

#[derive(Serialize)]
pub(super) struct Fields {
    /// The task's text up to its first field.
    pub description: String,
    pub due: Option<Date>,
    scheduled: Option<Date>,
    start: Option<Date>,
    created: Option<Date>,
    completed: Option<Date>,
    cancelled: Option<Date>,
    priority: Option<String>,
    recurrence: Option<String>,
    id: Option<String>,
    depends_on: Option<String>,
}

impl Fields {
    pub fn parse(text: &str) -> Self {
        let value = |signs: &str, key: &str| {
            let after_sign = text.rsplit_once(|c| signs.contains(c)).map(|(_, after)| {
                after
                    .split(|c| SIGNS.contains(c) || c == '#' || c == '^')
                    .next()
            });
            let in_brackets = || {
                ['[', '('].iter().find_map(|open| {
                    text.split_once(&format!("{open}{key}::"))?
                        .1
                        .split([']', ')'])
                        .next()
                })
            };
            let value = after_sign
                .flatten()
                .or_else(in_brackets)?
                .trim_start_matches('\u{fe0f}')
                .trim();
            (!value.is_empty()).then(|| value.to_owned())
        };
        let date = |signs, key| {
            value(signs, key)?
                .trim_start_matches('[')
                .get(..10)?
                .parse()
                .ok()
        };
        let bracket = |at: usize| {
            text[at + 1..].split_once("::").is_some_and(|(key, _)| {
                !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic())
            })
        };
        let first_field = text.char_indices().find(|&(at, c)| {
            SIGNS.contains(c) || (matches!(c, '[' | '(') && at < 2_000 && bracket(at))
        });
        Self {
            description: text[..first_field
                .map(|(at, _)| at)
                .filter(|&at| at > 0)
                .unwrap_or(text.len())]
                .trim()
                .to_owned(),
            due: date("📅📆🗓", "due"),
            scheduled: date("⏳⌛", "scheduled"),
            start: date("🛫", "start"),
            created: date("➕", "created"),
            completed: date("✅", "completion"),
            cancelled: date("❌", "cancelled"),
            priority: PRIORITIES
                .iter()
                .find(|(sign, _)| text.contains(*sign))
                .map(|(_, name)| (*name).to_owned())
                .or_else(|| value("", "priority")),
            recurrence: value("🔁", "repeat"),
            id: value("🆔", "id"),
            depends_on: value("⛔", "dependsOn"),
        }
    }
}

/// The plugin's settings, or its defaults where it is not installed.
pub(super) struct Plugin(Value);

impl Plugin {
    pub fn load(vault: &Vault) -> Self {
        Self(
            vault
                .read_hidden(SETTINGS)
                .ok()
                .flatten()
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
                .unwrap_or_default(),
        )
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
