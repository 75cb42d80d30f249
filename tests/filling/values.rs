use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

#[test]
fn free_text_is_typed_by_obsidian_or_by_the_other_notes() {
    let sandbox = Sandbox::new();
    let types = json!({"types": {"Due": "date", "seen": "datetime", "urgent": "checkbox", "people": "multitext", "code": "text", "start": "date"}});
    sandbox
        .write(".obsidian/types.json", types.to_string())
        .write(NOTE, SLUGS);
    for number in 0..3 {
        let properties =
            format!("source: \"[[Book {number}]]\"\ncost: {number}.5\ncode: \"0{number}\"");
        sandbox.write(
            &format!("{number}.md"),
            format!("---\n{properties}\n---\nText {number}\n"),
        );
    }
    let _model = replying(
        &sandbox,
        json!({"due": "2027-03-01T00:00:00Z", "seen": "2027-03-01 09:30", "urgent": true, "people": ["A", "B"],
               "code": "12", "source": "Pests | a guide", "cost": 4, "start": "next week", "summary": "One\n---\nb: two"}),
    );
    let fields = "due, seen, urgent, people, code, source, cost, start, summary";
    filing(&sandbox, &format!("fill: [{fields}]\npermission: vault"));
    assert_has(
        &sandbox.ok(&["run", "Filing"]).stdout,
        "\"next week\" cannot be used",
    );
    let text = sandbox.read(NOTE);
    let properties = vaultrun::markdown::frontmatter(&text)
        .unwrap()
        .properties(&text);
    assert_eq!(
        Value::Object(properties.unwrap()),
        json!({"due": "2027-03-01", "seen": "2027-03-01T09:30:00", "urgent": true, "people": ["A", "B"],
               "code": "12", "source": "[[Pests a guide]]", "cost": 4, "summary": "One --- b: two"})
    );
}

#[test]
fn a_choice_is_written_as_the_vault_writes_that_property() {
    let sandbox = vault(|subject| {
        let properties = format!(
            "status: [\"[[Todo]]\"]\narea: {subject}\nrank: {}",
            subject.len()
        );
        (String::new(), properties)
    });
    let _model = replying(
        &sandbox,
        json!({"status": ["done"], "area": "Garden", "rank": "6"}),
    );
    filing(
        &sandbox,
        "fill: [status (todo | done), area, rank]\npermission: vault\nconfidence: 100%",
    );
    pass(&sandbox);
    assert_has(
        &sandbox.read(NOTE),
        "status:\n  - \"[[done]]\"\narea: Garden\nrank: 6\n",
    );
}

#[test]
fn what_the_owner_has_set_stays_even_if_it_is_set_while_the_model_thinks() {
    let sandbox = by_folder_and_tag();
    let note = |summary| {
        format!("---\r\nTags: [mine]\r\nsummary:{summary}\r\nsize: []\r\n---\r\nauthor:: Me\r\n")
    };
    sandbox.write(NOTE, note(""));
    let (file, typed) = (sandbox.vault().join(NOTE), note(" Mine"));
    let model = ScriptedModel::new(move |_| {
        std::fs::write(&file, &typed).unwrap();
        Turn::say(r#"{"summary": "Theirs", "size": "big"}"#)
    });
    sandbox.use_model(&model);
    filing(
        &sandbox,
        "fill: [tags, author, summary, size]\npermission: vault",
    );
    sandbox.ok(&["run", "Filing"]);
    assert_eq!(fields_asked(&model.chats()[0]), ["summary", "size"]);
    assert_eq!(sandbox.read(NOTE), note(" Mine").replace("[]", "big"));
}

#[test]
fn the_tag_that_selects_a_note_does_not_count_as_filing() {
    let sandbox = by_folder_and_tag();
    sandbox.write(NOTE, format!("---\ntags: [new]\n---\n{SLUGS}"));
    filing(
        &sandbox,
        "where: \"tag:#new\"\nfill: tags\npermission: vault",
    );
    pass(&sandbox);
    assert_has(&sandbox.read(NOTE), "tags: [new, garden]");
}

#[test]
fn only_a_name_that_nobody_chose_is_replaced_unasked() {
    let sandbox = by_folder_and_tag();
    let _model = replying(
        &sandbox,
        json!({"name": "Slugs: what/now?.md", "folder": "Garden"}),
    );
    filing(&sandbox, "fill: [name, folder]\npermission: vault");
    pass(&sandbox);
    assert_has(&approval(&sandbox), "a name that you may have chosen");
    answer(&sandbox, &["Reject"]);

    sandbox.write("Inbox/Untitled 2.md", SLUGS.replace("ate", "had"));
    sandbox.write("Diary.md", "See [[Untitled 2]].\n");
    pass(&sandbox);
    assert_has(&sandbox.read("Garden/Slugs what now.md"), "had");
    assert_lacks(&sandbox.read("Diary.md"), "Untitled");
}
