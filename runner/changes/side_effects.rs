//! What a change does beyond its diff: links that it leaves without a target, and folders that it
//! makes again. Only visible notes are named.

use super::draft::Mode;
use super::touched::named;
use super::tree::Op;
use super::{Draft, DraftError, Receipt};
use crate::catalog::LinkRef;
use crate::markdown::Outline;
use crate::vault::VaultPath;

impl Draft {
    /// Tells the caller, and the owner beside the latest change.
    pub(crate) fn remark(
        &mut self,
        receipt: &mut Receipt,
        remarks: impl IntoIterator<Item = String>,
    ) {
        let remarks: Vec<String> = remarks.into_iter().collect();
        if receipt.changed {
            self.amend_last(|change| change.remarks.extend(remarks.clone()));
        }
        receipt.remarks.extend(remarks);
    }

    /// For a file that is about to be deleted.
    pub(super) fn remark_on_backlinks(
        &self,
        path: &VaultPath,
    ) -> Result<Option<String>, DraftError> {
        if !self.makes_remarks() {
            return Ok(None);
        }
        let mut linking = self.view.backlinks(path)?;
        linking.retain(|other| other != path);
        Ok((!linking.is_empty()).then(|| format!("Links to it are left in {}.", named(&linking))))
    }

    /// For a note that has just been edited.
    pub(super) fn remark_on_lost_anchors(
        &self,
        path: &VaultPath,
        before: &str,
        after: &str,
    ) -> Result<Option<String>, DraftError> {
        if !self.makes_remarks() || !path.is_note() {
            return Ok(None);
        }
        let [old, new] = [before, after].map(Outline::of);
        if old.is_kept_in(&new) {
            return Ok(None);
        }
        let mut linking = self.view.backlinks(path)?;
        linking.extend((!linking.contains(path)).then(|| path.clone()));
        linking.retain(|from| {
            let is_broken = |link: &LinkRef| {
                let is_lost =
                    |subpath| old.line_of(subpath).is_some() && new.line_of(subpath).is_none();
                link.subpath().is_some_and(is_lost)
                    && self.view.resolve(link.path(), from).as_ref() == Some(path)
            };
            self.view.tree.meta(from).links.iter().any(is_broken)
        });
        let remark = || {
            format!(
                "This breaks links to a heading or block of it, in {}.",
                named(&linking)
            )
        };
        Ok((!linking.is_empty()).then(remark))
    }

    /// For the folders that a change makes.
    pub(super) fn remark_on_folders(&self, ops: &[Op]) -> Option<String> {
        let mut renamed = ops.iter().filter_map(|op| match op {
            Op::MadeFolder(old) => Some((old, self.view.snapshot().renamed(old)?)),
            _ => None,
        });
        let (old, new) = renamed.find(|(_, new)| {
            self.view
                .folder(new)
                .is_some_and(|it| !self.view.policy.hides(it))
        })?;
        Some(format!(
            "The folder {old} is now called {new}, and this makes {old} again. Give the job the new name."
        ))
    }

    fn makes_remarks(&self) -> bool {
        self.mode == Mode::Drafting && !self.view.is_output
    }
}
