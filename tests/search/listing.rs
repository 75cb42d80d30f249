//! `list` answers maintenance questions in one call.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{column, error, text, value, vault_of};
use crate::support::{Sandbox, assert_has};

fn library() -> Sandbox {
    vault_of(&[
        (
            "Books/Dune.md",
            "---\ntype: literature\nrating: 10\ntags: [book, SciFi]\n---\n[[Herbert]] ![[cover.png]] [[Arrakis]]",
        ),
        (
            "Books/Emma.md",
            "---\ntype: literature\nrating: 9\ntags: [book]\n---\n[[Austen#Life]]",
        ),
        ("Fleeting/Idea.md", "rating:: 2\n#scifi"),
        ("Fleeting/Emma.md", "Call her."),
        ("Herbert.md", "Call her."),
        (
            "Map.canvas",
            r#"{"nodes": [{"id": "a", "type": "file", "file": "Files/map.png"}]}"#,
        ),
        ("Files/cover.png", "1"),
        ("Files/map.png", "22"),
        ("Files/stray.pdf", "22"),
    ])
}

fn paths(sandbox: &Sandbox, arguments: Value) -> Vec<String> {
    column(&value(sandbox, "list", arguments), "path")
}

#[test]
fn notes_are_chosen_by_folder_tag_property_stage_and_age() {
    let sandbox = library();
    let old = SystemTime::now() - Duration::from_secs(90 * 86_400);
    std::fs::File::open(sandbox.vault().join("Herbert.md"))
        .unwrap()
        .set_modified(old)
        .unwrap();
    assert_eq!(
        paths(&sandbox, json!({"folder": "Books", "where": "tag:#scifi"})),
        ["Books/Dune.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"where": "[rating:9]"})),
        ["Books/Emma.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"where": "modified:>30d"})),
        ["Herbert.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"sort": "modified", "limit": 1})),
        ["Herbert.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"stage": "literature"})),
        ["Books/Dune.md", "Books/Emma.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"stage": "fleeting"})),
        ["Fleeting/Emma.md", "Fleeting/Idea.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"folder": "**/*.pdf"})),
        ["Files/stray.pdf"]
    );
}

#[test]
fn notes_are_sorted_by_value_and_paged() {
    let sandbox = library();
    let best = text(
        &sandbox,
        "list",
        json!({"show": "type, tags", "sort": "-rating", "limit": 2}),
    );
    assert_has(&best, "6 notes.");
    assert_has(
        &best,
        "Books/Dune.md | type: literature | tags: book, SciFi | rating: 10\nBooks/Emma.md",
    );
    assert_has(&best, "Page 1 of 3");
    assert_eq!(
        paths(&sandbox, json!({"sort": "-rating", "limit": 2, "page": 2})),
        ["Fleeting/Idea.md", "Fleeting/Emma.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"sort": "rating", "limit": 2})),
        ["Fleeting/Idea.md", "Books/Emma.md"]
    );
}

#[test]
fn reports_name_what_needs_tidying() {
    let sandbox = library();
    assert_eq!(
        paths(&sandbox, json!({"show": "orphans"})),
        ["Books/Emma.md", "Fleeting/Emma.md", "Fleeting/Idea.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"show": "no-backlinks", "folder": "Books"})),
        ["Books/Dune.md", "Books/Emma.md"]
    );
    assert_eq!(
        paths(&sandbox, json!({"show": "unused attachments"})),
        ["Files/stray.pdf"]
    );
    assert_eq!(
        value(&sandbox, "list", json!({"show": ["broken_links"]})),
        json!([{"path": "Books/Dune.md", "target": "Arrakis"}, {"path": "Books/Emma.md", "target": "Austen"}])
    );
    assert_eq!(
        value(&sandbox, "list", json!({"show": "tags"})),
        json!([{"tag": "book", "count": 2}, {"tag": "SciFi", "count": 2}])
    );
    assert_has(
        &text(&sandbox, "list", json!({"show": "stages"})),
        "Fleeting 2\nliterature 2",
    );
    assert_has(
        &text(&sandbox, "list", json!({"show": "duplicates"})),
        "same content: Files/map.png | Files/stray.pdf\nsame content: Fleeting/Emma.md | Herbert.md\nsame name: Books/Emma.md | Fleeting/Emma.md",
    );
}

#[test]
fn a_template_and_a_script_get_every_row() {
    let sandbox = Sandbox::new();
    for number in 0..400 {
        sandbox.write(
            &format!("A folder with a rather long name to fill pages/Note {number}.md"),
            "x",
        );
    }
    sandbox
        .job(
            "Count",
            "model: none\noutput: Count.md",
            "{{ list() | length }} notes",
        )
        .ok(&["run", "Count"]);
    assert_has(&sandbox.read("Count.md"), "400 notes");
    let listed = value(&sandbox, "list", json!({"where": "path:pages"}));
    assert_eq!(column(&listed, "path").len(), 400);
}

#[test]
fn an_attachment_that_a_note_names_without_a_link_is_in_use() {
    let note = "---\ncover: Front.png\n---\n<img src=\"Files/caf%C3%A9%201.png\">\n\n![a][r]\n\n[r]: plan.png\n\n- an.png\n- Unused: `Files/an.png`\n";
    let sandbox = vault_of(&[("Note.md", note)]);
    for name in ["front.png", "café 1.png", "plan.png", "an.png"] {
        sandbox.write(&format!("Files/{name}"), name);
    }
    assert_eq!(
        paths(&sandbox, json!({"show": "unused-attachments"})),
        ["Files/an.png"]
    );
}

#[test]
fn a_request_that_cannot_be_met_is_not_answered_as_another() {
    let sandbox = library();
    assert_eq!(
        value(&sandbox, "list", json!({"show": ["broken-links", "path"]})),
        value(&sandbox, "list", json!({"show": "broken-links"}))
    );
    assert_has(
        &error(
            &sandbox,
            "list",
            json!({"show": ["orphans", "broken-links"]}),
        ),
        "two reports",
    );
    assert_has(
        &text(&sandbox, "list", json!({"sort": "-mtime"})),
        "None has the `sort` property",
    );
    assert!(!text(&sandbox, "list", json!({"sort": "-rating"})).contains("None has"));
}
