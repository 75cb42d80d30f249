//! How much one query may ask for.

use std::time::Duration;

use super::{Datum, QueryError};

const MEGABYTE: usize = 1024 * 1024;

const MAX_QUERY_BYTES: usize = 64 * 1024;
/// Of expressions, and of lists within lists.
pub(crate) const MAX_DEPTH: usize = 64;
const MAX_ROWS: usize = 100_000;
pub(crate) const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_VALUE_BYTES: usize = 8 * MEGABYTE;
/// Of all the values that are kept for a result.
pub(super) const MAX_RESULT_BYTES: usize = 48 * MEGABYTE;

pub(crate) fn check_length(query: &str) -> Result<(), QueryError> {
    refuse(
        query.len() > MAX_QUERY_BYTES,
        "the query is longer than 64 KB",
    )
}

pub(crate) fn check_depth(depth: usize) -> Result<(), QueryError> {
    refuse(depth > MAX_DEPTH, "it is nested more than 64 levels deep")
}

pub(crate) fn check_rows(rows: usize) -> Result<(), QueryError> {
    refuse(
        rows > MAX_ROWS,
        "it has more than 100,000 rows. Filter them further",
    )
}

/// For a text or list that is about to be made, or is growing.
pub(crate) fn check_size(bytes: usize) -> Result<(), QueryError> {
    refuse(bytes > MAX_VALUE_BYTES, "a value grows past 8 MB")
}

/// The bytes that a value would take if nothing in it were shared, unless it is too large or deep.
pub(crate) fn weigh(value: &Datum) -> Result<usize, QueryError> {
    fn add(value: &Datum, depth: usize, total: &mut usize) -> Result<(), QueryError> {
        check_depth(depth)?;
        *total += size_of::<Datum>();
        match value {
            Datum::Text(text) => *total += text.len(),
            Datum::Link(link) => {
                let label = link.display.as_ref().map_or(0, String::len);
                *total += size_of_val(&**link) + link.path.len() + label;
            }
            Datum::Address { url, label } => *total += url.len() + label.len(),
            Datum::Deferred(deferred) => *total += deferred.held_bytes(),
            Datum::List(items) => (items.iter()).try_for_each(|it| add(it, depth + 1, total))?,
            Datum::Object(entries) => {
                *total += entries.iter().map(|(key, _)| key.len()).sum::<usize>();
                (entries.iter()).try_for_each(|(_, value)| add(value, depth + 1, total))?;
            }
            _ => {}
        }
        check_size(*total)
    }
    let mut total = 0;
    add(value, 0, &mut total).map(|()| total)
}

pub(super) fn refuse(is_past: bool, cause: &str) -> Result<(), QueryError> {
    match is_past {
        true => Err(QueryError::limit(cause)),
        false => Ok(()),
    }
}
