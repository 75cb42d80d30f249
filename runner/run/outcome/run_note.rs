//! Sums a pass up from the facts in the store, and writes its run note.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use rusqlite::params;

use crate::gateway::Money;
use crate::reports::{RunChange, RunItem, RunNote, RunStatus, Undo, Written};
use crate::run::passes::Summary;
use crate::run::{ChangeRecord, Ending, PassId, PassRecord, RunError, RunRecord, Runner, Stage};
use crate::store::{Lock, StoreError};
use crate::vault::Hash;

/// A pass over a backlog keeps the traces of this many runs, and of those that went wrong.
const MAX_TRACED_RUNS: usize = 25;

impl Runner {
    pub(in crate::run) fn report(&self, _: &Lock, pass: &PassRecord) -> Result<(), RunError> {
        let runs = self.passes.runs(&pass.id)?;
        let changes = self.passes.changes(&pass.id)?;
        let finished = runs.iter().all(|run| run.result.is_some());
        let waits = !finished
            || runs.iter().any(|run| run.delivery.is_some())
            || changes.iter().any(|change| change.stage.is_open());
        let has_ready_changes = changes.iter().any(|change| change.stage.is_ready());
        let note = self.run_note(pass, &runs, changes, status(&runs, waits))?;
        let is_silent =
            note.status == RunStatus::Succeeded && note.items.is_empty() && note.notices.is_empty();
        match self.written_run_note(&pass.id)? {
            Some(earlier) => match self.reports.update_run(&note, &earlier) {
                // `Status.md` names the note. It must not hold up the other jobs.
                Err(error) if self.vault.read(&earlier.path).is_err() => {
                    tracing::warn!(%error, "a run note is out of date")
                }
                written => self.keep_run_note(&pass.id, &written?)?,
            },
            None if is_silent => {}
            None => self.keep_run_note(&pass.id, &self.reports.write_run(&note)?)?,
        }
        if finished && pass.finished.is_none() {
            tracing::info!(job = pass.job, run = %pass.id, status = note.status.as_str(), cost = %note.cost, "run finished");
        }
        let answers = runs
            .iter()
            .filter_map(|run| run.result.as_ref())
            .map(|result| result.answer.as_str());
        let answer = answers
            .filter(|answer| !answer.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n");
        let summary = Summary {
            status: note.status,
            answer,
            cost: note.cost,
            finished,
            waits,
            has_ready_changes,
        };
        Ok(self
            .passes
            .set_summary(&pass.id, &summary, Timestamp::now())?)
    }

    fn run_note(
        &self,
        pass: &PassRecord,
        runs: &[RunRecord],
        changes: Vec<ChangeRecord>,
        status: RunStatus,
    ) -> Result<RunNote, RunError> {
        let (mut cost, mut estimated) = (Money::ZERO, false);
        for run in runs {
            let (spent, guessed) = match &run.result {
                Some(result) => (result.cost, result.estimated),
                None => self
                    .gateway
                    .spent_by_run(&pass.id.run(run.number))
                    .map(|spent| (spent.cost, spent.estimated))?,
            };
            (cost, estimated) = (cost + spent, estimated || guessed);
        }
        let models: BTreeSet<_> = runs
            .iter()
            .filter_map(|run| run.result.as_ref()?.model.as_deref())
            .collect();
        let has = |stage| changes.iter().any(|change| change.stage == stage);
        let undo = match (has(Stage::Applied), has(Stage::Undone)) {
            (true, _) => Undo::Available,
            (false, true) => Undo::Done,
            (false, false) => Undo::Unavailable,
        };
        let mut by_run: HashMap<usize, Vec<RunChange>> = HashMap::new();
        for ChangeRecord {
            run,
            card,
            stage,
            remark,
            ..
        } in changes
        {
            let remark = remark.or(stage
                .is_ready()
                .then(|| "its note has only just changed, and must lie still first".to_owned()));
            by_run.entry(run).or_default().push(RunChange {
                card,
                state: stage.into(),
                remark,
            });
        }
        let snapshot = self.catalog.snapshot();
        let items = runs.iter().filter_map(|run| {
            let now_at = run
                .work
                .subject
                .single()
                .and_then(|note| snapshot.by_id(note.id));
            let item = item(run, by_run.remove(&run.number).unwrap_or_default())?;
            Some(RunItem {
                subject: now_at.map(|entry| entry.path.clone()).or(item.subject),
                ..item
            })
        });
        let parked = pass.parked.as_ref().map(|parked| parked.why.clone());
        let pending = self.proposals.of_pass(&pass.id)?;
        Ok(RunNote {
            id: pass.id.to_string(),
            job: pass.job.clone(),
            status,
            started: pass.started,
            model: (!models.is_empty()).then(|| Vec::from_iter(models).join(", ")),
            cost,
            estimated,
            dry_run: pass.options.dry_run,
            notices: parked
                .into_iter()
                .chain(self.passes.notices(&pass.id)?)
                .collect(),
            approvals: pending
                .into_iter()
                .filter_map(|proposal| proposal.note)
                .collect(),
            undo,
            items: items.collect(),
        })
    }

    pub(in crate::run) fn written_run_note(
        &self,
        pass: &PassId,
    ) -> Result<Option<Written>, StoreError> {
        self.store.read(|db| {
            db.query_row(
                "SELECT note_path, note_text FROM passes WHERE id = ?",
                [pass],
                |row| {
                    Ok(Option::zip(row.get(0)?, row.get(1)?)
                        .map(|(path, text)| Written { path, text }))
                },
            )
        })
    }

    fn keep_run_note(
        &self,
        pass: &PassId,
        Written { path, text }: &Written,
    ) -> Result<(), StoreError> {
        self.store.write(|db| {
            let values = params![path, Hash::of(text), text, pass];
            db.execute(
                "UPDATE passes SET note_path = ?, note_hash = ?, note_text = ? WHERE id = ?",
                values,
            )
            .map(drop)
        })
    }
}

/// The worst that is true of the pass. What a model said has no part in it.
fn status(runs: &[RunRecord], waits: bool) -> RunStatus {
    let endings = || {
        runs.iter()
            .filter_map(|run| run.result.as_ref())
            .map(|result| &result.ending)
    };
    if endings().any(|ending| matches!(ending, Ending::Failed(_))) {
        RunStatus::Failed
    } else if endings().any(|ending| matches!(ending, Ending::Limited(_))) {
        RunStatus::Limited
    } else if waits {
        RunStatus::Waiting
    } else {
        RunStatus::Succeeded
    }
}

/// `None` for a run that has nothing to show.
fn item(run: &RunRecord, changes: Vec<RunChange>) -> Option<RunItem> {
    let result = run.result.as_ref()?;
    let undelivered = run.delivery.as_ref().map(|delivery| {
        format!(
            "The answer goes into {} once that note exists. `create-daily: true` would create it.",
            delivery.path
        )
    });
    let problem = result.ending.problem().map(str::to_owned).or(undelivered);
    let is_traced = run.number <= MAX_TRACED_RUNS || problem.is_some();
    (problem.is_some() || !result.answer.is_empty() || !changes.is_empty()).then(|| RunItem {
        subject: run.work.subject.single().map(|note| note.path.clone()),
        answer: result.answer.clone(),
        problem,
        changes,
        steps: if is_traced {
            result.steps.clone()
        } else {
            Vec::new()
        },
    })
}
