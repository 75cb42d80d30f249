//! The record of how jobs have filed notes, and what the owner said to it. It outlasts the passes.

use rusqlite::{Connection, params};

use super::FilingField;
use super::field::items;
use super::study::{LONGEST_VALUE, MOST_VALUES};
use crate::catalog::{NoteId, NoteMeta, Snapshot};
use crate::changes::{Action, Change, Edit};
use crate::store::{Json, Store, StoreError};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE filing_choices (
        id        INTEGER PRIMARY KEY,
        change    TEXT NOT NULL,     -- names the change that made it
        note_id   INTEGER NOT NULL,
        field     TEXT NOT NULL,
        chosen    TEXT NOT NULL,     -- a list of values
        before    TEXT NOT NULL,     -- those that the note had
        reception TEXT NOT NULL CHECK (reception IN ('awaited', 'unasked', 'approved', 'declined')),
        comment   TEXT,
        revision  INTEGER NOT NULL   -- grows with every write to the table
    );
    CREATE INDEX filing_choices_by_change ON filing_choices (change);
    CREATE INDEX filing_choices_by_note ON filing_choices (note_id, field);
    CREATE INDEX filing_choices_by_revision ON filing_choices (revision);
"];

const KEPT_FOR_EACH_NOTE: usize = 4;
const MOST_READ: usize = 20_000;
const NEXT_REVISION: &str = "(SELECT coalesce(max(revision), 0) + 1 FROM filing_choices)";

/// What came of a job's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reception {
    /// It has not been applied, and the owner has said nothing.
    Awaited,
    Unasked,
    Approved,
    /// Rejected, skipped, replaced or undone.
    Declined,
}

impl Reception {
    const ALL: [Self; 4] = [Self::Awaited, Self::Unasked, Self::Approved, Self::Declined];

    fn name(self) -> &'static str {
        ["awaited", "unasked", "approved", "declined"][self as usize]
    }
}

pub(super) struct PastChoice {
    pub note: NoteId,
    pub chosen: Vec<String>,
    pub before: Vec<String>,
    pub reception: Reception,
    pub comment: Option<String>,
}

pub(crate) fn migrate(store: &Store) -> Result<(), StoreError> {
    store.migrate("filing", MIGRATIONS)
}

/// How one change files a note: each field, the values chosen, and those that the note had.
pub(crate) struct Filings(Vec<(NoteId, FilingField, Vec<String>, Vec<String>)>);

impl Filings {
    /// Reads the catalogue, so it cannot be called inside a transaction.
    pub(crate) fn of(change: &Change, snapshot: &Snapshot) -> Self {
        let chosen = chosen_by(&change.action);
        let note = change.note().filter(|_| !chosen.is_empty());
        let Some(entry) = note
            .and_then(|id| snapshot.by_id(id))
            .filter(|it| it.path.is_note())
        else {
            return Self(Vec::new());
        };
        let meta = snapshot.meta(entry);
        let with_before = |(field, chosen): (FilingField, _)| {
            let before = field.values(&entry.path, &meta);
            (entry.id, field, chosen, before)
        };
        Self(chosen.into_iter().map(with_before).collect())
    }
}

/// `name` is the change's own, for ever.
pub(crate) fn record_choice(
    db: &Connection,
    name: &str,
    filings: &Filings,
) -> rusqlite::Result<()> {
    for (note, field, chosen, before) in &filings.0 {
        let field = field.stored_name();
        db.prepare_cached(&format!(
            "INSERT INTO filing_choices (change, note_id, field, chosen, before, reception, revision)
             VALUES (?, ?, ?, ?, ?, 'awaited', {NEXT_REVISION})"
        ))?
        .execute(params![name, note, field, Json(chosen), Json(before)])?;
        db.prepare_cached(
            "DELETE FROM filing_choices WHERE id IN (SELECT id FROM filing_choices
                 WHERE note_id = ? AND field = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        )?
        .execute((note, field, KEPT_FOR_EACH_NOTE))?;
    }
    Ok(())
}

/// The owner has taken `runner_up` in place of what the change `name` chose, so that was declined.
pub(crate) fn record_runner_up(
    db: &Connection,
    name: &str,
    runner_up: &Action,
) -> rusqlite::Result<()> {
    let passed_over = format!("{name}/first");
    db.prepare_cached("UPDATE filing_choices SET change = ? WHERE change = ?")?
        .execute((&passed_over, name))?;
    record_reception(db, &passed_over, Reception::Declined, None)?;
    for (field, chosen) in chosen_by(runner_up) {
        db.prepare_cached(&format!(
            "INSERT INTO filing_choices (change, note_id, field, chosen, before, reception, revision)
             SELECT ?, note_id, field, ?, before, 'awaited', {NEXT_REVISION}
             FROM filing_choices WHERE change = ? AND field = ?"
        ))?
        .execute(params![name, Json(chosen), passed_over, field.stored_name()])?;
    }
    Ok(())
}

pub(crate) fn record_reception(
    db: &Connection,
    name: &str,
    reception: Reception,
    comment: Option<&str>,
) -> rusqlite::Result<()> {
    db.prepare_cached(&format!(
        "UPDATE filing_choices SET reception = ?2, comment = ?3, revision = {NEXT_REVISION}
         WHERE change = ?1 AND reception <> ?2"
    ))?
    .execute((name, reception.name(), comment))
    .map(drop)
}

pub(super) fn revision(store: &Store) -> Result<i64, StoreError> {
    store.read(|db| db.query_row(&format!("SELECT {NEXT_REVISION}"), [], |row| row.get(0)))
}

/// The latest choices for a field, oldest first. One that cannot be read teaches nothing.
pub(super) fn past_choices(
    store: &Store,
    field: &FilingField,
) -> Result<Vec<PastChoice>, StoreError> {
    store.read(|db| {
        let mut query = db.prepare_cached(
            "SELECT note_id, chosen, before, reception, comment FROM filing_choices
             WHERE field = ? ORDER BY id DESC LIMIT ?",
        )?;
        let rows = query.query_map((field.stored_name(), MOST_READ), |row| {
            let list = |column| row.get(column).ok().map(|Json(values)| values);
            let name: String = row.get(3)?;
            let reception = Reception::ALL.into_iter().find(|it| it.name() == name);
            let (note, comment) = (row.get(0)?, row.get(4)?);
            Ok(list(1)
                .zip(list(2))
                .zip(reception)
                .map(|((chosen, before), reception)| PastChoice {
                    note,
                    chosen,
                    before,
                    reception,
                    comment,
                }))
        })?;
        let rows: Vec<_> = rows.collect::<rusqlite::Result<_>>()?;
        Ok(rows.into_iter().flatten().rev().collect())
    })
}

/// The values that an action gives a note's fields.
fn chosen_by(action: &Action) -> Vec<(FilingField, Vec<String>)> {
    let mut chosen = match action {
        Action::Move { from, to } if from.folder() != to.folder() => {
            let folder = FilingField::Folder.values(to, &NoteMeta::default());
            return vec![(FilingField::Folder, folder)];
        }
        Action::Edit {
            edit: Edit::Properties(edit),
            ..
        } => (edit.set.iter())
            .map(|(name, value)| (FilingField::of_property(name), items(value)))
            .chain([(FilingField::Tags, edit.add_tags.clone())])
            .collect(),
        _ => Vec::new(),
    };
    chosen.retain(|(_, values)| {
        (1..=MOST_VALUES).contains(&values.len())
            && values.iter().all(|it| it.len() < LONGEST_VALUE)
    });
    chosen
}
