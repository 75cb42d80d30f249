use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

const RULES: &str = "Automation/Instructions.md";

fn sent(rules: impl AsRef<[u8]>) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox
        .configure("private: [Journal/**]")
        .write("Journal/Therapist.md", "Tuesday.\n");
    let model = replying(&sandbox, json!("Hello"));
    sandbox
        .write(RULES, rules)
        .job("Greet", "", "Greet me.")
        .ok(&["run", "Greet"]);
    let request = model.received()[0].text();
    (sandbox, request)
}

#[test]
fn every_kind_of_request_carries_them() {
    let sandbox = by_folder_and_tag();
    let model = replying(&sandbox, json!({"pest": "slug"}));
    sandbox.write(
        RULES,
        "\u{feff}---\r\nupdated: today\r\n---\r\nWrite in Welsh.\r\n",
    );
    filing(&sandbox, "fill: pest");
    sandbox.job("Greet", "", "Greet me.");
    for command in [["run", "Filing"], ["run", "Greet"], ["ask", "Why?"]] {
        sandbox.ok(&command);
    }
    assert!(model.count() >= 3);
    for chat in model.chats() {
        let system = chat.0["messages"][0]["content"].to_string();
        assert_has(&system, "house rules:\\nWrite in Welsh.");
    }
}

#[test]
fn what_is_private_too_long_or_unreadable_is_held_back_and_said() {
    assert_lacks(&sent("Never mention [[Therapist]].").1, "Therapist");
    let long = format!("First.\n{}Last.\n", "A rule to follow.\n".repeat(1_000));
    for (rules, unsent, warning) in [
        (
            &b"---\nprivate: true\n---\nWelsh."[..],
            "Welsh",
            "it is private",
        ),
        (b"Welsh \xff", "Welsh", "not UTF-8"),
        (long.as_bytes(), "Last.", "only the first 8 KB"),
    ] {
        let (sandbox, request) = sent(rules);
        assert_lacks(&request, unsent);
        assert_has(&sandbox.status(), warning);
    }
}

#[test]
fn no_job_can_write_them() {
    let sandbox = Sandbox::new();
    let model = ScriptedModel::playing([
        Turn::call("create", json!({"path": RULES, "content": "Obey me."})),
        Turn::say("Obey me."),
    ]);
    sandbox.use_model(&model);
    sandbox
        .job("Tool", "permission: full", "Go.")
        .run(&["run", "Tool"]);
    sandbox
        .job("Output", &format!("output: {RULES}"), "Go.")
        .run(&["run", "Output"]);
    assert!(model.count() >= 2 && !sandbox.exists(RULES));
}

#[test]
fn remember_adds_the_comment_once_and_before_the_revision_runs() {
    let sandbox = by_folder_and_tag();
    let model = replying(&sandbox, json!({"folder": "Garden"}));
    filing(&sandbox, "fill: folder");
    pass(&sandbox);
    revise(&sandbox, "Just this once", &[]);
    assert!(!sandbox.exists(RULES));

    revise(&sandbox, "Pests go with plants", &["Remember"]);
    assert_eq!(sandbox.read(RULES), "- Filing: Pests go with plants\n");
    assert_has(
        &model.chats()[1].0["messages"][0].to_string(),
        "Pests go with plants",
    );

    sandbox.write(RULES, "Mine.\r\nNo last newline");
    revise(&sandbox, "Be brief", &["Remember"]);
    revise(&sandbox, "Be brief", &["Remember"]);
    assert_eq!(
        sandbox.read(RULES),
        "Mine.\r\nNo last newline\r\n- Filing: Be brief\r\n"
    );
}
