//! Dataview's functions: their names, and what they all do with lists and nulls.

mod lists;
mod numbers;
mod texts;
mod values;

use super::interpreter::{Computed, Interpreter, gathered};
use super::record::type_name;
use crate::query::{Datum, QueryError};

/// `None` if the function does not take such arguments.
type Called = Result<Option<Datum>, QueryError>;
type FunctionFamily = fn(&Interpreter, &str, &[Datum]) -> Called;

/// A built-in function, with how it treats lists and nulls.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DataviewFunction {
    pub name: &'static str,
    family: FunctionFamily,
    /// The arguments in which a list means one call for each item.
    spreads: &'static [usize],
    /// A null among this many first arguments gives null.
    passes_null: usize,
}

/// Names, then their fields as in [`DataviewFunction`].
const FUNCTIONS: &[(&str, FunctionFamily, &[usize], usize)] = &[
    (
        "object list array string typeof ldefault display meta",
        values::call,
        &[],
        0,
    ),
    (
        "date dur number elink striptime localtime",
        values::call,
        &[0],
        1,
    ),
    ("dateformat durationformat", values::call, &[0], 1),
    ("link", values::call, &[0, 1], 1),
    ("embed", values::call, &[0, 1], 2),
    ("default", values::call, &[0, 1], 0),
    ("choice extract", values::call, &[0], 0),
    (
        "round trunc floor ceil currencyformat",
        numbers::call,
        &[0],
        1,
    ),
    ("hash", numbers::call, &[], 0),
    (
        "min max sum product average sort reverse length nonnull all any none",
        lists::call,
        &[],
        0,
    ),
    (
        "minby maxby firstvalue filter map flat slice unique",
        lists::call,
        &[],
        1,
    ),
    ("contains icontains econtains join", lists::call, &[1], 0),
    ("reduce", lists::call, &[1], 2),
    ("regextest regexmatch", texts::call, &[0, 1], 0),
    ("split", texts::call, &[], 3),
    (
        "containsword regexreplace replace lower upper startswith endswith",
        texts::call,
        &[0, 1, 2],
        3,
    ),
    (
        "padleft padright substring truncate",
        texts::call,
        &[0, 1, 2],
        3,
    ),
];

impl DataviewFunction {
    fn all() -> impl Iterator<Item = Self> {
        FUNCTIONS
            .iter()
            .flat_map(|&(names, family, spreads, passes_null)| {
                names.split(' ').map(move |name| Self {
                    name,
                    family,
                    spreads,
                    passes_null,
                })
            })
    }

    pub(crate) fn named(name: &str) -> Result<Self, QueryError> {
        Self::all().find(|it| it.name == name).ok_or_else(|| {
            let lower = name.to_lowercase();
            let near = Self::all().find(|it| strsim::damerau_levenshtein(it.name, &lower) <= 1);
            let hint = near.map(|near| format!(". Is it `{}`?", near.name));
            let hint = hint.unwrap_or_default();
            QueryError::new(format!("Dataview has no function `{name:.40}`{hint}"))
        })
    }

    pub(crate) fn call(&self, interpreter: &Interpreter, arguments: &[Datum]) -> Computed {
        interpreter.inquiry.step()?;
        let list_at = |place: usize| match arguments.get(place) {
            Some(Datum::List(items)) if self.spreads.contains(&place) => Some(items),
            _ => None,
        };
        let lengths = self
            .spreads
            .iter()
            .filter_map(|&at| Some(list_at(at)?.len()));
        if let Some(shortest) = lengths.min() {
            let each = (0..shortest).map(|index| {
                let pick = |(at, whole)| Datum::clone(list_at(at).map_or(whole, |it| &it[index]));
                let picked: Vec<Datum> = arguments.iter().enumerate().map(pick).collect();
                self.call(interpreter, &picked)
            });
            return Ok(gathered(each)?.into());
        }
        if arguments.iter().take(self.passes_null).any(Datum::is_null) {
            return Ok(Datum::Null);
        }
        (self.family)(interpreter, self.name, arguments)?.ok_or_else(|| {
            let types: Vec<&str> = arguments.iter().map(type_name).collect();
            QueryError::new(format!(
                "{}({}) has no meaning",
                self.name,
                types.join(", ")
            ))
        })
    }
}
