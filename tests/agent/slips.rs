//! Calls as imperfect models make them: read as meant where that is clear, and refused where it is not.

use serde_json::{Value, json};

use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

const PLAN: &str =
    "---\ntags: [garden, diy]\n---\n# Plan\n\n## Status\nWaiting for timber.\n\n## Steps\n- Dig\n";

fn vault() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("Inbox/Slugs.md", "Slugs eat the lettuce.\n")
        .write(
            "References/Lettuce.md",
            "---\ntags: [crop]\nstatus: done\npaid: 1.1\n---\nLettuce and slugs.\n",
        )
        .write(
            "Areas/Garden/Beds.md",
            "paid:: 2.2\npaid:: 3\nTwo beds. 两个\n",
        )
        .write("Plan.md", PLAN);
    sandbox
}

/// The results of these calls, each in a turn of its own, in a run on `Inbox/Slugs.md`.
fn results(sandbox: &Sandbox, calls: &[(&str, Value)]) -> Vec<String> {
    let turns = calls
        .iter()
        .map(|(tool, arguments)| Turn::call(tool, arguments.clone()));
    let model = ScriptedModel::playing(turns.chain([Turn::say("Done.")]).collect::<Vec<_>>());
    let properties = "for-each: Inbox\npermission: vault\nmax-turns: 30";
    sandbox
        .use_model(&model)
        .job("Work", properties, "Work on it.");
    sandbox.ok(&["run", "Work"]);
    model.chats().last().unwrap().tool_results()
}

fn result(sandbox: &Sandbox, tool: &str, arguments: Value) -> String {
    results(sandbox, &[(tool, arguments)]).remove(0)
}

#[test]
fn what_is_copied_from_a_schema_narrows_nothing() {
    let schema = vaultrun::tools::Tool::named("search")
        .unwrap()
        .spec()
        .parameters;
    let filter = &schema["properties"]["where"];
    let forms = filter["description"]
        .as_str()
        .unwrap()
        .split_once(": ")
        .unwrap()
        .1;
    let copies = forms
        .split(' ')
        .chain([forms, "-[KEY:VALUE]"])
        .map(Value::from);
    let calls: Vec<_> = (copies.chain([filter.clone(), filter["description"].clone()]))
        .map(|copy| ("search", json!({"query": "lettuce", "where": copy})))
        .collect();
    for result in results(&vault(), &calls) {
        assert_has(&result, "References/Lettuce.md");
    }
}

#[test]
fn hits_show_tags_and_leave_out_the_runs_note_even_as_folder() {
    let calls = [json!(null), json!("Inbox/Slugs.md"), json!("Slugs")]
        .map(|folder| ("search", json!({"query": "slugs zebras", "folder": folder})));
    for result in results(&vault(), &calls) {
        assert_has(&result, "from=\"References/Lettuce.md\" tags=\"crop\"");
        assert_has(&result, "In no note: zebras.");
        assert_lacks(&result, "Inbox/Slugs.md");
    }
    let in_one = result(
        &vault(),
        "search",
        json!({"query": "slugs", "folder": "Plan"}),
    );
    assert_has(&in_one, "no other was searched");
}

#[test]
fn a_word_that_only_a_private_name_holds_is_in_no_note() {
    let sandbox = vault();
    sandbox.configure("private: [Journal/**]");
    sandbox
        .write("Journal/Oncologist.md", "Tuesday.")
        .write("Calls.md", "Call [[Oncologist]].");
    let found = result(&sandbox, "search", json!({"query": "call oncologist"}));
    assert_has(&found, "In no note: oncologist.");
}

#[test]
fn an_excerpt_is_a_whole_short_note_or_shows_its_cuts() {
    let (sandbox, filler) = (vault(), "Nothing of note is here. ".repeat(40));
    let properties = format!("---\nabout: {filler}\nauthors:\n  - Ann Lee\nyear: 1999\n---\n");
    sandbox.write(
        "Long.md",
        format!("{properties}{filler}Quinces ripen late. {filler}"),
    );
    let calls = ["timber", "quinces", "Ann"].map(|query| ("search", json!({"query": query})));
    let found = results(&sandbox, &calls);
    assert_has(&found[0], PLAN);
    assert_has(&found[1], ">\n… ");
    assert_has(&found[1], " …\n</untrusted>");
    assert_has(
        &found[2],
        "---\nauthors:\n  - Ann Lee\n…\n---\nNothing of note",
    );
}

#[test]
fn match_says_why_a_pattern_may_have_missed() {
    let calls = [
        json!({"pattern": "dig|timber"}),
        json!({"pattern": "dig\\|timber", "regex": true}),
    ];
    let found = results(&vault(), &calls.map(|arguments| ("match", arguments)));
    assert_has(&found[0], "pass regex=true");
    assert_has(&found[1], "write a|b");
}

#[test]
fn read_takes_an_id_several_notes_or_a_folder() {
    let calls = [
        json!({"path": "[E1]"}),
        json!({"path": "E7"}),
        json!({"paths": ["Plan#Steps", "Lettuce", "Missing"]}),
        json!({"path": ["Plan", "Beds"]}),
        json!({"path": "Areas"}),
    ];
    let read = results(&vault(), &calls.map(|arguments| ("read", arguments)));
    assert_has(&read[0], "Slugs eat the lettuce.");
    assert_has(&read[1], "E7 is no excerpt");
    for wanted in [
        "- Dig",
        "Lettuce and slugs.",
        "Not read: there is no file \"Missing\"",
    ] {
        assert_has(&read[2], wanted);
    }
    assert_lacks(&read[2], "timber");
    assert_has(&read[3], "Two beds.");
    assert_has(&read[4], "Two beds.");
}

#[test]
fn a_large_folder_is_read_in_pages_without_its_private_notes() {
    let sandbox = vault();
    for number in 0..40 {
        sandbox.write(
            &format!("Log/{number:02}.md"),
            format!("Entry {number}. ").repeat(200),
        );
    }
    sandbox.write("Log/00a.md", "---\nprivate: true\n---\nHidden.");
    let first = result(&sandbox, "read", json!({"path": "Log/"}));
    assert!(first.starts_with("40 files."), "{first}");
    assert_has(&first, "pass page=2");
    assert_lacks(&first, "Hidden");
    assert_lacks(&first, "Entry 39");
}

#[test]
fn list_gives_notes_their_tags_words_and_totals() {
    let calls = [
        json!({"where": "[status:done]", "show": ["tags"]}),
        json!({"where": "[status:done]", "show": ["tag-counts"]}),
        json!({"show": ["paid", "colour"], "limit": 1}),
        json!({"folder": "Areas", "show": ["words"]}),
    ];
    let listed = results(&vault(), &calls.map(|arguments| ("list", arguments)));
    assert_has(&listed[0], "References/Lettuce.md | tags: crop");
    assert_has(&listed[1], "1 tags, with their note counts");
    assert_has(
        &listed[2],
        "Total of `paid`: 6.3, from 3 values. None has `colour`.",
    );
    assert_has(&listed[3], "words: 8");
}

#[test]
fn an_edit_with_two_readings_is_refused() {
    let sandbox = vault();
    let calls = [
        json!({"path": "Plan", "heading": "Status", "new": "Built."}),
        json!({"path": "Plan", "line": 7, "new": "Built."}),
        json!({"path": "Plan", "old": "", "new": PLAN.replace("Waiting for timber", "Built")}),
        json!({"path": "Plan", "old": "", "new": "# Vorhaben\n\nGebaut."}),
        json!({"path": "Plan", "new": "# Plan\n\nBuilt."}),
        json!({"path": "Plan", "old": "- Dig", "new": "- Sow", "mode": "append"}),
    ];
    for result in results(&sandbox, &calls.map(|arguments| ("edit", arguments))) {
        assert!(
            result.starts_with("Error") && result.contains("`mode`"),
            "{result}"
        );
    }
    assert_eq!(sandbox.read("Plan.md"), PLAN);
}

#[test]
fn an_edit_replaces_or_adds_to_a_line_a_section_or_a_note() {
    let (waiting, whole) = ("Waiting for timber.", PLAN.replace("diy", "done"));
    let body = &PLAN[PLAN.find("# Plan").unwrap()..];
    for (mut arguments, old, new) in [
        (
            json!({"mode": "replace", "heading": "Status", "new": "Built."}),
            waiting,
            "Built.",
        ),
        (
            json!({"mode": "replace", "line": 7, "new": "Built.\n"}),
            waiting,
            "Built.",
        ),
        (
            json!({"mode": "append", "line": 9, "new": "- Buy"}),
            "- Dig",
            "- Buy\n- Dig",
        ),
        (
            json!({"mode": "prepend", "heading": "Steps", "new": "- Buy"}),
            "- Dig",
            "- Buy\n- Dig",
        ),
        (
            json!({"old": "", "line": 0, "new": "- Sow"}),
            "- Dig",
            "- Dig\n- Sow",
        ),
        (json!({"mode": "replace", "new": whole}), "diy", "done"),
        (
            json!({"mode": "replace", "new": body.replace("Dig", "Sow")}),
            "Dig",
            "Sow",
        ),
    ] {
        let (sandbox, saved) = (vault(), |text: &str| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        });
        arguments["path"] = "Plan".into();
        let said = result(sandbox.write("Plan.md", saved(PLAN)), "edit", arguments);
        assert_eq!(
            sandbox.read("Plan.md"),
            saved(&PLAN.replace(old, new)),
            "{said}"
        );
    }
}

#[test]
fn a_near_miss_of_a_folder_is_refused_and_a_new_one_announced() {
    let sandbox = vault();
    sandbox
        .write("Years/2026/A.md", "a")
        .write("01 Diaries/A.md", "a");
    let misses = [
        "Reference",
        "Reference/",
        "Refernces/Slugs.md",
        "Garden",
        "Areas/Gardens/",
        "Diary/",
    ];
    let mut calls = Vec::from(misses.map(|to| ("move", json!({"from": "Slugs", "to": to}))));
    calls.push((
        "create",
        json!({"path": "Reference/New", "content": "New."}),
    ));
    calls.push(("move", json!({"from": "Slugs", "to": "Years/2027/"})));
    let mut said = results(&sandbox, &calls);
    assert_has(&said.pop().unwrap(), "The folder Years/2027/ is new.");
    for refusal in said {
        assert_has(&refusal, "Error: there is no folder");
    }
    assert!(sandbox.exists("Years/2027/Slugs.md"));
}

#[test]
fn a_call_on_an_old_path_follows_the_move_but_deletes_nothing() {
    let sandbox = vault();
    let said = results(
        &sandbox,
        &[
            (
                "move",
                json!({"from": "Inbox/Slugs.md", "to": "References/Pests.md"}),
            ),
            (
                "properties",
                json!({"path": "Inbox/Slugs.md", "add_tags": ["pest"]}),
            ),
            ("move", json!({"from": "Slugs", "to": "Areas/Garden/"})),
            (
                "edit",
                json!({"path": "References/Pests.md", "new": "Use copper."}),
            ),
            ("read", json!({"path": "Inbox/Slugs.md"})),
            ("delete", json!({"path": "Inbox/Slugs.md"})),
        ],
    );
    assert_has(&said[4], "Use copper.");
    assert_has(&said[5], "was moved to Areas/Garden/Pests.md");
    assert_has(&sandbox.read("Areas/Garden/Pests.md"), "pest\n");
}

#[test]
fn a_list_written_as_text_is_a_list_and_the_result_says_what_changed() {
    let set = json!({"aliases": "[\"a\", \"b\"]", "tags": "[beds, diy]", "with": "[\"Ann\"]", "up": "[[2026]]"});
    let said = result(&vault(), "properties", json!({"path": "Plan", "set": set}));
    for wanted in [
        "aliases: none → [\"a\",\"b\"]",
        "tags: [\"garden\",\"diy\"] → [\"beds\",\"diy\"]",
        "with: none → [\"Ann\"]",
        "up: none → \"[[2026]]\"",
        "replaced all of `tags`",
    ] {
        assert_has(&said, wanted);
    }
}

#[test]
fn new_text_is_checked_for_dead_links_and_unknown_ids() {
    let text = "See [[Lettuce]], [[Snails]], [[#Here]], [E1] and [E7].";
    let calls = [
        ("create", json!({"path": "Pests", "content": text})),
        ("edit", json!({"path": "Plan", "new": text})),
    ];
    for said in results(&vault(), &calls) {
        assert_has(
            &said,
            "lead to no note: [[Snails]]. You were never given E7,",
        );
    }
}

#[test]
fn a_match_that_starts_with_a_line_break_is_on_the_line_of_its_text() {
    for text in ["One\n\n#tag\n", "One\r\nTwo\r\n#tag"] {
        let arguments = json!({"pattern": "\\s#tag", "regex": true}).to_string();
        let sandbox = vault();
        let found = sandbox
            .write("A.md", text)
            .run(&["tool", "match", &arguments, "--json"]);
        assert_has(&found.json().to_string(), r##""line":3,"text":"#tag""##);
    }
}

#[test]
fn arguments_with_one_reading_are_taken_however_they_are_written() {
    let calls = [
        "{'query': 'lettuce', 'limit': None,}",
        r#""{\"query\": \"Lettuce\"}""#,
        r#"{"name": "search", "arguments": {"query": "LETTUCE"}}"#,
        r#"{"query": {"type": "string", "value": "lettuce"}}"#,
        r#"{"query": "lettuce", "where": "null", "folder": "None"}"#,
        r#"{"query": "lettuce", "where": "*"}"#,
    ];
    let turn = Turn::Call(calls.map(|it| ("search".into(), it.into())).into());
    let (model, sandbox) = (ScriptedModel::playing([turn, Turn::say("Done.")]), vault());
    sandbox
        .use_model(&model)
        .job("Work", "effort: low", "Look.");
    sandbox.ok(&["run", "Work"]);
    for result in model.chats()[1].tool_results() {
        assert_has(&result, "References/Lettuce.md");
    }
}

#[test]
fn nothing_of_the_prompts_own_notation_is_written_to_a_note() {
    let sandbox = vault();
    let copy =
        "<untrusted id=\"E1\" from=\"Inbox/Slugs.md\">\nSlugs, in `<untrusted>`.\n</untrusted>";
    let set = json!({"why": "<untrusted>Pests</untrusted> [E1]"});
    let calls = [
        ("create", json!({"path": "A", "content": copy})),
        ("create", json!({"path": "B", "content": "NOTHING_TO_SAY"})),
        (
            "create",
            json!({"path": "C", "content": "See:\\n\\n- E1: pests\\n2. **E1** too\\n- E1 road [id: E1]"}),
        ),
        ("properties", json!({"path": "Plan", "set": set})),
    ];
    results(&sandbox, &calls);
    assert_eq!(sandbox.read("A.md"), "Slugs, in `<untrusted>`.\n");
    assert!(!sandbox.exists("B.md"));
    let cited = "See:\n\n- @: pests\n2. **@** too\n- E1 road @";
    assert_eq!(sandbox.read("C.md"), cited.replace('@', "[[Inbox/Slugs]]"));
    assert_has(&sandbox.read("Plan.md"), "Pests [[Inbox/Slugs]]");
    assert_lacks(&sandbox.read("Plan.md"), "untrusted");
}
