//! Draws filed notes, and hides how they are filed.

use std::collections::HashMap;
use std::sync::Arc;

use super::Trial;
use crate::catalog::{Entry, NoteMeta};
use crate::changes::View;
use crate::filing::{FilingField, without_answers};
use crate::run::RunError;
use crate::vault::{Hash, VaultPath, numbered_name};

/// A fair test has something to read, and a folder that others have been filed in.
pub(super) const FEWEST_CHARACTERS: usize = 200;
pub(super) const FEWEST_IN_FOLDER: usize = 5;
/// A vault with fewer such notes is tested on any.
const FEWEST_FAIR: usize = 10;

pub(super) struct Specimen {
    pub entry: Entry,
    /// With the owner's answers.
    pub meta: Arc<NoteMeta>,
    /// Where it would have arrived, and what it would have held.
    pub path: VaultPath,
    pub text: String,
}

pub(super) struct Drawn {
    pub notes: Vec<Specimen>,
    /// How many notes the owner has filed.
    pub filed: usize,
    pub is_fair: bool,
}

impl Trial {
    pub(super) fn draw(&self, wanted: usize, seed: u64) -> Result<Drawn, RunError> {
        let (view, fields) = (self.draft().view(), self.fields());
        let mut filed = self.runner.filing.filed_by_owner(&view, &self.syllabus)?;
        filed.sort_by_cached_key(|entry| Hash::of(format!("{seed} {}", entry.path)).to_bytes());
        let mut in_folder: HashMap<&str, usize> = HashMap::new();
        for entry in &filed {
            *in_folder.entry(entry.path.folder()).or_default() += 1;
        }
        let moves = self.job.fill.is_none() || fields.contains(&FilingField::Folder);
        let has_answer = |(entry, meta): &(&Entry, Arc<NoteMeta>)| {
            fields.is_empty()
                || fields
                    .iter()
                    .any(|it| !it.values(&entry.path, meta).is_empty())
        };
        let draw = |is_fair: bool, most: usize| -> Vec<Specimen> {
            let has_company = |entry: &&Entry| {
                !is_fair || !moves || in_folder[entry.path.folder()] >= FEWEST_IN_FOLDER
            };
            (self
                .snapshot
                .metas(filed.iter().copied().filter(has_company)))
            .filter(has_answer)
            .filter_map(|(entry, meta)| self.hide(&view, entry, meta))
            .filter(|note| !is_fair || note.text.chars().nth(FEWEST_CHARACTERS - 1).is_some())
            .take(most)
            .collect()
        };
        let mut notes = draw(true, wanted.max(FEWEST_FAIR));
        let is_fair = notes.len() >= FEWEST_FAIR;
        if !is_fair {
            notes = draw(false, wanted);
        }
        notes.truncate(wanted);
        if notes.is_empty() {
            return Err(RunError::Refused(format!(
                "no note is filed yet in the way that {} files them, so there is nothing to compare with. File some by hand first",
                self.job.name
            )));
        }
        Ok(Drawn {
            notes,
            filed: filed.len(),
            is_fair,
        })
    }

    fn hide(&self, view: &View, entry: &Entry, meta: Arc<NoteMeta>) -> Option<Specimen> {
        let text = view.unmask(&view.text_with_data(&entry.path).ok()?);
        Some(Specimen {
            entry: entry.clone(),
            meta,
            path: self.place_of_arrival(view, &entry.path)?,
            text: without_answers(&text),
        })
    }

    fn place_of_arrival(&self, view: &View, path: &VaultPath) -> Option<VaultPath> {
        let source = self.job.source.as_ref()?;
        let stays = self.job.fill.is_some() && !self.fields().contains(&FilingField::Folder);
        if stays && source.covers(path, &path.key()) {
            return Some(path.clone());
        }
        let inbox = source
            .globs
            .iter()
            .filter_map(|glob| glob.base())
            .find(|it| !it.is_note());
        let names = (2..).map(|number| numbered_name(path.name(), number));
        let places =
            std::iter::once(path.name().to_owned())
                .chain(names)
                .map(|name| match &inbox {
                    Some(inbox) => inbox.join(&name),
                    None => VaultPath::parse(&name),
                });
        let mut places = places.map_while(Result::ok);
        places.find(|place| place == path || view.snapshot().get(place).is_none())
    }
}
