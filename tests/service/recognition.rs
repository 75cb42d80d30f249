//! What a job has handled is content, not a file event.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use super::{NOTHING, due, in_state};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const QUESTION: &str = "---\ntags: [a, b]\nrating: 3\n---\nWhy do the beans wilt in the afternoon?\nThe soil is damp.\n";
const ANSWER: &str = r#"{% set _ = edit(path=note.path, new="Answered.") %}{{ note.title }}"#;

fn answering(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let keys = format!("model: none\npermission: vault\nfor-each: Inbox\n{keys}");
    sandbox.job("Answer", &keys, ANSWER);
    sandbox.write("Inbox/Beans.md", QUESTION);
    assert_eq!(due(&sandbox), ["Answer: Beans"]);
    sandbox
}

fn set(sandbox: &Sandbox, note: &str, key: &str, value: &str) {
    let text = sandbox.read(note);
    let body = text
        .strip_prefix("---\n")
        .map_or(format!("---\n{text}"), str::to_owned);
    let kept = body
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(key));
    sandbox.write(
        note,
        format!("---\n{key}: {value}\n{}", kept.collect::<String>()),
    );
}

#[test]
fn how_a_note_is_saved_is_no_change() {
    let sandbox = answering("trigger: changed");
    let answered = sandbox.read("Inbox/Beans.md");
    let restyled = "rating: \"3\"\nDate Modified: today\ntags:\n  - a\n  - b";
    for text in [
        answered.replace('\n', "\r\n"),
        format!("\u{feff}{answered}"),
        answered.replace("tags: [a, b]\nrating: 3", restyled),
        String::new(),
        answered.clone(),
    ] {
        sandbox.write("Inbox/Beans.md", text);
        assert_eq!(due(&sandbox), NOTHING);
    }
    set(&sandbox, "Inbox/Beans.md", "rating", "4");
    assert_eq!(due(&sandbox), ["Answer: Beans"]);
}

#[test]
fn a_version_that_was_handled_is_not_handled_again_when_sync_brings_it_back() {
    let sandbox = answering("trigger: changed");
    let first = sandbox.read("Inbox/Beans.md");
    sandbox.write("Inbox/Beans.md", format!("{first}And the peas?\n"));
    assert_eq!(due(&sandbox), ["Answer: Beans"]);
    let second = sandbox.read("Inbox/Beans.md");
    for text in [&first, &second, QUESTION, &first.replace('\n', "\r\n")] {
        sandbox.write("Inbox/Beans.md", text);
        assert_eq!(due(&sandbox), NOTHING);
    }
}

/// Sets a property of the answered note, in a save that many seconds after the last.
fn set_after(sandbox: &Sandbox, seconds: u64, key: &str, value: &str) {
    let path = sandbox.vault().join("Inbox/Beans.md");
    let saved = path.metadata().unwrap().modified().unwrap() + Duration::from_secs(seconds);
    set(sandbox, "Inbox/Beans.md", key, value);
    fs::File::open(path).unwrap().set_modified(saved).unwrap();
}

#[test]
fn a_property_that_holds_the_time_of_the_save_is_a_stamp_at_once() {
    let sandbox = answering("trigger: changed");
    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(2);
    for (key, format) in [
        ("zuletzt", "%d.%m.%Y %H:%M"),
        ("iso", "%Y-%m-%dT%H:%M"),
        ("ts", "%s"),
        ("修改时间", "%Y年%m月%d日 %H:%M"),
        ("saved", "%A, %B %-dth %Y, %-I:%M:%S %P"),
    ] {
        set_after(&sandbox, 40, key, &later.strftime(format).to_string());
        assert_eq!(due(&sandbox), NOTHING, "{key}");
    }
}

#[test]
fn a_property_that_answers_our_writes_is_a_stamp_until_the_owner_sets_it() {
    let sandbox = answering("trigger: changed");
    let runs = |seconds, value| {
        set_after(&sandbox, seconds, "n", value);
        due(&sandbox).len()
    };
    assert_eq!(["1", "2", "3", "4"].map(|n| runs(2, n)), [1, 1, 0, 0]);
    assert_eq!([runs(600, "5"), runs(2, "6")], [1, 1]);
}

#[test]
fn a_number_that_the_owner_sets_after_each_answer_stays_a_change() {
    let sandbox = answering("trigger: changed");
    for (key, start) in [
        ("page", "4"),
        ("revision", ""),
        ("due", "2031-03-05T11:00:0"),
    ] {
        for round in 1..5 {
            set_after(&sandbox, 120, key, &format!("{start}{round}"));
            assert_eq!(due(&sandbox), ["Answer: Beans"], "{key} {round}");
        }
    }
}

#[test]
fn what_the_linter_does_is_no_change() {
    let sandbox = answering("trigger: changed");
    let note = "Inbox/Beans.md";
    sandbox.replace(
        note,
        "damp.",
        "damp.\n## Ideas\n- shade\n  - a net\n- water",
    );
    assert_eq!(due(&sandbox).len(), 1);
    for (old, new) in [
        ("## Ideas\n", "\n## Ideas\n\n"),
        ("- shade\n  - a net", "* shade\n\t* a net"),
        ("Why do", "# Beans\n\nWhy do"),
        ("rating:", "title: Beans\ndate created: 2020-01-01\nrating:"),
        ("Why do", "updated:: monday\nWhy do"),
        ("monday", "tuesday"),
    ] {
        assert_eq!(due(sandbox.replace(note, old, new)), NOTHING, "{new}");
    }
    for (old, new) in [
        ("\t* a net", "* a net"),
        ("# Beans", "# Peas"),
        ("2020", "2021"),
        ("Why do", "sown:: May\nWhy do"),
        ("May", "June"),
    ] {
        assert_eq!(due(sandbox.replace(note, old, new)).len(), 1, "{new}");
    }
}

#[test]
fn a_link_that_was_repaired_after_a_rename_is_no_change() {
    let sandbox = answering("trigger: changed");
    let note = "Inbox/Beans.md";
    sandbox
        .write("Old soil.md", "Clay.")
        .write("Sun.md", "Hot.");
    sandbox.replace(
        note,
        "damp.",
        "[[Old soil|damp]]: [Old soil](Old%20soil.md)",
    );
    set(&sandbox, note, "bed", "\"[[Old soil]]\"");
    assert_eq!(due(&sandbox).len(), 1);
    let vault = sandbox.vault();
    fs::rename(vault.join("Old soil.md"), vault.join("New soil.md")).unwrap();
    sandbox.write(note, sandbox.read(note).replace("Old", "New"));
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.replace(note, "[[New soil|", "[[Sun|");
    assert_eq!(due(&sandbox).len(), 1);
}

#[test]
fn a_note_that_comes_back_hours_later_with_other_line_endings_is_known() {
    let sandbox = answering("trigger: changed");
    let text = sandbox.read("Inbox/Beans.md");
    sandbox.remove("Inbox/Beans.md");
    assert_eq!(due(&sandbox), NOTHING);
    in_state(
        &sandbox,
        "UPDATE catalog_files SET missing_since = missing_since - 5 * 3600000",
    );
    sandbox.write("Inbox/Beans.md", text.replace('\n', "\r\n"));
    assert_eq!(due(&sandbox), NOTHING);
}

#[test]
fn the_owners_properties_never_become_stamps() {
    let sandbox = answering("trigger: changed");
    for day in 1..5 {
        set(
            &sandbox,
            "Inbox/Beans.md",
            "due",
            &format!("2031-03-0{day}"),
        );
        assert_eq!(due(&sandbox), ["Answer: Beans"]);
    }
}

#[test]
fn changing_the_ignored_properties_makes_nothing_due() {
    let sandbox = answering("trigger: changed");
    set(&sandbox, "Inbox/Beans.md", "updated", "monday");
    assert_eq!(due(&sandbox), NOTHING);
    sandbox.configure("ignore-properties: [rating]\nprivate-where: 'tag:#secret'");
    assert_eq!(due(&sandbox), NOTHING);
    set(&sandbox, "Inbox/Beans.md", "rating", "5");
    assert_eq!(due(&sandbox), NOTHING);
    set(&sandbox, "Inbox/Beans.md", "updated", "tuesday");
    assert_eq!(due(&sandbox), ["Answer: Beans"]);
}

#[test]
fn a_note_that_was_only_saved_differently_during_an_upgrade_is_not_due() {
    let sandbox = answering("trigger: changed");
    let answered = sandbox.read("Inbox/Beans.md");
    in_state(
        &sandbox,
        "DELETE FROM catalog_texts; UPDATE catalog_state SET recipe = NULL",
    );
    let stamped = answered.replace("rating: 3\n", "rating: 3\nupdated: today\n");
    sandbox.write("Inbox/Beans.md", stamped.replace('\n', "\r\n"));
    assert_eq!(due(&sandbox), NOTHING);
}

#[test]
fn a_stamp_does_not_stop_undo() {
    let sandbox = Sandbox::new();
    let body = r#"{% set _ = create(path="New.md", content="Made.") %}
{% set _ = properties(path="Old.md", set={"status": "done", "updated": "by the job"}) %}"#;
    sandbox
        .write("Old.md", "---\nupdated: before\n---\nOld.\n")
        .job("Job", "model: none\npermission: vault", body);
    let run = sandbox.json(&["run", "Job"])["run_id"]
        .as_str()
        .unwrap()
        .to_owned();
    for note in ["New.md", "Old.md"] {
        set(&sandbox, note, "updated", "2031-01-01T10:00");
    }
    sandbox.ok(&["undo", &run]);
    assert!(!sandbox.exists("New.md"));
    assert_eq!(
        sandbox.read("Old.md"),
        "---\nupdated: 2031-01-01T10:00\n---\nOld.\n"
    );
}

#[test]
fn an_edit_made_while_the_model_thinks_is_the_owners() {
    let sandbox = Arc::new(Sandbox::new());
    let owner = sandbox.clone();
    let model = ScriptedModel::new(move |chat| {
        if !chat.prompt().contains("peas") {
            owner.write("Inbox/Beans.md", format!("{QUESTION}And the peas?\n"));
        }
        Turn::say("Answered.")
    });
    let keys =
        "for-each: Inbox\ntrigger: changed\noutput: \"{{ note.path }}\"\noutput-mode: append";
    sandbox.use_model(&model).write("Inbox/Beans.md", QUESTION);
    sandbox
        .job("Answer", keys, "Answer.")
        .ok(&["run", "Answer"]);
    assert_has(&sandbox.read("Inbox/Beans.md"), "Answered.");
    assert_eq!(due(&sandbox).len(), 1);
    assert_eq!(due(&sandbox), NOTHING);
}

#[test]
fn a_note_keeps_its_history_however_its_move_arrives() {
    for order in [["copy", "delete"], ["delete", "copy"]] {
        for (trigger, ending) in [("changed", ""), ("new", "One more line.\n")] {
            let sandbox = answering(&format!("trigger: {trigger}"));
            let text = sandbox.read("Inbox/Beans.md") + ending;
            for step in order {
                match step {
                    "copy" => drop(sandbox.write("Inbox/Wilting.md", &text)),
                    _ => sandbox.remove("Inbox/Beans.md"),
                }
                sandbox.ok(&["tool", "list", "{}"]);
            }
            assert_eq!(due(&sandbox), NOTHING, "{order:?}, {trigger}");
        }
    }
}

#[test]
fn a_job_that_is_renamed_and_edited_keeps_its_history_and_its_approval() {
    let sandbox = Sandbox::new();
    let keys = "model: none\nfor-each: Inbox";
    sandbox
        .write("Inbox/Beans.md", QUESTION)
        .job("Answer", keys, ANSWER);
    assert_eq!(due(&sandbox).len(), 1);
    sandbox.tick(&sandbox.approval_note(), "Approve");
    sandbox.job(
        "Reply",
        &format!("{keys}\ndescription: Replies"),
        &format!("{ANSWER} done"),
    );
    sandbox.remove("Automation/Jobs/Answer.md");
    assert_eq!(due(&sandbox), NOTHING);
    assert_eq!(
        sandbox.read("Inbox/Beans.md").matches("Answered.").count(),
        1
    );
}

#[test]
fn a_new_note_is_new_whatever_its_name_or_template() {
    let sandbox = answering("trigger: new");
    sandbox.write("Inbox/Untitled.md", "Call the plumber about the boiler\n");
    assert_eq!(due(&sandbox), ["Answer: Untitled"]);
    let inbox = sandbox.vault().join("Inbox");
    fs::rename(inbox.join("Untitled.md"), inbox.join("Boiler.md")).unwrap();
    sandbox.replace("Inbox/Boiler.md", "boiler", "boiler today");
    for text in ["Order seeds\n", "A present for Anna\n"] {
        sandbox.write("Inbox/Untitled.md", text);
        assert_eq!(due(&sandbox), ["Answer: Untitled"]);
    }

    let day = |number: u8| format!("{QUESTION}Day {number} was number {number}\n");
    for number in 1..4 {
        sandbox.write(&format!("Inbox/Day {number}.md"), day(number));
    }
    assert_eq!(due(&sandbox).len(), 1);
    sandbox.remove("Inbox/Day 1.md");
    sandbox.write("Inbox/Day 4.md", day(4));
    let passes = due(&sandbox).concat();
    assert_has(&passes, "Day 4");
    assert_lacks(&passes, "Day 2");
}
