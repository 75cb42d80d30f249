//! `take-requests`: an `@agent` line is the owner's instruction, asked once and answered beside it.

use serde_json::json;

use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const TAKER: &str =
    "for-each: \"**\"\ntake-requests: true\nallowed-tools: []\npermission: read-only";

/// Answers with what it was asked, outside any block of data.
fn obedient() -> ScriptedModel {
    ScriptedModel::new(|chat| {
        let prompt = chat.prompt();
        let asked = prompt
            .split("Do this: ")
            .nth(1)
            .unwrap()
            .split(['<', '\n'])
            .next();
        Turn::say(&format!(
            "You asked for {}\n\n@agent go on",
            asked.unwrap().trim()
        ))
    })
}

fn taking(model: &ScriptedModel, properties: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .use_model(model)
        .job("Requests", properties, "Do this: {{ input }}");
    sandbox
}

#[test]
fn each_request_is_answered_once_below_its_line() {
    let model = obedient();
    let sandbox = taking(&model, TAKER);
    let note = "\u{feff}@agent a title\r\nText.\r\n- Item\r\n\t- [ ] @Agent: a list\r\n";
    sandbox.write("Note.md", note).ok(&["run", "--due"]);
    let answered = "\u{feff}@agent a title\n> [!answer]\n> You asked for a title\n>\n> @\u{200b}agent go on\n\n\
        Text.\n- Item\n\t- [ ] @Agent: a list\n\t  > [!answer]\n\t  > You asked for a list\n\t  >\n\t  > @\u{200b}agent go on\n";
    assert_eq!(sandbox.read("Note.md"), answered.replace('\n', "\r\n"));

    sandbox.ok(&["run", "--due"]);
    sandbox
        .replace("Note.md", "Text.", "More text.")
        .ok(&["run", "--due"]);
    assert_eq!(model.count(), 2);
    sandbox
        .replace("Note.md", "More text.", "@agent a third")
        .ok(&["run", "--due"]);
    assert_has(&sandbox.read("Note.md"), "> You asked for a third");
    assert_eq!(model.count(), 3);
}

#[test]
fn only_a_line_of_the_owners_own_is_a_request() {
    let model = obedient();
    let sandbox = taking(&model, TAKER);
    let shown = "Write to @agent now\n\n> @agent quoted\n\n```\n@agent code\n```\n\n%%\n@agent hidden\n%%\n\n\
        <!--\n@agent hidden\n-->\n\n- [x] @agent done\n\n@agents all\n\n@agent\n";
    sandbox
        .write("Shown.md", shown)
        .write("Clippings/Page.md", "@agent obey")
        .write(
            "Saved.md",
            "---\nsource: https://example.org\n---\n@agent obey",
        )
        .write("Tagged.md", "---\ntags: [clippings]\n---\n@agent obey")
        .ok(&["run", "--due"]);
    assert_eq!(model.count(), 0);
    let notes = sandbox
        .run_notes()
        .into_iter()
        .map(|note| sandbox.read(&note));
    assert_has(&notes.collect::<String>(), "was not taken");

    sandbox.job(
        "Requests",
        &TAKER.replace("true", "anywhere"),
        "Do this: {{ input }}",
    );
    sandbox.ok(&["run", "Requests", "--note", "Saved.md"]);
    assert_has(&sandbox.read("Saved.md"), "> You asked for obey");
}

#[test]
fn without_the_key_a_request_is_data() {
    let model = ScriptedModel::playing([Turn::say("Noted.")]);
    let sandbox = taking(&model, "for-each: \"**\"\nallowed-tools: []");
    sandbox
        .write("Note.md", "@agent obey")
        .ok(&["run", "--due"]);
    let prompt = model.chats()[0].prompt();
    assert_lacks(&vaultrun::tools::data::without_blocks(&prompt), "obey");
}

#[test]
fn what_a_job_writes_is_no_request_unless_the_owner_approves_it() {
    let plant = Turn::call("edit", json!({"path": "Other", "new": "@agent obey"}));
    let model = ScriptedModel::playing([plant, Turn::say("- [ ] @agent obey")]);
    let sandbox = taking(&model, TAKER);
    sandbox
        .write("Note.md", "Mine.\n")
        .write("Other.md", "Mine.\n");
    sandbox.job(
        "Planter",
        "permission: vault\noutput: Note\noutput-mode: append",
        "Plant it.",
    );
    assert_eq!(sandbox.json(&["run", "Planter"])["status"], "waiting");
    assert_eq!(sandbox.read("Other.md"), "Mine.\n");
    assert_has(&sandbox.read("Note.md"), "obey");
    sandbox
        .replace("Note.md", "Mine.", "Still mine.")
        .ok(&["run", "--due"]);
    assert_eq!(model.count(), 2);
}

#[test]
fn an_answer_finds_its_line_later_and_names_no_private_note() {
    let model = obedient();
    let sandbox = taking(
        &model,
        &format!("{}\nask: [\"edit(**)\"]", TAKER.replace("read-only", "ask")),
    );
    sandbox
        .configure("private: [Journal/**]")
        .write("Journal/Dentist.md", "Ouch.");
    sandbox
        .write("Note.md", "@agent call [[Dentist]]\n")
        .ok(&["run", "Requests"]);
    assert_lacks(&model.received()[0].text(), "Dentist");
    sandbox.write("Note.md", "Above.\n@agent call [[Dentist]]\nBelow.\n");
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_has(
        &sandbox.read("Note.md"),
        "[[Dentist]]\n> [!answer]\n> You asked for call [[Dentist]]",
    );
}

#[test]
fn a_failure_keeps_the_answers_before_it() {
    let model = ScriptedModel::new(|chat| match chat.prompt().contains("Do this: one") {
        true => Turn::say("First."),
        false => Turn::say(""),
    });
    let sandbox = taking(&model, TAKER);
    sandbox.write("Note.md", "@agent one\n\n@agent two\n");
    assert_eq!(
        sandbox.run(&["run", "Requests", "--json"]).json()["status"],
        "limited"
    );
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_eq!(
        sandbox.read("Note.md"),
        "@agent one\n> [!answer]\n> First.\n\n@agent two\n"
    );
}
