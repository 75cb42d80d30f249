use serde_json::{Value, json};
use vaultrun::markdown::parse;
use vaultrun::markdown::plugins::{TaskChange, TaskSettings, change_task};

use super::{approve, done, refused, run, vault};
use crate::support::{assert_has, outside_data};

const SETTINGS: &str = ".obsidian/plugins/obsidian-tasks-plugin/data.json";

fn toggled(line: &str, settings: Value, today: &str) -> Vec<String> {
    let text = format!("- a list\n{line}\n");
    let task = parse(&text).tasks.remove(0);
    let change = TaskChange {
        status: Some(if "x-".contains(task.status) { ' ' } else { 'x' }),
        due: None,
    };
    change_task(
        &text,
        &task,
        change,
        &TaskSettings(settings),
        today.parse().unwrap(),
    )
    .lines
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn ticking_agrees_with_the_plugin_and_loses_nothing_where_that_does() {
    let cases = std::fs::read_to_string(outside_data("queries/recurrence.jsonl")).unwrap();
    let mut agreed = 0;
    for case in cases
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let [line, today] = ["line", "today"].map(|key| case[key].as_str().unwrap());
        let lines = toggled(line, json!({"taskFormat": case["format"]}), today);
        if case["lossy"].is_null() {
            assert_eq!(json!(lines), case["lines"], "{line}");
            agreed += 1;
        } else {
            assert_eq!(
                lines,
                [format!("{} ✅ {today}", line.replace("[ ]", "[x]"))]
            );
        }
    }
    assert_eq!(agreed, 92);
}

#[test]
fn the_plugins_settings_are_followed() {
    let line = "- [ ] Mop 🔁 every week ⏳ 2024-03-01 📅 2024-03-02";
    let settings = json!({"setDoneDate": false, "setCreatedDate": true, "recurrenceOnNextLine": true, "removeScheduledDateOnRecurrence": true});
    assert_eq!(
        toggled(line, settings, "2024-03-13"),
        [
            &line.replace("[ ]", "[x]"),
            "- [ ] Mop 🔁 every week ➕ 2024-03-13 📅 2024-03-09"
        ]
    );
    assert_eq!(
        toggled(line, json!({"globalFilter": "#task"}), "2024-03-13"),
        [line.replace("[ ]", "[x]")]
    );
    let statuses = json!([{"symbol": "x", "type": "DONE", "nextStatusSymbol": "!"}, {"symbol": "!", "type": "TODO"}]);
    assert_has(
        &toggled(
            line,
            json!({"statusSettings": {"customStatuses": statuses}}),
            "2024-03-13",
        )[0],
        "- [!] Mop",
    );
    assert_eq!(
        toggled("- [ ] A [due:: 2024-03-02]", Value::Null, "2024-03-13"),
        ["- [x] A  [due:: 2024-03-02]  [completion:: 2024-03-13]"]
    );
}

#[test]
fn a_job_ticks_every_task_that_it_listed_and_each_series_goes_on() {
    let sandbox = vault(&[(
        "A.md",
        "- [ ] Mop 🔁 every month 📅 2031-01-31 ^m\r\n\t- note\r\n- [ ] Bin 🏁 delete\r\n- [ ] Call\r\n",
    )]);
    run(
        &sandbox,
        "ask",
        r#"{% for t in tasks() %}{{ task(path=t.path, line=t.line, status="done") }}{% endfor %}"#,
    );
    sandbox.replace("A.md", "- [ ] Mop", "New.\r\n\r\n- [ ] Mop");
    approve(&sandbox);
    let today = today();
    assert_eq!(
        sandbox.read("A.md"),
        format!(
            "New.\r\n\r\n- [ ] Mop 🔁 every month 📅 2031-02-28\r\n- [x] Mop 🔁 every month 📅 2031-01-31 ✅ {today} ^m\r\n\t- note\r\n- [x] Call ✅ {today}\r\n"
        )
    );
}

#[test]
fn a_task_is_rescheduled_cancelled_and_reopened() {
    let sandbox = vault(&[
        ("A.md", "text\n- [ ] Call [[Dentist]]\n- [ ] Odd 🔁 daily\n"),
        ("Journal/Dentist.md", "hush"),
    ]);
    sandbox.configure("private: [Journal]");
    for (change, line) in [
        (
            json!({"due": "2031-05-06"}),
            "- [ ] Call [[Dentist]] 📅 2031-05-06".to_owned(),
        ),
        (
            json!({"status": "cancelled", "due": "none"}),
            format!("- [-] Call [[Dentist]] ❌ {}", today()),
        ),
        (json!({"status": "?"}), "- [?] Call [[Dentist]]".to_owned()),
    ] {
        done(
            &sandbox,
            "task",
            json!({"path": "A", "line": 2, "status": change["status"], "due": change["due"]}),
        );
        assert_eq!(sandbox.read("A.md").lines().nth(1).unwrap(), line);
    }
    assert_has(
        &done(
            &sandbox,
            "task",
            json!({"path": "A", "line": 3, "status": "done"}),
        ),
        "No next task",
    );
    assert_has(
        &refused(
            &sandbox,
            "task",
            json!({"path": "A", "line": 1, "status": "done"}),
        ),
        "not a task",
    );
    assert_has(
        &refused(
            &sandbox,
            "task",
            json!({"path": "A", "line": 2, "due": "soon"}),
        ),
        "`due` must",
    );
    assert_has(
        &refused(&sandbox, "task", json!({"path": "A", "line": 2})),
        "give `status` or `due`",
    );
}

#[test]
fn ticking_through_edit_makes_the_next_task_unless_the_edit_did() {
    let (open, next) = (
        "- [ ] Mop 🔁 every day 📅 2031-01-01",
        "- [ ] Mop 🔁 every day 📅 2031-01-02",
    );
    let ticked = format!("{} ✅ {}", open.replace("[ ]", "[x]"), today());
    for (old, new) in [
        ("[ ] Mop", "[x] Mop"),
        (open, &*ticked),
        (open, &format!("{next}\n{ticked}")),
    ] {
        let sandbox = vault(&[
            (
                "A.md",
                &format!("{open}\n- [x] Mop 🔁 every day 📅 2030-12-31\n"),
            ),
            (SETTINGS, "{}"),
        ]);
        done(
            &sandbox,
            "edit",
            json!({"path": "A", "old": old, "new": new}),
        );
        assert_eq!(
            sandbox.read("A.md"),
            format!("{next}\n{ticked}\n- [x] Mop 🔁 every day 📅 2030-12-31\n")
        );
    }
}
