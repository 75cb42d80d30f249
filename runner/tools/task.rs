//! `task`: change one task's status or due date, as the Tasks plugin would.

use jiff::civil::Date;
use serde::Deserialize;

use super::parameter::filled;
use super::tasks::day_named;
use super::writing::{about, already_gone, report};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use crate::markdown;
use crate::markdown::plugins::{SeriesStep, TaskChange, change_task};
use crate::policy::Effect;

pub(super) static TOOL: Tool = Tool {
    name: "task",
    aliases: &[],
    description: "Tick, reopen or reschedule a task. A recurring one gets its next.",
    parameters: &[
        Parameter::text("path", "").required(),
        Parameter::integer("line", "As you last read it").required(),
        Parameter::text(
            "status",
            "done, open, in-progress, cancelled, or one character",
        ),
        Parameter::text("due", "a date, today, 7d or none"),
    ],
    offer: Offer::WritingWhenNamed,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    path: String,
    line: usize,
    status: Option<String>,
    due: Option<String>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let today = toolbox.now().date();
    let change = wanted(&args, today).map_err(|problem| ToolError::Arguments {
        tool: TOOL.name,
        problem: problem.into(),
    })?;
    let path = toolbox.find_for(Effect::Edit, &args.path)?;
    let Some(line) = toolbox.draft().line_now(&path, args.line)? else {
        return Ok(already_gone(&path));
    };
    let settings = toolbox.task_settings();
    let changed = toolbox.draft().with_own_text(&path, |text| {
        let task = markdown::parse(text)
            .tasks
            .into_iter()
            .find(|task| task.line == line)?;
        Some(change_task(text, &task, change, &settings, today)).filter(|_| path.is_note())
    })?;
    let no_task = || {
        about(
            &path,
            format!(
                "line {} is not a task; `tasks` gives their lines",
                args.line
            ),
        )
    };
    let changed = changed.ok_or_else(no_task)?;
    let draft = toolbox.draft_mut();
    let mut receipt = draft.replace_line(&path, line, changed.lines, changed.own)?;
    if changed.series == SeriesStep::Unreadable {
        let remark = "No next task was made, since its rule or a date cannot be read. Write a rule like “every 2 weeks on Monday”.";
        draft.remark(&mut receipt, [remark.to_owned()]);
    }
    let done = match changed.series {
        SeriesStep::Continued => "Completed the task, and added the next, in",
        SeriesStep::Ended => "Completed the last task of its series in",
        SeriesStep::Untouched | SeriesStep::Unreadable => "Changed the task in",
    };
    Ok(report(done, &receipt))
}

fn wanted(args: &Args, today: Date) -> Result<TaskChange, &'static str> {
    let status = |written: &str| {
        match &*written.trim().to_lowercase().replace(['_', ' '], "-") {
        "done" | "completed" | "complete" => Ok('x'),
        "open" | "todo" | "" => Ok(' '),
        "in-progress" => Ok('/'),
        "cancelled" | "canceled" => Ok('-'),
        _ => (written.trim().parse().ok())
            .filter(|symbol: &char| !symbol.is_control() && !"[]".contains(*symbol))
            .ok_or("`status` must be done, open, in-progress, cancelled, or the one character for the box"),
    }
    };
    let due = |written: &str| {
        match &*written.to_lowercase() {
        "none" => Ok(None),
        day => (day_named(day, today).map(Some))
            .ok_or("`due` must be a date such as 2027-01-31, today, tomorrow, days ahead such as 7d, or none"),
    }
    };
    let change = TaskChange {
        status: args
            .status
            .as_deref()
            .filter(|it| !it.is_empty())
            .map(status)
            .transpose()?,
        due: filled(&args.due).map(due).transpose()?,
    };
    match change.status.is_some() || change.due.is_some() {
        true => Ok(change),
        false => Err("give `status` or `due`"),
    }
}
