//! What a note is compared by: its words, its name's letters, the shape of its lines, its links
//! and its properties. Each is hashed into a slot, so there is no vocabulary to keep.

use bytes::Bytes;

use crate::search::{each_word, is_ideograph, is_unspaced};

const SLOT_BITS: u32 = 19;
pub(super) const SLOTS: usize = 1 << SLOT_BITS;
pub(super) const MOST_REPEATS: usize = 31;

/// A note's beginning tells its subject well enough.
const MOST_WORDS: usize = 600;
const MOST_LINES: usize = 100;
const MOST_LINKS: usize = 60;
const MOST_PROPERTIES: usize = 100;
const LONGEST_NAME: usize = 100;
/// The first letters of a word stand for its other forms, in any language.
const STEM_LETTERS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aspect {
    Words,
    Name,
    Shape,
    Links,
    Properties,
}

pub(super) const ASPECTS: usize = 5;

/// A slot, the aspect that it belongs to, and how often the note has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct HashedFeature(u32);

/// A note's features as they are kept, so that all notes can share the buffer that was read.
#[derive(Default)]
pub(super) struct PackedFeatures(pub Bytes);

impl PackedFeatures {
    pub(super) fn new(features: &[HashedFeature]) -> Self {
        let packed: Vec<_> = features.iter().map(|it| it.0.to_le_bytes()).collect();
        Self(packed.into_flattened().into())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = HashedFeature> {
        let packed = self.0.as_chunks().0.iter();
        packed.map(|bytes| HashedFeature(u32::from_le_bytes(*bytes)))
    }
}

impl HashedFeature {
    pub(super) fn slot(self) -> usize {
        (self.0 >> 8) as usize % SLOTS
    }

    pub(super) fn aspect(self) -> usize {
        (self.0 >> 5 & 7) as usize
    }

    pub(super) fn repeats(self) -> usize {
        self.0 as usize & MOST_REPEATS
    }

    /// Whether they differ only in how often they occur.
    pub(super) fn is(self, other: Self) -> bool {
        (self.0 ^ other.0) as usize <= MOST_REPEATS
    }
}

#[derive(Default)]
pub(super) struct NoteParts<'a> {
    pub name: &'a str,
    pub body: &'a str,
    /// What an example is filed under. A note about a garden then resembles those in `Garden`.
    pub filed_under: Vec<&'a str>,
    /// The names that it links to, and its own, by which others link to it.
    pub links: Vec<String>,
    /// Each name, and each name with a value.
    pub properties: Vec<String>,
}

impl NoteParts<'_> {
    /// In order, each once.
    pub(super) fn features(&self) -> Vec<HashedFeature> {
        let mut found = Gathered(Vec::with_capacity(4 * MOST_WORDS));
        for label in &self.filed_under {
            found.words(label);
            found.words(label);
        }
        found.words(self.name);
        found.words(self.body);
        found.name(self.name);
        found.lines(self.body);
        for link in self.links.iter().take(MOST_LINKS) {
            found.add(Aspect::Links, link.chars());
        }
        for property in self.properties.iter().take(MOST_PROPERTIES) {
            found.add(Aspect::Properties, property.chars());
        }
        found.0.sort_unstable();
        let same = found.0.chunk_by(|one, next| one == next);
        same.map(|same| HashedFeature(same[0] | same.len().min(MOST_REPEATS) as u32))
            .collect()
    }
}

/// One feature for each word of `text`, in the order written. Its other forms have the same.
pub(super) fn words_in_order(text: &str) -> Vec<HashedFeature> {
    let mut found = Gathered(Vec::new());
    each_word(text, MOST_WORDS, |word| {
        found.add(Aspect::Words, word.chars().take(STEM_LETTERS));
    });
    found.0.into_iter().map(HashedFeature).collect()
}

struct Gathered(Vec<u32>);

impl Gathered {
    fn add(&mut self, aspect: Aspect, text: impl IntoIterator<Item = char>) {
        let mix = |hash: u64, next: u64| {
            (hash.rotate_left(23) ^ next).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let start = mix(1, aspect as u64);
        let hash = text.into_iter().fold(start, |hash, c| mix(hash, c.into()));
        let slot = (mix(hash, 0) >> (64 - SLOT_BITS)) as u32;
        self.0.push(slot << 8 | (aspect as u32) << 5);
    }

    fn words(&mut self, text: &str) {
        each_word(text, MOST_WORDS, |word| {
            self.add(Aspect::Words, word.chars());
            // Chinese comes in pairs of characters, each of which means something alone.
            let letters = match word.starts_with(is_ideograph) {
                true => 1,
                false => STEM_LETTERS,
            };
            if let Some((end, _)) = word.char_indices().nth(letters) {
                self.add(Aspect::Words, word[..end].chars());
            }
        });
    }

    fn name(&mut self, name: &str) {
        if name.is_empty() {
            return;
        }
        let letters = name.chars().flat_map(char::to_lowercase).take(LONGEST_NAME);
        let letters: Vec<char> = ['/'].into_iter().chain(letters).chain(['/']).collect();
        for run in (1..=3).flat_map(|length| letters.windows(length)) {
            self.add(Aspect::Name, run.iter().copied());
        }
        self.add(Aspect::Shape, ['n'].into_iter().chain(shape(name).take(12)));
    }

    fn lines(&mut self, body: &str) {
        let lines = body.lines().filter(|line| !line.trim().is_empty());
        for (number, line) in lines.take(MOST_LINES).enumerate() {
            let start: Vec<char> = shape(line).take(4).collect();
            self.add(Aspect::Shape, start.iter().copied());
            self.add(Aspect::Shape, start.iter().copied().take(2));
            if number == 0 {
                self.add(Aspect::Shape, ['f'].into_iter().chain(start));
            }
        }
    }
}

/// The kinds of its characters, with each run as one: `- [ ] Call 911` is `- [ ] Aa 0`.
fn shape(text: &str) -> impl Iterator<Item = char> {
    let kinds = text.chars().map(|c| match c {
        c if c.is_numeric() => '0',
        c if is_unspaced(c) => 'u',
        c if c.is_uppercase() => 'A',
        c if c.is_alphabetic() => 'a',
        c => c,
    });
    let mut last = None;
    kinds.filter(move |kind| last.replace(*kind) != Some(*kind))
}
