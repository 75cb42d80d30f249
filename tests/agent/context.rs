//! The context of a tool call: its date, its author, and what the model has seen.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::read;
use crate::support::{
    Response, Running, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until,
};

const EMPTY: &str = "---\nsummary:\nstatus: todo\n---\nLeeks need frost.\n\n## Plan\nTBD\n";
const LOOKALIKES: &str = "The episode (E1), [[E1]], [^E1] and step [E1].\n";

/// Runs a model that plays `turns`, while the owner saves `typed` as it thinks about turn `during`.
fn race(job: [&str; 2], turns: Vec<Turn>, during: usize, typed: String) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    let file = sandbox.vault().join("Inbox/Leeks.md");
    let model = ScriptedModel::new(move |chat| {
        if chat.turn() == during {
            fs::write(&file, &typed).unwrap();
        }
        turns.get(chat.turn()).cloned().unwrap_or(Turn::say("Ok."))
    });
    sandbox
        .use_model(&model)
        .write("Inbox/Leeks.md", EMPTY)
        .job("Work", &format!("permission: vault\n{}", job[0]), job[1])
        .run(&["run", "Work"]);
    (sandbox, model.chats().pop().unwrap().tool_results())
}

fn set(properties: Value) -> Turn {
    Turn::call("properties", json!({"path": "Leeks", "set": properties}))
}

fn replace(old: &str, new: &str) -> Turn {
    Turn::call("edit", json!({"path": "Leeks", "old": old, "new": new}))
}

fn filled() -> String {
    EMPTY.replace("summary:", "summary: Mine")
}

#[test]
fn a_value_typed_meanwhile_stays_however_the_note_was_seen() {
    let ours = || set(json!({"summary": "Theirs"}));
    let jobs = [
        ["for-each: Inbox", "Summarise."],
        ["", "Summarise ![[Leeks]]"],
        ["", "Summarise {{ read(path='Leeks').text }}"],
        ["", "{{ list(show=['summary']) }}"],
    ];
    for job in jobs {
        let (sandbox, results) = race(job, vec![ours()], 0, filled());
        assert_eq!(sandbox.read("Inbox/Leeks.md"), filled(), "{job:?}");
        assert_has(&results[0], "changed by somebody else");
    }
    let looks = [
        read("Leeks"),
        Turn::call("list", json!({"show": ["summary"]})),
        Turn::call("search", json!({"query": "frost"})),
        Turn::call("match", json!({"pattern": "frost"})),
    ];
    for look in looks {
        let (sandbox, _) = race(["", "Go."], vec![look.clone(), ours()], 1, filled());
        assert_eq!(sandbox.read("Inbox/Leeks.md"), filled(), "{look:?}");
    }
}

#[test]
fn no_kind_of_change_overwrites_what_was_typed_meanwhile() {
    let typed = filled().replace("TBD", "TBD, but sow in May");
    let append = Turn::call("edit", json!({"path": "Leeks", "new": "More."}));
    let changes = [
        vec![replace("summary:", "summary: Theirs")],
        vec![replace("TBD", "Sow in June")],
        vec![Turn::call("delete", json!({"path": "Leeks"}))],
        vec![Turn::call(
            "properties",
            json!({"path": "Leeks", "remove": ["summary"]}),
        )],
        // The model has not yet got the result of this `read`.
        vec![read("Leeks").and(
            "properties",
            json!({"path": "Leeks", "set": {"summary": "Theirs"}}),
        )],
        vec![append, set(json!({"summary": "Theirs"}))],
    ];
    for turns in changes {
        let (sandbox, results) = race(["for-each: Inbox", "Go."], turns, 0, typed.clone());
        assert_has(&sandbox.read("Inbox/Leeks.md"), &typed);
        assert_has(results.last().unwrap(), "changed by somebody else");
    }
}

#[test]
fn changes_beside_the_owners_go_through() {
    let turns = vec![set(json!({"status": "done"})), replace("TBD", "Sow.")];
    let typed = filled().replace("frost.", "frost and sun.");
    let (sandbox, _) = race(["for-each: Inbox", "Go."], turns, 0, typed.clone());
    assert_eq!(
        sandbox.read("Inbox/Leeks.md"),
        typed.replace("todo", "done").replace("TBD", "Sow.")
    );
}

#[test]
fn a_note_that_is_as_it_was_listed_can_be_deleted() {
    let turns = vec![
        Turn::call("list", json!({})),
        Turn::call("delete", json!({"path": "Leeks"})),
    ];
    let (_, results) = race(["", "Go."], turns, 1, EMPTY.to_owned());
    assert_has(&results[1], "Deleted");
}

#[test]
fn a_model_that_has_read_the_new_value_may_change_it() {
    let ours = set(json!({"summary": "Theirs"}));
    let turns = vec![read("Leeks"), ours.clone(), read("Leeks"), ours];
    let (sandbox, results) = race(["", "Go."], turns, 1, filled());
    assert_has(&results[2], "summary: Mine");
    assert_has(&sandbox.read("Inbox/Leeks.md"), "summary: Theirs");
}

#[test]
fn what_was_seen_outlasts_a_restart() {
    let stalled = AtomicBool::new(false);
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 if !stalled.swap(true, Ordering::SeqCst) => Turn::Respond(Response::Stall),
        0 => set(json!({"summary": "Theirs"})),
        _ => Turn::say("Ok."),
    });
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .write("Leeks.md", EMPTY)
        .job("Work", "permission: vault", "Go.");
    let mut running = Running::start(&mut sandbox.command(&["run", "Work", "--note", "Leeks.md"]));
    wait_until("the hanging request", || model.count() > 0);
    running.kill();
    sandbox.write("Leeks.md", filled()).run(&["run", "--due"]);

    assert_eq!(model.count(), 3);
    assert_eq!(sandbox.read("Leeks.md"), filled());
}

#[test]
fn only_a_models_own_citations_are_rewritten() {
    let copy = "{{ create(path='Copy', content=read(path='Show').text ~ 'Mine [E1].') }}Go.";
    let by_model = Turn::call(
        "create",
        json!({"path": "Model", "content": format!("{LOOKALIKES}As I read [E1].")}),
    );
    let model = ScriptedModel::playing([by_model, Turn::say("About episode (E1), see [E1].")]);
    for properties in ["model: none", "output: Answer"] {
        let sandbox = Sandbox::new();
        sandbox
            .use_model(&model)
            .write("Show.md", LOOKALIKES)
            .job("Work", &format!("permission: vault\n{properties}"), copy)
            .ok(&["run", "Work"]);
        assert_has(&sandbox.read("Copy.md"), &format!("{LOOKALIKES}Mine [E1]."));
        if model.count() > 0 {
            let expected = format!("{LOOKALIKES}As I read [[Show]].");
            assert_has(&sandbox.read("Model.md"), &expected);
            assert_has(&sandbox.read("Answer.md"), "episode (E1), see [[Show]].");
        }
    }
    assert_eq!(model.count(), 2);
}

#[test]
fn a_run_has_one_date_which_is_the_jobs() {
    let sandbox = Sandbox::new();
    // These zones are 25 hours apart, so they never have the same date.
    sandbox.configure("timezone: Pacific/Pago_Pago").job(
        "Work",
        "model: none\npermission: vault\ntimezone: Pacific/Kiritimati\noutput: Out",
        "{{ create(path='daily', content='- [ ] Sow 📅 ' ~ date) }}\
         {{ daily(0).exists }} {{ tasks(due='today') | length }}",
    );
    sandbox.ok(&["run", "Work"]);
    assert_has(&sandbox.read("Out.md"), "true 1");
    assert_lacks(&sandbox.status(), "failed");
}
