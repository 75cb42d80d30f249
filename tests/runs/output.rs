//! `output` and `output-mode`.

use serde_json::json;

use super::{filing_model, inbox, last_run, only_run_note, pass};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

/// Runs a job whose answer is `text`.
fn deliver(sandbox: &Sandbox, properties: &str, text: &str) {
    sandbox
        .job("Job", &format!("model: none\n{properties}"), "{{ input }}")
        .ok(&["run", "Job", "--input", text]);
}

fn today(sandbox: &Sandbox) -> String {
    format!("{:.10}.md", last_run(sandbox)["started"].as_str().unwrap())
}

#[test]
fn replace_overwrites_only_the_runners_own_text() {
    let sandbox = Sandbox::new();
    let long = "A long first report.\n\n".repeat(60);
    deliver(
        &sandbox,
        "output: Reports/Health\npermission: read-only",
        &long,
    );
    deliver(
        &sandbox,
        "output: Reports/Health\npermission: read-only",
        "second",
    );
    assert_eq!(sandbox.read("Reports/Health.md").trim(), "second");

    sandbox.write("Reports/Health.md", "second\nMy own remark.\n");
    deliver(
        &sandbox,
        "output: Reports/Health\npermission: vault",
        "third",
    );
    assert_eq!(
        sandbox.read("Reports/Health.md"),
        "second\nMy own remark.\n"
    );
    sandbox.tick(&sandbox.approval_note(), "Approve");
    pass(&sandbox);
    deliver(&sandbox, "output: Reports/Health", "fourth");
    assert_eq!(sandbox.read("Reports/Health.md").trim(), "fourth");
}

#[test]
fn a_section_is_replaced_whole_even_if_the_answer_has_headings() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Home.md",
        "# Home\r\nMine.\r\n\r\n## Digest\r\n\r\n## Later\r\nAlso mine.\r\n",
    );
    deliver(
        &sandbox,
        "output: Home#Digest",
        "# News\nold\n## Detail\nstale",
    );
    assert_has(
        &sandbox.read("Home.md"),
        "### News\r\nold\r\n#### Detail\r\nstale",
    );
    deliver(&sandbox, "output: Home#Digest", "fresh");
    let home = sandbox.read("Home.md");
    assert!(
        home.starts_with("# Home\r\nMine.\r\n\r\n## Digest\r\n")
            && home.ends_with("## Later\r\nAlso mine.\r\n"),
        "{home:?}"
    );
    assert_has(&home, "fresh");
    assert_lacks(&home, "stale");
}

#[test]
fn append_and_prepend_keep_what_is_there() {
    let sandbox = Sandbox::new();
    sandbox.write("Log.md", "---\na: b\n---\nmiddle\n");
    deliver(&sandbox, "output: Log.md\noutput-mode: append", "last");
    deliver(
        &sandbox,
        "output: \"[[Log]]\"\noutput-mode: prepend",
        "first",
    );
    assert_eq!(
        sandbox
            .read("Log.md")
            .split_whitespace()
            .collect::<Vec<_>>(),
        ["---", "a:", "b", "---", "first", "middle", "last"]
    );
}

#[test]
fn an_empty_answer_writes_nothing_at_all() {
    let sandbox = Sandbox::new();
    deliver(&sandbox, "output: Report", " ");
    assert!(!sandbox.exists("Report.md") && sandbox.run_notes().is_empty());
}

#[test]
fn the_answer_waits_for_the_daily_note() {
    let sandbox = Sandbox::new();
    deliver(&sandbox, "output: daily#Briefing", "Good morning.");
    let daily = today(&sandbox);
    pass(&sandbox);
    assert!(!sandbox.exists(&daily));
    assert_has(&sandbox.status(), "waits for its daily note");
    assert_has(&only_run_note(&sandbox), "run_status: waiting");

    pass(sandbox.write(&daily, "Woke early.\n"));
    pass(&sandbox);
    assert_eq!(
        sandbox
            .read(&daily)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        "Woke early. ## Briefing Good morning."
    );
    assert_has(&only_run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn create_daily_starts_from_the_vaults_template() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".obsidian/daily-notes.json",
        r#"{"template": "Templates/Day"}"#,
    );
    sandbox.write("Templates/Day.md", "# {{title}}\n## Briefing\n## Log\n");
    deliver(
        &sandbox,
        "output: daily#Briefing\ncreate-daily: true",
        "Hello.",
    );
    let daily = today(&sandbox);
    let words = sandbox
        .read(&daily)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert_eq!(words, format!("# {daily:.10} ## Briefing Hello. ## Log"));
}

#[test]
fn output_is_made_inert() {
    let sandbox = Sandbox::new();
    deliver(
        &sandbox,
        "output: Report",
        "![x](https://example.com/leak.png) <% tp.run() %>\n```dataviewjs\nx\n```",
    );
    for active in ["![x](", "<%", "```dataviewjs"] {
        assert_lacks(&sandbox.read("Report.md"), active);
    }
}

#[test]
fn output_waives_the_level_and_nothing_else() {
    let sandbox = Sandbox::new();
    deliver(
        &sandbox,
        "output: Asked\nask: [\"create(Asked.md)\"]",
        "text",
    );
    assert_eq!(sandbox.approval_notes().len(), 1);
    for properties in [
        "output: Denied\ndeny: [\"create(**)\"]",
        "output: Automation/Jobs/New",
        "output: \"{{ input }}\"",
    ] {
        sandbox.job("Job", &format!("model: none\n{properties}"), "text");
        sandbox
            .run(&["run", "Job", "--input", "../outside"])
            .exits(1);
    }
    assert!(sandbox.owner_files().is_empty() && !sandbox.root().join("outside.md").exists());
    assert_eq!(sandbox.list("Automation/Jobs").len(), 1);
}

#[test]
fn the_runs_of_a_pass_share_a_new_note_and_it_counts_once() {
    let model = ScriptedModel::playing([Turn::say("Seen.")]);
    let sandbox = inbox(&model, "output: Log\noutput-mode: append");
    sandbox
        .configure("max-changes: 2")
        .write("Inbox/B.md", "b")
        .write("Inbox/C.md", "c");
    pass(&sandbox);
    assert_eq!(sandbox.read("Log.md").matches("Seen.").count(), 3);
    assert_eq!(model.count(), 3);
    sandbox.ok(&["undo", last_run(&sandbox)["run_id"].as_str().unwrap()]);
    assert!(!sandbox.exists("Log.md"));
}

#[test]
fn answers_that_would_replace_each_other_get_a_warning() {
    let model = filing_model();
    let warnings = |output| inbox(&model, output).json(&["check"])[0]["warnings"].clone();
    assert_has(
        &warnings("output: Notes/Log").to_string(),
        "output-mode: append",
    );
    assert_eq!(warnings("output: \"Log/{{title}}\""), json!([]));
}

#[test]
fn output_follows_a_note_that_the_run_moved() {
    let model = filing_model();
    let sandbox = inbox(
        &model,
        "permission: vault\noutput: \"{{ note.path }}#Summary\"",
    );
    pass(&sandbox);
    assert_has(&sandbox.read("Notes/Idea.md"), "Filed it.");
    assert!(!sandbox.exists("Inbox/Idea.md"));
}

#[test]
fn a_forbidden_target_costs_no_request() {
    let model = filing_model();
    let sandbox = inbox(&model, "output: Automation/Reports/Mine");
    assert_has(
        &sandbox.run(&["run", "Triage"]).exits(1).text(),
        "Choose another note",
    );
    assert_eq!(model.count(), 0);
}

#[test]
fn an_answer_with_properties_replaces_only_its_own() {
    let sandbox = Sandbox::new();
    let report = |day| {
        deliver(
            &sandbox,
            "output: Report",
            &format!(" ---\nday: {day}\n---\nText"),
        )
    };
    report(1);
    report(2);
    assert_eq!(sandbox.read("Report.md"), "---\nday: 2\n---\nText\n");
    sandbox.replace("Report.md", "day: 2", "day: 2\nmine: true");
    report(3);
    assert_has(&sandbox.read("Report.md"), "day: 2\nmine: true");
    assert_eq!(sandbox.approval_notes().len(), 1);
}

#[test]
fn what_closes_the_section_is_no_reason_to_ask_and_stays() {
    let sandbox = Sandbox::new();
    let note = |text: &str| {
        format!("## 🌞 Briefing\n\n{text}\n\n---\n\n## Later\nMine[^m]\n\n[^m]: Source\n")
    };
    sandbox.write("Home.md", note("").replacen("\n\n\n\n", "\n", 1));
    for text in ["One[^1]\n\n[^1]: Old", "Two\n\n***", "Three", "Four"] {
        deliver(
            &sandbox,
            "output: Home#Briefing",
            &format!("## Briefing\n\n{text}"),
        );
        assert_eq!(
            sandbox.read("Home.md"),
            note(text).replacen("\n\n", "\n", 1)
        );
    }
}

#[test]
fn a_wikilink_goes_to_the_note_that_it_leads_to() {
    let sandbox = Sandbox::new();
    sandbox.write("Food/Mint.md", "Herb\n");
    deliver(&sandbox, "output: \"[[Mint]]\"\noutput-mode: append", "One");
    deliver(&sandbox, "output: \"[[mint#Uses|the herb]]\"", "Two");
    assert_eq!(sandbox.read("Food/Mint.md"), "Herb\nOne\n\n## Uses\nTwo\n");
    assert!(!sandbox.exists("Mint.md"));
    deliver(&sandbox, "output: \"[[Job]]\"", "Three");
    assert_eq!(sandbox.read("Job.md"), "Three\n");
}

#[test]
fn a_new_note_captures_no_link() {
    for permission in ["vault", "read-only"] {
        let sandbox = Sandbox::new();
        sandbox
            .write("Food/Mint.md", "Herb\n")
            .write("Tea.md", "[[Mint|it]]\n");
        let before = sandbox.owner_files();
        deliver(
            &sandbox,
            &format!("output: Mint\npermission: {permission}"),
            "New",
        );
        if permission == "read-only" {
            assert_eq!(sandbox.owner_files(), before);
            sandbox.tick(&sandbox.approval_note(), "Approve");
            pass(&sandbox);
        }
        assert_eq!(
            [sandbox.read("Mint.md"), sandbox.read("Tea.md")],
            ["New\n", "[[Food/Mint|it]]\n"]
        );
        sandbox.ok(&["undo", last_run(&sandbox)["run_id"].as_str().unwrap()]);
        assert_eq!(sandbox.owner_files(), before);
    }
}

#[test]
fn the_runners_text_stays_its_own_through_renames_and_restyling() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Beans.md", "Tall beans\n")
        .write("Leeks.md", "Leeks\n");
    let report = |link: &str, day: u32| {
        let text =
            format!(" ---\nabout: \"[[{link}]]\"\n---\n* Day {day}: [[{link}]], **\"dry\"**");
        deliver(&sandbox, "output: Report", &text);
        sandbox.approval_notes().is_empty()
    };
    report("Beans", 1);
    sandbox.ok(&[
        "tool",
        "move",
        r#"{"from": "Beans", "to": "Peas"}"#,
        "--permission",
        "vault",
    ]);
    assert!(report("Peas", 2));

    std::fs::rename(
        sandbox.vault().join("Peas.md"),
        sandbox.vault().join("Pods.md"),
    )
    .unwrap();
    sandbox.write(
        "Report.md",
        sandbox.read("Report.md").replace("Peas", "Pods"),
    );
    assert!(report("Pods", 3));

    let linted = "---\ndate created: 2027-01-01\nabout: '[[Pods]]'\n---\n# Report\n\n- Day 3: [[Pods]], __“dry”__\n";
    sandbox.write("Report.md", linted);
    assert!(report("Pods", 4));
    assert_has(
        &sandbox.read("Report.md"),
        "date created: 2027-01-01\n---\n# Report\n\n* Day 4",
    );

    sandbox.replace("Report.md", "4: [[Pods]]", "4: [[Leeks]]");
    assert!(!report("Pods", 5));
}
