//! One field in one vault: its values, which note has which, and the lessons about them.

use std::collections::HashMap;

use super::calibration::{Arity, Calibration};
use super::lessons::Aftermath;
use super::neighbours::{EMPTY, Filed, ValueId};
use super::record::PastChoice;
use super::study::{FieldValues, ValueForm};
use super::syllabus::Stance;
use super::{FilingField, Topic};
use crate::catalog::Entry;
use crate::changes::View;

/// What a job filed or wrote, and the owner has not confirmed, counts this much.
const TRUST_IN_OURSELVES: f32 = 0.3;
/// Values repeat if a note's value is this often one that another note has.
const LEAST_REUSE: f32 = 0.5;

/// How the vault's notes use a field, which decides how it is filled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldUsage {
    /// How many have a value.
    pub(crate) notes: usize,
    pub distinct: usize,
    /// Whether there are values to choose among. If not, the field is free text.
    pub repeats: bool,
    pub is_list: bool,
}

pub(super) struct KnownValue {
    /// As the vault first spells it.
    pub text: String,
    pub notes: usize,
}

pub(super) struct Lesson {
    pub note: usize,
    pub wrong: Vec<ValueId>,
    pub right: Vec<ValueId>,
    pub comments: Vec<String>,
}

/// A studied note, as one field sees it.
pub(super) struct Example<'a> {
    pub entry: &'a Entry,
    pub stance: Stance,
    pub values: &'a FieldValues,
}

pub(super) struct FieldModel {
    pub field: FilingField,
    pub usage: FieldUsage,
    /// The first stands for [`EMPTY`].
    pub values: Vec<KnownValue>,
    /// `None` for a value that may not be chosen.
    ids: HashMap<String, Option<ValueId>>,
    /// For each studied note.
    pub filed: Vec<Filed>,
    /// Oldest first.
    pub lessons: Vec<Lesson>,
    pub calibration: Calibration,
}

impl FieldModel {
    pub(super) fn new(
        view: &View,
        topic: &Topic,
        notes: &[Example],
        choices: Vec<PastChoice>,
    ) -> Self {
        let mut model = Self {
            field: topic.field.clone(),
            usage: FieldUsage::default(),
            values: vec![KnownValue {
                text: String::new(),
                notes: 0,
            }],
            ids: HashMap::new(),
            filed: Vec::with_capacity(notes.len()),
            lessons: Vec::new(),
            calibration: Calibration::usual(Arity::One),
        };
        let mut by_spelling = HashMap::new();
        let mut lists = 0;
        for Example {
            entry,
            stance,
            values: FieldValues(written, form),
        } in notes
        {
            let written = if *stance == Stance::Unfiled {
                &[][..]
            } else {
                written
            };
            let mut values: Vec<_> = (written.iter())
                .filter_map(|text| {
                    *(by_spelling.entry(text))
                        .or_insert_with(|| model.admit(view, topic, entry, text))
                })
                .collect();
            values.sort_unstable();
            values.dedup();
            values
                .iter()
                .for_each(|&value| model.values[value].notes += 1);
            model.usage.notes += usize::from(!values.is_empty());
            lists += usize::from(!values.is_empty() && *form == ValueForm::List);
            if written.is_empty() && *stance == Stance::Filed && topic.choices.is_empty() {
                values.push(EMPTY);
            }
            let trust = if entry.is_runners_own() {
                TRUST_IN_OURSELVES
            } else {
                1.0
            };
            model.filed.push(Filed { values, trust });
        }
        model.usage.distinct = model.values.len() - 1;
        model.usage.is_list = topic.field == FilingField::Tags || lists * 2 > model.usage.notes;
        model.usage.repeats = !topic.choices.is_empty() || model.has_reuse();
        model.calibration = Calibration::usual(model.arity());
        model.learn(view, topic, notes, choices);
        model
    }

    pub(super) fn arity(&self) -> Arity {
        if self.usage.is_list {
            Arity::Several
        } else {
            Arity::One
        }
    }

    pub(super) fn id(&self, value: &str) -> Option<ValueId> {
        *self.ids.get(&self.field.key(value))?
    }

    fn admit(&mut self, view: &View, topic: &Topic, note: &Entry, text: &str) -> Option<ValueId> {
        let field = &topic.field;
        if matches!(field, FilingField::Property(_)) && view.mask_links(text, &note.path) != text {
            return None;
        }
        *self.ids.entry(field.key(text)).or_insert_with(|| {
            let is_offered =
                topic.choices.is_empty() || topic.choices.iter().any(|it| field.same(it, text));
            is_offered.then(|| {
                self.values.push(KnownValue {
                    text: text.to_owned(),
                    notes: 0,
                });
                self.values.len() - 1
            })
        })
    }

    fn has_reuse(&self) -> bool {
        // Many notes may share a day, but the next one will not.
        let is_date = |text: &str| {
            text.get(..10)
                .is_some_and(|it| it.parse::<jiff::civil::Date>().is_ok())
        };
        let uses = |counts: &dyn Fn(&KnownValue) -> bool| {
            let counted = self.values.iter().filter(|value| counts(value));
            counted.map(|value| value.notes as f32).sum::<f32>()
        };
        let reused = uses(&|value| value.notes > 1 && !is_date(&value.text));
        self.usage.notes > 0
            && (!matches!(self.field, FilingField::Property(_))
                || reused >= LEAST_REUSE * uses(&|_| true))
    }

    fn learn(&mut self, view: &View, topic: &Topic, notes: &[Example], choices: Vec<PastChoice>) {
        let mut by_note: HashMap<_, (usize, Vec<_>)> = HashMap::new();
        for (age, choice) in choices.into_iter().enumerate() {
            let of_note = by_note.entry(choice.note).or_default();
            of_note.0 = age;
            of_note.1.push(choice);
        }
        let mut lessons = Vec::new();
        for (note, Example { entry, values, .. }) in notes.iter().enumerate() {
            let Some((age, choices)) = by_note.get(&entry.id) else {
                continue;
            };
            let aftermath = Aftermath::of(&self.field, choices, &values.0);
            if aftermath.is_unconfirmed {
                self.filed[note].trust = TRUST_IN_OURSELVES;
            }
            if aftermath.is_lesson() {
                // The corrected note may lie in the inbox, and be the first to have its value.
                let admit = |value: &String| self.admit(view, topic, entry, value);
                let right = aftermath.right.iter().filter_map(admit).collect();
                let comments = aftermath.comments.iter();
                let lesson = Lesson {
                    note,
                    wrong: aftermath
                        .wrong
                        .iter()
                        .filter_map(|it| self.id(it))
                        .collect(),
                    right,
                    comments: comments
                        .map(|it| view.mask_links(it, &entry.path))
                        .collect(),
                };
                lessons.push((*age, lesson));
            }
        }
        lessons.sort_by_key(|(age, _)| *age);
        self.lessons = lessons.into_iter().map(|(_, lesson)| lesson).collect();
    }
}
