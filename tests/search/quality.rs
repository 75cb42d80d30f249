//! Ranking quality on public collections, through the `search` command. `--nocapture` prints the figures.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use vaultrun::markdown;

use super::found;
use crate::support::{Sandbox, ollama_url, outside_data};

/// How many notes of knowledge-garden are asked for. Each question starts the program anew.
const SAMPLE: usize = 60;

fn cranfield_records(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(outside_data("cranfield").join(name)).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn cranfield() -> Sandbox {
    let sandbox = Sandbox::new();
    for document in cranfield_records("documents.jsonl") {
        let [title, text] = ["title", "text"].map(|field| document[field].as_str().unwrap());
        sandbox.write(
            &format!("{}.md", document["id"]),
            format!("# {title}\n\n{text}\n"),
        );
    }
    sandbox
}

/// With binary relevance, over all 225 queries.
fn mean_ndcg_at_10(sandbox: &Sandbox) -> f64 {
    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let ndcg = |query: &Value| {
        let relevant: HashSet<String> = query["relevant"]
            .as_array()
            .unwrap()
            .iter()
            .map(|id| format!("{id}.md"))
            .collect();
        let hits = found(sandbox, query["query"].as_str().unwrap());
        let gained: f64 = hits
            .iter()
            .take(10)
            .enumerate()
            .filter(|(_, path)| relevant.contains(*path))
            .map(|(rank, _)| gain(rank))
            .sum();
        gained / (0..relevant.len().min(10)).map(gain).sum::<f64>()
    };
    let queries = cranfield_records("queries.jsonl");
    let mean = queries.iter().map(ndcg).sum::<f64>() / queries.len() as f64;
    println!("nDCG@10 {mean:.4}");
    mean
}

#[test]
#[ignore = "needs the outside data"]
fn keywords_beat_plain_bm25_on_cranfield() {
    assert!(mean_ndcg_at_10(&cranfield()) >= 0.41);
}

#[test]
#[ignore = "needs the outside data and a real Ollama"]
fn hybrid_search_beats_a_plain_mix_on_cranfield() {
    let sandbox = cranfield();
    sandbox.configure(&format!(
        "embeddings: ollama/minilm\nproviders:\n  ollama: {{base-url: {}}}",
        ollama_url()
    ));
    assert!(sandbox.json(&["index"])["embedded"].as_u64() >= Some(1_390));
    assert!(mean_ndcg_at_10(&sandbox) >= 0.45);
}

/// The vault, and its notes in a seeded random order.
fn garden() -> (Sandbox, Vec<(String, String)>) {
    let sandbox = Sandbox::copy_of("knowledge-garden");
    let notes = sandbox
        .owner_files()
        .into_iter()
        .filter(|(path, _)| path.ends_with(".md"));
    let mut notes: Vec<_> = notes
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect();
    fastrand::Rng::with_seed(6).shuffle(&mut notes);
    (sandbox, notes)
}

fn share_found(
    sandbox: &Sandbox,
    questions: impl Iterator<Item = (String, String)>,
    top: usize,
) -> f64 {
    let is_found = |(query, path): &(String, String)| {
        found(sandbox, query)
            .iter()
            .take(top)
            .any(|hit| hit == path)
    };
    let missed: Vec<_> = questions
        .take(SAMPLE)
        .filter(|question| !is_found(question))
        .collect();
    println!("missed {} of {SAMPLE}: {missed:?}", missed.len());
    1.0 - missed.len() as f64 / SAMPLE as f64
}

#[test]
#[ignore = "needs the outside data"]
fn a_title_or_alias_finds_its_note_first() {
    let (sandbox, notes) = garden();
    let titles = notes.iter().map(|(path, _)| {
        (
            path.rsplit('/')
                .next()
                .unwrap()
                .trim_end_matches(".md")
                .to_owned(),
            path.clone(),
        )
    });
    assert!(share_found(&sandbox, titles, 1) >= 0.95);
    let aliases = notes
        .iter()
        .filter_map(|(path, text)| Some((markdown::parse(text).aliases().pop()?, path.clone())));
    // An alias that is also another note's name has no one right answer.
    let mut bearers: HashMap<String, usize> = HashMap::new();
    for (path, text) in &notes {
        let name = path
            .rsplit('/')
            .next()
            .unwrap()
            .trim_end_matches(".md")
            .to_owned();
        let names: HashSet<String> = markdown::parse(text)
            .aliases()
            .into_iter()
            .chain([name])
            .map(|name| name.to_lowercase())
            .collect();
        names
            .into_iter()
            .for_each(|name| *bearers.entry(name).or_default() += 1);
    }
    assert!(
        share_found(
            &sandbox,
            aliases.filter(|(alias, _)| bearers[&alias.to_lowercase()] == 1),
            1
        ) >= 0.95
    );
}

#[test]
#[ignore = "needs the outside data"]
fn a_phrase_from_the_middle_finds_its_note_in_the_top_five() {
    let (sandbox, notes) = garden();
    let phrases = notes.iter().filter_map(|(path, text)| {
        let body = &text[markdown::parse(text).body_start..];
        let middle = &body[body.floor_char_boundary(body.len() / 2)..];
        let clause = middle
            .split(|c: char| !c.is_alphanumeric() && c != ' ')
            .skip(1)
            .map(str::trim)
            .find(|clause| clause.len() >= 30)?;
        // Boilerplate from a template is in more notes than five places can hold.
        (notes
            .iter()
            .filter(|(_, other)| other.contains(clause))
            .count()
            <= 5)
            .then(|| (clause.to_owned(), path.clone()))
    });
    assert!(share_found(&sandbox, phrases, 5) >= 0.95);
}
