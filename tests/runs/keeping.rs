//! What is left of a run after `keep`.

use crate::support::{Sandbox, assert_lacks};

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

    sandbox.due_in_days(29);
    assert_eq!(sandbox.run_notes().len(), 4);
    sandbox.due_in_days(31);
    sandbox.due_in_days(33);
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
