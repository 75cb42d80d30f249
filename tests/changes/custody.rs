//! A runner whose state is not the vault's spends and applies nothing, and neither does one whose
//! vault is gone.

use std::fs;

use serde_json::json;

use crate::support::{
    Finished, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, files_below, wait_until,
};

const STATUS: &str = "Automation/Status.md";

/// One note is filed, and the approval for a second is pending.
struct Busy {
    sandbox: Sandbox,
    model: ScriptedModel,
    run: String,
    approval: String,
}

fn busy() -> Busy {
    let model = ScriptedModel::playing([
        Turn::call("edit", json!({"path": "Log.md", "new": "filed"})),
        Turn::say("Done."),
    ]);
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .write("Log.md", "log\n")
        .write("Inbox/A.md", "a")
        .job("File", "for-each: Inbox", "File it.");
    let propose = || {
        let run = sandbox.json(&["run", "File"])["run_id"]
            .as_str()
            .unwrap()
            .to_owned();
        (
            run,
            sandbox.json(&["approvals"])[0]["id"]
                .as_str()
                .unwrap()
                .to_owned(),
        )
    };
    let (run, first) = propose();
    sandbox.ok(&["approve", &first]);
    sandbox.write("Inbox/B.md", "b");
    let (_, approval) = propose();
    Busy {
        sandbox,
        model,
        run,
        approval,
    }
}

impl Busy {
    #[track_caller]
    fn assert_stopped(&self, run: impl Fn(&[&str]) -> Finished, why: &str) {
        let owner_files = || {
            (
                self.sandbox.owner_files(),
                self.sandbox.approval_notes(),
                self.model.count(),
            )
        };
        let before = owner_files();
        for command in [
            &["run", "--due"][..],
            &["run", "File", "--again"],
            &["approve", &self.approval],
            &["reject", &self.approval],
            &["undo", &self.run],
            &["ask", "What is in the log?"],
            &[
                "tool",
                "create",
                r#"{"path": "New.md", "content": "new"}"#,
                "--permission",
                "vault",
            ],
            &["mcp", "--permission", "vault"],
        ] {
            let finished = run(command);
            assert_has(&finished.exits(1).stderr, why);
            assert!(owner_files() == before, "{command:?}");
        }
    }

    fn assert_waits_for_take_over(&self) {
        self.assert_stopped(|command| self.sandbox.run(command), "--take-over");
    }
}

#[test]
fn a_lost_state_waits_for_the_tick() {
    let busy = busy();
    let sandbox = &busy.sandbox;
    fs::remove_dir_all(sandbox.state()).unwrap();
    sandbox.tick(&sandbox.approval_note(), "Approve");
    busy.assert_waits_for_take_over();
    assert_eq!(sandbox.json(&["search", "filed"])[0]["path"], "Log.md");

    let (requests, log) = (busy.model.count(), sandbox.read("Log.md"));
    let mut service = sandbox.watch();
    wait_until("the service to refuse", || {
        service.log().contains("--take-over")
    });
    assert_eq!(busy.model.count(), requests);
    sandbox.replace(STATUS, "run_take_over: false", "run_take_over: true");
    wait_until("work to go on", || busy.model.count() > requests);
    assert!(service.stop().success());
    assert_eq!(
        sandbox.read("Log.md"),
        log,
        "the tick on the old state's approval note counted"
    );
}

#[test]
fn a_restored_state_does_not_apply_an_approval_again() {
    let busy = busy();
    let sandbox = &busy.sandbox;
    let backup = files_below(&sandbox.state());
    sandbox.ok(&["approve", &busy.approval]);
    fs::remove_dir_all(sandbox.state()).unwrap();
    for (path, content) in backup {
        let file = sandbox.state().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
    busy.assert_waits_for_take_over();
    sandbox.ok(&["run", "--due", "--take-over"]);
    assert_eq!(sandbox.read("Log.md").matches("filed").count(), 2);
}

#[test]
fn of_two_runners_only_the_one_that_took_over_last_works() {
    let busy = busy();
    let second = |command: &[&str]| {
        Finished::of(
            busy.sandbox
                .command(command)
                .env("VAULTRUN_STATE", busy.sandbox.root().join("second")),
        )
    };
    busy.assert_stopped(second, "--take-over");
    busy.sandbox.ok(&["run", "--due"]);
    second(&["run", "--due", "--take-over"]).exits(0);
    busy.assert_waits_for_take_over();
    second(&["run", "--due"]).exits(0);
}

#[test]
fn an_unmounted_vault_is_left_empty_and_nothing_is_inferred() {
    let busy = busy();
    let sandbox = &busy.sandbox;
    let away = sandbox.root().join("away");
    fs::rename(sandbox.vault(), &away).unwrap();
    fs::create_dir(sandbox.vault()).unwrap();
    busy.assert_stopped(|command| sandbox.run(command), "mounted");
    fs::remove_dir(sandbox.vault()).expect("the mount point is still empty");
    fs::rename(&away, sandbox.vault()).unwrap();

    let requests = busy.model.count();
    sandbox
        .tick(&sandbox.approval_note(), "Approve")
        .ok(&["run", "--due"]);
    assert_eq!(sandbox.read("Log.md").matches("filed").count(), 2);
    assert_eq!(busy.model.count(), requests);
}

#[test]
fn conflict_copies_are_neither_jobs_nor_triggers_nor_decisions() {
    let busy = busy();
    let sandbox = &busy.sandbox;
    let approval = sandbox.approval_note();
    let copy_of = |path: &str| path.replace(".md", ".sync-conflict-20260102-153000-ABCDEFG.md");
    sandbox
        .write(&copy_of(&approval), sandbox.read(&approval))
        .tick(&copy_of(&approval), "Approve");
    sandbox.write(
        &copy_of("Automation/Jobs/File.md"),
        sandbox.read("Automation/Jobs/File.md"),
    );
    sandbox.write(
        "Inbox/A (Conflicted copy Phone 202601021530).md",
        "a, edited",
    );
    let before = (busy.model.count(), sandbox.owner_files());
    sandbox.ok(&["run", "--due"]);
    assert!((busy.model.count(), sandbox.owner_files()) == before);
    assert!(sandbox.exists(&approval));
}

#[test]
fn an_approved_change_waits_for_a_half_synced_target() {
    let busy = busy();
    let sandbox = &busy.sandbox;
    let whole = sandbox.read("Log.md");
    sandbox
        .configure("settle: 1h")
        .write("Log.md", "")
        .tick(&sandbox.approval_note(), "Approve");
    wait_until("the tick to be read", || {
        sandbox.ok(&["run", "--due"]).code.is_some() && sandbox.json(&["approvals"]) == json!([])
    });
    assert_eq!(sandbox.read("Log.md"), "");
    sandbox
        .configure("settle: 0s")
        .write("Log.md", &whole)
        .ok(&["run", "--due"]);
    assert!(sandbox.read("Log.md").starts_with(&whole));
    assert_eq!(sandbox.read("Log.md").matches("filed").count(), 2);
}

/// Thirty notes, all known to the runner, of which none is left.
fn with_most_notes_gone() -> Busy {
    let busy = busy();
    for number in 0..30 {
        busy.sandbox
            .write(&format!("Old/{number}.md"), format!("Note {number}"));
    }
    busy.sandbox.ok(&["run", "--due"]);
    fs::rename(
        busy.sandbox.vault().join("Old"),
        busy.sandbox.root().join("Old"),
    )
    .unwrap();
    busy
}

#[test]
fn an_owner_who_removed_most_notes_says_so_with_a_tick() {
    let busy = with_most_notes_gone();
    let sandbox = &busy.sandbox;
    sandbox.tick(&sandbox.approval_note(), "Approve");
    let mut service = sandbox.watch();
    wait_until("the question", || {
        sandbox.status().contains("30 notes vanished")
    });
    assert_lacks(&sandbox.status(), "No job is switched on");
    let times_filed = || sandbox.read("Log.md").matches("filed").count();
    assert_eq!(times_filed(), 1);
    sandbox.replace(
        STATUS,
        "run_notes_removed: false",
        "run_notes_removed: true",
    );
    wait_until("work to go on", || {
        sandbox.status().contains("Everything is fine") && times_filed() == 2
    });
    assert!(service.stop().success());
    assert_lacks(&sandbox.status(), "run_notes_removed");
}

#[test]
fn the_question_goes_when_the_notes_come_back() {
    let busy = with_most_notes_gone();
    let sandbox = &busy.sandbox;
    busy.assert_stopped(|command| sandbox.run(command), "run_notes_removed");
    assert_has(&sandbox.status(), "run_notes_removed: false");
    fs::rename(sandbox.root().join("Old"), sandbox.vault().join("Old")).unwrap();
    sandbox.ok(&["run", "--due"]);
    assert_lacks(&sandbox.status(), "run_notes_removed");
}

#[test]
fn a_vault_without_our_status_note_is_asked_nothing() {
    let busy = with_most_notes_gone();
    let foreign = "---\nrun_notes_removed: true\nrun_store: another-3\n---\n";
    busy.sandbox
        .write(STATUS, foreign)
        .run(&["run", "--due"])
        .exits(1);
    assert_eq!(busy.sandbox.status(), foreign);
    fs::remove_file(busy.sandbox.vault().join(STATUS)).unwrap();
    busy.sandbox.run(&["run", "--due"]).exits(1);
    assert!(!busy.sandbox.exists(STATUS));
}
