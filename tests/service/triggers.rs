//! Which notes set a job off, through `run --due`.

use std::fs;
use std::time::{Duration, SystemTime};

use super::{NOTHING, daily, due, in_state};
use crate::support::{Sandbox, assert_has};

const NAME: &str = "{{ title }}";

fn with_job(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.job("J", &format!("model: none\n{keys}"), NAME);
    sandbox
}

#[test]
fn new_takes_each_note_once_whatever_is_edited_or_renamed() {
    let sandbox = with_job("for-each: Inbox");
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "there is no folder `Inbox`");
    sandbox
        .write("Inbox/a.md", "first")
        .write("Inbox/scan.pdf", "%PDF")
        .write("Elsewhere.md", "x");
    assert_eq!(due(&sandbox), ["J: a"]);
    sandbox
        .write("Inbox/a.md", "second")
        .replace("Automation/Jobs/J.md", NAME, "new {{ title }}");
    assert_eq!(due(&sandbox), NOTHING);
    for (from, to) in [
        ("Inbox/a.md", "Inbox/b.md"),
        ("Automation/Jobs/J.md", "Automation/Jobs/K.md"),
    ] {
        fs::rename(sandbox.vault().join(from), sandbox.vault().join(to)).unwrap();
    }
    assert_eq!(due(&sandbox), NOTHING);
    fs::rename(
        sandbox.vault().join("Elsewhere.md"),
        sandbox.vault().join("Inbox/c.md"),
    )
    .unwrap();
    assert_eq!(due(&sandbox), ["K: new c"]);
}

#[test]
fn changed_follows_the_owner_but_not_the_runner_or_a_touch() {
    let sandbox = Sandbox::new();
    let body = "{{ properties(path=note.path, set={'by': 'NAME'}) and title }}";
    for name in ["A", "B"] {
        sandbox.job(
            name,
            "model: none\nfor-each: Inbox\ntrigger: changed\npermission: vault",
            &body.replace("NAME", name),
        );
    }
    sandbox.write("Inbox/a.md", "first\n");
    assert_eq!(due(&sandbox), ["A: a", "B: a"]);
    // The second job ran after the first had applied its change.
    assert_has(&sandbox.read("Inbox/a.md"), "by: B");
    sandbox.write("Inbox/a.md", sandbox.read("Inbox/a.md"));
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.replace("Inbox/a.md", "first", "second");
    assert_eq!(due(&sandbox), ["A: a", "B: a"]);
}

#[test]
fn a_note_is_taken_when_it_first_matches_where() {
    let sandbox = with_job("for-each: \"**\"\nwhere: tag:#clip -[status:done]");
    sandbox
        .write("a.md", "plain")
        .write("b.md", "#clip\nstatus:: done");
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.write("a.md", "now a #clip");
    assert_eq!(due(&sandbox), ["J: a"]);
    sandbox.replace("Automation/Jobs/J.md", " -[status:done]", "");
    assert_eq!(due(&sandbox), ["J: b"]);
}

#[test]
fn what_sync_leaves_behind_and_what_is_private_or_excluded_starts_nothing() {
    let sandbox = with_job("for-each: /");
    sandbox.configure("private: [Journal, Diary]");
    sandbox
        .write(".obsidian/templates.json", r#"{"folder": "Templates"}"#)
        .write(
            ".obsidian/app.json",
            r#"{"userIgnoreFilters": ["Archive/"]}"#,
        );
    for path in [
        "Journal/a.md",
        "Templates/b.md",
        "Archive/c.md",
        "d.sync-conflict-20270101-101010-ABCDEFG.md",
        "e (Conflicted copy Phone 202701011010).md",
    ] {
        sandbox.write(path, format!("text of {path}"));
    }
    sandbox
        .write("Arriving.md", "")
        .write("Huge.md", "x".repeat(11 << 20));
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "larger than 10 MB");
    assert_has(&sandbox.status(), "there is no folder `Diary`");
    sandbox.write("Arriving.md", "whole");
    assert_eq!(due(&sandbox), ["J: Arriving"]);
}

#[test]
fn attachments_are_named_by_extension_and_a_comma_may_be_part_of_a_folder() {
    let sandbox = with_job("for-each: Scans/*.PDF");
    sandbox.job("K", "model: none\nfor-each: Books, Films", NAME);
    for path in [
        "Scans/bill.pdf",
        "Scans/note.md",
        "Books, Films/both.md",
        "Books/book.md",
    ] {
        sandbox.write(path, path);
    }
    assert_eq!(due(&sandbox), ["J: bill", "K: both"]);
}

#[test]
fn notes_and_jobs_wait_to_settle_by_their_change_time() {
    let sandbox = with_job("for-each: Inbox");
    sandbox.configure("settle: 1h").write("Inbox/a.md", "a");
    set_age(&sandbox, "Inbox/a.md", 100);
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.configure("settle: 0s");
    assert_eq!(due(&sandbox), ["J: a"]);
}

fn set_age(sandbox: &Sandbox, path: &str, hours: u64) {
    let file = fs::File::open(sandbox.vault().join(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_hours(hours))
        .unwrap();
}

#[test]
fn gather_starts_one_period_back_and_then_takes_only_what_changed() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Log/old.md", "old")
        .write("Log/fresh.md", "fresh");
    set_age(&sandbox, "Log/old.md", 30);
    let keys = format!(
        "model: none\ngather: Log\n{}\noutput: Log/Digest.md",
        daily(600)
    );
    sandbox.job(
        "G",
        &keys,
        "{% for note in notes %}{{ note.path }} {% endfor %}",
    );
    let gathered = || {
        sandbox.json(&["run", "G"])["answer"]
            .as_str()
            .map(|answer| answer.trim().to_owned())
    };
    assert_eq!(gathered().unwrap(), "Log/fresh.md");
    assert_eq!(gathered(), None, "its own digest is nothing new");
    sandbox
        .write("Log/old.md", "edited")
        .write("Log/synced.md", "from last year");
    set_age(&sandbox, "Log/synced.md", 9000);
    assert_eq!(gathered().unwrap(), "Log/old.md Log/synced.md");
}

#[test]
fn dry_run_previews_each_content_once_and_leaves_the_note_due() {
    let sandbox = Sandbox::new();
    let keys = "model: none\nfor-each: Inbox\npermission: vault\ndry-run: true";
    sandbox
        .job(
            "J",
            keys,
            "{{ edit(path=note.path, new='added') and title }}",
        )
        .write("Inbox/a.md", "one\n");
    assert_eq!(due(&sandbox), ["J: a"]);
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.write("Inbox/a.md", "two\n");
    assert_eq!(due(&sandbox), ["J: a"]);
    assert_eq!(sandbox.read("Inbox/a.md"), "two\n");
    sandbox.replace("Automation/Jobs/J.md", "dry-run: true", "dry-run: false");
    assert_eq!(due(&sandbox), ["J: a"]);
    assert_has(&sandbox.read("Inbox/a.md"), "added");
}

#[test]
fn run_now_runs_once_for_each_tick_and_is_unticked() {
    let sandbox = Sandbox::new();
    let ticked = "---\r\nmodel: none # free\r\nrun-now: true\r\n---\r\nhello\r\n";
    for _ in 0..2 {
        sandbox.write("Automation/Jobs/J.md", ticked);
        assert_eq!(due(&sandbox), ["J: hello"]);
        assert_eq!(
            sandbox.read("Automation/Jobs/J.md"),
            ticked.replace("true", "false")
        );
        assert_eq!(due(&sandbox), NOTHING);
    }
}

#[test]
fn run_now_says_when_it_finds_nothing() {
    let sandbox = with_job("for-each: Inbox\nrun-now: true");
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "found no note that is due");
    assert_has(&sandbox.read("Automation/Jobs/J.md"), "run-now: false");
}

#[test]
fn run_paused_holds_everything_and_loses_nothing() {
    let sandbox = with_job("for-each: Inbox");
    due(&sandbox);
    sandbox
        .replace(
            "Automation/Status.md",
            "run_paused: false",
            "run_paused: true",
        )
        .write("Inbox/a.md", "a");
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.replace(
        "Automation/Status.md",
        "run_paused: true",
        "run_paused: false",
    );
    assert_eq!(due(&sandbox), ["J: a"]);
}

#[test]
fn after_waits_until_the_changes_are_applied_and_receives_the_result() {
    let sandbox = Sandbox::new();
    sandbox.job(
        "First",
        "model: none\nfor-each: Inbox",
        "{{ edit(path=note.path, new='x') and title }}",
    );
    sandbox.job("Second", "model: none\nafter: [[First]]", "got {{ input }}");
    for (note, tick, expected) in [
        ("a", "Reject", &[][..]),
        ("b", "Approve", &["Second: got b"]),
    ] {
        sandbox.write(&format!("Inbox/{note}.md"), note);
        assert_eq!(due(&sandbox), [format!("First: {note}")]);
        sandbox.tick(&sandbox.approval_note(), tick);
        assert_eq!(due(&sandbox), expected);
    }
    sandbox.job("Third", "model: none\nafter: First", "late");
    let jobs = sandbox.vault().join("Automation/Jobs");
    fs::rename(jobs.join("First.md"), jobs.join("Renamed.md")).unwrap();
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.ok(&["check"]);
}

#[test]
fn jobs_that_feed_each_other_stop_and_say_so() {
    let sandbox = Sandbox::new();
    for (from, to) in [("Ping", "Pong"), ("Pong", "Ping")] {
        let keys = format!("model: none\nfor-each: {from}\noutput: \"{to}/{{{{title}}}}x.md\"");
        sandbox.job(from, &keys, NAME);
    }
    sandbox.write("Ping/a.md", "start");
    assert_eq!(due(&sandbox), ["Ping: a", "Pong: ax", "Ping: axx"]);
    assert_has(&sandbox.status(), "chain of 3");
    sandbox.write("Pong/axxx.md", "the owner's now");
    assert_eq!(due(&sandbox)[0], "Pong: axxx");
}

#[test]
fn a_note_that_keeps_changing_is_run_twenty_times_a_day() {
    let sandbox = with_job("for-each: Inbox\ntrigger: changed");
    let runs =
        (0..22).flat_map(|version| due(sandbox.write("Inbox/a.md", format!("version {version}"))));
    assert_eq!(runs.count(), 20);
    assert_has(&sandbox.status(), "20 times on this note");
    in_state(
        &sandbox,
        "UPDATE service_tallies SET since = since - 86400000",
    );
    assert_eq!(due(&sandbox), ["J: a"]);
}

#[test]
fn jobs_that_are_sifted_together_each_get_their_own_notes() {
    let sandbox = Sandbox::new();
    for (name, keys) in [
        ("A", "for-each: /\nwhere: \"#a\""),
        ("B", "for-each: /\nwhere: \"[kind:b]\""),
        ("C", "for-each: Plain\nwhere: needle"),
    ] {
        sandbox.job(name, &format!("model: none\n{keys}"), NAME);
    }
    for number in 0..300 {
        sandbox.write(
            &format!("Notes/{number}.md"),
            format!("#other needle {number}"),
        );
    }
    sandbox
        .write("Notes/z.md", "#A")
        .write("Notes/0.md", "---\nx: b\n---\nKind:: b")
        .write("Plain/p.md", "needle");
    let mut passes = due(&sandbox);
    passes.sort();
    assert_eq!(passes, ["A: z", "B: 0", "C: p"]);
}
