//! Short digests of lines, and which lines of two texts are the same.

use std::fmt;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use similar::{Algorithm, DiffTag};

use crate::markdown::plugins::Wording;
use crate::vault::Hash;

const LIST_START: &str = "%% vaultrun's lines: ";
const LIST_END: &str = " %%";
/// Past this, more of the runner's lines pass for the owner's, and none the other way round.
const EFFORT: Duration = Duration::from_secs(5);

/// What two lines are compared by.
type LineKey = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineMark {
    Blank,
    /// The line that holds the list.
    List,
    Text {
        exact: [u8; 4],
        /// Stays the same when the line is restyled, or a link in it is rewritten.
        wording: [u8; 3],
    },
}

impl LineMark {
    /// One for each line.
    pub(super) fn of_lines(text: &str) -> Vec<Self> {
        let wording = Wording::of(text, |_| String::new());
        let mark = |(line, wording): (&str, &String)| match line {
            "" => Self::Blank,
            _ if read_list(line).is_some() => Self::List,
            _ => Self::Text {
                exact: digest(line),
                wording: digest(wording),
            },
        };
        text.lines().zip(&wording.lines).map(mark).collect()
    }

    /// Blank lines, rules and the like, which formatters add and remove.
    pub(super) fn is_layout(self) -> bool {
        !matches!(self, Self::Text { wording, .. } if wording != digest(""))
    }

    fn exact(self) -> LineKey {
        match self {
            Self::Blank => [0; 4],
            Self::List => [1; 4],
            Self::Text { exact, .. } => exact,
        }
    }

    fn wording(self) -> Option<LineKey> {
        match self {
            Self::Text {
                wording: [a, b, c], ..
            } => Some([a, b, c, 0]),
            Self::Blank | Self::List => None,
        }
    }
}

fn digest<const LENGTH: usize>(text: &str) -> [u8; LENGTH] {
    let encoded = BASE64_STANDARD.encode(Hash::of(text).to_bytes());
    std::array::from_fn(|index| encoded.as_bytes()[index])
}

/// Displays as the comment that lists these marks.
pub(super) struct List<'a>(pub &'a [LineMark]);

impl fmt::Display for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(LIST_START)?;
        for mark in self.0 {
            match mark {
                LineMark::Text { exact, wording } => {
                    write!(f, "{}{}", exact.escape_ascii(), wording.escape_ascii())?;
                }
                LineMark::Blank | LineMark::List => f.write_str(".")?,
            }
        }
        f.write_str(LIST_END)
    }
}

/// The marks that this line lists, and then its own.
pub(super) fn read_list(line: &str) -> Option<Vec<LineMark>> {
    let listed = line
        .trim_end()
        .strip_prefix(LIST_START)?
        .strip_suffix(LIST_END)?;
    let (mut rest, mut marks) = (listed.as_bytes(), Vec::new());
    loop {
        let mark;
        (mark, rest) = match rest {
            [] => break,
            [b'.', rest @ ..] => (LineMark::Blank, rest),
            _ => {
                let (&exact, rest) = rest.split_first_chunk()?;
                let (&wording, rest) = rest.split_first_chunk()?;
                (LineMark::Text { exact, wording }, rest)
            }
        };
        marks.push(mark);
    }
    marks.push(LineMark::List);
    Some(marks)
}

/// The positions of the lines that both have, in order. Blank lines say least about where they
/// belong, so they are paired last.
pub(super) fn pair(old: &[LineMark], new: &[LineMark]) -> Vec<(usize, usize)> {
    let deadline = Some(Instant::now() + EFFORT);
    let keys: [fn(LineMark) -> Option<LineKey>; 3] = [
        |mark| (mark != LineMark::Blank).then(|| mark.exact()),
        LineMark::wording,
        |mark| Some(mark.exact()),
    ];
    let mut pairs = Vec::new();
    for key in keys {
        let keyed =
            |marks: &[LineMark], gap: std::ops::Range<usize>| -> (Vec<usize>, Vec<LineKey>) {
                gap.filter_map(|at| Some((at, key(marks[at])?))).unzip()
            };
        let mut from = (0, 0);
        let anchors = std::mem::take(&mut pairs).into_iter();
        for to in anchors.chain([(old.len(), new.len())]) {
            if from.0 < to.0 && from.1 < to.1 {
                let (left, right) = (keyed(old, from.0..to.0), keyed(new, from.1..to.1));
                let ops = similar::capture_diff_slices_deadline(
                    Algorithm::Patience,
                    &left.1,
                    &right.1,
                    deadline,
                );
                let same = ops.iter().filter(|op| op.tag() == DiffTag::Equal);
                let same = same.flat_map(|op| op.old_range().zip(op.new_range()));
                pairs.extend(same.map(|(one, other)| (left.0[one], right.0[other])));
            }
            pairs.push(to);
            from = (to.0 + 1, to.1 + 1);
        }
        pairs.pop();
    }
    pairs
}
