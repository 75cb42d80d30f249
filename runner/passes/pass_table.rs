//! Finding passes, and moving them from state to state.

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};

use super::stored::{Keyword, Stored};
use super::{
    Conclusion, NewPass, Parked, PassId, PassOptions, PassRecord, PassState, Tables, Yield,
    execute, history, runs,
};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::reports::Written;
use crate::store::{Millis, StoreError};
use crate::vault::{Hash, VaultPath};

/// The stored passes, with a method for each transition.
pub(crate) struct Passes(pub(super) Tables);

/// The run note of a pass that can still be undone.
pub(crate) struct KeptNote {
    pub pass: PassId,
    pub path: VaultPath,
    /// Of the text as the runner wrote it.
    pub hash: Hash,
    /// A log has taken its place. Sync may yet bring it back, with a tick.
    pub is_logged: bool,
}

impl Passes {
    /// Takes the caller's transaction, so that a slot is used up together with its pass.
    pub(crate) fn start(&self, db: &Connection, pass: &NewPass) -> rusqlite::Result<()> {
        insert(db, pass, self.0.clock.now())
    }

    /// A command's one run, which has ended already. No job drives it, so it starts out waiting.
    pub(crate) fn record_command(&self, pass: &NewPass, left: &Yield) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            insert(db, pass, self.0.clock.now())?;
            runs::end(db, &pass.id, 1, left)?;
            let finish = "UPDATE passes SET state = 'waiting', finished = started, unreported = 1 WHERE id = ?";
            execute(db, finish, [&pass.id])
        })
    }

    pub(crate) fn park(&self, id: &PassId, parked: &Parked) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE passes SET state = 'parked', awaited = ?, until = ?, why = ?, unreported = 1
             WHERE id = ? AND finished IS NULL",
            (
                Keyword(parked.awaited),
                parked.until.map(Millis),
                &parked.why,
                id,
            ),
        )
    }

    pub(crate) fn resume(&self, id: &PassId) -> Result<(), StoreError> {
        self.0.store.write(|db| resume(db, id))
    }

    /// Records what the run note now says. This is the only way in which a pass closes.
    pub(crate) fn conclude(
        &self,
        id: &PassId,
        conclusion: &Conclusion,
        cost: Money,
    ) -> Result<(), StoreError> {
        let now = Millis(self.0.clock.now());
        self.0.store.write(|db| {
            if !conclusion.has_runs_left {
                execute(
                    db,
                    "UPDATE passes SET state = iif(?2, 'waiting', 'closed'), status = ?4,
                         finished = coalesce(finished, ?3), closed = iif(?2, NULL, coalesce(closed, ?3)),
                         awaited = NULL, until = NULL, why = NULL
                     WHERE id = ?1 AND state <> 'pruned'",
                    (id, conclusion.waits, now, Keyword(conclusion.status)),
                )?;
            }
            execute(
                db,
                "UPDATE passes SET status = ?, answer = ?, cost = ?, unreported = 0
                 WHERE id = ? AND state <> 'pruned'",
                (Keyword(conclusion.status), &conclusion.answer, cost, id),
            )
        })
    }

    /// The owner has seen what went wrong so far, but not how a pass that is under way will end.
    pub(crate) fn dismiss_all(&self) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE passes SET dismissed = 1 WHERE NOT dismissed AND status <> 'succeeded'
                AND state NOT IN ('running', 'parked')",
            [],
        )
    }

    /// A sentence for the top of the run note.
    pub(crate) fn add_notice(&self, id: &PassId, text: &str) -> Result<(), StoreError> {
        self.0.store.write(|db| add_notice(db, id, text))
    }

    pub(crate) fn notices(&self, id: &PassId) -> Result<Vec<String>, StoreError> {
        let query = "SELECT text FROM pass_notices WHERE pass = ? ORDER BY place";
        self.0.rows(query, [id], |row| row.get(0))
    }

    pub(crate) fn get(&self, id: &PassId) -> Result<PassRecord, StoreError> {
        Ok(self
            .if_kept(id)?
            .ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    pub(crate) fn if_kept(&self, id: &PassId) -> Result<Option<PassRecord>, StoreError> {
        Ok(self.select("id = ?", [id])?.pop())
    }

    /// By its id, or the random tail of it.
    pub(crate) fn find(&self, id: &str) -> Result<Option<PassRecord>, StoreError> {
        let mut found = self.select("id = ?1 OR substr(id, -6) = ?1", [id])?;
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// Those with runs left, oldest first.
    pub(crate) fn unfinished(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select("state IN ('running', 'parked') ORDER BY +place", [])
    }

    /// Those with something to write or take back, or to say in their run note.
    pub(crate) fn in_motion(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "id IN (SELECT id FROM passes WHERE unreported AND state <> 'running'
                    UNION SELECT pass FROM pass_changes WHERE stage IN ('allowed', 'approved', 'undoing'))
             ORDER BY +place",
            [],
        )
    }

    pub(crate) fn is_unreported(&self, id: &PassId) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM passes WHERE id = ? AND unreported";
        Ok(!self.0.rows(query, [id], |_| Ok(()))?.is_empty())
    }

    /// Finished ones with an answer that waits for its note to exist.
    pub(crate) fn undelivered(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "id IN (SELECT pass FROM runs WHERE delivery NOT NULL) AND +state = 'waiting' ORDER BY +place",
            [],
        )
    }

    /// Those with a change that was left out or not undone, which the owner has yet to hear of.
    pub(crate) fn with_conflicts(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "id IN (SELECT pass FROM pass_changes WHERE stage = 'conflict'
                    UNION SELECT id FROM passes WHERE state = 'closed' AND status = 'conflict') AND NOT dismissed ORDER BY +place",
            [],
        )
    }

    /// The job's latest finished pass that was not a preview.
    pub(crate) fn last(&self, job: NoteId) -> Result<Option<PassRecord>, StoreError> {
        let filter = "job_id = ? AND finished NOT NULL AND NOT dry_run ORDER BY place DESC LIMIT 1";
        Ok(self.select(filter, [job])?.pop())
    }

    /// Likewise, of those that did not fail.
    pub(crate) fn last_good(&self, job: NoteId) -> Result<Option<PassRecord>, StoreError> {
        let filter = "job_id = ? AND finished NOT NULL AND NOT dry_run AND status <> 'failed'
                      AND errand IS NULL ORDER BY place DESC LIMIT 1";
        Ok(self.select(filter, [job])?.pop())
    }

    /// Newest first.
    pub(crate) fn recent(
        &self,
        job: Option<&str>,
        limit: u32,
    ) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "?1 IS NULL OR job = ?1 COLLATE NOCASE ORDER BY place DESC LIMIT ?2",
            (job, limit),
        )
    }

    pub(crate) fn note(&self, id: &PassId) -> Result<Option<Written>, StoreError> {
        let query = "SELECT note_path, note_text FROM passes WHERE id = ? AND note_path NOT NULL";
        let read = |row: &Row| {
            Ok(Written {
                path: row.get(0)?,
                text: row.get(1)?,
            })
        };
        Ok(self.0.rows(query, [id], read)?.pop())
    }

    pub(crate) fn kept_notes(&self) -> Result<Vec<KeptNote>, StoreError> {
        self.select_notes("1", [])
    }

    /// Those that may go into a log, or have: all but those of the `latest` passes and each job's last.
    pub(crate) fn routine_notes_before(&self, latest: usize) -> Result<Vec<KeptNote>, StoreError> {
        let filter = "state = 'closed' AND status NOT IN ('failed', 'limited', 'conflict') AND NOT keeps_note
            AND place <= (SELECT place FROM passes WHERE note_path NOT NULL ORDER BY place DESC LIMIT 1 OFFSET ?)
            AND place NOT IN (SELECT max(place) FROM passes
                WHERE note_path NOT NULL AND job_id NOT NULL AND finished NOT NULL AND NOT dry_run GROUP BY job_id)";
        self.select_notes(filter, [latest])
    }

    /// The pass's run note is never to go into a log.
    pub(crate) fn leave_note(&self, id: &PassId) -> Result<(), StoreError> {
        self.0
            .execute("UPDATE passes SET keeps_note = 1 WHERE id = ?", [id])
    }

    pub(crate) fn keep_note(
        &self,
        id: &PassId,
        Written { path, text }: &Written,
    ) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE passes SET note_path = ?, note_hash = ?, note_text = ? WHERE id = ?",
            (path, Hash::of(text), text, id),
        )
    }

    pub(crate) fn follow_note(&self, id: &PassId, path: &VaultPath) -> Result<(), StoreError> {
        self.0
            .execute("UPDATE passes SET note_path = ? WHERE id = ?", (path, id))
    }

    fn select_notes(&self, filter: &str, values: impl Params) -> Result<Vec<KeptNote>, StoreError> {
        let query = format!(
            "SELECT id, note_path, note_hash, id IN (SELECT pass FROM run_log_entries)
             FROM passes WHERE note_path NOT NULL AND {filter} ORDER BY place"
        );
        self.0.rows(&query, values, |row| {
            Ok(KeptNote {
                pass: row.get(0)?,
                path: row.get(1)?,
                hash: row.get(2)?,
                is_logged: row.get(3)?,
            })
        })
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<PassRecord>, StoreError> {
        let query = format!(
            "SELECT id, job_id, job, level, dry_run, backlog, again, errand, state, awaited, until, why,
                    started, finished, status, dismissed, answer, cost,
                    coalesce((SELECT path FROM run_log_entries JOIN run_logs ON run_logs.id = log
                              WHERE pass = passes.id), note_path) AS note_path
             FROM passes WHERE {filter}"
        );
        self.0.rows(&query, values, read_pass)
    }
}

pub(super) fn insert(db: &Connection, pass: &NewPass, now: Timestamp) -> rusqlite::Result<()> {
    let NewPass {
        id,
        author,
        work,
        options,
    } = pass;
    execute(
        db,
        "INSERT INTO passes (id, job_id, job, level, dry_run, backlog, again, errand, state, started)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running', ?)",
        params![
            id,
            author.job_id,
            author.name,
            Keyword(author.level),
            options.dry_run,
            options.backlog,
            options.again,
            options.errand.map(Keyword),
            Millis(now)
        ],
    )?;
    for (number, work) in (1..).zip(work) {
        let add_run = "INSERT INTO runs (pass, number, work) VALUES (?, ?, ?)";
        execute(db, add_run, (id, number, Stored(work)))?;
        for note in work.subject.notes() {
            if let Some(job) = author.job_id {
                history::open(db, (job, options.dry_run), (id, number), note, now)?;
            }
        }
    }
    Ok(())
}

pub(super) fn resume(db: &Connection, id: &PassId) -> rusqlite::Result<()> {
    execute(
        db,
        "UPDATE passes SET state = 'running', awaited = NULL, until = NULL, why = NULL
         WHERE id = ? AND state = 'parked'",
        [id],
    )
}

/// Says that the pass has something to carry out or to report, so that a restart sees to it.
pub(super) fn mark_unreported(db: &Connection, id: &PassId) -> rusqlite::Result<()> {
    execute(db, "UPDATE passes SET unreported = 1 WHERE id = ?", [id])
}

pub(super) fn add_notice(db: &Connection, id: &PassId, text: &str) -> rusqlite::Result<()> {
    execute(
        db,
        "INSERT OR IGNORE INTO pass_notices (pass, text) VALUES (?, ?)",
        (id, text),
    )?;
    mark_unreported(db, id)
}

fn read_pass(row: &Row) -> rusqlite::Result<PassRecord> {
    let instant =
        |column| Ok::<_, rusqlite::Error>(row.get::<_, Option<Millis>>(column)?.map(|at| at.0));
    let state = match row.get::<_, String>("state")?.as_str() {
        "running" => PassState::Running,
        "parked" => PassState::Parked(Parked {
            awaited: row.get::<_, Keyword<_>>("awaited")?.0,
            until: instant("until")?,
            why: row.get("why")?,
        }),
        "waiting" => PassState::Waiting,
        "closed" => PassState::Closed,
        _ => PassState::Pruned,
    };
    Ok(PassRecord {
        id: row.get("id")?,
        job_id: row.get("job_id")?,
        job: row.get("job")?,
        level: row.get::<_, Keyword<_>>("level")?.0,
        options: PassOptions {
            dry_run: row.get("dry_run")?,
            backlog: row.get("backlog")?,
            again: row.get("again")?,
            errand: row.get::<_, Option<Keyword<_>>>("errand")?.map(|it| it.0),
        },
        state,
        started: row.get::<_, Millis>("started")?.0,
        finished: instant("finished")?,
        status: row
            .get::<_, Option<Keyword<_>>>("status")?
            .map(|status| status.0),
        dismissed: row.get("dismissed")?,
        answer: row.get("answer")?,
        cost: row.get("cost")?,
        note: row.get("note_path")?,
    })
}
