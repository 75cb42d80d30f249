//! Splits the drafts of a pass into what is allowed and what is queued.

use jiff::Timestamp;

use crate::catalog::Snapshot;
use crate::changes::{Change, Plan, audit};
use crate::policy::{Decision, Reason};
use crate::run::passes::{self, changes, runs};
use crate::run::{ChangeRecord, Ending, PassRecord, RunError, RunRecord, Runner, Stage};
use crate::vault::Hash;

struct Split {
    run: usize,
    allowed: Plan,
    queued: Plan,
}

impl Runner {
    pub(super) fn enter_drafts(&self, pass: &PassRecord) -> Result<(), RunError> {
        let snapshot = self.catalog.snapshot();
        let mut drafts = Vec::new();
        for (number, plan) in self.passes.drafts(&pass.id)? {
            let run = self.passes.run(&pass.id, number)?;
            let plan = self.without_repeats(pass, &run, plan, &snapshot)?;
            let cut_short = match run.result.map(|result| result.ending) {
                Some(Ending::Limited(limit)) => Some(Reason::CutShort(limit)),
                _ => None,
            };
            drafts.push((number, plan, cut_short));
        }
        if drafts.is_empty() {
            return Ok(());
        }
        let allowed = |plan: &Plan, hold: &Option<Reason>| plan.clone().split(hold.clone()).0;
        let whole_pass = if pass.options.bulk {
            None
        } else {
            // As one plan, so that a note which every run adds to counts once.
            let changes = drafts
                .iter()
                .flat_map(|(_, plan, hold)| allowed(plan, hold).changes)
                .collect();
            Some(Plan { changes }.notes_changed() + self.notes_changed_by(pass)?)
        };
        let policy = self.policy_at(pass.level);
        let splits = drafts.into_iter().map(|(run, plan, cut_short)| {
            let changed = whole_pass.unwrap_or_else(|| allowed(&plan, &cut_short).notes_changed());
            let (allowed, queued) = plan.split(cut_short.or_else(|| policy.too_many(changed)));
            Split {
                run,
                allowed,
                queued,
            }
        });
        self.store_splits(pass, &splits.collect::<Vec<_>>(), &snapshot)
    }

    /// A job asks nothing more about a note that is pending or was declined, until the note changes.
    fn without_repeats(
        &self,
        pass: &PassRecord,
        run: &RunRecord,
        plan: Plan,
        snapshot: &Snapshot,
    ) -> Result<Plan, RunError> {
        if pass.options.again || pass.options.dry_run {
            return Ok(plan);
        }
        let subject = run.work.subject.single().map(|note| note.id);
        let mut repeats = Vec::new();
        for (index, change) in plan.changes.iter().enumerate() {
            // Runs on different notes may each have something to add to a shared one, such as an index.
            let is_own = subject.is_none()
                || subject == snapshot.get(change.action.path()).map(|entry| entry.id);
            if is_own
                && change.verdict.decision == Decision::Ask
                && self
                    .passes
                    .was_asked(&pass.id, change, content_before(change, snapshot))?
            {
                tracing::info!(job = pass.job, "not asking again: {}", change.describe());
                repeats.push(index);
            }
        }
        // The answer is likely to speak of the changes as if they had been made.
        let has_answer = run
            .result
            .as_ref()
            .is_some_and(|result| !result.answer.is_empty());
        for index in repeats.iter().filter(|_| has_answer) {
            let notice = format!(
                "Left out: {}. An earlier proposal for that note is pending or was declined. \
                 The job asks again once the note changes.",
                plan.changes[*index].describe()
            );
            self.store
                .write(|db| passes::add_notice(db, &pass.id, &notice))?;
        }
        Ok(if repeats.is_empty() {
            plan
        } else {
            plan.without(&repeats)
        })
    }

    /// Without approval, before the pass last parked.
    fn notes_changed_by(&self, pass: &PassRecord) -> Result<usize, RunError> {
        let mut applied = self.passes.changes(&pass.id)?;
        applied.retain(|record| {
            record.stage == Stage::Applied
                && record
                    .batch
                    .as_ref()
                    .is_some_and(|key| key.starts_with(pass.id.as_str()))
        });
        Ok(applied
            .iter()
            .map(|record| &record.card.path)
            .collect::<std::collections::HashSet<_>>()
            .len())
    }

    fn store_splits(
        &self,
        pass: &PassRecord,
        splits: &[Split],
        snapshot: &Snapshot,
    ) -> Result<(), RunError> {
        let now = Timestamp::now();
        let journal_key = format!("{}/{}", pass.id, crate::run::work::random_tail(8));
        for split in splits.iter().filter(|_| !pass.options.dry_run) {
            let decided: Vec<_> = split
                .allowed
                .changes
                .iter()
                .chain(&split.queued.changes)
                .map(Change::decided)
                .collect();
            audit::record(
                &self.store,
                &pass.id.run(split.run),
                &pass.job,
                &decided,
                now,
            )?;
        }
        Ok(self.store.write(|db| {
            for split in splits {
                for (plan, stage) in [
                    (&split.allowed, Stage::Allowed),
                    (&split.queued, Stage::Queued),
                ] {
                    let stage = if pass.options.dry_run {
                        Stage::Previewed
                    } else {
                        stage
                    };
                    for change in &plan.changes {
                        let mut record = ChangeRecord::new(split.run, stage, change.clone());
                        record.batch = (stage == Stage::Allowed).then(|| journal_key.clone());
                        changes::insert(db, &pass.id, &record, content_before(change, snapshot))?;
                    }
                }
                runs::clear_draft(db, &pass.id, split.run)?;
                changes::update_standing(db, &pass.id, split.run, now)?;
            }
            passes::mark_stale(db, &pass.id)
        })?)
    }
}

fn content_before(change: &Change, snapshot: &Snapshot) -> Option<Hash> {
    snapshot
        .get(change.action.path())
        .map(|entry| entry.owner_hash)
}
