//! `watch` and `health`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use rustix::process::Signal;

use super::{disk, once_in, vault_with_model};
use crate::support::{Response, Running, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

/// Waits until nothing on disk has changed for a second and no worker has the database open.
pub fn wait_for_rest(sandbox: &Sandbox) {
    wait_until("rest", || {
        let before = disk(sandbox);
        std::thread::sleep(Duration::from_secs(1));
        !sandbox.status().is_empty()
            && before == disk(sandbox)
            && !sandbox.state().join("state.db-wal").exists()
    });
}

#[test]
fn a_note_and_a_new_job_are_taken_up_and_a_broken_job_stops_nothing() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Broken", "permision: ask", "x");
    let mut watch = sandbox.watch();
    wait_until("the status", || sandbox.status().contains("permision"));
    sandbox
        .job("Read", "for-each: Inbox", "Read it.")
        .write("Inbox/a.md", "alpha");
    wait_until("the run", || sandbox.run_notes().len() == 1);
    assert_has(&model.chats()[0].prompt(), "alpha");
    sandbox.ok(&["health"]);
    assert_has(&sandbox.run(&["watch"]).exits(1).stderr, "already uses");
    assert!(watch.stop().success());
    assert_eq!(model.count(), 1);
    assert_has(
        &sandbox.run(&["health"]).exits(1).stdout,
        "no `vaultrun watch`",
    );
}

#[test]
fn a_slot_wakes_it_and_so_does_a_note_that_settles_or_ages() {
    let (sandbox, model) = vault_with_model();
    let (schedule, slot) = once_in(4);
    sandbox
        .configure("settle: 2s")
        .job("Once", &schedule, "At the slot.");
    sandbox
        .job("Stale", "for-each: Old\nwhere: modified:>1d", "It aged.")
        .job("New", "for-each: Inbox", "It settled.");
    sandbox.write("Inbox/a.md", "a").write("Old/b.md", "b");
    let nearly_a_day = Duration::from_hours(24) - Duration::from_secs(6);
    fs::File::open(sandbox.vault().join("Old/b.md"))
        .unwrap()
        .set_modified(SystemTime::now() - nearly_a_day)
        .unwrap();
    let _watch = sandbox.watch();
    wait_until("three runs", || model.count() == 3);
    assert!(Timestamp::now() > slot + Duration::from_millis(1500));
}

#[test]
fn an_idle_slot_its_own_reads_and_obsidians_files_cause_no_write_and_no_request() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .write("Inbox/a.md", "a")
        .job("Read", "for-each: Inbox\ntrigger: changed", "Read it.");
    let soon = (1..=90)
        .map(|seconds| once_in(seconds).1.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    sandbox.job(
        "Digest",
        &format!("gather: Log\nschedule: [{soon}]"),
        "Sum up.",
    );
    let mut watch = sandbox.watch();
    wait_until("the run", || sandbox.run_notes().len() == 1);
    wait_for_rest(&sandbox);
    sandbox.write(".obsidian/workspace.json", "{}");
    let before = disk(&sandbox);
    sandbox.read("Inbox/a.md");
    sandbox.ok(&["health"]);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(disk(&sandbox), before);
    assert!(watch.is_alive() && model.count() == 1);
}

#[test]
fn an_edit_costs_no_walk_but_a_pass_starts_with_one() {
    let (sandbox, model) = vault_with_model();
    sandbox.write("Edited.md", "a").write("Silent.md", "b");
    sandbox.write("Inbox/a.md", "first");
    sandbox.job("Read", "for-each: Inbox\ntrigger: changed", "Read it.");
    // A write through this name raises no event in the vault, so only a walk can find it.
    let elsewhere = sandbox.root().join("link");
    fs::hard_link(sandbox.vault().join("Silent.md"), &elsewhere).unwrap();
    let _watch = sandbox.watch();
    wait_until("the run", || sandbox.run_notes().len() == 1);
    wait_for_rest(&sandbox);
    // This clears what the run's own new files have left to look at.
    sandbox.write("Edited.md", b"\xff");
    wait_until("the warning", || sandbox.status().contains("Edited"));
    wait_for_rest(&sandbox);

    fs::write(elsewhere, b"\xff").unwrap();
    sandbox.write("Edited.md", "mended");
    wait_until("the edit", || !sandbox.status().contains("Edited"));
    assert!(!sandbox.status().contains("Silent"));
    sandbox.write("Inbox/a.md", "second");
    wait_until("the walk", || sandbox.status().contains("Silent"));
    wait_until("the second run", || model.count() == 2);
}

#[test]
fn in_a_large_vault_one_worker_takes_in_a_burst_of_saves_and_then_leaves() {
    let (sandbox, model) = vault_with_model();
    for number in 0..10_000 {
        sandbox.write(&format!("Files/{}/{number}.bin", number / 500), "");
    }
    sandbox.write("One.md", "a").write("Two.md", "b");
    sandbox.write("Inbox/Old.md", "old");
    sandbox.job("Read", "for-each: Inbox\ntrigger: changed", "Read it.");
    let watch = sandbox.watch();
    wait_until("the run", || sandbox.run_notes().len() == 1);
    wait_for_rest(&sandbox);
    let spoil = |note: &str| {
        sandbox.write(&format!("{note}.md"), b"\xff");
        wait_until("the warning", || {
            sandbox.status().contains(&format!("[[{note}"))
        });
    };
    // The first also clears what the run's own new files have left to look at.
    sandbox.write("Two.md", "c");
    wait_for_rest(&sandbox);
    spoil("One");
    let first = watch.children();
    spoil("Two");
    assert!(!first.is_empty());
    assert_eq!(watch.children(), first);
    wait_until("the worker to leave", || watch.children().is_empty());

    // One that stays misses neither an edit that makes work nor a new note.
    sandbox.write("One.md", "mended");
    wait_until("the edit", || !sandbox.status().contains("[[One"));
    sandbox.write("Inbox/Old.md", "changed");
    sandbox.write("Inbox/New.md", "new");
    wait_until("both runs", || model.count() == 3);
}

#[test]
fn ticks_and_new_notes_are_served_while_a_run_is_in_flight() {
    let (sandbox, model) = (
        Sandbox::new(),
        ScriptedModel::playing([Turn::Respond(Response::Stall)]),
    );
    sandbox
        .use_model(&model)
        .job("Slow", "run-now: true", "Think.");
    sandbox.job(
        "Mark",
        "model: none\nfor-each: Inbox",
        "{{ edit(path=note.path, new='marked') }}",
    );
    let _watch = sandbox.watch();
    wait_until("the request", || model.count() == 1);
    sandbox.write("Inbox/a.md", "a\n");
    sandbox.tick(&sandbox.approval_note(), "Approve");
    wait_until("the change", || {
        sandbox.read("Inbox/a.md").contains("marked")
    });
    assert_eq!(model.count(), 1);
}

fn a_note_and_a_model_that_takes(time: Duration) -> (Sandbox, ScriptedModel) {
    let model = ScriptedModel::new(move |_| {
        std::thread::sleep(time);
        Turn::say(r#"{"summary": "Thought."}"#)
    });
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).write("Inbox/a.md", "a");
    (sandbox, model)
}

#[test]
fn saving_the_config_or_the_job_does_not_pay_for_a_request_in_flight_twice() {
    let saves: [fn(&Sandbox); 2] = [
        |sandbox| _ = sandbox.configure("# A comment"),
        |sandbox| _ = sandbox.replace("Automation/Jobs/Slow.md", "Think.", "Think hard."),
    ];
    for (save, keys) in saves.into_iter().zip(["", "fill: [summary]"]) {
        let (sandbox, model) = a_note_and_a_model_that_takes(Duration::from_secs(8));
        sandbox.job("Slow", &format!("for-each: Inbox\n{keys}"), "Think.");
        let _watch = sandbox.watch();
        wait_until("the request", || model.count() == 1);
        save(&sandbox);
        wait_until("the answer", || {
            (sandbox.run_notes().iter()).any(|note| sandbox.read(note).contains("Thought."))
        });
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn an_answer_that_comes_after_the_permission_was_lowered_is_judged_anew() {
    let lowerings: [fn(&Sandbox); 2] = [
        |sandbox| _ = sandbox.configure("max-permission: ask"),
        |sandbox| _ = sandbox.replace("Automation/Jobs/Slow.md", ": vault", ": ask"),
    ];
    for lower in lowerings {
        let (sandbox, model) = a_note_and_a_model_that_takes(Duration::from_secs(6));
        sandbox.job(
            "Slow",
            "for-each: Inbox\nfill: [summary]\npermission: vault",
            "",
        );
        let _watch = sandbox.watch();
        wait_until("the request", || model.count() == 1);
        lower(&sandbox);
        let approval = sandbox.approval_note();
        assert_eq!(sandbox.read("Inbox/a.md"), "a");
        sandbox.tick(&approval, "Approve");
        wait_until("the change", || {
            sandbox.read("Inbox/a.md").contains("Thought.")
        });
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn a_config_that_breaks_stops_all_work_until_it_is_mended() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Read", "for-each: [Inbox, Journal]", "Read it.");
    let _watch = sandbox.watch();
    wait_for_rest(&sandbox);
    let good = fs::read_to_string(sandbox.config()).unwrap();
    fs::write(sandbox.config(), format!("{good}privat: [Journal]\n")).unwrap();
    wait_until("the status", || {
        sandbox.status().contains("Did you mean `private`?")
    });
    wait_until("health to fail", || {
        sandbox.run(&["health"]).stdout.contains("privat")
    });
    sandbox
        .write("Journal/secret.md", "secret")
        .write("Inbox/a.md", "open");
    fs::write(sandbox.config(), format!("{good}private: [Journal]\n")).unwrap();
    wait_until("the run", || sandbox.run_notes().len() == 1);
    assert_eq!(model.count(), 1);
    assert_has(&model.chats()[0].prompt(), "open");
}

#[test]
fn health_fails_while_the_vault_is_gone_or_the_process_is_frozen() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Read", "for-each: Inbox", "Read it.");
    let watch = sandbox.watch();
    wait_for_rest(&sandbox);
    let away = sandbox.root().join("away");
    fs::rename(sandbox.vault(), &away).unwrap();
    sandbox.run(&["health"]).exits(1);
    fs::create_dir(sandbox.vault()).unwrap();
    wait_until("the empty mount point to count", || {
        sandbox.run(&["health"]).stdout.contains("mounted")
    });
    fs::rename(&away, sandbox.vault()).expect("nothing was written to the mount point");
    sandbox.write("Inbox/a.md", "a");
    wait_until("work to go on", || {
        model.count() == 1 && sandbox.run(&["health"]).stdout.starts_with("healthy")
    });
    watch.signal(Signal::STOP);
    assert_has(&sandbox.run(&["health"]).exits(1).stdout, "stuck");
}

#[test]
fn a_burst_that_overflows_the_event_queue_loses_no_note() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .job("Read", "for-each: Inbox", "Read it.")
        .write("Inbox/.keep", "");
    let watch = sandbox.watch();
    wait_for_rest(&sandbox);
    watch.signal(Signal::STOP);
    // Hidden files fill the queue, so that only the overflow itself can announce the note.
    let files =
        [".left", ".right"].map(|name| fs::File::create(sandbox.vault().join(name)).unwrap());
    for mut file in files.iter().cycle().take(20_000) {
        file.write_all(b"x").unwrap();
    }
    sandbox.write("Inbox/a.md", "a");
    watch.signal(Signal::CONT);
    wait_until("the run", || model.count() == 1);
    crate::support::assert_lacks(&watch.log(), "raised no event");
}

struct Mount(PathBuf);

impl Drop for Mount {
    fn drop(&mut self) {
        Command::new("umount")
            .arg("--lazy")
            .arg(&self.0)
            .status()
            .unwrap();
    }
}

#[test]
#[ignore = "needs bindfs and the right to mount"]
fn a_mount_that_raises_no_events_is_polled() {
    let (sandbox, model) = vault_with_model();
    let share = sandbox.root().join("share");
    fs::create_dir(&share).unwrap();
    assert!(
        Command::new("bindfs")
            .arg(sandbox.vault())
            .arg(&share)
            .status()
            .unwrap()
            .success()
    );
    let mount = Mount(share);
    sandbox.job("Read", "for-each: Inbox\ntrigger: changed", "Read it.");
    let watch = Running::start(sandbox.command(&["watch"]).env("VAULTRUN_VAULT", &mount.0));
    for (count, text) in [(1, "one"), (2, "two")] {
        wait_for_rest(&sandbox);
        sandbox.write("Inbox/a.md", text);
        wait_until("the run", || model.count() == count);
    }
    assert_has(&watch.log(), "not on a local disk");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_vault_with_more_folders_than_inotify_allows_is_polled() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Read", "for-each: Inbox", "Read it.");
    let plain = sandbox.command(&[]);
    // The limit that is lowered belongs to the new namespace alone.
    let script = "echo 1 > /proc/sys/user/max_inotify_watches && exec \"$0\" watch";
    let mut limited = Command::new("unshare");
    limited
        .args(["--user", "--map-root-user", "sh", "-c", script])
        .arg(plain.get_program());
    limited.env_clear().envs(
        plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let watch = Running::start(&mut limited);
    wait_for_rest(&sandbox);
    sandbox.write("Inbox/a.md", "a");
    wait_until("the run", || model.count() == 1);
    assert_has(&watch.log(), "file events fail");
}
