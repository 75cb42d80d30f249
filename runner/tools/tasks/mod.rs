//! `tasks`: checkboxes across the vault, with their subtasks, line numbers and Tasks-plugin fields.

use std::ops::RangeInclusive;

use jiff::Span;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::scope::{FOLDER, Scope, WHERE};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::markdown::plugins::{TaskFields, TaskSettings};
use crate::markdown::{self, Parsed};
use crate::vault::VaultPath;

pub(super) static TOOL: Tool = Tool {
    name: "tasks",
    aliases: &["tasks_query"],
    description: "List checkbox tasks with line numbers; open ones by default.",
    parameters: &[
        FOLDER,
        WHERE,
        Parameter::text("due", "overdue, none, or by: today, 7d, a date"),
        Parameter::choice("status", "", &["open", "done", "all"]),
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Blocking(run),
};

/// A model sees this many characters of a task and this many of its subtasks; `read` gives the rest.
const LONGEST_LINE: usize = 400;
const SHOWN_SUBTASKS: usize = 30;

#[derive(Deserialize)]
struct Args {
    folder: Option<String>,
    r#where: Option<String>,
    due: Option<String>,
    #[serde(default)]
    status: TaskStatus,
    page: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum TaskStatus {
    #[default]
    Open,
    Done,
    All,
}

enum Due {
    Whenever,
    Never,
    Within(RangeInclusive<Date>),
}

#[derive(Serialize)]
struct ListedTask {
    path: VaultPath,
    line: usize,
    status: char,
    done: bool,
    text: String,
    #[serde(flatten)]
    fields: TaskFields,
    /// How many list items enclose it.
    depth: usize,
    /// The line of the nearest result that encloses it.
    parent: Option<usize>,
    /// Those at any depth that are not results themselves.
    subtasks: Vec<ListedTask>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let today = toolbox.now().date();
    let due = Due::parse(filled(&args.due), today)?;
    let view = toolbox.view();
    let plugin = toolbox.task_settings();
    let scope = Scope::new(toolbox, &args.folder, &args.r#where)?;

    let notes = Scope::new(toolbox, &args.folder, &None)?.files(VaultPath::is_note);
    let in_notes = view.ask_each(&notes, |path, meta| {
        meta.filter(|meta| meta.tasks > 0)?;
        let text = view.text(path).ok()?;
        let parsed = markdown::parse(&text);
        Some(wanted_tasks(path, &parsed, &plugin, |written, task| {
            let has_status =
                args.status == TaskStatus::All || task.done == (args.status == TaskStatus::Done);
            has_status
                && due.admits(task.fields.due)
                && written.text.contains(plugin.global_filter())
                && scope.admits_line(path, &parsed, &written.range, &text, || task.named_fields())
        }))
    });
    let mut tasks: Vec<_> = in_notes.into_iter().flatten().flatten().collect();
    if matches!(due, Due::Within(_)) {
        tasks.sort_by_key(|task| task.fields.due);
    }

    let page = Page::of_lines(
        tasks
            .iter()
            .map(|task| task.lines().len() + task.path.as_str().len() / 2),
        args.page,
        toolbox.limits.page,
        usize::MAX,
    )?;
    let shown = &tasks[page.range.clone()];
    let in_note = |tasks: &[ListedTask]| {
        format!(
            "{}\n{}",
            tasks[0].path,
            tasks
                .iter()
                .map(ListedTask::lines)
                .collect::<Vec<_>>()
                .join("\n")
        )
    };
    let lines: Vec<String> = shown
        .chunk_by(|a, b| a.path == b.path)
        .map(in_note)
        .collect();
    let mut summary = format!("{} tasks. Today is {today}.", tasks.len());
    summary.extend(
        scope
            .report_unclear(toolbox)
            .map(|notice| format!(" {notice}")),
    );
    Ok(ToolOutput::table(
        shown.iter().map(|task| json!(task)).collect(),
        &summary,
        &lines,
        &page.more(),
    ))
}

fn wanted_tasks(
    path: &VaultPath,
    parsed: &Parsed,
    plugin: &TaskSettings,
    is_wanted: impl Fn(&markdown::Task, &ListedTask) -> bool,
) -> Vec<ListedTask> {
    let mut wanted: Vec<ListedTask> = Vec::new();
    // For each checkbox, the result that it is or lies under.
    let mut owners: Vec<Option<usize>> = Vec::new();
    for written in &parsed.tasks {
        let is_open = plugin.is_open(written.status);
        let mut owner = written.parent.and_then(|parent| owners[parent]);
        let task = ListedTask {
            path: path.clone(),
            line: written.line,
            status: written.status,
            done: is_open == Some(false),
            text: written.text.clone(),
            fields: TaskFields::read(&written.text),
            depth: written.depth,
            parent: owner.map(|owner| wanted[owner].line),
            subtasks: Vec::new(),
        };
        if is_open.is_some() && is_wanted(written, &task) {
            owner = Some(wanted.len());
            wanted.push(task);
        } else if let Some(owner) = owner {
            wanted[owner].subtasks.push(task);
        }
        owners.push(owner);
    }
    wanted
}

impl ListedTask {
    /// Those that are set, under the names that the result gives them.
    fn named_fields(&self) -> Vec<(String, String)> {
        let fields = json!(self.fields);
        let fields = fields.as_object().into_iter().flatten();
        fields
            .filter(|(name, _)| *name != "description")
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
            .collect()
    }

    fn lines(&self) -> String {
        let line = |task: &ListedTask| {
            format!(
                "{}:{}[{}] {:.LONGEST_LINE$}",
                task.line,
                "  ".repeat(task.depth.min(8)),
                task.status,
                task.text
            )
        };
        [self]
            .into_iter()
            .chain(self.subtasks.iter().take(SHOWN_SUBTASKS))
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Due {
    fn parse(written: Option<&str>, today: Date) -> Result<Self, ToolError> {
        let Some(written) = written.map(str::to_lowercase) else {
            return Ok(Self::Whenever);
        };
        let day = |text: &str| match text.trim() {
            "overdue" => today.yesterday().ok(),
            "any" => Some(Date::MAX),
            text => day_named(text, today),
        };
        let range = match written.split_once("..") {
            _ if written == "none" => return Ok(Self::Never),
            Some((first, last)) => day(first).zip(day(last)).map(|(first, last)| first..=last),
            None => day(&written).map(|last| Date::MIN..=last),
        };
        range.map(Self::Within).ok_or_else(|| ToolError::Arguments {
            tool: TOOL.name,
            problem: "`due` must be overdue, none, any, today, tomorrow, days ahead such as 7d, a date such as 2027-01-31, or a range such as today..7d".into(),
        })
    }

    fn admits(&self, due: Option<Date>) -> bool {
        match self {
            Self::Whenever => true,
            Self::Never => due.is_none(),
            Self::Within(range) => due.is_some_and(|due| range.contains(&due)),
        }
    }
}

/// `today`, `tomorrow`, `week`, days ahead such as `7d`, or a date.
pub(super) fn day_named(text: &str, today: Date) -> Option<Date> {
    let days = match text {
        "today" => 0,
        "tomorrow" => 1,
        "week" => 7,
        _ => match text.strip_suffix('d') {
            Some(days) => days.parse::<i64>().ok()?,
            None => return text.parse().ok(),
        },
    };
    today.checked_add(Span::new().try_days(days).ok()?).ok()
}

impl Toolbox {
    pub(super) fn task_settings(&self) -> TaskSettings {
        TaskSettings(self.view().vault().plugin_settings(TaskSettings::PLUGIN))
    }
}
