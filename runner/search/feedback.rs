//! Relevance feedback: the best hits lend the query the words that they share (RM3).

use std::collections::HashMap;

use super::bm25::{Scorer, Scores};
use super::language::{Family, Languages};
use super::words::is_unpaired;

/// How many of the best hits are taken to be relevant.
pub(super) const SOURCES: usize = 10;
const CANDIDATES: usize = 50;
const LENT_WORDS: usize = 20;

/// A hit's words and how much it is trusted.
pub(super) struct FeedbackHit {
    pub words: Vec<String>,
    pub trust: f32,
}

struct FeedbackTerm {
    family: Family,
    likelihood: f32,
    sources: usize,
}

/// Adds to `scores` the words that `sources` share, with weights that sum to `total_weight`.
pub(super) fn expand(
    scores: &mut Scores,
    sources: &[FeedbackHit],
    total_weight: f32,
    scorer: &mut Scorer,
    languages: &mut Languages,
) -> tantivy::Result<()> {
    let mut by_stem: HashMap<String, FeedbackTerm> = HashMap::new();
    for source in sources {
        let mut words: Vec<&String> = source.words.iter().collect();
        words.sort_unstable();
        for repeats in words.chunk_by(|a, b| a == b) {
            let word = repeats[0];
            if word.len() < 3
                || is_unpaired(word)
                || word.starts_with(char::is_numeric)
                || languages.is_stop_word(word)
            {
                continue;
            }
            let family = languages.family(word);
            let candidate = by_stem
                .entry(family.stem().to_owned())
                .or_insert(FeedbackTerm {
                    family,
                    likelihood: 0.0,
                    sources: 0,
                });
            candidate.likelihood += source.trust * repeats.len() as f32 / source.words.len() as f32;
            candidate.sources += 1;
        }
    }
    let mut candidates: Vec<FeedbackTerm> = by_stem
        .into_values()
        .filter(|candidate| candidate.sources > 1)
        .collect();
    candidates.sort_by(|a, b| {
        b.likelihood
            .total_cmp(&a.likelihood)
            .then_with(|| a.family.word().cmp(b.family.word()))
    });

    let mut lent = Vec::new();
    for candidate in candidates.iter().take(CANDIDATES) {
        let matches = scorer.word(&candidate.family)?;
        lent.push((
            candidate.likelihood * matches.rarity,
            candidate.likelihood,
            matches,
        ));
        lent.sort_by(|a, b| b.0.total_cmp(&a.0));
        lent.truncate(LENT_WORDS);
    }
    let sum: f32 = lent.iter().map(|(_, likelihood, _)| likelihood).sum();
    for (_, likelihood, matches) in &lent {
        scores.add(matches, total_weight * likelihood / sum);
    }
    Ok(())
}
