//! The present files once more, in a form that loads several times faster than rows.
//!
//! The rows are the truth. Triggers list each that has changed since the pack was made.

use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::files::{COLUMNS, entry};
use crate::catalog::entries::SortedEntries;
use crate::catalog::entry::{Entry, FileProblem, NoteId, Trail};
use crate::catalog::recognition::Label;
use crate::vault::{Hash, Nanos, Stat, VaultPath};

const PART_BYTES: usize = 60_000;
/// The pack is made anew once this many rows, and one in [`UNPACKED_SHARE`], have changed.
const LEAST_UNPACKED: usize = 32;
const UNPACKED_SHARE: usize = 100;

/// What few entries have.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Particulars(Option<Box<Trail>>, Option<Label>, Option<FileProblem>);

pub(super) fn load(db: &Connection) -> rusqlite::Result<SortedEntries> {
    let unpacked: Vec<NoteId> = (db.prepare("SELECT id FROM catalog_unpacked ORDER BY id")?)
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let mut newer = rows(db, "catalog_unpacked CROSS JOIN catalog_files USING (id)")?.peekable();
    let mut entries = SortedEntries::default();
    let mut query = db.prepare("SELECT entries FROM catalog_pack ORDER BY part")?;
    let mut parts = query.query([])?;
    while let Some(part) = parts.next()? {
        let mut reader = PackReader(bytes_of(part));
        let packed = std::iter::from_fn(|| reader.entry());
        let kept = packed.filter(|entry| unpacked.binary_search(&entry.id).is_err());
        entries.extend_merging(kept, &mut newer);
        if !reader.0.is_empty() {
            entries = SortedEntries::default();
            newer = rows(db, "catalog_files")?.peekable();
            break;
        }
    }
    newer.for_each(|entry| entries.push(entry));
    Ok(entries)
}

fn bytes_of<'r>(part: &'r Row) -> &'r [u8] {
    let bytes = part.get_ref(0).ok().and_then(|it| it.as_blob().ok());
    bytes.unwrap_or(&[0])
}

/// In path order.
fn rows(db: &Connection, from: &str) -> rusqlite::Result<std::vec::IntoIter<Entry>> {
    let sql = format!("SELECT {COLUMNS} FROM {from} WHERE missing_since IS NULL");
    let mut entries: Vec<_> =
        (db.prepare(&sql)?.query_map([], entry)?).collect::<Result<_, _>>()?;
    entries.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    Ok(entries.into_iter())
}

pub(in crate::catalog) fn needs_packing(db: &Connection, files: usize) -> rusqlite::Result<bool> {
    let count = "SELECT count(*) FROM catalog_unpacked";
    let unpacked: usize = db.prepare_cached(count)?.query_row([], |row| row.get(0))?;
    Ok(unpacked > LEAST_UNPACKED + files / UNPACKED_SHARE)
}

pub(in crate::catalog) fn pack(db: &Connection) -> rusqlite::Result<()> {
    let entries = load(db)?;
    db.execute_batch("DELETE FROM catalog_pack; DELETE FROM catalog_unpacked")?;
    let mut insert = db.prepare("INSERT INTO catalog_pack (entries) VALUES (?)")?;
    let (mut entries, mut part) = (entries.iter().peekable(), Vec::new());
    while let Some(entry) = entries.next() {
        write(entry, &mut part);
        if part.len() >= PART_BYTES || entries.peek().is_none() {
            insert.execute([&part])?;
            part.clear();
        }
    }
    Ok(())
}

/// A change to this layout needs a migration that empties the pack and lists every row as unpacked.
fn write(entry: &Entry, part: &mut Vec<u8>) {
    let stat = entry.stat;
    for number in [
        entry.id.0,
        stat.size.cast_signed(),
        stat.inode.cast_signed(),
        entry.sequence.cast_signed(),
        stat.modified.0,
        stat.changed.0,
        entry.arrived.0,
        entry.first_known.0,
    ] {
        part.extend(number.to_le_bytes());
    }
    part.extend(entry.hash.to_bytes());
    part.extend(entry.owner_hash.to_bytes());
    part.push(entry.by_runner.into());
    let particulars = Particulars(entry.trail.clone(), entry.label, entry.problem);
    let particulars =
        (particulars != Particulars::default()).then(|| serde_json::json!(particulars).to_string());
    for text in [entry.path.as_str(), &particulars.unwrap_or_default()] {
        part.extend((text.len() as u32).to_le_bytes());
        part.extend(text.as_bytes());
    }
}

/// Reads what [`write`] wrote. What it cannot read, it leaves.
#[derive(Clone, Copy)]
struct PackReader<'a>(&'a [u8]);

impl<'a> PackReader<'a> {
    fn entry(&mut self) -> Option<Entry> {
        let mut rest = *self;
        let numbers: [u8; 64] = rest.bytes()?;
        let [
            id,
            size,
            inode,
            sequence,
            modified,
            changed,
            arrived,
            first_known,
        ] = std::array::from_fn(|place| i64::from_le_bytes(numbers.as_chunks().0[place]));
        let (hash, owner_hash) = (rest.bytes()?, rest.bytes()?);
        let by_runner = rest.bytes()? == [1];
        let path = VaultPath::parse(rest.text()?).ok()?;
        let Particulars(trail, label, problem) = match rest.text()? {
            "" => Particulars::default(),
            json => serde_json::from_str(json).ok()?,
        };
        *self = rest;
        Some(Entry {
            id: NoteId(id),
            path,
            stat: Stat {
                size: size.cast_unsigned(),
                modified: Nanos(modified),
                changed: Nanos(changed),
                inode: inode.cast_unsigned(),
            },
            hash: Hash::from_bytes(hash),
            owner_hash: Hash::from_bytes(owner_hash),
            by_runner,
            trail,
            arrived: Nanos(arrived),
            first_known: Nanos(first_known),
            label,
            problem,
            sequence: sequence.cast_unsigned(),
        })
    }

    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = u32::from_le_bytes(self.bytes()?);
        str::from_utf8(self.0.split_off(..length as usize)?).ok()
    }
}
