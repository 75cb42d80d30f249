use super::{day, run_and_approve, sample};
use crate::support::{assert_has, assert_lacks};

#[test]
fn vault_health_gives_the_same_report_twice() {
    let sandbox = sample();
    sandbox
        .write("Garden/unused.png", "x")
        .write("Garden/used.png", "y")
        .write("Photo.md", "![[used.png]]");
    sandbox.ok(&["run", "--due"]);
    sandbox.ok(&["run", "Vault health"]);
    let report = sandbox.read("Vault health.md");
    assert_has(&report, "- `Tomato chutney` in [[Garden/Tomatoes]]");
    assert_has(&report, "- `Clippings/No-dig beds.md`");
    assert_has(&report, "## Unused attachments: 1\n- `Garden/unused.png`");

    assert_eq!(
        sandbox.json(&["run", "Vault health"])["status"],
        "succeeded"
    );
    assert_eq!(sandbox.read("Vault health.md"), report);
}

#[test]
fn only_finished_projects_are_archived() {
    let sandbox = sample();
    run_and_approve(&sandbox, "Archive finished projects");
    assert_eq!(sandbox.list("Projects"), ["Projects/Build a raised bed.md"]);
    assert_has(
        &sandbox.read("Archive/Service the bicycle.md"),
        "\narchived: 20",
    );
}

#[test]
fn notes_are_filed_however_their_type_is_written() {
    let sandbox = sample();
    for (name, value) in [
        ("a", "Meeting"),
        ("b", "[\"[[Books]]\"]"),
        ("c", ""),
        ("d", "notebook"),
        ("e", "\"[[person]]\""),
    ] {
        sandbox.write(
            &format!("Inbox/{name}.md"),
            format!("---\ntype: {value}\n---\n{name}\n"),
        );
    }
    run_and_approve(&sandbox, "File by property");
    assert_eq!(
        sandbox.list("Inbox"),
        ["Inbox/Slugs.md", "Inbox/c.md", "Inbox/d.md"]
    );
    for path in [
        "Meetings/a.md",
        "Books/b.md",
        "People/e.md",
        "Recipes/Leek and potato soup.md",
    ] {
        assert!(sandbox.exists(path), "{path}");
    }
}

#[test]
fn open_tasks_move_whole_into_todays_note_once_it_exists() {
    let sandbox = sample();
    let [today, friday, earlier] = [0, -3, -5].map(|offset| format!("{}.md", day(offset)));
    sandbox
        .write(&friday, "- [x] Sow\n- [ ] Weed ^w\n\t- [ ] Paths\n\t- [x] Beds\n\t- a remark\n- [ ] \n- [ ] Stretch\n\t- [ ] Legs\n- [/] Paint\n")
        .write(&earlier, "- [ ] Weed ^w\n- Shed\n\t- [ ] Old\n- [ ] Sow\n")
        .write("Plan.md", format!("![[{}#^w]]", day(-3)))
        .replace("Automation/Jobs/Roll tasks over.md", "enabled: false", "enabled: true")
        .ok(&["run", "--due"]);
    assert!(!sandbox.exists(&today));

    sandbox
        .write(&today, "- [x] Stretch ✅ 2020-01-01\n")
        .ok(&["run", "--due"]);
    assert_eq!(
        sandbox.read(&today),
        "- [x] Stretch ✅ 2020-01-01\n\n## Carried over\n- [ ] Weed ^w\n\t- [ ] Paths\n\t- [x] Beds\n\t- a remark\n- [/] Paint\n- [ ] Old\n"
    );
    assert_eq!(
        sandbox.read(&friday),
        "- [x] Sow\n- [ ] \n- [ ] Stretch\n\t- [ ] Legs\n"
    );
    assert_eq!(sandbox.read(&earlier), "- [ ] Weed ^w\n- Shed\n- [ ] Sow\n");
    assert_eq!(sandbox.read("Plan.md"), format!("![[{}#^w]]", day(0)));
}

#[test]
fn only_tasks_that_are_long_done_with_all_their_subtasks_are_archived() {
    let sandbox = sample();
    let staying = format!(
        "- [x] New ✅ {}\n- [x] Undated\n- [x] Half ✅ 2020-01-01\n\t- [ ] Rest\n",
        day(-1)
    );
    sandbox.write(
        "Shed.md",
        format!("- [x] Old ✅ 2020-01-01\n\t- [x] Part\n{staying}"),
    );
    run_and_approve(&sandbox, "Archive done tasks");
    assert_eq!(sandbox.read("Shed.md"), staying);
    assert_eq!(
        sandbox.read("Archive/Done tasks.md"),
        "## Shed\n- [x] Old ✅ 2020-01-01\n\t- [x] Part\n"
    );
    assert_eq!(
        sandbox.json(&["run", "Archive done tasks"])["changes"],
        serde_json::json!([])
    );
}

#[test]
fn tags_are_renamed_mentions_linked_and_copies_merged() {
    let sandbox = sample();
    sandbox
        .write("Day 1.md", "unfilled")
        .write("Day 2.md", "unfilled")
        .write("Shed.md", "Turn the compost. #to-do\n")
        .write("Shed 1.md", "Turn the compost. #to-do\n");
    for job in ["Merge duplicates", "Rename tags", "Link mentions"] {
        run_and_approve(&sandbox, job);
    }
    assert_has(
        &sandbox.read("Shed.md"),
        "---\nTurn the [[Compost|compost]]. #todo\n",
    );
    assert!(!sandbox.exists("Shed 1.md") && sandbox.exists("Day 2.md"));
}

#[test]
fn a_tagged_note_is_split_at_its_sections() {
    let sandbox = sample();
    let text = "---\ntags: [split]\n---\nIntro.\n\n## Why?\nBecause.\n```\n## Code\n```\n\n## How\n### So\nThus.\n";
    sandbox.write("Long.md", text);
    run_and_approve(&sandbox, "Split a long note");
    assert_has(
        &sandbox.read("Long.md"),
        "Intro.\n\n[[Long - Why]]\n\n[[Long - How]]\n",
    );
    assert_lacks(&sandbox.read("Long.md"), "split");
    assert_eq!(sandbox.read("Long - How.md"), "## How\n### So\nThus.\n");
}

#[test]
fn the_project_index_follows_a_deletion() {
    let sandbox = sample();
    sandbox
        .write("Projects/Plain.md", "No properties.")
        .replace(
            "Automation/Jobs/Project index.md",
            "enabled: false",
            "enabled: true",
        )
        .ok(&["run", "--due"]);
    assert_has(
        &sandbox.read("Project index.md"),
        "## done\n- [[Projects/Service the bicycle",
    );
    sandbox.remove("Projects/Service the bicycle.md");
    sandbox.ok(&["run", "--due"]);
    assert_lacks(&sandbox.read("Project index.md"), "bicycle");
    assert_has(
        &sandbox.read("Project index.md"),
        "## no status\n- [[Projects/Plain",
    );
}
