//! Cuts long results into pages, and tells the model how to get the next.

use std::ops::Range;

use super::{Parameter, ToolError};
use crate::markdown::natural_break;

pub(super) const PAGE: Parameter = Parameter::integer("page", "");

/// One page of a result.
pub(super) struct Page {
    /// Of bytes or of rows.
    pub range: Range<usize>,
    pub number: usize,
    pub count: usize,
}

impl Page {
    pub(super) fn of_text(
        text: &str,
        number: Option<usize>,
        page_bytes: usize,
    ) -> Result<Self, ToolError> {
        let mut ends = vec![natural_break(text, page_bytes)];
        while let Some(&end) = ends.last().filter(|&&end| end < text.len()) {
            ends.push(end + natural_break(&text[end..], page_bytes));
        }
        Self::among(&ends, number)
    }

    /// Each page has at least one line, and at most `most_rows`.
    pub(super) fn of_lines(
        lengths: impl Iterator<Item = usize>,
        number: Option<usize>,
        page_bytes: usize,
        most_rows: usize,
    ) -> Result<Self, ToolError> {
        let (mut ends, mut start, mut bytes, mut row) = (Vec::new(), 0, 0, 0);
        for length in lengths {
            if row > start && (bytes + length > page_bytes || row - start >= most_rows) {
                ends.push(row);
                (start, bytes) = (row, 0);
            }
            bytes += length + 1;
            row += 1;
        }
        ends.push(row);
        Self::among(&ends, number)
    }

    fn among(ends: &[usize], number: Option<usize>) -> Result<Self, ToolError> {
        let (number, count) = (number.unwrap_or(1).max(1), ends.len());
        let end = *ends
            .get(number - 1)
            .ok_or_else(|| past_the_end(number, count))?;
        let start = number.checked_sub(2).map_or(0, |previous| ends[previous]);
        Ok(Self {
            range: start..end,
            number,
            count,
        })
    }

    /// Empty on the last page.
    pub(super) fn more(&self) -> String {
        match self.number < self.count {
            true => format!(
                "Page {} of {}; pass page={} for more.",
                self.number,
                self.count,
                self.number + 1
            ),
            false => String::new(),
        }
    }
}

pub(super) fn past_the_end(number: usize, count: usize) -> ToolError {
    ToolError::Failed(format!("there is no page {number}; the last is {count}"))
}
