//! A query in any language, as it was written.

use super::dataview::DataviewQuery;
use super::tasks::TasksQuery;
use super::{BaseAddress, BaseQuery, Inquiry, QueryError, QueryResult};

/// A query that has yet to be parsed, by its language.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WrittenQuery {
    BaseFile(BaseAddress),
    /// The YAML of a `base` block.
    Base(String),
    Dataview(String),
    Tasks(String),
}

impl WrittenQuery {
    pub fn run(&self, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
        let result = self.result(inquiry)?;
        let rows = result.rows();
        inquiry.view().tell_of(rows.flat_map(|row| &row.paths));
        Ok(result)
    }

    fn result(&self, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
        match self {
            Self::BaseFile(address) => return run_file(address, inquiry),
            // Rows often fail in queries that their owners are content with, so it has a rule of its own.
            Self::Dataview(text) => return DataviewQuery::parse(text)?.run(inquiry),
            Self::Tasks(text) => TasksQuery::parse(text, inquiry)?.run(inquiry),
            Self::Base(text) => BaseQuery::parse(text, None)?.run(inquiry),
        }?
        .unless_failed()
    }
}

/// A base that is not seen from a note is its own `this`. One in the runner's folder, such as the
/// dashboard, is about the notes there.
fn run_file(address: &BaseAddress, inquiry: &Inquiry) -> Result<QueryResult, QueryError> {
    let wider = inquiry.view().with_runner_folder();
    let (view, file) = match (address.find(inquiry.view(), inquiry.this()), &wider) {
        (Err(missing), Some(wider)) => (wider, address.find(wider, None).map_err(|_| missing)?),
        (found, _) => (inquiry.view(), found?),
    };
    let this = inquiry.this().unwrap_or(&file).clone();
    let result = address
        .read(view, &file)?
        .run(&inquiry.moved_to(view, Some(this)));
    (result.and_then(QueryResult::unless_failed)).map_err(|error| error.in_file(&file))
}
