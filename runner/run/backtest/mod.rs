//! Measures a filing job against its owner: filed notes are handed to it as if they were new.
//!
//! The job works on drafts that are never entered, so nothing changes but the ledger.

mod attempt;
mod report;
mod sample;
mod score;

use std::collections::HashSet;
use std::sync::Arc;

use super::check::models;
use super::execute::Run;
use super::halt::{Halt, infeasible};
use super::{RunError, Runner};
use crate::catalog::{NoteId, Snapshot};
use crate::changes::Draft;
use crate::filing::{FilingField, Syllabus, Topic};
use crate::jobs::{Job, SourceKind};
use crate::passes::{PassId, RunResult};
use attempt::Tryout;
pub(crate) use report::Backtest;
use sample::Specimen;
use score::FieldScore;

const FREE_SAMPLE: usize = 200;
const PAID_SAMPLE: usize = 20;
/// A job that has filed none of this many notes, or has failed on them all, is not paid for further.
const PATIENCE: usize = 8;
/// At most one note in this many is hidden at a time, so that a small vault still has its examples.
const HIDDEN_ONE_IN: usize = 10;

/// Which sample of the filed notes a backtest takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Draw {
    /// How many notes. The default is smaller for a job that has a model.
    pub sample: Option<usize>,
    pub seed: u64,
}

impl Default for Draw {
    fn default() -> Self {
        Self {
            sample: None,
            seed: 1,
        }
    }
}

/// One backtest, on the vault as it was when it began.
struct Trial {
    runner: Arc<Runner>,
    job: Arc<Job>,
    snapshot: Arc<Snapshot>,
    /// The ledger and the transcripts know each attempt as a run of this pass.
    pass: PassId,
    syllabus: Syllabus,
}

/// Notes that are hidden from the classifier together.
type Fold = Arc<HashSet<NoteId>>;

/// `progress` is told how many notes are done, of how many. The catalogue must be fresh.
pub(crate) async fn backtest(
    runner: &Arc<Runner>,
    job: &Job,
    draw: Draw,
    progress: impl Fn(usize, usize) + Send + 'static,
) -> Result<Backtest, RunError> {
    let trial = Trial::new(runner, job, PassId::new(runner.vault.now()))?;
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(trial.run(draw, progress))).await?
}

impl Run {
    /// For the `backtest` tick. The report is the run's answer.
    pub(super) async fn backtest(&self) -> Result<RunResult, Halt> {
        let refused = |error| match error {
            RunError::Refused(why) => infeasible(why),
            error => Halt::Error(error),
        };
        let trial = Trial::new(&self.runner, &self.job, self.pass.id.clone()).map_err(refused)?;
        for number in 1..=PAID_SAMPLE {
            if self
                .runner
                .gateway
                .spent_by_run(&self.pass.id.run(number))?
                .requests
                > 0
            {
                return Err(infeasible(
                    "The backtest was cut off, and is not paid for twice. Tick `backtest` again",
                ));
            }
        }
        let report = trial
            .run(Draw::default(), |_, _| {})
            .await
            .map_err(refused)?;
        Ok(RunResult {
            answer: report.to_string(),
            cost: report.cost,
            ..RunResult::default()
        })
    }
}

impl Trial {
    fn new(runner: &Arc<Runner>, job: &Job, pass: PassId) -> Result<Self, RunError> {
        let Some(source) = job
            .source
            .as_ref()
            .filter(|it| it.kind == SourceKind::ForEach)
        else {
            return Err(RunError::Refused(format!(
                "{} has no `for-each`, and a backtest hands it one note at a time. Name the folder that it files",
                job.path
            )));
        };
        let syllabus = match &job.fill {
            Some(fill) => job.syllabus(fill, &runner.config),
            None => Syllabus {
                job: job.id,
                sources: source.globs.clone(),
                feed_folders: runner.config.sources.feed_folders(),
                fields: Vec::new(),
            },
        };
        let mut job = job.clone();
        (job.batch, job.output) = (false, None);
        Ok(Self {
            runner: runner.clone(),
            job: Arc::new(job),
            snapshot: runner.catalog.snapshot(),
            pass,
            syllabus,
        })
    }

    async fn run(&self, draw: Draw, progress: impl Fn(usize, usize)) -> Result<Backtest, RunError> {
        let has_model = models(&self.job, &self.runner.config).is_some_and(|it| !it.is_empty());
        let wanted = draw
            .sample
            .unwrap_or(if has_model { PAID_SAMPLE } else { FREE_SAMPLE });
        let sample = self.draw(wanted, draw.seed)?;
        let mut report = Backtest::new(&self.job, draw.seed, &sample);
        let mut attempts: Vec<(&Specimen, Fold, Tryout)> = Vec::new();
        let together = (sample.filed / HIDDEN_ONE_IN).max(1);
        'all: for notes in sample.notes.chunks(together) {
            let fold: Fold = Arc::new(notes.iter().map(|note| note.entry.id).collect());
            for note in notes {
                progress(report.started, sample.notes.len());
                report.started += 1;
                let attempt = self.attempt(note, &fold, report.started).await?;
                report.charge(
                    self.runner
                        .gateway
                        .spent_by_run(&self.pass.run(report.started))?,
                );
                match attempt {
                    Ok(attempt) => attempts.push((note, fold.clone(), attempt)),
                    Err(why) => report.stopped = Some(why),
                }
                let is_idle = || attempts.iter().all(|(.., it)| it.fields().next().is_none());
                if report.requests > 0 && attempts.len() == PATIENCE && is_idle() {
                    report.stopped = Some(format!("It filed none of the first {PATIENCE} notes."));
                }
                if report.stopped.is_some() {
                    break 'all;
                }
            }
        }
        report.count(attempts.iter().map(|(note, _, attempt)| (*note, attempt)));
        report.fields = self.score(&attempts)?;
        Ok(report)
    }

    /// For a job without `fill`, the fields are those that it was seen to set.
    fn score(&self, attempts: &[(&Specimen, Fold, Tryout)]) -> Result<Vec<FieldScore>, RunError> {
        let mut syllabus = self.syllabus.clone();
        let mut scores: Vec<_> = self.fields().into_iter().map(FieldScore::new).collect();
        for field in attempts.iter().flat_map(|(.., attempt)| attempt.fields()) {
            if self.job.fill.is_none() && !scores.iter().any(|it| it.field == field) {
                scores.push(FieldScore::new(field.clone()));
                syllabus.fields.push(Topic {
                    field,
                    choices: Vec::new(),
                });
            }
        }
        let confidence = self
            .job
            .fill
            .as_ref()
            .map(|it| it.confidence)
            .unwrap_or_default();
        for (note, fold, attempt) in attempts {
            let view = self.draft().holding_out(fold.clone()).view();
            let classifier = self.runner.filing.classifier(&view, &syllabus)?;
            for score in &mut scores {
                score.add(note, attempt, &classifier, confidence.0);
            }
        }
        Ok(scores)
    }

    fn fields(&self) -> Vec<FilingField> {
        self.syllabus
            .fields
            .iter()
            .map(|it| it.field.clone())
            .collect()
    }

    fn draft(&self) -> Draft {
        let policy = self.runner.policy(&self.job);
        Draft::new(self.runner.vault.clone(), self.snapshot.clone(), policy)
    }
}
