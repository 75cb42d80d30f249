//! The Tasks plugin's settings.

use serde_json::Value;

use super::tasks::TaskFormat;

const DEFAULT_STATUSES: [(char, &str, StatusType); 4] = [
    (' ', "Todo", StatusType::Todo),
    ('x', "Done", StatusType::Done),
    ('/', "In Progress", StatusType::InProgress),
    ('-', "Cancelled", StatusType::Cancelled),
];

/// The plugin's `data.json`. Null gives its defaults.
pub struct TaskSettings(pub Value);

/// In the order in which the plugin sorts them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StatusType {
    InProgress,
    Todo,
    OnHold,
    Done,
    Cancelled,
    NonTask,
}

impl StatusType {
    pub(crate) const ALL: [Self; 6] = [
        Self::InProgress,
        Self::Todo,
        Self::OnHold,
        Self::Done,
        Self::Cancelled,
        Self::NonTask,
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::InProgress => "IN_PROGRESS",
            Self::Todo => "TODO",
            Self::OnHold => "ON_HOLD",
            Self::Done => "DONE",
            Self::Cancelled => "CANCELLED",
            Self::NonTask => "NON_TASK",
        }
    }

    pub(crate) fn is_open(self) -> bool {
        self < Self::Done
    }
}

impl TaskSettings {
    pub(crate) const PLUGIN: &str = "obsidian-tasks-plugin";

    /// What a checkbox must contain to be a task. Often empty.
    pub(crate) fn global_filter(&self) -> &str {
        self.0["globalFilter"].as_str().unwrap_or_default()
    }

    /// Instructions that come before those of every query.
    pub(crate) fn global_query(&self) -> &str {
        self.0["globalQuery"].as_str().unwrap_or_default()
    }

    /// `None` if the owner has saved no presets, so that the plugin's own apply.
    pub(crate) fn presets(&self) -> Option<&serde_json::Map<String, Value>> {
        (self.0["presets"].as_object()).or(self.0["includes"].as_object())
    }

    pub(crate) fn format(&self) -> Option<TaskFormat> {
        Some(match self.0["taskFormat"].as_str()? {
            "dataview" => TaskFormat::Dataview,
            _ => TaskFormat::Emoji,
        })
    }

    /// Whether a task with no dates in a note of this folder is scheduled for the date in the note's name.
    pub(crate) fn schedules_by_name(&self, folder: &str) -> bool {
        let folders = self.0["filenameAsDateFolders"].as_array();
        let folders = folders.map_or(&[][..], Vec::as_slice);
        let holds = |listed: &str| format!("{folder}/").starts_with(&format!("{listed}/"));
        self.0["useFilenameAsScheduledDate"] == true
            && (folders.is_empty() || folders.iter().filter_map(Value::as_str).any(holds))
    }

    /// The name and type of a symbol that the plugin knows.
    pub(crate) fn status(&self, symbol: char) -> Option<(&str, StatusType)> {
        if self.0["statusSettings"].is_null() {
            let (_, name, kind) = DEFAULT_STATUSES.iter().find(|known| known.0 == symbol)?;
            return Some((name, *kind));
        }
        let status = self.saved_status(symbol)?;
        let kind = StatusType::named(status["type"].as_str()?).unwrap_or(StatusType::Todo);
        Some((status["name"].as_str().unwrap_or_default(), kind))
    }

    /// `None` for a checkbox that the settings say is no task.
    pub(crate) fn is_open(&self, symbol: char) -> Option<bool> {
        let kind = self.type_of(symbol);
        (kind != StatusType::NonTask).then(|| kind.is_open())
    }

    pub(super) fn type_of(&self, symbol: char) -> StatusType {
        match (self.status(symbol), symbol) {
            (Some((_, kind)), _) => kind,
            (None, 'x' | 'X') => StatusType::Done,
            (None, '-') => StatusType::Cancelled,
            (None, _) => StatusType::Todo,
        }
    }

    /// The status of the task that follows one which was completed with the symbol `done`.
    pub(super) fn open_after(&self, done: char) -> char {
        const LONGEST_CYCLE: usize = 64;
        let next = |symbol: &char| {
            self.saved_status(*symbol)?["nextStatusSymbol"]
                .as_str()?
                .parse()
                .ok()
        };
        let cycle = std::iter::successors(Some(done), next).take(LONGEST_CYCLE);
        let first = |kind| cycle.clone().find(|symbol| self.type_of(*symbol) == kind);
        (first(StatusType::Todo).or(first(StatusType::InProgress))).unwrap_or(' ')
    }

    fn saved_status(&self, symbol: char) -> Option<&Value> {
        let lists = ["coreStatuses", "customStatuses"].into_iter();
        let mut statuses =
            (lists.filter_map(|list| self.0["statusSettings"][list].as_array())).flatten();
        statuses
            .find(|status| (status["symbol"].as_str()).is_some_and(|it| it.chars().eq([symbol])))
    }
}
