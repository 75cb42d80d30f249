//! Hashes of a note's phrases, by which its text is recognised after an edit or inside another note.
//!
//! They are stored, so the way in which they are made is part of [`super::recognition`]'s recipe.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

use super::content::Stamps;
use crate::markdown;
use crate::vault::Hash;

const PHRASE_WORDS: usize = 3;
/// Of a text with no more phrases than this, the sketch holds all.
const SHORT_TEXT: usize = 32;
/// Of a longer text it holds one in this many, and one of every line.
const SAMPLING: u32 = 8;
const MAX_SKETCH: usize = 2048;
/// One new word can change every phrase of a text this short, so its words count too.
const TINY_TEXT: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FeatureKind {
    /// Three words in a row on one line of the body, or a shorter line.
    Phrase,
    /// The same in the frontmatter or on a line of bare links, or a whole web address.
    Property,
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Feature(u32);

/// In order, each once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Features(Box<[Feature]>);

/// How many of a text's features another has too.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub held: usize,
    pub of: usize,
}

impl Feature {
    fn new(kind: FeatureKind, words: &[u64]) -> Self {
        let mixed = words.iter().fold(0, |sum, word| mix(sum, *word));
        Self(((mixed >> 32) as u32 & !3) | kind as u32)
    }

    pub(super) fn is(self, kind: FeatureKind) -> bool {
        self.0 & 3 == kind as u32
    }

    fn is_sampled(self) -> bool {
        (self.0 >> 2).is_multiple_of(SAMPLING)
    }
}

impl Features {
    /// The sample that the catalogue stores for each note.
    pub(super) fn sketch(text: &str) -> Self {
        let (mut every, mut sample) = (Vec::new(), Vec::new());
        let words = scan(text, |kind, words| {
            let phrases = words.windows(PHRASE_WORDS.min(words.len()));
            let line = phrases.map(|phrase| Feature::new(kind, phrase));
            if every.len() <= SHORT_TEXT {
                every.extend(line.clone());
            }
            sample.extend(line.clone().min());
            sample.extend(line.filter(|feature| feature.is_sampled()));
        });
        let kept = if every.len() <= SHORT_TEXT {
            every
        } else {
            sample
        };
        let all: Self = kept.into_iter().chain(words).collect();
        all.iter().take(MAX_SKETCH).collect()
    }

    /// All that a sketch of any text within this one could hold.
    pub(super) fn all(text: &str) -> Self {
        let mut all = Vec::new();
        let words = scan(text, |kind, words| {
            // A short line may have been written on.
            let ends = 1..=words.len();
            all.extend(
                ends.map(|end| Feature::new(kind, &words[end.saturating_sub(PHRASE_WORDS)..end])),
            );
        });
        all.into_iter().chain(words).collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Feature> + Clone {
        self.0.iter().copied()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, feature: Feature) -> bool {
        self.0.binary_search(&feature).is_ok()
    }

    pub(super) fn filtered(&self, keep: impl Fn(Feature) -> bool) -> Self {
        Self(self.iter().filter(|feature| keep(*feature)).collect())
    }

    /// Without the features that other texts have too. Words cannot be told from those of a shared
    /// phrase, so they all go with the first.
    pub(super) fn without_shared(&self, is_shared: impl Fn(Feature) -> bool) -> Self {
        let has_any = self
            .iter()
            .any(|it| it.is(FeatureKind::Phrase) && is_shared(it));
        self.filtered(|feature| !(is_shared(feature) || (has_any && feature.is(FeatureKind::Word))))
    }

    pub(super) fn count(&self, kind: FeatureKind) -> usize {
        self.iter().filter(|feature| feature.is(kind)).count()
    }

    /// How many of its features of these kinds `other` has.
    pub(super) fn share_in(&self, other: &Self, kinds: &[FeatureKind]) -> Share {
        let own = (self.iter()).filter(|feature| kinds.iter().any(|kind| feature.is(*kind)));
        Share {
            of: own.clone().count(),
            held: own.filter(|feature| other.contains(*feature)).count(),
        }
    }

    /// Whether both are tiny texts, and `other` has nearly all of its words.
    pub(super) fn is_reworded_in(&self, other: &Self) -> bool {
        let words = self.share_in(other, &[FeatureKind::Word]);
        words.held >= 4 && words.held * 4 >= words.of * 3
    }

    /// Whether this sketch's text says nothing that the text of the sketch `whole` does not, apart
    /// from a word that was cut in two.
    pub(super) fn is_part_of(&self, whole: &Self) -> bool {
        let last = whole.0.get(MAX_SKETCH - 1);
        let comparable = self.filtered(|it| it.is_sampled() && last.is_none_or(|last| it <= *last));
        let share = comparable.share_in(whole, &[FeatureKind::Phrase]);
        share.held >= 2 && share.held + 1 >= share.of
    }

    pub(super) fn hash(&self) -> Hash {
        Hash::of(self.to_bytes())
    }

    fn to_bytes(&self) -> Vec<u8> {
        let features = self.iter();
        features
            .flat_map(|feature| feature.0.to_be_bytes())
            .collect()
    }
}

impl Share {
    pub(super) fn is_most(self) -> bool {
        self.held * 2 > self.of
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        let mut features: Vec<_> = features.into_iter().collect();
        features.sort_unstable();
        features.dedup();
        Self(features.into())
    }
}

impl ToSql for Features {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.to_bytes().to_sql(column)
    }
}

impl FromSql for Features {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let numbers = value.as_blob()?.as_chunks().0.iter();
        let features = numbers.map(|bytes| Feature(u32::from_be_bytes(*bytes)));
        Ok(Self(features.collect()))
    }
}

/// Finds, among many sketches, those that have a feature in common with a text.
pub(super) struct FeatureIndex(Vec<(Feature, u32)>);

impl FeatureIndex {
    /// Single words are left out: every text shares some.
    pub(super) fn new<'a>(sketches: impl IntoIterator<Item = (usize, &'a Features)>) -> Self {
        let mut places = Vec::new();
        for (number, sketch) in sketches {
            let phrases = sketch
                .iter()
                .filter(|feature| !feature.is(FeatureKind::Word));
            places.extend(phrases.map(|feature| (feature, number as u32)));
        }
        places.sort_unstable();
        Self(places)
    }

    /// Takes out the features whose sketches `is_crowd`, and returns them.
    pub(super) fn remove_crowded(
        &mut self,
        is_crowd: impl Fn(&mut dyn Iterator<Item = usize>) -> bool,
    ) -> Features {
        let groups = self.0.chunk_by(|left, right| left.0 == right.0);
        let crowded: Features = groups
            .filter(|group| is_crowd(&mut group.iter().map(|place| place.1 as usize)))
            .map(|group| group[0].0)
            .collect();
        self.0.retain(|(feature, _)| !crowded.contains(*feature));
        crowded
    }

    /// The number of each such sketch, with how many features it shares.
    pub(super) fn sharing(&self, features: impl Iterator<Item = Feature>) -> Vec<(usize, usize)> {
        let mut numbers = Vec::new();
        for feature in features {
            let places = &self.0[self.0.partition_point(|place| place.0 < feature)..];
            let same = places.iter().take_while(|place| place.0 == feature);
            numbers.extend(same.map(|place| place.1 as usize));
        }
        numbers.sort_unstable();
        let runs = numbers.chunk_by(|left, right| left == right);
        runs.map(|run| (run[0], run.len())).collect()
    }
}

/// Calls `visit` with the words of each line that has any. Returns the words of a tiny body.
fn scan(text: &str, mut visit: impl FnMut(FeatureKind, &[u64])) -> Vec<Feature> {
    static STAMPS: LazyLock<Stamps> = LazyLock::new(Stamps::default);
    let (yaml, body) = markdown::frontmatter(text).map_or(("", text), |block| {
        (&text[block.yaml], &text[block.range.end..])
    });
    let is_stamp = |line: &&str| (line.split_once(':')).is_some_and(|(key, _)| STAMPS.covers(key));
    let properties = yaml.lines().filter(|line| !is_stamp(line));
    let lines = (properties.map(|line| (FeatureKind::Property, line)))
        .chain(body.lines().map(|line| (FeatureKind::Phrase, line)));
    let (mut words, mut first_words) = (Vec::new(), Vec::new());
    for (mut kind, line) in lines {
        let line = &*without_addresses(line, |address| {
            let whole = address.bytes().fold(0, |sum, byte| mix(sum, byte.into()));
            visit(FeatureKind::Property, &[whole]);
        });
        if is_bare_links(line) {
            kind = FeatureKind::Property;
        }
        words.clear();
        hash_words(&markdown::composed(line), &mut words);
        if !words.is_empty() {
            visit(kind, &words);
        }
        if kind == FeatureKind::Phrase && first_words.len() <= TINY_TEXT {
            first_words.extend(
                words
                    .iter()
                    .map(|word| Feature::new(FeatureKind::Word, &[*word])),
            );
        }
    }
    if first_words.len() > TINY_TEXT {
        first_words.clear();
    }
    first_words
}

/// The addresses of one site have most of their words in common, so each counts as a whole.
fn without_addresses(line: &str, mut visit: impl FnMut(&str)) -> Cow<'_, str> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"https?://[^\s<>()\[\]"]+"#).expect("the pattern is valid"));
    if !line.contains("://") {
        return line.into();
    }
    ADDRESS.replace_all(line, |found: &Captures| {
        visit(&found[0]);
        ""
    })
}

fn is_bare_links(line: &str) -> bool {
    static LINKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[ \t>*+,.!0-9-]*(?:\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)))+[ \t,.]*$")
            .expect("the pattern is valid")
    });
    (line.trim_end_matches([' ', '\t', ',', '.'])).ends_with([']', ')']) && LINKS.is_match(line)
}

fn hash_words(line: &str, words: &mut Vec<u64>) {
    let (mut word, mut rest) = (None, line);
    loop {
        let (mut sum, mut length) = (word.unwrap_or(0), 0);
        for letter in rest.bytes().map_while(markdown::ascii_letter_or_digit) {
            (sum, length) = (mix(sum, letter.into()), length + 1);
        }
        word = (length > 0).then_some(sum).or(word);
        let mut after = rest[length..].chars();
        match after.next() {
            None => return words.extend(word),
            Some(c) if !c.is_ascii() && !stands_alone(c) && markdown::is_letter_or_digit(c) => {
                word = Some(c.to_lowercase().fold(sum, |sum, c| mix(sum, c.into())));
            }
            Some(c) => {
                if let Some(ended) = word.take() {
                    words.push(ended);
                }
                if stands_alone(c) {
                    words.push(mix(0, c.into()));
                }
            }
        }
        rest = after.as_str();
    }
}

/// A letter of a script that is written without spaces: Thai to Burmese, Khmer, kana and Han.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

/// Never to be changed, which rules out the standard library's hasher.
fn mix(sum: u64, value: u64) -> u64 {
    (sum.rotate_left(29) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
