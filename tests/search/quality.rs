//! Ranking quality on public collections, through the real program. `--nocapture` prints the figures.

use std::collections::{HashMap, HashSet};

use vaultrun::markdown;

use super::baselines::{Bm25, Embeddings, mixed, ranked};
use super::found;
use super::judged::Judged;
use crate::support::Sandbox;

/// How many notes of knowledge-garden are asked for by name or phrase.
const SAMPLE: usize = 60;

fn vault(judged: &Judged) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in &judged.notes {
        sandbox.write(path, text);
    }
    sandbox
}

fn keywords_beat_plain_bm25(judged: Judged) {
    let (sandbox, bm25) = (vault(&judged), Bm25::of(&judged.notes));
    let ours = judged.ndcg(|query| found(&sandbox, query));
    let plain = judged.ndcg(|query| ranked(&judged.notes, bm25.scores(query)));
    let notes = judged.notes.len();
    println!("{notes} notes, nDCG@10: keywords {ours:.4}, plain BM25 {plain:.4}");
    assert!(ours > plain);
}

fn hybrid_search_beats_a_plain_mix(judged: Judged) {
    let (sandbox, bm25) = (vault(&judged), Bm25::of(&judged.notes));
    let embeddings = Embeddings::start();
    sandbox.configure(&format!(
        "embeddings: ollama/minilm\nproviders:\n  ollama: {{base-url: {}}}",
        embeddings.server.url()
    ));
    sandbox.ok(&["index"]);
    let vectors = embeddings.by_note(&judged.notes);
    let ours = judged.ndcg(|query| found(&sandbox, query));
    let plain = judged.ndcg(|query| {
        let scores = mixed(bm25.scores(query), embeddings.cosines(query, &vectors));
        ranked(&judged.notes, scores)
    });
    let notes = judged.notes.len();
    println!("{notes} notes, nDCG@10: hybrid {ours:.4}, plain mix {plain:.4}");
    assert!(ours > plain);
}

#[test]
#[ignore = "needs the outside data"]
fn keywords_beat_plain_bm25_on_cranfield() {
    keywords_beat_plain_bm25(Judged::cranfield());
}

#[test]
#[ignore = "needs the outside data"]
fn keywords_beat_plain_bm25_on_links() {
    keywords_beat_plain_bm25(Judged::links());
}

#[test]
#[ignore = "needs the outside data and a real Ollama"]
fn hybrid_search_beats_a_plain_mix_on_cranfield() {
    hybrid_search_beats_a_plain_mix(Judged::cranfield());
}

#[test]
#[ignore = "needs the outside data and a real Ollama"]
fn hybrid_search_beats_a_plain_mix_on_links() {
    hybrid_search_beats_a_plain_mix(Judged::links());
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
