//! Revise with no model: the comment is searched for the values that the owner wants or refuses.

use super::blank::Blank;
use super::choice::{Basis, Choice};
use super::mentions::{CommentedValue, mentions};
use crate::jobs::FillTarget;
use crate::passes::Revision;

pub(super) const NOT_UNDERSTOOD: &str = "With no model, Revise can only look for the name of a folder or a value in your comment. It found no new one, so this is the next best.";

/// One for each blank, and whether the comment asked for anything.
pub(super) fn revise(blanks: &mut [Blank], revision: &Revision) -> (Vec<Choice>, bool) {
    let read = |blank: &Blank| {
        let mut said = mentions(
            &revision.comment,
            &blank.field.target,
            &blank.known_values(),
        );
        said.retain(|mention| blank.is_choice && blank.admits(&mention.value));
        (said, proposed(blank, revision))
    };
    let mut readings: Vec<(Vec<CommentedValue>, Vec<String>)> = blanks.iter().map(read).collect();
    let is_understood = readings.iter().any(|(said, earlier)| {
        (said.iter()).any(|it| it.is_refusal == earlier.contains(&it.value))
    });
    // A bare objection is most often to where the note would go.
    let proposals = (blanks.iter().zip(&mut readings)).filter(|(_, (_, it))| !it.is_empty());
    let doubted = proposals.min_by_key(|(blank, _)| blank.field.target != FillTarget::Folder);
    if !is_understood && let Some((_, (said, earlier))) = doubted {
        said.retain(|mention| mention.is_refusal);
        said.extend(earlier.iter().map(|value| CommentedValue {
            value: value.clone(),
            is_refusal: true,
        }));
    }
    let choose = |(blank, (said, earlier)): (&mut Blank, (Vec<CommentedValue>, Vec<String>))| {
        let (refused, wanted): (Vec<_>, Vec<_>) = said.into_iter().partition(|it| it.is_refusal);
        let is_left = |value: &String| !refused.iter().any(|it| it.value == *value);
        blank.shortlist.retain(|it| is_left(&it.value));
        let mut wanted: Vec<_> = wanted.into_iter().map(|mention| mention.value).collect();
        if !blank.form.is_list {
            // "Recipes rather than Garden" asks for the one that is new, wherever it stands.
            wanted.sort_by_key(|value| !earlier.contains(value));
            wanted = Vec::from_iter(wanted.pop());
        }
        if !wanted.is_empty() {
            return Some(blank.choose(wanted, Basis::Comment));
        }
        let mut kept: Vec<_> = earlier.iter().filter(|it| is_left(it)).cloned().collect();
        if kept.is_empty() && blank.is_unusual {
            return None;
        }
        if kept.is_empty() && blank.is_choice {
            kept.extend(blank.shortlist.first().map(|it| it.value.clone()));
        }
        Some(blank.choose(kept, Basis::Guess))
    };
    let choices = blanks.iter_mut().zip(readings).filter_map(choose);
    (choices.collect(), is_understood)
}

/// The values that the revised changes would have given this field.
fn proposed(blank: &Blank, revision: &Revision) -> Vec<String> {
    let chosen = revision.proposed.iter().flat_map(|change| &change.filled);
    let own = chosen.filter(|filled| filled.field == blank.name());
    own.flat_map(|filled| filled.values.clone()).collect()
}
