//! How often the job, and the classifier alone, agree with the owner on one field.

use serde::{Serialize, Serializer};

use super::attempt::Tryout;
use super::sample::Specimen;
use crate::filing::{Classifier, FilingField, Suggestions};
use crate::vault::VaultPath;

/// As long as a note that is jotted down on a phone.
pub(super) const CAPTURE_CHARACTERS: usize = 200;

/// A backtest's result for one field.
#[derive(Debug, Serialize)]
pub(crate) struct FieldScore {
    #[serde(serialize_with = "as_text")]
    pub(super) field: FilingField,
    /// The notes on which the owner has given it a value.
    pub(super) notes: usize,
    pub(super) job: JobScore,
    /// `None` for free text.
    pub(super) classifier: Option<ClassifierScore>,
    /// On the notes' first characters.
    pub(super) classifier_short: Option<ClassifierScore>,
    pub(super) misses: Vec<Miss>,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct JobScore {
    pub answered: usize,
    pub first: usize,
}

/// In a list, a guess is right if it is one of the owner's values.
#[derive(Debug, Default, Serialize)]
pub(super) struct ClassifierScore {
    pub first: usize,
    pub first_three: usize,
    /// The notes that it would change with nobody asked, those included that the owner left without a value.
    pub sure: usize,
    /// Those of them on which every value that it is sure of is right.
    pub sure_right: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct Miss {
    pub note: VaultPath,
    pub owner: Vec<String>,
    pub job: Vec<String>,
}

impl FieldScore {
    pub(super) fn new(field: FilingField) -> Self {
        Self {
            field,
            notes: 0,
            job: JobScore::default(),
            classifier: None,
            classifier_short: None,
            misses: Vec::new(),
        }
    }

    pub(super) fn add(
        &mut self,
        note: &Specimen,
        attempt: &Tryout,
        classifier: &Classifier,
        confidence: f32,
    ) {
        let field = &self.field;
        let owner = field.values(&note.entry.path, &note.meta);
        let is_right = |value: &str| owner.iter().any(|it| field.same(it, value));
        if classifier.usage(field).repeats {
            let short: String = note.text.chars().take(CAPTURE_CHARACTERS).collect();
            for (score, text) in [
                (&mut self.classifier, &note.text),
                (&mut self.classifier_short, &short),
            ] {
                let suggestions = classifier.compare(&note.path, text).suggest(field);
                score
                    .get_or_insert_default()
                    .add(&suggestions, confidence, is_right);
            }
        }
        if owner.is_empty() {
            return;
        }
        let job = attempt.values(field, note);
        self.notes += 1;
        self.job.answered += usize::from(!job.is_empty());
        if job.first().is_some_and(|it| is_right(it)) {
            self.job.first += 1;
        } else {
            let note = note.entry.path.clone();
            self.misses.push(Miss { note, owner, job });
        }
    }
}

impl ClassifierScore {
    fn add(&mut self, suggestions: &Suggestions, confidence: f32, is_right: impl Fn(&str) -> bool) {
        let ranked = &suggestions.ranked;
        let place = ranked.iter().position(|it| is_right(&it.value));
        self.first += usize::from(place == Some(0));
        self.first_three += usize::from(place.is_some_and(|place| place < 3));
        let sure = &ranked[..ranked.partition_point(|it| it.confidence >= confidence)];
        if !sure.is_empty() {
            self.sure += 1;
            self.sure_right += usize::from(sure.iter().all(|it| is_right(&it.value)));
        }
    }
}

fn as_text<S: Serializer>(field: &FilingField, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(field)
}
