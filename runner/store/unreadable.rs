//! Setting aside a stored record that does not decode, so that it stops nothing but its own work.
//!
//! Nothing is checked until something fails. Each folder then lists its records, with what to do
//! in place of one.

use rusqlite::types::{FromSql, Value, ValueRef};
use rusqlite::{Connection, Transaction};

use super::{Store, StoreError};

pub(super) const TABLE: &str = "CREATE TABLE unreadable (place INTEGER PRIMARY KEY, holds TEXT NOT NULL, source TEXT NOT NULL, value);";

/// Removes or replaces every occurrence of the unreadable value.
type Mend = fn(&Transaction, &Value) -> rusqlite::Result<()>;

/// A column of encoded records.
pub(crate) struct RecordColumn {
    /// `table.column`
    source: &'static str,
    /// What one is, and what follows from its loss, in the owner's words.
    holds: &'static str,
    decodes: fn(ValueRef) -> bool,
    mend: Mend,
}

/// A record that was set aside.
pub(crate) struct Unreadable {
    pub holds: String,
    pub source: String,
}

impl RecordColumn {
    pub(crate) const fn of<T: FromSql>(
        source: &'static str,
        holds: &'static str,
        mend: Mend,
    ) -> Self {
        Self {
            source,
            holds,
            decodes: |value| T::column_result(value).is_ok(),
            mend,
        }
    }

    fn unreadable_values(&self, db: &Connection) -> rusqlite::Result<Vec<Value>> {
        let (table, column) = self.source.split_once('.').unwrap_or_default();
        let mut select = db.prepare(&format!(
            "SELECT {column} FROM {table} WHERE {column} NOT NULL"
        ))?;
        let (mut rows, mut values) = (select.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            let value = row.get_ref(0)?;
            if !(self.decodes)(value) {
                // Bytes that are not UTF-8 can be bound only as a blob, so every value is matched as one.
                let value = Value::Blob(value.as_bytes().unwrap_or_default().to_vec());
                values.extend((!values.contains(&value)).then_some(value));
            }
        }
        Ok(values)
    }
}

/// For a [`RecordColumn`]'s `mend`. In each statement, `?1` is the value as a blob.
pub(crate) fn mend_with(
    db: &Connection,
    value: &Value,
    statements: &[&str],
) -> rusqlite::Result<()> {
    (statements.iter()).try_for_each(|statement| db.execute(statement, [value]).map(drop))
}

impl Store {
    /// Returns whether there was anything to set aside.
    pub(crate) fn set_aside_unreadable(
        &self,
        columns: &[RecordColumn],
    ) -> Result<bool, StoreError> {
        let mut found_any = false;
        for column in columns {
            let values = self.read(|db| column.unreadable_values(db))?;
            for value in &values {
                tracing::error!(
                    source = column.source,
                    "a record cannot be read, and is set aside"
                );
                self.write(|db| {
                    db.execute(
                        "INSERT INTO unreadable VALUES (NULL, ?, ?, ?)",
                        (column.holds, column.source, value),
                    )?;
                    (column.mend)(db, value)
                })?;
            }
            found_any |= !values.is_empty();
        }
        Ok(found_any)
    }

    /// Tries again, if it failed and records in `columns` were to blame.
    pub(crate) fn despite_unreadable<T, E>(
        &self,
        columns: &[RecordColumn],
        attempt: impl Fn() -> Result<T, E>,
    ) -> Result<T, E> {
        attempt().or_else(|error| match self.set_aside_unreadable(columns) {
            Ok(true) => attempt(),
            _ => Err(error),
        })
    }

    pub(crate) fn unreadable(&self) -> Result<Vec<Unreadable>, StoreError> {
        self.read(|db| {
            db.prepare_cached("SELECT DISTINCT holds, source FROM unreadable")?
                .query_map([], |row| {
                    Ok(Unreadable {
                        holds: row.get(0)?,
                        source: row.get(1)?,
                    })
                })?
                .collect()
        })
    }

    pub(crate) fn discard_unreadable(&self) -> Result<(), StoreError> {
        self.write(|db| db.execute("DELETE FROM unreadable", []).map(drop))
    }
}
