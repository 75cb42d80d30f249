CREATE TABLE service_jobs (
    job_id  INTEGER PRIMARY KEY,
    state   TEXT NOT NULL DEFAULT '{}',
    scope   BLOB,                       -- the keys that chose its notes
    scanned INTEGER NOT NULL DEFAULT 0  -- the catalogue's sequence when they were last chosen
);

-- The notes that a job still has business with. The rest cost nothing until they change.
CREATE TABLE service_notes (
    job_id    INTEGER NOT NULL,
    note_id   INTEGER NOT NULL,
    seen      INTEGER NOT NULL,
    mark      TEXT,
    due_since INTEGER,  -- the change that first made it due for a slot
    PRIMARY KEY (job_id, note_id)
) WITHOUT ROWID;

CREATE TABLE service_set_aside (
    job_id     INTEGER NOT NULL,
    note_id    INTEGER NOT NULL,
    owner_hash BLOB NOT NULL,
    PRIMARY KEY (job_id, note_id)
) WITHOUT ROWID;

CREATE TABLE service_tallies (
    job_id  INTEGER NOT NULL,
    note_id INTEGER NOT NULL,
    since   INTEGER NOT NULL,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (job_id, note_id)
) WITHOUT ROWID;

CREATE TABLE service_custody (
    starts     INTEGER NOT NULL,  -- passes started; Status.md repeats it, which exposes a restored store
    offered_to TEXT               -- the other store whose vault we last offered to take over
);
INSERT INTO service_custody VALUES (0, NULL);
