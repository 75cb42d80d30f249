//! `keep` holds for each pass, and by a clock that can be believed.

use super::{due, run_id};
use crate::support::{Sandbox, assert_has};

fn with_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("A.md", "a\n").write("B.md", "b\n");
    let both = "{{ edit(path='A.md', new='kept') }}{{ create(path='New.md', content='new') }}";
    sandbox
        .job("Open", "model: none\nallow: edit(A.md)", both)
        .ok(&["run", "Open"]);
    sandbox
        .job(
            "Done",
            "model: none\npermission: vault",
            "{{ edit(path='B.md', new='more') }}",
        )
        .ok(&["run", "Done"]);
    sandbox
}

fn count(sandbox: &Sandbox, rows: &str) -> usize {
    let db = rusqlite::Connection::open_with_flags(
        sandbox.state().join("state.db"),
        rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
    );
    db.unwrap()
        .query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| {
            row.get(0)
        })
        .unwrap()
}

#[test]
fn an_unanswered_approval_keeps_only_its_own_snapshots() {
    let sandbox = with_runs();
    sandbox.due_in_days(31);
    sandbox.due_in_days(33);
    assert_eq!(count(&sandbox, "journal WHERE ops NOT NULL"), 1);
    sandbox.run(&["undo", &run_id(&sandbox, "Done")]).exits(1);
    sandbox.ok(&["undo", &run_id(&sandbox, "Open")]);
    assert_eq!(sandbox.read("A.md"), "a\n");
}

#[test]
fn looks_by_a_clock_that_is_ahead_prune_nothing() {
    let sandbox = with_runs();
    for days in [365, 365, 0, 40, 0, 3650] {
        sandbox.due_in_days(days);
    }
    due(&sandbox);
    assert_eq!(sandbox.run_notes().len(), 2);
    sandbox.ok(&["undo", &run_id(&sandbox, "Done")]);
    assert_eq!(sandbox.read("B.md"), "b\n");
}

#[test]
fn a_job_keeps_only_its_last_pass_beyond_keep() {
    let sandbox = Sandbox::new();
    sandbox.job("Count", "model: none", "{{ last_run.output }}I");
    (0..5).for_each(|_| drop(sandbox.ok(&["run", "Count"])));
    sandbox.due_in_days(31);
    sandbox.due_in_days(33);
    assert_eq!([count(&sandbox, "passes"), count(&sandbox, "runs")], [1, 0]);
    assert_has(&sandbox.ok(&["run", "Count"]).stdout, "IIIIII");
}
