//! Notifications go out once each, with a link and nothing from a note.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use vaultrun::config::Config;
use vaultrun::reports::{Alert, AlertEvent, Notifier};
use vaultrun::store::Store;

use super::rig::{model_calling, sandbox_with};
use crate::support::*;

fn phone() -> Server {
    Server::start(|_| Response::new(200, "text/plain", "ok"))
}

fn events(hook: &Server) -> Vec<String> {
    hook.received()
        .iter()
        .map(|request| request.json()["event"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn an_approval_is_told_once_to_each_recipient_with_a_link_and_no_content() {
    let (hook, ntfy) = (phone(), phone());
    let model = ScriptedModel::playing([
        Turn::call(
            "edit",
            json!({"path": "Diagnosis.md", "new": "confidential", "mode": "append"}),
        ),
        Turn::say("confidential"),
    ]);
    let recipients = json!([hook.url(), {"ntfy": format!("{}/topic", ntfy.url())}]);
    let sandbox = sandbox_with(
        &model,
        json!({"notify": recipients, "vault-name": "My Notes"}),
    );
    sandbox
        .write("Diagnosis.md", "confidential")
        .job("Tägliche Ablage", "", "Go.")
        .ok(&["run", "Tägliche Ablage"]);
    sandbox.ok(&["run", "--due"]);
    sandbox.ok(&["run", "--due"]);

    let id = sandbox.json(&["approvals"])[0]["id"].take();
    let link = format!(
        "obsidian://open?vault=My%20Notes&file=Automation%2FApprovals%2FT%C3%A4gliche%20Ablage%20{}",
        id.as_str().unwrap()
    );
    let ([to_hook], [to_ntfy]) = (&hook.received()[..], &ntfy.received()[..]) else {
        panic!("not one each")
    };
    assert_eq!(to_hook.json()["url"], link);
    assert_eq!(
        to_hook.json()["extras"]["client::notification"]["click"]["url"],
        link
    );
    assert_eq!(
        (&to_ntfy.headers["click"], to_ntfy.text().as_str()),
        (&link, "Tägliche Ablage waits for your approval.")
    );
    let sent = format!(
        "{to_hook:?} {} {to_ntfy:?} {}",
        to_hook.text(),
        to_ntfy.text()
    );
    assert!(!sent.contains("confidential") && !sent.contains("Diagnosis"));
}

#[test]
fn a_job_that_keeps_failing_is_told_once_until_it_has_succeeded() {
    let hook = phone();
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("notify: {}", hook.url())).job(
        "Quote",
        "model: none",
        "![[Diagnosis]]",
    );
    sandbox.run(&["run", "Quote"]).exits(1);
    sandbox.run(&["run", "Quote"]).exits(1);
    assert_eq!(events(&hook), ["failure"]);
    assert_has(
        hook.received()[0].json()["url"].as_str().unwrap(),
        "file=Automation%2FRuns%2F",
    );
    assert_lacks(&hook.received()[0].text(), "Diagnosis");

    sandbox.write("Diagnosis.md", "Here.").ok(&["run", "Quote"]);
    sandbox.remove("Diagnosis.md");
    sandbox.run(&["run", "Quote"]).exits(1);
    sandbox
        .job("Typo", "permision: ask", "Go.")
        .run(&["run", "--due"]);
    sandbox.run(&["run", "--due"]);
    assert_eq!(events(&hook), ["failure", "failure", "job-error"]);
}

#[test]
fn a_cap_and_a_refused_key_are_each_told_once_however_many_jobs_meet_them() {
    let refusing = ScriptedModel::playing([Turn::Respond(Response::json(
        401,
        json!({"error": {"message": "bad key"}}),
    ))]);
    for (model, day, event) in [
        (model_calling(&[]), 0.0, "cap"),
        (refusing, 2.0, "provider"),
    ] {
        let hook = phone();
        let sandbox = sandbox_with(
            &model,
            json!({"notify": [hook.url()], "budget": {"day": day}}),
        );
        sandbox.job("One", "", "Go.").job("Two", "", "Go.");
        for args in [["run", "One"], ["run", "Two"], ["run", "--due"]] {
            sandbox.run(&args).exits(1);
        }
        assert_eq!(events(&hook), [event]);
    }
}

#[tokio::test]
async fn an_undelivered_alert_is_retried_after_a_pause_and_then_not_again() {
    let status = Arc::new(AtomicU16::new(503));
    let answer = status.clone();
    let hook =
        Server::start(move |_| Response::new(answer.load(Ordering::SeqCst), "text/plain", ""));
    let sandbox = Sandbox::new();
    let config = Config::parse(&format!("notify: {}/secret-path", hook.url())).unwrap();
    let (notifier, store) = (
        Notifier::new(&config.outside, &sandbox.vault()),
        Store::open(sandbox.state()).unwrap(),
    );
    let alerts = [Alert {
        event: AlertEvent::Stopped,
        note: "Status.md".parse().unwrap(),
    }];
    let now = Timestamp::from_second(1_800_000_000).unwrap();
    let retry = notifier
        .send_new(&store, &alerts, now)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        notifier.failures(&store).unwrap(),
        ["a notification to 127.0.0.1 failed: HTTP 503"]
    );
    assert_eq!(
        notifier
            .send_new(&store, &alerts, now + SignedDuration::from_secs(1))
            .await
            .unwrap(),
        Some(retry)
    );
    assert_eq!(hook.count(), 1);

    status.store(200, Ordering::SeqCst);
    for _ in 0..2 {
        assert_eq!(
            notifier.send_new(&store, &alerts, retry).await.unwrap(),
            None
        );
    }
    assert_eq!(
        (hook.count(), notifier.failures(&store).unwrap().len()),
        (2, 0)
    );
}

#[test]
fn watch_beats_while_well_and_tells_of_trouble() {
    let (hook, monitor) = (phone(), phone());
    let dead = Server::start(|_| Response::new(500, "text/plain", ""));
    let sandbox = Sandbox::new();
    let recipients = [hook.url(), format!("{}/secret-path", dead.url())];
    sandbox.configure(&json!({"notify": recipients, "heartbeat": monitor.url()}).to_string());
    sandbox.ok(&["run", "--due"]);
    assert_eq!(monitor.count(), 1);

    let watch = sandbox.watch();
    wait_until("a heartbeat", || monitor.count() == 2);
    sandbox.job("Typo", "permision: ask", "Go.");
    wait_until("the failure in the status", || {
        sandbox.status().contains("HTTP 500")
    });
    let staged = sandbox.root().join("next.yaml");
    fs::write(&staged, "no-such-key: 1\n")
        .and_then(|()| fs::rename(&staged, sandbox.config()))
        .unwrap();
    wait_until("the alarm", || hook.count() == 2);
    assert_eq!(events(&hook), ["job-error", "stopped"]);
    assert_lacks(&watch.log(), "secret-path");
}

#[test]
fn a_timer_that_finds_the_vault_gone_says_so_once_and_stops_the_heartbeat() {
    let (hook, monitor) = (phone(), phone());
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({"notify": hook.url(), "heartbeat": monitor.url()}).to_string());
    (0..50).for_each(|number| _ = sandbox.write(&format!("{number}.md"), format!("Note {number}")));
    sandbox.ok(&["run", "--due"]);
    fs::remove_dir_all(sandbox.vault())
        .and_then(|()| fs::create_dir(sandbox.vault()))
        .unwrap();
    sandbox.run(&["run", "--due"]).exits(1);
    sandbox.run(&["run", "--due"]).exits(1);
    assert_eq!(
        (events(&hook), monitor.count()),
        (vec!["stopped".to_owned()], 1)
    );
}
