//! Whether a job may do something: a pure function of rules, effect and paths.
//!
//! The job's rules and level decide first. The config's ceiling can then only make it stricter.

mod glob;
mod judge;
mod level;
mod rename;
mod rule;
mod verdict;

pub use glob::Glob;
pub(crate) use glob::GlobError;
pub use judge::{Ceiling, Policy};
pub use level::Level;
pub(crate) use rename::FolderRename;
pub use rule::{Effect, OutsideCall, Rule, Rules};
pub use verdict::{Decision, Reason, Verdict};
