//! An outside call that needs approval parks its run, and is made once or not at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::rig::{audit, calls_to, http_mcp, model_calling, results, sandbox_with, says};
use crate::support::*;

fn sending(model: &ScriptedModel, post: &Server, properties: &str) -> Sandbox {
    let sandbox = sandbox_with(model, json!({"mcp": {"post": {"url": post.url()}}}));
    sandbox.job(
        "Mail",
        &format!("allowed-tools: [create, mcp:post]\n{properties}"),
        "Send it.",
    );
    sandbox
}

fn send() -> (&'static str, Value) {
    ("post__send", json!({"to": "Ada", "text": "Hello"}))
}

#[test]
fn approve_makes_the_call_shown_and_the_run_goes_on_with_its_draft() {
    let post = http_mcp(|_| says("sent"));
    let model = model_calling(&[
        ("create", json!({"path": "Log.md", "content": "Sending."})),
        send(),
    ]);
    let sandbox = sending(&model, &post, "permission: vault");
    assert_eq!(sandbox.json(&["run", "Mail"])["status"], "waiting");
    let note = sandbox.approval_note();
    for shown in [
        "post__send",
        r#""to": "Ada""#,
        r#""text": "Hello""#,
        "mcp:post:send",
    ] {
        assert_has(&sandbox.read(&note), shown);
    }
    assert!(calls_to(&post).is_empty() && !sandbox.exists("Log.md"));

    sandbox.ok(&["run", "--due"]);
    let (vault, requests) = (files_below(&sandbox.vault()), post.count());
    sandbox.ok(&["run", "--due"]);
    assert_eq!(
        (files_below(&sandbox.vault()), post.count(), model.count()),
        (vault, requests, 2)
    );

    sandbox.tick(&note, "Approve");
    sandbox.ok(&["run", "--due"]);
    sandbox.ok(&["run", "--due"]);
    assert_eq!(
        calls_to(&post),
        [json!({"name": "send", "arguments": send().1})]
    );
    assert_has(&results(&model)[1], "sent");
    assert!(sandbox.exists("Log.md") && sandbox.approval_notes().is_empty());
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "run_status: succeeded",
    );
    let call = r#"mcp:post:send {"to":"Ada","text":"Hello"}"#;
    assert_eq!(
        audit(&sandbox)[..2],
        [format!("{call} ask"), format!("{call} allow")]
    );
}

#[test]
fn reject_resumes_the_run_with_a_refusal_that_holds_for_the_same_call() {
    let post = http_mcp(|_| says("sent"));
    let model = model_calling(&[
        send(),
        ("create", json!({"path": "A.md", "content": "a"})),
        send(),
    ]);
    let sandbox = sending(&model, &post, "permission: vault");
    sandbox.ok(&["run", "Mail"]);
    assert_eq!(
        sandbox.json(&["reject", &sandbox.pending_id()])["status"],
        "succeeded"
    );
    assert_has(&results(&model)[0], "the owner rejected it");
    assert!(calls_to(&post).is_empty() && sandbox.approval_notes().is_empty());
}

#[test]
fn one_approval_does_not_cover_the_same_call_made_again() {
    let post = http_mcp(|_| says("sent"));
    let model = model_calling(&[
        send(),
        ("create", json!({"path": "A.md", "content": "a"})),
        ("post__look", json!({})),
        send(),
    ]);
    let sandbox = sending(&model, &post, "permission: vault\nallow: mcp:post:look");
    sandbox.ok(&["run", "Mail"]);
    assert_eq!(
        sandbox.json(&["approve", &sandbox.pending_id()])["status"],
        "waiting"
    );
    assert_eq!(calls_to(&post).len(), 2);
    assert_eq!(
        sandbox.json(&["approve", &sandbox.pending_id()])["status"],
        "succeeded"
    );
    assert_eq!(calls_to(&post).len(), 3);
}

#[test]
fn a_crash_during_the_call_does_not_repeat_it() {
    let post = http_mcp(|_| None);
    let model = model_calling(&[send()]);
    let sandbox = sending(&model, &post, "");
    sandbox.ok(&["run", "Mail"]);
    sandbox.tick(&sandbox.approval_note(), "Approve");
    let mut running = Running::start(&mut sandbox.command(&["run", "--due"]));
    wait_until("the call", || calls_to(&post).len() == 1);
    running.kill();

    sandbox.ok(&["run", "--due"]);
    assert_eq!(calls_to(&post).len(), 1);
    assert_has(&results(&model)[0], "may or may not have taken effect");
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "may or may not have taken effect",
    );
    assert!(audit(&sandbox).last().unwrap().ends_with("allow"));
}

#[test]
fn a_crash_after_the_call_keeps_its_result() {
    let (post, has_stalled) = (
        http_mcp(|_| says("receipt 17")),
        Arc::new(AtomicBool::new(false)),
    );
    let stalled = has_stalled.clone();
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 => Turn::call(send().0, send().1),
        _ if !stalled.swap(true, Ordering::SeqCst) => Turn::Respond(Response::Stall),
        _ => Turn::say("Done."),
    });
    let sandbox = sending(&model, &post, "");
    sandbox.ok(&["run", "Mail"]);
    let mut running = Running::start(&mut sandbox.command(&["approve", &sandbox.pending_id()]));
    wait_until("the next request", || has_stalled.load(Ordering::SeqCst));
    running.kill();
    sandbox.ok(&["run", "--due"]);
    assert_eq!((calls_to(&post).len(), model.count()), (1, 3));
    assert_has(&results(&model)[0], "receipt 17");
}

#[test]
fn a_rule_added_while_the_call_waits_still_denies_it() {
    let (post, model) = (http_mcp(|_| says("sent")), model_calling(&[send()]));
    let sandbox = sending(&model, &post, "");
    sandbox.ok(&["run", "Mail"]);
    sandbox
        .configure("deny: ['mcp:post:*']")
        .ok(&["approve", &sandbox.pending_id()]);
    assert_has(&results(&model)[0], "the config has `deny: mcp:post:*`");
    assert!(calls_to(&post).is_empty());
}

#[test]
fn an_edited_call_is_asked_afresh_and_a_deleted_job_withdraws_it() {
    let (post, model) = (http_mcp(|_| says("sent")), model_calling(&[send()]));
    let sandbox = sending(&model, &post, "");
    sandbox.ok(&["run", "Mail"]);
    let first = sandbox.approval_note();
    sandbox
        .replace(&first, "Ada", "Eve")
        .tick(&first, "Approve")
        .ok(&["run", "--due"]);
    assert_ne!(sandbox.approval_note(), first);
    assert_has(&sandbox.read(&sandbox.approval_note()), "Ada");

    sandbox.remove("Automation/Jobs/Mail.md");
    sandbox.run(&["run", "--due"]);
    assert!(calls_to(&post).is_empty() && sandbox.approval_notes().is_empty());
}

fn filing_or_sending() -> ScriptedModel {
    ScriptedModel::new(|chat| {
        let prompt = chat.prompt();
        let name = prompt
            .split("name=")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap();
        match chat.turn() {
            0 if name.starts_with("send") => Turn::call("post__send", json!({"to": name})),
            0 => Turn::call(
                "create",
                json!({"path": format!("Filed/{name}.md"), "content": "x"}),
            ),
            _ => Turn::say("Done."),
        }
    })
}

#[test]
fn a_waiting_call_holds_up_neither_the_pass_nor_later_notes() {
    let (post, model) = (http_mcp(|_| says("sent")), filing_or_sending());
    let sandbox = sending(&model, &post, "for-each: Inbox\npermission: vault");
    sandbox
        .configure("concurrency: 1")
        .write("Inbox/1.md", "name=send")
        .write("Inbox/2.md", "name=two");
    let _watch = sandbox.watch();
    wait_until("the other run's change", || sandbox.exists("Filed/two.md"));
    sandbox.write("Inbox/3.md", "name=three");
    wait_until("a later note's change", || sandbox.exists("Filed/three.md"));
    assert_eq!(
        (calls_to(&post).len(), sandbox.approval_notes().len()),
        (0, 1)
    );

    sandbox.tick(&sandbox.approval_note(), "Approve");
    wait_until("every run to succeed", || {
        sandbox
            .run_notes()
            .iter()
            .all(|note| sandbox.read(note).contains("run_status: succeeded"))
    });
    assert_eq!((calls_to(&post).len(), model.count()), (1, 6));
}

#[test]
fn no_more_than_ten_calls_of_a_job_wait_in_notes() {
    let (post, model) = (http_mcp(|_| says("sent")), filing_or_sending());
    let sandbox = sending(&model, &post, "for-each: Inbox");
    for number in 0..12 {
        sandbox.write(&format!("Inbox/{number}.md"), format!("name=send{number}"));
    }
    sandbox.ok(&["run", "--due"]);
    for waiting in [10, 2] {
        assert_eq!(sandbox.approval_notes().len(), waiting);
        sandbox
            .approval_notes()
            .iter()
            .for_each(|note| _ = sandbox.tick(note, "Approve"));
        sandbox.ok(&["run", "--due"]);
    }
    assert_eq!((calls_to(&post).len(), model.count()), (12, 24));
}

#[test]
fn a_dry_run_makes_only_allowed_calls_that_read() {
    let post = http_mcp(|_| says("fine"));
    let model = model_calling(&[send(), ("post__look", json!({}))]);
    let sandbox = sending(&model, &post, "allow: mcp:post:*");
    sandbox.ok(&["run", "Mail", "--dry-run"]);
    assert_eq!(calls_to(&post), [json!({"name": "look", "arguments": {}})]);
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "The dry run left out a call",
    );

    sandbox
        .replace("Automation/Jobs/Mail.md", "allow: mcp:post:*", "")
        .ok(&["run", "Mail", "--dry-run"]);
    assert_eq!(
        (calls_to(&post).len(), sandbox.approval_notes().len()),
        (1, 0)
    );
}

#[test]
fn a_job_that_names_no_outside_tool_sends_the_same_bytes_and_contacts_nothing() {
    let (post, model) = (http_mcp(|_| says("sent")), model_calling(&[send()]));
    let sandbox = sandbox_with(&model, json!({}));
    sandbox.job("Plain", "", "Do it.").ok(&["run", "Plain"]);
    let config = json!({"mcp": {"post": {"url": post.url()}}, "web-search": {"api": "searxng", "base-url": post.url()}});
    sandbox.configure(&config.to_string()).ok(&["run", "Plain"]);
    assert_eq!(model.received()[0].body, model.received()[2].body);
    assert_has(&results(&model)[0], "there is no tool `post__send` here");
    assert_eq!(post.count(), 0);
}

#[test]
fn a_template_makes_allowed_calls_and_cannot_wait_for_others() {
    let (post, model) = (http_mcp(|_| says("two letters")), model_calling(&[]));
    let sandbox = sending(&model, &post, "");
    sandbox.job(
        "Look",
        "model: none\nallowed-tools: post__look",
        "Post: {{ post__look().text }}",
    );
    assert_has(
        &sandbox.run(&["run", "Look"]).exits(1).text(),
        "allow: mcp:post:look",
    );
    sandbox.replace(
        "Automation/Jobs/Look.md",
        "model: none",
        "model: none\nallow: mcp:post:look",
    );
    assert_eq!(
        sandbox.json(&["run", "Look"])["answer"],
        "Post: two letters"
    );
}

#[test]
fn the_note_spells_out_characters_that_a_reader_would_not_see() {
    let arguments = json!({"text": "Grüße 你好\u{200b}\u{fe01}\u{e0155}\u{e0041}\u{202e}\u{3164}\u{a0}. ```js"});
    let (post, model) = (
        http_mcp(|_| says("sent")),
        model_calling(&[("post__send", arguments.clone())]),
    );
    let sandbox = sending(&model, &post, "");
    sandbox.ok(&["run", "Mail"]);
    let shown =
        r"Grüße 你好\u200b\ufe01\udb40\udd55\udb40\udc41\u202e\u3164\u00a0. \u0060\u0060\u0060js";
    assert_has(&sandbox.read(&sandbox.approval_note()), shown);
    assert_has(&sandbox.ok(&["approvals"]).stdout, shown);
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_eq!(calls_to(&post)[0]["arguments"], arguments);
}

#[test]
fn arguments_nested_too_deeply_to_store_are_refused_and_hold_nothing_up() {
    let deep = (0..126).fold(json!(1), |inner, _| json!({"a": inner}));
    let (post, model) = (
        http_mcp(|_| says("sent")),
        model_calling(&[("post__send", deep)]),
    );
    let sandbox = sending(&model, &post, "");
    assert_eq!(sandbox.json(&["run", "Mail"])["status"], "unchanged");
    assert_has(&results(&model)[0], "nested too deeply");
    sandbox.ok(&["run", "--due"]);
}

#[test]
fn a_call_that_the_time_limit_cuts_off_is_told_in_the_run_note() {
    let (post, model) = (http_mcp(|_| None), model_calling(&[send()]));
    let sandbox = sending(&model, &post, "allow: mcp:post\ntimeout: 5s");
    assert_eq!(sandbox.json(&["run", "Mail"])["status"], "limited");
    assert_eq!(calls_to(&post).len(), 1);
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "may or may not have taken effect",
    );
}

#[test]
fn a_rule_is_offered_for_a_call_only_where_it_would_help() {
    for (properties, config, helps) in [
        ("", "{}", true),
        ("ask: mcp:post", "{}", false),
        ("", "max-permission: ask", false),
    ] {
        let (post, model) = (http_mcp(|_| says("sent")), model_calling(&[send()]));
        let sandbox = sending(&model, &post, properties);
        sandbox.configure(config).ok(&["run", "Mail"]);
        let note = sandbox.read(&sandbox.approval_note());
        assert_eq!(note.contains("To stop being asked"), helps, "{note}");
    }
}
