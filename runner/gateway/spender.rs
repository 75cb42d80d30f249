//! Tells the requests of a live process from those that a dead one left open.
//!
//! A process holds a numbered lock for as long as it may have requests in flight, and writes that
//! number on them. Whoever can take the lock knows that their outcome will never be learnt.

use std::sync::{Mutex, PoisonError};

use super::ledger;
use crate::store::{Lock, Store, StoreError};

#[derive(Default)]
pub(super) struct Spender(Mutex<Option<(u32, Lock)>>);

impl Spender {
    pub(super) fn number(&self, store: &Store) -> Result<u32, StoreError> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((number, _)) = *held {
            return Ok(number);
        }
        let mut number = 0;
        loop {
            if let Some(lock) = inherit(store, number)? {
                *held = Some((number, lock));
                return Ok(number);
            }
            number += 1;
        }
    }
}

/// Closes the open requests of every dead process. Writes nothing if there are none.
pub(super) fn close_abandoned(store: &Store) -> Result<(), StoreError> {
    store
        .read(ledger::spenders)?
        .into_iter()
        .try_for_each(|number| inherit(store, number).map(drop))
}

fn inherit(store: &Store, number: u32) -> Result<Option<Lock>, StoreError> {
    let lock = store.try_lock(&format!("spender-{number}"))?;
    if lock.is_some() {
        store.write(|db| ledger::abandon(db, number))?;
    }
    Ok(lock)
}
