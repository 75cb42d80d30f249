//! How a draft puts each change to the policy, and logs the ones that are refused.

use super::audit::Decided;
use super::draft::Mode;
use super::{Draft, DraftError, guards};
use crate::policy::{Decision, Effect, Reason, Verdict};
use crate::vault::{VaultError, VaultPath};

impl Draft {
    /// The existing file that a change is about, and the verdict on it so far.
    pub(super) fn subject(
        &mut self,
        effect: Effect,
        path: &VaultPath,
    ) -> Result<(VaultPath, Verdict), DraftError> {
        self.last_ops.clear();
        let is_open = |file: &&VaultPath| {
            let entry = self.view.tree.entry(file).filter(|_| !self.view.is_output);
            !entry.is_some_and(|entry| self.view.hides_now(entry))
        };
        let Some(file) = self.view.file(path).filter(is_open).cloned() else {
            if self.view.policy.is_runner_folder(path) {
                self.judge(effect, path)?;
            } else if self.view.tree.file(path).is_some() {
                self.note(Decided::new(effect, path, Verdict::deny(Reason::Private)));
            }
            return Err(match self.view.folder(path) {
                Some(_) => DraftError::IsAFolder(path.clone()),
                None => DraftError::NotFound(path.clone()),
            });
        };
        let mut verdict = self.judge(effect, &file)?;
        // A note that this run has moved is still under the rules of the place that it came from.
        if let Some(origin) = self.view.tree.origin(&file) {
            verdict = self.restricted(verdict, effect, origin);
        }
        let guard = guards::is_read_only(&self.view.tree, &file).then_some(Reason::ReadOnly);
        Ok((
            file.clone(),
            self.admit(effect, &file, held(verdict, guard))?,
        ))
    }

    /// The path at which a new file can be made, and the verdict on that so far.
    pub(super) fn new_subject(
        &mut self,
        path: &VaultPath,
    ) -> Result<(VaultPath, Verdict), DraftError> {
        let mut verdict = self.judge(Effect::Create, path)?;
        self.view.check_new_name(path)?;
        let path = self.confined(Effect::Create, path, self.view.tree.free_path(path, None))?;
        // Deleting a note and creating it anew is an edit by other means.
        if let Some(replaced) = self.view.tree.snapshot.get(&path) {
            verdict = self.restricted(verdict, Effect::Edit, &replaced.path);
        }
        Ok((path, verdict))
    }

    pub(super) fn judge(
        &mut self,
        effect: Effect,
        path: &VaultPath,
    ) -> Result<Verdict, DraftError> {
        self.last_ops.clear();
        let verdict = match self.view.is_output {
            true => self.view.policy.judge_output(effect, path),
            false => self.view.policy.judge(effect, &[path]),
        };
        self.admit(effect, path, verdict)
    }

    pub(super) fn restricted(&self, verdict: Verdict, effect: Effect, path: &VaultPath) -> Verdict {
        self.view
            .policy
            .restriction(effect, path)
            .into_iter()
            .fold(verdict, Verdict::and)
    }

    pub(super) fn admit(
        &self,
        effect: Effect,
        path: &VaultPath,
        verdict: Verdict,
    ) -> Result<Verdict, DraftError> {
        match (verdict.decision, self.mode) {
            (Decision::Deny, _) => {
                self.note(Decided::new(effect, path, verdict.clone()));
                Err(DraftError::Denied {
                    effect,
                    path: path.clone(),
                    reason: verdict.reason,
                })
            }
            (Decision::Ask, Mode::Replaying(Decision::Allow)) => {
                Err(DraftError::NeedsApproval(verdict.reason))
            }
            _ => Ok(verdict),
        }
    }

    /// Logs a path that was refused for leading through a symlink.
    pub(super) fn confined<T>(
        &self,
        effect: Effect,
        path: &VaultPath,
        result: Result<T, DraftError>,
    ) -> Result<T, DraftError> {
        if let Err(DraftError::Vault(error @ VaultError::Symlink(_))) = &result {
            self.note(Decided::new(
                effect,
                path,
                Verdict::deny(Reason::OffLimits(error.to_string())),
            ));
        }
        result
    }
}

/// A guard's reason says more than a rule's, since no rule could spare the question.
pub(super) fn held(verdict: Verdict, guard: Option<Reason>) -> Verdict {
    match guard {
        Some(reason) => Verdict::ask(reason).and(verdict),
        None => verdict,
    }
}
