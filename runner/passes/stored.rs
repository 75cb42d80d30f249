//! How states and records are spelled in their columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::store::Json;

/// Raise it when a stored type changes shape, with a migration that rewrites the older records.
const FORMAT: u32 = 1;

/// JSON that names its format, so that another is never taken for this one.
pub(super) struct Stored<T>(pub T);

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    v: u32,
    is: T,
}

impl<T: Serialize> ToSql for Stored<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let is = &self.0;
        Json(Envelope { v: FORMAT, is }).to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Stored<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match Json::column_result(value)?.0 {
            Envelope { v: FORMAT, is } => Ok(Self(is)),
            Envelope { v, .. } => Err(FromSqlError::Other(format!("it has format {v}").into())),
        }
    }
}

/// An enum as the bare word that a `CHECK` can list.
pub(super) struct Keyword<T>(pub T);

impl<T: Serialize> ToSql for Keyword<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let word = serde_json::to_value(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        word.as_str().to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Keyword<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        T::deserialize(value.as_str()?.into_deserializer())
            .map(Self)
            .map_err(|error: serde::de::value::Error| FromSqlError::other(error))
    }
}
