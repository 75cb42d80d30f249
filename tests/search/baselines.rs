//! The plain rankings that ours must beat: BM25 over whole notes, and its weighted mix with cosines.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use frostem::{Algorithm, Stemmer};
use serde_json::Value;
use vaultrun::search::each_word;

use crate::support::{Received, Response, Server, ollama_url};

/// Lucene's list.
const STOP_WORDS: &str = "a an and are as at be but by for if in into is it no not of on or such \
    that the their then there these they this to was will with";
const K1: f64 = 1.5;
const B: f64 = 0.75;

type Notes = BTreeMap<String, String>;

/// The paths of `notes`, by their `scores`, highest first.
pub fn ranked(notes: &Notes, scores: Vec<f64>) -> Vec<String> {
    let mut scored = Vec::from_iter(notes.keys().zip(scores));
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    Vec::from_iter(scored.into_iter().map(|(path, _)| path.clone()))
}

/// 0.4 of the one and 0.6 of the other, each scaled from 0 to 1.
pub fn mixed(keywords: Vec<f64>, cosines: Vec<f64>) -> Vec<f64> {
    let scaled = |scores: Vec<f64>| {
        let low = scores.iter().copied().fold(f64::MAX, f64::min);
        let range = scores.iter().map(|it| it - low).fold(1e-9, f64::max);
        scores.into_iter().map(move |score| (score - low) / range)
    };
    let both = scaled(keywords).zip(scaled(cosines));
    Vec::from_iter(both.map(|(keywords, cosine)| 0.4 * keywords + 0.6 * cosine))
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap().trim_end_matches(".md")
}

/// Over each note's name and text, with English stems and stop words, and pairs of Chinese characters.
pub struct Bm25 {
    counts: HashMap<String, BTreeMap<usize, f64>>,
    lengths: Vec<f64>,
}

impl Bm25 {
    pub fn of(notes: &Notes) -> Self {
        let (mut counts, mut lengths) = (HashMap::<_, BTreeMap<_, _>>::new(), Vec::new());
        for (note, (path, text)) in notes.iter().enumerate() {
            let stems = stems(&format!("{}\n{text}", name(path)));
            lengths.push(stems.len() as f64);
            for stem in stems {
                *counts.entry(stem).or_default().entry(note).or_default() += 1.0;
            }
        }
        Self { counts, lengths }
    }

    pub fn scores(&self, query: &str) -> Vec<f64> {
        let all = self.lengths.len() as f64;
        let average = self.lengths.iter().sum::<f64>() / all;
        let mut scores = vec![0.0; self.lengths.len()];
        for counts in stems(query).iter().filter_map(|stem| self.counts.get(stem)) {
            let having = counts.len() as f64;
            let rarity = (1.0 + (all - having + 0.5) / (having + 0.5)).ln();
            for (&note, count) in counts {
                let length = 1.0 - B + B * self.lengths[note] / average;
                scores[note] += rarity * count / (count + K1 * length);
            }
        }
        scores
    }
}

fn stems(text: &str) -> Vec<String> {
    let (stemmer, mut stems) = (Stemmer::new(Algorithm::English), Vec::new());
    each_word(text, usize::MAX, |word| {
        if !word.is_ascii() || !STOP_WORDS.split(' ').any(|stop| stop == word) {
            stems.push(stemmer.stem(word).into_owned());
        }
    });
    stems
}

/// An embedding server in front of the real Ollama. The baseline takes its vectors from here, so it has
/// the very ones that the program has, and nothing is embedded twice.
pub struct Embeddings {
    pub server: Server,
    vectors: Arc<Mutex<HashMap<String, Vec<f64>>>>,
}

impl Embeddings {
    pub fn start() -> Self {
        let vectors = Arc::<Mutex<HashMap<_, _>>>::default();
        let kept = vectors.clone();
        let server = Server::start(move |request: &Received| {
            let texts: Vec<String> =
                serde_json::from_value(request.json()["input"].take()).unwrap();
            let mut kept = kept.lock().unwrap();
            let vectors = texts.into_iter().map(|text| {
                let vector = kept.entry(text).or_insert_with_key(|text| embed(text));
                vector.clone()
            });
            let embeddings = Vec::from_iter(vectors);
            Response::json(200, serde_json::json!({"embeddings": embeddings}))
        });
        Self { server, vectors }
    }

    /// The vectors of each note's passages. A passage holds its note's name and ends with some of its text.
    pub fn by_note(&self, notes: &Notes) -> Vec<Vec<Vec<f64>>> {
        let vectors = self.vectors.lock().unwrap();
        let passages = Vec::from_iter(vectors.iter().map(|(passage, vector)| {
            let ending = &passage[passage.floor_char_boundary(passage.len().saturating_sub(80))..];
            let ending = ending.rsplit_once('\n').map_or(ending, |(_, line)| line);
            let opening = &passage[..passage.floor_char_boundary(400)];
            (opening, ending, vector)
        }));
        let of_note = |(path, text): (&String, &String)| {
            let name = name(path);
            let own = (passages.iter())
                .filter(|(opening, ending, _)| opening.contains(name) && text.contains(ending));
            Vec::from_iter(own.map(|(.., vector)| (*vector).clone()))
        };
        notes.iter().map(of_note).collect()
    }

    /// Each note's best cosine with a query that the program has asked for.
    pub fn cosines(&self, query: &str, notes: &[Vec<Vec<f64>>]) -> Vec<f64> {
        let query = &self.vectors.lock().unwrap()[query];
        let best = |own: &Vec<Vec<f64>>| own.iter().map(|it| dot(it, query)).reduce(f64::max);
        Vec::from_iter(notes.iter().map(|own| best(own).expect("a passage")))
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (mut sum, mut place) = (0.0, 0);
    // Unoptimised, an iterator takes ten times as long.
    while place < left.len() {
        sum += left[place] * right[place];
        place += 1;
    }
    sum
}

/// Of length 1. As in the program, a text that is too long for the model is the mean of its halves.
fn embed(text: &str) -> Vec<f64> {
    let sum = weighted_vector(text);
    let length = dot(&sum, &sum).sqrt();
    sum.into_iter().map(|x| x / length).collect()
}

fn weighted_vector(text: &str) -> Vec<f64> {
    let body =
        serde_json::json!({"model": "minilm", "input": [text], "truncate": false}).to_string();
    let address = ollama_url().replace("http://", "");
    let mut stream = TcpStream::connect(&address).unwrap();
    let length = body.len();
    let request = format!(
        "POST /api/embed HTTP/1.0\r\nHost: {address}\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let answer: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
    if let Some(vector) = answer["embeddings"][0].as_array() {
        return Vec::from_iter(
            vector
                .iter()
                .map(|x| x.as_f64().unwrap() * text.len() as f64),
        );
    }
    assert!(answer["error"].to_string().contains("context"), "{answer}");
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let halves = weighted_vector(first)
        .into_iter()
        .zip(weighted_vector(second));
    halves.map(|(first, second)| first + second).collect()
}
