//! Puts notes in order: by keywords and meaning, and then by the links between the hits.
//!
//! Relevance is scaled so that the best section has about 1. Being called what was asked for, or holding
//! it word for word, adds a bonus on that scale. A step belongs here only if it helps on each collection
//! of the quality tests that it can act on.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashMap, HashSet};

use tantivy::Result;

use super::bm25::{Scorer, Scores};
use super::collection::Collection;
use super::document::{Document, Section};
use super::prepared::Prepared;
use super::schema::{IndexField, Naming};
use super::similarity::Similarity;
use super::terms::Terms;
use super::words::findable_words;
use super::{Corpus, Found, Hit, Query, excerpt};
use crate::catalog::{NameIndex, resolve};

/// How much of a section's keyword score is that of its whole note.
const NOTE_SHARE: f32 = 0.5;
/// How much of the relevance is meaning, when there are vectors.
const MEANING_SHARE: f32 = 0.6;
/// How many of the best hits the query's vector leans towards.
const MEANING_SOURCES: usize = 3;
/// With no more hits than this, those would only vote for themselves.
const FEW_HITS: usize = 10;
const NAME_BONUSES: [(Naming, f32); 3] = [
    (Naming::File, 4.0),
    (Naming::Alias, 3.0),
    (Naming::Roughly, 2.0),
];
/// The bonus for holding the whole query grows with its length, up to 1 at this many words.
const FULL_QUOTATION: usize = 5;
/// How many of the best notes are looked at for links, and what each of up to three links adds.
const LINKED_NOTES: usize = 20;
const LINK_BONUS: f32 = 0.02;
const OTHER_HEADINGS: usize = 3;
/// A query of more words is a pasted text, of which some are bound to be new.
const MOST_CHECKED_WORDS: usize = 24;

/// A note, by its best section. The better one is the greater, or else the one whose path comes first.
#[derive(Clone, Copy, PartialEq)]
struct Ranked {
    note: u32,
    section: usize,
    score: f32,
}

impl Eq for Ranked {}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.score.total_cmp(&other.score)).then(other.section.cmp(&self.section))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

struct Ranker<'a> {
    collection: &'a Collection,
    corpus: &'a dyn Corpus,
    query: &'a Query<'a>,
    meaning: Option<Similarity>,
    terms: Terms,
    /// The inverse document frequency of each of the query's words.
    rarities: Vec<f32>,
    keywords: Scores,
    bonuses: Vec<f32>,
    /// Whether each section holds enough of the query's words, and all its phrases.
    matching: Vec<bool>,
    /// The notes looked at so far; `None` for one that the query's filters refuse.
    documents: HashMap<u32, Option<Document>>,
    /// The words of the first few sections that were checked against the query.
    checked: Vec<Vec<String>>,
}

pub(super) fn rank(
    prepared: &Prepared,
    corpus: &dyn Corpus,
    query: &Query,
    meaning: Option<Similarity>,
) -> Result<Found> {
    let collection = &prepared.collection;
    let mut scorer = Scorer::new(collection, &prepared.norms);
    let mut ranker = Ranker {
        collection,
        corpus,
        query,
        meaning,
        terms: Terms::parse(query.text, &mut prepared.languages.clone()),
        rarities: Vec::new(),
        keywords: Scores::zero(collection),
        bonuses: vec![0.0; collection.sections.len()],
        matching: Vec::new(),
        documents: HashMap::new(),
        checked: Vec::new(),
    };
    ranker.score_keywords(&mut scorer)?;
    ranker.award_bonuses(&mut scorer)?;
    ranker.lean_towards_best()?;

    let scores = ranker.scores();
    let mut best = ranker.best(&scores, query.limit.max(LINKED_NOTES));
    ranker.reward_links(&mut best);
    best.truncate(query.limit);
    let hits = best.iter().filter_map(|ranked| ranker.hit(ranked, &scores));
    Ok(Found {
        hits: hits.collect(),
        absent_words: ranker.absent_words(&mut scorer)?,
        notices: Vec::new(),
        unindexed: prepared.unindexed,
    })
}

impl Ranker<'_> {
    fn score_keywords(&mut self, scorer: &mut Scorer) -> Result<()> {
        let mut proofs = vec![0.0; self.collection.sections.len()];

        for word in &self.terms.words {
            let matches = scorer.word(&word.family)?;
            self.keywords.add(&matches, word.weight);
            matches
                .sections()
                .for_each(|section| proofs[section] += word.proof);
            self.rarities.push(matches.rarity);
        }
        self.matching = proofs.iter().map(|&proof| proof >= 1.0).collect();
        for phrase in self
            .terms
            .required
            .iter()
            .map(|phrase| phrase.fixed_words())
            .filter(|words| !words.is_empty())
        {
            let mut holding = vec![false; self.matching.len()];
            for field in IndexField::ALL {
                self.collection
                    .phrase_occurrences(&phrase, field, |section, _| {
                        holding[section] = self.matching[section]
                    })?;
            }
            self.matching = holding;
        }
        Ok(())
    }

    fn lean_towards_best(&mut self) -> Result<()> {
        if self.meaning.is_none() {
            return Ok(());
        }
        let best = self.best(&self.scores(), FEW_HITS + 1);
        if let Some(meaning) = self.meaning.as_mut().filter(|_| best.len() > FEW_HITS) {
            let sources = Vec::from_iter(best[..MEANING_SOURCES].iter().map(|hit| hit.section));
            meaning.lean_towards(&sources, self.collection)?;
        }
        Ok(())
    }

    /// As written. Like a hit, a word counts as present only where the text that may be seen has it.
    fn absent_words(&self, scorer: &mut Scorer) -> Result<Vec<String>> {
        if self.terms.whole.len() > MOST_CHECKED_WORDS {
            return Ok(Vec::new());
        }
        let mut absent = Vec::new();
        for written in self.query.text.split_whitespace() {
            let (own, mut is_present) = (findable_words(written), None);
            let families = (self.terms.words.iter().filter(|word| word.proof >= 1.0))
                .map(|word| &word.family)
                .filter(|family| own.iter().any(|word| family.weight(word).is_some()));
            for family in families {
                let has_it =
                    |words: &Vec<String>| words.iter().any(|word| family.weight(word).is_some());
                let shows_it = |number: usize| {
                    let section = &self.collection.sections[number];
                    let path = &self.collection.notes[section.note as usize];
                    let document = self.corpus.text(path).map(|text| Document::new(path, text));
                    document.is_some_and(|it| has_it(&it.words_of(it.section(section.ordinal))))
                };
                let is_shown = self.checked.iter().any(has_it)
                    || scorer.word(family)?.sections().any(shows_it);
                if *is_present.insert(is_shown) {
                    break;
                }
            }
            if is_present == Some(false) {
                absent.push(
                    written
                        .trim_matches(|c: char| !c.is_alphanumeric())
                        .to_owned(),
                );
            }
        }
        Ok(absent)
    }

    fn award_bonuses(&mut self, scorer: &mut Scorer) -> Result<()> {
        let quotation = self.terms.whole.fixed_words();
        if quotation.len() > 1 {
            let matches = scorer.phrase(&quotation)?;
            let length =
                (quotation.len().min(FULL_QUOTATION) - 1) as f32 / (FULL_QUOTATION - 1) as f32;
            // A stock phrase, found in many notes, singles none of them out.
            let bonus = length * (5.0 / matches.note_count() as f32).min(1.0).sqrt();
            matches
                .sections()
                .for_each(|section| self.bonuses[section] = bonus);
        }
        let name = crate::markdown::unbracketed(self.query.text.trim());
        for (naming, bonus) in NAME_BONUSES {
            if matches!(naming, Naming::Roughly) && self.terms.whole.len() == 0 {
                continue;
            }
            for section in self.collection.named(naming, name)? {
                self.bonuses[section] = self.bonuses[section].max(bonus);
                self.matching[section] = true;
            }
        }
        Ok(())
    }

    /// Each section's score, or zero if it is no hit.
    fn scores(&self) -> Vec<f32> {
        let mut scores = vec![0.0; self.matching.len()];
        let mut highest = f32::MIN_POSITIVE;
        for (number, section) in self.collection.sections.iter().enumerate() {
            if self.matching[number] {
                scores[number] = (1.0 - NOTE_SHARE) * self.keywords.sections[number]
                    + NOTE_SHARE * self.keywords.notes[section.note as usize];
                highest = highest.max(scores[number]);
            }
        }
        let meaning_suffices = self.meaning.is_some() && self.terms.required.is_empty();
        for (number, score) in scores.iter_mut().enumerate() {
            if self.matching[number] || meaning_suffices {
                let keyword = *score / highest;
                let meaning = self.meaning.as_ref().and_then(|meaning| meaning.of(number));
                let relevance =
                    (1.0 - MEANING_SHARE) * keyword + MEANING_SHARE * meaning.unwrap_or(keyword);
                // Sums differ in their last digits with the order in which sections were indexed.
                *score = (relevance * 1e4).ceil() / 1e4 + self.bonuses[number];
            }
        }
        scores
    }

    /// The best `count` notes that pass the query's filters.
    fn best(&mut self, scores: &[f32], count: usize) -> Vec<Ranked> {
        let mut by_note: Vec<Ranked> = Vec::new();
        for (section, &score) in scores.iter().enumerate().filter(|(_, score)| **score > 0.0) {
            let note = self.collection.sections[section].note;
            let ranked = Ranked {
                note,
                section,
                score,
            };
            match by_note.last_mut() {
                Some(best) if best.note == note => *best = ranked.max(*best),
                _ => by_note.push(ranked),
            }
        }
        // Of many thousand hits, only the first few need to be put in order.
        let mut heap = BinaryHeap::from(by_note);
        std::iter::from_fn(|| heap.pop())
            .filter(|ranked| self.admits(ranked))
            .take(count)
            .collect()
    }

    fn admits(&mut self, ranked: &Ranked) -> bool {
        let path = &self.collection.notes[ranked.note as usize];
        let document = self.documents.entry(ranked.note).or_insert_with(|| {
            let text = (self.query.filter)(path).then(|| self.corpus.text(path))??;
            Some(Document::new(path, text))
        });
        document.is_some() && self.shows_match(ranked.section)
    }

    /// The index knows a note as it is on disk, with the names of the private notes that it links to.
    /// So a keyword hit counts only if the text that may be seen bears it out.
    fn shows_match(&mut self, number: usize) -> bool {
        let is_named = self.bonuses[number] > 1.0 && self.terms.words.is_empty();
        if !self.matching[number] || is_named {
            return true;
        }
        let Some((document, section)) = self.document_of(number) else {
            return false;
        };
        let words = document.words_of(section);
        let is_shown = self.terms.are_in(&words);
        if self.checked.len() < LINKED_NOTES {
            self.checked.push(words);
        }
        is_shown
    }

    fn document_of(&self, number: usize) -> Option<(&Document, &Section)> {
        let section = &self.collection.sections[number];
        let document = self.documents.get(&section.note)?.as_ref()?;
        Some((document, document.section(section.ordinal)))
    }

    fn reward_links(&self, best: &mut [Ranked]) {
        let top = &best[..best.len().min(LINKED_NOTES)];
        let paths: Vec<_> = top
            .iter()
            .map(|ranked| &self.collection.notes[ranked.note as usize])
            .collect();
        // Links are resolved among the hits alone, which spares an index of the whole vault's names.
        let names: NameIndex = paths.iter().copied().cloned().collect();
        let mut partners = vec![HashSet::new(); top.len()];
        for (from, (ranked, path)) in top.iter().zip(&paths).enumerate() {
            let document = self.document_of(ranked.section);
            let links = document.iter().flat_map(|(document, _)| &document.links);
            for target in links.filter_map(|link| resolve(link.path(), Some(path), &names)) {
                if let Some(to) = paths
                    .iter()
                    .position(|path| **path == target)
                    .filter(|&to| to != from)
                {
                    partners[from].insert(to);
                    partners[to].insert(from);
                }
            }
        }
        for (ranked, partners) in best.iter_mut().zip(partners) {
            ranked.score += LINK_BONUS * partners.len().min(3) as f32;
        }
        best.sort_unstable_by(|a, b| b.cmp(a));
    }

    fn hit(&self, ranked: &Ranked, scores: &[f32]) -> Option<Hit> {
        let (document, section) = self.document_of(ranked.section)?;
        let heading = document.anchor(section);
        let (start, excerpt) = excerpt::of(document, section, &self.terms, &self.rarities);
        Some(Hit {
            path: self.collection.notes[ranked.note as usize].clone(),
            other_headings: self.other_headings(ranked, scores, heading.as_deref()),
            heading,
            line: document.line_at(start),
            excerpt,
            tags: document.tags.clone(),
            score: ranked.score,
        })
    }

    /// The note's other sections that match by their own text, best first.
    fn other_headings(&self, ranked: &Ranked, scores: &[f32], own: Option<&str>) -> Vec<String> {
        let sections = self.collection.sections_of(ranked.note);
        let mut others = Vec::from_iter(sections.filter(|&number| self.matching[number]));
        others.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut headings: Vec<String> = Vec::new();
        for (document, section) in others
            .into_iter()
            .take(2 * OTHER_HEADINGS)
            .filter_map(|number| self.document_of(number))
        {
            let heading = document
                .anchor(section)
                .filter(|heading| Some(heading.as_str()) != own && !headings.contains(heading));
            headings.extend(heading.filter(|_| {
                self.terms
                    .are_in(&findable_words(document.text_of(section)))
            }));
        }
        headings.truncate(OTHER_HEADINGS);
        headings
    }
}
