//! What a draft allows, queues and refuses.

use serde_json::json;
use vaultrun::changes::{DraftError, Plan};
use vaultrun::policy::{Decision, Level, Reason, Verdict};

use super::rig::{Rig, append, open_ceiling, path, properties, rewrite, rules};
use crate::support::assert_has;

const ESSAY: &str = "# Bees\n\nWorkers forage within three miles.\n\nDrones leave in autumn.\n\nQueens live for years.\n";

fn described(plan: &Plan) -> Vec<String> {
    plan.changes
        .iter()
        .map(|change| change.describe())
        .collect()
}

#[test]
fn a_draft_shows_its_own_changes_and_leaves_the_disk_alone() {
    let rig = Rig::with(&[
        ("Inbox/A.md", "a\n"),
        ("Index.md", "[[A]]\n"),
        ("Old.md", "old"),
    ]);
    let before = rig.everything();
    let mut draft = rig.draft();
    draft
        .edit(
            &path("inbox/a.md"),
            properties(json!({"add_tags": ["bees"]})),
        )
        .unwrap();
    let moved = draft
        .move_to(&path("Inbox/A.md"), &path("Notes/B.md"))
        .unwrap();
    draft.delete(&path("Old.md")).unwrap();
    let view = draft.view();
    assert_eq!(moved.repaired, [path("Index.md")]);
    assert_eq!(view.files(), [path("Index.md"), path("Notes/B.md")]);
    assert_eq!(view.find("[[b#Top|label]]"), Some(path("Notes/B.md")));
    assert_eq!(view.meta(&path("Notes/B.md")).unwrap().tags, ["bees"]);
    assert_eq!(
        view.backlinks(&path("Notes/B.md")).unwrap(),
        [path("Index.md")]
    );
    assert_eq!(
        draft.plan().changes[1].diff(),
        "@@ Index.md\n-[[A]]\n+[[B]]\n"
    );
    assert_eq!(draft.plan().notes_changed(), 2);
    assert_eq!(rig.everything(), before);

    let restored = draft.restored(&draft.plan()).unwrap();
    assert_eq!(restored.view().files(), view.files());
    assert_eq!(restored.plan(), draft.plan());
}

#[test]
fn a_name_that_two_notes_share_finds_neither() {
    let rig = Rig::with(&[("A/Plan.md", ""), ("B/Plan.md", "")]);
    let view = rig.draft().view();
    assert_eq!(view.find("Plan"), None);
    assert_eq!(view.find("b/plan"), Some(path("B/Plan.md")));
}

#[test]
fn some_changes_wait_even_under_full_permission() {
    let rig = Rig::with(&[
        ("Essay.md", ESSAY),
        ("Short.md", "# Title\n\nOne line.\n"),
        (".obsidian/app.json", r#"{"trashOption":"none"}"#),
    ]);
    let reason = |plan: Plan| match &plan.changes.last().unwrap().verdict {
        Verdict {
            decision: Decision::Ask,
            reason,
        } => Some(reason.to_string()),
        _ => None,
    };
    let essay = path("Essay.md");
    assert_has(
        &reason(rig.plan(|draft| draft.delete(&essay))).unwrap(),
        "permanently",
    );
    assert_has(
        &reason(rig.plan(|draft| draft.edit(&essay, rewrite("# Bees\n")))).unwrap(),
        "removes most",
    );
    assert_has(
        &reason(rig.plan(|draft| draft.edit(&essay, append("<% tp.user.run() %>")))).unwrap(),
        "Templater",
    );
    assert_has(
        &reason(rig.plan(|draft| draft.create(&path("N.md"), "![](https://example.org/a.png)")))
            .unwrap(),
        "web",
    );
    assert_has(
        &reason(rig.plan(|draft| draft.create(&path("Scripts/run.js"), "go()"))).unwrap(),
        ".js",
    );
    let in_slices = rig.plan(|draft| {
        let shorter = ESSAY.replace("Workers forage within three miles.", "");
        assert_eq!(
            draft.edit(&essay, rewrite(&shorter))?.verdict.decision,
            Decision::Allow
        );
        draft.edit(
            &essay,
            rewrite(&shorter.replace("Drones leave in autumn.", "")),
        )
    });
    assert_has(&reason(in_slices).unwrap(), "removes most");

    let reversed: String = ESSAY.split_inclusive('\n').rev().collect();
    assert_eq!(
        reason(rig.plan(|draft| draft.edit(&essay, rewrite(&reversed)))),
        None
    );
    assert_eq!(
        reason(rig.plan(|draft| draft.edit(&path("Short.md"), rewrite("Other.\n")))),
        None
    );
}

#[test]
fn no_sequence_of_changes_gets_round_a_rule() {
    let rig = Rig::with(&[("Tax/A.md", "a\n"), ("Other.md", "other\n")]);
    let rig = rig.under(
        &open_ceiling(),
        Level::Full,
        &rules(&[], &[], &["edit(Tax)", "create(Locked)"]),
    );
    let is_denied = |result| matches!(result, Err(DraftError::Denied { .. }));
    let mut draft = rig.draft();
    draft.move_to(&path("Tax/A.md"), &path("A.md")).unwrap();
    assert!(is_denied(draft.edit(&path("A.md"), append("x"))));
    assert!(is_denied(draft.create(&path("Tax/A.md"), "x")));
    assert!(is_denied(
        draft.move_to(&path("Other.md"), &path("Tax/a.md"))
    ));
    draft.create(&path("New.md"), "x").unwrap();
    assert!(is_denied(
        draft.move_to(&path("New.md"), &path("Locked/New.md"))
    ));
    assert!(is_denied(
        draft.move_to(&path("New.md"), &path("Automation/Jobs/New.md"))
    ));
    assert!(draft.move_to(&path("New.md"), &path("New.js")).is_err());
    assert_eq!(draft.other_decisions().len(), 5);
}

#[test]
fn a_repair_in_a_protected_note_queues_the_move() {
    let rig = Rig::with(&[("A.md", "a"), ("Tax/Index.md", "[[A]]")]);
    let rig = rig.under(
        &open_ceiling(),
        Level::Full,
        &rules(&[], &[], &["edit(Tax)"]),
    );
    let plan = rig.plan(|draft| draft.move_to(&path("A.md"), &path("B.md")));
    assert_eq!(
        plan.changes[0].verdict,
        Verdict::ask(Reason::RepairsProtectedNote)
    );
    rig.approve(&plan);
    assert_eq!(rig.read("Tax/Index.md"), "[[B]]");
}

#[test]
fn a_change_that_builds_on_a_queued_or_skipped_one_goes_with_it() {
    let rig = Rig::with(&[("Inbox/A.md", "a\n"), ("Inbox/B.md", "b\n")]);
    let rig = rig.under(&open_ceiling(), Level::Ask, &rules(&["edit(**)"], &[], &[]));
    let plan = rig.plan(|draft| {
        draft.move_to(&path("Inbox/A.md"), &path("Notes/A.md"))?;
        draft.edit(&path("Inbox/B.md"), append("x"))?;
        draft.edit(&path("Notes/A.md"), append("x"))
    });
    assert_eq!(
        plan.changes[0].sparing_rules(),
        ["move(Inbox/**)", "move(Notes/**)"]
    );
    assert_eq!(plan.skipped_with(&[0]), [0, 2]);
    assert!(
        plan.clone()
            .split(Some(Reason::CutShort("turns".into())))
            .0
            .is_empty()
    );
    let (apply, queue) = plan.split(None);
    assert_eq!(described(&apply), ["Edit Inbox/B.md"]);
    assert_eq!(
        described(&queue),
        ["Move Inbox/A.md to Notes/A.md", "Edit Notes/A.md"]
    );
}

#[test]
fn text_saved_after_it_was_read_is_not_replaced() {
    let rig = Rig::with(&[("A.md", "one\n")]);
    let mut draft = rig.draft();
    let read = draft.view().text(&path("A.md")).unwrap();
    rig.write("A.md", "one\ntwo\n");
    assert!(matches!(
        draft.edit(&path("A.md"), rewrite(&read.to_uppercase())),
        Err(DraftError::Changed(_))
    ));
    assert!(matches!(
        draft.delete(&path("A.md")),
        Err(DraftError::Changed(_))
    ));
}

#[test]
fn a_note_that_is_not_text_is_left_alone() {
    let rig = Rig::with(&[]);
    rig.write("Old.md", b"caf\xe9");
    assert_has(
        &rig.draft()
            .edit(&path("Old.md"), append("x"))
            .unwrap_err()
            .to_string(),
        "not UTF-8",
    );
}
