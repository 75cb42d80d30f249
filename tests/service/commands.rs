//! `check` and `run JOB`.

use serde_json::json;

use super::{NOTHING, due, vault_with_model};
use crate::support::{Sandbox, assert_has};

#[test]
fn check_gives_slots_words_errors_and_warnings() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Inbox/a.md", "a")
        .job(
            "Early",
            "model: none\nschedule: 30 2 * * *\ntimezone: Europe/Berlin",
            "x",
        )
        .job("Lost", "model: none\nfor-each: Inbx", "x")
        .job("Typo", "model: none\npermision: read-only", "x");
    let checked = sandbox
        .run(&["check", "--json", "--after", "2027-03-27T12:00:00Z"])
        .exits(1)
        .json();
    assert_eq!(checked[0]["when"], "every day at 02:30 (Europe/Berlin)");
    assert_eq!(checked[0]["errors"], json!([]));
    let next = checked[0]["next"].as_array().unwrap();
    assert_eq!(
        (next.len(), &next[0], &next[1]),
        (
            5,
            &json!("2027-03-28T01:00:00Z"),
            &json!("2027-03-29T00:30:00Z")
        )
    );
    assert_has(
        checked[1]["warnings"][0].as_str().unwrap(),
        "Did you mean `Inbox`?",
    );
    assert_has(
        checked[2]["errors"][0].as_str().unwrap(),
        "Automation/Jobs/Typo.md:3: there is no key `permision`",
    );
    assert_has(
        &sandbox.ok(&["check", "lost"]).stdout,
        "at once, for each new note in Inbx, once",
    );
    assert!(!sandbox.exists("Automation/Status.md"));
}

#[test]
fn namesakes_cycles_and_missing_leaders_are_errors() {
    let sandbox = Sandbox::new();
    for (name, after) in [
        ("A", "B"),
        ("B", "A"),
        ("C", "Fetcj"),
        ("Fetch", ""),
        ("x/Twin", ""),
        ("y/twin", ""),
    ] {
        sandbox.job(name, &format!("model: none\nafter: {after}"), name);
    }
    let text = sandbox.run(&["check"]).exits(1).stdout;
    for expected in [
        "cycle: A after B after A",
        "Did you mean `Fetch`?",
        "y/twin.md has the same name",
        "5 of 6",
    ] {
        assert_has(&text, expected);
    }
}

#[test]
fn an_exclusion_that_would_exclude_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Archive/a.md", "a")
        .job("J", "model: none\nfor-each: [/, \"!Archive/**\"]", "x");
    assert_has(
        &sandbox.run(&["check"]).exits(1).stdout,
        "`where: -path:\"Archive\"`",
    );
    sandbox.write("!Archive/a.md", "a").ok(&["check"]);
}

#[test]
fn a_wrong_config_job_or_note_is_bad_usage() {
    let sandbox = Sandbox::new();
    sandbox.job("Digest", "model: none", "x");
    assert_has(
        &sandbox.run(&["run", "Digets"]).exits(2).stderr,
        "Did you mean `Digest`?",
    );
    assert_has(
        &sandbox
            .run(&["run", "Digest", "--note", "Nope"])
            .exits(2)
            .stderr,
        "no note `Nope`",
    );
    let zone = crate::support::Finished::of(
        sandbox
            .command(&["check"])
            .env_remove("VAULTRUN_CONFIG")
            .env("TZ", "Europe/Berlinn"),
    );
    assert_has(&zone.exits(2).stderr, "TZ");
    sandbox.configure("privat: [Journal]");
    for command in [&["check"][..], &["watch"], &["run", "--due"]] {
        assert_has(
            &sandbox.run(command).exits(2).stderr,
            "config.yaml:3: there is no key `privat`",
        );
    }
}

#[test]
fn run_takes_what_is_due_and_again_takes_everything() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .write("Inbox/a.md", "a")
        .write("Inbox/b.md", "b")
        .write("Other.md", "other");
    sandbox.job(
        "Read",
        "for-each: Inbox\nenabled: false",
        "Read it. {{ input }}",
    );
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.ok(&["run", "Read", "--dry-run"]);
    sandbox.ok(&["run", "Read"]);
    assert_eq!(model.count(), 4);
    assert_eq!(sandbox.json(&["run", "Read"])["status"], "skipped");
    sandbox.ok(&["run", "Read", "--again"]);
    assert_eq!(model.count(), 6);
    sandbox.ok(&["run", "read", "--note", "Other", "--input", "Quickly."]);
    assert_eq!(model.count(), 7);
    assert_has(&model.chats()[6].prompt(), "Quickly.");
}

#[test]
fn a_rule_that_protects_a_folder_which_is_not_there_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Journal/a.md", "a")
        .configure("ask: [edit(Taxes/**)]");
    due(sandbox.job(
        "J",
        "model: none\ndeny: [read(Jornal/**), create(Later/**), mcp:gthub:*]",
        "x",
    ));
    let status = sandbox.status();
    assert_has(&status, "Did you mean `Journal`?");
    assert_has(&status, "config's `ask` names what is not there");
    assert_has(&status, "no MCP server `gthub`");
    assert!(!status.contains("Later"));
}
