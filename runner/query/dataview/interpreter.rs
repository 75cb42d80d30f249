//! Evaluates expressions. The scope of one is an object: its row, with any parameters added.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::item::NoteOutline;
use super::record::{Deferred, deferred, extended, is_object, layers, object, type_name};
use super::syntax::{Accessor, DataviewExpr};
use super::{durations, operators::is_truthy};
use crate::query::limits::{check_depth, check_size, weigh};
use crate::query::{Datum, Inquiry, Lapse, Moment, QueryError, RowFailures, ScriptRegex};
use crate::vault::VaultPath;

const KEPT_PATTERNS: usize = 8;

/// The value of an expression, or why it has none.
pub(crate) type Computed = Result<Datum, QueryError>;

/// Evaluates the expressions of one query, and caches what its rows share.
pub(crate) struct Interpreter<'a> {
    pub inquiry: &'a Inquiry<'a>,

    pub latest_outline: RefCell<Option<(VaultPath, Arc<NoteOutline>)>>,
    pub left_out: RefCell<RowFailures>,
    pub bookmarks: OnceCell<Value>,
    settings: OnceCell<Value>,
    /// Such as `this.file.inlinks`, which is the same for every row.
    of_this: RefCell<HashMap<String, Datum>>,
    patterns: RefCell<HashMap<String, Arc<ScriptRegex>>>,
    depth: Cell<usize>,
}

/// A list of the values, which stops growing at the limit.
pub(crate) fn gathered(
    values: impl IntoIterator<Item = Computed>,
) -> Result<Vec<Datum>, QueryError> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    for value in values {
        let value = value?;
        bytes += weigh(&value)?;
        check_size(bytes)?;
        items.push(value);
    }
    Ok(items)
}

fn function_depth(value: &Datum) -> usize {
    let deepest = match (value, deferred(value)) {
        (Datum::List(items), _) => items.iter().map(function_depth).max(),
        (Datum::Object(entries), _) => entries.iter().map(|(_, it)| function_depth(it)).max(),
        (_, Some(Deferred::Function { depth, .. })) => Some(*depth),
        _ => None,
    };
    deepest.unwrap_or(0)
}

impl<'a> Interpreter<'a> {
    pub(crate) fn new(inquiry: &'a Inquiry<'a>) -> Self {
        Self {
            inquiry,

            latest_outline: RefCell::default(),
            left_out: RefCell::default(),
            bookmarks: OnceCell::new(),
            settings: OnceCell::new(),
            of_this: RefCell::default(),
            patterns: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        let load = || self.inquiry.view().vault().plugin_settings("dataview");
        self.settings.get_or_init(load)[name].as_str()
    }

    pub(crate) fn pattern(&self, source: &str) -> Result<Arc<ScriptRegex>, QueryError> {
        let mut patterns = self.patterns.borrow_mut();
        if let Some(pattern) = patterns.get(source) {
            return Ok(pattern.clone());
        }
        if patterns.len() >= KEPT_PATTERNS {
            patterns.clear();
        }
        let pattern = Arc::new(ScriptRegex::new(source, "g")?);
        patterns.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }

    pub(crate) fn evaluate(&self, expr: &DataviewExpr, scope: &Datum) -> Computed {
        // One level of brackets is usually an operator and a call.
        check_depth(self.depth.get() / 2)?;
        self.depth.set(self.depth.get() + 1);
        let value = self.value(expr, scope);
        self.depth.set(self.depth.get() - 1);
        value
    }

    fn value(&self, expr: &DataviewExpr, scope: &Datum) -> Computed {
        let all =
            |exprs: &[DataviewExpr]| gathered(exprs.iter().map(|it| self.evaluate(it, scope)));
        Ok(match expr {
            DataviewExpr::Constant(value) => value.clone(),
            DataviewExpr::Date(date) => date.moment(self.inquiry.now()).into(),
            DataviewExpr::Variable(name) => self.variable(name, scope),
            DataviewExpr::Not(inner) => (!is_truthy(&self.evaluate(inner, scope)?)).into(),
            DataviewExpr::List(items) => all(items)?.into(),
            DataviewExpr::Object(entries) => {
                let values = gathered(entries.iter().map(|(_, it)| self.evaluate(it, scope)))?;
                object(entries.iter().map(|(key, _)| key.as_str()).zip(values))
            }
            DataviewExpr::Lambda(lambda) => {
                let added = || layers(scope).take(layers(scope).count() - 1);
                let held = added().map(function_depth).max().unwrap_or(0);
                check_depth(held + 1)?;

                Datum::from(Deferred::Function {
                    lambda: lambda.clone(),
                    scope: scope.clone(),
                    depth: held + 1,
                    bytes: added().map(weigh).sum::<Result<_, _>>()?,
                })
            }
            DataviewExpr::Call(function, arguments) => function.call(self, &all(arguments)?)?,
            DataviewExpr::Access(start, accessors) => self.access(expr, start, accessors, scope)?,
            DataviewExpr::Chain(first, rest) => {
                let mut value = self.evaluate(first, scope)?;
                for (sign, next) in rest {
                    value = self.operate(*sign, &value, &self.evaluate(next, scope)?)?;
                }
                value
            }
        })
    }

    fn variable(&self, name: &str, scope: &Datum) -> Datum {
        let this = || match self.inquiry.this() {
            Some(note) if note.is_note() => Datum::File(note.clone()),
            _ => Datum::Object(Arc::default()),
        };
        (self
            .field(scope, name)
            .or_else(|| (name == "this").then(this)))
        .into()
    }

    fn access(
        &self,
        whole: &DataviewExpr,
        start: &DataviewExpr,
        accessors: &[Accessor],
        scope: &Datum,
    ) -> Computed {
        let starts_at =
            |wanted: &str| matches!(start, DataviewExpr::Variable(name) if **name == *wanted);
        let key = (starts_at("this") && self.field(scope, "this").is_none())
            .then(|| Some(format!("{:?}", whole.names()?)))
            .flatten();
        if let Some(known) = (key.as_ref()).and_then(|key| self.of_this.borrow().get(key).cloned())
        {
            return Ok(known);
        }
        // `row["Two words"]` reaches a field that is no identifier.
        let mut value = match starts_at("row") {
            true => scope.clone(),
            false => self.evaluate(start, scope)?,
        };
        for accessor in accessors {
            value = match accessor {
                Accessor::Name(name) => self.member(&value, name)?,
                Accessor::Index(index) => self.index(&value, &self.evaluate(index, scope)?)?,
                Accessor::Call(arguments) => {
                    let arguments = gathered(arguments.iter().map(|it| self.evaluate(it, scope)))?;
                    self.apply(&value, &arguments)?
                }
            };
        }
        if let Some(key) = key {
            let value = self.inquiry.keep(value.clone())?;
            self.of_this.borrow_mut().insert(key, value);
        }
        Ok(value)
    }

    pub(crate) fn apply(&self, function: &Datum, arguments: &[Datum]) -> Computed {
        let Some(Deferred::Function { lambda, scope, .. }) = deferred(function) else {
            let cause = format!("a value of the type {} is no function", type_name(function));
            return Err(QueryError::new(cause));
        };
        self.inquiry.step()?;
        let bound = lambda.parameters.iter().zip(arguments);
        let scope = bound.fold(scope.clone(), |scope, (name, value)| {
            extended(scope, name, value.clone())
        });
        self.evaluate(&lambda.body, &scope)
    }

    fn index(&self, value: &Datum, index: &Datum) -> Computed {
        let place = |at: f64| (at >= 0.0 && at.fract() == 0.0).then_some(at as usize);
        Ok(match (value, index) {
            (_, Datum::Text(name)) => self.member(value, name)?,
            (_, Datum::Null)
            | (Datum::Null | Datum::Number(_) | Datum::Bool(_), Datum::Number(_)) => Datum::Null,
            (Datum::List(items), Datum::Number(at)) => {
                place(*at).and_then(|at| items.get(at).cloned()).into()
            }
            (Datum::Text(text), Datum::Number(at)) => {
                let unit = place(*at).and_then(|at| text.encode_utf16().nth(at));
                unit.map(|unit| String::from_utf16_lossy(&[unit])).into()
            }
            _ => {
                let (value, index) = (type_name(value), type_name(index));
                return Err(QueryError::new(format!("{value}[{index}] has no meaning")));
            }
        })
    }

    /// A link stands for its note, and a list for each of its items.
    pub(crate) fn member(&self, value: &Datum, name: &str) -> Computed {
        Ok(match value {
            Datum::Link(link) => {
                let note = self.inquiry.resolve(link).filter(VaultPath::is_note);
                note.and_then(|note| self.page_field(&note, name)).into()
            }
            Datum::List(items) => {
                let members = (items.iter())
                    .map(|item| self.inquiry.step().and_then(|()| self.member(item, name)));
                let is_kept = |it: &Computed| it.as_ref().err().is_none_or(QueryError::is_limit);
                gathered(members.filter(is_kept))?.into()
            }
            Datum::Date(moment) => date_part(moment, name).map(f64::from).into(),
            Datum::Duration(lapse) => duration_in(lapse, name).into(),
            Datum::Text(_) => {
                return Err(QueryError::new(format!("text has no field `{name:.40}`")));
            }
            _ if is_object(value) => self.field(value, name).into(),
            _ => Datum::Null,
        })
    }
}

fn date_part(Moment { time, .. }: &Moment, name: &str) -> Option<i16> {
    let small = match name {
        "year" => return Some(time.year()),
        "millisecond" => return Some(time.millisecond()),
        "month" => time.month(),
        // Dataview's own names: the week of the year, and that of the month.
        "weekyear" => time.date().iso_week_date().week(),
        "week" => time.day() / 7 + 1,
        "weekday" => time.weekday().to_monday_one_offset(),
        "day" => time.day(),
        "hour" => time.hour(),
        "minute" => time.minute(),
        "second" => time.second(),
        _ => return None,
    };
    Some(small.into())
}

fn duration_in(lapse: &Lapse, name: &str) -> Option<f64> {
    let name = name.strip_suffix('s').unwrap_or(name);
    let unit = durations::UNITS.iter().position(|unit| *unit == name)?;
    Some(durations::in_units(lapse, &[unit])[unit])
}
