//! Puts notes in order: keywords and meaning, then feedback, then links between the hits.
//!
//! Relevance is scaled so that the best section has about 1. Being called what was asked for, or holding
//! it word for word, adds a bonus on that scale.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use tantivy::Result;

use super::bm25::{Scorer, Scores};
use super::collection::Collection;
use super::document::{Document, Section};
use super::feedback::{self, FeedbackHit};
use super::index::{IndexField, Naming};
use super::language::Languages;
use super::similarity::Similarity;
use super::terms::Terms;
use super::words::words;
use super::{Corpus, Found, Hit, Query, excerpt};

/// How much of a section's keyword score is that of its whole note.
const NOTE_SHARE: f32 = 0.5;
const NEIGHBOUR_WEIGHT: f32 = 0.15;
/// The weight of the lent words, against that of the query's own.
const FEEDBACK_WEIGHT: f32 = 0.6;
/// A query of one or two words names what it wants, and other hits' words would only blur it.
const SHORT_FEEDBACK_WEIGHT: f32 = 0.2;
/// How much of the relevance is meaning, when there are vectors.
const MEANING_SHARE: f32 = 0.45;
/// What a fair keyword match scores, of what the query's words could give. If even the best is below that,
/// the query is not in the vault's words, and meaning counts for more.
const FAIR_MATCH: f32 = 0.35;
/// How many of the best hits the query's vector leans towards.
const MEANING_SOURCES: usize = 3;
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

/// A note, by its best section.
#[derive(Clone, Copy)]
struct Ranked {
    note: u32,
    section: usize,
    score: f32,
}

struct Ranker<'a> {
    collection: &'a Collection<'a>,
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
}

pub(super) fn rank(
    collection: &Collection,
    corpus: &dyn Corpus,
    query: &Query,
    meaning: Option<Similarity>,
) -> Result<Found> {
    let mut languages = Languages::detect(|word| collection.share_with(word))?;
    let mut scorer = Scorer::new(collection);
    let mut ranker = Ranker {
        collection,
        corpus,
        query,
        meaning,
        terms: Terms::parse(query.text, &mut languages),
        rarities: Vec::new(),
        keywords: Scores::zero(collection),
        bonuses: vec![0.0; collection.sections.len()],
        matching: Vec::new(),
        documents: HashMap::new(),
    };
    ranker.score_keywords(&mut scorer)?;
    ranker.award_bonuses(&mut scorer)?;

    // With no more hits than sources, they would only vote for themselves.
    let first_hits = ranker.best(&ranker.scores(), feedback::SOURCES + 1);
    if first_hits.len() > feedback::SOURCES {
        let sources: Vec<FeedbackHit> = first_hits[..feedback::SOURCES]
            .iter()
            .filter_map(|hit| ranker.source(hit))
            .collect();
        let own_weight: f32 = ranker.terms.words.iter().map(|word| word.weight).sum();
        let share = if own_weight < 2.5 {
            SHORT_FEEDBACK_WEIGHT
        } else {
            FEEDBACK_WEIGHT
        };
        feedback::expand(
            &mut ranker.keywords,
            &sources,
            share * own_weight,
            &mut scorer,
            &mut languages,
        )?;
        if let Some(meaning) = &mut ranker.meaning {
            let sections: Vec<usize> = first_hits[..MEANING_SOURCES]
                .iter()
                .map(|hit| hit.section)
                .collect();
            meaning.lean_towards(&sections, share / FEEDBACK_WEIGHT, collection)?;
        }
    }

    let scores = ranker.scores();
    let mut best = ranker.best(&scores, query.limit.max(LINKED_NOTES));
    ranker.reward_links(&mut best);
    best.truncate(query.limit);
    let hits = best.iter().filter_map(|ranked| ranker.hit(ranked, &scores));
    Ok(Found {
        hits: hits.collect(),
        absent_words: ranker.absent_words(&mut scorer)?,
        notices: Vec::new(),
        unindexed: 0,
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
        for pair in &self.terms.neighbours {
            self.keywords
                .add(&scorer.phrase(&pair.fixed_words())?, NEIGHBOUR_WEIGHT);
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

    /// As written. Like a hit, a word counts as present only where the text that may be seen has it.
    fn absent_words(&self, scorer: &mut Scorer) -> Result<Vec<String>> {
        if self.terms.whole.len() > MOST_CHECKED_WORDS {
            return Ok(Vec::new());
        }
        let mut absent = Vec::new();
        for written in self.query.text.split_whitespace() {
            let (own, mut is_present) = (words(written), None);
            let families = (self.terms.words.iter().filter(|word| word.proof >= 1.0))
                .map(|word| &word.family)
                .filter(|family| own.iter().any(|word| family.weight(word).is_some()));
            for family in families {
                let shows_it = |number: usize| {
                    let section = &self.collection.sections[number];
                    let path = &self.collection.notes[section.note as usize];
                    let document = Document::new(path, self.corpus.text(path).unwrap_or_default());
                    let words = document.words_of(document.section(section.ordinal));
                    words.iter().any(|word| family.weight(word).is_some())
                };
                if *is_present.insert(scorer.word(family)?.sections().any(shows_it)) {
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
        let name = self.query.text.trim();
        let name = name
            .strip_prefix("[[")
            .and_then(|name| name.strip_suffix("]]"))
            .unwrap_or(name);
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
        let keyword = |number: usize| match self.matching[number] {
            true => {
                (1.0 - NOTE_SHARE) * self.keywords.sections[number]
                    + NOTE_SHARE
                        * self.keywords.notes[self.collection.sections[number].note as usize]
            }
            false => 0.0,
        };
        let numbers = 0..self.matching.len();
        let possible: f32 = self
            .terms
            .words
            .iter()
            .zip(&self.rarities)
            .map(|(word, rarity)| word.weight * rarity)
            .sum();
        let least =
            self.meaning.as_ref().map_or(0.0, |_| FAIR_MATCH * possible) + f32::MIN_POSITIVE;
        let highest = numbers.clone().map(keyword).fold(least, f32::max);
        let score = |number: usize| {
            if !self.matching[number] && !self.terms.required.is_empty() {
                return 0.0;
            }
            let keyword = keyword(number) / highest;
            let meaning = self.meaning.as_ref().and_then(|meaning| meaning.of(number));
            let relevance =
                (1.0 - MEANING_SHARE) * keyword + MEANING_SHARE * meaning.unwrap_or(keyword);
            // Sums differ in their last digits with the order in which sections were indexed.
            (relevance * 1e4).ceil() / 1e4 + self.bonuses[number]
        };
        numbers.map(score).collect()
    }

    /// The best `count` notes that pass the query's filters.
    fn best(&mut self, scores: &[f32], count: usize) -> Vec<Ranked> {
        let mut by_note: Vec<Option<Ranked>> = vec![None; self.collection.notes.len()];
        for (section, &score) in scores.iter().enumerate().filter(|(_, score)| **score > 0.0) {
            let note = self.collection.sections[section].note;
            if by_note[note as usize]
                .is_none_or(|best| self.compare_sections(scores, section, best.section).is_lt())
            {
                by_note[note as usize] = Some(Ranked {
                    note,
                    section,
                    score,
                });
            }
        }
        let mut ranked: Vec<Ranked> = by_note.into_iter().flatten().collect();
        self.sort(&mut ranked);
        ranked
            .into_iter()
            .filter(|ranked| self.admits(ranked))
            .take(count)
            .collect()
    }

    /// The better of two sections of one note comes first, or else the earlier.
    fn compare_sections(&self, scores: &[f32], left: usize, right: usize) -> Ordering {
        let ordinal = |number: usize| self.collection.sections[number].ordinal;
        scores[right]
            .total_cmp(&scores[left])
            .then_with(|| ordinal(left).cmp(&ordinal(right)))
    }

    fn sort(&self, ranked: &mut [Ranked]) {
        let path = |ranked: &Ranked| &self.collection.notes[ranked.note as usize];
        ranked.sort_unstable_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| path(a).cmp(path(b)))
        });
    }

    fn admits(&mut self, ranked: &Ranked) -> bool {
        let path = &self.collection.notes[ranked.note as usize];
        let document = self.documents.entry(ranked.note).or_insert_with(|| {
            (self.query.filter)(path)
                .then(|| Document::new(path, self.corpus.text(path).unwrap_or_default()))
        });
        document.is_some() && self.shows_match(ranked.section)
    }

    /// The index knows a note as it is on disk, with the names of the private notes that it links to.
    /// So a keyword hit counts only if the text that may be seen bears it out.
    fn shows_match(&self, number: usize) -> bool {
        let is_named = self.bonuses[number] > 1.0 && self.terms.words.is_empty();
        !self.matching[number]
            || is_named
            || self
                .words_of(number)
                .is_some_and(|words| self.terms.are_in(&words))
    }

    fn document_of(&self, number: usize) -> Option<(&Document, &Section)> {
        let section = &self.collection.sections[number];
        let document = self.documents.get(&section.note)?.as_ref()?;
        Some((document, document.section(section.ordinal)))
    }

    fn words_of(&self, number: usize) -> Option<Vec<String>> {
        self.document_of(number)
            .map(|(document, section)| document.words_of(section))
    }

    fn source(&self, hit: &Ranked) -> Option<FeedbackHit> {
        // So steep that a clear winner, as in a search for one known note, is all but the only source.
        let relevance = hit.score - self.bonuses[hit.section];
        Some(FeedbackHit {
            words: self.words_of(hit.section)?,
            trust: relevance.powi(8),
        })
    }

    fn reward_links(&self, best: &mut [Ranked]) {
        let top = &best[..best.len().min(LINKED_NOTES)];
        let paths: Vec<_> = top
            .iter()
            .map(|ranked| &self.collection.notes[ranked.note as usize])
            .collect();
        let mut partners = vec![HashSet::new(); top.len()];
        for (from, path) in paths.iter().enumerate() {
            for target in self.corpus.linked_from(path) {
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
        self.sort(best);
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
        let sections = &self.collection.sections;
        let mut others: Vec<usize> = (0..sections.len())
            .filter(|&number| sections[number].note == ranked.note && self.matching[number])
            .collect();
        others.sort_by(|&a, &b| self.compare_sections(scores, a, b));
        let mut headings: Vec<String> = Vec::new();
        for (document, section) in others
            .into_iter()
            .take(2 * OTHER_HEADINGS)
            .filter_map(|number| self.document_of(number))
        {
            let heading = document
                .anchor(section)
                .filter(|heading| Some(heading.as_str()) != own && !headings.contains(heading));
            headings
                .extend(heading.filter(|_| self.terms.are_in(&words(document.text_of(section)))));
        }
        headings.truncate(OTHER_HEADINGS);
        headings
    }
}
