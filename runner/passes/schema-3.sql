-- The versions of a note that a job had handled before the one in note_history.
CREATE TABLE handled_versions (
    job_id     INTEGER NOT NULL,
    note_id    INTEGER NOT NULL,
    owner_hash BLOB NOT NULL,
    UNIQUE (job_id, note_id, owner_hash)
);

-- The notes that a run's answer may tell of. It is kept as long as the answer, which outlasts the run.
CREATE TABLE run_exposures (
    pass     TEXT NOT NULL REFERENCES passes (id) ON DELETE CASCADE,
    number   INTEGER NOT NULL,
    exposure TEXT NOT NULL,
    PRIMARY KEY (pass, number)
);
