//! Drafting the rename of a tag or a property in all the notes that have it, as one change.

use std::sync::Arc;

use super::draft::Mode;
use super::judging::held;
use super::touched::named;
use super::tree::{EditRole, check_text_size};
use super::{Action, Draft, DraftError, Receipt, guards};
use crate::catalog::{NoteMeta, query_blocks};
use crate::markdown::{self, Renaming};
use crate::policy::{Effect, Verdict};
use crate::vault::VaultPath;

const SAMPLES: usize = 3;
const SAMPLE_LINES: usize = 8;
const SAMPLE_LINE_CHARS: usize = 160;
/// The old and the new text of every note are in memory until the change is committed.
const MAX_MEGABYTES: usize = 24;

/// What became of a rename. All its paths are visible ones.
#[derive(Debug, Default)]
pub(crate) struct Renamed {
    pub paths: Vec<VaultPath>,
    pub remarks: Vec<String>,
    /// `None` if no note has the name.
    pub receipt: Option<Receipt>,
}

#[derive(Default)]
struct Findings {
    rewrites: Vec<(VaultPath, Arc<str>, String)>,
    verdict: Option<Verdict>,
    denied: Vec<(VaultPath, DraftError)>,
    unfit: Vec<(VaultPath, DraftError)>,
    queries: Vec<VaultPath>,
}

impl Draft {
    /// Private notes are not looked at. Those that a rule denies, or that cannot be edited, are
    /// left as they are and named.
    pub(crate) fn rename(
        &mut self,
        renaming: &Renaming,
        folder: Option<&VaultPath>,
    ) -> Result<Renamed, DraftError> {
        let mut found = self.find_renames(renaming, folder)?;
        let remarks = self.remarks_on(renaming, &found);
        self.last_ops.clear();
        let Some(verdict) = found.verdict else {
            return match found.denied.pop().or(found.unfit.pop()) {
                Some((_, refusal)) => Err(refusal),
                None => Ok(Renamed {
                    remarks,
                    ..Renamed::default()
                }),
            };
        };
        let paths: Vec<VaultPath> = found
            .rewrites
            .iter()
            .map(|(path, ..)| path.clone())
            .collect();
        // More notes may have the name than when the rename was let through.
        if let Some(reason) = self.view.policy.too_many(paths.len()) {
            self.admit(Effect::Edit, &paths[0], Verdict::ask(reason))?;
        }
        let samples = found.rewrites.iter().step_by(paths.len().div_ceil(SAMPLES));
        let diff = samples
            .map(|(path, before, after)| shortened(&self.preview(path, before, after)))
            .collect();
        let tree = self.tree_mut();
        let ops = (found.rewrites.into_iter())
            .map(|(path, before, after)| {
                tree.rewrite(&path, before, after.into())
                    .in_role(EditRole::OneOfMany)
            })
            .collect();
        let touched = paths
            .iter()
            .map(|path| tree.touched(Effect::Edit, path))
            .collect();
        let action = Action::Rename {
            path: paths[0].clone(),
            renaming: renaming.clone(),
            folder: folder.cloned(),
        };
        let mut receipt = self.record(action, verdict, diff, ops);
        if let Some(change) = self.changes.last_mut() {
            (change.note, change.extent, change.touched) = (None, None, touched);
        }
        self.remark(&mut receipt, remarks.clone());
        Ok(Renamed {
            paths,
            remarks,
            receipt: Some(receipt),
        })
    }

    fn find_renames(
        &mut self,
        renaming: &Renaming,
        folder: Option<&VaultPath>,
    ) -> Result<Findings, DraftError> {
        let (mut found, mut bytes) = (Findings::default(), 0);
        for path in self.view.files() {
            let is_base = path.has_extension("base");
            let is_in_scope = folder.is_none_or(|folder| path.is_within(folder));
            let is_renamed_in = NoteMeta::applies_to(&path) && is_in_scope;
            if !is_base && !is_renamed_in {
                continue;
            }
            let before = match self.view.tree.text(&path) {
                Ok(text) if renaming.is_named_in(&text) => text,
                Err(error) if error.is_fault() => return Err(error),
                Err(
                    error @ (DraftError::NotText(_)
                    | DraftError::TooLarge { .. }
                    | DraftError::TooDense(_)),
                ) if self
                    .view
                    .tree
                    .bytes(&path)
                    .is_ok_and(|it| renaming.is_named_in(&String::from_utf8_lossy(&it))) =>
                {
                    found.unfit.push((path, error));
                    continue;
                }
                _ => continue,
            };
            if self
                .view
                .tree
                .entry(&path)
                .is_some_and(|entry| self.view.hides_now(entry))
            {
                continue;
            }
            if is_base || query_blocks(&before).any(|query| renaming.is_named_in(query)) {
                found.queries.push(path.clone());
            }
            match self.renamed_text(renaming, &path, &before) {
                Ok(None) => {}
                Ok(Some((after, verdict))) => {
                    bytes += before.len();
                    if bytes > MAX_MEGABYTES << 20 {
                        return Err(DraftError::TooMuchToRename(MAX_MEGABYTES));
                    }
                    found.verdict = found
                        .verdict
                        .into_iter()
                        .chain([verdict])
                        .reduce(Verdict::and);
                    found.rewrites.push((path, before, after));
                }
                Err(error @ DraftError::Denied { .. }) => found.denied.push((path, error)),
                Err(error @ DraftError::NeedsApproval(_)) => return Err(error),
                Err(error) => found.unfit.push((path, error)),
            }
        }
        Ok(found)
    }

    fn renamed_text(
        &mut self,
        renaming: &Renaming,
        path: &VaultPath,
        before: &str,
    ) -> Result<Option<(String, Verdict)>, DraftError> {
        let after = match path.is_note() {
            true => renaming.in_note(before),
            false => renaming.in_canvas(before),
        };
        let after = after.map_err(|source| DraftError::Edit {
            path: path.clone(),
            source,
        })?;
        if after == before {
            return Ok(None);
        }
        check_text_size(path, &after)?;
        let (_, verdict) = self.subject(Effect::Edit, path)?;
        let verdict = held(verdict, guards::active_content(path, before, &after));
        Ok(Some((after, self.admit(Effect::Edit, path, verdict)?)))
    }

    fn remarks_on(&self, renaming: &Renaming, found: &Findings) -> Vec<String> {
        if self.mode != Mode::Drafting {
            return Vec::new();
        }
        let paths =
            |left: &[(VaultPath, DraftError)]| left.iter().map(|(path, _)| path.clone()).collect();
        let lists: [(_, Vec<VaultPath>); 4] = [
            (
                "Left as they are, since a rule denies it",
                paths(&found.denied),
            ),
            (
                "Left as they are, since their text or properties cannot be edited safely",
                paths(&found.unfit),
            ),
            (
                "Queries may still use the old name, in",
                found.queries.clone(),
            ),
            (
                "Jobs may still use the old name, in",
                self.jobs_naming(renaming),
            ),
        ];
        let lists = lists.iter().filter(|(_, paths)| !paths.is_empty());
        let mut remarks: Vec<String> = lists
            .map(|(what, paths)| format!("{what}: {}.", named(paths)))
            .collect();
        if self.view.hides_anything() {
            remarks.push("Private notes are left as they are.".to_owned());
        }
        remarks
    }

    /// Those whose `where` or `dataview` has the old name.
    fn jobs_naming(&self, renaming: &Renaming) -> Vec<VaultPath> {
        let (view, jobs) = (&self.view, self.view.policy.ceiling().folder.join("Jobs"));
        let in_folder = jobs
            .iter()
            .flat_map(|it| view.snapshot().entries().within(it));
        let in_folder = in_folder.filter(|entry| !view.hides(entry));
        let names_it = |meta: &NoteMeta| {
            let search = |key| markdown::property(&meta.properties, key)?.1.as_str();
            ["where", "dataview"]
                .into_iter()
                .filter_map(search)
                .any(|it| renaming.is_named_in(it))
        };
        let metas = view.snapshot().metas(in_folder);
        metas
            .filter(|(_, meta)| names_it(meta))
            .map(|(entry, _)| entry.path.clone())
            .collect()
    }
}

/// Only the changed lines of a preview, and not all of those. A long line ends before a link, since
/// half a link could not be masked.
fn shortened(preview: &str) -> String {
    let mut lines = preview.lines();
    let title = lines.next().into_iter();
    let changed = lines
        .filter(|line| line.starts_with(['+', '-']))
        .take(SAMPLE_LINES);
    let shown = changed.map(|line| match line.char_indices().nth(SAMPLE_LINE_CHARS) {
        Some((end, _)) => format!(
            "{}…",
            line[..end].split(['[', '<']).next().unwrap_or_default()
        ),
        None => line.to_owned(),
    });
    title
        .map(str::to_owned)
        .chain(shown)
        .map(|line| line + "\n")
        .collect()
}
