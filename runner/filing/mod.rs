//! Files a note as its owner has filed similar ones: by folder, tags or any property.
//!
//! A [`Classifier`] is made from the notes that one job may see, and from nothing else. What was
//! read of them and how sure it may be are kept in the state folder, and can be made again.

mod calibration;
mod classifier;
mod equations;
mod features;
mod field;
mod kept;
mod lessons;
mod neighbours;
mod record;
mod space;
mod study;
mod suggestion;
mod syllabus;
mod training;
mod values;

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::catalog::Entry;
use crate::changes::View;
use crate::store::{Store, StoreError};
use crate::vault::Hash;
pub use classifier::{Classifier, ComparedNote};
pub use field::FilingField;
pub(crate) use record::{
    Filings, Reception, migrate, record_choice, record_reception, record_runner_up,
};
pub use study::without_answers;
pub(crate) use suggestion::Suggestion;
pub use suggestion::{Suggestions, TooLittle};
pub use syllabus::{Syllabus, Topic};
pub(crate) use values::FieldUsage;

/// Trains classifiers on demand, and keeps the latest.
pub struct Filing {
    store: Store,
    /// The runs of a pass share one classifier. The hash names all that it was made from.
    latest: Mutex<Option<(Hash, Arc<Classifier>)>>,
}

impl Filing {
    /// The store must have been [`migrate`]d.
    pub(crate) fn new(store: Store) -> Self {
        Self {
            store,
            latest: Mutex::default(),
        }
    }

    /// For the vault as `view`'s snapshot has it. Only notes that have changed are read.
    pub fn classifier(
        &self,
        view: &View,
        syllabus: &Syllabus,
    ) -> Result<Arc<Classifier>, StoreError> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let basis = serde_json::json!([
            view.snapshot().sequence(),
            view.policy().hidden(),
            BTreeSet::from_iter(view.held_out()),
            syllabus.job,
            syllabus.fingerprint(),
            record::revision(&self.store)?,
        ]);
        let basis = Hash::of(basis.to_string());
        if let Some((_, classifier)) = latest.take().filter(|(known, _)| *known == basis) {
            return Ok(latest.insert((basis, classifier)).1.clone());
        }
        let classifier = training::train(&self.store, view, syllabus)?;
        Ok(latest.insert((basis, Arc::new(classifier))).1.clone())
    }

    /// The notes that the owner has filed, in path order: none that a job wrote, or filed unasked.
    pub(crate) fn filed_by_owner<'v>(
        &self,
        view: &'v View,
        syllabus: &Syllabus,
    ) -> Result<Vec<&'v Entry>, StoreError> {
        let mut ours = HashSet::new();
        let fields = syllabus.fields.iter().map(|topic| &topic.field);
        for field in HashSet::<_>::from_iter(fields.chain([&FilingField::Folder])) {
            let choices = record::past_choices(&self.store, field)?.into_iter();
            ours.extend(
                choices
                    .filter(|it| it.reception == Reception::Unasked)
                    .map(|it| it.note),
            );
        }
        let mut notes = syllabus.filed_notes(view);
        notes.retain(|entry| !entry.is_runners_own() && !ours.contains(&entry.id));
        Ok(notes)
    }
}
