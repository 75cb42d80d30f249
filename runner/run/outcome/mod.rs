//! The steps from a run's draft to its outcome. Each needs the outcome lock, and may be taken again.

mod apply;
mod enter;
mod run_note;

use super::{PassId, PassRecord, RunError, Runner};
use crate::policy::Policy;
use crate::store::Lock;

impl Runner {
    /// Takes every step that the pass is ready for, and reports in its run note.
    /// Without a `policy`, because its job is broken or gone, nothing is applied.
    pub(super) fn advance(
        &self,
        lock: &Lock,
        id: &PassId,
        policy: Option<&Policy>,
    ) -> Result<PassRecord, RunError> {
        let pass = self.passes.get(id)?;
        self.carry_out(lock, &pass, policy)?;
        self.report(lock, &pass)?;
        Ok(self.passes.get(id)?)
    }

    pub(super) fn carry_out(
        &self,
        lock: &Lock,
        pass: &PassRecord,
        policy: Option<&Policy>,
    ) -> Result<(), RunError> {
        self.enter_drafts(pass)?;
        self.apply_changes(pass, policy)?;
        self.propose_queued(pass)?;
        self.sync_approval_notes(lock)
    }
}
