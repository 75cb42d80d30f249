//! What stands in for each kind of record that cannot be read. Work that it held becomes due again.

use rusqlite::types::Value;
use rusqlite::{Connection, Transaction};

use super::stored::{Keyword, Stored};
use super::{
    Delivery, Ending, PassId, Question, RunResult, Work, Yield, execute, pass_table, proposals,
    rows, runs,
};
use crate::changes::{Change, Exposure, Plan};
use crate::policy::Level;
use crate::reports::ChangeCard;
use crate::store::{RecordColumn, mend_with};

const CAUSE: &str = "its record in the state folder could not be read";
const FORGOTTEN: &str = "a value that a job remembered. It is forgotten";

pub(crate) const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Keyword<Level>>(
        "passes.level",
        "the permission of a run, which now has none",
        |db, bad| {
            mend_with(
                db,
                bad,
                &["UPDATE passes SET level = 'read-only' WHERE CAST(level AS BLOB) = ?1"],
            )
        },
    ),
    RecordColumn::of::<Stored<Work>>(
        "runs.work",
        "what a run was about. If it had not ended, it is tried again",
        |db, bad| {
            fail_runs(db, "CAST(work AS BLOB) = ? AND result IS NULL", bad)?;
            execute(
                db,
                "UPDATE runs SET work = ? WHERE CAST(work AS BLOB) = ?",
                (Stored(Work::default()), bad),
            )
        },
    ),
    RecordColumn::of::<Stored<RunResult>>("runs.result", "the answer of a run", |db, bad| {
        fail_runs(db, "CAST(result AS BLOB) = ? AND plan NOT NULL", bad)?;
        execute(
            db,
            "UPDATE runs SET result = ? WHERE CAST(result AS BLOB) = ?",
            (Stored(RunResult::default()), bad),
        )
    }),
    RecordColumn::of::<Stored<Plan>>(
        "runs.plan",
        "the changes that a run drafted. It is tried again",
        |db, bad| fail_runs(db, "CAST(plan AS BLOB) = ?", bad),
    ),
    RecordColumn::of::<Stored<serde_json::Value>>("job_memory.value", FORGOTTEN, |db, bad| {
        execute(
            db,
            "DELETE FROM job_memory WHERE CAST(value AS BLOB) = ?",
            [bad],
        )
    }),
    RecordColumn::of::<Stored<Exposure>>("job_memory.exposure", FORGOTTEN, |db, bad| {
        execute(
            db,
            "DELETE FROM job_memory WHERE CAST(exposure AS BLOB) = ?",
            [bad],
        )
    }),
    RecordColumn::of::<Stored<Exposure>>(
        "run_exposures.exposure",
        "which notes a run read. Its answer is not sent again while any note is private",
        |db, bad| {
            execute(
                db,
                "UPDATE run_exposures SET exposure = ? WHERE CAST(exposure AS BLOB) = ?",
                (Stored(Exposure::unknown()), bad),
            )
        },
    ),
    RecordColumn::of::<Stored<Delivery>>(
        "runs.delivery",
        "an answer that waited for its note. It stays in its run note",
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    "UPDATE passes SET unreported = 1 WHERE id IN (SELECT pass FROM runs WHERE CAST(delivery AS BLOB) = ?1)",
                    "UPDATE runs SET delivery = NULL WHERE CAST(delivery AS BLOB) = ?1",
                ],
            )
        },
    ),
    RecordColumn::of::<Stored<ChangeCard>>(
        "pass_changes.card",
        "the preview of a change. If that waited, it is left out",
        |db, bad| {
            leave_out(db, "CAST(card AS BLOB) = ? AND change NOT NULL", bad)?;
            mend_with(db, bad, &["UPDATE pass_changes SET card = json_set(
            '{\"v\":1,\"is\":{\"action\":\"Change\",\"diff\":\"\"}}', '$.is.path', target) WHERE CAST(card AS BLOB) = ?1"])
        },
    ),
    RecordColumn::of::<Stored<Change>>(
        "pass_changes.change",
        "a change that waited. It is left out",
        |db, bad| leave_out(db, "CAST(change AS BLOB) = ?", bad),
    ),
    RecordColumn::of::<Stored<Question>>(
        "proposals.question",
        "a question for you. It is asked afresh",
        |db, bad| {
            let query = "SELECT id, pass FROM proposals WHERE CAST(question AS BLOB) = ?";
            for (id, pass) in
                rows::<(String, Option<PassId>)>(db, query, [bad], |row| row.try_into())?
            {
                proposals::dissolve(db, &id)?;
                pass.iter()
                    .try_for_each(|pass| pass_table::mark_unreported(db, pass))?;
            }
            let blank = Stored(Question::Changes {
                intro: String::new(),
                deferred: Vec::new(),
            });
            execute(
                db,
                "UPDATE proposals SET question = ? WHERE CAST(question AS BLOB) = ?",
                (blank, bad),
            )
        },
    ),
    RecordColumn::of::<Stored<Work>>(
        "pruned_creations.work",
        "what an old note of a job's was made from",
        |db, bad| {
            execute(
                db,
                "UPDATE pruned_creations SET work = ? WHERE CAST(work AS BLOB) = ?",
                (Stored(Work::default()), bad),
            )
        },
    ),
];

fn fail_runs(db: &Connection, filter: &str, bad: &Value) -> rusqlite::Result<()> {
    let failed = Yield::from(RunResult::ended(Ending::Failed(format!(
        "This run was lost, because {CAUSE}."
    ))));
    let query = format!("SELECT pass, number FROM runs WHERE {filter}");
    let lost: Vec<(PassId, usize)> = rows(db, &query, [bad], |row| row.try_into())?;
    lost.iter()
        .try_for_each(|(pass, number)| runs::end(db, pass, *number, &failed))
}

/// The other changes of the same run go too, since they may build on the one that is lost.
fn leave_out(db: &Transaction, filter: &str, bad: &Value) -> rusqlite::Result<()> {
    let query = format!("SELECT DISTINCT pass, run FROM pass_changes WHERE {filter}");
    for (pass, run) in rows::<(PassId, usize)>(db, &query, [bad], |row| row.try_into())? {
        let asking = "SELECT DISTINCT proposal FROM pass_changes WHERE pass = ? AND run = ? AND proposal NOT NULL AND change NOT NULL";
        let asking: Vec<String> = rows(db, asking, (&pass, run), |row| row.get(0))?;
        execute(
            db,
            "UPDATE pass_changes SET change = NULL, stage = iif(stage = 'rejected', stage, 'conflict'), remark = ?
             WHERE pass = ? AND run = ? AND change NOT NULL",
            (CAUSE, &pass, run),
        )?;
        asking
            .iter()
            .try_for_each(|proposal| proposals::dissolve(db, proposal))?;
        execute(
            db,
            "UPDATE note_history SET standing = 'due-again', attempts = attempts + 1
             WHERE pass = ? AND number = ? AND standing = 'pending'",
            (&pass, run),
        )?;
        pass_table::mark_unreported(db, &pass)?;
    }
    Ok(())
}
