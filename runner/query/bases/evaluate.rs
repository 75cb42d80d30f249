//! Works out a term for one row.

use std::collections::HashMap;

use super::compare::{is_truthy, type_name};
use super::definition::{BaseFilter, Statement};
use super::term::{Operator, Term, Whose};
use super::{files, functions, methods, operators, time};
use crate::query::limits::{check_size, weigh};
use crate::query::{Datum, Inquiry, QueryError};
use crate::vault::VaultPath;

pub(super) type Evaluated = Result<Datum, QueryError>;

pub(super) struct RowEvaluator<'a> {
    inquiry: &'a Inquiry<'a>,
    formulas: &'a HashMap<String, Statement>,
    /// A summary has none.
    row: Option<&'a VaultPath>,
    /// The formulas that have been worked out for this row.
    known: HashMap<&'a str, Datum>,
    /// The innermost last.
    variables: Vec<(&'static str, Datum)>,
}

impl<'a> RowEvaluator<'a> {
    pub(super) fn new(
        inquiry: &'a Inquiry<'a>,
        formulas: &'a HashMap<String, Statement>,
        row: Option<&'a VaultPath>,
    ) -> Self {
        Self {
            inquiry,
            formulas,
            row,
            known: HashMap::new(),
            variables: Vec::new(),
        }
    }

    pub(super) fn with(mut self, name: &'static str, value: Datum) -> Self {
        self.variables.push((name, value));
        self
    }

    pub(super) fn passes(&mut self, filter: &'a BaseFilter) -> Result<bool, QueryError> {
        let mut has = |parts: &'a [BaseFilter], wanted: bool| {
            for part in parts {
                if self.passes(part)? == wanted {
                    return Ok(true);
                }
            }
            Ok::<_, QueryError>(false)
        };
        Ok(match filter {
            BaseFilter::All(parts) => !has(parts, false)?,
            BaseFilter::Any(parts) => has(parts, true)?,
            BaseFilter::None(parts) => !has(parts, true)?,
            BaseFilter::Holds(statement) => is_truthy(&self.statement(statement)?),
        })
    }

    pub(super) fn statement(&mut self, statement: &'a Statement) -> Evaluated {
        let value = (self.inquiry.step()).and_then(|()| self.value(&statement.term));
        value.map_err(|error| error.on_line(statement.line))
    }

    fn value(&mut self, term: &'a Term) -> Evaluated {
        let inquiry = self.inquiry;
        match term {
            Term::Null => Ok(Datum::Null),
            Term::Bool(flag) => Ok((*flag).into()),
            Term::Number(number) => Ok((*number).into()),
            Term::Text(text) => Ok(Datum::Text(text.clone())),
            Term::Regex(regex) => Ok(Datum::Regex(regex.clone())),
            Term::List(items) => bounded(self.values(items)?.into()),
            Term::Object(keys, values) => {
                let entries = keys.iter().cloned().zip(self.values(values)?);
                bounded(Datum::Object(entries.collect()))
            }
            Term::Name(name) => match self.variables.iter().rfind(|(it, _)| it == name) {
                Some((_, value)) => Ok(value.clone()),
                None => Ok(files::property(inquiry, self.file(Whose::Row)?, name)),
            },
            Term::Note(whose) => Ok(files::properties(inquiry, self.file(*whose)?)),
            Term::File(whose) => Ok(Datum::File(self.file(*whose)?.clone())),
            Term::Property(whose, name) => Ok(files::property(inquiry, self.file(*whose)?, name)),
            Term::Formula(whose, name) => self.formula(*whose, name),
            Term::Field(subject, name) => field(inquiry, &self.value(subject)?, name),
            Term::Index(parts) => index(inquiry, &self.value(&parts[0])?, &self.value(&parts[1])?),
            Term::Not(inner) => Ok((!is_truthy(&self.value(inner)?)).into()),
            Term::Negative(inner) => operators::negative(self.value(inner)?),
            Term::Chain(operands, operators) => self.chain(operands, operators),
            Term::Function("if", parts) => {
                let branch = if is_truthy(&self.value(&parts[0])?) {
                    1
                } else {
                    2
                };
                (parts.get(branch)).map_or(Ok(Datum::Null), |branch| self.value(branch))
            }
            Term::Function(name, parts) => functions::call(inquiry, name, &self.values(parts)?),
            Term::Method(name @ ("filter" | "map" | "reduce"), parts) => self.each(name, parts),
            Term::Method(name, parts) => {
                let call = methods::MethodCall {
                    inquiry,
                    name,
                    subject: &self.value(&parts[0])?,
                    is_on_tags: parts[0].is_tags(),
                    arguments: &self.values(&parts[1..])?,
                };
                call.result()
            }
        }
    }

    fn values(&mut self, terms: &'a [Term]) -> Result<Vec<Datum>, QueryError> {
        let mut bytes = 0;
        let mut one = |term| {
            let value = self.value(term)?;
            bytes += weigh(&value)?;
            check_size(bytes).map(|()| value)
        };
        terms.iter().map(&mut one).collect()
    }

    fn file(&self, whose: Whose) -> Result<&'a VaultPath, QueryError> {
        let (file, cause) = match whose {
            Whose::Row => (self.row, "a summary has only `values`, and no note"),
            Whose::This => (self.inquiry.this(), "no note is given for `this`"),
        };
        file.ok_or_else(|| QueryError::new(cause))
    }

    fn formula(&mut self, whose: Whose, name: &'a str) -> Evaluated {
        let (statement, file) = (&self.formulas[name], self.file(whose)?);
        if Some(file) != self.row {
            return Self::new(self.inquiry, self.formulas, Some(file)).statement(statement);
        }
        if let Some(known) = self.known.get(name) {
            return Ok(known.clone());
        }
        let outer = std::mem::take(&mut self.variables);
        let value = self.statement(statement);
        self.variables = outer;
        let value = value?;
        self.known.insert(name, value.clone());
        Ok(value)
    }

    fn chain(&mut self, operands: &'a [Term], operators: &[Operator]) -> Evaluated {
        let mut left = self.value(&operands[0])?;
        for (operator, right) in operators.iter().zip(&operands[1..]) {
            left = match operator {
                Operator::Or => (is_truthy(&left) || is_truthy(&self.value(right)?)).into(),
                Operator::And => (is_truthy(&left) && is_truthy(&self.value(right)?)).into(),
                _ => operators::apply(self.inquiry, *operator, &left, &self.value(right)?)?,
            };
        }
        Ok(left)
    }

    /// The methods whose first argument is worked out anew for each item.
    fn each(&mut self, name: &str, parts: &'a [Term]) -> Evaluated {
        let items = match self.value(&parts[0])? {
            Datum::Null => return Ok(Datum::Null),
            Datum::List(items) => items,
            other => return Err(methods::no_such_method(name, &other)),
        };
        let mut acc = (parts.get(2)).map_or(Ok(Datum::Null), |start| self.value(start))?;
        let (mut kept, mut bytes) = (Vec::new(), 0);
        for (index, item) in items.iter().enumerate() {
            self.inquiry.step()?;
            let outer = self.variables.len();
            (self.variables).extend([("value", item.clone()), ("index", index.into())]);
            (self.variables).extend((name == "reduce").then(|| ("acc", std::mem::take(&mut acc))));
            let value = self.value(&parts[1]);
            self.variables.truncate(outer);
            match (name, value?) {
                ("reduce", value) => acc = value,
                ("filter", value) => kept.extend(is_truthy(&value).then(|| item.clone())),
                (_, value) => {
                    bytes += weigh(&value)?;
                    check_size(bytes)?;
                    kept.push(value);
                }
            }
        }
        bounded(if name == "reduce" { acc } else { kept.into() })
    }
}

pub(super) fn bounded(value: Datum) -> Evaluated {
    weigh(&value).map(|_| value)
}

fn field(inquiry: &Inquiry, subject: &Datum, name: &str) -> Evaluated {
    let value = match (subject, name) {
        (Datum::Null, _) => Some(Datum::Null),
        (Datum::Object(entries), _) => {
            let like = |key: &str| key.to_lowercase() == name.to_lowercase();
            let entry = (entries.iter().find(|(key, _)| key == name))
                .or_else(|| entries.iter().find(|(key, _)| like(key)));
            Some(entry.map(|(_, value)| value.clone()).into())
        }
        (Datum::List(items), "length") => Some(items.len().into()),
        (Datum::Text(text), "length") => Some(text.encode_utf16().count().into()),
        (Datum::Link(link), "length") => Some(link.target().encode_utf16().count().into()),
        (Datum::Date(moment), _) => time::date_field(moment, name).map(Datum::from),
        (Datum::Duration(lapse), _) => time::duration_field(lapse, name).map(Datum::from),
        (Datum::File(path), _) => files::field(inquiry, path, name),
        _ => None,
    };
    value.ok_or_else(|| QueryError::new(format!("a {} has no `{name:.40}`", type_name(subject))))
}

fn index(inquiry: &Inquiry, subject: &Datum, key: &Datum) -> Evaluated {
    match (subject, key) {
        (Datum::Null, _) | (_, Datum::Null) => Ok(Datum::Null),
        (Datum::List(items), Datum::Number(place)) => {
            let from_start = place
                + if *place < 0.0 {
                    items.len() as f64
                } else {
                    0.0
                };
            let item = items.get(from_start as usize).filter(|_| from_start >= 0.0);
            Ok(item.cloned().into())
        }
        _ => field(inquiry, subject, &key.to_string()),
    }
}
