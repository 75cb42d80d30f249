//! Ranks a field's values for a note, with the evidence for each.

use std::sync::OnceLock;

use super::calibration::Arity;
use super::features::HashedFeature;
use super::lessons::bearing;
use super::neighbours::{EMPTY, Filed, Neighbourhood, ValueId};
use super::space::{Nearness, Space};
use super::values::FieldModel;
use super::{FieldUsage, FilingField, Suggestion, Suggestions, TooLittle, study};
use crate::vault::VaultPath;

const MOST_SUGGESTIONS: usize = 12;
const MOST_EXAMPLES: usize = 3;
const MOST_REMARKS: usize = 3;
const FEWEST_NOTES: usize = 5;
/// Notes that are less similar than this have only chance in common.
const FAINTLY_ALIKE: f32 = 0.035;
/// Of the nearest note's similarity, what another needs to be called alike.
const ALIKE: f32 = 0.4;
const A_GUESS: f32 = 0.5;
/// How sure a value is that follows a lesson in full.
const AS_TAUGHT: f32 = 0.95;
/// What is left to a value that was turned down, so that it is still among the runners-up.
const SECOND_CHANCE: f32 = 0.04;

/// A model of how the owner files, trained on the vault's own notes.
pub struct Classifier {
    /// Of the notes in `space`, in order.
    pub(super) paths: Vec<VaultPath>,
    pub(super) space: Space,
    pub(super) models: Vec<FieldModel>,
}

/// One note beside those that a [`Classifier`] knows. It is compared once, and asked about for each field.
pub struct ComparedNote<'a> {
    classifier: &'a Classifier,
    path: &'a VaultPath,
    text: &'a str,
    found: OnceLock<(Vec<HashedFeature>, Vec<Nearness>)>,
}

struct Chance {
    value: ValueId,
    confidence: f32,
    lesson: Option<usize>,
    turned_down_for: Option<usize>,
}

impl Chance {
    fn new(value: ValueId, confidence: f32) -> Self {
        Self {
            value,
            confidence,
            lesson: None,
            turned_down_for: None,
        }
    }
}

impl ComparedNote<'_> {
    pub fn suggest(&self, field: &FilingField) -> Suggestions {
        let Self {
            classifier,
            path,
            text,
            ..
        } = *self;
        let Some(model) = classifier
            .model(field)
            .filter(|model| model.usage.notes > 0)
        else {
            return Suggestions {
                too_little: Some(TooLittle::FewExamples),
                ..Suggestions::default()
            };
        };
        let (features, similarities) = self.found.get_or_init(|| {
            let features = study::features_of_new(path.stem(), path, text);
            let similarities = classifier.space.compare(&[&features]).remove(0);
            (features, similarities)
        });
        let own = classifier.paths.binary_search(path).ok();
        let mut around = Neighbourhood::new(&classifier.space, features, similarities.clone(), own);
        let words = study::words_of_new(path.stem(), text);
        let shares_subject = |note| classifier.space.shares_subject(note, &words);
        let (mut chances, mut too_little) = weigh(model, &mut around, shares_subject);
        let remarks = follow_lessons(model, &around, &mut chances, shares_subject);
        keep_within_reach(&mut chances);
        chances.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        too_little.take_if(|_| chances.first().is_some_and(|it| it.confidence > A_GUESS));
        let (empty, others): (Vec<_>, Vec<_>) = chances.iter().partition(|it| it.value == EMPTY);
        let nearest = around.nearest(&model.filed);
        let others = others.into_iter().take(MOST_SUGGESTIONS);
        Suggestions {
            ranked: others
                .map(|it| classifier.explain(model, &around, &nearest, it))
                .collect(),
            empty: empty.first().map_or(0.0, |it| it.confidence),
            too_little,
            remarks,
        }
    }
}

impl Classifier {
    pub fn usage(&self, field: &FilingField) -> FieldUsage {
        self.model(field)
            .map(|model| model.usage)
            .unwrap_or_default()
    }

    /// The vault's spelling of a value, if it has used it.
    pub fn known(&self, field: &FilingField, value: &str) -> Option<String> {
        let model = self.model(field)?;
        Some(model.values[model.id(value)?].text.clone())
    }

    /// Values, each with the number of notes that have it.
    pub fn commonest(&self, field: &FilingField, most: usize) -> Vec<(String, usize)> {
        let mut values =
            Vec::from_iter(self.model(field).into_iter().flat_map(|it| &it.values[1..]));
        values.sort_by_key(|value| std::cmp::Reverse(value.notes));
        let values = values.into_iter().take(most);
        values
            .map(|value| (value.text.clone(), value.notes))
            .collect()
    }

    /// For the note at `path`, which holds `text`.
    pub fn compare<'a>(&'a self, path: &'a VaultPath, text: &'a str) -> ComparedNote<'a> {
        ComparedNote {
            classifier: self,
            path,
            text,
            found: OnceLock::new(),
        }
    }

    fn model(&self, field: &FilingField) -> Option<&FieldModel> {
        self.models.iter().find(|model| model.field == *field)
    }

    fn explain(
        &self,
        model: &FieldModel,
        around: &Neighbourhood,
        nearest: &[usize],
        chance: &Chance,
    ) -> Suggestion {
        let has_it = |note: &usize| model.filed[*note].values.contains(&chance.value);
        let overall = |note: usize| around.similarities[note].overall;
        let mut examples: Vec<_> = around.examples(&model.filed).filter(has_it).collect();
        examples.sort_by(|a, b| overall(*b).total_cmp(&overall(*a)));
        let is_alike = |note: &&usize| {
            overall(**note) >= ALIKE * overall(nearest[0])
                && around.similarities[**note].substantial >= FAINTLY_ALIKE
        };
        let examples = examples.into_iter().take(MOST_EXAMPLES);
        Suggestion {
            value: model.values[chance.value].text.clone(),
            confidence: chance.confidence,
            alike: nearest
                .iter()
                .filter(is_alike)
                .copied()
                .filter(has_it)
                .count(),
            examples: examples.map(|note| self.paths[note].clone()).collect(),
            lesson: chance.lesson.map(|note| self.paths[note].clone()),
            turned_down_for: chance.turned_down_for.map(|note| self.paths[note].clone()),
        }
    }
}

/// What the examples say.
fn weigh(
    model: &FieldModel,
    around: &mut Neighbourhood,
    shares_subject: impl Fn(usize) -> bool,
) -> (Vec<Chance>, Option<TooLittle>) {
    let has_few = model.usage.notes < FEWEST_NOTES;
    if model.field == FilingField::Folder && model.usage.distinct == 1 && !has_few {
        return (vec![Chance::new(EMPTY + 1, 1.0)], None);
    }
    let contenders = around.contenders(&model.filed, model.values.len());
    let signals = contenders.iter().map(|it| &it.signals);
    let confidences = model.calibration.chances(model.arity(), signals);
    let mut chances = Vec::new();
    for (contender, confidence) in contenders.iter().zip(confidences) {
        let has_it = |filed: &Filed| filed.values.contains(&contender.value);
        let only_example = (model.values[contender.value].notes == 1)
            .then(|| model.filed.iter().position(has_it))
            .flatten();
        let is_founded = !has_few
            && contender.substantial >= FAINTLY_ALIKE
            && only_example.is_none_or(&shares_subject);
        // That a field stays empty needs no likeness.
        let most = if is_founded || (contender.value == EMPTY && !has_few) {
            1.0
        } else {
            A_GUESS
        };
        chances.push(Chance::new(contender.value, confidence.min(most)));
    }
    let too_little = match has_few {
        true => Some(TooLittle::FewExamples),
        false => (contenders.iter().all(|it| it.substantial < FAINTLY_ALIKE))
            .then_some(TooLittle::NothingAlike),
    };
    (chances, too_little)
}

/// Shifts the chances as the corrections of similar notes say, and gives the owner's comments on those.
fn follow_lessons(
    model: &FieldModel,
    around: &Neighbourhood,
    chances: &mut Vec<Chance>,
    shares_subject: impl Fn(usize) -> bool,
) -> Vec<String> {
    let topical = |note: usize| around.similarities[note].topical;
    let closest = around
        .examples(&model.filed)
        .map(topical)
        .fold(0.0, f32::max);
    let mut lessons: Vec<_> = (model.lessons.iter())
        .map(|lesson| (lesson, bearing(topical(lesson.note), closest)))
        .filter(|(_, bearing)| *bearing > 0.0)
        .collect();
    // The nearest has the last word.
    lessons.sort_by(|a, b| topical(a.0.note).total_cmp(&topical(b.0.note)));
    for (lesson, bearing) in &lessons {
        let taught = match shares_subject(lesson.note) {
            true => AS_TAUGHT,
            false => A_GUESS,
        };
        for &value in &lesson.right {
            if !chances.iter().any(|it| it.value == value) {
                chances.push(Chance::new(value, 0.0));
            }
        }
        for chance in chances.iter_mut() {
            let is_rival = model.arity() == Arity::One || chance.value == EMPTY;
            if lesson.right.contains(&chance.value) {
                chance.confidence += bearing * (taught - chance.confidence).max(0.0);
                chance.lesson = Some(lesson.note)
                    .filter(|_| *bearing >= 0.5)
                    .or(chance.lesson);
                chance.turned_down_for.take_if(|_| *bearing >= 0.5);
            } else if lesson.wrong.contains(&chance.value) || (is_rival && !lesson.right.is_empty())
            {
                chance.confidence *= 1.0 - bearing;
                chance.lesson.take_if(|_| *bearing >= 0.5);
                if *bearing >= 0.5 && lesson.wrong.contains(&chance.value) {
                    chance.turned_down_for = Some(lesson.note);
                }
            }
        }
    }
    let comments = lessons
        .iter()
        .rev()
        .flat_map(|(lesson, _)| &lesson.comments);
    comments.take(MOST_REMARKS).cloned().collect()
}

/// A rejection may have meant "not now", so what was turned down comes after the best of the rest.
fn keep_within_reach(chances: &mut [Chance]) {
    let rest = (chances.iter()).filter(|it| it.turned_down_for.is_none() && it.value != EMPTY);
    let best = rest.map(|it| it.confidence).fold(0.0, f32::max);
    for chance in chances.iter_mut().filter(|it| it.turned_down_for.is_some()) {
        chance.confidence = chance.confidence.max(SECOND_CHANCE.min(0.9 * best));
    }
}
