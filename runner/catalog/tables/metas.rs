//! Each note's metadata, and the names that it links to.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use crate::catalog::entry::NoteId;
use crate::catalog::meta::NoteMeta;
use crate::catalog::reading::StoredMeta;
use crate::catalog::resolve::LinkName;
use crate::store::Millis;
use crate::vault::Hash;

/// A name as `catalog_links` holds it. A collision costs one needless candidate.
pub(in crate::catalog) fn name_number(name: &LinkName) -> i32 {
    let [a, b, c, d, ..] = Hash::of(name.as_str()).to_bytes();
    i32::from_be_bytes([a, b, c, d])
}

pub(in crate::catalog) fn meta(db: &Connection, id: NoteId) -> rusqlite::Result<Option<NoteMeta>> {
    let mut query = db.prepare_cached("SELECT meta FROM catalog_meta WHERE id = ?")?;
    let found = query.query_row([id], |row| {
        Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes()?).ok())
    });
    found.optional().map(Option::flatten)
}

pub(in crate::catalog) fn metas_as_json(
    db: &Connection,
    ids: impl Iterator<Item = NoteId>,
) -> rusqlite::Result<Vec<Option<String>>> {
    let mut query = db.prepare_cached("SELECT meta FROM catalog_meta WHERE id = ?")?;
    let mut one = |id| query.query_row([id], |row| Ok(row.get(0).ok())).optional();
    ids.map(|id| one(id).map(Option::flatten)).collect()
}

pub(super) fn unlink(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    let mut unlink = db.prepare_cached("DELETE FROM catalog_links WHERE name = ? AND id = ?")?;
    for name in meta(db, id)?.unwrap_or_default().link_names() {
        unlink.execute((name_number(&name), id))?;
    }
    Ok(())
}

pub(in crate::catalog) fn remove_meta(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    unlink(db, id)?;
    db.prepare_cached("DELETE FROM catalog_meta WHERE id = ?")?
        .execute([id])
        .map(drop)
}

pub(in crate::catalog) fn put_metas(
    db: &Connection,
    metas: &[(NoteId, StoredMeta)],
) -> rusqlite::Result<()> {
    let mut put = db.prepare_cached("REPLACE INTO catalog_meta VALUES (?, ?)")?;
    for (id, meta) in metas {
        put.execute((id, &meta.json))?;
    }
    // In key order, a first build only ever appends to the table.
    let mut links: Vec<(i32, NoteId)> = metas
        .iter()
        .flat_map(|(id, meta)| meta.names.iter().map(|name| (*name, *id)))
        .collect();
    links.sort_unstable();
    let mut link = db.prepare_cached("INSERT OR IGNORE INTO catalog_links VALUES (?, ?)")?;
    links
        .into_iter()
        .try_for_each(|pair| link.execute(pair).map(drop))
}

pub(in crate::catalog) fn linking_to(
    db: &Connection,
    names: &[&LinkName],
) -> rusqlite::Result<BTreeSet<NoteId>> {
    let mut query = db.prepare_cached("SELECT id FROM catalog_links WHERE name = ?")?;
    let mut ids = BTreeSet::new();
    for name in names {
        for id in query.query_map([name_number(name)], |row| row.get(0))? {
            ids.insert(id?);
        }
    }
    Ok(ids)
}

pub(in crate::catalog) fn keep_use(
    db: &Connection,
    (note, file): (NoteId, NoteId),
    until: Timestamp,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO catalog_former_uses VALUES (?, ?, ?)")?
        .execute((note, file, Millis(until)))
        .map(drop)
}

/// Each note with an attachment that it has lately ceased to use.
pub(in crate::catalog) fn former_uses(db: &Connection) -> rusqlite::Result<Vec<(NoteId, NoteId)>> {
    db.prepare_cached("SELECT note, file FROM catalog_former_uses")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}
