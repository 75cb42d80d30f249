//! Notices a run that takes its process down with it, as by using up a container's memory.
//!
//! A run in flight has a file in the state folder, which only its end removes. One that is found at
//! the start was left by a process that died.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Runner;
use crate::store::StoreError;

/// With no step forward in between. All but the first happen with no other run in flight.
const MOST_DEATHS: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Takeoff {
    deaths: u32,
    /// The length of the run's transcript at that start.
    progress: usize,
}

pub(super) struct CrashMark {
    path: PathBuf,
    takeoff: Takeoff,
}

impl CrashMark {
    pub(super) fn of(runner: &Runner, run: &str) -> Result<Self, StoreError> {
        let path = runner
            .store
            .dir()
            .join("locks")
            .join(format!("run-{}", run.replace('/', "-")));
        let earlier = fs::read(&path).ok();
        let earlier = earlier.and_then(|json| serde_json::from_slice::<Takeoff>(&json).ok());
        let progress = runner.transcripts.length(run)?;
        let deaths = match earlier {
            Some(earlier) if earlier.progress == progress => earlier.deaths + 1,
            Some(_) => 1,
            None => 0,
        };
        let takeoff = Takeoff { deaths, progress };
        Ok(Self { path, takeoff })
    }

    /// It may only have been in flight beside the run that was to blame, or have needed its memory.
    pub(super) fn must_run_alone(&self) -> bool {
        self.takeoff.deaths > 0
    }

    /// Why the run must not be started again, if that is so.
    pub(super) fn verdict(&self) -> Option<String> {
        (self.takeoff.deaths >= MOST_DEATHS).then(|| {
            format!(
                "The runner was killed {MOST_DEATHS} times at the same step of this run, most likely for lack of memory, so it is not repeated. Give the runner more memory, or the job less to read, and tick `run-now`"
            )
        })
    }

    /// On a full disk the run goes unmarked, and fails by itself.
    pub(super) fn set(&self) {
        let _ = fs::write(
            &self.path,
            serde_json::to_vec(&self.takeoff).unwrap_or_default(),
        );
    }

    pub(super) fn clear(self) {
        let _ = fs::remove_file(&self.path);
    }
}
