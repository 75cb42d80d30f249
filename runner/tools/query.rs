//! `query`: a view of a base, a Dataview query or a Tasks query.

use serde::Deserialize;
use serde_json::{Value, json};

use super::paging::{PAGE, Page};
use super::parameter::filled;
use super::{
    Arguments, Offer, Parameter, Tool, ToolError, ToolFunction, ToolOutput, Toolbox, data,
};
use crate::query::{BaseAddress, Datum, Inquiry, QueryResult, RowGroup, WrittenQuery};

pub(super) static TOOL: Tool = Tool {
    name: "query",
    aliases: &["query_base", "base_query", "dataview", "dataview_query"],
    description: "Run one base, Dataview or Tasks query.",
    parameters: &[
        Parameter::text("base", "Name.base#View"),
        Parameter::text("dataview", ""),
        Parameter::text("tasks", ""),
        Parameter::text("this", "note it is seen from"),
        PAGE,
    ],
    offer: Offer::Reading,
    run: ToolFunction::Blocking(run),
};

#[derive(Deserialize)]
struct Args {
    base: Option<String>,
    dataview: Option<String>,
    tasks: Option<String>,
    this: Option<String>,
    page: Option<usize>,
}

fn run(toolbox: &mut Toolbox, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let args: Args = arguments.parse()?;
    let query = args.query()?;
    let view = toolbox.view();
    let this = filled(&args.this).map(|note| toolbox.find(note));
    let is_file = matches!(query, WrittenQuery::BaseFile(_));
    let this = this
        .transpose()?
        .or(toolbox.own_note().filter(|_| !is_file));
    let inquiry = Inquiry::new(&view, toolbox.now().clone()).seen_from(this);
    let result = query.run(&inquiry).map_err(ToolError::failed)?;
    if !result.remarks.is_empty() {
        toolbox.notify(&format!(
            "A query is incomplete: {}",
            result.remarks.join(" ")
        ));
    }
    let markdown = result.markdown();
    let page = Page::of_text(&markdown, args.page, toolbox.limits.page)?;
    let text = format!(
        "{} rows.\n{}\n{}",
        result.rows().count(),
        data::mark(&[], &markdown[page.range.clone()]),
        page.more()
    );
    Ok(ToolOutput::new(value(&result, markdown), text.trim_end()))
}

impl Args {
    fn query(&self) -> Result<WrittenQuery, ToolError> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        match (given(&self.base), given(&self.dataview), given(&self.tasks)) {
            (Some(base), None, None) => Ok(match BaseAddress::parse(&base) {
                None if base.contains(':') => WrittenQuery::Base(base),
                _ => WrittenQuery::BaseFile(BaseAddress::named(&base)),
            }),
            (None, Some(text), None) => Ok(WrittenQuery::Dataview(text)),
            (None, None, Some(text)) => Ok(WrittenQuery::Tasks(text)),
            _ => Err(ToolError::Arguments {
                tool: TOOL.name,
                problem: "give one of `base`, `dataview` and `tasks`".into(),
            }),
        }
    }
}

/// It has every row, whatever the page.
fn value(result: &QueryResult, markdown: String) -> Value {
    let summaries = |summaries: &[(String, Datum)]| Datum::Object(summaries.into());
    let group = |group: &RowGroup| {
        let rows = group.rows.iter().filter(|row| row.depth == 0);
        json!({"names": group.names, "count": rows.count(), "summaries": summaries(&group.summaries)})
    };
    let groups = result.groups.iter().filter(|group| !group.names.is_empty());
    let mut value = json!({
        "columns": result.columns,
        "rows": result.rows().map(|row| &row.cells).collect::<Vec<_>>(),
        "paths": result.paths(),
        "summaries": summaries(&result.summaries),
        "remarks": result.remarks,
    });
    value["groups"] = groups.map(group).collect();
    value["markdown"] = markdown.into();
    value
}
