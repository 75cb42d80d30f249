//! Finds quoted lines in a note, forgiving more and more of what a model gets wrong when it copies.

use unicode_normalization::UnicodeNormalization;

use super::lines::Line;

/// How many matches are worth listing in an error.
pub(super) const MAX_CANDIDATES: usize = 8;

/// How loosely lines are compared, strictest first.
#[derive(Debug, Clone, Copy)]
pub(super) enum Tolerance {
    Exact,
    TrailingSpace,
    Indentation,
    Typography,
}

impl Tolerance {
    pub(super) const ALL: [Self; 4] = [
        Self::Exact,
        Self::TrailingSpace,
        Self::Indentation,
        Self::Typography,
    ];

    fn write(self, line: &str, into: &mut String) {
        match self {
            Self::Exact => into.push_str(line),
            Self::TrailingSpace => into.push_str(line.trim_end()),
            Self::Indentation => into.push_str(line.trim()),
            Self::Typography => into.extend(line.trim().nfc().map(typewritten)),
        }
        into.push('\n');
    }
}

fn typewritten(next: char) -> char {
    match next {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if next.is_whitespace() => ' ',
        _ => next,
    }
}

/// A note's lines, normalised once for one tolerance and then searched any number of times.
pub(super) struct NormalisedLines {
    tolerance: Tolerance,
    joined: String,
    /// The offset of the line break before each line, and of the last one.
    breaks: Vec<usize>,
}

impl NormalisedLines {
    pub(super) fn new(lines: &[Line], tolerance: Tolerance) -> Self {
        let mut joined = String::from("\n");
        let mut breaks = vec![0];
        for line in lines {
            tolerance.write(line.text, &mut joined);
            breaks.push(joined.len() - 1);
        }
        Self {
            tolerance,
            joined,
            breaks,
        }
    }

    /// The index of each line, from `first` on, at which `wanted` begins. Matches may overlap.
    pub(super) fn find<'a>(
        &'a self,
        wanted: &[&str],
        first: usize,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let mut needle = String::from("\n");
        wanted
            .iter()
            .for_each(|line| self.tolerance.write(line, &mut needle));
        let from = self.breaks.get(first).copied().unwrap_or(self.joined.len());
        occurrences(&self.joined, needle, from)
            .map(|at| self.breaks.partition_point(|&before| before < at))
    }
}

/// Every offset from `from` on at which `needle` begins, overlapping ones included.
pub(super) fn occurrences(
    text: &str,
    needle: String,
    mut from: usize,
) -> impl Iterator<Item = usize> {
    let finder = memchr::memmem::Finder::new(&needle).into_owned();
    std::iter::from_fn(move || {
        let at = from + finder.find(text.as_bytes().get(from..)?)?;
        from = at + 1;
        Some(at)
    })
}

/// A line as an error message shows it.
pub(super) fn describe(number: usize, text: &str) -> String {
    format!(
        "line {number}: {}",
        text.trim().chars().take(60).collect::<String>()
    )
}

/// Lines as a caller quoted them, each with the line of the note that it matched.
pub(super) struct Quotation<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Quotation<'a> {
    pub(super) fn new(quoted: &[&'a str], found: &[Line<'a>]) -> Self {
        let found = found.iter().map(|line| line.text);
        let pairs: Vec<_> = quoted.iter().copied().zip(found).collect();
        let is_faithful = pairs.iter().all(|(quoted, found)| quoted == found);
        Self(if is_faithful { Vec::new() } else { pairs })
    }

    /// A new line without the caller's slips: one that is only repeated keeps the note's bytes, and
    /// any other is indented as the note is. `near` is the position of the line that it stands for.
    pub(super) fn respell(&self, new: &str, near: usize) -> String {
        let (above, below) = self.0.split_at(near.min(self.0.len()));
        let nearest_first = || below.iter().chain(above.iter().rev());
        if let Some((_, found)) = nearest_first().find(|(quoted, _)| *quoted == new) {
            return (*found).to_owned();
        }
        let own = indentation(new);
        let indents = || {
            nearest_first()
                .filter(|(quoted, _)| !quoted.trim().is_empty() && !new.trim().is_empty())
                .map(|(quoted, found)| (indentation(quoted), indentation(found)))
        };
        let model = indents()
            .find(|(quoted, _)| *quoted == own)
            .or_else(|| indents().find(|(quoted, _)| own.starts_with(quoted)));
        match model {
            Some((quoted, found)) => format!("{found}{}", &new[quoted.len()..]),
            None => new.to_owned(),
        }
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
