//! The Tasks plugin's queries against the recorded results of the plugin itself, and in its demo vault.

use regex::Regex;
use serde_json::{Value, json};
use vaultrun::query::{QueryResult, ResultRow};

use super::shelf::{Shelf, recorded};
use super::tasks::SETTINGS;
use crate::support::{files_below, outside_data};

/// The cases that differ, each with its reason.
const EXCEPTIONS: &[(&str, &str)] = &[
    (
        "due today AND not done",
        "The plugin drops the words after the date, and so a filter. We refuse the line",
    ),
    (
        "(due today) and (not done)",
        "The same: the plugin finds only `due today` in it",
    ),
];

fn shelf(format: Option<&str>) -> Shelf {
    let mut files = files_below(&outside_data("queries/vault"));
    files.extend(format.map(|it| {
        (
            SETTINGS.to_owned(),
            json!({"taskFormat": it}).to_string().into(),
        )
    }));
    Shelf::of(files)
}

fn place(row: &ResultRow) -> Value {
    json!([row.cells[2], row.cells[3].as_number().unwrap() as u64 - 1])
}

fn ours(result: &QueryResult) -> Value {
    let groups = result.groups.iter().filter(|group| !group.rows.is_empty());
    let groups = groups.map(|group| {
        let tasks: Value = (group.rows.iter().filter(|row| row.depth == 0).map(place)).collect();
        json!({"names": group.names, "tasks": tasks})
    });
    groups.collect()
}

/// Without the sort keys in their names.
fn theirs(groups: &Value) -> Value {
    let text = Regex::new("%%[0-9]+%% ?")
        .unwrap()
        .replace_all(&groups.to_string(), "")
        .into_owned();
    let groups: Vec<Value> = serde_json::from_str(&text).unwrap();
    groups
        .into_iter()
        .filter(|it| it["tasks"] != json!([]))
        .collect()
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_recorded_cases_agree() {
    let [emoji, dataview, both] = [Some("tasksPluginEmoji"), Some("dataview"), None].map(shelf);
    let (cases, mut differing) = (recorded("tasks.jsonl"), Vec::new());
    for case in &cases {
        let query = case["query"].as_str().unwrap();
        let agrees = |shelf: &Shelf, expected: &Value| {
            let (ours, theirs) = match (
                shelf.tasks(query, case["origin"].as_str().unwrap()),
                expected.get("groups"),
            ) {
                (Err(error), None) => return error.line.is_some(),
                (ours, theirs) => (ours.map(|it| self::ours(&it)), theirs.map(self::theirs)),
            };
            let agrees = ours.as_ref().ok() == theirs.as_ref();
            if !agrees {
                println!(
                    "{query:?}\n  ours   {:?}\n  theirs {}",
                    ours.map(|it| it.to_string()),
                    json!(theirs)
                );
            }
            agrees
        };
        let in_format = if case["format"] == "emoji" {
            &emoji
        } else {
            &dataview
        };
        if !(agrees(in_format, case) && agrees(&both, case.get("both_formats").unwrap_or(case))) {
            differing.push(query);
        }
    }
    assert_eq!(
        differing,
        EXCEPTIONS
            .iter()
            .map(|(query, _)| *query)
            .collect::<Vec<_>>()
    );
    assert!(differing.len() * 50 <= cases.len());
}

/// A group's name shows a task's field, and a filter its description.
#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn each_task_has_the_fields_that_the_plugin_read() {
    let shelves = [Some("tasksPluginEmoji"), Some("dataview")].map(shelf);
    for task in recorded("tasks-parsed.jsonl") {
        let text = |key: &str| task[key].as_str();
        let mut wanted = vec![
            ("status.type", text("status_type").unwrap().to_owned()),
            (
                "priority",
                format!("{} priority", text("priority").unwrap()),
            ),
            (
                "urgency",
                format!("{:.2}", task["urgency"].as_f64().unwrap()),
            ),
            ("description", text("description").unwrap().to_owned()),
            (
                "heading",
                text("heading").unwrap_or("(No heading)").to_owned(),
            ),
            (
                "recurrence",
                text("recurrence").unwrap_or("None").to_owned(),
            ),
        ];
        let dates = ["due", "scheduled", "start", "created", "done", "cancelled"];
        wanted.extend(dates.map(|name| {
            (
                name,
                text(name).map_or(format!("No {name} date"), str::to_owned),
            )
        }));
        let groups: Vec<String> = wanted
            .iter()
            .map(|(by, _)| format!("group by {by}"))
            .collect();
        let query = format!(
            "path includes {}\n{}",
            text("path").unwrap(),
            groups.join("\n")
        );
        let result = shelves[usize::from(task["format"] == "dataview")]
            .tasks(&query, "Home.md")
            .unwrap();
        let is_it = |row: &ResultRow| place(row) == json!([task["path"], task["line"]]);
        let group = result
            .groups
            .iter()
            .find(|it| it.rows.iter().any(is_it))
            .unwrap();
        for (name, (by, wanted)) in group.names.iter().zip(wanted) {
            let name = name.to_string();
            assert!(
                name == wanted || (dates.contains(&by) && name.starts_with(&wanted)),
                "{name}: {task}"
            );
        }
    }
}

#[test]
#[ignore = "needs VAULTRUN_TEST_DATA"]
fn the_queries_of_the_demo_vault_run_or_say_why_not() {
    let shelf = Shelf::copy_of("tasks-demo");
    // The vault comes without its presets, and shows some mistakes on purpose.
    let causes = [
        "JavaScript",
        "have no preset",
        "regular expression",
        "expected `)`",
        "expected AND, OR or XOR",
        "property('stuff')",
        "`false`",
    ];
    let mut ran = 0;
    for (note, query) in shelf.blocks("tasks") {
        match shelf.tasks(&query, &note) {
            Ok(_) => ran += 1,
            Err(error) => assert!(
                causes.iter().any(|it| error.cause.contains(it)),
                "{note}: {error}"
            ),
        }
    }
    assert_eq!(ran, 173);
}
