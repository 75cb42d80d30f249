//! The runner's notes stay few, and add nothing to the owner's tags, fields and graph.

use jiff::{SignedDuration, Timestamp};
use vaultrun::catalog::{LinkName, resolve};
use vaultrun::markdown::parse;
use vaultrun::vault::{Clock, VaultPath};

use super::{last_run, pass};
use crate::support::{Sandbox, assert_has, assert_lacks};

const FILE: &str = "{{ edit(path=note, new='status:: filed #filed [[Home]]') }}\
    {{ move(from=note, to='Filed/' ~ note.path[6:]) }}Filed [[{{ note.path }}]] under #inbox/done, see [[Home]] and [[Nowhere]].\nmood:: calm";

fn filing(permission: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let keys = format!("for-each: Inbox\nmodel: none\npermission: {permission}");
    sandbox
        .write("Home.md", "# Home\n")
        .job("File", &keys, FILE);
    sandbox
}

/// Returns the path that each pass's run note had at first.
fn file(sandbox: &Sandbox, notes: std::ops::Range<usize>) -> Vec<String> {
    let file_one = |number| {
        let passes = sandbox
            .write(&format!("Inbox/N{number}.md"), format!("Note {number}\n"))
            .due_in_days(0)
            .passes;
        passes[0].note.as_ref().unwrap().to_string()
    };
    notes.map(file_one).collect()
}

fn logs(sandbox: &Sandbox) -> Vec<String> {
    let mut notes = sandbox.run_notes();
    notes.retain(|note| note.contains("Run log"));
    notes
}

/// The ids that a log offers for undo.
fn ids_in(log: &str) -> Vec<String> {
    let ids = log.split(", id `").skip(1);
    ids.map(|rest| rest[..6].to_owned()).collect()
}

/// Returns how many of the runner's notes link to `Home`.
#[track_caller]
fn assert_quiet(sandbox: &Sandbox) -> usize {
    let files: Vec<VaultPath> = (sandbox.list("").iter())
        .filter_map(|path| path.parse().ok())
        .collect();
    let named = |name: &LinkName| -> Vec<VaultPath> {
        (files
            .iter()
            .filter(|file| LinkName::of(file.as_str()) == *name)
            .cloned())
        .collect()
    };
    let mut backlinks = 0;
    for path in sandbox.list("Automation") {
        if path.contains("/Jobs/") || !path.ends_with(".md") {
            continue;
        }
        let text = sandbox.read(&path);
        let parsed = parse(&text);
        assert!(
            parsed.all_tags().is_empty() && !text.contains("::"),
            "{text}"
        );
        assert!(
            parsed.tasks.is_empty() || path.contains("/Approvals/"),
            "{text}"
        );
        for link in &parsed.links {
            assert!(
                resolve(&link.target, None, &named).is_some(),
                "{} in {text}",
                link.target
            );
        }
        backlinks += usize::from(parsed.links.iter().any(|link| link.target == "Home"));
    }
    backlinks
}

#[test]
fn a_month_of_120_passes_leaves_few_notes_and_each_pass_can_be_undone() {
    let sandbox = filing("vault");
    let start = Timestamp::now() + SignedDuration::from_mins(1);
    let look = |hours: i64| {
        let now = start + SignedDuration::from_hours(hours);
        sandbox
            .due_by(Clock::new(move || now))
            .unwrap()
            .passes
            .len()
    };
    for number in 0..120 {
        sandbox.write(&format!("Inbox/N{number}.md"), format!("Note {number}\n"));
        assert_eq!(look(6 * number), 1);
    }
    let notes = sandbox.run_notes();
    assert!(notes.len() <= 17, "{notes:#?}");
    assert_eq!(assert_quiet(&sandbox), 10);
    let date = regex::Regex::new(r"\d{4}-?\d\d-?\d\d").unwrap();
    assert!(
        !notes
            .iter()
            .any(|note| date.is_match(note.rsplit('/').next().unwrap()))
    );
    assert!(sandbox.list(".trash").is_empty());

    sandbox.replace(
        "Automation/Jobs/File.md",
        "model:",
        "enabled: false\nmodel:",
    );
    for note in notes {
        match ids_in(&sandbox.read(&note)).join(", ") {
            ids if ids.is_empty() => sandbox.replace(&note, "run_undo: false", "run_undo: true"),
            ids => sandbox.replace(&note, "run_undo_id:", &format!("run_undo_id: {ids}")),
        };
    }
    look(6 * 119 + 1);
    for number in 0..120 {
        assert_eq!(
            sandbox.read(&format!("Inbox/N{number}.md")),
            format!("Note {number}\n")
        );
    }
    for log in logs(&sandbox) {
        assert_has(&sandbox.read(&log), "run_undo_id:\n");
        assert!(ids_in(&sandbox.read(&log)).is_empty());
    }
    assert!(sandbox.run_notes().len() <= 17);
    assert_quiet(&sandbox);
}

#[test]
fn an_approval_note_is_quiet_and_a_run_note_loses_its_links_to_what_has_gone() {
    let sandbox = filing("ask");
    let note = file(&sandbox, 0..1).remove(0);
    assert_eq!(assert_quiet(&sandbox), 2);
    pass(sandbox.tick(&sandbox.approval_note(), "Approve"));
    sandbox
        .write(&note, sandbox.read(&note) + "\nMine: [[Filed/N0]].\n")
        .remove("Home.md");
    pass(&sandbox);
    assert_has(&sandbox.read(&note), "see Home and Nowhere");
    sandbox.remove("Filed/N0.md");
    pass(&sandbox);
    assert_eq!(parse(&sandbox.read(&note)).links.len(), 1);
}

#[test]
fn a_run_note_that_the_owner_has_touched_is_not_folded_and_a_late_tick_counts() {
    let sandbox = filing("vault");
    let notes = file(&sandbox, 0..5);
    let ticked_offline = sandbox
        .read(&notes[4])
        .replace("run_undo: false", "run_undo: true");
    sandbox
        .write(&notes[0], sandbox.read(&notes[0]) + "Mine.\n")
        .replace(&notes[1], "run_id", "rating: 5\nrun_id")
        .write("Index.md", format!("[[{}]]", notes[2]))
        .replace(&notes[3], "run_id", "updated: 2027-01-01\nrun_id");
    file(&sandbox, 5..15);
    let exist: Vec<_> = notes.iter().map(|note| sandbox.exists(note)).collect();
    assert_eq!(exist, [true, true, true, false, false]);

    sandbox.replace(
        "Automation/Jobs/File.md",
        "model:",
        "enabled: false\nmodel:",
    );
    pass(sandbox.write(&notes[4], ticked_offline));
    assert_eq!(sandbox.read("Inbox/N4.md"), "Note 4\n");
}

#[test]
fn a_log_says_what_it_could_not_undo_and_keeps_the_owners_lines() {
    let sandbox = filing("vault");
    file(&sandbox, 0..12);
    sandbox.replace(
        "Automation/Jobs/File.md",
        "model:",
        "enabled: false\nmodel:",
    );
    let log = logs(&sandbox).remove(0);
    let oldest = sandbox.json(&["runs"])[11].clone();
    assert_eq!(oldest["note"], log);
    pass(sandbox.write(&log, sandbox.read(&log) + "Mine.\n").replace(
        &log,
        "run_undo_id:",
        "run_undo_id: nosuch",
    ));
    assert_has(&sandbox.read(&log), "Nothing was undone for nosuch");

    // An undo that would cost later text is a problem, and so gets a run note again.
    let id = oldest["run_id"].as_str().unwrap();
    sandbox.replace("Filed/N0.md", "filed #filed", "reworded by me");
    pass(sandbox.replace(&log, "run_undo_id:", &format!("run_undo_id: {id}")));
    let note = sandbox.json(&["runs", id])["note"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_has(&sandbox.read(&note), "could not be undone in full");
    assert_lacks(&sandbox.read(&log), "nosuch");
    assert_has(&sandbox.read(&log), "Mine.\n");
    assert_eq!(last_run(&sandbox)["status"], "succeeded");
}

#[test]
fn only_what_is_the_runners_alone_leaves_the_trash_again() {
    let sandbox = filing("vault");
    let notes = file(&sandbox, 0..12);
    let in_trash = |note: &String| format!(".trash/{}", note.rsplit('/').next().unwrap());
    sandbox
        .replace(&notes[9], "run_id", "rating: 5\nrun_id")
        .write(&in_trash(&notes[10]), sandbox.read(&notes[10]))
        .remove(&notes[10]);
    sandbox.due_in_days(31);
    sandbox.due_in_days(33);
    assert_eq!(
        (sandbox.run_notes().len(), sandbox.list(".trash").len()),
        (0, 11)
    );
    sandbox.write(&in_trash(&notes[11]), "Changed in the trash.\n");

    sandbox.write("Inbox/Later.md", "Later\n").due_in_days(34);
    sandbox.due_in_days(66);
    sandbox.due_in_days(68);
    let mut left = sandbox.list(".trash");
    left.retain(|note| !sandbox.read(note).contains("Later"));
    let mut kept: Vec<_> = notes[9..].iter().map(in_trash).collect();
    kept.sort();
    assert_eq!(left, kept);
}

#[test]
fn the_status_names_the_setting_that_keeps_approval_boxes_out_of_task_queries() {
    let sandbox = filing("ask");
    pass(sandbox.write(
        ".obsidian/community-plugins.json",
        r#"["obsidian-tasks-plugin", "dataview"]"#,
    ));
    assert_lacks(&sandbox.status(), "queries");
    file(&sandbox, 0..1);
    assert_has(
        &sandbox.status(),
        "add `path does not include Automation/` to Global Query",
    );
    assert_has(&sandbox.status(), "`FROM -\"Automation\"`");
    for settings in [
        r#"{"globalQuery": "path does not include Automation/"}"#,
        r##"{"globalFilter": "#task"}"##,
    ] {
        pass(sandbox.write(
            ".obsidian/plugins/obsidian-tasks-plugin/data.json",
            settings,
        ));
        assert_lacks(&sandbox.status(), "Global Query");
    }
}
