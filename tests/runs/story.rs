//! The main job, whole: a note arrives, the owner approves, and then takes it all back.

use serde_json::json;

use super::pass;
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until};

const NEW: &str = "Inbox/Temples to visit.md";
const FILED: &str = "References/Temples to visit.md";
const TEXT: &str =
    "---\r\n# from my phone\r\ncreated:   2027-01-02\r\n---\r\nShrines near [[Kyoto]].";

fn researching_model() -> ScriptedModel {
    ScriptedModel::playing([
        Turn::call("search", json!({"query": "Kyoto"})),
        Turn::call("read", json!({"path": "References/Kyoto.md"})),
        Turn::call(
            "properties",
            json!({"path": NEW, "set": {"loc": "[[Kyoto]]"}}),
        )
        .and("move", json!({"from": NEW, "to": FILED})),
        Turn::say("It is about a place, like [E2]."),
    ])
}

/// `advance` gives the runner its chance to act; the steps then wait for what it should have done.
fn tell_the_story(sandbox: &Sandbox, model: &ScriptedModel, advance: impl Fn()) {
    sandbox
        .write("Plans.md", "See [[Inbox/Temples to visit|the list]].\n")
        .write(NEW, TEXT);
    let before = sandbox.owner_files();

    advance();
    let approval = sandbox.approval_note();
    let proposal = sandbox.read(&approval);
    assert_has(&proposal, "+loc: \"[[Kyoto]]\"");
    assert_has(&proposal, FILED);
    assert_has(&proposal, "edit(Inbox/**)");
    assert_eq!(
        sandbox.owner_files(),
        before,
        "nothing changes before the tick"
    );
    let chats = model.chats();
    assert_eq!(chats.len(), 4);
    assert_has(&chats[0].prompt(), "Shrines near [[Kyoto]].");
    assert_has(&chats[1].tool_results()[0], "References/Kyoto.md");

    sandbox.tick(&approval, "Approve");
    advance();
    let run_note = || {
        sandbox
            .run_notes()
            .first()
            .and_then(|note| sandbox.try_read(note))
            .unwrap_or_default()
    };
    wait_until("the outcome", || {
        run_note().contains("run_status: succeeded")
    });
    assert_eq!(
        sandbox.read(FILED),
        TEXT.replace("---\r\nShrines", "loc: \"[[Kyoto]]\"\r\n---\r\nShrines")
    );
    assert_eq!(
        sandbox.read("Plans.md"),
        "See [[Temples to visit|the list]].\n"
    );
    assert!(!sandbox.exists(NEW) && sandbox.approval_notes().is_empty());
    assert_has(&run_note(), "run_cost: 0.0056");
    assert_has(&run_note(), "It is about a place, like [[");
    assert_lacks(&run_note(), "[E2]");
    let report = sandbox.read(&sandbox.list("Automation/Reports")[0]);
    assert_has(&report, "Triage");
    assert_has(&report, "0.0056");

    sandbox.replace(&sandbox.run_notes()[0], "run_undo: false", "run_undo: true");
    advance();
    wait_until("the undo", || run_note().contains("Undone"));
    assert_eq!(sandbox.owner_files(), before, "undo restores every byte");
    advance();
    assert_eq!(
        model.count(),
        4,
        "neither the approval nor the undo asks the model anything"
    );
    assert_eq!(sandbox.run_notes().len(), 1);
}

fn kepano(model: &ScriptedModel) -> Sandbox {
    let sandbox = Sandbox::copy_of("kepano");
    sandbox.use_model(model).job(
        "Triage",
        "for-each: Inbox\npermission: ask",
        "File this note.",
    );
    sandbox
}

#[test]
#[ignore = "needs outside data"]
fn under_watch_on_a_real_vault() {
    let model = researching_model();
    let sandbox = kepano(&model);
    let mut watch = sandbox.watch();
    wait_until("the first pass", || sandbox.status().contains("Triage"));
    tell_the_story(&sandbox, &model, || {});
    assert!(watch.stop().success(), "{}", watch.log());
}

#[test]
#[ignore = "needs outside data"]
fn through_run_due_on_a_real_vault() {
    let model = researching_model();
    let sandbox = kepano(&model);
    tell_the_story(&sandbox, &model, || pass(&sandbox));
}

#[test]
fn on_a_schedule_under_watch() {
    let model = researching_model();
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .write("References/Kyoto.md", "# Kyoto\nA city of temples.\n");
    sandbox.write("Notes/Trip.md", "We went to Kyoto.\n");
    let mut watch = sandbox.watch();
    let is_scheduled = std::cell::Cell::new(false);
    tell_the_story(&sandbox, &model, || {
        if !is_scheduled.replace(true) {
            sandbox.job(
                "Triage",
                "for-each: Inbox\nschedule: \"* * * * *\"",
                "File this note.",
            );
        }
    });
    assert!(watch.stop().success(), "{}", watch.log());
}
