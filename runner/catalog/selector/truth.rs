//! Logic with a third answer, so that `-` does not turn "cannot tell" into "yes".

use super::UnclearValue;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Truth {
    No,
    Unclear(UnclearValue),
    Yes,
}

impl Truth {
    /// Stops at the first yes.
    pub(super) fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        let mut so_far = Self::No;
        for answer in answers {
            match answer {
                Self::Yes => return Self::Yes,
                Self::Unclear(_) if so_far == Self::No => so_far = answer,
                _ => {}
            }
        }
        so_far
    }

    pub(super) fn all(answers: impl IntoIterator<Item = Self>) -> Self {
        !Self::any(answers.into_iter().map(|answer| !answer))
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl std::ops::Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Yes => Self::No,
            unclear => unclear,
        }
    }
}
