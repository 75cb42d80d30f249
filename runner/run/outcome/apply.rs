//! Hands what is allowed or approved to the journal, and records what came of each change.

use std::time::Duration;

use jiff::Timestamp;

use super::Outcomes;
use crate::changes::{Action, Applied, Authority, Change, ChangeOutcome, JournalError, audit};
use crate::passes::{ChangeRecord, PassRecord, Stage, plan_of};
use crate::policy::{Policy, Reason, Verdict};
use crate::run::presence::{Permit, Presence};
use crate::run::{Attendance, RunError};
use crate::vault::{VaultPath, earliest, later};

/// How long to leave alone what somebody else is busy with.
pub(super) const BUSY_PAUSE: Duration = Duration::from_secs(5);

/// Returns when to try again, if some changes were put off.
pub(in crate::run) fn apply_changes(
    runner: &Outcomes,
    pass: &PassRecord,
    permit: &Permit,
) -> Result<Option<Timestamp>, RunError> {
    let mut retry = None;
    let mut open = take_in_interrupted(runner, pass)?;
    for mut group in ready_groups(&open) {
        let key = group[0].journal_key().unwrap_or_default().to_owned();
        let is_other = |record: &ChangeRecord| record.journal_key() != Some(&key);
        let mut others = open.iter().filter(|record| is_other(record));
        if others.any(|other| group.iter().any(|record| record.builds_on(other))) {
            continue;
        }
        let put_off = match permit {
            Permit::Policy(policy) => apply_group(runner, pass, &mut group, policy, &key)?,
            Permit::Unknown(until) => return Ok(*until),
            Permit::JobGone => {
                let cause = "its job is gone, so there is no permission to judge it by";
                group.iter_mut().for_each(|record| record.leave_out(cause));
                None
            }
        };
        if put_off.is_none() {
            runner.changes.save(&pass.id, &group)?;
            open.retain(is_other);
            open.extend(group.into_iter().filter(|record| record.stage().is_open()));
        }
        retry = earliest(retry, put_off);
    }
    Ok(retry)
}

/// Records what the journal applied before a crash. Returns the open changes of the runs that have more for it.
pub(super) fn take_in_interrupted(
    runner: &Outcomes,
    pass: &PassRecord,
) -> Result<Vec<ChangeRecord>, RunError> {
    let open = runner.changes.beside_ready(&pass.id)?;
    let mut has_changed = false;
    for mut group in ready_groups(&open) {
        if let Some(applied) = runner
            .journal
            .applied_under(group[0].journal_key().unwrap_or_default())?
        {
            record_outcomes(runner, pass, &mut group, applied)?;
            runner.changes.save(&pass.id, &group)?;
            has_changed = true;
        }
    }
    Ok(if has_changed {
        runner.changes.beside_ready(&pass.id)?
    } else {
        open
    })
}

/// The changes that go to the journal together, in the order in which each group begins.
fn ready_groups(open: &[ChangeRecord]) -> Vec<Vec<ChangeRecord>> {
    let mut groups: Vec<Vec<ChangeRecord>> = Vec::new();
    for record in open.iter().filter(|record| record.stage().is_ready()) {
        match groups
            .iter_mut()
            .find(|group| group[0].journal_key() == record.journal_key())
        {
            Some(group) => group.push(record.clone()),
            None => groups.push(vec![record.clone()]),
        }
    }
    groups
}

/// Returns when to try again if nothing could be done now.
fn apply_group(
    runner: &Outcomes,
    pass: &PassRecord,
    group: &mut [ChangeRecord],
    policy: &Policy,
    key: &str,
) -> Result<Option<Timestamp>, RunError> {
    let (plan, now) = (plan_of(group), runner.vault.now());
    // A note that has only just changed or vanished may be half synced.
    if runner.attendance == Attendance::Unattended {
        let mut calm = runner.journal.settles_at(&plan, runner.config.settle, now);
        for note in plan.changes.iter().filter_map(|change| change.note()) {
            calm = calm.max(Presence::of(runner, note)?.away_until());
        }
        if calm.is_some() {
            return Ok(calm);
        }
    }
    let authority = match group[0].stage() {
        Stage::Approved => Authority::Approved(policy),
        _ => Authority::Policy(policy),
    };
    match runner.journal.apply(&plan, authority, key) {
        Err(JournalError::Busy { .. }) => return Ok(Some(later(now, BUSY_PAUSE))),
        Err(ref error @ JournalError::Emptied { until, .. }) => {
            let remark = Some(error.to_string());
            if group[0].remark != remark {
                group
                    .iter_mut()
                    .for_each(|record| record.remark = remark.clone());
                runner.changes.save(&pass.id, group)?;
            }
            return Ok(Some(until));
        }
        // Only the owner can mend a file's rights. Asking keeps the work that was paid for, and
        // holds up no other job.
        Err(error) if error.is_refusal() => {
            tracing::warn!(job = pass.job, "{error}");
            for record in group {
                let cause = error.to_string();
                record.queue(Verdict::ask(Reason::NotWritten(cause.clone())), Some(cause));
            }
        }
        applied => record_outcomes(runner, pass, group, applied?)?,
    }
    Ok(None)
}

/// Where the first of these changes has moved its note. A move follows a rename by the owner.
fn arrival(runner: &Outcomes, changes: &[ChangeRecord]) -> Option<VaultPath> {
    let moved = |record: &ChangeRecord| {
        let is_move = |change: &&Change| matches!(change.action, Action::Move { .. });
        record.change().filter(is_move)?.note()
    };
    let (first, later) = changes.split_first()?;
    let note = moved(first).filter(|note| !later.iter().any(|it| moved(it) == Some(*note)))?;
    Some(runner.catalog.snapshot().by_id(note)?.path.clone())
}

fn record_outcomes(
    runner: &Outcomes,
    pass: &PassRecord,
    group: &mut [ChangeRecord],
    applied: Applied,
) -> Result<(), RunError> {
    let is_approved = group[0].stage() == Stage::Approved;
    let unknown =
        ChangeOutcome::Conflict("the record of what came of it could not be read".to_owned());
    let mut decisions = Vec::new();
    for index in 0..group.len() {
        let outcome = applied.outcomes.get(index).unwrap_or(&unknown);
        let verdict = match outcome {
            ChangeOutcome::Denied(reason) => Some(Verdict::deny(reason.clone())),
            ChangeOutcome::NeedsApproval(reason) => Some(Verdict::ask(reason.clone())),
            ChangeOutcome::Dependent(earlier) if group[*earlier].stage() == Stage::Queued => {
                Some(Verdict::ask(Reason::BuildsOnQueued))
            }
            _ if is_approved && outcome.is_applied() => Some(Verdict::allow(Reason::Approved)),
            _ => None,
        };
        if outcome.is_applied()
            && let Some(path) = arrival(runner, &group[index..])
        {
            group[index].card.destination = Some(path);
        }
        let record = &mut group[index];
        if let Some((change, verdict)) = record.change().zip(verdict.clone()) {
            let decided = audit::Decided {
                verdict,
                ..change.decided()
            };
            decisions.push((record.run, decided));
        }
        match (outcome, verdict) {
            (ChangeOutcome::Applied, _) => record.apply((applied.id, index), None),
            (ChangeOutcome::Merged, _) => {
                record.apply((applied.id, index), Some("merged with your later edit"))
            }
            (ChangeOutcome::Conflict(cause), _) => record.leave_out(cause),
            (ChangeOutcome::Denied(reason), _) => {
                record.leave_out(&format!("it is no longer permitted, because {reason}"))
            }
            (ChangeOutcome::NeedsApproval(Reason::NotWritten(cause)), Some(verdict)) => {
                record.queue(verdict, Some(cause.clone()))
            }
            (_, Some(verdict)) => record.queue(verdict, None),
            (_, None) => record.leave_out("it builds on a change that was left out"),
        }
    }
    super::log_decisions(runner, pass, decisions)
}
