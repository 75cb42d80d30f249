//! Cuts a text into words, to compare it with another.

/// Chinese and Japanese have no spaces, so each of their characters counts as a word.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|run| run.split_inclusive(|c| c >= '\u{2e80}'))
}
