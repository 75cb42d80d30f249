use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

/// A note that is mostly about the garden, and a little about cooking.
fn proposed(keys: &str) -> Sandbox {
    let sandbox = by_folder_and_tag();
    sandbox.write(NOTE, format!("{SLUGS}Salt, and an onion.\n"));
    filing(&sandbox, &format!("fill: [tags, folder]\n{keys}"));
    pass(&sandbox);
    sandbox
}

fn box_for(sandbox: &Sandbox, value: &str) -> String {
    let note = approval(sandbox);
    let mut boxes = note.lines().filter_map(|line| line.strip_prefix("- [ ] "));
    let found = boxes.find(|label| label.ends_with(&format!("`{value}`")));
    found
        .unwrap_or_else(|| panic!("no box for {value} in {note}"))
        .to_owned()
}

#[test]
fn a_runner_up_is_applied_instead_with_or_without_approve() {
    for also in [&[][..], &["Approve"]] {
        let sandbox = proposed("");
        let (folder, tag) = (box_for(&sandbox, "Recipes"), box_for(&sandbox, "recipes"));
        answer(&sandbox, &[&[folder.as_str(), tag.as_str()], also].concat());
        assert_has(&sandbox.read("Recipes/Slugs.md"), "tags:\n  - recipes\n---");
        let run = &sandbox.json(&["runs"])[0];
        assert_eq!(run["status"], "succeeded");
        let run_note = sandbox.read(&sandbox.run_notes()[0]);
        assert_eq!(run_note.matches("runner-up that you ticked").count(), 2);
        sandbox.ok(&["undo", run["run_id"].as_str().unwrap()]);
        assert_lacks(&sandbox.read(NOTE), "tags");
    }
}

#[test]
fn one_field_can_be_exchanged_or_skipped_alone() {
    let sandbox = proposed("");
    answer(&sandbox, &[&box_for(&sandbox, "recipes")]);
    assert_has(&sandbox.read("Garden/Slugs.md"), "tags:\n  - recipes\n---");

    let sandbox = proposed("");
    answer(&sandbox, &["Skip change 1", "Approve"]);
    assert_lacks(&sandbox.read("Garden/Slugs.md"), "tags");
}

#[test]
fn a_runner_up_is_judged_by_the_rules_of_the_day() {
    let sandbox = proposed("");
    sandbox.configure("deny: [move(Recipes/**)]");
    sandbox.tick(&sandbox.approval_note(), &box_for(&sandbox, "Recipes"));
    sandbox.run(&["run", "--due"]);
    assert!(!sandbox.exists("Recipes/Slugs.md") && !sandbox.exists("Garden/Slugs.md"));
    assert_lacks(&approval(&proposed("deny: move(Recipes/**)")), "`Recipes`");
}

#[test]
fn among_several_notes_a_runner_up_waits_for_approve() {
    let sandbox = by_folder_and_tag();
    sandbox.write("Inbox/Tyre.md", "The tyre, the wheel and the chain.\n");
    filing(&sandbox, "fill: \"folder (Garden | Bicycle | Recipes)\"");
    pass(&sandbox);
    answer(&sandbox, &[&box_for(&sandbox, "Recipes")]);
    assert_eq!(sandbox.list("Inbox").len(), 2);
    answer(&sandbox, &["Approve"]);
    assert!(sandbox.exists("Recipes/Slugs.md") && sandbox.exists("Bicycle/Tyre.md"));
}

#[test]
fn an_unclear_or_edited_choice_applies_nothing() {
    let sandbox = by_folder_and_tag();
    filing(&sandbox, "fill: \"folder (Garden | Bicycle | Recipes)\"");
    pass(&sandbox);
    answer(
        &sandbox,
        &[&box_for(&sandbox, "Recipes"), &box_for(&sandbox, "Bicycle")],
    );
    assert_has(&approval(&sandbox), "Tick only one");

    let label = box_for(&sandbox, "Recipes");
    let note = sandbox.approval_note();
    sandbox
        .tick(&note, &label)
        .replace(&note, "`Recipes`", "`Elsewhere`");
    pass(&sandbox);
    assert_has(&approval(&sandbox), "The preview was edited");
    assert!(sandbox.exists(NOTE));
}

#[test]
fn with_no_model_revise_follows_the_names_in_the_comment() {
    for (comment, path, tags) in [
        (
            "It belongs in BICYCLE, not in Garden",
            "Bicycle",
            "  - bicycle\n",
        ),
        (
            "Tag it #recipes and #bicycle",
            "Garden",
            "  - recipes\n  - bicycle\n",
        ),
        (
            "Don’t put it in the garden. Instead use Bicycle",
            "Bicycle",
            "  - bicycle\n",
        ),
        ("Bicycle instead of in Garden", "Bicycle", "  - bicycle\n"),
        ("garden.", "Garden", "  - garden\n"),
        ("From the inbox to Bicycle", "Bicycle", "  - bicycle\n"),
        (
            "放到Bicycle里, keep #garden",
            "Bicycle",
            "  - bicycle\n  - garden\n",
        ),
    ] {
        let sandbox = proposed("");
        revise(&sandbox, comment, &[]);
        answer(&sandbox, &["Approve"]);
        assert_has(
            &sandbox.read(&format!("{path}/Slugs.md")),
            &format!("tags:\n{tags}---"),
        );
    }
}

#[test]
fn with_no_model_a_comment_that_names_nothing_brings_the_next_best() {
    let sandbox = proposed("permission: vault\nconfidence: 100%");
    revise(&sandbox, "Wrong place", &[]);
    assert_has(&approval(&sandbox), "the next best");
    answer(&sandbox, &["Approve"]);
    assert!(sandbox.exists("Recipes/Slugs.md"));
}

#[test]
fn revise_asks_the_model_even_where_the_classifier_was_sure() {
    let sandbox = by_folder_and_tag();
    sandbox.write("Pests/Mice.md", "Traps.\n");
    let model = replying(&sandbox, json!({"folder": "Pests"}));
    filing(&sandbox, "fill: folder");
    pass(&sandbox);
    assert_eq!(model.count(), 0);
    revise(&sandbox, "Animals go in pests", &[]);
    assert_has(&model.chats()[0].prompt(), "Animals go in pests");
    answer(&sandbox, &["Approve"]);
    assert!(sandbox.exists("Pests/Slugs.md"));
}

#[test]
fn with_no_model_revise_can_leave_a_field_alone() {
    let sandbox = proposed("");
    revise(&sandbox, "No tags, please", &[]);
    assert_has(&approval(&sandbox), "No tags, as your comment says.");
    revise(&sandbox, "Wrong place", &[]);
    answer(&sandbox, &["Approve"]);
    assert_lacks(&sandbox.read("Recipes/Slugs.md"), "tags");

    let sandbox = proposed("");
    revise(&sandbox, "Leave it in the inbox", &[]);
    answer(&sandbox, &["Approve"]);
    assert_has(&sandbox.read(NOTE), "- garden");
}

#[test]
fn with_no_model_a_later_comment_does_not_bring_back_an_earlier_wish() {
    let sandbox = proposed("");
    for comment in ["Recipes", "Bicycle", "Tag it #garden"] {
        revise(&sandbox, comment, &[]);
    }
    assert_lacks(&approval(&sandbox), "not sure enough");
    answer(&sandbox, &["Approve"]);
    assert_has(&sandbox.read("Bicycle/Slugs.md"), "tags:\n  - garden\n---");
}

fn rejected() -> Sandbox {
    let sandbox = by_folder_and_tag();
    filing(&sandbox, "fill: [folder, tags]");
    pass(&sandbox);
    answer(&sandbox, &["Reject"]);
    sandbox.write("Inbox/More slugs.md", format!("{SLUGS}Again.\n"));
    sandbox
}

#[test]
fn what_was_turned_down_is_named_and_is_one_tick_away() {
    let sandbox = rejected();
    pass(&sandbox);
    let note = approval(&sandbox);
    assert_has(&note, "You turned down Garden for Slugs");
    assert_lacks(&note, "Garden/More slugs.md");
    assert_lacks(&note, "+tags");
    answer(&sandbox, &[&box_for(&sandbox, "Garden")]);
    assert!(sandbox.exists("Garden/More slugs.md"));
}

#[test]
fn the_model_hears_what_was_turned_down() {
    let sandbox = rejected();
    let model = replying(&sandbox, json!({"folder": null, "tags": []}));
    pass(&sandbox);
    assert_has(
        &model.chats()[0].prompt(),
        "- Garden (the owner turned it down for a similar note)",
    );
}

#[test]
fn a_note_follows_another_into_an_archive_only_when_approved() {
    let sandbox = by_folder_and_tag();
    filing(&sandbox, "fill: folder\npermission: vault");
    pass(&sandbox);
    let vault = sandbox.vault();
    std::fs::create_dir(vault.join("4 Archive")).unwrap();
    std::fs::rename(
        vault.join("Garden/Slugs.md"),
        vault.join("4 Archive/Slugs.md"),
    )
    .unwrap();
    pass(&sandbox);
    sandbox.write("Inbox/More slugs.md", format!("{SLUGS}Again.\n"));
    pass(&sandbox);
    assert_has(&approval(&sandbox), "when you were done with it");
    answer(&sandbox, &[&box_for(&sandbox, "Garden")]);
    assert!(sandbox.exists("Garden/More slugs.md"));
}
