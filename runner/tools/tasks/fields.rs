//! The Tasks plugin's fields and settings. It writes fields as emoji or in Dataview's brackets.

use jiff::civil::Date;
use serde::Serialize;
use serde_json::{Value, json};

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
        let lowercase = text.to_ascii_lowercase();
        // The last first. A sign may also be a mere picture in the description.
        let values = |signs: &'static str, key: &str| {
            let after_signs =
                text.rmatch_indices(move |c| signs.contains(c))
                    .filter_map(|(at, sign)| {
                        text[at + sign.len()..]
                            .split(|c| SIGNS.contains(c) || c == '#' || c == '^')
                            .next()
                    });
            let in_brackets = lowercase
                .match_indices(&format!("{key}::"))
                .find(|(at, _)| text[..*at].trim_end().ends_with(['[', '(']))
                .and_then(|(at, key)| text[at + key.len()..].split([']', ')']).next());
            after_signs
                .chain(in_brackets)
                .map(|value| value.trim_start_matches('\u{fe0f}').trim())
                .filter(|value| !value.is_empty())
        };
        let value = |signs, key| values(signs, key).next().map(str::to_owned);
        let date = |signs, key| {
            values(signs, key)
                .find_map(|value| value.trim_start_matches('[').get(..10)?.parse().ok())
        };
        let bracket = |at: usize| {
            text[at + 1..].split_once("::").is_some_and(|(key, _)| {
                let key = key.trim_start();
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
            depends_on: value("⛔", "dependson"),
        }
    }

    /// Those that are set, under the names that the result gives them.
    pub fn named(&self) -> Vec<(String, String)> {
        let fields = json!(self);
        let fields = fields.as_object().into_iter().flatten();
        fields
            .filter(|(name, _)| *name != "description")
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
            .collect()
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
