-- One row for each request. Money is in billionths of a dollar.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    day TEXT NOT NULL,
    run TEXT NOT NULL,
    job TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    tier TEXT NOT NULL,
    -- 'open' and 'batched' rows hold their reservation in `cost`; any other value is final.
    basis TEXT NOT NULL,
    cost INTEGER NOT NULL,
    reserved INTEGER NOT NULL,
    -- The lock that the process with this request in flight holds.
    spender INTEGER NOT NULL,
    input INTEGER NOT NULL DEFAULT 0,
    cache_read INTEGER NOT NULL DEFAULT 0,
    cache_write INTEGER NOT NULL DEFAULT 0,
    output INTEGER NOT NULL DEFAULT 0,
    reasoning INTEGER NOT NULL DEFAULT 0,
    audio_seconds INTEGER NOT NULL DEFAULT 0,
    credits INTEGER NOT NULL DEFAULT 0,
    quota TEXT,
    quota_tokens INTEGER NOT NULL,
    -- What was sent, so that the next request of the run can tell that it extends this one.
    messages INTEGER,
    digest BLOB
);
CREATE INDEX ledger_by_run ON ledger (run);
CREATE INDEX ledger_by_day ON ledger (day);
CREATE INDEX ledger_held ON ledger (basis) WHERE basis IN ('open', 'batched');
CREATE INDEX ledger_by_quota ON ledger (quota, at) WHERE quota IS NOT NULL;

-- Sums of the final rows, so that neither a report nor a cap check reads the ledger itself.
CREATE TABLE ledger_totals (
    day TEXT NOT NULL,
    job TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    runs INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    guessed INTEGER NOT NULL,
    unconfirmed INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    cache_saved INTEGER NOT NULL,
    cache_premium INTEGER NOT NULL,
    batch_saved INTEGER NOT NULL,
    flex_saved INTEGER NOT NULL,
    PRIMARY KEY (day, job, provider, model, kind)
) WITHOUT ROWID;
CREATE TABLE ledger_days (day TEXT PRIMARY KEY, cost INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE skipped_runs (day TEXT NOT NULL, job TEXT NOT NULL, runs INTEGER NOT NULL, PRIMARY KEY (day, job)) WITHOUT ROWID;

CREATE TABLE budget_day (
    only INTEGER PRIMARY KEY,
    day TEXT NOT NULL,
    clock_behind_since INTEGER,
    witness TEXT,
    ends INTEGER NOT NULL
);

-- `model` is empty when the whole provider is paused.
CREATE TABLE provider_pauses (
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    address TEXT NOT NULL,
    kind TEXT NOT NULL,
    why TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    strikes INTEGER NOT NULL,
    PRIMARY KEY (provider, model)
) WITHOUT ROWID;

CREATE TABLE key_allowances (provider TEXT PRIMARY KEY, requests_per_day INTEGER NOT NULL, asked INTEGER NOT NULL);

-- The label is on the disk before the batch is submitted; `remote` is the provider's id for it.
CREATE TABLE batches (label TEXT PRIMARY KEY, model TEXT NOT NULL, sent INTEGER NOT NULL, remote TEXT, trouble TEXT);
CREATE TABLE batch_entries (
    run TEXT PRIMARY KEY,
    ledger INTEGER NOT NULL UNIQUE REFERENCES ledger,
    model TEXT NOT NULL,
    queued INTEGER NOT NULL,
    shrunk_by TEXT NOT NULL,
    label TEXT REFERENCES batches ON DELETE SET NULL,
    -- The digest of the messages that the outcome was handed out for.
    delivered BLOB,
    outcome TEXT,
    request TEXT
);
CREATE INDEX batch_entries_by_label ON batch_entries (label) WHERE outcome IS NULL;
