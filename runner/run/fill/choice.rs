//! What a field gets, on whose word, and how that is told to the owner.

use super::blank::{Blank, ROOT};
use super::form::{FieldForm, plain};
use crate::jobs::FillTarget;

const RUNNERS_UP: usize = 2;
/// Of a job's own choices, which are few and all worth a box.
const FIXED_RUNNERS_UP: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::run) enum Basis {
    /// The classifier is as sure as the job asks.
    Sure,
    Model,
    /// The classifier is less sure, and there is no model.
    Guess,
    /// The owner named it in Revise.
    Comment,
    /// Revise names nothing for it, so it is as before, or the next best.
    Remainder,
}

pub(in crate::run) struct Choice {
    pub target: FillTarget,
    /// As they are written. Empty if the field is left alone.
    pub values: Vec<String>,
    pub runners_up: Vec<String>,
    pub basis: Basis,
    /// A sentence for the owner.
    pub(super) why: String,
    /// Why it waits for approval at any permission, if it does.
    pub(super) doubt: Option<String>,
    pub(super) form: FieldForm,
}

impl Choice {
    /// A name that the model finds good is a decision too.
    pub(super) fn is_undecided(&self) -> bool {
        self.values.is_empty() && (&self.target, self.basis) != (&FillTarget::Name, Basis::Model)
    }
}

impl Blank<'_> {
    pub(crate) fn choose(&self, values: Vec<String>, basis: Basis) -> Choice {
        let is_fixed = !self.field.choices.is_empty();
        let others = self.shortlist.iter().filter(|it| {
            self.is_choice && !values.contains(&it.value) && (is_fixed || it.confidence > 0.0)
        });
        let mut others = Vec::from_iter(others);
        others.sort_by_key(|it| it.turned_down_for.is_none());
        let most = if is_fixed {
            FIXED_RUNNERS_UP
        } else {
            RUNNERS_UP
        };
        let guess = (basis == Basis::Guess).then(|| {
            let name = self.name();
            format!("it is not sure enough of the {name}, and has no model to ask")
        });
        Choice {
            doubt: guess.or(self.misgiving(&values).map(str::to_owned)),
            target: self.field.target.clone(),
            runners_up: others
                .iter()
                .take(most)
                .map(|it| it.value.clone())
                .collect(),
            why: self.why(&values, basis),
            form: self.form,
            values,
            basis,
        }
    }

    fn why(&self, values: &[String], basis: Basis) -> String {
        let name = self.name();
        if values.is_empty() {
            let cause = match (basis, &self.too_little) {
                (Basis::Model, _) if self.field.target == FillTarget::Name => {
                    return "The model kept its name.".to_owned();
                }
                (Basis::Comment, _) => return format!("No {name}, as your comment says."),
                (Basis::Model, _) => "the model gave none that fits".to_owned(),
                _ if !self.is_choice => "that takes a model, and this job has none".to_owned(),
                (_, Some(why)) => format!("there is too little to go on, since {why}"),
                (_, None) => "no note that you have filed is like this one".to_owned(),
            };
            return format!("No {name}: {cause}.");
        }
        let reasons = values.iter().map(|value| self.why_value(value, basis));
        let mut listed = self.shortlist.iter();
        let turned_down = listed.find_map(|it| Some((&it.value, it.turned_down_for.as_ref()?)));
        let is_taught =
            |value: &String| self.suggestion(value).is_some_and(|it| it.lesson.is_some());
        let caveat = match (basis, &self.too_little, turned_down) {
            (Basis::Guess, _, Some((value, note))) if !values.iter().any(is_taught) => {
                let (value, note) = (label(&self.field.target, value), note.stem());
                format!(". You turned down {value} for {note}")
            }
            (Basis::Guess, Some(why), _) => format!(". There is too little to go on, since {why}"),
            _ => String::new(),
        };
        format!("{name}: {}{caveat}.", Vec::from_iter(reasons).join("; "))
    }

    fn why_value(&self, value: &str, basis: Basis) -> String {
        let shown = label(&self.field.target, value);
        let found = self.suggestion(value).filter(|_| self.is_choice);
        let preposition = match self.field.target {
            FillTarget::Folder => "in",
            _ => "with",
        };
        let evidence = match found.map(|it| (it.lesson.as_ref(), it.alike)) {
            Some((Some(note), _)) => format!("{shown}, as you corrected {}", note.stem()),
            Some((None, 1)) => format!("like 1 note {preposition} {shown}"),
            Some((None, alike @ 2..)) => format!("like {alike} notes {preposition} {shown}"),
            _ => format!("{shown:.80}"),
        };
        match (basis, found.filter(|it| it.confidence >= 0.01)) {
            (Basis::Comment, _) => format!("{shown}, as your comment says"),
            (Basis::Model, _) if self.is_choice && !self.is_known(value) => {
                format!("{shown:.80} (new, by the model)")
            }
            (Basis::Model, _) => format!("{evidence} (by the model)"),
            (_, Some(found)) => {
                let percent = (found.confidence * 100.0).floor().min(99.0);
                format!("{evidence} ({percent}% sure)")
            }
            (_, None) => format!("{evidence} (a guess)"),
        }
    }

    fn is_known(&self, value: &str) -> bool {
        self.suggestion(value).is_some() || self.known_values().iter().any(|it| it == value)
    }
}

/// A value in a sentence or on a box, where it must not be a link.
pub(super) fn label<'v>(target: &FillTarget, value: &'v str) -> &'v str {
    match target {
        FillTarget::Folder if value == ROOT => "the vault's root",
        _ => plain(value),
    }
}
