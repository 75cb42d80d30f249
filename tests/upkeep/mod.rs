//! Upkeep of the whole vault as single changes, through the real program.

mod extracting;
mod index_notes;
mod merging;
mod moved_text;
mod random_moves;
mod real_vaults;
mod renaming;
mod reports;
mod ticking;

use serde_json::Value;

use crate::support::{Finished, Sandbox, assert_has};

fn vault(notes: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("max-permission: full");
    for (path, text) in notes {
        sandbox.write(path, text);
    }
    sandbox
}

fn call_as(sandbox: &Sandbox, level: &str, tool: &str, arguments: Value) -> Finished {
    sandbox.run(&["tool", tool, &arguments.to_string(), "--permission", level])
}

/// What a call that must succeed prints.
#[track_caller]
fn done(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    call_as(sandbox, "full", tool, arguments).exits(0).text()
}

/// The message of a call that must fail and change nothing.
#[track_caller]
fn refused(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    let before = sandbox.owner_files();
    let message = call_as(sandbox, "full", tool, arguments).text();
    assert_has(&message, "error: ");
    assert_eq!(sandbox.owner_files(), before);
    message
}

/// Runs a free job that has all the upkeep tools.
#[track_caller]
fn run(sandbox: &Sandbox, level: &str, body: &str) -> Value {
    let tools = "[rename, merge, extract, task, tasks, edit, create, move, delete, list]";
    let keys = format!("model: none\npermission: {level}\nallowed-tools: {tools}");
    sandbox
        .job("Upkeep", &keys, body)
        .json(&["run", "Upkeep", "--again"])
}

#[track_caller]
fn approve(sandbox: &Sandbox) -> String {
    sandbox.run(&["approve", &sandbox.pending_id()]).text()
}

#[track_caller]
fn undo_last(sandbox: &Sandbox) -> String {
    let id = sandbox.json(&["runs"])[0]["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    sandbox.run(&["undo", &id]).text()
}
