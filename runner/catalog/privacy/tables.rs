//! The SQL of the search for copies.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, Row};

use super::copies::Copy;
use crate::catalog::features::Features;
use crate::catalog::{Label, NoteId};
use crate::store::Json;
use crate::vault::{Hash, VaultPath};

pub(super) struct EarlierText {
    pub note: NoteId,
    /// Where the note had been by then.
    pub paths: Vec<VaultPath>,
    pub label: Option<Label>,
    pub sketch: Features,
}

pub(super) fn earlier_texts(
    db: &Connection,
    keep: impl Fn(&EarlierText) -> bool,
) -> rusqlite::Result<Vec<EarlierText>> {
    let text = |row: &Row| {
        Ok(EarlierText {
            note: row.get(0)?,
            paths: row.get::<_, Json<_>>(1)?.0,
            label: row.get::<_, Option<Json<_>>>(2)?.map(|label| label.0),
            sketch: row.get(3)?,
        })
    };
    db.prepare_cached("SELECT id, paths, label, sketch FROM catalog_earlier_texts")?
        .query_map([], text)?
        .filter(|text| text.as_ref().map_or(true, &keep))
        .collect()
}

/// The catalogue's sequence number at the last search under these rules, and the copies known since.
pub(super) fn search(
    db: &Connection,
    rules: Hash,
) -> rusqlite::Result<(u64, HashMap<NoteId, Copy>)> {
    let db = db.unchecked_transaction()?;
    let sequence = db
        .prepare_cached("SELECT sequence FROM catalog_searches WHERE rules = ?")?
        .query_row([rules], |row| row.get(0))
        .optional()?;
    let copy = |row: &Row| {
        let copy = Copy {
            path: row.get(1)?,
            source: row.get(2)?,
            source_path: row.get(3)?,
            sketch: row.get(4)?,
        };
        Ok((row.get(0)?, copy))
    };
    let copies = db
        .prepare_cached(
            "SELECT id, path, source_id, source_path, sketch
             FROM catalog_copies JOIN catalog_files USING (id) WHERE rules = ?",
        )?
        .query_map([rules], copy)?
        .collect::<Result<_, _>>()?;
    Ok((sequence.unwrap_or(0), copies))
}

/// The copies found under any rules. Their sources' text may be known from nowhere else by now.
pub(super) fn all_copies(db: &Connection) -> rusqlite::Result<Vec<(NoteId, Features)>> {
    db.prepare_cached("SELECT source_id, sketch FROM catalog_copies JOIN catalog_files USING (id)")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}

/// Does nothing if a peer has searched a later catalogue.
pub(super) fn save_search(
    db: &Connection,
    rules: Hash,
    sequence: u64,
    copies: Option<&HashMap<NoteId, Copy>>,
) -> rusqlite::Result<()> {
    let is_latest = db.execute(
        "INSERT INTO catalog_searches VALUES (?1, ?2)
         ON CONFLICT DO UPDATE SET sequence = ?2 WHERE sequence < ?2",
        (rules, sequence),
    )? > 0;
    let Some(copies) = copies.filter(|_| is_latest) else {
        return Ok(());
    };
    db.execute("DELETE FROM catalog_copies WHERE rules = ?", [rules])?;
    let mut insert = db.prepare("INSERT INTO catalog_copies VALUES (?, ?, ?, ?, ?)")?;
    for (id, copy) in copies {
        insert.execute((rules, id, copy.source, &copy.source_path, &copy.sketch))?;
    }
    Ok(())
}
