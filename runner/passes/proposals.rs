//! Raising proposals and closing them. One transaction records an answer with all that it decides.

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};

use super::stored::{Keyword, Stored};
use super::{
    ChangeRecord, NewPass, PassId, Proposal, ProposalState, Stage, Tables, changes, execute,
    pass_table,
};
use crate::catalog::NoteId;
use crate::reports::{BacklogChoice, Written};
use crate::store::{Millis, StoreError};
use crate::tools::Calls;
use crate::vault::VaultPath;

const IS_PENDING: &str = "state IN ('new', 'pending')";

/// The stored proposals, open and closed.
pub(crate) struct Proposals(pub(super) Tables);

/// How a proposal ends.
pub(crate) enum Closing<'a> {
    /// With its changes as the answer has left them, and the pass that revises them.
    Changes(&'a [ChangeRecord], Option<NewPass>),
    /// Its note is gone, and its changes are rejected for now.
    Deleted(&'a [ChangeRecord]),
    Calls {
        calls: &'a Calls,
        approved: bool,
    },
    /// `None` if the question has lapsed.
    Backlog(Option<BacklogChoice>),
    /// The answer was unclear, for this reason, so a fresh note asks again.
    AskedAgain(&'a str),
}

impl Proposals {
    /// `changes` are the queued ones that it asks about.
    pub(crate) fn raise(
        &self,
        proposal: &Proposal,
        changes: &[ChangeRecord],
    ) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            insert(db, proposal)?;
            let include = "UPDATE pass_changes SET proposal = ? WHERE id = ? AND stage = 'queued'";
            changes
                .iter()
                .try_for_each(|change| execute(db, include, (&proposal.id, change.id)))?;
            proposal
                .pass
                .iter()
                .try_for_each(|pass| pass_table::mark_unreported(db, pass))
        })
    }

    pub(crate) fn close(&self, proposal: &Proposal, closing: Closing) -> Result<(), StoreError> {
        let now = self.0.clock.now();
        let state = match closing {
            Closing::AskedAgain(_) => ProposalState::Spoilt,
            Closing::Deleted(_) => ProposalState::Deleted,
            _ => ProposalState::Decided,
        };
        self.0.store.write_durably(|db| {
            set_state(db, &proposal.id, state)?;
            let save = |records| {
                (proposal.pass.iter()).try_for_each(|pass| changes::save(db, pass, records, now))
            };
            match closing {
                Closing::Changes(records, revision) => {
                    save(records)?;
                    revision
                        .iter()
                        .try_for_each(|pass| pass_table::insert(db, pass, now))
                }
                Closing::Deleted(records) => save(records),
                Closing::Calls { calls, approved } => answer_calls(db, proposal, calls, approved),
                Closing::Backlog(choice) => execute(
                    db,
                    "UPDATE proposals SET choice = ? WHERE id = ?",
                    (choice.map(Keyword), &proposal.id),
                ),
                Closing::AskedAgain(why) => {
                    let fresh = proposal.again(why, now);
                    insert(db, &fresh)?;
                    let hand_over = "UPDATE pass_changes SET proposal = ? WHERE proposal = ?";
                    execute(db, hand_over, (&fresh.id, &proposal.id))?;
                    proposal
                        .pass
                        .iter()
                        .try_for_each(|pass| pass_table::mark_unreported(db, pass))
                }
            }
        })
    }

    /// The note of a deleted proposal has come back, so the question is open again.
    pub(crate) fn reopen(&self, proposal: &Proposal) -> Result<(), StoreError> {
        self.0.store.write(|db| {
            set_state(db, &proposal.id, ProposalState::Pending)?;
            let mut records = changes::select(db, "proposal = ?", [&proposal.id])?;
            for record in &mut records {
                (record.stage, record.remark) = (Stage::Queued, None);
            }
            (proposal.pass.iter())
                .try_for_each(|pass| changes::save(db, pass, &records, self.0.clock.now()))
        })
    }

    /// Closes the questions about the calls of a pass that cannot go on.
    pub(crate) fn withdraw_calls(&self, pass: &PassId) -> Result<(), StoreError> {
        let mut asking = self.of_pass(pass)?;
        asking.retain(|proposal| proposal.asking_run().is_some());
        self.0.store.write(|db| {
            asking
                .iter()
                .try_for_each(|proposal| dissolve(db, &proposal.id))
        })
    }

    /// Durably and before the note is written, so that none is ever out whose plan a power cut could take.
    pub(crate) fn keep_note(&self, id: &str, note: &Written) -> Result<(), StoreError> {
        let keep = "UPDATE proposals SET note_path = ?, note_text = ? WHERE id = ?";
        self.0
            .store
            .write_durably(|db| execute(db, keep, (&note.path, &note.text, id)))
    }

    pub(crate) fn note_written(&self, id: &str) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE proposals SET state = 'pending' WHERE id = ? AND state = 'new'",
            [id],
        )
    }

    pub(crate) fn note_removed(&self, id: &str) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE proposals SET state = 'closed', note_text = NULL WHERE id = ? AND state IN ('decided', 'spoilt')",
            [id],
        )
    }

    pub(crate) fn note_found(&self, id: &str, path: &VaultPath) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE proposals SET note_path = ?, missing_since = NULL WHERE id = ?",
            (path, id),
        )
    }

    pub(crate) fn note_missing(&self, id: &str, since: Timestamp) -> Result<(), StoreError> {
        self.0.execute(
            "UPDATE proposals SET missing_since = ? WHERE id = ?",
            (Millis(since), id),
        )
    }

    /// Oldest first.
    pub(crate) fn pending(&self) -> Result<Vec<Proposal>, StoreError> {
        self.select(IS_PENDING, [])
    }

    pub(crate) fn in_state(&self, state: ProposalState) -> Result<Vec<Proposal>, StoreError> {
        self.select("state = ?", [Keyword(state)])
    }

    /// A pending one, by its id or by the path or name of its note.
    pub(crate) fn find(&self, id: &str) -> Result<Option<Proposal>, StoreError> {
        let is_meant = |proposal: &Proposal| {
            proposal.id.eq_ignore_ascii_case(id)
                || (proposal.note.as_ref())
                    .is_some_and(|note| [note.as_str(), note.name(), note.stem()].contains(&id))
        };
        Ok(self.pending()?.into_iter().find(is_meant))
    }

    pub(crate) fn of_job(&self, job: NoteId) -> Result<Vec<Proposal>, StoreError> {
        self.select(&format!("job_id = ? AND {IS_PENDING}"), [job])
    }

    pub(crate) fn of_pass(&self, pass: &PassId) -> Result<Vec<Proposal>, StoreError> {
        self.select(&format!("pass = ? AND {IS_PENDING}"), [pass])
    }

    pub(crate) fn about_backlog(&self, job: NoteId) -> Result<Option<Proposal>, StoreError> {
        Ok(self
            .select(
                &format!("job_id = ? AND pass IS NULL AND {IS_PENDING}"),
                [job],
            )?
            .pop())
    }

    /// The owner's answer to the job's backlog question, until [`Self::clear_backlog_choice`].
    pub(crate) fn backlog_choice(&self, job: NoteId) -> Result<Option<BacklogChoice>, StoreError> {
        let query =
            "SELECT choice FROM proposals WHERE job_id = ? AND pass IS NULL AND choice NOT NULL";
        Ok(self
            .0
            .rows(query, [job], |row| Ok(row.get::<_, Keyword<_>>(0)?.0))?
            .pop())
    }

    /// Takes the transaction that acts on the choice.
    pub(crate) fn clear_backlog_choice(
        &self,
        db: &Connection,
        job: NoteId,
    ) -> rusqlite::Result<()> {
        execute(
            db,
            "UPDATE proposals SET choice = NULL WHERE job_id = ? AND choice NOT NULL",
            [job],
        )
    }

    pub(crate) fn was_closed(&self, note: &VaultPath) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM proposals WHERE note_path = ? AND state = 'closed'";
        Ok(!self.0.rows(query, [note], |_| Ok(()))?.is_empty())
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<Proposal>, StoreError> {
        // The state is spelled as in the partial index, or SQLite would not use it.
        let query = format!(
            "SELECT id, pass, job_id, job, created, question, notice, note_path, note_text, missing_since
             FROM proposals WHERE {filter} AND state <> 'closed' ORDER BY +place"
        );
        self.0.rows(&query, values, read_proposal)
    }
}

/// Closes a proposal without an answer. The changes that still wait in it are proposed afresh.
pub(super) fn dissolve(db: &Connection, id: &str) -> rusqlite::Result<()> {
    execute(
        db,
        "UPDATE proposals SET state = 'decided' WHERE id = ? AND state IN ('new', 'pending', 'deleted')",
        [id],
    )?;
    execute(
        db,
        "UPDATE pass_changes SET proposal = NULL WHERE proposal = ? AND stage = 'queued'",
        [id],
    )
}

/// Only records the answer. The calls are made when the pass is next driven, under that day's rules.
fn answer_calls(
    db: &Connection,
    proposal: &Proposal,
    fates: &Calls,
    approved: bool,
) -> rusqlite::Result<()> {
    let (super::Question::Call { run, calls }, Some(pass)) = (&proposal.question, &proposal.pass)
    else {
        return Ok(());
    };
    calls
        .iter()
        .try_for_each(|call| fates.decide(db, &pass.run(*run), call, approved))?;
    pass_table::resume(db, pass)
}

fn set_state(db: &Connection, id: &str, state: ProposalState) -> rusqlite::Result<()> {
    execute(
        db,
        "UPDATE proposals SET state = ?, missing_since = NULL WHERE id = ?",
        (Keyword(state), id),
    )
}

fn insert(db: &Connection, proposal: &Proposal) -> rusqlite::Result<()> {
    let Proposal {
        id,
        pass,
        job_id,
        job,
        created,
        question,
        notice,
        ..
    } = proposal;
    execute(
        db,
        "INSERT INTO proposals (id, pass, job_id, job, created, question, notice, state)
         VALUES (?, ?, ?, ?, ?, ?, ?, 'new')",
        params![
            id,
            pass,
            job_id,
            job,
            Millis(*created),
            Stored(question),
            notice
        ],
    )
}

fn read_proposal(row: &Row) -> rusqlite::Result<Proposal> {
    Ok(Proposal {
        id: row.get(0)?,
        pass: row.get(1)?,
        job_id: row.get(2)?,
        job: row.get(3)?,
        created: row.get::<_, Millis>(4)?.0,
        question: row.get::<_, Stored<_>>(5)?.0,
        notice: row.get(6)?,
        note: row.get(7)?,
        text: row.get(8)?,
        missing_since: row.get::<_, Option<Millis>>(9)?.map(|since| since.0),
    })
}
