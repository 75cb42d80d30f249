//! What the owner's corrections teach. A lesson is the difference between what a job chose for a
//! note and what the note has now, so it does not matter how the owner made the correction.

use super::FilingField;
use super::record::{PastChoice, Reception};

/// How similar a note must be to a corrected one, in its words, for the lesson to count not at
/// all and in full: absolutely, and as a share of the closest that any note comes.
const SIMILAR: (f32, f32) = (0.05, 0.12);
const AMONG_THE_CLOSEST: (f32, f32) = (0.4, 0.7);

/// What became of the choices for one field of one note.
#[derive(Default)]
pub(super) struct Aftermath {
    pub wrong: Vec<String>,
    pub right: Vec<String>,
    pub comments: Vec<String>,
    /// It has a value that a job gave it unasked, and that the owner has not touched.
    pub is_unconfirmed: bool,
}

impl Aftermath {
    /// `choices` are oldest first, and not empty. `now` are the values that the note has.
    pub(super) fn of(field: &FilingField, choices: &[PastChoice], now: &[String]) -> Self {
        let is_in = |values: &[String], value: &str| values.iter().any(|it| field.same(it, value));
        let mut found = Self::default();
        for (place, choice) in choices.iter().enumerate() {
            let later = &choices[place + 1..];
            // What a job changes afterwards is no correction.
            let next = later.first().map_or(now, |next| &next.before);
            let was_corrected = |value: &&String| match choice.reception {
                // Revise replaces every change to a note, whichever the comment is about.
                Reception::Declined if choice.comment.is_some() => {
                    now.iter().any(|it| !is_in(&choice.before, it))
                }
                Reception::Declined => true,
                Reception::Unasked | Reception::Approved => !is_in(next, value),
                Reception::Awaited => false,
            };
            let wrong = choice.chosen.iter().filter(was_corrected);
            found
                .wrong
                .extend(wrong.filter(|it| !is_in(now, it)).cloned());
            found.comments.extend(choice.comment.clone());
        }
        let chose = |value: &str, reception| {
            let mut choices = choices.iter().rev();
            let last = choices.find(|it| is_in(&it.chosen, value));
            last.is_some_and(|it| it.reception == reception)
        };
        for value in now.iter().filter(|it| !is_in(&choices[0].before, it)) {
            if chose(value, Reception::Unasked) && found.comments.is_empty() {
                found.is_unconfirmed = true;
            } else if !found.wrong.is_empty() || !choices.iter().any(|it| is_in(&it.chosen, value))
            {
                found.right.push(value.clone());
            }
        }
        found.is_unconfirmed &= found.right.is_empty();
        found
    }

    pub(super) fn is_lesson(&self) -> bool {
        !(self.wrong.is_empty() && self.right.is_empty() && self.comments.is_empty())
    }
}

/// From 0 to 1: how far a lesson holds for a note that is this similar to the corrected one.
pub(super) fn bearing(similarity: f32, closest: f32) -> f32 {
    let ramp = |value: f32, (low, high): (f32, f32)| ((value - low) / (high - low)).clamp(0.0, 1.0);
    ramp(similarity, SIMILAR) * ramp(similarity / closest.max(f32::EPSILON), AMONG_THE_CLOSEST)
}
