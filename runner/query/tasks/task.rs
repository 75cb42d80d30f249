//! A task as the plugin sees it.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use jiff::civil::Date;
use regex::Regex;

use crate::markdown::plugins::{Meaning, StatusType, TaskFields, TaskRecurrence, TaskSettings};
use crate::markdown::{self, LineIndex};
use crate::query::dataview::{NoteItem, date_in_name};
use crate::vault::VaultPath;

/// From the highest down, each with what it adds to a task's urgency.
pub(crate) const PRIORITIES: [(&str, f64); 6] = [
    ("highest", 1.5),
    ("high", 1.0),
    ("medium", 0.65),
    ("none", 0.325),
    ("low", 0.0),
    ("lowest", -0.3),
];
pub(crate) const NO_PRIORITY: usize = 3;

const DATE_NAMES: [(&str, Meaning); 6] = [
    ("due", Meaning::Due),
    ("scheduled", Meaning::Scheduled),
    ("start", Meaning::Start),
    ("created", Meaning::Created),
    ("done", Meaning::Completed),
    ("cancelled", Meaning::Cancelled),
];
const HAPPENING: [Meaning; 3] = [Meaning::Start, Meaning::Scheduled, Meaning::Due];

static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r##"(?:^|\s)#[^ !@#$%^&*(),.?":{}|<>]+"##).expect("it is valid"));

/// A task with all that filters and sorting can ask of it.
pub(crate) struct QueriedTask {
    pub path: VaultPath,
    /// Counted from 1.
    pub line: usize,
    pub symbol: char,
    pub status_name: Arc<str>,
    pub status: StatusType,
    pub text: Arc<str>,
    /// Its description is without the global filter, and its recurrence in the plugin's words.
    pub fields: TaskFields,
    pub heading: Option<Arc<str>>,
    pub is_sub_item: bool,
    /// An index into [`PRIORITIES`].
    pub priority: usize,
    pub urgency: f64,
    /// With the items below it, if they are shown.
    pub item: Option<Arc<NoteItem>>,
}

/// In the order in which they are sorted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TaskDay {
    Impossible,
    On(Date),
    Missing,
}

/// The date of a task that an instruction is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DateField {
    One(Meaning),
    /// The start, scheduled and due dates together.
    Happens,
}

/// The text of a task, or of its note's path, that an instruction is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextField {
    Description,
    Heading,
    Tags,
    StatusName,
    TaskRecurrence,
    Id,
    Path,
    Root,
    Folder,
    Filename,
}

impl DateField {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let one = DATE_NAMES.iter().find(|(known, _)| *known == name);
        (one.map(|(_, meaning)| Self::One(*meaning)))
            .or((name == "happens").then_some(Self::Happens))
    }

    pub(crate) fn name(self) -> &'static str {
        let one = DATE_NAMES.iter().find(|(_, it)| Self::One(*it) == self);
        one.map_or("happens", |(name, _)| name)
    }

    pub(crate) fn meanings(&self) -> &[Meaning] {
        match self {
            Self::One(meaning) => std::slice::from_ref(meaning),
            Self::Happens => &HAPPENING,
        }
    }
}

impl TextField {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "description" => Self::Description,
            "heading" => Self::Heading,
            "tag" | "tags" => Self::Tags,
            "status.name" => Self::StatusName,
            "recurrence" => Self::TaskRecurrence,
            "id" => Self::Id,
            "path" => Self::Path,
            "root" => Self::Root,
            "folder" => Self::Folder,
            "filename" => Self::Filename,
            _ => return None,
        })
    }

    /// Its value, if a note's path alone tells it.
    pub(crate) fn of_note(self, note: &VaultPath) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Path => note.as_str().into(),
            Self::Filename => note.name().into(),
            Self::Root => root_of(note).into(),
            Self::Folder => folder_of(note).into(),
            _ => return None,
        })
    }
}

pub(crate) fn folder_of(note: &VaultPath) -> String {
    format!("{}/", note.folder())
}

pub(crate) fn root_of(note: &VaultPath) -> String {
    format!("{}/", note.folder().split('/').next().unwrap_or_default())
}

pub(crate) fn without_tags(text: &str) -> Cow<'_, str> {
    TAG.replace_all(text, "")
}

impl QueriedTask {
    pub(crate) fn all_in(
        path: &VaultPath,
        note: &str,
        settings: &TaskSettings,
        today: Date,
    ) -> Vec<Self> {
        let (parsed, lines) = (markdown::parse(note), LineIndex::new(note));
        let named_day = (settings.schedules_by_name(path.folder())).then(|| date_in_name(path));
        let filter = settings.global_filter();
        let read = |task: &markdown::Task| {
            let mut fields = TaskFields::as_plugin(&task.text, settings.format());
            fields.description = fields.description.replacen(filter, "", 1).trim().to_owned();
            fields.recurrence = (fields.recurrence.as_deref().and_then(TaskRecurrence::read))
                .map(|rule| rule.to_string());
            if fields.due.or(fields.start).is_none() {
                fields.scheduled = fields.scheduled.or(named_day.flatten());
            }
            let (name, status) =
                (settings.status(task.status)).unwrap_or(("Unknown", StatusType::Todo));
            let indent = note[lines.bounds(task.range.start).start..task.range.start]
                .trim_start_matches('\u{feff}');
            let priority = (PRIORITIES.iter())
                .position(|(name, _)| fields.priority.as_deref() == Some(name))
                .unwrap_or(NO_PRIORITY);
            Self {
                path: path.clone(),
                line: task.line,
                symbol: task.status,
                status_name: name.into(),
                status,
                text: task.text.as_str().into(),
                heading: (parsed.heading_above(task.range.start)).map(|it| it.text.as_str().into()),
                is_sub_item: match indent.rsplit_once('>') {
                    Some((_, after_quote)) => !matches!(after_quote, "" | " "),
                    None => !indent.is_empty(),
                },
                priority,
                urgency: urgency(&fields, priority, today),
                fields,
                item: None,
            }
        };
        let tasks = parsed
            .tasks
            .iter()
            .filter(|task| task.text.contains(filter));
        tasks.map(read).collect()
    }

    pub(crate) fn day(&self, meaning: Meaning) -> TaskDay {
        let fields = &self.fields;
        let date = match meaning {
            _ if fields.impossible.contains(&meaning) => return TaskDay::Impossible,
            Meaning::Due => fields.due,
            Meaning::Scheduled => fields.scheduled,
            Meaning::Start => fields.start,
            Meaning::Created => fields.created,
            Meaning::Completed => fields.completed,
            Meaning::Cancelled => fields.cancelled,
            _ => None,
        };
        date.map_or(TaskDay::Missing, TaskDay::On)
    }

    /// For `happens`, the earliest that exists.
    pub(crate) fn first_day(&self, field: DateField) -> TaskDay {
        let days = field.meanings().iter().map(|meaning| self.day(*meaning));
        let days = days.filter(|day| field != DateField::Happens || *day != TaskDay::Impossible);
        days.min().unwrap_or(TaskDay::Missing)
    }

    /// One for each tag, and else exactly one, which may be empty.
    pub(crate) fn texts(&self, field: TextField) -> Vec<Cow<'_, str>> {
        let fields = &self.fields;
        let text = match field {
            TextField::Tags => {
                let tags = TAG.find_iter(&fields.description);
                return tags.map(|tag| tag.as_str().trim().into()).collect();
            }
            TextField::Description => Some(fields.description.as_str()),
            TextField::Heading => self.heading.as_deref(),
            TextField::StatusName => Some(&*self.status_name),
            TextField::TaskRecurrence => fields.recurrence.as_deref(),
            TextField::Id => fields.id.as_deref(),
            _ => return field.of_note(&self.path).into_iter().collect(),
        };
        vec![text.unwrap_or_default().into()]
    }

    pub(crate) fn depends_on(&self) -> impl Iterator<Item = &str> {
        (self.fields.depends_on.iter()).flat_map(|ids| ids.split(',').map(str::trim))
    }
}

fn urgency(fields: &TaskFields, priority: usize, today: Date) -> f64 {
    // From a fifth, two weeks ahead, up to the whole, a week overdue.
    let due = fields.due.map_or(0.0, |due| {
        let overdue = (today.duration_since(due).as_hours() / 24).clamp(-14, 7) as f64;
        (overdue + 14.0) * 0.8 / 21.0 + 0.2
    });
    let is_scheduled = fields.scheduled.is_some_and(|day| day <= today);
    let is_early = fields.start.is_some_and(|day| day > today);
    due * 12.0 + f64::from(is_scheduled) * 5.0 - f64::from(is_early) * 3.0
        + PRIORITIES[priority].1 * 6.0
}
