//! Collections whose right answers are known: Cranfield, and one made of a real vault's own links.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use vaultrun::catalog::{NameIndex, resolve};
use vaultrun::markdown::{self, Link, LinkPlace};
use vaultrun::vault::VaultPath;

use crate::support::{files_below, outside_data};

const LINK_QUESTIONS: usize = 300;
/// In bytes. A sentence with fewer letters, such as "See also", says nothing of its link.
const FEWEST_LETTERS: usize = 45;
const LONGEST_SENTENCE: usize = 600;

pub struct Judged {
    /// The text at each path.
    pub notes: BTreeMap<String, String>,
    pub questions: Vec<Question>,
}

pub struct Question {
    pub text: String,
    pub relevant: BTreeSet<String>,
}

impl Judged {
    /// 1,400 abstracts and 225 queries, with the judgements of Cleverdon's Cranfield project.
    pub fn cranfield() -> Self {
        let records = |name: &str| -> Vec<Value> {
            let text = std::fs::read_to_string(outside_data("cranfield").join(name)).unwrap();
            Vec::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
        };
        let path = |id: &Value| format!("{id}.md");
        let note = |record: &Value| {
            let [title, text] = ["title", "text"].map(|field| record[field].as_str().unwrap());
            (path(&record["id"]), format!("# {title}\n\n{text}\n"))
        };
        let question = |record: &Value| Question {
            text: record["query"].as_str().unwrap().to_owned(),
            relevant: (record["relevant"].as_array().unwrap().iter().map(path)).collect(),
        };
        Self {
            notes: records("documents.jsonl").iter().map(note).collect(),
            questions: records("queries.jsonl").iter().map(question).collect(),
        }
    }

    /// Sentences of knowledge-garden with their link cut out, label and all, and the notes that such sentences
    /// link to. A note that gives a question is left out, so neither its words nor its links can help.
    /// The other vaults have hardly a link within a sentence.
    pub fn links() -> Self {
        let mut notes: BTreeMap<String, String> = files_below(&outside_data("knowledge-garden"))
            .into_iter()
            .filter(|(path, _)| VaultPath::parse(path).is_ok_and(|path| path.is_note()))
            .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
            .collect();
        let mut sentences = linking_sentences(&notes);
        let linked = BTreeSet::from_iter(sentences.iter().map(|it| it.target.clone()));
        fastrand::Rng::with_seed(6).shuffle(&mut sentences);

        let (mut sources, mut targets, mut questions) = (BTreeSet::new(), BTreeSet::new(), vec![]);
        for sentence in sentences {
            if questions.len() < LINK_QUESTIONS
                && !targets.contains(&sentence.source)
                && !sources.contains(&sentence.target)
            {
                sources.insert(sentence.source);
                targets.insert(sentence.target.clone());
                questions.push(Question {
                    text: sentence.rest,
                    relevant: [sentence.target].into(),
                });
            }
        }
        assert_eq!(questions.len(), LINK_QUESTIONS);
        notes.retain(|path, _| linked.contains(path) && !sources.contains(path));
        Self { notes, questions }
    }

    /// The mean nDCG@10, with binary relevance, of the paths that `rank` gives for each question.
    pub fn ndcg(&self, mut rank: impl FnMut(&str) -> Vec<String>) -> f64 {
        let gain = |place: usize| 1.0 / (place as f64 + 2.0).log2();
        let ndcg = |Question { text, relevant }: &Question| {
            let hits = rank(text).into_iter().take(10).enumerate();
            let right = hits.filter(|(_, path)| relevant.contains(path));
            right.map(|(place, _)| gain(place)).sum::<f64>()
                / (0..relevant.len().min(10)).map(gain).sum::<f64>()
        };
        self.questions.iter().map(ndcg).sum::<f64>() / self.questions.len() as f64
    }
}

struct LinkingSentence {
    source: String,
    target: String,
    /// The sentence without the link.
    rest: String,
}

fn linking_sentences(notes: &BTreeMap<String, String>) -> Vec<LinkingSentence> {
    let paths = Vec::from_iter(notes.keys().map(|path| VaultPath::parse(path).unwrap()));
    let names: NameIndex = paths.iter().cloned().collect();
    let mut sentences = Vec::new();
    for (source, text) in paths.iter().zip(notes.values()) {
        let links = markdown::parse(text).links.into_iter();
        for link in links.filter(|link| link.place == LinkPlace::Body && !link.embed) {
            if let Some(rest) = sentence_around(text, &link)
                && let Some(target) = resolve(link.path(), Some(source), &names)
                && target != *source
            {
                sentences.push(LinkingSentence {
                    source: source.to_string(),
                    target: target.to_string(),
                    rest,
                });
            }
        }
    }
    sentences
}

/// `None` if it has a second wikilink, which might name the same note.
fn sentence_around(text: &str, link: &Link) -> Option<String> {
    const ENDS: [char; 4] = ['\n', '。', '！', '？'];
    let before = text[..link.range.start].rsplit(ENDS).next()?;
    let after = text[link.range.end..].split(ENDS).next()?;
    let rest = [before.rsplit(". ").next()?, after.split(". ").next()?].join(" ");
    let letters: usize = rest.matches(char::is_alphabetic).map(str::len).sum();
    (letters >= FEWEST_LETTERS && rest.len() <= LONGEST_SENTENCE && !rest.contains("[["))
        .then(|| rest.trim().to_owned())
}
