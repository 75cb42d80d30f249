//! Filters joined by AND, OR, XOR and NOT. A line keeps to one kind of bracket, so a filter may hold the others.

use winnow::ascii::multispace0;
use winnow::combinator::{alt, opt, preceded};
use winnow::error::EmptyError;
use winnow::prelude::*;

use super::filter::{FilterReader, TaskFilter};
use crate::query::QueryError;
use crate::query::limits::check_depth;

const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('"', '"')];
/// From the loosest to the tightest.
const JUNCTIONS: [(&str, Junction); 3] = [
    ("OR", Junction::Or),
    ("AND", Junction::And),
    ("XOR", Junction::Xor),
];

/// The word that joins two filters.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Junction {
    Or,
    And,
    Xor,
}

struct Combination<'a, 'r> {
    reader: &'a mut FilterReader<'r>,
    rest: &'a str,
    open: char,
    close: char,
}

impl FilterReader<'_> {
    pub(crate) fn line(&mut self, text: &str) -> Result<TaskFilter, QueryError> {
        let first = text.strip_prefix("NOT").unwrap_or(text).trim_start();
        let Some(&(open, close)) = BRACKETS.iter().find(|(open, _)| first.starts_with(*open))
        else {
            return self.simple(text);
        };
        let mut combination = Combination {
            reader: self,
            rest: text,
            open,
            close,
        };
        let filter = combination.joined(0, 0)?;
        match combination.rest.trim().is_empty() {
            true => Ok(filter),
            false => Err(combination.unexpected("AND, OR or XOR")),
        }
    }
}

fn sees<'a, T>(token: impl Parser<&'a str, T, EmptyError>, text: &'a str) -> bool {
    preceded(multispace0, token).parse_peek(text).is_ok()
}

impl<'a> Combination<'a, '_> {
    fn take<T>(&mut self, token: impl Parser<&'a str, T, EmptyError>) -> bool {
        let taken = opt(preceded(multispace0, token)).parse_next(&mut self.rest);
        matches!(taken, Ok(Some(_)))
    }

    fn unexpected(&self, wanted: &str) -> QueryError {
        QueryError::new(match self.rest.trim() {
            "" => format!("expected {wanted} at the end"),
            found => format!("expected {wanted} at `{found:.30}`"),
        })
    }

    fn joined(&mut self, level: usize, depth: usize) -> Result<TaskFilter, QueryError> {
        let Some(&(word, junction)) = JUNCTIONS.get(level) else {
            return self.operand(depth);
        };
        let mut parts = vec![self.joined(level + 1, depth)?];
        while self.take(word) {
            parts.push(self.joined(level + 1, depth)?);
        }
        Ok(match parts.len() {
            1 => parts.remove(0),
            _ => TaskFilter::Joined(junction, parts),
        })
    }

    fn operand(&mut self, depth: usize) -> Result<TaskFilter, QueryError> {
        check_depth(depth)?;
        let is_negated = self.take("NOT");
        if !self.take(self.open) {
            return Err(self.unexpected(&format!("`{}` and a filter", self.open)));
        }
        let filter = match self.open != self.close && self.is_operand(self.rest) {
            true => self.joined(0, depth + 1)?,
            false => self.simple()?,
        };
        if !self.take(self.close) {
            return Err(self.unexpected(&format!("`{}`", self.close)));
        }
        Ok(if is_negated { filter.negated() } else { filter })
    }

    fn is_operand(&self, text: &str) -> bool {
        sees((opt("NOT"), multispace0, self.open), text)
    }

    /// It reaches up to the brackets before the next operator, and takes those that it has opened.
    fn simple(&mut self) -> Result<TaskFilter, QueryError> {
        let is_operator = |text: &str| {
            let mut word = preceded(
                multispace0,
                alt::<_, _, EmptyError, _>(("AND", "OR", "XOR")),
            );
            (word.parse_peek(text)).is_ok_and(|(rest, _)| rest.is_empty() || self.is_operand(rest))
        };
        let mut ends = self.rest.match_indices(self.close).map(|(at, _)| at + 1);
        let end = ends.find(|end| is_operator(&self.rest[*end..]));
        let whole = self.rest[..end.unwrap_or(self.rest.len())].trim_end();
        let bare = whole.trim_end_matches([self.close, ' ']);
        let unclosed =
            (bare.matches(self.open).count()).saturating_sub(bare.matches(self.close).count());
        let closers = whole[bare.len()..]
            .match_indices(self.close)
            .take(unclosed + 1);
        let text = closers
            .last()
            .map_or(whole, |(at, _)| &whole[..bare.len() + at]);
        self.rest = &self.rest[text.len()..];
        self.reader.simple(text.trim())
    }
}
