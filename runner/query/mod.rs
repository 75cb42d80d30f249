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
pub mod limits;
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
pub use datum::{Datum, Moment, number_text};
pub use depends::{ClockUse, Depends};
pub use embedded::{EmbeddedQuery, set_apart};
pub use error::QueryError;
pub use failures::RowFailures;
pub use inquiry::Inquiry;
pub use lapse::Lapse;
pub use link::NoteLink;
pub use order::{natural_order, text_order};
pub use pattern::ScriptRegex;
pub use result::{QueryResult, ResultLayout, ResultRow, RowGroup, TASK_COLUMNS};
pub use scanner::ScriptScanner;
pub use written::WrittenQuery;
