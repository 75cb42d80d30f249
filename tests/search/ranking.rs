//! What comes first, and what a query may be.

use serde_json::json;

use super::{column, found, run_job, text, tool_results, value, vault_of};
use crate::support::{Turn, assert_has, assert_lacks};

#[test]
fn names_headings_and_tags_outweigh_the_body() {
    let sandbox = vault_of(&[
        ("Body.md", "Some words about compost and other things."),
        ("Compost heap.md", "Some words about soil and other things."),
        (
            "Heading.md",
            "# Compost\nSome words about soil and other things.",
        ),
        (
            "Tagged.md",
            "---\ntags: [compost]\n---\nSome words about soil and other things.",
        ),
        (
            "Aliased.md",
            "---\naliases: [Compost bin]\n---\nSome words about soil and other things.",
        ),
        ("Unrelated.md", "Some words about soil and other things."),
    ]);
    let paths = found(&sandbox, "compost");
    assert_eq!(
        (paths.len(), paths[4].as_str()),
        (5, "Body.md"),
        "{paths:?}"
    );
}

#[test]
fn a_note_that_is_called_the_query_comes_first() {
    let sandbox = vault_of(&[
        ("The Who.md", "A band."),
        (
            "Sourdough.md",
            "---\naliases: [Levain]\n---\nFlour and water.",
        ),
        (
            "Sourdough notes.md",
            "# Sourdough\nsourdough sourdough levain levain. Who knows the way?",
        ),
        ("🌱.md", "Seedlings."),
    ]);
    for (query, path) in [
        ("sourdough", "Sourdough.md"),
        ("levain", "Sourdough.md"),
        ("the who", "The Who.md"),
        ("🌱", "🌱.md"),
    ] {
        assert_eq!(found(&sandbox, query)[0], path, "{query}");
    }
}

#[test]
fn a_hit_is_the_best_section_with_the_matching_sentences() {
    let filler = "Nothing of note happens in this sentence. ".repeat(30);
    let note = format!(
        "# Trip\nIntro.\n## Food\n{filler}We ate grilled sardines. {filler}\n## Beach\nA sardine boat.\n## Hotel\nQuiet.\n"
    );
    let hits = vault_of(&[("Lisbon.md", &note)]).json(&["search", "grilled sardines"]);
    assert_eq!(column(&hits, "heading"), ["Food"]);
    assert_eq!(hits[0]["other_headings"], json!(["Beach"]));
    let excerpt = hits[0]["excerpt"].as_str().unwrap();
    let excerpt = excerpt.trim_matches(['…', ' ']);
    assert!(
        excerpt.contains("We ate grilled sardines.")
            && excerpt.len() <= 520
            && note.contains(excerpt),
        "{excerpt}"
    );
}

#[test]
fn quotes_ask_for_a_phrase() {
    let sandbox = vault_of(&[
        ("A.md", "The state of the art moves."),
        ("B.md", "The art of the state, art and state."),
    ]);
    assert_eq!(found(&sandbox, "\"state of the art\""), ["A.md"]);
    assert_eq!(found(&sandbox, "“art of the state” moves"), ["B.md"]);
    assert_eq!(found(&sandbox, "state of the art"), ["A.md", "B.md"]);
    assert!(found(&sandbox, "\"art moves the state\"").is_empty());
}

#[test]
fn any_text_is_a_query() {
    let sandbox = vault_of(&[
        ("Bees.md", "Bees make honey."),
        ("Empty.md", ""),
        ("Cpp.md", "C++ templates"),
        ("Plain.md", "Vitamin C"),
    ]);
    let paragraph = format!(
        "He said \"never again\" about honey. {}",
        "Then more words followed. ".repeat(2_000)
    );
    for query in [
        "honey AND (",
        "title:honey^2 ~",
        "\"honey",
        "-honey",
        "[a TO honey]",
        "honey\\*?",
        &paragraph,
    ] {
        assert_eq!(found(&sandbox, query), ["Bees.md"], "{query:.40}");
    }
    for query in ["", " ", "\"\"", "***", "zzz"] {
        assert!(found(&sandbox, query).is_empty(), "{query}");
    }
    assert_eq!(found(&sandbox, "c++"), ["Cpp.md"]);
    assert_eq!(
        value(&sandbox, "search", json!({"query": "honey", "limit": 0})),
        json!([])
    );
}

#[test]
fn filters_apply_before_the_limit() {
    let sandbox = vault_of(&[(
        "Work/Plan.md",
        "---\nstatus: open\n---\nA long note that names the budget once. #q1",
    )]);
    for number in 0..40 {
        sandbox.write(&format!("Home/Budget {number}.md"), "budget budget");
    }
    for (name, filter) in [
        ("folder", "work/"),
        ("where", "tag:#q1"),
        ("where", "[status:open]"),
    ] {
        let hits = value(
            &sandbox,
            "search",
            json!({"query": "budget", "limit": 1, name: filter}),
        );
        assert_eq!(column(&hits, "path"), ["Work/Plan.md"], "{filter}");
    }
    assert_eq!(
        column(
            &sandbox.json(&["search", "budget", "--limit", "33"]),
            "path"
        )
        .len(),
        33
    );
}

#[test]
fn links_between_hits_lift_them() {
    let sandbox = vault_of(&[
        ("A.md", "Kiln firing. [[Xx]]"),
        ("B.md", "Kiln firing. [[Cc]]"),
        ("Cc.md", "Kiln firing. [[Yy]]"),
    ]);
    assert_eq!(found(&sandbox, "kiln"), ["B.md", "Cc.md", "A.md"]);
}

#[test]
fn the_runners_folder_and_templates_are_left_out_and_canvases_are_in() {
    let sandbox = vault_of(&[
        ("Automation/Runs/Old.md", "walrus"),
        (".obsidian/templates.json", r#"{"folder": "Templates"}"#),
        ("Templates/Animal.md", "walrus"),
        (
            "Board.canvas",
            r#"{"nodes": [{"id": "a", "type": "text", "text": "A walrus card"}]}"#,
        ),
    ]);
    assert_eq!(found(&sandbox, "walrus"), ["Board.canvas"]);
    assert_lacks(
        &text(&sandbox, "search", json!({"query": "walrus"})),
        "nodes",
    );
}

#[test]
fn a_run_finds_its_own_draft() {
    let sandbox = vault_of(&[
        ("Old.md", "A heron stands."),
        ("Gone.md", "A heron flies."),
        ("Moved.md", "An egret wades."),
    ]);
    let changes = Turn::call(
        "create",
        json!({"path": "New.md", "content": "A heron nests."}),
    )
    .and(
        "edit",
        json!({"path": "Old.md", "old": "heron", "new": "stork"}),
    )
    .and("delete", json!({"path": "Gone.md"}))
    .and("move", json!({"from": "Moved.md", "to": "Birds/Moved.md"}));
    let searches = Turn::call("search", json!({"query": "heron"}))
        .and("search", json!({"query": "stork egret"}));
    let results = tool_results(&run_job(
        &sandbox,
        "",
        vec![changes, searches, Turn::say("Done.")],
    ));
    assert_has(&results[4], "A heron nests.");
    assert_eq!(results[4].matches("from=").count(), 1, "{}", results[4]);
    assert_has(&results[5], "A stork stands.");
    assert_has(&results[5], "Birds/Moved.md");
    // The changes wait for approval, so the index must not have kept them.
    assert_eq!(found(&sandbox, "heron"), ["Gone.md", "Old.md"]);
}
