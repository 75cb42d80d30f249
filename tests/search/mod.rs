//! Search and the reading tools, through the real program.

mod baselines;
mod citations;
mod encoded;
pub mod files;
mod hybrid;
mod index;
mod judged;
mod languages;
mod large_files;
mod listing;
mod meanwhile;
mod privacy;
mod quality;
mod ranking;
mod reading;
mod registry;
mod tasks;
mod values;

use serde_json::Value;

use crate::support::{Sandbox, ScriptedModel, Turn};

fn vault_of(notes: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in notes {
        sandbox.write(path, text);
    }
    sandbox
}

/// One field of each row, as text.
fn column(rows: &Value, field: &str) -> Vec<String> {
    let cell = |row: &Value| {
        row[field]
            .as_str()
            .map_or_else(|| row[field].to_string(), str::to_owned)
    };
    rows.as_array().expect("rows").iter().map(cell).collect()
}

fn found(sandbox: &Sandbox, query: &str) -> Vec<String> {
    column(&sandbox.json(&["search", query]), "path")
}

/// What a template gets from a tool.
fn value(sandbox: &Sandbox, tool: &str, arguments: Value) -> Value {
    sandbox.json(&["tool", tool, &arguments.to_string()])
}

/// What a model gets from a tool.
fn text(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    sandbox.ok(&["tool", tool, &arguments.to_string()]).stdout
}

fn error(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    let finished = sandbox.run(&["tool", tool, &arguments.to_string()]);
    assert!(
        matches!(finished.code, Some(1 | 2)),
        "no clean failure: {}",
        finished.text()
    );
    finished.text()
}

/// Runs a job whose model plays `turns`.
fn run_job(sandbox: &Sandbox, properties: &str, turns: Vec<Turn>) -> ScriptedModel {
    let model = ScriptedModel::playing(turns);
    sandbox
        .use_model(&model)
        .job("Research", properties, "Research.")
        .ok(&["run", "Research"]);
    model
}

fn tool_results(model: &ScriptedModel) -> Vec<String> {
    model.chats().last().expect("a request").tool_results()
}
