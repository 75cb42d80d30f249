//! Turns the choices for a note into changes: one for each property, and one move.

use super::blank::{ROOT, is_set, place_in};
use super::choice::{Choice, label};
use crate::catalog::NoteMeta;
use crate::changes::{Draft, DraftError, Edit, Filled, Receipt, Shown};
use crate::jobs::{FillTarget, Job};
use crate::markdown::PropertyEdit;
use crate::policy::Reason;
use crate::vault::{VaultPath, numbered_name};

/// How many numbers are tried for a name that is taken.
const MOST_NAMESAKES: usize = 50;

/// Drops the choices for fields that the owner has filled in the meantime.
pub(super) fn draft_choices(
    draft: &mut Draft,
    job: &Job,
    path: &VaultPath,
    choices: &mut Vec<Choice>,
) -> Result<(), DraftError> {
    if path.is_note() {
        draft.see(path, Shown::Whole);
        draft.catch_up();
        let meta = NoteMeta::of(path, &draft.view().text(path)?);
        choices.retain(|choice| !is_set(job, &choice.target, &meta));
    }
    let (moves, edits): (Vec<_>, Vec<_>) = (choices.iter())
        .filter(|choice| !choice.values.is_empty())
        .partition(|choice| matches!(choice.target, FillTarget::Folder | FillTarget::Name));
    for choice in edits {
        offer(draft, choice, |draft, values| {
            draft.edit(path, Edit::Properties(edit_for(choice, values)))
        })?;
    }
    let chosen = |target| moves.iter().find(|choice| choice.target == target);
    let name = chosen(FillTarget::Name).map_or(path.name().to_owned(), |choice| {
        let extension = path.extension().unwrap_or_default();
        format!("{}.{extension}", choice.values[0])
    });
    let own_folder = Some(path.folder()).filter(|folder| !folder.is_empty());
    match (chosen(FillTarget::Folder), chosen(FillTarget::Name)) {
        (Some(choice), _) => offer(draft, choice, |draft, values| {
            move_into(draft, path, &values[0], &name)
        })?,
        (None, Some(choice)) => offer(draft, choice, |draft, _| {
            move_into(draft, path, own_folder.unwrap_or(ROOT), &name)
        })?,
        (None, None) => {}
    }
    if let Some(doubt) = chosen(FillTarget::Name).and_then(|choice| choice.doubt.clone()) {
        draft.hold_last(Reason::Doubt(doubt));
    }
    Ok(())
}

fn offer(
    draft: &mut Draft,
    choice: &Choice,
    make: impl Fn(&mut Draft, &[String]) -> Result<Receipt, DraftError>,
) -> Result<(), DraftError> {
    let field = choice.target.name();
    let filled = |values: Vec<String>, is_runner_up| Filled {
        field: field.to_owned(),
        values,
        is_runner_up,
    };
    let others = choice.runners_up.iter().map(|value| {
        let label = label(&choice.target, value).to_owned();
        (label, filled(vec![value.clone()], true))
    });
    draft.fill(filled(choice.values.clone(), false), others, make)?;
    if let Some(doubt) = choice.doubt.clone() {
        draft.hold_last(Reason::Doubt(doubt));
    }
    Ok(())
}

fn edit_for(choice: &Choice, values: &[String]) -> PropertyEdit {
    let mut edit = PropertyEdit::default();
    match &choice.target {
        FillTarget::Tags => edit.add_tags = values.to_vec(),
        target => {
            let value = choice.form.to_property(values);
            edit.set.insert(target.name().to_owned(), value);
        }
    }
    edit
}

/// A name that is taken gets a number, as in Obsidian. That may be a duplicate, so the owner decides.
fn move_into(
    draft: &mut Draft,
    from: &VaultPath,
    folder: &str,
    name: &str,
) -> Result<Receipt, DraftError> {
    let mut number = 0;
    loop {
        let name = match number {
            0 => name.to_owned(),
            _ => numbered_name(name, number),
        };
        let to = place_in(folder, &name).ok_or_else(|| DraftError::NotFound(from.clone()))?;
        match draft.move_to(from, &to) {
            Err(DraftError::Exists(_)) if number < MOST_NAMESAKES => number += 1,
            Ok(receipt) if number > 0 => {
                let doubt = "its name is taken in that folder, so it would get a number";
                draft.hold_last(Reason::Doubt(doubt.to_owned()));
                return Ok(receipt);
            }
            moved => return moved,
        }
    }
}
