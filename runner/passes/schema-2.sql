-- Every state gets a column that is checked, and stored JSON gets its format's number.
ALTER TABLE passes RENAME TO passes_1;
ALTER TABLE runs RENAME TO runs_1;
ALTER TABLE pass_changes RENAME TO pass_changes_1;
ALTER TABLE pass_notices RENAME TO pass_notices_1;
ALTER TABLE note_history RENAME TO note_history_1;
ALTER TABLE proposals RENAME TO proposals_1;

-- Instants are milliseconds since 1970.
CREATE TABLE passes (
    place      INTEGER PRIMARY KEY,  -- their order, whatever the clock said
    id         TEXT NOT NULL UNIQUE,
    job_id     INTEGER,              -- null for work that came from a command
    job        TEXT NOT NULL,
    level      TEXT NOT NULL,
    dry_run    INTEGER NOT NULL,
    backlog    INTEGER NOT NULL,
    again      INTEGER NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('running', 'parked', 'waiting', 'closed', 'pruned')),
    started    INTEGER NOT NULL,
    finished   INTEGER CHECK ((finished IS NULL) = (state IN ('running', 'parked'))),
    closed     INTEGER CHECK ((closed NOT NULL) = (state IN ('closed', 'pruned'))),
    awaited    TEXT CHECK ((awaited NOT NULL) = (state = 'parked') AND awaited IN
                   ('turn', 'call', 'approvals', 'tomorrow', 'batch', 'cap', 'provider')),
    until      INTEGER CHECK ((until IS NULL) = (awaited IS NULL OR awaited IN ('call', 'approvals'))),
    why        TEXT CHECK ((why NOT NULL) = (state = 'parked')),
    status     TEXT CHECK (status IN ('succeeded', 'waiting', 'limited', 'failed', 'conflict',
                   'unchanged', 'rejected', 'replaced', 'undone')),
    answer     TEXT NOT NULL DEFAULT '',
    cost       INTEGER NOT NULL DEFAULT 0,
    unreported INTEGER NOT NULL DEFAULT 0,  -- it has moved on since its run note was written
    dismissed  INTEGER NOT NULL DEFAULT 0,  -- the owner has seen what went wrong
    note_path  TEXT CHECK (note_path IS NULL OR state <> 'pruned'),
    note_hash  BLOB CHECK ((note_hash IS NULL) = (note_path IS NULL)),
    note_text  TEXT CHECK ((note_text IS NULL) = (note_path IS NULL)),
    CHECK (state NOT IN ('closed', 'pruned') OR status IS NOT 'waiting')
);
INSERT INTO passes
SELECT place, id, job_id, job, trim(level, '"'), dry_run,
    instr(options, '"bulk":true') > 0, instr(options, '"again":true') > 0,
    state, started, finished, iif(state IN ('closed', 'pruned'), outcome_at, NULL),
    iif(state = 'parked', awaited, NULL),
    iif(state = 'parked' AND awaited NOT IN ('call', 'approvals'),
        coalesce(CAST(unixepoch(parked ->> 'until', 'subsec') * 1000 AS INTEGER), 0), NULL),
    iif(state = 'parked', coalesce(parked ->> 'why', ''), NULL),
    iif(state IN ('closed', 'pruned') AND status = '"waiting"', 'succeeded', trim(status, '"')),
    coalesce(answer, ''), cost, stale OR (NOT pruned AND EXISTS (
        SELECT 1 FROM pass_changes_1 WHERE pass = old.id
        AND stage IN ('"skipped"', '"rejected"', '"replaced"', '"conflict"', '"undone"'))),
    outcome_at NOT NULL AND status = '"succeeded"', note_path, note_hash, note_text
FROM (
    SELECT rowid AS place, *,
        CASE WHEN pruned THEN 'pruned'
            WHEN finished NOT NULL THEN iif(outcome_at IS NULL, 'waiting', 'closed')
            WHEN json_valid(parked) THEN 'parked'
            ELSE 'running' END AS state,
        CASE WHEN json_valid(parked) IS NOT 1 THEN NULL
            WHEN parked ->> 'why' LIKE 'A web or MCP call%' THEN 'call'
            WHEN parked ->> 'until' IS NULL THEN 'approvals'
            WHEN parked ->> 'at_cap' THEN 'cap'
            WHEN parked ->> 'trouble' THEN 'provider'
            WHEN parked ->> 'why' LIKE 'The backlog goes on%' THEN 'tomorrow'
            WHEN parked ->> 'why' LIKE '%batch%' THEN 'batch'
            ELSE 'turn' END AS awaited
    FROM passes_1
) AS old;

CREATE TABLE runs (
    pass     TEXT NOT NULL REFERENCES passes (id),
    number   INTEGER NOT NULL,
    work     TEXT NOT NULL,
    result   TEXT,  -- null until the run has ended
    plan     TEXT,  -- its draft, from then until it is entered among the changes
    delivery TEXT,  -- an answer that waits for its note to exist
    PRIMARY KEY (pass, number),
    CHECK (result NOT NULL OR (plan IS NULL AND delivery IS NULL))
);
INSERT INTO runs
SELECT pass, number, '{"v":1,"is":' || work || '}', '{"v":1,"is":' || result || '}',
    '{"v":1,"is":' || plan || '}', '{"v":1,"is":' || delivery || '}'
FROM runs_1;

CREATE TABLE proposals (
    place         INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    pass          TEXT REFERENCES passes (id),
    job_id        INTEGER,
    job           TEXT NOT NULL,
    created       INTEGER NOT NULL,
    question      TEXT NOT NULL,
    notice        TEXT,  -- why an earlier note for this question was replaced
    state         TEXT NOT NULL CHECK (state IN ('new', 'pending', 'deleted', 'decided', 'spoilt', 'closed')),
    note_path     TEXT CHECK (note_path NOT NULL OR state NOT IN ('pending', 'deleted')),
    note_text     TEXT CHECK (note_text NOT NULL OR state NOT IN ('pending', 'deleted')),
    choice        TEXT CHECK (choice IN ('try-three', 'all', 'only-new')),  -- for a backlog
    missing_since INTEGER  -- its note has been gone or empty since then
);
INSERT INTO proposals
SELECT rowid, id, pass, job_id, job, created, '{"v":1,"is":' || question || '}', notice,
    trim(stage, '"'), note_path, note_text, trim(choice, '"'), missing_since
FROM proposals_1;

CREATE TABLE pass_changes (
    id          INTEGER PRIMARY KEY,
    pass        TEXT NOT NULL REFERENCES passes (id),
    run         INTEGER NOT NULL,
    stage       TEXT NOT NULL CHECK (stage IN ('allowed', 'approved', 'queued', 'applied', 'undoing',
                    'undone', 'skipped', 'rejected', 'replaced', 'withdrawn', 'expired', 'conflict', 'previewed')),
    card        TEXT NOT NULL,
    change      TEXT CHECK (change NOT NULL OR stage NOT IN ('allowed', 'approved', 'queued')),
    remark      TEXT,
    proposal    TEXT,
    journal_key TEXT CHECK (journal_key NOT NULL OR stage NOT IN ('allowed', 'approved')),
    entry       INTEGER CHECK (entry NOT NULL OR stage NOT IN ('applied', 'undoing', 'undone')),
    position    INTEGER CHECK ((position IS NULL) = (entry IS NULL)),  -- within that journal entry
    target      TEXT NOT NULL,  -- the key of its path
    content     BLOB            -- the owner's content there when it was drafted
);
INSERT INTO pass_changes
SELECT id, pass, run, trim(stage, '"'), '{"v":1,"is":' || card || '}', '{"v":1,"is":' || change || '}',
    remark, (SELECT id FROM proposals_1 WHERE proposals_1.id = batch),
    iif(stage = '"queued"', NULL, batch),
    CASE WHEN json_valid(applied) THEN applied ->> 0 WHEN applied NOT NULL THEN 0 END,
    CASE WHEN json_valid(applied) THEN applied ->> 1 WHEN applied NOT NULL THEN 0 END,
    target, content
FROM pass_changes_1 WHERE card NOT NULL;

-- What the owner declined in passes that are pruned, so that the job does not ask again.
CREATE TABLE pruned_refusals (
    target  TEXT NOT NULL,
    job_id  INTEGER NOT NULL,
    intent  BLOB NOT NULL,
    content BLOB,
    PRIMARY KEY (target, job_id, intent)
) WITHOUT ROWID;

UPDATE pruned_creations SET work = '{"v":1,"is":' || work || '}';

CREATE TABLE pass_notices (
    place INTEGER PRIMARY KEY,
    pass  TEXT NOT NULL REFERENCES passes (id),
    text  TEXT NOT NULL,
    UNIQUE (pass, text)
);
INSERT INTO pass_notices SELECT rowid, pass, text FROM pass_notices_1;

-- Where each job stands with each note. Previews are kept apart, so they leave a note due.
CREATE TABLE note_history (
    job_id     INTEGER NOT NULL,
    dry_run    INTEGER NOT NULL,
    note_id    INTEGER NOT NULL,
    pass       TEXT NOT NULL,
    number     INTEGER NOT NULL,
    owner_hash BLOB NOT NULL,
    standing   TEXT NOT NULL CHECK (standing IN
                   ('open', 'done', 'pending', 'declined', 'due-again', 'previewed', 'failed', 'unfinished')),
    attempts   INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    PRIMARY KEY (job_id, dry_run, note_id)
) WITHOUT ROWID;
INSERT INTO note_history
SELECT job_id, dry_run, note_id, pass, number, owner_hash,
    replace(lower(trim(standing, '"')), 'dueagain', 'due-again'), attempts, at
FROM note_history_1;

-- An instant that the clock has shown once, and that pruning trusts when it shows a later one.
CREATE TABLE pruning (only INTEGER PRIMARY KEY CHECK (only = 1), witnessed INTEGER NOT NULL);

DROP TABLE pass_notices_1;
DROP TABLE pass_changes_1;
DROP TABLE proposals_1;
DROP TABLE runs_1;
DROP TABLE note_history_1;
DROP TABLE passes_1;

CREATE INDEX passes_by_job ON passes (job_id, place);
CREATE INDEX passes_by_state ON passes (state, closed);
CREATE INDEX passes_unreported ON passes (place) WHERE unreported;
CREATE INDEX runs_undelivered ON runs (pass) WHERE delivery NOT NULL;
CREATE INDEX proposals_live ON proposals (job_id) WHERE state <> 'closed';
CREATE INDEX proposals_by_pass ON proposals (pass);
CREATE INDEX proposals_by_path ON proposals (note_path);
CREATE INDEX pass_changes_by_run ON pass_changes (pass, run);
CREATE INDEX pass_changes_by_stage ON pass_changes (stage);
CREATE INDEX pass_changes_by_proposal ON pass_changes (proposal) WHERE proposal NOT NULL;
CREATE INDEX pass_changes_by_target ON pass_changes (target);
CREATE INDEX note_history_by_run ON note_history (pass, number);
