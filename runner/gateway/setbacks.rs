//! What has held up each run in this process, wherever in the run its requests were made.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::reserve::Granted;
use super::{Gateway, GatewayError, Purchase};
use crate::providers::ModelRef;

#[derive(Default)]
pub(super) struct Setbacks(Mutex<HashMap<String, OfRun>>);

#[derive(Default)]
pub(super) struct OfRun {
    pub time_lost: Duration,
    /// Set while a request is in flight, and so still set if the run gave up on it.
    pub unanswered: Option<Unanswered>,
    pub postponement: Option<GatewayError>,
}

pub(super) struct Unanswered {
    pub model: ModelRef,
    pub kind: Purchase,
    pub granted: Granted,
}

impl Setbacks {
    pub(super) fn of<T>(&self, run: &str, visit: impl FnOnce(&mut OfRun) -> T) -> T {
        let mut runs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut of_run = runs.remove(run).unwrap_or_default();
        let result = visit(&mut of_run);
        if !of_run.time_lost.is_zero()
            || of_run.unanswered.is_some()
            || of_run.postponement.is_some()
        {
            runs.insert(run.to_owned(), of_run);
        }
        result
    }

    pub(super) fn take_unanswered(&self, run: &str) -> Option<Unanswered> {
        self.of(run, |run| run.unanswered.take())
    }
}

impl Gateway {
    /// How long the run has spent on attempts that failed, and on waiting to try again.
    pub(crate) fn time_lost(&self, run: &str) -> Duration {
        self.0.setbacks.of(run, |run| run.time_lost)
    }

    /// The ledger row of the request to which the run awaits the answer.
    pub(crate) fn request_in_flight(&self, run: &str) -> Option<i64> {
        self.0
            .setbacks
            .of(run, |run| Some(run.unanswered.as_ref()?.granted.id))
    }

    /// The wait for a transcript or a picture that the run asked for. It should wait too, not go on without it.
    pub(crate) fn take_postponement(&self, run: &str) -> Option<GatewayError> {
        self.0.setbacks.of(run, |run| run.postponement.take())
    }
}
