//! What is left of a run after `keep`.

use std::time::Duration;

use jiff::Timestamp;
use vaultrun::run::{Attendance, Locations, Runner};

use crate::support::{Sandbox, assert_lacks};

fn tidy_after(sandbox: &Sandbox, days: u64) {
    let locations = Locations::resolve(
        Some(&sandbox.vault()),
        Some(&sandbox.state()),
        Some(&sandbox.config()),
    );
    let runner = Runner::open(
        locations.unwrap(),
        Attendance::Unattended,
        Default::default(),
    )
    .unwrap();
    runner.catalog.refresh().unwrap();
    runner
        .tidy(Timestamp::now() + Duration::from_secs(days * 24 * 60 * 60))
        .unwrap();
}

#[test]
fn old_run_notes_go_to_the_trash_unless_edited_linked_or_waiting() {
    let sandbox = Sandbox::new();
    let run = |name: &str, permission: &str| {
        let body = format!("Made {name}.{{{{ create(path='{name}.md', content='x') }}}}");
        sandbox
            .job(
                name,
                &format!("model: none\npermission: {permission}"),
                &body,
            )
            .ok(&["run", name]);
        super::last_run(&sandbox)
    };
    let runs = [
        run("Plain", "vault"),
        run("Edited", "vault"),
        run("Linked", "vault"),
        run("Waiting", "ask"),
    ];
    let [plain, edited, linked, waiting] = runs.each_ref().map(|run| run["note"].as_str().unwrap());
    sandbox
        .write(edited, sandbox.read(edited) + "Mine.\n")
        .write("Index.md", format!("[[{linked}]]"));

    tidy_after(&sandbox, 29);
    assert_eq!(sandbox.run_notes().len(), 4);
    tidy_after(&sandbox, 31);
    assert_eq!(
        [plain, edited, linked, waiting].map(|note| sandbox.exists(note)),
        [false, true, true, true]
    );
    assert_eq!(sandbox.list(".trash").len(), 1);
    assert_lacks(&sandbox.read(edited), "run_undo:");

    let id = runs[0]["run_id"].as_str().unwrap();
    sandbox.run(&["undo", id]).exits(1);
    assert_eq!(sandbox.json(&["runs", id])["answer"], "Made Plain.");
}
