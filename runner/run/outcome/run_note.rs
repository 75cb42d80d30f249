//! Sums a pass up from the facts in the store, and writes its run note.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use super::{Outcomes, run_log};
use crate::catalog::Snapshot;
use crate::gateway::Money;
use crate::markdown;
use crate::passes::{ChangeRecord, Conclusion, KeptNote, PassRecord, PassState, RunRecord, Stage};
use crate::reports::{RunChange, RunItem, RunNote, RunStatus, Undo};
use crate::run::RunError;

pub(super) fn report(runner: &Outcomes, pass: &PassRecord) -> Result<(), RunError> {
    let (note, conclusion) = of(runner, pass)?;
    let is_silent = matches!(note.status, RunStatus::Succeeded | RunStatus::Unchanged)
        && note.items.is_empty()
        && note.notices.is_empty();
    let is_logged = run_log::update_entry(runner, &pass.id, &note)?;
    match runner.passes.note(&pass.id)? {
        _ if is_logged => {}
        Some(earlier) => match runner.reports.update_run(&note, &earlier) {
            // `Status.md` names the note. It must not hold up the other jobs.
            Err(error) if runner.vault.read(&earlier.path).is_err() => {
                tracing::warn!(%error, "a run note is out of date")
            }
            written => runner.passes.keep_note(&pass.id, &written?)?,
        },
        None if is_silent => {}
        None => runner
            .passes
            .keep_note(&pass.id, &runner.reports.write_run(&note)?)?,
    }
    if pass.finished.is_none() && runner.runs.unended(&pass.id)?.is_empty() {
        tracing::info!(job = pass.job, run = %pass.id, status = note.status.as_str(), cost = %note.cost, "run finished");
    }
    Ok(runner.passes.conclude(&pass.id, &conclusion, note.cost)?)
}

pub(super) fn of(runner: &Outcomes, pass: &PassRecord) -> Result<(RunNote, Conclusion), RunError> {
    let (runs, changes) = (runner.runs.of(&pass.id)?, runner.changes.of(&pass.id)?);
    let conclusion = Conclusion::of(pass, &runs, &changes);
    Ok((
        run_note(runner, pass, &runs, changes, conclusion.status)?,
        conclusion,
    ))
}

/// A run note or log that the owner has renamed or moved keeps its undo, and a run note loses its
/// links to what has gone.
pub(in crate::run) fn follow_run_notes(runner: &Outcomes) -> Result<(), RunError> {
    let snapshot = runner.catalog.snapshot();
    let moved = LazyCell::new(|| {
        let entries = snapshot.entries().special();
        let pairs = entries
            .flat_map(|entry| (entry.former_paths().iter()).map(|former| (former, &entry.path)));
        pairs.collect::<HashMap<_, _>>()
    });
    for note in runner
        .passes
        .kept_notes()?
        .iter()
        .filter(|note| !note.is_logged)
    {
        if snapshot.exact(&note.path).is_some() {
            mend_links(runner, &snapshot, note)?;
        } else if let Some(path) = moved.get(&note.path) {
            runner.passes.follow_note(&note.pass, path)?;
        }
    }
    for log in runner.logs.all()? {
        if snapshot.exact(&log.path).is_none()
            && let Some(path) = moved.get(&log.path)
        {
            runner.logs.follow(&log, path)?;
        }
    }
    Ok(())
}

fn mend_links(runner: &Outcomes, snapshot: &Snapshot, note: &KeptNote) -> Result<(), RunError> {
    let is_dead = |link: &str| !runner.reports.leads_somewhere(link, &note.path);
    let meta = snapshot.exact(&note.path).map(|entry| snapshot.meta(entry));
    // One that only the owner's lines have is theirs.
    if meta.is_some_and(|meta| meta.links.iter().any(|link| is_dead(&link.target)))
        && let Some(written) = runner.passes.note(&note.pass)?
        && (markdown::parse(&written.text).links.iter()).any(|link| is_dead(&link.target))
    {
        let pass = runner.passes.get(&note.pass)?;
        if pass.state != PassState::Running
            && let Err(error) = report(runner, &pass)
        {
            tracing::warn!(%error, "a run note keeps a link to what has gone");
        }
    }
    Ok(())
}

fn run_note(
    runner: &Outcomes,
    pass: &PassRecord,
    runs: &[RunRecord],
    changes: Vec<ChangeRecord>,
    status: RunStatus,
) -> Result<RunNote, RunError> {
    let (mut cost, mut estimated) = (Money::ZERO, false);
    for run in runs {
        let (spent, guessed) = match &run.result {
            Some(result) => (result.cost, result.estimated),
            None => (runner.gateway.spent_by_run(&pass.id.run(run.number)))
                .map(|spent| (spent.cost, spent.estimated))?,
        };
        (cost, estimated) = (cost + spent, estimated || guessed);
    }
    let models: BTreeSet<_> = runs
        .iter()
        .filter_map(|run| run.result.as_ref()?.model.as_deref())
        .collect();
    let has = |stage| changes.iter().any(|change| change.stage() == stage);
    let undo = match (has(Stage::Applied), has(Stage::Undone)) {
        (true, _) if changes.iter().any(ChangeRecord::resisted_undo) => Undo::Partial,
        (true, _) => Undo::Available,
        (false, true) => Undo::Done,
        (false, false) => Undo::Unavailable,
    };

    let mut by_run: HashMap<usize, Vec<RunChange>> = HashMap::new();
    for record in changes {
        let stage = record.stage();
        let put_off = "its note has only just changed and must lie still, or it builds on a change that waits";
        by_run.entry(record.run).or_default().push(RunChange {
            resisted_undo: record.resisted_undo(),
            card: record.card,
            state: stage.into(),
            remark: record
                .remark
                .or(stage.is_ready().then(|| put_off.to_owned())),
        });
    }
    let snapshot = runner.catalog.snapshot();
    let items = runs.iter().filter_map(|run| {
        let now_at = (run.work.subject.single()).and_then(|note| snapshot.by_id(note.id));
        let item = item(run, by_run.remove(&run.number).unwrap_or_default())?;
        Some(RunItem {
            subject: now_at.map(|entry| entry.path.clone()).or(item.subject),
            ..item
        })
    });
    let parked = pass.parked().map(|parked| parked.why.clone());
    let pending = runner.proposals.of_pass(&pass.id)?;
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
            .chain(runner.passes.notices(&pass.id)?)
            .collect(),
        approvals: pending
            .into_iter()
            .filter_map(|proposal| proposal.note)
            .collect(),
        undo,
        items: items.collect(),
    })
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
    let problem = result.problem().or(undelivered);
    (problem.is_some() || !result.answer.is_empty() || !changes.is_empty()).then(|| RunItem {
        subject: run.work.subject.single().map(|note| note.path.clone()),
        answer: result.answer.clone(),
        problem,
        changes,
        steps: result.steps.clone(),
    })
}
