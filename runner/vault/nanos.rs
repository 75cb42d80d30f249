//! An instant in half the room of a [`Timestamp`], for those that are held for every file.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

/// Nanoseconds since 1970, which saturate outside the years 1678 to 2262.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Nanos(pub(crate) i64);

impl Nanos {
    pub fn time(self) -> Timestamp {
        Timestamp::UNIX_EPOCH + jiff::SignedDuration::from_nanos(self.0)
    }
}

impl From<Timestamp> for Nanos {
    fn from(time: Timestamp) -> Self {
        Self(time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

impl ToSql for Nanos {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for Nanos {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        i64::column_result(value).map(Self)
    }
}
