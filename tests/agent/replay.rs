//! `run --record` and `run --replay`.

use serde_json::json;

use super::{NOTE, append, read, run_note, vault_with_job};
use crate::support::{Response, Sandbox, ScriptedModel, Server, Turn, assert_has};

/// Records the job in one vault, and gives the file's path with the sandbox that holds it.
fn recorded(model: &ScriptedModel) -> (Sandbox, String) {
    let sandbox = vault_with_job(model, "");
    let file = sandbox.root().join("run.jsonl").display().to_string();
    sandbox.ok(&["run", "Work", "--record", &file]);
    (sandbox, file)
}

fn model() -> ScriptedModel {
    let look = read("Dentist.md").and("search", json!({"query": "dentist"}));
    ScriptedModel::playing([look, append("Bring the card."), Turn::say("Noted [E1].")])
}

#[test]
fn a_replay_makes_the_same_changes_with_no_request_and_no_cost() {
    let model = model();
    let (original, file) = recorded(&model);
    let copy = vault_with_job(&model, "");
    copy.ok(&["run", "Work", "--replay", &file]);

    assert_eq!(model.count(), 3);
    assert_eq!(copy.owner_files(), original.owner_files());
    assert_has(&run_note(&copy), "Noted [[Dentist]]");
    assert_has(&run_note(&copy), "run_cost: 0\n");
}

#[test]
fn a_replay_on_a_changed_vault_stops_and_says_where_it_differs() {
    let model = model();
    let (_original, file) = recorded(&model);
    let copy = vault_with_job(&model, "");
    let changed = NOTE.replace("Dentist", "Barber");
    copy.write("Dentist.md", &changed);

    assert_has(
        &copy
            .run(&["run", "Work", "--replay", &file])
            .exits(1)
            .text(),
        "/messages/3/content",
    );
    assert_eq!((copy.read("Dentist.md"), model.count()), (changed, 3));
}

#[test]
fn a_bad_file_is_a_usage_error_before_anything_runs() {
    let model = model();
    let sandbox = vault_with_job(&model, "");
    assert_has(
        &sandbox
            .run(&["run", "Work", "--replay", "absent.jsonl"])
            .exits(2)
            .text(),
        "absent.jsonl",
    );
    assert_has(
        &sandbox
            .run(&["run", "Work", "--record", "config.yaml"])
            .exits(2)
            .text(),
        "already exists",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn a_job_over_notes_can_be_replayed_where_it_was_recorded() {
    for flags in [&["--dry-run"][..], &[]] {
        let model = ScriptedModel::new(|chat| {
            Turn::say(if chat.prompt().contains("Cat") {
                "Pets."
            } else {
                "Money."
            })
        });
        let sandbox = vault_with_job(&model, "for-each: Inbox");
        sandbox
            .write("Inbox/A.md", "Cat food.")
            .write("Inbox/B.md", "Tax return.");
        sandbox.ok(&[&["run", "Work", "--record", "run.jsonl"], flags].concat());

        let replayed = sandbox
            .ok(&[&["run", "Work", "--replay", "run.jsonl"], flags].concat())
            .text();
        assert_has(&replayed, "Pets.");
        assert_has(&replayed, "Money.");
        assert_eq!(model.count(), 2);
    }
}

#[test]
fn a_replay_never_starts_a_cli_back_end() {
    let model = model();
    let (sandbox, file) = recorded(&model);
    sandbox.configure("model: claude-cli/m\nproviders: {claude-cli: {command: 'false'}}");
    assert_has(
        &sandbox
            .run(&["run", "Work", "--replay", &file])
            .exits(1)
            .text(),
        "cannot be recorded or replayed",
    );
}

#[test]
fn a_web_search_in_a_replay_is_real_and_is_booked() {
    let searches =
        Server::start(|_| Response::json(200, json!({"results": [], "usage": {"credits": 1}})));
    let model = ScriptedModel::playing([
        Turn::call("web_search", json!({"query": "dentists"})),
        Turn::say("None."),
    ]);
    let vault = || {
        let sandbox = vault_with_job(&model, "allowed-tools: [web_search]\nallow: [web_search]");
        sandbox.configure(
            &json!({"web-search": {"base-url": searches.url(), "key-command": "echo key"}})
                .to_string(),
        );
        sandbox
    };
    let (original, copy) = (vault(), vault());
    let file = original.root().join("run.jsonl").display().to_string();
    original.ok(&["run", "Work", "--record", &file]);
    copy.ok(&["run", "Work", "--replay", &file]);

    assert_eq!((searches.count(), model.count()), (2, 2));
    assert_has(&run_note(&copy), "run_cost: 0.008\n");
}
