//! What the classifier says about one field of one note.

use crate::vault::VaultPath;

/// The ranked values for a field, and how far to trust them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suggestions {
    /// Best first.
    pub ranked: Vec<Suggestion>,
    /// How sure it is that the owner would leave the field empty.
    pub empty: f32,
    /// If it is set, no confidence is above one half.
    pub too_little: Option<TooLittle>,
    /// What the owner wrote in Revise about similar notes.
    pub remarks: Vec<String>,
}

/// One value that a field might get, with the evidence for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    /// As the vault writes it. The root folder is `/`.
    pub value: String,
    /// The chance that the owner would choose it. The items of a list each have their own.
    pub confidence: f32,
    /// How many similar notes have it.
    pub alike: usize,
    /// Notes that have it, the most similar first.
    pub examples: Vec<VaultPath>,
    /// The note whose correction it follows.
    pub lesson: Option<VaultPath>,
    /// A similar note for which the owner did not want it.
    pub(crate) turned_down_for: Option<VaultPath>,
}

/// Why the classifier lacks the evidence to be sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLittle {
    #[error("too few of your notes are filed this way to learn from")]
    FewExamples,
    #[error("none of your filed notes is like it")]
    NothingAlike,
}

impl Suggestions {
    /// The first, and of a list also the others that are more likely than not.
    pub(crate) fn best_guess(&self, is_list: bool) -> &[Suggestion] {
        let likely = self
            .ranked
            .iter()
            .filter(|it| is_list && it.confidence > 0.5);
        &self.ranked[..likely.count().max(1).min(self.ranked.len())]
    }
}
