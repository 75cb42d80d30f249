//! The stored fate of each outside call of an unfinished run, so that none is made twice.

use regex::{Captures, Regex};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::policy::OutsideCall;
use crate::store::{Json, Store, StoreError};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE outside_calls (
        run  TEXT NOT NULL,
        call TEXT NOT NULL,  -- the tool and its exact arguments
        nth  INTEGER NOT NULL,
        fate TEXT NOT NULL,
        PRIMARY KEY (run, call, nth)
    );
"];

/// A call, with everything that it would send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldCall {
    pub tool: String,
    pub arguments: Value,
    /// Displays as the `allow` rule that covers it.
    pub target: OutsideCall,
    /// An `ask` rule or the config's ceiling asks, so that no `allow` rule would help.
    #[serde(default)]
    pub is_always_asked: bool,
    /// Its place among the run's calls that may change something.
    pub(super) nth: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fate {
    Approved,
    Rejected,
    /// Stored before the call leaves. Found later, it means that the result was never learnt.
    Sent,
    Answered(Value),
    Failed(String),
}

/// The record of which outside calls were approved, sent and answered.
#[derive(Clone)]
pub(crate) struct Calls {
    store: Store,
}

impl HeldCall {
    /// The arguments as JSON, with an escape for each character that a reader would not see.
    /// A run of those can carry any text. Code fences are escaped too, as a note would alter them.
    pub(crate) fn shown_arguments(&self) -> String {
        let unseen = Regex::new(r"[\p{Default_Ignorable_Code_Point}\p{C}\p{Z}--[ \n]]|`{3,}|~{3,}")
            .expect("the pattern is valid");
        let escape = |found: &Captures| -> String {
            found[0]
                .encode_utf16()
                .map(|unit| format!("\\u{unit:04x}"))
                .collect()
        };
        unseen
            .replace_all(&format!("{:#}", self.arguments), escape)
            .into_owned()
    }

    pub(super) fn identity(&self) -> String {
        let mut arguments = self.arguments.clone();
        arguments.sort_all_objects();
        format!("{} {arguments}", self.target)
    }
}

impl Calls {
    pub(crate) fn open(store: &Store) -> Result<Self, StoreError> {
        store.migrate("outside-calls", MIGRATIONS)?;
        Ok(Self {
            store: store.clone(),
        })
    }

    /// Takes the transaction that closes the question.
    pub(crate) fn decide(
        &self,
        db: &Connection,
        run: &str,
        call: &HeldCall,
        is_approved: bool,
    ) -> rusqlite::Result<()> {
        save(
            db,
            run,
            call,
            if is_approved {
                &Fate::Approved
            } else {
                &Fate::Rejected
            },
        )
    }

    /// Call it once the run has ended.
    pub(crate) fn forget(&self, run: &str) -> Result<(), StoreError> {
        if !self.store.read(|db| {
            db.prepare_cached("SELECT 1 FROM outside_calls WHERE run = ?")?
                .exists([run])
        })? {
            return Ok(());
        }
        self.store.write(|db| {
            db.prepare_cached("DELETE FROM outside_calls WHERE run = ?")?
                .execute([run])
                .map(drop)
        })
    }

    /// A rejection also holds for the same call later in the run.
    pub(super) fn fate(&self, run: &str, call: &HeldCall) -> Result<Option<Fate>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT fate FROM outside_calls WHERE run = ? AND call = ? AND (nth = ? OR fate = ?)")?
                .query_row((run, call.identity(), call.nth, Json(Fate::Rejected)), |row| Ok(row.get::<_, Json<_>>(0)?.0))
                .optional()
        })
    }

    /// What an MCP server answered to the run's `nth` call.
    pub(in crate::tools) fn answer(
        &self,
        run: &str,
        nth: u32,
    ) -> Result<Option<Value>, StoreError> {
        let fates: Vec<Json<Fate>> = self.store.read(|db| {
            db.prepare_cached(
                "SELECT fate FROM outside_calls WHERE run = ? AND nth = ? AND call LIKE 'mcp:%'",
            )?
            .query_map((run, nth), |row| row.get(0))?
            .collect()
        })?;
        Ok(fates.into_iter().find_map(|Json(fate)| match fate {
            Fate::Answered(value) => Some(value),
            _ => None,
        }))
    }

    pub(super) fn record(&self, run: &str, call: &HeldCall, fate: &Fate) -> Result<(), StoreError> {
        match fate {
            Fate::Sent => self.store.write_durably(|db| save(db, run, call, fate)),
            _ => self.store.write(|db| save(db, run, call, fate)),
        }
    }

    pub(super) fn clear(&self, run: &str, call: &HeldCall) -> Result<(), StoreError> {
        let key = (run, call.identity(), call.nth);
        self.store.write(|db| {
            db.execute(
                "DELETE FROM outside_calls WHERE run = ? AND call = ? AND nth = ?",
                key,
            )
            .map(drop)
        })
    }
}

fn save(db: &Connection, run: &str, call: &HeldCall, fate: &Fate) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO outside_calls VALUES (?, ?, ?, ?)")?
        .execute((run, call.identity(), call.nth, Json(fate)))
        .map(drop)
}
