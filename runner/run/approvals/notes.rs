//! Makes `Approvals/` hold one note for each pending proposal, and no other of ours.

use super::{Phase, Proposal, Question};
use crate::reports::{self, ApprovalNote, BacklogCard};
use crate::run::{ChangeRecord, RunError, Runner};
use crate::store::Lock;
use crate::vault::VaultPath;

impl Runner {
    /// The changes that a proposal would make, in the order of its note.
    pub fn changes_of(&self, proposal: &Proposal) -> Result<Vec<ChangeRecord>, RunError> {
        Ok(self.passes.changes_in(&proposal.id)?)
    }

    pub(in crate::run) fn sync_approval_notes(&self, _: &Lock) -> Result<(), RunError> {
        for mut proposal in self.proposals.live()? {
            proposal.phase = match (proposal.phase, proposal.note.clone()) {
                (Phase::Pending | Phase::Closed, _) => continue,
                (Phase::New, _) => self
                    .write_approval_note(&mut proposal)
                    .map(|()| Phase::Pending)?,
                (Phase::Decided | Phase::Spoilt, None) => Phase::Closed,
                (phase, Some(note)) => {
                    // A note that has grown may hold words of the owner's.
                    let written = proposal.text.as_ref().map_or(0, String::len) as u64;
                    let has_grown = self
                        .vault
                        .stat(&note)?
                        .is_some_and(|stat| stat.size > written);
                    self.remove_own_note(&note, phase == Phase::Spoilt || has_grown)?;
                    Phase::Closed
                }
            };
            self.proposals.save(&proposal)?;
        }
        Ok(())
    }

    /// Sync can bring back a note that was decided long ago. It decides nothing, so it goes.
    pub(super) fn remove_resurrected_notes(&self) -> Result<(), RunError> {
        let folder = format!("{}/Approvals", self.config.folder);
        for entry in self
            .catalog
            .snapshot()
            .entries()
            .iter()
            .filter(|entry| entry.path.folder() == folder)
        {
            if self.proposals.was_closed(&entry.path)? && self.vault.stat(&entry.path)?.is_some() {
                self.remove_own_note(&entry.path, true)?;
            }
        }
        Ok(())
    }

    pub(in crate::run) fn remove_own_note(
        &self,
        note: &VaultPath,
        to_trash: bool,
    ) -> Result<(), RunError> {
        if self.vault.stat(note)?.is_some() {
            if to_trash {
                self.vault.trash_own(note)?
            } else {
                self.vault.remove_own(note)?
            }
        }
        self.catalog.refresh_paths(std::slice::from_ref(note))?;
        Ok(())
    }

    fn write_approval_note(&self, proposal: &mut Proposal) -> Result<(), RunError> {
        if proposal.note.is_none() {
            let written = self
                .reports
                .render_approval(&self.approval_note(proposal)?)?;
            (proposal.note, proposal.text) = (Some(written.path), Some(written.text));
            // Durably and first, so that no note is ever out whose plan a power cut could take.
            self.store.write_durably(|db| proposal.save(db))?;
        }
        // After a crash it may be there already, and even ticked.
        if let Some((note, text)) = proposal.note.as_ref().zip(proposal.text.as_ref())
            && self.vault.stat(note)?.is_none()
        {
            self.vault.write_own(note, text)?;
            tracing::info!(job = proposal.job, %note, "waiting for approval");
        }
        Ok(())
    }

    fn approval_note(&self, proposal: &Proposal) -> Result<ApprovalNote, RunError> {
        let (intro, cards) = match proposal.question.clone() {
            Question::Changes { intro } => {
                let cards = self
                    .changes_of(proposal)?
                    .into_iter()
                    .map(|record| record.card);
                (intro, reports::Proposal::Changes(cards.collect()))
            }
            Question::Call { calls, .. } => (
                String::new(),
                reports::Proposal::Call(super::calls::card(&calls)),
            ),
            Question::Backlog {
                notes,
                estimate,
                examples,
            } => (
                String::new(),
                reports::Proposal::Backlog(BacklogCard {
                    notes,
                    estimate,
                    examples,
                }),
            ),
        };
        Ok(ApprovalNote {
            id: proposal.id.clone(),
            job: proposal.job.clone(),
            created: proposal.created,
            intro,
            notice: proposal.notice.clone(),
            proposal: cards,
        })
    }
}
