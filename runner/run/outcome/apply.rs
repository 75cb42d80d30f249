//! Hands what is allowed or approved to the journal, and records what came of each change.

use std::time::Duration;

use jiff::Timestamp;

use crate::changes::{Applied, Authority, ChangeOutcome, JournalError, audit};
use crate::policy::{Policy, Reason, Verdict};
use crate::run::passes::changes;
use crate::run::{Attendance, ChangeRecord, PassRecord, RunError, Runner, Stage};

/// How long to leave a note alone that somebody saved each time we tried to write it.
const BUSY_PAUSE: Duration = Duration::from_secs(5);

impl Runner {
    pub(super) fn apply_changes(
        &self,
        pass: &PassRecord,
        policy: Option<&Policy>,
    ) -> Result<(), RunError> {
        let mut ready = self.ready_changes(pass)?;
        // Stable, so each batch keeps its order; the journal applies a batch once, whenever it is asked.
        ready.sort_by(|one, other| one.batch.cmp(&other.batch));
        for batch in ready.chunk_by_mut(|one, next| one.batch == next.batch) {
            match policy {
                Some(_) if self.settles_at(batch).is_some() => continue,
                Some(policy) => match self.apply_batch(pass, batch, policy) {
                    Err(RunError::Journal(JournalError::Busy { .. })) => continue,
                    Err(RunError::Journal(error)) if error.is_refusal() => {
                        tracing::warn!(job = pass.job, "{error}");
                        batch
                            .iter_mut()
                            .for_each(|record| ask_to_retry(record, &error));
                    }
                    applied => applied?,
                },
                None => {
                    for record in batch.iter_mut() {
                        left_out(
                            record,
                            "its job is gone, so there is no permission to judge it by",
                        );
                    }
                }
            }
            self.store
                .write(|db| changes::update(db, &pass.id, batch, Timestamp::now()))?;
        }
        Ok(())
    }

    /// When to try again, if some changes were put off because their notes are being written.
    pub(in crate::run) fn retry_at(
        &self,
        pass: &PassRecord,
    ) -> Result<Option<Timestamp>, RunError> {
        let ready = self.ready_changes(pass)?;
        Ok((!ready.is_empty()).then(|| {
            self.settles_at(&ready)
                .unwrap_or(Timestamp::now() + BUSY_PAUSE)
        }))
    }

    fn ready_changes(&self, pass: &PassRecord) -> Result<Vec<ChangeRecord>, RunError> {
        let mut open = self.passes.open_changes(&pass.id)?;
        open.retain(|record| record.stage.is_ready());
        Ok(open)
    }

    /// A note that has only just changed may be half synced. Somebody at a terminal knows better.
    fn settles_at(&self, records: &[ChangeRecord]) -> Option<Timestamp> {
        let settle = self
            .config
            .settle
            .try_into()
            .ok()
            .filter(|_| self.attendance == Attendance::Unattended)?;
        self.journal
            .settles_at(&changes::plan(records), settle, Timestamp::now())
    }

    fn apply_batch(
        &self,
        pass: &PassRecord,
        batch: &mut [ChangeRecord],
        policy: &Policy,
    ) -> Result<(), RunError> {
        let plan = changes::plan(batch);
        let is_approved = batch[0].stage == Stage::Approved;
        let authority = if is_approved {
            Authority::Approved(policy)
        } else {
            Authority::Policy(policy)
        };
        let Applied { id, outcomes, .. } = self.journal.apply(
            &plan,
            authority,
            batch[0].batch.as_deref().unwrap_or_default(),
        )?;
        for (index, outcome) in outcomes.iter().enumerate() {
            let waits_with = |earlier: usize| batch[earlier].stage == Stage::Queued;
            let verdict = match outcome {
                ChangeOutcome::Denied(reason) => Some(Verdict::deny(reason.clone())),
                ChangeOutcome::NeedsApproval(reason) => Some(Verdict::ask(reason.clone())),
                ChangeOutcome::Dependent(earlier) if waits_with(*earlier) => {
                    Some(Verdict::ask(Reason::BuildsOnQueued))
                }
                ChangeOutcome::Applied | ChangeOutcome::Merged if is_approved => {
                    Some(Verdict::allow(Reason::Approved))
                }
                _ => None,
            };
            let record = &mut batch[index];
            if let Some((change, verdict)) = record.change.as_mut().zip(verdict.clone()) {
                change.verdict = verdict;
                audit::record(
                    &self.store,
                    &pass.id.run(record.run),
                    &pass.job,
                    &[change.decided()],
                    Timestamp::now(),
                )?;
            }
            match outcome {
                ChangeOutcome::Applied | ChangeOutcome::Merged => {
                    (record.stage, record.applied) = (Stage::Applied, Some((id, index)));
                    record.remark = matches!(outcome, ChangeOutcome::Merged)
                        .then(|| "merged with your later edit".to_owned());
                }
                ChangeOutcome::Conflict(cause) => left_out(record, cause),
                ChangeOutcome::Denied(reason) => left_out(
                    record,
                    &format!("it is no longer permitted, because {reason}"),
                ),
                ChangeOutcome::Dependent(_) if verdict.is_none() => {
                    left_out(record, "it builds on a change that was left out")
                }
                ChangeOutcome::NeedsApproval(_) | ChangeOutcome::Dependent(_) => {
                    if let ChangeOutcome::NeedsApproval(Reason::NotWritten(cause)) = outcome {
                        record.remark = Some(cause.clone());
                    }
                    (record.stage, record.batch) = (Stage::Queued, None);
                    record.card = record
                        .change
                        .as_ref()
                        .map_or(record.card.clone(), changes::card);
                }
            }
        }
        Ok(())
    }
}

fn left_out(record: &mut ChangeRecord, cause: &str) {
    (record.stage, record.remark) = (Stage::Conflict, Some(cause.to_owned()));
}

/// Only the owner can mend a file's rights. Asking keeps the work that was paid for, and holds up
/// no other job.
fn ask_to_retry(record: &mut ChangeRecord, error: &JournalError) {
    (record.stage, record.batch) = (Stage::Queued, None);
    record.remark = Some(error.to_string());
    if let Some(change) = &mut record.change {
        change.verdict = Verdict::ask(Reason::NotWritten(error.to_string()));
        record.card = changes::card(change);
    }
}
