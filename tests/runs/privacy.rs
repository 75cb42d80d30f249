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
