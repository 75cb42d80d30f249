//! Each way of correcting a filing, through the real binary.

use super::*;
use crate::support::assert_has;

/// Both read like notes on the garden, and the owner wants them with the recipes.
const FIRST: &str = "Sorrel salad: lettuce and tomatoes from the bed, sorrel, radish, before the frost and the slugs.";
const SECOND: &str =
    "Radish salad with sorrel. Lettuce and tomatoes from the bed, no slugs, no frost.";
const UNRELATED: &str =
    "Mulch and compost on the soil, pruning, weeds, and watering the seedlings.";

fn filing(keys: &str) -> Sandbox {
    let sandbox = tidy_vault(15);
    sandbox.job(
        "Filing",
        &format!("for-each: Inbox\nmodel: none\n{keys}"),
        "",
    );
    sandbox.write("Inbox/First.md", FIRST);
    pass(&sandbox);
    sandbox
}

fn unasked(field: &str) -> Sandbox {
    filing(&format!(
        "fill: {field}\npermission: vault\nconfidence: 50%"
    ))
}

fn pass(sandbox: &Sandbox) {
    sandbox.ok(&["run", "--due"]);
}

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    std::fs::rename(sandbox.vault().join(from), sandbox.vault().join(to)).unwrap();
}

fn confidence(sandbox: &Sandbox, value: &str, text: &str) -> f32 {
    let ranked = suggest(sandbox, &FOLDER, text).ranked;
    ranked
        .iter()
        .find(|it| it.value == value)
        .map_or(0.0, |it| it.confidence)
}

#[track_caller]
fn assert_followed(sandbox: &Sandbox) {
    let best = suggest(sandbox, &FOLDER, SECOND).ranked.remove(0);
    assert_eq!(
        (best.value.as_str(), best.lesson),
        ("Recipes", Some(path("Recipes/First.md")))
    );
    assert_eq!(sure(&suggest(sandbox, &FOLDER, UNRELATED)), ["Garden"]);
}

#[test]
fn after_one_move_by_the_owner_a_similar_note_follows_even_past_keep() {
    let sandbox = unasked("folder");
    rename(&sandbox, "Garden/First.md", "Recipes/First.md");
    sandbox.due_in_days(100);
    sandbox.due_in_days(102);
    assert_followed(&sandbox);
    sandbox
        .write("Inbox/Second.md", SECOND)
        .write("Inbox/Other.md", UNRELATED);
    sandbox.due_in_days(103);
    assert!(sandbox.exists("Recipes/Second.md") && sandbox.exists("Garden/Other.md"));
}

#[test]
fn a_phrase_in_common_with_a_corrected_note_is_no_reason_to_be_sure() {
    for (corrected, other) in [
        (
            "Sent from my iPhone\nmortgage",
            "Sent from my iPhone\ncat vaccine",
        ),
        (
            "https://www.youtube.com/watch?v=abc1",
            "https://www.youtube.com/watch?v=Hh77",
        ),
        ("明天记得去买菜", "明天记得去交周报"),
    ] {
        let sandbox = tidy_vault(15);
        sandbox.job(
            "Filing",
            "for-each: Inbox\nmodel: none\nfill: folder\npermission: vault",
            "",
        );
        sandbox.write("Inbox/First.md", format!("{corrected}\n"));
        pass(&sandbox);
        std::fs::create_dir(sandbox.vault().join("Home")).unwrap();
        rename(&sandbox, "Inbox/First.md", "Home/First.md");
        sandbox.write("Inbox/Rust talk.md", other);
        sandbox.write("Inbox/First again.md", corrected);
        pass(&sandbox);
        assert!(sandbox.exists("Inbox/Rust talk.md"), "{other}");
        assert!(sandbox.exists("Home/First again.md"), "{corrected}");
    }
}

#[test]
fn the_run_note_says_where_a_note_went_that_was_renamed_while_it_waited() {
    let sandbox = filing("fill: folder");
    rename(&sandbox, "Inbox/First.md", "Inbox/Salad.md");
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert!(sandbox.exists("Garden/Salad.md"));
    let notes = sandbox.read(&sandbox.run_notes()[0]);
    assert_has(&notes, "Garden/Salad");
    assert!(!notes.contains("Garden/First"), "{notes}");
}

#[test]
fn a_changed_tag_or_property_is_followed() {
    for (field, wrong, right) in [
        ("tags", "garden", "recipes"),
        ("categories", "[[Garden]]", "[[Recipes]]"),
    ] {
        let sandbox = unasked(field);
        sandbox.replace("Inbox/First.md", wrong, right);
        let found = suggest(&sandbox, &FilingField::of_property(field), SECOND);
        assert_eq!(sure(&found), [right], "{found:?}");
    }
}

#[test]
fn a_value_that_is_new_to_the_vault_is_followed_too() {
    let sandbox = unasked("tags");
    sandbox.replace("Inbox/First.md", "garden", "salad");
    assert_eq!(
        sure(&suggest(&sandbox, &FilingField::Tags, SECOND)),
        ["salad"]
    );
}

#[test]
fn a_rejection_or_an_undo_takes_the_choice_from_similar_notes() {
    let rejected = filing("fill: folder");
    assert!(confidence(&rejected, "Garden", SECOND) > 0.5);
    rejected.ok(&["reject", &rejected.pending_id()]);
    let undone = unasked("folder");
    undone.ok(&[
        "undo",
        undone.json(&["runs"])[0]["run_id"].as_str().unwrap(),
    ]);
    for sandbox in [rejected, undone] {
        assert!(confidence(&sandbox, "Garden", SECOND) < 0.1);
        assert!(confidence(&sandbox, "Garden", UNRELATED) > 0.9);
        rename(&sandbox, "Inbox/First.md", "Recipes/First.md");
        assert_followed(&sandbox);
    }
}

#[test]
fn a_note_that_the_owner_files_while_the_proposal_waits_is_a_lesson() {
    let sandbox = filing("fill: folder");
    rename(&sandbox, "Inbox/First.md", "Recipes/First.md");
    assert_followed(&sandbox);
}

#[test]
fn revise_is_followed_and_its_comment_is_passed_on() {
    let sandbox = filing("fill: folder");
    let note = sandbox.approval_note();
    sandbox
        .replace(
            &note,
            "(write what should be different)",
            "Salads go in Recipes",
        )
        .tick(&note, "Revise");
    sandbox.due_in(jiff::SignedDuration::from_mins(10));
    sandbox.due_in(jiff::SignedDuration::from_mins(20));
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    assert_followed(&sandbox);
    assert_eq!(
        suggest(&sandbox, &FOLDER, SECOND).remarks,
        ["Salads go in Recipes"]
    );
    assert!(suggest(&sandbox, &FOLDER, UNRELATED).remarks.is_empty());
}

#[test]
fn a_corrected_note_that_becomes_private_teaches_nothing() {
    let sandbox = unasked("folder");
    rename(&sandbox, "Garden/First.md", "Recipes/First.md");
    assert_followed(&sandbox);
    sandbox.replace("Recipes/First.md", "Sorrel", "#private Sorrel");
    assert_eq!(
        suggest(&sandbox, &FOLDER, SECOND),
        suggest(&tidy_vault(15), &FOLDER, SECOND)
    );
}

#[test]
fn a_later_move_by_another_job_is_no_correction() {
    let sandbox = unasked("folder");
    let template = "{% set _ = move(from=note.path, to='Taxes') %}";
    sandbox.job(
        "Shift",
        "for-each: Garden\nmodel: none\npermission: vault\nenabled: false",
        template,
    );
    sandbox.ok(&["run", "Shift", "--note", "Garden/First.md"]);
    assert_has(&sandbox.read("Taxes/First.md"), "Sorrel");
    let best = suggest(&sandbox, &FOLDER, SECOND).ranked.remove(0);
    assert_eq!((best.value.as_str(), best.lesson), ("Garden", None));
}

#[test]
fn what_was_filed_unasked_counts_for_less_than_what_was_approved() {
    let [unasked, approved] = ["vault", "ask"].map(|permission| {
        let sandbox = tidy_vault(15);
        let keys = format!("for-each: Inbox\nmodel: none\npermission: {permission}");
        sandbox.job(
            "Filing",
            &keys,
            "{% set _ = move(from=note.path, to='Taxes') %}",
        );
        for number in 0..4 {
            sandbox.write(&format!("Inbox/{number}.md"), format!("{FIRST} {number}"));
        }
        pass(&sandbox);
        if permission == "ask" {
            sandbox.ok(&["approve", &sandbox.pending_id()]);
        }
        assert!(sandbox.list("Inbox").is_empty());
        confidence(&sandbox, "Taxes", SECOND)
    });
    assert!(unasked < 0.5 && approved > 0.5, "{unasked} {approved}");
}
