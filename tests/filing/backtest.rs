use serde_json::{Value, json};

use super::*;
use crate::support::{ScriptedModel, Turn, assert_has, assert_lacks};

fn backtest(sandbox: &Sandbox, more: &[&str]) -> Value {
    sandbox.json(&[&["backtest", "Filing"], more].concat())
}

/// Whatever it is asked about goes to `Garden`, with that tag.
fn gardener() -> ScriptedModel {
    let path = regex::Regex::new(r"Inbox/[a-z ]+\d+\.md").unwrap();
    ScriptedModel::new(
        move |chat| match path.find(&chat.prompt()).filter(|_| chat.turn() == 0) {
            Some(path) => Turn::call(
                "properties",
                json!({"path": path.as_str(), "add_tags": ["garden"]}),
            )
            .and("move", json!({"from": path.as_str(), "to": "Garden"})),
            None => Turn::say("Filed."),
        },
    )
}

#[test]
fn it_reports_each_field_and_changes_nothing() {
    let sandbox = tidy_vault(10);
    sandbox.job(
        "Filing",
        "for-each: Inbox\nmodel: none\npermission: vault\nfill: [folder, tags, categories]",
        "",
    );
    let before = crate::support::files_below(&sandbox.vault());
    let report = backtest(&sandbox, &[]);
    assert_eq!(
        (&report["notes"], &report["requests"]),
        (&json!(40), &json!(0))
    );
    for (place, name) in ["folder", "tags", "categories"].into_iter().enumerate() {
        let field = &report["fields"][place];
        assert_eq!(
            (&field["field"], &field["job"]["first"]),
            (&json!(name), &json!(40))
        );
        assert_eq!(field["classifier"]["first_three"], 40);
        assert!(
            field["classifier_short"]["sure_right"].as_u64().unwrap() > 30,
            "{field}"
        );
    }
    assert_has(
        &sandbox.ok(&["backtest", "Filing", "--sample", "3"]).stdout,
        "| classifier alone ",
    );
    assert_eq!(crate::support::files_below(&sandbox.vault()), before);
    assert_eq!(sandbox.json(&["runs"]), json!([]));
    assert!(!sandbox.state().join("filing").exists());
}

#[test]
fn answers_that_the_text_does_not_tell_are_not_found() {
    let (sandbox, mut random) = (tidy_vault(0), fastrand::Rng::with_seed(3));
    for number in 0..80 {
        let (subject, body) = (
            SUBJECTS[number % 4].0,
            prose(&mut random, SUBJECTS[0].1, 60),
        );
        let name = String::from_iter((0..8).map(|_| random.lowercase()));
        sandbox.write(
            &format!("{subject}/{name}.md"),
            format!("---\nkind: {subject}\n---\n#{subject} {body}"),
        );
    }
    let report = backtest(&sandbox, &[]);
    let alone = &report["fields"][0]["classifier"];
    assert!(
        alone["first"].as_u64().unwrap() < 36 && alone["sure"] == 0,
        "{alone}"
    );
    let misses = |seed| {
        backtest(&sandbox, &["--sample", "12", "--seed", seed])["fields"][0]["misses"].clone()
    };
    assert_eq!(misses("5"), misses("5"));
    assert_ne!(misses("5"), misses("6"));
}

#[test]
fn an_agent_job_sees_no_answer_and_is_paid_for() {
    let (sandbox, model) = (tidy_vault(6), gardener());
    sandbox.use_model(&model).configure("private: [Taxes/**]");
    sandbox.job(
        "Filing",
        "for-each: Inbox\npermission: vault\nallowed-tools: [move, properties]",
        "File this note.",
    );
    let before = sandbox.owner_files();
    let report = backtest(&sandbox, &[]);
    assert_eq!(
        (&report["notes"], &report["requests"]),
        (&json!(18), &json!(model.count()))
    );
    assert!(report["cost"].as_f64().unwrap() > 0.0, "{report}");
    for field in report["fields"].as_array().unwrap() {
        assert_eq!(
            (&field["job"]["first"], &field["classifier"]["first"]),
            (&json!(6), &json!(18)),
            "{field}"
        );
    }
    assert_eq!(report["fields"].as_array().unwrap().len(), 2);
    for chat in model.chats().iter().filter(|chat| chat.turn() == 0) {
        for answer in ["categories", "Recipes", "Bicycle", "invoice"] {
            assert_lacks(&chat.prompt(), answer);
        }
    }
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn a_cap_stops_it_and_it_says_so() {
    let (sandbox, model) = (tidy_vault(6), gardener());
    sandbox.use_model(&model).configure("budget: {day: 0}");
    sandbox.job("Filing", "for-each: Inbox", "File this note.");
    assert_has(
        &sandbox.run(&["backtest", "Filing"]).exits(1).stdout,
        "It stopped early.",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn a_job_that_files_nothing_is_not_paid_for_long() {
    let (sandbox, model) = (tidy_vault(6), ScriptedModel::new(|_| Turn::say("A note.")));
    sandbox
        .use_model(&model)
        .job("Filing", "for-each: Inbox", "Summarize.");
    assert_has(
        &sandbox.run(&["backtest", "Filing"]).exits(1).stdout,
        "filed none of the first 8",
    );
    assert_eq!(model.count(), 8);
}

#[test]
fn a_template_job_is_tried_and_remembers_nothing() {
    let sandbox = tidy_vault(6);
    let template =
        "{% set _ = remember('seen', 1) %}{% set _ = move(from=note.path, to='Taxes') %}";
    sandbox.job(
        "Filing",
        "for-each: Inbox\nmodel: none\noutput: Log",
        template,
    );
    let report = backtest(&sandbox, &[]);
    assert_eq!(
        report["fields"][0]["job"],
        json!({"answered": 24, "first": 6}),
        "{report}"
    );
    assert!(!sandbox.exists("Log.md"));
}

#[test]
fn what_cannot_be_tested_is_refused_with_the_reason() {
    let sandbox = tidy_vault(0);
    assert_has(
        &sandbox.run(&["backtest", "Filing"]).exits(1).stderr,
        "File some by hand first",
    );
    sandbox
        .run(&["backtest", "Filing", "--sample", "0"])
        .exits(2);
    sandbox.job("Filing", "model: none", "Hello");
    assert_has(
        &sandbox.run(&["backtest", "Filing"]).exits(1).stderr,
        "has no `for-each`",
    );
}

#[test]
fn the_tick_writes_the_report_once_even_for_a_job_that_is_off() {
    let sandbox = tidy_vault(6);
    sandbox.write("Inbox/New.md", "Slugs and lettuce.");
    sandbox.job(
        "Filing",
        "for-each: Inbox\nmodel: none\nfill: folder\nenabled: false\nbacktest: true",
        "",
    );
    let before = sandbox.owner_files();
    for _ in 0..2 {
        sandbox.ok(&["run", "--due"]);
    }
    assert_eq!(sandbox.json(&["runs"]).as_array().unwrap().len(), 1);
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "| classifier alone ",
    );
    assert_has(
        &sandbox.read("Automation/Jobs/Filing.md"),
        "backtest: false",
    );
    assert_eq!(sandbox.owner_files(), before);
}
