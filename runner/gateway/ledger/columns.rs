//! The ledger's enumerations, and how they and its dates are stored.

use jiff::civil::Date;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use serde::{Deserialize, Serialize};

use crate::gateway::Money;

/// What was bought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purchase {
    Chat,
    Embedding,
    Transcription,
    Search,
    Speech,
    Picture,
}

/// Where a row's cost comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CostBasis {
    /// The reservation of a request in flight.
    #[default]
    Open,
    /// The reservation of a request that waits in a batch.
    Batched,
    /// The provider stated it.
    Reported,
    /// The provider's token counts at a known price.
    Computed,
    /// The provider's token counts at the rate for a model with no known price.
    Guessed,
    /// The reservation, kept because no count came back.
    Unconfirmed,
    /// Nothing: the request failed before it was served.
    Refused,
}

impl CostBasis {
    /// A worst case of nothing is exact.
    pub(crate) fn is_estimate(self, cost: Money) -> bool {
        !matches!(self, Self::Reported | Self::Computed) && !cost.is_zero()
    }
}

/// `2027-01-31`, which sorts as text.
pub(crate) struct Day(pub Date);

impl ToSql for Day {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_string().to_sql(column)
    }
}

impl FromSql for Day {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value
            .as_str()?
            .parse()
            .map(Day)
            .map_err(FromSqlError::other)
    }
}

/// A value that serde writes as a string, unquoted, so that SQL can compare it.
pub(crate) struct Named<T>(pub T);

impl<T: Serialize> ToSql for Named<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let name = serde_json::to_value(&self.0).and_then(serde_json::from_value::<String>);
        name.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Named<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let name = StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        T::deserialize(name).map(Named).map_err(FromSqlError::other)
    }
}
