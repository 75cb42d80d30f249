//! Revise with no model: the comment is searched for the values that the owner wants or refuses.

use super::blank::Blank;
use super::choice::{Basis, Choice};
use super::form::plain;
use super::mentions::{CommentedValue, mentions};
use crate::jobs::FillTarget;
use crate::passes::Revision;
use crate::vault::PathKey;

pub(super) const NOT_UNDERSTOOD: &str = "With no model, Revise can only look in your comment for a folder or a value that the vault already has. It found none to change to, so this is the next best.";

/// What the owner asks of one field.
struct FieldWishes {
    wanted: Vec<String>,
    refused: Vec<String>,
    /// It is to be left as it is.
    is_waived: bool,
    /// The comment is a value and no more, so it is no objection to that value.
    is_bare_name: bool,
    /// What the revised changes would have given it.
    earlier: Vec<String>,
}

/// One for each blank, and whether the comment asked for anything.
pub(super) fn revise(blanks: &mut [Blank], revision: &Revision) -> (Vec<Choice>, bool) {
    let mut wishes = Vec::from_iter(blanks.iter().map(|it| FieldWishes::read(it, revision)));
    let is_understood = wishes.iter().any(FieldWishes::are_clear);
    // A bare objection is most often to where the note would go.
    let proposals = (blanks.iter().zip(&mut wishes)).filter(|(_, it)| !it.earlier.is_empty());
    let doubted = proposals.min_by_key(|(blank, _)| blank.field.target != FillTarget::Folder);
    if !is_understood && let Some((_, doubted)) = doubted {
        doubted.wanted.clear();
        doubted.refused.extend(doubted.earlier.clone());
    }
    let choices = blanks.iter_mut().zip(wishes);
    let choices = choices.filter_map(|(blank, wishes)| wishes.grant(blank));
    (choices.collect(), is_understood)
}

impl FieldWishes {
    /// What an earlier comment refused stays refused. What it wanted has been proposed since.
    fn read(blank: &Blank, revision: &Revision) -> Self {
        let (known, latest) = (blank.known_values(), revision.latest_comment());
        let named = |comment: &str, is_refusal: bool| {
            let counts = |it: &CommentedValue| {
                it.is_refusal == is_refusal && blank.is_choice && blank.admits(&it.value)
            };
            let said = mentions(comment, &blank.field.target, &known).into_iter();
            Vec::from_iter(said.filter(counts).map(|it| it.value))
        };
        let wanted = named(latest, false);
        let chosen = revision.proposed.iter().flat_map(|change| &change.filled);
        let own = chosen.filter(|filled| filled.field == blank.name());
        let earlier = Vec::from_iter(own.flat_map(|filled| filled.values.clone()));
        let was_waived =
            wanted.is_empty() && earlier.is_empty() && blank.is_waived_in(&revision.comment);
        // "From the inbox to Recipes" names the note's own folder too.
        let goes_elsewhere = blank.field.target == FillTarget::Folder && !wanted.is_empty();
        let is_all = |value: &String| {
            let (shown, said) = (plain(value), plain(latest.trim()).trim_end_matches('.'));
            let mut spellings = [shown].into_iter().chain(shown.rsplit('/').next());
            spellings.any(|it| PathKey::of(it) == PathKey::of(said.trim_matches(['#', '/'])))
        };
        Self {
            refused: named(&revision.comment, true),
            is_waived: was_waived || (blank.is_waived_in(latest) && !goes_elsewhere),
            is_bare_name: wanted.iter().any(is_all),
            wanted,
            earlier,
        }
    }

    fn are_clear(&self) -> bool {
        self.is_bare_name
            || (self.is_waived && !self.earlier.is_empty())
            || self.wanted.iter().any(|it| !self.earlier.contains(it))
            || self.refused.iter().any(|it| self.earlier.contains(it))
    }

    fn grant(mut self, blank: &mut Blank) -> Option<Choice> {
        if self.is_waived {
            return Some(blank.choose(Vec::new(), Basis::Comment));
        }
        let is_left = |value: &String| !self.refused.contains(value);
        blank.shortlist.retain(|it| is_left(&it.value));
        if !blank.form.is_list {
            // "Recipes rather than Garden" asks for the one that is new, wherever it stands.
            self.wanted.sort_by_key(|it| !self.earlier.contains(it));
            self.wanted = Vec::from_iter(self.wanted.pop());
        }
        if !self.wanted.is_empty() {
            return Some(blank.choose(self.wanted, Basis::Comment));
        }
        let mut kept = Vec::from_iter(self.earlier.into_iter().filter(is_left));
        if kept.is_empty() && (blank.is_unusual || blank.is_long_shot()) {
            return None;
        }
        if kept.is_empty() && blank.is_choice {
            kept.extend(blank.shortlist.first().map(|it| it.value.clone()));
        }
        Some(blank.choose(kept, Basis::Remainder))
    }
}
