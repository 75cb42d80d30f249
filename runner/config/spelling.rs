//! Names as people spell them.

use unicode_normalization::UnicodeNormalization;

use crate::markdown::ascii_letter_or_digit;

const OPENING_QUOTES: [char; 6] = ['“', '”', '„', '‘', '‚', '«'];
const CLOSING_QUOTES: [char; 5] = ['”', '“', '’', '‘', '»'];

/// `dry-run`, `Dry_Run` and `dryRun` all fold to `dryrun`.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        let letters = name.bytes().filter_map(ascii_letter_or_digit);
        return letters.map(char::from).collect();
    }
    let letters = name.nfkc().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// Drops the curly quotes that a phone types in place of straight ones, which YAML keeps.
pub(crate) fn unquote(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix(OPENING_QUOTES)
        .and_then(|rest| rest.strip_suffix(CLOSING_QUOTES))
        .filter(|inner| !inner.contains(['“', '”']))
        .map_or(text, str::trim)
}

/// The known name that `written` is a slip of the finger away from.
pub(crate) fn near_miss<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written = fold(written);
    let candidates = known.into_iter().filter_map(|name| {
        let folded = fold(name);
        let slips = if folded.len() >= 7 { 2 } else { 1 };
        if written.len().abs_diff(folded.len()) > 2 * slips {
            return None;
        }
        let distance = strsim::osa_distance(&written, &folded);
        (distance <= slips).then_some((distance, name))
    });
    candidates.min().map(|(_, name)| name)
}

/// What to do about a key that is not among `known`.
pub(super) fn advice(written: &str, known: &[&str]) -> String {
    match near_miss(written, known.iter().copied()) {
        Some(name) => format!("Did you mean `{name}`?"),
        None => format!("The keys here are {}", known.join(", ")),
    }
}
