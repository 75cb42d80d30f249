//! The notes that a job's selection cannot judge.

use std::sync::Arc;

use super::sieve::Sieve;
use crate::catalog::{Snapshot, UnclearValue};
use crate::changes::View;
use crate::config::Problem;
use crate::jobs::Job;
use crate::run::Runner;

/// How many notes with an unclear value are named for one job.
const NAMED_UNCLEAR: usize = 10;

/// The notes that the job's `where` cannot judge. This looks at all of its notes.
pub(crate) fn unclear_values(job: &Job, runner: &Runner, snapshot: &Arc<Snapshot>) -> Vec<Problem> {
    let sieve = Sieve {
        runner,
        snapshot,
        now: runner.vault.now(),
    };
    let selector = job.source.as_ref().and_then(|s| s.selector.as_ref());
    let Some(choice) = (sieve.choice(job)).filter(|_| selector.is_some_and(|s| s.compares()))
    else {
        return Vec::new();
    };
    let view = View::new(runner.vault.clone(), snapshot.clone(), runner.policy(job));
    let notes = (sieve.sift(&[choice], 0).into_iter()).flat_map(|sifted| sifted.matching);
    let problems = notes
        .filter(|entry| view.selectable(&entry.path))
        .filter_map(|entry| {
            let value = sieve.window(choice, entry)?.unclear?;
            let cause = format!(
                "`where` leaves out {}, since it cannot compare it: {value}",
                entry.path
            );
            Some(Problem::new(
                job.line_of("where"),
                cause,
                UnclearValue::ADVICE,
            ))
        });
    problems.take(NAMED_UNCLEAR).collect()
}
