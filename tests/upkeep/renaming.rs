use serde_json::json;

use super::{approve, done, refused, run, undo_last, vault};
use crate::support::{ScriptedModel, Turn, assert_has, assert_lacks};

#[test]
fn a_tag_is_renamed_with_its_children_and_nothing_that_only_looks_like_it() {
    let spared = "#diarying #my/diary https://x.org/#diary [a](https://x.org/a #diary) [[N#diary]] `#diary`\n\n```\n#diary\n```\n";
    let spared = spared.replace(" #diary)", "#diary)");
    let sandbox = vault(&[
        ("A.md", &format!("#diary, #Diary/2026 **#diary**\n{spared}")),
        (
            "B.md",
            "\u{feff}---\r\ntags:\r\n  - a # why\r\n  - \"#diary/x\"\r\n  - z\r\ntitle: diary\r\n---\r\n",
        ),
        ("C.md", "---\ntags: [diary, Journal, b]\n---\n"),
        ("D.md", "---\nTags: diary, b\n---\n"),
        (
            "E.canvas",
            r##"{"nodes":[{"id":"1","type":"text","text":"a\n#diary"}]}"##,
        ),
    ]);
    let before = sandbox.owner_files();
    assert_has(
        &done(
            &sandbox,
            "rename",
            json!({"tag": "#diary", "to": "journal"}),
        ),
        "in 5 notes",
    );
    assert_eq!(
        sandbox.read("A.md"),
        format!("#journal, #journal/2026 **#journal**\n{spared}")
    );
    assert_has(
        &sandbox.read("B.md"),
        "  - a # why\r\n  - journal/x\r\n  - z\r\ntitle: diary\r\n"
            .replace("journal/x", "\"#journal/x\"")
            .as_str(),
    );
    assert_eq!(sandbox.read("C.md"), "---\ntags: [Journal, b]\n---\n");
    assert_eq!(sandbox.read("D.md"), "---\nTags: journal, b\n---\n");
    assert_has(&sandbox.read("E.canvas"), "a\\n#journal");
    undo_last(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn a_tag_can_go_below_itself_change_its_case_and_be_decomposed() {
    let sandbox = vault(&[("A.md", "#a #a/b #a/c #cafe\u{301} #ab\n")]);
    for (tag, to) in [("a", "a/b"), ("café", "Café"), ("AB", "Ab")] {
        done(&sandbox, "rename", json!({"tag": tag, "to": to}));
    }
    assert_eq!(sandbox.read("A.md"), "#a/b #a/b #a/b/c #Café #Ab\n");
    assert_has(
        &done(&sandbox, "rename", json!({"tag": "none", "to": "x"})),
        "No note has",
    );
    assert_has(
        &refused(&sandbox, "rename", json!({"tag": "a", "to": "b c"})),
        "not a valid tag",
    );
    assert_has(
        &refused(
            &sandbox,
            "rename",
            json!({"tag": "a", "property": "b", "to": "c"}),
        ),
        "either",
    );
}

#[test]
fn a_property_keeps_its_place_and_its_value_and_merges_into_an_existing_one() {
    let notes = [
        (
            "---\r\na: 1\r\n\"Status\":   'x' # why\r\nz:\r\n  status: deep\r\n---\r\n",
            "---\r\na: 1\r\n\"state\":   'x' # why\r\nz:\r\n  status: deep\r\n---\r\n",
        ),
        (
            "---\n{\"status\": [1], \"b\": 2}\n---\n",
            "---\n{\"state\": [1], \"b\": 2}\n---\n",
        ),
        (
            "---\nstate: [a]\nstatus: b\n---\n",
            "---\nstate: [a, b]\n---\n",
        ),
        ("---\nstate:\nstatus: b\n---\n", "---\nstate: b\n---\n"),
        (
            "---\nstate: a\nstatus: b\n---\n",
            "---\nstate:\n  - a\n  - b\n---\n",
        ),
        (
            "**Status**:: a\n- x [status:: b] (status:: c)\n\nstatus: d `status:: e`\nold status:: f\n",
            "**state**:: a\n- x [state:: b] (state:: c)\n\nstatus: d `status:: e`\nold status:: f\n",
        ),
    ];
    let sandbox = vault(&[]);
    for (number, (text, _)) in notes.iter().enumerate() {
        sandbox.write(&format!("{number}.md"), text);
    }
    done(
        &sandbox,
        "rename",
        json!({"property": "status", "to": "state"}),
    );
    for (number, (_, text)) in notes.iter().enumerate() {
        assert_eq!(sandbox.read(&format!("{number}.md")), *text);
    }
}

#[test]
fn what_a_rename_leaves_is_named_and_a_private_note_is_neither_touched_nor_counted() {
    let tagged = "---\ntags: [old]\n---\n";
    let sandbox = vault(&[
        ("A.md", tagged),
        ("Locked/B.md", tagged),
        (
            "Journal/Secret.md",
            "#old\n```dataview\nLIST FROM #old\n```\n",
        ),
        ("Broken.md", "---\ntags: [old\n---\n"),
        ("Books.base", "filters: file.hasTag(\"old\")\n"),
        ("Query.md", "```dataview\nLIST FROM #old\n```\n"),
    ]);
    sandbox.write("Latin.md", b"#old caf\xe9");
    let model = ScriptedModel::playing([
        Turn::call("rename", json!({"tag": "old", "to": "new"})),
        Turn::say("Done."),
    ]);
    sandbox
        .use_model(&model)
        .configure("private: [Journal]\ndeny: [edit(Locked/**)]");
    sandbox.job(
        "Other",
        "for-each: Inbox\nwhere: tag:#old\nenabled: false",
        "Hello.",
    );
    sandbox
        .job("Tags", "allowed-tools: [rename]", "Tidy.")
        .ok(&["run", "Tags"]);
    let (note, sent) = (
        sandbox.read(&sandbox.approval_note()),
        model.received().pop().unwrap(),
    );
    for text in [note, String::from_utf8_lossy(&sent.body).into_owned()] {
        for part in [
            "Locked/B.md",
            "Broken.md and Latin.md",
            "Books.base and Query.md",
            "Jobs/Other.md",
        ] {
            assert_has(&text, part);
        }
        assert_lacks(&text, "Secret");
    }
    assert_has(&approve(&sandbox), "in 1 note");
    assert_eq!(sandbox.read("Locked/B.md"), tagged);
    assert_has(&sandbox.read("Journal/Secret.md"), "#old\n`");
    assert_has(&sandbox.read("A.md"), "[new]");
}

#[test]
fn a_rename_is_one_change_that_meets_the_vault_as_it_is_by_then() {
    let sandbox = vault(&[]);
    for number in 0..40 {
        sandbox.write(&format!("N{number}.md"), format!("{number} #old\n"));
    }
    let report = run(&sandbox, "vault", r#"{{ rename(tag="old", to="new") }}"#);
    assert_eq!(report["changes"].as_array().unwrap().len(), 1);
    assert_has(&sandbox.read(&sandbox.approval_note()), "in 40 notes");
    sandbox.remove("N0.md");
    sandbox
        .write("N1.md", "1 #old and more #old/x\n")
        .write("Later.md", "#old\n");
    approve(&sandbox);
    assert_eq!(sandbox.read("N1.md"), "1 #new and more #new/x\n");
    assert_eq!(sandbox.read("Later.md"), "#new\n");

    sandbox.remove("N2.md");
    sandbox.write("N3.md", "3 #new\nmine\n");
    undo_last(&sandbox);
    assert_eq!(sandbox.read("N3.md"), "3 #old\nmine\n");
    assert_eq!(sandbox.read("Later.md"), "#old\n");
}

#[test]
fn one_note_that_asks_makes_the_whole_rename_wait_and_folder_narrows_it() {
    let sandbox = vault(&[
        ("A/1.md", "#old\n"),
        ("Money/2.md", "#old\n"),
        ("C/3.md", "#old\n"),
    ]);
    sandbox.configure("ask: [edit(Money/**)]");
    run(
        &sandbox,
        "full",
        r#"{{ rename(tag="old", to="new", folder="C") }}{{ rename(tag="old", to="new") }}"#,
    );
    assert_eq!(
        [sandbox.read("A/1.md"), sandbox.read("C/3.md")],
        ["#old\n", "#new\n"]
    );
    approve(&sandbox);
    assert_eq!(
        [sandbox.read("A/1.md"), sandbox.read("Money/2.md")],
        ["#new\n", "#new\n"]
    );
}

#[test]
fn the_upkeep_tools_are_offered_only_when_named() {
    let (sandbox, model) = (vault(&[]), ScriptedModel::playing([Turn::say("Hello.")]));
    sandbox
        .use_model(&model)
        .job("Plain", "", "Say hello.")
        .ok(&["run", "Plain"]);
    let sent = String::from_utf8_lossy(&model.received()[0].body).into_owned();
    assert_has(&sent, r#""name":"edit""#);
    for tool in ["rename", "merge", "extract", "task"] {
        assert_lacks(&sent, &format!(r#""name":"{tool}""#));
    }
}
