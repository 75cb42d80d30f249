//! Finds a line again once the lines around it have changed.

use serde::{Deserialize, Serialize};

use super::edit::splice;
use super::error::EditError;
use super::lines::{Line, line_ending, lines_in, text_start};

/// A line, known by its text and by its place among the lines that read the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkedLine {
    text: String,
    twins_above: usize,
    twins_below: usize,
}

impl MarkedLine {
    /// `line` counts from 1.
    pub fn at(text: &str, line: usize) -> Result<Self, EditError> {
        let lines: Vec<&str> = all_lines(text).map(|line| line.text.trim_end()).collect();
        let index = line.wrapping_sub(1);
        let own = *lines.get(index).ok_or(EditError::NoLine(line))?;
        let twins = |lines: &[&str]| lines.iter().filter(|other| **other == own).count();
        Ok(Self {
            text: own.to_owned(),
            twins_above: twins(&lines[..index]),
            twins_below: twins(&lines[index + 1..]),
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Its number in `text`.
    pub(crate) fn find(&self, text: &str) -> Result<usize, EditError> {
        self.locate(text).map(|(_, number)| number)
    }

    /// `text` with these lines in place of this one.
    pub(crate) fn replace(&self, text: &str, lines: &[String]) -> Result<String, EditError> {
        let (line, _) = self.locate(text)?;
        let end = if lines.is_empty() {
            line.next
        } else {
            line.end()
        };
        Ok(splice(
            text,
            vec![(line.start..end, lines.join(line_ending(text)))],
        ))
    }

    fn locate<'a>(&self, text: &'a str) -> Result<(Line<'a>, usize), EditError> {
        let numbered = all_lines(text).zip(1..);
        let twins: Vec<_> =
            (numbered.filter(|(line, _)| line.text.trim_end() == self.text)).collect();
        match twins.len() == self.twins_above + 1 + self.twins_below {
            true => Ok(twins[self.twins_above]),
            false => Err(EditError::LineChanged),
        }
    }
}

fn all_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    lines_in(text, text_start(text)..text.len())
}
