use jiff::SignedDuration;

use super::vault;
use crate::support::{Sandbox, assert_has};

const LIST: &str = "Notes: {{ notes | map(attribute='title') | join(' ') }}.";

fn index_after_a_look(sandbox: &Sandbox) -> String {
    sandbox.ok(&["run", "--due"]);
    sandbox.read("Index.md").trim().to_owned()
}

#[test]
fn any_change_to_the_set_of_notes_runs_the_job_once() {
    let sandbox = vault(&[
        ("P/A.md", "a #on"),
        ("P/B.md", "b #on"),
        ("P/C.md", "c #on"),
    ]);
    sandbox.job(
        "Index",
        "gather: P\nwhere: tag:#on\ntrigger: any\nmodel: none\noutput: Index",
        LIST,
    );
    assert_eq!(index_after_a_look(&sandbox), "Notes: A B C.");
    sandbox.remove("P/A.md");
    assert_eq!(index_after_a_look(&sandbox), "Notes: B C.");
    std::fs::rename(
        sandbox.vault().join("P/B.md"),
        sandbox.vault().join("P/D.md"),
    )
    .unwrap();
    assert_eq!(index_after_a_look(&sandbox), "Notes: C D.");
    sandbox.write("P/C.md", "c #off");
    assert_eq!(index_after_a_look(&sandbox), "Notes: D.");
    sandbox.remove("P/D.md");
    assert_eq!(index_after_a_look(&sandbox), "Notes: .");
    sandbox.write("Elsewhere.md", "#on").ok(&["run", "--due"]);
    assert_eq!(sandbox.json(&["runs"]).as_array().unwrap().len(), 5);
}

#[test]
fn a_deletion_waits_to_settle_or_for_the_next_slot() {
    for (keys, too_soon) in [("", 0), ("schedule: 0 0 1 1 *\n", 2)] {
        let sandbox = vault(&[("P/A.md", "a"), ("P/B.md", "b")]);
        sandbox.job(
            "Index",
            &format!("{keys}gather: P\ntrigger: any\nmodel: none\noutput: Index"),
            LIST,
        );
        sandbox.ok(&["run", "--due"]);
        sandbox.configure("settle: 60s").due_in_days(366);
        sandbox.remove("P/A.md");
        let after = |days: i64, minutes: i64| {
            sandbox.due_in(SignedDuration::from_mins(days * 24 * 60 + minutes));
            sandbox.read("Index.md")
        };
        assert_has(&after(366, 1), "A B.");
        assert_has(&after(366, 1 + too_soon), "A B.");
        assert_has(&after(732, 0), "Notes: B.");
    }
}

#[test]
fn the_trigger_needs_gather() {
    let sandbox = vault(&[]);
    sandbox.job("Index", "for-each: P\ntrigger: any\nmodel: none", "x");
    assert_has(&sandbox.run(&["check"]).text(), "`any` needs `gather`");
}
