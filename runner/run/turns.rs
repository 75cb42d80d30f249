//! How passes make way: for another on the same note, and for an edit to their job.

use std::collections::HashSet;

use super::passes::{self, history};
use super::{Ending, PassId, RunError, RunResult, Runner};
use crate::catalog::NoteId;
use crate::store::Lock;

impl Runner {
    /// The notes that the pass may change one by one. A gather run mostly reads.
    pub fn notes_of(&self, pass: &PassId) -> Result<HashSet<NoteId>, RunError> {
        let runs = self.passes.runs(pass)?;
        Ok(runs
            .iter()
            .filter_map(|run| Some(run.work.subject.single()?.id))
            .collect())
    }

    /// The job's lock, unless some process drives this job, or another on one of the pass's notes.
    pub(super) fn take_turn(&self, job: NoteId, pass: &PassId) -> Result<Option<Lock>, RunError> {
        // Looking and locking are one step, or two passes could each find the other idle.
        let _gate = self.store.lock("turns")?;
        let mut others = self.passes.open()?;
        others.retain(|other| other.job_id != Some(job));
        let notes = if others.is_empty() {
            HashSet::new()
        } else {
            self.notes_of(pass)?
        };
        for other in others.iter().filter(|_| !notes.is_empty()) {
            if let Some(job) = other.job_id
                && !self.notes_of(&other.id)?.is_disjoint(&notes)
                && self.try_lock_job(job)?.is_none()
            {
                return Ok(None);
            }
        }
        self.try_lock_job(job)
    }

    /// Ends the job's remaining runs on notes that it no longer selects, and forgets that it took
    /// them up. False, with nothing done, while the job is being driven.
    pub fn narrow(&self, job: NoteId, selects: impl Fn(NoteId) -> bool) -> Result<bool, RunError> {
        let Some(_idle) = self.try_lock_job(job)? else {
            return Ok(false);
        };
        for pass in self
            .passes
            .open()?
            .iter()
            .filter(|pass| pass.job_id == Some(job))
        {
            let (mut runs, asking) = (
                self.passes.unended_runs(&pass.id)?,
                self.runs_asking(&pass.id)?,
            );
            runs.retain(|run| {
                !asking.contains(&run.number)
                    && run
                        .work
                        .subject
                        .single()
                        .is_some_and(|note| !selects(note.id))
            });
            if runs.is_empty() {
                continue;
            }
            self.store.write(|db| {
                runs.iter()
                    .try_for_each(|run| history::forget(db, (&pass.id, run.number)))?;
                passes::add_notice(
                    db,
                    &pass.id,
                    "The job was edited, and the notes that it no longer selects were left out.",
                )
            })?;
            for run in runs {
                self.end_run(&pass.id, run.number, RunResult::ended(Ending::Moot).into())?;
            }
        }
        Ok(true)
    }
}
