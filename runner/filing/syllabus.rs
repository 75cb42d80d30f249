//! What one job's classifier is to learn, and from which notes.

use std::collections::{HashMap, HashSet};

use super::FilingField;
use crate::catalog::{Entry, NoteId};
use crate::changes::View;
use crate::policy::Glob;
use crate::vault::{Hash, VaultPath};

/// Bounds time and memory in any vault. Beyond it, the largest folders are sampled.
const MOST_NOTES: usize = 10_000;

/// Says what to train a job's classifier on.
#[derive(Clone, Debug)]
pub struct Syllabus {
    pub job: NoteId,
    /// Where the job's new notes come from.
    pub sources: Vec<Glob>,
    /// Where feeds put their items.
    pub feed_folders: Vec<VaultPath>,
    pub fields: Vec<Topic>,
}

/// One field to learn.
#[derive(Clone, Debug)]
pub struct Topic {
    pub field: FilingField,
    /// The only values that count; empty if any does.
    pub choices: Vec<String>,
}

/// What a note can teach, by where it lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stance {
    Filed,
    /// The job may yet come to it, so only the values that it has tell anything.
    Open,
    /// In the job's inbox.
    Unfiled,
}

impl Syllabus {
    pub(super) fn fingerprint(&self) -> Hash {
        let topics = self.fields.iter();
        let topics: Vec<_> = topics
            .map(|it| (it.field.stored_name(), &it.choices))
            .collect();
        let sources: Vec<_> = self.sources.iter().map(Glob::as_str).collect();
        Hash::of(serde_json::json!([topics, sources]).to_string())
    }

    /// The owner's notes that are filed already, in path order.
    pub(super) fn filed_notes<'v>(&self, view: &'v View) -> Vec<&'v Entry> {
        let notes = self.notes(view).into_iter();
        let filed = notes.filter(|(_, stance)| *stance != Stance::Unfiled);
        filed.map(|(entry, _)| entry).collect()
    }

    /// The notes to study, in path order. Those `needed` are among them if the job may see them.
    pub(super) fn reading_list<'v>(
        &self,
        view: &'v View,
        needed: &HashSet<NoteId>,
    ) -> Vec<(&'v Entry, Stance)> {
        let mut notes = self.notes(view);
        notes.retain(|(entry, stance)| {
            !view.held_out().contains(&entry.id)
                && (*stance != Stance::Unfiled || needed.contains(&entry.id))
        });
        if notes.len() > MOST_NOTES {
            // Every folder gives one note in turn. The order is by name, so an edit changes nothing.
            notes.sort_by_cached_key(|(entry, _)| Hash::of(entry.path.as_str()).to_bytes());
            let mut taken: HashMap<&str, usize> = HashMap::new();
            notes.sort_by_cached_key(|(entry, _)| {
                let turn = taken.entry(entry.path.folder()).or_default();
                *turn += 1;
                (!needed.contains(&entry.id), *turn)
            });
            notes.truncate(MOST_NOTES);
            notes.sort_by_key(|(entry, _)| &entry.path);
        }
        notes
    }

    fn notes<'v>(&self, view: &'v View) -> Vec<(&'v Entry, Stance)> {
        let (settings, policy) = (view.settings(), view.policy());
        let is_owners = |entry: &&Entry| {
            let path = &entry.path;
            path.is_note()
                && entry.problem.is_none()
                && !policy.is_runner_folder(path)
                && !settings.is_template(path)
                && !path.folder().split('/').any(is_called_templates)
                && !settings.is_ignored(path)
                && !view.hides(entry)
        };
        let notes = view.snapshot().entries().iter().filter(is_owners);
        let (everywhere, folders): (Vec<&Glob>, Vec<&Glob>) = self
            .sources
            .iter()
            .partition(|glob| reaches_everywhere(glob));
        let stance = |path: &VaultPath| {
            let key = path.key();
            let covers = |globs: &[&Glob]| globs.iter().any(|it| it.matches_key(key.as_str()));
            match covers(&folders) {
                true => Stance::Unfiled,
                false if covers(&everywhere) => Stance::Open,
                false => Stance::Filed,
            }
        };
        let mut notes: Vec<_> = notes.map(|entry| (entry, stance(&entry.path))).collect();
        // Nobody has filed an item that lies where its feed put it.
        let fed = notes.iter().filter(|(entry, stance)| {
            let is_in = |folder: &VaultPath| entry.path.is_within(folder);
            *stance != Stance::Unfiled && self.feed_folders.iter().any(is_in)
        });
        let metas = view.snapshot().metas(fed.map(|(entry, _)| *entry));
        let items = metas.filter(|(_, meta)| meta.is_feed_item());
        let items: HashSet<_> = items.map(|(entry, _)| entry.id).collect();
        notes.retain(|(entry, _)| !items.contains(&entry.id));
        // A folder that holds most of the vault, and that the job does not empty, is no inbox.
        let moves = self.fields.iter().any(|it| it.field == FilingField::Folder);
        let inside = notes.iter().filter(|it| it.1 == Stance::Unfiled).count();
        if !moves && inside * 4 > notes.len() * 3 {
            let unfiled = notes.iter_mut().filter(|it| it.1 == Stance::Unfiled);
            unfiled.for_each(|it| it.1 = Stance::Open);
        }
        notes
    }
}

/// Such as `_templates` or `99 Templates`, which sync may bring without the setting that names it.
fn is_called_templates(folder: &str) -> bool {
    let word = folder.trim_matches(|c: char| !c.is_alphabetic());
    word.eq_ignore_ascii_case("templates") || word.eq_ignore_ascii_case("template")
}

fn reaches_everywhere(glob: &Glob) -> bool {
    glob.matches_key("any/folder/note.md")
}
