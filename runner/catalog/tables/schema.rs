//! The catalogue's tables, and what stands in for a record that cannot be read.

use crate::catalog::entry::FileProblem;
use crate::catalog::recognition::Label;
use crate::store::{Json, RecordColumn, mend_with};
use crate::vault::VaultPath;

pub(in crate::catalog) const MIGRATIONS: &[&str] = &["
    CREATE TABLE catalog_state (sequence INTEGER NOT NULL, last_id INTEGER NOT NULL);
    INSERT INTO catalog_state VALUES (0, 0);
    CREATE TABLE catalog_files (
        id INTEGER PRIMARY KEY,
        path TEXT NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        changed INTEGER NOT NULL,
        inode INTEGER NOT NULL,
        hash BLOB NOT NULL,
        owner_hash BLOB, -- null when equal to hash
        by_runner INTEGER NOT NULL,
        former_paths TEXT,
        problem TEXT,
        missing_since INTEGER,
        sequence INTEGER NOT NULL
    );
    CREATE INDEX catalog_missing ON catalog_files (missing_since) WHERE missing_since IS NOT NULL;
    CREATE TABLE catalog_meta (id INTEGER PRIMARY KEY, meta TEXT NOT NULL);
    CREATE TABLE catalog_links (name INTEGER, id INTEGER, PRIMARY KEY (name, id)) WITHOUT ROWID;
    CREATE TABLE catalog_expected (
        path TEXT NOT NULL,
        hash BLOB NOT NULL,
        moved_from TEXT,
        at INTEGER NOT NULL,
        PRIMARY KEY (path, hash)
    ) WITHOUT ROWID;
", "
    ALTER TABLE catalog_state ADD recipe BLOB;
    ALTER TABLE catalog_state ADD clock INTEGER NOT NULL DEFAULT 0;  -- the catalogue's own
    ALTER TABLE catalog_state ADD wall INTEGER NOT NULL DEFAULT 0;   -- the system's at that moment
    UPDATE catalog_state SET clock = max(
        sequence,
        coalesce((SELECT max(missing_since) FROM catalog_files), 0),
        coalesce((SELECT max(at) FROM catalog_expected), 0));
    UPDATE catalog_state SET wall = clock;
    ALTER TABLE catalog_files ADD arrived INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE catalog_files ADD former_id INTEGER;
    ALTER TABLE catalog_files ADD label TEXT;
    UPDATE catalog_files SET arrived = sequence;
    ALTER TABLE catalog_expected ADD content TEXT;
    CREATE TABLE catalog_texts (id INTEGER PRIMARY KEY, sketch BLOB NOT NULL, content TEXT NOT NULL, past TEXT);
    -- What notes held before they were much changed, with where they were and how they were labelled.
    CREATE TABLE catalog_earlier_texts (
        id INTEGER NOT NULL,
        until INTEGER NOT NULL,
        paths TEXT NOT NULL,
        label TEXT,
        sketch BLOB NOT NULL,
        PRIMARY KEY (id, until)
    );
    CREATE INDEX catalog_earlier_until ON catalog_earlier_texts (until);
    CREATE TABLE catalog_stamps (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE catalog_renames (old TEXT, new TEXT, is_certain INTEGER NOT NULL, PRIMARY KEY (old, new)) WITHOUT ROWID;
    -- For each set of privacy rules: how far the notes have been searched for private text, and what was found.
    CREATE TABLE catalog_searches (rules BLOB PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE catalog_copies (
        rules BLOB NOT NULL,
        id INTEGER NOT NULL,
        source_id INTEGER NOT NULL,
        source_path TEXT NOT NULL,
        sketch BLOB NOT NULL,
        PRIMARY KEY (rules, id)
    );
", "
    ALTER TABLE catalog_files ADD edited_since_release TEXT;
    -- The attachments that notes have ceased to use.
    CREATE TABLE catalog_former_uses (
        note INTEGER NOT NULL,
        file INTEGER NOT NULL,
        until INTEGER NOT NULL,
        PRIMARY KEY (note, file)
    ) WITHOUT ROWID;
", "
    ALTER TABLE catalog_files ADD first_known INTEGER NOT NULL DEFAULT 0;
    UPDATE catalog_files SET first_known = min(modified, changed);
", "
    CREATE INDEX catalog_changes ON catalog_files (sequence);
    CREATE TABLE catalog_pack (part INTEGER PRIMARY KEY, entries BLOB NOT NULL);
    CREATE TABLE catalog_unpacked (id INTEGER PRIMARY KEY);
    INSERT INTO catalog_unpacked SELECT id FROM catalog_files;
    CREATE TRIGGER catalog_added AFTER INSERT ON catalog_files
        BEGIN REPLACE INTO catalog_unpacked VALUES (new.id); END;
    CREATE TRIGGER catalog_updated AFTER UPDATE ON catalog_files
        BEGIN REPLACE INTO catalog_unpacked VALUES (old.id), (new.id); END;
    CREATE TRIGGER catalog_removed AFTER DELETE ON catalog_files
        BEGIN REPLACE INTO catalog_unpacked VALUES (old.id); END;
    CREATE TABLE catalog_surroundings (found TEXT);
    INSERT INTO catalog_surroundings VALUES (NULL);
", "
    DELETE FROM catalog_pack;
    REPLACE INTO catalog_unpacked SELECT id FROM catalog_files;
"];

const NOW_PRIVATE: &str = "whether a note was private. Its text now counts as private";
const EARLIER_PRIVATE: &str =
    "whether an earlier text of a note was private. It now counts as private";

/// Where privacy is in doubt, the note is private.
pub(crate) const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Json<Vec<VaultPath>>>(
        "catalog_files.former_paths",
        NOW_PRIVATE,
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_files SET former_paths = NULL, label = '"Private"' WHERE CAST(former_paths AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Vec<VaultPath>>>(
        "catalog_files.edited_since_release",
        NOW_PRIVATE,
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_files SET edited_since_release = NULL, label = '"Private"' WHERE CAST(edited_since_release AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Label>>("catalog_files.label", NOW_PRIVATE, |db, bad| {
        mend_with(
            db,
            bad,
            &[r#"UPDATE catalog_files SET label = '"Private"' WHERE CAST(label AS BLOB) = ?1"#],
        )
    }),
    RecordColumn::of::<Json<FileProblem>>(
        "catalog_files.problem",
        "why a file was not read. It is looked at again",
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_files SET problem = '"Unreadable"' WHERE CAST(problem AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Vec<VaultPath>>>(
        "catalog_earlier_texts.paths",
        EARLIER_PRIVATE,
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_earlier_texts SET paths = '[]', label = '"Private"' WHERE CAST(paths AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Label>>("catalog_earlier_texts.label", EARLIER_PRIVATE, |db, bad| {
        mend_with(
            db,
            bad,
            &[
                r#"UPDATE catalog_earlier_texts SET label = '"Private"' WHERE CAST(label AS BLOB) = ?1"#,
            ],
        )
    }),
];
