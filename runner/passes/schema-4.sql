-- The change is still applied although the owner asked to undo it.
ALTER TABLE pass_changes ADD COLUMN resisted_undo INTEGER NOT NULL DEFAULT 0;
UPDATE pass_changes SET resisted_undo = 1 WHERE stage = 'applied' AND remark LIKE 'not undone%';

-- Its run note never goes into a log: the owner has made it theirs, or it is older than logs are.
ALTER TABLE passes ADD COLUMN keeps_note INTEGER NOT NULL DEFAULT 0;
UPDATE passes SET keeps_note = 1 WHERE note_path NOT NULL;

CREATE TABLE run_logs (
    id   INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    hash BLOB,  -- null until it is first written
    text TEXT NOT NULL DEFAULT ''
);

-- An entry lasts as long as its log, which may outlast its pass.
CREATE TABLE run_log_entries (
    pass     TEXT PRIMARY KEY,
    log      INTEGER NOT NULL REFERENCES run_logs (id),
    job      TEXT NOT NULL,
    status   TEXT NOT NULL,
    started  INTEGER NOT NULL,
    cost     INTEGER NOT NULL,
    can_undo INTEGER NOT NULL,
    text     TEXT NOT NULL
);
CREATE INDEX run_log_entries_by_log ON run_log_entries (log);

-- The notes that the runner has put in the trash, and that hold nothing of the owner's.
CREATE TABLE trashed_notes (name TEXT PRIMARY KEY, hash BLOB NOT NULL, at INTEGER NOT NULL);

-- Set if the pass is about its job, such as 'set-up', and no run of it.
ALTER TABLE passes ADD COLUMN errand TEXT;
