//! With no `--state`, a vault that is moved finds its state, and no other vault does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::restoring::{extending_model, worked_on};
use crate::support::{Finished, Running, Sandbox, ScriptedModel, assert_has, wait_until};

fn command(sandbox: &Sandbox, vault: &Path, args: &[&str]) -> Command {
    let mut command = sandbox.command(args);
    command
        .env_remove("VAULTRUN_STATE")
        .env("VAULTRUN_VAULT", vault);
    command
}

fn run(sandbox: &Sandbox, vault: &Path, args: &[&str]) -> Finished {
    Finished::of(&mut command(sandbox, vault, args))
}

#[track_caller]
fn passes(sandbox: &Sandbox, vault: &Path) -> usize {
    let runs = run(sandbox, vault, &["runs", "--json"]).exits(0).json();
    runs.as_array().unwrap().len()
}

/// A vault with two passes behind it, and a path that it can be moved to.
fn used() -> (Sandbox, ScriptedModel, PathBuf) {
    let model = extending_model();
    let sandbox = worked_on(&model);
    run(&sandbox, &sandbox.vault(), &["run", "--due"]).exits(0);
    fs::create_dir(sandbox.root().join("elsewhere")).unwrap();
    let other = sandbox.root().join("elsewhere/Notes");
    (sandbox, model, other)
}

fn copy(from: &Path, to: &Path) {
    assert!(
        Command::new("cp")
            .arg("-a")
            .args([from, to])
            .status()
            .unwrap()
            .success()
    );
}

/// As 0.1.0 left them.
fn forget_homes(sandbox: &Sandbox) {
    for state in fs::read_dir(sandbox.root().join(".local/state/vaultrun")).unwrap() {
        fs::remove_file(state.unwrap().path().join("vault.json")).unwrap();
    }
}

#[test]
fn a_moved_vault_keeps_its_state_and_a_new_one_at_its_old_path_gets_its_own() {
    for is_from_0_1_0 in [false, true] {
        let (sandbox, model, moved) = used();
        if is_from_0_1_0 {
            forget_homes(&sandbox);
        }
        fs::rename(sandbox.vault(), &moved).unwrap();
        sandbox.write("Other.md", "another vault");
        for _ in 0..2 {
            run(&sandbox, &sandbox.vault(), &["run", "--due"]).exits(0);
            assert_eq!(passes(&sandbox, &sandbox.vault()), 0);
            run(&sandbox, &moved, &["run", "--due"]).exits(0);
            assert_eq!((passes(&sandbox, &moved), model.count()), (2, 4));
        }
    }
}

#[test]
fn a_copy_gets_the_state_only_if_the_original_is_gone() {
    let (sandbox, model, copied) = used();
    copy(&sandbox.vault(), &copied);
    let refused = run(&sandbox, &copied, &["run", "--due"]).exits(1);
    assert_has(&refused.stderr, "belongs to another state folder");
    assert_eq!(
        [
            passes(&sandbox, &copied),
            passes(&sandbox, &sandbox.vault())
        ],
        [0, 2]
    );

    // Even without the note that names its state, the original is the same folder.
    sandbox.remove("Automation/Status.md");
    assert_eq!(
        [
            passes(&sandbox, &copied),
            passes(&sandbox, &sandbox.vault())
        ],
        [0, 2]
    );

    fs::remove_dir_all(sandbox.vault()).unwrap();
    run(&sandbox, &copied, &["run", "--due"]).exits(0);
    copy(&copied, &sandbox.vault());
    assert_eq!(
        [
            passes(&sandbox, &sandbox.vault()),
            passes(&sandbox, &copied)
        ],
        [0, 2]
    );
    assert_eq!(model.count(), 4);
}

#[test]
fn a_copy_does_not_take_a_state_that_0_1_0_left() {
    let (sandbox, _model, copied) = used();
    forget_homes(&sandbox);
    copy(&sandbox.vault(), &copied);
    assert_eq!(
        [
            passes(&sandbox, &copied),
            passes(&sandbox, &sandbox.vault())
        ],
        [0, 2]
    );
}

#[test]
fn a_bare_mount_point_is_no_new_vault() {
    let (sandbox, _model, away) = used();
    fs::rename(sandbox.vault(), away).unwrap();
    fs::create_dir(sandbox.vault()).unwrap();
    run(&sandbox, &sandbox.vault(), &["run", "--due"]).exits(1);
    assert_eq!(sandbox.list(""), [""; 0]);
}

#[test]
fn watch_and_health_find_the_state_of_a_moved_vault() {
    let (sandbox, model, moved) = used();
    fs::rename(sandbox.vault(), &moved).unwrap();
    let approval = fs::read_dir(moved.join("Automation/Approvals")).unwrap();
    let approval = approval.flatten().next().unwrap().path();
    let ticked =
        fs::read_to_string(&approval)
            .unwrap()
            .replacen("- [ ] Approve", "- [x] Approve", 1);
    fs::write(approval, ticked).unwrap();

    let _watch = Running::start(&mut command(&sandbox, &moved, &["watch"]));
    wait_until("the approved change", || {
        fs::read_to_string(moved.join("Asked/B.md")).is_ok_and(|text| text.contains("seen"))
    });
    run(&sandbox, &moved, &["health"]).exits(0);
    assert_eq!(model.count(), 4);
}
