//! Dataview's query language and inline expressions, with the plugin's own rules, odd ones included,
//! so that a query gives here what its owner sees in Obsidian.

mod depends;
mod durations;
mod functions;
mod grammar;
mod interpreter;
mod item;
mod links;
mod literal;
mod luxon;
mod nesting;
mod operators;
mod output;
mod page;
mod pipeline;
mod record;
mod sources;
mod syntax;

use super::{Datum, Inquiry, QueryError};
use interpreter::Interpreter;
pub(super) use item::{NoteItem, NoteOutline};
pub(super) use nesting::nested;
pub(super) use page::date_in_name;
pub(crate) use record::Deferred;
pub use syntax::DataviewQuery;

impl DataviewQuery {
    pub fn parse(source: &str) -> Result<Self, QueryError> {
        grammar::query(source)
    }
}

/// The value of what follows the `=` of an inline query.
pub fn inline(expression: &str, inquiry: &Inquiry) -> Result<Datum, QueryError> {
    let interpreter = Interpreter::new(inquiry);
    let value = interpreter.evaluate(&grammar::expression(expression)?, &Datum::Null);
    (value.and_then(|value| interpreter.shown(&value))).map_err(|error| error.on_line(1))
}
