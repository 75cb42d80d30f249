//! Deleting rows by a test that SQL cannot make.

use rusqlite::Connection;
use rusqlite::types::{FromSql, ToSql};

/// Keeps the rows of `table` whose value in `column` stays.
pub(crate) fn retain<T: FromSql + ToSql>(
    db: &Connection,
    table: &str,
    column: &str,
    stays: impl Fn(&T) -> bool,
) -> rusqlite::Result<()> {
    let values: Vec<T> = db
        .prepare(&format!("SELECT DISTINCT {column} FROM {table}"))?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut delete = db.prepare(&format!("DELETE FROM {table} WHERE {column} = ?"))?;
    (values.iter().filter(|value| !stays(value)))
        .try_for_each(|value| delete.execute([value]).map(drop))
}
