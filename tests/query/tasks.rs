//! The Tasks plugin's queries: its settings, and what the recorded cases cannot show.

use proptest::prelude::*;
use serde_json::{Value, json};
use vaultrun::query::Depends;
use vaultrun::query::tasks::TasksQuery;

use super::shelf::Shelf;
use crate::support::{assert_has, seeded};

pub const SETTINGS: &str = ".obsidian/plugins/obsidian-tasks-plugin/data.json";

const NOTES: [(&str, &str); 4] = [
    (
        "Work/Board.md",
        "---\nwho: Ann\nmore: |-\n  not done\n  has id\n---\n",
    ),
    (
        "Work/Plan.md",
        "- [ ] a #task Ann ⏫ 📅 2024-03-12 🆔 a\r\n\t- [?] b (maybe) #task ⛔ a\r\n\t\t- remark\r\n\
         - [x] c [due:: 2024-03-20]\r\n- [ ] d 📅 2024-02-30 ⛔ secret\r\n",
    ),
    ("Work/Days/2024-03-14.md", "- [ ] e #task\n"),
    (
        "Private/Plan.md",
        "- [ ] f #task 🆔 secret ⛔ a 📅 2024-03-12\n",
    ),
];

fn shelf(settings: Value) -> Shelf {
    let settings = settings.to_string();
    Shelf::of(NOTES.into_iter().chain([(SETTINGS, settings.as_str())]))
}

/// The first letter of each task.
#[track_caller]
fn found(shelf: &Shelf, query: &str) -> String {
    let result = shelf
        .tasks(query, "Work/Board.md")
        .unwrap_or_else(|it| panic!("{query}: {it}"));
    (result
        .rows()
        .filter_map(|row| row.cells[1].as_text()?.chars().next()))
    .collect()
}

#[test]
fn filters_combine_and_private_tasks_are_in_none() {
    let shelf = shelf(Value::Null);
    for (query, tasks) in [
        ("", "adebc"),
        ("is blocked", "b"),
        ("due date is invalid", "d"),
        ("due before next week", "a"),
        ("due March 20th", "c"),
        ("due [[2024-03-12 Tuesday]]", "a"),
        ("due yesterday in 1 week", "ac"),
        ("(description includes (maybe)) OR (done)", "bc"),
        ("{done} OR {has id} AND NOT {has due date}", "c"),
        ("(has tags) XOR (has id) XOR (priority is high)", "aeb"),
        ("NOT (NOT ((done) OR \\\n  (has id)))", "ac"),
        (
            "description includes {{query.file.property('who')}} {{! mine }}",
            "a",
        ),
        ("{{query.file.property(\"more\")}}\n# {{anything}}", "a"),
        (
            "preset this_folder_only\nsort by description reverse\nlimit 3",
            "dcb",
        ),
        ("NOT ({{preset.this_folder_only}})", "e"),
        ("group by tags reverse\nlimit groups 1", "ad"),
    ] {
        assert_eq!(found(&shelf, query), tasks, "{query}");
    }
}

#[test]
fn a_rule_goes_by_the_plugins_words_for_it() {
    let shelf = Shelf::of([(
        "Work/Board.md",
        "- [ ] a 🔁 every Monday\n- [ ] b 🔁 every blue moon\n",
    )]);
    assert_eq!(
        found(&shelf, "recurrence includes every week on monday"),
        "a"
    );
    assert_eq!(found(&shelf, "is not recurring"), "b");
}

#[test]
fn the_plugins_settings_apply() {
    let shelf = shelf(json!({
        "globalFilter": "#task",
        "globalQuery": "path does not include Days",
        "taskFormat": "tasksPluginEmoji",
        "useFilenameAsScheduledDate": true,
        "presets": {"waiting": "status.name includes wait", "again": "preset again"},
        "statusSettings": {"customStatuses": [{"symbol": "?", "name": "Waiting", "type": "CANCELLED"}]},
    }));
    for (query, tasks) in [
        ("", "ab"),
        ("has tags", ""),
        ("done", "b"),
        ("preset waiting", "b"),
        ("scheduled tomorrow\nignore global query", "e"),
    ] {
        assert_eq!(found(&shelf, query), tasks, "{query}");
    }
    assert!(
        shelf
            .tasks("preset again", "Work/Board.md")
            .unwrap_err()
            .is_limit()
    );
    let broken = self::shelf(json!({"globalQuery": "\nfrobnicate"}));
    let error = broken.tasks("done", "Work/Board.md").unwrap_err();
    assert_has(&error.to_string(), "global query, line 2: `frobnicate`");
}

#[test]
fn a_notes_properties_give_its_queries_defaults() {
    let defaults = "---\nTQ_extra_instructions: done\nTQ_show_due_date: false\n---\n";
    let shelf = Shelf::of(NOTES.into_iter().chain([("Done.md", defaults)]));
    assert_eq!(
        shelf.tasks("", "Done.md").unwrap().markdown(),
        "- ☑ c ([[Work/Plan|Plan]])"
    );
}

#[test]
fn layout_lines_change_what_is_shown() {
    let query =
        "has tags\npath includes Plan\nshow tree\nhide due date\nhide id\nhide tags\nshow urgency";
    let markdown = shelf(Value::Null)
        .tasks(query, "Work/Board.md")
        .unwrap()
        .markdown();
    assert_has(
        &markdown,
        "- ☐ a Ann ⏫ (urgency 15.26) ([[Work/Plan|Plan]])\n    - (?) b ",
    );
    assert!(markdown.ends_with("\n        - remark"), "{markdown}");
}

#[test]
fn what_cannot_be_run_names_its_line_and_cause() {
    let shelf = shelf(Value::Null);
    let deep = format!("{}done{}", "(".repeat(5000), ")".repeat(5000));
    for (line, cause) in [
        ("filter by function task.isDone", "JavaScript"),
        ("(done) OR (filter by function true)", "JavaScript"),
        ("group by function task.id", "JavaScript"),
        ("{{query.file.path.toUpperCase()}}", "JavaScript"),
        (
            "{{query.file.property('none')}}",
            "has no value in Work/Board.md",
        ),
        ("due before <% tp.date.now() %>", "is no date"),
        ("due today and soon", "is no date"),
        ("(done) OR", "expected `(` and a filter at the end"),
        ("description regex matches /[a/", "is no regular expression"),
        ("preset none", "no preset `none`"),
        (&deep, "levels deep"),
    ] {
        let error = shelf
            .tasks(&format!("not \\\n done\n{line}"), "Work/Board.md")
            .unwrap_err();
        assert_eq!(error.line, Some(3), "{error}");
        assert_has(&error.cause, cause);
    }
}

#[test]
fn a_query_says_what_it_depends_on() {
    let shelf = shelf(Value::Null);
    for (query, depends) in [
        (
            "not done\ndue in 2024-W11\nsort by urgency",
            Depends::NOTHING,
        ),
        ("(done) OR (due before monday)", Depends::DAY),
        ("is not blocked", Depends::OTHERS),
        ("preset this_file", Depends::OTHERS),
        ("limit 3", Depends::OTHERS | Depends::DAY),
    ] {
        let query = TasksQuery::parse(query, &shelf.inquiry("Work/Board.md")).unwrap();
        assert_eq!(query.depends(), depends, "{query:?}");
    }
}

#[test]
fn combinations_follow_boolean_logic() {
    let shelf = shelf(Value::Null);
    let leaves = [
        "done",
        "has tags",
        "has due date",
        "description includes (maybe)",
    ]
    .map(|filter| {
        let tasks = found(&shelf, filter);
        (
            format!("({filter})"),
            ['a', 'd', 'e', 'b', 'c'].map(|task| tasks.contains(task)),
        )
    });
    let trees = prop::sample::select(leaves.to_vec()).prop_recursive(4, 12, 2, |inner| {
        (inner.clone(), 0..4_usize, inner).prop_map(|((a, x), junction, (b, y))| {
            let truth =
                |at: usize| [x[at] & y[at], x[at] | y[at], x[at] ^ y[at], x[at] & !y[at]][junction];
            (
                format!("({a} {} {b})", ["AND", "OR", "XOR", "AND NOT"][junction]),
                std::array::from_fn(truth),
            )
        })
    });
    proptest!(seeded(), |((query, truths) in trees)| {
        let wanted: String = "adebc".chars().zip(truths).filter_map(|(task, is)| is.then_some(task)).collect();
        prop_assert_eq!(found(&shelf, &query), wanted);
    });
}

#[test]
fn any_text_is_a_query_or_an_error_on_one_of_its_lines() {
    let shelf = shelf(Value::Null);
    let words = r#"((due|done|no|is|not|in|last|ago|sort by|group by|limit|hide|preset|tag|path|includes|regex matches|AND|NOT|week|days|may|9999|2024-q|2147483647|\{\{|\}\}|[()\["/\\\n-]|\PC) ?){0,10}"#;
    proptest!(seeded(), |(text in proptest::string::string_regex(words).unwrap())| {
        if let Err(error) = shelf.tasks(&text, "Work/Board.md") {
            prop_assert!((1..=text.lines().count()).contains(&error.line.unwrap()), "{error}");
        }
    });
}
