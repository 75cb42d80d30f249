//! The runs of a pass: what each was given, and how it ended.

use rusqlite::{Connection, Params};
use serde::{Deserialize, Serialize};

use super::stored::Stored;
use super::{Delivery, PassId, Tables, Work, execute, history, memory, pass_table, pushes};
use crate::catalog::NoteId;
use crate::changes::{Exposure, Plan};
use crate::gateway::Money;
use crate::store::StoreError;

/// A run as it is stored.
#[derive(Clone, Debug)]
pub(crate) struct RunRecord {
    /// Counted from 1.
    pub number: usize,
    pub work: Work,
    /// `None` until it has ended.
    pub result: Option<RunResult>,
    /// Its draft is yet to be entered among the pass's changes.
    pub has_draft: bool,
    /// Its answer, while that waits for its note to exist.
    pub delivery: Option<Delivery>,
}

/// What an ended run answered, cost and left undone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunResult {
    pub ending: Ending,
    pub answer: String,
    pub model: Option<String>,
    pub cost: Money,
    pub estimated: bool,
    pub steps: Vec<String>,
    /// The [place](Delivery::place) whose text its last change replaces with its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// Those of its notes that it did not read. They stay due.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<NoteId>,
    /// A sentence for each write that failed and was not made good.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_writes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idleness: Option<Idleness>,
    /// It failed in a way that the same input would meet again, so it is not retried.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub would_recur: bool,
}

/// How a run came to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    #[default]
    Done,
    /// With the limit that cut it short.
    Limited(String),
    /// With the cause and the next step.
    Failed(String),
    /// Its note had gone by the time that its turn came.
    Moot,
    /// The owner undid the pass before its turn came.
    Withdrawn,
}

/// Why a run that ended in an answer is no success, unless it has a change to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Idleness {
    /// The job is there to change notes, and its model may have been right to change none.
    NoChange,
    OnlyTalked,
    CallsFailed,
}

impl Idleness {
    fn problem(self) -> Option<&'static str> {
        match self {
            Self::NoChange => None,
            Self::OnlyTalked => Some(
                "The model only wrote text and called no tool, though it was asked twice. Use a stronger model, or `output` in place of tools.",
            ),
            Self::CallsFailed => Some(
                "Every call that the model made failed, so its answer rests on none. Reword the job, or use a stronger model.",
            ),
        }
    }
}

/// All that a run leaves behind.
#[derive(Default)]
pub(crate) struct Yield {
    pub result: RunResult,
    pub plan: Plan,
    pub delivery: Option<Delivery>,
    pub exposure: Option<Exposure>,
    /// Its answer goes to the owner's phone.
    pub is_pushed: bool,
}

impl RunResult {
    pub(crate) fn ended(ending: Ending) -> Self {
        Self {
            ending,
            ..Self::default()
        }
    }

    /// Whether the model did none of its part, although there was one.
    pub(crate) fn is_idle_by_fault(&self) -> bool {
        self.idleness.and_then(Idleness::problem).is_some()
    }

    /// With the result of a further conversation of the same run.
    pub(crate) fn followed_by(mut self, next: Self) -> Self {
        self.answer = format!("{}\n\n{}", self.answer, next.answer)
            .trim()
            .to_owned();
        self.model = next.model.or(self.model);
        self.steps.extend(next.steps);
        self.failed_writes.extend(next.failed_writes);
        self.idleness = self.idleness.or(next.idleness);
        if self.ending == Ending::Done {
            self.ending = next.ending;
        }
        self
    }

    /// Whether the model set out to do something, and did not manage.
    pub(crate) fn is_unachieved(&self) -> bool {
        !self.failed_writes.is_empty() || self.is_idle_by_fault()
    }

    /// Why the run fell short, if it did.
    pub(crate) fn problem(&self) -> Option<String> {
        let mut causes: Vec<String> = self
            .ending
            .problem()
            .map(str::to_owned)
            .into_iter()
            .collect();
        causes.extend(
            self.failed_writes
                .iter()
                .map(|failure| format!("A change failed: {failure}")),
        );
        if causes.is_empty() {
            causes.extend(self.idleness.and_then(Idleness::problem).map(str::to_owned));
        }
        match self.unread.len() {
            0 => {}
            1 => causes.push("One note was not read, and stays due.".to_owned()),
            notes => causes.push(format!("{notes} notes were not read, and stay due.")),
        }
        (!causes.is_empty()).then(|| causes.join("\n"))
    }
}

impl Ending {
    pub(crate) fn problem(&self) -> Option<&str> {
        match self {
            Self::Limited(why) | Self::Failed(why) => Some(why),
            Self::Done | Self::Moot | Self::Withdrawn => None,
        }
    }
}

impl From<RunResult> for Yield {
    fn from(result: RunResult) -> Self {
        Self {
            result,
            ..Self::default()
        }
    }
}

/// The stored runs of all passes.
pub(crate) struct Runs(pub(super) Tables);

impl Runs {
    pub(crate) fn end(&self, pass: &PassId, number: usize, left: &Yield) -> Result<(), StoreError> {
        self.0.store.write(|db| end(db, pass, number, left))
    }

    /// As if the job had never taken up these runs' notes. The runs must then be ended.
    pub(crate) fn disown(
        &self,
        pass: &PassId,
        runs: &[RunRecord],
        notice: &str,
    ) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            runs.iter()
                .try_for_each(|run| history::forget(db, (pass, run.number)))?;
            pass_table::add_notice(db, pass, notice)
        })
    }

    /// Lets go of an answer that waits for its note. It stays in the run note.
    pub(crate) fn drop_delivery(
        &self,
        pass: &PassId,
        number: usize,
        notice: &str,
    ) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            execute(
                db,
                "UPDATE runs SET delivery = NULL WHERE pass = ? AND number = ?",
                (pass, number),
            )?;
            pass_table::add_notice(db, pass, notice)
        })
    }

    pub(crate) fn of(&self, pass: &PassId) -> Result<Vec<RunRecord>, StoreError> {
        self.select("pass = ? ORDER BY number", [pass])
    }

    pub(crate) fn get(&self, pass: &PassId, number: usize) -> Result<RunRecord, StoreError> {
        let found = self
            .select("pass = ? AND number = ?", (pass, number))?
            .pop();
        Ok(found.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    pub(crate) fn unended(&self, pass: &PassId) -> Result<Vec<RunRecord>, StoreError> {
        self.select("pass = ? AND result IS NULL ORDER BY number", [pass])
    }

    /// Whether more changes may be to come.
    pub(crate) fn any_drafting(&self, pass: &PassId) -> Result<bool, StoreError> {
        let query =
            "SELECT 1 FROM runs WHERE pass = ? AND (result IS NULL OR plan NOT NULL) LIMIT 1";
        Ok(!self.0.rows(query, [pass], |_| Ok(()))?.is_empty())
    }

    pub(crate) fn undelivered(&self, pass: &PassId) -> Result<Vec<RunRecord>, StoreError> {
        self.select("pass = ? AND delivery NOT NULL ORDER BY number", [pass])
    }

    /// The drafts of runs that have ended, until they are entered among the pass's changes.
    pub(crate) fn drafts(&self, pass: &PassId) -> Result<Vec<(usize, Plan)>, StoreError> {
        self.0.rows(
            "SELECT number, plan FROM runs WHERE pass = ? AND plan NOT NULL ORDER BY number",
            [pass],
            |row| Ok((row.get(0)?, row.get::<_, Stored<_>>(1)?.0)),
        )
    }

    /// What the answers of a pass, or of one of its runs, may tell of. For a run that recorded
    /// none, that is its notes and those that it changed.
    pub(crate) fn exposure(
        &self,
        pass: &PassId,
        run: Option<usize>,
    ) -> Result<Exposure, StoreError> {
        let recorded = self.0.rows(
            "SELECT exposure FROM run_exposures WHERE pass = ?1 AND (?2 IS NULL OR number = ?2)",
            (pass, run),
            |row| Ok(row.get::<_, Stored<Exposure>>(0)?.0),
        )?;
        let mut all = Exposure::default();
        if recorded.is_empty() {
            let runs = self.select("pass = ?1 AND (?2 IS NULL OR number = ?2)", (pass, run))?;
            let notes = runs.iter().flat_map(|run| run.work.subject.notes());
            let written = self.0.rows(
                "SELECT card ->> '$.is.path' FROM pass_changes WHERE pass = ?1 AND (?2 IS NULL OR run = ?2)",
                (pass, run),
                |row| row.get(0),
            )?;
            all = Exposure::of_notes(notes.map(|note| note.id), written);
        }
        recorded.into_iter().for_each(|one| all.absorb(one));
        Ok(all)
    }

    pub(crate) fn pass_that_answered(&self, answer: &str) -> Result<Option<PassId>, StoreError> {
        let query =
            "SELECT id FROM passes WHERE answer = ? AND NOT dry_run ORDER BY place DESC LIMIT 1";
        Ok(self.0.rows(query, [answer], |row| row.get(0))?.pop())
    }

    /// How the job's latest run on the note ended, if that is still kept.
    pub(crate) fn last_on(
        &self,
        job: NoteId,
        note: NoteId,
    ) -> Result<Option<RunResult>, StoreError> {
        let filter = "(pass, number) = (SELECT pass, number FROM note_history WHERE job_id = ? AND NOT dry_run AND note_id = ?)";
        Ok(self
            .select(filter, (job, note))?
            .pop()
            .and_then(|run| run.result))
    }

    /// What the job's latest run on the note was given, if that run fell short.
    pub(crate) fn left_undone(
        &self,
        job: NoteId,
        note: NoteId,
    ) -> Result<Option<Work>, StoreError> {
        let filter = "(pass, number) = (SELECT pass, number FROM note_history
            WHERE job_id = ? AND NOT dry_run AND note_id = ? AND standing IN ('failed', 'due-again', 'unfinished'))";
        Ok(self.select(filter, (job, note))?.pop().map(|run| run.work))
    }

    /// Whether later runs have taken up all of the notes that this one was about.
    pub(crate) fn is_superseded(&self, pass: &PassId, run: &RunRecord) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM note_history WHERE pass = ? AND number = ? LIMIT 1";
        let still_its_own = self.0.rows(query, (pass, run.number), |_| Ok(()))?;
        Ok(still_its_own.is_empty() && !run.work.subject.notes().is_empty())
    }

    /// How many runs have ended, and how many there are, in the passes under way: `job`'s, or all.
    pub(crate) fn ended_of_all(&self, job: Option<&str>) -> Result<(u64, u64), StoreError> {
        let count = "SELECT count(result), count(*) FROM runs WHERE pass IN (
            SELECT id FROM passes WHERE state = 'running' AND (?1 IS NULL OR job = ?1 COLLATE NOCASE))";
        self.0
            .store
            .read(|db| db.query_row(count, [job], |row| row.try_into()))
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<RunRecord>, StoreError> {
        let query = format!(
            "SELECT number, work, result, plan NOT NULL, delivery FROM runs WHERE {filter}"
        );
        self.0.rows(&query, values, |row| {
            Ok(RunRecord {
                number: row.get(0)?,
                work: row.get::<_, Stored<_>>(1)?.0,
                result: row.get::<_, Option<Stored<_>>>(2)?.map(|result| result.0),
                has_draft: row.get(3)?,
                delivery: row
                    .get::<_, Option<Stored<_>>>(4)?
                    .map(|delivery| delivery.0),
            })
        })
    }
}

pub(super) fn end(
    db: &Connection,
    pass: &PassId,
    number: usize,
    left: &Yield,
) -> rusqlite::Result<()> {
    execute(
        db,
        "UPDATE runs SET result = ?, plan = ?, delivery = ? WHERE pass = ? AND number = ?",
        (
            Stored(&left.result),
            Stored(&left.plan),
            left.delivery.as_ref().map(Stored),
            pass,
            number,
        ),
    )?;
    if let Some(exposure) = &left.exposure {
        let query = "REPLACE INTO run_exposures VALUES (?, ?, ?)";
        execute(db, query, (pass, number, Stored(exposure)))?;
    }
    if left.is_pushed {
        pushes::owe_answer(db, pass)?;
    }
    memory::settle(db, pass, number, left)?;
    pass_table::mark_unreported(db, pass)
}
