//! Folders that are not for new notes, however alike their own are.

use super::blank::{Case, place_in};
use crate::filing::Suggestion;
use crate::vault::{PathKey, Period, VaultPath};

const DIGITS_OF_A_YEAR: usize = 4;
/// Parts of the word for an archive, in lower case.
const ARCHIVE_WORDS: &[&str] = &[
    "archiv",
    "archief",
    "archiw",
    "arquiv",
    "arkiv",
    "архив",
    "归档",
    "歸檔",
    "アーカイブ",
];

pub(super) fn is_archive(folder: &str) -> bool {
    let folder = PathKey::of(folder);
    (ARCHIVE_WORDS.iter()).any(|word| folder.as_str().contains(word))
}

/// A list of errands reads like a daily note, and is lost among them. It is their folder if the
/// settings say so, and the notes that speak for it are all named by a date, as this one is not.
pub(super) fn takes_only_periodic_notes(case: Case, folder: &Suggestion) -> bool {
    let periodic = &case.view.settings().periodic;
    let mut homes = (Period::ALL.into_iter())
        .filter_map(|period| periodic.series(period).ok()?.folder.as_ref());
    let own = outline(case.path);
    let is_dated_unlike_it = |example: &VaultPath| {
        let digits = example.stem().chars().filter(char::is_ascii_digit);
        digits.count() >= DIGITS_OF_A_YEAR && outline(example) != own
    };
    !folder.examples.is_empty()
        && folder.examples.iter().all(is_dated_unlike_it)
        && place_in(&folder.value, case.path.name())
            .is_some_and(|to| homes.any(|home| to.is_within(home)))
}

/// Its name with each number and each word as one character: `2027-01-04 Monday` is `0-0-0 a`.
fn outline(path: &VaultPath) -> String {
    let kind = |c: char| match c {
        c if c.is_numeric() => '0',
        c if c.is_alphabetic() => 'a',
        c => c,
    };
    let mut kinds = Vec::from_iter(path.stem().chars().map(kind));
    kinds.dedup();
    String::from_iter(kinds)
}
