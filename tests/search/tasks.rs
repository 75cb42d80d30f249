//! `tasks` understands the Tasks plugin.

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde_json::{Value, json};
use vaultrun::markdown::plugins::TaskFields;

use super::{column, error, text, value, vault_of};
use crate::support::{Sandbox, assert_has, outside_data};

fn described(sandbox: &Sandbox, arguments: Value) -> Vec<String> {
    column(&value(sandbox, "tasks", arguments), "description")
}

#[test]
fn tasks_are_chosen_by_due_date_and_status() {
    let day = |days: i64| {
        TimeZone::UTC
            .to_datetime(Timestamp::now())
            .date()
            .checked_add(days.days())
            .unwrap()
    };
    let note = format!(
        "- [ ] Soon 📅 {}\n- [/] Late [due:: {}]\n- [ ] Later 📅 {}\n- [ ] Someday\n- [x] Done 📅 {1}\n- [-] Dropped\n```\n- [ ] Code\n```\n",
        day(3),
        day(-3),
        day(30)
    );
    let sandbox = vault_of(&[("Todo.md", &note)]);
    assert_eq!(
        described(&sandbox, json!({})),
        ["Soon", "Late", "Later", "Someday"]
    );
    assert_eq!(described(&sandbox, json!({"due": "overdue"})), ["Late"]);
    assert_eq!(described(&sandbox, json!({"due": "7d"})), ["Late", "Soon"]);
    assert_eq!(
        described(&sandbox, json!({"due": format!("today..{}", day(30))})),
        ["Soon", "Later"]
    );
    assert_eq!(described(&sandbox, json!({"due": "none"})), ["Someday"]);
    assert_eq!(
        described(&sandbox, json!({"status": "done"})),
        ["Done", "Dropped"]
    );
    assert_has(
        &error(&sandbox, "tasks", json!({"due": "soonish"})),
        "`due` must be overdue",
    );
}

#[test]
fn a_task_comes_with_its_fields_line_and_subtasks() {
    let note = "# Home\n- [ ] Paint #diy ⏫ 🔁 every year 🛫 2020-01-01 ⏳ 2020-01-02 📅\u{fe0f} 2020-01-03 🆔 p1 ^b\n\t- [x] Buy paint\n\t- [ ] Sand\n- [ ] Cook\n";
    let sandbox = vault_of(&[
        ("Home.md", note),
        ("Shed.md", "---\ntags: [diy]\n---\n- [ ] Sweep"),
    ]);
    let task = &value(&sandbox, "tasks", json!({"due": "overdue"}))[0];
    let fields = ["priority", "recurrence", "start", "scheduled", "due", "id"]
        .map(|field| task[field].as_str().unwrap());
    assert_eq!(
        fields,
        [
            "high",
            "every year",
            "2020-01-01",
            "2020-01-02",
            "2020-01-03",
            "p1"
        ]
    );
    assert_eq!(column(&task["subtasks"], "line"), ["3", "4"]);
    assert_has(
        &text(&sandbox, "tasks", json!({"due": "overdue"})),
        "3:  [x] Buy paint\n4:  [ ] Sand",
    );
    assert_eq!(
        described(&sandbox, json!({"where": "tag:#diy"})),
        ["Paint #diy", "Sweep"]
    );
}

#[test]
fn the_plugins_global_filter_and_statuses_apply() {
    let settings = json!({"globalFilter": "#task", "statusSettings": {"customStatuses": [{"symbol": "P", "type": "NON_TASK"}, {"symbol": "d", "type": "DONE"}]}});
    let sandbox = vault_of(&[
        (
            ".obsidian/plugins/obsidian-tasks-plugin/data.json",
            &settings.to_string(),
        ),
        (
            "Todo.md",
            "- [ ] Milk\n- [ ] #task Taxes\n- [P] #task Pro\n- [d] #task Delegated\n",
        ),
    ]);
    assert_eq!(described(&sandbox, json!({})), ["#task Taxes"]);
    assert_eq!(
        described(&sandbox, json!({"status": "all"})),
        ["#task Taxes", "#task Delegated"]
    );
}

#[test]
#[ignore = "needs the outside data"]
fn the_plugins_own_vault_yields_its_dated_tasks() {
    let sandbox = Sandbox::copy_of("tasks-demo");
    let tasks = value(&sandbox, "tasks", json!({"due": "any", "status": "all"}));
    assert!(tasks.as_array().unwrap().len() > 50);
    for task in tasks.as_array().unwrap() {
        let note = sandbox.read(task["path"].as_str().unwrap());
        assert_has(
            note.lines()
                .nth(task["line"].as_u64().unwrap() as usize - 1)
                .unwrap(),
            task["due"].as_str().unwrap(),
        );
    }
}

#[test]
fn fields_are_read_and_filtered_however_they_are_written() {
    let note = "- [ ] A [Due:: 2020-01-01]\n- [ ] B [ due:: 2020-01-02 ]\n- [ ] C 📅 2020-01-03 ⏫ fix the 📅 icon\n- [ ] D [overdue:: 2020-01-04]\n- [x] E ✅ 2020-02-01\n";
    let sandbox = vault_of(&[("Todo.md", note)]);
    let stranded = "C 📅 2020-01-03 ⏫ fix the 📅 icon";
    for (arguments, expected) in [
        (json!({"due": "overdue"}), &["A", "B", stranded][..]),
        (json!({"where": "[priority:high]"}), &[stranded]),
        (json!({"where": "[due:>2020-01-02]"}), &[stranded]),
        (
            json!({"status": "all", "where": "[completed:2020-02-01]"}),
            &["E"],
        ),
    ] {
        assert_eq!(
            described(&sandbox, arguments.clone()),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn a_sign_among_the_words_is_a_picture() {
    for (text, expected) in [
        (
            "Book 🛫 to the coast 📅 2027-03-01",
            json!({"description": "Book 🛫 to the coast", "due": "2027-03-01"}),
        ),
        (
            "Fix the 🔺 and ⛔ no entry signs",
            json!({"description": "Fix the 🔺 and ⛔ no entry signs"}),
        ),
        (
            "Call [who:: Ann] now [due:: 2027-03-01],",
            json!({"description": "Call [who:: Ann] now", "due": "2027-03-01"}),
        ),
        (
            "Mow 🔁 every week #home 🔽 #out ^id",
            json!({"description": "Mow #home #out", "recurrence": "every week", "priority": "low"}),
        ),
        ("Read #a::b", json!({"description": "Read #a::b"})),
    ] {
        let mut fields = json!(TaskFields::read(text));
        fields
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        assert_eq!(fields, expected);
    }
}

#[test]
#[ignore = "needs the outside data"]
fn fields_agree_with_what_the_plugin_read() {
    let data = outside_data("queries");
    let read = |file: &str| std::fs::read_to_string(data.join(file)).unwrap();
    let recorded = read("tasks-parsed.jsonl");
    let mut compared = 0;
    for theirs in recorded.lines().map(|line| line.parse::<Value>().unwrap()) {
        let path = theirs["path"].as_str().unwrap();
        // The plugin reads one format at a time, and these notes are in the other.
        if path.starts_with("Work/") && theirs["format"] == "emoji" {
            continue;
        }
        let tasks = vaultrun::markdown::parse(&read(&format!("vault/{path}"))).tasks;
        let task = tasks.iter().find(|task| theirs["line"] == task.line - 1);
        let ours = json!(TaskFields::read(&task.unwrap().text));
        assert_eq!(ours["description"], theirs["description"]);
        let priority = theirs["priority"].as_str().unwrap().to_lowercase();
        assert_eq!(ours["priority"].as_str().unwrap_or("normal"), priority);
        assert_eq!(ours["completed"], theirs["done"], "{theirs}");
        let has_stranded_date = theirs["description"].as_str().unwrap().contains("📅 2");
        for field in ["due", "scheduled", "start", "created", "cancelled", "id"] {
            assert!(
                ours[field] == theirs[field] || has_stranded_date,
                "{theirs}"
            );
        }
        compared += 1;
    }
    assert!(compared > 150);
}
