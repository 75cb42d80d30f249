//! `Status.md` says that everything is fine only when it is.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{FINE, due, minutes, statuses};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn fine(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    due(sandbox.configure(config).write("Inbox/A.md", "a"));
    let is_there = |folder| sandbox.try_read(&format!("{folder}/Status.md"));
    assert_has(
        &is_there("Automation").or(is_there("Meta/Robot")).unwrap(),
        FINE,
    );
    sandbox
}

#[test]
fn a_bad_config_is_announced_wherever_the_runners_folder_is() {
    for folder in ["Automation", "Meta/Robot"] {
        for command in [&["run", "--due"][..], &["watch"]] {
            let sandbox = fine(&format!("folder: {folder}"));
            let (good, note) = (
                fs::read(sandbox.config()).unwrap(),
                format!("{folder}/Status.md"),
            );
            fs::write(sandbox.config(), "budgit: [").unwrap();
            sandbox.run(command).exits(2);
            assert_has(&sandbox.read(&note), "Stopped: nothing runs");
            assert_has(&sandbox.read(&note), "config.yaml");
            fs::write(sandbox.config(), good).unwrap();
            due(&sandbox);
            assert_has(&sandbox.read(&note), FINE);
        }
    }
}

#[test]
fn a_state_that_cannot_be_opened_is_announced() {
    let sandbox = fine("keep: 30d");
    fs::remove_dir_all(sandbox.state().join("copy")).unwrap();
    fs::write(sandbox.state().join("state.db"), "x".repeat(9000)).unwrap();
    sandbox.run(&["run", "--due"]).exits(1);
    assert_has(&sandbox.status(), "is damaged");
    assert_lacks(&sandbox.status(), FINE);
}

#[test]
fn the_headline_names_an_enabled_job_that_cannot_work() {
    let sandbox = fine("keep: 30d");
    due(sandbox.job("Triage", "model: none\nfor-each: Inbox", "{{ title }}"));
    assert_has(&sandbox.status(), FINE);
    fs::rename(
        sandbox.vault().join("Inbox"),
        sandbox.vault().join("00 Inbox"),
    )
    .unwrap();
    due(&sandbox);
    assert_has(
        &sandbox.status(),
        "> [!failure] 1 problem to fix: Triage cannot work\n",
    );
    assert_has(&sandbox.status(), "`Inbox` has been renamed `00 Inbox`");

    due(sandbox.job(
        "Triage",
        "model: none\nfor-each: Inbox\nenabled: false",
        "{{ title }}",
    ));
    assert_has(&sandbox.status(), FINE);
    due(sandbox.job("Follow", "model: none\nafter: Triage", "{{ input }}"));
    assert_has(&sandbox.status(), "Follow cannot work");
}

#[test]
fn a_missing_key_is_said_before_any_work_is_due() {
    let provider = json!({"providers": {"local": {"api": "openai-chat", "base-url": "http://127.0.0.1:9/v1", "key-env": "LOCAL_KEY"}}});
    let sandbox = fine(&provider.to_string());
    due(sandbox.job(
        "Weekly",
        "model: local/any\nschedule: every 2 weeks",
        "Review.",
    ));
    assert_has(&sandbox.status(), "Weekly cannot work");
    assert_has(&sandbox.status(), "LOCAL_KEY");
}

#[test]
fn a_note_that_a_job_should_take_and_cannot_read_is_a_problem() {
    let sandbox = fine("keep: 30d");
    sandbox.job("Triage", "model: none\nfor-each: Inbox", "{{ title }}");
    due(sandbox.write("Old.md", b"caf\xe9"));
    assert_has(&sandbox.status(), FINE);
    due(sandbox.write("Inbox/B.md", b"caf\xe9 au lait"));
    assert_has(&sandbox.status(), "1 problem to fix");
}

#[test]
fn a_one_off_takes_the_notes_that_are_first_seen_after_it() {
    let once = |keys: &str| {
        let sandbox = Sandbox::new();
        let slot = Timestamp::now() + SignedDuration::from_secs(2);
        due(sandbox
            .job(
                "Once",
                &format!("model: none\n{keys}\nschedule: {slot}"),
                "Ran.",
            )
            .write("Inbox/.keep", ""));
        crate::support::wait_until("the slot", || {
            Timestamp::now() > slot + SignedDuration::from_secs(1)
        });
        sandbox
    };
    for keys in ["for-each: Inbox", "gather: Inbox"] {
        let sandbox = once(keys);
        sandbox.write("Inbox/A.md", "a").due_in(minutes(10));
        sandbox.write("Inbox/B.md", "b").due_in(minutes(20));
        assert_eq!(statuses(&sandbox), ["succeeded"]);
    }
    let sandbox = once("for-each: Inbox");
    due(&sandbox);
    assert_has(&sandbox.status(), "its time came, and no note was due");
}

#[test]
fn a_note_whose_only_write_failed_stays_named_until_it_is_dealt_with() {
    let model = ScriptedModel::new(|chat| match chat.turn() {
        0 if chat.prompt().contains("stubborn") => Turn::call(
            "move",
            json!({"from": "Inbox/A.md", "to": "Automation/A.md"}),
        ),
        _ => Turn::say("Moved it."),
    });
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .job("Triage", "for-each: Inbox\npermission: vault", "File it.");
    due(sandbox.write("Inbox/A.md", "stubborn"));
    let note = sandbox.read(&sandbox.run_notes()[0]);
    assert_has(
        &note,
        "**Triage could not make its changes.** Nothing changed. A change failed",
    );
    due(sandbox.write("Inbox/B.md", "easy"));
    assert_eq!(statuses(&sandbox), ["unchanged", "unchanged"]);
    assert_has(
        &sandbox.status(),
        "[[Inbox/A|A]]: Triage did not finish this note",
    );
    assert_eq!(model.count(), 3);

    sandbox.remove("Inbox/A.md");
    due(&sandbox);
    assert_has(&sandbox.status(), FINE);
}

#[test]
fn a_name_that_no_path_can_hold_is_named_and_is_a_problem_where_a_job_would_take_it() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    for (name, shown, is_work) in [
        (&b"Inbox/caf\xe9.md"[..], "caf\u{fffd}.md", true),
        (b"Inbox/caf\xe9/A.md", "caf\u{fffd}", true),
        (b"Inbox/a\\b.md", "a\u{fffd}b.md", true),
        (b"Other/caf\xe9.md", "caf\u{fffd}.md", false),
    ] {
        let sandbox = fine("keep: 30d");
        sandbox.job("Look", "model: none\nfor-each: Inbox", "Seen.");
        let file = sandbox.vault().join(OsStr::from_bytes(name));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "text").unwrap();
        due(sandbox.write("Inbox/Icon\r", ""));
        let status = sandbox.status();
        assert_has(&status, shown);
        assert_lacks(&status, "Icon");
        assert_eq!(status.contains("## Problems"), is_work, "{status}");
    }
}
