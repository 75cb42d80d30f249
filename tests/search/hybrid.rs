//! Search by meaning: what is sent, what it costs, and what happens when it fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{found, text, vault_of};
use crate::support::{Received, Response, Sandbox, Server, assert_has, assert_lacks, files_below};

/// Words of one line mean the same to the scripted model.
const TOPICS: [&[&str]; 3] = [
    &["car", "automobile"],
    &["dog", "puppy"],
    &["bread", "loaf"],
];

fn inputs(request: &Received) -> Vec<String> {
    serde_json::from_value(request.json()["input"].clone()).unwrap()
}

pub fn embed(request: &Received) -> Response {
    let vector = |text: &String| -> Vec<f32> {
        let topics = TOPICS.iter().map(|words| {
            words
                .iter()
                .filter(|word| text.to_lowercase().contains(*word))
                .count() as f32
        });
        topics.chain([0.2]).collect()
    };
    let data: Vec<Value> = inputs(request)
        .iter()
        .enumerate()
        .map(|(index, text)| json!({"index": index, "embedding": vector(text)}))
        .collect();
    Response::json(
        200,
        json!({"data": data, "usage": {"prompt_tokens": 100, "total_tokens": 100}}),
    )
}

pub fn use_embeddings(sandbox: &Sandbox, server: &Server) {
    let provider = format!(
        "providers:\n  vectors: {{api: openai-chat, base-url: {}/v1}}",
        server.url()
    );
    sandbox.configure(&format!(
        "embeddings: vectors/small\nprices:\n  vectors/small: {{input: 10, output: 0}}\n{provider}"
    ));
}

fn household() -> (Sandbox, Server) {
    let sandbox = vault_of(&[
        (
            "Garage.md",
            "# Oil\nThe automobile needs oil.\n# Pet\nThe puppy sleeps here.",
        ),
        ("Baking.md", "A rye loaf."),
        ("Misc.md", "Oil paints."),
    ]);
    let server = Server::start(embed);
    use_embeddings(&sandbox, &server);
    (sandbox, server)
}

pub fn sent(server: &Server) -> Vec<String> {
    server.received().iter().flat_map(inputs).collect()
}

#[test]
fn meaning_finds_what_keywords_miss() {
    let (sandbox, _server) = household();
    let hits = sandbox.json(&["search", "dog"]);
    assert_eq!(
        [&hits[0]["path"], &hits[0]["heading"]],
        ["Garage.md", "Pet"]
    );
    assert_eq!(found(&sandbox, "bread")[0], "Baking.md");
    assert_eq!(
        found(&sandbox, "fresh bread in paints")[0],
        "Baking.md",
        "one stray keyword must not outrank meaning"
    );
    assert_eq!(
        found(&sandbox, "oil for the car")[..2],
        ["Garage.md", "Misc.md"]
    );
    assert!(found(&sandbox, "\"dog\"").is_empty());
}

#[test]
fn only_changed_sections_are_embedded_and_paid_for() {
    let (sandbox, server) = household();
    assert_eq!(sandbox.json(&["index"])["embedded"], 4);
    sandbox
        .replace("Garage.md", "sleeps", "barks")
        .write("Kitchen/Baking.md", "---\ntags: [food]\n---\nA rye loaf.")
        .remove("Baking.md");
    found(&sandbox, "dog");
    assert_eq!(
        sent(&server)[4..],
        ["dog", "Garage\n# Pet\nThe puppy barks here."]
    );
    assert_eq!(sandbox.json(&["index"])["embedded"], 0);
    assert_has(&sandbox.ok(&["cost"]).stdout, "vectors/small");
}

#[test]
fn private_notes_and_their_names_are_never_sent() {
    let (sandbox, server) = household();
    sandbox
        .write("Journal/Secret dog.md", "A puppy confession.")
        .write("Walk.md", "See [[Secret dog]].")
        .configure("private: [Journal/**]");
    sandbox.ok(&["index"]);
    assert_lacks(&found(&sandbox, "dog").join(" "), "Journal");
    let everything = sent(&server).join("\n");
    assert_has(&everything, "Walk");
    assert_lacks(&everything, "Secret");
    assert_lacks(&everything, "confession");
}

#[test]
fn a_failing_endpoint_leaves_keywords_and_says_so() {
    let (sandbox, _) = household();
    let is_up = Arc::new(AtomicBool::new(false));
    let flaky = Server::start({
        let is_up = is_up.clone();
        move |request| match is_up.load(Ordering::SeqCst) {
            true => embed(request),
            false => Response::json(503, json!({"error": {"message": "loading"}})),
        }
    });
    use_embeddings(&sandbox, &flaky);
    let finished = sandbox.ok(&["search", "rye"]);
    assert_has(&finished.stdout, "Baking.md");
    assert_has(&finished.stderr, "keywords only");
    assert_has(
        &text(&sandbox, "search", json!({"query": "rye"})),
        "keywords only",
    );
    assert_has(
        &sandbox.run(&["index"]).exits(1).stderr,
        "embedding stopped",
    );
    is_up.store(true, Ordering::SeqCst);
    assert_eq!(found(&sandbox, "bread")[0], "Baking.md");
}

#[test]
fn a_large_build_is_priced_first_and_stops_at_the_cap() {
    let (sandbox, server) = household();
    sandbox.write(
        "Big.md",
        (0..700)
            .map(|part| format!("# Part {part}\nText {part}.\n"))
            .collect::<String>(),
    );
    let refused = sandbox
        .configure("budget: {run: 0.0001}")
        .run(&["index"])
        .exits(1)
        .stderr;
    assert_has(
        &refused,
        "704 sections to embed with vectors/small, for an estimated $",
    );
    assert_eq!(server.count(), 0);
    assert_has(
        &sandbox
            .configure("budget: {run: 1}")
            .ok(&["index", "--estimate"])
            .stdout,
        "704 sections to embed",
    );
    assert_eq!(server.count(), 0);

    // A job embeds a part, and tells the owner of the rest.
    sandbox
        .job("Find", "model: none", "{{ search(query='rye')[0].path }}")
        .ok(&["run", "Find"]);
    let left = sandbox.json(&["index"])["embedded"].as_u64().unwrap();
    assert!((448..704).contains(&left), "{left}");
    assert_has(
        &sandbox.read(&sandbox.run_notes()[0]),
        &format!("{left} sections to embed"),
    );
}

#[test]
fn a_torn_or_foreign_vector_file_is_made_whole() {
    let (sandbox, _server) = household();
    sandbox.ok(&["index"]);
    let folder = sandbox.state().join("vectors");
    let (name, bytes) = files_below(&folder).pop_first().unwrap();
    for (damaged, lost) in [
        (&bytes[..bytes.len() - 3], 1),
        (&b"something else entirely"[..], 4),
    ] {
        std::fs::write(folder.join(&name), damaged).unwrap();
        assert_eq!(sandbox.json(&["index"])["embedded"], lost);
        assert_eq!(found(&sandbox, "bread")[0], "Baking.md");
    }
}

#[test]
fn vectors_of_text_that_is_gone_are_dropped() {
    let (sandbox, _server) = household();
    sandbox
        .write(
            "Big.md",
            (0..200)
                .map(|part| format!("# Part {part}\nText.\n"))
                .collect::<String>(),
        )
        .ok(&["index"]);
    let size = || {
        files_below(&sandbox.state().join("vectors"))
            .values()
            .map(Vec::len)
            .sum::<usize>()
    };
    let before = size();
    sandbox.write("Big.md", "Short.").ok(&["index"]);
    assert!(size() < before / 10);
    assert_eq!(sandbox.json(&["index"])["embedded"], 0);
}

#[test]
fn a_job_keeps_most_of_its_budget_for_itself() {
    let (sandbox, server) = household();
    let paragraph = "Some more text. ".repeat(60);
    sandbox.write(
        "Big.md",
        (0..200)
            .map(|part| format!("# Part {part}\n{paragraph}\n"))
            .collect::<String>(),
    );
    sandbox
        .job(
            "Find",
            "model: none\nbudget: 0.2",
            "{{ search(query='rye')[0].path }}",
        )
        .ok(&["run", "Find"]);
    // All 204 sections come to about $0.50.
    assert!(
        (2..30).contains(&sent(&server).len()),
        "{}",
        sent(&server).len()
    );
}
