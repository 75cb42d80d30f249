//! The turn loop, driven through the real binary.

mod calls;
mod closing;
mod compaction;
mod context;
mod empty_replies;
mod formats;
mod idle_runs;
mod limits;
pub mod long_inputs;
mod openings;
mod real_model;
mod replay;
mod requests;
mod resuming;
mod slips;
mod waiting;

use serde_json::{Value, json};

use crate::support::{Chat, Response, Sandbox, Server, Turn};

const NOTE: &str = "Dentist on Monday.\n";

/// A vault with one note and a job, `Work`, that may change it.
fn vault_with_job(model: &Server, properties: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.use_model(model).write("Dentist.md", NOTE);
    sandbox.job(
        "Work",
        &format!("permission: vault\n{properties}"),
        "Do the work.",
    );
    sandbox
}

#[track_caller]
fn run_note(sandbox: &Sandbox) -> String {
    let notes = sandbox.run_notes();
    assert_eq!(notes.len(), 1, "{notes:?}");
    sandbox.read(&notes[0])
}

fn append(text: &str) -> Turn {
    Turn::call("edit", json!({"path": "Dentist.md", "new": text}))
}

fn read(path: &str) -> Turn {
    Turn::call("read", json!({"path": path}))
}

fn is_last(chat: &Chat) -> bool {
    chat.0["tool_choice"] == "none"
}

/// A reply with a finish reason of the test's choosing, and no usage.
fn ending(message: Value, reason: &str) -> Turn {
    Turn::Respond(Response::json(
        200,
        json!({"choices": [{"message": message, "finish_reason": reason}]}),
    ))
}
