//! What the owner edits or protects while a model or the embeddings endpoint is slow to answer.

use std::fs;
use std::sync::Once;
use std::time::Duration;

use serde_json::json;

use super::hybrid::{embed, sent, use_embeddings};
use super::vault_of;
use crate::support::{Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks};

/// Longer than a look at a small vault counts as recent.
const A_WHILE: Duration = Duration::from_millis(1500);
const LAWYER: &str = "The zebra and the puppy.\n";

/// The notes in `Z` come after the first request's.
fn vault() -> Sandbox {
    let sandbox = vault_of(&[
        ("Z/Lawyer.md", LAWYER),
        ("Z/Linker.md", "A zebra. See [[Lawyer]]."),
    ]);
    for number in 0..40 {
        sandbox.write(&format!("A/{number}.md"), format!("Filler {number}"));
    }
    sandbox
}

/// Does `meanwhile` before it answers its first request for sections.
fn embeddings(sandbox: &Sandbox, meanwhile: impl Fn() + Send + Sync + 'static) -> Server {
    let once = Once::new();
    let server = Server::start(move |request| {
        if request.text().contains("Filler") {
            once.call_once(|| {
                meanwhile();
                std::thread::sleep(A_WHILE);
            });
        }
        embed(request)
    });
    use_embeddings(sandbox, &server);
    server
}

fn saving(sandbox: &Sandbox, text: &'static str) -> impl Fn() + Send + Sync + use<> {
    let note = sandbox.vault().join("Z/Lawyer.md");
    move || fs::write(&note, text).unwrap()
}

#[test]
fn a_note_that_turns_private_during_embedding_is_not_named_and_later_gets_its_own_vector() {
    for command in [&["index"][..], &["search", "zebra"]] {
        let sandbox = vault();
        let server = embeddings(&sandbox, saving(&sandbox, "#private"));
        assert_lacks(&sandbox.ok(command).stdout, "Lawyer");
        assert_has(&sent(&server).concat(), "A zebra");
        assert_lacks(&sent(&server).concat(), "Lawyer");

        sandbox.write("Z/Lawyer.md", LAWYER);
        assert_eq!(sandbox.json(&["index"])["embedded"], 1);
        assert_eq!(sandbox.json(&["search", "dog"])[0]["path"], "Z/Lawyer.md");
    }
}

#[test]
fn a_note_that_is_edited_during_embedding_is_paid_for_once() {
    let sandbox = vault();
    let server = embeddings(&sandbox, saving(&sandbox, "A rye loaf."));
    assert_eq!(sandbox.json(&["index"])["embedded"], 41);
    assert_eq!(sandbox.json(&["index"])["embedded"], 1);
    assert_eq!(sent(&server).concat().matches("rye loaf").count(), 1);
}

#[test]
fn a_new_private_folder_in_the_config_stops_embedding() {
    for command in [&["index"][..], &["search", "zebra"]] {
        let sandbox = vault();
        let config = sandbox.config();
        let server = embeddings(&sandbox, move || {
            let text = fs::read_to_string(&config).unwrap();
            fs::write(&config, format!("{text}private: [Z]\n")).unwrap();
        });
        let stopped = sandbox.run(command);
        assert_has(&stopped.stderr, "the config has a new restriction");
        assert_lacks(&stopped.stdout, "Lawyer");
        assert_eq!(sandbox.json(&["index"])["embedded"], 8);
        assert_lacks(&sent(&server).concat(), "Lawyer");
    }
}

#[test]
fn a_note_that_turns_private_between_two_turns_is_in_no_later_result() {
    let sandbox = vault();
    let mark = saving(&sandbox, "The zebra. #private");
    let model = ScriptedModel::new(move |chat| {
        if chat.turn() > 0 {
            return Turn::say("Done.");
        }
        mark();
        std::thread::sleep(A_WHILE);
        Turn::call("read", json!({"path": "Z/Linker.md"}))
            .and("match", json!({"pattern": "zebra"}))
            .and("search", json!({"query": "zebra lawyer"}))
            .and("list", json!({"folder": "Z"}))
    });
    sandbox.use_model(&model).job("Look", "", "Look around.");
    sandbox.ok(&["run", "Look"]);
    let results = model.chats()[1].tool_results().concat();
    assert_has(&results, "See [[private-");
    assert_lacks(&results, "Lawyer");
    assert_lacks(&results, "left out");
}

#[test]
fn the_alias_new_name_and_export_of_a_note_that_turns_private_are_withheld() {
    const LETTER: &str = "Dear counsel, the settlement must cover the house, the boat and both \
        pensions before the hearing in March, or we go to court in the summer.";
    let note = format!("---\naliases: [Counsel Kim]\n---\n{LETTER}\n");
    let sandbox = vault_of(&[("A.md", &note), ("Export.txt", LETTER), ("B.md", "")]);
    sandbox.configure("private: [Journal]");
    let vault = sandbox.vault();
    let model = ScriptedModel::new(move |chat| {
        if chat.turn() > 0 {
            return Turn::say("Done.");
        }
        fs::create_dir(vault.join("Journal")).unwrap();
        fs::rename(vault.join("A.md"), vault.join("Journal/Divorce.md")).unwrap();
        fs::write(vault.join("B.md"), "See [[Divorce]] and [[Counsel Kim]].").unwrap();
        std::thread::sleep(A_WHILE);
        Turn::call("read", json!({"path": "B.md"})).and("read", json!({"path": "Export.txt"}))
    });
    sandbox.use_model(&model).job("Look", "", "Look around.");
    sandbox.ok(&["run", "Look"]);
    let results = model.chats()[1].tool_results().concat();
    assert_has(&results, "See [[private-");
    for secret in ["Divorce", "Kim", "settlement"] {
        assert_lacks(&results, secret);
    }
}

#[test]
fn a_queued_note_that_turns_private_is_dropped_quietly_and_masked_in_the_rest_of_the_pass() {
    let sandbox = vault_of(&[
        ("Z/First.md", "The first."),
        ("Z/Lawyer.md", LAWYER),
        ("Z/Linker.md", "See [[Lawyer]]."),
    ]);
    let (mark, once) = (saving(&sandbox, "#private"), Once::new());
    let model = ScriptedModel::new(move |_| {
        once.call_once(|| {
            mark();
            std::thread::sleep(A_WHILE);
        });
        Turn::say("Done.")
    });
    (sandbox.use_model(&model)).job("Read", "for-each: Z\nconcurrency: 1", "Read it.");
    sandbox.ok(&["run", "--due"]);
    assert_eq!(model.count(), 2);
    assert_has(&model.chats()[1].prompt(), "See [[private-");
    assert_has(&sandbox.status(), "Everything is fine");

    let named = sandbox.run(&["run", "Read", "--note", "Lawyer"]);
    assert_has(&named.stdout, "is private, so this job cannot read it");
}
