CREATE TABLE passes (
    id         TEXT PRIMARY KEY,
    job_id     INTEGER,           -- null for work that came from a command, not a job note
    job        TEXT NOT NULL,
    level      TEXT NOT NULL,
    options    TEXT NOT NULL,
    dry_run    INTEGER NOT NULL,
    started    INTEGER NOT NULL,  -- instants are milliseconds since 1970
    finished   INTEGER,           -- when its last run was concluded
    parked     TEXT,              -- why it cannot go on yet
    status     TEXT,
    answer     TEXT,
    cost       INTEGER NOT NULL DEFAULT 0,
    stale      INTEGER NOT NULL DEFAULT 0,  -- its changes have moved on since its note was written
    outcome_at INTEGER,           -- the last outcome, once nothing waits; `keep` counts from here
    note_path  TEXT,
    note_hash  BLOB,
    note_text  TEXT,
    pruned     INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX passes_by_job ON passes (job_id, started);
CREATE INDEX passes_open ON passes (started) WHERE finished IS NULL;
CREATE INDEX passes_stale ON passes (started) WHERE stale;
CREATE INDEX passes_kept ON passes (outcome_at) WHERE NOT pruned;

CREATE TABLE runs (
    pass      TEXT NOT NULL REFERENCES passes,
    number    INTEGER NOT NULL,
    work      TEXT NOT NULL,
    result    TEXT,               -- null until the run has ended
    plan      TEXT,               -- its draft, from then until it is entered in pass_changes
    delivery  TEXT,               -- an answer that waits for its daily note
    PRIMARY KEY (pass, number)
);
CREATE INDEX runs_undelivered ON runs (pass) WHERE delivery NOT NULL;

-- Each change that a pass drafted, and how far it has come.
CREATE TABLE pass_changes (
    id       INTEGER PRIMARY KEY,
    pass     TEXT NOT NULL REFERENCES passes,
    run      INTEGER NOT NULL,
    stage    TEXT NOT NULL,
    card     TEXT,                -- null once the pass is pruned
    change   TEXT,                -- null once nothing more can come of it
    remark   TEXT,
    batch    TEXT,                -- the journal's key for it, or the proposal that it waits in
    applied  TEXT,                -- its journal entry, and its place there
    target   TEXT NOT NULL,       -- the key of its path
    content  BLOB                 -- the owner's content there when it was drafted
);
CREATE INDEX pass_changes_by_run ON pass_changes (pass, run);
CREATE INDEX pass_changes_by_batch ON pass_changes (batch);
CREATE INDEX pass_changes_by_target ON pass_changes (target);

-- The notes that pruned passes created. Without this a job would take its own old notes for news.
CREATE TABLE pruned_creations (
    target TEXT PRIMARY KEY,
    job_id INTEGER,
    work   TEXT NOT NULL
);

CREATE TABLE pass_notices (
    pass TEXT NOT NULL REFERENCES passes,
    text TEXT NOT NULL,
    UNIQUE (pass, text)
);

-- Where each job stands with each note. Previews are kept apart, so they leave a note due.
CREATE TABLE note_history (
    job_id     INTEGER NOT NULL,
    dry_run    INTEGER NOT NULL,
    note_id    INTEGER NOT NULL,
    pass       TEXT NOT NULL,
    number     INTEGER NOT NULL,
    owner_hash BLOB NOT NULL,
    standing   TEXT NOT NULL,
    attempts   INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    PRIMARY KEY (job_id, dry_run, note_id)
) WITHOUT ROWID;
CREATE INDEX note_history_by_run ON note_history (pass, number);

CREATE TABLE proposals (
    id            TEXT PRIMARY KEY,
    pass          TEXT REFERENCES passes,
    job_id        INTEGER,
    job           TEXT NOT NULL,
    created       INTEGER NOT NULL,
    question      TEXT NOT NULL,
    notice        TEXT,           -- why an earlier note for this question was replaced
    note_path     TEXT,
    note_text     TEXT,
    stage         TEXT NOT NULL,
    choice        TEXT,           -- the answer to a backlog question
    missing_since INTEGER
);
CREATE INDEX proposals_live ON proposals (job_id) WHERE stage <> '"closed"';
CREATE INDEX proposals_by_pass ON proposals (pass);
CREATE INDEX proposals_by_path ON proposals (note_path);

-- Text that `output` wrote, which it may replace without asking.
CREATE TABLE own_output (
    target TEXT NOT NULL,
    text   BLOB NOT NULL,
    at     INTEGER NOT NULL,
    PRIMARY KEY (target, text)
) WITHOUT ROWID;
