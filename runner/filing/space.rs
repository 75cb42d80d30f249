//! Notes as vectors, in which a rare feature counts for more than a common one.
//!
//! The weights are worked out afresh from the notes that are given, so no other note has a part in them.

use std::collections::HashSet;

use super::features::{ASPECTS, Aspect, HashedFeature, MOST_REPEATS, PackedFeatures, SLOTS};
use crate::vault::parallel;

/// The length of each [`Aspect`]'s part of a vector.
const LENGTHS: [f32; ASPECTS] = [1.0, 0.6, 0.35, 0.4, 0.4];
/// Keeps a part short that has only a few common features.
const PADDING: [f32; ASPECTS] = [1.0, 1.0, 0.0, 1.0, 1.0];
const SUBSTANCE: [Aspect; 3] = [Aspect::Words, Aspect::Links, Aspect::Properties];
/// Features that weigh less hardly change how two notes compare, and they are the most work.
const NEGLIGIBLE: f32 = 0.015;
/// Buckets for each posting. Most lookups should find an empty one, in the processor's cache.
const SPARSENESS: usize = 64;
/// A word that is less rare than this tells nothing of a subject.
const TELLING: f32 = 0.35;
/// A signature, a site's address or a stock phrase is shared in one place or two.
const PLACES_OF_A_SUBJECT: usize = 3;
/// Of its telling words, what a note has in common with one that it nearly repeats.
const NEARLY_ALL: f32 = 0.8;

#[derive(Clone, Copy, Default)]
pub(super) struct Nearness {
    pub overall: f32,
    /// By words alone, from 0 to 1.
    pub topical: f32,
    /// By words, links and properties, which chance does not make alike as it does letters and shapes.
    pub substantial: f32,
}

pub(super) struct Space {
    notes: Vec<PackedFeatures>,
    scales: Vec<[f32; ASPECTS]>,
    /// How many notes have each slot.
    spread: Vec<u16>,
    by_spread: Vec<f32>,
    by_repeats: [f32; MOST_REPEATS + 1],
}

impl Space {
    /// For fewer than 65,536 notes.
    pub(super) fn new(notes: Vec<PackedFeatures>) -> Self {
        let mut spread = vec![0_u16; SLOTS];
        for note in &notes {
            for feature in note.iter() {
                let count = &mut spread[feature.slot()];
                *count = count.saturating_add(1).min(notes.len() as u16);
            }
        }
        let rarest = (notes.len() as f32 + 1.0).ln() + 1.0;
        let rarity = |count: usize| 1.0 - (count.max(1) as f32).ln() / rarest;
        let mut space = Self {
            by_spread: (0..=notes.len()).map(rarity).collect(),
            by_repeats: std::array::from_fn(|count| 1.0 + (count.max(1) as f32).ln()),
            scales: Vec::new(),
            spread,
            notes,
        };
        space.scales = parallel::compute(&space.notes, |note| space.scale(note.iter()));
        space
    }

    pub(super) fn features(&self, note: usize) -> &PackedFeatures {
        &self.notes[note]
    }

    /// How similar each of `others` is to each note. One sweep over the notes serves them all.
    pub(super) fn compare(&self, others: &[&[HashedFeature]]) -> Vec<Vec<Nearness>> {
        let postings: usize = others.iter().map(|features| features.len()).sum();
        let mut wanted = Postings::new((postings * SPARSENESS).next_power_of_two().min(SLOTS));
        for (other, features) in others.iter().enumerate() {
            let scale = self.scale(features.iter().copied());
            for &feature in *features {
                let weight = self.weight(feature) * scale[feature.aspect()];
                if weight >= NEGLIGIBLE {
                    wanted.add(feature, other, weight);
                }
            }
        }
        let mut found = vec![Vec::with_capacity(self.notes.len()); others.len()];
        let mut sums = vec![[0.0; ASPECTS]; others.len()];
        for (note, scale) in self.notes.iter().zip(&self.scales) {
            for feature in note.iter() {
                if wanted.may_have(feature) {
                    let (own, aspect) = (self.weight(feature), feature.aspect());
                    wanted.each(feature, |other, weight| sums[other][aspect] += own * weight);
                }
            }
            for (found, sums) in found.iter_mut().zip(&mut sums) {
                let part = |aspect: usize| sums[aspect] * scale[aspect];
                found.push(Nearness {
                    overall: (0..ASPECTS).map(part).sum(),
                    topical: part(Aspect::Words as usize),
                    substantial: SUBSTANCE.into_iter().map(|it| part(it as usize)).sum(),
                });
                *sums = [0.0; ASPECTS];
            }
        }
        found
    }

    /// Whether `note` has more in common with these `passages` than a phrase. Short notes are very
    /// similar for one phrase alone, and a single example cannot show that it means nothing.
    pub(super) fn shares_subject(&self, note: usize, passages: &[Vec<HashedFeature>]) -> bool {
        let words = (self.notes[note].iter()).filter(|it| it.aspect() == Aspect::Words as usize);
        let own: HashSet<_> = words.map(HashedFeature::slot).collect();
        let is_shared = |word: &HashedFeature| own.contains(&word.slot());
        let (mut seen, mut shared, mut places) = (HashSet::new(), 0, 0);
        let runs =
            (passages.iter()).flat_map(|it| it.chunk_by(|a, b| is_shared(a) == is_shared(b)));
        for run in runs {
            let telling = run.iter().filter(|word| self.weight(**word) >= TELLING);
            let new = telling.filter(|word| seen.insert(word.slot())).count();
            if new > 0 && is_shared(&run[0]) {
                (shared, places) = (shared + new, places + 1);
            }
        }
        places >= PLACES_OF_A_SUBJECT
            || (places > 0 && shared as f32 >= NEARLY_ALL * seen.len() as f32)
    }

    /// How similar `notes` are among themselves, in the aspects that `other` has: a row for each,
    /// filled up to the diagonal.
    pub(super) fn compare_among(&self, notes: &[usize], other: &[HashedFeature]) -> Vec<Vec<f32>> {
        let mut counts = [false; ASPECTS];
        for feature in other {
            counts[feature.aspect()] = true;
        }
        let mut earlier = Postings::new(1 << 14);
        let mut rows = Vec::with_capacity(notes.len());
        for (place, &note) in notes.iter().enumerate() {
            let mut row = vec![0.0; place + 1];
            for feature in self.notes[note].iter() {
                let own = self.weight(feature) * self.scales[note][feature.aspect()];
                if own >= 2.0 * NEGLIGIBLE && counts[feature.aspect()] {
                    earlier.add(feature, place, own);
                    earlier.each(feature, |other, weight| row[other] += own * weight);
                }
            }
            rows.push(row);
        }
        rows
    }

    #[inline(always)]
    fn weight(&self, feature: HashedFeature) -> f32 {
        self.by_repeats[feature.repeats()]
            * self.by_spread[usize::from(self.spread[feature.slot()])]
    }

    fn scale(&self, features: impl Iterator<Item = HashedFeature>) -> [f32; ASPECTS] {
        let mut squares = PADDING;
        for feature in features {
            squares[feature.aspect()] += self.weight(feature).powi(2);
        }
        std::array::from_fn(|aspect| LENGTHS[aspect] / squares[aspect].max(f32::EPSILON).sqrt())
    }
}

/// The weights that some vectors have for each feature, chained by slot.
struct Postings {
    /// For each of a power of two of buckets, its latest posting, counted from 1.
    latest: Vec<u32>,
    postings: Vec<Posting>,
}

struct Posting {
    feature: HashedFeature,
    vector: u32,
    weight: f32,
    previous: u32,
}

impl Postings {
    fn new(buckets: usize) -> Self {
        Self {
            latest: vec![0; buckets],
            postings: Vec::with_capacity(8_192),
        }
    }

    fn bucket(&self, feature: HashedFeature) -> usize {
        feature.slot() & (self.latest.len() - 1)
    }

    fn add(&mut self, feature: HashedFeature, vector: usize, weight: f32) {
        let bucket = self.bucket(feature);
        self.postings.push(Posting {
            feature,
            vector: vector as u32,
            weight,
            previous: self.latest[bucket],
        });
        self.latest[bucket] = self.postings.len() as u32;
    }

    fn may_have(&self, feature: HashedFeature) -> bool {
        self.latest[self.bucket(feature)] != 0
    }

    fn each(&self, feature: HashedFeature, mut visit: impl FnMut(usize, f32)) {
        let mut next = self.latest[self.bucket(feature)] as usize;
        while next != 0 {
            let posting = &self.postings[next - 1];
            if posting.feature.is(feature) {
                visit(posting.vector as usize, posting.weight);
            }
            next = posting.previous as usize;
        }
    }
}
