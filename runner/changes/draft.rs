//! The changes that one run wants, each judged as it is made. Nothing here writes to the disk.

use std::sync::{Arc, Mutex};

use super::audit::Decided;
use super::judging::held;
use super::tree::{FileContent, Op, Tree, check_text_size};
use super::{Action, Audience, Change, DraftError, Edit, Plan, Seen, View, diff, guards, together};
use crate::catalog::Snapshot;
use crate::markdown;
use crate::policy::{Decision, Effect, Policy, Reason, Verdict};
use crate::vault::{Hash, Trash, Vault, VaultPath};

/// A run's changes so far, with a view of the vault as they would leave it.
#[derive(Clone)]
pub struct Draft {
    pub(super) view: View,
    pub(super) changes: Vec<Change>,
    /// What the latest change did; empty if it changed nothing.
    pub(super) last_ops: Vec<Op>,
    pub(super) mode: Mode,
    pub(super) seen: Arc<Mutex<Seen>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Drafting,
    /// Making recorded changes again: no previews, and no verdict stricter than this passes.
    Replaying(Decision),
}

/// What became of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// As it is spelled in the vault; for a move, the destination.
    pub path: VaultPath,
    pub verdict: Verdict,
    /// False if everything was as asked already.
    pub changed: bool,
    /// The visible notes whose links a move repaired.
    pub repaired: Vec<VaultPath>,
    /// Sentences on what else it does, or leaves undone.
    pub(crate) remarks: Vec<String>,
}

/// A draft's changes at one moment.
pub(crate) struct Savepoint {
    tree: Arc<Tree>,
    changes: usize,
}

impl Draft {
    pub fn new(vault: Vault, snapshot: Arc<Snapshot>, policy: Arc<Policy>) -> Self {
        Self {
            view: View::new(vault, snapshot, policy),
            changes: Vec::new(),
            last_ops: Vec::new(),
            mode: Mode::Drafting,
            seen: Arc::default(),
        }
    }

    /// A draft is for a model unless it is told otherwise.
    pub(crate) fn for_audience(mut self, audience: Audience) -> Self {
        self.view.audience = audience;
        self
    }

    /// A draft that sees what this one sees and shares its logs, with no changes of its own.
    pub(crate) fn fork(&self) -> Self {
        Self {
            view: self.view(),
            changes: Vec::new(),
            last_ops: Vec::new(),
            mode: self.mode,
            seen: self.seen.clone(),
        }
    }

    pub fn view(&self) -> View {
        self.view.clone()
    }

    pub fn plan(&self) -> Plan {
        Plan {
            changes: together::joined(&self.changes),
        }
    }

    /// The decisions that led to no change: refusals, and what was [noted](Self::note).
    pub fn other_decisions(&self) -> Vec<Decided> {
        self.view.log().decisions.clone()
    }

    /// Keeps a decision made elsewhere, such as on an outside call, for the audit log.
    pub(crate) fn note(&self, decided: Decided) {
        self.view.log().decisions.push(decided);
    }

    /// Makes the changes that write a job's `output`. See [`Policy::judge_output`].
    pub fn as_output<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.view.is_output = true;
        let result = write(self);
        self.view.is_output = false;
        result
    }

    /// Queues the change that the latest call made, if it made one.
    pub(crate) fn hold_last(&mut self, reason: Reason) {
        if let Some(change) = self
            .changes
            .last_mut()
            .filter(|_| !self.last_ops.is_empty())
        {
            change.verdict = change.verdict.clone().and(Verdict::ask(reason));
        }
    }

    pub(crate) fn savepoint(&self) -> Savepoint {
        Savepoint {
            tree: self.view.tree.clone(),
            changes: self.changes.len(),
        }
    }

    /// Takes back the changes made since `savepoint`. Refusals stay in the audit log.
    pub(crate) fn roll_back(&mut self, savepoint: Savepoint) {
        self.view.tree = savepoint.tree;
        self.changes.truncate(savepoint.changes);
        self.last_ops.clear();
    }

    /// Never overwrites. Missing folders are made, and links to a namesake keep leading there.
    pub fn create(
        &mut self,
        path: &VaultPath,
        text: impl Into<String>,
    ) -> Result<Receipt, DraftError> {
        let text = match self.mode {
            Mode::Drafting => self.with_data(self.view.unmask_into(path, "", &text.into())?, ""),
            Mode::Replaying(_) => text.into(),
        };
        let (path, verdict) = self.new_subject(path)?;
        check_text_size(&path, &text)?;
        if path.is_note() && !self.view.is_output {
            markdown::check_frontmatter("", &text).map_err(|source| DraftError::Edit {
                path: path.clone(),
                source,
            })?;
        }
        let (repairs, repair_guard) = self.repairs_for_new(&path)?;
        let guard = guards::active_in_new(&self.view.tree, &path, &text).or(repair_guard);
        let verdict = self.admit(Effect::Create, &path, held(verdict, guard))?;
        let mut diff = self.preview(&path, "", &text);
        let repaired: Vec<_> = repairs.iter().map(|repair| repair.path.clone()).collect();
        let mut ops = self.make_repairs(repairs, &mut diff);
        ops.extend(
            self.tree_mut()
                .create(&path, FileContent::Text(text.as_str().into()), None),
        );
        let receipt = self.record(Action::Create { path, text }, verdict, diff, ops);
        self.amend_last(|change| change.repaired = repaired.clone());
        Ok(receipt)
    }

    /// As [`Self::create`], but if the note exists by the time that this is applied, it gets `edit`.
    pub(crate) fn create_or_edit(
        &mut self,
        path: &VaultPath,
        text: String,
        edit: Edit,
    ) -> Result<Receipt, DraftError> {
        let edit = self.view.unmask_edit(path, "", edit)?;
        let receipt = self.create(path, text)?;
        self.amend_last(|change| change.if_exists = Some(edit.clone()));
        Ok(receipt)
    }

    pub fn create_folder(&mut self, path: &VaultPath) -> Result<Receipt, DraftError> {
        let verdict = self.judge(Effect::Create, path)?;
        self.view.check_new_name(path)?;
        let path = self.confined(Effect::Create, path, self.view.tree.folder_path(path))?;
        let ops = self.tree_mut().make_folder(&path);
        Ok(self.record(Action::CreateFolder { path }, verdict, String::new(), ops))
    }

    pub fn edit(&mut self, path: &VaultPath, edit: Edit) -> Result<Receipt, DraftError> {
        let (path, verdict) = self.subject(Effect::Edit, path)?;
        let before = self.view.tree.text(&path)?;
        if edit.replaces_text() {
            self.check_unchanged(&path, || Hash::of(&*before))?;
        }
        let edit = match self.mode {
            Mode::Drafting => {
                self.edit_with_data(self.view.unmask_edit(&path, &before, edit)?, &before)
            }
            Mode::Replaying(_) => edit,
        };
        let after = match &edit {
            Edit::Rewrite(text) if !path.is_note() => text.to_string(),
            edit => edit
                .apply_to(&before)
                .map_err(|source| self.edit_error(&path, edit, &before, source))?,
        };
        check_text_size(&path, &after)?;
        self.check_data_is_kept(&path, &before, &after)?;
        self.check_edit_is_informed(&path, &edit, &before, &after)?;
        let base = edit.replaces_text().then(|| before.clone());
        let replaced = edit.replaced_in(&before);
        let action = Action::Edit {
            path: path.clone(),
            edit,
            base,
        };
        if *before == after {
            return Ok(self.record(action, verdict, String::new(), Vec::new()));
        }
        let verdict = self.admit(
            Effect::Edit,
            &path,
            held(verdict, self.guard_edit(&path, &before, &after)),
        )?;
        let diff = self.preview(&path, &before, &after);
        let after = Arc::<str>::from(after);
        let op = (self.tree_mut()).rewrite(&path, before.clone(), after.clone());
        let mut receipt = self.record(action, verdict, diff, vec![op]);
        self.remark(
            &mut receipt,
            self.remark_on_lost_anchors(&path, &before, &after)?,
        );
        self.amend_last(|change| change.replaced = replaced.clone());
        Ok(receipt)
    }

    /// Follows the vault's trash setting.
    pub fn delete(&mut self, path: &VaultPath) -> Result<Receipt, DraftError> {
        self.delete_version(path, None, true)
    }

    pub(super) fn delete_version(
        &mut self,
        path: &VaultPath,
        expected: Option<Hash>,
        may_be_permanent: bool,
    ) -> Result<Receipt, DraftError> {
        let (path, verdict) = self.subject(Effect::Delete, path)?;
        let hash = self.view.tree.hash(&path)?;
        self.check_unchanged(&path, || hash)?;
        self.check_is_as_seen(&path)?;
        if expected.is_some_and(|expected| expected != hash) {
            return Err(DraftError::Changed(path));
        }
        let permanent = may_be_permanent && self.view.settings().trash == Trash::Permanent;
        let verdict = self.admit(
            Effect::Delete,
            &path,
            held(verdict, permanent.then_some(Reason::PermanentDelete)),
        )?;
        let diff = self
            .view
            .tree
            .text(&path)
            .map(|text| self.preview(&path, &text, ""))
            .unwrap_or_default();
        let note = self.view.tree.id(&path);
        let backlinks = self.remark_on_backlinks(&path)?;
        let op = self.tree_mut().remove(&path, hash, !permanent)?;
        let mut receipt = self.record(
            Action::Delete {
                path,
                hash,
                permanent,
            },
            verdict,
            diff,
            vec![op],
        );
        self.amend_last(|change| change.note = note);
        self.remark(&mut receipt, backlinks);
        Ok(receipt)
    }

    fn guard_edit(&self, path: &VaultPath, before: &str, after: &str) -> Option<Reason> {
        // Measured from the text on disk, so that many small cuts count as one.
        let original = match self.view.tree.drafted.get(path) {
            Some(file) if file.content.is_some() => file.base.as_deref(),
            _ => Some(before),
        };
        guards::active_content(path, before, after)
            .or_else(|| guards::removes_most(original.filter(|_| !self.view.is_output)?, after))
    }

    /// Such errors list headings, so they are taken from the masked text.
    fn edit_error(
        &self,
        path: &VaultPath,
        edit: &Edit,
        text: &Arc<str>,
        error: markdown::EditError,
    ) -> DraftError {
        let masked = self.view.masked(path, text.clone());
        let source = edit.apply_to(&masked).err().unwrap_or(error);
        DraftError::Edit {
            path: path.clone(),
            source,
        }
    }

    /// Refuses to replace a file that was saved after the caller read it.
    fn check_unchanged(
        &self,
        path: &VaultPath,
        hash: impl FnOnce() -> Hash,
    ) -> Result<(), DraftError> {
        let tree = &self.view.tree;
        let on_disk = tree
            .origin(path)
            .filter(|_| tree.drafted_text(path).is_none());
        match on_disk.and_then(|origin| self.view.log().seen.get(origin).copied()) {
            Some(seen) if seen != hash() => Err(DraftError::Changed(path.clone())),
            _ => Ok(()),
        }
    }

    pub(super) fn preview(&self, path: &VaultPath, before: &str, after: &str) -> String {
        if self.mode != Mode::Drafting {
            return String::new();
        }
        diff::preview(path, before, after)
    }

    pub(super) fn record(
        &mut self,
        action: Action,
        verdict: Verdict,
        diff: String,
        ops: Vec<Op>,
    ) -> Receipt {
        let path = action.destination().unwrap_or(action.path()).clone();
        let changed = !ops.is_empty();
        let remarks = Vec::from_iter(self.remark_on_folders(&ops));
        if changed {
            let is_drafting = self.mode == Mode::Drafting;
            self.changes.push(Change {
                new_folders: self.view.tree.folders_new_to(&action),
                action,
                verdict: verdict.clone(),
                note: self.view.tree.id(&path),
                is_output: self.view.is_output,
                if_exists: None,
                filled: None,
                runners_up: Vec::new(),
                replaced: Default::default(),
                repaired: Vec::new(),
                unrepaired: Vec::new(),
                touched: Vec::new(),
                remarks: remarks.clone(),
                extent: is_drafting.then(|| self.view.tree.extent(&path).unwrap_or_default()),
                diff,
            });
        }
        self.last_ops = ops;
        Receipt {
            path,
            verdict,
            changed,
            repaired: Vec::new(),
            remarks,
        }
    }

    pub(super) fn amend_last(&mut self, amend: impl FnMut(&mut Change)) {
        self.changes.last_mut().into_iter().for_each(amend);
    }

    pub(super) fn tree_mut(&mut self) -> &mut Tree {
        Arc::make_mut(&mut self.view.tree)
    }
}
