//! Reads a query. There is no syntax to get wrong: any text is words, and quotes ask for a phrase.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::language::{Family, Languages};
use super::words::{is_ideograph, is_unpaired, joined_words, words};

/// The rest of a longer query is not looked at.
const MOST_WORDS: usize = 400;
/// A longer query says enough without its Korean nouns of one syllable.
const SHORT_QUERY: usize = 48;
/// A longer query has enough pairs to be found by, and its single Chinese characters only blur them.
const FEW_PAIRS: usize = 8;
/// With more words than this around them, quotes are part of a pasted text and bind nothing.
const MOST_WORDS_AROUND_QUOTES: usize = 12;
/// What one Chinese character counts beside the pairs that it is part of.
const CHARACTER_WEIGHT: f32 = 0.4;
/// A section with none of the query's pairs still matches if it has this share of its characters.
const ENOUGH_CHARACTERS: f32 = 0.65;

/// Words with their positions.
pub(super) struct Phrase(Vec<(u32, String)>);

pub(super) struct Word {
    pub family: Family,
    pub weight: f32,
    /// A section matches once the words that it holds add up to 1.
    pub proof: f32,
}

pub(super) struct Terms {
    pub words: Vec<Word>,
    pub whole: Phrase,
    /// Quoted phrases, all of which a hit must hold.
    pub required: Vec<Phrase>,
}

impl Terms {
    pub(super) fn parse(query: &str, languages: &mut Languages) -> Self {
        let mut all = words(query);
        all.truncate(MOST_WORDS);
        let mut telling = without_run_ends(&all);
        if telling
            .iter()
            .any(|(_, word)| !languages.is_stop_word(word))
        {
            telling.retain(|(_, word)| !languages.is_stop_word(word));
        }

        let mut terms: Vec<Word> = Vec::new();
        let mut places = HashMap::new();
        let mut add = |word: &str, weight: f32, proof: f32| {
            let place = *places.entry(word.to_owned()).or_insert(terms.len());
            match terms.get_mut(place) {
                Some(repeated) => repeated.weight += weight * weight / (repeated.weight + weight),
                None => terms.push(Word {
                    family: languages.family(word),
                    weight,
                    proof,
                }),
            }
        };
        for (_, word) in &telling {
            add(word, 1.0, 1.0);
        }
        for word in joined_words(query).take(MOST_WORDS - all.len()) {
            add(&word, 1.0, 1.0);
        }
        if all.len() <= SHORT_QUERY {
            for noun in query
                .nfc()
                .collect::<String>()
                .split_whitespace()
                .filter_map(short_korean_noun)
            {
                add(&noun.to_string(), CHARACTER_WEIGHT, 1.0);
            }
        }
        if all.len() <= FEW_PAIRS {
            let characters: Vec<char> = all
                .iter()
                .filter_map(|word| word.chars().next())
                .filter(|&c| is_ideograph(c))
                .collect();
            for character in &characters {
                add(
                    &character.to_string(),
                    CHARACTER_WEIGHT,
                    1.0 / (ENOUGH_CHARACTERS * characters.len() as f32),
                );
            }
        }

        Self {
            words: terms,
            whole: Phrase(without_run_ends(&all)),
            required: quoted(query, all.len()),
        }
    }

    /// Whether a text of these words matches.
    pub(super) fn are_in(&self, text: &[String]) -> bool {
        let present = self
            .words
            .iter()
            .filter(|word| text.iter().any(|other| word.family.weight(other).is_some()));
        present.map(|word| word.proof).sum::<f32>() >= 1.0
            && self.required.iter().all(|phrase| phrase.is_in(text))
    }
}

impl Phrase {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The words to look up. A character on its own begins any pair, so it only holds its place.
    pub(super) fn fixed_words(&self) -> Vec<(u32, &str)> {
        self.0
            .iter()
            .filter(|(_, word)| !is_unpaired(word))
            .map(|(position, word)| (*position, word.as_str()))
            .collect()
    }

    pub(super) fn is_in(&self, text: &[String]) -> bool {
        let fits = |word: &str, other: &String| {
            other == word || (is_unpaired(word) && other.starts_with(word))
        };
        (0..text.len()).any(|start| {
            self.0.iter().all(|(position, word)| {
                text.get(start + *position as usize)
                    .is_some_and(|other| fits(word, other))
            })
        })
    }
}

/// The noun in a Korean word of one syllable and a particle. With another particle, as in 책이 and 책을,
/// it has no pair of characters in common.
fn short_korean_noun(word: &str) -> Option<char> {
    let mut characters = word.trim_matches(|c: char| !c.is_alphabetic()).chars();
    let noun = characters.next().filter(|c| ('가'..='힣').contains(c))?;
    // Unicode orders the syllables in runs of 28, of which the first has no final consonant.
    let ends_in_vowel = (u32::from(noun) - u32::from('가')).is_multiple_of(28);
    let is_particle = match characters.as_str() {
        "에" | "에서" => true,
        "가" | "는" | "를" | "와" => ends_in_vowel,
        "이" | "은" | "을" | "과" | "으로" => !ends_in_vowel,
        _ => false,
    };
    is_particle.then_some(noun)
}

/// The words with their positions, but for the last character of each run, which the pair before it holds.
fn without_run_ends(words: &[String]) -> Vec<(u32, String)> {
    let ends_run = |place: usize| {
        place > 0
            && is_unpaired(&words[place])
            && words[place - 1] != words[place]
            && words[place - 1].ends_with(&words[place])
    };
    (0..words.len())
        .filter(|&place| !ends_run(place))
        .map(|place| (place as u32, words[place].clone()))
        .collect()
}

fn quoted(query: &str, word_count: usize) -> Vec<Phrase> {
    let pieces: Vec<&str> = query.split(['"', '“', '”', '„']).collect();
    // What follows the last quote is never inside one, even if that quote has no partner.
    let inside: Vec<Vec<String>> = pieces[..pieces.len() - 1]
        .iter()
        .skip(1)
        .step_by(2)
        .map(|piece| words(piece))
        .collect();
    let inside_count: usize = inside.iter().map(Vec::len).sum();
    if inside_count > MOST_WORDS
        || word_count.saturating_sub(inside_count) > MOST_WORDS_AROUND_QUOTES
    {
        return Vec::new();
    }
    inside
        .iter()
        .filter(|words| !words.is_empty())
        .map(|words| Phrase(without_run_ends(words)))
        .collect()
}
