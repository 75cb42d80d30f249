//! One stored record that does not decode stops nothing but its own work.

use rusqlite::Connection;

use super::{FINE, dismiss, due};
use crate::support::{Sandbox, assert_has};

/// With a pending approval, an applied change and an answer that waits.
fn busy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("Inbox/A.md", "a\n")
        .write("Notes/First.md", "n\n");
    sandbox.job(
        "File",
        "model: none\nfor-each: Inbox",
        "Filed.{{ move(from=note, to='Done/') }}",
    );
    sandbox.job(
        "Tag",
        "model: none\nfor-each: Notes\npermission: vault",
        "{{ edit(path=note, new='seen') }}",
    );
    sandbox
        .job("Brief", "model: none\noutput: daily", "Hello.")
        .ok(&["run", "Brief"]);
    due(&sandbox);
    sandbox
}

#[test]
fn a_record_that_does_not_decode_is_set_aside_and_named() {
    let filing = "pass IN (SELECT id FROM passes WHERE job = 'File')";
    for (table, column, rows) in [
        ("passes", "level", "job = 'File'"),
        ("catalog_files", "former_paths", "path = 'Notes/First.md'"),
        ("runs", "work", filing),
        ("runs", "result", filing),
        ("runs", "delivery", "delivery NOT NULL"),
        ("pass_changes", "card", filing),
        ("pass_changes", "change", filing),
        ("proposals", "question", filing),
        (
            "service_jobs",
            "state",
            "job_id = (SELECT job_id FROM passes WHERE job = 'File')",
        ),
    ] {
        for garbage in [
            "'{\"v\":1,\"is\":'",
            "'{\"v\":99,\"is\":{},\"cursor\":[]}'",
            "CAST(x'fffe' AS TEXT)",
        ] {
            let sandbox = busy();
            let db = Connection::open(sandbox.state().join("state.db")).unwrap();
            assert_eq!(
                db.execute(
                    &format!("UPDATE {table} SET {column} = {garbage} WHERE {rows}"),
                    []
                ),
                Ok(1)
            );
            drop(db);

            sandbox.write("Notes/Second.md", "another\n");
            for _ in 0..2 {
                for note in sandbox.approval_notes() {
                    sandbox.tick(&note, "Approve");
                }
                due(&sandbox);
            }
            assert_has(&sandbox.read("Notes/Second.md"), "seen");
            assert_eq!(sandbox.read("Notes/First.md").matches("seen").count(), 1);
            assert_has(
                &sandbox.status(),
                &format!("({table}.{column}) could not be read"),
            );
            assert!(
                sandbox.exists("Done/A.md"),
                "{table}.{column}: {}",
                sandbox.status()
            );
            sandbox.ok(&["runs"]);

            dismiss(&sandbox);
            due(sandbox.write(
                &jiff::Timestamp::now().strftime("%Y-%m-%d.md").to_string(),
                "# Today\n",
            ));
            assert_has(&sandbox.status(), FINE);
        }
    }
}
