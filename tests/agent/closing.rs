//! A model gives its answer with its last change, and so saves a request.

use serde_json::{Value, json};

use super::{NOTE, ending, run_note, vault_with_job};
use crate::support::{ScriptedModel, Turn, assert_has, assert_lacks};

fn closing(answer: Value) -> Turn {
    let arguments =
        json!({"path": "Dentist.md", "new": "Moved to Friday.", "final_answer": answer});
    Turn::call("edit", arguments)
}

/// How many requests the job took, and its run note.
fn played(first: Turn) -> (usize, String) {
    let model = ScriptedModel::playing([first, Turn::say("The later answer.")]);
    let sandbox = vault_with_job(&model, "");
    sandbox.ok(&["run", "Work"]);
    (model.count(), run_note(&sandbox))
}

#[test]
fn the_run_ends_with_its_last_changes() {
    let tag = json!({"path": "Dentist", "add_tags": ["health"]});
    let model = ScriptedModel::playing([closing("Rescheduled.".into()).and("properties", tag)]);
    let sandbox = vault_with_job(&model, "");
    assert_eq!(sandbox.json(&["run", "Work"])["status"], "succeeded");
    assert_eq!(model.count(), 1);
    assert_has(&sandbox.read("Dentist.md"), "Moved to Friday.");
    assert_has(&sandbox.read("Dentist.md"), "health");
    assert_has(&run_note(&sandbox), "\nRescheduled.");
    for tool in model.chats()[0].0["tools"].as_array().unwrap() {
        let (name, schema) = (&tool["function"]["name"], &tool["function"]["parameters"]);
        let writes = ["create", "edit", "properties", "move", "delete"].map(Value::from);
        let is_offered = schema["properties"].get("final_answer").is_some();
        assert_eq!(is_offered, writes.contains(name), "{name}");
    }
}

#[test]
fn it_goes_on_unless_all_went_as_the_model_expected() {
    let early = || closing("Too early.".into());
    for first in [
        early().and("move", json!({"from": "Missing", "to": "Old/"})),
        early().and("search", json!({"query": "dentist"})),
        early().and("create", json!({"path": "New", "content": "[[Nowhere]]"})),
        closing("".into()),
        closing(true.into()),
        closing("false".into()),
        closing("Only if this call finishes the whole job".into()),
    ] {
        let (requests, note) = played(first);
        assert_eq!(requests, 2, "{note}");
        assert_has(&note, "The later answer.");
    }
}

fn narrated_call() -> Turn {
    let arguments = json!({"path": "Dentist.md", "new": "Friday."}).to_string();
    let call = json!({"id": "a", "function": {"name": "edit", "arguments": arguments}});
    ending(
        json!({"content": "All done.", "tool_calls": [call]}),
        "tool_calls",
    )
}

#[test]
fn narration_beside_a_call_is_no_answer() {
    assert_eq!(played(narrated_call()).0, 2);

    let model = ScriptedModel::playing([narrated_call()]);
    let sandbox = vault_with_job(&model, "max-turns: 1\noutput: Dentist\noutput-mode: append");
    sandbox.run(&["run", "Work"]).exits(1);
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
    assert_lacks(&run_note(&sandbox), "All done.");
}
