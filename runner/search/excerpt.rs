//! Picks the part of a section to show: whole sentences, where the query's rarest words are.

use std::ops::Range;

use super::document::{Document, Section};
use super::terms::{Terms, Word};
use super::words::findable_words;
use crate::markdown::natural_break;

/// About 130 tokens in any script.
const EXCERPT_BYTES: usize = 520;
const LONGEST_SENTENCE: usize = 260;
const MOST_PROPERTIES: usize = 3;
/// A note of no more bytes is shown whole, which is cheaper than the call that would read it.
const SHORT_NOTE: usize = 700;
const CUT: &str = "…";

/// The text to show, and where in the document its best passage starts. `rarities` has one figure for each of the
/// query's words.
pub(super) fn of(
    document: &Document,
    section: &Section,
    terms: &Terms,
    rarities: &[f32],
) -> (usize, String) {
    let (text, body_start) = (document.text.as_str(), document.body_start);
    let prose = section.range.start.max(body_start)..section.range.end.max(body_start);
    let best = window(text, prose, terms, rarities);
    // All that is shown must be on the page that is cited.
    let is_paged = section.page.is_some();
    if text.len() <= SHORT_NOTE && !is_paged {
        return (
            best.start,
            text.trim_start_matches('\u{feff}').trim_end().to_owned(),
        );
    }
    let range = match text.len() - body_start <= SHORT_NOTE && !is_paged {
        true => trimmed(text, body_start..text.len()),
        false => best.clone(),
    };
    let mark = |beyond: &str, is_at_line_end: bool, space: [&'static str; 2]| {
        let space = space[usize::from(is_at_line_end)];
        if beyond.trim().is_empty() { "" } else { space }
    };
    let (before, after) = (&text[body_start..range.start], &text[range.end..]);
    let properties = match section.range.start < body_start {
        true => matching_properties(&text[..body_start], &text[range.clone()], terms),
        false => String::new(),
    };
    let shown = [
        &properties,
        mark(before, before.ends_with('\n'), ["… ", "…\n"]),
        &text[range.clone()],
        mark(after, after.starts_with(['\r', '\n']), [" …", "\n…"]),
    ];
    (best.start, shown.concat().trim_end().to_owned())
}

/// The properties that hold a word of the query which `prose` lacks, each from its name on.
fn matching_properties(frontmatter: &str, prose: &str, terms: &Terms) -> String {
    let has = |text: &[String], word: &Word| text.iter().any(|it| word.family.weight(it).is_some());
    let prose = findable_words(prose);
    let lacking: Vec<&Word> = (terms.words.iter().filter(|word| !has(&prose, word))).collect();
    let lines: Vec<&str> = frontmatter
        .lines()
        .filter(|line| !line.ends_with("---"))
        .collect();
    let entries = lines.chunk_by(|_, next| next.starts_with([' ', '\t', '-']));
    let matching = entries.map(|lines| lines.join("\n")).filter(|entry| {
        let own = findable_words(entry);
        lacking.iter().any(|word| has(&own, word))
    });
    let shortened = matching.map(|entry| match natural_break(&entry, LONGEST_SENTENCE) {
        end if end < entry.len() => format!("{} {CUT}\n", entry[..end].trim_end()),
        _ => entry + "\n",
    });
    match shortened.take(MOST_PROPERTIES).collect::<String>() {
        entries if entries.is_empty() => entries,
        entries => format!("---\n{entries}{CUT}\n---\n"),
    }
}

fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start().len();
    start..start + text[range].trim().len()
}

fn window(text: &str, prose: Range<usize>, terms: &Terms, rarities: &[f32]) -> Range<usize> {
    let sentences = sentences(text, prose.clone());
    let holds: Vec<Vec<bool>> = sentences
        .iter()
        .map(|sentence| {
            let words = findable_words(&text[sentence.clone()]);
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

    // A window starts at a match, unless it is the opening.
    let starts = (0..sentences.len()).filter(|&first| first == 0 || holds[first].contains(&true));
    let best = starts
        .map(|first| (first, worth(first)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best });
    let Some((first, _)) = best else {
        return prose;
    };
    let last = last_of(first);
    let first = (0..=first)
        .find(|&earlier| fits(earlier, last))
        .unwrap_or(first);
    trimmed(text, sentences[first].start..sentences[last].end)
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
