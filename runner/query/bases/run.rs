//! From a view's definition to its result: filter, sort, limit, group and sum up.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::compare::{are_equal, is_empty, shown, sort_order};
use super::definition::{BaseQuery, SortRule, Statement, SummaryFormula};
use super::evaluate::{Evaluated, RowEvaluator};
use super::{files, summary, time};
use crate::query::limits::check_rows;
use crate::query::{
    Datum, Inquiry, QueryError, QueryResult, ResultRow, RowFailures, RowGroup, natural_order,
};
use crate::vault::VaultPath;

struct ChosenRow<'a> {
    path: &'a VaultPath,
    /// One for each rule of the sort.
    keys: Vec<Datum>,
    group: Datum,
    cells: Vec<Datum>,
}

struct BaseRun<'a> {
    query: &'a BaseQuery,
    inquiry: &'a Inquiry<'a>,
    left_out: RowFailures,
    left_empty: RowFailures,
    /// Each counts once, however many of its values fail.
    failed_rows: HashSet<VaultPath>,
    /// For each column, how many of its cells could not be worked out, and why the last.
    bad_cells: Vec<(usize, Option<QueryError>)>,
}

impl BaseQuery {
    pub(crate) fn run(&self, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
        let mut run = BaseRun {
            query: self,
            inquiry,
            left_out: RowFailures::default(),
            left_empty: RowFailures::default(),
            failed_rows: HashSet::new(),
            bad_cells: vec![(0, None); self.columns.len()],
        };
        let rows = run.rows()?;
        let fails_always = |(count, _): &&(usize, _)| *count == rows.len();
        if let Some((_, Some(error))) = run.bad_cells.iter().find(fails_always) {
            return Err(error.clone());
        }
        let summaries = run.summaries(&rows)?;
        let groups = run.groups(rows)?;
        inquiry.step()?;
        let failures = [
            run.left_out.remark("left out for an error"),
            run.left_empty.remark("given an empty value for an error"),
        ];
        Ok(QueryResult {
            layout: self.layout,
            columns: self.columns.iter().map(|it| it.name.clone()).collect(),
            link_column: self.columns.iter().position(|it| it.id == "file.name"),
            groups,
            summaries,
            remarks: (self.remarks.iter().cloned())
                .chain(failures.into_iter().flatten())
                .collect(),
            left_out: run.left_out,
        })
    }

    /// The same rows, for a caller that only wants their paths.
    pub(crate) fn without_cells(self) -> Self {
        let is_cut = self.limit.is_some();
        Self {
            columns: Vec::new(),
            summaries: Vec::new(),
            remarks: Vec::new(),
            sort: if is_cut {
                self.sort.clone()
            } else {
                Vec::new()
            },
            ..self
        }
    }
}

impl<'a> BaseRun<'a> {
    fn rows(&mut self) -> Result<Vec<ChosenRow<'a>>, QueryError> {
        let (query, inquiry) = (self.query, self.inquiry);
        let mut rows = Vec::new();
        for path in inquiry.files() {
            let mut evaluator = self.evaluator(Some(path));
            match evaluator.passes(&query.filter) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(error) => {
                    self.left_out.add(path, error)?;
                    continue;
                }
            }
            let mut key = |rule: &'a SortRule| self.kept(&mut evaluator, path, &rule.key);
            let mut row = ChosenRow {
                path,
                group: query.group.as_ref().map(&mut key).transpose()?.into(),
                keys: query.sort.iter().map(key).collect::<Result<_, _>>()?,
                cells: Vec::new(),
            };
            if query.group_order.is_some() && self.place_of(&row.group).is_none() {
                continue;
            }
            if query.limit.is_none() {
                row.cells = self.cells(&mut evaluator, path)?;
            }
            rows.push(row);
            check_rows(rows.len())?;
        }
        rows.sort_by(|left, right| {
            let keys = query.sort.iter().zip(left.keys.iter().zip(&right.keys));
            let mut orders = keys.map(|(rule, (left, right))| rule.order(left, right));
            (orders.find(|order| order.is_ne()))
                .unwrap_or_else(|| natural_order(left.path.stem(), right.path.stem()))
        });
        if let Some(limit) = query.limit {
            rows.truncate(limit);
            for row in &mut rows {
                row.cells = self.cells(&mut self.evaluator(Some(row.path)), row.path)?;
            }
        }
        Ok(rows)
    }

    fn evaluator(&self, row: Option<&'a VaultPath>) -> RowEvaluator<'a> {
        RowEvaluator::new(self.inquiry, &self.query.formulas, row)
    }

    fn cells(
        &mut self,
        evaluator: &mut RowEvaluator<'a>,
        path: &VaultPath,
    ) -> Result<Vec<Datum>, QueryError> {
        let mut cells = Vec::with_capacity(self.query.columns.len());
        for (place, column) in self.query.columns.iter().enumerate() {
            let value = evaluator.statement(&column.value);
            if let Err(error) = &value {
                self.bad_cells[place] = (self.bad_cells[place].0 + 1, Some(error.clone()));
            }
            cells.push(self.or_empty(path, value)?);
        }
        Ok(cells)
    }

    fn kept(
        &mut self,
        evaluator: &mut RowEvaluator<'a>,
        path: &VaultPath,
        statement: &'a Statement,
    ) -> Evaluated {
        let value = self.or_empty(path, evaluator.statement(statement))?;
        Ok(if is_empty(&value) { Datum::Null } else { value })
    }

    fn or_empty(&mut self, path: &VaultPath, value: Evaluated) -> Evaluated {
        match value {
            Ok(value) => self.inquiry.keep(value),
            Err(error) if !error.is_limit() && !self.failed_rows.insert(path.clone()) => {
                Ok(Datum::Null)
            }
            Err(error) => self.left_empty.add(path, error).map(|()| Datum::Null),
        }
    }

    /// Where `groupOrder` lists a group.
    fn place_of(&self, group: &Datum) -> Option<usize> {
        let inquiry = self.inquiry;
        let mut listed = self.query.group_order.iter().flatten();
        listed.position(|it| are_equal(inquiry, &files::typed(inquiry, it, None), group))
    }

    fn groups(&self, mut rows: Vec<ChosenRow>) -> Result<Vec<RowGroup>, QueryError> {
        let Some(rule) = &self.query.group else {
            let rows = rows.iter_mut().map(ChosenRow::take).collect();
            return Ok(vec![RowGroup {
                rows,
                ..RowGroup::default()
            }]);
        };
        let order = |left: &ChosenRow, right: &ChosenRow| match &self.query.group_order {
            Some(_) => self.place_of(&left.group).cmp(&self.place_of(&right.group)),
            None => (rule.order(&left.group, &right.group))
                .then_with(|| shown(&left.group).cmp(&shown(&right.group))),
        };
        rows.sort_by(order);
        let group = |rows: &mut [ChosenRow]| {
            Ok(RowGroup {
                names: vec![in_words(rows[0].group.clone())],
                summaries: self.summaries(rows)?,
                rows: rows.iter_mut().map(ChosenRow::take).collect(),
            })
        };
        (rows.chunk_by_mut(|left, right| order(left, right).is_eq()))
            .map(group)
            .collect()
    }

    fn summaries(&self, rows: &[ChosenRow]) -> Result<Vec<(String, Datum)>, QueryError> {
        let mut summaries = Vec::new();
        for wanted in &self.query.summaries {
            let values = rows.iter().map(|row| row.cells[wanted.column].clone());
            let values: Vec<Datum> = values.collect();
            let value = match &wanted.formula {
                SummaryFormula::BuiltIn(name) => summary::built_in(name, &values),
                SummaryFormula::Custom(formula) => {
                    (self.evaluator(None).with("values", values.into())).statement(formula)?
                }
            };
            summaries.push((wanted.name.clone(), in_words(value)));
        }
        Ok(summaries)
    }
}

impl ChosenRow<'_> {
    fn take(&mut self) -> ResultRow {
        let cells = std::mem::take(&mut self.cells).into_iter();
        ResultRow::of(self.path.clone(), cells.map(in_words).collect())
    }
}

impl SortRule {
    /// Empty values come last in either direction.
    fn order(&self, left: &Datum, right: &Datum) -> Ordering {
        match self.is_descending && !left.is_null() && !right.is_null() {
            true => sort_order(right, left),
            false => sort_order(left, right),
        }
    }
}

/// Bases shows a duration rounded.
fn in_words(value: Datum) -> Datum {
    match value {
        Datum::Duration(lapse) => time::in_words(&lapse).into(),
        other => other,
    }
}
