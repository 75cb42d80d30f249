//! The private texts that other notes are compared with.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

use super::{Privacy, tables};
use crate::catalog::features::{FeatureIndex, FeatureKind, Features};
use crate::catalog::{self, Label, LinkName, NoteId, Snapshot};
use crate::store::StoreError;
use crate::vault::{Hash, VaultPath};

/// What this many different private notes say is boilerplate.
const CROWD: usize = 4;
/// With fewer phrases of its own than this, a note is found only together with its boilerplate.
const FEW_PHRASES: usize = 6;
/// A body of fewer different words than this is something that anybody might write.
const FEW_WORDS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceAge {
    /// The text that a note has now.
    Current,
    /// The text with which it was deleted, or with which it was copied.
    Departed,
    /// A text that it had on the way, which may be no more than its template or half a sentence.
    Earlier,
}

pub(super) struct PrivateText {
    pub note: NoteId,
    pub path: VaultPath,
    /// All that its file has had.
    pub names: Vec<LinkName>,
    pub arrived: Timestamp,
    pub sequence: u64,
    pub age: SourceAge,
    pub sketch: Features,
}

/// A text, as it compares with one private text.
pub(super) struct ComparedText {
    /// The features of the private text that it has.
    pub held: Features,
    pub sketch: Rc<Features>,
    /// Whether its file has a name of the private one.
    pub is_namesake: bool,
}

pub(super) struct Sources {
    pub list: Vec<PrivateText>,
    /// Without the `crowded` features.
    pub index: FeatureIndex,
    crowded: Features,
    by_sketch: HashMap<Hash, usize>,
}

impl Sources {
    pub(super) fn load(privacy: &Privacy, snapshot: &Snapshot) -> Result<Self, StoreError> {
        let settings = snapshot.vault.settings();
        let originals = privacy.originals(snapshot);
        let originals: Vec<_> = originals
            .filter(|it| !settings.is_template(&it.path))
            .collect();
        let by_id: HashMap<_, _> = originals.iter().map(|entry| (entry.id, *entry)).collect();
        let (mut list, mut by_sketch) = (Vec::new(), HashMap::new());
        let mut add = |note, age, sketch: Features| {
            if let Some(entry) = by_id.get(&note).filter(|_| !sketch.is_empty()) {
                by_sketch.entry(sketch.hash()).or_insert_with(|| {
                    list.push(PrivateText {
                        note,
                        path: entry.path.clone(),
                        names: entry.paths().map(|it| LinkName::of(it.as_str())).collect(),
                        arrived: entry.arrived.time(),
                        sequence: entry.sequence,
                        age,
                        sketch,
                    });
                    list.len() - 1
                });
            }
        };
        snapshot.store.read(|db| {
            let db = db.unchecked_transaction()?;
            for entry in &originals {
                let age = snapshot
                    .by_id(entry.id)
                    .map_or(SourceAge::Departed, |_| SourceAge::Current);
                let sketch = catalog::tables::sketch(&db, entry.id)?;
                add(entry.id, age, sketch.unwrap_or_default());
            }
            let was_private = |text: &tables::EarlierText| {
                text.label == Some(Label::Private) || privacy.by_place(&text.paths).is_some()
            };
            for text in tables::earlier_texts(&db, was_private)? {
                add(text.note, SourceAge::Earlier, text.sketch);
            }
            for (source, sketch) in tables::all_copies(&db)? {
                add(source, SourceAge::Departed, sketch);
            }
            Ok(())
        })?;
        let mut index = FeatureIndex::new(list.iter().map(|it| &it.sketch).enumerate());
        let crowded = index.remove_crowded(|numbers| {
            numbers
                .filter(|number| list[*number].age == SourceAge::Current)
                .count()
                >= CROWD
        });
        Ok(Self {
            list,
            index,
            crowded,
            by_sketch,
        })
    }

    pub(super) fn identical_to(&self, sketch: &Features) -> Option<usize> {
        self.by_sketch.get(&sketch.hash()).copied()
    }

    /// Its features, less those that many private notes have.
    pub(super) fn distinct(&self, number: usize) -> Features {
        (self.list[number].sketch).without_shared(|feature| self.crowded.contains(feature))
    }

    /// The notes whose sketches suggest that they hold one of the sources that `is_wanted`.
    pub(super) fn suspects(
        &self,
        snapshot: &Snapshot,
        is_wanted: impl Fn(&PrivateText) -> bool,
    ) -> Result<HashSet<NoteId>, StoreError> {
        /// A long note's sketch may keep as few as this share of a short one's phrases.
        const THINNEST: usize = 12;
        let wanted = (0..self.list.len()).filter(|number| is_wanted(&self.list[*number]));
        let telling: HashMap<usize, Features> = wanted
            .map(|number| {
                let distinct = self.distinct(number);
                (
                    number,
                    distinct.filtered(|feature| feature.is(FeatureKind::Phrase)),
                )
            })
            .collect();
        let mut suspects = HashSet::new();
        if telling.is_empty() {
            return Ok(suspects);
        }
        let index = FeatureIndex::new(telling.iter().map(|(number, it)| (*number, it)));
        snapshot.store.read(|db| {
            catalog::tables::each_sketch(db, |id, _, sketch| {
                let mut sharing = index.sharing(sketch.iter()).into_iter();
                if sharing.any(|(number, shared)| shared * THINNEST >= telling[&number].len())
                    || self.identical_to(sketch).is_some()
                {
                    suspects.insert(id);
                }
            })
        })?;
        Ok(suspects)
    }
}

impl PrivateText {
    /// Whether a note holds most of `own`, the part of this text that is no boilerplate, or is a
    /// copy of which sync has delivered only a part.
    pub(super) fn is_held(&self, own: &Features, note: &ComparedText) -> bool {
        const BODY: &[FeatureKind] = &[FeatureKind::Phrase];
        let ComparedText { held, sketch, .. } = note;
        let (share, whole) = (own.share_in(held, BODY), self.sketch.share_in(held, BODY));
        let may_be_moving = note.is_namesake && self.age != SourceAge::Earlier;
        if share.held == 0 {
            return false;
        }
        if (1..FEW_WORDS).contains(&self.sketch.count(FeatureKind::Word)) {
            let added = sketch.share_in(&self.sketch, BODY);
            let is_tiny = sketch.count(FeatureKind::Word) > 0;
            return whole.held == whole.of
                && (added.held == added.of || (may_be_moving && is_tiny));
        }
        let least = if self.age == SourceAge::Earlier { 8 } else { 2 };
        // A phrase or two are found in any long note.
        let is_nearly_all = sketch.len() <= 2 * self.sketch.len() + 24 && whole.is_most();
        (share.is_most()
            && (share.of >= FEW_PHRASES || whole.is_most())
            && (share.of >= least || is_nearly_all))
            || own.is_reworded_in(held)
            || (may_be_moving && share.held >= 2 && sketch.is_part_of(&self.sketch))
    }
}
