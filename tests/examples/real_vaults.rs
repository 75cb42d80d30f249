//! Every example, unchanged, on vaults that other people keep.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{day, examples_folder};
use crate::support::{Sandbox, ScriptedModel, Turn, files_below};

/// The largest request that any example may start with, whatever the size of the vault.
const MOST_BYTES: usize = 400_000;

fn first_that_fits(schema: &Value) -> Value {
    let schema = schema.pointer("/anyOf/0").unwrap_or(schema);
    if let Some(fields) = schema["properties"].as_object() {
        let filled = |(name, field): (&String, _)| (name.clone(), first_that_fits(field));
        return Value::Object(fields.iter().map(filled).collect());
    }
    match (schema.get("items"), schema.pointer("/enum/0")) {
        (Some(item), _) => json!([first_that_fits(item)]),
        (None, choice) => choice.cloned().unwrap_or(json!("An answer")),
    }
}

fn every_example_runs(vault: &str, note: &str) {
    let sandbox = Sandbox::copy_of(vault);
    let model =
        ScriptedModel::new(
            |chat| match chat.0.pointer("/response_format/json_schema/schema") {
                Some(schema) => Turn::say(&first_that_fits(schema).to_string()),
                None => Turn::say("An answer."),
            },
        );
    sandbox.use_model(&model).ok(&["init"]);
    sandbox.write(&format!("{}.md", day(0)), "Today.\n");
    let before = sandbox.owner_files();
    // The copy has made every note new. Only one has changed this week.
    let last_month = SystemTime::now() - Duration::from_secs(30 * 24 * 60 * 60);
    for path in before.keys().filter(|path| *path != note) {
        let file = File::open(sandbox.vault().join(path)).unwrap();
        file.set_modified(last_month).unwrap();
    }

    // A preview speaks nothing, but its job needs a model to be named.
    sandbox.configure("speech: local/unused");
    for (file, source) in files_below(examples_folder())
        .into_iter()
        .filter(|(path, _)| !path.contains('/'))
    {
        let mut args = vec!["run", file.trim_end_matches(".md"), "--dry-run"];
        if String::from_utf8_lossy(&source).contains("\nfor-each:") {
            args.extend(["--note", note]);
        }
        let report = sandbox.json(&args);
        assert_ne!(report["status"], "failed", "{report:#}");
        assert_ne!(report["status"], "limited", "{report:#}");
    }
    let largest = model
        .received()
        .iter()
        .map(|request| request.body.len())
        .max()
        .unwrap();
    assert!(largest < MOST_BYTES, "{largest}");
    assert!(sandbox.owner_files() == before);
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn on_kepano() {
    every_example_runs("kepano", "Clippings/Buy wisely.md");
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn on_the_tasks_demo() {
    every_example_runs("tasks-demo", "ACME.md");
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn on_the_knowledge_garden() {
    every_example_runs("knowledge-garden", "AboutTheGarden.md");
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn link_suggestions_take_one_small_request_for_a_note_of_any_size() {
    let sandbox = Sandbox::copy_of("knowledge-garden");
    let model = ScriptedModel::playing([Turn::say("- [E1] says the same.")]);
    sandbox.use_model(&model).ok(&["init"]);
    let mut notes = Vec::from_iter(sandbox.owner_files());
    notes
        .retain(|(path, text)| path.ends_with(".md") && !path.starts_with('.') && text.len() > 200);
    notes.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    for (path, _) in notes.iter().step_by(notes.len() / 8) {
        let before = model.count();
        sandbox.ok(&["run", "Link suggestions", "--dry-run", "--note", path]);
        let sizes = Vec::from_iter(model.received()[before..].iter().map(|it| it.body.len()));
        println!("{path}: {sizes:?}");
        assert!(matches!(sizes[..], [1..=16_000]), "{path}: {sizes:?}");
    }
}
