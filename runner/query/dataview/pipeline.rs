//! The clauses, which rows pass through one at a time. Only SORT and GROUP BY hold rows back, so a
//! filter on a large vault keeps no more than what it lets through.

use std::cmp::Ordering;
use std::sync::Arc;

use super::interpreter::Interpreter;
use super::operators::is_truthy;
use super::record::{Deferred, deferred, extended, layers, object, type_name};
use super::syntax::{Clause, DataviewExpr, NamedExpr, OnLine, Sign};
use crate::query::limits::check_rows;
use crate::query::{Datum, QueryError, RowFailures};
use crate::vault::VaultPath;

/// A row on its way through the clauses.
#[derive(Clone)]
pub(crate) struct Passenger {
    /// What the first column shows: a file, or a group's key.
    pub id: Datum,
    pub data: Datum,
    pub paths: Arc<[VaultPath]>,
}

/// A row at which an expression fails is left out, as in Dataview. If all fail at one clause, so does the query.
#[derive(Default)]
pub(crate) struct Casualties {
    has_survivor: bool,
    own: RowFailures,
}

impl Casualties {
    pub(crate) fn survivor<T>(
        &mut self,
        result: Result<T, QueryError>,
        row: &Passenger,
        interpreter: &Interpreter,
    ) -> Result<Option<T>, QueryError> {
        self.has_survivor |= result.is_ok();
        match (result, row.paths.first()) {
            (Err(error), Some(path)) => {
                self.own.add(path, error.clone())?;
                interpreter
                    .left_out
                    .borrow_mut()
                    .add(path, error)
                    .map(|()| None)
            }
            (result, _) => result.map(Some),
        }
    }

    pub(crate) fn check(&self) -> Result<(), QueryError> {
        let fatal = self.own.first().filter(|_| !self.has_survivor);
        fatal.cloned().map_or(Ok(()), Err)
    }
}

type KeyedRow = (Box<[Datum]>, Passenger);

struct ClauseState<'q> {
    clause: &'q OnLine<Clause>,
    casualties: Casualties,
    held: Vec<KeyedRow>,
    /// For LIMIT: how many more rows may pass. Below zero, how many of the last ones are cut off.
    room: i64,
}

/// A query's clauses at work, and the sink that takes the rows that pass them.
pub(crate) struct Pipeline<'q, S> {
    interpreter: &'q Interpreter<'q>,
    stages: Vec<ClauseState<'q>>,
    sink: S,
}

/// Whether more rows are wanted.
type Wanted = Result<bool, QueryError>;

impl<'q, S: FnMut(Passenger) -> Result<(), QueryError>> Pipeline<'q, S> {
    pub(crate) fn new(
        interpreter: &'q Interpreter<'q>,
        clauses: &'q [OnLine<Clause>],
        sink: S,
    ) -> Result<Self, QueryError> {
        let stage = |clause: &'q OnLine<Clause>| {
            let room = match &clause.it {
                Clause::Limit(amount) => limit(interpreter, amount),
                _ => Ok(0),
            };
            Ok(ClauseState {
                clause,
                casualties: Casualties::default(),
                held: Vec::new(),
                room: room.map_err(|error| error.on_line(clause.line))?,
            })
        };
        Ok(Self {
            interpreter,
            stages: clauses
                .iter()
                .map(stage)
                .collect::<Result<_, QueryError>>()?,
            sink,
        })
    }

    pub(crate) fn feed(&mut self, rows: impl IntoIterator<Item = Passenger>) -> Wanted {
        self.feed_at(0, rows)
    }

    fn feed_at(&mut self, place: usize, rows: impl IntoIterator<Item = Passenger>) -> Wanted {
        for row in rows {
            if !self.pass(place, row)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn pass(&mut self, place: usize, row: Passenger) -> Wanted {
        match self.stages.get(place).map(|stage| stage.clause.line) {
            Some(line) => self.apply(place, row).map_err(|error| error.on_line(line)),
            None => (self.sink)(row).map(|()| true),
        }
    }

    fn apply(&mut self, place: usize, row: Passenger) -> Wanted {
        let (interpreter, stage) = (self.interpreter, &mut self.stages[place]);
        let OnLine { line, it: clause } = stage.clause;
        interpreter.inquiry.step()?;
        let values = match clause {
            Clause::Limit(_) if stage.room >= 0 => {
                let had_room = stage.room > 0;
                stage.room -= i64::from(had_room);
                let has_room = stage.room > 0;
                return Ok(had_room && self.pass(place + 1, row)? && has_room);
            }
            Clause::Limit(_) => Ok(Vec::new()),
            Clause::Where(test) => holds(interpreter, test, &row.data).map(|it| vec![it.into()]),
            _ => (clause.exprs().into_iter())
                .map(|expr| interpreter.evaluate(expr, &row.data))
                .collect(),
        };
        let values = values.map_err(|error| error.on_line(*line));
        let Some(values) = stage.casualties.survivor(values, &row, interpreter)? else {
            return Ok(true);
        };
        match clause {
            Clause::Where(_) => Ok(!is_truthy(&values[0]) || self.pass(place + 1, row)?),
            Clause::Flatten(NamedExpr { name, .. }) => {
                let copies = values[0].items().iter().map(|item| Passenger {
                    data: extended(row.data.clone(), name, item.clone()),
                    ..row.clone()
                });
                self.feed_at(place + 1, copies)
            }
            _ => {
                check_rows(stage.held.len() + 1)?;
                count_as_kept(interpreter, values.iter().chain(layers(&row.data)))?;
                stage.held.push((values.as_slice().into(), row));
                Ok(true)
            }
        }
    }

    /// Lets the held rows go on.
    pub(crate) fn finish(mut self) -> Result<(), QueryError> {
        for place in 0..self.stages.len() {
            let (interpreter, stage) = (self.interpreter, &mut self.stages[place]);
            stage.casualties.check()?;
            let mut held = std::mem::take(&mut stage.held);
            match &stage.clause.it {
                Clause::Sort(keys) => held.sort_by(|(a, _), (b, _)| {
                    let order = |((a, b), (_, descends)): (_, &(DataviewExpr, bool))| match descends
                    {
                        true => interpreter.order(b, a),
                        false => interpreter.order(a, b),
                    };
                    let mut orders = a.iter().zip(b).zip(keys).map(order);
                    orders.find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
                }),
                Clause::Group(by) => held = grouped(interpreter, held, &by.name),
                _ => held.truncate(held.len().saturating_add_signed(stage.room as isize)),
            }
            self.feed_at(place + 1, held.into_iter().map(|(_, row)| row))?;
        }
        Ok(())
    }
}

pub(crate) fn count_as_kept<'v>(
    interpreter: &Interpreter,
    values: impl Iterator<Item = &'v Datum>,
) -> Result<(), QueryError> {
    for value in values {
        interpreter.inquiry.keep(match deferred(value) {
            Some(Deferred::Item(item) | Deferred::Task(item)) => Datum::Text(item.text.clone()),
            _ => value.clone(),
        })?;
    }
    Ok(())
}

fn limit(interpreter: &Interpreter, amount: &DataviewExpr) -> Result<i64, QueryError> {
    match interpreter.evaluate(amount, &Datum::Null)? {
        Datum::Number(amount) => Ok(amount as i64),
        other => Err(QueryError::new(format!(
            "LIMIT takes a number, not a {}",
            type_name(&other)
        ))),
    }
}

/// In `a AND b`, a row that fails `a` is out whatever `b` gives, so `b` is spared.
fn holds(interpreter: &Interpreter, test: &DataviewExpr, row: &Datum) -> Result<bool, QueryError> {
    match test {
        DataviewExpr::Chain(first, rest) if rest.iter().all(|(sign, _)| *sign == Sign::And) => {
            let mut so_far = holds(interpreter, first, row)?;
            for (_, next) in rest {
                so_far = so_far && holds(interpreter, next, row)?;
            }
            Ok(so_far)
        }
        _ => Ok(is_truthy(&interpreter.evaluate(test, row)?)),
    }
}

fn grouped(interpreter: &Interpreter, mut rows: Vec<KeyedRow>, name: &str) -> Vec<KeyedRow> {
    rows.sort_by(|(a, _), (b, _)| interpreter.order(&a[0], &b[0]));
    let groups = rows.chunk_by(|(a, _), (b, _)| interpreter.order(&a[0], &b[0]).is_eq());
    let group = |members: &[KeyedRow]| {
        let key = &members[0].0[0];
        let rows: Datum = members.iter().map(|(_, row)| row.data.clone()).collect();
        let mut paths: Vec<_> = members
            .iter()
            .flat_map(|(_, row)| row.paths.iter())
            .collect();
        paths.dedup();
        let row = Passenger {
            id: key.clone(),
            data: object([("key", key.clone()), ("rows", rows), (name, key.clone())]),
            paths: paths.into_iter().cloned().collect(),
        };
        (Box::default(), row)
    };
    groups.map(group).collect()
}
