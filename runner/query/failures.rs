//! The rows for which a query failed, while it worked for others.

use super::QueryError;
use crate::vault::VaultPath;

/// Counts the rows that were left out for an error, and keeps the first error.
#[derive(Debug, Clone, Default)]
pub struct RowFailures {
    count: usize,
    /// With its note named in the cause.
    first: Option<QueryError>,
}

impl RowFailures {
    /// Gives back an error that must end the whole query.
    pub(crate) fn add(
        &mut self,
        path: &VaultPath,
        mut error: QueryError,
    ) -> Result<(), QueryError> {
        if error.is_limit() {
            return Err(error);
        }
        self.count += 1;
        self.first.get_or_insert_with(|| {
            error.cause = format!("{}, in {path}", error.cause);
            error
        });
        Ok(())
    }

    pub fn first(&self) -> Option<&QueryError> {
        self.first.as_ref()
    }

    /// `fate` is such as `left out for an error`.
    pub(crate) fn remark(&self, fate: &str) -> Option<String> {
        Some(match (self.count, self.first.as_ref()?) {
            (1, only) => format!("1 row was {fate}: {only}."),
            (count, first) => format!("{count} rows were {fate}, the first: {first}."),
        })
    }
}
