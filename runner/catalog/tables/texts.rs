//! What each note's present and earlier texts are recognised by.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use crate::catalog::content::Content;
use crate::catalog::entry::{Entry, NoteId};
use crate::catalog::features::Features;
use crate::catalog::reading::StoredText;
use crate::catalog::recognition::Label;
use crate::catalog::versions::Past;
use crate::store::{Json, Millis};

const EARLIER_TEXTS: usize = 16;

pub(in crate::catalog) fn sketch(
    db: &Connection,
    id: NoteId,
) -> rusqlite::Result<Option<Features>> {
    db.prepare_cached("SELECT sketch FROM catalog_texts WHERE id = ?")?
        .query_row([id], |row| row.get(0))
        .optional()
}

/// Visits every note that is present, but not the runner's reports.
pub(in crate::catalog) fn each_sketch(
    db: &Connection,
    mut visit: impl FnMut(NoteId, &str, &Features),
) -> rusqlite::Result<()> {
    let mut query = db.prepare_cached(
        "SELECT id, path, sketch FROM catalog_texts JOIN catalog_files USING (id)
         WHERE missing_since IS NULL AND label IS NOT ?",
    )?;
    let mut rows = query.query([Json(Label::Report)])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, row.get_ref(1)?.as_str()?, &row.get(2)?);
    }
    Ok(())
}

/// The content of the last text that the note had. One that does not decode counts as unknown.
pub(in crate::catalog) fn text(
    db: &Connection,
    id: NoteId,
) -> rusqlite::Result<Option<(Content, Past)>> {
    let mut query = db.prepare_cached("SELECT content, past FROM catalog_texts WHERE id = ?")?;
    let found = query.query_row([id], |row| {
        let past = row.get::<_, Json<Past>>(1).map(|past| past.0);
        let content = row.get::<_, Json<Content>>(0).ok();
        Ok(content.map(|content| (content.0, past.unwrap_or_default())))
    });
    found.optional().map(Option::flatten)
}

pub(in crate::catalog) fn put_text(
    db: &Connection,
    id: NoteId,
    text: &StoredText,
    past: Option<&Past>,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO catalog_texts VALUES (?, ?, ?, ?)")?
        .execute((id, &text.sketch, &text.content, past.map(Json)))
        .map(drop)
}

/// Keeps the sketch that is stored for `entry` as one of its earlier texts.
pub(in crate::catalog) fn keep_text(
    db: &Connection,
    entry: &Entry,
    until: Timestamp,
) -> rusqlite::Result<()> {
    let paths: Vec<_> = entry.paths().collect();
    db.prepare_cached(
        "REPLACE INTO catalog_earlier_texts SELECT id, ?2, ?3, ?4, sketch FROM catalog_texts WHERE id = ?1",
    )?
    .execute((entry.id, Millis(until), Json(paths), entry.label.map(Json)))?;
    db.prepare_cached(
        "DELETE FROM catalog_earlier_texts WHERE rowid IN (
             SELECT rowid FROM catalog_earlier_texts WHERE id = ?
             ORDER BY length(sketch) DESC, until DESC LIMIT -1 OFFSET ?)",
    )?
    .execute((entry.id, EARLIER_TEXTS))
    .map(drop)
}
