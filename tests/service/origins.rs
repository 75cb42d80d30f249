//! Notes that would keep a job busy without being news: what jobs made, and what sync brought back.

use super::{NOTHING, due};
use crate::support::{Sandbox, assert_has, assert_lacks};

/// Each job waits for its slot, and sums one folder up in a new note of another.
fn digests(steps: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (from, to) in steps {
        let keys = format!(
            "model: none\nschedule: yearly\ngather: {from}\noutput: \"{to}/{{{{ input }}}}.md\""
        );
        sandbox.job(from, &keys, "Digest {{ input }}");
    }
    sandbox
}

fn runs(sandbox: &Sandbox, job: &str, name: &str) -> bool {
    sandbox.json(&["run", job, "--input", name])["status"] == "succeeded"
}

#[test]
fn scheduled_jobs_that_feed_each_other_stop_once_the_owner_adds_nothing() {
    let sandbox = digests(&[("Ping", "Pong"), ("Pong", "Ping")]);
    for day in 0..3 {
        sandbox.write(&format!("Ping/owner {day}.md"), format!("day {day}"));
        assert!(
            runs(&sandbox, "Ping", &format!("a{day}"))
                && runs(&sandbox, "Pong", &format!("b{day}"))
        );
    }
    assert_lacks(&sandbox.status(), "chain");
    assert!(runs(&sandbox, "Ping", "c"));
    assert!(!runs(&sandbox, "Pong", "d"));
    assert_has(&sandbox.status(), "chain of 3");
}

#[test]
fn a_long_chain_that_is_no_circle_runs_to_its_end() {
    let steps = [
        ("Raw", "Day"),
        ("Day", "Week"),
        ("Week", "Month"),
        ("Month", "Year"),
    ];
    let sandbox = digests(&steps);
    sandbox.write("Raw/a.md", "a");
    assert!(steps.iter().all(|(job, _)| runs(&sandbox, job, job)));
}

#[test]
fn a_job_knows_its_own_notes_after_undo_has_expired() {
    let sandbox = Sandbox::new();
    let keys = "model: none\noutput: \"Inbox/{{title}} summary.md\"\nfor-each: ";
    sandbox
        .job("Sum", &format!("{keys}Inbox"), "{{ title }}")
        .write("Inbox/a.md", "a");
    assert_eq!(due(&sandbox), ["Sum: a"]);
    sandbox.due_in_days(31);
    sandbox.due_in_days(33);
    assert_eq!(sandbox.run_notes(), NOTHING);
    assert_eq!(
        due(sandbox.job("Sum", &format!("{keys}[Inbox, Clips]"), "{{ title }}")),
        NOTHING
    );
}

#[test]
fn a_moved_note_that_sync_brings_back_is_not_paid_for_twice() {
    let sandbox = Sandbox::new();
    let body = "{{ move(from=note.path, to='Done/' ~ title ~ ' filed.md') }}";
    sandbox.job(
        "File",
        "model: none\nfor-each: Inbox\npermission: vault",
        body,
    );
    assert_eq!(due(sandbox.write("Inbox/a.md", "text")).len(), 1);
    assert_eq!(due(sandbox.write("Inbox/a.md", "text")), NOTHING);
    assert_has(&sandbox.status(), "brought it back");
    sandbox.job("File", "model: none\nfor-each: Inbox", "{{ title }}");
    assert_eq!(due(sandbox.write("Inbox/a.md", "other text")), ["File: a"]);
}
