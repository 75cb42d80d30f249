//! `list`: notes with chosen properties, or a report on the state of the vault.

mod columns;
mod reports;
mod unlinked;
mod unused;

use serde::Deserialize;
use serde_json::Value;

use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::scope::{FOLDER, Scope, WHERE};
use super::{Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox};
use reports::Report;

pub(super) static TOOL: Tool = Tool {
    name: "list",
    aliases: &[
        "vault_list",
        "list_files",
        "list_tags",
        "search_by_tag",
        "glob",
    ],
    description: "List notes, or report on them.",
    parameters: &[
        FOLDER,
        WHERE,
        Parameter::text("stage", "`type` property, else folder"),
        Parameter::text_list(
            "show",
            "properties to show, `words`, or one report: tag-counts, properties, folders, stages, orphans, no-backlinks, broken-links, attachments, unused-attachments, duplicates, unlinked-mentions",
        ),
        Parameter::text("sort", "property, modified or size; -x reverses"),
        Parameter::integer("limit", ""),
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    folder: Option<String>,
    r#where: Option<String>,
    stage: Option<String>,
    #[serde(default)]
    show: Vec<String>,
    sort: Option<String>,
    limit: Option<usize>,
    page: Option<usize>,
}

/// One result, for a template and for a model.
struct Row {
    value: Value,
    line: String,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let view = toolbox.view();
    let mut shown: Vec<&str> = args
        .show
        .iter()
        .flat_map(|names| names.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .collect();
    // Whoever picks or sorts notes wants notes. A template has been tried, and means what it gets.
    let picks_notes = filled(&args.r#where).or(filled(&args.sort)).is_some();
    let wants_notes = picks_notes && !toolbox.is_templates_call();
    let report = chosen_report(&shown, wants_notes)?;
    shown.retain(|name| report.is_none() || report_named(name) != report);
    let report = report.unwrap_or(Report::Notes);

    let scope = Scope::new(toolbox, &args.folder, &args.r#where)?;
    let mut files = scope.files(|path| report.covers(path, scope.names_extension()));
    if let Some(stage) = filled(&args.stage).map(str::to_lowercase) {
        let mut stages = view.ask_each(&files, columns::stage).into_iter();
        files.retain(|_| (stages.next()).is_some_and(|it| it.to_lowercase().contains(&stage)));
    }
    let table = columns::Table {
        view: &view,
        timezone: toolbox.now().time_zone(),
    };
    let sort = filled(&args.sort);
    let is_unsorted =
        report.picks_files() && sort.is_some_and(|sort| !table.can_sort(&files, sort));
    let rows = report.rows(&table, files, &shown, sort);

    let most_rows = args.limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
    let page = Page::of_lines(
        rows.iter().map(|row| row.line.len()),
        args.page,
        toolbox.limits.page,
        most_rows,
    )?;
    let mut summary = format!("{} {}.", rows.len(), report.counted());
    if report.picks_files() {
        summary += &columns::summary(&rows, &shown);
    }
    if is_unsorted {
        summary.push_str(
            " None has the `sort` property, so they are in path order. Files have `modified`, `size` and `name`.",
        );
    }
    if report.rests_on_links() && view.hides_anything() {
        summary.push_str(" Links from notes that this job may not read are not counted.");
    }
    summary.extend(
        scope
            .report_unclear(toolbox)
            .map(|notice| format!(" {notice}")),
    );
    let (values, lines): (Vec<Value>, Vec<String>) = rows
        .into_iter()
        .take(page.range.end)
        .skip(page.range.start)
        .map(|row| (row.value, row.line))
        .unzip();
    Ok(ToolOutput::table(values, &summary, &lines, &page.more()))
}

/// `tag-counts` is the report on tags, where `tags` would be taken for the column.
fn report_named(name: &str) -> Option<Report> {
    (name == "tag-counts")
        .then_some(Report::Tags)
        .or_else(|| Report::named(name))
}

fn chosen_report(shown: &[&str], wants_notes: bool) -> Result<Option<Report>, ToolError> {
    let is_column = |name: &str| match Report::named(name) {
        Some(Report::Tags) if wants_notes => true,
        report => shown.len() > 1 && report.is_some_and(Report::is_also_a_property),
    };
    let names = shown.iter().filter(|name| !is_column(name));
    let mut reports = names.filter_map(|name| report_named(name));
    match (reports.next(), reports.next()) {
        (Some(first), Some(second)) if first != second => Err(ToolError::Arguments {
            tool: TOOL.name,
            problem: "`show` names two reports; ask for one in each call".into(),
        }),
        (report, _) => Ok(report),
    }
}
