//! Raises questions: about queued changes, and about a backlog.

use jiff::Timestamp;

use super::{Proposal, Question};
use crate::gateway::Money;
use crate::jobs::Job;
use crate::run::passes::changes;
use crate::run::{ChangeRecord, PassRecord, RunError, Runner, Stage};
use crate::vault::VaultPath;

/// As many as can be read on a phone before one tick.
const MAX_CHANGES: usize = 25;
const MAX_EXAMPLES: usize = 5;

impl Runner {
    pub(in crate::run) fn propose_queued(&self, pass: &PassRecord) -> Result<(), RunError> {
        let mut queued = self.passes.open_changes(&pass.id)?;
        queued.retain(|record| record.stage == Stage::Queued && record.batch.is_none());
        for mut group in pack(&queued) {
            let question = Question::Changes {
                intro: self.intro(pass, &group)?,
            };
            let proposal = Proposal {
                notice: group.iter().find_map(|record| record.remark.clone()),
                ..Proposal::new(Some(&pass.id), pass.job_id, &pass.job, question)
            };
            for record in &mut group {
                record.batch = Some(proposal.id.clone());
            }
            self.store.write(|db| {
                proposal.save(db)?;
                changes::update(db, &pass.id, &group, Timestamp::now())
            })?;
        }
        Ok(())
    }

    /// Asks whether to start on `notes`, unless that question is already pending.
    pub fn ask_backlog(
        &self,
        job: &Job,
        notes: &[VaultPath],
        estimate: Option<Money>,
    ) -> Result<(), RunError> {
        let lock = self.outcome_lock()?;
        let is_asked =
            |proposal: &Proposal| proposal.job_id == Some(job.id) && proposal.pass.is_none();
        if !self.proposals.pending()?.iter().any(is_asked) {
            let examples = notes.iter().take(MAX_EXAMPLES).cloned().collect();
            let question = Question::Backlog {
                notes: notes.len(),
                estimate,
                examples,
            };
            self.proposals
                .save(&Proposal::new(None, Some(job.id), &job.name, question))?;
        }
        self.sync_approval_notes(&lock)
    }

    /// The answers that came with the changes. Of several, the first line of each is enough.
    fn intro(&self, pass: &PassRecord, group: &[ChangeRecord]) -> Result<String, RunError> {
        let mut answers = Vec::new();
        for same_run in group.chunk_by(|one, next| one.run == next.run) {
            let run = self.passes.run(&pass.id, same_run[0].run)?;
            let answer = run
                .result
                .map(|result| result.answer)
                .filter(|answer| !answer.is_empty());
            answers.extend(answer.map(|answer| (run.work.subject, answer)));
        }
        if let [(_, only)] = answers.as_slice() {
            return Ok(only.clone());
        }
        let lines = answers.iter().map(|(subject, answer)| {
            let name = subject
                .single()
                .map(|note| format!("{}: ", note.path.stem()))
                .unwrap_or_default();
            format!("- {name}{:.200}", answer.lines().next().unwrap_or_default())
        });
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }
}

/// Groups for one note each. A run's changes stay together unless there are too many.
fn pack(queued: &[ChangeRecord]) -> Vec<Vec<ChangeRecord>> {
    let mut groups: Vec<Vec<ChangeRecord>> = Vec::new();
    for piece in queued
        .chunk_by(|one, next| one.run == next.run)
        .flat_map(|run| run.chunks(MAX_CHANGES))
    {
        match groups
            .last_mut()
            .filter(|group| group.len() + piece.len() <= MAX_CHANGES)
        {
            Some(group) => group.extend_from_slice(piece),
            None => groups.push(piece.to_vec()),
        }
    }
    groups
}
