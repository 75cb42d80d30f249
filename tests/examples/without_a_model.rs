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
fn open_tasks_roll_over_from_the_last_daily_note_once_todays_exists() {
    let sandbox = sample();
    let friday = "- [x] Sow\n- [ ] Weed 📅 2030-01-02\n\t- [ ] Paths\n\t- [x] Beds\n- [/] Paint\n";
    sandbox
        .write(&format!("{}.md", day(-3)), friday)
        .write(&format!("{}.md", day(-5)), "- [ ] Old\n");
    sandbox.ok(&["run", "Roll tasks over"]);
    let today = format!("{}.md", day(0));
    assert!(!sandbox.exists(&today));

    sandbox.write(&today, "Rain.\n").ok(&["run", "--due"]);
    assert_has(
        &sandbox.read(&today),
        "- [ ] Weed 📅 2030-01-02\n\t- [ ] Paths\n- [/] Paint\n",
    );
    assert_lacks(&sandbox.read(&today), "Old");
    assert_eq!(sandbox.read(&format!("{}.md", day(-3))), friday);
}
