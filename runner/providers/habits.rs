//! What has been learnt of each model: the parameters that it refuses, and its window on Ollama.
//!
//! It is stored, so that every process sends the same. Losing it costs a free request, so a store
//! that fails is only logged.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::{Concession, Endpoint, ModelRef};
use crate::store::{Json, Store, StoreError};
use crate::vault::Clock;

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE model_habits (model TEXT PRIMARY KEY, address TEXT NOT NULL, habits TEXT NOT NULL)",
];

/// Servers are upgraded, so a refusal is tested again.
const REFUSAL_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// For an account's limits, and for the window: one long job should not hold a NAS's memory for good.
const SHORT_LIFE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Habits {
    pub concessions: Vec<Concession>,
    pub window: Option<u32>,
}

/// Each with when it was learnt.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct DatedHabits {
    concessions: Vec<(Concession, Timestamp)>,
    window: Option<(u32, Timestamp)>,
}

pub(super) enum HabitBook {
    InMemory(Mutex<HashMap<ModelRef, DatedHabits>>),
    Stored(Store, Clock),
}

impl HabitBook {
    pub(super) fn in_memory() -> Self {
        Self::InMemory(Mutex::default())
    }

    pub(super) fn open(store: Store, clock: Clock) -> Result<Self, StoreError> {
        store.migrate("providers", MIGRATIONS)?;
        Ok(Self::Stored(store, clock))
    }

    pub(super) fn of(&self, model: &ModelRef, endpoint: &Endpoint) -> Habits {
        let known = match self {
            Self::InMemory(all) => {
                let all = all.lock().unwrap_or_else(PoisonError::into_inner);
                all.get(model).cloned().unwrap_or_default()
            }
            Self::Stored(store, clock) => (store.read(|db| load(db, model, endpoint, clock.now())))
                .inspect_err(|error| tracing::warn!(%error, "cannot recall what a model refuses"))
                .unwrap_or_default(),
        };
        Habits {
            concessions: known
                .concessions
                .into_iter()
                .map(|(made, _)| made)
                .collect(),
            window: known.window.map(|(tokens, _)| tokens),
        }
    }

    /// Writes nothing if nothing is new.
    pub(super) fn add(&self, model: &ModelRef, endpoint: &Endpoint, seen: &Habits) {
        match self {
            Self::InMemory(all) => {
                let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
                let known = all.entry(model.clone()).or_default();
                known.add(seen, Timestamp::UNIX_EPOCH);
            }
            Self::Stored(..) if *seen == Habits::default() || *seen == self.of(model, endpoint) => {
            }
            Self::Stored(store, clock) => {
                let saved = store.write(|db| {
                    let mut known = load(db, model, endpoint, clock.now())?;
                    known.add(seen, clock.now());
                    let row = (model.to_string(), endpoint.address(), Json(known));
                    db.execute("REPLACE INTO model_habits VALUES (?, ?, ?)", row)
                });
                if let Err(error) = saved {
                    tracing::warn!(%error, "cannot remember what a model refuses");
                }
            }
        }
    }
}

impl DatedHabits {
    fn add(&mut self, seen: &Habits, now: Timestamp) {
        for concession in seen.concessions.iter().filter(|made| made.is_lasting()) {
            if self
                .concessions
                .iter()
                .all(|(known, _)| known != concession)
            {
                self.concessions.push((*concession, now));
            }
        }
        if seen.window > self.window.map(|(tokens, _)| tokens) {
            self.window = seen.window.map(|tokens| (tokens, now));
        }
    }
}

fn load(
    db: &Connection,
    model: &ModelRef,
    endpoint: &Endpoint,
    now: Timestamp,
) -> rusqlite::Result<DatedHabits> {
    let text: Option<String> = db
        .prepare_cached("SELECT habits FROM model_habits WHERE model = ? AND address = ?")?
        .query_row((model.to_string(), endpoint.address()), |row| row.get(0))
        .optional()?;
    let known = text.and_then(|text| serde_json::from_str(&text).ok());
    let mut known: DatedHabits = known.unwrap_or_default();
    let age = |learnt: &Timestamp| now.duration_since(*learnt).abs();
    known.concessions.retain(|(made, learnt)| {
        age(learnt)
            < if made.is_of_the_account() {
                SHORT_LIFE
            } else {
                REFUSAL_LIFE
            }
    });
    known
        .window
        .take_if(|(_, learnt)| age(learnt) >= SHORT_LIFE);
    Ok(known)
}
