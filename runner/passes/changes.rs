//! Storing the changes of passes, and what they mean for the notes that their runs were about.

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};

use super::change::{card, intent};
use super::stored::{Keyword, Stored};
use super::work::random_tail;
use super::{
    ChangeRecord, PassId, PassRecord, Stage, Tables, choices, execute, history, pass_table, rows,
};
use crate::catalog::Snapshot;
use crate::changes::{Change, EntryId, Plan};
use crate::filing::Filings;
use crate::reports::ChangeCard;
use crate::store::StoreError;
use crate::vault::Hash;

/// The stored changes of all passes.
pub(crate) struct Changes(pub(super) Tables);

/// One run's draft, as policy has split it.
pub(crate) struct SplitDraft {
    pub run: usize,
    pub allowed: Plan,
    pub queued: Plan,
}

impl Changes {
    /// Turns drafts into changes. All that are allowed go to the journal together.
    pub(crate) fn enter(
        &self,
        pass: &PassRecord,
        drafts: &[SplitDraft],
        snapshot: &Snapshot,
    ) -> Result<(), StoreError> {
        let journal_key = format!("{}/{}", pass.id, random_tail(8));
        let is_choice = pass.job_id.is_some() && !pass.options.dry_run;
        let all = drafts
            .iter()
            .flat_map(|it| it.allowed.changes.iter().chain(&it.queued.changes));
        let filings = all
            .filter(|_| is_choice)
            .map(|change| Filings::of(change, snapshot));
        let mut filings = Vec::from_iter(filings).into_iter();
        self.0.store.write(|db| {
            for SplitDraft { run, allowed, queued } in drafts {
                for (plan, stage) in [(allowed, Stage::Allowed), (queued, Stage::Queued)] {
                    let stage = if pass.options.dry_run { Stage::Previewed } else { stage };
                    for change in &plan.changes {
                        execute(
                            db,
                            "INSERT INTO pass_changes (pass, run, stage, card, change, journal_key, target, content)
                             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                            params![
                                pass.id,
                                run,
                                Keyword(stage),
                                Stored(card(change)),
                                stage.is_open().then_some(Stored(change)),
                                (stage == Stage::Allowed).then_some(&journal_key),
                                change.action.path().key().as_str(),
                                content_before(change, snapshot),
                            ],
                        )?;
                        if let Some(filings) = filings.next() {
                            choices::enter(db, &pass.id, db.last_insert_rowid(), &filings)?;
                        }
                    }
                }
                execute(db, "UPDATE runs SET plan = NULL WHERE pass = ? AND number = ?", (&pass.id, run))?;
                history::follow_run(db, &pass.id, *run, self.0.clock.now())?;
            }
            pass_table::mark_unreported(db, &pass.id)
        })
    }

    pub(crate) fn save(&self, pass: &PassId, records: &[ChangeRecord]) -> Result<(), StoreError> {
        self.0
            .store
            .write(|db| save(db, pass, records, self.0.clock.now()))
    }

    /// For changes that are taken back unanswered. A proposal that loses one is closed, and what is
    /// left of it is proposed afresh.
    pub(crate) fn save_withdrawal(
        &self,
        pass: &PassId,
        records: &[ChangeRecord],
    ) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            save(db, pass, records, self.0.clock.now())?;
            let withdrawn = records
                .iter()
                .filter(|record| matches!(record.stage, Stage::Withdrawn | Stage::Replaced));
            withdrawn
                .filter_map(ChangeRecord::proposal)
                .try_for_each(|proposal| super::proposals::dissolve(db, proposal))
        })
    }

    /// In the order, and so with the numbers, that the run note gives them.
    pub(crate) fn of(&self, pass: &PassId) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select("pass = ?", [pass])
    }

    /// Those that may yet be applied.
    pub(crate) fn open(&self, pass: &PassId) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select(
            "pass = ? AND +stage IN ('allowed', 'approved', 'queued')",
            [pass],
        )
    }

    /// Likewise, but only of the runs that have one for the journal to take.
    pub(crate) fn beside_ready(&self, pass: &PassId) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select(
            "pass = ?1 AND +stage IN ('allowed', 'approved', 'queued') AND run IN (
                 SELECT run FROM pass_changes WHERE +pass = ?1 AND stage IN ('allowed', 'approved'))",
            [pass],
        )
    }

    /// The queued ones that no approval note asks about.
    pub(crate) fn unproposed(&self, pass: &PassId) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select(
            "pass = ? AND +stage = 'queued' AND +proposal IS NULL",
            [pass],
        )
    }

    pub(crate) fn first_in_proposal(
        &self,
        proposal: &str,
    ) -> Result<Option<ChangeRecord>, StoreError> {
        let first = "id = (SELECT min(id) FROM pass_changes WHERE proposal = ?)";
        Ok(self.select(first, [proposal])?.pop())
    }

    pub(crate) fn at(&self, pass: &PassId, stage: Stage) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select("pass = ? AND +stage = ?", (pass, Keyword(stage)))
    }

    /// In the order of its note.
    pub(crate) fn in_proposal(&self, proposal: &str) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select("proposal = ?", [proposal])
    }

    /// The answers of the job's earlier passes that wait for approval to replace the text at `place`.
    pub(crate) fn waiting_to_replace(
        &self,
        pass: &PassRecord,
        output: &Change,
        place: &str,
    ) -> Result<Vec<(PassId, ChangeRecord)>, StoreError> {
        let query = "SELECT pass, max(pass_changes.id) FROM pass_changes
                     JOIN runs USING (pass) JOIN passes ON passes.id = pass
                     WHERE target = ?1 AND +stage = 'queued' AND number = run AND job_id = ?2
                         AND place < (SELECT place FROM passes WHERE id = ?3)
                         AND json_valid(result) AND result ->> '$.is.replaces' = ?4
                     GROUP BY pass, run";
        let target = output.action.path().key();
        self.0.store.read(|db| {
            let values = (target.as_str(), pass.job_id, &pass.id, place);
            let mut waiting = Vec::new();
            for (pass, id) in rows::<(PassId, i64)>(db, query, values, |row| row.try_into())? {
                waiting.extend(
                    select(db, "id = ?", [id])?
                        .pop()
                        .map(|record| (pass, record)),
                );
            }
            Ok(waiting)
        })
    }

    /// The passes whose undo a crash has interrupted.
    pub(crate) fn undoing(&self) -> Result<Vec<PassId>, StoreError> {
        let query = "SELECT pass FROM pass_changes WHERE stage = 'undoing'
                     UNION SELECT id FROM passes WHERE unreported
                         AND EXISTS (SELECT 1 FROM pass_changes WHERE pass = passes.id AND +stage = 'undone')";
        self.0.rows(query, [], |row| row.get(0))
    }

    /// How many notes the pass has changed without approval so far.
    pub(crate) fn notes_changed_unasked(&self, pass: &PassId) -> Result<usize, StoreError> {
        let count = "SELECT count(DISTINCT target) FROM pass_changes
                     WHERE pass = ? AND +stage IN ('allowed', 'applied') AND proposal IS NULL";
        self.0
            .store
            .read(|db| db.query_row(count, [pass], |row| row.get(0)))
    }

    /// Whether the pass's job has proposed just this for the same content before, and the owner has
    /// declined it or is yet to answer.
    pub(crate) fn is_repeat(
        &self,
        pass: &PassRecord,
        change: &Change,
        snapshot: &Snapshot,
    ) -> Result<bool, StoreError> {
        let (target, content) = (change.action.path().key(), content_before(change, snapshot));
        let wanted = intent(&card(change));
        self.0.store.read(|db| {
            let asked: Vec<Stored<ChangeCard>> = rows(
                db,
                "SELECT card FROM pass_changes JOIN passes ON passes.id = pass
                 WHERE target = ? AND content IS ? AND job_id = ? AND pass <> ?
                     AND +stage IN ('queued', 'skipped', 'rejected')",
                (target.as_str(), content, pass.job_id, &pass.id),
                |row| row.get(0),
            )?;
            let refused = "SELECT 1 FROM pruned_refusals WHERE target = ? AND content IS ? AND job_id = ? AND intent = ?";
            Ok(asked.iter().any(|card| intent(&card.0) == wanted)
                || db.prepare_cached(refused)?.exists((target.as_str(), content, pass.job_id, wanted))?)
        })
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<ChangeRecord>, StoreError> {
        self.0.store.read(|db| select(db, filter, values))
    }
}

pub(super) fn select(
    db: &Connection,
    filter: &str,
    values: impl Params,
) -> rusqlite::Result<Vec<ChangeRecord>> {
    let query = format!(
        "SELECT id, run, stage, card, remark, change, proposal, journal_key, entry, position, resisted_undo
         FROM pass_changes WHERE {filter} ORDER BY run, id"
    );
    rows(db, &query, values, read_change)
}

/// Fails on a step that no transition allows, as from a copy that is out of date.
pub(super) fn save(
    db: &Connection,
    pass: &PassId,
    records: &[ChangeRecord],
    now: Timestamp,
) -> rusqlite::Result<()> {
    for record in records {
        let Keyword::<Stage>(stored) = db
            .prepare_cached("SELECT stage FROM pass_changes WHERE id = ?")?
            .query_row([record.id], |row| row.get(0))?;
        if !stored.leads_to(record.stage) {
            let step = format!("a change cannot go from {stored:?} to {:?}", record.stage);
            return Err(rusqlite::Error::ToSqlConversionFailure(step.into()));
        }
        execute(
            db,
            "UPDATE pass_changes SET stage = ?, card = ?, change = ?, remark = ?, proposal = ?,
                 journal_key = ?, entry = ?, position = ?, resisted_undo = ? WHERE id = ?",
            params![
                Keyword(record.stage),
                Stored(&record.card),
                record.change.as_ref().map(Stored),
                record.remark,
                record.proposal,
                record.journal_key,
                record.applied.map(|(entry, _)| entry.0),
                record.applied.map(|(_, position)| position),
                record.resisted_undo,
                record.id,
            ],
        )?;
        choices::follow(db, pass, record)?;
    }
    for same_run in records.chunk_by(|one, next| one.run == next.run) {
        history::follow_run(db, pass, same_run[0].run, now)?;
    }
    if records
        .iter()
        .any(|record| record.stage == Stage::Conflict || record.resisted_undo())
    {
        execute(db, "UPDATE passes SET dismissed = 0 WHERE id = ?", [pass])?;
    }
    pass_table::mark_unreported(db, pass)
}

fn read_change(row: &Row) -> rusqlite::Result<ChangeRecord> {
    Ok(ChangeRecord {
        id: row.get(0)?,
        run: row.get(1)?,
        stage: row.get::<_, Keyword<_>>(2)?.0,
        card: row.get::<_, Stored<_>>(3)?.0,
        remark: row.get(4)?,
        resisted_undo: row.get(10)?,
        change: row.get::<_, Option<Stored<_>>>(5)?.map(|change| change.0),
        proposal: row.get(6)?,
        journal_key: row.get(7)?,
        applied: row.get::<_, Option<i64>>(8)?.map(EntryId).zip(row.get(9)?),
        is_newly_exchanged: false,
    })
}

fn content_before(change: &Change, snapshot: &Snapshot) -> Option<Hash> {
    snapshot
        .get(change.action.path())
        .map(|entry| entry.owner_hash)
}
