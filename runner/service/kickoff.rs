//! Makes a step durable. An occasion is used up in the transaction that records its pass, so no
//! crash can run it twice or lose it.

use jiff::Timestamp;

use super::backlog;
use super::round::Round;
use super::survey::Survey;
use crate::due::tables::{self, Listed};
use crate::due::{Candidate, Cause, JobState, Mark};
use crate::jobs::{Job, SourceKind, untick};
use crate::passes::{NewPass, NoteRef, PassId, PassOptions, PassRecord, Revision, Subject, Work};
use crate::reports::RunStatus;
use crate::run::{RunError, Runner};
use crate::sources::taken;
use crate::vault::Hash;

pub(super) struct Kickoff<'a> {
    runner: &'a Runner,
    job: &'a Job,
    pub state: JobState,
    /// The key of the arrival that asks for the pass.
    pub posted: Option<Hash>,
    now: Timestamp,
}

impl<'a> Kickoff<'a> {
    pub(super) fn new(round: &Round<'a>, survey: &Survey<'a>) -> Self {
        Self {
            runner: round.runner,
            job: survey.job,
            state: survey.state.clone(),
            posted: None,
            now: round.now,
        }
    }

    /// One run for each note, one over all of them, or one with none.
    pub(super) fn subjects(&self, notes: impl IntoIterator<Item = NoteRef>) -> Vec<Subject> {
        let notes: Vec<_> = notes.into_iter().collect();
        match self.job.source.as_ref().map(|source| source.kind) {
            _ if notes.is_empty() => vec![Subject::Nothing],
            Some(SourceKind::Gather) => vec![Subject::Notes(notes)],
            Some(SourceKind::ForEach) | None => notes.into_iter().map(Subject::Note).collect(),
        }
    }

    pub(super) fn run(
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
    pub(super) fn run_on(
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
        // A retry that an edit to the job brings about may come weeks later, and is a fresh start.
        let is_edited = listed.iter().any(|note| {
            (note.history.as_ref()).is_some_and(|history| history.at < note.job_changed)
        });
        let work = subjects.into_iter().map(|subject| {
            let as_of = match cause {
                Cause::Slot { at, .. } => Some(*at),
                Cause::Retry if !options.dry_run && !is_edited => self.first_tried(&subject)?,
                _ => None,
            };
            Ok(Work {
                as_of: as_of.or(Some(now)),
                revision: self.owed_revision(cause, &subject)?,
                input: input.clone(),
                was_posted: self.posted.is_some(),
                was_named: listed.is_empty() && subject.single().is_some(),
                subject,
            })
        });
        let work = work.collect::<Result<_, RunError>>()?;
        self.state.record(job, cause);
        let pass = NewPass {
            id: PassId::new(now),
            author: job.into(),
            work,
            options,
        };
        self.state.pass = Some(pass.id.clone());
        runner.store.write_durably(|db| {
            runner.passes.start(db, &pass)?;
            self.posted
                .map(|key| taken::add(db, key, now))
                .transpose()?;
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

    /// The owner's comment holds until a run has acted on it. A new slot or result is other work.
    fn owed_revision(
        &self,
        cause: &Cause,
        subject: &Subject,
    ) -> Result<Option<Revision>, RunError> {
        if *subject == Subject::Nothing && !matches!(cause, Cause::Slot { .. } | Cause::After(_)) {
            let last = self.runner.passes.last(self.job.id)?;
            return Ok(failed_revision(self.runner, last)?.map(|(_, revision)| revision));
        }
        for note in subject.notes() {
            let earlier = self.runner.runs.left_undone(self.job.id, note.id)?;
            if let Some(revision) = earlier.and_then(|work| work.revision) {
                return Ok(Some(revision));
            }
        }
        Ok(None)
    }

    /// The time that the failed run on this subject was for.
    fn first_tried(&self, subject: &Subject) -> Result<Option<Timestamp>, RunError> {
        let runs = &self.runner.runs;
        let failed = match (subject.notes().first(), &self.state.pass) {
            (Some(note), _) => runs.left_undone(self.job.id, note.id)?,
            (None, Some(pass)) => runs.of(pass)?.pop().map(|run| run.work),
            (None, None) => None,
        };
        Ok(failed.and_then(|work| work.as_of))
    }

    /// If the question is lost in a crash, the marks raise it again.
    pub(super) fn ask(&mut self, cause: &Cause, notes: &[&Candidate]) -> Result<(), RunError> {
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

    pub(super) fn dismiss(&mut self, cause: &Cause) -> Result<(), RunError> {
        self.state.record(self.job, cause);
        self.save()
    }

    pub(super) fn save(&self) -> Result<(), RunError> {
        Ok(self
            .runner
            .store
            .write(|db| tables::save_state(db, self.job.id, &self.state))?)
    }

    /// Clears `run-now`, or another tick. If the owner saves the note at this very moment, their version stays.
    pub(super) fn untick(&mut self, key: &str) -> Result<(), RunError> {
        let (vault, path) = (&self.runner.vault, &self.job.path);
        let ticked = vault
            .read(path)?
            .filter(|bytes| Hash::of(bytes) == self.job.hash);
        let Some(cleared) = ticked.and_then(|bytes| untick(str::from_utf8(&bytes).ok()?, key))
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

/// The job's last pass, if that was to revise its changes and failed.
pub(super) fn failed_revision(
    runner: &Runner,
    last: Option<PassRecord>,
) -> Result<Option<(PassId, Revision)>, RunError> {
    let Some(pass) =
        last.filter(|pass| pass.status == Some(RunStatus::Failed) && pass.options.errand.is_none())
    else {
        return Ok(None);
    };
    let revision = runner
        .runs
        .of(&pass.id)?
        .pop()
        .and_then(|run| run.work.revision);
    Ok(revision.map(|revision| (pass.id, revision)))
}
