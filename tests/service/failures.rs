//! Runs that fail, providers that are down, and processes that die.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use super::{NOTHING, due, in_state};
use crate::support::{
    Response, Running, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until,
};

#[test]
fn a_note_gets_three_attempts_for_each_content() {
    let sandbox = Sandbox::new();
    sandbox
        .job(
            "J",
            "model: none\nfor-each: Inbox",
            "{{ read(path=note.text).path }}",
        )
        .write("Inbox/a.md", "Missing.md");
    for _ in 0..3 {
        sandbox.run(&["run", "--due"]).exits(1);
        assert_eq!(due(&sandbox), NOTHING, "it backs off");
        in_state(
            &sandbox,
            "UPDATE note_history SET at = at - 3600000 WHERE attempts < 3",
        );
    }
    assert_has(&sandbox.status(), "given up on this note after 3 attempts");
    sandbox.write("Inbox/a.md", "Inbox/a.md");
    assert_eq!(due(&sandbox), ["J: Inbox/a.md"]);
    assert_has(&sandbox.status(), "Everything is fine");
}

/// The model answers like `otherwise` until the flag is set.
fn model_that_recovers(otherwise: Response) -> (ScriptedModel, Arc<AtomicBool>) {
    let recovered = Arc::new(AtomicBool::new(false));
    let flag = recovered.clone();
    let model = ScriptedModel::new(move |chat| {
        if flag.load(SeqCst) || chat.prompt().contains("easy") {
            Turn::say("Done.")
        } else {
            Turn::Respond(otherwise.clone())
        }
    });
    (model, recovered)
}

#[test]
fn a_bad_key_pauses_the_provider_instead_of_firing_into_it() {
    let (model, recovered) = model_that_recovers(Response::json(
        401,
        json!({"error": {"message": "bad key"}}),
    ));
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .configure("concurrency: 1")
        .job("J", "for-each: Inbox", "Read it.");
    for number in 0..5 {
        sandbox.write(&format!("Inbox/{number}.md"), format!("note {number}"));
        sandbox.run(&["run", "--due"]).exits(1);
    }
    assert_eq!(model.count(), 1);
    assert_has(&sandbox.status(), "is paused");
    recovered.store(true, SeqCst);
    let _watch = sandbox.watch();
    wait_until("all five notes", || {
        model.count() == 6 && !sandbox.status().contains("is paused")
    });
    assert_lacks(&sandbox.status(), "given up");
}

fn with_a_run_in_flight() -> (Sandbox, ScriptedModel, Arc<AtomicBool>, Running) {
    let (model, recovered) = model_that_recovers(Response::Stall);
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .configure("concurrency: 1")
        .job("J", "for-each: Inbox", "Read it.");
    sandbox
        .write("Inbox/a.md", "easy")
        .write("Inbox/b.md", "hard")
        .write("Inbox/c.md", "easy too");
    let watch = sandbox.watch();
    wait_until("the second request", || model.count() == 2);
    (sandbox, model, recovered, watch)
}

#[track_caller]
fn assert_resumes(sandbox: &Sandbox, model: &ScriptedModel, recovered: &AtomicBool) {
    recovered.store(true, SeqCst);
    wait_until("the pass to resume", || !due(sandbox).is_empty());
    assert_eq!(model.count(), 4, "only the request in flight is repeated");
    assert_eq!(sandbox.run_notes().len(), 1);
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        "run_status: unchanged",
    );
}

#[test]
fn a_pass_resumes_after_a_crash_where_it_stopped() {
    let (sandbox, model, recovered, mut watch) = with_a_run_in_flight();
    assert_eq!(due(&sandbox), NOTHING, "a job never overlaps itself");
    watch.kill();
    assert_resumes(&sandbox, &model, &recovered);
}

#[test]
fn sigterm_parks_the_runs() {
    let (sandbox, model, recovered, mut watch) = with_a_run_in_flight();
    assert!(watch.stop().success());
    assert_resumes(&sandbox, &model, &recovered);
}

#[test]
fn a_worker_whose_parent_dies_stops() {
    let (sandbox, model, recovered, watch) = with_a_run_in_flight();
    watch.signal(rustix::process::Signal::KILL);
    assert_resumes(&sandbox, &model, &recovered);
}

#[test]
fn a_pass_stops_when_its_job_is_removed() {
    let (sandbox, model, _, _watch) = with_a_run_in_flight();
    sandbox.remove("Automation/Jobs/J.md");
    wait_until("the pass to end", || {
        sandbox
            .run_notes()
            .iter()
            .any(|note| sandbox.read(note).contains("was removed"))
    });
    assert!(
        !model
            .chats()
            .iter()
            .any(|chat| chat.prompt().contains("easy too"))
    );
}
