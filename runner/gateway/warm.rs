//! Lets one request write a prompt's start to the provider's cache before its siblings are sent.
//! Sent together, all would miss, and each would pay for the write.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::providers::ModelRef;

/// Providers keep a prefix for five minutes after its last use.
const STAYS_WARM: Duration = Duration::from_secs(4 * 60);
/// The cache is written once the prompt is read, long before a slow reply ends.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// When each prefix was last used.
type LastUse = Arc<AsyncMutex<Option<Instant>>>;

#[derive(Default)]
pub(super) struct Warmth(Mutex<HashMap<(ModelRef, String), LastUse>>);

/// Held by the request that goes first. Dropping it lets the next one try.
pub(super) struct Warming(OwnedMutexGuard<Option<Instant>>);

impl Warmth {
    pub(super) async fn take_turn(&self, model: &ModelRef, prefix: &str) -> Option<Warming> {
        let last_use = {
            let mut prefixes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            prefixes.retain(|_, used| {
                Arc::strong_count(used) > 1 || used.try_lock().is_ok_and(|at| is_warm(*at))
            });
            prefixes
                .entry((model.clone(), prefix.to_owned()))
                .or_default()
                .clone()
        };
        let mut last_use = tokio::time::timeout(LONGEST_WAIT, last_use.lock_owned())
            .await
            .ok()?;
        if !is_warm(*last_use) {
            return Some(Warming(last_use));
        }
        *last_use = Some(Instant::now());
        None
    }
}

impl Warming {
    pub(super) fn done(mut self) {
        *self.0 = Some(Instant::now());
    }
}

fn is_warm(last_use: Option<Instant>) -> bool {
    last_use.is_some_and(|at| at.elapsed() < STAYS_WARM)
}
