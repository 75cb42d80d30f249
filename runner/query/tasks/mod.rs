//! The Tasks plugin's queries: one instruction on each line. Its script forms are refused.

mod arrangement;
mod combination;
mod days;
mod filter;
mod instructions;
mod search;
mod statements;
mod task;

pub use instructions::TasksQuery;

/// What follows `start`, in any letter case.
fn after<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    let (head, rest) = line.split_at_checked(start.len())?;
    head.eq_ignore_ascii_case(start).then_some(rest)
}
