//! The journal applies a plan once, to the vault as it is by then.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::json;
use vaultrun::changes::ChangeOutcome::{
    Applied, Conflict, Denied, Dependent, Merged, NeedsApproval,
};
use vaultrun::changes::{Authority, Draft, Plan};
use vaultrun::policy::Level;

use super::rig::{Rig, append, open_ceiling, path, positions, properties, rewrite, rules, wrapped};
use crate::support::{Finished, Sandbox, assert_has, files_below};

#[test]
fn a_plan_is_applied_once_however_often_it_is_handed_in() {
    let rig = Rig::with(&[("Log.md", "a\n")]);
    let plan = rig.plan(|draft| draft.edit(&path("Log.md"), append("line")));
    let apply = |rig: &Rig| {
        rig.journal
            .apply(&plan, Authority::Policy(&rig.policy), "run")
            .unwrap()
    };
    let first = apply(&rig);
    let rig = rig.restarted();
    rig.journal
        .prune(Timestamp::MAX, &Default::default())
        .unwrap();
    assert_eq!(apply(&rig), first);
    assert_eq!(rig.read("Log.md").matches("line").count(), 1);
    assert_eq!(files_below(&rig.vault()).len(), 1);
}

#[test]
fn a_late_approval_replays_appends_and_properties_and_merges_other_edits() {
    let rig = Rig::with(&[
        ("A.md", "a\n"),
        ("B.md", "one\ntwo\n"),
        ("C.md", "one\n"),
        ("D.md", "d\n"),
    ]);
    let plan = rig.plan(|draft| {
        draft.edit(&path("A.md"), append("ours"))?;
        draft.edit(&path("A.md"), properties(json!({"set": {"done": true}})))?;
        draft.edit(&path("B.md"), rewrite("ONE\ntwo\n"))?;
        draft.edit(&path("C.md"), rewrite("ONE\n"))?;
        draft.move_to(&path("C.md"), &path("Done/C.md"))?;
        draft.delete(&path("D.md"))
    });
    rig.write("A.md", "---\nmine: 1\n---\nnew\n")
        .write("B.md", "one\ntwo!\n")
        .write("C.md", "uno\n")
        .write("D.md", "d\nmore\n");
    let outcomes = rig.approve(&plan).outcomes;
    assert!(
        matches!(
            outcomes[..],
            [
                Applied,
                Applied,
                Merged,
                Conflict(_),
                Dependent(3),
                Conflict(_)
            ]
        ),
        "{outcomes:?}"
    );
    assert!(
        rig.read("A.md")
            .starts_with("---\nmine: 1\ndone: true\n---\nnew\n")
            && rig.read("A.md").ends_with("ours\n")
    );
    assert_eq!(
        [rig.read("B.md"), rig.read("C.md"), rig.read("D.md")],
        ["ONE\ntwo!\n", "uno\n", "d\nmore\n"]
    );
}

#[test]
fn a_late_approval_follows_a_renamed_note_and_repairs_links_written_since() {
    let rig = Rig::with(&[
        ("A.md", "first\n"),
        ("B.md", "second\n"),
        ("C.md", "third\n"),
    ]);
    let plan = rig.plan(|draft| {
        draft.edit(&path("A.md"), append("ours"))?;
        draft.move_to(&path("B.md"), &path("Bee.md"))?;
        draft.move_to(&path("C.md"), &path("Sea.md"))
    });
    fs::create_dir(rig.vault().join("Old")).unwrap();
    for (from, to) in [("A.md", "Renamed.md"), ("C.md", "Old/C.md")] {
        fs::rename(rig.vault().join(from), rig.vault().join(to)).unwrap();
    }
    rig.write("New.md", "[[B]]");
    assert!(matches!(
        rig.approve(&plan).outcomes[..],
        [Applied, Applied, Conflict(_)]
    ));
    assert_has(&rig.read("Renamed.md"), "ours");
    assert_eq!(rig.read("New.md"), "[[Bee]]");
    assert_eq!(rig.list(""), ["Bee.md", "New.md", "Old/C.md", "Renamed.md"]);
}

fn rename(rig: &Rig, from: &str, to: &str) {
    fs::rename(rig.vault().join(from), rig.vault().join(to)).unwrap();
    rig.catalog.refresh().unwrap();
}

#[test]
fn a_late_move_follows_a_note_that_was_renamed_in_its_folder() {
    for (to, lands) in [
        ("Notes/a.md", "Notes/b.md"),
        ("a.md", "b.md"),
        ("Notes/Title.md", "Notes/Title.md"),
    ] {
        let rig = Rig::with(&[("Inbox/a.md", "text\n")]);
        let plan = rig.plan(|draft| {
            draft.move_to(&path("Inbox/a.md"), &path(to))?;
            draft.edit(&path(to), append("ours"))
        });
        rename(&rig, "Inbox/a.md", "Inbox/b.md");
        assert_eq!(rig.approve(&plan).outcomes, [Applied, Applied]);
        assert_eq!(rig.list(""), [lands]);
        assert_has(&rig.read(lands), "ours");
    }
}

#[test]
fn a_late_move_or_create_follows_the_renames_of_its_folder_under_todays_rules() {
    for is_private in [false, true] {
        let mut rig = Rig::with(&[("Inbox/a.md", "text\n"), ("Notes/Old.md", "old\n")]);
        let plan = rig.plan(|draft| {
            draft.move_to(&path("Inbox/a.md"), &path("Notes/a.md"))?;
            draft.create(&path("Notes/Sub/New.md"), "new\n")?;
            draft.edit(&path("Notes/Sub/New.md"), append("ours"))
        });
        rename(&rig, "Notes", "Zettel");
        rename(&rig, "Zettel", "Box");
        if is_private {
            rig = rig.with_private("Box");
            assert!(matches!(
                rig.approve(&plan).outcomes[..],
                [Denied(_), Denied(_), Dependent(1)]
            ));
            continue;
        }
        assert_eq!(rig.approve(&plan).outcomes, [Applied, Applied, Applied]);
        assert_eq!(rig.list(""), ["Box/Old.md", "Box/Sub/New.md", "Box/a.md"]);

        // A rename from before the proposal says nothing about it.
        rig.change(|draft| draft.create(&path("Notes/Meant.md"), "meant\n"));
        assert!(rig.exists("Notes/Meant.md"));
    }
}

#[test]
fn a_plan_is_judged_again_under_todays_rules() {
    let rig = Rig::with(&[("A.md", "a\n"), ("B.md", "b\n")]);
    let plan = rig.plan(|draft| {
        draft
            .edit(&path("A.md"), append("x"))
            .and(draft.edit(&path("B.md"), append("x")))
    });
    let before = rig.everything();
    let rig = rig.under(
        &open_ceiling(),
        Level::Ask,
        &rules(&[], &[], &["edit(A.md)"]),
    );
    let unapproved = rig
        .journal
        .apply(&plan, Authority::Policy(&rig.policy), "run")
        .unwrap();
    assert!(matches!(
        unapproved.outcomes[..],
        [Denied(_), NeedsApproval(_)]
    ));
    assert_eq!(rig.everything(), before);
    assert!(matches!(
        rig.approve(&plan).outcomes[..],
        [Denied(_), Applied]
    ));
}

#[test]
fn a_delete_approved_for_the_trash_never_becomes_permanent() {
    let rig = Rig::with(&[("A.md", "new"), (".trash/A.md", "old"), ("B.md", "b")]);
    let plan = rig.plan(|draft| draft.delete(&path("A.md")));
    rig.write(".obsidian/app.json", r#"{"trashOption":"none"}"#);
    rig.approve(&plan);
    assert_eq!(
        [rig.read(".trash/A.md"), rig.read(".trash/A 2.md")],
        ["old", "new"]
    );
}

#[test]
fn plans_drafted_on_one_snapshot_apply_together() {
    let rig = Rig::with(&[("A.md", "[[B]]\n"), ("B.md", "[[A]]\n"), ("Log.md", "")]);
    let file = |name: &str| {
        rig.plan(|draft| {
            draft.edit(&path("Log.md"), append(&format!("- {name}")))?;
            draft.edit(
                &path(&format!("{name}.md")),
                properties(json!({"set": {"filed": true}})),
            )?;
            draft.move_to(
                &path(&format!("{name}.md")),
                &path(&format!("Filed/{name}2.md")),
            )
        })
    };
    let joint = Plan {
        changes: [file("A").changes, file("B").changes].concat(),
    };
    assert_eq!(rig.approve(&joint).outcomes, vec![Applied; 6]);
    assert_eq!(rig.read("Filed/A2.md"), "---\nfiled: true\n---\n[[B2]]\n");
    assert_eq!(rig.read("Filed/B2.md"), "---\nfiled: true\n---\n[[A2]]\n");
    assert_eq!(rig.read("Log.md"), "- A\n- B\n");
}

#[test]
fn notes_can_swap_names_and_change_case() {
    let rig = Rig::with(&[("A.md", "was a"), ("B.md", "was b"), ("c.md", "was c")]);
    rig.change(|draft| {
        for (from, to) in [("A.md", "T.md"), ("B.md", "A.md"), ("T.md", "B.md")] {
            draft.move_to(&path(from), &path(to))?;
        }
        draft.move_to(&path("c.md"), &path("C.md"))
    });
    assert_eq!(
        [rig.read("A.md"), rig.read("B.md"), rig.read("C.md")],
        ["was b", "was a", "was c"]
    );
    assert_eq!(files_below(&rig.vault()).len(), 3);
}

#[test]
fn mode_and_owner_are_kept_and_new_files_are_like_their_neighbours() {
    let rig = Rig::with(&[("Home/A.md", "a\n")]);
    let at = |path: &str| rig.vault().join(path);
    let identity = |path: &str| {
        fs::metadata(at(path))
            .map(|file| (file.mode() & 0o777, file.uid(), file.gid()))
            .unwrap()
    };
    fs::write(at("Home/Plain.md"), "").unwrap();
    fs::set_permissions(at("Home/A.md"), fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give files away; for anyone else the owner stays the same throughout.
    for path in ["Home", "Home/A.md", "Home/Plain.md"] {
        let _ = chown(at(path), Some(1234), Some(5678));
    }
    let before = identity("Home/A.md");
    rig.change(|draft| {
        draft
            .edit(&path("Home/A.md"), append("x"))
            .and(draft.create(&path("Home/Sub/New.md"), "n"))
    });
    assert_eq!(identity("Home/A.md"), before);
    assert_eq!(identity("Home/Sub/New.md"), identity("Home/Plain.md"));
    assert_eq!(identity("Home/Sub"), identity("Home"));

    let deleted = rig.change(|draft| draft.delete(&path("Home/A.md")));
    rig.journal
        .undo_some(deleted.id, &positions(&deleted))
        .unwrap();
    assert_eq!(identity("Home/A.md"), before);
}

#[test]
fn changes_that_cancel_out_write_nothing() {
    let rig = Rig::with(&[("A.md", "a\n")]);
    let before = rig.files.stat(&path("A.md")).unwrap();
    rig.change(|draft| {
        draft
            .edit(&path("A.md"), rewrite("b\n"))
            .and(draft.edit(&path("A.md"), rewrite("a\n")))
    });
    assert_eq!(rig.files.stat(&path("A.md")).unwrap(), before);
}

#[test]
fn nothing_is_written_to_a_bare_mount_point() {
    let rig = Rig::with(&[("A.md", "a"), ("B.md", "b"), ("C.md", "c")]);
    let plan = rig.plan(|draft| draft.create(&path("Reports/New.md"), "n"));
    let apply = || {
        rig.journal
            .apply(&plan, Authority::Policy(&rig.policy), "run")
    };
    let away = rig.root().join("away");
    fs::rename(rig.vault(), &away).unwrap();
    fs::create_dir(rig.vault()).unwrap();
    assert_has(&apply().unwrap_err().to_string(), "mounted");
    fs::remove_dir(rig.vault()).unwrap();
    fs::rename(&away, rig.vault()).unwrap();
    assert_eq!(apply().unwrap().outcomes, [Applied]);
}

#[test]
fn only_the_owners_recent_save_unsettles_a_target() {
    let rig = Rig::with(&[("A.md", "a\n")]);
    let plan = rig.plan(|draft| draft.edit(&path("A.md"), append("x")));
    let settles_at = || {
        rig.journal.settles_at(
            &plan,
            std::time::Duration::from_secs(3600),
            Timestamp::now(),
        )
    };
    assert!(settles_at().is_some());
    rig.approve(&plan);
    assert_eq!(settles_at(), None);
    rig.write("A.md", "half");
    assert!(settles_at().is_some());
}

/// With `--nocapture` it prints the rate.
#[test]
fn an_edit_is_applied_without_walking_the_vault() {
    const APPLIES: usize = 200;
    let rig = Rig::with(&[]);
    let name = |number: usize| format!("Folder {}/Note {number}.md", number % 30);
    for number in 0..3000 {
        rig.write(&name(number), "A line of text.\n");
    }
    rig.catalog.refresh().unwrap();
    let plans: Vec<Plan> = (0..APPLIES)
        .map(|number| {
            let mut draft = Draft::new(
                rig.files.clone(),
                rig.catalog.snapshot(),
                rig.policy.clone(),
            );
            draft.edit(&path(&name(number)), append("x")).unwrap();
            draft.plan()
        })
        .collect();
    rig.write("Unseen.md", "");
    let started = Instant::now();
    for (key, plan) in plans.iter().enumerate() {
        let applied = rig
            .journal
            .apply(plan, Authority::Policy(&rig.policy), &key.to_string());
        assert_eq!(applied.unwrap().outcomes, [Applied]);
    }
    println!(
        "{:.0} applies a second",
        APPLIES as f64 / started.elapsed().as_secs_f64()
    );
    assert!(rig.catalog.snapshot().get(&path("Unseen.md")).is_none());
}

#[test]
#[ignore = "needs user namespaces"]
fn a_folder_that_we_may_not_write_holds_up_only_its_own_changes() {
    let sandbox = Sandbox::new();
    let body = r#"{% for note in ["Locked/A.md", "B.md"] %}{% set _ = edit(path=note, new="x") %}{% endfor %}
{% set _ = create(path="Locked/Sub/New.md", content="x") %}{% set _ = delete(path="C.md") %}"#;
    sandbox
        .configure("max-permission: full")
        .job("Edit", "model: none\npermission: full", body);
    sandbox
        .write("Locked/A.md", "a\n")
        .write("B.md", "b\n")
        .write("C.md", "c\n")
        .write(".trash/Old.md", "");
    let set_mode = |mode| {
        ["Locked", ".trash"].map(|folder| {
            fs::set_permissions(
                sandbox.vault().join(folder),
                fs::Permissions::from_mode(mode),
            )
            .unwrap()
        })
    };
    set_mode(0o555);
    // In a namespace of its own, even root is held to the mode.
    let run = |args| Finished::of(&mut wrapped(&["unshare", "-U"], &sandbox.command(args)));
    run(&["run", "Edit"]);
    run(&["run", "--due"]).exits(0);
    set_mode(0o755);
    assert_eq!(sandbox.list("Locked"), ["Locked/A.md"]);
    assert_eq!(sandbox.read("Locked/A.md"), "a\n");
    assert_has(&sandbox.read("B.md"), "x");
    assert_has(&sandbox.read(&sandbox.run_notes()[0]), "Permission denied");
    assert_has(&sandbox.status(), "C (conflicted copy vaultrun");
}
