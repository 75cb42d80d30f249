//! Tasks as the rows of a result, with the items below them.

use std::collections::HashSet;

use super::item::NoteItem;
use crate::query::limits::check_rows;
use crate::query::{Datum, Inquiry, QueryError, ResultRow};
use crate::vault::VaultPath;

impl ResultRow {
    /// With the [`TASK_COLUMNS`](crate::query::TASK_COLUMNS).
    pub(crate) fn task(symbol: Option<char>, text: Datum, path: &VaultPath, line: usize) -> Self {
        let symbol = symbol.map(String::from).into();
        Self::of(
            path.clone(),
            vec![symbol, text, path.as_str().into(), line.into()],
        )
    }
}

impl NoteItem {
    pub(crate) fn row(&self, text: Datum) -> ResultRow {
        ResultRow::task(self.status, text, &self.path, self.line + 1)
    }

    /// Each with its depth below this one.
    fn descendants(&self) -> Vec<(&Self, usize)> {
        let mut found = Vec::new();
        let mut waiting = vec![(self, 0)];
        while let Some((item, depth)) = waiting.pop() {
            found.extend((depth > 0).then_some((item, depth)));
            waiting.extend(
                item.children
                    .iter()
                    .rev()
                    .map(|child| (&**child, depth + 1)),
            );
        }
        found
    }
}

/// Puts after each row all that is below its item. A task that is shown below another is not shown again.
pub(crate) fn nested(
    tasks: Vec<(ResultRow, Option<&NoteItem>)>,
    inquiry: &Inquiry,
) -> Result<Vec<ResultRow>, QueryError> {
    let mut below_others = HashSet::new();
    for task in tasks.iter().filter_map(|(_, task)| *task) {
        inquiry.step()?;
        below_others.extend((task.descendants().iter()).map(|(item, _)| (&item.path, item.line)));
    }
    let mut rows = Vec::new();
    for (row, task) in tasks {
        let is_repeated = task.is_some_and(|task| below_others.contains(&(&task.path, task.line)));
        rows.push(ResultRow { is_repeated, ..row });
        for (item, depth) in
            (task.filter(|_| !is_repeated).into_iter()).flat_map(NoteItem::descendants)
        {
            let text = inquiry.keep(Datum::Text(item.text.clone()))?;
            rows.push(ResultRow {
                depth,
                ..item.row(text)
            });
        }
        check_rows(rows.len())?;
    }
    Ok(rows)
}
