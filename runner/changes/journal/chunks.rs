//! Long texts, cut where their content says, so that versions share all that an edit left alone.
//!
//! A text's new chunks get consecutive ids, so a version is a few ranges however long it is.

use std::collections::BTreeSet;

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, OptionalExtension};

use crate::store::Json;
use crate::vault::Hash;

const SHORTEST: usize = 256;
const USUAL: usize = 1_024;
pub(super) const LONGEST: usize = 4_096;

/// The first id, and the one after the last.
type IdRange = (i64, i64);

pub(super) fn keep(db: &Connection, text: &str) -> rusqlite::Result<Vec<IdRange>> {
    let mut find = db.prepare_cached("SELECT id FROM journal_chunks WHERE hash = ?")?;
    let mut add = db.prepare_cached("INSERT INTO journal_chunks VALUES (NULL, ?, ?)")?;
    let mut ranges: Vec<IdRange> = Vec::new();
    for chunk in FastCDC::new(text.as_bytes(), SHORTEST, USUAL, LONGEST) {
        let bytes = &text.as_bytes()[chunk.offset..][..chunk.length];
        let hash = Hash::of(bytes);
        let id = match find.query_row([hash], |row| row.get(0)).optional()? {
            Some(id) => id,
            None => add.insert((hash, bytes))?,
        };
        match ranges.last_mut() {
            Some((_, end)) if *end == id => *end += 1,
            _ => ranges.push((id, id + 1)),
        }
    }
    Ok(ranges)
}

pub(super) fn join(db: &Connection, ranges: &[IdRange]) -> rusqlite::Result<Vec<u8>> {
    let mut select =
        db.prepare_cached("SELECT bytes FROM journal_chunks WHERE id >= ? AND id < ? ORDER BY id")?;
    let mut text = Vec::new();
    for range in ranges {
        for bytes in select.query_map(*range, |row| row.get::<_, Vec<u8>>(0))? {
            text.extend(bytes?);
        }
    }
    Ok(text)
}

/// Removes the chunks that no version has.
pub(super) fn sweep(db: &Connection) -> rusqlite::Result<()> {
    let mut used = BTreeSet::new();
    let mut versions = db.prepare("SELECT chunks FROM journal_versions WHERE chunks NOT NULL")?;
    // A list that cannot be read is of no use to undo either.
    let lists = versions.query_map([], |row| Ok(row.get::<_, Json<Vec<IdRange>>>(0).ok()))?;
    for list in lists {
        used.extend(list?.into_iter().flat_map(|list| list.0));
    }
    let mut remove = db.prepare("DELETE FROM journal_chunks WHERE id >= ? AND id < ?")?;
    let mut unused_from = 0;
    for (start, end) in used.into_iter().chain([(i64::MAX, i64::MAX)]) {
        if unused_from < start {
            remove.execute((unused_from, start))?;
        }
        unused_from = unused_from.max(end);
    }
    Ok(())
}
