//! Drafting a merge or an extraction: text moves between notes, and every link follows it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::draft::Mode;
use super::judging::held;
use super::touched::{Touched, named};
use super::tree::{EditRole, FileContent, Op, Tree, check_text_size};
use super::unrepaired::Unrepaired;
use super::{Action, Draft, DraftError, Receipt, guards};
use crate::catalog::{
    FileNames, LinkName, NoteMeta, RELEASE_PROPERTY, Rearranged, Relocation, RelocationError,
    link_to,
};
use crate::markdown::{self, EditError, MarkedLine, NewLine, Outline, Transplant, Transplanted};
use crate::policy::{Effect, Reason, Verdict};
use crate::vault::{Hash, Trash, VaultPath};

/// A repaired link may stand in a heading, to which other links lead, and so on.
const MAX_REPAIR_ROUNDS: usize = 8;

/// Which parts of a note are to move to another, and what they leave behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    /// A line of each section, list item or block.
    pub lines: Vec<MarkedLine>,
    /// Made if it does not exist.
    pub to: VaultPath,
    pub under: Option<String>,
    /// Whether a link to `to` takes the place of each.
    pub leaves_link: bool,
}

/// The two notes, which may be one.
struct Ends<'a> {
    source: &'a VaultPath,
    destination: &'a VaultPath,
    is_merge: bool,
}

/// The new texts that a move of text takes.
struct Moved {
    transplanted: Transplanted,
    /// The other notes, whose links it repairs.
    repairs: BTreeMap<VaultPath, String>,
    unrepaired: Vec<Unrepaired>,
    has_retitled: bool,
}

impl Draft {
    /// Adds the text and properties of `from` to `into`, leads every link there, and deletes `from`.
    pub fn merge(&mut self, from: &VaultPath, into: &VaultPath) -> Result<Receipt, DraftError> {
        self.merge_notes(from, into, true)
    }

    pub(super) fn merge_notes(
        &mut self,
        from: &VaultPath,
        into: &VaultPath,
        may_be_permanent: bool,
    ) -> Result<Receipt, DraftError> {
        let (from, deleting) = self.note_subject(Effect::Delete, from)?;
        let (into, editing) = self.note_subject(Effect::Edit, into)?;
        if from == into {
            return Err(DraftError::IntoItself(from));
        }
        let (source, before) = (self.view.tree.text(&from)?, self.view.tree.text(&into)?);
        if markdown::plugins::tail(&source).is_some() {
            return Err(about(&from)(EditError::PluginNote));
        }
        if let Some(error) = markdown::parse(&source).frontmatter_error {
            return Err(about(&from)(EditError::BrokenFrontmatter(error)));
        }
        let ends = Ends {
            source: &from,
            destination: &into,
            is_merge: true,
        };
        let whole = Transplant {
            lines: None,
            under: None,
            trace: None,
            retitled: &[],
            source_name: from.stem(),
        };
        let mut moved = self.move_text(&ends, whole)?;
        let alias =
            Some(from.stem()).filter(|name| LinkName::of(name) != LinkName::of(into.as_str()));
        let Transplanted {
            source: rest,
            destination,
            ..
        } = &mut moved.transplanted;
        let is_content =
            |name: &str| name != RELEASE_PROPERTY && !self.view.snapshot().stamps().covers(name);
        let (after, differing) = markdown::combine_properties(destination, rest, alias, is_content)
            .map_err(about(&into))?;
        check_text_size(&into, &after)?;

        let permanent = may_be_permanent && self.view.settings().trash == Trash::Permanent;
        let guard = (permanent.then_some(Reason::PermanentDelete))
            .or_else(|| guards::active_among(&[&before, &source], &[&after]));
        let verdict = self.judge_repairs(held(deleting.and(editing), guard), &moved, &from)?;
        let touched = [(Effect::Delete, &from), (Effect::Edit, &into)]
            .map(|(effect, path)| self.view.tree.touched(effect, path));
        let diff = self.preview(&into, &before, &after);
        let mut ops = self.repair_links(&moved)?;
        ops.push(self.tree_mut().rewrite(&into, before, after.into()));
        ops.push(
            self.tree_mut()
                .remove(&from, Hash::of(&*source), !permanent)?,
        );
        let action = Action::Merge {
            from,
            into: into.clone(),
        };
        let mut receipt = self.record_moved(action, verdict, diff, ops, touched.into(), moved);
        if !differing.is_empty() {
            let remark = format!(
                "The notes differ in {}. The other values are kept as lines at the end.",
                differing.join(", ")
            );
            self.remark(&mut receipt, [remark]);
        }
        Ok(Receipt {
            path: into,
            ..receipt
        })
    }

    pub fn extract(
        &mut self,
        path: &VaultPath,
        mut extraction: Extraction,
    ) -> Result<Receipt, DraftError> {
        let (path, verdict) = self.note_subject(Effect::Edit, path)?;
        let is_new = !self.view.contains(&extraction.to);
        let (to, arriving) = match is_new {
            true => self.new_note(&extraction.to)?,
            false => self.note_subject(Effect::Edit, &extraction.to)?,
        };
        let tree = self.view.tree.clone();
        let source = tree.text(&path)?;
        let before = if is_new { "".into() } else { tree.text(&to)? };
        if self.mode == Mode::Drafting {
            let under = extraction
                .under
                .map(|it| self.view.unmask_into(&to, &before, &it));
            (extraction.under, extraction.to) = (under.transpose()?, to.clone());
        }
        let lines = extraction.lines.iter().map(|mark| mark.find(&source));
        let lines = lines.collect::<Result<Vec<_>, _>>().map_err(about(&path))?;
        let ends = Ends {
            source: &path,
            destination: &to,
            is_merge: false,
        };
        let trace = (extraction.leaves_link && to != path).then(|| {
            link_to(
                &to,
                &path,
                tree.settings().link_format,
                &|name: &LinkName| ends.files(&tree, name),
            )
        });
        let pieces = Transplant {
            lines: Some(&lines),
            under: extraction.under.as_deref(),
            trace: trace.as_deref(),
            retitled: &[],
            source_name: path.stem(),
        };
        let moved = self.move_text(&ends, pieces)?;
        let Transplanted {
            source: rest,
            destination: after,
            source_lines,
            destination_lines,
        } = &moved.transplanted;
        check_text_size(&to, after)?;
        if *before == *after {
            return Ok(self.record(
                Action::Extract { path, extraction },
                verdict,
                String::new(),
                Vec::new(),
            ));
        }

        // Templater runs what it finds in a new note, wherever that stood before.
        let guard = match (is_new, to == path) {
            (true, _) => guards::active_content(&to, "", after)
                .or_else(|| guards::active_content(&path, &source, rest)),
            (_, true) => guards::active_content(&path, &source, rest),
            _ => guards::active_among(&[&source, &before], &[rest, after]),
        };
        let verdict = self.judge_repairs(held(verdict.and(arriving), guard), &moved, &path)?;
        let mut touched = vec![tree.touched(Effect::Edit, &path)];
        let mut diff = self.preview(&path, &source, rest);
        drop(tree);
        let mut ops = self.repair_links(&moved)?;
        ops.push(self.tree_mut().rewrite(&path, source, rest.as_str().into()));
        let stays =
            |line: &Option<NewLine>| line.filter(|it| !it.is_in_destination).map(|it| it.number);
        self.renumber(&path, source_lines.iter().map(stays).collect());
        if to != path {
            touched.push(
                self.view
                    .tree
                    .touched(if is_new { Effect::Create } else { Effect::Edit }, &to),
            );
            diff += &self.preview(&to, &before, after);
            self.renumber(
                &to,
                destination_lines
                    .iter()
                    .map(|line| line.map(|it| it.number))
                    .collect(),
            );
            let text = Arc::from(after.as_str());
            match is_new {
                true => ops.extend(self.tree_mut().create(&to, FileContent::Text(text), None)),
                false => ops.push(self.tree_mut().rewrite(&to, before, text)),
            }
        }
        let receipt = self.record_moved(
            Action::Extract { path, extraction },
            verdict,
            diff,
            ops,
            touched,
            moved,
        );
        Ok(Receipt {
            path: to,
            ..receipt
        })
    }

    fn note_subject(
        &mut self,
        effect: Effect,
        path: &VaultPath,
    ) -> Result<(VaultPath, Verdict), DraftError> {
        let (path, verdict) = self.subject(effect, path)?;
        match path.is_note() {
            true => Ok((path, verdict)),
            false => Err(DraftError::NotANote(path)),
        }
    }

    fn new_note(&mut self, path: &VaultPath) -> Result<(VaultPath, Verdict), DraftError> {
        match path.is_note() {
            true => self.new_subject(path),
            false => Err(DraftError::NotANote(path.clone())),
        }
    }

    /// Links are repaired where they stand before the move, by what a trial of the move shows.
    fn move_text(&self, ends: &Ends, transplant: Transplant) -> Result<Moved, DraftError> {
        let tree = &*self.view.tree;
        let Ends {
            source,
            destination,
            ..
        } = *ends;
        let after = |name: &LinkName| ends.files(tree, name);
        let relocation = |notes| Relocation {
            before: tree,
            after: &after,
            format: tree.settings().link_format,
            notes,
        };
        let old_source = tree.text(source)?;
        let old_destination = tree
            .file(destination)
            .map(|it| tree.text(it))
            .transpose()?
            .unwrap_or_default();
        let old = [&*old_source, &*old_destination];
        let apply = |retitled: &[String], [from, to]: [&str; 2]| {
            let transplant = Transplant {
                retitled,
                ..transplant
            };
            transplant.apply(from, Some(to).filter(|_| source != destination))
        };
        let mut retitled = Vec::new();
        let (trial, mut texts, unrepaired) = loop {
            let trial =
                apply(&retitled, old).map_err(|error| self.transplant_error(ends, error))?;
            let relocation = relocation(ends.rearranged(old, &trial));
            match self.relocated(&relocation, &BTreeMap::new(), source)? {
                Ok(texts) => break (trial, texts, self.left_unrepaired(&relocation)?),
                Err(RelocationError::Shadowed(key)) if !retitled.contains(&key) => {
                    retitled.push(key)
                }
                Err(_) => return Err(DraftError::Unrepairable(source.clone())),
            }
        };
        let repaired = [(source, old[0]), (destination, old[1])]
            .map(|(path, old)| texts.get(path).map_or(old, |it| it));
        let mut transplanted =
            apply(&retitled, repaired).map_err(|error| self.transplant_error(ends, error))?;
        texts.insert(source.clone(), std::mem::take(&mut transplanted.source));
        texts.insert(
            destination.clone(),
            std::mem::take(&mut transplanted.destination),
        );

        let mut earlier = BTreeMap::from([
            (source.clone(), trial.source),
            (destination.clone(), trial.destination),
        ]);
        let mut latest: Vec<VaultPath> = texts.keys().cloned().collect();
        for _ in 0..MAX_REPAIR_ROUNDS {
            let mut notes = HashMap::new();
            for path in latest.into_iter().filter(VaultPath::is_note) {
                let before = earlier
                    .remove(&path)
                    .map_or_else(|| tree.text(&path), |it| Ok(it.into()))?;
                let note = Rearranged::in_place(&path, &before, &texts[&path]);
                notes.extend((!note.before.is_kept_in(&note.after)).then_some((path, note)));
            }
            let relocation = Relocation {
                before: &after,
                ..relocation(notes)
            };
            let more = (self.relocated(&relocation, &texts, source)?)
                .or(Err(DraftError::Unrepairable(source.clone())))?;
            latest = more.keys().cloned().collect();
            let replaced = more
                .into_iter()
                .filter_map(|(path, text)| Some((path.clone(), texts.insert(path, text)?)));
            earlier = replaced.collect();
        }
        [transplanted.source, transplanted.destination] =
            [source, destination].map(|path| texts[path].clone());
        texts.retain(|path, _| path != source && path != destination);
        Ok(Moved {
            transplanted,
            repairs: texts,
            unrepaired,
            has_retitled: !retitled.is_empty(),
        })
    }

    /// The notes that `relocation` changes. `texts` are newer than the draft's.
    fn relocated(
        &self,
        relocation: &Relocation,
        texts: &BTreeMap<VaultPath, String>,
        cause: &VaultPath,
    ) -> Result<Result<BTreeMap<VaultPath, String>, RelocationError>, DraftError> {
        let (tree, mut repaired) = (&self.view.tree, BTreeMap::new());
        if relocation.notes.is_empty() {
            return Ok(Ok(repaired));
        }
        let mut notes = tree.linking_to(&relocation.names())?;
        notes.extend(relocation.notes.keys().chain(texts.keys()).cloned());
        notes.retain(|path| NoteMeta::applies_to(path) && !self.view.policy.is_runner_folder(path));
        for path in notes {
            let text = match texts.get(&path) {
                Some(text) => Some(text.as_str().into()),
                None => tree.text_to_repair(&path, cause)?,
            };
            match text.map_or(Ok(None), |text| relocation.repair(&path, &text)) {
                Ok(text) => repaired.extend(text.map(|text| (path, text))),
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok(repaired))
    }

    fn left_unrepaired(&self, relocation: &Relocation) -> Result<Vec<Unrepaired>, DraftError> {
        let breaks = |path: &VaultPath, text: &str| relocation.repair(path, text) != Ok(None);
        match self.mode {
            Mode::Drafting => self.view.unrepairable(&relocation.names(), &[], breaks),
            Mode::Replaying(_) => Ok(Vec::new()),
        }
    }

    fn transplant_error(&self, ends: &Ends, error: EditError) -> DraftError {
        // Such errors quote headings, which may link to private notes.
        match error {
            EditError::NoHeading { heading, .. } | EditError::AmbiguousHeading { heading, .. } => {
                let masked = self.view.text(ends.destination).unwrap_or_default();
                let error = markdown::section_body(&masked, Some(&heading)).err();
                about(ends.destination)(error.unwrap_or(EditError::WouldBeMisread))
            }
            other => about(ends.source)(other),
        }
    }

    /// A repair is an edit like any other, except that a rule cannot refuse it: that makes it wait.
    fn judge_repairs(
        &self,
        mut verdict: Verdict,
        moved: &Moved,
        subject: &VaultPath,
    ) -> Result<Verdict, DraftError> {
        let view = &self.view;
        verdict = held(verdict, self.guard_repairs(moved.repairs.keys()));
        for path in moved.repairs.keys().filter(|path| view.shows(path)) {
            if view.policy.restriction(Effect::Edit, path).is_none() {
                verdict = verdict.and(view.policy.judge(Effect::Edit, &[path]));
            }
        }
        self.admit(Effect::Edit, subject, verdict)
    }

    fn repair_links(&mut self, moved: &Moved) -> Result<Vec<Op>, DraftError> {
        let before = moved.repairs.keys().map(|path| self.view.tree.text(path));
        let before = before.collect::<Result<Vec<_>, _>>()?;
        let tree = self.tree_mut();
        let rewrite = |((path, after), before): ((_, &String), _)| {
            tree.rewrite(path, before, after.as_str().into())
                .in_role(EditRole::Repair)
        };
        Ok(moved.repairs.iter().zip(before).map(rewrite).collect())
    }

    fn record_moved(
        &mut self,
        action: Action,
        verdict: Verdict,
        diff: String,
        ops: Vec<Op>,
        touched: Vec<Touched>,
        moved: Moved,
    ) -> Receipt {
        let mut receipt = self.record(action, verdict, diff, ops);
        let repaired: Vec<VaultPath> = moved.repairs.into_keys().collect();
        receipt.repaired = repaired
            .iter()
            .filter(|path| self.view.shows(path))
            .cloned()
            .collect();
        if let Some(change) = self.changes.last_mut() {
            (change.note, change.extent) = (touched[0].note, None);
            (change.touched, change.repaired, change.unrepaired) =
                (touched, repaired, moved.unrepaired);
            if !receipt.repaired.is_empty() {
                change
                    .remarks
                    .push(format!("Repairs links in {}.", named(&receipt.repaired)));
            }
        }
        if moved.has_retitled {
            let remark = "A linked heading has a namesake there, so it gets its old note's name in brackets.";
            self.remark(&mut receipt, [remark.to_owned()]);
        }
        receipt
    }
}

impl Ends<'_> {
    /// The files of this name once the text has moved.
    fn files(&self, tree: &Tree, name: &LinkName) -> Vec<VaultPath> {
        let mut files = tree.named(name);
        files.retain(|file| !self.is_merge || file != self.source);
        if *name == LinkName::of(self.destination.as_str()) && !files.contains(self.destination) {
            files.push(self.destination.clone());
        }
        files
    }

    fn rearranged(&self, old: [&str; 2], new: &Transplanted) -> HashMap<VaultPath, Rearranged> {
        let note = |old: &str, new: &str, lines: &[Option<NewLine>], is_gone: bool| {
            let place = |line: NewLine| {
                let note = if line.is_in_destination {
                    self.destination
                } else {
                    self.source
                };
                (note.clone(), line.number)
            };
            Rearranged {
                before: Outline::of(old),
                after: Outline::of(new),
                lines: lines.iter().map(|line| line.map(place)).collect(),
                successor: is_gone.then(|| self.destination.clone()),
            }
        };
        HashMap::from([
            (
                self.destination.clone(),
                note(old[1], &new.destination, &new.destination_lines, false),
            ),
            (
                self.source.clone(),
                note(old[0], &new.source, &new.source_lines, self.is_merge),
            ),
        ])
    }
}

fn about(path: &VaultPath) -> impl Fn(EditError) -> DraftError {
    move |source| DraftError::Edit {
        path: path.clone(),
        source,
    }
}
