//! Looks through the runner's notes for what the owner has ticked.

use std::time::Duration;

use jiff::Timestamp;

use super::{Decision, Phase, Proposal};
use crate::jobs::Jobs;
use crate::reports::{Ticks, read_decision};
use crate::run::{RunError, Runner};
use crate::store::Lock;
use crate::vault::Stat;

/// How long a note must lie still before its ticks count, unless `settle` is shorter.
const STILL: Duration = Duration::from_secs(5);

/// An unfinished pass is seen to by whoever drives it.
const STALE: &str = "WHERE stale AND finished NOT NULL";

enum Reading {
    Nothing,
    NotBefore(Timestamp),
    Decided(Decision),
}

impl Runner {
    /// Acts on approval ticks, `run_undo`, daily notes that have arrived, and whatever a crash left
    /// half done. Needs a fresh catalogue. Returns when to look again even if nothing changes.
    /// Writes nothing if there is nothing to do.
    pub fn read_decisions(
        &self,
        jobs: &Jobs,
        now: Timestamp,
    ) -> Result<Option<Timestamp>, RunError> {
        let lock = self.outcome_lock()?;
        self.follow_run_notes(&lock)?;
        let mut again = self.finish_outcomes(&lock, jobs, now)?;
        self.sync_approval_notes(&lock)?;
        for mut proposal in self
            .proposals
            .live()?
            .into_iter()
            .filter(|proposal| proposal.phase == Phase::Pending)
        {
            match self.read_proposal(&mut proposal, now)? {
                Reading::Nothing => {}
                Reading::NotBefore(time) => again.push(time),
                // The tick stays where it is, and counts once the job is mended.
                Reading::Decided(_) if self.job_is_broken(&proposal, jobs) => {}
                Reading::Decided(decision) => drop(self.act_on(&lock, proposal, decision, jobs)?),
            }
        }
        for pass in self.passes.select(STALE, [])? {
            again.extend(
                self.retry_at(&pass)?
                    .filter(|_| self.policy_for(&pass, jobs).is_some()),
            );
        }
        self.remove_resurrected_notes()?;
        again.extend(self.read_undo_ticks(&lock, now)?);
        Ok(again.into_iter().min())
    }

    fn finish_outcomes(
        &self,
        lock: &Lock,
        jobs: &Jobs,
        now: Timestamp,
    ) -> Result<Vec<Timestamp>, RunError> {
        let mut again = Vec::new();
        for pass in self.passes.select(STALE, [])? {
            if !jobs.broken.iter().any(|job| Some(job.id) == pass.job_id) {
                self.advance(lock, &pass.id, self.policy_for(&pass, jobs).as_deref())?;
            }
        }
        for pass in self.passes.undelivered()? {
            let policy = self.policy_for(&pass, jobs);
            again.extend(self.deliver_waiting(lock, &pass, policy.as_ref(), now)?);
        }
        Ok(again)
    }

    /// When a note will have lain still for long enough, if it has not yet.
    pub(in crate::run) fn still_at(&self, stat: &Stat, now: Timestamp) -> Option<Timestamp> {
        let wait = STILL.min(self.config.settle);
        // A change time far ahead comes from another machine's clock, and waiting would never end.
        Some(stat.changed + wait)
            .filter(|still| !wait.is_zero() && *still > now && *still <= now + wait + STILL)
    }

    fn read_proposal(&self, proposal: &mut Proposal, now: Timestamp) -> Result<Reading, RunError> {
        let Some((note, written)) = proposal.note.clone().zip(proposal.text.clone()) else {
            return Ok(Reading::Nothing);
        };
        let Some(stat) = self.vault.stat(&note)? else {
            return self.once_long_gone(proposal, Decision::Reject, now);
        };
        let current = match self.vault.read(&note) {
            Ok(current) => current.unwrap_or_default(),
            Err(error) => return Ok(Reading::Decided(Decision::AskAgain(error.to_string()))),
        };
        if current != written.as_bytes() {
            if let Some(still) = self.still_at(&stat, now) {
                return Ok(Reading::NotBefore(still));
            }
            if let Some(decision) =
                decision(read_decision(&written, &String::from_utf8_lossy(&current)))
            {
                return Ok(Reading::Decided(decision));
            }
        }
        if self.has_lost_its_targets(proposal)? {
            return self.once_long_gone(proposal, Decision::Expire, now);
        }
        if proposal.missing_since.take().is_some() {
            self.proposals.save(proposal)?;
        }
        Ok(Reading::Nothing)
    }

    /// Editors and sync tools remove a file for a moment as they replace it.
    fn once_long_gone(
        &self,
        proposal: &mut Proposal,
        decision: Decision,
        now: Timestamp,
    ) -> Result<Reading, RunError> {
        let wait = if decision == Decision::Reject {
            STILL.min(self.config.settle)
        } else {
            self.config.settle
        };
        let certain = proposal.missing_since.unwrap_or(now) + wait;
        if certain <= now {
            return Ok(Reading::Decided(decision));
        }
        if proposal.missing_since.is_none() {
            proposal.missing_since = Some(now);
            self.proposals.save(proposal)?;
        }
        Ok(Reading::NotBefore(certain))
    }

    fn has_lost_its_targets(&self, proposal: &Proposal) -> Result<bool, RunError> {
        let snapshot = self.catalog.snapshot();
        if proposal.pass.is_none() {
            return Ok(proposal
                .job_id
                .is_some_and(|job| snapshot.by_id(job).is_none()));
        }
        if let Some((pass, run)) = proposal.pass.as_ref().zip(proposal.asking_run()) {
            let subject = self.passes.run(pass, run)?.work.subject;
            return Ok(subject
                .single()
                .is_some_and(|note| snapshot.by_id(note.id).is_none()));
        }
        let records = self.changes_of(proposal)?;
        let mut targets = records
            .iter()
            .map(|record| record.change.as_ref().and_then(|change| change.note()));
        Ok(targets.all(|target| target.is_some_and(|id| snapshot.by_id(id).is_none())))
    }
}

fn decision(ticks: Ticks) -> Option<Decision> {
    Some(match ticks {
        Ticks::Undecided => return None,
        Ticks::Approve { skipped } => Decision::Approve { skipped },
        Ticks::Reject => Decision::Reject,
        Ticks::Revise(comment) => Decision::Revise(comment),
        Ticks::Choice(choice) => Decision::Backlog(choice),
        Ticks::Invalid(why) => Decision::AskAgain(why),
    })
}
