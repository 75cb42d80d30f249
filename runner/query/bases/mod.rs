//! Obsidian's Bases: a `.base` file or a `base` block, with its filters, formulas and views.

mod address;
mod compare;
mod definition;
mod evaluate;
mod files;
mod functions;
mod lines;
mod methods;
mod operators;
mod parse;
mod run;
mod summary;
mod term;
mod time;

pub use address::BaseAddress;
pub use definition::BaseQuery;
