//! Each change that a pass drafted, on its way to the vault or to being dropped.

use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use serde::{Deserialize, Serialize};

use super::{Ending, Passes, RunResult, Standing, mark_stale, set_standing};
use crate::changes::{Action, Change, EntryId, Plan};
use crate::reports::{ChangeCard, ChangeState};
use crate::run::PassId;
use crate::store::{Json, StoreError};
use crate::vault::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Policy lets it through, and the journal has yet to take it.
    Allowed,
    /// The owner lets it through, and the journal has yet to take it.
    Approved,
    Queued,
    Applied,
    Skipped,
    Rejected,
    Replaced,
    Conflict,
    Previewed,
    Undone,
}

impl Stage {
    pub fn is_open(self) -> bool {
        self.is_ready() || self == Self::Queued
    }

    pub fn is_ready(self) -> bool {
        matches!(self, Self::Allowed | Self::Approved)
    }
}

impl From<Stage> for ChangeState {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Allowed | Stage::Approved | Stage::Queued => Self::Waiting,
            Stage::Applied => Self::Applied,
            Stage::Skipped => Self::Skipped,
            Stage::Rejected => Self::Rejected,
            Stage::Replaced => Self::Replaced,
            Stage::Conflict => Self::Conflict,
            Stage::Previewed => Self::Previewed,
            Stage::Undone => Self::Undone,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangeRecord {
    #[serde(skip)]
    pub(in crate::run) id: i64,
    #[serde(skip)]
    pub run: usize,
    pub stage: Stage,
    #[serde(flatten)]
    pub card: ChangeCard,
    pub remark: Option<String>,
    /// Kept only while the stage is open.
    #[serde(skip)]
    pub(in crate::run) change: Option<Change>,
    /// The journal's key for it, or the proposal that it waits in.
    #[serde(skip)]
    pub(in crate::run) batch: Option<String>,
    /// Its journal entry, and its place there.
    #[serde(skip)]
    pub(in crate::run) applied: Option<(EntryId, usize)>,
}

impl ChangeRecord {
    pub(in crate::run) fn new(run: usize, stage: Stage, change: Change) -> Self {
        Self {
            id: 0,
            run,
            stage,
            card: card(&change),
            remark: None,
            change: Some(change),
            batch: None,
            applied: None,
        }
    }

    pub fn describe(&self) -> String {
        let to = self
            .card
            .destination
            .as_ref()
            .map(|to| format!(" to {to}"))
            .unwrap_or_default();
        format!("{} {}{to}", self.card.action, self.card.path)
    }
}

pub(in crate::run) fn plan(open: &[ChangeRecord]) -> Plan {
    Plan {
        changes: open
            .iter()
            .filter_map(|record| record.change.clone())
            .collect(),
    }
}

pub(in crate::run) fn card(change: &Change) -> ChangeCard {
    let rules = change.sparing_rules();
    let detail = match &change.action {
        Action::MoveFolder { files, .. } => Some(format!("Files in it: {}.", files.len())),
        _ => None,
    };
    ChangeCard {
        action: change.verb().to_owned(),
        path: change.action.path().clone(),
        destination: change.action.destination().cloned(),
        diff: change.diff().to_owned(),
        detail,
        reason: Some(change.verdict.reason.to_string()),
        rule: (!rules.is_empty()).then(|| rules.join(", ")),
    }
}

impl Passes {
    /// In the order, and so with the numbers, that the run note gives them.
    pub fn changes(&self, pass: &PassId) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select_changes("pass = ?", [pass])
    }

    pub(in crate::run) fn open_changes(
        &self,
        pass: &PassId,
    ) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select_changes("pass = ? AND change NOT NULL", [pass])
    }

    pub(in crate::run) fn changes_in(&self, batch: &str) -> Result<Vec<ChangeRecord>, StoreError> {
        self.select_changes("batch = ?", [batch])
    }

    /// Whether the owner has yet to answer, or has declined, a change by this job to this content.
    pub(in crate::run) fn was_asked(
        &self,
        pass: &PassId,
        change: &Change,
        content: Option<Hash>,
    ) -> Result<bool, StoreError> {
        let stages = [Stage::Queued, Stage::Skipped, Stage::Rejected].map(Json);
        self.store.read(|db| {
            db.prepare_cached(
                "SELECT 1 FROM pass_changes JOIN passes ON passes.id = pass
                 WHERE target = ?1 AND content IS ?2 AND stage IN (?3, ?4, ?5) AND pass <> ?6
                     AND job_id = (SELECT job_id FROM passes WHERE id = ?6)",
            )?
            .exists(params![
                change.action.path().key().as_str(),
                content,
                stages[0],
                stages[1],
                stages[2],
                pass
            ])
        })
    }

    fn select_changes(
        &self,
        filter: &str,
        values: impl Params,
    ) -> Result<Vec<ChangeRecord>, StoreError> {
        let query = format!(
            "SELECT id, run, stage, card, remark, change, batch, applied FROM pass_changes
             WHERE {filter} AND card NOT NULL ORDER BY run, id"
        );
        self.store.read(|db| {
            db.prepare_cached(&query)?
                .query_map(values, |row| {
                    Ok(ChangeRecord {
                        id: row.get(0)?,
                        run: row.get(1)?,
                        stage: row.get::<_, Json<_>>(2)?.0,
                        card: row.get::<_, Json<_>>(3)?.0,
                        remark: row.get(4)?,
                        change: row.get::<_, Option<Json<_>>>(5)?.map(|change| change.0),
                        batch: row.get(6)?,
                        applied: row.get::<_, Option<Json<_>>>(7)?.map(|applied| applied.0),
                    })
                })?
                .collect()
        })
    }
}

/// `content` is the owner's content at the change's path, if there is any.
pub(in crate::run) fn insert(
    db: &Connection,
    pass: &PassId,
    record: &ChangeRecord,
    content: Option<Hash>,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO pass_changes (pass, run, stage, card, change, batch, target, content)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    )?
    .execute(params![
        pass,
        record.run,
        Json(record.stage),
        Json(&record.card),
        open_change(record),
        record.batch,
        record.card.path.key().as_str(),
        content,
    ])
    .map(drop)
}

/// Stores the records as they now are, and what that means for the notes that their runs were about.
pub(in crate::run) fn update(
    db: &Connection,
    pass: &PassId,
    records: &[ChangeRecord],
    now: Timestamp,
) -> rusqlite::Result<()> {
    let mut store = db.prepare_cached(
        "UPDATE pass_changes SET stage = ?, card = ?, change = ?, remark = ?, batch = ?, applied = ? WHERE id = ?",
    )?;
    for record in records {
        store.execute(params![
            Json(record.stage),
            Json(&record.card),
            open_change(record),
            record.remark,
            record.batch,
            record.applied.map(Json),
            record.id,
        ])?;
    }
    for same_run in records.chunk_by(|one, next| one.run == next.run) {
        update_standing(db, pass, same_run[0].run, now)?;
    }
    mark_stale(db, pass)
}

fn open_change(record: &ChangeRecord) -> Option<Json<&Change>> {
    record
        .change
        .as_ref()
        .filter(|_| record.stage.is_open())
        .map(Json)
}

/// A note's standing follows from how its run ended and what became of the run's changes.
pub(in crate::run) fn update_standing(
    db: &Connection,
    pass: &PassId,
    run: usize,
    now: Timestamp,
) -> rusqlite::Result<()> {
    let (Json(result), dry_run): (Json<RunResult>, bool) = db
        .prepare_cached("SELECT result, dry_run FROM runs JOIN passes ON id = pass WHERE pass = ? AND number = ?")?
        .query_row((pass, run), |row| Ok((row.get(0)?, row.get(1)?)))?;
    let stages: Vec<Stage> = db
        .prepare_cached("SELECT DISTINCT stage FROM pass_changes WHERE pass = ? AND run = ?")?
        .query_map((pass, run), |row| Ok(row.get::<_, Json<_>>(0)?.0))?
        .collect::<rusqlite::Result<_>>()?;
    let standing = match result.ending {
        Ending::Failed(_) => Standing::Failed,
        // Time ran out before the first reply, so nothing was done about the note.
        Ending::Limited(_)
            if result.model.is_none() && result.answer.is_empty() && stages.is_empty() =>
        {
            Standing::Failed
        }
        Ending::Moot => Standing::DueAgain,
        _ if dry_run => Standing::Previewed,
        _ if stages.iter().any(|stage| stage.is_open()) => Standing::Pending,
        _ if stages.contains(&Stage::Conflict) => Standing::DueAgain,
        _ if stages.contains(&Stage::Skipped) || stages.contains(&Stage::Rejected) => {
            Standing::Declined
        }
        _ => Standing::Done,
    };
    set_standing(db, (pass, run), standing, now)
}
