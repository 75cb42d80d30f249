//! What Tasks, Dataview, Kanban and block links append to a line when its box is ticked.

use super::tasks::{CANCELLED, CREATED, DONE};

const DATE_SIGNS: [&str; 3] = [DONE, CANCELLED, CREATED];
const BRACKETS: [(char, char); 3] = [('[', ']'), ('(', ')'), ('{', '}')];
/// `Saturday, 2nd of January 2027, 10:15 pm` has seven.
const MAX_DATE_WORDS: usize = 8;

/// `label` without the stamps at its end. Dataview lets the owner choose the field's name and the
/// date's format, so a stamp is known by its shape.
pub fn without_tick_stamps(label: &str) -> &str {
    let mut label = label.trim();
    while let Some(rest) = (without_block_id(label))
        .or_else(|| without_field(label))
        .or_else(|| without_signed_date(label))
    {
        label = rest.trim_end();
    }
    label
}

pub(super) fn without_block_id(label: &str) -> Option<&str> {
    let rest = label.trim_end_matches(|next: char| next.is_ascii_alphanumeric() || next == '-');
    rest.strip_suffix(" ^").filter(|_| rest.len() < label.len())
}

/// `[completion:: 02.01.2027]`, `(done:: [[2027-01-02]])`, or Kanban's `@{2027-01-02}`.
fn without_field(label: &str) -> Option<&str> {
    let (open, close) = BRACKETS
        .into_iter()
        .find(|(_, close)| label.ends_with(*close))?;
    let mut depth = 0;
    let start = label.rfind(|next| {
        depth += i32::from(next == close) - i32::from(next == open);
        depth == 0
    })?;
    let (rest, inside) = (&label[..start], &label[start + 1..label.len() - 1]);
    match inside.split_once("::") {
        Some((_, value)) => is_date(value).then_some(rest),
        None => (rest.ends_with('@') && is_date(inside)).then(|| rest.trim_end_matches('@')),
    }
}

fn without_signed_date(label: &str) -> Option<&str> {
    let split = |sign: &&str| label.rsplit_once(sign);
    let (rest, value) = (DATE_SIGNS.iter().filter_map(split)).max_by_key(|(rest, _)| rest.len())?;
    // The same signs may occur in a sentence, so the date must be there from the first words on.
    let opening = value
        .trim_start_matches('\u{FE0F}')
        .split_whitespace()
        .take(4);
    let digits = opening
        .flat_map(str::chars)
        .filter(|next| next.is_numeric());
    (is_date(value) && digits.count() >= 2).then_some(rest)
}

fn is_date(value: &str) -> bool {
    value.split_whitespace().count() <= MAX_DATE_WORDS && value.contains(char::is_numeric)
}
