//! Finds a field's values in what the owner wrote: a comment, the job's text or the house rules.

use super::form::plain;
use crate::jobs::FillTarget;
use crate::vault::PathKey;

/// One of these among the two words before a value turns it down.
const NEGATIONS: &[&str] = &[
    "not", "no", "never", "without", "than", "remove", "drop", "nicht", "kein", "keine", "ohne",
    "statt", "pas", "sans", "sin", "non", "não", "niet", "не",
];
/// "Not" and "never" reach over any number of these, as in "do not put it in the garden".
const FILLERS: &[&str] = &[
    "a", "about", "add", "an", "as", "be", "belong", "file", "folder", "for", "give", "go", "in",
    "into", "it", "move", "my", "note", "put", "tag", "the", "this", "to", "under", "use", "want",
    "with",
];
const CHINESE_NEGATIONS: &[&str] = &["不是", "不要", "不在", "不要放在", "不要放到"];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct CommentedValue {
    pub value: String,
    pub is_refusal: bool,
}

/// The last mention of each value, in the order of `text`. A folder or a nested tag may be named
/// by its last part. Where two overlap, the longer counts, and then the earlier in `values`.
pub(super) fn mentions(text: &str, target: &FillTarget, values: &[String]) -> Vec<CommentedValue> {
    let text = PathKey::of(text);
    let text = text.as_str();
    let mut found = Vec::new();
    for value in values.iter().filter(|_| !text.is_empty()) {
        let whole = PathKey::of(plain(value));
        let last = whole.as_str().rsplit('/').next().unwrap_or_default();
        let places = [whole.as_str(), last].into_iter().filter_map(|name| {
            let mut hits = text.rmatch_indices(name).map(|(at, _)| at..at + name.len());
            hits.find(|hit| {
                let before = text[..hit.start].chars().next_back();
                (before != Some('#') || *target == FillTarget::Tags)
                    && !joins(before, name.chars().next())
                    && !joins(text[hit.end..].chars().next(), name.chars().next_back())
            })
            .filter(|_| !name.is_empty())
        });
        found.extend(places.take(1).map(|place| (place, value)));
    }
    found.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
    found.dedup_by(|(later, _), (earlier, _)| later.end <= earlier.end);
    let mention = |(place, value): (std::ops::Range<usize>, &String)| CommentedValue {
        value: value.clone(),
        is_refusal: ends_in_negation(&text[..place.start]),
    };
    found.into_iter().map(mention).collect()
}

/// Whether two characters are of one word. Chinese and Japanese have no spaces between theirs.
fn joins(outer: Option<char>, inner: Option<char>) -> bool {
    let is_spaced_letter = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    outer.is_some_and(is_spaced_letter) && inner.is_some_and(is_spaced_letter)
}

fn ends_in_negation(before: &str) -> bool {
    let clause = before
        .rsplit([',', '.', ';', ':', '!', '\n', '，', '。'])
        .next();
    let clause = clause.unwrap_or_default().trim_end_matches([' ', '#', '[']);
    let spellings = ["instead of", "n't", "n’t", "dont"];
    let clause = (spellings.iter()).fold(clause.to_owned(), |text, it| text.replace(it, " not"));
    let words = || clause.split_whitespace().rev();
    words().take(2).any(|word| NEGATIONS.contains(&word))
        || matches!(
            words().find(|word| !FILLERS.contains(word)),
            Some("not" | "never")
        )
        || CHINESE_NEGATIONS.iter().any(|word| clause.ends_with(word))
}
