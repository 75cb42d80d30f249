//! Runs a query: rows from its files, through its clauses, into a result.

use std::sync::Arc;

use super::interpreter::Interpreter;
use super::links;
use super::nesting::nested;
use super::pipeline::{Casualties, Passenger, Pipeline, count_as_kept};
use super::record::{Deferred, deferred, layers};
use super::sources::FileTest;
use super::syntax::{Clause, DataviewQuery, NamedExpr, OnLine, QueryKind};
use crate::query::limits::check_rows;
use crate::query::{
    Datum, Inquiry, QueryError, QueryResult, ResultLayout, ResultRow, RowGroup, TASK_COLUMNS,
};
use crate::vault::VaultPath;

impl DataviewQuery {
    pub fn run(&self, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
        let interpreter = Interpreter::new(inquiry);
        let result = match self.kind {
            QueryKind::Task => self.tasks(&interpreter),
            QueryKind::Inline => self.only_cell(&interpreter),
            _ => self.table(&interpreter),
        };
        let mut result = result.map_err(|error| error.on_line(1))?;
        result.left_out = interpreter.left_out.take();
        (result.remarks).extend(result.left_out.remark("left out for an error"));
        Ok(result)
    }

    fn only_cell(&self, interpreter: &Interpreter) -> Result<QueryResult, QueryError> {
        let NamedExpr { name, expr } = &self.columns[0].it;
        let row = ResultRow {
            cells: vec![interpreter.shown(&interpreter.evaluate(expr, &Datum::Null)?)?],
            ..ResultRow::default()
        };
        Ok(QueryResult::ungrouped(
            ResultLayout::List,
            vec![name.to_string()],
            vec![row],
        ))
    }

    /// Gives `sink` each row that comes out of the last clause, and returns the remarks.
    fn each_row(
        &self,
        interpreter: &Interpreter,
        sink: impl FnMut(Passenger) -> Result<(), QueryError>,
    ) -> Result<Vec<String>, QueryError> {
        let (inquiry, mut remarks) = (interpreter.inquiry, Vec::new());
        let in_from = |error: QueryError| error.on_line(self.from.line);
        let test = FileTest::new(&self.from.it, inquiry, &mut remarks).map_err(in_from)?;
        let mut pipeline = Pipeline::new(interpreter, &self.clauses, sink)?;
        for path in inquiry.files() {
            inquiry.step().map_err(in_from)?;
            if test.admits(path, inquiry)
                && !pipeline.feed(self.rows_of(path, interpreter).map_err(in_from)?)?
            {
                break;
            }
        }
        pipeline.finish()?;
        Ok(remarks)
    }

    fn rows_of(
        &self,
        path: &VaultPath,
        interpreter: &Interpreter,
    ) -> Result<Vec<Passenger>, QueryError> {
        let paths: Arc<[VaultPath]> = [path.clone()].into();
        let row = |id: Datum, data: Datum| Passenger {
            id,
            data,
            paths: paths.clone(),
        };
        Ok(match self.kind {
            QueryKind::Task if interpreter.inquiry.meta(path).tasks == 0 => Vec::new(),
            QueryKind::Task => (interpreter.outline(path).items.iter())
                .filter(|item| item.status.is_some())
                .map(|task| row(Datum::Null, Deferred::Task(task.clone()).into()))
                .collect(),
            _ if path.is_note() => {
                vec![row(links::of_file(path).into(), Datum::File(path.clone()))]
            }
            _ => (interpreter.csv_rows(path)?.into_iter().enumerate())
                .map(|(index, data)| row(format!("{path}#{index}").into(), data))
                .collect(),
        })
    }

    /// The names of the groups that the rows stand for, the outermost last.
    fn groupings(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for clause in &self.clauses {
            match &clause.it {
                Clause::Group(by) => names.push(&*by.name),
                Clause::Flatten(flat) if names.last() == Some(&&*flat.name) => _ = names.pop(),
                _ => {}
            }
        }
        names
    }

    /// A calendar is a table of notes and their dates.
    fn table(&self, interpreter: &Interpreter) -> Result<QueryResult, QueryError> {
        let shows_id = self.shows_id || (self.kind == QueryKind::List && self.columns.is_empty());
        let file = || interpreter.setting("tableIdColumnName").unwrap_or("File");
        let id = shows_id.then(|| self.groupings().pop().unwrap_or_else(file));
        let names = id
            .into_iter()
            .chain(self.columns.iter().map(|it| &*it.it.name));

        let (mut rows, mut casualties) = (Vec::new(), Casualties::default());
        let remarks =
            self.each_row(interpreter, |row| {
                let kept = |value: &Datum| interpreter.inquiry.keep(interpreter.shown(value)?);
                let cell = |column: &OnLine<NamedExpr>| {
                    let value = interpreter.evaluate(&column.it.expr, &row.data);
                    (value.and_then(|it| kept(&it))).map_err(|error| error.on_line(column.line))
                };
                let id = shows_id.then(|| kept(&row.id));
                let cells = id
                    .into_iter()
                    .chain(self.columns.iter().map(cell))
                    .collect();
                rows.extend(casualties.survivor(cells, &row, interpreter)?.map(|cells| {
                    ResultRow {
                        cells,
                        paths: row.paths.to_vec(),
                        ..ResultRow::default()
                    }
                }));
                check_rows(rows.len())
            })?;
        casualties.check()?;
        let layout = match self.kind {
            QueryKind::List => ResultLayout::List,
            _ => ResultLayout::Table,
        };
        Ok(QueryResult {
            remarks,
            ..QueryResult::ungrouped(layout, names.map(str::to_owned).collect(), rows)
        })
    }

    fn tasks(&self, interpreter: &Interpreter) -> Result<QueryResult, QueryError> {
        let mut rows = Vec::new();
        let remarks = self.each_row(interpreter, |row| {
            count_as_kept(interpreter, layers(&row.data))?;
            rows.push(row.data);
            check_rows(rows.len())
        })?;
        let mut groups = Vec::new();
        task_groups(interpreter, &rows, &self.groupings(), &[], &mut groups)?;
        Ok(QueryResult {
            layout: ResultLayout::Tasks,
            columns: TASK_COLUMNS.map(str::to_owned).into(),
            groups,
            remarks,
            ..QueryResult::default()
        })
    }
}

fn task_groups(
    interpreter: &Interpreter,
    rows: &[Datum],
    groupings: &[&str],
    names: &[Datum],
    groups: &mut Vec<RowGroup>,
) -> Result<(), QueryError> {
    let Some((outermost, inner)) = groupings.split_last() else {
        groups.push(RowGroup {
            names: names.to_vec(),
            rows: task_rows(interpreter, rows)?,
            ..RowGroup::default()
        });
        return Ok(());
    };
    for group in rows {
        let field = |name| interpreter.field(group, name).unwrap_or_default();
        let names = [names, &[interpreter.shown(&field(outermost))?]].concat();
        task_groups(interpreter, field("rows").items(), inner, &names, groups)?;
    }
    Ok(())
}

/// A field `visual` takes the place of a task's text.
fn task_rows(interpreter: &Interpreter, rows: &[Datum]) -> Result<Vec<ResultRow>, QueryError> {
    let mut tasks = Vec::new();
    for row in rows {
        let Some(Deferred::Task(task)) = layers(row).last().and_then(deferred) else {
            return Err(QueryError::new(
                "after these clauses the rows are no longer tasks",
            ));
        };
        interpreter.inquiry.step()?;
        let text = match interpreter.field(row, "visual") {
            None | Some(Datum::Null) => Datum::Text(task.text.clone()),
            Some(visual) => interpreter
                .inquiry
                .keep(interpreter.text(&visual)?.into())?,
        };
        tasks.push((task.row(text), Some(&**task)));
    }
    nested(tasks, interpreter.inquiry)
}
