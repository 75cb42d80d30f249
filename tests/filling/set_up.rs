use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

const JOB: &str = "Automation/Jobs/Digest.md";
const WISH: &str = "Every Friday, sum up what is new in Garden.";

/// The model gives these keys, and leaves the others open.
fn setting_up(keys: &str, proposal: Value) -> (Sandbox, ScriptedModel) {
    let sandbox = by_folder_and_tag();
    let model = ScriptedModel::new(move |chat| {
        let schema = &chat.0["response_format"]["json_schema"]["schema"]["properties"];
        let mut reply = proposal.clone();
        for (key, kind) in schema.as_object().into_iter().flatten() {
            if kind["type"] == "array" && reply[key].is_null() {
                reply[key] = json!([]);
            }
        }
        Turn::say(&reply.to_string())
    });
    sandbox
        .use_model(&model)
        .job("Digest", &format!("set-up: true\n{keys}"), WISH);
    (sandbox, model)
}

fn digest() -> Value {
    json!({"schedule": "fridays at 16:00", "gather": ["Garden"], "permission": "read-only", "output": "daily#Garden"})
}

#[test]
fn plain_words_become_properties_after_approval_only_and_can_be_undone() {
    let (sandbox, model) = setting_up(
        "permission: full\nallow: edit(**)\nenabled: false",
        digest(),
    );
    pass(&sandbox);
    let unticked = sandbox.read(JOB);
    assert_has(&unticked, "set-up: false");
    assert_lacks(&unticked, "schedule");
    for part in [
        "+schedule: fridays at 16:00",
        "one run over the new and changed notes in Garden",
        "Next: Fri",
    ] {
        assert_has(&approval(&sandbox), part);
    }
    assert_has(&model.chats()[0].prompt(), WISH);

    answer(&sandbox, &["Approve"]);
    assert_has(&sandbox.read(JOB), "permission: full\n");
    assert_has(
        sandbox.json(&["check"])[0]["when"].as_str().unwrap(),
        "16:00",
    );
    sandbox.ok(&[
        "undo",
        sandbox.json(&["runs"])[0]["run_id"].as_str().unwrap(),
    ]);
    pass(&sandbox);
    assert_eq!((sandbox.read(JOB), model.count()), (unticked, 1));
}

#[test]
fn it_cannot_pass_the_ceiling_or_set_any_other_key() {
    let extra =
        json!({"gather": ["Garden"], "allow": ["delete(**)"], "budget": 99, "model": "x/y"});
    let (sandbox, model) = setting_up("", extra);
    sandbox.configure("max-permission: ask");
    pass(&sandbox);
    let schema = model.chats()[0].0["response_format"].to_string();
    assert!(
        schema.contains("read-only")
            && !schema.contains("\"vault\"")
            && !schema.contains("\"full\"")
    );
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_has(
        &sandbox.read(JOB),
        "---\nset-up: false\n\ngather:\n  - Garden\n---",
    );

    let (sandbox, _model) = setting_up("", json!({"permission": "full"}));
    sandbox.run(&["run", "--due"]);
    assert!(sandbox.approval_notes().is_empty());
    assert_lacks(&sandbox.read(JOB), "permission");
}

#[test]
fn what_check_would_refuse_is_left_out_and_named() {
    let proposal = json!({"schedule": "now and then", "gather": ["Gardens"], "output": "{{ delete(path='a') }}"});
    let (sandbox, _model) = setting_up("", proposal);
    pass(&sandbox);
    for part in [
        "Left out `schedule`",
        "Left out `output`",
        "there is no folder `Gardens`",
    ] {
        assert_has(&approval(&sandbox), part);
    }
    answer(&sandbox, &["Approve"]);
    sandbox.ok(&["check"]);
    assert_lacks(&sandbox.read(JOB), "delete");
}

#[test]
fn it_can_be_revised_rejected_and_asked_for_again_and_starts_no_follower() {
    let (sandbox, model) = setting_up("", digest());
    sandbox.job(
        "Follower",
        "after: Digest\nmodel: none\noutput: Followed",
        "Yes",
    );
    pass(&sandbox);
    revise(&sandbox, "Mondays", &[]);
    assert_has(&model.chats()[1].prompt(), "Mondays");
    answer(&sandbox, &["Reject"]);
    assert_eq!(model.count(), 2);

    sandbox.replace(JOB, "set-up: false", "set-up: true");
    pass(&sandbox);
    answer(&sandbox, &["Approve"]);
    pass(&sandbox);
    assert_has(&sandbox.read(JOB), "schedule");
    assert!(model.count() == 3 && !sandbox.exists("Followed.md"));
}

#[test]
fn an_ordinary_run_still_cannot_touch_its_job_note() {
    let sandbox = Sandbox::new();
    let set = json!({"path": JOB, "set": {"permission": "full"}});
    let model = ScriptedModel::playing([Turn::call("properties", set), Turn::say("Done.")]);
    sandbox
        .use_model(&model)
        .job("Digest", "set-up: true", WISH);
    sandbox.run(&["run", "Digest"]);
    assert!(model.count() > 0 && sandbox.approval_notes().is_empty());
    assert_lacks(&sandbox.read(JOB), "full");
}

#[test]
fn with_no_model_it_says_so() {
    let sandbox = Sandbox::new();
    sandbox.job("Digest", "set-up: true\nmodel: none", WISH);
    assert_has(
        &sandbox.run(&["check"]).exits(1).stdout,
        "`set-up` needs a model",
    );
}
