//! The query languages that owners already use in Obsidian, on one value type and one kind of result.
//!
//! A query reads the vault only through an [`Inquiry`], and so through a view in which private
//! notes do not exist. How values compare is left to each language.

mod bases;
pub mod dataview;
mod datum;
mod depends;
mod embedded;
mod error;
mod failures;
mod inquiry;
mod lapse;
pub(crate) mod limits;
mod link;
mod order;
mod pattern;
mod render;
mod result;
mod scanner;
mod script;
pub mod tasks;
mod written;

pub use bases::{BaseAddress, BaseQuery};
pub(crate) use datum::Moment;
pub use datum::{Datum, number_text};
pub use depends::{ClockUse, Depends};
pub(crate) use embedded::{EmbeddedQuery, set_apart};
pub use error::QueryError;
pub(crate) use failures::RowFailures;
pub use inquiry::Inquiry;
pub(crate) use lapse::Lapse;
pub(crate) use link::NoteLink;
pub use order::{natural_order, text_order};
pub use pattern::ScriptRegex;
pub use result::{QueryResult, ResultLayout, ResultRow};
pub(crate) use result::{RowGroup, TASK_COLUMNS};
pub(crate) use scanner::ScriptScanner;
pub use written::WrittenQuery;
