//! Makes a step durable. An occasion is used up in the transaction that records its pass, so no
//! crash can run it twice or lose it.

use jiff::Timestamp;

use super::backlog;
use super::round::Round;
use super::survey::Survey;
use crate::due::tables::{self, Listed};
use crate::due::{Candidate, Cause, JobState, Mark};
use crate::jobs::{Job, SourceKind, untick_run_now};
use crate::passes::{NewPass, NoteRef, PassId, PassOptions, Subject, Work};
use crate::run::{RunError, Runner};
use crate::vault::Hash;

pub(super) struct Kickoff<'a> {
    runner: &'a Runner,
    job: &'a Job,
    pub state: JobState,
    now: Timestamp,
}

impl<'a> Kickoff<'a> {
    pub fn new(round: &Round<'a>, survey: &Survey<'a>) -> Self {
        Self {
            runner: round.runner,
            job: survey.job,
            state: survey.state.clone(),
            now: round.now,
        }
    }

    /// One run for each note, one over all of them, or one with none.
    pub fn subjects(&self, notes: impl IntoIterator<Item = NoteRef>) -> Vec<Subject> {
        let notes: Vec<_> = notes.into_iter().collect();
        match self.job.source.as_ref().map(|source| source.kind) {
            _ if notes.is_empty() => vec![Subject::Nothing],
            Some(SourceKind::Gather) => vec![Subject::Notes(notes)],
            Some(SourceKind::ForEach) | None => notes.into_iter().map(Subject::Note).collect(),
        }
    }

    pub fn run(
        &mut self,
        cause: &Cause,
        notes: &[&Candidate],
        input: Option<String>,
        options: PassOptions,
    ) -> Result<PassId, RunError> {
        let subjects = self.subjects(notes.iter().map(|note| note.entry.into()));
        self.run_on(cause, subjects, notes, input, options)
    }

    /// `listed` are those of the subjects that came from the job's list.
    pub fn run_on(
        &mut self,
        cause: &Cause,
        subjects: Vec<Subject>,
        listed: &[&Candidate],
        input: Option<String>,
        options: PassOptions,
    ) -> Result<PassId, RunError> {
        let Self {
            runner, job, now, ..
        } = *self;
        let work = subjects.into_iter().map(|subject| Work {
            input: input.clone(),
            ..Work::on(subject)
        });
        self.state.record(job, cause);
        let pass = NewPass {
            id: PassId::new(now),
            author: job.into(),
            work: work.collect(),
            options,
        };
        self.state.pass = Some(pass.id.clone());
        runner.store.write_durably(|db| {
            runner.passes.start(db, &pass)?;
            for note in listed {
                let id = note.entry.id;
                tables::list(db, job.id, id, Listed::new(note.seen, None))?;
                if !options.dry_run {
                    tables::take_back(db, job.id, id)?;
                }
                if *cause == Cause::Notes {
                    tables::save_tally(db, job.id, id, note.tally.after_run(now))?;
                }
            }

            tables::save_state(db, job.id, &self.state)?;
            tables::count_start(db)
        })?;
        Ok(pass.id)
    }

    /// If the question is lost in a crash, the marks raise it again.
    pub fn ask(&mut self, cause: &Cause, notes: &[&Candidate]) -> Result<(), RunError> {
        self.state.record(self.job, cause);
        self.runner.store.write(|db| {
            for note in notes {
                let listed = Listed::new(note.seen, Some(Mark::Asked));
                tables::list(db, self.job.id, note.entry.id, listed)?;
            }
            tables::save_state(db, self.job.id, &self.state)
        })?;
        backlog::ask(self.runner, self.job, notes)
    }

    pub fn dismiss(&mut self, cause: &Cause) -> Result<(), RunError> {
        self.state.record(self.job, cause);
        self.save()
    }

    pub fn save(&self) -> Result<(), RunError> {
        Ok(self
            .runner
            .store
            .write(|db| tables::save_state(db, self.job.id, &self.state))?)
    }

    /// Clears `run-now`. If the owner saves the note at this very moment, their version stays.
    pub fn untick(&mut self) -> Result<(), RunError> {
        let (vault, path) = (&self.runner.vault, &self.job.path);
        let ticked = vault
            .read(path)?
            .filter(|bytes| Hash::of(bytes) == self.job.hash);
        let Some(cleared) = ticked.and_then(|bytes| untick_run_now(str::from_utf8(&bytes).ok()?))
        else {
            return Ok(());
        };
        if !self.runner.journal.rewrite(path, self.job.hash, &cleared)? {
            return Ok(());
        }
        self.state.cleared_tick(Hash::of(&cleared));
        self.save()
    }
}
