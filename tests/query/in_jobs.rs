//! Bases and Dataview queries as the source of a job's notes.

use jiff::Timestamp;
use vaultrun::vault::Clock;

use super::in_tools::{books, rate};
use crate::support::{Sandbox, assert_has, assert_lacks};

/// A job that adds the names of its notes to `Log.md`.
fn log_job(sandbox: &Sandbox, keys: &str) {
    let keys = format!("{keys}\nmodel: none\noutput: Log\noutput-mode: append");
    sandbox.job(
        "Job",
        &keys,
        "{% for it in notes %}{{ it.title }}. {% endfor %}",
    );
}

fn logged(sandbox: &Sandbox) -> String {
    let log = sandbox.try_read("Log.md").unwrap_or_default();
    log.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn due(sandbox: &Sandbox) -> String {
    sandbox.run(&["run", "--due"]);
    logged(sandbox)
}

#[track_caller]
fn due_at(sandbox: &Sandbox, time: &str) -> String {
    let ahead = time
        .parse::<Timestamp>()
        .unwrap()
        .duration_since(Timestamp::now());
    sandbox
        .due_by(Clock::new(move || Timestamp::now() + ahead))
        .unwrap();
    logged(sandbox)
}

#[test]
fn a_view_gives_a_job_its_notes_as_they_come() {
    for source in [
        "Books.base#Good, old",
        "\"[[Lists/Books.base#good, old|label]]\"",
    ] {
        let sandbox = books();
        log_job(&sandbox, &format!("for-each: {source}"));
        assert_eq!(due(&sandbox), "Dune.");
        assert_eq!(due(&sandbox), "Dune.");
        rate(&sandbox, "Emma", "4");
        rate(&sandbox, "Kim", "3");
        assert_eq!(due(&sandbox), "Dune. Emma.");
        sandbox.replace("Lists/Books.base", "rating >= 4", "rating >= 3");
        assert_eq!(due(&sandbox), "Dune. Emma. Kim.");
    }
}

#[test]
fn a_note_joins_through_a_change_to_another() {
    let sandbox = books();
    log_job(&sandbox, "for-each: [Books.base#Best, Books.base#Cited]");
    rate(&sandbox, "Kim", "1");
    assert_eq!(due(&sandbox), "Dune.");
    sandbox.remove("Books/Dune.md");
    assert_eq!(due(&sandbox), "Dune. Emma.");
    sandbox.write("Essay.md", "See [[Kim]].");
    assert_eq!(due(&sandbox), "Dune. Emma. Kim.");
}

#[test]
fn a_note_joins_by_the_clock_in_time_for_its_slot() {
    let sandbox = books();
    sandbox.write("Books/Kim.md", "---\ndue: 2040-01-03\n---\nLent.\n");
    log_job(&sandbox, "gather: Books.base#Due\nschedule: daily at 7:00");
    assert_eq!(due_at(&sandbox, "2040-01-02T07:00:30Z"), "");
    assert_eq!(due_at(&sandbox, "2040-01-03T07:00:30Z"), "Kim.");

    sandbox.write("Books/Ubik.md", "---\ndue: 2040-01-05\n---\nLent too.\n");
    assert_eq!(due_at(&sandbox, "2040-01-04T07:00:30Z"), "Kim.");
    assert_eq!(due_at(&sandbox, "2040-01-05T00:10:00Z"), "Kim.");
    assert_eq!(due_at(&sandbox, "2040-01-05T03:00:00Z"), "Kim.");
    assert_eq!(due_at(&sandbox, "2040-01-05T07:00:30Z"), "Kim. Ubik.");
}

#[test]
fn dataview_chooses_the_notes_or_narrows_them() {
    let cases = [
        ("dataview: LIST FROM \"Books\" WHERE rating > 3", "Dune."),
        (
            "gather: Books\ndataview: |\n  LIST\n  WHERE rating < 3",
            "Emma.",
        ),
        (
            "gather: Books.base\ndataview: TASK WHERE !completed",
            "Kim.",
        ),
        ("gather: Books.base\nwhere: \"[rating:2]\"", "Emma."),
    ];
    for (keys, expected) in cases {
        let sandbox = books();
        sandbox.write("Other.md", "rating:: 1\n- [ ] Sweep");
        sandbox.write("Books/Kim.md", "rating:: 3\n- [ ] Read");
        log_job(&sandbox, keys);
        assert_eq!(due(&sandbox), expected, "{keys}");
    }
}

#[test]
fn a_query_that_cannot_run_is_a_problem_and_loses_no_work() {
    let sandbox = books();
    log_job(&sandbox, "for-each: Books.base#Good, old");
    sandbox.replace("Lists/Books.base", "rating >= 4", "rating >=");
    assert_eq!(due(&sandbox), "");
    let cause = "Lists/Books.base, line 4: a value is missing";
    assert_has(&sandbox.status(), cause);
    assert_has(&sandbox.run(&["check"]).exits(1).text(), cause);
    assert_has(&sandbox.run(&["run", "Job"]).exits(1).text(), cause);

    sandbox.replace("Lists/Books.base", "rating >=", "number(rating) > 3");
    rate(&sandbox, "Kim", "good");
    assert_eq!(due(&sandbox), "Dune.");
    due(&sandbox);
    assert_has(
        &sandbox.status(),
        "cannot read the string \"good\", in Books/Kim.md",
    );
    rate(&sandbox, "Kim", "4");
    assert_eq!(due(&sandbox), "Dune. Kim.");
    assert_lacks(&sandbox.status(), "Lists/Books.base");
}

#[test]
fn check_names_each_kind_of_bad_query() {
    let cases = [
        (
            "for-each: Boks.base",
            "Text",
            "Job.md:2: there is no base \"Boks.base\"; there are [\"Lists/Books.base\"]",
        ),
        (
            "gather: Books.base#Worst",
            "Text",
            "there is no view \"Worst\"",
        ),
        (
            "dataview: LIST WHERE (",
            "Text",
            "Job.md:2: `dataview`: in the query, line 1: ",
        ),
        (
            "description: x",
            "Text\n![[Books.base#Worst]]",
            "Job.md:6: Lists/Books.base, line 2: there is no view",
        ),
    ];
    for (keys, body, expected) in cases {
        let sandbox = books();
        sandbox.job("Job", &format!("{keys}\nmodel: none"), body);
        assert_has(&sandbox.run(&["check"]).exits(1).text(), expected);
    }
}

#[test]
fn a_private_note_is_no_row_until_it_is_released() {
    let sandbox = books();
    sandbox.configure("private: [Books/Dune.md]");
    log_job(&sandbox, "for-each: Books.base#Best");
    assert_eq!(due(&sandbox), "Emma.");
    std::fs::write(sandbox.config(), "settle: 0s\ntimezone: UTC\n").unwrap();
    assert_eq!(due(&sandbox), "Emma. Dune.");
}

#[test]
fn a_copy_of_a_view_that_is_one_of_its_own_rows_comes_to_rest() {
    let sandbox = books();
    sandbox.replace(
        "Lists/Books.base",
        "[file.name, rating]",
        "[file.name, rating, file.mtime]",
    );
    let keys = "gather: Books.base\ntrigger: any\nmodel: none\noutput: Books/Table";
    sandbox.job("Job", keys, "![[Books.base]]");
    due(&sandbox);
    let table = sandbox.read("Books/Table.md");
    assert_has(&table, "Sum of rating: 7");
    due(&sandbox);
    due(&sandbox);
    assert_eq!(sandbox.read("Books/Table.md"), table);
    sandbox.replace("Lists/Books.base", "rating: Sum", "rating: Max");
    due(&sandbox);
    assert_has(&sandbox.read("Books/Table.md"), "Max of rating: 5");
}

#[test]
fn a_folder_that_a_jobs_dataview_does_not_find_is_named() {
    let sandbox = books();
    log_job(&sandbox, "dataview: LIST FROM \"Boks\"");
    let said = sandbox.run(&["check"]).exits(0).text();
    assert_has(&said, "each new note in the vault that");
    assert_has(&said, "no folder or note \"Boks\"");
    due(&sandbox);
    due(&sandbox);
    assert_has(&sandbox.read("Automation/Status.md"), "no folder or note");
}
