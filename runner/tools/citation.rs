//! Finds the citations in a model's text, in the forms that models write: `[E1]`, `[E1, E2]`, `[E1-E3]`,
//! `[^E1]`, `【E1†source】`, `[Source: E1]`, `[E1](Note.md)`, `[[E1]]`, `(E1)` and `- E1: …`. Code is left alone.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

const BRACKETS: [(&str, &str, CitationForm); 8] = [
    ("[[", "]]", CitationForm::Doubtful),
    ("[^", "]", CitationForm::Plain),
    ("[", "]", CitationForm::Plain),
    ("【", "】", CitationForm::Plain),
    ("［", "］", CitationForm::Plain),
    ("\\[", "\\]", CitationForm::Plain),
    ("(", ")", CitationForm::Doubtful),
    ("（", "）", CitationForm::Doubtful),
];
/// Words that may stand among the ids.
const FILLERS: [&str; 7] = ["", "id:", "and", "see", "source:", "sources:", "ref:"];
const LONGEST_CITATION: usize = 120;
const LONGEST_TARGET: usize = 500;
const LONGEST_RANGE: usize = 20;
/// How many bytes from a citation its nearest word is looked for.
const NEARBY: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CitationForm {
    Plain,
    /// As likely a note's name or a food additive.
    Doubtful,
}

/// What looks like a citation in the text that a model was shown, such as an episode or a footnote.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Quoted(BTreeSet<String>);

impl Quoted {
    pub(super) fn add(&mut self, text: &str) {
        self.0
            .extend(citations(text).map(|(range, ..)| wording(text, range)));
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

/// What tells a copy from a model's own citation. The form that we ask for takes the nearest word of
/// its line along, or one `[E1]` in a note would leave the model no way to cite.
fn wording(text: &str, range: Range<usize>) -> String {
    let written = &text[range.clone()];
    if !written.starts_with("[E") {
        return written.to_owned();
    }
    let before = &text[text.floor_char_boundary(range.start.saturating_sub(NEARBY))..range.start];
    let after = &text[range.end..text.floor_char_boundary(range.end + NEARBY)];
    let words = |line| str::split(line, |c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
    let word = (before.rsplit('\n').take(1).flat_map(words).last())
        .or_else(|| after.lines().take(1).flat_map(words).next());
    format!("{} {written}", word.unwrap_or_default())
}

/// `text` with each citation that is not `quoted` replaced by what `render` makes of its numbers, if
/// it makes anything.
pub(super) fn replace(
    text: &str,
    quoted: &Quoted,
    mut render: impl FnMut(&[usize], CitationForm) -> Option<String>,
) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, numbers, form) in citations(text) {
        let is_own = !quoted.0.contains(&wording(text, range.clone()));
        let Some(rendered) = is_own.then(|| render(&numbers, form)).flatten() else {
            continue;
        };
        replaced.push_str(&text[copied..range.start]);
        // Glued to `!` a link would be an embed, and to `]` part of another link.
        if replaced.ends_with(['!', ']']) {
            replaced.push(' ');
        }
        replaced.push_str(&rendered);
        copied = range.end;
    }
    replaced + &text[copied..]
}

fn citations(text: &str) -> impl Iterator<Item = (Range<usize>, Vec<usize>, CitationForm)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text[at..].find(['[', '(', '【', '［', '（', '\\', '`', 'E'])?;
            match citation(&text[start..]).or_else(|| item_label(text, start)) {
                Some((length, numbers, form)) => {
                    at = start + length;
                    return Some((start..at, numbers, form));
                }
                None => at = start + skipped(&text[start..]),
            }
        }
    })
}

/// The length, numbers and form of the citation that `text` starts with.
fn citation(text: &str) -> Option<(usize, Vec<usize>, CitationForm)> {
    let (open, close, form) = BRACKETS
        .into_iter()
        .find(|(open, ..)| text.starts_with(open))?;
    let (inside, _) =
        text[open.len()..text.floor_char_boundary(LONGEST_CITATION)].split_once(close)?;
    let length = open.len() + inside.len() + close.len();
    let number = |id: &str| id.trim().strip_prefix('E')?.parse::<usize>().ok();
    // The link itself will say where in the file the excerpt is.
    let ids = ["†", ", p. "].into_iter().fold(inside, |ids, place| {
        ids.split_once(place).map_or(ids, |(ids, _)| ids)
    });
    let mut numbers = Vec::new();
    for item in ids
        .split([',', ';', '，', '、', ' ', '&', '*'])
        .filter(|item| {
            !FILLERS
                .iter()
                .any(|filler| item.eq_ignore_ascii_case(filler))
        })
    {
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let (first, last) = (number(first)?, number(last).or(last.parse().ok())?);
        numbers
            .extend(Some(first..=last).filter(|_| first <= last && last - first < LONGEST_RANGE)?);
    }
    let length = match open {
        "[" => length + guessed_target(&text[length..])?,
        _ => length,
    };
    (!numbers.is_empty()).then_some((length, numbers, form))
}

/// The same for an id without brackets that is the label of a list's item.
fn item_label(text: &str, start: usize) -> Option<(usize, Vec<usize>, CitationForm)> {
    let rest = text[start..].strip_prefix('E')?;
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let number = digits.parse().ok()?;
    let lead = text[..start].strip_suffix("**").unwrap_or(&text[..start]);
    let indent = lead.strip_suffix(' ')?.strip_suffix(['-', '*', '.'])?;
    let indent = indent.trim_end_matches(|c: char| c == ' ' || c.is_ascii_digit());
    let is_label = [":", "**", " - "].iter().any(|end| after.starts_with(end));
    (is_label && (indent.is_empty() || indent.ends_with('\n')))
        .then(|| (digits.len() + 1, vec![number], CitationForm::Doubtful))
}

/// The length of the `(Note.md)` that a model put after an id, which our own link replaces. `None` if
/// the id is the label of some other link.
fn guessed_target(after: &str) -> Option<usize> {
    let Some(rest) = after.strip_prefix('(') else {
        return Some(0);
    };
    let (target, _) = rest[..rest.floor_char_boundary(LONGEST_TARGET)].split_once(')')?;
    let file = target.split('#').next()?;
    let is_ours = file.is_empty() || file.ends_with(".md") || file.ends_with(".pdf");
    (is_ours && !target.contains("://") && !target.contains(['(', '\n']))
        .then_some(target.len() + 2)
}

/// How much to pass over where no citation starts: a whole piece of code, or the bracket.
fn skipped(text: &str) -> usize {
    let after_ticks = text.trim_start_matches('`');
    match &text[..text.len() - after_ticks.len()] {
        "" if text.starts_with("[[") => 2,
        "" => text.ceil_char_boundary(1),
        // An unpaired backtick must not hide the citations of the lines below.
        "`" => {
            1 + after_ticks
                .lines()
                .next()
                .and_then(|line| line.find('`'))
                .map_or(0, |end| end + 1)
        }
        ticks => ticks.len() + after_ticks.find(ticks).map_or(0, |end| end + ticks.len()),
    }
}
