//! What a query gives, in any language.

use std::collections::HashSet;

use super::{Datum, QueryError, RowFailures};
use crate::vault::VaultPath;

/// A task's symbol, its text, its note, and its line, counted from 1.
pub(crate) const TASK_COLUMNS: [&str; 4] = ["status", "text", "path", "line"];

/// How a result's rows are shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ResultLayout {
    #[default]
    Table,
    List,
    /// With the [`TASK_COLUMNS`].
    Tasks,
}

/// The rows of a query, grouped and ready to be rendered.
#[derive(Debug, Clone, Default)]
pub struct QueryResult {
    pub(crate) layout: ResultLayout,
    pub columns: Vec<String>,
    /// The column whose cells are shown as links to their rows' notes.
    pub(crate) link_column: Option<usize>,
    /// Without grouping there is one, which has no name.
    pub groups: Vec<RowGroup>,
    /// Of all rows, each with its name.
    pub(crate) summaries: Vec<(String, Datum)>,
    /// What a reader must know, such as how many rows were left out for an error.
    pub remarks: Vec<String>,
    /// The rows that the filter could not judge. A remark tells of them too.
    pub left_out: RowFailures,
}

/// The rows that share a group's key.
#[derive(Debug, Clone, Default)]
pub struct RowGroup {
    /// One for each level of grouping, the outermost first.
    pub names: Vec<Datum>,
    pub rows: Vec<ResultRow>,
    pub(crate) summaries: Vec<(String, Datum)>,
}

/// One row of a result.
#[derive(Debug, Clone, Default)]
pub struct ResultRow {
    pub cells: Vec<Datum>,
    /// The notes behind it.
    pub(crate) paths: Vec<VaultPath>,
    /// Above 0 for a child that is only shown beneath its parent.
    pub depth: usize,
    /// A task that was chosen, but is already shown beneath its parent.
    pub(crate) is_repeated: bool,
}

impl ResultRow {
    pub fn of(path: VaultPath, cells: Vec<Datum>) -> Self {
        Self {
            cells,
            paths: vec![path],
            ..Self::default()
        }
    }
}

impl QueryResult {
    pub fn ungrouped(layout: ResultLayout, columns: Vec<String>, rows: Vec<ResultRow>) -> Self {
        Self {
            layout,
            columns,
            groups: vec![RowGroup {
                rows,
                ..RowGroup::default()
            }],
            ..Self::default()
        }
    }

    /// No rows would read as an answer, so that is an error if some could not be judged.
    pub(crate) fn unless_failed(self) -> Result<Self, QueryError> {
        match self
            .left_out
            .first()
            .filter(|_| self.rows().next().is_none())
        {
            Some(error) => Err(error.clone()),
            None => Ok(self),
        }
    }

    /// Those that the query chose, without their children.
    pub fn rows(&self) -> impl Iterator<Item = &ResultRow> {
        let rows = self.groups.iter().flat_map(|group| &group.rows);
        rows.filter(|row| row.depth == 0)
    }

    /// The notes behind the rows, each once, in the order of the rows.
    pub fn paths(&self) -> Vec<&VaultPath> {
        let mut seen = HashSet::new();
        let paths = self.rows().flat_map(|row| &row.paths);
        paths.filter(|path| seen.insert(*path)).collect()
    }
}
