//! How close each section is in meaning to a query, on a scale that can be mixed with keyword scores.

use std::io;

use super::collection::Collection;
use super::keys::KeyMap;
use super::vectors::{Vector, VectorFile};

/// What the best hits' vectors weigh together, against the query's own.
const LEANING: f32 = 0.5;

pub(super) struct Similarity {
    file: VectorFile,
    query: Vector,
    /// From 0 for the farthest section to 1 for the best; NaN for one with no vector.
    scores: Vec<f32>,
}

impl Similarity {
    /// `cosines` are those of `query` with the passages of `file`.
    pub(super) fn new(
        file: VectorFile,
        query: Vector,
        cosines: &KeyMap<f32>,
        collection: &Collection,
    ) -> Self {
        Self {
            file,
            query,
            scores: scaled(cosines, collection),
        }
    }

    pub(super) fn of(&self, section: usize) -> Option<f32> {
        Some(self.scores[section]).filter(|score| !score.is_nan())
    }

    /// Relevance feedback (Rocchio): moves the query towards the mean of `sections`, and compares again.
    pub(super) fn lean_towards(
        &mut self,
        sections: &[usize],
        collection: &Collection,
    ) -> io::Result<()> {
        let passages: Vec<u64> = sections
            .iter()
            .map(|&number| collection.sections[number].passage)
            .collect();
        let mut leaning: Vec<f32> = self.query.unit().collect();
        self.file.scan(|record| {
            if passages.contains(&record.key()) && record.cosine(&self.query).is_some() {
                for (sum, component) in leaning.iter_mut().zip(record.unit()) {
                    *sum += LEANING * component / passages.len() as f32;
                }
            }
        })?;
        self.scores = scaled(&self.file.cosines(&Vector::new(&leaning))?, collection);
        Ok(())
    }
}

/// Models differ widely in how similar they find unrelated texts, so raw cosines cannot be mixed with anything.
fn scaled(cosines: &KeyMap<f32>, collection: &Collection) -> Vec<f32> {
    let mut scores: Vec<f32> = collection
        .sections
        .iter()
        .map(|section| cosines.get(&section.passage).copied().unwrap_or(f32::NAN))
        .collect();
    let known = || scores.iter().copied().filter(|cosine| !cosine.is_nan());
    let worst = known().fold(f32::MAX, f32::min);
    let best = known().fold(f32::MIN, f32::max);
    for score in scores.iter_mut().filter(|score| !score.is_nan()) {
        *score = if best > worst {
            (*score - worst) / (best - worst)
        } else {
            1.0
        };
    }
    scores
}
