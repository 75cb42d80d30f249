//! Turns signals into probabilities, by a logistic model that is fitted to how well the vault's
//! own notes are filed when each is taken for new.

use super::equations::{dot, solve};
use super::neighbours::{SIGNALS, Signals};

/// What holds in most vaults. A small one keeps close to it.
const USUAL_FOR_ONE: Signals = [
    0.39, 2.03, -0.52, 1.26, 0.96, -0.39, 0.39, 0.27, 1.20, 0.31, 0.00,
];
const USUAL_FOR_SEVERAL: Signals = [
    -1.68, 0.33, 0.71, 1.71, 1.48, -0.18, 0.14, -0.08, -0.38, 0.47, 0.31,
];
const PULL_TO_USUAL: f32 = 2.0;
const MOST_STEPS: usize = 40;

/// How many values a note may have in a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arity {
    One,
    Several,
}

/// The contenders for one note, and whether the owner had chosen each.
pub(super) type Probe = Vec<(Signals, bool)>;

#[derive(Clone, Copy)]
pub(super) struct Calibration(pub Signals);

impl Calibration {
    pub(super) fn usual(arity: Arity) -> Self {
        Self(match arity {
            Arity::One => USUAL_FOR_ONE,
            Arity::Several => USUAL_FOR_SEVERAL,
        })
    }

    /// By Newton's method, starting from `self` and held near it.
    pub(super) fn fitted(self, arity: Arity, probes: &[Probe]) -> Self {
        let mut fit = self;
        for _ in 0..MOST_STEPS {
            let mut slope: Vec<f32> = (self.0.iter().zip(fit.0))
                .map(|(usual, now)| PULL_TO_USUAL * (usual - now))
                .collect();
            let mut curvature: Vec<_> = (0..SIGNALS).map(|row| vec![0.0; row + 1]).collect();
            for rivals in probes.iter().flat_map(|it| it.chunks(arity.rivals())) {
                let chances = fit.chances(arity, rivals.iter().map(|(signals, _)| signals));
                let mut expected = [0.0; SIGNALS];
                for ((signals, is_right), chance) in rivals.iter().zip(chances) {
                    add(&mut slope, signals, f32::from(*is_right) - chance);
                    add(&mut expected, signals, chance);
                    for (row, signal) in curvature.iter_mut().zip(signals) {
                        add(row, signals, chance * signal);
                    }
                }
                for (row, signal) in curvature.iter_mut().zip(expected) {
                    add(row, &expected, -signal);
                }
            }
            for (place, row) in curvature.iter_mut().enumerate() {
                row[place] += PULL_TO_USUAL;
            }
            let step = solve(curvature, slope);
            let length = dot(&step, &step).sqrt();
            // A long step can overshoot.
            add(&mut fit.0, &step, 1.0 / length.max(1.0));
            if length < 0.02 {
                break;
            }
        }
        fit
    }

    /// Rivals share one chance with each other and with "none of these".
    pub(super) fn chances<'a>(
        &self,
        arity: Arity,
        all: impl Iterator<Item = &'a Signals>,
    ) -> Vec<f32> {
        let odds = |signals: &Signals| dot(&self.0, signals).min(60.0).exp();
        let mut chances: Vec<f32> = all.map(odds).collect();
        for rivals in chances.chunks_mut(arity.rivals()) {
            let total = 1.0 + rivals.iter().sum::<f32>();
            rivals.iter_mut().for_each(|odds| *odds /= total);
        }
        chances
    }
}

impl Arity {
    fn rivals(self) -> usize {
        match self {
            Self::One => usize::MAX,
            Self::Several => 1,
        }
    }
}

fn add(sums: &mut [f32], terms: &[f32], factor: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}
