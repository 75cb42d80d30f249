//! What speaks for each value of a field, for one note.
//!
//! The chief signal is a ridge regression, fitted on the spot to the note's nearest neighbours. It
//! is about as right as one linear model of the whole vault, and there is nothing to train again.

use super::equations::solve;
use super::features::{Aspect, HashedFeature};
use super::space::{Nearness, Space};

const NEIGHBOURS: usize = 32;
const RIDGE: f32 = 0.7;
const MOST_CANDIDATES: usize = 14;
/// With this many features in its words, a note is no longer short.
const LONG_NOTE: f32 = 400.0;

/// A field's value, by its place among the field's values.
pub(super) type ValueId = usize;
/// Stands for a field that the owner has left empty.
pub(super) const EMPTY: ValueId = 0;

pub(super) const SIGNALS: usize = 11;
pub(super) type Signals = [f32; SIGNALS];

/// How one note is filed in one field.
#[derive(Clone, Default)]
pub(super) struct Filed {
    /// None if the note is no example for this field.
    pub values: Vec<ValueId>,
    /// 1 for the owner's own choice.
    pub trust: f32,
}

pub(super) struct Contender {
    pub value: ValueId,
    pub signals: Signals,
    /// Of the most similar note that has the value.
    pub substantial: f32,
}

/// One note, compared with all that were studied.
pub(super) struct Neighbourhood<'a> {
    space: &'a Space,
    features: &'a [HashedFeature],
    pub similarities: Vec<Nearness>,
    /// Its own place, if it was studied too.
    own: Option<usize>,
    /// Fields mostly have the same neighbours, and comparing those is most of the work.
    compared: (Vec<usize>, Vec<Vec<f32>>),
}

#[derive(Clone, Copy, Default)]
struct Support {
    ridge: f32,
    votes: f32,
    neighbours: f32,
    notes: f32,
    sum: f32,
    best: f32,
    topical: f32,
    substantial: f32,
}

impl<'a> Neighbourhood<'a> {
    pub(super) fn new(
        space: &'a Space,
        features: &'a [HashedFeature],
        similarities: Vec<Nearness>,
        own: Option<usize>,
    ) -> Self {
        Self {
            space,
            features,
            similarities,
            own,
            compared: Default::default(),
        }
    }

    /// The other notes that are examples for the field.
    pub(super) fn examples(&self, filed: &[Filed]) -> impl Iterator<Item = usize> {
        (0..filed.len()).filter(|&note| !filed[note].values.is_empty() && Some(note) != self.own)
    }

    /// The most similar examples, nearest first.
    pub(super) fn nearest(&self, filed: &[Filed]) -> Vec<usize> {
        let overall = |note: usize| self.similarities[note].overall;
        let nearer = |a: &usize, b: &usize| overall(*b).total_cmp(&overall(*a)).then(a.cmp(b));
        let mut nearest: Vec<_> = self
            .examples(filed)
            .filter(|&it| overall(it) > 0.0)
            .collect();
        if nearest.len() > NEIGHBOURS {
            nearest.select_nth_unstable_by(NEIGHBOURS, nearer);
            nearest.truncate(NEIGHBOURS);
        }
        nearest.sort_unstable_by(nearer);
        nearest
    }

    /// The likeliest of the field's `values` values.
    pub(super) fn contenders(&mut self, filed: &[Filed], values: usize) -> Vec<Contender> {
        let mut support = vec![Support::default(); values];
        for note in self.examples(filed) {
            let (Filed { values, trust }, similarity) = (&filed[note], self.similarities[note]);
            for &value in values {
                let it = &mut support[value];
                it.notes += trust;
                it.sum += trust * similarity.overall;
                it.best = it.best.max(trust * similarity.overall);
                it.substantial = it.substantial.max(trust * similarity.substantial);
                it.topical = it.topical.max(trust * similarity.topical);
            }
        }
        let nearest = self.nearest(filed);
        let shares = self.regress(&nearest, filed);
        let vote = |note: usize| filed[note].trust * self.similarities[note].overall.powi(3);
        let votes: f32 = nearest.iter().map(|&note| vote(note)).sum();
        for (&note, share) in nearest.iter().zip(shares) {
            for &value in &filed[note].values {
                support[value].ridge += share;
                support[value].votes += vote(note) / votes.max(f32::MIN_POSITIVE);
                support[value].neighbours += filed[note].trust;
            }
        }
        let mut likeliest: Vec<_> = (0..values).filter(|&it| support[it].best > 0.0).collect();
        let promise = |value: ValueId| support[value].ridge + support[value].best;
        likeliest.sort_by(|a, b| promise(*b).total_cmp(&promise(*a)));
        likeliest.truncate(MOST_CANDIDATES);
        let words = self
            .features
            .iter()
            .filter(|it| it.aspect() == Aspect::Words as usize);
        let shortness = 1.0 - (words.count() as f32 / LONG_NOTE).min(1.0).sqrt();
        let contender = |value: ValueId| Contender {
            value,
            signals: support[value].signals(value, shortness),
            substantial: support[value].substantial,
        };
        likeliest.into_iter().map(contender).collect()
    }

    /// The mixture of `nearest` that comes closest to the note.
    fn regress(&mut self, nearest: &[usize], filed: &[Filed]) -> Vec<f32> {
        if self.compared.0 != nearest {
            let among = self.space.compare_among(nearest, self.features);
            self.compared = (nearest.to_vec(), among);
        }
        let overall = |&note: &usize| self.similarities[note].overall;
        let target: Vec<f32> = nearest.iter().map(overall).collect();
        let mut matrix = self.compared.1.clone();
        for (place, row) in matrix.iter_mut().enumerate() {
            row[place] += RIDGE * target[0] / target[place] / filed[nearest[place]].trust.powi(2);
        }
        solve(matrix, target)
    }
}

impl Support {
    fn signals(&self, value: ValueId, shortness: f32) -> Signals {
        [
            1.0,
            4.0 * self.ridge,
            2.0 * self.votes,
            (self.votes + 0.01).ln() / 2.0,
            self.neighbours.ln_1p() / 2.0,
            self.notes.ln() / 2.0,
            (self.sum / (self.notes + 1.0) + 0.01).ln(),
            (self.topical + 0.02).ln(),
            shortness,
            4.0 * self.ridge * shortness,
            f32::from(value == EMPTY),
        ]
    }
}
