//! The `query` tool, and the results that come with a note.

use serde_json::{Value, json};

use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const BOOKS: &str = "filters: file.inFolder(\"Books\")
views:
  - {type: table, name: All, order: [file.name, rating], summaries: {rating: Sum}}
  - {type: table, name: 'Good, old', filters: rating >= 4}
  - {type: table, name: Best, limit: 1, sort: [{property: rating, direction: DESC}]}
  - {type: table, name: Due, filters: due <= today()}
  - {type: table, name: Cited, filters: file.backlinks.length > 0}
";

pub fn books() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Lists/Books.base", BOOKS);
    rate(&sandbox, "Dune", "5");
    rate(&sandbox, "Emma", "2");
    sandbox
}

pub fn rate(sandbox: &Sandbox, book: &str, rating: &str) {
    let text = format!("---\nrating: {rating}\n---\nAbout {book}.\n");
    sandbox.write(&format!("Books/{book}.md"), text);
}

const HOME: &str = "# Home
Mine: `= this.file.name`, and `$= dv.current()`. Code: `==`.

![[Books.base]]

> [!note]
> ```dataview
> LIST rating FROM \"Books\" WHERE rating > 3
> ```

## More
```base
filters: file.hasLink(this)
```
```tasks
not done
```
```dataviewjs
dv.list([1])
```
```dataview
LIST
WHERE (
```
Last line.
";

fn tool(sandbox: &Sandbox, name: &str, arguments: Value) -> Value {
    sandbox.json(&["tool", name, &arguments.to_string()])
}

fn home() -> Sandbox {
    let sandbox = books();
    sandbox.write("Home.md", HOME);
    sandbox.write("Chores.md", "- [ ] Sweep [[Home]]\n");
    sandbox
}

#[test]
fn the_tool_runs_each_language() {
    let sandbox = home();
    let base = tool(&sandbox, "query", json!({"base": "Books"}));
    assert_eq!(base["columns"], json!(["file.name", "rating"]));
    assert_eq!(base["rows"], json!([["Dune", 5], ["Emma", 2]]));
    assert_eq!(base["paths"], json!(["Books/Dune.md", "Books/Emma.md"]));
    assert_eq!(base["summaries"], json!({"Sum of rating": 7}));

    let dataview =
        json!({"dataview": "TABLE WITHOUT ID rating WHERE rating < this.rating", "this": "Dune"});
    let lower = tool(&sandbox, "query", dataview);
    assert!(lower["rows"].as_array().unwrap().contains(&json!([2])));
    let tasks = tool(&sandbox, "query", json!({"tasks": "not done"}));
    assert_eq!(tasks["paths"], json!(["Chores.md"]));

    let both = json!({"base": "Books", "tasks": "done"}).to_string();
    assert_has(
        &sandbox.run(&["tool", "query", &both]).exits(2).text(),
        "give one of",
    );
}

#[test]
fn a_note_is_read_with_its_results_beside_its_text() {
    let sandbox = home();
    assert_eq!(
        tool(&sandbox, "read", json!({"path": "Home"}))["text"],
        HOME
    );
    let read = |path: &str| {
        sandbox
            .ok(&["tool", "read", &json!({"path": path}).to_string()])
            .text()
    };
    let text = read("Home");
    for expected in [
        "Line 2, `= this.file.name`: Home",
        "Line 2, `$= dv.current()`: (Not run",
        "| [[Books/Emma\\|Emma]] | 2 |",
        "Line 7, dataview block: - [[Books/Dune",
        "Line 12, base block:\n| file.name |\n| --- |\n| [[Chores]] |",
        "☐ Sweep",
        "Line 18, dataviewjs block: (Not run",
        "Line 21, dataview block: (Not run: line 23: ",
    ] {
        assert_has(&text, expected);
    }
    assert_lacks(&text, "`==`: ");
    assert_lacks(&read("Home#More"), "Emma");
    assert_has(&read("Books.base#Best"), "| [[Books/Dune\\|Dune]] |");
}

#[test]
fn a_model_gets_results_however_a_note_reaches_it_and_edits_the_text_alone() {
    for (keys, body) in [
        ("for-each: Home.md", "Tidy it."),
        ("for-each: Home.md", "Tidy {{ note }}"),
        ("description: x", "Tidy ![[Home]]"),
    ] {
        let sandbox = home();
        let edit = json!({"path": "Home.md", "old": "Last line.", "new": "The end."});
        let model = ScriptedModel::playing([Turn::call("edit", edit), Turn::say("Done.")]);
        sandbox.use_model(&model);
        sandbox.job("Job", &format!("{keys}\npermission: vault"), body);
        sandbox.ok(&["run", "Job"]);
        let prompt = model.chats()[0].prompt();
        assert_eq!(prompt.matches("Sum of rating: 7").count(), 1, "{prompt}");
        assert_eq!(
            sandbox.read("Home.md"),
            HOME.replace("Last line.", "The end.")
        );
    }
}

#[test]
fn a_template_copies_queries_and_answers_with_results() {
    let sandbox = books();
    let page =
        "Best: `= this.best`\n> ```dataview\n> LIST FROM \"Books\"\n> ```\n\n![[Books.base#Best]]";
    sandbox.write("Page.md", format!("---\nbest: Dune\n---\n{page}"));
    let body = "{{ create(path='A.md', content=read(path='Page').body) }}
{% set text %}![[Page]]{% endset %}{{ create(path='B.md', content=text) }}
![[Page]]";
    sandbox.job("Job", "model: none\npermission: vault\noutput: Shown", body);
    sandbox.ok(&["run", "Job"]);
    for approval in sandbox.approval_notes() {
        sandbox.tick(&approval, "Approve");
    }
    sandbox.ok(&["run", "--due"]);
    assert_eq!(
        [sandbox.read("A.md").trim(), sandbox.read("B.md").trim()],
        [page; 2]
    );
    let shown = sandbox.read("Shown.md");
    assert_has(&shown, "Best: Dune\n> \n> - [[Books/Dune");
    assert_has(
        &shown,
        "\n\n| file.name |\n| --- |\n| [[Books/Dune\\|Dune]] |",
    );
    assert_lacks(&shown, "dataview");
}

#[test]
fn private_notes_change_no_count_or_sum() {
    let queries = [
        json!({"base": "Books.base"}),
        json!({"base": "Books.base#Best"}),
        json!({"base": "Books.base#Cited"}),
        json!({"base": "formulas: {a: 'file(\"Secret\").properties.rating', b: file.backlinks.length}\nviews: [{order: [formula.a, formula.b]}]"}),
        json!({"dataview": "TABLE sum(rows.rating), length(rows), sum(rows.file.inlinks) GROUP BY true"}),
        json!({"tasks": "not done"}),
    ];
    let results = |sandbox: &Sandbox| queries.clone().map(|query| tool(sandbox, "query", query));
    let sandbox = books();
    sandbox.configure("private: [Books/Hidden/**]");
    let before = results(&sandbox);
    rate(&sandbox, "Hidden/Secret", "90\nsee: \"[[Emma]]\"");
    sandbox.write(
        "Books/Marked.md",
        "---\nrating: 70\nprivate: true\n---\n- [ ] Call [[Dune]]\n",
    );
    assert_eq!(results(&sandbox), before);
}

#[test]
fn the_dashboard_shows_the_runners_notes_to_the_owner_alone() {
    let sandbox = books();
    sandbox.job(
        "Proposing",
        "model: none",
        "{{ create(path='New.md', content='Text') }}",
    );
    sandbox.job("Failing", "model: none", "{{ read(path='Missing') }}");
    sandbox.ok(&["run", "Proposing"]);
    sandbox.run(&["run", "Failing"]).exits(1);
    let view = |name: &str| {
        tool(
            &sandbox,
            "query",
            json!({"base": format!("Dashboard.base#{name}")}),
        )
    };
    assert_eq!(
        view("Pending approvals")["paths"],
        json!([sandbox.approval_note()])
    );
    assert_eq!(view("Recent runs")["rows"].as_array().unwrap().len(), 2);
    let failures = view("Failures");
    assert_eq!(failures["rows"].as_array().unwrap().len(), 1);
    assert_has(&failures["markdown"].to_string(), "Failing");

    let call = Turn::call("query", json!({"base": "Automation/Dashboard.base"}));
    let model = ScriptedModel::playing([call, Turn::say("None.")]);
    sandbox
        .use_model(&model)
        .job("Job", "description: x", "Look.");
    sandbox.run(&["run", "Job"]);
    assert_has(&model.chats()[1].tool_results()[0], "there is no base");
    assert_eq!(view("Cost")["columns"][1], "Spent ($)");
}

#[test]
fn a_plain_copy_keeps_its_tables_whole() {
    let sandbox = books();
    let table = "| a |\n|---|\n| `= [[Dune]].file.link` |\n\n`= 0.1 + 0.2`\n```tasks\nnot done\n```\nEnd.\n";
    sandbox.write("Lists/Home.md", table);
    sandbox.write("Todo.md", "- [ ] Read ^a1\n");
    let body = "![[Books.base#Best]]\nBetween.\n\n![[Home]]";
    sandbox.job("Job", "model: none\noutput: Public/Home", body);
    sandbox.ok(&["run", "Job"]);
    assert_eq!(
        sandbox.read("Public/Home.md"),
        "| file.name |\n| --- |\n| [[Books/Dune\\|Dune]] |\n\nBetween.\n\n\
         | a |\n|---|\n| [[Books/Dune\\|Dune]] |\n\n0.3\n\n- ☐ Read ([[Todo]])\n\nEnd.\n"
    );
    let said = sandbox.run(&["run", "Job"]).exits(1).text();
    assert_has(&said, "could be several notes");
}

#[test]
fn a_query_block_in_the_job_itself_is_run() {
    let sandbox = books();
    sandbox.write("Books/Diary.md", "---\nrating: 5\nprivate: true\n---\n");
    let body = "Good:\n```dataview\nLIST FROM \"Books\" WHERE rating > {{ 1 + 2 }}\n```\nEnd.";
    sandbox.job("Job", "model: none\noutput: Good", body);
    sandbox.ok(&["run", "Job"]);
    let shown = "Good:\n\n- [[Books/Dune|Dune]]\n\nEnd.\n";
    assert_eq!(sandbox.read("Good.md"), shown);

    sandbox.job("Job", "model: none", "```tasks\nnot dome\n```");
    let said = sandbox.run(&["run", "Job"]).exits(1).text();
    assert_has(&said, "`not dome` is no instruction");

    let model = ScriptedModel::playing([Turn::say("Read on.")]);
    sandbox
        .use_model(&model)
        .job("Job", "allowed-tools: []", body);
    sandbox.ok(&["run", "Job"]);
    let sent = format!("{:?}", model.chats());
    assert_has(&sent, "rating > 3");
    assert_has(&sent, "[[Books/Dune|Dune]]");
    assert_lacks(&sent, "Diary");
}

#[test]
fn a_row_counts_once_however_many_of_its_values_fail() {
    let sandbox = books();
    rate(&sandbox, "Kim", "good");
    let base = "filters: rating\nformulas: {twice: rating * 2}\nviews: [{order: [formula.twice]}]";
    let result = tool(&sandbox, "query", json!({"base": base}));
    assert_has(&result["remarks"].to_string(), "1 row was given");
}
