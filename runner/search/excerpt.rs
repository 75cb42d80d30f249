//! Picks the part of a section to show: whole sentences, where the query's rarest words are.

use std::ops::Range;

use super::document::{Document, Section};
use super::terms::Terms;
use super::words::words;

/// About 130 tokens in any script.
const EXCERPT_BYTES: usize = 520;
const LONGEST_SENTENCE: usize = 260;

/// A range of the document's text. `rarities` has one figure for each of the query's words.
pub(super) fn choose(
    document: &Document,
    section: &Section,
    terms: &Terms,
    rarities: &[f32],
) -> Range<usize> {
    let sentences = sentences(&document.text, section.range.clone());
    let holds: Vec<Vec<bool>> = sentences
        .iter()
        .map(|sentence| {
            let words = words(&document.text[sentence.clone()]);
            terms
                .words
                .iter()
                .map(|word| {
                    words
                        .iter()
                        .any(|other| word.family.weight(other).is_some())
                })
                .collect()
        })
        .collect();
    let fits =
        |first: usize, last: usize| sentences[last].end - sentences[first].start <= EXCERPT_BYTES;
    let last_of = |first: usize| {
        (first..sentences.len())
            .take_while(|&last| fits(first, last))
            .last()
            .unwrap_or(first)
    };
    let worth = |first: usize| -> f32 {
        let window = &holds[first..=last_of(first)];
        let held = terms
            .words
            .iter()
            .zip(rarities)
            .enumerate()
            .filter(|(word, _)| window.iter().any(|sentence| sentence[*word]));
        held.map(|(_, (word, rarity))| word.weight * rarity).sum()
    };

    // Prose comes before properties, and a window starts at a match unless it is the opening.
    let opening = sentences
        .iter()
        .position(|sentence| sentence.start >= document.body_start)
        .unwrap_or(0);
    let starts = (opening..sentences.len())
        .chain(0..opening)
        .filter(|&first| first == opening || holds[first].contains(&true));
    let best = starts
        .map(|first| (first, worth(first)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best });
    let Some((first, _)) = best else {
        return section.range.clone();
    };
    let last = last_of(first);
    let first = (opening.min(first)..=first)
        .find(|&earlier| fits(earlier, last))
        .unwrap_or(first);
    let text = &document.text[sentences[first].start..sentences[last].end];
    let start = sentences[first].start + (text.len() - text.trim_start().len());
    start..start + text.trim().len()
}

fn sentences(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let (mut start, mut previous) = (range.start, ' ');
    for (offset, c) in text[range.clone()].char_indices() {
        let end = range.start + offset + c.len_utf8();
        let length = end - start;
        let closes = matches!(c, '\n' | '。' | '！' | '？')
            || (c == ' ' && matches!(previous, '.' | '!' | '?' | '؟' | '।'));
        let too_long =
            length >= LONGEST_SENTENCE || (length >= LONGEST_SENTENCE - 40 && c.is_whitespace());
        if closes || too_long || end == range.end {
            sentences.push(start..end);
            start = end;
        }
        previous = c;
    }
    sentences
}
