//! Run logs: notes that each take the place of many routine run notes.

use rusqlite::{Params, params};

use super::{PassId, Tables};
use crate::reports::{LogEntry, Written};
use crate::store::{Millis, StoreError};
use crate::vault::{Hash, VaultPath};

/// The record of which passes each run log holds.
pub(crate) struct RunLogs(pub(super) Tables);

/// One log note, and how full it is.
pub(crate) struct RunLog {
    id: i64,
    pub path: VaultPath,
    /// Of the text as the runner wrote it.
    pub hash: Option<Hash>,
    pub entries: usize,
    pub bytes: usize,
}

impl RunLogs {
    /// Oldest first.
    pub(crate) fn all(&self) -> Result<Vec<RunLog>, StoreError> {
        self.select("1", [])
    }

    pub(crate) fn holding(&self, pass: &PassId) -> Result<Option<RunLog>, StoreError> {
        let filter = "id = (SELECT log FROM run_log_entries WHERE pass = ?)";
        Ok(self.select(filter, [pass])?.pop())
    }

    /// Those whose passes are all pruned.
    pub(crate) fn spent(&self) -> Result<Vec<RunLog>, StoreError> {
        let filter = "id NOT IN (SELECT log FROM run_log_entries JOIN passes ON passes.id = pass
                      WHERE state <> 'pruned')";
        self.select(filter, [])
    }

    pub(crate) fn begin(&self, path: VaultPath) -> Result<RunLog, StoreError> {
        let insert = "INSERT INTO run_logs (path) VALUES (?) RETURNING id";
        let id = (self.0.store).write(|db| db.query_row(insert, [&path], |row| row.get(0)))?;
        Ok(RunLog {
            id,
            path,
            hash: None,
            entries: 0,
            bytes: 0,
        })
    }

    pub(crate) fn enter(&self, log: &RunLog, entry: &LogEntry) -> Result<(), StoreError> {
        let LogEntry {
            id,
            job,
            status,
            started,
            cost,
            can_undo,
            text,
        } = entry;
        self.0.execute(
            "REPLACE INTO run_log_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id,
                log.id,
                job,
                status,
                Millis(*started),
                cost,
                can_undo,
                text
            ],
        )
    }

    pub(crate) fn take_out(&self, pass: &PassId) -> Result<(), StoreError> {
        self.0
            .execute("DELETE FROM run_log_entries WHERE pass = ?", [pass])
    }

    /// Newest first.
    pub(crate) fn entries(&self, log: &RunLog) -> Result<Vec<LogEntry>, StoreError> {
        let query = "SELECT pass, job, status, started, cost, text, can_undo AND EXISTS (
                         SELECT 1 FROM passes WHERE passes.id = pass AND state <> 'pruned')
                     FROM run_log_entries WHERE log = ? ORDER BY started DESC";
        self.0.rows(query, [log.id], |row| {
            Ok(LogEntry {
                id: row.get(0)?,
                job: row.get(1)?,
                status: row.get(2)?,
                started: row.get::<_, Millis>(3)?.0,
                cost: row.get(4)?,
                text: row.get(5)?,
                can_undo: row.get(6)?,
            })
        })
    }

    pub(crate) fn written(&self, log: &RunLog) -> Result<Written, StoreError> {
        let query = "SELECT text FROM run_logs WHERE id = ?";
        Ok(Written {
            path: log.path.clone(),
            text: self
                .0
                .rows(query, [log.id], |row| row.get(0))?
                .pop()
                .unwrap_or_default(),
        })
    }

    pub(crate) fn keep(
        &self,
        log: &RunLog,
        Written { text, .. }: &Written,
    ) -> Result<(), StoreError> {
        let keep = "UPDATE run_logs SET hash = ?, text = ? WHERE id = ?";
        self.0.execute(keep, (Hash::of(text), text, log.id))
    }

    pub(crate) fn follow(&self, log: &RunLog, path: &VaultPath) -> Result<(), StoreError> {
        self.0
            .execute("UPDATE run_logs SET path = ? WHERE id = ?", (path, log.id))
    }

    pub(crate) fn forget(&self, log: &RunLog) -> Result<(), StoreError> {
        self.0
            .execute("DELETE FROM run_log_entries WHERE log = ?", [log.id])?;
        self.0
            .execute("DELETE FROM run_logs WHERE id = ?", [log.id])
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<RunLog>, StoreError> {
        let query = format!(
            "SELECT id, path, hash, octet_length(text),
                 (SELECT count(*) FROM run_log_entries WHERE log = run_logs.id)
             FROM run_logs WHERE {filter} ORDER BY id"
        );
        self.0.rows(&query, values, |row| {
            Ok(RunLog {
                id: row.get(0)?,
                path: row.get(1)?,
                hash: row.get(2)?,
                bytes: row.get(3)?,
                entries: row.get(4)?,
            })
        })
    }
}
