//! An undo takes back the whole of a run, and the records agree with the disk.

use std::process::Command;

use super::{due, run_id, statuses, tick_property};
use crate::support::{Finished, Sandbox, assert_has};

#[test]
fn undo_withdraws_what_still_waits() {
    for by_tick in [false, true] {
        let sandbox = Sandbox::new();
        let body = "{{ edit(path='Today.md', new='- [ ] Write to Ben') }}{{ edit(path='Old.md', old='- [ ] Call Ann', new='gone') }}";
        sandbox
            .write("Today.md", "# Today\n")
            .write("Old.md", "- [ ] Call Ann\n");
        let before = sandbox.owner_files();
        sandbox
            .job("Move", "model: none\nallow: edit(Today.md)", body)
            .ok(&["run", "Move"]);
        let (note, id) = (sandbox.approval_note(), sandbox.pending_id());
        let ticked = sandbox
            .read(&note)
            .replace("- [ ] Approve", "- [x] Approve");
        if by_tick {
            tick_property(&sandbox, &sandbox.run_notes()[0], "run_undo");
            due(&sandbox);
        } else {
            assert_has(
                &sandbox
                    .ok(&["undo", &run_id(&sandbox, "Move"), "--change", "1"])
                    .stdout,
                "withdrawn",
            );
        }
        assert!(sandbox.approval_notes().is_empty());

        // A tick that was made meanwhile arrives by sync.
        due(sandbox.write(&note, ticked));
        sandbox.run(&["approve", &id]).exits(2);
        assert_eq!(sandbox.owner_files(), before);
        assert_eq!(statuses(&sandbox), ["undone"]);
    }
}

#[test]
#[ignore = "needs strace"]
fn an_undo_that_is_killed_at_any_flush_leaves_records_that_agree_with_the_disk() {
    let mut undone = 0;
    for flush in 1.. {
        let sandbox = Sandbox::new();
        let body = "{{ edit(path='A.md', new='added') }}{{ create(path='B.md', content='b') }}";
        sandbox
            .write("A.md", "a\n")
            .job("Add", "model: none\npermission: vault", body)
            .ok(&["run", "Add"]);
        let undo = sandbox.command(&["undo", &run_id(&sandbox, "Add")]);
        let mut killing = Command::new("strace");
        killing
            .args([
                "-f",
                "-o",
                "/dev/null",
                "-e",
                &format!("inject=fsync,fdatasync:signal=KILL:when={flush}"),
            ])
            .arg(undo.get_program())
            .args(undo.get_args())
            .envs(
                undo.get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            );
        if Finished::of(&mut killing).code == Some(0) {
            break;
        }
        let status = statuses(&sandbox).remove(0);
        let is_undone = status == "undone";
        assert_eq!(
            (sandbox.read("A.md") == "a\n", sandbox.exists("B.md")),
            (is_undone, !is_undone),
            "{status} at flush {flush}"
        );
        assert_has(
            &sandbox.read(&sandbox.run_notes()[0]),
            &format!("run_status: {status}"),
        );
        undone += usize::from(is_undone);
    }
    assert!(undone >= 2);
}
