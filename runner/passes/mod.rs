//! The one record of work: passes, their runs, the changes that those draft, and the proposals
//! in which changes wait for the owner.
//!
//! Each has a state that moves only by the transitions named here, and the tables refuse any
//! other. A pass closes only when nothing of it is left, so whatever was due is done, waits for a
//! named thing, was declined, or is a problem.

mod change;
mod changes;
mod choices;
mod history;
mod lineage;
mod memory;
mod outputs;
mod pass;
mod pass_table;
mod proposal;
mod proposals;
mod pruning;
mod pushes;
mod run_logs;
mod runs;
mod stored;
mod unreadable;
mod work;

pub(crate) use change::{ChangeRecord, Stage, plan_of, with_dependents};
pub(crate) use changes::{Changes, SplitDraft};
pub(crate) use choices::REVISED;
pub use history::{NoteHistory, Standing};
pub(crate) use history::{history_of, standing_with};
pub(crate) use lineage::Lineage;
pub(crate) use memory::{Memories, Remembered};
pub(crate) use outputs::{Delivery, OwnOutputs};
pub(crate) use pass::{Awaited, Conclusion, Parked, PassRecord, PassState};
pub(crate) use pass_table::{KeptNote, Passes};
pub(crate) use proposal::{Proposal, ProposalState, Question};
pub(crate) use proposals::{Closing, Proposals};
pub(crate) use pruning::Pruning;
pub(crate) use pushes::{Grant, Pushes, Reaction};
pub(crate) use run_logs::{RunLog, RunLogs};
pub(crate) use runs::{Ending, Idleness, RunRecord, RunResult, Runs, Yield};
pub(crate) use unreadable::RECORD_COLUMNS;
pub(crate) use work::{
    Author, NewPass, NoteRef, PassId, PassOptions, Proposed, Revision, Subject, Work,
};

use rusqlite::{Connection, Params, Row};

use crate::store::{Store, StoreError};
use crate::vault::Clock;

const MIGRATIONS: &[&str] = &[
    include_str!("schema-1.sql"),
    include_str!("schema-2.sql"),
    include_str!("schema-3.sql"),
    include_str!("schema-4.sql"),
];

/// A handle on each part of the record.
pub(crate) struct Records {
    pub passes: Passes,
    pub runs: Runs,
    pub changes: Changes,
    pub proposals: Proposals,
    pub logs: RunLogs,
    pub lineage: Lineage,
    pub memories: Memories,
    pub outputs: OwnOutputs,
    pub pruning: Pruning,
    pub pushes: Pushes,
}

impl Records {
    pub(crate) fn open(store: Store, clock: Clock) -> Result<Self, StoreError> {
        store.migrate("run", MIGRATIONS)?;
        crate::filing::migrate(&store)?;
        store.migrate("memory", memory::MIGRATIONS)?;
        store.migrate("pushes", pushes::MIGRATIONS)?;
        let tables = Tables { store, clock };
        Ok(Self {
            passes: Passes(tables.clone()),
            runs: Runs(tables.clone()),
            changes: Changes(tables.clone()),
            proposals: Proposals(tables.clone()),
            logs: RunLogs(tables.clone()),
            lineage: Lineage(tables.clone()),
            memories: Memories(tables.clone()),
            outputs: OwnOutputs(tables.clone()),
            pushes: Pushes(tables.clone()),
            pruning: Pruning(tables),
        })
    }
}

#[derive(Clone)]
struct Tables {
    store: Store,
    clock: Clock,
}

impl Tables {
    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        self.store.read(|db| rows(db, query, values, read))
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<(), StoreError> {
        self.store.write(|db| execute(db, statement, values))
    }
}

fn rows<T>(
    db: &Connection,
    query: &str,
    values: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    db.prepare_cached(query)?.query_map(values, read)?.collect()
}

fn execute(db: &Connection, statement: &str, values: impl Params) -> rusqlite::Result<()> {
    db.prepare_cached(statement)?.execute(values).map(drop)
}
