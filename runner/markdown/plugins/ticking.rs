//! Changing a task's status or due date as the Tasks plugin does, the next of a series included.

use std::collections::{HashMap, HashSet};

use jiff::civil::Date;

use super::recurrence::TaskRecurrence;
use super::task_settings::{StatusType, TaskSettings};
use super::tasks::{Meaning, TaskFields, TaskFormat, WrittenTask};
use crate::markdown::lines::text_start;
use crate::markdown::{LineIndex, Task, line_ending, parse, splice};

/// What to change about one task. `None` leaves a part as it is.
#[derive(Debug, Clone, Copy, Default)]
pub struct TaskChange {
    /// The character for the box.
    pub status: Option<char>,
    /// `Some(None)` removes the date.
    pub due: Option<Option<Date>>,
}

/// What takes the place of a task's line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangedTask {
    pub lines: Vec<String>,
    /// Which of them is the task itself, unless it is to be deleted once it is done.
    pub(crate) own: Option<usize>,
    pub(crate) series: SeriesStep,
}

/// What a change to a task meant for its recurrence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SeriesStep {
    /// It does not recur, or was not completed.
    Untouched,
    Continued,
    Ended,
    /// Its rule or one of its dates cannot be read.
    Unreadable,
}

/// `task` is one of those in the note `text`.
pub fn change_task(
    text: &str,
    task: &Task,
    change: TaskChange,
    settings: &TaskSettings,
    today: Date,
) -> ChangedTask {
    let start = text[..task.range.start].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..task.range.end].trim_start_matches('\u{feff}');
    let (margin, rest) = line.split_once('[').unwrap_or((line, ""));
    let status = change.status.unwrap_or(task.status);
    let format = settings.format().unwrap_or_else(|| format_of(&task.text));
    let original = WrittenTask::read(&task.text, format);
    let mut written = original.clone();
    if let Some(due) = change.due {
        written.set_date(Meaning::Due, due);
    }
    let (was, is) = (settings.type_of(task.status), settings.type_of(status));
    let mut next = Err(SeriesStep::Untouched);
    if was != is && task.text.contains(settings.global_filter()) {
        for (kind, field, setting) in [
            (StatusType::Done, Meaning::Completed, "setDoneDate"),
            (
                StatusType::Cancelled,
                Meaning::Cancelled,
                "setCancelledDate",
            ),
        ] {
            if is != kind {
                written.set_date(field, None);
            } else if settings.0[setting] != false && written.get(field).is_none() {
                written.set_date(field, Some(today));
            }
        }
        if let Some(rule) = written
            .get(Meaning::Recurrence)
            .and_then(TaskRecurrence::read)
        {
            written.set(Meaning::Recurrence, Some(rule.to_string()));
        }
        if is == StatusType::Done {
            next = next_in_series(&written, settings, today);
        }
    }
    let is_deleted = was != is
        && is == StatusType::Done
        && (written.get(Meaning::OnCompletion)).is_some_and(|it| it.eq_ignore_ascii_case("delete"));
    let own = match written == original {
        true => format!("{margin}[{status}{}", &rest[rest.ceil_char_boundary(1)..]),
        false => format!("{margin}[{status}] {}", written.text(format)),
    };
    let open = settings.open_after(status);
    let mut lines: Vec<String> = (next.iter())
        .map(|next| format!("{margin}[{open}] {}", next.text(format)))
        .chain((!is_deleted).then_some(own))
        .collect();
    let mut own = (!is_deleted).then(|| lines.len() - 1);
    if settings.0["recurrenceOnNextLine"] == true {
        lines.reverse();
        own = own.and(Some(0));
    }
    let series = next.err().unwrap_or(SeriesStep::Continued);
    ChangedTask { lines, own, series }
}

/// `after`, with the next task of each series whose open task was ticked since `before`.
pub(crate) fn continue_series(
    before: &str,
    after: &str,
    settings: impl FnOnce() -> TaskSettings,
    today: Date,
) -> String {
    if !after.contains('🔁') && !after.contains("repeat::") {
        return after.to_owned();
    }
    let settings = &settings();
    let series = |task: &Task| {
        let fields = TaskFields::as_plugin(&task.text, settings.format());
        Some((fields.description, fields.recurrence?))
    };
    let (old, new) = (parse(before).tasks, parse(after).tasks);
    let mut closed = HashMap::<_, isize>::new();
    for (tasks, count) in [(&old, 1), (&new, -1)] {
        let open = (tasks.iter()).filter(|task| settings.type_of(task.status).is_open());
        open.filter_map(series)
            .for_each(|key| *closed.entry(key).or_default() += count);
    }
    let known: HashSet<_> = old.iter().map(|task| (task.status, &task.text)).collect();
    let lines = LineIndex::new(after);
    let mut edits = Vec::new();
    for task in &new {
        let is_ticked = settings.type_of(task.status) == StatusType::Done
            && !known.contains(&(task.status, &task.text));
        let Some(count @ 1..) = series(task).and_then(|key| closed.get_mut(&key)) else {
            continue;
        };
        if !is_ticked {
            continue;
        }
        *count -= 1;
        let change = TaskChange {
            status: Some(task.status),
            due: None,
        };
        let unticked = Task {
            status: ' ',
            ..task.clone()
        };
        let changed = change_task(after, &unticked, change, settings, today);
        if changed.series == SeriesStep::Continued {
            let start = (lines.bounds(task.range.start).start).max(text_start(after));
            edits.push((
                start..task.range.end,
                changed.lines.join(line_ending(after)),
            ));
        }
    }
    splice(after, edits)
}

/// For a vault that does not say which format it uses.
fn format_of(text: &str) -> TaskFormat {
    match WrittenTask::read(text, TaskFormat::Dataview).has_fields() {
        true => TaskFormat::Dataview,
        false => TaskFormat::Emoji,
    }
}

fn next_in_series(
    task: &WrittenTask,
    settings: &TaskSettings,
    today: Date,
) -> Result<WrittenTask, SeriesStep> {
    let rule = task.get(Meaning::Recurrence).ok_or(SeriesStep::Untouched)?;
    let rule = TaskRecurrence::read(rule).ok_or(SeriesStep::Unreadable)?;
    let mut next = task.clone();
    let has_other_date = task
        .get(Meaning::Due)
        .or(task.get(Meaning::Start))
        .is_some();
    if settings.0["removeScheduledDateOnRecurrence"] == true && has_other_date {
        next.set(Meaning::Scheduled, None);
    }
    // The series follows the first of these that the task has, and the others keep their distance.
    let mut dates = Vec::new();
    for field in [Meaning::Due, Meaning::Scheduled, Meaning::Start] {
        if next.get(field).is_some() {
            dates.push((field, next.date(field).ok_or(SeriesStep::Unreadable)?));
        }
    }
    let reference = dates.first().map_or(today, |(_, date)| *date);
    let start = if rule.when_done { today } else { reference };
    let shift = rule
        .next(start)
        .ok_or(SeriesStep::Ended)?
        .duration_since(reference);
    for (field, date) in dates {
        next.set_date(
            field,
            Some(date.checked_add(shift).or(Err(SeriesStep::Ended))?),
        );
    }
    for field in [Meaning::Completed, Meaning::Id, Meaning::DependsOn] {
        next.set(field, None);
    }
    let created = (settings.0["setCreatedDate"] == true).then_some(today);
    next.set_date(Meaning::Created, created);
    next.block_id.clear();
    Ok(next)
}
