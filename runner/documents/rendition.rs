//! A file as text, or the reason why it has none.

use serde::{Deserialize, Serialize};

use crate::providers::ModelRef;

/// Lies between the pages of a [whole text](Rendition::text), and nowhere else.
pub(crate) const PAGE_BREAK: char = '\u{c}';
/// As much as the largest note has.
pub(super) const MOST_TEXT: usize = 10_000_000;

/// A PDF has a leaf for each page, and any other file has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rendition {
    pub leaves: Vec<Leaf>,
}

/// One page of a rendition, or all of a file that has no pages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Leaf {
    pub text: String,
    pub state: LeafState,
}

/// Where a page's text came from, or why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LeafState {
    Extracted,
    Damaged,
    /// A scan or a picture that no model has looked at.
    Unseen,
    ReadBy(ModelRef),
    RefusedBy {
        model: ModelRef,
        why: String,
    },
}

/// Why a file cannot be read. It is the same at each try, so there is only one.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Flaw {
    #[error("it is damaged, or not what its name says ({0}); export or download it again")]
    Damaged(String),
    #[error("it needs a password; save a copy without one")]
    Locked,
    #[error(
        "it is too large when unpacked, or so damaged that reading it passed the limits on memory and time; export it again, in smaller parts"
    )]
    TooDemanding,
    #[error(
        "it has {:.1} MB, and such files are read only up to {} MB; use a smaller copy",
        *.size as f64 / 1e6,
        .most / 1_000_000
    )]
    TooLarge { size: u64, most: u64 },
    #[error("it has more than 10 MB of text; split it into smaller files")]
    TooLong,
    #[error("it is not a PNG, JPEG, GIF or WebP picture, the kinds that models take; convert it")]
    OtherFormat,
}

impl Flaw {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(crate::providers::one_line(&cause.to_string(), 200))
    }
}

impl Leaf {
    pub(super) fn new(text: &str, state: LeafState) -> Self {
        // A break of any kind must keep its words apart.
        let kept = |c: char| match c {
            '\n' | '\t' => Some(c),
            '\r' => Some('\n'),
            _ if c.is_control() => c.is_whitespace().then_some(' '),
            _ => Some(c),
        };
        let text = text.trim_end().replace("\r\n", "\n");
        Self {
            text: text.chars().filter_map(kept).collect(),
            state,
        }
    }

    /// Whether it is a scan or a picture that has no text yet, and that `model` has not refused.
    pub(crate) fn awaits(&self, model: Option<&ModelRef>) -> bool {
        match &self.state {
            LeafState::Unseen => true,
            LeafState::RefusedBy { model: refuser, .. } => Some(refuser) != model,
            _ => false,
        }
    }
}

impl Rendition {
    pub(super) fn of(leaf: Leaf) -> Self {
        Self { leaves: vec![leaf] }
    }

    pub(crate) fn text(&self) -> String {
        let pages: Vec<&str> = self.leaves.iter().map(|leaf| leaf.text.as_str()).collect();
        pages.join(&format!("\n{PAGE_BREAK}"))
    }

    /// The pages, counted from 1, for which `is_meant` holds.
    pub(crate) fn pages_where(&self, is_meant: impl Fn(&Leaf) -> bool) -> Vec<usize> {
        let meant = (1..).zip(&self.leaves).filter(|(_, leaf)| is_meant(leaf));
        meant.map(|(number, _)| number).collect()
    }

    /// What is missing from the text for good, as a clause.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let damaged = self.pages_where(|leaf| leaf.state == LeafState::Damaged);
        let damaged =
            (!damaged.is_empty()).then(|| format!("{} cannot be read", name_pages(&damaged)));
        let refused = self.pages_where(|leaf| matches!(leaf.state, LeafState::RefusedBy { .. }));
        let refusal = refused.first().and_then(|&first| {
            let LeafState::RefusedBy { model, why } = &self.leaves[first - 1].state else {
                return None;
            };
            let what = match self.leaves.len() {
                1 => "it".to_owned(),
                _ => name_pages(&refused),
            };
            Some(format!(
                "{model} did not read {what} ({why}); `vaultrun index --again` asks once more"
            ))
        });
        let clauses: Vec<String> = damaged.into_iter().chain(refusal).collect();
        (!clauses.is_empty()).then(|| clauses.join(", and "))
    }
}

/// `page 2`, or `pages 2, 3, 5` with a count of any beyond the first ten.
pub(crate) fn name_pages(numbers: &[usize]) -> String {
    const NAMED: usize = 10;
    let named: Vec<String> = numbers.iter().take(NAMED).map(usize::to_string).collect();
    match numbers.len() {
        1 => format!("page {}", named[0]),
        ..=NAMED => format!("pages {}", named.join(", ")),
        all => format!("pages {} and {} more", named.join(", "), all - NAMED),
    }
}
