//! One run from job note to outcome: templates, output, approvals, undo and the commands for them.

mod approvals;
mod beside_sync;
mod commands;
mod failures;
mod keeping;
mod large_passes;
mod limits;
mod output;
mod privacy;
mod quiet_vault;
mod revising;
mod rights;
mod story;
mod templates;
mod undo_ticks;

use serde_json::{Value, json};

use crate::support::{Sandbox, ScriptedModel, Turn};

/// Tags `Inbox/Idea.md`, moves it to `Notes/`, and says so.
fn filing_model() -> ScriptedModel {
    ScriptedModel::playing([
        Turn::call(
            "properties",
            json!({"path": "Inbox/Idea.md", "add_tags": ["garden"]}),
        )
        .and(
            "move",
            json!({"from": "Inbox/Idea.md", "to": "Notes/Idea.md"}),
        ),
        Turn::say("Filed it."),
    ])
}

const IDEA: &str = "Plant garlic in October.\n";

/// A vault with one note in `Inbox/`, and the job `Triage` over that folder.
fn inbox(model: &ScriptedModel, more_properties: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.use_model(model).write("Inbox/Idea.md", IDEA);
    sandbox.job(
        "Triage",
        &format!("for-each: Inbox\n{more_properties}"),
        "File this note.",
    );
    sandbox
}

fn pass(sandbox: &Sandbox) {
    sandbox.ok(&["run", "--due"]);
}

fn last_run(sandbox: &Sandbox) -> Value {
    sandbox.json(&["runs"])[0].clone()
}

#[track_caller]
fn only_run_note(sandbox: &Sandbox) -> String {
    let notes = sandbox.run_notes();
    assert_eq!(notes.len(), 1, "{notes:?}");
    sandbox.read(&notes[0])
}
