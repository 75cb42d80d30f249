use super::*;
use crate::support::{assert_has, assert_lacks};

/// The keys of the example job, with nothing asked that need not be.
fn triage(sandbox: &Sandbox) {
    let example = include_str!("../../jobs-examples/Inbox triage.md");
    let job = example.replace("enabled: false", "enabled: true");
    sandbox.write(
        "Automation/Jobs/Filing.md",
        job.replace("permission: ask", "permission: vault"),
    );
    let model = replying(sandbox, Value::Null);
    pass(sandbox);
    assert_eq!((model.count(), sandbox.approval_notes().len()), (0, 0));
    assert_has(&sandbox.status(), "Everything is fine");
    let runs = sandbox.json(&["runs"]);
    pass(sandbox);
    assert_eq!(sandbox.json(&["runs"]), runs);
}

#[test]
fn a_vault_filed_by_folder_gets_a_move_alone() {
    let sandbox = vault(|subject| (format!("{subject}/"), "draft: false".into()));
    triage(&sandbox);
    assert_eq!(sandbox.read("Garden/Slugs.md"), SLUGS);
}

#[test]
fn a_tag_that_is_a_long_shot_does_not_hold_up_a_sure_move() {
    let sandbox = vault(|subject| (format!("{subject}/"), "draft: false".into()));
    let notes = sandbox
        .owner_files()
        .into_keys()
        .filter(|note| note != NOTE);
    for (number, note) in notes.enumerate() {
        sandbox.replace(&note, "draft: false", &format!("tags: [t{}]", number % 12));
    }
    filing(&sandbox, "fill: [tags]");
    pass(&sandbox);
    assert_has(&approval(&sandbox), "% sure");
    sandbox.remove("Automation/Jobs/Filing.md");
    sandbox.job(
        "Both",
        "for-each: Inbox\nfill: [folder, tags]\npermission: vault",
        "",
    );
    pass(&sandbox);
    assert_eq!(sandbox.read("Garden/Slugs.md"), SLUGS);
}

#[test]
fn a_vault_filed_by_tag_gets_a_tag_and_the_note_joins_the_others() {
    let sandbox = vault(|subject| (String::new(), format!("tags: [topic/{subject}]")));
    triage(&sandbox);
    let tagged = format!("---\ntags:\n  - topic/Garden\n---\n{SLUGS}");
    assert_eq!(sandbox.read("Slugs.md"), tagged);
}

#[test]
fn a_vault_filed_by_category_gets_a_link_in_a_list() {
    let sandbox = vault(|subject| {
        (
            "Notes/".into(),
            format!("categories:\n  - \"[[{subject}]]\""),
        )
    });
    triage(&sandbox);
    let filed = format!("---\ncategories:\n  - \"[[Garden]]\"\n---\n{SLUGS}");
    assert_eq!(sandbox.read("Notes/Slugs.md"), filed);
}

#[test]
fn a_less_sure_choice_waits_whole_at_any_permission_and_is_undone_whole() {
    for model in ["model: none", ""] {
        let sandbox = by_folder_and_tag();
        filing(
            &sandbox,
            &format!("fill: [folder, tags]\npermission: full\nconfidence: 100%\n{model}"),
        );
        let before = sandbox.owner_files();
        pass(&sandbox);
        assert_eq!(sandbox.owner_files(), before);
        assert_has(&approval(&sandbox), "notes in Garden");
        assert_has(&approval(&sandbox), "has no model to ask");

        answer(&sandbox, &["Approve"]);
        assert_has(&sandbox.read("Garden/Slugs.md"), "- garden");
        sandbox.ok(&[
            "undo",
            sandbox.json(&["runs"])[0]["run_id"].as_str().unwrap(),
        ]);
        assert_eq!(sandbox.owner_files(), before);
    }
}

#[test]
fn an_allowed_change_waits_with_the_rest_of_its_note() {
    let sandbox = by_folder_and_tag();
    filing(
        &sandbox,
        "fill: [folder, tags]\npermission: vault\nask: move(Garden/**)",
    );
    pass(&sandbox);
    assert_eq!(sandbox.read(NOTE), SLUGS);
    assert_has(&approval(&sandbox), "2 changes");
}

#[test]
fn too_little_to_go_on_is_said_once() {
    let sandbox = Sandbox::new();
    sandbox.write(NOTE, SLUGS);
    filing(&sandbox, "fill: [folder, tags, author]");
    let report = sandbox.run(&["run", "Filing", "--json"]).json();
    assert_eq!(report["status"], "unchanged");
    let note = sandbox.read(&sandbox.run_notes()[0]);
    assert_has(&note, "No folder: there is too little to go on");
    assert_has(&note, "No author: that takes a model");
    pass(&sandbox);
    assert_has(&sandbox.status(), "changed nothing");
    assert_eq!(sandbox.json(&["runs"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_dry_run_changes_nothing_and_a_denied_folder_is_never_chosen() {
    let sandbox = by_folder_and_tag();
    filing(&sandbox, "fill: folder\npermission: vault");
    let before = sandbox.owner_files();
    assert_has(
        &sandbox.ok(&["run", "Filing", "--dry-run"]).stdout,
        "Garden/Slugs.md",
    );
    sandbox.configure("deny: [move(Garden/**)]");
    sandbox.run(&["run", "Filing"]);
    assert_eq!(sandbox.owner_files(), before);
    for note in sandbox.approval_notes() {
        assert_lacks(&sandbox.read(&note), "Garden");
    }
}

#[test]
fn a_name_that_is_taken_gets_a_number_and_waits() {
    let sandbox = by_folder_and_tag();
    sandbox.write("Garden/slugs.md", "Older, on slugs and lettuce.\n");
    filing(&sandbox, "fill: folder\npermission: vault");
    pass(&sandbox);
    assert_has(&approval(&sandbox), "name is taken");
    answer(&sandbox, &["Approve"]);
    assert_eq!(sandbox.read("Garden/Slugs 1.md"), SLUGS);
}

#[test]
fn a_note_that_cannot_be_changed_is_named_before_anything_is_spent() {
    let sandbox = by_folder_and_tag();
    let model = replying(&sandbox, Value::Null);
    filing(&sandbox, "fill: [tags, author]\npermission: read-only");
    assert_has(
        &sandbox.run(&["run", "Filing"]).exits(1).stdout,
        "`read-only`",
    );
    filing(&sandbox, "fill: [tags, author]");
    sandbox.write(NOTE, "---\na: [\n---\nSlugs.\n");
    assert_has(
        &sandbox.run(&["run", "Filing"]).exits(1).stdout,
        "not valid YAML",
    );
    sandbox.job("Filing", "fill: tags", "");
    assert_has(
        &sandbox.run(&["run", "Filing"]).exits(1).stdout,
        "needs a note",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn only_a_note_that_is_named_like_them_joins_the_daily_notes() {
    let sandbox = by_folder_and_tag();
    let errands = |number: u32| format!("- [ ] Call mum\n- [ ] Post parcel {number}\n");
    sandbox.write(".obsidian/daily-notes.json", r#"{"folder": "Daily"}"#);
    for day in 10..22 {
        sandbox.write(&format!("Daily/2024-12-{day}.md"), errands(day));
    }
    for (name, number) in [("Errands", 1), ("2024-12-23 0915", 2), ("2024-12-24", 3)] {
        sandbox.write(&format!("Inbox/{name}.md"), errands(number));
    }
    filing(&sandbox, "fill: folder\npermission: vault");
    pass(&sandbox);
    assert!(sandbox.exists("Daily/2024-12-24.md"));
    assert_eq!(sandbox.list("Inbox").len(), 2);
    assert_lacks(&approval(&sandbox), "Daily");
}
