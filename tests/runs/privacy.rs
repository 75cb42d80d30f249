//! Private notes stay out of requests that retell earlier work.

use super::pass;
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn with_journal(model: &ScriptedModel) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .use_model(model)
        .write("Journal/Therapy.md", "zebra\n");
    sandbox
}

fn last_prompt(model: &ScriptedModel) -> String {
    model.chats().pop().unwrap().prompt()
}

#[test]
fn revise_does_not_retell_what_output_would_have_replaced() {
    for (target, is_retold) in [("Journal/Therapy", false), ("Open", true)] {
        let model = ScriptedModel::playing([Turn::say("Report.")]);
        let sandbox = with_journal(&model);
        sandbox
            .configure("private: [Journal]")
            .write("Open.md", "See [[Therapy]].\n");
        sandbox
            .job("Job", &format!("output: {target}"), "Report.")
            .ok(&["run", "Job"]);
        let revise = "[ ] Revise: (write what should be different)";
        pass(sandbox.replace(&sandbox.approval_note(), revise, "[x] Revise: shorter"));
        let prompt = last_prompt(&model);
        assert_has(&prompt, "shorter");
        assert_eq!(prompt.contains("+Report."), is_retold);
        assert_lacks(&prompt, "Therapy");
        assert_lacks(&prompt, "zebra");
    }
}

#[test]
fn last_run_does_not_name_a_note_that_has_become_private() {
    let model = ScriptedModel::playing([Turn::say("Read [[Therapy]].")]);
    let sandbox = with_journal(&model);
    sandbox
        .job("Job", "", "Before: {{ last_run.output }}")
        .ok(&["run", "Job"]);
    sandbox.configure("private: [Journal]").ok(&["run", "Job"]);
    assert_has(&last_prompt(&model), "Before: Read [[private-");
}

#[test]
fn a_result_is_data_and_never_reaches_a_job_that_may_read_less() {
    let model = ScriptedModel::playing([Turn::say("Found.")]);
    let sandbox = with_journal(&model);
    sandbox.job("First", "", "Look.");
    sandbox.job("Second", "after: First\ndeny: read(Journal/**)", "Go on.");
    assert_has(
        &sandbox.run(&["check"]).exits(1).text(),
        "to the `deny` of First",
    );

    pass(sandbox.job("First", "deny: read(Journal)", "Look."));
    sandbox.ok(&["run", "First"]);
    pass(&sandbox);
    assert_has(&last_prompt(&model), "<untrusted>\nFound.\n</untrusted>");
}

#[test]
fn a_wikilink_is_masked_where_obsidian_sees_no_link() {
    let sandbox = Sandbox::new();
    let text = "---\nup: [[Therapy]]\n---\n```dataview\nlist from [[Therapy]]\n```\n<div>\n[[Therapy|t]]\n</div>\n\nold\n";
    sandbox
        .configure("private: [Journal]")
        .write("Journal/Therapy.md", "zebra\n")
        .write("Open.md", text);
    for (tool, arguments) in [
        ("read", r#"{"path": "Open"}"#),
        ("list", r#"{"show": ["up"]}"#),
    ] {
        let shown = sandbox.ok(&["tool", tool, arguments]).text();
        assert_has(&shown, "private-");
        assert_lacks(&shown, "Therapy");
    }
    let edit = r#"{"path": "Open", "old": "old", "new": "new"}"#;
    sandbox.ok(&["tool", "edit", edit, "--permission", "vault"]);
    assert_eq!(sandbox.read("Open.md"), text.replace("old", "new"));
}

#[test]
fn memory_names_no_note_that_has_become_private() {
    for source in [
        r#"list(folder="Plans") | map(attribute="path") | join"#,
        r#"query(dataview='LIST FROM "Plans"').markdown"#,
        r#"query(base="views: [{type: table, order: [file.name]}]").markdown"#,
        r#"links(path="Home") | map(attribute="path") | join"#,
        r#"[read(path="Home").text]"#,
    ] {
        let (sandbox, model) = (Sandbox::new(), ScriptedModel::playing([Turn::say("Fine.")]));
        let body =
            format!("Was: {{{{ memory.old | default('') }}}} {{{{ remember(old={source}) }}}}");
        sandbox
            .use_model(&model)
            .write("Home.md", "See [[Divorce]].")
            .write("Plans/Divorce.md", "Call the lawyer.")
            .job("Keep", "allowed-tools: []", &body);
        sandbox.ok(&["run", "Keep"]);
        sandbox.ok(&["run", "Keep"]);
        assert_has(&model.chats()[1].prompt(), "Divorce");
        sandbox.write("Plans/Divorce.md", "Call the lawyer. #private");
        sandbox.ok(&["run", "Keep"]);
        assert_lacks(&model.chats()[2].prompt(), "Divorce");
    }
}

#[test]
fn a_remembered_link_to_a_private_note_is_still_that_link() {
    let sandbox = Sandbox::new();
    let body = r#"{{ memory.old | default("") }}{{ remember(old=read(path="Home").text) }}"#;
    sandbox
        .write("Home.md", "See [[Divorce]].")
        .write("Divorce.md", "#private")
        .job("Keep", "model: none\noutput: Copy", body);
    sandbox.ok(&["run", "Keep"]);
    sandbox.ok(&["run", "Keep"]);
    assert_has(&sandbox.read("Copy.md"), "See [[Divorce]].");
}

#[test]
fn an_export_of_a_private_note_is_neither_read_nor_queried() {
    const SECRET: &str =
        "The biopsy came back and the doctor wants to talk about the options next Tuesday";
    let sandbox = Sandbox::new();
    sandbox
        .write("Diary.md", format!("{SECRET} #private"))
        .write("export.csv", format!("day,text\n1,{SECRET}\n"))
        .write("export.txt", format!("Monday\n{SECRET}"))
        .write("other.csv", "day,text\n1,Rain\n");
    let rows = |file| format!(r#"{{"dataview": "TABLE text FROM csv(\"{file}\")"}}"#);
    for (tool, arguments) in [
        ("read", r#"{"path": "export.csv"}"#),
        ("read", r#"{"path": "export.txt"}"#),
        ("query", &rows("export.csv")),
    ] {
        assert_lacks(
            &sandbox.run(&["tool", tool, arguments]).exits(1).text(),
            "biopsy",
        );
    }
    assert_has(
        &sandbox.ok(&["tool", "query", &rows("other.csv")]).stdout,
        "Rain",
    );
}
